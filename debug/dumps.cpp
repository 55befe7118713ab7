#include "debug/dumps.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "traces/text.h"

namespace npusim::debug {
namespace {

class Dumper final : public Tracker {
 public:
  Dumper(const Replay& observed, std::span<const DumpRequest> requests) : Tracker(observed) {
    for (const DumpRequest& request : requests) {
      slots_.emplace_back(request);
    }
  }

  [[nodiscard]] bool stops_at(uint32_t own) const override {
    return std::ranges::any_of(slots_, [&](const Slot& slot) {
      return slot.request.line && statements.is_within(whole_instruction(own), *slot.request.line);
    });
  }

  [[nodiscard]] bool keeps(BufferId tensor) const override {
    return std::ranges::any_of(slots_, [&](const Slot& slot) {
      return slot.request.name.starts_with(program.buffers[tensor].name);
    });
  }

  std::vector<Dumped> results() {
    std::vector<Dumped> all;
    for (Slot& slot : slots_) {
      all.push_back(slot.snapshot ? Dumped{std::move(slot.snapshot)} : missing(slot.request));
    }
    return all;
  }

 private:
  struct Slot {
    explicit Slot(const DumpRequest& wanted) : request(wanted) {}

    const DumpRequest& request;
    std::optional<int> core = request.point.core;
    std::optional<Snapshot> snapshot{};
    /// The instruction after which it was taken.
    int64_t taken_at = 0;
  };

  /// Whether the instruction belongs to the run of the line that its anchors began last.
  [[nodiscard]] bool is_part_of_visit(const CoreState& state, uint32_t instruction,
                                      LineId line) const {
    const std::optional<uint32_t> previous = state.visits.previous();
    return statements.is_within(instruction, line) &&
           (statements.anchor(instruction) != Statements::Anchor::none ||
            (previous && *previous < instruction && statements.is_within(*previous, line)));
  }

  void ends(CoreState& state, uint32_t instruction) override {
    for (Slot& slot : slots_) {
      const DumpRequest& request = slot.request;
      const int64_t hit = request.line ? state.visits.hits(*request.line) : 0;
      if (!request.line || slot.core.value_or(state.number) != state.number ||
          request.point.hit.value_or(hit) != hit ||
          !is_part_of_visit(state, instruction, *request.line)) {
        continue;
      }
      state.core->scalar().memory().close_windows();
      const Scope scope(*this, state, instruction);
      const Variable* variable = scope.variable(request.name);
      const ArrayForm& form = request.point.form;
      if (variable != nullptr && variable->shape.empty() && !form.shape) {
        slot.snapshot = {read(program, *variable), time(state), hit, {}, *variable};
      } else if (std::optional<Array> array = scope.array(request.name, form)) {
        slot.snapshot = {read(*array), time(state), hit, std::move(array)};
      } else {
        continue;
      }
      slot.core = state.number;
      slot.taken_at = state.now().instructions;
    }
  }

  /// An operation that had to wait takes effect after its line.
  void ends_effect(CoreState& state, const Effect& effect) override {
    for (Slot& slot : slots_) {
      if (slot.snapshot && slot.snapshot->array && slot.snapshot->time.launch == launch() &&
          slot.core == state.number && effect.issue.moment.instructions < slot.taken_at &&
          statements.is_within(effect.issue.instruction, slot.request.line.value())) {
        static_cast<Values&>(*slot.snapshot) = read(*slot.snapshot->array);
        slot.snapshot->time.moment = state.now().next();
      }
    }
  }

  void on_end(const Simulation& /*simulation*/) override {
    const CoreState& state = *std::ranges::find_if(cores(), &CoreState::core);
    for (Slot& slot : slots_) {
      if (slot.request.line || own_program().instructions.empty()) {
        continue;
      }
      // The last launch that has it counts.
      if (auto array = Scope(*this, state, whole_instruction(0)).array(slot.request.name)) {
        slot.snapshot = {read(*array), time(state), 0, std::move(array)};
      }
    }
  }

  [[nodiscard]] Dumped missing(const DumpRequest& request) const {
    if (!request.line) {
      return {{}, "it does not outlive the run; add @LINE"};
    }
    const Point& point = request.point;
    std::vector<int> reached;
    int64_t most = 0;
    for (const CoreState& state : cores()) {
      if (const int64_t hits = state.visits.hits(*request.line); hits > 0) {
        reached.push_back(state.number);
        most = point.core.value_or(state.number) == state.number ? std::max(most, hits) : most;
      }
    }
    if (!reached.empty() && most == 0) {
      const int nearest = std::ranges::min(
          reached, {}, [&](int core) { return std::abs(int64_t{core} - *point.core); });
      return {{},
              fmt::format("line {} never ran on core {}; the nearest that ran it is core {}",
                          point.line, *point.core, nearest),
              true};
    }
    if (!reached.empty() && point.hit > most) {
      return {
          {},
          fmt::format("line {} ran {} on {}, so the last is hit={}", point.line,
                      traces::counted(most, "time"),
                      point.core ? fmt::format("core {}", *point.core) : "the busiest core", most),
          true};
    }
    return {{}, fmt::format("line {} never ran while it was live", point.line)};
  }

  std::vector<Slot> slots_;
};

}  // namespace

DumpRequest::DumpRequest(const Replay& replay, std::string wanted, Point where)
    : name(std::move(wanted)), point(std::move(where)) {
  require_name(replay, name);
  if (point.line != 0) {
    line = replay.statements.find(point.file, point.line);
  }
}

std::vector<Dumped> take_dumps(Replay& replay, std::span<const DumpRequest> requests) {
  Dumper dumper(replay, requests);
  replay.run(dumper);
  return dumper.results();
}

}  // namespace npusim::debug
