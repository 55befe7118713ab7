#pragma once

// The values of element-wise instructions over contiguous runs.

#include <array>
#include <cstddef>
#include <cstdint>

#include "sim/view/pieces.h"

namespace npusim {

/// Pointers need no alignment, and nothing outside the `count` elements is touched. The
/// destination may be a source exactly, and a converting run may overlap its source in any way
/// that is safe when elements are taken in ascending order.
struct ElementRun {
  std::byte* destination = nullptr;
  std::array<const std::byte*, 3> sources{};
  size_t count = 0;
  /// For scalar operands, the rounding mode and other settings.
  const Operation* operation = nullptr;
  /// If not null, there are so many runs, to be taken in order. The destination's stride is first.
  const JointPiece::Axis* rows = nullptr;
};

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
