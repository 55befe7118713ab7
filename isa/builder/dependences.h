#pragma once

// The fewest waits that order the conflicting uses of one sequence.

#include "isa/builder/footprint.h"

namespace npusim::lowering {

/// A node of a sequence. A branch or loop counts as one, with all that it may do.
struct Step {
  std::vector<Use> uses{};
  /// Whether it waits for every pipe.
  bool drains = false;
  /// Whether later work on its pipe sees its effect with no barrier.
  bool finishes_in_order = false;
};

/// Pipe `to` must wait, before a step, for what pipe `from` did up to step `producer`.
struct Wait {
  PipeId from = 0;
  PipeId to = 0;
  int producer = 0;
  /// Whether the producer is that of the loop's previous trip.
  bool is_carried = false;
};

/// The waits before each step, leaving out those that others imply. With `repeats`, the steps are
/// a loop's body. On a chip without flags, it is always the scalar pipe that waits.
std::vector<std::vector<Wait>> find_waits(const std::vector<Step>& steps, bool repeats,
                                          const Chip& chip);

}  // namespace npusim::lowering
