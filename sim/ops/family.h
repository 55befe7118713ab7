#pragma once

// What an operation does. Its table row names a family, which one file in this folder defines.

#include <cstddef>
#include <cstdint>
#include <vector>

#include "sim/check/definedness.h"
#include "sim/ops/values/elementwise.h"
#include "sim/timing/cost.h"
#include "sim/view/resolver.h"

namespace npusim {

struct OperationContext {
  const Chip& chip;
  Reporter& reporter;
  /// Any bytes, to reuse.
  std::vector<std::byte> scratch{};
};

struct OperationFamily {
  /// Adds and seals the views, the destination's first, and sets `elements`. The operation's types,
  /// form and pipe are already filled. It runs just before the operation takes effect, so it may
  /// read memory, such as indices.
  void (*resolve)(Resolver& resolver, Operation& operation);
  /// Computes the values. Returns the first destination element that overflowed, or kNoOverflow.
  int64_t (*run)(const Operation& operation, OperationContext& context);
  UndefinedRule spread_undefined;
  CostModel cost;
  /// Whether its views depend on data, or on addresses in more than their place. Otherwise a loop
  /// only moves them.
  bool resolves_each_time = false;
  /// An element-wise family's values over a contiguous run.
  ElementFunction (*find_function)(const Operation& operation) = nullptr;
};

namespace families {
#define NPUSIM_DECLARE(name, mnemonic, operands, unit, family, ...) \
  extern const OperationFamily family;
NPUSIM_OPERATION_ROWS(NPUSIM_DECLARE)
#undef NPUSIM_DECLARE
}  // namespace families

const OperationFamily& family_of(Opcode operation);

Cost operation_cost(const Chip& chip, const Operation& operation);

}  // namespace npusim
