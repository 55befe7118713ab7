#pragma once

#include "sim/ops/values/elementwise.h"

namespace npusim {

/// A float32 sum or difference that rounds down, up or to zero. Null for any other operation.
ElementFunction find_directed(const Operation& operation);

/// A scaled conversion of int32 to float16 that rounds to even, if float32 is wide enough for the
/// run's first row. Null otherwise.
ElementFunction find_small_scaled(const ElementRun& run, double scale);

}  // namespace npusim
