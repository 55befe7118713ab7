#pragma once

#include <array>
#include <cstddef>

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

}  // namespace npusim
