#pragma once

// Numbers and shapes as text, for assembly, text tensors and the command line.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "isa/types.h"

namespace npusim {

/// Register bits of a decimal number, `inf` or `nan`, or of the type's own bits after `0x`.
/// Throws InputError for other text, and for a number that the type cannot hold.
uint64_t parse_value(DType type, std::string_view text);
/// An int64 as parse_value() reads it: "256", "0x100" or "1e9". Nothing for other text.
std::optional<int64_t> parse_integer(std::string_view text);
/// The same, but throws InputError naming `what` and the range.
int64_t parse_count(std::string_view what, std::string_view text, int64_t least, int64_t most);
/// Whether the text has the form of such a value, whatever its size.
bool is_number(std::string_view text);
/// Short text that parses back to the same value; `nan` stands for every NaN.
std::string format_value(DType type, uint64_t bits);

/// The low bits of a register that the type reads, extended as to_register() does.
uint64_t canonical_bits(DType type, uint64_t bits);
/// Between an element in memory and its register bits.
uint64_t load_bits(DType type, const std::byte* element);
void append_element(std::vector<std::byte>& data, DType type, uint64_t bits);

/// "4x1024", "4,1024" or "(4, 1024)"; "scalar" or "()" has rank 0. Throws InputError.
Shape parse_shape(std::string_view text);
/// "4x1024", or "scalar".
std::string format_shape(const Shape& shape);

}  // namespace npusim
