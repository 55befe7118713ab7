#include "sim/timing/core_state.h"

#include <algorithm>
#include <numeric>

namespace npusim {
namespace {

/// More unconsumed sets than the queues let a correct kernel have.
constexpr size_t kMostLaterSets = 8192;

void keep_queued_ops(PipeState& pipe, bool with_values) {
  Slot* slot = pipe.head;
  for (int left = pipe.queued; left > 0; --left, slot = pipe.after(slot)) {
    pipe.kept.resize(pipe.slots.size());
    PipeState::Kept& kept = pipe.kept[slot - pipe.slots.data()];
    if (slot->op == &kept.op) {
      continue;
    }
    kept.op = *slot->op;
    if (kept.op.kind == TimedOp::Kind::work) {
      kept.cost = *slot->cost;
    }
    if (with_values) {
      kept.values.assign(slot->values, slot->values + kept.op.value_count);
    }
    *slot = {&kept.op, &kept.cost, kept.values.data(), slot->time};
  }
}

void merge_before(CoreState& core, int64_t horizon) {
  OverlapMeter::Pipes computing;
  OverlapMeter::Pipes moving;
  for (PipeState& pipe : std::span(core.pipes).subspan(1)) {
    (core.run.chip.pipes[pipe.id].computes() ? computing : moving).push_back(&pipe.busy_spans);
  }
  core.overlap.merge(computing, moving, horizon);
  core.unmerged_spans = 0;
}

}  // namespace

RunState::RunState(const Chip& run_chip, size_t instruction_count, std::vector<CorePlace> cores,
                   std::span<Listener* const> run_listeners)
    : chip(run_chip),
      places(std::move(cores)),
      flag_cycles(chip.timing->flag_cycles),
      memory(chip),
      // An empty program's ops name instruction 0.
      instructions(instruction_count + 1),
      listeners(run_listeners.begin(), run_listeners.end()) {
  using enum TimedOp::Kind;
  issue_cycles[static_cast<size_t>(work)] = chip.timing->scalar.issue_cycles;
  for (const auto kind : {set_flag, wait_flag, pipe_barrier, drain, drain_all, core_barrier,
                          set_core_flag, wait_core_flag}) {
    issue_cycles[static_cast<size_t>(kind)] = chip.timing->scalar.sync_cycles;
  }
}

void Flags::raise_again(Set& first, int64_t time, uint32_t instruction) {
  if (later_.size() < kMostLaterSets) {
    ++first.count;
    later_.emplace_back(&first, Set{time, instruction});
  }
}

void Flags::promote(Set& first) {
  const auto next = std::ranges::find(later_, &first, &decltype(later_)::value_type::first);
  first = {next->second.time, next->second.instruction, first.count};
  later_.erase(next);
}

void Flags::clear() {
  std::ranges::fill(first_, Set{});
  later_.clear();
}

CoreState::CoreState(RunState& shared, int core_index)
    : run(shared),
      index(core_index),
      pipes(run.places[index].pipe_count),
      flags(pipes.size(), run.chip.flags) {
  for (size_t id = 1; id < pipes.size(); ++id) {
    PipeState& pipe = pipes[id];
    pipe.id = static_cast<PipeId>(id);
    pipe.bit = 1U << id;
    pipe.depth = run.chip.pipes[id].queue_depth;
    pipe.slots.resize(pipe.depth);
    pipe.head = pipe.tail = pipe.slots.data();
    pipe.last = &pipe.slots.back();
    starved |= pipe.bit;
  }
  used = run.places[index].pipes;
}

void CoreState::submit(Batch& ops) {
  if (ops.ops.empty()) {
    return;
  }
  later_batches.push_back(std::exchange(ops, {}));
  if (!run.spare_batches.empty()) {
    ops = std::move(run.spare_batches.back());
    run.spare_batches.pop_back();
  }
}

bool CoreState::next_batch() {
  if (later_batches.empty()) {
    return false;
  }
  for (PipeState& pipe : pipes) {
    keep_queued_ops(pipe, !run.listeners.empty());
  }
  batch.ops.clear();
  batch.costs.clear();
  batch.values.clear();
  run.spare_batches.push_back(std::exchange(batch, std::move(later_batches.front())));
  later_batches.pop_front();
  next_op = batch.ops.data();
  last_op = next_op + batch.ops.size();
  next_cost = batch.costs.data();
  return true;
}

const PipeState& CoreState::slowest(size_t first, size_t end) const {
  return *std::ranges::max_element(&pipes[first], pipes.data() + end, {}, &PipeState::done);
}

void CoreState::merge_busy_spans() {
  // Whatever is still to be timed follows the scalar unit or a transfer under way.
  int64_t horizon = now;
  for (const PipeState& pipe : pipes) {
    if ((sending & pipe.bit) != 0) {
      const DmaEngine& engine = pipe.engine;
      horizon = std::min(horizon,
                         static_cast<int64_t>(engine.rounds_left > 0 ? engine.start : engine.next));
    }
  }
  merge_before(*this, horizon);
}

CoreTiming CoreState::finish() {
  merge_before(*this, kNever);
  CoreTiming totals{now, overlap.dma_cycles(), overlap.overlap_cycles(), {}, run.places[index]};
  totals.pipes.resize(run.chip.pipes.size());
  for (const PipeState& pipe : pipes) {
    totals.cycles = std::max(totals.cycles, pipe.done);
    totals.pipes[pipe.id] = pipe.totals;
  }
  PipeTiming& scalar = totals.pipes.front();
  scalar.busy = now - std::reduce(scalar.stalled.begin(), scalar.stalled.end());
  return totals;
}

}  // namespace npusim
