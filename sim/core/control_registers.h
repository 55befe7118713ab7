#pragma once

// The registers through which a core's scalar unit sets modes for its pipes. They outlive a kernel
// on a card, so this also finds a kernel that relies on them unset, or leaves them changed.

#include <array>

#include "sim/reporter.h"
#include "sim/scalar/decode.h"

namespace npusim {

class ControlRegisters {
 public:
  explicit ControlRegisters(Reporter& reporter) : reporter_(reporter) {}

  /// Runs a row that sets or reads one. False if it read one that this block has yet to set.
  bool run(const DecodedInstruction& instruction, uint64_t* registers) {
    const auto operand = [&](size_t position) -> uint64_t& {
      return registers[instruction.registers[position]];
    };
    Slot& named = slots_[instruction.choice];
    switch (instruction.opcode) {
      case Opcode::get_control: operand(0) = named.value; return named.is_set;
      case Opcode::set_control: named = {operand(1), true, instruction.index}; return true;
      default:
        const uint32_t setter = instruction.opcode == Opcode::set_mask ? instruction.index : kNone;
        slot(Control::mask_low) = {operand(0), true, setter};
        slot(Control::mask_high) = {operand(1), true, setter};
        return true;
    }
  }

  /// After run() gave false. Returns whether the value that it read is undefined.
  bool report_unset(Control control);
  /// Reports what the block left changed, and starts afresh.
  void end_block();

 private:
  static constexpr uint32_t kNone = UINT32_MAX;

  struct Slot {
    uint64_t value = 0;
    /// A mode counts as set from the start, as every kernel has to leave it off.
    bool is_set = true;
    /// The instruction to blame if it stays so.
    uint32_t setter = kNone;
  };
  using Slots = std::array<Slot, kControlNames.size()>;

  static Slots initial();
  Slot& slot(Control control) { return slots_[static_cast<size_t>(control)]; }

  Reporter& reporter_;
  Slots slots_ = initial();
};

}  // namespace npusim
