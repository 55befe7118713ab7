#include "sim/ops/values/elementwise.h"

#include <algorithm>

#include "isa/numbers.h"
#include "sim/ops/values/directed.h"
#include "sim/ops/values/finders.h"

namespace npusim {
namespace {

/// Kernels must often give a scale, and nearly always give 1.
int64_t convert_scaled(const ElementRun& run) {
  const Operation& operation = *run.operation;
  const ElementFunction direct =
      conversion_scale(operation) == 1 ? find_conversion(operation) : find_small_scaled(run);
  return (direct != nullptr ? direct : find_wide(operation))(run);
}

}  // namespace

double conversion_scale(const Operation& operation) {
  if (operation.opcode == Opcode::vconv) {
    const int64_t power = std::clamp<int64_t>(operation.operands.get(Field::exponent, 0), -64, 64);
    return std::bit_cast<double>((1023 + power) << 52);
  }
  const uint64_t bits = operation.operands[2];
  switch (operation.type) {
    case DType::f16: return widen(from_register<Float16>(bits));
    case DType::bf16: return widen(from_register<BFloat16>(bits));
    default: return from_register<float>(bits);
  }
}

ElementFunction find_element_function(const Operation& operation) {
  const Opcode opcode = operation.opcode;
  if (!contains(info(opcode).types, operation.type) || operation.source_type == DType::f64) {
    return nullptr;
  }
  if (opcode == Opcode::vconv_scaled ||
      (opcode == Opcode::vconv && operation.operands.has(Field::exponent))) {
    return find_wide(operation) != nullptr ? convert_scaled : nullptr;
  }
  if (opcode == Opcode::vconv) {
    const ElementFunction direct = find_conversion(operation);
    return direct != nullptr ? direct : find_wide(operation);
  }
  if (operation.rounding != Rounding::even && is_float(operation.type) &&
      opcode != Opcode::vround) {
    if (operation.operands.has(Field::clamp)) {
      return nullptr;
    }
    const ElementFunction direct = find_directed(operation);
    return direct != nullptr ? direct : find_wide(operation);
  }
  for (const auto find : {find_arithmetic, find_logic, find_transcendental}) {
    if (const ElementFunction function = find(operation)) {
      return function;
    }
  }
  return nullptr;
}

}  // namespace npusim
