// The scalar unit's cache is coherent with neither DMA nor other cores. A tensor that they share
// with it therefore never stays in that cache.

#include <algorithm>
#include <utility>
#include <vector>

#include "isa/builder/tree.h"

namespace npusim::lowering {
namespace {

void add_flushes(Sequence& sequence, const std::vector<bool>& is_shared, Program& program) {
  Sequence out;
  out.reserve(sequence.size());
  for (Node& node : sequence) {
    add_flushes(node.body, is_shared, program);
    add_flushes(node.other, is_shared, program);
    const InstructionInfo& row = info(node.instruction.opcode);
    if (!row.is_scalar_access() || std::ranges::none_of(node.touches, [&](const Touch& touch) {
          return touch.buffer && is_shared[*touch.buffer];
        })) {
      out.push_back(std::move(node));
      continue;
    }
    const Operand* parts = &node.instruction.operands[row.has(Trait::loads) ? 1 : 0];
    const Operand address = Operand::reg(program.register_count++);
    const Location location = node.instruction.location;
    out.push_back(instruction_node(Opcode::add, {address, parts[0], parts[1]}, location));
    out.push_back(std::move(node));
    out.push_back(instruction_node(Opcode::dcache_flush, {address}, location));
  }
  sequence = std::move(out);
}

}  // namespace

void bypass_data_cache(Tree& tree, const Chip& chip) {
  if (!chip.has_data_cache()) {
    return;
  }
  const std::vector<Buffer>& buffers = tree.program.buffers;
  std::vector<bool> is_written(buffers.size());
  std::vector<bool> is_transferred(buffers.size());
  bool joins_cores = false;
  for_each_node(tree.root, [&](const Node& node) {
    const InstructionInfo& row = info(node.instruction.opcode);
    joins_cores = joins_cores || row.has(Trait::joins_cores);
    for (const Touch& touch : node.touches) {
      if (touch.buffer && buffers[*touch.buffer].is_tensor()) {
        is_written[*touch.buffer] = is_written[*touch.buffer] || touch.writes;
        is_transferred[*touch.buffer] = is_transferred[*touch.buffer] || row.is_operation();
      }
    }
  });
  std::vector<bool> is_shared(buffers.size());
  for (BufferId id = 0; id < buffers.size(); ++id) {
    is_shared[id] = is_written[id] && (is_transferred[id] || joins_cores);
  }
  if (std::ranges::count(is_shared, true) != 0) {
    add_flushes(tree.root, is_shared, tree.program);
  }
}

}  // namespace npusim::lowering
