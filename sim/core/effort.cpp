#include "sim/core/effort.h"

namespace npusim::effort {

int64_t of(const Instruction& instruction) {
  const InstructionInfo& row = info(instruction.opcode);
  if (row.has(Trait::prints) || row.has(Trait::joins_cores)) {
    return 1000;
  }
  if (row.is_operation()) {
    return 80;
  }
  if (row.family == Family::sync || row.cost == CostClass::library) {
    return 20;
  }
  return row.cost == CostClass::divide || is_float(instruction.type) ? 3 : 1;
}

int64_t of(const Operation& operation) {
  const InstructionInfo& row = info(operation.opcode);
  const bool is_slow =
      row.cost == CostClass::vector_transcendental || row.cost == CostClass::vector_divide;
  const int64_t bytes_a_nanosecond = row.has(Trait::copies)         ? 32
                                     : !row.has(Trait::elementwise) ? 1
                                     : is_slow                      ? 4
                                                                    : 32;
  int64_t total = 0;
  for (const View& view : operation.views) {
    total += view.elements * view.element_bytes / bytes_a_nanosecond;
    for (const Span& span : view.spans) {
      total += 4 * span.count;
    }
  }
  return total;
}

}  // namespace npusim::effort
