// Sums and extremes of windows. Both forms are computed with channels innermost.

#include <fmt/format.h>

#include <cstring>

#include "sim/ops/structured/family.h"
#include "sim/ops/values/transpose.h"

namespace npusim {
namespace {

using namespace structured;

constexpr int64_t kMostPixels = 65535;
constexpr int64_t kMostWindowWork = int64_t{1} << 32;

/// How windows move along h (0) or w (1).
struct Axis {
  int64_t pixels;
  int64_t window;
  int64_t step;
  int64_t dilation;
  int64_t before;
  int64_t after;

  Axis(const Operation& operation, size_t axis)
      : pixels(operation.form == Form::flat ? operation.operands.get(Field::image, 1, axis)
                                            : operation.operands.get(Field::shape, 1, axis + 2)),
        window(operation.operands.get(Field::window, 1, axis)),
        step(operation.operands.get(Field::step, 1, axis)),
        dilation(operation.operands.get(Field::dilation, 1, axis)),
        before(operation.operands.get(Field::border, 0, 2 * axis)),
        after(operation.operands.get(Field::border, 0, 2 * axis + 1)) {}

  [[nodiscard]] int64_t padded() const { return before + pixels + after; }
  [[nodiscard]] int64_t reach() const { return (window - 1) * dilation + 1; }
  [[nodiscard]] int64_t outputs() const { return (padded() - reach()) / step + 1; }
};

Axis checked_axis(Setup& setup, size_t index) {
  for (const Field field : {Field::image, Field::window, Field::step, Field::dilation}) {
    setup.setting(field, 1, 1, kMostPixels, index);
  }
  setup.setting(Field::border, 0, 0, kMostPixels, 2 * index);
  setup.setting(Field::border, 0, 0, kMostPixels, 2 * index + 1);
  const Axis axis(setup.operation, index);
  if (axis.reach() > axis.padded()) {
    setup.resolver.out_of_range(fmt::format("a window spans {} pixels of an image that has {}",
                                            axis.reach(), axis.padded()));
  }
  return axis;
}

void resolve_pool(Setup& setup) {
  setup.operation.overlap = Overlap::source_ahead;
  Operation& operation = setup.operation;
  const bool flat = operation.form == Form::flat;
  if (!(flat ? setup.flat_count() : setup.tensor_shape())) {
    return;
  }
  const Dimensions source = operation.shape;
  const int64_t channels = flat ? operation.elements : source[0] * source[1];
  const Axis h = checked_axis(setup, 0);
  const Axis w = checked_axis(setup, 1);
  setup.set_elements({channels, h.padded(), w.padded()});
  setup.set_elements({channels, h.outputs(), w.outputs()});
  setup.set_elements({operation.elements, h.window, w.window}, kMostWindowWork);
  if (flat) {
    setup.dense(0, Access::write, h.outputs() * w.outputs() * channels);
    setup.dense(1, Access::read, h.pixels * w.pixels * channels);
    return;
  }
  operation.shape = {source[0], source[1], h.outputs(), w.outputs()};
  setup.tensor(0, Access::write, operation.shape);
  setup.tensor(1, Access::read, source);
  setup.resolver.require_same_lane(operation);
}

/// Combines each window's pixels in row-major order. A pixel is `channels` elements of `type`.
int64_t combine_windows(Arrays& arrays, Opcode opcode, DType type, uint64_t border_value,
                        const std::byte* image, int64_t channels, std::byte* results) {
  const Axis h(arrays.operation, 0);
  const Axis w(arrays.operation, 1);
  const int size = size_of(type);
  const int64_t pixel = channels * size;
  const int64_t row = w.padded() * pixel;
  if (h.padded() != h.pixels || w.padded() != w.pixels) {
    std::byte* const padded = arrays.scratch(h.padded() * row);
    fill_elements(padded, ElementCount(h.padded() * w.padded() * channels), ByteCount(size),
                  border_value);
    for (int64_t y = 0; y < h.pixels; ++y) {
      std::memcpy(padded + (h.before + y) * row + w.before * pixel, image + y * w.pixels * pixel,
                  w.pixels * pixel);
    }
    image = padded;
  }
  // One pixel of every window at a time.
  const int64_t count = h.outputs() * w.outputs() * channels;
  View plane{
      .host = const_cast<std::byte*>(image),
      .pieces = {{0, 3, {h.outputs(), w.outputs(), pixel}, {h.step * row, w.step * pixel, 1}}}};
  gather(plane, results);
  std::byte* const dense = arrays.scratch(count * size);
  const ElementStep combine(arrays.operation, opcode, type, type);
  int64_t overflow = kNoOverflow;
  for (int64_t i = 0; i < h.window; ++i) {
    for (int64_t j = i == 0 ? 1 : 0; j < w.window; ++j) {
      const int64_t offset = plane.pieces[0].offset = i * h.dilation * row + j * w.dilation * pixel;
      if (count != channels) {
        gather(plane, dense);
      }
      const int64_t first =
          combine(results, results, count != channels ? dense : image + offset, count);
      overflow = overflow == kNoOverflow ? first : overflow;
    }
  }
  return overflow;
}

int64_t pool_pixels(Arrays& arrays, const std::byte* image, int64_t channels, std::byte* results) {
  const Operation& operation = arrays.operation;
  const int64_t inputs = operation.views[1].elements;
  const int64_t outputs = operation.views[0].elements;
  if (arrays.tracing()) {
    combine_windows(arrays, Opcode::vor, marks_type(arrays.size), 0, image, channels, results);
    mark_groups(results, outputs, arrays.size, results, arrays.size);
    return kNoOverflow;
  }
  if (operation.opcode != Opcode::vpool_sum) {
    return combine_windows(arrays,
                           operation.opcode == Opcode::vpool_max ? Opcode::vmax : Opcode::vmin,
                           operation.type, arrays.scalar(2), image, channels, results);
  }
  if (operation.type != DType::f32) {
    std::byte* const widened = arrays.scratch(inputs * 4);
    ElementStep(operation, Opcode::vconv, DType::f32, operation.type)(widened, image, nullptr,
                                                                      inputs);
    image = widened;
  }
  std::byte* const sums = arrays.scratch(outputs * 4);
  const int64_t in_sum =
      combine_windows(arrays, Opcode::vadd, DType::f32, 0, image, channels, sums);
  const int64_t in_product = ElementStep(operation, Opcode::vconv_scaled, operation.type,
                                         DType::f32)(results, sums, nullptr, outputs);
  return in_sum != kNoOverflow ? in_sum : in_product;
}

int64_t run_pool(Arrays& arrays) {
  const Operation& operation = arrays.operation;
  if (operation.form == Form::flat) {
    return pool_pixels(arrays, arrays.read(1), operation.operands.get(Field::count, 0),
                       arrays.write(0));
  }
  const int size = arrays.size;
  const int64_t channels = operation.shape[0] * operation.shape[1];
  const int64_t pixels = operation.views[1].elements / channels;
  const int64_t outputs = operation.views[0].elements / channels;
  std::byte* const image = arrays.scratch(pixels * channels * size);
  std::byte* const results = arrays.scratch(outputs * channels * size);
  transpose(ByteCount(size), {arrays.read(1), pixels * size}, ElementCount(channels),
            ElementCount(pixels), {image, channels * size});
  const int64_t overflow = pool_pixels(arrays, image, channels, results);
  transpose(ByteCount(size), {results, channels * size}, ElementCount(outputs),
            ElementCount(channels), {arrays.write(0), outputs * size});
  return overflow == kNoOverflow ? kNoOverflow
                                 : overflow % channels * outputs + overflow / channels;
}

}  // namespace

const OperationFamily families::kPool = family<resolve_pool, run_pool>();

}  // namespace npusim
