#include "traces/accuracy.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "isa/chip/timing.h"

namespace npusim::traces {

std::optional<UnitRole> accuracy_class(const Chip& chip, const Timing& timing) {
  std::array<int64_t, kAccuracyClasses.size()> longest{};
  const auto of = [&](UnitRole role) -> int64_t& { return longest[static_cast<size_t>(role)]; };
  for (const CoreTiming& core : timing.cores) {
    for (size_t pipe = 0; pipe < core.pipes.size(); ++pipe) {
      of(chip.pipes[pipe].role) = std::max(of(chip.pipes[pipe].role), core.pipes[pipe].busy);
    }
  }
  if (of(UnitRole::matrix) > 0) {
    return of(UnitRole::vector) > 0 ? std::nullopt : std::optional(UnitRole::matrix);
  }
  return static_cast<UnitRole>(std::ranges::max_element(longest) - longest.begin());
}

std::string grounding_of(const Chip& chip, const Timing& timing) {
  const auto& all = chip.timing->accuracy;
  if (std::ranges::none_of(all, &Accuracy::kernels)) {
    return chip.grounding + "; error unknown";
  }
  const std::optional<UnitRole> role = accuracy_class(chip, timing);
  if (!role) {
    return chip.grounding + "; error unknown for mixed kernels";
  }
  const Accuracy& accuracy = all[static_cast<size_t>(*role)];
  const std::string_view kernels = kAccuracyClasses[static_cast<size_t>(*role)].kernels;
  if (accuracy.kernels == 0) {
    return fmt::format("{}; error unknown for {}", chip.grounding, kernels);
  }
  if (static_cast<double>(timing.cycles) / chip.clock_mhz < accuracy.shortest_us) {
    return fmt::format("{}; error unknown for {} under {:g} us", chip.grounding, kernels,
                       accuracy.shortest_us);
  }
  return fmt::format("off by {:g}% on average and {:g}% at worst, on {} {} left out of its fit",
                     accuracy.mean_percent, accuracy.worst_percent, accuracy.kernels, kernels);
}

}  // namespace npusim::traces
