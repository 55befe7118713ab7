#include "sim/simulate.h"

#include <fmt/format.h>
#include <tbb/info.h>
#include <tbb/task_arena.h>

#include "isa/errors.h"
#include "sim/run.h"

namespace npusim {
namespace {

GridLayout plan_layout(const Grid& grid, const Chip& chip, int asked_cores) {
  GridLayout layout;
  layout.cores = asked_cores != 0 ? asked_cores : grid.cores != 0 ? grid.cores : chip.cores;
  if (layout.cores < 1 || layout.cores > chip.cores) {
    throw InputError(fmt::format("{} cores were asked for, but the chip {} has 1 to {}",
                                 layout.cores, chip.name, chip.cores));
  }
  layout.blocks = grid.blocks != 0 ? grid.blocks : layout.cores;
  layout.cores = static_cast<int>(std::min<int64_t>(layout.cores, layout.blocks));
  layout.group = grid.group != 0 ? grid.group : layout.blocks;
  layout.cluster =
      chip.cluster_cores != 0 ? std::min<int64_t>(chip.cluster_cores, layout.group) : layout.group;
  if (grid.group != 0) {
    if (grid.group < 0 || grid.group > layout.cores || layout.blocks % grid.group != 0 ||
        grid.group % layout.cluster != 0) {
      throw InputError(fmt::format(
          "{} blocks on {} cores cannot run in groups of {}: a group takes whole clusters, "
          "and must fit the cores and divide the blocks",
          layout.blocks, layout.cores, grid.group));
    }
    layout.cores -= layout.cores % grid.group;
  }
  if (grid.helpers && (grid.group == 0 || layout.cluster != chip.cluster_cores)) {
    throw InputError(
        fmt::format("helper cores need groups of whole clusters, on a chip that has them"));
  }
  layout.helpers = grid.helpers ? layout.cores / chip.cluster_cores : 0;
  return layout;
}

Simulation run(const Program& program, const Chip& chip, const Launch& launch) {
  validate(program);
  if (launch.arguments.size() != program.arguments.size()) {
    throw InputError(fmt::format("{} takes {} arguments, but {} were given", program.name,
                                 program.arguments.size(), launch.arguments.size()));
  }
  const GridLayout layout = plan_layout(program.grid, chip, launch.cores);
  const DecodedProgram decoded(program, chip);

  static const int host_threads = tbb::info::default_concurrency();
  const int threads =
      std::min({launch.threads > 0 ? launch.threads : host_threads, host_threads, layout.cores});
  if (!decoded.cores_interact && launch.listeners.empty() && launch.snapshots.empty()) {
    const auto attempt = [&] {
      return Run(program, chip, launch, decoded, layout, {.independent = true, .threads = threads})
          .go();
    };
    try {
      // Without a wish of the caller's, TBB starts its threads only if the run turns out long.
      return threads > 1 && threads < std::min(host_threads, layout.cores)
                 ? tbb::task_arena(threads).execute(attempt)
                 : attempt();
    } catch (const NeedsFixedOrder&) {
      // Independent cores wrote only bytes that start undefined, so starting again loses nothing.
    }
  }
  return Run(program, chip, launch, decoded, layout, {}).go();
}

}  // namespace

bool Simulation::has_errors() const {
  return std::ranges::any_of(
      findings, [](const Finding& finding) { return finding.severity == Severity::error; });
}

Simulation simulate(const Program& program, const Chip& chip, const Launch& launch) {
  const auto start = std::chrono::steady_clock::now();
  Simulation simulation = run(program, chip, launch);
  simulation.seconds =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return simulation;
}

}  // namespace npusim
