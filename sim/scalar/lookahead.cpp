#include "sim/scalar/lookahead.h"

#include <algorithm>
#include <vector>

#include "sim/scalar/dataflow.h"

namespace npusim {
namespace {

/// Every instruction keeps its place, but those that decide no branch do nothing.
Program control_skeleton(const Program& program, const DecodedProgram& decoded,
                         const std::function<uint64_t(Special)>& special) {
  const auto having = [](Trait trait) -> OperandTest {
    return [trait](const Instruction& instruction, size_t) {
      return info(instruction.opcode).has(trait);
    };
  };
  const std::vector<bool> decides =
      backward_slice(program, having(Trait::branches), having(Trait::computes));
  Program skeleton{.register_count = program.register_count + 1,
                   .instructions = program.instructions,
                   .strings = program.strings};
  for (uint32_t index = 0; index < skeleton.instructions.size(); ++index) {
    Instruction& instruction = skeleton.instructions[index];
    const InstructionInfo& row = info(instruction.opcode);
    const auto set = [&](Register reg, uint64_t bits) {
      instruction = {
          .opcode = Opcode::mov,
          .operands = {Operand::reg(reg), Operand::immediate(static_cast<int64_t>(bits))}};
    };
    const std::optional<Register> result = result_of(instruction);
    if (result ? !decides[*result]
               : !row.operands.ends_with('l') && !row.has(Trait::never_falls_through)) {
      set(program.register_count, 0);
    } else if (result && instruction.opcode == Opcode::special) {
      set(*result, special(static_cast<Special>(decoded.handed_over(index).choice)));
    } else if (result && instruction.opcode == Opcode::undef) {
      set(*result, kPoisonBits);
    }
  }
  return skeleton;
}

}  // namespace

Lookahead look_ahead(const Program& program, const Chip& chip, const DecodedProgram& decoded,
                     const ScalarUnit& scalar, const std::function<uint64_t(Special)>& special,
                     int64_t limit, const std::function<void()>& poll) {
  constexpr int64_t kFuelBetweenPolls = 1 << 22;
  // Divisions and library calls are slow on the host as on the chip.
  constexpr int64_t kMostCyclesAnInstruction = 5;
  const Program skeleton = control_skeleton(program, decoded, special);
  const DecodedProgram code(skeleton, chip);
  std::vector<uint64_t> registers = code.registers;
  std::ranges::copy(std::span(scalar.registers(), program.register_count), registers.begin());
  std::vector<uint32_t> returns = scalar.returns();
  std::vector<ScalarWindow> closed(code.memory_sites.size());
  Machine machine{.windows = closed.data()};
  int64_t executed = scalar.executed();
  int64_t next_poll = executed;
  uint32_t pc = scalar.pc();
  while (executed <= limit && machine.cycles / kMostCyclesAnInstruction <= limit) {
    if (executed >= next_poll && poll) {
      poll();
      next_poll = executed + kFuelBetweenPolls;
    }
    const int64_t fuel = machine.fuel = std::min(kFuelBetweenPolls, limit - executed);
    const uint32_t next = interpret(code.ops.data(), pc, registers.data(), machine);
    executed += fuel - machine.fuel + next - pc;
    machine.cycles += code.cycles_before[next] - code.cycles_before[pc];
    pc = next;
    if (machine.fuel < 0) {
      continue;
    }
    const Opcode opcode =
        pc < skeleton.instructions.size() ? skeleton.instructions[pc].opcode : Opcode::exit;
    if (opcode == Opcode::call && returns.size() < kDeepestCall) {
      returns.push_back(pc + 1);
      pc = skeleton.instructions[pc].operands[0].value;
    } else if (opcode == Opcode::ret && !returns.empty()) {
      pc = returns.back();
      returns.pop_back();
    } else {
      return {info(opcode).has(Trait::never_falls_through) ? Lookahead::End::of_block
                                                           : Lookahead::End::undecided,
              executed, pc};
    }
    ++executed;
    // Leaving the interpreter is slow too.
    machine.cycles += 3 * kMostCyclesAnInstruction;
  }
  return {executed > limit ? Lookahead::End::of_limit : Lookahead::End::undecided, executed, pc};
}

}  // namespace npusim
