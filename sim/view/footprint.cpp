
#include <algorithm>

#include "sim/view/walk.h"

namespace npusim {
namespace {

constexpr int64_t kFarthestReach = int64_t{1} << 52;
constexpr int64_t kMostSpans = int64_t{1} << 22;

struct Axis {
  int64_t count;
  int64_t stride;
};

/// Appends the bytes of a piece, whose axes ascend from `start`, as few spans.
bool append_spans(View& view, int64_t start, std::span<Axis> axes) {
  for (auto first = axes.begin(); first != axes.end(); ++first) {
    std::iter_swap(first, std::ranges::min_element(first, axes.end(), {}, &Axis::stride));
  }
  Span span{start, view.element_bytes};
  size_t kept = 0;
  for (const Axis& axis : axes) {
    if (kept == 0 && axis.stride <= span.length) {
      span.length += (axis.count - 1) * axis.stride;
    } else if (kept > 0 && axis.stride == axes[kept - 1].stride * axes[kept - 1].count) {
      axes[kept - 1].count *= axis.count;
    } else {
      axes[kept++] = axis;
    }
  }
  if (kept == 0) {
    view.spans.push_back(span);
    return true;
  }
  std::swap(*std::ranges::max_element(axes.first(kept), {}, &Axis::count), axes[kept - 1]);
  span.count = axes[kept - 1].count;
  span.stride = axes[kept - 1].stride;
  JointPiece others;
  int64_t total = 1;
  for (const Axis& axis : axes.first(kept - 1)) {
    others.then(axis.count, {axis.stride});
    total *= axis.count;
  }
  if (total + std::ssize(view.spans) > kMostSpans) {
    return false;
  }
  for_each_offset(others,
                  [&](const PerView& offset) { view.spans.push_back(span.shifted(offset[0])); });
  return true;
}

void widen(int64_t& low, int64_t& high, Range range, bool is_first) {
  low = is_first ? range.begin : std::min(low, range.begin);
  high = is_first ? range.end : std::max(high, range.end);
}

}  // namespace

bool derive_footprint(View& view, int64_t lane_bytes) {
  view.spans.clear();
  view.elements = view.low = view.high = view.lane_low = view.lane_high = 0;
  view.contiguous = true;
  for (const Strided& piece : view.pieces) {
    if (std::any_of(piece.count.begin(), piece.count.begin() + piece.rank,
                    [](int64_t n) { return n <= 0; })) {
      continue;
    }
    std::array<Axis, kMostAxes> axes;
    size_t rank = 0;
    int64_t elements = 1;
    Range bounds{piece.offset, piece.offset + view.element_bytes};
    Range in_lane{0, view.element_bytes};
    view.contiguous = view.contiguous && piece.offset == view.elements * view.element_bytes;
    for (int axis = piece.rank - 1; axis >= 0; --axis) {
      const int64_t count = piece.count[axis];
      const int64_t stride = piece.stride[axis];
      if (count == 1) {
        continue;
      }
      view.contiguous = view.contiguous && stride == elements * view.element_bytes;
      int64_t reach = 0;
      if (__builtin_mul_overflow(elements, count, &elements) || elements > kLargestOperandBytes ||
          __builtin_mul_overflow(count - 1, stride, &reach) || reach > kFarthestReach ||
          reach < -kFarthestReach) {
        return false;
      }
      (reach < 0 ? bounds.begin : bounds.end) += reach;
      if (lane_bytes == 0 || stride != lane_bytes) {
        (reach < 0 ? in_lane.begin : in_lane.end) += reach;
      }
      axes[rank++] = {count, std::abs(stride)};
    }
    int64_t start_in_lane = piece.offset;
    if (lane_bytes != 0) {
      start_in_lane = (view.position + piece.offset) % lane_bytes - view.position % lane_bytes;
    }
    widen(view.low, view.high, bounds, view.elements == 0);
    widen(view.lane_low, view.lane_high, in_lane.shifted(start_in_lane), view.elements == 0);
    view.elements += elements;
    if (view.elements * view.element_bytes > kLargestOperandBytes ||
        !append_spans(view, bounds.begin, std::span(axes).first(rank))) {
      return false;
    }
  }
  return true;
}

}  // namespace npusim
