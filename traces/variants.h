#pragma once

// Ranking variants, and explaining their differences.

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "traces/run_view.h"

namespace npusim::traces {

/// Such as "tile=256 buffers=2".
std::string label_of(const Variant& variant);

/// Such as "warning numeric-overflow at k.s:4", errors first; empty if it has none.
std::string findings_of(const Variant& variant);

/// The first of the valid ones with the least time, since chips differ in their clocks.
std::optional<size_t> fastest_of(std::span<const Variant> variants);

/// One sentence for each of the slowest few, on where it loses its time against the fastest.
std::vector<std::string> differences(std::span<const Variant> variants);

}  // namespace npusim::traces
