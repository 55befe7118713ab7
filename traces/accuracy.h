#pragma once

// How far a run's time can be trusted.

#include <optional>
#include <string>

#include "isa/chip.h"
#include "sim/timing/events.h"

namespace npusim::traces {

/// Validation checks the order of versions of a kernel whose times differ by this share or more.
constexpr double kTrustedDifference = 0.05;

/// Which of kAccuracyClasses a run is in: that of the matrix unit if it uses one, and else that of
/// its busiest pipe. Nothing if it uses both matrix and vector units.
std::optional<UnitRole> accuracy_class(const Chip& chip, const Timing& timing);

/// The error that validation supports for such a run; or else what the chip's timing rests on, and
/// that its error is unknown.
std::string grounding_of(const Chip& chip, const Timing& timing);

}  // namespace npusim::traces
