#include "sim/scalar/loop_nest.h"

#include <algorithm>

#include "sim/scalar/dataflow.h"

namespace npusim {

LoopNests::LoopNests(const Program& program, const DecodedProgram& decoded)
    : program_(program),
      decoded_(decoded),
      branches_to_(decoded.ops.size()),
      is_lasting_(program.register_count),
      last_reads_(decoded.ops.size()) {
  const std::vector<Instruction>& instructions = program.instructions;
  for (const uint32_t branch : decoded.branches) {
    branches_to_[branch + decoded.ops[branch].distance].push_back(branch);
  }
  std::vector<bool> is_label(decoded.ops.size());
  for (uint32_t index = 0; index < instructions.size(); ++index) {
    const InstructionInfo& row = info(instructions[index].opcode);
    if (row.operands.ends_with('l')) {
      is_label[instructions[index].operands.back().value] = true;
    }
    is_label[index + 1] = is_label[index + 1] || row.has(Trait::never_falls_through);
  }
  std::vector<int64_t> setters(program.register_count, -1);
  int64_t label = 0;
  for (uint32_t index = 0; index < instructions.size(); ++index) {
    const Instruction& instruction = instructions[index];
    const std::optional<Register> result = result_of(instruction);
    label = is_label[index] ? index : label;
    const auto read = [&](std::span<const Operand> operands) {
      for (const Operand& operand : operands) {
        if (operand.kind != Operand::Kind::reg) {
          continue;
        }
        if (const int64_t setter = setters[operand.value]; setter >= label) {
          last_reads_[setter] = index;
        } else {
          is_lasting_[operand.value] = true;
        }
      }
    };
    read(std::span(instruction.operands).subspan(result ? 1 : 0));
    for (const Setting& setting : instruction.settings) {
      read(setting.values);
    }
    if (result) {
      setters[*result] = index;
    }
  }
}

std::vector<bool> LoopNests::connected(uint32_t instruction, Range within, bool is_forward) const {
  std::vector<bool> is_reached(decoded_.ops.size());
  std::vector<uint32_t> open{instruction};
  const auto reach = [&](uint32_t index) {
    if (index >= within.begin && index < within.end &&
        decoded_.ops[index].step != ThreadedOp::kNoStep && !is_reached[index]) {
      is_reached[index] = true;
      open.push_back(index);
    }
  };
  const auto row_of = [&](uint32_t index) -> const InstructionInfo& {
    return info(program_.instructions[index].opcode);
  };
  while (!open.empty()) {
    const uint32_t index = open.back();
    open.pop_back();
    if (!is_forward) {
      std::ranges::for_each(branches_to_[index], reach);
    } else if (row_of(index).has(Trait::branches)) {
      reach(index + decoded_.ops[index].distance);
    }
    if ((is_forward || index > 0) &&
        !row_of(is_forward ? index : index - 1).has(Trait::never_falls_through)) {
      reach(is_forward ? index + 1 : index - 1);
    }
  }
  return is_reached;
}

LoopStep LoopNests::describe(uint32_t index) const {
  const ThreadedOp& op = decoded_.ops[index];
  const InstructionInfo& row = info(program_.instructions[index].opcode);
  const auto source = [&](Register reg) {
    // Loops that differ only in their buffers can share code.
    const bool is_address =
        std::ranges::count(
            program_.instructions[index].operands,
            Operand{Operand::Kind::address, static_cast<int64_t>(decoded_.registers[reg])}) != 0;
    return reg < program_.register_count || is_address ? LoopStep::Source{reg, true}
                                                       : LoopStep::Source{decoded_.registers[reg]};
  };
  LoopStep step{.instruction = index, .step = op.step};
  if (row.opcode != Opcode::jump) {
    step.sources = {source(op.a), source(op.b)};
  }
  if (row.has(Trait::stores) || row.opcode == Opcode::select) {
    step.sources[2] = source(row.has(Trait::stores) ? op.d : op.extra);
  }
  if (row.has(Trait::branches)) {
    step.branch = {index + op.distance, op.extra};
  } else if (!row.has(Trait::stores)) {
    step.result = {op.d, is_lasting_[op.d] ? std::nullopt : std::optional(last_reads_[index])};
  }
  if (row.is_scalar_access()) {
    step.window = op.extra;
  }
  return step;
}

std::vector<LoopStep> LoopNests::around(uint32_t instruction, Range within) const {
  const std::vector<bool> later = connected(instruction, within, true);
  const std::vector<bool> earlier = connected(instruction, within, false);
  const auto is_inside = [&](uint32_t index) { return later[index] && earlier[index]; };
  std::vector<LoopStep> steps;
  for (uint32_t index = 0; is_inside(instruction) && index < later.size(); ++index) {
    if (is_inside(index)) {
      steps.push_back(describe(index));
      steps.back().is_entry = std::ranges::any_of(branches_to_[index], [&](uint32_t branch) {
        return branch >= index && is_inside(branch);
      });
    }
  }
  return steps;
}

}  // namespace npusim
