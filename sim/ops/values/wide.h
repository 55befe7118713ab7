#pragma once

#include "sim/ops/values/elementwise.h"

namespace npusim {

/// Conversions and directed arithmetic that go through float64. Null for any other operation.
ElementFunction find_wide(const Operation& operation);

/// What a conversion multiplies by before it rounds.
double conversion_scale(const Operation& operation);

}  // namespace npusim
