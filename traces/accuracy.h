#pragma once

// How far a run's time can be trusted.

#include <string>

#include "isa/chip.h"
#include "sim/timing/events.h"

namespace npusim::traces {

/// Validation checks the order of versions of a kernel whose times differ by this share or more.
constexpr double kTrustedDifference = 0.05;

/// The kind of unit that works longest on any core.
UnitRole busiest_role(const Chip& chip, const Timing& timing);

/// The error that validation supports for such a run; or else what the chip's timing rests on, and
/// that its error is unknown.
std::string grounding_of(const Chip& chip, const Timing& timing);

}  // namespace npusim::traces
