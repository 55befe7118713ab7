#pragma once

// The flags between one core's pipes, which carry a clock from each set to its wait.

#include <algorithm>
#include <vector>

#include "sim/check/clocks.h"
#include "sim/scalar/decode.h"

namespace npusim {

struct Flag {
  /// The clocks of the `raised` sets that took effect and that no wait has consumed, oldest first;
  /// then spare ones.
  std::vector<Clocks::Slot> slots;
  size_t raised = 0;
  /// Sets less waits, in program order.
  int balance = 0;
  uint32_t last_set = 0;

  void raise(Clocks& clocks, PipeId pipe) {
    if (raised == slots.size()) {
      slots.push_back(clocks.take_slot());
    }
    clocks.keep(slots[raised++], pipe, true);
  }
  /// False if it is not raised.
  bool consume(Clocks& clocks, PipeId pipe) {
    if (raised == 0) {
      return false;
    }
    clocks.learn(pipe, clocks.kept(slots[0]));
    std::ranges::rotate(slots, slots.begin() + 1);
    --raised;
    return true;
  }
  /// Counts and applies a set or a wait in the common case, where the two take turns and no pipe
  /// is blocked. False, having done nothing, in any other.
  [[gnu::always_inline]] bool apply_in_turn(Clocks& clocks, const DecodedInstruction& instruction) {
    const PipeId pipe = instruction.timed.pipe;
    if (instruction.opcode == Opcode::set_flag && balance == 0 && !slots.empty()) {
      clocks.keep(slots[0], pipe, true);
      raised = balance = 1;
      last_set = instruction.index;
    } else if (instruction.opcode == Opcode::wait_flag && balance == 1 && pipe != kScalarPipe) {
      clocks.learn(pipe, clocks.kept(slots[0]));
      raised = balance = 0;
    } else {
      return false;
    }
    return true;
  }
};

}  // namespace npusim
