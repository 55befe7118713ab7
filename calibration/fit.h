#pragma once

// Fitting a chip's timing parameters. The chips that come back mark them as fitted.

#include "calibration/instruction_cases.h"

namespace npusim::calibration {

/// Minimises the mean error of the rows that are not held out. A parameter that they do not
/// determine keeps its value and origin.
Chip fit_to_rows(const Chip& chip, const Measurements& measurements, const Poll& poll);

/// Solves, for each published kernel figure that names a parameter, for that parameter.
Chip fit_to_kernels(const Chip& chip, const Poll& poll);

}  // namespace npusim::calibration
