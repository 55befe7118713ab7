#pragma once

// The steps of reductions over dense elements.

#include <optional>

#include "isa/amounts.h"
#include "sim/ops/values/elementwise.h"

namespace npusim {

enum class Reduction : uint8_t { sum, largest, smallest };

/// One level of a tree: result i comes from elements 2i and 2i + 1 of the run's source, which may
/// be its destination. Null unless the type is a vector float.
ElementFunction find_pair_function(Reduction reduction, DType type);

/// Elements in a row, of which those that are missing or disabled count as the neutral one.
struct Leaves {
  const std::byte* elements = nullptr;
  size_t present = 0;
  /// A bit for each element, over and over. Without it, none is missing either.
  std::optional<unsigned __int128> enabled{};
};
constexpr int64_t kTreeLeaves = 8;

/// Three such levels at once, for `count` results. Returns false, with any results, if it met a NaN
/// or a sum that is not finite: single levels know what to do with those.
bool fold_trees(Reduction reduction, DType type, const Leaves& leaves, size_t count,
                std::byte* results);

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
