#pragma once

// The values of element-wise instructions over contiguous runs.

#include <cstddef>
#include <cstdint>

#include "sim/view/element_run.h"

namespace npusim {

constexpr int64_t kNoOverflow = -1;

/// Returns the first element at which finite float operands overflowed, or kNoOverflow.
using ElementFunction = int64_t (*)(const ElementRun& run);

/// The ElementFunction that calls `kRow`, which ignores `rows`, for each of them.
template <ElementFunction kRow>
int64_t each_row(const ElementRun& run) {
  ElementRun row{run.destination, run.sources, run.count, run.operation};
  int64_t overflow = kRow(row);
  for (int64_t index = 1; run.rows != nullptr && index < run.rows->count; ++index) {
    row.destination += run.rows->stride[0];
    for (size_t slot = 0; slot < row.sources.size(); ++slot) {
      row.sources[slot] += run.rows->stride[slot + 1];
    }
    if (const int64_t first = kRow(row); first != kNoOverflow && overflow == kNoOverflow) {
      overflow = index * static_cast<int64_t>(run.count) + first;
    }
  }
  return overflow;
}

/// Null if npusim lacks the operation's combination of types. It depends on no scalar operand.
ElementFunction find_element_function(const Operation& operation);

}  // namespace npusim
