#pragma once

#include "sim/simulate.h"

namespace npusim {

/// simulate() for Launch::timing_only. An instruction that is not computed leaves its results
/// undefined. If those then decide a branch, an address or a setting, the run starts again and
/// computes more: first the short instructions, and then all.
Simulation simulate_timing(const Program& program, const Chip& chip, const Launch& launch);

}  // namespace npusim
