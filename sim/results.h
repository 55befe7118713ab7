#pragma once

#include <memory>
#include <vector>

#include "sim/core/core.h"

namespace npusim {

/// Sums the cores' findings, notes, counts and placements into a simulation that has its timing.
/// `reporters` hold the findings that belong to no one core.
void gather_results(const RunContext& run, const std::vector<std::unique_ptr<Core>>& cores,
                    std::span<const Reporter* const> reporters, Simulation& simulation);

}  // namespace npusim
