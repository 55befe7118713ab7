#pragma once

// Reads the settings that say how much work an operation has, and where its elements lie.

#include "sim/view/pieces.h"
#include "sim/view/resolver.h"

namespace npusim {

/// Block form: fills `lanes`, `mask`, `repeats` and `elements`.
void read_repeats(Resolver& resolver, Operation& operation, int widest_element_bytes,
                  int64_t most_repeats);
/// Block form: fills the strides of view `slot`, which is operand `position`.
void read_block_strides(Resolver& resolver, Operation& operation, size_t slot, size_t position,
                        int64_t blocks_per_repeat, int64_t most_block_stride,
                        int64_t most_repeat_stride);

/// Flat form: the bytes that a view's buffer has in each of the banks that it is dealt to.
int64_t bank_pitch(const Chip& chip, Operation& operation, const View& view);

/// Tensor form: fills `shape` and `elements`.
void read_tensor_shape(Resolver& resolver, Operation& operation);
/// Tensor form: the strides of view `slot` for a shape, as given or by default, in elements. Also
/// records them in the operation.
Dimensions read_strides(Resolver& resolver, Operation& operation, size_t slot,
                        const Dimensions& shape);
/// Tensor form: gives one view all elements of a shape, in (n, c, h, w) order.
void add_tensor_pieces(const Chip& chip, View& view, const Dimensions& shape,
                       const Dimensions& strides);

}  // namespace npusim
