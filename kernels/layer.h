#pragma once

// What an operator's local layer works with: slices of its tensors, already in local memory.

#include "kernels/kernel.h"

namespace npusim {

/// Part of an (n, c, h, w) tensor. On a chip with lanes it has every channel, in the aligned
/// layout; on the others, one channel's consecutive elements.
struct Slice {
  Array data{};
  Value channels = 1;
  Value height = 1;
  Value width = 1;
  /// Where it starts in the tensor. An element-wise layer is not told.
  Value first_channel = 0;
  Value first_row = 0;
  Value first_column = 0;
};

struct LocalCall {
  Kernel& kernel;
  std::vector<Slice> inputs{};
  std::vector<Slice> outputs{};
  /// What LayerTraits asks for, in each lane.
  std::optional<Array> scratch{};

  /// An element-wise row over the whole of `to`.
  void map(Opcode opcode, const Slice& to, const std::vector<Slice>& from,
           const std::optional<Value>& scalar = {}, Where where = {}) const;
};

/// The traits of an element-wise operator that has with_tiling_parameters().
LayerTraits elementwise_traits(const Problem& problem);
/// The global layer of an element-wise operator: takes tiles through its local layer.
Program tile_local_layer(const Operator& of, const Problem& problem);

}  // namespace npusim
