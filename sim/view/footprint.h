#pragma once

#include "sim/view/operation.h"

namespace npusim {

/// The most bytes that one operand may cover, counting those that it visits again.
constexpr int64_t kLargestOperandBytes = int64_t{1} << 32;

/// Fills the members of a view that derive from its pieces. `lane_bytes` is 0 in a memory without
/// lanes. False if the view is too large to simulate.
bool derive_footprint(View& view, int64_t lane_bytes);

}  // namespace npusim
