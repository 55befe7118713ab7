#include "sim/finding.h"

#include <algorithm>
#include <array>

#include "isa/errors.h"

namespace npusim {
namespace {

constexpr std::array<std::string_view, 14> kKindNames{
    "memory-overflow",  "out-of-bounds", "misaligned",  "operand-range", "race",
    "core-overlap",     "deadlock",      "flag-misuse", "uninitialized", "unwritten-output",
    "numeric-overflow", "unsupported",   "limit",       "assertion"};

}  // namespace

std::string_view name_of(FindingKind kind) { return kKindNames.at(static_cast<size_t>(kind)); }

std::string_view name_of(Severity severity) {
  return severity == Severity::error ? "error" : "warning";
}

FindingKind parse_finding_kind(std::string_view name) {
  const auto* found = std::ranges::find(kKindNames, name);
  if (found == kKindNames.end()) {
    throw InputError(unknown_name("kind of finding", name, {kKindNames.begin(), kKindNames.end()}));
  }
  return static_cast<FindingKind>(found - kKindNames.begin());
}

}  // namespace npusim
