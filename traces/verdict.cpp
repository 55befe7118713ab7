#include "traces/verdict.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "traces/text.h"
#include "traces/totals.h"

namespace npusim::traces {
namespace {

/// A resource that is in use for this share of the time is the limit.
constexpr double kSaturated = 0.8;
/// Smaller shares of the run are not worth a remark.
constexpr double kWorthNoting = 0.1;
/// A vector instruction this short costs about as much to issue as to run.
constexpr double kFewRepeats = 4;
/// With more scalar instructions for each vector one, they are work and not bookkeeping.
constexpr double kMostScalarsPerIssue = 32;
/// For each core: about one tile's worth.
constexpr int64_t kFewOperations = 6;
constexpr size_t kLinesNamed = 3;

std::string rounded(double number) { return grouped(std::llround(number)); }

class Judge {
 public:
  explicit Judge(const RunView& run)
      : run_(run),
        program_(*run.program),
        chip_(*run.chip),
        timing_(run.simulation->timing),
        totals_(run),
        cycles_(totals_.slowest.cycles) {
    for (const CoreTiming& core : timing_.cores) {
      core_cycles_ += core.cycles;
      dma_cycles_ += core.dma_cycles;
      overlap_cycles_ += core.overlap_cycles;
    }
  }

  Verdict judge() && {
    if (cycles_ > 0) {
      bound();
      roofline();
      overlap();
      barrier();
      issue();
      banks();
      bursts();
      balance();
      unused_cores();
      run_.recording != nullptr ? critical_path() : busiest_lines();
    }
    return std::move(verdict_);
  }

 private:
  template <typename... Values>
  void remark(const char* topic, fmt::format_string<Values...> format, Values&&... values) {
    verdict_.remarks.push_back({topic, fmt::format(format, std::forward<Values>(values)...)});
  }

  /// The instruction with the highest score, if any is above 0.
  template <typename Score>
  [[nodiscard]] std::optional<uint32_t> worst(Score score) const {
    std::optional<uint32_t> found;
    double highest = 0;
    for (uint32_t index = 0; index < timing_.instructions.size(); ++index) {
      const double value = score(index, timing_.instructions[index]);
      if (value > highest) {
        highest = value;
        found = index;
      }
    }
    return found;
  }

  [[nodiscard]] const InstructionInfo& row_of(uint32_t index) const {
    return info(program_.instructions[index].opcode);
  }
  [[nodiscard]] int64_t executions(uint32_t index) const {
    return run_.simulation->executions[index];
  }
  [[nodiscard]] double share_of(PipeId pipe) const {
    return ratio(totals_.slowest.pipes[pipe].busy, cycles_);
  }
  [[nodiscard]] int64_t operations() const {
    return totals_.vector.executions + totals_.dma.executions;
  }
  [[nodiscard]] bool memory_bound() const { return totals_.memory_floor >= kSaturated * cycles_; }
  [[nodiscard]] bool saturated() const {
    return memory_bound() || share_of(totals_.busiest_pipe) >= kSaturated;
  }

  /// Mean full-width vectors that an execution offers; 0 for what is no vector instruction.
  [[nodiscard]] double repeats_of(uint32_t index) const {
    const int64_t width = chip_.vector_bytes * chip_.memories[chip_.vector_memory].lanes;
    return ratio(timing_.instructions[index].lanes_offered * 1.0 *
                     size_of(program_.instructions[index].type) / width,
                 executions(index));
  }
  [[nodiscard]] bool is_short_vector(uint32_t index) const {
    return repeats_of(index) > 0 && repeats_of(index) <= kFewRepeats && executions(index) > 0;
  }

  /// Whether issuing and starting many short vector instructions fills most of the cores' time.
  [[nodiscard]] bool issue_bound() const {
    Counters brief;
    for (uint32_t index = 0; index < timing_.instructions.size(); ++index) {
      if (is_short_vector(index)) {
        brief.add(run_, index);
      }
    }
    return brief.executions >= 8 * std::ssize(timing_.cores) &&
           totals_.scalar.executions <= kMostScalarsPerIssue * brief.executions &&
           std::max(brief.busy, totals_.scalar.busy) >= std::max(core_cycles_ / 2, dma_cycles_);
  }

  void bound() {
    const PipeId pipe = totals_.busiest_pipe;
    const std::string& name = chip_.pipes[pipe].name;
    std::string why = fmt::format("{} works for {} of the time", name, percent(share_of(pipe)));
    const bool on_dma = pipe != kScalarPipe && pipe != chip_.vector_pipe;
    if (memory_bound()) {
      verdict_.bound = "memory bandwidth";
      why = "only moving fewer bytes would make it much faster";
    } else if (issue_bound()) {
      verdict_.bound = "scalar issue and start-up";
      why = "the vector instructions are many and short";
    } else if (!saturated() && operations() <= kFewOperations * std::ssize(timing_.cores)) {
      verdict_.bound = "latency";
      why = fmt::format("its {} cannot keep the pipes full",
                        counted(operations(), "vector and DMA instruction"));
    } else if (!saturated()) {
      verdict_.bound = "waiting";
      why = fmt::format("the pipes take turns, and the busiest, {}, works for only {} of the time",
                        name, percent(share_of(pipe)));
    } else if (pipe == kScalarPipe) {
      verdict_.bound = "the scalar unit";
      why += fmt::format(", running {} against {} on the vector unit",
                         counted(totals_.scalar.executions, "instruction"),
                         grouped(totals_.vector.executions));
    } else if (on_dma) {
      verdict_.bound = "DMA";
    } else {
      const bool conflicts = totals_.vector.conflict_cycles >= totals_.vector.busy / 3;
      verdict_.bound = conflicts ? "bank conflicts" : "the vector unit";
    }
    std::string launch;
    if (timing_.launch_cycles > cycles_) {
      launch = fmt::format(" The launch takes longer than the cores do: {} of all cycles.",
                           percent(ratio(timing_.launch_cycles, timing_.cycles)));
    }
    remark("bound", "Bound by {}: {}.{}", verdict_.bound, why, launch);
  }

  void roofline() {
    const double floor = std::max(totals_.memory_floor, totals_.vector_floor);
    if (floor <= 0) {
      return;
    }
    const double gigabytes = chip_.clock_mhz / 1000;
    const std::string traffic =
        totals_.global_bytes == 0
            ? "It moves no global memory."
            : fmt::format("It moves {} at {:.1f} GB/s, against a peak of {:.1f}.",
                          byte_size(totals_.global_bytes),
                          ratio(totals_.global_bytes, cycles_) * gigabytes,
                          timing_.peak_global_bytes_per_cycle * gigabytes);
    remark("roofline", "At {} of the roofline: {} allows {} cycles on the cores. {}",
           percent(floor / cycles_), floor == totals_.memory_floor ? "memory" : "the vector unit",
           rounded(floor), traffic);
  }

  /// Of the shorter of the two, which could hide wholly behind the other.
  [[nodiscard]] double overlap_share() const {
    return ratio(overlap_cycles_, std::min(dma_cycles_, totals_.vector.busy));
  }

  void overlap() {
    if (dma_cycles_ == 0 || totals_.vector.busy == 0) {
      return;
    }
    const std::string advice =
        !saturated() && cycles_ > timing_.launch_cycles && overlap_share() < 0.5 &&
                !costly_barrier()
            ? " Double buffering, over two tiles a core or more, lets them run together."
            : "";
    if (overlap_cycles_ == 0) {
      remark("overlap", "No overlap of DMA and compute.{}", advice);
    } else {
      remark("overlap", "{} of {}.{}", percent(overlap_share()),
             dma_cycles_ < totals_.vector.busy ? "the DMA time is hidden behind compute"
                                               : "the compute time is hidden behind DMA",
             advice);
    }
  }

  /// A barrier in a loop that holds the scalar unit while the pipes take turns.
  [[nodiscard]] std::optional<uint32_t> costly_barrier() const {
    if (saturated()) {
      return std::nullopt;
    }
    return worst([&](uint32_t index, const InstructionTiming& timing) {
      const int64_t stalled = timing.stalled[static_cast<size_t>(StallReason::barrier)];
      const bool counts = row_of(index).family == Family::sync && timing.pipe == kScalarPipe &&
                          executions(index) > std::ssize(timing_.cores) &&
                          stalled >= kWorthNoting * core_cycles_;
      return counts ? stalled : 0;
    });
  }

  void barrier() {
    if (const auto index = costly_barrier()) {
      const int64_t stalled = sum(timing_.instructions[*index].stalled);
      remark("barrier",
             "The {} at {} stops all issue for {} cycles a core ({}), and pipes idle meanwhile. "
             "Wait only for the data that is needed next.",
             row_of(*index).mnemonic, place_of(program_, *index),
             rounded(ratio(stalled, timing_.cores.size())), percent(ratio(stalled, core_cycles_)));
    }
  }

  void issue() {
    const double used = ratio(totals_.vector.lanes_used, totals_.vector.lanes_offered);
    const bool wasteful =
        used < 0.5 && (1 - used) * totals_.vector.busy >= kWorthNoting * core_cycles_;
    if (!wasteful && !issue_bound()) {
      return;
    }
    const auto index = worst([&](uint32_t at, const InstructionTiming& timing) {
      return wasteful ? timing.busy *
                            ratio(timing.lanes_offered - timing.lanes_used, timing.lanes_offered)
                      : timing.busy * (is_short_vector(at) ? 1.0 : 0.0);
    });
    if (index) {
      const InstructionTiming& timing = timing_.instructions[*index];
      remark("issue",
             "The {} at {} runs {}, with a mean length in vectors of {:.3g}, and uses {} of each "
             "vector. "
             "Give one instruction more of the work.",
             row_of(*index).mnemonic, place_of(program_, *index),
             counted(executions(*index), "time"), repeats_of(*index),
             percent(ratio(timing.lanes_used, timing.lanes_offered)));
    }
  }

  /// "the first source", and its buffer where the instruction names one.
  [[nodiscard]] std::string operand_name(uint32_t index, int memory_operand) const {
    constexpr std::array kRoles{"destination", "first source", "second source", "third source"};
    std::string name = fmt::format("the {}", kRoles.at(memory_operand));
    const std::string_view letters = row_of(index).operands;
    for (size_t at = 0; at < letters.size(); ++at) {
      const Operand& operand = program_.instructions[index].operands[at];
      if (is_memory_operand(letters[at]) && memory_operand-- == 0 &&
          operand.kind == Operand::Kind::address) {
        name += fmt::format(" ({})", program_.buffers[tag_of(operand.value) - 1].name);
      }
    }
    return name;
  }

  void banks() {
    const int64_t lost = totals_.vector.conflict_cycles;
    const auto index =
        worst([](uint32_t, const InstructionTiming& timing) { return timing.conflict_cycles; });
    if (!index || lost < kWorthNoting * totals_.vector.busy) {
      return;
    }
    const InstructionTiming& timing = timing_.instructions[*index];
    const std::string first = operand_name(*index, timing.conflict_operands[0]);
    const std::string second = operand_name(*index, timing.conflict_operands[1]);
    std::string cure = "Change its stride.";
    if (timing.conflict_offset != 0) {
      cure = fmt::format("Move {} by {} B to avoid it.", second, timing.conflict_offset);
    } else if (first != second) {
      cure = "No offset avoids it; change a stride.";
    }
    remark("banks", "The {} at {} loses {} cycles, {} of its time, to bank conflicts {}. {}{}",
           row_of(*index).mnemonic, place_of(program_, *index), grouped(timing.conflict_cycles),
           percent(ratio(timing.conflict_cycles, timing.busy)),
           first == second ? "within " + first : fmt::format("between {} and {}", first, second),
           cure,
           saturated() && share_of(chip_.vector_pipe) < kSaturated ? " Other work hides the loss."
                                                                   : "");
  }

  void bursts() {
    const double peak = ratio(timing_.peak_global_bytes_per_cycle, timing_.cores.size());
    if (memory_bound() || totals_.global_bytes == 0 || dma_cycles_ < 0.4 * core_cycles_) {
      return;
    }
    // What a copy takes beyond the time that its bytes need at the peak.
    const auto excess = [&](uint32_t index, const InstructionTiming& timing) {
      return row_of(index).family == Family::transfer ? timing.busy - ratio(timing.bytes, peak) : 0;
    };
    const auto index = worst(excess);
    if (!index) {
      return;
    }
    const InstructionTiming& timing = timing_.instructions[*index];
    const double reached = ratio(ratio(timing.bytes, timing.busy), peak);
    if (reached < kSaturated && timing.bursts > std::ssize(timing_.cores)) {
      remark("bursts",
             "The {} at {} reaches {} of the peak bandwidth, in {} of {} on average. Move more "
             "bytes in each burst, as with larger tiles.",
             row_of(*index).mnemonic, place_of(program_, *index), percent(reached),
             counted(timing.bursts, "burst"), byte_size(ratio(timing.bytes, timing.bursts)));
    }
  }

  void balance() {
    // A core that waits at a barrier for the others ends late through no work of its own.
    std::vector<int64_t> own;
    for (const CoreTiming& core : timing_.cores) {
      const StallCycles& stalled = core.pipes[kScalarPipe].stalled;
      own.push_back(core.cycles - stalled[static_cast<size_t>(StallReason::core_barrier)]);
    }
    const auto slowest = std::ranges::max_element(own);
    double others = -*slowest;
    for (const int64_t cycles : own) {
      others += cycles;
    }
    const double lead = *slowest - ratio(others, own.size() - 1.0);
    if (own.size() > 1 && lead >= kWorthNoting * cycles_) {
      remark("balance",
             "Core {} is the slowest, {} cycles ({} of the time) beyond the mean of the others. "
             "Divide the work more evenly.",
             slowest - own.begin(), rounded(lead), percent(lead / cycles_));
    }
  }

  void unused_cores() {
    if (std::ssize(timing_.cores) < chip_.cores && cycles_ > timing_.launch_cycles) {
      remark("cores", "It uses {} of the chip's {} cores.", timing_.cores.size(), chip_.cores);
    }
  }

  void busiest_lines() {
    std::vector<LineTotals> lines = totals_by_line(run_);
    std::ranges::stable_sort(lines, std::greater{},
                             [](const LineTotals& line) { return line.counters.busy; });
    lines.resize(std::min(lines.size(), kLinesNamed));
    std::vector<std::string> named;
    for (const LineTotals& line : lines) {
      named.push_back(fmt::format("{} {}", place_of(program_, line.location),
                                  percent(ratio(line.counters.busy, core_cycles_))));
    }
    remark("lines", "Busiest: {}. --profile finds the critical path.", fmt::join(named, ", "));
  }

  void critical_path() {
    std::vector<std::string> named;
    for (const PathLine& line : critical_lines(run_)) {
      if (named.size() < kLinesNamed) {
        named.push_back(
            fmt::format("{} {}", line.describe(program_), percent(ratio(line.cycles, cycles_))));
      }
    }
    remark("path", "Critical path: {}.", fmt::join(named, ", "));
  }

  const RunView& run_;
  const Program& program_;
  const Chip& chip_;
  const Timing& timing_;
  const RunTotals totals_;
  /// Of the slowest core.
  const int64_t cycles_;
  /// These three are summed over cores.
  int64_t core_cycles_ = 0;
  int64_t dma_cycles_ = 0;
  int64_t overlap_cycles_ = 0;
  Verdict verdict_;
};

}  // namespace

Verdict verdict(const RunView& run) { return Judge(run).judge(); }

}  // namespace npusim::traces
