#pragma once

// Adds what a core's pipes do to the totals, and tells the listeners.

#include "sim/timing/core_state.h"

namespace npusim {

/// It and its users are built twice, so that a run without listeners has no trace of them.
template <bool kListens>
class Recorder {
 public:
  explicit Recorder(CoreState& core) : core_(core), instructions_(core.run.instructions.data()) {}

  InstructionTiming& totals(const TimedOp& op) { return instructions_[op.instruction]; }

  void stall(PipeState& pipe, uint32_t instruction, StallReason reason, PipeId cause, int64_t start,
             int64_t end) {
    pipe.totals.stalled[static_cast<size_t>(reason)] += end - start;
    instructions_[instruction].stalled[static_cast<size_t>(reason)] += end - start;
    if constexpr (kListens) {
      tell(&Listener::on_stall, {core_.index, pipe.id, instruction, reason, cause, start, end});
    }
  }

  /// The scalar unit's work up to and including the op's issue.
  void scalar_run(const TimedOp& op, int64_t start, int64_t end) {
    if constexpr (kListens) {
      const bool is_scalar = op.kind == TimedOp::Kind::scalar;
      if (end > start || is_scalar) {
        InstructionEvent event = event_of(kScalarPipe, slot_of(op, start), start, end);
        event.is_issue = !is_scalar && op.kind != TimedOp::Kind::block_end;
        event.values = is_scalar ? event.values : std::span<const int64_t>{};
        tell(&Listener::on_instruction, event);
      }
    }
  }

  /// A sync instruction takes no time of its own.
  void sync(PipeId pipe, const Slot& slot, int64_t time) {
    totals(*slot.op).pipe = pipe;
    if constexpr (kListens) {
      tell(&Listener::on_instruction, event_of(pipe, slot, time, time));
    }
  }

  void work(PipeState& pipe, const Slot& slot, int64_t began, int64_t start, int64_t end,
            int64_t contention) {
    const Cost& cost = *slot.cost;
    pipe.totals.busy += end - start;
    core_.unmerged_spans += pipe.busy_spans.add(start, end) ? 1 : 0;
    InstructionTiming& sums = totals(*slot.op);
    sums.pipe = pipe.id;
    sums.busy += end - start;
    sums.bytes += cost.bytes;
    sums.bursts += cost.runs.count;
    if constexpr (kListens) {
      InstructionEvent event = event_of(pipe.id, slot, start, end);
      event.began = began;
      event.bytes = cost.bytes;
      event.lanes_used = cost.lanes_used;
      event.global_bytes = cost.reads_global || cost.writes_global ? cost.bytes : 0;
      event.conflict_cycles = std::min(end - start, cost.conflict_cycles);
      event.contention_cycles = contention;
      tell(&Listener::on_instruction, event);
    }
  }

  void flag(const TimedOp& wait, const Flags::Set& set, int64_t consumed) {
    if constexpr (kListens) {
      tell(&Listener::on_flag,
           {core_.index, wait.peer, wait.pipe, set.instruction, wait.instruction, set.time,
            consumed, core_.index, core_.run.flag_cycles});
    }
  }

  void core_flag(const TimedOp& wait, const TimedSignal& set, int64_t consumed) {
    if constexpr (kListens) {
      tell(&Listener::on_flag,
           {core_.index, set.pipe, kScalarPipe, set.instruction, wait.instruction, set.time,
            consumed, set.core, core_.run.chip.timing->core_flag_cycles});
    }
  }

  /// For an op of the current batch.
  [[nodiscard]] const int64_t* values_of(const TimedOp& op) const {
    return kListens && op.value_count > 0 ? core_.batch.values.data() + op.first_value : nullptr;
  }
  [[nodiscard]] Slot slot_of(const TimedOp& op, int64_t issue) const {
    return {&op, nullptr, values_of(op), issue};
  }

 private:
  [[nodiscard]] InstructionEvent event_of(PipeId pipe, const Slot& slot, int64_t start,
                                          int64_t end) const {
    return {.core = core_.index,
            .pipe = pipe,
            .instruction = slot.op->instruction,
            .issue = slot.time,
            .start = start,
            .end = end,
            .values = {slot.values, slot.op->value_count},
            .began = start};
  }

  template <class Event>
  void tell(void (Listener::*handler)(const Event&), const Event& event) {
    for (Listener* listener : core_.run.listeners) {
      (listener->*handler)(event);
    }
  }

  CoreState& core_;
  InstructionTiming* instructions_;
};

}  // namespace npusim
