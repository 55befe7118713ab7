#pragma once

// Programs as text. docs/assembly.md describes the syntax.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "isa/program.h"

namespace npusim {

constexpr int kAssemblyVersion = 1;

/// Returns a valid program. Throws InputError naming file, line and cause.
Program assemble(std::string_view text, const std::string& file_name);

/// Text that assembles to the same valid program. Without `locations` it is easier to read, and
/// the instructions then take their places in that text.
std::string print(const Program& program, bool locations = true);

/// One instruction of a valid program. `values`, unless empty, stand in for its registers: one for
/// each operand, then for each value of its settings, as in InstructionEvent::values.
std::string print_instruction(const Program& program, uint32_t index,
                              std::span<const int64_t> values = {});
/// The same, added to the end of `text`.
void append_instruction(std::string& text, const Program& program, uint32_t index,
                        std::span<const int64_t> values = {});

/// The instruction table as a Markdown page.
std::string isa_reference();

}  // namespace npusim
