#pragma once

#include <cstddef>
#include <vector>

#include "sim/view/operation.h"

namespace npusim {

/// Combines dense elements with those of the first view, as `atomic` says. Returns the first that
/// overflowed, or kNoOverflow.
int64_t combine_atomically(const Operation& operation, const std::byte* addends);

}  // namespace npusim
