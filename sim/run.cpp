#include "sim/run.h"

#include <fmt/format.h>
#include <tbb/parallel_for.h>

#include <future>

#include "sim/check/outputs.h"
#include "sim/results.h"

namespace npusim {

namespace {

using Status = Core::Status;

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
size_t independent_op_budget(const Program& program, size_t cores) {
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

}  // namespace

Run::Run(const Program& program, const Chip& chip, const Launch& launch,
         const DecodedProgram& decoded, const GridLayout& layout, const Mode& mode)
    : context_{program,          chip,       launch,
               decoded,          layout,     SharedMemory(program, chip, launch),
               mode.independent, mode.doubts},
      threads_(mode.threads),
      reporter_(program, chip, -1),
      overlaps_(chip, reporter_, layout.cluster, layout.group, context_.independent),
      meetings_(context_, overlaps_),
      scheduler_(program, chip, layout.cores + layout.helpers, launch.listeners) {
  context_.snapshots.resize(launch.snapshots.size());
  context_.snapshot_cores.resize(launch.snapshots.size());
  for (int index = 0; index < layout.cores + layout.helpers; ++index) {
    cores_.push_back(std::make_unique<Core>(context_, index));
  }
}

Simulation Run::go() {
  Simulation simulation;
  try {
    run_rounds();
    overlaps_.finish();
  } catch (const RunStopped&) {
    // How far the other cores had come would depend on the host's threads.
    if (context_.independent) {
      throw NeedsFixedOrder{};
    }
    simulation.completed = false;
    for (const auto& core : cores_) {
      core->abandon();
      if (!core->batch().ops.empty()) {
        scheduler_.submit(core->index(), core->batch());
      }
    }
  }
  finish_outputs(simulation.completed);
  simulation.timing = scheduler_.finish();
  simulation.snapshots = std::move(context_.snapshots);
  std::vector<const Reporter*> reporters{&reporter_};
  const std::deque<Finding>& doubtful = overlaps_.doubtful().findings();
  const bool harmless = !doubtful.empty() && simulation.completed &&
                        (context_.doubts != nullptr || are_doubts_harmless());
  if (!harmless) {
    // An overlap comes before the undefined outputs that it causes.
    reporters.insert(reporters.begin(), &overlaps_.doubtful());
  }
  gather_results(context_, cores_, reporters, simulation);
  if (harmless) {
    const Finding& first = doubtful.front();
    simulation.notes.push_back(fmt::format("{}:{}: {}; no output depends on those bytes",
                                           first.site.file, first.site.line, first.message));
  }
  for (Listener* listener : context_.launch.listeners) {
    listener->on_end(simulation.timing);
  }
  return simulation;
}

bool Run::are_doubts_harmless() const {
  const Program& program = context_.program;
  if (overlaps_.doubts().empty()) {
    return true;
  }
  // A block that ran before the writer read undefined bytes in this run too, so the second would
  // spoil nothing more.
  const auto starts_undefined = [&](const Region& region) {
    return !region.preloaded && overlaps_.doubts().concern(region.index);
  };
  if (std::ranges::count(reporter_.findings(), FindingKind::uninitialized, &Finding::kind) != 0 &&
      std::ranges::any_of(context_.memory.regions(), starts_undefined)) {
    return false;
  }
  const Launch& first = context_.launch;
  Launch again{.bindings = first.bindings,
               .arguments = first.arguments,
               .instruction_limit = first.instruction_limit,
               .poll = first.poll};
  std::deque<std::vector<std::byte>> scratch;
  for (Binding& binding : again.bindings) {
    const Buffer::Role role = program.buffers[binding.tensor].role;
    if (role == Buffer::Role::input) {
      continue;
    }
    if ((role == Buffer::Role::inout || binding.initialized || binding.alias) &&
        binding.original.size() != binding.bytes.size()) {
      return false;
    }
    scratch.emplace_back(binding.original.begin(), binding.original.end())
        .resize(binding.bytes.size());
    binding.bytes = scratch.back();
  }
  Run second(program, context_.chip, again, context_.decoded, context_.layout,
             {.doubts = &overlaps_.doubts()});
  bool harmless = second.go().completed;
  for (BufferId id = 0; id < program.buffers.size(); ++id) {
    if (is_returned(program.buffers[id].role)) {
      const Region& region = *context_.memory.tensor(id).region;
      region.defined.for_each<true>(region.extent(), [&](Range range) {
        harmless = harmless && second.context_.memory.tensor(id).region->defined.contains(range);
      });
    }
  }
  return harmless;
}

void Run::run_rounds() {
  const size_t op_budget =
      context_.independent ? independent_op_budget(context_.program, cores_.size()) : 1024;
  std::vector<Core*> round;
  while (true) {
    round.clear();
    bool some_wait = false;
    for (const auto& core : cores_) {
      some_wait = some_wait || core->status() == Status::at_barrier;
      if (core->status() == Status::ready || core->status() == Status::computing) {
        round.push_back(core.get());
      }
    }
    if (round.empty()) {
      if (some_wait) {
        meetings_.report_deadlock(cores_, reporter_);
      }
      return;
    }
    // Who runs next may follow the timing only where values cannot depend on it.
    const auto is_ahead = [&](const Core* core) { return !scheduler_.wants_more(core->index()); };
    if (!context_.decoded.order_matters && !std::ranges::all_of(round, is_ahead)) {
      std::erase_if(round, is_ahead);
    }
    if (context_.independent) {
      step_independently(round, op_budget);
    } else {
      step_in_order(round, op_budget);
    }
    scheduler_.advance();
  }
}

void Run::step_in_order(const std::vector<Core*>& cores, size_t op_budget) {
  for (Core* core : cores) {
    // An endless loop reaches the limit on one core, not on each in turn.
    do {
      poll();
      core->step(op_budget);
    } while (core->status() == Status::computing &&
             (!context_.decoded.order_matters || !core->may_yield()));
    collect(*core);
  }
}

bool Run::is_worth_threads() const {
  constexpr std::chrono::microseconds kLongRun{300};
  return threads_ > 1 && (kPlainThreads || has_large_tensor(context_.launch) ||
                          std::chrono::steady_clock::now() - start_ > kLongRun);
}

void Run::step_independently(std::vector<Core*> cores, size_t op_budget) {
  const std::vector<Core*> all = cores;
  if (has_large_tensor(context_.launch)) {
    // Growing by halves would touch twice the memory. A step may run a little over its budget.
    for (Core* core : all) {
      core->batch().ops.reserve(op_budget + op_budget / 8);
      core->batch().costs.reserve(op_budget / 2);
    }
  }
  for (size_t width = cores.size(); !cores.empty();
       width = std::min<size_t>(threads_, cores.size())) {
    poll();
    size_t first = 0;
    for (; first < width && !is_worth_threads(); ++first) {
      cores[first]->step(op_budget);
    }
    if (first < width) {
      in_parallel(first, width, [&](size_t i) { cores[i]->step(op_budget); });
    }
    std::erase_if(cores, [](const Core* core) { return core->status() != Status::computing; });
  }
  for (Core* core : all) {
    collect(*core);
  }
}

void Run::collect(Core& core) {
  for (std::vector<Claim>& claims : core.take_claims()) {
    overlaps_.add(std::move(claims));
  }
  if (core.status() == Status::at_barrier) {
    meetings_.arrive(core);
  }
  scheduler_.submit(core.index(), core.batch());
  if (core.status() == Status::finished) {
    scheduler_.close(core.index());
  }
}

void Run::poll() const {
  if (context_.launch.poll) {
    context_.launch.poll();
  }
}

void Run::finish_outputs(bool completed) {
  for (BufferId id = 0; id < context_.program.buffers.size(); ++id) {
    if (is_returned(context_.program.buffers[id].role)) {
      Region& region = *context_.memory.tensor(id).region;
      region.poison(region.extent());
      if (completed) {
        check_output(context_.program, id, region, reporter_);
      }
    }
  }
}

}  // namespace npusim
