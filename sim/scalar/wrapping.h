#pragma once

// When 32-bit arithmetic has wrapped.

#include <cstdint>

#include "isa/instructions.h"

namespace npusim {

constexpr bool can_wrap(Opcode opcode, DType type) {
  return (type == DType::i32 || type == DType::u32) &&
         (opcode == Opcode::add || opcode == Opcode::sub || opcode == Opcode::mul ||
          opcode == Opcode::shl);
}

/// The number that a 32-bit operand stands for. Compilers use either type where the sign makes no
/// difference to the bits, so this goes by how the register is extended, and takes the largest
/// unsigned values for small negative ones.
constexpr int64_t meant_value(uint64_t bits) {
  constexpr int64_t kLargestUnsigned = 0xfeffffff;
  const auto value = static_cast<int64_t>(bits);
  return value >= INT32_MIN && value <= kLargestUnsigned ? value : static_cast<int32_t>(bits);
}

/// What an instruction that can wrap gives in 64 bits.
constexpr uint64_t unwrapped(Opcode opcode, uint64_t a, uint64_t b) {
  return opcode == Opcode::add   ? a + b
         : opcode == Opcode::sub ? a - b
         : opcode == Opcode::mul ? a * b
                                 : a << (b % 32);
}

/// Whether `result`, which the instruction gave for these operands, may be taken for another
/// number than the true one.
[[gnu::always_inline]] constexpr bool has_wrapped(Opcode opcode, uint64_t a, uint64_t b,
                                                  uint64_t result) {
  if (unwrapped(opcode, a, b) == result && result <= INT32_MAX) [[likely]] {
    return false;
  }
  const uint64_t exact = unwrapped(opcode, meant_value(a), meant_value(b));
  return exact != result || meant_value(result) != static_cast<int64_t>(result);
}

}  // namespace npusim
