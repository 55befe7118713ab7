#include "sim/execute/values/elementwise.h"

#include "sim/execute/values/finders.h"

namespace npusim {

ElementFunction find_element_function(const Operation& operation) {
  const Opcode opcode = operation.opcode;
  if (!contains(info(opcode).types, operation.type) || operation.source_type == DType::f64) {
    return nullptr;
  }
  if (opcode == Opcode::vconv || opcode == Opcode::vconv_scaled) {
    const ElementFunction direct = find_conversion(operation);
    return direct != nullptr ? direct : find_wide(operation);
  }
  if (operation.rounding != Rounding::even && is_float(operation.type) &&
      opcode != Opcode::vround) {
    return find_wide(operation);
  }
  for (const auto find : {find_arithmetic, find_logic, find_transcendental}) {
    if (const ElementFunction function = find(operation)) {
      return function;
    }
  }
  return nullptr;
}

}  // namespace npusim
