#pragma once

#include <string>

#include "isa/program.h"

namespace npusim {

/// The program with its strings numbered in order of use, which the text does not record.
inline Program with_ordered_strings(const Program& original) {
  Program program = original;
  program.strings = Program{}.strings;
  program.string_ids = Program{}.string_ids;
  const auto renumber = [&](auto& id) { id = program.intern(original.strings[id]); };
  for (Buffer& buffer : program.buffers) {
    renumber(buffer.location.file);
    renumber(buffer.location.scope);
  }
  for (Instruction& instruction : program.instructions) {
    renumber(instruction.location.file);
    renumber(instruction.location.scope);
    for (Operand& operand : instruction.operands) {
      if (operand.kind == Operand::Kind::string) {
        renumber(operand.value);
      }
    }
  }
  return program;
}

inline bool same_program(const Program& first, const Program& second) {
  const Program a = with_ordered_strings(first);
  const Program b = with_ordered_strings(second);
  return a.name == b.name && a.chip == b.chip && a.grid == b.grid &&
         a.register_count == b.register_count && a.buffers == b.buffers &&
         a.arguments == b.arguments && a.instructions == b.instructions && a.strings == b.strings;
}

}  // namespace npusim
