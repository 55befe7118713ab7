#include "sim/scalar/interpreter.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "sim/scalar/decode.h"
#include "sim/scalar/host_loop.h"
#include "sim/scalar/steps.h"

namespace npusim {
namespace {

using Handler = ThreadedOp::Handler;
using steps::Key;
using steps::kKeys;

// Only an optimised build without sanitizers turns each handler's last call into a jump. In any
// other, a long loop would overflow the stack, so handlers return to a loop instead.
#ifdef NPUSIM_TAIL_CALLS
constexpr bool kTailCalls = true;
#else
constexpr bool kTailCalls = false;
#endif

/// Ends a handler: goes on at `op`, or leaves the interpreter there.
[[gnu::always_inline]] inline const ThreadedOp* pass_on(bool goes_on, const ThreadedOp* op,
                                                        uint64_t* registers, uint64_t previous,
                                                        Machine* machine, int64_t fuel,
                                                        int64_t cycles) {
  if (goes_on && kTailCalls) [[likely]] {
    return op->handler(op, registers, previous, machine, fuel, cycles);
  }
  machine->fuel = fuel;
  machine->cycles = cycles;
  if constexpr (!kTailCalls) {
    machine->resumes = goes_on;
  }
  return op;
}

const ThreadedOp* leave(const ThreadedOp* op, uint64_t* registers, uint64_t previous,
                        Machine* machine, int64_t fuel, int64_t cycles) {
  return pass_on(false, op, registers, previous, machine, fuel, cycles);
}

/// `kForwards` if the first source is the previous op's result.
template <size_t kStep, bool kForwards>
const ThreadedOp* handler(const ThreadedOp* op, uint64_t* registers, uint64_t previous,
                          Machine* machine, int64_t fuel, int64_t cycles) {
  constexpr Opcode kOpcode = kKeys[kStep].opcode;
  constexpr bool kAccesses = info(kOpcode).is_scalar_access();
  constexpr bool kStores = info(kOpcode).has(Trait::stores);
  const ScalarWindow* window = kAccesses ? machine->windows + op->extra : nullptr;
  const uint64_t third = kStores                     ? registers[op->d]
                         : kOpcode == Opcode::select ? registers[op->extra]
                                                     : 0;
  const int64_t cost = kAccesses ? window->cost : 0;
  const auto [value, is_done] = steps::step<kStep>(kForwards ? previous : registers[op->a],
                                                   registers[op->b], third, window, false);
  if (!is_done) [[unlikely]] {
    return pass_on(false, op, registers, previous, machine, fuel, cycles);
  }
  if constexpr (info(kOpcode).has(Trait::branches)) {
    if (value != 0) {
      ++registers[op->extra];
      fuel += op->distance - 1;
      return pass_on(fuel >= 0, op + op->distance, registers, previous, machine, fuel,
                     cycles + op->cycles);
    }
  } else if constexpr (!kStores) {
    registers[op->d] = previous = value;
  }
  return pass_on(true, op + 1, registers, previous, machine, fuel, cycles + cost);
}

/// Each forwarding handler is more code, so only the common steps have one.
constexpr bool can_forward(Key key) {
  const auto is_common = [](DType type) { return size_of(type) >= 4 && type != DType::f64; };
  return info(key.opcode).is_scalar_access() || (is_common(key.type) && is_common(key.source) &&
                                                 info(key.opcode).cost != CostClass::library);
}

/// By step, then forwarding.
constexpr auto kHandlers = []<size_t... kStep>(std::index_sequence<kStep...>) {
  return std::array<std::array<Handler, 2>, kKeys.size()>{
      {{handler<kStep, false>, handler<kStep, can_forward(kKeys[kStep])>}...}};
}(std::make_index_sequence<kKeys.size()>{});

/// By opcode and type, their first step; 0 if they have none.
constexpr auto kFirstSteps = [] {
  std::array<std::array<uint16_t, kDTypeCount>, kInstructions.size()> firsts{};
  for (size_t step = kKeys.size(); step-- > 0;) {
    firsts[static_cast<size_t>(kKeys[step].opcode)][static_cast<size_t>(kKeys[step].type)] = step;
  }
  return firsts;
}();
constexpr size_t first_step(Opcode opcode, DType type = DType::i64) {
  return kFirstSteps[static_cast<size_t>(opcode)][static_cast<size_t>(type)];
}

std::optional<uint16_t> step_of(const Instruction& instruction, const ThreadedOp& op,
                                const Chip& chip) {
  const InstructionInfo& row = info(instruction.opcode);
  if (!op.is_threaded() || op.is_observed ||
      chip.support(row.opcode, instruction.type) == Support::missing) {
    return std::nullopt;
  }
  Key key{row.opcode, instruction.type, instruction.type};
  if (row.opcode == Opcode::cvt) {
    key.source = instruction.source_type;
    const bool truncates = is_float(key.source) && !is_float(key.type);
    if ((is_float(key.source) || is_float(key.type)) &&
        instruction.rounding != (truncates ? Rounding::zero : Rounding::even)) {
      return std::nullopt;
    }
  } else if (op.checks_wrap) {
    key.variant = Key::Variant::unless_wrapped;
  } else if (const Rounding rounding = chip.scalar_float16_rounding;
             key.type == DType::f16 && row.has(Trait::rounds_as_chip) &&
             rounding != Rounding::even) {
    if (rounding != Rounding::floor && rounding != Rounding::zero) {
      return std::nullopt;
    }
    key.variant = rounding == Rounding::floor ? Key::Variant::floor : Key::Variant::toward_zero;
  }
  for (size_t step = first_step(key.opcode, key.type);
       step < kKeys.size() && kKeys[step].opcode == key.opcode; ++step) {
    if (kKeys[step] == key) {
      return step;
    }
  }
  return std::nullopt;
}

bool commutes(const Instruction& instruction) {
  const InstructionInfo& row = info(instruction.opcode);
  return row.is_scalar_access() || (row.has(Trait::commutes) && !is_float(instruction.type));
}

const ThreadedOp* unless_tainted(const ThreadedOp* op, uint64_t* registers, uint64_t previous,
                                 Machine* machine, int64_t fuel, int64_t cycles) {
  const uint8_t* is_tainted = machine->is_tainted;
  const Register third = kKeys[op->step].opcode == Opcode::select ? op->extra : op->d;
  const bool is_clean =
      (is_tainted[op->d] | is_tainted[op->a] | is_tainted[op->b] | is_tainted[third]) == 0;
  return (is_clean ? kHandlers[op->step][0] : leave)(op, registers, previous, machine, fuel,
                                                     cycles);
}

const ThreadedOp* run_compiled(const ThreadedOp* op, uint64_t* registers, uint64_t previous,
                               Machine* machine, int64_t fuel, int64_t cycles) {
  machine->fuel = fuel;
  machine->cycles = cycles;
  const std::optional<LoopExit> exit =
      fuel < 0 ? std::nullopt : op->compiled->run(op - machine->ops, registers, *machine);
  if (!exit) [[unlikely]] {
    return unless_tainted(op, registers, previous, machine, fuel, cycles);
  }
  const ThreadedOp* next = machine->ops + exit->instruction;
  return pass_on(exit->goes_on, next, registers, exit->instruction == 0 ? 0 : registers[next[-1].d],
                 machine, machine->fuel, machine->cycles);
}

}  // namespace

void choose_handlers(const Program& program, const Chip& chip, std::span<ThreadedOp> ops) {
  const std::vector<Instruction>& instructions = program.instructions;
  std::vector<bool> is_target(ops.size());
  for (const Instruction& instruction : instructions) {
    if (info(instruction.opcode).has(Trait::branches)) {
      is_target[instruction.operands.back().value] = true;
    }
  }
  ops.back().handler = leave;
  for (size_t index = 0; index < instructions.size(); ++index) {
    ThreadedOp& op = ops[index];
    const std::optional<uint16_t> step = step_of(instructions[index], op, chip);
    bool forwards = false;
    if (step && index > 0 && !is_target[index] && ops[index - 1].is_threaded() &&
        info(instructions[index - 1].opcode).operands[0] == 'd') {
      const Register result = ops[index - 1].d;
      if (op.b == result && commutes(instructions[index])) {
        std::swap(op.a, op.b);
      }
      forwards = op.a == result;
    }
    op.step = step.value_or(ThreadedOp::kNoStep);
    op.handler = step ? kHandlers[*step][forwards ? 1 : 0] : leave;
  }
}

void enter_compiled(ThreadedOp& op, const HostLoop& loop) {
  op.compiled = &loop;
  op.handler = run_compiled;
}

void guard_against_taint(std::span<ThreadedOp> ops) {
  for (ThreadedOp& op : ops) {
    if (op.step != ThreadedOp::kNoStep && op.compiled == nullptr) {
      op.handler = unless_tainted;
    }
  }
}

uint32_t interpret(const ThreadedOp* ops, uint32_t index, uint64_t* registers, Machine& machine) {
  machine.ops = ops;
  const ThreadedOp* op = ops + index;
  do {
    op = op->handler(op, registers, op == ops ? 0 : registers[op[-1].d], &machine, machine.fuel,
                     machine.cycles);
  } while (!kTailCalls && machine.resumes);
  return op - ops;
}

}  // namespace npusim
