#pragma once

// Operations whose operands differ in shape: reductions, comparisons, transposes, gathers.

#include <cstddef>
#include <span>
#include <vector>

#include "sim/view/operation.h"
#include "sim/view/resolver.h"

namespace npusim {

/// Adds and seals the views, and sets `elements`, just before the operation takes effect; so it may
/// read memory, such as indices. The operation's header up to `pipe` is already filled.
void resolve_structured(Resolver& resolver, Operation& operation);

/// Whether view k is at operand k and depends on no data, so that it may be moved to a new address.
bool can_reuse_structured(const Operation& operation);

/// Computes the values. Returns the first destination element that overflowed, or -1.
int64_t execute_structured(const Operation& operation);

/// Called before execute_structured() when some byte that it reads is undefined. `undefined` has,
/// for each view, a byte for each of its bytes in the view's order: not 0 where undefined. Those
/// of views that are only written start as 0. Updates those of the written views.
void spread_undefined_structured(const Operation& operation,
                                 std::span<std::vector<std::byte>> undefined);

}  // namespace npusim
