// Transposes, broadcasts and sequences.

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "isa/numbers.h"
#include "sim/ops/structured/family.h"
#include "sim/ops/values/transpose.h"
#include "sim/ops/values/words.h"

namespace npusim {
namespace {

using namespace structured;

int64_t matrix_rows(const Operation& operation) {
  return operation.opcode == Opcode::vtranspose ? kTileRows
                                                : operation.operands.get(Field::rows, 1);
}

void resolve_transpose_matrix(Setup& setup) {
  Operation& operation = setup.operation;
  if (operation.opcode == Opcode::vtranspose) {
    if (setup.size != 2) {
      setup.resolver.unsupported("vtranspose takes 16-bit elements only, on every chip");
    }
    operation.overlap = Overlap::in_place;
    operation.repeats = 1;
    operation.elements = int64_t{kTileRows} * kTileRows;
  } else {
    const bool flat = operation.form == Form::flat;
    const int64_t rows = setup.setting(Field::rows, 1, 0, kMostElements);
    const int64_t columns = setup.setting(flat ? Field::count : Field::total, 1, 0, kMostElements);
    if (!setup.set_elements({rows, columns})) {
      return;
    }
    // The flat form needs both sides aligned, the block form either.
    const int64_t unit = setup.chip.memories[setup.operation.unit->home].operand_alignment;
    if (flat || rows * setup.size % unit != 0) {
      setup.resolver.require_length_multiple(columns * setup.size, unit);
    }
    if (flat) {
      setup.resolver.require_length_multiple(rows * setup.size, unit);
    }
    operation.repeats = (operation.elements * setup.size - 1) / setup.chip.vector_bytes + 1;
  }
  setup.dense(0, Access::write, operation.elements);
  setup.dense(1, Access::read, operation.elements);
}

int64_t run_transpose_matrix(Arrays& arrays) {
  const int64_t rows = matrix_rows(arrays.operation);
  const int64_t columns = arrays.operation.elements / rows;
  transpose(ByteCount(arrays.size), {arrays.read(1), columns * arrays.size}, ElementCount(rows),
            ElementCount(columns), {arrays.write(0), rows * arrays.size});
  return kNoOverflow;
}

int64_t tile_row_elements(int element_bytes) { return element_bytes == 4 ? 8 : 16; }

/// Adds vnchwconv's destinations (side 0) or sources. Evenly spaced ones, as nearly all are, make
/// one view, which is far cheaper to check than 16.
void add_tile_rows(Setup& setup, size_t side) {
  const Operation& operation = setup.operation;
  const auto address = [&](size_t row) { return operation.operands[side * kTileRows + row]; };
  const auto pitch = static_cast<int64_t>(address(1) - address(0));
  const Memory& memory = setup.chip.memories[setup.operation.unit->home];
  bool even = pitch >= -memory.bytes && pitch <= memory.bytes && pitch % memory.alignment == 0;
  for (size_t row = 2; row < kTileRows; ++row) {
    even = even && address(row) - address(row - 1) == address(1) - address(0);
  }
  const int64_t step = setup.stride(Field::step, 0, setup.chip.limits.unary_block_stride, side) *
                       setup.chip.block_bytes;
  const int64_t elements = tile_row_elements(setup.size);
  const int64_t half = setup.size == 1 ? setup.setting(Field::halves, 0, 0, 1, side) * elements : 0;
  const int64_t rows = even ? kTileRows : 1;
  for (int64_t row = 0; row < kTileRows; row += rows) {
    View& view =
        setup.add(side * kTileRows + row, side == 0 ? Access::write : Access::read, setup.size);
    view.followers = static_cast<uint8_t>(rows - 1);
    setup.seal(view, {half + (operation.repeats == 1 ? step : 0),
                      3,
                      {operation.repeats, rows, elements},
                      {step, even ? pitch : 0, setup.size}});
  }
}

void resolve_transpose_blocks(Setup& setup) {
  setup.operation.overlap = Overlap::in_order;
  if (setup.size == 8 || setup.chip.block_bytes != 32) {
    setup.resolver.unsupported(
        "vnchwconv takes 8- to 32-bit elements in 32-byte blocks only, on every chip");
  }
  if (setup.plain_repeats(kTileRows * tile_row_elements(setup.size))) {
    add_tile_rows(setup, 0);
    add_tile_rows(setup, 1);
  }
}

/// A tile for each repeat. Values stay where they are.
template <class Byte>
TileRows<Byte> tiles_of(Arrays& arrays, Access access) {
  const Operation& operation = arrays.operation;
  const int64_t row_bytes = tile_row_elements(arrays.size) * arrays.size;
  TileRows<Byte> tiles;
  size_t row = 0;
  for (size_t index = 0; index < operation.views.size(); ++index) {
    const View& view = operation.views[index];
    if (view.access != access) {
      continue;
    }
    const Strided& piece = view.pieces[0];
    const int64_t rows = piece.count[1];
    tiles.step = arrays.tracing() ? rows * row_bytes : piece.stride[0];
    for (int64_t i = 0; i < rows; ++i) {
      tiles.rows[row++] = arrays.tracing() ? arrays.write(index) + i * row_bytes
                                           : view.host + piece.offset + i * piece.stride[1];
    }
  }
  return tiles;
}

int64_t run_transpose_blocks(Arrays& arrays) {
  transpose_tiles(arrays.size, tiles_of<const std::byte>(arrays, Access::read),
                  tiles_of<std::byte>(arrays, Access::write), arrays.operation.repeats);
  return kNoOverflow;
}

void resolve_across_lanes(Setup& setup) {
  if (!setup.tensor_shape()) {
    return;
  }
  Dimensions shape = setup.operation.shape;
  setup.tensor(0, Access::write, shape);
  if (setup.operation.opcode == Opcode::vcopy_lanes) {
    setup.operation.overlap = Overlap::in_order;
    setup.operation.may_change_lanes = shape[0] == 1 && shape[1] == 1;
  } else if (setup.operation.opcode == Opcode::vtranspose_lanes) {
    std::swap(shape[1], shape[3]);
  } else if (setup.operation.opcode == Opcode::vbroadcast_lanes) {
    const Memory& memory = setup.chip.memories[setup.operation.unit->home];
    const int64_t lane = setup.operation.views[0].address / memory.bytes;
    if (lane + shape[1] > memory.lanes) {
      setup.resolver.out_of_range(
          fmt::format("a broadcast to {} lanes from lane {} passes the last of {}", shape[1], lane,
                      memory.lanes));
    }
    shape[1] = 1;
  }
  setup.tensor(1, Access::read, shape);
  const Operation& operation = setup.operation;
  const int64_t lead = operation.views[1].address - operation.views[0].address;
  if (operation.opcode == Opcode::vtranspose_lanes && lead == 0) {
    setup.operation.overlap = Overlap::any;
  }
  // The source may be one of the channels, which then keeps its values.
  if (operation.opcode == Opcode::vbroadcast_lanes &&
      lead % setup.chip.memories[operation.unit->home].bytes == 0 &&
      std::ranges::equal(std::span(operation.tensor_stride[0]).last(2),
                         std::span(operation.tensor_stride[1]).last(2))) {
    setup.operation.overlap = Overlap::any;
  }
}

int64_t run_transpose_lanes(Arrays& arrays) {
  const auto [n, c, h, w] = arrays.operation.shape;
  const int64_t size = arrays.size;
  const std::byte* const source = arrays.read(1);
  std::byte* const destination = arrays.write(0);
  for (int64_t image = 0; image < n * c * h * w; image += c * h * w) {
    // With one channel on either side, the image is one matrix.
    if (w == 1 || c == 1) {
      const int64_t rows = w == 1 ? h : w;
      const int64_t columns = w == 1 ? c : h;
      transpose(ByteCount(arrays.size), {source + image * size, columns * size}, ElementCount(rows),
                ElementCount(columns), {destination + image * size, rows * size});
      continue;
    }
    for (int64_t row = 0; row < h; ++row) {
      transpose(ByteCount(arrays.size), {source + (image + row * c) * size, h * c * size},
                ElementCount(w), ElementCount(c),
                {destination + (image + row * w) * size, h * w * size});
    }
  }
  return kNoOverflow;
}

int64_t run_broadcast_lanes(Arrays& arrays) {
  const auto [n, c, h, w] = arrays.operation.shape;
  const int64_t bytes = h * w * arrays.size;
  const std::byte* const source = arrays.read(1);
  std::byte* const destination = arrays.write(0);
  for (int64_t channel = 0; channel < n * c; ++channel) {
    std::memcpy(destination + channel * bytes, source + channel / c * bytes, bytes);
  }
  return kNoOverflow;
}

void resolve_broadcast_blocks(Setup& setup) {
  if (!setup.unmasked_repeats(setup.chip.limits.repeats)) {
    return;
  }
  const OperandLimits& limits = setup.chip.limits;
  setup.lanes(0, Access::write, limits.unary_block_stride, limits.move_repeat_stride);
  const int64_t width = setup.chip.block_bytes / setup.size;
  setup.dense(1, Access::read, (setup.operation.elements + width - 1) / width);
}

int64_t run_broadcast_blocks(Arrays& arrays) {
  const int64_t count = arrays.operation.elements;
  const int64_t width = arrays.operation.lanes / kBlocksPerRepeat;
  const std::byte* const source = arrays.read(1);
  std::byte* const destination = arrays.write(0);
  visit_word(arrays.size, [=]<class T>(T) {
    constexpr int64_t kStep = 16 / sizeof(T);
    for (int64_t block = 0, i = 0; i < count; ++block) {
      std::array<T, kStep> copies;
      copies.fill(word_at<T>(source, block));
      const int64_t end = std::min(count, i + width);
      for (; i + kStep <= end; i += kStep) {
        set_word(destination + i * sizeof(T), 0, copies);
      }
      for (; i < end; ++i) {
        set_word(destination, i, copies[0]);
      }
    }
  });
  return kNoOverflow;
}

void resolve_merge_channels(Setup& setup) {
  constexpr int64_t kKept = 4;
  setup.operation.overlap = Overlap::source_ahead;
  if (setup.plain_repeats(kBlocksPerRepeat * kKept)) {
    setup.dense(0, Access::write, setup.operation.elements);
    setup.seal(
        setup.add(1, Access::read, setup.size),
        {0, 2, {setup.operation.elements / kKept, kKept}, {setup.chip.block_bytes, setup.size}});
  }
}

void resolve_sequence(Setup& setup) {
  if (setup.tensor_shape()) {
    setup.tensor(0, Access::write, setup.operation.shape);
  }
}

int64_t run_sequence(Arrays& arrays) {
  const auto [n, c, h, w] = arrays.operation.shape;
  const int64_t count = h * w;
  const uint64_t start = arrays.scalar(1);
  const uint64_t step = arrays.scalar(2);
  std::byte* const destination = arrays.write(0);
  visit_word(arrays.size, [&]<class T>(T) {
    const DType type = arrays.operation.type;
    const bool is_real = is_float(type) && !arrays.tracing();
    for (int64_t i = 0; i < count; ++i) {
      const uint64_t bits =
          is_real ? from_double(type, to_double(type, start) +
                                          to_double(type, step) * static_cast<double>(i))
                  : start + step * i;
      set_word(destination, i, static_cast<T>(bits));
    }
  });
  for (int64_t channel = 1; channel < n * c; ++channel) {
    std::memcpy(destination + channel * count * arrays.size, destination, count * arrays.size);
  }
  return kNoOverflow;
}

}  // namespace

const OperationFamily families::kTransposeMatrix =
    family<resolve_transpose_matrix, run_transpose_matrix>();
const OperationFamily families::kTransposeBlocks =
    family<resolve_transpose_blocks, run_transpose_blocks>();
const OperationFamily families::kCopyLanes = family<resolve_across_lanes, run_move>();
const OperationFamily families::kTransposeLanes =
    family<resolve_across_lanes, run_transpose_lanes>();
const OperationFamily families::kBroadcastLanes =
    family<resolve_across_lanes, run_broadcast_lanes>();
const OperationFamily families::kBroadcastBlocks =
    family<resolve_broadcast_blocks, run_broadcast_blocks>();
const OperationFamily families::kMergeChannels = family<resolve_merge_channels, run_move>();
const OperationFamily families::kSequence = family<resolve_sequence, run_sequence>();

}  // namespace npusim
