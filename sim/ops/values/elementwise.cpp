#include "sim/ops/values/elementwise.h"

#include "sim/ops/family.h"
#include "sim/ops/values/directed.h"
#include "sim/ops/values/wide.h"

namespace npusim {
ElementFunction find_element_function(const Operation& operation) {
  const InstructionInfo& row = info(operation.opcode);
  if (!contains(row.types, operation.type) || operation.source_type == DType::f64) {
    return nullptr;
  }
  if (operation.rounding == Rounding::even || !is_float(operation.type) ||
      row.has(Trait::converts)) {
    return family_of(operation.opcode).find_function(operation);
  }
  if (operation.operands.has(Field::clamp)) {
    return nullptr;
  }
  const ElementFunction direct = find_directed(operation);
  return direct != nullptr ? direct : find_wide(operation);
}

}  // namespace npusim
