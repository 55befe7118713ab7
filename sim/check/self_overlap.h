#pragma once

// An instruction that writes bytes which it also reads.

#include "sim/reporter.h"
#include "sim/view/walk.h"

namespace npusim {

/// A quick test: if false, the two share no byte.
inline bool may_share_bytes(const View& a, const View& b) {
  if (a.buffer->region != b.buffer->region || !positions_of(a).meets(positions_of(b))) {
    return false;
  }
  const int64_t lane = a.buffer->lane_bytes;
  return lane == 0 || Range{a.lane_low, a.lane_high}
                          .shifted(a.position % lane)
                          .meets(Range{b.lane_low, b.lane_high}.shifted(b.position % lane));
}

/// Reports a race unless the views overlap only as the operation's `overlap` allows, and sets its
/// `order`.
void check_self_overlap(const Chip& chip, Operation& operation, Reporter& reporter);

}  // namespace npusim
