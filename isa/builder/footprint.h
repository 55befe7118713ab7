#pragma once

// Which bytes an instruction may touch, from which pipe, and who touched them last.

#include <compare>
#include <vector>

#include "isa/builder/tree.h"

namespace npusim::lowering {

/// A byte of a memory, or of a tensor.
struct Point {
  /// A MemoryId, or a number past them for each tensor.
  int64_t space = 0;
  int64_t offset = 0;

  auto operator<=>(const Point&) const = default;
};

struct Use {
  PipeId pipe = 0;
  bool writes = false;
  Point begin{};
  Point end{};

  auto operator<=>(const Use&) const = default;
};

/// It may cover more than the instruction touches, never less.
std::vector<Use> footprint(const Node& instruction, const Tree& tree, const Chip& chip);
/// Joins the uses of one kind that overlap.
void coalesce(std::vector<Use>& uses);

/// The time of the latest use of any range, in logarithmic time.
class History {
 public:
  static constexpr int kNever = -1;

  /// `bounds` holds each point where a use will begin or end.
  explicit History(std::vector<Point> bounds);

  /// Times must not decrease.
  void record(const Use& use, int time);
  /// The latest use by `pipe` that may not be reordered with this one.
  [[nodiscard]] int latest_conflict(const Use& use, PipeId pipe) const;

 private:
  /// A node of a segment tree: the latest use of all of its range, and of any part.
  struct Segment {
    int all = kNever;
    int any = kNever;
  };
  template <class Whole, class Part>
  void walk(const Use& use, const Whole& whole, const Part& part) const;

  std::vector<Point> bounds_;
  /// The first bound of each space, and the last of all. Each space has a root of its own, so a
  /// tensor of many pieces makes no other search longer.
  std::vector<size_t> roots_{};
  /// For each pipe, its reads and its writes.
  std::array<std::array<std::vector<Segment>, 2>, kMostPipes> trees_{};
};

}  // namespace npusim::lowering
