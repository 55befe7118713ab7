#pragma once

// The chain of work that decided when the slowest core ended. It is found backwards from the end:
// a stall hands over to the pipe that released it, and an idle pipe to the scalar unit that feeds
// it. A cross-core flag hands over to another core of the team.

#include <cstdint>
#include <deque>
#include <span>
#include <unordered_map>
#include <vector>

#include "sim/timing/events.h"

namespace npusim::traces {

class CriticalPath {
 public:
  struct Step {
    uint32_t instruction = 0;
    /// Whether the cycles are those of the scalar code that leads up to the instruction.
    bool scalar = false;
    int64_t cycles = 0;
  };

  void begin(const Chip& chip, std::span<const CorePlace> places);
  void add(const InstructionEvent& event);
  void add(const StallEvent& event);
  /// Only a flag that its pipe had to wait for.
  void add(const FlagEvent& event);
  void end(const Timing& timing);

  /// The most cycles first. They add up to the slowest core's.
  [[nodiscard]] const std::vector<Step>& steps() const { return steps_; }

 private:
  struct Span {
    int64_t start = 0;
    int64_t end = 0;
    /// Before `start` if the work overlapped its predecessor and another pipe had let it begin.
    int64_t began = 0;
    uint32_t instruction = 0;
    /// The pipe that let the work begin, or that ended the stall.
    uint16_t cause = 0;
    /// Of the flag that ended the stall.
    int32_t latency = 0;
    bool stalled = false;
    bool after_idle = false;
  };
  /// The pipes of its cores are numbered through.
  struct Team {
    std::vector<std::deque<Span>> pipes{};
    /// By pipe, the last flag that it had to wait for.
    std::vector<FlagEvent> awaited{};
    size_t spans = 0;
    /// The path before this cycle is summed in `cycles`, by instruction * 2 + scalar.
    int64_t settled = 0;
    std::unordered_map<uint64_t, int64_t> cycles{};
  };

  void add_span(int core, PipeId pipe, Span span);
  /// Walks back from `from`, and sums the part of the path that lies before `until`.
  void settle(Team& team, int64_t from, int64_t until) const;
  void forget_older_half(Team& team) const;

  [[nodiscard]] uint16_t pipe_of(int core, PipeId pipe) const {
    return static_cast<uint16_t>(seats_[core].first_pipe + pipe);
  }
  Team& team_of(int core) { return teams_[seats_[core].team]; }

  struct Seat {
    size_t team;
    size_t first_pipe;
  };
  /// By core.
  std::vector<Seat> seats_;
  std::vector<Team> teams_;
  size_t pipes_in_core_ = 1;
  size_t most_spans_ = 0;
  std::vector<Step> steps_;
};

}  // namespace npusim::traces
