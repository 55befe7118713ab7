#pragma once

#include <algorithm>
#include <cstdint>

namespace npusim {

enum class Access : uint8_t { read, write, modify, atomic };

/// The bytes from `begin` up to `end`.
struct Range {
  int64_t begin = 0;
  int64_t end = 0;

  [[nodiscard]] int64_t size() const { return end - begin; }
  [[nodiscard]] bool empty() const { return end <= begin; }
  [[nodiscard]] bool meets(Range other) const { return begin < other.end && other.begin < end; }
  [[nodiscard]] Range shifted(int64_t bytes) const { return {begin + bytes, end + bytes}; }
  [[nodiscard]] Range operator&(Range other) const {
    return {std::max(begin, other.begin), std::min(end, other.end)};
  }
  bool operator==(const Range&) const = default;
};

/// `count` runs of `length` bytes that start `stride` > `length` apart. It has no order.
struct Span {
  int64_t start = 0;
  int64_t length = 0;
  int64_t stride = 0;
  int64_t count = 1;

  static Span of(Range range) { return {range.begin, range.size()}; }

  [[nodiscard]] int64_t end() const { return start + (count - 1) * stride + length; }
  [[nodiscard]] Range bounds() const { return {start, end()}; }
  [[nodiscard]] Range run(int64_t index) const {
    return {start + index * stride, start + index * stride + length};
  }
  [[nodiscard]] Span shifted(int64_t bytes) const { return {start + bytes, length, stride, count}; }
  /// The indices of the runs that meet `range`.
  [[nodiscard]] Range runs_meeting(Range range) const {
    if (!bounds().meets(range)) {
      return {};
    }
    if (count == 1) {
      return {0, 1};
    }
    return {range.begin < start + length ? 0 : (range.begin - start - length) / stride + 1,
            std::min(count, (range.end - 1 - start) / stride + 1)};
  }
  bool operator==(const Span&) const = default;
};

template <class Visit>
void for_each_run(const Span& span, Visit visit) {
  for (int64_t i = 0; i < span.count; ++i) {
    visit(span.run(i));
  }
}

/// The lines of this size that a range of bytes touches.
inline Range whole_lines(Range range, int64_t line) {
  return {range.begin / line * line, (range.end + line - 1) / line * line};
}

/// Calls `visit(Range)` for the bytes that two spans share, in order, until it returns false.
template <class Visit>
void for_each_overlap(const Span& a, const Span& b, Visit visit) {
  const Span& sparse = a.count <= b.count ? a : b;
  const Span& dense = a.count <= b.count ? b : a;
  const Range outer = sparse.runs_meeting(dense.bounds());
  for (int64_t i = outer.begin; i < outer.end; ++i) {
    const Range inner = dense.runs_meeting(sparse.run(i));
    // With equal strides, every later run falls into a gap as this one did.
    if (inner.empty() && a.stride == b.stride) {
      return;
    }
    for (int64_t j = inner.begin; j < inner.end; ++j) {
      if (!visit(sparse.run(i) & dense.run(j))) {
        return;
      }
    }
  }
}

/// The first bytes that two spans share; empty if there are none.
inline Range first_overlap(const Span& a, const Span& b) {
  Range first;
  for_each_overlap(a, b, [&](Range shared) {
    first = shared;
    return false;
  });
  return first;
}

}  // namespace npusim
