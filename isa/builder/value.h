#pragma once

// The values that a kernel computes with while it is built.

#include <concepts>
#include <optional>

#include "isa/program.h"

namespace npusim {

class Builder;

/// A constant, folded at build time, or a register. Operators fold where they can and emit scalar
/// instructions where they cannot, so one source serves static and dynamic shapes.
///
/// Mixed types promote: float beats integer, then the wider wins, then unsigned. A literal takes
/// the other operand's type, except that a float literal makes an integer float32.
struct Value {
  DType type = DType::i64;
  Operand operand{};
  /// Set for an address, which is an int64 that counts bytes: the buffer that it points into.
  std::optional<BufferId> buffer{};
  bool is_literal = false;
  /// Set unless it is a constant.
  Builder* builder = nullptr;

  Value() = default;
  template <std::integral T>
  Value(T literal) : operand(Operand::immediate(static_cast<int64_t>(literal))), is_literal(true) {}
  Value(double literal);
  /// `bits` as a register of this type would hold them.
  static Value constant(DType type, uint64_t bits);

  [[nodiscard]] bool is_constant() const { return operand.kind == Operand::Kind::immediate; }
  /// The value of a constant integer.
  [[nodiscard]] std::optional<int64_t> known() const;
};

/// Any arithmetic row, after promotion; a unary one ignores b. Comparisons give an int64.
Value apply(Opcode opcode, const Value& a, const Value& b = 0);
/// Converts as C does, unless a rounding is given.
Value cast(const Value& value, DType type, std::optional<Rounding> rounding = {});
/// The same bits as another type of the same size.
Value reinterpret(const Value& value, DType type);
Value select(const Value& condition, const Value& if_true, const Value& if_false);

inline Value operator+(const Value& a, const Value& b) { return apply(Opcode::add, a, b); }
inline Value operator-(const Value& a, const Value& b) { return apply(Opcode::sub, a, b); }
inline Value operator*(const Value& a, const Value& b) { return apply(Opcode::mul, a, b); }
inline Value operator/(const Value& a, const Value& b) { return apply(Opcode::div, a, b); }
inline Value operator%(const Value& a, const Value& b) { return apply(Opcode::rem, a, b); }
inline Value operator&(const Value& a, const Value& b) { return apply(Opcode::bit_and, a, b); }
inline Value operator|(const Value& a, const Value& b) { return apply(Opcode::bit_or, a, b); }
inline Value operator^(const Value& a, const Value& b) { return apply(Opcode::bit_xor, a, b); }
inline Value operator<<(const Value& a, const Value& b) { return apply(Opcode::shl, a, b); }
inline Value operator>>(const Value& a, const Value& b) { return apply(Opcode::shr, a, b); }
inline Value operator==(const Value& a, const Value& b) { return apply(Opcode::seteq, a, b); }
inline Value operator!=(const Value& a, const Value& b) { return apply(Opcode::setne, a, b); }
inline Value operator<(const Value& a, const Value& b) { return apply(Opcode::setlt, a, b); }
inline Value operator<=(const Value& a, const Value& b) { return apply(Opcode::setle, a, b); }
inline Value operator>(const Value& a, const Value& b) { return b < a; }
inline Value operator>=(const Value& a, const Value& b) { return b <= a; }
inline Value operator-(const Value& a) { return apply(Opcode::neg, a); }
inline Value operator~(const Value& a) { return apply(Opcode::bit_not, a); }
inline Value operator!(const Value& a) { return a == 0; }
inline Value min(const Value& a, const Value& b) { return apply(Opcode::min, a, b); }
inline Value max(const Value& a, const Value& b) { return apply(Opcode::max, a, b); }

/// For a >= 0 and b > 0, which lets a constant power of two become a shift or a mask.
Value floor_div(const Value& a, const Value& b);
Value floor_mod(const Value& a, const Value& b);
inline Value ceil_div(const Value& a, const Value& b) { return floor_div(a + (b - 1), b); }
inline Value round_up(const Value& a, const Value& b) { return ceil_div(a, b) * b; }

/// An address with an element type.
struct Array {
  Value address{};
  DType type = DType::u8;

  /// The array that starts this many elements on.
  Array operator+(const Value& elements) const {
    return {address + cast(elements, DType::i64) * size_of(type), type};
  }
  [[nodiscard]] Array as(DType other) const { return {address, other}; }
};

}  // namespace npusim
