// Words RaceChecker's findings.

#include <fmt/format.h>

#include "sim/check/races.h"

namespace npusim {

void RaceChecker::check_conflicting(const Accessor& accessor, const LiveBuffer& buffer,
                                    const Span& span) {
  const AliasSet& set = *sets_[buffer.alias_set];
  const Range range = set.conflicting.first_within(span);
  const auto [first, second] = set.conflicting_loads;
  Finding* finding =
      range.empty() ? nullptr : reporter_.report(FindingKind::race, Severity::error, -1);
  if (finding == nullptr) {
    return;
  }
  const Range offsets = range.shifted(-buffer.position);
  finding->message =
      fmt::format("{} reads bytes {} to {} of '{}', which {} and {} both wrote, in no fixed order",
                  finding->site.name(), offsets.begin, offsets.end, reporter_.name(buffer.id),
                  reporter_.describe(first), reporter_.describe(second));
  finding->hint = "put a barrier on their pipe between the two writes";
  finding->other = reporter_.site(second == accessor.instruction ? first : second);
  reporter_.name_bytes(finding->site, buffer.id, offsets);
  reporter_.name_bytes(*finding->other, buffer.id, offsets);
}

std::string RaceChecker::remedy(PipeId first, PipeId second) const {
  const std::string& from = chip_.pipes[first].name;
  const std::string& to = chip_.pipes[second].name;
  if (first == second) {
    return fmt::format("put `barrier {}` between them", from);
  }
  if (chip_.ordering == Ordering::flags) {
    return fmt::format(
        "put `set_flag {0}, {1}, ID` after the earlier one and `wait_flag {0}, {1}, ID` before "
        "this one",
        from, to);
  }
  if (chip_.ordering == Ordering::regions && second != kScalarPipe) {
    return "put `parallel_end` between them, or give them separate buffers";
  }
  return fmt::format("wait for {0} between them, with `drain {0}`", from);
}

void RaceChecker::report(const Accessor& accessor, const LiveBuffer& buffer, Range range,
                         bool writes, const AccessRecord& rival, PipeId rival_pipe,
                         bool rival_writes) {
  Finding* finding = reporter_.report(FindingKind::race, Severity::error, rival.instruction);
  if (finding == nullptr) {
    return;
  }
  const Range offsets = range.shifted(-buffer.position);
  finding->message = fmt::format(
      "{} on {} {} bytes {} to {} of '{}' while {} on {} may still be {} them",
      finding->site.name(), chip_.pipes[accessor.pipe].name, writes ? "writes" : "reads",
      offsets.begin, offsets.end, reporter_.name(buffer.id), reporter_.describe(rival.instruction),
      chip_.pipes[rival_pipe].name, rival_writes ? "writing" : "reading");
  finding->hint = remedy(rival_pipe, accessor.pipe);
  finding->other = reporter_.site(rival.instruction);
  reporter_.name_bytes(finding->site, buffer.id, offsets);
  reporter_.name_bytes(*finding->other, rival.buffer,
                       range.shifted(-buffers_[rival.buffer].position));
}

}  // namespace npusim
