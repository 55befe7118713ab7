#pragma once

// Element-wise instructions, from their operands in any form to their values.

#include "sim/ops/family.h"

namespace npusim {

void resolve_elementwise(Resolver& resolver, Operation& operation);
int64_t run_elementwise(const Operation& operation, OperationContext& context);
/// A result is undefined where a source's element is; where bits only move, bit for bit.
bool spread_elementwise(const Operation& operation, UndefinedRanges undefined);

constexpr OperationFamily elementwise_family(ElementFunction (*find)(const Operation&)) {
  return {resolve_elementwise, run_elementwise, spread_elementwise, kVectorCost, false, find};
}

/// Tensor form: gives the operation's views, already added, their pieces by `shape` and strides.
void resolve_tensor_pieces(Resolver& resolver, Operation& operation);

}  // namespace npusim
