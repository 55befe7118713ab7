#include "traces/accuracy.h"

#include <fmt/format.h>

#include "isa/chip/timing.h"

namespace npusim::traces {

UnitRole busiest_role(const Chip& chip, const Timing& timing) {
  size_t busiest = kScalarPipe;
  int64_t longest = 0;
  for (const CoreTiming& core : timing.cores) {
    for (size_t pipe = 0; pipe < core.pipes.size(); ++pipe) {
      if (core.pipes[pipe].busy > longest) {
        longest = core.pipes[pipe].busy;
        busiest = pipe;
      }
    }
  }
  return chip.pipes[busiest].role;
}

std::string grounding_of(const Chip& chip, const Timing& timing) {
  const auto bound = static_cast<size_t>(busiest_role(chip, timing));
  const Accuracy& accuracy = chip.timing->accuracy[bound];
  const double shortest_us = chip.timing->shortest_validated_us;
  if (shortest_us == 0) {
    return chip.grounding + "; error unknown";
  }
  if (static_cast<double>(timing.cycles) / chip.clock_mhz < shortest_us) {
    return fmt::format("{}; error unknown for kernels under {:g} us", chip.grounding, shortest_us);
  }
  if (accuracy.mean_percent == 0) {
    return fmt::format("{}; error unknown for {}-bound kernels", chip.grounding,
                       kBoundNames[bound]);
  }
  return fmt::format(
      "off by {:g}% on average and {:g}% at worst, on {}-bound kernels left out of its fit",
      accuracy.mean_percent, accuracy.worst_percent, kBoundNames[bound]);
}

}  // namespace npusim::traces
