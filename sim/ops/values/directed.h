#pragma once

#include "sim/ops/values/elementwise.h"

namespace npusim {

/// A float32 sum or difference that rounds down, up or to zero. Null for any other operation.
ElementFunction find_directed(const Operation& operation);

/// A scaled conversion of int32 to float16 that rounds to even, if the run's integers are all exact
/// in float32. Null otherwise.
ElementFunction find_small_scaled(const ElementRun& run);

}  // namespace npusim
