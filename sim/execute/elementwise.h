#pragma once

// Element-wise instructions, from their operands in any form to their values.

#include <vector>

#include "sim/execute/resolver.h"
#include "sim/execute/values/elementwise.h"

namespace npusim {

void resolve_elementwise(Resolver& resolver, Operation& operation);

/// Tensor form: gives the operation's views, already added, their pieces by `shape` and strides.
void resolve_tensor_pieces(Resolver& resolver, Operation& operation);

/// Reports a source that the destination overlaps in a way that hardware does not order.
void check_self_overlap(const Chip& chip, const Operation& operation, Reporter& reporter);

/// Returns the first element that overflowed, or kNoOverflow. `scratch` is any vector to reuse.
int64_t execute_elementwise(const Operation& operation, ElementFunction function,
                            std::vector<std::byte>& scratch);

}  // namespace npusim
