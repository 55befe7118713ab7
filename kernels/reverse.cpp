// y = x with some axes reversed. The output is cut into boxes, each of which comes from consecutive
// elements of the input; the innermost merged axis decides what happens to a box on the way.

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <numeric>

#include "isa/errors.h"
#include "kernels/boxes.h"
#include "kernels/builtin.h"
#include "kernels/shuffle.h"
#include "kernels/tiles.h"

namespace npusim {
namespace {

enum class Method : uint8_t {
  copy,    ///< Rows keep their order within: DMA alone moves them.
  mirror,  ///< Rows are reversed: the vector unit mirrors a tile of them at once.
  scalar,  ///< Rows are too short for DMA: the scalar unit reverses a box of many.
};

constexpr int64_t kShortestRowBytes = 32;
/// Parts of a row are whole lines of global memory, where the tile allows.
constexpr int64_t kLineBytes = 512;

void reverse_boxes(Kernel& kernel, const Array& x, const Array& y, const Axes& axes,
                   Method method) {
  const bool is_scalar = method == Method::scalar;
  const bool mirrors = method == Method::mirror;
  const int64_t block = kernel.dma_granule();
  // With four blocks of room, only a tensor that is shorter than a block has boxes that are.
  TilePlan plan{
      .buffers = {"x"}, .multiple = mirrors ? mirror_granule(kernel) : 4 * block, .one_lane = true};
  const std::string result = method == Method::copy ? "x" : plan.buffers.emplace_back("y");
  if (mirrors) {
    plan.scratch = {"scratch"};
  }
  const Tiles tiles(kernel, kernel.elements(x), plan);

  const int64_t line = std::gcd(tiles.capacity(), kLineBytes / size_of(x.type));
  const Value room =
      min(round_up(ceil_div(kernel.elements(x), kernel.cores()), line), tiles.capacity());
  const Boxes boxes(kernel, axes, room, is_scalar ? kMostReversedRank : 1, line);
  const Range mine = kernel.share(boxes.count(), 1);

  // DMA moves whole blocks, so a ragged box ends in a block that steps back over the one before.
  const Value size = boxes.size();
  const Value pitch = round_up(size, block);
  const Value is_ragged = block == 1 ? 0 : (pitch != size) & (size > block);
  const Value head = pitch - is_ragged * block;
  const Value per_tile =
      is_scalar ? 1
                : min(floor_div(tiles.capacity(), pitch), ceil_div(boxes.count(), kernel.cores()));
  const auto boxes_in = [&](const Value& tile) {
    return Kernel::piece(mine.count, tile, per_tile);
  };
  const auto span_of = [&](const Value& tile) {
    return round_up(boxes_in(tile) * pitch, plan.multiple);
  };
  const auto each_box = [&](const Value& tile,
                            const std::function<void(const Value&, const Value&)>& move) {
    kernel.independent([&] {
      kernel.for_range(0, is_scalar ? 1 : boxes_in(tile), [&](const Value& index) {
        move(mine.first + tile * per_tile + index, index * pitch);
      });
    });
  };

  const auto load = [&](const Value& tile, int slot) {
    const Array local = tiles.buffer("x", slot);
    each_box(tile, [&](const Value& box, const Value& place) {
      const Array source = x + boxes.source(box);
      if (mirrors) {
        const Array end = local + (span_of(tile) - place);
        kernel.copy(end + -head, source + (size - head), head);
        kernel.if_then(is_ragged, [&] { kernel.copy(end + -pitch, source, block); });
      } else if (is_scalar) {
        kernel.copy(local, source, size);
      } else {
        kernel.copy(local + place, source, head);
        kernel.if_then(is_ragged, [&] {
          kernel.copy(local + (place + head), source + (size - block), block);
        });
      }
    });
  };
  const auto compute = [&](const Value& tile, int slot) {
    const Array in = tiles.buffer("x", slot);
    const Array out = tiles.buffer(result, slot);
    if (mirrors) {
      mirror(kernel, out, in, tiles.buffer("scratch"), span_of(tile));
    } else if (is_scalar) {
      boxes.reverse(out, in);
      kernel.for_range(1, is_ragged * block + 1, [&](const Value& back) {
        kernel.store(out, pitch - back, kernel.load(out, size - back));
      });
    }
  };
  const auto store = [&](const Value& tile, int slot) {
    const Array local = tiles.buffer(result, slot);
    kernel.if_then(
        boxes.are_adjacent() & !is_ragged,
        [&] {
          kernel.copy(y + (mine.first + tile * per_tile) * size, local, boxes_in(tile) * size);
        },
        [&] {
          each_box(tile, [&](const Value& box, const Value& place) {
            const Array target = y + boxes.target(box);
            kernel.copy(target, local + place, head);
            kernel.if_then(is_ragged, [&] {
              kernel.copy(target + (size - block), local + (place + head), block);
            });
          });
        });
  };
  kernel.pipeline(ceil_div(mine.count, per_tile), kernel.slots(is_scalar), {load, compute, store});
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

Program build(const Problem& problem) {
  Kernel kernel("reverse", problem);
  const Array x = kernel.input("x");
  const Array y = kernel.output("y", x);
  const Axes axes = axes_of(kernel, problem, x);
  const auto by = [&](Method method) {
    return [&, method] { reverse_boxes(kernel, x, y, axes, method); };
  };
  const int64_t shortest_row = std::max(kShortestRowBytes / size_of(x.type), kernel.dma_granule());
  kernel.if_then(kernel.elements(x) > 0, [&] {
    kernel.if_then(kernel.is_scalar() ? 1 : axes[0].extent < shortest_row, by(Method::scalar), [&] {
      kernel.if_then(axes[0].is_reversed, by(Method::mirror), by(Method::copy));
    });
  });
  return kernel.finish();
}

std::vector<TensorType> infer(const Problem& problem) {
  if (rank_of(problem) > kMostReversedRank) {
    throw InputError(fmt::format("reverse: x has {} dimensions; the valid range is 0 to {}",
                                 rank_of(problem), kMostReversedRank));
  }
  static_cast<void>(problem.parameters.axes("axes", rank_of(problem)));
  return problem.inputs;
}

void reference(const Problem& problem, InputBytes inputs, const Chunk& chunk) {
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
          .infer = infer,
          .global = build,
          .reference = reference};
}

}  // namespace npusim
