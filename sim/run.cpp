#include "sim/run.h"

#include <fmt/format.h>

#include "sim/check/outputs.h"

namespace npusim {

using Status = Core::Status;

Run::Run(const RunPlan& plan)
    : context_{plan},
      reporter_(plan.program, plan.chip, -1),
      overlaps_(plan.chip, reporter_, context_.writes, context_.layout.places, plan.layout.cluster,
                plan.layout.group),
      barriers_(context_, overlaps_),
      scheduler_(plan.program, plan.chip, plan.layout.cores, plan.launch.listeners,
                 plan.layout.helpers) {
  context_.snapshots.resize(plan.launch.snapshots.size());
  context_.snapshot_cores.resize(plan.launch.snapshots.size());
  for (int index = 0; index < std::ssize(plan.layout.places); ++index) {
    cores_.push_back(std::make_unique<Core>(context_, index));
  }
  if (plan.chip.has_data_cache() && !plan.decoded.memory_sites.empty()) {
    context_.cache_inboxes.resize(cores_.size());
  }
  groups_ = CoreGroup::form(context_, cores_, overlaps_);
}

Simulation Run::go() {
  Simulation simulation;
  if (context_.launch.cache) {
    scheduler_.cache().load(*context_.launch.cache);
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
  finish_outputs(simulation.completed);
  simulation.timing = scheduler_.finish();
  if (context_.launch.cache) {
    simulation.leftovers = take_leftovers();
  }
  simulation.snapshots = std::move(context_.snapshots);
  std::vector<const Reporter*> reporters{&reporter_};
  const std::deque<Finding>& races = overlaps_.maybe_benign().findings();
  const bool benign =
      !races.empty() && simulation.completed && (context_.racy != nullptr || are_races_benign());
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
  Run second({program, context_.chip, again, context_.decoded, context_.layout, &overlaps_.racy()});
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
  }
}

void Run::step(const std::vector<Core*>& cores) {
  constexpr size_t kOpBudget = 1024;
  for (Core* core : cores) {
    // An endless loop reaches the limit on one core, not on each in turn.
    do {
      poll();
      core->step(kOpBudget);
      if (watchdog_.is_stalling(*core)) {
        watchdog_.enforce();
      }
    } while (core->status() == Status::computing &&
             (!context_.decoded.order_matters || !core->may_yield()));
    collect(*core);
  }
}

void Run::collect(Core& core) {
  for (std::vector<SharedAccess>& accesses : core.segments()) {
    overlaps_.add(std::move(accesses));
  }
  core.segments().clear();
  if (core.status() == Status::at_barrier) {
    barriers_.arrive(core);
  }
  // A core that waits for another may hold ops whose costs are still unknown.
  if (core.status() != Status::waiting || core.may_yield()) {
    scheduler_.submit(core.index(), core.batch());
  }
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
        check_output(context_.program, id, region, context_.writes[&region], reporter_);
      }
    }
  }
}

}  // namespace npusim
