// The rules by which the scalar unit issues and the pipes start, finish and wait.

#include <algorithm>
#include <bit>

#include "sim/timing/core_timeline.h"

namespace npusim {
namespace {

using Kind = TimedOp::Kind;

/// More unconsumed sets than any queue lets a correct kernel have.
constexpr size_t kMostLaterSets = 4096;

}  // namespace

/// Built twice, so that a run without listeners has no trace of them.
template <bool kListens>
class CoreTimeline::Stepper {
 public:
  explicit Stepper(CoreTimeline& core)
      : core_(core),
        timing_(*core.run_.chip.timing),
        pipes_(core.pipes_.data()),
        instructions_(core.run_.instructions.data()) {}

  void settle() {
    do {
      while (core_.awake_ != 0) {
        const auto id = static_cast<PipeId>(std::countr_zero(core_.awake_));
        core_.awake_ &= core_.awake_ - 1;
        run_pipe(id);
      }
      issue();
    } while (core_.awake_ != 0);
    find_due();
    if (core_.overlap_.is_due()) {
      core_.overlap_.merge(core_.horizon(), core_.totals_);
    }
  }

  void run_until(int64_t limit) {
    while (core_.due_ < limit && core_.due_pipe_ != kScalarPipe) {
      if (send_round(core_.due_pipe_)) {
        settle();
      } else {
        find_due();
      }
    }
  }

  void release(int64_t time) {
    hold_scalar(*core_.next_op_, StallReason::core_barrier, kScalarPipe, time);
    mark_scalar(*core_.next_op_);
    core_.is_meeting_ = false;
    core_.is_charged_ = false;
    ++core_.next_op_;
    settle();
  }

 private:
  // The scalar unit.

  void issue() {
    while (core_.next_op_ != core_.last_op_ || core_.next_batch()) {
      const TimedOp& op = *core_.next_op_;
      if (!core_.is_charged_) {
        charge(op);
      }
      core_.is_charged_ = !try_issue(op);
      if (core_.is_charged_) {
        return;
      }
      ++core_.next_op_;
    }
  }

  void charge(const TimedOp& op) {
    const bool is_issue =
        op.kind != Kind::scalar && op.kind != Kind::join && op.kind != Kind::block_end;
    const int64_t start = core_.now_;
    core_.now_ += op.scalar_cycles + (op.kind == Kind::work ? timing_.scalar.issue_cycles
                                      : is_issue            ? timing_.scalar.sync_cycles
                                                            : 0);
    if constexpr (kListens) {
      if (core_.now_ > start || op.kind == Kind::scalar) {
        InstructionEvent event = event_of(op, kScalarPipe, start, start, core_.now_);
        event.is_issue = op.kind != Kind::scalar && op.kind != Kind::block_end;
        if (op.kind == Kind::scalar) {
          event.values = {values_of(op), op.value_count};
        }
        tell(&Listener::on_instruction, event);
      }
    }
  }

  /// False if the op has to wait for something that is not timed yet.
  bool try_issue(const TimedOp& op) {
    if (op.kind >= Kind::work && op.kind <= Kind::pipe_barrier && op.pipe != kScalarPipe) {
      if (!has_room(op.pipe)) {
        return false;
      }
      enqueue(op, op.pipe);
      core_.next_cost_ += op.kind == Kind::work ? 1 : 0;
      return true;
    }
    switch (op.kind) {
      case Kind::scalar: return true;
      case Kind::join: return issue_join(op);
      case Kind::set_flag: raise(op, core_.now_); break;
      case Kind::wait_flag:
        if (!flag(op.peer, op.pipe, op.flag).is_raised) {
          return false;
        }
        hold_scalar(op, StallReason::flag_wait, op.peer, consume(op, core_.now_));
        break;
      case Kind::drain:
        if (!drain(op, op.pipe, op.pipe + 1)) {
          return false;
        }
        break;
      case Kind::drain_all:
        if (!drain(op, 0, core_.pipe_count_)) {
          return false;
        }
        break;
      case Kind::core_barrier:
        if (!core_.is_meeting_ && drain(op, 0, core_.pipe_count_)) {
          core_.is_meeting_ = core_.has_arrived_ = true;
        }
        return false;
      case Kind::block_end: return end_block(op);
      default: break;
    }
    mark_scalar(op);
    return true;
  }

  [[nodiscard]] bool has_room(PipeId id) const {
    return pipes_[id].tail - pipes_[id].head < pipes_[id].depth;
  }

  void enqueue(const TimedOp& op, PipeId id) {
    PipeState& pipe = pipes_[id];
    hold_scalar(op, StallReason::queue_full, id, pipe.slot(pipe.tail - pipe.depth).time);
    Slot& slot = pipe.slot(pipe.tail);
    slot.op = &op;
    slot.cost = core_.next_cost_;
    slot.time = core_.now_;
    if constexpr (kListens) {
      slot.values = values_of(op);
    }
    core_.awake_ |= pipe.tail++ == pipe.head ? 1U << id : 0;
  }

  bool issue_join(const TimedOp& op) {
    for (PipeId id = 1; id < core_.pipe_count_; ++id) {
      if (!has_room(id)) {
        return false;
      }
    }
    for (PipeId id = 1; id < core_.pipe_count_; ++id) {
      enqueue(op, id);
    }
    return true;
  }

  /// The pipe among these that finishes last.
  [[nodiscard]] PipeId slowest(size_t first, size_t end) const {
    const PipeState* last =
        std::ranges::max_element(pipes_ + first, pipes_ + end, {}, &PipeState::done);
    return static_cast<PipeId>(last - pipes_);
  }

  bool drain(const TimedOp& op, size_t first, size_t end) {
    for (size_t id = first; id < end; ++id) {
      if (pipes_[id].head != pipes_[id].tail) {
        return false;
      }
    }
    const PipeId last = slowest(first, end);
    hold_scalar(op, StallReason::barrier, last, pipes_[last].done);
    return true;
  }

  bool end_block(const TimedOp& op) {
    if (!drain(op, 0, core_.pipe_count_)) {
      return false;
    }
    for (Flag& flag : core_.flags_) {
      flag.is_raised = false;
      flag.later.clear();
    }
    return true;
  }

  void hold_scalar(const TimedOp& op, StallReason reason, PipeId cause, int64_t until) {
    stall(kScalarPipe, op.instruction, reason, cause, core_.now_, until);
    core_.now_ = std::max(core_.now_, until);
  }

  // The pipes.

  void run_pipe(PipeId id) {
    PipeState& pipe = pipes_[id];
    for (; pipe.head != pipe.tail; ++pipe.head) {
      Slot& slot = pipe.slot(pipe.head);
      const TimedOp& op = *slot.op;
      int64_t ready = std::max(slot.time, pipe.free);
      if (op.kind == Kind::work) {
        if (slot.cost->path != 0) {
          pipe.engine.next = std::max(pipe.engine.next, static_cast<double>(ready));
          core_.sending_ |= 1U << id;
          return;
        }
        run_on_chip(id, slot, ready);
      } else if (op.kind == Kind::set_flag) {
        mark(id, slot, std::max(ready, pipe.done));
        raise(op, std::max(ready, pipe.done));
      } else if (op.kind == Kind::wait_flag) {
        if (!flag(op.peer, id, op.flag).is_raised) {
          return;
        }
        pipe.free = ready = consume(op, ready);
        stall(id, op.instruction, StallReason::flag_wait, op.peer, std::max(slot.time, pipe.done),
              ready);
        pipe.done = std::max(pipe.done, ready);
        mark(id, slot, pipe.done);
      } else if (op.kind == Kind::pipe_barrier) {
        pipe.free = ready = std::max(ready, pipe.done);
        mark(id, slot, ready);
      } else {
        reach_join(id);
        return;
      }
      slot.time = ready;
    }
  }

  void reach_join(PipeId id) {
    const unsigned all = (1U << core_.pipe_count_) - 2;
    core_.joined_ |= 1U << id;
    if (core_.joined_ != all) {
      return;
    }
    const PipeId last = slowest(1, core_.pipe_count_);
    core_.gate_ = {pipes_[last].done, last, pipes_[id].slot(pipes_[id].head).op->instruction};
    for (PipeId other = 1; other < core_.pipe_count_; ++other) {
      PipeState& pipe = pipes_[other];
      Slot& slot = pipe.slot(pipe.head++);
      pipe.free = std::max(pipe.free, core_.gate_.time);
      slot.time = std::max(slot.time, pipe.free);
    }
    core_.joined_ = 0;
    core_.awake_ |= all;
  }

  void run_on_chip(PipeId id, const Slot& slot, int64_t start) {
    const Cost& cost = *slot.cost;
    pipes_[id].free = start + cost.cycles;
    const int64_t busy = complete(id, slot, start, pipes_[id].free + cost.latency, 0);
    InstructionTiming& totals = instructions_[slot.op->instruction];
    totals.startup_cycles += std::max<int64_t>(0, busy - cost.cycles + cost.startup_cycles);
    totals.lanes_used += cost.lanes_used;
    totals.lanes_offered += cost.lanes_offered;
    if (cost.conflict_cycles != 0) {
      totals.conflict_cycles += std::min(busy, cost.conflict_cycles);
      totals.conflict_operands = cost.conflict_operands;
      totals.conflict_offset = cost.conflict_offset;
    }
  }

  /// True once the transfer at the pipe's head has sent its last round.
  bool send_round(PipeId id) {
    PipeState& pipe = pipes_[id];
    DmaEngine& engine = pipe.engine;
    Slot& slot = pipe.slot(pipe.head);
    if (engine.rounds_left == 0) {
      core_.run_.memory.begin(engine, id, *slot.cost, engine.next);
    }
    core_.run_.memory.send_round(engine);
    if (engine.rounds_left > 0) {
      return false;
    }
    const auto start = static_cast<int64_t>(engine.start);
    const int64_t end = std::max(start + 1, round_down(engine.end));
    const int64_t shown = std::max<int64_t>(0, end - std::max(start, pipe.done));
    const int64_t moving = std::min(shown, round_up(engine.moving_cycles));
    const int64_t contention =
        std::clamp<int64_t>(static_cast<int64_t>(engine.end - engine.end_alone), 0, shown - moving);
    complete(id, slot, start, end, contention);
    InstructionTiming& totals = instructions_[slot.op->instruction];
    totals.contention_cycles += contention;
    totals.startup_cycles += shown - moving - contention;
    pipe.free = static_cast<int64_t>(engine.next);
    slot.time = start;
    ++pipe.head;
    core_.sending_ &= ~(1U << id);
    core_.awake_ |= 1U << id;
    return true;
  }

  /// Instructions complete in order. Returns the cycles that this one adds to its pipe's.
  int64_t complete(PipeId id, const Slot& slot, int64_t began, int64_t end, int64_t contention) {
    PipeState& pipe = pipes_[id];
    const Cost& cost = *slot.cost;
    stall(id, core_.gate_.instruction, StallReason::barrier, core_.gate_.cause,
          std::max(slot.time, pipe.done), core_.gate_.time);
    const int64_t start = std::max(began, pipe.done);
    pipe.done = end = std::max(end, start);
    pipe.totals.busy += end - start;
    core_.overlap_.add(id, start, end);
    InstructionTiming& totals = instructions_[slot.op->instruction];
    totals.pipe = id;
    totals.busy += end - start;
    totals.bytes += cost.bytes;
    totals.bursts += cost.runs.count;
    if constexpr (kListens) {
      InstructionEvent event = event_of(*slot.op, id, slot.time, start, end);
      event.began = began;
      event.bytes = cost.bytes;
      event.global_bytes = cost.reads_global || cost.writes_global ? cost.bytes : 0;
      event.conflict_cycles = std::min(end - start, cost.conflict_cycles);
      event.contention_cycles = contention;
      event.values = {slot.values, slot.op->value_count};
      tell(&Listener::on_instruction, event);
    }
    return end - start;
  }

  void find_due() {
    const bool is_starved = core_.next_op_ == core_.last_op_ && !core_.is_closed_;
    core_.due_ = is_starved ? core_.now_ : kNever;
    core_.due_pipe_ = kScalarPipe;
    for (unsigned left = core_.sending_; left != 0; left &= left - 1) {
      const auto id = static_cast<PipeId>(std::countr_zero(left));
      if (const auto due = static_cast<int64_t>(pipes_[id].engine.next); due < core_.due_) {
        core_.due_ = due;
        core_.due_pipe_ = id;
      }
    }
  }

  // Flags.

  Flag& flag(PipeId from, PipeId to, uint8_t id) {
    return core_.flags_[(id * core_.pipe_count_ + from) * core_.pipe_count_ + to];
  }

  void raise(const TimedOp& op, int64_t time) {
    Flag& raised = flag(op.pipe, op.peer, op.flag);
    if (!raised.is_raised) {
      raised.is_raised = true;
      raised.first = {time, op.instruction};
    } else if (raised.later.size() < kMostLaterSets) {
      raised.later.push_back({time, op.instruction});
    }
    core_.awake_ |= (1U << op.peer) & ~core_.sending_ & ~1U;
  }

  /// Returns when the wait ends.
  int64_t consume(const TimedOp& op, int64_t ready) {
    Flag& raised = flag(op.peer, op.pipe, op.flag);
    const int64_t consumed = std::max(ready, raised.first.time + timing_.flag_cycles);
    if constexpr (kListens) {
      tell(&Listener::on_flag, FlagEvent{core_.index_, op.peer, op.pipe, raised.first.instruction,
                                         op.instruction, raised.first.time, consumed});
    }
    raised.is_raised = !raised.later.empty();
    if (raised.is_raised) {
      raised.first = raised.later.front();
      raised.later.erase(raised.later.begin());
    }
    return consumed;
  }

  // Totals and events.

  void stall(PipeId id, uint32_t instruction, StallReason reason, PipeId cause, int64_t start,
             int64_t end) {
    if (end > start) {
      pipes_[id].totals.stalled[static_cast<size_t>(reason)] += end - start;
      instructions_[instruction].stalled[static_cast<size_t>(reason)] += end - start;
      if constexpr (kListens) {
        tell(&Listener::on_stall,
             StallEvent{core_.index_, id, instruction, reason, cause, start, end});
      }
    }
  }

  /// A sync instruction takes no time of its own.
  void mark(PipeId id, const Slot& slot, int64_t time) {
    instructions_[slot.op->instruction].pipe = id;
    if constexpr (kListens) {
      InstructionEvent event = event_of(*slot.op, id, slot.time, time, time);
      event.values = {slot.values, slot.op->value_count};
      tell(&Listener::on_instruction, event);
    }
  }

  void mark_scalar(const TimedOp& op) {
    if constexpr (kListens) {
      mark(kScalarPipe, {&op, nullptr, values_of(op), core_.now_}, core_.now_);
    }
  }

  [[nodiscard]] const int64_t* values_of(const TimedOp& op) const {
    return op.value_count == 0 ? nullptr : core_.batch_.values.data() + op.first_value;
  }

  [[nodiscard]] InstructionEvent event_of(const TimedOp& op, PipeId id, int64_t issue,
                                          int64_t start, int64_t end) const {
    return {.core = core_.index_,
            .pipe = id,
            .instruction = op.instruction,
            .issue = issue,
            .start = start,
            .end = end,
            .began = start};
  }

  template <class Event>
  void tell(void (Listener::*handler)(const Event&), const Event& event) {
    for (Listener* listener : core_.run_.listeners) {
      (listener->*handler)(event);
    }
  }

  CoreTimeline& core_;
  const ChipTiming& timing_;
  PipeState* pipes_;
  InstructionTiming* instructions_;
};

void CoreTimeline::settle() {
  run_.listeners.empty() ? Stepper<false>(*this).settle() : Stepper<true>(*this).settle();
}

void CoreTimeline::run_until(int64_t limit) {
  run_.listeners.empty() ? Stepper<false>(*this).run_until(limit)
                         : Stepper<true>(*this).run_until(limit);
}

void CoreTimeline::release(int64_t time) {
  run_.listeners.empty() ? Stepper<false>(*this).release(time) : Stepper<true>(*this).release(time);
}

}  // namespace npusim
