#include "api/advice/auto_sync.h"

#include <algorithm>
#include <string>
#include <string_view>

#include "isa/edit/addresses.h"

namespace npusim::api::advice {

AutoSync::AutoSync(const Trials& trials)
    : trials_(trials), nodes_(trials.program.instructions.size() + 1) {
  const Program& program = trials.program;
  for (uint32_t at = 0; at < program.instructions.size(); ++at) {
    const Instruction& instruction = program.instructions[at];
    const auto link = [&](int64_t to) {
      nodes_[at].later.push_back(to);
      nodes_[to].earlier.push_back(at);
    };
    if (!info(instruction.opcode).has(Trait::never_falls_through)) {
      link(at + 1);
    }
    if (info(instruction.opcode).has(Trait::branches)) {
      link(instruction.operands.back().value);
    }
    nodes_[at].orders = orders_of(instruction);
  }
  // The addresses of a queue's buffers all come from that of its first.
  for (BufferId id = 0, count = 0; id < program.buffers.size(); ++id) {
    const Buffer& buffer = program.buffers[id];
    if (buffer.role != Buffer::Role::scoped || id == 0 ||
        buffer.location != program.buffers[id - 1].location) {
      add_uses(Operand::address(id), uint64_t{1} << count++ % 64);
    }
  }
}

void AutoSync::add_uses(Operand buffer, uint64_t bit) {
  const edit::DerivedAddresses own(trials_.program, buffer);
  for (uint32_t at = 0; at < trials_.program.instructions.size(); ++at) {
    const Instruction& instruction = trials_.program.instructions[at];
    const InstructionInfo& row = info(instruction.opcode);
    Uses& uses = nodes_[at].uses;
    if (own.scalar_access(instruction)) {
      (row.has(Trait::stores) ? uses.written : uses.read) |= bit;
    }
    for (size_t slot = 0; row.is_operation() && slot < row.operands.size(); ++slot) {
      const char letter = row.operands[slot];
      if (is_memory_operand(letter) && own.includes(instruction.operands[slot])) {
        (letter == 'W' || letter == 'M' ? uses.written : uses.read) |= bit;
      }
    }
  }
}

std::set<Order> AutoSync::orders_of(const Instruction& instruction) const {
  const auto word = [&](size_t operand) -> const std::string& {
    return trials_.program.strings[instruction.operands[operand].value];
  };
  const InstructionInfo& row = info(instruction.opcode);
  std::set<Order> orders;
  if (row.has(Trait::awaits_pipes) && word(0) == "all") {
    for (size_t pipe = 1; pipe < trials_.chip.pipes.size(); ++pipe) {
      orders.emplace(kScalarPipe, pipe);
      orders.emplace(pipe, kScalarPipe);
    }
  } else if (row.has(Trait::awaits_pipes) && word(0) == "v") {
    orders.emplace(vector_pipe_, vector_pipe_);
  } else if (row.has(Trait::waits_for_flag) && (word(0) == "s" || word(1) == "s")) {
    orders.emplace(trials_.chip.pipe_id(word(0)), trials_.chip.pipe_id(word(1)));
  }
  if (orders.contains({vector_pipe_, kScalarPipe})) {
    orders.emplace(vector_pipe_, vector_pipe_);
  }
  return orders;
}

auto AutoSync::uses_around(uint32_t at, std::vector<uint32_t> Node::* direction, PipeId pipe,
                           Order order) const -> Uses {
  Uses uses;
  std::vector<bool> is_seen(nodes_.size());
  is_seen.back() = true;
  for (std::vector<uint32_t> open = nodes_[at].*direction; !open.empty();) {
    const uint32_t next = open.back();
    open.pop_back();
    const Node& node = nodes_[next];
    if (is_seen[next] || node.orders.contains(order)) {
      continue;
    }
    is_seen[next] = true;
    if (trials_.executions[next] > 0 && trials_.timing.instructions[next].pipe == pipe) {
      uses = {uses.read | node.uses.read, uses.written | node.uses.written};
    }
    open.insert(open.end(), (node.*direction).begin(), (node.*direction).end());
  }
  return uses;
}

std::set<Order> AutoSync::remove(uint32_t at) {
  std::set<Order> kept;
  for (const Order& order : nodes_[at].orders) {
    const Uses before = uses_around(at, &Node::earlier, order.first, order);
    const Uses after = uses_around(at, &Node::later, order.second, order);
    if (((before.written & (after.read | after.written)) | (before.read & after.written)) != 0) {
      kept.insert(order);
    }
  }
  // A barrier on V costs nothing beside a wait of the scalar unit, so the compiler may add it.
  if (std::exchange(nodes_[at].orders, kept).size() > 1) {
    kept.erase({vector_pipe_, vector_pipe_});
  }
  return kept;
}

}  // namespace npusim::api::advice
