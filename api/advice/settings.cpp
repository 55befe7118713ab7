// Other cores, other parameters, and the L2 cache.

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <iterator>
#include <set>

#include "api/advice/topics.h"
#include "api/tune/space.h"
#include "isa/chip/timing.h"
#include "isa/edit/addresses.h"

namespace npusim::api::advice {
namespace {

/// The best of these values. `text` takes it as its one argument.
Found best_setting(const Trials& trials, const std::string& name,
                   const std::set<std::string>& values, const char* topic,
                   const std::string& text) {
  std::optional<Advice> best;
  for (const std::string& value : values) {
    if (const Trial trial = trials.with_setting(name, value); trial.beats(best)) {
      best = {topic, fmt::format(fmt::runtime(text), value), {}, *trial.cycles};
      // A change to the call can gain most, and yet leave the cause in the kernel.
      if (!trial.stall.empty()) {
        best->text += fmt::format(" It is then bound by {}.", trial.stall);
      }
    }
  }
  return best ? Found{*best} : Found{};
}

/// A few values of a range: all of a short one, or else some that are spread over it.
std::set<std::string> samples_of(const Axis& range, const std::string& current) {
  constexpr size_t kMostSamples = 5;
  std::set<std::string> samples;
  const size_t count = std::min(range.values.size(), kMostSamples);
  for (size_t sample = 0; sample < count; ++sample) {
    samples.insert(range.values[(2 * sample + 1) * range.values.size() / (2 * count)]);
  }
  samples.erase(current);
  return samples;
}

/// Has all loads, or all stores, of the large tensors bypass L2; or use it again.
Found switch_l2(const Trials& trials, bool stores) {
  Program program = trials.program;
  std::vector<std::string> tensors;
  std::vector<SourceLine> lines;
  const auto bypasses = [](const Instruction& copy) {
    const Setting* setting = copy.find(Field::bypass);
    return setting != nullptr && setting->values[0] == Operand::immediate(1);
  };
  std::vector<uint32_t> copies;
  for (uint32_t at = 0; at < program.instructions.size(); ++at) {
    const Instruction& copy = program.instructions[at];
    // Only the calls of Ascend C that pass the setting heed the hint.
    const bool can_bypass = program.dialect.empty() ? info(copy.opcode).takes(Field::bypass)
                                                    : copy.find(Field::bypass) != nullptr;
    if (can_bypass && trials.timing.instructions[at].fetched_bytes > 0) {
      copies.push_back(at);
    }
  }
  const auto is_on = [&](const edit::DerivedAddresses& tensor, uint32_t at) {
    return tensor.includes(program.instructions[at].operands[stores ? 0 : 1]);
  };
  std::optional<bool> to_bypass;
  for (BufferId id = 0; id < program.buffers.size(); ++id) {
    const Buffer& buffer = program.buffers[id];
    // Ascend C's hint holds for a tensor's loads and stores alike.
    if (!buffer.is_tensor() ||
        (!program.dialect.empty() &&
         buffer.role != (stores ? Buffer::Role::output : Buffer::Role::input))) {
      continue;
    }
    const edit::DerivedAddresses tensor(trials.program, Operand::address(id));
    std::vector<uint32_t> own;
    std::ranges::copy_if(copies, std::back_inserter(own),
                         [&](uint32_t at) { return is_on(tensor, at); });
    int64_t bytes = 0;
    for (const uint32_t at : own) {
      bytes += trials.timing.instructions[at].bytes;
    }
    // A small tensor, such as a row of weights, is better off where it is.
    if (own.empty() || 8 * bytes < (stores ? trials.timing.global_bytes_written
                                           : trials.timing.global_bytes_read)) {
      continue;
    }
    to_bypass = to_bypass.value_or(!bypasses(program.instructions[own[0]]));
    tensors.push_back("'" + buffer.name + "'");
    for (const uint32_t at : own) {
      std::vector<Setting>& settings = program.instructions[at].settings;
      std::erase_if(settings, [](const Setting& each) { return each.field == Field::bypass; });
      settings.push_back({Field::bypass, {Operand::immediate(*to_bypass ? 1 : 0)}});
      if (std::ranges::count(lines, trials.line_of(at)) == 0) {
        lines.push_back(trials.line_of(at));
      }
    }
  }
  const auto cycles = to_bypass ? trials.with_program(std::move(program)).cycles : std::nullopt;
  if (!cycles) {
    return {};
  }
  return {
      {"l2",
       fmt::format("Let the {} of {} at {} {} L2, with `bypass={:d}`.", stores ? "stores" : "loads",
                   listed(tensors), places_of(lines), *to_bypass ? "bypass" : "use", *to_bypass),
       lines, *cycles}};
}

}  // namespace

Found cores(const Trials& trials) {
  const int most = most_cores(trials.program, trials.chip);
  int now = 1;
  for (const CoreTiming& core : trials.timing.cores) {
    now = std::max(now, trials.chip.kinds[core.place.kind].is_helper ? 0 : core.place.team + 1);
  }
  // Where a launch's cost for each core would balance work that divides evenly.
  const double each = trials.chip.timing->launch_cycles_per_core;
  const double balance =
      each == 0 ? most
                : std::sqrt((trials.base.cycles - trials.timing.launch_cycles) * (now / each));
  std::set<std::string> counts;
  for (const double wanted : {balance, 2.0 * now, 0.7 * now, 0.4 * now}) {
    // Kernels most often divide their work by these.
    int count = most;
    for (int round = 1; round < most;
         round += std::max<int>(std::bit_floor<unsigned>(round) / 2, 1)) {
      count =
          std::abs(std::log(round / wanted)) < std::abs(std::log(count / wanted)) ? round : count;
    }
    counts.insert(std::to_string(count));
  }
  counts.erase(std::to_string(now));
  const bool has_blocks =
      find_parameter(trials.request.parameters, "blocks") != nullptr && trials.is_ascend_c();
  return has_blocks
             ? best_setting(trials, "blocks", counts, "cores", "Launch it with `-p blocks={}`.")
             : best_setting(trials, "cores", counts, "cores", "Run it with `--cores {}`.");
}

Found parameters(const Trials& trials) {
  const Lowered& lowered = trials.prepared.lowered;
  Found found;
  for (const Axis& range : lowered.ranges ? lowered.ranges() : std::vector<Axis>{}) {
    const std::string& name = range.name;
    const char* topic = name == "buffers" ? "buffers" : name == "l2" ? "l2" : "parameter";
    for (Advice& advice :
         best_setting(trials, name, samples_of(range, *find_parameter(lowered.parameters, name)),
                      topic, "Run it with `-p " + name + "={}`.")) {
      found.push_back(std::move(advice));
    }
  }
  return found;
}

Found l2_cache(const Trials& trials) {
  const std::string& dialect = trials.program.dialect;
  // No other dialect can say so.
  if (trials.chip.timing->shared.cache_bytes == 0 || !trials.is_editable() ||
      (!dialect.empty() && dialect != "ascend-c")) {
    return {};
  }
  Found found = switch_l2(trials, false);
  std::ranges::copy(switch_l2(trials, true), std::back_inserter(found));
  return found;
}

}  // namespace npusim::api::advice
