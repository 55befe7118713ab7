#pragma once

// The interpreter's steps, from which its handlers are put together.

#include <cstring>

#include "isa/scalar_semantics.h"
#include "sim/scalar/decode.h"
#include "sim/scalar/wrapping.h"

namespace npusim::steps {

using Handler = ThreadedOp::Handler;

// Only an optimised build without sanitizers turns each handler's last call into a jump. In any
// other, a long loop would overflow the stack, so handlers return to a loop instead.
#ifdef NPUSIM_TAIL_CALLS
constexpr bool kTailCalls = true;
#else
constexpr bool kTailCalls = false;
#endif

/// The interpreter's state, which lives in host registers from one handler to the next.
struct State {
  const ThreadedOp* op;
  uint64_t* registers;
  uint64_t previous;
  Machine* machine;
  int64_t fuel;
  int64_t cycles;

  void finish(uint64_t result) { registers[op++->d] = previous = result; }
};

/// Runs each step in turn. A step returns false to leave the interpreter at `state.op`.
template <auto... kSteps>
const ThreadedOp* handler(const ThreadedOp* op, uint64_t* registers, uint64_t previous,
                          Machine* machine, int64_t fuel, int64_t cycles) {
  State state{op, registers, previous, machine, fuel, cycles};
  const bool goes_on = (kSteps(state) && ...);
  if (goes_on && kTailCalls) [[likely]] {
    return state.op->handler(state.op, registers, state.previous, machine, state.fuel,
                             state.cycles);
  }
  machine->fuel = state.fuel;
  machine->cycles = state.cycles;
  if constexpr (!kTailCalls) {
    machine->resumes = goes_on;
  }
  return state.op;
}

#define NPUSIM_STEP [[gnu::always_inline]] inline bool

/// Whether the first source is the previous op's result.
enum class Forward : uint8_t { none, a };

template <Forward kForward>
[[gnu::always_inline]] inline std::pair<uint64_t, uint64_t> sources(const State& state) {
  return {kForward == Forward::a ? state.previous : state.registers[state.op->a],
          state.registers[state.op->b]};
}

/// Infinities and NaNs may be overflows, or saturate, so they are left to the careful path.
template <DType kType>
[[gnu::always_inline]] inline bool finish_if_finite(State& state, uint64_t result) {
  constexpr uint64_t kExponent = kType == DType::f16    ? 0x7c00
                                 : kType == DType::bf16 ? 0x7f80
                                 : kType == DType::f32  ? 0x7f800000
                                                        : 0x7ff0000000000000;
  if (is_float(kType) && (result & kExponent) == kExponent) [[unlikely]] {
    return false;
  }
  state.finish(result);
  return true;
}

NPUSIM_STEP leave(State& /*state*/) { return false; }

template <Opcode kOpcode, DType kType, Forward kForward>
NPUSIM_STEP arithmetic(State& state) {
  const auto [a, b] = sources<kForward>(state);
  if constexpr (scalar::kDivides<kOpcode, kType>) {
    if (from_register<StorageOf<kType>>(b) == 0) {
      return false;
    }
  }
  constexpr bool kRounds =
      kOpcode != Opcode::mov && kOpcode != Opcode::min && kOpcode != Opcode::max;
  return finish_if_finite<kRounds ? kType : DType::i64>(state, scalar::apply<kOpcode, kType>(a, b));
}

template <Opcode kOpcode, DType kType, Forward kForward>
NPUSIM_STEP arithmetic_unless_wrapped(State& state) {
  const auto [a, b] = sources<kForward>(state);
  const uint64_t result = scalar::apply<kOpcode, kType>(a, b);
  if (has_wrapped(kOpcode, a, b, result)) [[unlikely]] {
    return false;
  }
  state.finish(result);
  return true;
}

/// float16 arithmetic on a chip that rounds down or toward zero.
template <Opcode kOpcode, Rounding kRounding>
NPUSIM_STEP directed_float16(State& state) {
  const auto [a, b] = sources<Forward::none>(state);
  const double exact = scalar::semantics<kOpcode>(double{widen(from_register<Float16>(a))},
                                                  double{widen(from_register<Float16>(b))});
  const auto nearest = narrow<Float16>(static_cast<float>(exact));
  const double rounded = widen(nearest);
  if (!std::isfinite(rounded)) {
    return false;
  }
  const bool away = kRounding == Rounding::floor && exact < 0;
  const int correction =
      away ? (rounded > exact ? 1 : 0) : (std::fabs(rounded) > std::fabs(exact) ? -1 : 0);
  return finish_if_finite<DType::f16>(state, nearest.bits + correction);
}

template <DType kType>
NPUSIM_STEP select(State& state) {
  const Register chosen = state.registers[state.op->a] != 0 ? state.op->b : state.op->extra;
  state.finish(scalar::apply<Opcode::mov, kType>(state.registers[chosen], 0));
  return true;
}

/// The conversions that the host makes as the ISA does: to nearest even, or toward zero if the
/// result is an integer.
template <DType kTo, DType kFrom, Forward kForward>
NPUSIM_STEP conversion(State& state) {
  using To = StorageOf<kTo>;
  const auto value = widen(from_register<StorageOf<kFrom>>(sources<kForward>(state).first));
  if constexpr (is_float(kTo)) {
    const auto wide = static_cast<decltype(widen(To{}))>(value);
    const bool rounds_twice =
        HalfFloat<To> && static_cast<double>(wide) != static_cast<double>(value);
    return !rounds_twice && finish_if_finite<kTo>(state, to_register(narrow<To>(wide)));
  } else {
    if constexpr (is_float(kFrom)) {
      if (!(value >= static_cast<double>(std::numeric_limits<To>::min()) &&
            value < static_cast<double>(std::numeric_limits<To>::max()))) {
        return false;
      }
    }
    state.finish(to_register(static_cast<To>(value)));
    return true;
  }
}

NPUSIM_STEP jump(State& state) {
  ++state.registers[state.op->extra];
  state.cycles += state.op->cycles;
  state.fuel += state.op->distance - 1;
  state.op += state.op->distance;
  return state.fuel >= 0;
}

template <Opcode kComparison, DType kType, Forward kForward>
NPUSIM_STEP branch(State& state) {
  const auto [a, b] = sources<kForward>(state);
  if (scalar::apply<kComparison, kType>(a, b) != 0) {
    return jump(state);
  }
  ++state.op;
  return true;
}

template <DType kType, bool kStores, Forward kForward>
NPUSIM_STEP access(State& state) {
  using T = StorageOf<kType>;
  const auto [base, index] = sources<kForward>(state);
  const ScalarWindow& window = state.machine->windows[state.op->extra];
  const uint64_t offset = base + index - window.low;
  const uint64_t element = offset / sizeof(T);
  if (offset >= window.bytes || offset % sizeof(T) != 0 ||
      (!kStores && window.guard != nullptr && !is_marked(window.guard, element))) [[unlikely]] {
    return false;
  }
  state.cycles += window.cost;
  uint64_t* const marks = window.marks;
  T value;
  if constexpr (kStores) {
    value = from_register<T>(state.registers[state.op++->d]);
    std::memcpy(window.host + offset, &value, sizeof(T));
  } else {
    std::memcpy(&value, window.host + offset, sizeof(T));
    state.finish(to_register(value));
  }
  if (marks != nullptr) {
    marks[element / 64] |= uint64_t{1} << (element % 64);
  }
  return true;
}

#undef NPUSIM_STEP

/// Calls `visitor(std::integral_constant<T, value>{})` if `value` is among the choices.
template <auto... kChoices, class T, class Visitor>
Handler among(T value, Visitor visitor) {
  Handler found = nullptr;
  ((value == kChoices ? void(found = visitor(std::integral_constant<T, kChoices>{})) : void()),
   ...);
  return found;
}

/// One handler for two common integer instructions, which saves a dispatch; null for other pairs.
Handler pair_handler(const Instruction& first, Forward first_forward, const Instruction& second,
                     Forward second_forward);

}  // namespace npusim::steps
