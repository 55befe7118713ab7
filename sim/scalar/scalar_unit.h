#pragma once

// One core's registers and program counter, and the careful path of each scalar instruction.

#include <algorithm>
#include <atomic>
#include <boost/container/flat_map.hpp>
#include <utility>
#include <vector>

#include "sim/scalar/scalar_memory.h"

namespace npusim {

constexpr size_t kDeepestCall = 1 << 16;

class HotLoops;

class ScalarUnit {
 public:
  ScalarUnit(CoreContext& core, const DecodedProgram& decoded, HotLoops& hot_loops);

  void begin_block(std::span<const uint64_t> arguments);
  /// The block ends, or the run stops, at the current instruction.
  void end_block(bool instruction_ran);

  /// Runs threaded instructions until one needs care, or about `fuel` have run; false if the
  /// latter.
  bool run_fast(int64_t fuel) {
    while (true) {
      const int64_t given = machine_.fuel = std::min(fuel, next_look_ - executed_);
      const uint32_t next =
          interpret(ops_->load(std::memory_order_acquire), pc_, registers_.data(), machine_);
      executed_ += given - machine_.fuel + next - pc_;
      machine_.cycles += decoded_.cycles_before[next] - decoded_.cycles_before[pc_];
      pc_ = next;
      if (machine_.fuel >= 0) [[likely]] {
        return true;
      }
      if (fuel -= given - machine_.fuel; fuel < 0) {
        return false;
      }
      look_for_hot_loops();
    }
  }
  /// Runs the current instruction, which is threaded, with every check.
  void step();
  /// Counts the current instruction, which is not threaded, and moves on.
  void advance() { go_to(pc_ + 1); }
  /// The same for one that a pipe runs, which takes no scalar cycles of its own.
  void advance_past_issue() {
    ++executed_;
    ++pc_;
  }
  void call(uint32_t target);
  /// False if there is no call to return from.
  bool return_from_call();

  [[nodiscard]] uint32_t pc() const { return pc_; }
  [[nodiscard]] int64_t executed() const { return executed_; }
  [[nodiscard]] int64_t blocks_begun() const { return blocks_begun_; }
  [[nodiscard]] int64_t times_taken(uint32_t branch) const {
    return static_cast<int64_t>(registers_[decoded_.ops[branch].extra]);
  }
  uint64_t* registers() { return registers_.data(); }
  [[nodiscard]] const uint64_t* registers() const { return registers_.data(); }
  [[nodiscard]] const std::vector<uint32_t>& returns() const { return returns_; }
  void set(Register reg, uint64_t value, const Taint& taint = {});
  [[nodiscard]] Taint taint(Register reg) const {
    return tainted_ == 0 ? Taint{} : as_used(taints_[reg]);
  }
  [[nodiscard]] bool has_taint() const { return tainted_ != 0; }
  [[nodiscard]] bool has_taint(std::span<const Register> among) const {
    return std::ranges::any_of(among, [&](Register reg) { return is_tainted_[reg] != 0; });
  }
  /// By register, whether it has ever been tainted; empty if none has.
  [[nodiscard]] std::span<const uint8_t> suspects() const { return suspects_; }
  /// Reports an undefined register, which stops the run by default; `role` is what it would decide.
  void require_defined(Register reg, std::string_view role) { require_defined(taint(reg), role); }

  ScalarMemory& memory() { return memory_; }
  [[nodiscard]] const ScalarMemory& memory() const { return memory_; }
  /// Scalar cycles since the last call.
  int64_t take_cycles() { return std::exchange(machine_.cycles, 0); }
  /// Adds each instruction's executions, and the scalar cycles that it took.
  void add_profile(std::vector<int64_t>& executions, std::vector<int64_t>& cycles) const;

 private:
  void go_to(uint32_t target) {
    ++executed_;
    machine_.cycles += decoded_.cycles_before[pc_ + 1] - decoded_.cycles_before[pc_];
    pc_ = target;
  }
  void look_for_hot_loops();
  void require_defined(const Taint& taint, std::string_view role);
  /// Makes this instruction the first use of a register that was never set, unless it only moves
  /// it.
  [[nodiscard]] Taint as_used(Taint taint) const;
  [[nodiscard]] Taint taint_of(const Instruction& instruction, Opcode opcode) const;
  void set_result(const Instruction& instruction, uint64_t computed);
  void jump_uncounted(uint32_t target);
  [[nodiscard]] uint64_t compute(const Instruction& instruction, uint64_t a, uint64_t b);
  [[nodiscard]] uint64_t settle_float(const Instruction& instruction, const ThreadedOp& op,
                                      uint64_t result);

  CoreContext& core_;
  const DecodedProgram& decoded_;
  HotLoops& hot_loops_;
  const std::atomic<const ThreadedOp*>* ops_ = nullptr;
  Machine machine_;
  ScalarMemory memory_;
  std::vector<uint64_t> registers_;
  std::vector<Taint> taints_;
  std::vector<uint8_t> is_tainted_;
  std::vector<uint8_t> suspects_;
  int64_t tainted_ = 0;
  std::vector<uint32_t> returns_;
  uint32_t pc_ = 0;
  int64_t executed_ = 0;
  int64_t blocks_begun_ = 0;
  int64_t next_look_;
  /// Arrivals less departures at an instruction, other than by a branch or from the one before.
  boost::container::small_flat_map<uint32_t, int64_t, 2> arrivals_;
};

}  // namespace npusim
