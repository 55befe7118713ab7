#pragma once

// Copies and fills, from their operands in any form to their effect.

#include <vector>

#include "sim/view/resolver.h"

namespace npusim {

/// A padded load has two more views: the rest of each burst's last block, which becomes undefined,
/// and the padding that was asked for.
constexpr size_t kBurstRemainderView = 2;
constexpr size_t kPaddingView = 3;

/// The route that a transfer between these memories takes, or null. A fill has no source.
const Route* route_of(const Chip& chip, MemoryId to, std::optional<MemoryId> from);

void resolve_transfer(Resolver& resolver, Operation& operation);

/// Returns the first element that an atomic add overflowed, or -1.
int64_t execute_transfer(const Operation& operation, std::vector<std::byte>& scratch);

}  // namespace npusim
