// The two products of a chip whose memory has lanes.

#include <cstring>

#include "sim/ops/matrix/dense.h"
#include "sim/ops/structured/family.h"
#include "sim/ops/values/transpose.h"
#include "sim/view/forms.h"

namespace npusim::matrix {
namespace {

using structured::Arrays;

/// A factor as its view has it.
struct Stored {
  /// None for a constant.
  std::optional<size_t> view{};
  /// Elements in a row of the view.
  int64_t pitch = 0;
  bool is_along_k = true;
};

struct LaneProduct {
  Arithmetic arithmetic{};
  int64_t m = 0;
  int64_t k = 0;
  /// With the columns that fill the last channel.
  int64_t n = 0;
  std::array<Stored, 2> factors{};
  size_t earlier_view = kResult;
  size_t bias_view = 0;
  int64_t steps = 0;
  int64_t multiply_adds = 0;
};

/// A row is cut into channels of `width` columns or, if that is 0, is one channel itself.
int64_t add_matrix(Setup& setup, size_t position, Access access, DType type, int64_t rows,
                   int64_t columns, int64_t width) {
  Operation& operation = setup.operation;
  View& view =
      setup.add(position, access, size_of(type), setup.chip.matrix.result_memory, "each operand");
  const Dimensions shape = width == 0 ? Dimensions{1, rows, 1, columns}
                                      : Dimensions{rows, divide_up(columns, width), 1, width};
  add_tensor_pieces(setup.chip, view, shape,
                    read_strides(setup.resolver, operation, operation.views.size() - 1, shape));
  setup.seal(view);
  return width == 0 ? columns : shape[1] * width;
}

void resolve_product(Resolver& resolver, Operation& operation) {
  Setup setup(resolver, operation);
  const int64_t most = setup.chip.limits.tensor_dimension;
  LaneProduct plan{.m = setup.setting(Field::size, 0, 0, most, 0),
                   .k = setup.setting(Field::size, 0, 0, most, 1)};
  const int64_t n = setup.setting(Field::size, 0, 0, most, 2);
  if (plan.m * plan.k * n == 0) {
    return;
  }
  const bool cuts_rows = operation.opcode == Opcode::mm;
  const Arithmetic& arithmetic = plan.arithmetic =
      read_arithmetic(setup, cuts_rows ? std::optional(kBias) : std::nullopt);
  const int64_t left_width = cuts_rows ? setup.setting(Field::widths, 1, 1, most, 0) : 0;
  const int64_t width = cuts_rows ? setup.setting(Field::widths, 1, 1, most, 1) : 0;
  const bool transposes = setup.is_set(Field::transpose);
  require_room(setup, plan.m, plan.k, n + width);

  const bool changes_type = arithmetic.accumulates && arithmetic.earlier_type != operation.type;
  plan.n = add_matrix(setup, kResult,
                      arithmetic.accumulates && !changes_type ? Access::modify : Access::write,
                      operation.type, plan.m, n, width);
  if (changes_type) {
    plan.earlier_view = operation.views.size();
    add_matrix(setup, kResult, Access::read, arithmetic.earlier_type, plan.m, n, width);
  }
  const auto add_factor = [&](size_t position, FactorType type, int64_t rows, bool is_along_k,
                              int64_t channel) {
    if (setup.setting(Field::kinds, 0, 0, 1, position - kLeft) == 0) {
      plan.factors[position - kLeft] = {
          operation.views.size(),
          add_matrix(setup, position, Access::read, stored_type(type), is_along_k ? rows : plan.k,
                     is_along_k ? plan.k : rows, channel),
          is_along_k};
    }
  };
  add_factor(kRight, arithmetic.types.right, n, transposes && !cuts_rows, width);
  if (arithmetic.bias_type) {
    plan.bias_view = operation.views.size();
    add_matrix(setup, kBias, Access::read, *arithmetic.bias_type, 1, n, width);
  }
  resolver.require_same_lane(operation);
  add_factor(kLeft, arithmetic.types.left, plan.m, !(transposes && cuts_rows), left_width);

  // Lanes work in step, so a channel in one of them takes as long as one in each.
  const Memory& memory = setup.chip.memories[setup.chip.matrix.result_memory];
  const int64_t first_lane = operation.views[kResult].address / memory.bytes;
  const int64_t terms = plan.k + (arithmetic.bias_type ? 1 : 0) + (arithmetic.accumulates ? 1 : 0);
  plan.steps = cuts_rows
                   ? plan.m * arithmetic.rate->steps(first_lane + plan.n / width, terms, width)
                   : arithmetic.rate->steps(first_lane + plan.m, plan.k, n);
  plan.multiply_adds = plan.m * plan.k * n;
  operation.elements = plan.m * plan.n;
  operation.plan = plan;
}

DenseFactor read_factor(Arrays& arrays, const LaneProduct& plan, size_t position) {
  const Stored& stored = plan.factors[position - kLeft];
  const ProductTypes& types = plan.arithmetic.types;
  const DType type = stored_type(position == kLeft ? types.left : types.right);
  const int64_t zero_point = plan.arithmetic.zero_point[position - kLeft];
  const int64_t rows = position == kLeft ? plan.m : plan.n;
  const int size = size_of(type);
  const int64_t bytes = plan.k * size;
  if (!stored.view) {
    std::byte* const constant = arrays.scratch(rows * bytes);
    structured::fill_elements(constant, ElementCount(rows * plan.k), ByteCount(size),
                              arrays.operation.operands[position]);
    return {type, zero_point, constant};
  }
  return factor_of(arrays, *stored.view, type, zero_point, [&](const std::byte* elements, bool) {
    if (stored.is_along_k && stored.pitch == plan.k) {
      return elements;
    }
    std::byte* const dense = arrays.scratch(rows * bytes);
    if (!stored.is_along_k) {
      transpose(ByteCount(size), {elements, stored.pitch * size}, ElementCount(plan.k),
                ElementCount(rows), {dense, bytes});
    }
    for (int64_t row = 0; stored.is_along_k && row < rows; ++row) {
      std::memcpy(dense + row * bytes, elements + row * stored.pitch * size, bytes);
    }
    return static_cast<const std::byte*>(dense);
  });
}

int64_t run_product(Arrays& arrays) {
  const auto& plan = plan_of<LaneProduct>(arrays.operation);
  const Arithmetic& arithmetic = plan.arithmetic;
  return multiply(arrays, arithmetic,
                  {.m = plan.m,
                   .k = plan.k,
                   .n = plan.n,
                   .left = read_factor(arrays, plan, kLeft),
                   .right = read_factor(arrays, plan, kRight),
                   .earlier = arithmetic.accumulates ? arrays.read(plan.earlier_view) : nullptr,
                   .bias = arithmetic.bias_type ? arrays.read(plan.bias_view) : nullptr,
                   .result = arrays.write(kResult)});
}

Cost lane_product_cost(const Chip& chip, const Operation& operation) {
  const auto& plan = plan_of<LaneProduct>(operation);
  return product_cost(chip, *plan.arithmetic.rate, plan.steps, plan.multiply_adds);
}

}  // namespace
}  // namespace npusim::matrix

namespace npusim {

const OperationFamily families::kLaneProduct{matrix::resolve_product,
                                             structured::run_by<matrix::run_product>,
                                             structured::spread_by<matrix::run_product>,
                                             {matrix::lane_product_cost}};

}  // namespace npusim
