// A region proposal layer, on one core's scalar unit: takes the best scores, decodes their boxes,
// and keeps those that overlap no better one. Floats are compared by their bits, in IEEE 754's
// total order, since the Ascend 310 has no other scalar comparison for them.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <compare>
#include <cstring>
#include <numeric>

#include "isa/errors.h"
#include "isa/literals.h"
#include "kernels/builtin.h"
#include "kernels/kernel.h"

namespace npusim {
namespace {

constexpr int64_t kScoreTile = 4096;
/// ln(1000 / 16), the usual bound on a box's growth.
constexpr float kLargestGrowth = 4.135166556742356F;

struct Settings {
  explicit Settings(const Problem& problem)
      : anchors(element_count(problem.inputs[0].shape)),
        candidates(std::min(anchors, problem.parameters.integer("top", 1, 16384))),
        most(problem.parameters.integer("keep", 1, 4096)),
        threshold(static_cast<float>(problem.parameters.number("iou"))),
        least(static_cast<float>(problem.parameters.number("min_size"))),
        image{static_cast<float>(problem.parameters.number("width")),
              static_cast<float>(problem.parameters.number("height"))} {}

  int64_t anchors;
  int64_t candidates;
  int64_t most;
  float threshold;
  float least;
  std::array<float, 2> image;
};

std::vector<TensorType> rpn_infer(const Problem& problem) {
  const Settings settings(problem);
  if (settings.anchors < 1 || settings.anchors > INT32_MAX) {
    throw InputError(fmt::format("rpn takes 1 to 2^31 - 1 scores, not {}", settings.anchors));
  }
  for (const TensorType& boxes : std::span(problem.inputs).subspan(1)) {
    if (element_count(boxes.shape) != 4 * settings.anchors || boxes.shape.back() != 4) {
      throw InputError(fmt::format("{0} scores need deltas and anchors of shape {0}x4, not {1}",
                                   settings.anchors, format_shape(boxes.shape)));
    }
  }
  return {{DType::f32, {settings.most, 4}}, {DType::i32, {1}}};
}

/// An integer that orders as the float does.
Value rank_of(const Value& number) {
  const Value bits = reinterpret(cast(number, DType::f32), DType::i32);
  return bits ^ ((bits >> 31) & INT32_MAX);
}
Value smaller(const Value& a, const Value& b) { return select(rank_of(b) < rank_of(a), b, a); }
Value larger(const Value& a, const Value& b) { return select(rank_of(a) < rank_of(b), b, a); }
Value single(float number) { return cast(static_cast<double>(number), DType::f32); }

using Box = std::array<Value, 4>;

class Proposer {
 public:
  explicit Proposer(const Problem& problem) : kernel_("rpn", problem), settings_(problem) {}

  Program build() {
    kernel_.program().grid.blocks = 1;
    const Array scores = kernel_.input("scores");
    const Array deltas = kernel_.input("deltas");
    const Array anchors = kernel_.input("anchors");
    const Array boxes =
        kernel_.tensor("boxes", Buffer::Role::output, DType::f32, Shape{settings_.most, 4});
    const Array count = kernel_.tensor("count", Buffer::Role::output, DType::i32, Shape{1});
    heap_ = kernel_.buffer("heap", DType::i64, settings_.candidates);
    kept_ = kernel_.buffer("kept", DType::f32, round_up(4 * settings_.most, kernel_.dma_granule()));

    sort_best(scores);
    const Value found = kernel_.variable(DType::i64, 0);
    kernel_.for_range(0, settings_.candidates, [&](const Value& place) {
      const Value first = (~kernel_.load(heap_, place) & UINT32_MAX) * 4;
      keep_if_new(decode(anchors + first, deltas + first), found);
      kernel_.if_then(found == settings_.most, [&] { kernel_.break_loop(); });
    });
    kernel_.for_range(found * 4, settings_.most * 4,
                      [&](const Value& index) { kernel_.store(kept_, index, 0.0); });
    kernel_.copy(boxes, kept_, settings_.most * 4);
    const Array total = kernel_.buffer("total", DType::i32, kernel_.dma_granule());
    kernel_.store(total, 0, found);
    kernel_.copy(count, total, 1);
    return kernel_.finish();
  }

 private:
  /// Leaves the best in the heap, in falling order: each is its score's rank, then ~index.
  void sort_best(const Array& scores) {
    const int64_t size = settings_.candidates;
    const Array tile = kernel_.buffer("scores_tile", DType::f32, kScoreTile);
    kernel_.for_range(0, size, [&](const Value& index) { kernel_.store(heap_, index, INT64_MIN); });
    kernel_.for_range(0, ceil_div(settings_.anchors, kScoreTile), [&](const Value& piece) {
      const Value length = Kernel::piece(settings_.anchors, piece, kScoreTile);
      kernel_.copy(tile, scores + piece * kScoreTile, length);
      kernel_.for_range(0, length, [&](const Value& index) {
        const Value key = (cast(rank_of(kernel_.load(tile, index)), DType::i64) << 32) |
                          (~(piece * kScoreTile + index) & UINT32_MAX);
        kernel_.if_then(key > kernel_.load(heap_), [&] { replace_least(key, size); });
      });
    });
    kernel_.for_range(1, size, [&](const Value& sorted) {
      const Value last = kernel_.load(heap_, size - sorted);
      kernel_.store(heap_, size - sorted, kernel_.load(heap_));
      replace_least(last, size - sorted);
    });
  }

  void replace_least(const Value& key, const Value& size) {
    const Value hole = kernel_.variable(DType::i64, 0);
    kernel_.while_loop([&] { return hole * 2 + 1 < size; },
                       [&] {
                         const Value left = hole * 2 + 1;
                         const Value right = min(left + 1, size - 1);
                         const Value a = kernel_.load(heap_, left);
                         const Value b = kernel_.load(heap_, right);
                         kernel_.if_then(key <= min(a, b), [&] { kernel_.break_loop(); });
                         kernel_.store(heap_, hole, min(a, b));
                         kernel_.assign(hole, select(b < a, right, left));
                       });
    kernel_.store(heap_, hole, key);
  }

  Box decode(const Array& anchor, const Array& delta) {
    Box box;
    for (int axis = 0; axis < 2; ++axis) {
      const Value low = kernel_.load(anchor, axis);
      const Value side = kernel_.load(anchor, axis + 2) - low;
      const Value centre = kernel_.load(delta, axis) * side + (low + side * 0.5);
      const Value growth = smaller(kernel_.load(delta, axis + 2), single(kLargestGrowth));
      const Value half = apply(Opcode::exp, growth) * side * 0.5;
      box[axis] = smaller(larger(centre - half, single(0)), single(settings_.image[axis]));
      box[axis + 2] = smaller(larger(centre + half, single(0)), single(settings_.image[axis]));
    }
    return box;
  }

  void keep_if_new(const Box& box, const Value& found) {
    const Value least = rank_of(single(settings_.least));
    const Value is_new =
        kernel_.variable(DType::i64, rank_of(smaller(box[2] - box[0], box[3] - box[1])) >= least);
    const Value area = (box[2] - box[0]) * (box[3] - box[1]);
    kernel_.for_range(0, is_new * found, [&](const Value& index) {
      Box other;
      for (int side = 0; side < 4; ++side) {
        other[side] = kernel_.load(kept_ + index * 4, side);
      }
      const auto overlap = [&](int axis) {
        return larger(smaller(box[axis + 2], other[axis + 2]) - larger(box[axis], other[axis]),
                      single(0));
      };
      const Value common = overlap(0) * overlap(1);
      const Value both = area + (other[2] - other[0]) * (other[3] - other[1]) - common;
      kernel_.if_then(rank_of(both * single(settings_.threshold)) < rank_of(common), [&] {
        kernel_.assign(is_new, 0);
        kernel_.break_loop();
      });
    });
    kernel_.if_then(is_new, [&] {
      for (int side = 0; side < 4; ++side) {
        kernel_.store(kept_ + found * 4, side, box[side]);
      }
      kernel_.assign(found, found + 1);
    });
  }

  Kernel kernel_;
  Settings settings_;
  Array heap_{};
  Array kept_{};
};

bool precedes(float a, float b) { return std::strong_order(a, b) < 0; }

std::vector<std::array<float, 4>> expected_boxes(const Settings& settings, InputBytes inputs) {
  const auto at = [&](size_t input, int64_t index) {
    float number = 0;
    std::memcpy(&number, &inputs[input][index * sizeof number], sizeof number);
    return number;
  };
  std::vector<int64_t> order(settings.anchors);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order,
                           [&](int64_t a, int64_t b) { return precedes(at(0, b), at(0, a)); });
  order.resize(settings.candidates);

  std::vector<std::array<float, 4>> kept;
  for (const int64_t index : order) {
    std::array<float, 4> box{};
    for (int axis = 0; axis < 2; ++axis) {
      const int64_t first = 4 * index + axis;
      const float side = at(2, first + 2) - at(2, first);
      const float centre = at(1, first) * side + (at(2, first) + side * 0.5F);
      const float growth = std::min(at(1, first + 2), kLargestGrowth, precedes);
      const float half = std::exp(growth) * side * 0.5F;
      box[axis] = std::clamp(centre - half, 0.0F, settings.image[axis], precedes);
      box[axis + 2] = std::clamp(centre + half, 0.0F, settings.image[axis], precedes);
    }
    const auto overlaps = [&](const std::array<float, 4>& other) {
      float common = 1;
      for (int axis = 0; axis < 2; ++axis) {
        const float side =
            std::min(box[axis + 2], other[axis + 2]) - std::max(box[axis], other[axis]);
        common *= std::max(side, 0.0F);
      }
      const auto area = [](const auto& of) { return (of[2] - of[0]) * (of[3] - of[1]); };
      return precedes((area(box) + area(other) - common) * settings.threshold, common);
    };
    if (std::ssize(kept) < settings.most &&
        !precedes(std::min(box[2] - box[0], box[3] - box[1]), settings.least) &&
        std::ranges::none_of(kept, overlaps)) {
      kept.push_back(box);
    }
  }
  return kept;
}

void rpn_reference(const Problem& problem, InputBytes inputs, const Chunk& chunk) {
  const Settings settings(problem);
  auto kept = expected_boxes(settings, inputs);
  const auto count = static_cast<int32_t>(kept.size());
  kept.resize(settings.most);
  const auto bytes = chunk.output == 0 ? std::as_bytes(std::span(kept))
                                       : std::as_bytes(std::span(&count, 1UL).subspan(0));
  std::ranges::copy(bytes.subspan(chunk.first * sizeof(float), chunk.bytes.size()),
                    chunk.bytes.begin());
}

}  // namespace

Operator rpn_operator() {
  return {.name = "rpn",
          .summary = "Region proposals: top-k, box decoding and non-maximum suppression.",
          .inputs = {"scores", "deltas", "anchors"},
          .outputs = {"boxes", "count"},
          .parameters = {{"top", "2000", "The best scores that are decoded, up to 16384."},
                         {"keep", "300", "The most boxes that are returned, up to 4096."},
                         {"iou", "0.7", "A box goes if it overlaps a better one by more."},
                         {"min_size", "0", "A box goes if a side is shorter."},
                         {"width", "1000", "Of the image, to which boxes are clipped."},
                         {"height", "600", "Of the image."},
                         with_static_tiling().front()},
          .types = type_bit(DType::f32),
          .default_input = {DType::f32, {4096}},
          .infer = rpn_infer,
          .global = [](const Problem& problem) { return Proposer(problem).build(); },
          .reference = rpn_reference,
          .traits = [](const Problem&) { return LayerTraits{.count_output = 1}; },
          .shape_beside =
              [](size_t input, const Shape& other) {
                const int64_t count =
                    element_count(other) / (other.size() > 1 && other.back() == 4 ? 4 : 1);
                return input == 0 ? Shape{count} : Shape{count, 4};
              }};
}

}  // namespace npusim
