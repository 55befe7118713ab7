#include "sim/view/pieces.h"

#include <algorithm>
#include <vector>

#include "sim/memory/span.h"

namespace npusim {
namespace {

PerView scaled(const PerView& values, int64_t factor) {
  PerView result;
  std::ranges::transform(values, result.begin(), [&](int64_t value) { return value * factor; });
  return result;
}

PerView sum(const PerView& a, const PerView& b) {
  PerView result;
  std::ranges::transform(a, b, result.begin(), std::plus{});
  return result;
}

/// Lengthens each view's last piece instead, if the new one simply continues it.
bool extend_last(std::span<View> views, const JointPiece& piece) {
  if (piece.rank != 1 || views[0].pieces.empty()) {
    return false;
  }
  for (size_t slot = 0; slot < views.size(); ++slot) {
    const Strided& last = views[slot].pieces.back();
    if (last.rank != 1 || last.stride[0] != piece.axes[0].stride[slot] ||
        last.offset + last.count[0] * last.stride[0] != piece.offset[slot]) {
      return false;
    }
  }
  for (View& view : views) {
    view.pieces.back().count[0] += piece.axes[0].count;
  }
  return true;
}

/// Lays out the lanes of block-form operands.
class BlockLayout {
 public:
  BlockLayout(std::span<View> views, int64_t block_bytes, const PerView& block_stride,
              const PerView& repeat_stride)
      : views_(views),
        sizes_(element_sizes(views)),
        block_bytes_(block_bytes),
        block_step_(scaled(block_stride, block_bytes)),
        repeat_step_(scaled(repeat_stride, block_bytes)),
        granule_(block_bytes / std::ranges::max(sizes_)) {
    for (size_t slot = 0; slot < views.size(); ++slot) {
      dense_ = dense_ && block_stride[slot] == 1;
      one_size_ = one_size_ && sizes_[slot] == sizes_[0];
    }
  }

  [[nodiscard]] bool dense() const { return dense_; }

  /// `copies` of the lanes, `period` lanes apart; more than one only if dense().
  void add(Range repeats, Range lanes, int64_t copies = 1, int64_t period = 0) const {
    while (!lanes.empty()) {
      JointPiece piece;
      for (size_t slot = 0; slot < views_.size(); ++slot) {
        const int64_t byte = lanes.begin * sizes_[slot];
        piece.offset[slot] =
            repeats.begin * repeat_step_[slot] +
            (dense_ ? byte : byte / block_bytes_ * block_step_[slot] + byte % block_bytes_);
      }
      int64_t blocks = 1;
      int64_t width = lanes.size();
      if (!dense_) {
        width = std::min(width, granule_ - lanes.begin % granule_);
        blocks = one_size_ && width == granule_ ? lanes.size() / granule_ : 1;
      }
      append_piece(views_, piece.then(repeats.size(), repeat_step_)
                               .then(copies, scaled(sizes_, period))
                               .then(blocks, block_step_)
                               .then(width, sizes_));
      lanes.begin += blocks * width;
    }
  }

 private:
  std::span<View> views_;
  PerView sizes_;
  int64_t block_bytes_;
  PerView block_step_;
  PerView repeat_step_;
  /// Lanes that lie side by side in every view.
  int64_t granule_;
  bool dense_ = true;
  bool one_size_ = true;
};

std::vector<Range> runs_of_lanes(const Operation& operation) {
  std::vector<Range> runs;
  for (int lane = 0; lane < operation.lanes; ++lane) {
    if (((operation.mask[lane / 64] >> (lane % 64)) & 1) == 0) {
      continue;
    }
    if (runs.empty() || runs.back().end != lane) {
      runs.push_back({lane, lane});
    }
    ++runs.back().end;
  }
  return runs;
}

}  // namespace

JointPiece& JointPiece::then(int64_t count, const PerView& stride) {
  if (count == 1) {
    return *this;
  }
  if (rank > 0 && axes[rank - 1].stride == scaled(stride, count)) {
    axes[rank - 1] = {axes[rank - 1].count * count, stride};
  } else {
    axes.at(rank++) = {count, stride};
  }
  return *this;
}

bool JointPiece::empty() const {
  return std::any_of(axes.begin(), axes.begin() + rank,
                     [](const Axis& axis) { return axis.count <= 0; });
}

PerView element_sizes(std::span<const View> views) {
  PerView sizes{};
  std::ranges::transform(views, sizes.begin(), &View::element_bytes);
  return sizes;
}

void append_piece(std::span<View> views, const JointPiece& piece) {
  if (piece.empty() || extend_last(views, piece)) {
    return;
  }
  if (piece.rank > kMostAxes) {
    JointPiece inner;
    for (int axis = 1; axis < piece.rank; ++axis) {
      inner.then(piece.axes[axis].count, piece.axes[axis].stride);
    }
    for (int64_t i = 0; i < piece.axes[0].count; ++i) {
      inner.offset = sum(piece.offset, scaled(piece.axes[0].stride, i));
      append_piece(views, inner);
    }
    return;
  }
  for (size_t slot = 0; slot < views.size(); ++slot) {
    Strided& strided = views[slot].pieces.emplace_back();
    strided.offset = piece.offset[slot];
    strided.rank = piece.rank;
    for (int axis = 0; axis < piece.rank; ++axis) {
      strided.count[axis] = piece.axes[axis].count;
      strided.stride[axis] = piece.axes[axis].stride[slot];
    }
  }
}

void append_block_pieces(std::span<View> views, const Operation& operation, int64_t block_bytes,
                         const PerView& block_stride, const PerView& repeat_stride) {
  if (operation.elements == 0) {
    return;
  }
  const BlockLayout layout(views, block_bytes, block_stride, repeat_stride);
  const Range repeats{0, operation.repeats};
  if (operation.operands.is_counted()) {
    const int64_t whole = operation.elements / operation.lanes;
    layout.add({0, whole}, {0, operation.lanes});
    layout.add({whole, whole + 1}, {0, operation.elements % operation.lanes});
  } else if (!operation.operands.has(Field::bits)) {
    layout.add(repeats, {0, operation.elements / operation.repeats});
  } else {
    const std::vector<Range> runs = runs_of_lanes(operation);
    for (size_t first = 0, last = 1; first < runs.size(); first = last++) {
      const int64_t period = last < runs.size() ? runs[last].begin - runs[first].begin : 0;
      while (layout.dense() && last < runs.size() && runs[last] == runs[last - 1].shifted(period)) {
        ++last;
      }
      layout.add(repeats, runs[first], static_cast<int64_t>(last - first), period);
    }
  }
}

void append_tensor_pieces(std::span<View> views, const Chip& chip, const Dimensions& shape,
                          std::span<const TensorLayout> layouts) {
  const auto add_axis = [&](const auto& self, const JointPiece& outer, size_t axis) -> void {
    if (axis == shape.size()) {
      append_piece(views, outer);
      return;
    }
    // Index lanes * row + column is affine in (row, column) until some view wraps to lane 0.
    int64_t lanes = 1;
    PerView column_step{};
    PerView row_step{};
    PerView wrap{};
    for (size_t slot = 0; slot < views.size(); ++slot) {
      const Memory& memory = chip.memories[views[slot].memory];
      column_step[slot] = row_step[slot] = layouts[slot].strides[axis] * views[slot].element_bytes;
      if (memory.lanes > 1 && layouts[slot].lane_axis == axis) {
        lanes = memory.lanes;
        column_step[slot] = memory.bytes;
        wrap[slot] = lanes - std::clamp<int64_t>(views[slot].address / memory.bytes, 0, lanes - 1);
      }
    }
    for (size_t slot = 0; slot < views.size(); ++slot) {
      row_step[slot] *= wrap[slot] == 0 ? lanes : 1;
    }
    const int64_t whole_rows = shape[axis] / lanes;
    for (const auto& [rows, columns] : {std::pair{Range{0, whole_rows}, lanes},
                                        {Range{whole_rows, whole_rows + 1}, shape[axis] % lanes}}) {
      for (int64_t first = 0, last = 0; first < columns && !rows.empty(); first = last) {
        JointPiece piece = outer;
        piece.offset =
            sum(piece.offset, sum(scaled(row_step, rows.begin), scaled(column_step, first)));
        last = columns;
        for (size_t slot = 0; slot < views.size(); ++slot) {
          if (wrap[slot] > first) {
            last = std::min(last, wrap[slot]);
          } else if (wrap[slot] != 0) {
            piece.offset[slot] += row_step[slot] - lanes * column_step[slot];
          }
        }
        self(self, piece.then(rows.size(), row_step).then(last - first, column_step), axis + 1);
      }
    }
  };
  add_axis(add_axis, JointPiece{}, 0);
}

}  // namespace npusim
