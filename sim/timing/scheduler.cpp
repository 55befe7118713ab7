#include "sim/timing/scheduler.h"

#include "sim/timing/core_timeline.h"

namespace npusim {

Scheduler::Scheduler(const Program& program, const Chip& chip, std::vector<CorePlace> places,
                     int started, std::span<Listener* const> listeners)
    : started_(started),
      run_(chip, program.instructions.size(), std::move(places), listeners),
      agenda_(run_.places.size()) {
  cores_.reserve(run_.places.size());
  for (int index = 0; index < std::ssize(run_.places); ++index) {
    cores_.emplace_back(run_, index);
    agenda_.set(index, 0);
  }
  for (Listener* listener : listeners) {
    listener->on_begin(program, chip, run_.places);
  }
}

template <bool kListens>
[[gnu::flatten]] void Scheduler::run() {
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
    }
    if (!run_.unsettled.empty()) [[unlikely]] {
      settle_all<kListens>();
    }
  }
}

template <bool kListens>
[[gnu::noinline, gnu::flatten]] void Scheduler::settle_all() {
  while (!run_.unsettled.empty()) {
    CoreState& core = cores_[run_.unsettled.back()];
    run_.unsettled.pop_back();
    CoreTimeline<kListens>(core).settle();
    agenda_.set(core.index, core.due);
    if (core.has_arrived) {
      arrive<kListens>(core);
    }
  }
}

template <bool kListens>
[[gnu::noinline]] void Scheduler::arrive(CoreState& core) {
  core.has_arrived = false;
  const uint32_t number = core.next_op->barrier_number;
  CoreBarrier& barrier = barriers_[number];
  barrier.cores.push_back(core.index);
  barrier.last_arrival = std::max(barrier.last_arrival, core.now);
  if (barrier.cores.size() >= core.next_op->members) {
    const bool is_free = core.next_op->kind == TimedOp::Kind::next_block;
    const int64_t latency = is_free ? 0 : run_.chip.timing->core_barrier_cycles;
    for (const int member : barrier.cores) {
      IssueRules<kListens>(cores_[member]).release(barrier.last_arrival + latency);
      run_.unsettled.push_back(member);
    }
    barriers_.erase(number);
  }
}

void Scheduler::submit(int core, Batch& batch) {
  cores_[core].submit(batch);
  run_.unsettled.push_back(core);
}

void Scheduler::close(int core) {
  cores_[core].is_closed = true;
  run_.unsettled.push_back(core);
}

void Scheduler::advance() { run_.listeners.empty() ? run<false>() : run<true>(); }

Timing Scheduler::finish() {
  for (size_t index = 0; index < cores_.size(); ++index) {
    close(static_cast<int>(index));
  }
  advance();
  const ChipTiming& parameters = *run_.chip.timing;
  const int compute_cores = std::clamp(started_, 1, run_.chip.cores);
  Timing timing;
  timing.launch_cycles =
      parameters.launch_cycles + parameters.launch_cycles_per_core * (compute_cores - 1);
  for (CoreState& core : cores_) {
    timing.cycles = std::max(timing.cycles, timing.cores.emplace_back(core.finish()).cycles);
    for (size_t pipe = 0; pipe < run_.chip.pipes.size(); ++pipe) {
      if (run_.chip.pipes[pipe].role == UnitRole::matrix && timing.cores.back().place.uses(pipe)) {
        timing.launch_cycles += parameters.launch_cycles_per_matrix_core;
      }
    }
  }
  timing.cycles += timing.launch_cycles;
  timing.fill_idle();
  run_.memory.report(timing);
  timing.instructions = std::move(run_.instructions);
  timing.instructions.pop_back();
  return timing;
}

}  // namespace npusim
