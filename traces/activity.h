#pragma once

// What each pipe did when: slices while they fit, and sums over equal periods throughout.

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "isa/amounts.h"
#include "sim/timing/events.h"
#include "traces/filter.h"

namespace npusim::traces {

struct Slice {
  int64_t start = 0;
  int64_t end = 0;
  uint32_t instruction = 0;
  /// Absent while the pipe works.
  std::optional<StallReason> stall{};
};

struct Period {
  int64_t busy = 0;
  StallCycles stalled{};
  /// The one that took most of the period, if any did; found by a weighted majority vote.
  uint32_t instruction = 0;
  int64_t votes = 0;

  void add(const Period& other);
};

struct Track {
  int core = 0;
  PipeId pipe = 0;
  /// Cut to the window. They are complete up to `exact_until`.
  std::vector<Slice> slices{};
  int64_t exact_until = Filter::kNoEnd;
  /// From the window's start, each of Activity::period_cycles().
  std::vector<Period> periods{};
};

class Activity {
 public:
  Activity(Filter filter, int64_t most_slices);

  void begin(std::span<const CorePlace> places, int pipes);
  void add(int core, PipeId pipe, Slice slice);
  void add(const FlagEvent& flag);

  [[nodiscard]] const Filter& filter() const { return filter_; }
  [[nodiscard]] const std::vector<CorePlace>& places() const { return places_; }
  /// By team, core and pipe; only the pipes that a core uses.
  [[nodiscard]] const std::vector<Track>& tracks() const { return tracks_; }
  /// Kept while slices fit.
  [[nodiscard]] const std::vector<FlagEvent>& flags() const { return flags_; }
  [[nodiscard]] int64_t period_cycles() const { return int64_t{1} << period_shift_; }
  /// Where the last slice in the window ends.
  [[nodiscard]] int64_t end() const { return end_; }

  /// Sums over `count` equal parts of the window; exact if the track has all its slices.
  [[nodiscard]] std::vector<Period> resample(const Track& track, Cycles cycles_each,
                                             int count) const;

 private:
  struct Core {
    /// By pipe; empty if the filter leaves it out, and -1 for a pipe that it does not use.
    std::vector<int> tracks{};
    int64_t room = 0;
  };

  void add_to_periods(Track& track, const Slice& slice);
  void double_periods();

  Filter filter_;
  int64_t most_slices_;
  std::vector<CorePlace> places_;
  std::vector<Core> cores_;
  std::vector<Track> tracks_;
  std::vector<FlagEvent> flags_;
  int64_t most_periods_ = 0;
  int period_shift_ = 0;
  int64_t end_;
};

}  // namespace npusim::traces
