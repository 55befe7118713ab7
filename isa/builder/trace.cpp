#include "isa/builder/trace.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "isa/errors.h"

namespace npusim {
namespace {

using lowering::Node;

/// The compiler spells every file of the project as it does this one.
std::string_view project_relative(std::string_view file) {
  std::string_view root = std::source_location::current().file_name();
  root.remove_suffix(std::string_view("isa/builder/trace.cpp").size());
  return file.starts_with(root) ? file.substr(root.size()) : file;
}

}  // namespace

void Builder::Trace::locate(const Where& where) {
  if (!location_is_given) {
    location.file = tree.program.intern(std::string(project_relative(where.location.file_name())));
    location.line = where.location.line();
  }
}

void Builder::Trace::fail(const std::string& message) const {
  throw InputError(fmt::format("{}: {}", tree.program.describe(location), message));
}

Value Builder::Trace::value_of(const Operand& operand, DType type) const {
  Value value = Value::constant(type, 0);
  value.operand = operand;
  value.builder = &builder;
  return value;
}

Value Builder::Trace::new_register(DType type, size_t depth) {
  registers.resize(tree.program.register_count + 1);
  registers.back().depth = depth;
  return value_of(Operand::reg(tree.program.register_count++), type);
}

bool Builder::Trace::is_variable(const Operand& operand) const {
  return operand.kind == Operand::Kind::reg && registers[operand.value].is_variable;
}

Value Builder::Trace::compute(Opcode opcode, const Types& types, DType result,
                              const std::vector<Value>& inputs) {
  Expression expression{static_cast<int>(opcode) << 24 | static_cast<int>(types.type) << 16 |
                        static_cast<int>(types.source_type) << 8 |
                        static_cast<int>(types.rounding)};
  std::vector<Operand> operands(1);
  bool is_stable = !info(opcode).has(Trait::reads_state);
  size_t needed = 0;
  for (const Value& input : inputs) {
    require_live(input);
    expression.at(2 * operands.size() - 1) = static_cast<int>(input.operand.kind);
    expression.at(2 * operands.size()) = input.operand.value;
    operands.push_back(input.operand);
    is_stable = is_stable && !is_variable(input.operand);
    if (input.operand.kind == Operand::Kind::reg) {
      needed = std::max(needed, registers[input.operand.value].depth);
    } else if (input.buffer) {
      needed = std::max(needed, buffer_depths[*input.buffer]);
    }
  }
  if (const auto found = expressions.find(expression); found != expressions.end()) {
    return value_of(Operand::reg(found->second), result);
  }

  const bool may_trap = info(opcode).has(Trait::divides) && inputs[1].known().value_or(0) == 0;
  size_t depth = frames.size() - 1;
  while (is_stable && !may_trap && depth > needed &&
         frames[depth].node.kind != Node::Kind::branch) {
    --depth;
  }
  const Value value = new_register(result, depth);
  if (info(opcode).has(Trait::compares) && !is_float(types.type)) {
    registers.back().branch = {.opcode = condition_of(opcode).branch,
                               .type = types.type,
                               .operands = {operands[1], operands[2]}};
  }
  operands[0] = value.operand;
  frames[depth].code().push_back({.instruction = {.opcode = opcode,
                                                  .type = types.type,
                                                  .source_type = types.source_type,
                                                  .rounding = types.rounding,
                                                  .operands = std::move(operands),
                                                  .location = location}});
  if (is_stable) {
    expressions.emplace(expression, static_cast<Register>(value.operand.value));
    frames[depth].expressions.push_back(expression);
  }
  return value;
}

Value Builder::Trace::snapshot(const Value& value) {
  if (!is_variable(value.operand)) {
    return value;
  }
  Value copy = compute(Opcode::mov, DType::i64, value.type, {value});
  copy.buffer = value.buffer;
  return copy;
}

void Builder::Trace::require_live(const Value& value) const {
  if (value.builder != nullptr && value.builder != &builder) {
    fail("this value belongs to another builder");
  }
  if (value.buffer && buffer_depths.at(*value.buffer) == kDead) {
    fail(fmt::format("buffer '{}' is used after the end of its scope",
                     tree.program.buffers[*value.buffer].name));
  }
}

Instruction Builder::Trace::condition(const Value& value) {
  const Value truth = is_float(value.type) ? value != 0 : value;
  Instruction test{.opcode = Opcode::bne, .operands = {truth.operand, Operand::immediate(0)}};
  if (truth.operand.kind == Operand::Kind::reg && registers[truth.operand.value].branch) {
    // The branch can compare by itself unless a variable may have changed meanwhile.
    const Instruction& fused = *registers[truth.operand.value].branch;
    const lowering::Sequence& code = frames.back().code();
    const bool is_fresh = !code.empty() &&
                          info(code.back().instruction.opcode).has(Trait::compares) &&
                          code.back().instruction.operands[0] == truth.operand;
    if (is_fresh || !(is_variable(fused.operands[0]) || is_variable(fused.operands[1]))) {
      test = fused;
    }
  }
  test.location = location;
  return test;
}

Builder::Trace::Frame& Builder::Trace::open(Node::Kind kind) {
  // The passes recurse once for each level.
  constexpr size_t kDeepest = 256;
  if (frames.size() > kDeepest) {
    fail(fmt::format("loops, branches and scopes are nested more than {} deep", kDeepest));
  }
  frames.push_back(
      {.node = {.kind = kind, .instruction = {.opcode = Opcode::jump, .location = location}}});
  return frames.back();
}

void Builder::Trace::forget() {
  Frame& frame = frames.back();
  for (const Expression& expression : std::exchange(frame.expressions, {})) {
    expressions.erase(expression);
  }
  for (const BufferId buffer : std::exchange(frame.buffers, {})) {
    buffer_depths[buffer] = kDead;
  }
}

}  // namespace npusim
