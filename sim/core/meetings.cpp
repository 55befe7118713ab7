#include "sim/core/meetings.h"

#include <fmt/format.h>

namespace npusim {

void Meetings::arrive(Core& core) {
  const GridLayout& layout = run_.layout;
  const auto scope = static_cast<BarrierScope>(core.barrier().choice);
  if (scope == BarrierScope::compute && core.context().is_helper) {
    return core.leave_barrier();
  }
  const int64_t size = scope == BarrierScope::cluster ? layout.cluster : layout.group;
  const int64_t first = core.block() / size * size;
  const Range blocks{first, std::min(first + size, layout.blocks)};
  const bool has_helpers = layout.helpers != 0 && scope != BarrierScope::compute;
  const int64_t members = blocks.size() + (has_helpers ? blocks.size() / layout.cluster : 0);

  const auto [entry, is_new] = open_.try_emplace({first, scope}, Meeting{meetings_, blocks});
  meetings_ += is_new ? 1 : 0;
  Meeting& meeting = entry->second;
  meeting.arrived.push_back(&core);
  core.join_meeting(meeting.number, static_cast<int>(std::min<int64_t>(members, UINT16_MAX)));
  if (std::ssize(meeting.arrived) < members) {
    return;
  }
  for (Core* member : meeting.arrived) {
    member->leave_barrier();
  }
  open_.erase(entry);
  const bool everyone = blocks.size() == layout.blocks;
  if (scope == BarrierScope::cluster && !everyone) {
    return overlaps_.cluster_met(first);
  }
  overlaps_.group_met(first, everyone);
  for (Region& region : run_.memory.regions()) {
    if (everyone) {
      region.written.clear();
      region.changed.clear();
    }
  }
}

void Meetings::report_deadlock(const std::vector<std::unique_ptr<Core>>& cores,
                               Reporter& reporter) const {
  constexpr size_t kMostNamed = 8;
  const Meeting& meeting = open_.begin()->second;
  const Core& waiter = *meeting.arrived.front();
  std::vector<std::string> missing;
  for (const auto& core : cores) {
    if (std::ranges::find(meeting.arrived, core.get()) != meeting.arrived.end() ||
        missing.size() == kMostNamed || core->block() < meeting.blocks.begin ||
        core->block() >= meeting.blocks.end) {
      continue;
    }
    missing.push_back(core->status() == Core::Status::finished
                          ? fmt::format("core {} ended without reaching it", core->index())
                          : fmt::format("core {} waits at {}", core->index(),
                                        reporter.describe(core->barrier().index)));
  }
  const bool too_few_cores = meeting.blocks.size() > run_.layout.cores;
  if (too_few_cores) {
    missing.push_back(fmt::format("{} blocks cannot all run at once on {} cores",
                                  meeting.blocks.size(), run_.layout.cores));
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
