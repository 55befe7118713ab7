// y = x with some axes reversed. The output is cut into boxes, each of which comes from consecutive
// elements of the input; the innermost merged axis decides what happens to a box on the way.

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "isa/chip/timing.h"
#include "isa/errors.h"
#include "kernels/boxes.h"
#include "kernels/builtin.h"
#include "kernels/shuffle.h"
#include "kernels/tiles.h"

namespace npusim {
namespace {

enum class Method : uint8_t {
  copy,    ///< Long rows that keep their elements' order: DMA alone moves them.
  rows,    ///< Shorter ones: a box holds many, and local copies reverse their order.
  mirror,  ///< Rows that are reversed: the vector unit mirrors a tile of them at once.
  pixels,  ///< Rows under a block, as pixels are: a box holds many, and each is flipped.
};

/// Less than either is not worth a DMA of its own.
constexpr int64_t kShortestRowBytes = 32;
constexpr int64_t kFewestPixels = 4;

/// The elements that a transfer needs to reach all channels of global memory.
int64_t long_row(const Kernel& kernel) {
  const DmaTiming& dma = kernel.chip().timing->dma;
  return dma.channels * dma.channel_bytes / size_of(kernel.type());
}

/// A box small enough to give every core one, but of whole lines of global memory.
Value room_for_box(Kernel& kernel, const Array& x, const Value& most) {
  const Value share = ceil_div(kernel.elements(x), kernel.cores());
  return min(round_up(share, line_elements(kernel.chip(), x.type)), most);
}

TilePlan plan_for(const Kernel& kernel, Method method, const Value& row) {
  if (method == Method::copy) {
    return {.buffers = {"x"}, .one_lane = true};
  }
  if (method == Method::rows) {
    return {
        .buffers = {"x", "y"}, .least = row.known().value_or(long_row(kernel)), .one_lane = true};
  }
  const int64_t channels = row.known().value_or(kShortestRowBytes / size_of(kernel.type()));
  return {.buffers = {"x", "y"},
          .scratch = {"scratch"},
          .multiple = mirror_granule(kernel),
          .least = method == Method::pixels ? flip_room(kernel, channels) : 1,
          .one_lane = true};
}

/// A tile holds several boxes, each of whole DMA blocks.
void reverse_by_vector(Kernel& kernel, const Array& x, const Array& y, const Axes& axes,
                       Method method) {
  const Value row = axes[0].extent;
  const TilePlan plan = plan_for(kernel, method, row);
  const Tiles tiles(kernel, kernel.elements(x), plan);
  const bool has_pixels = method == Method::pixels;
  const Value usable = has_pixels ? flip_capacity(kernel, tiles.capacity(), row) : tiles.capacity();
  const Value room = room_for_box(kernel, x, usable);
  const int64_t block = kernel.dma_granule();
  const Boxes boxes = has_pixels               ? Boxes(kernel, axes, max(room, row), {1, block})
                      : method == Method::rows ? Boxes(kernel, axes, max(room, row), {1, 1})
                                               : Boxes(kernel, axes, room, {block});
  const Value size = boxes.size();
  const Portion mine = kernel.share(boxes.count(), 1);
  const Value per_tile = min(floor_div(usable, size), ceil_div(boxes.count(), kernel.cores()));

  // Mirroring a tile also reverses the order of its boxes, so they are loaded from the end.
  const Value mirrors = has_pixels ? axes[1].is_reversed : Value(method != Method::copy);
  const auto first_box = [&](const Value& tile) { return mine.first + tile * per_tile; };
  const auto boxes_in = [&](const Value& tile) {
    return Kernel::piece(mine.count, tile, per_tile);
  };
  const auto span_of = [&](const Value& tile) {
    return round_up(boxes_in(tile) * size, plan.multiple);
  };
  const auto each_box = [&](const Value& tile, const std::function<void(const Value&)>& move) {
    kernel.independent([&] { kernel.for_range(0, boxes_in(tile), move); });
  };

  const auto load = [&](const Value& tile, int slot) {
    const Array first = tiles.buffer("x", slot) + mirrors * (span_of(tile) - size);
    const Value step = select(mirrors, -size, size);
    each_box(tile, [&](const Value& box) {
      kernel.copy(first + box * step, x + boxes.source(first_box(tile) + box), size);
    });
  };
  const auto compute = [&](const Value& tile, int slot) {
    const Array in = tiles.buffer("x", slot);
    const Array out = tiles.buffer("y", slot);
    if (method == Method::rows) {
      flip_rows(kernel, out, in, boxes_in(tile) * floor_div(size, row), row);
      return;
    }
    const Array scratch = tiles.buffer("scratch");
    if (!has_pixels) {
      mirror(kernel, out, in, scratch, span_of(tile));
      return;
    }
    const Value pixels = boxes_in(tile) * floor_div(size, row);
    kernel.if_then(
        mirrors,
        [&] {
          // The mirror reverses each pixel too, which the flip undoes.
          mirror(kernel, scratch, in, out, span_of(tile));
          flip_pixels(kernel, out, scratch, in, pixels, row);
        },
        [&] { flip_pixels(kernel, out, in, scratch, pixels, row); });
  };
  const auto store = [&](const Value& tile, int slot) {
    const Array out = tiles.buffer(plan.buffers.back(), slot);
    const auto one_box = [&](const Value& box) {
      kernel.copy(y + boxes.target(first_box(tile) + box), out + box * size, size);
    };
    kernel.if_then(
        boxes.are_adjacent(),
        [&] { kernel.copy(y + first_box(tile) * size, out, boxes_in(tile) * size); },
        [&] { each_box(tile, one_box); });
  };
  kernel.pipeline(ceil_div(mine.count, per_tile), kernel.slots(),
                  {load, method == Method::copy ? Stages::Stage() : compute, store});
}

/// A tile holds one box, of any axes and any size.
void reverse_by_scalar(Kernel& kernel, const Array& x, const Array& y, const Axes& axes) {
  // With four blocks of room, only a tensor that is shorter than a block has a box that is.
  const int64_t block = kernel.dma_granule();
  const Tiles tiles(kernel, kernel.elements(x),
                    {.buffers = {"x", "y"}, .multiple = 4 * block, .one_lane = true});
  const Boxes boxes(kernel, axes, room_for_box(kernel, x, tiles.capacity()),
                    std::vector<int64_t>(kMostReversedRank, 1));
  const Portion mine = kernel.share(boxes.count(), 1);

  // DMA moves whole blocks, so a ragged box ends in a block that steps back over the one before.
  const Value size = boxes.size();
  const Value whole = round_up(size, block);
  const Value tail = block == 1 ? 0 : ((whole != size) & (size > block)) * block;

  const auto load = [&](const Value& tile, int slot) {
    kernel.copy(tiles.buffer("x", slot), x + boxes.source(mine.first + tile), size);
  };
  const auto compute = [&](const Value&, int slot) {
    const Array out = tiles.buffer("y", slot);
    boxes.reverse(out, tiles.buffer("x", slot));
    kernel.for_range(1, tail + 1, [&](const Value& back) {
      kernel.store(out, whole - back, kernel.load(out, size - back));
    });
  };
  const auto store = [&](const Value& tile, int slot) {
    const Array out = tiles.buffer("y", slot);
    const Array target = y + boxes.target(mine.first + tile);
    kernel.copy(target, out, whole - tail);
    kernel.if_then(tail,
                   [&] { kernel.copy(target + (size - block), out + (whole - block), block); });
  };
  kernel.pipeline(mine.count, kernel.slots(true), {load, compute, store});
}

int rank_of(const Problem& problem) { return static_cast<int>(problem.inputs[0].shape.size()); }

Axes axes_of(Kernel& kernel, const Problem& problem, const Array& x) {
  if (kernel.is_static()) {
    const Shape& shape = problem.inputs[0].shape;
    return merge_axes({shape.begin(), shape.end()},
                      problem.parameters.axes("axes", rank_of(problem)));
  }
  const BufferId tensor = *x.address.buffer;
  std::vector<Value> shape;
  for (int axis = 0; axis < kMostReversedRank; ++axis) {
    shape.push_back(kernel.argument({.name = fmt::format("x_dimension{}", axis),
                                     .source = Argument::Source::dimension,
                                     .tensor = tensor,
                                     .axis = axis}));
  }
  return merge_axes(
      shape, kernel.argument({.name = "axes", .source = Argument::Source::axes, .tensor = tensor}));
}

Program reverse_build(const Problem& problem) {
  Kernel kernel("reverse", problem);
  const Array x = kernel.input("x");
  const Array y = kernel.output("y", x);
  const Axes axes = axes_of(kernel, problem, x);
  const auto by = [&](Method method) {
    return [&, method] { reverse_by_vector(kernel, x, y, axes, method); };
  };
  const auto by_scalar = [&] { reverse_by_scalar(kernel, x, y, axes); };
  const int64_t shortest_row = std::max(kShortestRowBytes / size_of(x.type), kernel.dma_granule());
  const int64_t fewest_pixels = std::max(kFewestPixels, kernel.dma_granule());
  const auto kept_rows = [&] {
    const Value row = axes[0].extent;
    const Value is_aligned = floor_mod(row, kernel.dma_granule()) == 0;
    kernel.if_then(is_aligned & (row < long_row(kernel)) & (axes[1].extent > 1), by(Method::rows),
                   by(Method::copy));
  };
  const auto long_rows = [&] {
    kernel.if_then(axes[0].is_reversed, by(Method::mirror), kept_rows);
  };
  const auto short_rows = [&] {
    kernel.if_then(axes[1].extent >= fewest_pixels, by(Method::pixels), by_scalar);
  };
  kernel.if_then(kernel.elements(x) > 0, [&] {
    kernel.is_scalar() ? by_scalar()
                       : kernel.if_then(axes[0].extent >= shortest_row, long_rows, short_rows);
  });
  return kernel.finish();
}

std::vector<TensorType> reverse_infer(const Problem& problem) {
  if (rank_of(problem) > kMostReversedRank) {
    throw InputError(fmt::format("reverse: x has {} dimensions; the valid range is 0 to {}",
                                 rank_of(problem), kMostReversedRank));
  }
  static_cast<void>(problem.parameters.axes("axes", rank_of(problem)));
  return problem.inputs;
}

void reverse_reference(const Problem& problem, InputBytes inputs, const Chunk& chunk) {
  const Shape& shape = problem.inputs[0].shape;
  const int rank = rank_of(problem);
  const uint64_t reversed = problem.parameters.axes("axes", rank);
  const int64_t size = size_of(problem.inputs[0].type);
  const int64_t row = rank == 0 ? 1 : shape.back();
  const int64_t step = rank > 0 && (reversed >> (rank - 1) & 1) != 0 ? -1 : 1;
  int64_t index = chunk.first;
  for (std::span<std::byte> left = chunk.bytes; !left.empty();) {
    int64_t source = 0;
    for (int64_t axis = rank - 1, rest = index, stride = 1; axis >= 0; --axis) {
      const int64_t position = rest % shape[axis];
      source += ((reversed >> axis & 1) != 0 ? shape[axis] - 1 - position : position) * stride;
      rest /= shape[axis];
      stride *= shape[axis];
    }
    const int64_t run = std::min(row - index % row, std::ssize(left) / size);
    for (int64_t offset = 0; offset < run; ++offset) {
      std::memcpy(&left[offset * size], &inputs[0][(source + offset * step) * size], size);
    }
    left = left.subspan(run * size);
    index += run;
  }
}

}  // namespace

Operator reverse_operator() {
  return {.name = "reverse",
          .summary = "y = x with the order along some axes reversed.",
          .inputs = {"x"},
          .outputs = {"y"},
          .parameters = with_tiling_parameters(
              {{"axes", "0", "The axes to reverse; negative ones count from the end."}}),
          .default_input = {DType::f16, {4, 8, 256}},
          .infer = reverse_infer,
          .global = reverse_build,
          .reference = reverse_reference};
}

}  // namespace npusim
