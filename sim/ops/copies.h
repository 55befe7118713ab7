#pragma once

// Copying through strided views.

#include <cstddef>
#include <vector>

#include "sim/view/walk.h"

namespace npusim {

/// Copies a view's elements to or from a dense array, in the view's order. A view without a buffer
/// needs only `host`, `element_bytes` and `pieces`.
void gather(const View& view, std::byte* dense);
void scatter(const View& view, const std::byte* dense);

/// Copies the elements of slot 1 of the piece to slot 0, which coincides with it or lies apart.
void copy_piece(JointPiece piece, int64_t element_bytes, std::byte* to, const std::byte* from);
/// Copies the second view to the first. Their pieces have the same counts.
void copy_views(const Operation& operation, std::vector<std::byte>& scratch);

}  // namespace npusim
