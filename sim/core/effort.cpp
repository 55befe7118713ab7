#include "sim/core/effort.h"

namespace npusim::effort {

int64_t of(const Instruction& instruction) {
  const InstructionInfo& row = info(instruction.opcode);
  if (row.has(Trait::prints) || row.has(Trait::joins_cores)) {
    return 2000;
  }
  if (row.is_operation() || row.has(Trait::uses_buffers)) {
    return 80;
  }
  if (row.family == Family::sync || row.cost == CostClass::library) {
    return 20;
  }
  return row.cost == CostClass::divide || is_float(instruction.type) ? 3 : 1;
}

int64_t of(const Operation& operation) {
  const InstructionInfo& row = info(operation.opcode);
  int64_t for_256_bytes = row.has(Trait::copies) || row.has(Trait::elementwise) ? 8 : 256;
  if (row.cost == CostClass::vector_transcendental || row.cost == CostClass::vector_divide) {
    for_256_bytes = 256;
  } else if (row.cost == CostClass::vector_sort || row.cost == CostClass::vector_gather) {
    for_256_bytes = 1024;
  } else if (row.has(Trait::on_matrices)) {
    for_256_bytes = 16;
  }
  int64_t total = 0;
  for (const View& view : operation.views) {
    total += view.elements * view.element_bytes * for_256_bytes / 256;
    for (const Span& span : view.spans) {
      total += 8 * span.count;
    }
  }
  return total;
}

}  // namespace npusim::effort
