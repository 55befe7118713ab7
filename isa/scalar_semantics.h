#pragma once

// What each arithmetic row computes. The interpreter and the builder's constant folding share it.

#include <algorithm>
#include <bit>
#include <cmath>
#include <concepts>
#include <optional>

#include "isa/instructions.h"
#include "isa/numbers.h"

namespace npusim {
namespace scalar {

/// Integers as unsigned, so that overflow wraps instead of being undefined. In 64 bits, a compiled
/// loop's 32-bit product would take a shift more.
template <class T>
constexpr auto wrapping(T value) {
  if constexpr (std::integral<T>) {
    return static_cast<std::conditional_t<sizeof(T) <= 4, uint32_t, uint64_t>>(value);
  } else {
    return value;
  }
}
template <class T>
constexpr auto bits_of(T value) {
  return static_cast<std::make_unsigned_t<T>>(value);
}
template <class T>
constexpr unsigned shift_of(T amount) {
  return static_cast<unsigned>(bits_of(amount)) % (8 * sizeof(T));
}
/// The one divisor whose quotient can overflow.
template <class T>
constexpr bool is_minus_one(T value) {
  return std::signed_integral<T> && value == static_cast<T>(-1);
}

// A unary operation ignores b. The caller rules out an integer division by zero.
// clang-format off
constexpr auto mov = [](auto a, auto) { return a; };
constexpr auto add = [](auto a, auto b) { return wrapping(a) + wrapping(b); };
constexpr auto sub = [](auto a, auto b) { return wrapping(a) - wrapping(b); };
constexpr auto mul = [](auto a, auto b) { return wrapping(a) * wrapping(b); };
constexpr auto div = [](auto a, auto b) { return is_minus_one(b) ? -wrapping(a) : wrapping(a / b); };
constexpr auto rem = []<class T>(T a, T b) {
  if constexpr (std::integral<T>) { return is_minus_one(b) ? 0 : a % b; } else { return std::fmod(a, b); }
};
constexpr auto min = [](auto a, auto b) { return b < a || std::isnan(a) ? b : a; };
constexpr auto max = [](auto a, auto b) { return a < b || std::isnan(a) ? b : a; };
constexpr auto neg = [](auto a, auto) { return -wrapping(a); };
constexpr auto abs = []<class T>(T a, T) {
  if constexpr (std::integral<T>) { return a > 0 ? wrapping(a) : -wrapping(a); } else { return std::fabs(a); }
};
constexpr auto bit_and = [](auto a, auto b) { return a & b; };
constexpr auto bit_or = [](auto a, auto b) { return a | b; };
constexpr auto bit_xor = [](auto a, auto b) { return a ^ b; };
constexpr auto bit_not = [](auto a, auto) { return ~a; };
constexpr auto shl = [](auto a, auto b) { return bits_of(a) << shift_of(b); };
constexpr auto shr = [](auto a, auto b) { return a >> shift_of(b); };
constexpr auto popcount = [](auto a, auto) { return std::popcount(bits_of(a)); };
constexpr auto clz = [](auto a, auto) { return std::countl_zero(bits_of(a)); };
constexpr auto ctz = [](auto a, auto) { return std::countr_zero(bits_of(a)); };
constexpr auto seteq = [](auto a, auto b) { return a == b; };
constexpr auto setne = [](auto a, auto b) { return a != b; };
constexpr auto setlt = [](auto a, auto b) { return a < b; };
constexpr auto setle = [](auto a, auto b) { return a <= b; };
constexpr auto sqrt = [](auto a, auto) { return std::sqrt(a); };
constexpr auto exp = [](auto a, auto) { return std::exp(a); };
constexpr auto ln = [](auto a, auto) { return std::log(a); };
constexpr auto pow = [](auto a, auto b) { return std::pow(a, b); };
constexpr auto sin = [](auto a, auto) { return std::sin(a); };
constexpr auto cos = [](auto a, auto) { return std::cos(a); };
constexpr auto tanh = [](auto a, auto) { return std::tanh(a); };
constexpr auto atan2 = [](auto a, auto b) { return std::atan2(a, b); };
constexpr auto erf = [](auto a, auto) { return std::erf(a); };
// clang-format on

template <Opcode kOpcode>
constexpr auto semantics = nullptr;
#define NPUSIM_ROW(name, ...) \
  template <>                 \
  inline constexpr auto semantics<Opcode::name> = name;
NPUSIM_ARITHMETIC_ROWS(NPUSIM_ROW)
#undef NPUSIM_ROW

template <Opcode kOpcode, DType kType>
constexpr bool kDivides = info(kOpcode).has(Trait::divides) && !is_float(kType);

/// One arithmetic row on register bits.
template <Opcode kOpcode, DType kType>
inline uint64_t apply(uint64_t a, uint64_t b) {
  using T = StorageOf<kType>;
  const auto result = semantics<kOpcode>(widen(from_register<T>(a)), widen(from_register<T>(b)));
  if constexpr (info(kOpcode).has(Trait::moves_bits)) {
    return to_register(from_register<T>(a));
  } else if constexpr (std::is_same_v<decltype(result), const bool>) {
    return result ? 1 : 0;
  } else {
    return to_register(narrow<T>(result));
  }
}

/// Calls `visitor(opcode, type)` with both as compile-time constants. Returns `Result{}` unless
/// the opcode is an arithmetic row that accepts the type.
template <class Result, class Visitor>
Result visit_arithmetic(Opcode opcode, DType type, Visitor visitor) {
  const auto with_opcode = [&]<Opcode kOpcode>() {
    return visit_type(type, [&](auto constant_type) -> Result {
      if constexpr (contains(info(kOpcode).types, decltype(constant_type)::value)) {
        return visitor(std::integral_constant<Opcode, kOpcode>{}, constant_type);
      } else {
        return {};
      }
    });
  };
  switch (opcode) {
#define NPUSIM_ROW(name, ...) \
  case Opcode::name: return with_opcode.template operator()<Opcode::name>();
    NPUSIM_ARITHMETIC_ROWS(NPUSIM_ROW)
#undef NPUSIM_ROW
    default: return {};
  }
}

}  // namespace scalar

/// The result of an arithmetic row on constants; nothing for a division by zero, for another
/// family or for a type that the row lacks.
std::optional<uint64_t> fold(Opcode opcode, DType type, uint64_t a, uint64_t b = 0);

}  // namespace npusim
