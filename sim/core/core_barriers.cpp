#include "sim/core/core_barriers.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace npusim {

void CoreBarriers::arrive(Core& core) {
  const GridLayout& layout = run_.layout;
  const auto scope = static_cast<BarrierScope>(core.barrier().choice);
  const bool is_local = scope == BarrierScope::cluster || scope == BarrierScope::cluster_compute;
  const bool has_computers = scope != BarrierScope::helpers;
  const bool has_helpers = layout.helpers != 0 && scope != BarrierScope::compute &&
                           scope != BarrierScope::cluster_compute;
  const auto let_go = [&](Core& member) {
    member.context().cache.acquire(run_.cache_inboxes);
    member.leave_barrier();
  };
  if (!(core.context().is_helper ? has_helpers : has_computers)) {
    return let_go(core);
  }
  const int64_t size = is_local ? layout.cluster : layout.group;
  const int64_t first = core.block() / size * size;
  const Range blocks{first, std::min(first + size, layout.blocks)};
  const int64_t members = (has_computers ? blocks.size() * layout.team_size : 0) +
                          (has_helpers ? blocks.size() / layout.cluster : 0);

  const auto [entry, is_new] = open_.try_emplace({first, scope}, Barrier{opened_, blocks});
  opened_ += is_new ? 1 : 0;
  Barrier& barrier = entry->second;
  barrier.arrived.push_back(&core);
  core.join_barrier(barrier.number, static_cast<int>(std::min<int64_t>(members, UINT16_MAX)));
  if (std::ssize(barrier.arrived) < members) {
    return;
  }
  for (Core* member : barrier.arrived) {
    let_go(*member);
  }
  open_.erase(entry);
  const bool everyone = blocks.size() == layout.blocks;
  if (is_local && !everyone) {
    return overlaps_.cluster_synced(first);
  }
  overlaps_.group_synced(first, everyone);
}

void CoreBarriers::report_deadlock(const std::vector<std::unique_ptr<Core>>& cores,
                                   Reporter& reporter) const {
  constexpr size_t kMostNamed = 8;
  const Barrier& barrier = open_.begin()->second;
  const Core& waiter = *barrier.arrived.front();
  std::vector<std::string> missing;
  for (const auto& core : cores) {
    if (std::ranges::find(barrier.arrived, core.get()) != barrier.arrived.end() ||
        missing.size() == kMostNamed || core->block() < barrier.blocks.begin ||
        core->block() >= barrier.blocks.end) {
      continue;
    }
    missing.push_back(core->status() == Core::Status::finished
                          ? fmt::format("core {} ended without reaching it", core->index())
                          : fmt::format("core {} waits at {}", core->index(),
                                        reporter.describe(core->barrier().index)));
  }
  const bool too_few_cores = barrier.blocks.size() > run_.layout.cores;
  if (too_few_cores) {
    missing.push_back(fmt::format("{} blocks cannot all run at once on {} cores",
                                  barrier.blocks.size(), run_.layout.cores));
  }
  reporter.at(waiter.barrier().index);
  Finding* finding = reporter.report(FindingKind::deadlock);
  finding->site.core = waiter.index();
  finding->message = fmt::format("core {} waits here for the other cores, but {}", waiter.index(),
                                 missing.empty() ? "some have gone on to later blocks"
                                                 : fmt::format("{}", fmt::join(missing, "; ")));
  finding->hint = too_few_cores ? "launch no more blocks than there are cores"
                                : "make every core reach the same barriers, equally often";
  reporter.stop();
}

}  // namespace npusim
