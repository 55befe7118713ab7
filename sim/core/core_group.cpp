#include "sim/core/core_group.h"

#include <algorithm>
#include <utility>

#include "sim/core/sync_faults.h"

namespace npusim {

std::vector<std::unique_ptr<CoreGroup>> CoreGroup::form(
    const RunContext& run, const std::vector<std::unique_ptr<Core>>& cores,
    CoreOverlapChecker& overlaps) {
  const GridLayout& layout = run.layout;
  std::vector<std::unique_ptr<CoreGroup>> groups;
  if (!run.decoded.posts_signals &&
      (!layout.is_mixed || (layout.team_size == 1 && !run.decoded.signals_cores))) {
    return groups;
  }
  // With more blocks than teams, no flag of mode 0 can ever arrive.
  const bool is_whole = run.decoded.signals_launch && layout.blocks == layout.cores;
  std::vector<std::vector<Core*>> members(is_whole ? 1 : layout.cores);
  for (const auto& core : cores) {
    members[is_whole ? 0 : core->place_.team].push_back(core.get());
  }
  for (std::vector<Core*>& group : members) {
    groups.push_back(std::make_unique<CoreGroup>(run, std::move(group), overlaps));
  }
  return groups;
}

CoreGroup::CoreGroup(const RunContext& run, std::vector<Core*> cores, CoreOverlapChecker& overlaps)
    : run_(run),
      cores_(std::move(cores)),
      flags_(run.layout.places),
      accesses_(run.chip, cores_.size(),
                [&overlaps](const SharedAccess& earlier, const SharedAccess& later) {
                  overlaps.check_pair(earlier, later);
                }) {
  for (Core* core : cores_) {
    core->group_ = this;
    members_.push_back({GroupClock(cores_.size()), core->context_.clocks.take_slot()});
  }
}

size_t CoreGroup::member_of(int core) const {
  return std::ranges::lower_bound(cores_, core, {}, &Core::index) - cores_.begin();
}

void CoreGroup::issue(Core& core, const DecodedInstruction& instruction) {
  if (!instruction.supported) {
    report_unsupported_sync(core.context_, instruction);
  }
  if (instruction.opcode == Opcode::post_signal) {
    return core.group_->post(core, instruction);
  }
  if (instruction.opcode == Opcode::take_signal) {
    return core.group_->poll(core, instruction);
  }
  require_mixed(core);
  const int id = checked_id(
      core, static_cast<int64_t>(core.scalar_.registers()[instruction.registers.back()]));
  if (instruction.opcode == Opcode::set_core_flag) {
    core.group_->set(core, instruction, id);
  } else {
    core.group_->wait(core, instruction, id);
  }
}

void CoreGroup::set(Core& core, const DecodedInstruction& instruction, int id) {
  const PipeId pipe = instruction.pipes[0];
  const FlagMode mode = checked_mode(core, instruction);
  TimedOp& op = core.timeline_.add(TimedOp::Kind::set_core_flag, instruction, pipe);
  op.peer = static_cast<PipeId>(mode);
  op.flag = static_cast<uint8_t>(id);
  // The scalar unit has finished what came before, and maybe more by the time the pipe gets here.
  const int64_t issued = core.context_.clocks.now(kScalarPipe);
  core.pipes_.issue_effect(instruction, pipe, [=, this, &core, index = instruction.index] {
    Signal signal = publish(core, index, pipe, mode, issued);
    check_mode(id, signal);
    if (mode == FlagMode::launch && run_.layout.blocks > run_.layout.cores) {
      flags_.unmatched(core.index(), mode, id).push_back(std::move(signal));
      return;
    }
    flags_.set(core.index(), mode, id, std::move(signal),
               [&](int receiver) { receive(member_of(receiver), id); });
  });
  core.leave_barrier();
}

auto CoreGroup::publish(Core& core, uint32_t instruction, PipeId pipe, FlagMode mode,
                        int64_t scalar_clock) -> Signal {
  const size_t self = member_of(core.index());
  Member& member = members_[self];
  Clocks& clocks = core.context_.clocks;
  hand_over(self);
  ++member.known[self].sets;
  if (!run_.cache_inboxes.empty()) {
    member.notices.push_back(core.context_.cache.announce(take_unannounced(core)));
  }
  Signal signal{member.known, &core, instruction, mode};
  VectorClock& own = signal.clock[self].accesses = clocks.known(pipe);
  own[pipe] = clocks.now(pipe);
  own[kScalarPipe] = std::max(own[kScalarPipe], scalar_clock);
  clocks.keep(member.published.emplace_back(clocks.take_slot()), own);
  return signal;
}

void CoreGroup::receive(size_t member, int id) {
  const Signal& signal = flags_.counter(cores_[member]->index(), id).back();
  Counter& counter = members_[member].counters[id];
  check_counter(member, id, signal);
  counter.raised_in.at(static_cast<size_t>(signal.mode)) = ++counter.raised;
  counter.mode = signal.mode;
  counter.last_set = signal.instruction;
  if (members_[member].awaited == id) {
    end_wait(member);
  }
}

void CoreGroup::wait(Core& core, const DecodedInstruction& instruction, int id) {
  const size_t self = member_of(core.index());
  // The scheduler learns of the wait at once, so that it can time the other cores meanwhile.
  core.timeline_.add(TimedOp::Kind::wait_core_flag, instruction).flag = static_cast<uint8_t>(id);
  hand_over(self);
  members_[self].awaited = id;
  core.status_ = Core::Status::waiting;
  if (!flags_.counter(core.index(), id).empty()) {
    end_wait(self);
  }
}

void CoreGroup::end_wait(size_t self) {
  Core& core = *cores_[self];
  Member& member = members_[self];
  const int id = *std::exchange(member.awaited, {});
  std::deque<Signal>& signals = flags_.counter(core.index(), id);
  learn(self, signals.front().clock);
  signals.pop_front();
  member.counters[id].waits.push_back(++member.known[self].waits);
  resume(self);
}

void CoreGroup::resume(size_t self) {
  Core& core = *cores_[self];
  Member& member = members_[self];
  // The others may have told it that work of its own is done.
  const VectorClock& own = member.known[self].accesses;
  Clocks& clocks = core.context_.clocks;
  core.pipes_.learn(own);
  std::erase_if(member.published, [&](Clocks::Slot slot) {
    const bool is_back = std::ranges::equal(clocks.kept(slot), own, std::less_equal{});
    if (is_back) {
      clocks.release(slot);
    }
    return is_back;
  });
  core.leave_barrier();
}

void CoreGroup::learn(size_t self, const GroupClock& clock) {
  GroupClock& known = members_[self].known;
  CacheNotices news;
  for (size_t other = 0; other < members_.size() && !run_.cache_inboxes.empty(); ++other) {
    for (int64_t set = known[other].sets; set < clock[other].sets; ++set) {
      if (const auto& notice = members_[other].notices[set]) {
        news.push_back(notice);
      }
    }
  }
  cores_[self]->context_.cache.read(news);
  join(known, clock);
}

std::vector<SharedAccess> CoreGroup::take_unannounced(const Core& core) {
  return std::exchange(members_[member_of(core.index())].unannounced, {});
}

void CoreGroup::hand_over(size_t self) {
  Core& core = *cores_[self];
  Member& member = members_[self];
  Clocks& clocks = core.context_.clocks;
  const std::vector<SharedAccess> fresh = core.context_.races.accesses_since(
      clocks.kept(member.handed_over), core.index(), core.block());
  if (fresh.empty()) {
    return;
  }
  clocks.keep(member.handed_over, clocks.now());
  VectorClock known_to_all = clocks.now();
  for (const Member& other : members_) {
    for (size_t pipe = 0; pipe < kMostPipes && &other != &member; ++pipe) {
      known_to_all[pipe] = std::min(known_to_all[pipe], other.known[self].accesses[pipe]);
    }
  }
  if (!run_.cache_inboxes.empty()) {
    member.unannounced.insert(member.unannounced.end(), fresh.begin(), fresh.end());
  }
  accesses_.add(self, fresh, member.known);
  accesses_.forget(self, known_to_all);
}

std::vector<SharedAccess> CoreGroup::gather(Core& core) {
  hand_over(member_of(core.index()));
  const std::vector<SharedAccess> own =
      core.context_.races.take_accesses(core.index(), core.block());
  gathered_.insert(gathered_.end(), own.begin(), own.end());
  if (++arrived_ < cores_.size()) {
    return {};
  }
  arrived_ = 0;
  accesses_.clear();
  GroupClock all(members_.size());
  for (const Member& member : members_) {
    join(all, member.known);
  }
  for (size_t member = 0; member < members_.size(); ++member) {
    learn(member, all);
  }
  return std::exchange(gathered_, {});
}

void CoreGroup::end_block(Core& core) {
  constexpr uint32_t kFirstTeamBarrier = 1U << 31;
  members_[member_of(core.index())].has_ended = true;
  const bool has_more = core.status_ != Core::Status::finished;
  if (has_more) {
    const uint32_t last = core.batch().ops.back().instruction;
    TimedOp& op = core.timeline_.add(TimedOp::Kind::next_block, last);
    op.barrier_number = kFirstTeamBarrier + core.place_.team;
    op.members = static_cast<uint16_t>(cores_.size());
    core.status_ = Core::Status::waiting;
  }
  if (!std::ranges::all_of(members_, &Member::has_ended)) {
    return;
  }
  report_leftovers();
  for (size_t member = 0; member < members_.size(); ++member) {
    members_[member].has_ended = false;
    members_[member].counters.clear();
    members_[member].unannounced.clear();
    cores_[member]->status_ = has_more ? Core::Status::ready : Core::Status::finished;
  }
}

}  // namespace npusim
