#pragma once

#include <string>

#include "isa/program.h"

namespace npusim {

/// The program with its strings and call sites numbered in order of use, which the text does not
/// record.
inline Program with_ordered_strings(const Program& original) {
  Program program = original;
  program.strings = Program{}.strings;
  program.string_ids = Program{}.string_ids;
  program.call_sites = Program{}.call_sites;
  program.call_site_ids.clear();
  const auto renumber = [&](auto& id) { id = program.intern(original.strings[id]); };
  const auto relocate = [&](Location& location) {
    renumber(location.scope);
    const StringId call = program.intern(original.strings[location.call]);
    location = program.locate(original.stack(location), location.scope);
    location.call = call;
  };
  for (Buffer& buffer : program.buffers) {
    relocate(buffer.location);
  }
  for (Instruction& instruction : program.instructions) {
    relocate(instruction.location);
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
         a.arguments == b.arguments && a.instructions == b.instructions && a.strings == b.strings &&
         a.call_sites == b.call_sites;
}

}  // namespace npusim
