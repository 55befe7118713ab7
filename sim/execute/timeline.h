#pragma once

#include "sim/execute/scalar_unit.h"
#include "sim/timing/timed_op.h"

namespace npusim {

/// Writes one core's timed ops, each with the scalar work that came before it.
class Timeline {
 public:
  Timeline(ScalarUnit& scalar, bool wants_detail) : scalar_(scalar), wants_detail_(wants_detail) {}

  [[nodiscard]] bool wants_detail() const { return wants_detail_; }
  Batch& batch() { return batch_; }

  TimedOp& add(TimedOp::Kind kind, uint32_t instruction, PipeId pipe = kScalarPipe) {
    TimedOp& op = batch_.ops.emplace_back();
    op.kind = kind;
    op.pipe = pipe;
    op.instruction = instruction;
    op.scalar_cycles = scalar_.take_cycles();
    return op;
  }
  TimedOp& add(TimedOp::Kind kind, const DecodedInstruction& instruction,
               PipeId pipe = kScalarPipe) {
    TimedOp& op = add(kind, instruction.index, pipe);
    if (wants_detail_) {
      op.first_value = batch_.values.size();
      op.value_count = instruction.registers.size();
      for (const Register reg : instruction.registers) {
        batch_.values.push_back(static_cast<int64_t>(scalar_.registers()[reg]));
      }
    }
    return op;
  }

 private:
  ScalarUnit& scalar_;
  bool wants_detail_;
  Batch batch_;
};

}  // namespace npusim
