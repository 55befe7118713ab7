#include "traces/filter.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/classification.hpp>
#include <optional>
#include <set>

#include "isa/chip.h"
#include "isa/errors.h"
#include "isa/literals.h"
#include "isa/text.h"
#include "traces/text.h"

namespace npusim::traces {
namespace {

/// The first and the last.
using Range = std::pair<int64_t, int64_t>;

/// Digits may be grouped as the summary prints them.
std::optional<int64_t> parse_grouped(std::string_view text, std::optional<int64_t> if_empty) {
  std::string digits(text);
  std::erase_if(digits, boost::is_any_of(" ,_"));
  if (digits.empty()) {
    return if_empty;
  }
  const std::optional<int64_t> value = parse_integer(digits);
  return value >= 0 ? value : std::nullopt;
}

/// "A..B", "A-B" or "A:B"; a missing side is the default's.
std::optional<Range> parse_range(std::string_view text, std::optional<int64_t> default_first,
                                 std::optional<int64_t> default_last) {
  const size_t cut = std::min(text.find(".."), text.find_first_of("-:"));
  if (cut == std::string_view::npos || text.starts_with('-')) {
    return std::nullopt;
  }
  const auto first = parse_grouped(text.substr(0, cut), default_first);
  const auto last = parse_grouped(text.substr(cut + (text[cut] == '.' ? 2 : 1)), default_last);
  return first && last ? std::optional(Range{*first, *last}) : std::nullopt;
}

std::vector<int> parse_cores(std::string_view text) {
  std::vector<std::string> items = split_list(text, ", ");
  std::erase(items, "");
  std::set<int> cores;
  for (const std::string& item : items) {
    const auto single = parse_grouped(item, std::nullopt);
    const auto range = single ? Range{*single, *single} : parse_range(item, {}, {});
    if (!range || range->first > range->second || range->second >= kMostCores) {
      throw InputError(fmt::format(
          "--trace-cores: '{}' is no core or range of cores; write 0,2,4..7, all below {}",
          printable(item), kMostCores));
    }
    for (auto core = static_cast<int>(range->first); core <= range->second; ++core) {
      cores.insert(core);
    }
  }
  return {cores.begin(), cores.end()};
}

}  // namespace

std::vector<bool> Filter::kept_cores(int core_count) const {
  std::vector<bool> kept(core_count, cores.empty());
  for (const int core : cores) {
    if (core >= core_count) {
      throw InputError(fmt::format("--trace-cores: the run has no core {}; it uses {}, from 0",
                                   core, counted(core_count, "core")));
    }
    kept[core] = true;
  }
  return kept;
}

std::string Filter::describe() const {
  std::vector<std::string> parts;
  if (!cores.empty()) {
    parts.push_back(fmt::format("core{} {}", cores.size() > 1 ? "s" : "", fmt::join(cores, ", ")));
  }
  if (begin > 0 || end != kNoEnd) {
    parts.push_back(fmt::format("cycles {}..{}", begin, end == kNoEnd ? "" : std::to_string(end)));
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

Filter parse_filter(std::string_view cores, std::string_view window) {
  Filter filter{.cores = parse_cores(cores)};
  if (!window.empty()) {
    const auto range = parse_range(window, 0, Filter::kNoEnd);
    if (!range || range->first >= range->second) {
      throw InputError(fmt::format(
          "--window: '{}' is no rising range of cycles; write 1000..2000, 1000.. or ..2000",
          printable(window)));
    }
    filter.begin = range->first;
    filter.end = range->second;
  }
  return filter;
}

}  // namespace npusim::traces
