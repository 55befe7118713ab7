#pragma once

// How each addressing form lays elements out, for several views at once.

#include <array>
#include <span>

#include "sim/view/operation.h"

namespace npusim {

constexpr size_t kMostJointViews = 4;
/// One number for each of the views that are walked together.
using PerView = std::array<int64_t, kMostJointViews>;
using Dimensions = std::array<int64_t, 4>;

/// Corresponding pieces of several views: the same counts, with their own offsets and strides.
struct JointPiece {
  struct Axis {
    int64_t count;
    PerView stride;
  };
  PerView offset{};
  int rank = 0;
  std::array<Axis, 8> axes;

  /// Appends an inner axis, merging it with the one before where every view allows.
  JointPiece& then(int64_t count, const PerView& stride);
  [[nodiscard]] bool empty() const;
};

void append_piece(std::span<View> views, const JointPiece& piece);
PerView element_sizes(std::span<const View> views);

/// Block form, by the operation's repeats and mask. Strides are in blocks. Each lane's repeats come
/// in order, and the lanes in any.
void append_block_pieces(std::span<View> views, const Operation& operation, int64_t block_bytes,
                         const PerView& block_stride, const PerView& repeat_stride);

/// One tensor-form operand. Its strides are in elements, along the axes of the common shape.
struct TensorLayout {
  Dimensions strides{};
  /// The axis that runs across lanes, if its memory has any.
  size_t lane_axis = 1;
};
/// Tensor form, in any order across channels.
void append_tensor_pieces(std::span<View> views, const Chip& chip, const Dimensions& shape,
                          std::span<const TensorLayout> layouts);

/// The most bytes that one operand may cover, counting those that it visits again.
constexpr int64_t kLargestOperandBytes = int64_t{1} << 32;

/// Fills the members of a view that derive from its pieces. `lane_bytes` is 0 in a memory without
/// lanes. False if the view is too large to simulate.
bool derive_footprint(View& view, int64_t lane_bytes);

}  // namespace npusim
