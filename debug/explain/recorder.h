#pragma once

// One replay on the way back. It offers searches the writes that concern them, and keeps the events
// shortly before the times that are wanted. All else runs at full speed and leaves no trace.

#include <deque>
#include <map>
#include <memory>
#include <set>
#include <span>

#include "debug/explain/search.h"

namespace npusim::debug {

/// All of one core's events from `from` up to and including the one at `last`, but for scalar
/// instructions whose results cannot be data.
struct Window {
  Time last{};
  /// How far back it is meant to reach, and what it may take on the host.
  Moment reach{};
  int64_t most_bytes = 0;

  std::optional<Moment> from{};
  std::deque<std::shared_ptr<const Event>> events{};
  int64_t bytes = 0;
  /// What other cores wrote meanwhile.
  std::set<Space> foreign{};

  /// Whether it is meant to have an event of this time.
  [[nodiscard]] bool reaches(const Time& time) const;
};

/// What the replays of one explanation share.
struct ReplayNotes {
  /// See data_registers().
  std::vector<bool> is_data{};
  /// Whether a core's values are sure not to depend on cores that it never meets.
  bool are_cores_apart = false;
  /// Tensors and clusters' memories that some replay has seen written.
  std::set<Space> written{};
};

class Recorder final : public Tracker {
 public:
  Recorder(const Replay& observed, ReplayNotes& notes, std::span<Search* const> searches,
           std::span<Window> windows);

  [[nodiscard]] int64_t unseen_until(const Core& core) override;
  [[nodiscard]] bool stops_at(uint32_t own) const override;
  [[nodiscard]] bool watches(const LiveBuffer& buffer, Range positions) const override;
  [[nodiscard]] bool skips(int team) const override;

 private:
  /// What is wanted of one core in one launch.
  struct Needs {
    Moment until{};
    std::vector<Window*> windows{};
    bool is_over = false;
  };
  /// What is counted for each core.
  struct Counts {
    std::array<int64_t, kMostPipes> in_pipes{};
    /// While it is recorded: executions, summed over the copies that unrolling made.
    std::map<std::tuple<Location, Opcode, int64_t>, int64_t> executions{};
    std::shared_ptr<const std::vector<Variable>> variables{};
  };

  void begins_block(CoreState& state) override;
  void begins(CoreState& state, uint32_t instruction, std::optional<size_t> level) override;
  void ends(CoreState& state, uint32_t instruction) override;
  void forgets(CoreState& state, const Issue& issue, const LiveBuffer& buffer,
               Range positions) override;
  void begins_effect(CoreState& state, const Effect& effect) override;
  void ends_effect(CoreState& state, const Effect& effect) override;

  [[nodiscard]] Needs* needs_of(const CoreState& state);
  [[nodiscard]] bool is_open(const Search& search, const CoreState& writer) const;
  [[nodiscard]] bool is_searched(const CoreState& writer, const Space& space, Range bytes) const;
  [[nodiscard]] bool is_recording(const CoreState& state);
  [[nodiscard]] bool wants_result(const CoreState& state, uint32_t instruction);
  int64_t count_execution(const CoreState& state, uint32_t instruction);
  void open(CoreState& state, const Effect& effect);
  void add(const CoreState& state, Event event);

  ReplayNotes& notes_;
  std::span<Search* const> searches_;
  std::span<Window> windows_;
  /// By launch and core.
  std::map<std::pair<int, int>, Needs> needs_;
  size_t unfinished_ = 0;
  std::map<int, Counts> counts_;
  std::optional<Event> open_;
};

}  // namespace npusim::debug
