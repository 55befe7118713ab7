#pragma once

// Issues instructions to one core's pipes. Each takes effect once its pipe's earlier waits are
// satisfied, which for most is at once.

#include <functional>
#include <vector>

#include "sim/core/operation_unit.h"
#include "sim/core/timeline.h"

namespace npusim {

class Pipes {
 public:
  /// `after_operation`, if any, is called with each vector or DMA instruction that took effect.
  Pipes(CoreContext& core, ScalarUnit& scalar, Timeline& timeline,
        std::function<void(uint32_t)> after_operation);

  void issue_operation(const DecodedInstruction& instruction);
  /// Any synchronisation but `core_barrier`.
  void issue_sync(const DecodedInstruction& instruction);
  /// Does the work of issue_sync() in the common case, a flag that is set and then waited for.
  /// False, having done nothing, in any other.
  [[gnu::always_inline]] bool issue_plain_flag(const DecodedInstruction& instruction) {
    if (instruction.flag < 0 || is_blocked()) {
      return false;
    }
    Flag& flag = flags_[instruction.flag];
    const PipeId pipe = instruction.timed.pipe;
    if (instruction.opcode == Opcode::set_flag && flag.balance == 0 && !flag.slots.empty()) {
      core_.clocks.keep(flag.slots[0], pipe, true);
      flag.raised = flag.balance = 1;
      flag.last_set = instruction.index;
    } else if (instruction.opcode == Opcode::wait_flag && flag.balance == 1 &&
               pipe != kScalarPipe) {
      core_.clocks.learn(pipe, core_.clocks.kept(flag.slots[0]));
      flag.raised = flag.balance = 0;
    } else {
      return false;
    }
    timeline_.add(instruction);
    return true;
  }
  /// Waits for the pipes that hold scalar accesses to the vector memory back.
  void before_scalar_access();
  void before_core_barrier();
  void end_block();
  void release() { operations_.release(); }

  /// Whether some instruction has been issued and has yet to take effect.
  [[nodiscard]] bool is_blocked() const { return blocked_ != 0; }
  [[nodiscard]] bool holds_lock() const { return lock_.has_value(); }
  [[nodiscard]] bool in_parallel() const { return region_.has_value(); }

 private:
  struct Flag {
    /// The clocks of the `raised` sets that took effect and that no wait has consumed, oldest
    /// first; then spare ones.
    std::vector<Clocks::Slot> slots;
    size_t raised = 0;
    /// Sets less waits, in program order.
    int balance = 0;
    uint32_t last_set = 0;
  };
  struct Queued {
    enum class Kind : uint8_t { operation, set, wait, barrier, inherit };
    Kind kind;
    const DecodedInstruction* instruction = nullptr;
    /// A flag's index, an operation's place in Batch::costs, or a kept clock's slot.
    size_t index = 0;
    int64_t issued = 0;
    std::vector<uint64_t> operands{};
    /// As they were at issue; a later `alloc` or `free` does not wait for the pipes.
    std::vector<LiveBuffer> buffers{};
  };

  [[nodiscard]] bool is_blocked(PipeId pipe) const { return ((blocked_ >> pipe) & 1) != 0; }
  /// Queues the operation if its pipe is blocked.
  bool defer(const DecodedInstruction& instruction);
  void issue_flag(const DecodedInstruction& instruction);
  size_t flag_index(const DecodedInstruction& instruction);
  void issue_region(const DecodedInstruction& instruction);
  void issue_lock(const DecodedInstruction& instruction);
  void order_after_all(uint32_t instruction);
  void drain(PipeId pipe);
  /// Every pipe has finished; stops the run if one never can.
  void drain_all();
  void share_scalar_knowledge();

  void enqueue(PipeId pipe, Queued entry);
  void resume();
  bool try_apply(PipeId pipe, const Queued& entry);
  void run_deferred(const Queued& entry);
  [[noreturn]] void report_deadlock(std::string_view consequence);
  [[noreturn]] void report_unsupported(const DecodedInstruction& instruction);

  CoreContext& core_;
  ScalarUnit& scalar_;
  Timeline& timeline_;
  std::function<void(uint32_t)> after_operation_;
  OperationUnit operations_;
  std::vector<Flag> flags_;
  /// A blocked pipe's entries, the unsatisfied wait first.
  std::array<std::vector<Queued>, kMostPipes> queues_;
  uint32_t blocked_ = 0;
  /// The instruction that opened the parallel region, and the one that took the lock.
  std::optional<uint32_t> region_;
  std::optional<uint32_t> lock_;
};

}  // namespace npusim
