#include "sim/timing/scheduler.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <unordered_map>

#include "sim/timing/core_timeline.h"

namespace npusim {
namespace {

/// Finds the core that is due first; of equals, the lowest. A tournament tree.
class Agenda {
 public:
  explicit Agenda(size_t cores) : leaves_(std::bit_ceil(cores)), tree_(2 * leaves_, kNone) {}

  void set(int core, int64_t due) {
    size_t node = leaves_ + core;
    uint64_t best = due == kNever ? kNone : static_cast<uint64_t>(due) << kCoreBits | core;
    for (tree_[node] = best; node > 1; node /= 2) {
      best = std::min(best, tree_[node ^ 1]);
      tree_[node / 2] = best;
    }
  }

  [[nodiscard]] bool empty() const { return tree_[1] == kNone; }
  [[nodiscard]] int first() const { return static_cast<int>(tree_[1] & ((1 << kCoreBits) - 1)); }

 private:
  /// Helper cores come on top of kMostCores.
  static constexpr int kCoreBits = std::bit_width(2U * kMostCores - 1);
  static constexpr uint64_t kNone = ~uint64_t{0};

  size_t leaves_;
  std::vector<uint64_t> tree_;
};

}  // namespace

class Scheduler::Engine {
 public:
  Engine(const Program& program, const Chip& chip, int cores, std::span<Listener* const> listeners)
      : instruction_count_(program.instructions.size()),
        run_(chip, instruction_count_, listeners),
        agenda_(cores) {
    cores_.reserve(cores);
    for (int index = 0; index < cores; ++index) {
      cores_.emplace_back(run_, index);
      agenda_.set(index, 0);
    }
    for (Listener* listener : listeners) {
      listener->on_begin(program, chip, cores);
    }
  }

  CoreState& core(int index) { return cores_[index]; }
  void touch(int index) { unsettled_.push_back(index); }
  void advance() { run_.listeners.empty() ? run<false>() : run<true>(); }

  Timing finish() {
    for (size_t index = 0; index < cores_.size(); ++index) {
      cores_[index].is_closed = true;
      touch(static_cast<int>(index));
    }
    advance();
    const ChipTiming& parameters = *run_.chip.timing;
    const int compute_cores = std::clamp(static_cast<int>(cores_.size()), 1, run_.chip.cores);
    Timing timing;
    timing.launch_cycles =
        parameters.launch_cycles + parameters.launch_cycles_per_core * (compute_cores - 1);
    for (CoreState& core : cores_) {
      timing.cycles = std::max(timing.cycles, timing.cores.emplace_back(core.finish()).cycles);
    }
    timing.cycles += timing.launch_cycles;
    for (CoreTiming& core : timing.cores) {
      for (PipeTiming& pipe : core.pipes) {
        pipe.idle =
            timing.cycles - std::accumulate(pipe.stalled.begin(), pipe.stalled.end(), pipe.busy);
      }
    }
    run_.memory.report(timing);
    timing.instructions = std::move(run_.instructions);
    timing.instructions.resize(instruction_count_);
    return timing;
  }

 private:
  struct CoreBarrier {
    std::vector<int> cores{};
    int64_t last_arrival = 0;
  };

  template <bool kListens>
  [[gnu::flatten]] void run() {
    settle_all<kListens>();
    while (!agenda_.empty()) {
      CoreState& core = cores_[agenda_.first()];
      if (core.due_pipe == nullptr) {
        return;
      }
      CoreTimeline<kListens>(core).send();
      agenda_.set(core.index, core.due);
      if (core.has_arrived) [[unlikely]] {
        arrive<kListens>(core);
        settle_all<kListens>();
      }
    }
  }

  template <bool kListens>
  [[gnu::noinline]] void settle_all() {
    while (!unsettled_.empty()) {
      CoreState& core = cores_[unsettled_.back()];
      unsettled_.pop_back();
      CoreTimeline<kListens>(core).settle();
      agenda_.set(core.index, core.due);
      if (core.has_arrived) {
        arrive<kListens>(core);
      }
    }
  }

  template <bool kListens>
  [[gnu::noinline]] void arrive(CoreState& core) {
    core.has_arrived = false;
    const uint32_t number = core.next_op->barrier_number;
    CoreBarrier& barrier = barriers_[number];
    barrier.cores.push_back(core.index);
    barrier.last_arrival = std::max(barrier.last_arrival, core.now);
    if (barrier.cores.size() >= core.next_op->members) {
      for (const int member : barrier.cores) {
        IssueRules<kListens>(cores_[member])
            .release(barrier.last_arrival + run_.chip.timing->core_barrier_cycles);
        touch(member);
      }
      barriers_.erase(number);
    }
  }

  size_t instruction_count_;
  RunState run_;
  Agenda agenda_;
  std::vector<CoreState> cores_{};
  std::vector<int> unsettled_{};
  std::unordered_map<uint32_t, CoreBarrier> barriers_{};
};

Scheduler::Scheduler(const Program& program, const Chip& chip, int cores,
                     std::span<Listener* const> listeners)
    : engine_(std::make_unique<Engine>(program, chip, cores, listeners)) {}

Scheduler::~Scheduler() = default;

void Scheduler::submit(int core, Batch& batch) {
  engine_->core(core).submit(batch);
  engine_->touch(core);
}

void Scheduler::close(int core) {
  engine_->core(core).is_closed = true;
  engine_->touch(core);
}

void Scheduler::advance() { engine_->advance(); }

bool Scheduler::wants_more(int core) const { return engine_->core(core).later_batches.empty(); }

Timing Scheduler::finish() { return engine_->finish(); }

}  // namespace npusim
