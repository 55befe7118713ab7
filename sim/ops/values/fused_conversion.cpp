// Arithmetic that converts its result: two element-wise steps in one instruction.

#include <algorithm>
#include <array>

#include "sim/ops/elementwise.h"
#include "sim/ops/structured/family.h"

namespace npusim {
namespace {

int64_t compute_and_convert(const ElementRun& run) {
  const Operation& operation = *run.operation;
  const Opcode opcode = operation.opcode == Opcode::vaddrelu_conv   ? Opcode::vaddrelu
                        : operation.opcode == Opcode::vsubrelu_conv ? Opcode::vsubrelu
                                                                    : Opcode::vmul;
  const DType wide = operation.source_type;
  const structured::ElementStep compute(operation, opcode, wide, wide);
  const structured::ElementStep convert(operation, Opcode::vconv, operation.type, wide);
  constexpr int64_t kBatch = 1024;
  std::array<std::byte, kBatch * sizeof(float)> results{};
  int64_t first_overflow = kNoOverflow;
  for (int64_t first = 0; first < static_cast<int64_t>(run.count); first += kBatch) {
    const int64_t count = std::min(kBatch, static_cast<int64_t>(run.count) - first);
    const int64_t offset = first * size_of(wide);
    compute(results.data(), run.sources[0] + offset, run.sources[1] + offset, count);
    const int64_t overflow =
        convert(run.destination + first * size_of(operation.type), results.data(), nullptr, count);
    if (overflow != kNoOverflow && first_overflow == kNoOverflow) {
      first_overflow = first + overflow;
    }
  }
  return first_overflow;
}

ElementFunction find_fused(const Operation& operation) {
  const DType from = operation.source_type;
  const bool narrows =
      operation.type == DType::f16 ? from == DType::f32 : from == DType::f16 || from == DType::i16;
  return narrows ? each_row<compute_and_convert> : nullptr;
}

}  // namespace

const OperationFamily families::kFusedConversion = elementwise_family(find_fused);

}  // namespace npusim
