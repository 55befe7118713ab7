#include "traces/verdict.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "isa/chip/timing.h"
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
        statements_(totals_by_statement(run)),
        cycles_(totals_.slowest.cycles) {
    for (const CoreTiming& core : timing_.cores) {
      core_cycles_ += core.cycles;
      vector_cycles_ += busiest(chip_, core, UnitRole::vector);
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

  /// The statement with the highest score, if any is above 0.
  template <typename Score>
  [[nodiscard]] const Statement* worst(Score score) const {
    const auto found = std::ranges::max_element(statements_, {}, score);
    return found != statements_.end() && score(*found) > 0 ? &*found : nullptr;
  }

  /// Such as "The vadd at add.s:9".
  [[nodiscard]] std::string subject(const Statement& statement) const {
    return fmt::format("The {} at {}", statement.row->mnemonic,
                       place_of(program_, statement.worst));
  }
  [[nodiscard]] double share_of(PipeId pipe) const {
    return ratio(totals_.slowest.pipes[pipe].busy, cycles_);
  }
  [[nodiscard]] int64_t operations() const {
    return totals_.vector.executions + totals_.dma.executions;
  }
  [[nodiscard]] bool memory_bound() const { return totals_.memory_floor >= kSaturated * cycles_; }
  [[nodiscard]] bool more_cores_move_more() const {
    return std::ssize(timing_.cores) < chip_.cores &&
           totals_.peak_gb_per_s < kSaturated * chip_.timing->shared.dram_gb_per_s;
  }
  [[nodiscard]] bool saturated() const {
    return memory_bound() || share_of(totals_.busiest_pipe) >= kSaturated;
  }

  /// The mean number of full-width vectors that it spans; 0 for what is no vector instruction.
  [[nodiscard]] double repeats_of(const Statement& statement) const {
    const int64_t width = chip_.vector_bytes * chip_.memories[chip_.vector_unit().home].lanes;
    const double bytes =
        statement.lanes_offered * size_of(program_.instructions[statement.worst].type);
    return ratio(bytes / width, statement.executions);
  }
  [[nodiscard]] bool is_short_vector(const Statement& statement) const {
    return repeats_of(statement) > 0 && repeats_of(statement) <= kFewRepeats;
  }

  /// Whether issuing and starting many short vector instructions fills most of the cores' time.
  [[nodiscard]] bool issue_bound() const {
    Counters brief;
    for (const Statement& statement : statements_) {
      if (is_short_vector(statement)) {
        brief.add(statement);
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
    const UnitRole role = chip_.pipes[pipe].role;
    const bool mostly_startup =
        role == UnitRole::vector && 2 * totals_.vector.startup_cycles > totals_.vector.busy;
    if (memory_bound()) {
      verdict_.bound = "memory bandwidth";
      why = more_cores_move_more() ? "its cores are at their peak, but more cores would move more"
                                   : "only moving fewer bytes would make it much faster";
    } else if (issue_bound()) {
      verdict_.bound = "scalar issue and start-up";
      why = "the vector instructions are many and short";
    } else if ((!saturated() || mostly_startup) &&
               operations() <= kFewOperations * std::ssize(timing_.cores)) {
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
    } else if (role == UnitRole::dma) {
      verdict_.bound = "DMA";
    } else {
      const bool conflicts = totals_.vector.conflict_cycles >= totals_.vector.busy / 3;
      verdict_.bound = conflicts ? "bank conflicts" : "the vector unit";
    }
    std::string launch;
    if (timing_.launch_cycles > cycles_) {
      launch = fmt::format(" The launch takes longer than the cores do: {} of all cycles.",
                           percent(ratio(timing_.launch_cycles, timing_.cycles)));
      const int64_t each = chip_.timing->launch_cycles_per_core;
      if (each * (std::ssize(timing_.cores) - 1) > cycles_) {
        launch += fmt::format(" Each core adds {} to it, so try fewer.", counted(each, "cycle"));
      }
    }
    remark("bound", "Bound by {}: {}.{}", verdict_.bound, why, launch);
  }

  void roofline() {
    const double floor = std::max(totals_.memory_floor, totals_.vector_floor);
    if (floor <= 0) {
      return;
    }
    const std::string traffic =
        totals_.global_bytes == 0
            ? "It moves no global memory."
            : fmt::format("It moves {} at {:.1f} GB/s, against a peak of {:.1f}.",
                          byte_size(totals_.global_bytes),
                          ratio(totals_.global_bytes, cycles_) * (chip_.clock_mhz / 1000),
                          totals_.peak_gb_per_s);
    remark("roofline", "At {} of the roofline: {} allows {} cycles on the cores. {}",
           percent(floor / cycles_), floor == totals_.memory_floor ? "memory" : "the vector unit",
           rounded(floor), traffic);
  }

  /// Of the shorter of the two, which could hide wholly behind the other.
  [[nodiscard]] double overlap_share() const {
    return ratio(overlap_cycles_, std::min(dma_cycles_, vector_cycles_));
  }

  void overlap() {
    if (dma_cycles_ == 0 || totals_.vector.busy == 0) {
      return;
    }
    const std::string advice =
        !saturated() && cycles_ > timing_.launch_cycles && overlap_share() < 0.5 &&
                costly_barrier() == nullptr
            ? " Double buffering, over two tiles a core or more, lets them run together."
            : "";
    if (overlap_cycles_ == 0) {
      remark("overlap", "No overlap of DMA and compute.{}", advice);
    } else {
      remark("overlap", "{} of {}.{}", percent(overlap_share()),
             dma_cycles_ < vector_cycles_ ? "the DMA time is hidden behind compute"
                                          : "the compute time is hidden behind DMA",
             advice);
    }
  }

  /// A barrier in a loop that holds the scalar unit while the pipes take turns.
  [[nodiscard]] const Statement* costly_barrier() const {
    return worst([&](const Statement& statement) {
      const int64_t stalled = statement.stalled[static_cast<size_t>(StallReason::barrier)];
      const bool counts = !saturated() && statement.row->family == Family::sync &&
                          statement.pipes == 1U << kScalarPipe &&
                          statement.executions > std::ssize(timing_.cores) &&
                          stalled >= kWorthNoting * core_cycles_;
      return counts ? stalled : 0;
    });
  }

  void barrier() {
    if (const Statement* statement = costly_barrier()) {
      const int64_t stalled = sum(statement->stalled);
      remark("barrier",
             "{} stops all issue for {} cycles a core ({}), and pipes idle meanwhile. Wait only "
             "for the data that is needed next.",
             subject(*statement), rounded(ratio(stalled, timing_.cores.size())),
             percent(ratio(stalled, core_cycles_)));
    }
  }

  void issue() {
    const auto unused_cycles = [](const Counters& counters) {
      return counters.busy *
             ratio(counters.lanes_offered - counters.lanes_used, counters.lanes_offered);
    };
    const Statement* statement = nullptr;
    if (issue_bound()) {
      statement =
          worst([&](const Statement& each) { return is_short_vector(each) ? each.busy : 0; });
    } else if (!memory_bound() && unused_cycles(totals_.vector) >= 0.25 * core_cycles_) {
      statement = worst(unused_cycles);
    }
    if (statement != nullptr) {
      remark("issue",
             "{} runs {}, on {:.3g} vector{} each time, and uses {} of each vector. Give one "
             "instruction more of the work.",
             subject(*statement), counted(statement->executions, "time"), repeats_of(*statement),
             repeats_of(*statement) == 1 ? "" : "s",
             percent(ratio(statement->lanes_used, statement->lanes_offered)));
    }
  }

  /// "the first source", and its buffer where the instruction names one.
  [[nodiscard]] std::string operand_name(uint32_t index, int memory_operand) const {
    constexpr std::array kRoles{"destination", "first source", "second source", "third source"};
    std::string name = fmt::format("the {}", kRoles.at(memory_operand));
    const std::string_view letters = info(program_.instructions[index].opcode).operands;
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
    const Statement* statement = worst([](const Statement& each) { return each.conflict_cycles; });
    if (statement == nullptr ||
        totals_.vector.conflict_cycles < kWorthNoting * totals_.vector.busy) {
      return;
    }
    const InstructionTiming& timing = timing_.instructions[statement->worst];
    const std::string first = operand_name(statement->worst, timing.conflict_operands[0]);
    const std::string second = operand_name(statement->worst, timing.conflict_operands[1]);
    std::string cure = "Change its stride.";
    if (timing.conflict_offset != 0) {
      cure = fmt::format("Move {} by {} B to avoid it.", second, timing.conflict_offset);
    } else if (first != second) {
      cure = "No offset avoids it; change a stride.";
    }
    remark("banks", "{} loses {} cycles, {} of its time, to bank conflicts {}. {}{}",
           subject(*statement), grouped(statement->conflict_cycles),
           percent(ratio(statement->conflict_cycles, statement->busy)),
           first == second ? "within " + first : fmt::format("between {} and {}", first, second),
           cure,
           saturated() && share_of(timing.pipe) < kSaturated ? " Other work hides the loss." : "");
  }

  void bursts() {
    const double peak = ratio(timing_.peak_global_bytes_per_cycle, timing_.cores.size());
    if (memory_bound() || totals_.global_bytes == 0 || dma_cycles_ < 0.4 * core_cycles_) {
      return;
    }
    // What a copy by itself takes beyond the time that its bytes need at the peak.
    const auto excess = [&](const Statement& each) {
      const bool is_dma = each.bursts > std::ssize(timing_.cores) &&
                          !chip_.pipes[timing_.instructions[each.worst].pipe].computes();
      return is_dma ? each.busy - each.contention_cycles - ratio(each.dma_bytes, peak) : 0;
    };
    const Statement* statement = worst(excess);
    if (statement != nullptr && excess(*statement) >= (1 - kSaturated) * statement->busy) {
      remark("bursts",
             "{} reaches {} of the peak bandwidth, in {} of {} on average. Move more bytes in each "
             "burst, as with larger tiles.",
             subject(*statement), percent(ratio(statement->dma_bytes, statement->busy * peak)),
             counted(statement->bursts, "burst"),
             byte_size(ratio(statement->dma_bytes, statement->bursts)));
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
    const double others = std::reduce(own.begin(), own.end()) - *slowest;
    const double lead = *slowest - ratio(others, own.size() - 1.0);
    // Where bandwidth is the limit, one core ends last however evenly they share the work.
    if (own.size() == 1 || lead < kWorthNoting * cycles_ || memory_bound()) {
      return;
    }
    const double queued = ratio(totals_.dma.contention_cycles, own.size());
    remark("balance",
           "Core {} is the slowest, {} cycles ({} of the time) beyond the mean of the others. {}",
           slowest - own.begin(), rounded(lead), percent(lead / cycles_),
           2 * queued < lead ? "Divide the work more evenly."
                             : fmt::format("Its work may be no larger: a core waits {} cycles on "
                                           "average for shared bandwidth.",
                                           rounded(queued)));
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
  const std::vector<Statement> statements_;
  /// Of the slowest core.
  const int64_t cycles_;
  /// These four are summed over cores.
  int64_t core_cycles_ = 0;
  int64_t vector_cycles_ = 0;
  int64_t dma_cycles_ = 0;
  int64_t overlap_cycles_ = 0;
  Verdict verdict_;
};

}  // namespace

Verdict verdict(const RunView& run) { return Judge(run).judge(); }

}  // namespace npusim::traces
