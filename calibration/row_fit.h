#pragma once

// Fitting a chip's parameters to measurements of single instructions.

#include "calibration/instruction_cases.h"

namespace npusim::calibration {

/// Minimises the mean error of the rows that are not held out. A parameter that they do not
/// determine keeps its value and origin.
Chip fit_to_rows(const Chip& chip, const Measurements& measurements, const Poll& poll);

}  // namespace npusim::calibration
