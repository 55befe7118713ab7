#include "sim/view/forms.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>

#include "isa/block_layout.h"
#include "sim/memory/buffer_table.h"
#include "sim/reporter.h"

namespace npusim {

void read_repeats(Resolver& resolver, Operation& operation, int widest_element_bytes,
                  int64_t most_repeats) {
  const int lanes = static_cast<int>(resolver.chip().vector_bytes / widest_element_bytes);
  operation.lanes = lanes;
  int64_t enabled = lanes;
  if (operation.operands.is_counted()) {
    const Field size = operation.operands.has(Field::total) ? Field::total : Field::bits;
    if (size == Field::bits &&
        static_cast<uint64_t>(operation.operands.get(size, 0)) > kLargestSetting) {
      resolver.reporter().stop(
          FindingKind::operand_range,
          "in counter mode the mask is a number of elements, but it holds a pattern of lanes",
          "put `set_control counter, 0` before it, or give it a count");
    }
    operation.elements = resolver.setting(operation, size, 0, 0, kLargestSetting);
    operation.repeats = (operation.elements + lanes - 1) / lanes;
  } else {
    operation.repeats = resolver.setting(operation, Field::repeat, 1, 0, most_repeats, 0, true);
    if (operation.repeats != 0) {
      enabled = std::min<int64_t>(
          lanes, resolver.setting(operation, Field::mask, lanes, 0, lanes, 0, true));
    }
  }
  const bool by_bits = operation.operands.has(Field::bits) && !operation.operands.is_counted();
  int64_t used = 0;
  for (size_t word = 0; word < operation.mask.size(); ++word) {
    const int64_t width = std::clamp<int64_t>(enabled - 64 * static_cast<int64_t>(word), 0, 64);
    uint64_t& bits = operation.mask[word];
    bits = width == 64 ? ~uint64_t{0} : (uint64_t{1} << width) - 1;
    if (by_bits) {
      bits &= operation.operands.get(Field::bits, 0, word);
    }
    used += by_bits ? std::popcount(bits) : width;
  }
  if (!operation.operands.is_counted()) {
    operation.elements = operation.repeats * used;
  }
}

void read_block_strides(Resolver& resolver, Operation& operation, size_t slot, size_t position,
                        int64_t blocks_per_repeat, int64_t most_block_stride,
                        int64_t most_repeat_stride) {
  const BlockStrides layout = vector_layout(blocks_per_repeat, [&](Field field, int64_t fallback) {
    const int64_t most = field == Field::blk ? most_block_stride : most_repeat_stride;
    return resolver.setting(operation, field, fallback, 0, most, position, true);
  });
  operation.masked |= 1U << slot;
  operation.block_stride[slot] = layout.block_stride;
  operation.repeat_stride[slot] = layout.repeat_stride;
}

int64_t bank_pitch(const Chip& chip, Operation& operation, const View& view) {
  operation.fits_buffers = true;
  return view.buffer->size / chip.memories[view.memory].dealt_banks;
}

void read_tensor_shape(Resolver& resolver, Operation& operation) {
  Dimensions& shape = operation.shape;
  double elements = 1;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    shape[axis] = resolver.setting(operation, Field::shape, 1, 0,
                                   resolver.chip().limits.tensor_dimension, axis, true);
    elements *= static_cast<double>(shape[axis]);
  }
  if (elements > kLargestOperandBytes) {
    resolver.reporter().stop(
        FindingKind::limit,
        fmt::format("shape {} is past npusim's limit of 2^32 elements", fmt::join(shape, "x")),
        "split the instruction");
  }
  operation.elements = static_cast<int64_t>(elements);
}

Dimensions read_strides(Resolver& resolver, Operation& operation, size_t slot,
                        const Dimensions& shape) {
  const View& view = operation.views[slot];
  const Memory& memory = resolver.chip().memories[view.memory];
  const auto field =
      static_cast<Field>(static_cast<size_t>(Field::stride0) + std::min<size_t>(slot, 3));
  Dimensions strides{shape[1] * shape[2] * shape[3], shape[2] * shape[3], shape[3], 1};
  if (slot < kMostJointViews && operation.operands.has(field) &&
      ((operation.operands.get(Field::strided, -1) >> slot) & 1) != 0) {
    operation.strided |= 1U << slot;
    for (size_t axis = 0; axis < strides.size(); ++axis) {
      // The stride of an axis of one element is never used, so kernels leave anything there.
      strides[axis] = shape[axis] <= 1 ? strides[axis]
                                       : resolver.setting(operation, field, 0,
                                                          -resolver.chip().limits.backward_stride,
                                                          INT32_MAX, axis);
    }
  } else if (memory.lanes > 1) {
    const int64_t first_lane = std::max<int64_t>(view.address, 0) / memory.bytes;
    strides[1] = rounded_up(
        strides[1], std::max<int64_t>(1, resolver.chip().vector_bytes / view.element_bytes));
    strides[0] = (first_lane + shape[1] + memory.lanes - 1) / memory.lanes * strides[1];
  }
  if (slot < kMostJointViews) {
    operation.tensor_stride[slot] = strides;
  }
  return strides;
}

void add_tensor_pieces(const Chip& chip, View& view, const Dimensions& shape,
                       const Dimensions& strides) {
  const Memory& memory = chip.memories[view.memory];
  const int64_t size = view.element_bytes;
  const int64_t lanes = memory.lanes;
  const int64_t first_lane =
      lanes == 1 ? 0 : std::clamp<int64_t>(view.address / memory.bytes, 0, lanes - 1);
  const int64_t row_step = strides[1] * size;
  // The channels fill part of a row of lanes, then whole rows, then part of one.
  const int64_t head = first_lane == 0 ? 0 : std::min(shape[1], lanes - first_lane);
  const int64_t rows = (shape[1] - head) / lanes;
  const int64_t tail = (shape[1] - head) % lanes;
  const int64_t second_row = head == 0 ? 0 : row_step - first_lane * memory.bytes;
  const bool is_one_piece = (head != 0 ? 1 : 0) + (rows != 0 ? 1 : 0) + (tail != 0 ? 1 : 0) <= 1;
  const int64_t batch = is_one_piece ? shape[0] : 1;
  for (int64_t n = 0; n < shape[0]; n += batch) {
    const auto add = [&](int64_t offset, int64_t row_count, int64_t columns) {
      append_piece({&view, 1}, JointPiece{{n * strides[0] * size + offset}, 0, {}}
                                   .then(batch, {strides[0] * size})
                                   .then(row_count, {row_step})
                                   .then(columns, {memory.bytes})
                                   .then(shape[2], {strides[2] * size})
                                   .then(shape[3], {strides[3] * size}));
    };
    add(0, 1, head);
    add(second_row, rows, lanes);
    add(second_row + rows * row_step, 1, tail);
  }
}

}  // namespace npusim
