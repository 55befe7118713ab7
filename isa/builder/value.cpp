#include "isa/builder/value.h"

#include <fmt/format.h>

#include <bit>

#include "isa/builder/trace.h"
#include "isa/errors.h"
#include "isa/scalar_semantics.h"

namespace npusim {
namespace {

uint64_t bits_of(const Value& value) { return static_cast<uint64_t>(value.operand.value); }

[[noreturn]] void fail(Builder* builder, const std::string& message) {
  if (builder != nullptr) {
    builder->trace().fail(message);
  }
  throw InputError(message);
}

DType promote(const Value& a, const Value& b) {
  if (a.is_literal != b.is_literal) {
    const DType typed = a.is_literal ? b.type : a.type;
    const DType literal = a.is_literal ? a.type : b.type;
    return is_float(literal) && !is_float(typed) ? DType::f32 : typed;
  }
  if (a.type != b.type && is_float(a.type) && is_float(b.type) && size_of(a.type) == 2 &&
      size_of(b.type) == 2) {
    return DType::f32;
  }
  // The types are declared in the order of promotion.
  return std::max(a.type, b.type);
}

Value snapshot(const Value& value) {
  return value.builder == nullptr ? value : value.builder->trace().snapshot(value);
}

Value retyped(const Value& value, DType type) {
  Value result = snapshot(value);
  result.type = type;
  result.is_literal = false;
  return result;
}

/// Converts an operand that is read at once, so that a variable needs no copy.
Value as_operand(const Value& value, DType type) {
  return value.type == type ? value : cast(value, type);
}

std::optional<int> exact_log2(const Value& value) {
  const int64_t number = value.known().value_or(0);
  if (number <= 0 || !std::has_single_bit(static_cast<uint64_t>(number))) {
    return std::nullopt;
  }
  return std::countr_zero(static_cast<uint64_t>(number));
}

/// An integer operation on a register and a constant that needs no instruction, or a cheaper one.
std::optional<Value> simplify(Opcode opcode, const Value& a, const Value& b) {
  if (info(opcode).has(Trait::commutes) && a.is_constant()) {
    return simplify(opcode, b, a);
  }
  const std::optional<int64_t> number = b.known();
  if (!number) {
    return std::nullopt;
  }
  if (a.operand.kind == Operand::Kind::address &&
      (opcode == Opcode::add || opcode == Opcode::sub)) {
    Value moved = a;
    moved.operand.value = static_cast<int64_t>(*fold(opcode, a.type, bits_of(a), bits_of(b)));
    return moved;
  }
  const Value zero = Value::constant(a.type, 0);
  switch (opcode) {
    case Opcode::add:
    case Opcode::sub:
    case Opcode::bit_or:
    case Opcode::bit_xor:
    case Opcode::shl:
    case Opcode::shr: return number == 0 ? std::optional(snapshot(a)) : std::nullopt;
    case Opcode::div: return number == 1 ? std::optional(snapshot(a)) : std::nullopt;
    case Opcode::rem: return number == 1 ? std::optional(zero) : std::nullopt;
    case Opcode::mul:
      if (const auto shift = exact_log2(b)) {
        return a << *shift;
      }
      [[fallthrough]];
    case Opcode::bit_and: return number == 0 ? std::optional(zero) : std::nullopt;
    default: return std::nullopt;
  }
}

}  // namespace

Value::Value(double literal)
    : type(DType::f64),
      operand(Operand::immediate(std::bit_cast<int64_t>(literal))),
      is_literal(true) {}

Value Value::constant(DType type, uint64_t bits) {
  Value value;
  value.type = type;
  value.operand = Operand::immediate(static_cast<int64_t>(bits));
  return value;
}

std::optional<int64_t> Value::known() const {
  return is_constant() && !is_float(type) ? std::optional(operand.value) : std::nullopt;
}

Value apply(Opcode opcode, const Value& a, const Value& b) {
  const InstructionInfo& row = info(opcode);
  const bool is_unary = row.operands.size() == 2;
  const DType type = is_unary ? a.type : promote(a, b);
  Builder* builder = a.builder != nullptr ? a.builder : b.builder;
  if (row.family != Family::arithmetic || !contains(row.types, type)) {
    fail(builder, fmt::format("'{}' is no scalar operation on {}", row.mnemonic, name_of(type)));
  }
  const Value left = as_operand(a, type);
  const Value right = is_unary ? Value::constant(type, 0) : as_operand(b, type);
  const DType result_type = row.has(Trait::compares) ? DType::i64 : type;

  if (left.is_constant() && right.is_constant()) {
    const std::optional<uint64_t> bits = fold(opcode, type, bits_of(left), bits_of(right));
    if (!bits) {
      fail(builder, "division by zero");
    }
    Value result = Value::constant(result_type, *bits);
    result.is_literal = a.is_literal && b.is_literal;
    return result;
  }
  if (!is_float(type) && !is_unary) {
    if (const std::optional<Value> simpler = simplify(opcode, left, right)) {
      return *simpler;
    }
  }
  Value result = builder->trace().compute(opcode, type, result_type,
                                          is_unary ? std::vector{left} : std::vector{left, right});
  if ((opcode == Opcode::add && !(a.buffer && b.buffer)) || (opcode == Opcode::sub && !b.buffer)) {
    result.buffer = a.buffer ? a.buffer : b.buffer;
  }
  return result;
}

Value cast(const Value& value, DType type, std::optional<Rounding> rounding) {
  const DType from = value.type;
  const bool integers = !is_float(from) && !is_float(type);
  const bool keeps_bits = size_of(type) == 8 || (size_of(type) > size_of(from) &&
                                                 (is_unsigned(from) || !is_unsigned(type)));
  if (from == type || (integers && keeps_bits)) {
    return retyped(value, type);
  }
  const Rounding mode =
      rounding.value_or(is_float(from) && !is_float(type) ? Rounding::zero : Rounding::even);
  if (value.is_constant()) {
    return Value::constant(type, convert(type, from, bits_of(value), mode));
  }
  return value.builder->trace().compute(Opcode::cvt, {type, from, mode}, type, {value});
}

Value reinterpret(const Value& value, DType type) {
  if (size_of(type) != size_of(value.type)) {
    fail(value.builder,
         fmt::format("{} and {} differ in size", name_of(value.type), name_of(type)));
  }
  // A float's register holds what the unsigned integer of its size would.
  const auto as_integer = [](DType of) {
    constexpr std::array kUnsigned{DType::u16, DType::u32, DType::u64};
    return is_float(of) ? kUnsigned.at(size_of(of) / 4) : of;
  };
  return retyped(cast(retyped(value, as_integer(value.type)), as_integer(type)), type);
}

Value select(const Value& condition, const Value& if_true, const Value& if_false) {
  const DType type = promote(if_true, if_false);
  const Value truth = is_float(condition.type) ? condition != 0 : condition;
  if (const auto known = truth.known()) {
    return cast(*known != 0 ? if_true : if_false, type);
  }
  Value result = truth.builder->trace().compute(
      Opcode::select, type, type, {truth, as_operand(if_true, type), as_operand(if_false, type)});
  if (if_true.buffer == if_false.buffer) {
    result.buffer = if_true.buffer;
  }
  return result;
}

Value floor_div(const Value& a, const Value& b) {
  const auto shift = exact_log2(b);
  return shift ? a >> *shift : a / b;
}

Value floor_mod(const Value& a, const Value& b) { return exact_log2(b) ? a & (b - 1) : a % b; }

}  // namespace npusim
