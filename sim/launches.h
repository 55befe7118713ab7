#pragma once

// Runs a program's launches in turn. Each is a simulation of its own, so a kernel has the same
// values and findings there as alone. They share the tensors and L2.

#include "sim/simulate.h"

namespace npusim {

/// `places` has the cores of each launch.
Simulation run_launches(const Program& program, const Chip& chip, const Launch& launch,
                        std::span<const std::vector<CorePlace>> places);

}  // namespace npusim
