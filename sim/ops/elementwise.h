#pragma once

// Element-wise instructions, from their operands in any form to their values.

#include <vector>

#include "sim/ops/values/elementwise.h"
#include "sim/view/resolver.h"

namespace npusim {

void resolve_elementwise(Resolver& resolver, Operation& operation);

/// Tensor form: gives the operation's views, already added, their pieces by `shape` and strides.
void resolve_tensor_pieces(Resolver& resolver, Operation& operation);

/// Returns the first element that overflowed, or kNoOverflow. `scratch` is any vector to reuse.
int64_t execute_elementwise(const Operation& operation, ElementFunction function,
                            std::vector<std::byte>& scratch);
/// The same where a source may overlap the destination. Reports a race if hardware would overwrite
/// bytes before it reads them.
int64_t execute_overlapping(const Operation& operation, ElementFunction function,
                            std::vector<std::byte>& scratch, const Chip& chip, Reporter& reporter);

}  // namespace npusim
