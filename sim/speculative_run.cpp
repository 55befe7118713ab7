#include "sim/speculative_run.h"

#include <tbb/info.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <chrono>
#include <future>

#include "sim/run.h"

namespace npusim {
namespace {

// ThreadSanitizer cannot see how TBB orders its tasks. Its build takes plain threads, and for
// short runs too.
#ifdef NPUSIM_PLAIN_THREADS
constexpr bool kPlainThreads = true;
#else
constexpr bool kPlainThreads = false;
#endif

template <class Work>
void in_parallel(size_t first, size_t last, const Work& work) {
  if constexpr (!kPlainThreads) {
    return tbb::parallel_for(first, last, work);
  }
  std::vector<std::future<void>> results;
  for (size_t i = first; i < last; ++i) {
    results.push_back(std::async(std::launch::async, work, i));
  }
  for (std::future<void>& result : results) {
    result.get();
  }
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

class SpeculativeRun : public Run {
 public:
  SpeculativeRun(const RunPlan& plan, int threads)
      : Run(plan),
        threads_(threads),
        op_budget_(op_budget(plan.program, plan.layout.cores + plan.layout.helpers)),
        has_large_tensor_(has_large_tensor(plan.launch)) {
    for (Region& region : context().memory.regions()) {
      region.speculation.assume_only(region.preloaded ? Access::read : Access::write);
    }
  }

 private:
  void step(const std::vector<Core*>& cores) override {
    if (has_large_tensor_) {
      // Growing by halves would touch twice the memory. A step may run a little over its budget.
      for (Core* core : cores) {
        core->batch().ops.reserve(op_budget_ + op_budget_ / 8);
        core->batch().costs.reserve(op_budget_ / 2);
      }
    }
    std::vector<Core*> busy = cores;
    for (size_t width = busy.size(); !busy.empty();
         width = std::min<size_t>(threads_, busy.size())) {
      poll();
      size_t first = 0;
      for (; first < width && !is_worth_threads(); ++first) {
        step_one(*busy[first]);
      }
      if (first < width) {
        in_parallel(first, width, [&](size_t i) { step_one(*busy[i]); });
      }
      // A run that stops is repeated in the fixed order, so an endless loop changes over early.
      if (std::ranges::any_of(std::span(busy).first(width),
                              [&](Core* core) { return watchdog().is_stalling(*core); })) {
        throw Misspeculation{};
      }
      std::erase_if(busy,
                    [](const Core* core) { return core->status() != Core::Status::computing; });
    }
    for (Core* core : cores) {
      define_written(*core);
      collect(*core);
    }
  }

  void step_one(Core& core) {
    try {
      core.step(op_budget_);
    } catch (const RunStopped&) {
      // How far the other cores have come depends on the host's threads.
      throw Misspeculation{};
    }
  }

  static void define_written(Core& core) {
    for (const std::vector<SharedAccess>& segment : core.segments()) {
      for (const SharedAccess& access : segment) {
        if (access.kind != SharedAccess::Kind::read) {
          access.region->defined.add(access.span);
        }
      }
    }
  }

  [[nodiscard]] bool is_worth_threads() const {
    constexpr std::chrono::microseconds kLongRun{300};
    return threads_ > 1 && (kPlainThreads || has_large_tensor_ ||
                            std::chrono::steady_clock::now() - start_ > kLongRun);
  }

  int threads_;
  size_t op_budget_;
  bool has_large_tensor_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace

std::optional<Simulation> run_speculatively(const RunPlan& plan) {
  const Launch& launch = plan.launch;
  if (plan.decoded.cores_interact || !launch.listeners.empty() || !launch.snapshots.empty()) {
    return std::nullopt;
  }
  static const int host_threads = tbb::info::default_concurrency();
  const int useful = std::min(host_threads, plan.layout.cores);
  const int threads = launch.threads > 0 ? std::min(launch.threads, useful) : useful;
  const auto attempt = [&] { return SpeculativeRun(plan, threads).go(); };
  try {
    // Without a wish of the caller's, TBB starts its threads only if the run turns out long.
    return threads > 1 && threads < useful ? tbb::task_arena(threads).execute(attempt) : attempt();
  } catch (const Misspeculation&) {
    return std::nullopt;
  }
}

}  // namespace npusim
