#pragma once

// One attempt at a simulation: steps the cores in rounds, and hands their ops to the scheduler.

#include <boost/container/small_vector.hpp>
#include <memory>
#include <unordered_map>
#include <vector>

#include "sim/core/core_barriers.h"
#include "sim/core/core_group.h"
#include "sim/timing/scheduler.h"
#include "sim/watchdog.h"

namespace npusim {

/// Takes the cores in one fixed order, on the calling thread.
class Run {
 public:
  explicit Run(const RunPlan& plan);
  virtual ~Run() = default;

  Simulation go();

 protected:
  static constexpr size_t kOpBudget = 1024;

  /// The cores that are stepped together: a single one, or those of a team.
  using Task = boost::container::small_vector<Core*, 3>;

  [[nodiscard]] std::vector<Task> tasks_of(const std::vector<Core*>& cores) const;
  /// A team's cores take turns while their buffers are in the host's caches.
  static void take_turns(const Task& task, size_t op_budget);
  /// Steps each of the cores, and collects what it did.
  virtual void step(const std::vector<Core*>& cores);
  void collect(Core& core);
  RunContext& context() { return context_; }
  Watchdog& watchdog() { return watchdog_; }
  [[nodiscard]] const std::vector<std::unique_ptr<CoreGroup>>& groups() const { return groups_; }

 private:
  struct Accessed {
    ByteSet read;
    ByteSet written;
  };

  /// With what the launch before left, or else with what the chip says.
  void fill_cache();
  void show_cores(Observer& observer);
  void run_rounds();
  void finish_outputs(bool completed);
  /// Sums the cores' findings, notes, counts and placements into a simulation that has its timing.
  /// `reporters` hold the findings that belong to no one core.
  void gather_results(std::span<const Reporter* const> reporters, Simulation& simulation) const;
  void list_accesses(std::span<const SharedAccess> accesses);
  Leftovers take_leftovers();
  // Each replays the run, if it has to.
  [[nodiscard]] bool are_races_benign() const;
  void explain_not_finite();

  RunContext context_;
  Reporter reporter_;
  CoreOverlapChecker overlaps_;
  CoreBarriers barriers_;
  Scheduler scheduler_;
  Retime retime_ = context_.launch.retime;
  std::vector<std::unique_ptr<Core>> cores_;
  Watchdog watchdog_{context_, cores_};
  std::vector<std::unique_ptr<CoreGroup>> groups_;
  std::unordered_map<const Region*, Accessed> accessed_;
};

}  // namespace npusim
