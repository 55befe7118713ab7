#include "traces/verdict.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "isa/chip/timing.h"
#include "isa/lists.h"
#include "traces/stalls.h"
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
/// Fetching so many times the bytes used is more than a ragged end explains.
constexpr double kWasteful = 1.25;
constexpr size_t kLinesNamed = 3;

std::string rounded(double number) { return grouped(std::llround(number)); }

class Judge {
 public:
  Judge(const RunView& run, const RunTotals& totals)
      : run_(run),
        program_(*run.program),
        chip_(*run.chip),
        timing_(run.simulation->timing),
        totals_(totals),
        statements_(totals_by_statement(run)),
        stalls_(stalls_of(run, statements_)),
        kind_(totals_.busiest_kind()),
        cycles_(totals_.cycles) {
    for (const CoreTiming& core : kind_.cores) {
      core_cycles_ += core.cycles;
      // Pipes that compute in turn overlap DMA for longer than the busiest of them works.
      compute_cycles_ += std::max({busiest(chip_, core, UnitRole::vector),
                                   busiest(chip_, core, UnitRole::matrix), core.overlap_cycles});
      dma_cycles_ += core.dma_cycles;
      overlap_cycles_ += core.overlap_cycles;
    }
  }

  Verdict judge() && {
    if (cycles_ > 0) {
      bound();
      stall();
      fetch();
      banks();
      roofline();
      kinds();
      padding();
      overlap();
      issue();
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
    return fmt::format("The {} at {}", call_of(program_, statement.worst),
                       place_of(program_, statement.worst));
  }
  [[nodiscard]] double share_of(PipeId pipe) const {
    return ratio(kind_.slowest.pipes[pipe].busy, cycles_);
  }
  [[nodiscard]] int64_t operations() const {
    return totals_.vector.executions + totals_.matrix.executions + totals_.dma.executions;
  }
  [[nodiscard]] int cores_on_chip() const {
    return chip_.cores / chip_.kinds[kind_.cores[0].place.kind].serves;
  }
  /// Whether products are the larger part of what the cores that set the pace compute.
  [[nodiscard]] bool multiplies() const {
    return (kind_.slowest.place.pipes & totals_.matrix.pipes) != 0 &&
           (totals_.kinds.size() > 1 || totals_.matrix.busy > totals_.vector.busy);
  }
  [[nodiscard]] bool only_stores(PipeId pipe) const {
    const auto has_route = [&](MemoryId Route::* end) {
      return std::ranges::any_of(chip_.units, [&](const Unit& unit) {
        return unit.pipe == pipe && std::ranges::count(unit.routes, kGlobalMemory, end) != 0;
      });
    };
    return has_route(&Route::to) && !has_route(&Route::from);
  }
  /// In a launch of several kinds, one that does not set the pace.
  [[nodiscard]] const KindTotals* other_kind() const {
    const KindTotals& other =
        &kind_ == totals_.kinds.data() ? totals_.kinds.back() : totals_.kinds.front();
    return &other == &kind_ ? nullptr : &other;
  }
  [[nodiscard]] bool memory_bound() const { return totals_.memory_floor >= kSaturated * cycles_; }
  [[nodiscard]] int64_t cores_used() const {
    return std::ranges::count_if(kind_.cores, [&](const CoreTiming& core) {
      return !chip_.kinds[core.place.kind].is_helper;
    });
  }
  [[nodiscard]] bool saturated() const {
    return memory_bound() || share_of(kind_.busiest_pipe) >= kSaturated;
  }

  /// Of the time, as a mean over all cores.
  [[nodiscard]] double share_of(const Stall& stall) const {
    return ratio(stall.cycles, cycles_ * std::ssize(timing_.cores));
  }
  /// The longest few. Those for the other kind of core have a remark of their own.
  [[nodiscard]] std::vector<Stall> issue_stalls() const {
    std::vector<Stall> found;
    for (const Stall& stall : stalls_) {
      if (stall.stops_issue && share_of(stall) >= kWorthNoting / 2 && found.size() < kLinesNamed &&
          (other_kind() == nullptr || !stall.statement->row->has(Trait::signals_cores))) {
        found.push_back(stall);
      }
    }
    return found;
  }
  /// The share of the time in which the busiest pipe only waits for its own results.
  [[nodiscard]] double latency_share() const {
    Counters own;
    for (const Statement& statement : statements_) {
      if (statement.pipes == 1U << kind_.busiest_pipe) {
        own.add(statement);
      }
    }
    return share_of(kind_.busiest_pipe) * ratio(own.startup_cycles, own.busy);
  }
  /// Whether the busiest pipe runs dry while the scalar unit stands at a wait.
  [[nodiscard]] bool is_held_back() const {
    double stopped = 0;
    for (const Stall& stall : issue_stalls()) {
      stopped += share_of(stall);
    }
    const PipeTiming& pipe = kind_.slowest.pipes[kind_.busiest_pipe];
    const int64_t idle = cycles_ - pipe.busy - sum(pipe.stalled);
    return !memory_bound() && kind_.busiest_pipe != kScalarPipe && stopped >= 1 - kSaturated &&
           (idle >= kWorthNoting * cycles_ || stopped >= 0.5) &&
           share_of(kind_.busiest_pipe) - latency_share() < kSaturated;
  }

  /// The copy that fetches the most bytes for nothing, if that matters to the whole run.
  [[nodiscard]] const Statement* wasteful_copy() const {
    return totals_.dma.fetched_bytes < kWasteful * totals_.dma.used_bytes
               ? nullptr
               : worst([](const Statement& each) { return each.fetched_bytes - each.used_bytes; });
  }
  [[nodiscard]] const char* verb_for(const Statement& copy) const {
    return only_stores(timing_.instructions[copy.worst].pipe) ? "touches" : "fetches";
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
    const PipeId pipe = kind_.busiest_pipe;
    const std::string& name = chip_.pipes[pipe].name;
    std::string why = fmt::format("{} works for {} of the time", name, percent(share_of(pipe)));
    const UnitRole role = chip_.pipes[pipe].role;
    const KindTotals* other = other_kind();
    const bool mostly_startup =
        role == UnitRole::vector && 2 * totals_.vector.startup_cycles > totals_.vector.busy;
    if (memory_bound()) {
      verdict_.bound = "memory bandwidth";
      why = fmt::format("it moves its bytes at {} of the peak of {}",
                        percent(totals_.memory_floor / cycles_), counted(cores_used(), "core"));
    } else if (other != nullptr && !saturated() && kind_.waiting >= 1 - kSaturated) {
      verdict_.bound = "the other kind of core";
      why = fmt::format(
          "the {} cores have the most work, yet wait for the {} cores for {} of the time",
          kind_.name, other->name, percent(kind_.waiting));
    } else if (other != nullptr && !multiplies() && totals_.matrix.busy > 0 &&
               other->waiting >= 1 - kSaturated) {
      verdict_.bound = fmt::format("the {} cores", kind_.name);
      why = fmt::format("their {}, and the matrix unit waits for them", why);
    } else if (issue_bound()) {
      verdict_.bound = "scalar issue and start-up";
      why = "the vector instructions are many and short";
    } else if ((!saturated() || mostly_startup) &&
               operations() <= kFewOperations * std::ssize(timing_.cores)) {
      verdict_.bound = "latency";
      why = fmt::format(
          "its {} cannot keep the pipes full",
          counted(operations(), totals_.matrix.executions > 0 ? "matrix, vector and DMA instruction"
                                                              : "vector and DMA instruction"));
    } else if (is_held_back()) {
      verdict_.bound = "waiting";
      why = fmt::format("{} stops all issue, and the busiest pipe, {}, works for {} of the time{}",
                        describe(program_, issue_stalls().front()), name, percent(share_of(pipe)),
                        share_of(pipe) < kSaturated
                            ? ""
                            : fmt::format(", or {} if the latency of each instruction is left out",
                                          percent(share_of(pipe) - latency_share())));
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
      verdict_.bound = !multiplies()       ? "DMA"
                       : only_stores(pipe) ? "the matrix unit's stores"
                                           : "the matrix unit's loads";
      if (const Statement* copy = wasteful_copy(); copy != nullptr && copy->pipes == 1U << pipe) {
        why += fmt::format(", and the {} at {} {} {:.3g} times the bytes that it uses",
                           call_of(program_, copy->worst), place_of(program_, copy->worst),
                           verb_for(*copy), ratio(copy->fetched_bytes, copy->used_bytes));
      }
    } else if (role == UnitRole::matrix ||
               (multiplies() && (totals_.matrix.pipes >> pipe & 1) != 0)) {
      verdict_.bound = "the matrix unit";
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
    const double floor =
        std::max({totals_.memory_floor, totals_.vector_floor, totals_.matrix_floor});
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
    const auto multiply_adds = static_cast<double>(totals_.matrix.multiply_adds);
    const std::string products =
        multiply_adds == 0
            ? ""
            : fmt::format("It does {} multiply-adds at {} a cycle, against a peak of {}. ",
                          with_prefix(multiply_adds), rounded(multiply_adds / cycles_),
                          rounded(ratio(multiply_adds, totals_.matrix_floor)));
    remark("roofline", "At {} of the roofline: {} allows {} cycles on the cores. {}{}",
           percent(floor / cycles_),
           floor == totals_.memory_floor   ? "memory"
           : floor == totals_.vector_floor ? "the vector unit"
                                           : "the matrix unit",
           rounded(floor), products, traffic);
  }

  void kinds() {
    const Statement* wait = worst([](const Statement& each) {
      return each.stalled[static_cast<size_t>(StallReason::core_flag)];
    });
    const KindTotals* other = other_kind();
    if (wait == nullptr || other == nullptr) {
      return;
    }
    remark("kinds",
           "{} cores stand waiting for cross-core flags for {} of their time, and {} cores for {}. "
           "{} waits longest.",
           capitalised(kind_.name), percent(kind_.waiting), other->name, percent(other->waiting),
           subject(*wait));
  }

  void padding() {
    const auto wasted = [](const Counters& each) {
      return each.busy *
             ratio(each.multiply_adds_offered - each.multiply_adds, each.multiply_adds_offered);
    };
    const Statement* statement = worst(wasted);
    if (statement != nullptr && multiplies() &&
        wasted(totals_.matrix) >= kWorthNoting * core_cycles_) {
      remark("padding", "{} fills {} of the matrix unit, and the rest multiplies padding.",
             subject(*statement),
             percent(ratio(statement->multiply_adds, statement->multiply_adds_offered)));
    }
  }

  /// Of the shorter of the two, which could hide wholly behind the other.
  [[nodiscard]] double overlap_share() const {
    return ratio(overlap_cycles_, std::min(dma_cycles_, compute_cycles_));
  }

  void overlap() {
    if (dma_cycles_ == 0 || compute_cycles_ == 0 ||
        totals_.vector.busy + totals_.matrix.busy == 0) {
      return;
    }
    if (overlap_cycles_ == 0) {
      remark("overlap", "No overlap of DMA and compute.");
    } else {
      remark("overlap", "{} of {}.", percent(overlap_share()),
             dma_cycles_ < compute_cycles_ ? "the DMA time is hidden behind compute"
                                           : "the compute time is hidden behind DMA");
    }
  }

  /// Why the busiest pipe does not work: nothing is issued to it, or it waits itself.
  void stall() {
    const auto length = [&](const Stall& stall) {
      return fmt::format("{} cycles a core ({})",
                         rounded(ratio(stall.cycles, timing_.cores.size())),
                         percent(share_of(stall)));
    };
    if (is_held_back()) {
      const std::vector<Stall> stalls = issue_stalls();
      std::string others;
      for (const Stall& other : std::span(stalls).subspan(1)) {
        others += fmt::format(", and {} for {}", describe(program_, other), length(other));
      }
      const Opcode opcode = stalls[0].statement->row->opcode;
      remark(info(opcode).has(Trait::awaits_pipes) ? "barrier" : "stall",
             "{} stops all issue for {}{}.", capitalised(describe(program_, stalls[0])),
             length(stalls[0]), others);
      return;
    }
    const auto own = std::ranges::find_if(stalls_, [&](const Stall& stall) {
      return (stall.statement->pipes >> kind_.busiest_pipe & 1) != 0;
    });
    if (own != stalls_.end() && share_of(*own) >= kWorthNoting && !memory_bound()) {
      remark("stall", "{} holds up {}, the busiest pipe, for {}.",
             capitalised(describe(program_, *own)), chip_.pipes[kind_.busiest_pipe].name,
             length(*own));
    }
  }

  void fetch() {
    if (const Statement* copy = wasteful_copy()) {
      remark("fetch", "{} {} {} to use {}: {} bursts of {}, and memory moves whole pieces of {}.",
             subject(*copy), verb_for(*copy), byte_size(copy->fetched_bytes),
             byte_size(copy->used_bytes),
             copy->bursts > copy->executions ? "its stride leaves" : "it has",
             byte_size(ratio(copy->dma_bytes, copy->bursts)),
             byte_size(chip_.timing->dma.request_bytes));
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
      remark("issue", "{} runs {}, on {:.3g} vector{} each time, and uses {} of each vector.",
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
    remark("banks", "{} loses {} cycles, {} of its time, to bank conflicts {}.",
           subject(*statement), grouped(statement->conflict_cycles),
           percent(ratio(statement->conflict_cycles, statement->busy)),
           first == second ? "within " + first : fmt::format("between {} and {}", first, second));
  }

  void bursts() {
    const double peak = ratio(timing_.peak_global_bytes_per_cycle, timing_.cores.size());
    // Kinds of core have different engines, so no one share of the peak stands for all.
    if (memory_bound() || totals_.global_bytes == 0 || dma_cycles_ < 0.4 * core_cycles_ ||
        other_kind() != nullptr) {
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
      remark("bursts", "{} reaches {} of the peak bandwidth, in {} of {} on average.",
             subject(*statement), percent(ratio(statement->dma_bytes, statement->busy * peak)),
             counted(statement->bursts, "burst"),
             byte_size(ratio(statement->dma_bytes, statement->bursts)));
    }
  }

  void balance() {
    // A core that waits at a barrier for the others ends late through no work of its own.
    const auto own = mapped(kind_.cores, [](const CoreTiming& core) {
      const StallCycles& stalled = core.pipes[kScalarPipe].stalled;
      return core.cycles - stalled[static_cast<size_t>(StallReason::core_barrier)];
    });
    const auto slowest = std::ranges::max_element(own);
    const double others = std::reduce(own.begin(), own.end()) - *slowest;
    const double lead = *slowest - ratio(others, own.size() - 1.0);
    // Where bandwidth is the limit, one core ends last however evenly they share the work.
    if (own.size() == 1 || lead < kWorthNoting * cycles_ || memory_bound()) {
      return;
    }
    const double queued = ratio(totals_.dma.contention_cycles, own.size());
    remark(
        "balance", "{} is the slowest, {} cycles ({} of the time) beyond the mean of the others.{}",
        capitalised(name_of_core(run_, kind_.first_core + static_cast<int>(slowest - own.begin()))),
        rounded(lead), percent(lead / cycles_),
        2 * queued < lead ? ""
                          : fmt::format(" A core waits {} cycles on "
                                        "average for shared bandwidth.",
                                        rounded(queued)));
  }

  void unused_cores() {
    if (cores_used() < cores_on_chip() && cycles_ > timing_.launch_cycles) {
      remark("cores", "It uses {} of the chip's {} {}cores.", cores_used(), cores_on_chip(),
             totals_.has_other_kinds ? kind_.name + ' ' : "");
    }
  }

  /// A line's pipes work side by side, so only the busiest counts, on the cores that have it.
  [[nodiscard]] double share_of(const LineTotals& line) const {
    const auto* const busy = std::ranges::max_element(line.busy_by_pipe);
    int64_t cycles = 0;
    for (const CoreTiming& core : timing_.cores) {
      cycles += (core.place.pipes >> (busy - line.busy_by_pipe.data()) & 1) != 0 ? core.cycles : 0;
    }
    return ratio(*busy, cycles);
  }

  void busiest_lines() {
    std::vector<LineTotals> lines = totals_by_line(run_);
    std::ranges::stable_sort(lines, std::greater{}, [](const LineTotals& line) {
      return std::ranges::max(line.busy_by_pipe);
    });
    lines.resize(std::min(lines.size(), kLinesNamed));
    const auto named = [&](const LineTotals& line) {
      return place_of(program_, line.location) + ' ' + percent(share_of(line));
    };
    remark("lines", "Busiest: {}. --profile finds the critical path.", joined(lines, ", ", named));
  }

  void critical_path() {
    const auto named = [&](const PathLine& line) {
      return line.describe(program_) + ' ' + percent(ratio(line.cycles, cycles_));
    };
    remark("path", "Critical path: {}.", joined(critical_lines(run_, kLinesNamed), ", ", named));
  }

  const RunView& run_;
  const Program& program_;
  const Chip& chip_;
  const Timing& timing_;
  const RunTotals& totals_;
  const std::vector<Statement> statements_;
  const std::vector<Stall> stalls_;
  /// The cores that set the pace.
  const KindTotals& kind_;
  /// Of the slowest core.
  const int64_t cycles_;
  /// These four are summed over the cores of that kind.
  int64_t core_cycles_ = 0;
  int64_t compute_cycles_ = 0;
  int64_t dma_cycles_ = 0;
  int64_t overlap_cycles_ = 0;
  Verdict verdict_;
};

}  // namespace

Verdict verdict(const RunView& run, const RunTotals& totals) { return Judge(run, totals).judge(); }

}  // namespace npusim::traces
