#pragma once

// Plain text for a terminal. Each result is whole lines.

#include <span>
#include <string>

#include "traces/run_view.h"

namespace npusim::traces {

/// One screen: cycles and microseconds, each core's pipes, and the verdict.
std::string summary(const RunView& run);

/// Source lines by cycles; with a recording, also each line's part of the critical path.
std::string profile(const RunView& run);

/// Pipes against time, for the cores and window of the run's recording, which it must have.
/// Without a choice of cores it draws the slowest, and its team.
std::string timeline(const RunView& run, int columns = 100);

/// Variants side by side, then where each one's difference from the fastest comes from.
std::string comparison(std::span<const Variant> variants);

/// One row for each point, the fastest marked. It reads no Variant::run.
std::string sweep_table(std::span<const Variant> variants);
/// The same rows as CSV.
std::string sweep_csv(std::span<const Variant> variants);

}  // namespace npusim::traces
