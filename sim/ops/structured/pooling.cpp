// Sums and extremes of windows. Both forms are computed with channels innermost.

#include <fmt/format.h>

#include <cstring>

#include "isa/numbers.h"
#include "sim/ops/structured/family.h"
#include "sim/ops/values/masks.h"
#include "sim/ops/values/transpose.h"
#include "sim/ops/values/words.h"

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
  setup.setting(Field::exponent, 0, -64, 64);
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
    // A lone window's result may replace any whole pixel: each channel then overwrites only itself.
    const int64_t offset = operation.views[0].position - operation.views[1].position;
    if (h.outputs() * w.outputs() == 1 && offset % (channels * size_of(operation.type)) == 0) {
      operation.overlap = Overlap::any;
    }
    return;
  }
  operation.shape = {source[0], source[1], h.outputs(), w.outputs()};
  setup.tensor(0, Access::write, operation.shape);
  setup.tensor(1, Access::read, source, size_of(operation.source_type));
  setup.resolver.require_same_lane(operation);
}

/// Calls `visit(position, pixels)` with one pixel of every window at a time, in row-major order. A
/// pixel is `channels` elements of `size` bytes. If `first` is not null, the first position's go
/// there instead.
template <class Visit>
void for_each_position(Arrays& arrays, int size, uint64_t border_value, const std::byte* image,
                       int64_t channels, std::byte* first, Visit visit) {
  const Axis h(arrays.operation, 0);
  const Axis w(arrays.operation, 1);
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
  const int64_t windows = h.outputs() * w.outputs();
  View plane{
      .host = const_cast<std::byte*>(image),
      .pieces = {{0, 3, {h.outputs(), w.outputs(), pixel}, {h.step * row, w.step * pixel, 1}}}};
  std::byte* const dense = arrays.scratch(windows * pixel);
  for (int64_t i = 0; i < h.window; ++i) {
    for (int64_t j = 0; j < w.window; ++j) {
      const int64_t offset = plane.pieces[0].offset = i * h.dilation * row + j * w.dilation * pixel;
      if (i + j == 0 && first != nullptr) {
        gather(plane, first);
        continue;
      }
      if (windows != 1) {
        gather(plane, dense);
      }
      visit(i * w.window + j, windows != 1 ? dense : image + offset);
    }
  }
}

/// Folds each window's pixels into `ways` (1 or 2) arrays of results by turns. `is_started` says
/// that those hold values already.
int64_t combine_windows(Arrays& arrays, Opcode opcode, DType type, uint64_t border_value,
                        const std::byte* image, int64_t channels, std::byte* results,
                        int64_t ways = 1, bool is_started = false) {
  const int64_t count = arrays.operation.views[0].elements;
  const int64_t bytes = count * size_of(type);
  const ElementStep combine(arrays.operation, opcode, type, type);
  int64_t overflow = kNoOverflow;
  for_each_position(arrays, size_of(type), border_value, image, channels,
                    is_started ? nullptr : results, [&](int64_t position, const std::byte* pixels) {
                      std::byte* const into = results + (position & (ways - 1)) * bytes;
                      if (position < ways && !is_started) {
                        std::memcpy(into, pixels, bytes);
                      } else if (const int64_t first = combine(into, into, pixels, count);
                                 overflow == kNoOverflow) {
                        overflow = first;
                      }
                    });
  return overflow;
}

int64_t pool_marks(Arrays& arrays, const std::byte* image, int64_t channels, std::byte* results) {
  const int64_t outputs = arrays.operation.views[0].elements;
  const int size = size_of(arrays.operation.source_type);
  std::byte* const marks = arrays.scratch(outputs * size);
  combine_windows(arrays, Opcode::vor, marks_type(size), 0, image, channels, marks);
  mark_groups(marks, outputs, size, results, arrays.size);
  return kNoOverflow;
}

int64_t pool_sum(Arrays& arrays, const std::byte* image, int64_t channels, std::byte* results) {
  const Operation& operation = arrays.operation;
  const int64_t outputs = operation.views[0].elements;
  if (operation.type != DType::f32) {
    const int64_t inputs = operation.views[1].elements;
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

int64_t pool_sum_by_turns(Arrays& arrays, const std::byte* image, int64_t channels,
                          std::byte* results) {
  const Operation& operation = arrays.operation;
  const DType type = operation.type;
  const int64_t outputs = operation.views[0].elements;
  std::byte* const sums = arrays.scratch(2 * outputs * arrays.size);
  std::byte* const odd_sums = sums + outputs * arrays.size;
  std::memset(odd_sums, 0, outputs * arrays.size);
  const int64_t inputs = operation.views[1].elements;
  std::byte* const scaled = arrays.scratch(inputs * arrays.size);
  // Not by vmuls, which would take the `clamp` as its own.
  std::memset(scaled, 0, inputs * arrays.size);
  ElementStep(operation, Opcode::vaxpy, type, type)(scaled, image, nullptr, inputs);
  const int64_t in_part = combine_windows(arrays, Opcode::vadd, type, 0, scaled, channels, sums, 2);
  const int64_t in_whole =
      ElementStep(operation, Opcode::vadd, type, type)(results, sums, odd_sums, outputs);
  return in_part != kNoOverflow ? in_part : in_whole;
}

int64_t pool_integers(Arrays& arrays, const std::byte* image, int64_t channels,
                      std::byte* results) {
  const Operation& operation = arrays.operation;
  const int64_t outputs = operation.views[0].elements;
  std::byte* const sums = arrays.scratch(outputs * 4);
  std::byte* const widened = arrays.scratch(operation.views[1].elements * 4);
  for (int64_t i = 0; i < operation.views[1].elements; ++i) {
    set_word(widened, i, static_cast<int32_t>(integer_at(operation.source_type, image, i)));
  }
  combine_windows(arrays, Opcode::vadd, DType::i32, 0, widened, channels, sums);
  const auto scale = static_cast<uint8_t>(arrays.scalar(2));
  for (int64_t i = 0; i < outputs; ++i) {
    set_shifted(operation.type, results, i, __int128{integer_at(DType::i32, sums, i)} * scale,
                operation.operands.get(Field::exponent, 0), Rounding::half_up, true);
  }
  return kNoOverflow;
}

int64_t pool_positions(Arrays& arrays, const std::byte* image, int64_t channels,
                       std::byte* results) {
  const Operation& operation = arrays.operation;
  const ElementCount count(operation.views[0].elements);
  const ByteCount size(arrays.size);
  const bool wants_largest = operation.opcode == Opcode::vpool_argmax;
  std::byte* const best = arrays.scratch(count * size);
  std::byte* const better = arrays.scratch(divide_up(count, 8));
  const uint64_t worst = from_double(operation.type, wants_largest ? -HUGE_VAL : HUGE_VAL);
  fill_elements(best, count, size, worst);
  fill_elements(results, count, size, 0);
  for_each_position(arrays, arrays.size, worst, image, channels, nullptr,
                    [&](int64_t position, const std::byte* pixels) {
                      compare_to_bits(operation.type, wants_largest ? Relation::gt : Relation::lt,
                                      {pixels}, {best}, count, better);
                      select_by_bits(size, better, {pixels}, {best}, count, best);
                      select_by_bits(size, better, {.value = static_cast<uint64_t>(position)},
                                     {results}, count, results);
                    });
  return kNoOverflow;
}

int64_t pool_pixels(Arrays& arrays, const std::byte* image, int64_t channels, std::byte* results) {
  const Operation& operation = arrays.operation;
  const bool clamps = operation.operands.get(Field::clamp, 0) != 0 && is_float(operation.type);
  if (arrays.tracing()) {
    return pool_marks(arrays, image, channels, results);
  }
  switch (operation.opcode) {
    case Opcode::vpool_sum:
      return (clamps ? pool_sum_by_turns : pool_sum)(arrays, image, channels, results);
    case Opcode::vpool_integer: return pool_integers(arrays, image, channels, results);
    case Opcode::vpool_argmax:
    case Opcode::vpool_argmin: return pool_positions(arrays, image, channels, results);
    default: break;
  }
  if (clamps) {
    // One step from minus infinity.
    fill_elements(results, ElementCount(operation.views[0].elements), ByteCount(arrays.size),
                  from_double(operation.type, -HUGE_VAL) - 1);
  }
  return combine_windows(arrays,
                         operation.opcode == Opcode::vpool_max ? Opcode::vmax : Opcode::vmin,
                         operation.type, arrays.scalar(2), image, channels, results, 1, clamps);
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
  const int source_size = size_of(operation.source_type);
  std::byte* const image = arrays.scratch(pixels * channels * source_size);
  std::byte* const results = arrays.scratch(outputs * channels * size);
  transpose(ByteCount(source_size), {arrays.read(1), pixels * source_size}, ElementCount(channels),
            ElementCount(pixels), {image, channels * source_size});
  const int64_t overflow = pool_pixels(arrays, image, channels, results);
  transpose(ByteCount(size), {results, channels * size}, ElementCount(outputs),
            ElementCount(channels), {arrays.write(0), outputs * size});
  return overflow == kNoOverflow ? kNoOverflow
                                 : overflow % channels * outputs + overflow / channels;
}

}  // namespace

const OperationFamily families::kPool = family<resolve_pool, run_pool>();

}  // namespace npusim
