#pragma once

// One simulated core. It runs its blocks in resumable steps, and knows nothing of the other cores.

#include <vector>

#include "sim/core/control_registers.h"
#include "sim/core/sync_unit.h"
#include "sim/scalar/hot_loops.h"
#include "sim/scalar/wraps.h"
#include "sim/simulate.h"

namespace npusim {

/// The grid with its defaults filled in.
struct GridLayout {
  int64_t blocks = 1;
  /// Teams, which are single cores unless the launch is mixed.
  int cores = 1;
  int helpers = 0;
  /// Blocks that share `core_barrier all`, and `core_barrier cluster`.
  int64_t group = 1;
  int64_t cluster = 1;
  int team_size = 1;
  bool is_mixed = false;
  /// Every core.
  std::vector<CorePlace> places{};
};

/// What a run is given.
struct RunPlan {
  const Program& program;
  const Chip& chip;
  const Launch& launch;
  const DecodedProgram& decoded;
  GridLayout layout;
  /// A replay has one of these: what to take as undefined, or what follows NaNs.
  const RacyBytes* racy = nullptr;
  const NotFiniteTracer* not_finite = nullptr;
};

/// What all cores of a run share.
struct RunContext : RunPlan {
  SharedMemory memory{program, chip, launch.bindings};
  WriteHistories writes{};
  CacheInboxes cache_inboxes{};
  UndefinedMemo undefined_memo{};
  HotLoops hot_loops{program, decoded, launch.compile_after, layout.blocks};
};

constexpr std::string_view kEndlessLoopHint =
    "check that this loop ends, or raise the limit with --instruction-limit";
class CoreGroup;

class Core {
 public:
  enum class Status : uint8_t {
    ready,
    /// It spent its step on scalar instructions.
    computing,
    at_barrier,
    /// For a cross-core flag, or for its team to end a block.
    waiting,
    finished,
  };

  Core(RunContext& run, int index);

  /// Runs until about `op_budget` timed ops are ready. Throws RunStopped.
  void step(size_t op_budget);
  /// After RunStopped.
  void abandon();
  /// In place of any step, for a replay that does without this core.
  void skip() { status_ = Status::finished; }

  /// While at a barrier or a cross-core wait.
  [[nodiscard]] const DecodedInstruction& barrier() const {
    return run_.decoded.handed_over(scalar_.pc());
  }
  void join_barrier(uint32_t number, int members);
  void leave_barrier();

  [[nodiscard]] Status status() const { return status_; }
  [[nodiscard]] int index() const { return index_; }
  [[nodiscard]] const CorePlace& place() const { return place_; }
  [[nodiscard]] int64_t block() const { return block_; }
  /// Whether the scheduler may have the batch, and another core may run.
  [[nodiscard]] bool may_yield() const { return !pipes_.is_blocked() && !sync_.holds_lock(); }
  Batch& batch() { return timeline_.batch(); }
  /// The accesses of each block, or part of one up to a barrier, that the run has yet to take.
  std::vector<std::vector<SharedAccess>>& segments() { return segments_; }
  /// Beyond what its instructions' counts give.
  [[nodiscard]] int64_t effort() const;
  [[nodiscard]] bool is_in_block() const { return in_block_; }
  [[nodiscard]] uint64_t special(Special which) const;
  CoreContext& context() { return context_; }
  [[nodiscard]] const ScalarUnit& scalar() const { return scalar_; }
  ScalarUnit& scalar() { return scalar_; }
  [[nodiscard]] const RunContext& run() const { return run_; }
  [[nodiscard]] const Pipes& pipes() const { return pipes_; }
  [[nodiscard]] const SyncUnit& sync() const { return sync_; }

 private:
  friend CoreGroup;

  /// Hands over the accesses since the last barrier.
  void end_segment();
  void begin_block();
  void end_block();
  /// Runs instructions that need no special care, as many as it can; false if the step's fuel ran
  /// out.
  bool run_plain(size_t op_budget, int64_t step_end);
  void run_instruction();
  /// Runs what the observer need not see, and then one instruction before its eyes.
  void run_observed(int64_t step_end);
  void check_operands(const DecodedInstruction& instruction);
  void run_threaded();
  void run_control(const DecodedInstruction& instruction);
  void flush_data_cache(const DecodedInstruction& instruction);
  void run_on_controls(const DecodedInstruction& instruction);
  void check_limits();

  RunContext& run_;
  int index_;
  const CorePlace& place_ = run_.layout.places[index_];
  /// The cores that it can signal, if any.
  CoreGroup* group_ = nullptr;
  CoreContext context_;
  ScalarUnit scalar_;
  WrapTracker wraps_{context_, run_.decoded, scalar_};
  Timeline timeline_;
  Pipes pipes_;
  SyncUnit sync_{context_, run_.decoded, scalar_, timeline_, pipes_};
  ControlRegisters controls_{context_.reporter};
  /// Whether run_plain() would pass a listener or an observer by.
  bool steps_singly_;
  Status status_ = Status::ready;
  int64_t block_;
  bool in_block_ = false;
  std::vector<std::vector<SharedAccess>> segments_;
};

}  // namespace npusim
