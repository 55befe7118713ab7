#pragma once

// Where a block-form operand's blocks lie, for both the builder and the simulator. Each function
// reads that operand's settings through `read(Field, int64_t fallback)`.

#include <cstdint>

#include "isa/instructions.h"

namespace npusim {

/// All in blocks.
struct BlockStrides {
  int64_t blocks_per_repeat;
  int64_t block_stride;
  int64_t repeat_stride;

  /// From the operand's address to its end.
  [[nodiscard]] constexpr int64_t reach(int64_t repeats) const {
    return (repeats - 1) * repeat_stride + (blocks_per_repeat - 1) * block_stride + 1;
  }
};

template <class Read>
BlockStrides vector_layout(int64_t blocks_per_repeat, Read read) {
  return {blocks_per_repeat, read(Field::blk, 1), read(Field::rep, blocks_per_repeat)};
}

/// A burst counts as a repeat.
template <class Read>
BlockStrides burst_layout(int64_t blocks_per_burst, Read read) {
  return {blocks_per_burst, 1, blocks_per_burst + read(Field::gap, 0)};
}

}  // namespace npusim
