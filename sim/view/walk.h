#pragma once

// Walking strided views.

#include "sim/memory/buffer_table.h"
#include "sim/view/pieces.h"

namespace npusim {

/// The bounds of a sealed view in its region.
inline Range positions_of(const View& view) {
  return {view.position + view.low, view.position + view.high};
}
inline void note_strips(const View& written, bool are_strips) {
  written.buffer->region->strips.note(positions_of(written), are_strips);
}
inline bool holds_strips(const View& view) {
  return view.buffer->region->strips.at(view.position + view.low);
}
inline bool is_on_host(const View& view) {
  return view.buffer == nullptr || view.buffer->region->on_host(positions_of(view));
}

/// Piece `index` of each of the views.
JointPiece joint_piece(std::span<const View> views, size_t index);

/// Takes the innermost axis off if it is dense in every view. Returns its count, or else 1.
int64_t take_run(JointPiece& piece, const PerView& element_bytes);
/// Takes the innermost axis off, whatever its strides. Without one, there is a single row.
JointPiece::Axis take_rows(JointPiece& piece);

/// Calls `visit(const PerView& offsets)` for each element of the piece, in order.
template <class Visit>
void for_each_offset(const JointPiece& piece, Visit visit) {
  if (piece.empty()) {
    return;
  }
  std::array<int64_t, std::tuple_size_v<decltype(piece.axes)>> index{};
  PerView offset = piece.offset;
  for (int axis = 0; axis >= 0;) {
    visit(offset);
    for (axis = piece.rank - 1; axis >= 0; --axis) {
      const bool wraps = ++index[axis] == piece.axes[axis].count;
      const int64_t steps = wraps ? 1 - index[axis] : 1;
      for (size_t slot = 0; slot < kMostJointViews; ++slot) {
        offset[slot] += steps * piece.axes[axis].stride[slot];
      }
      if (!wraps) {
        break;
      }
      index[axis] = 0;
    }
  }
}

/// Calls `visit(Range positions, int64_t bytes_before)` for each contiguous run, in the view's
/// order.
template <class Visit>
void for_each_run(const View& view, Visit visit) {
  int64_t bytes_before = 0;
  for (size_t index = 0; index < view.pieces.size(); ++index) {
    JointPiece piece = joint_piece({&view, 1}, index);
    const int64_t bytes = take_run(piece, {view.element_bytes}) * view.element_bytes;
    for_each_offset(piece, [&](const PerView& offset) {
      visit(Range{0, bytes}.shifted(view.position + offset[0]), bytes_before);
      bytes_before += bytes;
    });
  }
}

}  // namespace npusim
