#include "isa/builder/tree.h"

#include <fmt/format.h>

#include <iterator>

namespace npusim::lowering {

BufferId Tree::add_buffer(Buffer buffer, const Storage& details) {
  const std::string wanted = buffer.name;
  while (!names_.try_emplace(buffer.name, 0).second) {
    buffer.name = fmt::format("{}_{}", wanted, ++names_[wanted]);
  }
  program.buffers.push_back(std::move(buffer));
  storage.push_back(details);
  return static_cast<BufferId>(storage.size() - 1);
}

Operand Tree::text(std::string_view text) {
  return Operand::string(program.intern(std::string(text)));
}

Node Tree::barrier_all(const Location& location) {
  return instruction_node(Opcode::barrier, {text("all")}, location);
}

Node instruction_node(Opcode opcode, std::vector<Operand> operands, const Location& location) {
  return {.instruction = {.opcode = opcode, .operands = std::move(operands), .location = location}};
}

Node leave_node(Label label, const Location& location) {
  Node node = instruction_node(Opcode::jump, {}, location);
  node.kind = Node::Kind::leave;
  node.label = label;
  return node;
}

void append(Sequence& to, Sequence from) {
  to.insert(to.end(), std::make_move_iterator(from.begin()), std::make_move_iterator(from.end()));
}

}  // namespace npusim::lowering
