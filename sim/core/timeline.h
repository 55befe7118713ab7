#pragma once

#include "sim/scalar/scalar_unit.h"
#include "sim/timing/timed_op.h"

namespace npusim {

/// Writes one core's timed ops, each with the scalar work that came before it.
class Timeline {
 public:
  Timeline(ScalarUnit& scalar, bool wants_detail) : scalar_(scalar), wants_detail_(wants_detail) {}

  [[nodiscard]] bool wants_detail() const { return wants_detail_; }
  Batch& batch() { return batch_; }

  [[gnu::always_inline]] TimedOp& add(const TimedOp& timed) {
    batch_.ops.push_back(timed);
    batch_.ops.back().scalar_cycles = scalar_.take_cycles();
    return batch_.ops.back();
  }
  TimedOp& add(TimedOp::Kind kind, uint32_t instruction, PipeId pipe = kScalarPipe) {
    return add(TimedOp{.kind = kind, .pipe = pipe, .instruction = instruction});
  }
  [[gnu::always_inline]] TimedOp& add(const DecodedInstruction& instruction) {
    TimedOp& op = add(instruction.timed);
    if (wants_detail_) [[unlikely]] {
      add_values(op, instruction);
    }
    return op;
  }
  TimedOp& add(TimedOp::Kind kind, const DecodedInstruction& instruction,
               PipeId pipe = kScalarPipe) {
    TimedOp& op = add(instruction);
    op.kind = kind;
    op.pipe = pipe;
    return op;
  }

 private:
  [[gnu::noinline]] void add_values(TimedOp& op, const DecodedInstruction& instruction) {
    op.first_value = batch_.values.size();
    op.value_count = instruction.registers.size();
    for (const Register reg : instruction.registers) {
      batch_.values.push_back(static_cast<int64_t>(scalar_.registers()[reg]));
    }
  }

  ScalarUnit& scalar_;
  bool wants_detail_;
  Batch batch_;
};

}  // namespace npusim
