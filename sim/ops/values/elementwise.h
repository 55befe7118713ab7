#pragma once

// The values of element-wise instructions over contiguous runs.

#include <array>
#include <cstddef>
#include <cstdint>

#include "sim/view/operation.h"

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
};

constexpr int64_t kNoOverflow = -1;

/// Returns the first element at which finite float operands overflowed, or kNoOverflow.
using ElementFunction = int64_t (*)(const ElementRun& run);

/// Null if npusim lacks the operation's combination of types. It depends on no scalar operand.
ElementFunction find_element_function(const Operation& operation);

}  // namespace npusim
