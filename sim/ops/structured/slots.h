#pragma once

// Block form as an array with a *slot* for every lane of every repeat, enabled or not.

#include "sim/view/operation.h"

namespace npusim::structured {

constexpr int64_t kBlocksPerRepeat = 8;

inline int64_t slot_count(const Operation& operation) {
  return operation.repeats * operation.lanes;
}
inline bool is_unmasked(const Operation& operation) {
  return operation.elements == slot_count(operation);
}

/// Only the repeats and mask of an operation with one lane for each `size` of these, enabled if any
/// of them is.
Operation group_lanes(const Operation& operation, int64_t size);
int first_enabled_lane(const Operation& operation);

/// Gives a view the enabled lanes of repeats whose lanes lie side by side, `step` repeats apart.
void add_packed_pieces(View& view, const Operation& lanes, int64_t step);

/// The enabled slots, in the order that a view of these lanes with this block stride has.
View view_of_slots(const Operation& lanes, int element_bytes, int64_t block_stride,
                   const std::byte* slots);

}  // namespace npusim::structured
