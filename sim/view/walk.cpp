#include "sim/view/walk.h"

namespace npusim {

JointPiece joint_piece(std::span<const View> views, size_t index) {
  JointPiece piece;
  const Strided& first = views[0].pieces[index];
  for (size_t slot = 0; slot < views.size(); ++slot) {
    piece.offset[slot] = views[slot].pieces[index].offset;
  }
  for (int axis = 0; axis < first.rank; ++axis) {
    PerView stride{};
    for (size_t slot = 0; slot < views.size(); ++slot) {
      stride[slot] = views[slot].pieces[index].stride[axis];
    }
    piece.then(first.count[axis], stride);
  }
  return piece;
}

int64_t take_run(JointPiece& piece, const PerView& element_bytes) {
  if (piece.rank == 0 || piece.empty() || piece.axes[piece.rank - 1].stride != element_bytes) {
    return 1;
  }
  return piece.axes[--piece.rank].count;
}

JointPiece::Axis take_rows(JointPiece& piece) {
  return piece.rank == 0 || piece.empty() ? JointPiece::Axis{1, {}} : piece.axes[--piece.rank];
}

}  // namespace npusim
