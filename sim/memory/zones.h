#pragma once

#include <vector>

#include "isa/chip.h"
#include "isa/program.h"

namespace npusim {

/// Buffers of different zones never share a byte, so their accesses need not be compared.
struct BufferHome {
  /// Nothing if the chip lacks the buffer's memory.
  std::optional<MemoryId> memory{};
  /// One of the zone's buffers.
  BufferId zone = 0;
};

/// By buffer. Each tensor is a zone.
std::vector<BufferHome> assign_zones(const Program& program, const Chip& chip);

}  // namespace npusim
