#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "sim/memory/span.h"

namespace npusim {

/// Where a memory is known to hold a matrix that is cut into strips, so that no row of it lies in
/// one piece. It keeps a bit for each fractal's worth of bytes, and errs towards not knowing.
class StripMarks {
 public:
  /// Call for whatever writes the bytes.
  void note(Range bytes, bool are_strips) {
    if (are_strips) {
      marks_.resize(std::max<size_t>(marks_.size(), bytes.end / kBytes));
      fill(above(bytes.begin), bytes.end / kBytes, true);
    } else if (!marks_.empty()) {
      fill(bytes.begin / kBytes, std::min<int64_t>(above(bytes.end), std::ssize(marks_)), false);
    }
  }

  [[nodiscard]] bool at(int64_t position) const {
    return above(position) < std::ssize(marks_) && marks_[above(position)];
  }

 private:
  static constexpr int64_t kBytes = 512;

  static int64_t above(int64_t position) { return (position + kBytes - 1) / kBytes; }
  void fill(int64_t first, int64_t end, bool mark) {
    if (0 <= first && first < end) {
      std::fill(marks_.begin() + first, marks_.begin() + end, mark);
    }
  }

  std::vector<bool> marks_;
};

}  // namespace npusim
