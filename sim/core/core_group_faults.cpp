// The rules of cross-core flags, and the wording of their breaches.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "sim/core/core_group.h"
#include "sim/core/sync_faults.h"

namespace npusim {
namespace {

constexpr size_t kMostNamed = 6;

Finding* report_misuse(Core& core, uint32_t instruction, int variant,
                       Severity severity = Severity::error) {
  Reporter& reporter = core.context().reporter;
  const uint32_t current = reporter.instruction();
  reporter.at(instruction);
  Finding* finding = reporter.report(FindingKind::flag_misuse, severity, variant);
  reporter.at(current);
  return finding;
}

/// "a, b and 3 more".
std::string some_of(const std::vector<std::string>& items, std::string_view separator) {
  const size_t shown = std::min(items.size(), kMostNamed);
  return fmt::format(
      "{}{}", fmt::join(items.begin(), items.begin() + shown, separator),
      shown < items.size() ? fmt::format("{}and {} more", separator, items.size() - shown) : "");
}

bool may_be(const Operand& operand, int64_t value, int64_t wrap) {
  return operand.kind == Operand::Kind::reg || operand.value % wrap == value;
}

}  // namespace

std::string CoreGroup::name_of(int core) const {
  return name_of_core(run_.chip, run_.layout.places, core);
}

void CoreGroup::require_mixed(Core& core) {
  if (!core.run_.layout.is_mixed) {
    core.context_.reporter.stop(
        FindingKind::flag_misuse, "cross-core flags work only in a mixed launch",
        "name both kinds, as in `.kinds cube=1, vector=2`; one of them may have 0 cores");
  }
}

int CoreGroup::checked_id(Core& core, int64_t id) {
  const int ids = std::max(1, core.run_.chip.core_flags);
  const auto kept = static_cast<int>(id & (ids - 1));
  if (Finding* finding =
          kept == id ? nullptr : report_misuse(core, core.scalar_.pc(), 0, Severity::warning)) {
    finding->message =
        fmt::format("cross-core flag id {} is cut to {}, as a core has {}", id, kept, ids);
    finding->hint = fmt::format("use ids 0 to {}", ids - 1);
  }
  return kept;
}

FlagMode CoreGroup::checked_mode(Core& core, const DecodedInstruction& instruction) {
  Reporter& reporter = core.context_.reporter;
  if (instruction.choice == kAllPipes || instruction.pipes[0] == kScalarPipe) {
    reporter.stop(FindingKind::flag_misuse,
                  "a cross-core flag is set by one pipe, which cannot be the scalar unit",
                  "name the pipe that wrote or read the data");
  }
  require_pipes(core.context_, instruction);
  const uint64_t number = core.scalar_.registers()[instruction.registers[1]];
  if (number >= kFlagModeCount) {
    reporter.stop(FindingKind::flag_misuse,
                  fmt::format("a cross-core flag has no mode {}", static_cast<int64_t>(number)),
                  "use 0 among all cores of a kind, 1 between a block's vector cores, or 2 between "
                  "its kinds of core");
  }
  const auto mode = static_cast<FlagMode>(number);
  if (mode == FlagMode::team && core.place_.kind != 0) {
    reporter.stop(
        FindingKind::flag_misuse,
        fmt::format("mode 1 is for vector cores, and this is {}", name_of(core.index())),
        "use mode 2 to signal this block's vector cores, or 0 for all cores of this kind");
  }
  if (flags_.route(core.index(), mode).receivers.empty()) {
    reporter.stop(FindingKind::flag_misuse,
                  "mode 2 signals the block's other kind of core, but this launch has none",
                  "launch both kinds, as with `.kinds cube=1, vector=2`");
  }
  return mode;
}

/// Like a race, the checks rest on what the setters know, and not on which core happens to be
/// ahead.
int64_t CoreGroup::known_waits(size_t member, int id, const Signal& signal) const {
  const std::vector<int64_t>& waits = members_[member].counters.at(id).waits;
  return std::ranges::upper_bound(waits, signal.clock[member].waits) - waits.begin();
}

void CoreGroup::report_change_of_mode(int id, const Signal& signal, int waiter, FlagMode earlier,
                                      uint32_t earlier_set) const {
  if (Finding* finding = report_misuse(*signal.core, signal.instruction, 1)) {
    const Reporter& reporter = signal.core->context_.reporter;
    finding->other = reporter.site(earlier_set);
    finding->message = fmt::format(
        "sets cross-core flag {} in mode {}, while {} may not yet have waited for its set in mode "
        "{} by {}",
        id, static_cast<int>(signal.mode), name_of(waiter), static_cast<int>(earlier),
        reporter.describe(earlier_set));
    finding->hint = "give each mode ids of its own";
  }
}

/// A core may take an id to another mode once its sets have been awaited: by itself, if they
/// signal it too.
void CoreGroup::check_mode(int id, const Signal& signal) {
  const int core = signal.core->index();
  const auto earlier = std::exchange(members_[member_of(core)].counters[id].own_set,
                                     {{signal.mode, signal.instruction}});
  if (!earlier || earlier->first == signal.mode) {
    return;
  }
  const auto [mode, set] = *earlier;
  for (const int waiter :
       mode == FlagMode::other_kind ? flags_.route(core, mode).receivers : std::vector{core}) {
    const Counter& counter = members_[member_of(waiter)].counters[id];
    if (!flags_.unmatched(core, mode, id).empty() ||
        counter.raised_in.at(static_cast<size_t>(mode)) >
            known_waits(member_of(waiter), id, signal)) {
      return report_change_of_mode(id, signal, waiter, mode, set);
    }
  }
}

void CoreGroup::check_counter(size_t member, int id, const Signal& signal) const {
  const Counter& counter = members_[member].counters.at(id);
  const int64_t pending = counter.raised - known_waits(member, id, signal);
  const int receiver = cores_[member]->index();
  if (pending > 0 && counter.mode != signal.mode) {
    return report_change_of_mode(id, signal, receiver, counter.mode, counter.last_set);
  }
  const int depth = run_.chip.core_flag_depth;
  Finding* finding =
      pending >= depth ? report_misuse(*signal.core, signal.instruction, 2) : nullptr;
  if (finding == nullptr) {
    return;
  }
  finding->message = fmt::format(
      "sets cross-core flag {} once more, while {} may not yet have waited for the last {} sets, "
      "which is all that its counter holds",
      id, name_of(receiver), depth);
  finding->hint =
      fmt::format("have that core signal back, and wait for it at least once in {} sets", depth);
}

void CoreGroup::report_leftovers() {
  flags_.take_leftovers([&](int id, const Signal& signal, bool has_arrived) {
    if (Finding* finding = report_misuse(*signal.core, signal.instruction, 3)) {
      finding->message = fmt::format(
          "cross-core flag {} is still set at exit: {}", id,
          has_arrived ? "a core that it signals never waits for it"
                      : fmt::format("not every core that mode {} needs sets it as often",
                                    static_cast<int>(signal.mode)));
      finding->hint = "pair each set with one wait on every core that it signals";
    }
  });
}

std::string CoreGroup::describe_wait(size_t member, const Reporter& reporter) {
  const Program& program = run_.program;
  const std::vector<CorePlace>& places = run_.layout.places;
  const int waiter = cores_[member]->index();
  if (!members_[member].awaited) {
    return fmt::format("{} polls global memory by {}, for a signal that no core will post",
                       name_of(waiter), reporter.describe(cores_[member]->barrier().index));
  }
  const int id = *members_[member].awaited;
  const auto state_of = [&](int core) -> std::string {
    const size_t other = member_of(core);
    if (other == cores_.size() || cores_[other]->index() != core) {
      return "cannot complete it";
    }
    return members_[other].has_ended
               ? "has ended"
               : "waits at " + program.describe(cores_[other]->barrier().instruction->location);
  };
  std::vector<std::string> ways;
  // Without entries, any kind of core may run any line.
  std::optional<int> kind;
  for (uint32_t index = 0; index < program.instructions.size(); ++index) {
    const Instruction& set = program.instructions[index];
    if (set.opcode == Opcode::entry) {
      kind = kind_of_entry(program, run_.chip, set);
    }
    if (set.opcode != Opcode::set_core_flag ||
        !may_be(set.operands[2], id, std::max(1, run_.chip.core_flags))) {
      continue;
    }
    std::vector<std::string> missing;
    for (int setter = 0; setter < std::ssize(places); ++setter) {
      for (const FlagMode mode : {FlagMode::other_kind, FlagMode::team, FlagMode::launch}) {
        if (may_be(set.operands[1], static_cast<int>(mode), INT64_MAX) &&
            kind.value_or(places[setter].kind) == places[setter].kind &&
            std::ranges::count(flags_.route(setter, mode).receivers, waiter) != 0 &&
            flags_.unmatched(setter, mode, id).empty()) {
          missing.push_back(fmt::format("{}, which {}", name_of(setter), state_of(setter)));
          break;
        }
      }
    }
    if (set.operands[1] == Operand::immediate(0) && run_.layout.blocks > run_.layout.cores) {
      missing = {fmt::format("all {} blocks, of which only {} can run at once", run_.layout.blocks,
                             run_.layout.cores)};
    }
    if (!missing.empty()) {
      ways.push_back(
          fmt::format("at {} by {}", program.describe(set.location), some_of(missing, ", and ")));
    }
  }
  const bool is_held = cores_[member]->pipes_.is_blocked();
  return fmt::format(
      "{} awaits cross-core flag {} by {} ({}{})", name_of(waiter), id,
      reporter.describe(cores_[member]->barrier().index),
      ways.empty() ? "no core that can signal it sets that id"
                   : "it could be set " + some_of(ways, ", or "),
      is_held ? "; meanwhile one of its own pipes awaits a flag, and sets nothing" : "");
}

void CoreGroup::check_deadlock(Reporter& reporter) {
  std::vector<std::string> waits;
  std::vector<const Core*> waiters;
  // In a large group, one core stands for those of the other teams at the same wait.
  std::set<uint32_t> seen;
  for (size_t member = 0; member < members_.size(); ++member) {
    const Core& core = *cores_[member];
    if ((members_[member].awaited || members_[member].polled_words != 0) &&
        (seen.insert(core.barrier().index).second || core.place_.team == cores_[0]->place_.team)) {
      waits.push_back(describe_wait(member, reporter));
      waiters.push_back(&core);
    }
  }
  if (waiters.empty()) {
    return;
  }
  reporter.at(waiters.front()->barrier().index);
  Finding* finding = reporter.report(FindingKind::deadlock);
  finding->site.core = waiters.front()->index();
  if (waiters.back()->barrier().index != waiters.front()->barrier().index) {
    finding->other = reporter.site(waiters.back()->barrier().index, waiters.back()->index());
  }
  finding->message = some_of(waits, "; ");
  finding->hint = members_[member_of(waiters.front()->index())].awaited
                      ? "give each wait one set that runs first, from every core that its mode "
                        "needs; before a loop that waits at its head, set the flag once"
                      : "see that the cores which it waits for reach the matching call, as often";
  reporter.stop();
}

}  // namespace npusim
