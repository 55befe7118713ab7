#pragma once

#include <span>
#include <vector>

#include "sim/memory/taint.h"
#include "sim/view/operation.h"

namespace npusim {

/// For each view, ranges of its bytes in its own order.
using UndefinedRanges = std::span<std::vector<TaintedBytes>>;

/// Called before an operation that reads undefined bytes takes effect. Replaces the undefined bytes
/// of the views that it reads with those that it leaves in the views that it writes, which ascend
/// and are disjoint. Returns whether it looked at any values in memory.
using UndefinedRule = bool (*)(const Operation& operation, UndefinedRanges undefined);

/// Whether each byte that it writes is one that it read, or a scalar's.
inline bool only_moves(const Operation& operation) {
  return info(operation.opcode).has(Trait::moves_bits) &&
         operation.views[0].access == Access::write;
}

}  // namespace npusim
