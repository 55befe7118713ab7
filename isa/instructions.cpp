#include "isa/instructions.h"

#include <algorithm>
#include <string>
#include <vector>

#include "isa/errors.h"

namespace npusim {
namespace {

template <class Table, class Row>
const Row& find_row(const Table& table, std::string_view Row::* key, std::string_view what,
                    std::string_view name) {
  if (const auto* row = std::ranges::find(table, name, key); row != table.end()) {
    return *row;
  }
  std::vector<std::string> valid(table.size());
  std::ranges::transform(table, valid.begin(), key);
  throw InputError(unknown_name(what, name, valid));
}

}  // namespace

bool InstructionInfo::takes(Field field) const {
  if (!is_operation()) {
    return false;
  }
  switch (field) {
    case Field::type: return types != kUntyped;
    case Field::source_type: return has_source_type();
    case Field::rounding: return has(Trait::rounds);
    case Field::count:
    case Field::shape:
    case Field::stride0:
    case Field::strided: return true;
    case Field::stride1: return memory_operands() > 1;
    case Field::stride2: return memory_operands() > 2;
    case Field::stride3: return memory_operands() > 3;
    default: return settings.contains(field);
  }
}

Opcode parse_opcode(std::string_view mnemonic) {
  return find_row(kInstructions, &InstructionInfo::mnemonic, "instruction", mnemonic).opcode;
}

Field parse_field(std::string_view name) {
  return find_row(kFields, &FieldInfo::name, "setting", name).field;
}

std::string_view name_of(Form form) {
  constexpr std::array<std::string_view, 3> kNames{"block", "flat", "tensor"};
  return kNames.at(static_cast<size_t>(form));
}

}  // namespace npusim
