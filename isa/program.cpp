#include "isa/program.h"

#include <fmt/format.h>

#include <algorithm>

namespace npusim {

const Setting* Instruction::find(Field field) const {
  const auto setting = std::ranges::find(settings, field, &Setting::field);
  return setting == settings.end() ? nullptr : &*setting;
}

void Instruction::negate() {
  const Condition& condition = condition_of(opcode);
  opcode = condition.opposite;
  if (condition.is_ordering) {
    std::swap(operands[0], operands[1]);
  }
}

Form Instruction::form() const {
  if (find(Field::shape) != nullptr) {
    return Form::tensor;
  }
  return find(Field::count) != nullptr ? Form::flat : Form::block;
}

StringId Program::intern(const std::string& text) {
  const auto [entry, is_new] = string_ids.try_emplace(text, strings.size());
  if (is_new) {
    strings.push_back(text);
  }
  return entry->second;
}

std::optional<BufferId> Program::find_buffer(std::string_view buffer_name) const {
  const auto buffer = std::ranges::find(buffers, buffer_name, &Buffer::name);
  if (buffer == buffers.end()) {
    return std::nullopt;
  }
  return static_cast<BufferId>(buffer - buffers.begin());
}

std::string Program::describe(const Location& location) const {
  return fmt::format("{}:{}", location.file == 0 ? name : strings.at(location.file), location.line);
}

}  // namespace npusim
