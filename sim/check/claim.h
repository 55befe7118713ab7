#pragma once

#include "sim/memory/region.h"

namespace npusim {

/// Accesses of one block to a shared region.
struct Claim {
  enum class Kind : uint8_t { read, write, atomic };
  Region* region = nullptr;
  Span span{};
  Kind kind{};
  bool by_scalar_unit = false;
  uint32_t instruction = 0;
  BufferId buffer = 0;
  int64_t buffer_position = 0;
  int core = 0;
  int64_t block = 0;
  /// Claims of one party are ordered among themselves, or were already checked.
  int64_t party = 0;
};

}  // namespace npusim
