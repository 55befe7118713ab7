#include "sim/run.h"

#include <fmt/format.h>

#include "sim/check/outputs.h"
#include "sim/observer.h"
#include "sim/replay.h"

namespace npusim {

using Status = Core::Status;

Run::Run(const RunPlan& plan)
    : context_{plan},
      reporter_(plan.program, plan.chip, -1),
      overlaps_(plan.chip, reporter_, context_.writes, context_.layout.places, plan.layout.cluster,
                plan.layout.group),
      barriers_(context_, overlaps_),
      scheduler_(plan.program, plan.chip, plan.layout.places,
                 plan.layout.cores + plan.layout.helpers, plan.launch.listeners) {
  for (int index = 0; index < std::ssize(plan.layout.places); ++index) {
    cores_.push_back(std::make_unique<Core>(context_, index));
  }
  if (plan.chip.has_data_cache() && !plan.decoded.memory_sites.empty()) {
    context_.cache_inboxes.resize(cores_.size());
  }
  groups_ = CoreGroup::form(context_, cores_, overlaps_);
}

void Run::fill_cache() {
  const ChipTiming& timing = *context_.chip.timing;
  Cache& cache = scheduler_.cache();
  if (context_.launch.cache && !context_.launch.cache->is_empty()) {
    cache.load(*context_.launch.cache);
  } else if (timing.shared.cache_at_launch == CacheContents::dirty) {
    cache.fill_dirty();
  } else if (timing.shared.cache_at_launch == CacheContents::inputs &&
             timing.shared.cache_bytes > 0) {
    for (BufferId id = 0; id < context_.program.buffers.size(); ++id) {
      const auto& tensor = context_.memory.tensor(id);
      if (tensor.region != nullptr && tensor.region->preloaded && tensor.region->host_bytes() > 0) {
        cache.access(tensor.address, {tensor.region->host_bytes(), 0, 1}, false);
      }
    }
  }
}

void Run::show_cores(Observer& observer) {
  for (const auto& core : cores_) {
    observer.on_core(*core);
  }
  for (const auto& core : cores_) {
    if (!context_.decoded.cores_interact && observer.skips(core->place().team)) {
      core->skip();
      scheduler_.close(core->index());
    }
  }
}

Simulation Run::go() {
  Simulation simulation;
  fill_cache();
  Observer* const observer = context_.launch.observer;
  if (observer != nullptr) {
    show_cores(*observer);
  }
  try {
    run_rounds();
    overlaps_.finish();
  } catch (const RunStopped&) {
    simulation.completed = false;
    for (const auto& core : cores_) {
      core->abandon();
      if (!core->batch().ops.empty()) {
        scheduler_.submit(core->index(), core->batch());
      }
    }
  }
  const bool is_attempt = context_.launch.most_computed_bytes.has_value();
  if (!is_attempt) {
    finish_outputs(simulation.completed);
  }
  const bool is_replay = is_attempt || context_.racy != nullptr || context_.not_finite != nullptr ||
                         (observer != nullptr && !observer->reads_findings());
  if (simulation.completed && !is_replay) {
    explain_not_finite();
  }
  simulation.timing = scheduler_.finish();
  simulation.compiled_loops = context_.hot_loops.compiled();
  if (context_.launch.cache) {
    simulation.leftovers = take_leftovers();
  }
  std::vector<const Reporter*> reporters{&reporter_};
  const std::list<Finding>& races = overlaps_.maybe_benign().findings();
  const bool benign = !races.empty() && simulation.completed && (is_replay || are_races_benign());
  if (!benign) {
    // An overlap comes before the undefined outputs that it causes.
    reporters.insert(reporters.begin(), &overlaps_.maybe_benign());
  }
  gather_results(reporters, simulation);
  if (benign) {
    const Finding& first = races.front();
    simulation.notes.push_back(fmt::format("{}:{}: {}; no output depends on those bytes",
                                           first.site.file, first.site.line, first.message));
  }
  for (Listener* listener : context_.launch.listeners) {
    listener->on_end(simulation.timing);
  }
  if (observer != nullptr) {
    observer->on_end(simulation);
  }
  return simulation;
}

bool Run::are_races_benign() const {
  const Program& program = context_.program;
  if (overlaps_.racy().empty()) {
    return true;
  }
  // A block that ran before the writer read undefined bytes in this run too, so the second would
  // taint nothing more.
  const auto starts_undefined = [&](const Region& region) {
    return !region.preloaded && overlaps_.racy().concern(region.index);
  };
  if (std::ranges::count(reporter_.findings(), FindingKind::uninitialized, &Finding::kind) != 0 &&
      std::ranges::any_of(context_.memory.regions(), starts_undefined)) {
    return false;
  }
  const ReplayLaunch again(program, context_.launch);
  if (!again.is_possible()) {
    return false;
  }
  Run second(
      {program, context_.chip, again.launch, context_.decoded, context_.layout, &overlaps_.racy()});
  bool benign = second.go().completed;
  for (BufferId id = 0; id < program.buffers.size(); ++id) {
    if (is_returned(program.buffers[id].role)) {
      const Region& region = *context_.memory.tensor(id).region;
      region.defined.for_each<true>(region.extent(), [&](Range range) {
        benign = benign && second.context_.memory.tensor(id).region->defined.contains(range);
      });
    }
  }
  return benign;
}

void Run::explain_not_finite() {
  const Program& program = context_.program;
  if (std::ranges::none_of(cores_,
                           [](const auto& core) { return core->context().made_not_finite; })) {
    return;
  }
  const bool may_hide = may_hide_not_finite(program, context_.chip);
  std::vector<BufferId> outputs;
  for (const Binding& binding : context_.launch.bindings) {
    const Buffer& buffer = program.buffers[binding.tensor];
    if (is_returned(buffer.role) && (may_hide || has_not_finite(buffer.type, binding.bytes))) {
      outputs.push_back(binding.tensor);
    }
  }
  if (outputs.empty()) {
    return;
  }
  ReplayLaunch again(program, context_.launch);
  if (!again.is_possible()) {
    return;
  }
  again.launch.allow = context_.launch.allow;
  const NotFiniteTracer tracer(
      std::ranges::any_of(again.launch.bindings, [&](const Binding& binding) {
        return has_infinity(program.buffers[binding.tensor].type, binding.bytes);
      }));
  Run second(
      {program, context_.chip, again.launch, context_.decoded, context_.layout, nullptr, &tracer});
  // Of its findings, only those of an estimate's range are new: they alone have a second side.
  for (const Finding& finding : second.go().findings) {
    if (finding.kind == FindingKind::operand_range && finding.other) {
      if (Finding* copy = reporter_.report_at(finding.site.instruction, finding.kind,
                                              finding.severity, finding.other->instruction)) {
        *copy = finding;
      }
    }
  }
  for (const BufferId output : outputs) {
    report_not_finite(output, *second.context_.memory.tensor(output).region, reporter_);
  }
}

void Run::run_rounds() {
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
      if (std::ranges::count_if(groups_, &CoreGroup::choose_signals) != 0) {
        continue;
      }
      for (const auto& group : groups_) {
        group->check_deadlock(reporter_);
      }
      if (some_wait) {
        barriers_.report_deadlock(cores_, reporter_);
      }
      return;
    }
    // Who runs next may follow the timing only where values cannot depend on it.
    const auto is_ahead = [&](const Core* core) { return !scheduler_.wants_more(core->index()); };
    if (!context_.decoded.order_matters && !std::ranges::all_of(round, is_ahead)) {
      std::erase_if(round, is_ahead);
    }
    step(round);
    scheduler_.advance();
    if (context_.launch.cycle_limit && scheduler_.now() > *context_.launch.cycle_limit) {
      throw CycleLimitPassed();
    }
  }
}

auto Run::tasks_of(const std::vector<Core*>& cores) const -> std::vector<Task> {
  const bool has_teams = !groups_.empty() || context_.layout.team_size > 1;
  std::vector<Task> tasks(has_teams ? context_.layout.cores : cores.size());
  for (size_t at = 0; at < cores.size(); ++at) {
    tasks[has_teams ? cores[at]->place().team : at].push_back(cores[at]);
  }
  for (const auto& group : groups_) {
    for (Core* core : group->cores()) {
      if (core->status() == Status::waiting) {
        tasks[core->place().team].push_back(core);
      }
    }
  }
  return tasks;
}

void Run::take_turns(const Task& task, size_t op_budget) {
  for (Core* core : task) {
    if (core->status() == Status::ready || core->status() == Status::computing) {
      core->step(op_budget);
    }
  }
  const auto can_go_on = [&](Core* core) {
    return core->status() == Status::ready &&
           (core->batch().ops.size() < op_budget || !core->may_yield());
  };
  for (auto next = task.begin(); (next = std::ranges::find_if(task, can_go_on)) != task.end();) {
    (*next)->step(op_budget);
  }
}

void Run::step(const std::vector<Core*>& cores) {
  // An endless loop reaches the limit on one core, not on each in turn.
  const auto keeps_turn = [&](const Core* core) {
    return core->status() == Status::computing &&
           (!context_.decoded.order_matters || !core->may_yield());
  };
  for (const Task& task : tasks_of(cores)) {
    do {
      context_.launch.poll_if_set();
      take_turns(task, kOpBudget);
      for (Core* core : task) {
        if (watchdog_.is_stalling(*core)) {
          watchdog_.enforce();
        }
      }
    } while (std::ranges::any_of(task, keeps_turn));
    for (Core* core : task) {
      collect(*core);
    }
  }
}

void Run::collect(Core& core) {
  for (std::vector<SharedAccess>& accesses : core.segments()) {
    if (context_.launch.lists_accesses) {
      list_accesses(accesses);
    }
    overlaps_.add(std::move(accesses));
  }
  core.segments().clear();
  if (core.status() == Status::at_barrier) {
    core.context().cache.send(context_.cache_inboxes);
    barriers_.arrive(core);
  }
  // A core that waits for another may hold ops whose costs are still unknown.
  if (core.status() != Status::waiting || core.may_yield()) {
    if (retime_) {
      retime_(core.index(), core.batch());
    }
    scheduler_.submit(core.index(), core.batch());
  }
  if (core.status() == Status::finished) {
    scheduler_.close(core.index());
  }
}

void Run::finish_outputs(bool completed) {
  for (BufferId id = 0; id < context_.program.buffers.size(); ++id) {
    if (is_returned(context_.program.buffers[id].role)) {
      Region& region = *context_.memory.tensor(id).region;
      region.poison(region.extent());
      if (completed) {
        check_output(context_.program, id, region, context_.writes[&region], reporter_);
      }
    }
  }
}

}  // namespace npusim
