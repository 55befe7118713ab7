#include "sim/execute/interpreter.h"

#include <cstring>
#include <vector>

#include "isa/scalar_semantics.h"
#include "sim/execute/decode.h"

namespace npusim {
namespace {

using Handler = ThreadedOp::Handler;

#if defined(__OPTIMIZE__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__) && \
    !defined(NPUSIM_NO_TAIL_CALLS)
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

/// Which source, if any, is the previous op's result.
enum class Forward : uint8_t { none, a, b };

template <Forward kForward>
[[gnu::always_inline]] inline std::pair<uint64_t, uint64_t> sources(const State& state) {
  return {kForward == Forward::a ? state.previous : state.registers[state.op->a],
          kForward == Forward::b ? state.previous : state.registers[state.op->b]};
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

NPUSIM_STEP select(State& state) {
  state.finish(state.registers[state.registers[state.op->a] != 0 ? state.op->b : state.op->extra]);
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

template <DType kType, bool kStores>
NPUSIM_STEP access(State& state) {
  using T = StorageOf<kType>;
  const auto [base, offset] = sources<Forward::none>(state);
  const uint64_t address = base + offset;
  ScalarSite& site = state.machine->sites[state.op->extra];
  if (address - site.low >= site.next - site.low) {
    if (address != site.next || address == site.limit) {
      return false;
    }
    site.next += sizeof(T);
  } else if ((address - site.low) % sizeof(T) != 0) {
    return false;
  }
  site.cycles += site.cost;
  std::byte* host = site.host + (address - site.low);
  T value;
  if constexpr (kStores) {
    value = from_register<T>(state.registers[state.op++->d]);
    std::memcpy(host, &value, sizeof(T));
  } else {
    std::memcpy(&value, host, sizeof(T));
    state.finish(to_register(value));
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

/// Forwarding is compiled only for the common types.
template <DType kType, class Visitor>
Handler with_forward(Forward forward, Visitor visitor) {
  if constexpr (size_of(kType) >= 4 && kType != DType::f64) {
    return among<Forward::none, Forward::a, Forward::b>(forward, visitor);
  } else {
    return among<Forward::none>(Forward::none, visitor);
  }
}

Handler arithmetic_handler(const Instruction& instruction, Forward forward, const Chip& chip) {
  if (instruction.type == DType::f16 && chip.scalar_float16_rounding != Rounding::even &&
      rounds_as_chip(instruction.opcode)) {
    return among<Opcode::add, Opcode::sub, Opcode::mul, Opcode::div>(
        instruction.opcode, [&](auto opcode) {
          return among<Rounding::floor, Rounding::zero>(
              chip.scalar_float16_rounding, [](auto rounding) -> Handler {
                return handler<directed_float16<decltype(opcode)::value, rounding()>>;
              });
        });
  }
  return scalar::visit_arithmetic<Handler>(
      instruction.opcode, instruction.type, [&](auto opcode, auto type) {
        constexpr Opcode kOpcode = opcode();
        constexpr DType kType = type();
        constexpr DType kForwardsAs = kOpcode <= Opcode::shr ? kType : DType::f64;
        return with_forward<kForwardsAs>(forward, [](auto from) -> Handler {
          return handler<arithmetic<kOpcode, kType, from()>>;
        });
      });
}

Handler branch_handler(const Instruction& instruction, Forward forward) {
  return visit_type(instruction.type, [&](auto type) {
    return among<Opcode::seteq, Opcode::setne, Opcode::setlt, Opcode::setle>(
        comparison_of(instruction.opcode), [&](auto comparison) {
          return with_forward<decltype(type)::value>(forward, [](auto from) -> Handler {
            return handler<branch<decltype(comparison)::value, decltype(type)::value, from()>>;
          });
        });
  });
}

Handler conversion_handler(const Instruction& instruction) {
  const bool truncates = is_float(instruction.source_type) && !is_float(instruction.type);
  if (is_float(instruction.source_type) || is_float(instruction.type)) {
    if (instruction.rounding != (truncates ? Rounding::zero : Rounding::even)) {
      return nullptr;
    }
  }
  return visit_type(instruction.type, [&](auto to) {
    return visit_type(instruction.source_type, [](auto from) -> Handler {
      return handler<conversion<decltype(to)::value, from(), Forward::none>>;
    });
  });
}

Handler handler_of(const Instruction& instruction, Forward forward, const Chip& chip) {
  const Opcode opcode = instruction.opcode;
  if (!is_threaded(opcode) || chip.support(opcode, instruction.type) == Support::missing) {
    return nullptr;
  }
  switch (opcode) {
    case Opcode::select: return handler<select>;
    case Opcode::cvt: return conversion_handler(instruction);
    case Opcode::jump: return handler<jump>;
    case Opcode::ld:
    case Opcode::st:
      return visit_type(instruction.type, [&](auto type) -> Handler {
        return opcode == Opcode::st ? Handler{handler<access<type(), true>>}
                                    : handler<access<type(), false>>;
      });
    default:
      return is_branch(opcode) ? branch_handler(instruction, forward)
                               : arithmetic_handler(instruction, forward, chip);
  }
}

}  // namespace

void choose_handlers(const Program& program, const Chip& chip, std::span<ThreadedOp> ops) {
  const std::vector<Instruction>& instructions = program.instructions;
  std::vector<bool> is_target(ops.size());
  for (const Instruction& instruction : instructions) {
    if (is_branch(instruction.opcode)) {
      is_target[instruction.operands.back().value] = true;
    }
  }
  for (size_t index = 0; index < ops.size(); ++index) {
    ThreadedOp& op = ops[index];
    Forward forward = Forward::none;
    if (index > 0 && !is_target[index] && is_threaded(instructions[index - 1].opcode) &&
        info(instructions[index - 1].opcode).operands[0] == 'd') {
      const Register result = ops[index - 1].d;
      forward = op.a == result ? Forward::a : op.b == result ? Forward::b : Forward::none;
    }
    op.handler =
        index < instructions.size() ? handler_of(instructions[index], forward, chip) : nullptr;
    op.handler = op.handler != nullptr ? op.handler : handler<leave>;
  }
}

uint32_t interpret(const ThreadedOp* ops, uint32_t index, uint64_t* registers, Machine& machine) {
  const ThreadedOp* op = ops + index;
  do {
    op = op->handler(op, registers, op == ops ? 0 : registers[op[-1].d], &machine, machine.fuel,
                     machine.cycles);
  } while (!kTailCalls && machine.resumes);
  return op - ops;
}

}  // namespace npusim
