#include "debug/explain/labels.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "files/comparison.h"
#include "isa/text.h"

namespace npusim::debug {
namespace {

bool has_word(std::string_view line, std::string_view word) {
  const auto is_in_word = [&](size_t at) {
    return at < line.size() && (is_letter(line[at]) || is_digit(line[at]) || line[at] == '_');
  };
  size_t at = line.find(word);
  while (at != std::string_view::npos && (is_in_word(at - 1) || is_in_word(at + word.size()))) {
    at = line.find(word, at + 1);
  }
  return at != std::string_view::npos;
}

/// Flat, unless the shape has the element.
std::string indexed(std::string_view name, int64_t index, const Shape& shape) {
  const bool has_it = std::ranges::all_of(shape, [](int64_t length) { return length > 0; }) &&
                      index >= 0 && index < element_count(shape);
  return std::string(name) + format_index(index, has_it ? shape : Shape{});
}

}  // namespace

bool is_assembly(const Program& program, uint32_t instruction) {
  return program.strings[program.instructions[instruction].location.file].ends_with(".s");
}

Labels::Labels(const Replay& replay) : replay_(replay) {
  for (const Instruction& instruction : program_.instructions) {
    if (info(instruction.opcode).has(Trait::names_variable) && instruction.operands.size() == 2 &&
        instruction.operands[1].kind == Operand::Kind::reg) {
      registers_.try_emplace(instruction.operands[1].value,
                             short_name(program_.strings[instruction.operands[0].value]));
    }
  }
  for (const Argument& argument : program_.arguments) {
    registers_.try_emplace(argument.reg, argument.name);
  }
  for (const auto& [reg, name] : program_.register_names) {
    registers_[reg] = '%' + name;
  }
}

const Variable* Labels::variable_at(const Event& event, const Accessed& operand, int64_t offset) {
  const std::string line = text_.line_of(event.issue.instruction);
  const Location& location = program_.instructions[event.issue.instruction].location;
  const Variable* best = nullptr;
  std::pair<bool, int64_t> best_rank;
  for (const Variable& variable : *event.variables) {
    const Instruction& setter = program_.instructions[variable.instruction];
    if (variable.shape.empty() || tag_of(variable.bits) - 1 != operand.own_buffer) {
      continue;
    }
    double bytes = size_of(setter.type);
    for (const int64_t length : variable.shape) {
      bytes *= length > 0 ? static_cast<double>(length) : HUGE_VAL;
    }
    const int64_t into = offset - offset_of(variable.bits);
    const std::string& name = name_of(program_, variable);
    const bool is_in_reach =
        name != short_name(name) ||
        std::ranges::any_of(replay_.statements.path(event.issue.instruction), [&](uint32_t call) {
          return replay_.statements[call].location.caller == setter.location.caller;
        });
    const std::pair rank(is_in_reach && has_word(line, short_name(name)), -into);
    if (into >= 0 && static_cast<double>(into) < bytes &&
        (rank.first || setter.location.caller == location.caller) &&
        (best == nullptr || rank > best_rank ||
         (rank == best_rank && variable.set_at > best->set_at))) {
      best = &variable;
      best_rank = rank;
    }
  }
  return best;
}

std::string Labels::element(const Event& event, const Accessed& operand, int64_t position,
                            DType type) {
  if (operand.is_scalar()) {
    const auto named = registers_.find(operand.scalar.value);
    return operand.is_constant()       ? ""
           : named != registers_.end() ? named->second
           : is_assembly(program_, event.issue.instruction)
               ? fmt::format("r{}", operand.scalar.value)
               : "";
  }
  const Buffer& buffer = program_.buffers[operand.buffer];
  const int64_t size = size_of(type);
  const bool is_as_declared = size == size_of(buffer.type);
  if (buffer.is_tensor()) {
    return indexed(buffer.name, position / size,
                   is_as_declared ? replay_.shapes[operand.buffer].value_or(Shape{}) : Shape{});
  }
  // A graph puts the layer's name first, which a step shows anyway.
  const std::string name =
      buffer.name.substr(program_.launches.empty() ? 0 : buffer.name.rfind('.') + 1);
  const int64_t offset = position - operand.buffer_start;
  if (const Memory& memory = replay_.chip.memories[operand.view.memory]; memory.lanes > 1) {
    const int64_t in_lane = position % memory.bytes - operand.buffer_start;
    return is_as_declared
               ? fmt::format("{}[lane {}, {}]", name, position / memory.bytes, in_lane / size)
               : fmt::format("{}[lane {}, byte {}]", name, position / memory.bytes, in_lane);
  }
  if (const Variable* variable = variable_at(event, operand, offset)) {
    const bool is_as_set = size == size_of(program_.instructions[variable->instruction].type);
    return indexed(short_name(name_of(program_, *variable)),
                   (offset - offset_of(variable->bits)) / size,
                   is_as_set ? Shape(variable->shape.begin(), variable->shape.end()) : Shape{});
  }
  return indexed(name, offset / size, is_as_declared ? buffer.shape.value_or(Shape{}) : Shape{});
}

LineId Labels::head_of(const Statements::Loop& loop) {
  const Statements& statements = replay_.statements;
  // A counter is stepped at the loop's end, after any inner loop.
  for (uint32_t index = loop.branch;
       index-- > loop.target &&
       std::ranges::count(statements.loops(), index, &Statements::Loop::branch) == 0;) {
    if (info(program_.instructions[index].opcode).has(Trait::names_variable) &&
        has_word(text_.line_of(index).substr(0, 4), "for")) {
      return statements.line(index);
    }
  }
  return statements.line(loop.branch);
}

std::vector<Element> Labels::loop_variables(const Event& event) {
  const Statements& statements = replay_.statements;
  std::set<LineId> lines;
  for (const Statements::Loop& loop : statements.loops()) {
    if (loop.target <= event.issue.instruction && event.issue.instruction <= loop.branch) {
      lines.insert({head_of(loop), statements.line(loop.branch)});
    }
  }
  std::vector<const Variable*> found;
  for (const Variable& variable : *event.variables) {
    if (variable.shape.empty() && lines.contains(statements.line(variable.instruction)) &&
        name_of(program_, variable).find_first_of(".>") == std::string::npos) {
      found.push_back(&variable);
    }
  }
  std::ranges::sort(found, {}, &Variable::set_at);
  std::vector<Element> variables;
  for (const Variable* variable : found) {
    variables.push_back({name_of(program_, *variable),
                         program_.instructions[variable->instruction].type, variable->bits,
                         variable->is_defined});
  }
  return variables;
}

}  // namespace npusim::debug
