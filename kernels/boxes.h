#pragma once

// How `reverse` cuts a tensor. Everything here folds to constants when the shape is known.

#include <array>

#include "kernels/kernel.h"

namespace npusim {

constexpr int kMostReversedRank = 8;

struct Axis {
  Value extent = 1;
  /// 1 if the axis is reversed, else 0.
  Value is_reversed = 0;
};

/// Innermost first.
using Axes = std::array<Axis, kMostReversedRank>;

/// The tensor's axes, with those of extent 1 dropped and like neighbours merged, so that reversed
/// and kept axes alternate.
Axes merge_axes(const std::vector<Value>& shape, const Value& reversed_bits);

/// Equal boxes that cover the tensor. A box spans whole inner axes and a part of the next, so it is
/// consecutive elements of both the input and the output. Along an axis that they do not divide,
/// the last box steps back over its neighbour.
class Boxes {
 public:
  /// A box has at most `room` elements. It extends along one axis for each of `units`, by a
  /// multiple of that unit, for which the axis must be long enough.
  Boxes(Kernel& kernel, const Axes& axes, const Value& room, const std::vector<int64_t>& units);

  [[nodiscard]] const Value& count() const { return count_; }
  [[nodiscard]] const Value& size() const { return size_; }
  /// Whether each starts in the output where the one before it ends.
  [[nodiscard]] const Value& are_adjacent() const { return are_adjacent_; }

  /// Where a box starts, in elements.
  Value source(const Value& box) const { return locate(box, true); }
  Value target(const Value& box) const { return locate(box, false); }

  /// Reverses one box in local memory with the scalar unit.
  void reverse(const Array& to, const Array& from) const;

 private:
  struct Cut {
    Axis axis{};
    /// Elements from one index to the next.
    Value stride{};
    /// The box's extent, and the boxes along the axis.
    Value length{};
    Value steps{};
  };

  Value locate(const Value& box, bool in_source) const;
  void reverse_axis(int level, const Array& to, const Array& from) const;

  Kernel& kernel_;
  std::array<Cut, kMostReversedRank> cuts_{};
  Value count_ = 1;
  Value size_ = 1;
  Value are_adjacent_{};
  /// The source of box 0.
  Value origin_ = 0;
};

}  // namespace npusim
