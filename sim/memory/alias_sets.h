#pragma once

#include <vector>

#include "isa/chip.h"
#include "isa/program.h"

namespace npusim {

/// Buffers of different alias sets never share a byte, so their accesses need not be compared.
struct BufferHome {
  /// Nothing if the chip lacks the buffer's memory.
  std::optional<MemoryId> memory{};
  /// One of the alias set's buffers.
  BufferId alias_set = 0;
};

/// By buffer. Each tensor is an alias set.
std::vector<BufferHome> assign_alias_sets(const Program& program, const Chip& chip);

}  // namespace npusim
