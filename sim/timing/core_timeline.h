#pragma once

// One core's pipes in time. It times by itself all that no other core can change.

#include <cstdint>
#include <deque>
#include <limits>
#include <vector>

#include "sim/timing/events.h"
#include "sim/timing/memory_system.h"
#include "sim/timing/overlap.h"
#include "sim/timing/timed_op.h"

namespace npusim {

/// What the cores of a run share.
struct RunState {
  const Chip& chip;
  MemorySystem memory;
  std::vector<InstructionTiming> instructions;
  std::vector<Listener*> listeners;
  /// Emptied, to be handed out again with their capacity.
  std::vector<Batch> spare_batches{};
};

class CoreTimeline {
 public:
  static constexpr int64_t kNever = std::numeric_limits<int64_t>::max();

  CoreTimeline(RunState& run, int index);

  void submit(Batch& batch);
  void close() { is_closed_ = true; }
  [[nodiscard]] size_t batches_waiting() const { return waiting_.size(); }

  /// Times all that it can without the memory system.
  void settle();
  /// Sends rounds of transfers, and settles after each, while they are due before `limit`.
  void run_until(int64_t limit);
  /// When it next needs the memory system, or might if it had more ops; else kNever.
  [[nodiscard]] int64_t due() const { return due_; }
  /// Whether ops still to come could need the memory system first.
  [[nodiscard]] bool is_starved() const { return due_ != kNever && due_pipe_ == kScalarPipe; }

  /// The core_barrier that it has newly reached, if any.
  const TimedOp* take_arrival();
  [[nodiscard]] int64_t now() const { return now_; }
  void release(int64_t time);

  CoreTiming finish();

 private:
  /// An op in a pipe's queue.
  struct Slot {
    const TimedOp* op;
    const Cost* cost;
    const int64_t* values;
    /// When it was issued; once it has left the queue, when it left.
    int64_t time;
  };
  /// Holds what a slot points to after its batch has gone.
  struct Kept {
    TimedOp op{};
    Cost cost{};
    std::vector<int64_t> values{};
  };
  struct PipeState {
    /// Slots `head` to `tail` are queued, modulo the size of `slots`.
    uint64_t head = 0;
    uint64_t tail = 0;
    uint64_t last_slot = 0;
    uint64_t depth = 0;
    /// When it can start its next instruction, and when all earlier ones have completed.
    int64_t free = 0;
    int64_t done = 0;
    std::vector<Slot> slots{};
    std::vector<Kept> kept{};
    DmaEngine engine{};
    PipeTiming totals{};

    Slot& slot(uint64_t number) { return slots[number & last_slot]; }
  };
  struct Raised {
    int64_t time;
    uint32_t instruction;
  };
  /// The sets of one flag that no wait has consumed. Nearly always there is at most one.
  struct Flag {
    bool is_raised = false;
    Raised first{};
    std::vector<Raised> later{};
  };
  /// The last join: no work starts before `time`.
  struct Gate {
    int64_t time = 0;
    PipeId cause = 0;
    uint32_t instruction = 0;
  };

  template <bool kListens>
  class Stepper;

  bool next_batch();
  void keep_queued_ops();
  [[nodiscard]] int64_t horizon();

  RunState& run_;
  int index_;
  size_t pipe_count_;
  size_t flag_count_;

  const TimedOp* next_op_ = nullptr;
  const TimedOp* last_op_ = nullptr;
  const Cost* next_cost_ = nullptr;
  /// The scalar unit's time, and whether that includes the cycles of `next_op_`.
  int64_t now_ = 0;
  bool is_charged_ = false;
  bool is_closed_ = false;
  bool is_meeting_ = false;
  bool has_arrived_ = false;

  /// A bit for each pipe that may be able to go on, that has a transfer at its head, and that
  /// has a join there.
  unsigned awake_ = 0;
  unsigned sending_ = 0;
  unsigned joined_ = 0;
  int64_t due_ = 0;
  PipeId due_pipe_ = kScalarPipe;
  Gate gate_{};

  std::vector<PipeState> pipes_;
  std::vector<Flag> flags_;
  Batch batch_{};
  std::deque<Batch> waiting_{};
  OverlapMeter overlap_;
  CoreTiming totals_{};
};

}  // namespace npusim
