#include "sim/scalar/dataflow.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

namespace npusim {
namespace {

template <class Visit>
void for_each_source(const Instruction& instruction, const OperandTest& test, Visit visit) {
  for (size_t position = result_of(instruction) ? 1 : 0; position < instruction.operands.size();
       ++position) {
    if (instruction.operands[position].kind == Operand::Kind::reg && test(instruction, position)) {
      visit(static_cast<Register>(instruction.operands[position].value));
    }
  }
}

}  // namespace

std::vector<bool> backward_slice(const Program& program, const OperandTest& is_sink,
                                 const OperandTest& passes) {
  using Flow = std::pair<Register, Register>;
  std::vector<Flow> flows;
  std::vector<Register> pending;
  for (const Instruction& instruction : program.instructions) {
    for_each_source(instruction, is_sink, [&](Register source) { pending.push_back(source); });
    if (const auto result = result_of(instruction)) {
      for_each_source(instruction, passes,
                      [&](Register source) { flows.emplace_back(*result, source); });
    }
  }
  std::ranges::sort(flows);
  std::vector<bool> in_slice(program.register_count);
  while (!pending.empty()) {
    const Register reg = pending.back();
    pending.pop_back();
    if (!in_slice[reg]) {
      in_slice[reg] = true;
      for (auto flow = std::lower_bound(flows.begin(), flows.end(), Flow{reg, 0});
           flow != flows.end() && flow->first == reg; ++flow) {
        pending.push_back(flow->second);
      }
    }
  }
  return in_slice;
}

bool is_live(const Program& program, Register reg, uint32_t from, const OperandTest& is_use) {
  const std::vector<Instruction>& code = program.instructions;
  std::unordered_set<uint32_t> visited;
  std::vector<uint32_t> pending{from};
  bool is_used = false;
  while (!pending.empty() && !is_used) {
    const uint32_t index = pending.back();
    pending.pop_back();
    if (index >= code.size() || !visited.insert(index).second) {
      continue;
    }
    const Instruction& instruction = code[index];
    for_each_source(instruction, is_use,
                    [&](Register source) { is_used = is_used || source == reg; });
    if (result_of(instruction) == reg) {
      continue;
    }
    if (!info(instruction.opcode).has(Trait::never_falls_through)) {
      pending.push_back(index + 1);
    }
    if (info(instruction.opcode).operands.ends_with('l')) {
      pending.push_back(instruction.operands.back().value);
    }
    for (uint32_t caller = 0; instruction.opcode == Opcode::ret && caller < code.size(); ++caller) {
      if (code[caller].opcode == Opcode::call) {
        pending.push_back(caller + 1);
      }
    }
  }
  return is_used;
}

}  // namespace npusim
