#pragma once

// Cores that can signal each other with cross-core flags: a team, or with flags of mode 0 the whole
// launch. A group shares nothing with another while it runs.

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sim/check/core_overlap.h"
#include "sim/check/group_accesses.h"
#include "sim/core/core.h"
#include "sim/timing/core_flags.h"

namespace npusim {

class CoreGroup {
 public:
  /// None if no core can affect another in this way.
  static std::vector<std::unique_ptr<CoreGroup>> form(
      const RunContext& run, const std::vector<std::unique_ptr<Core>>& cores,
      CoreOverlapChecker& overlaps);
  CoreGroup(const RunContext& run, std::vector<Core*> cores, CoreOverlapChecker& overlaps);

  /// Runs an instruction that signals or awaits other cores, which may leave the core waiting.
  static void issue(Core& core, const DecodedInstruction& instruction);
  /// Takes a core's accesses at a barrier or the end of its block. The last member gets those of
  /// all, which are then checked among themselves, and the others none.
  std::vector<SharedAccess> gather(Core& core);
  /// Its accesses that the other cores' data caches have yet to hear of.
  std::vector<SharedAccess> take_unannounced(const Core& core);
  /// A team starts its next block together.
  void end_block(Core& core);
  /// Lets the cores that poll several words take a signal, and returns whether one did. Once no
  /// core can go on, the choice depends on neither the timing nor the host's threads.
  bool choose_signals();
  /// Stops the run, in which no core can go on, if one of these awaits a flag.
  void check_deadlock(Reporter& reporter);

  [[nodiscard]] const std::vector<Core*>& cores() const { return cores_; }

 private:
  struct Signal {
    GroupClock clock;
    /// One of its sets.
    Core* core;
    uint32_t instruction;
    FlagMode mode;

    void join(const Signal& other) { npusim::join(clock, other.clock); }
  };
  struct Posted {
    Signal signal;
    uint32_t serial;
  };
  /// The history of one counter.
  struct Counter {
    int64_t raised = 0;
    FlagMode mode{};
    uint32_t last_set = 0;
    /// What `raised` became with the last signal of each mode.
    std::array<int64_t, kFlagModeCount> raised_in{};
    /// The mode and instruction with which its own core last set this id.
    std::optional<std::pair<FlagMode, uint32_t>> own_set{};
    /// For each time that it was counted down, which of its core's waits that was.
    std::vector<int64_t> waits{};
  };
  struct Member {
    GroupClock known;
    /// Its accesses up to here are with `accesses_`. As a kept clock, it stops the core's logs from
    /// merging across it; so do the clocks of its sets until they come back to it.
    Clocks::Slot handed_over = 0;
    std::vector<Clocks::Slot> published{};
    std::map<int, Counter> counters{};
    /// For the data caches: its accesses since its last set, and what it told at each set.
    std::vector<SharedAccess> unannounced{};
    CacheNotices notices{};
    std::optional<int> awaited{};
    /// The addresses that it polls, if any, and which of several has its turn.
    uint64_t polled = 0;
    uint64_t polled_words = 0;
    uint64_t next_word = 0;
    bool has_ended = false;
  };

  [[nodiscard]] size_t member_of(int core) const;
  void set(Core& core, const DecodedInstruction& instruction, int id);
  Signal publish(Core& core, uint32_t instruction, PipeId pipe, FlagMode mode,
                 int64_t scalar_clock);
  void receive(size_t member, int id);
  void wait(Core& core, const DecodedInstruction& instruction, int id);
  void end_wait(size_t member);
  void resume(size_t member);
  void learn(size_t member, const GroupClock& clock);
  void hand_over(size_t member);

  // In core_group_signals.cpp.
  void post(Core& core, const DecodedInstruction& instruction);
  void poll(Core& core, const DecodedInstruction& instruction);
  bool end_poll(size_t member);

  // In core_group_faults.cpp.
  [[nodiscard]] std::string name_of(int core) const;
  static void require_mixed(Core& core);
  static int checked_id(Core& core, int64_t id);
  FlagMode checked_mode(Core& core, const DecodedInstruction& instruction);
  [[nodiscard]] int64_t known_waits(size_t member, int id, const Signal& signal) const;
  void report_change_of_mode(int id, const Signal& signal, int waiter, FlagMode earlier,
                             uint32_t earlier_set) const;
  void check_mode(int id, const Signal& signal);
  void check_counter(size_t member, int id, const Signal& signal) const;
  void report_leftovers();
  std::string describe_wait(size_t member, const Reporter& reporter);

  const RunContext& run_;
  /// By their index.
  std::vector<Core*> cores_;
  std::vector<Member> members_;
  CoreFlags<Signal> flags_;
  /// By address, oldest first.
  std::map<uint64_t, std::deque<Posted>> words_;
  uint32_t posts_ = 0;
  GroupAccesses accesses_;
  std::vector<SharedAccess> gathered_;
  size_t arrived_ = 0;
};

}  // namespace npusim
