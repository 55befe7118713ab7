// Convolutions, as the product of the filters and a matrix that has a row for each window. In
// tensor form channels lie across lanes; in flat form they lie side by side in each pixel.

#include <cstring>

#include "sim/ops/elementwise.h"
#include "sim/ops/matrix/dense.h"
#include "sim/ops/matrix/windows.h"
#include "sim/ops/structured/family.h"
#include "sim/ops/values/transpose.h"
#include "sim/view/forms.h"

namespace npusim::matrix {
namespace {

using structured::Arrays;

/// The image is the left factor. Its view comes last, as it alone may start in any lane.
constexpr size_t kFilterView = 1;
constexpr size_t kBiasView = 2;

struct Convolution {
  Arithmetic arithmetic{};
  Windows windows{};
  int64_t batch = 1;
  int64_t channels = 0;
  int64_t filters = 0;
  /// A filter has so many channels side by side at each tap.
  int64_t group = 1;
  /// Elements of the filters' view to the next filter, and to the next group of channels.
  int64_t filter_pitch = 0;
  int64_t group_pitch = 0;
  int64_t steps = 0;

  [[nodiscard]] int64_t pixels() const { return windows.count[0] * windows.count[1]; }
  [[nodiscard]] int64_t depth() const { return windows.taps() * channels; }
};

void add_tensor(Setup& setup, View& view, const Dimensions& shape, bool is_compact) {
  const Memory& memory = setup.chip.memories[view.memory];
  const int64_t channel = rounded_up(shape[2] * shape[3],
                                     is_compact ? 1 : setup.chip.vector_bytes / view.element_bytes);
  const int64_t rows = divide_up(view.address / memory.bytes + shape[1], memory.lanes);
  add_tensor_pieces(setup.chip, view, shape, {rows * channel, channel, shape[3], 1});
  setup.seal(view, is_compact ? view.element_bytes : 0);
}

void resolve_tensors(Setup& setup, Convolution& plan, const Dimensions& shape) {
  Operation& operation = setup.operation;
  const Arithmetic& arithmetic = plan.arithmetic;
  const MemoryId memory = setup.chip.matrix.result_memory;
  const auto add = [&](size_t position, Access access, DType type) -> View& {
    return setup.add(position, access, size_of(type), memory, "each operand");
  };
  const Windows& windows = plan.windows;
  add_tensor(setup,
             add(kResult, arithmetic.accumulates ? Access::modify : Access::write, operation.type),
             {plan.batch, plan.filters, windows.count[0], windows.count[1]}, false);
  plan.group = arithmetic.rate->depth;
  const int64_t groups = divide_up(plan.channels, plan.group);
  const bool is_compact = plan.group == 1;
  add_tensor(setup, add(kRight, Access::read, stored_type(arithmetic.types.right)),
             is_compact ? Dimensions{plan.channels, plan.filters, 1, windows.taps()}
                        : Dimensions{1, plan.filters, groups * windows.taps(), plan.group},
             is_compact);
  plan.filter_pitch = windows.taps() * (is_compact ? 1 : groups * plan.group);
  plan.group_pitch = windows.taps() * (is_compact ? plan.filters : plan.group);
  if (arithmetic.bias_type) {
    add_tensor(setup, add(kBias, Access::read, *arithmetic.bias_type), {1, plan.filters, 1, 1},
               true);
  }
  setup.resolver.require_same_lane(operation);
  View& image = add(kLeft, Access::read, operation.source_type);
  const bool is_strided = operation.operands.has(Field::stride1) &&
                          (operation.operands.get(Field::strided, -1) >> kLeft & 1) != 0;
  if (is_strided) {
    add_tensor_pieces(setup.chip, image, shape,
                      read_strides(setup.resolver, operation, kLeft, shape));
    setup.seal(image, image.element_bytes);
  } else {
    add_tensor(setup, image, shape, false);
  }
  const int64_t first_lane = operation.views[kResult].address / setup.chip.memories[memory].bytes;
  plan.steps = plan.batch * windows.taps() *
               arithmetic.rate->steps(first_lane + plan.filters, plan.channels, plan.pixels());
}

void resolve_pixels(Setup& setup, Convolution& plan) {
  Operation& operation = setup.operation;
  const Arithmetic& arithmetic = plan.arithmetic;
  const MatrixUnit& unit = setup.chip.matrix;
  const auto add_dense = [&](View& view, int64_t elements) {
    add_piece(view, 0, {{elements, view.element_bytes}});
    setup.seal(view);
  };
  const int64_t banks = setup.chip.memories[unit.right_memory].dealt_banks;
  if (plan.filters % banks != 0) {
    setup.resolver.out_of_range("the filters must number a multiple of " + std::to_string(banks));
  }
  add_dense(setup.add(kResult, arithmetic.accumulates ? Access::modify : Access::write, setup.size,
                      unit.result_memory, "its result"),
            plan.pixels() * plan.filters);
  const int64_t size = bits_of(arithmetic.types.right) / 8;
  View& filters =
      setup.add(kRight, Access::read, static_cast<int>(size), unit.right_memory, "its filters");
  setup.resolver.require_length_multiple(plan.channels * size,
                                         setup.chip.memories[unit.right_memory].alignment);
  add_piece(filters, 0,
            {{plan.filters / banks, plan.depth() * size},
             {banks, bank_pitch(setup.chip, operation, filters)},
             {plan.depth(), size}});
  setup.seal(filters);
  plan.group = plan.channels;
  plan.filter_pitch = plan.depth();
  if (arithmetic.bias_type) {
    add_dense(
        setup.add(kBias, Access::read, size_of(*arithmetic.bias_type), unit.bias_memory, "a bias"),
        plan.filters);
  }
  add_dense(
      setup.add(kLeft, Access::read, size_of(operation.source_type), unit.left_memory, "its image"),
      plan.windows.image[0] * plan.windows.image[1] * plan.channels);
  plan.steps =
      plan.windows.taps() * arithmetic.rate->steps(plan.pixels(), plan.channels, plan.filters);
}

void resolve_convolution(Resolver& resolver, Operation& operation) {
  Setup setup(resolver, operation);
  Dimensions shape{1, setup.setting(Field::count, 0, 0, k16Bits),
                   setup.setting(Field::image, 1, 0, k16Bits, 0),
                   setup.setting(Field::image, 1, 0, k16Bits, 1)};
  if (operation.form == Form::tensor) {
    read_tensor_shape(resolver, operation);
    shape = operation.shape;
    operation.elements = 0;
  }
  Convolution plan{.batch = shape[0],
                   .channels = shape[1],
                   .filters = setup.setting(Field::filters, 0, 0, k16Bits)};
  if (std::ranges::min(shape) == 0 || plan.filters == 0) {
    return;
  }
  plan.arithmetic = read_arithmetic(setup, kBias);
  plan.windows = read_windows(setup, {shape[2], shape[3]});
  // One image first, so that the count for all cannot overflow.
  require_room(setup, plan.pixels(), plan.depth(), plan.filters);
  require_room(setup, plan.batch * plan.pixels(), plan.depth(), plan.filters);
  if (operation.form == Form::tensor) {
    resolve_tensors(setup, plan, shape);
  } else {
    resolve_pixels(setup, plan);
  }
  operation.elements = operation.views[kResult].elements;
  operation.plan = plan;
}

/// A row for each filter; k runs through the channels of one tap after another.
const std::byte* filter_rows(Arrays& arrays, const Convolution& plan, const std::byte* filters) {
  if (plan.group == plan.channels && plan.filter_pitch == plan.depth()) {
    return filters;
  }
  const int64_t size = arrays.operation.views[kFilterView].element_bytes;
  std::byte* const rows = arrays.scratch(plan.filters * plan.depth() * size);
  std::byte* next = rows;
  for (int64_t filter = 0; filter < plan.filters; ++filter) {
    for (int64_t tap = 0; tap < plan.windows.taps(); ++tap) {
      for (int64_t channel = 0; channel < plan.channels; channel += plan.group) {
        const int64_t first =
            filter * plan.filter_pitch + channel / plan.group * plan.group_pitch + tap * plan.group;
        next = std::copy_n(filters + first * size,
                           std::min(plan.group, plan.channels - channel) * size, next);
      }
    }
  }
  return rows;
}

/// A row for each window of each image.
const std::byte* window_rows(Arrays& arrays, const Convolution& plan, const std::byte* images,
                             uint64_t pad) {
  const Windows& windows = plan.windows;
  const int size = size_of(arrays.operation.source_type);
  const int64_t area = windows.image[0] * windows.image[1];
  const int64_t pixel_bytes = plan.channels * size;
  std::byte* const rows = arrays.scratch(plan.batch * plan.pixels() * plan.depth() * size);
  std::byte* const turned = arrays.scratch(area * pixel_bytes);
  std::byte* next = rows;
  for (int64_t i = 0; i < plan.batch; ++i) {
    const std::byte* image = images + i * area * pixel_bytes;
    if (arrays.operation.form == Form::tensor) {
      transpose(ByteCount(size), {image, area * size}, ElementCount(plan.channels),
                ElementCount(area), {turned, pixel_bytes});
      image = turned;
    }
    for (int64_t window = 0; window < plan.pixels(); ++window) {
      for (int64_t tap = 0; tap < windows.taps(); ++tap, next += pixel_bytes) {
        const int64_t pixel = windows.pixel_at(windows.corner_of(window), windows.offset_of(tap));
        if (pixel < 0) {
          structured::fill_elements(next, ElementCount(plan.channels), ByteCount(size), pad);
        } else {
          std::memcpy(next, image + pixel * pixel_bytes, pixel_bytes);
        }
      }
    }
  }
  return rows;
}

int64_t run_convolution(Arrays& arrays) {
  const Operation& operation = arrays.operation;
  const auto& plan = plan_of<Convolution>(operation);
  const Arithmetic& arithmetic = plan.arithmetic;
  const DenseFactor filters = factor_of(
      arrays, kFilterView, stored_type(arithmetic.types.right), arithmetic.zero_point[1],
      [&](const std::byte* elements, bool) { return filter_rows(arrays, plan, elements); });
  DenseFactor windows =
      factor_of(arrays, operation.views.size() - 1, operation.source_type, arithmetic.zero_point[0],
                [&](const std::byte* elements, bool are_marks) {
                  const uint64_t pad = are_marks ? 0 : operation.operands.get(Field::pad_value, 0);
                  return window_rows(arrays, plan, elements, pad);
                });
  const bool is_planar = operation.form == Form::tensor;
  const std::byte* const earlier = arithmetic.accumulates ? arrays.read(kResult) : nullptr;
  const std::byte* const bias = arithmetic.bias_type ? arrays.read(kBiasView) : nullptr;
  std::byte* const result = arrays.write(kResult);
  const int64_t image_bytes = plan.pixels() * plan.depth() * size_of(windows.type);
  int64_t first_overflow = kNoOverflow;
  for (int64_t done = 0; done < operation.elements; done += plan.pixels() * plan.filters) {
    const int64_t overflow =
        multiply(arrays, arithmetic,
                 {.m = is_planar ? plan.filters : plan.pixels(),
                  .k = plan.depth(),
                  .n = is_planar ? plan.pixels() : plan.filters,
                  .left = is_planar ? filters : windows,
                  .right = is_planar ? windows : filters,
                  .earlier = earlier != nullptr ? earlier + done * arrays.size : nullptr,
                  .bias = bias,
                  .is_bias_by_row = is_planar,
                  .result = result + done * arrays.size});
    if (overflow != kNoOverflow && first_overflow == kNoOverflow) {
      first_overflow = done + overflow;
    }
    windows.values += image_bytes;
    windows.marks += arrays.tracing() ? image_bytes : 0;
  }
  return first_overflow;
}

Cost convolution_cost(const Chip& chip, const Operation& operation) {
  const auto& plan = plan_of<Convolution>(operation);
  return product_cost(chip, *plan.arithmetic.rate, plan.steps, operation.elements * plan.depth());
}

/// Filter f goes to part f % banks of the destination, each part having room for as many filters.
void resolve_dealing(Resolver& resolver, Operation& operation) {
  Setup setup(resolver, operation);
  const int64_t bytes = setup.setting(Field::count, 0, 0, INT32_MAX) * setup.size;
  const int64_t filters = setup.setting(Field::filters, 0, 0, k16Bits);
  if (bytes * filters == 0) {
    return;
  }
  const MemoryId memory = setup.chip.vector_memory;
  setup.add(0, Access::write, setup.size, memory, "its result");
  setup.add(1, Access::read, setup.size, memory, "its source");
  const int64_t banks = setup.chip.memories[setup.chip.matrix.right_memory].dealt_banks;
  const auto add_rounds = [&](int64_t first, int64_t rounds, int64_t count) {
    JointPiece piece;
    piece.offset = {first * bytes, first * banks * bytes};
    append_piece(operation.all_views(), piece.then(rounds, {bytes, banks * bytes})
                                            .then(count, {divide_up(filters, banks) * bytes, bytes})
                                            .then(bytes / setup.size, {setup.size, setup.size}));
  };
  add_rounds(0, filters / banks, banks);
  add_rounds(filters / banks, 1, filters % banks);
  for (View& view : operation.views) {
    setup.seal(view);
  }
  operation.elements = operation.views[0].elements;
}

}  // namespace
}  // namespace npusim::matrix

namespace npusim {

const OperationFamily families::kConvolution{matrix::resolve_convolution,
                                             structured::run_by<matrix::run_convolution>,
                                             structured::spread_by<matrix::run_convolution>,
                                             {matrix::convolution_cost}};
const OperationFamily families::kDealFilters{matrix::resolve_dealing,
                                             structured::run_by<structured::run_move>,
                                             spread_elementwise, kVectorCost};

}  // namespace npusim
