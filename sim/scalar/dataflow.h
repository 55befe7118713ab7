#pragma once

// Static questions about where registers' values go.

#include <functional>
#include <optional>
#include <vector>

#include "isa/program.h"

namespace npusim {

/// Says something of the operand at a position of an instruction.
using OperandTest = std::function<bool(const Instruction&, size_t position)>;

/// The register that an instruction sets, if any.
inline std::optional<Register> result_of(const Instruction& instruction) {
  return info(instruction.opcode).operands.starts_with('d')
             ? std::optional<Register>(instruction.operands[0].value)
             : std::nullopt;
}

/// By register, whether its value may reach a sink, through the instructions that pass an operand
/// on to their result. The order of the instructions plays no part.
std::vector<bool> backward_slice(const Program& program, const OperandTest& is_sink,
                                 const OperandTest& passes);

/// Whether a path from instruction `from` reaches such a use of the register before it is set.
bool is_live(const Program& program, Register reg, uint32_t from, const OperandTest& is_use);

}  // namespace npusim
