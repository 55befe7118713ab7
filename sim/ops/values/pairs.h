#pragma once

// The steps of reductions over dense elements.

#include "isa/amounts.h"
#include "sim/ops/values/elementwise.h"

namespace npusim {

enum class Reduction : uint8_t { sum, largest, smallest };

/// One level of a tree: result i comes from elements 2i and 2i + 1 of the run's source, which may
/// be its destination. Null unless the type is a vector float.
ElementFunction find_pair_function(Reduction reduction, DType type);

/// For each group of `size` elements, the first position of the group's entry in `values`, or of a
/// NaN.
void find_positions(DType type, const std::byte* elements, size_t groups, size_t size,
                    const std::byte* values, uint32_t* positions);

struct OffsetSummary {
  uint32_t least = 0;
  uint32_t most = 0;
  bool aligned = true;
};
OffsetSummary summarize_offsets(const std::byte* offsets, ElementCount count, ByteCount alignment);

}  // namespace npusim
