#pragma once

// What each element-wise row computes, one element at a time and with no vector code.

#include <array>
#include <optional>

#include "isa/program.h"

namespace npusim::test {

struct ElementCase {
  Opcode opcode{};
  DType type{};
  DType source_type = type;
  Rounding rounding = Rounding::even;
  bool saturate = false;
  /// The value of the row's scalar operand.
  uint64_t scalar = 0;
  std::optional<int64_t> clamp{};
  std::optional<int64_t> exponent{};
};

struct Element {
  uint64_t bits = 0;
  bool overflowed = false;
};

/// `operands` has the destination's old value, then the row's other operands in order.
/// Transcendental functions are the C library's, in extended precision.
Element reference_element(const ElementCase& test, const std::array<uint64_t, 4>& operands);

}  // namespace npusim::test
