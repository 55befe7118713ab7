// The storage of a core's ops. core_stepper.cpp times them.

#include "sim/timing/core_timeline.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace npusim {

CoreTimeline::CoreTimeline(RunState& run, int index)
    : run_(run),
      index_(index),
      pipe_count_(run.chip.pipes.size()),
      flag_count_(run.chip.flags),
      pipes_(pipe_count_),
      flags_(pipe_count_ * pipe_count_ * flag_count_),
      overlap_(run.chip) {
  for (size_t id = 1; id < pipe_count_; ++id) {
    PipeState& pipe = pipes_[id];
    pipe.depth = run.chip.pipes[id].queue_depth;
    pipe.slots.resize(std::bit_ceil(pipe.depth));
    pipe.last_slot = pipe.slots.size() - 1;
  }
}

void CoreTimeline::submit(Batch& batch) {
  if (batch.ops.empty()) {
    return;
  }
  waiting_.push_back(std::exchange(batch, {}));
  if (!run_.spare_batches.empty()) {
    batch = std::move(run_.spare_batches.back());
    run_.spare_batches.pop_back();
  }
}

bool CoreTimeline::next_batch() {
  if (waiting_.empty()) {
    return false;
  }
  keep_queued_ops();
  batch_.ops.clear();
  batch_.costs.clear();
  batch_.values.clear();
  run_.spare_batches.push_back(std::exchange(batch_, std::move(waiting_.front())));
  waiting_.pop_front();
  next_op_ = batch_.ops.data();
  last_op_ = next_op_ + batch_.ops.size();
  next_cost_ = batch_.costs.data();
  return true;
}

void CoreTimeline::keep_queued_ops() {
  for (PipeState& pipe : pipes_) {
    for (uint64_t number = pipe.head; number != pipe.tail; ++number) {
      pipe.kept.resize(pipe.slots.size());
      Slot& slot = pipe.slot(number);
      Kept& kept = pipe.kept[number & pipe.last_slot];
      if (slot.op == &kept.op) {
        continue;
      }
      kept.op = *slot.op;
      if (kept.op.kind == TimedOp::Kind::work) {
        kept.cost = *slot.cost;
      }
      if (!run_.listeners.empty()) {
        kept.values.assign(slot.values, slot.values + kept.op.value_count);
      }
      slot = {&kept.op, &kept.cost, kept.values.data(), slot.time};
    }
  }
}

const TimedOp* CoreTimeline::take_arrival() {
  return std::exchange(has_arrived_, false) ? next_op_ : nullptr;
}

int64_t CoreTimeline::horizon() {
  // Whatever is still to be timed follows the scalar unit or a transfer under way.
  int64_t horizon = now_;
  for (unsigned left = sending_; left != 0; left &= left - 1) {
    const DmaEngine& engine = pipes_[std::countr_zero(left)].engine;
    horizon = std::min(horizon,
                       static_cast<int64_t>(engine.rounds_left > 0 ? engine.start : engine.next));
  }
  return horizon;
}

CoreTiming CoreTimeline::finish() {
  overlap_.merge(kNever, totals_);
  totals_.cycles = now_;
  for (const PipeState& pipe : pipes_) {
    totals_.cycles = std::max(totals_.cycles, pipe.done);
    totals_.pipes.push_back(pipe.totals);
  }
  PipeTiming& scalar = totals_.pipes.front();
  scalar.busy = now_;
  for (const int64_t stalled : scalar.stalled) {
    scalar.busy -= stalled;
  }
  return totals_;
}

}  // namespace npusim
