#include "frontends/translate/code.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

namespace npusim::frontends {
namespace {

bool is_lone_jump(const Block& block) {
  return block.instructions.size() == 1 && info(block.instructions[0].opcode).is_jump();
}

std::unordered_map<Label, size_t> positions_of(const Code& code) {
  std::unordered_map<Label, size_t> positions;
  for (size_t at = 0; at < code.blocks.size(); ++at) {
    positions[code.blocks[at].label] = at;
  }
  return positions;
}

/// Points each branch at the first block on its way that does something.
void thread_jumps(Code& code) {
  const auto positions = positions_of(code);
  for (Block& block : code.blocks) {
    Operand* target = branch_target(block);
    // The bound ends the walk round an empty endless loop, at its jump.
    for (size_t hops = 0; target != nullptr; ++hops) {
      const size_t at = positions.at(target->value);
      if (code.blocks[at].instructions.empty() && at + 1 < code.blocks.size()) {
        target->value = code.blocks[at + 1].label;
      } else if (is_lone_jump(code.blocks[at]) && hops < code.blocks.size()) {
        target->value = code.blocks[at].instructions[0].operands[0].value;
      } else {
        break;
      }
    }
  }
}

/// After thread_jumps(), so that no branch goes to an empty block.
void drop_idle_blocks(Code& code) {
  const auto next = successors(code);
  std::unordered_set<Label> reached;
  for (std::vector<size_t> pending{0}; !pending.empty();) {
    const size_t at = pending.back();
    pending.pop_back();
    if (reached.insert(code.blocks[at].label).second) {
      pending.insert(pending.end(), next[at].begin(), next[at].end());
    }
  }
  const Label entry = code.blocks.front().label;
  std::erase_if(code.blocks, [&](const Block& block) {
    return block.label != entry && (block.instructions.empty() || !reached.contains(block.label));
  });
}

/// Makes the branch go in exactly the other cases. A NaN rules that out for `<` and `<=`.
bool invert(Instruction& branch) {
  if (!info(branch.opcode).is_conditional_branch() ||
      (is_float(branch.type) && condition_of(branch.opcode).is_ordering)) {
    return false;
  }
  branch = branch.negated();
  return true;
}

bool shorten_branches(Code& code) {
  std::unordered_set<Label> targets;
  for (Block& block : code.blocks) {
    if (const Operand* target = branch_target(block)) {
      targets.insert(target->value);
    }
  }
  bool changed = false;
  for (size_t at = 0; at + 1 < code.blocks.size(); ++at) {
    Block& block = code.blocks[at];
    Block& next = code.blocks[at + 1];
    Operand* target = branch_target(block);
    if (target == nullptr) {
      continue;
    }
    if (target->value == next.label && !falls_through(block)) {
      block.instructions.pop_back();
      changed = true;
    } else if (at + 2 < code.blocks.size() && target->value == code.blocks[at + 2].label &&
               is_lone_jump(next) && !targets.contains(next.label) &&
               invert(block.instructions.back())) {
      *branch_target(block) = *branch_target(next);
      next.instructions.clear();
      changed = true;
    }
  }
  return changed;
}

}  // namespace

bool falls_through(const Block& block) {
  return block.instructions.empty() ||
         !info(block.instructions.back().opcode).has(Trait::never_falls_through);
}

Operand* branch_target(Block& block) {
  if (block.instructions.empty()) {
    return nullptr;
  }
  Instruction& last = block.instructions.back();
  return info(last.opcode).has(Trait::branches) ? &last.operands.back() : nullptr;
}

Operand* destination(Instruction& instruction) {
  return info(instruction.opcode).operands.starts_with('d') ? instruction.operands.data() : nullptr;
}

std::vector<std::vector<size_t>> successors(Code& code) {
  const auto positions = positions_of(code);
  std::vector<std::vector<size_t>> next(code.blocks.size());
  for (size_t at = 0; at < code.blocks.size(); ++at) {
    if (const Operand* target = branch_target(code.blocks[at])) {
      next[at].push_back(positions.at(target->value));
    }
    if (falls_through(code.blocks[at]) && at + 1 < code.blocks.size()) {
      next[at].push_back(at + 1);
    }
  }
  return next;
}

void straighten(Code& code) {
  do {
    thread_jumps(code);
    drop_idle_blocks(code);
  } while (shorten_branches(code));
}

void link(std::vector<Code> functions, Program& program) {
  std::unordered_map<Label, int64_t> indices;
  for (Code& code : functions) {
    for (Block& block : code.blocks) {
      indices[block.label] = std::ssize(program.instructions);
      std::ranges::move(block.instructions, std::back_inserter(program.instructions));
    }
  }
  std::unordered_map<int64_t, Register> numbers;
  const auto number_of = [&](int64_t reg) {
    return numbers.try_emplace(reg, numbers.size()).first->second;
  };
  for (Argument& argument : program.arguments) {
    argument.reg = number_of(argument.reg);
  }
  for (Instruction& instruction : program.instructions) {
    for_each_read(instruction, [&](Operand& read) { read.value = number_of(read.value); });
    if (Operand* written = destination(instruction)) {
      written->value = number_of(written->value);
    }
    for (Operand& operand : instruction.operands) {
      if (operand.kind == Operand::Kind::label) {
        operand.value = indices.at(operand.value);
      }
    }
  }
  program.register_count = numbers.size();
}

}  // namespace npusim::frontends
