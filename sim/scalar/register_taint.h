#pragma once

// Which bits of a scalar result are undefined, given those of its operands.

#include "sim/memory/taint.h"

namespace npusim {

struct ScalarOperand {
  uint64_t value;
  Taint taint;
};

/// The taint of the part of a register that a value of this type uses, extended as the value is.
Taint narrowed(Taint taint, DType type);

/// For an instruction that computes from one or two operands, or a branch's comparison.
Taint result_taint(Opcode opcode, DType type, DType source_type, ScalarOperand a, ScalarOperand b);

}  // namespace npusim
