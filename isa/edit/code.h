#pragma once

// Rewrites instructions that are already lowered.

#include <functional>
#include <optional>
#include <vector>

#include "isa/program.h"

namespace npusim::edit {

/// Instructions whose labels count from the first of them.
using Code = std::vector<Instruction>;

/// Appends code, and moves its labels along.
void append(Code& to, Code code);
/// Replaces each instruction for which `replacement` gives code, and keeps the labels right.
void expand(Code& code, const std::function<std::optional<Code>(const Instruction&)>& replacement);
/// Puts a constant in the place of a register that nothing writes.
void replace_register(Code& code, Operand reg, Operand value);

}  // namespace npusim::edit
