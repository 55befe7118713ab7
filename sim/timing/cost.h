#pragma once

// What one instruction costs by itself, before it meets other pipes and cores.

#include <cstdint>

#include "isa/chip.h"
#include "isa/program.h"

namespace npusim {

struct Operation;

/// A core reuses a Cost while the instruction's settings and on-chip addresses stay the same and
/// its global address stays the same modulo kCostAddressPeriod; it then only updates `address`.
struct Cost {
  /// The global address that a transfer starts at.
  int64_t address = 0;
};
constexpr int64_t kCostAddressPeriod = 512;

Cost operation_cost(const Chip& chip, const Operation& operation);

/// A scalar instruction, without its memory access and as if it did not branch.
int64_t scalar_cost(const Chip& chip, const Instruction& instruction);
int64_t taken_branch_cost(const Chip& chip);
int64_t scalar_access_cost(const Chip& chip, MemoryId memory, bool is_store);

}  // namespace npusim
