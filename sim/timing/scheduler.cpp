#include "sim/timing/scheduler.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "sim/timing/core_timeline.h"

namespace npusim {
namespace {

/// Finds the core that is due first; of equals, the lowest. A tournament tree.
class Agenda {
 public:
  explicit Agenda(size_t cores) : leaves_(std::bit_ceil(cores)), tree_(2 * leaves_, kNone) {}

  void set(int core, int64_t due) {
    size_t node = leaves_ + core;
    uint64_t best =
        due == CoreTimeline::kNever ? kNone : static_cast<uint64_t>(due) << kCoreBits | core;
    for (tree_[node] = best; node > 1; node /= 2) {
      best = std::min(best, tree_[node ^ 1]);
      tree_[node / 2] = best;
    }
  }

  [[nodiscard]] bool empty() const { return tree_[1] == kNone; }
  [[nodiscard]] int first() const { return static_cast<int>(tree_[1] & ((1 << kCoreBits) - 1)); }

  /// The first time at which another core would go before this one.
  [[nodiscard]] int64_t limit(int core) const {
    uint64_t rival = kNone;
    for (size_t node = leaves_ + core; node > 1; node /= 2) {
      rival = std::min(rival, tree_[node ^ 1]);
    }
    return static_cast<int64_t>((rival - core) >> kCoreBits) + 1;
  }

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
        run_{chip,
             MemorySystem(chip),
             std::vector<InstructionTiming>(instruction_count_ + 1),
             {listeners.begin(), listeners.end()}},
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

  CoreTimeline& core(int index) { return cores_[index]; }
  void touch(int index) { touched_.push_back(index); }

  void advance() {
    for (const int index : touched_) {
      cores_[index].settle();
      reschedule(index);
    }
    touched_.clear();
    while (!agenda_.empty()) {
      const int index = agenda_.first();
      if (cores_[index].is_starved()) {
        return;
      }
      cores_[index].run_until(agenda_.limit(index));
      reschedule(index);
    }
  }

  Timing finish() {
    for (size_t index = 0; index < cores_.size(); ++index) {
      cores_[index].close();
      touch(static_cast<int>(index));
    }
    advance();
    const ChipTiming& parameters = *run_.chip.timing;
    const int compute_cores = std::clamp(static_cast<int>(cores_.size()), 1, run_.chip.cores);
    Timing timing;
    timing.launch_cycles =
        parameters.launch_cycles + parameters.launch_cycles_per_core * (compute_cores - 1);
    for (CoreTimeline& core : cores_) {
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
  struct Meeting {
    std::vector<int> cores{};
    int64_t last_arrival = 0;
  };

  void reschedule(int index) {
    note(index);
    while (!releases_.empty()) {
      const auto [released, time] = releases_.back();
      releases_.pop_back();
      cores_[released].release(time);
      note(released);
    }
  }

  void note(int index) {
    CoreTimeline& core = cores_[index];
    agenda_.set(index, core.due());
    const TimedOp* barrier = core.take_arrival();
    if (barrier == nullptr) {
      return;
    }
    Meeting& meeting = meetings_[barrier->meeting];
    meeting.cores.push_back(index);
    meeting.last_arrival = std::max(meeting.last_arrival, core.now());
    if (meeting.cores.size() >= barrier->members) {
      const int64_t delay = run_.chip.timing->core_barrier_cycles;
      for (const int member : meeting.cores) {
        releases_.emplace_back(member, meeting.last_arrival + delay);
      }
      meetings_.erase(barrier->meeting);
    }
  }

  size_t instruction_count_;
  RunState run_;
  Agenda agenda_;
  std::vector<CoreTimeline> cores_{};
  std::vector<int> touched_{};
  std::unordered_map<uint32_t, Meeting> meetings_{};
  std::vector<std::pair<int, int64_t>> releases_{};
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
  engine_->core(core).close();
  engine_->touch(core);
}

void Scheduler::advance() { engine_->advance(); }

bool Scheduler::wants_more(int core) const { return engine_->core(core).batches_waiting() == 0; }

Timing Scheduler::finish() { return engine_->finish(); }

}  // namespace npusim
