#include "sim/ops/structured/family.h"

#include <algorithm>
#include <cstring>

namespace npusim::structured {

int64_t run_move(Arrays& arrays) {
  std::byte* const destination = arrays.write(0);
  const View& source = arrays.operation.views[1];
  if (arrays.tracing()) {
    std::memcpy(destination, arrays.read(1), source.elements * source.element_bytes);
  } else {
    gather(source, destination);
  }
  return kNoOverflow;
}

ElementStep::ElementStep(const Operation& whole, Opcode opcode, DType type, DType source_type,
                         Rounding rounding)
    : operation_{.operands = whole.operands,
                 .opcode = opcode,
                 .type = type,
                 .source_type = source_type,
                 .rounding = rounding,
                 .saturate = whole.saturate,
                 .made_not_finite = whole.made_not_finite},
      function_(find_element_function(operation_)) {}

void mark_groups(const std::byte* marks, int64_t groups, int64_t group_bytes, std::byte* results,
                 int64_t result_bytes) {
  for (int64_t i = 0; i < groups; ++i) {
    const bool marked = std::any_of(marks + i * group_bytes, marks + (i + 1) * group_bytes,
                                    [](std::byte mark) { return mark != std::byte{}; });
    std::fill_n(results + i * result_bytes, result_bytes, marked ? kMarked : std::byte{});
  }
}

}  // namespace npusim::structured
