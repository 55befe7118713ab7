#pragma once

// The chain of work that decided when the slowest core ended. It is found backwards from the end:
// a stall hands over to the pipe that released it, and an idle pipe to the scalar unit that feeds
// it.

#include <cstdint>
#include <deque>
#include <unordered_map>
#include <vector>

#include "sim/timing/events.h"
#include "traces/activity.h"

namespace npusim::traces {

class CriticalPath {
 public:
  struct Step {
    uint32_t instruction = 0;
    /// Whether the cycles are those of the scalar code that leads up to the instruction.
    bool scalar = false;
    int64_t cycles = 0;
  };

  void begin(int cores, int pipes);
  /// `cause` is the pipe that ended a stall, and the slice's own pipe otherwise.
  void add(int core, PipeId pipe, const Slice& slice, PipeId cause);
  void end(const Timing& timing);

  /// The most cycles first. They add up to the slowest core's.
  [[nodiscard]] const std::vector<Step>& steps() const { return steps_; }

 private:
  struct Span {
    int64_t start = 0;
    int64_t end = 0;
    uint32_t instruction = 0;
    PipeId cause = 0;
    bool stalled = false;
    bool after_idle = false;
  };
  struct Core {
    std::vector<std::deque<Span>> pipes{};
    size_t spans = 0;
    /// The path before this cycle is summed in `cycles`, by instruction * 2 + scalar.
    int64_t settled = 0;
    std::unordered_map<uint64_t, int64_t> cycles{};
  };

  /// Walks back from `from`, and sums the part of the path that lies before `until`.
  static void settle(Core& core, int64_t from, int64_t until);
  static void forget_older_half(Core& core);

  std::vector<Core> cores_;
  size_t most_spans_ = 0;
  std::vector<Step> steps_;
};

}  // namespace npusim::traces
