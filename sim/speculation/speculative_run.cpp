#include "sim/speculation/speculative_run.h"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <chrono>
#include <ranges>
#include <utility>

#include "sim/host_threads.h"
#include "sim/run.h"
#include "sim/speculation/held_output.h"
#include "sim/speculation/team_views.h"

namespace npusim {
namespace {

using Status = Core::Status;

// ThreadSanitizer's build takes threads for short runs too.
#ifdef NPUSIM_ALWAYS_THREADS
constexpr bool kAlwaysThreads = true;
#else
constexpr bool kAlwaysThreads = false;
#endif

template <class Work>
void in_parallel(size_t first, size_t last, const Work& work) {
  // With a thread for each, a core's buffers stay in the caches of one.
  return std::cmp_less_equal(last - first, tbb::this_task_arena::max_concurrency())
             ? tbb::parallel_for(first, last, work, tbb::static_partitioner())
             : tbb::parallel_for(first, last, work);
}

bool has_large_tensor(const Launch& launch) {
  constexpr size_t kLargeTensorBytes = 1 << 20;
  return std::ranges::any_of(launch.bindings, [](const Binding& binding) {
    return binding.bytes.size() >= kLargeTensorBytes;
  });
}

/// The ops that wait to be timed should fit the host's caches. But a core with large buffers takes
/// long steps, which keep those there, and if it finishes the next core takes its memory over.
size_t op_budget(const Program& program, size_t cores) {
  constexpr size_t kOpsOfAllCores = 4096;
  constexpr size_t kMostOpsOfAllCores = 1 << 17;
  constexpr size_t kBufferBytesPerOp = 16;
  size_t buffer_bytes = 0;
  for (const Buffer& buffer : program.buffers) {
    buffer_bytes += buffer.is_tensor() ? 0 : buffer.size;
  }
  const size_t wanted = std::max(kOpsOfAllCores / cores, buffer_bytes / kBufferBytesPerOp);
  return std::clamp<size_t>(wanted, 256, std::clamp<size_t>(kMostOpsOfAllCores / cores, 256, 1024));
}

/// Whether it has to take the very rounds of the fixed order, as those decide in what order it adds
/// atomically, prints and tells its listeners.
bool keeps_rounds(const RunPlan& plan) {
  return plan.decoded.cores_interact || !plan.launch.listeners.empty();
}

/// Whether its cores may write what they have read, or what has first contents.
bool changes_contents(const RunPlan& plan) {
  return plan.decoded.cores_interact ||
         std::ranges::any_of(plan.launch.bindings, [&](const Binding& binding) {
           const Buffer& buffer = plan.program.buffers[binding.tensor];
           return is_returned(buffer.role) &&
                  (buffer.zeroed || binding.has_first_contents(buffer.role));
         });
}

class SpeculativeRun : public Run {
 public:
  /// `held` is null unless it keeps the rounds.
  SpeculativeRun(const RunPlan& plan, int threads, HeldOutput* held)
      : Run(plan),
        threads_(threads),
        op_budget_(held != nullptr ? kOpBudget
                                   : op_budget(plan.program, plan.layout.places.size())),
        has_large_tensor_(has_large_tensor(plan.launch)),
        held_(held),
        views_(context().memory, plan.program, plan.launch,
               changes_contents(plan) ? plan.layout.cores : static_cast<int>(groups().size()),
               changes_contents(plan)) {}

 private:
  void step(const std::vector<Core*>& cores) override {
    if (has_large_tensor_) {
      // Growing by halves would touch twice the memory. A step may run a little over its budget.
      for (Core* core : cores) {
        core->batch().ops.reserve(op_budget_ + op_budget_ / 8);
        core->batch().costs.reserve(op_budget_ / 2);
      }
    }
    const std::vector<Task> tasks = tasks_of(cores);
    context().decoded.order_matters ? step_in_waves(tasks) : step_until_paused(tasks);
    bool some_wait = false;
    for (Core* core : tasks | std::views::join) {
      some_wait = some_wait || core->status() == Status::at_barrier;
      std::ranges::for_each(core->segments(), [&](auto& segment) { views_.merge(segment); });
      if (held_ != nullptr) {
        held_->collect(core->place().team);
      }
      collect(*core);
    }
    if (some_wait) {
      views_.spread();
    }
  }

  /// Calls `work` with each number below `count`.
  template <class Work>
  void share_out(size_t count, const Work& work) {
    context().launch.poll_if_set();
    size_t first = 0;
    for (; first < count && !is_worth_threads(); ++first) {
      work(first);
    }
    if (first < count) {
      in_parallel(first, count, work);
    }
  }

  /// A run that stops is repeated in the fixed order, so an endless loop changes over early. A
  /// compiled loop takes far less time than its effort, and may well end before then.
  void watch(std::span<const Task> tasks) {
    constexpr std::chrono::seconds kLongRun{1};
    for (Core* core : tasks | std::views::join) {
      if (watchdog().is_stalling(*core) && (watchdog().is_out_of_patience() ||
                                            std::chrono::steady_clock::now() - start_ > kLongRun)) {
        throw Misspeculation{};
      }
    }
  }

  void step_until_paused(std::vector<Task> busy) {
    for (size_t width = busy.size(); !busy.empty();
         width = std::min<size_t>(threads_, busy.size())) {
      share_out(width, [&](size_t i) { step_task(busy[i]); });
      watch(std::span(busy).first(width));
      std::erase_if(busy, [](const Task& task) {
        return std::ranges::count(task, Status::computing, &Core::status) == 0;
      });
    }
  }

  /// Each core takes one step. A few run at a time, while the atomics of those before take effect.
  void step_in_waves(std::span<const Task> rest) {
    constexpr size_t kCoresForThread = 4;
    Speculation::Effects atomics;
    while (!rest.empty() || !atomics.empty()) {
      const std::span<const Task> wave =
          rest.first(std::min(rest.size(), kCoresForThread * threads_));
      rest = rest.subspan(wave.size());
      share_out(wave.size() + 1, [&](size_t i) {
        if (i != 0) {
          step_task(wave[i - 1]);
        } else if (!std::ranges::all_of(atomics, [](const auto& atomic) { return atomic(); })) {
          throw Misspeculation{};
        }
      });
      watch(wave);
      atomics.clear();
      for (Core* core : wave | std::views::join) {
        if (core->status() == Status::computing && !core->may_yield()) {
          throw Misspeculation{};
        }
        views_.take_atomics(core->place().team, atomics);
      }
    }
  }

  void step_task(const Task& task) const {
    try {
      take_turns(task, op_budget_);
    } catch (const RunStopped&) {
      // How far the other cores have come depends on the host's threads.
      throw Misspeculation{};
    }
  }

  [[nodiscard]] bool is_worth_threads() const {
    constexpr std::chrono::microseconds kLongRun{300};
    return threads_ > 1 && (kAlwaysThreads || has_large_tensor_ ||
                            std::chrono::steady_clock::now() - start_ > kLongRun);
  }

  int threads_;
  size_t op_budget_;
  bool has_large_tensor_;
  HeldOutput* held_;
  TeamViews views_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

bool is_worth_trying(const RunPlan& plan, int threads) {
  const Launch& launch = plan.launch;
  if (plan.decoded.needs_fixed_order || launch.observer != nullptr || launch.most_computed_bytes) {
    return false;
  }
  if (!keeps_rounds(plan)) {
    return plan.layout.helpers == 0 || !changes_contents(plan);
  }
  return threads > 1 && plan.layout.helpers == 0 &&
         std::ranges::none_of(launch.listeners, &Listener::wants_detail);
}

Simulation attempt(const RunPlan& plan, int threads) {
  if (!keeps_rounds(plan)) {
    return SpeculativeRun(plan, threads, nullptr).go();
  }
  HeldOutput held(plan.launch, plan.layout.places);
  Simulation simulation;
  try {
    simulation = SpeculativeRun({plan.program, plan.chip, held.launch(), plan.decoded, plan.layout},
                                threads, &held)
                     .go();
    // No one has compared the accesses of cores that wait for each other in vain.
    if (!simulation.completed) {
      throw Misspeculation{};
    }
  } catch (const Misspeculation&) {
    throw;
  } catch (...) {
    held.release_text();
    throw;
  }
  held.release(plan.program, plan.chip, simulation.timing);
  return simulation;
}

}  // namespace

std::optional<Simulation> run_speculatively(const RunPlan& plan) {
  const Launch& launch = plan.launch;
  const int useful = host_threads(plan.layout.cores);
  const int threads = std::min(host_threads(launch.threads), useful);
  if (!is_worth_trying(plan, threads)) {
    return std::nullopt;
  }
  const auto run = [&] { return attempt(plan, threads); };
  try {
    // Without a wish of the caller's, TBB starts its threads only if the run turns out long.
    Simulation simulation =
        threads > 1 && threads < useful ? tbb::task_arena(threads).execute(run) : run();
    simulation.threads = threads;
    return simulation;
  } catch (const Misspeculation&) {
    TeamViews::restore(plan.program, launch);
    return std::nullopt;
  }
}

}  // namespace npusim
