#pragma once

// find_element_function() in parts, one for each source file. Each returns null for a row or type
// that is not its own.

#include "sim/ops/values/elementwise.h"

namespace npusim {

ElementFunction find_arithmetic(const Operation& operation);
ElementFunction find_logic(const Operation& operation);
ElementFunction find_transcendental(const Operation& operation);
/// A conversion without its scale, where every source value is a float32 or both types are
/// integers.
ElementFunction find_conversion(const Operation& operation);
/// Conversions and directed arithmetic that go through float64.
ElementFunction find_wide(const Operation& operation);

/// What a conversion multiplies by before it rounds.
double conversion_scale(const Operation& operation);

}  // namespace npusim
