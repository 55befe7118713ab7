#pragma once

// Which instructions read each setting. validate() refuses one that would have no effect.

#include <optional>

#include "isa/instructions.h"

namespace npusim {

struct SettingRule {
  /// The only form that it belongs to, if any.
  std::optional<Form> form{};
  /// Whether it has one value for each memory operand, or for each of four axes.
  bool by_operand = false;
  bool by_axis = false;
};

SettingRule rule_of(Field field);
/// Whether the row reads the setting, given that the form suits its rule.
bool takes_setting(const InstructionInfo& row, Form form, Field field);
/// Whether the row takes a rounding mode other than the default.
bool takes_rounding(const InstructionInfo& row);

}  // namespace npusim
