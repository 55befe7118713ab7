// The way out of L0C: ReLU, casts and quantisation, and a change of layout.

#include <fmt/format.h>

#include <cmath>

#include "isa/numbers.h"
#include "sim/ops/elementwise.h"
#include "sim/ops/matrix/setup.h"
#include "sim/ops/quantisation.h"
#include "sim/ops/structured/family.h"
#include "sim/ops/transfers.h"
#include "sim/ops/values/words.h"
#include "sim/reporter.h"

namespace npusim::matrix {
namespace {

/// The operands after the result.
enum : uint8_t { kSums = 1, kScales };
enum class Layout : uint8_t { strips, rows, split };

/// The views have two parts, each a row after another: the whole groups of columns, and the rest.
struct Fixpipe {
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t whole_columns = 0;
  bool quantises = false;
  bool has_scales = false;
  /// They are not a word for each column, but 16 float16 factors for every strip.
  bool has_half_scales = false;

  [[nodiscard]] int64_t scale_count() const { return has_half_scales ? kSide : columns; }

  /// Calls `visit(element, column)` in the views' order.
  template <class Visit>
  void for_each(Visit visit) const {
    int64_t element = 0;
    for (const Range part : {Range{0, whole_columns}, Range{whole_columns, columns}}) {
      for (int64_t row = 0; row < rows; ++row) {
        for (int64_t column = part.begin; column < part.end; ++column) {
          visit(element++, column);
        }
      }
    }
  }
};

/// Stops the run for a pair of types that it cannot convert.
bool is_quantised(Setup& setup) {
  const DType to = setup.operation.type;
  const DType from = setup.operation.source_type;
  if ((from == DType::i32 && (to == DType::f16 || to == DType::i16)) ||
      ((from == DType::i32 || from == DType::f32) && setup.size == 1)) {
    return true;
  }
  if ((to != from || setup.size == 1) && !(from == DType::f32 && is_float(to))) {
    setup.resolver.unsupported(
        fmt::format("fixpipe cannot make {} from {}", name_of(to), name_of(from)));
  }
  return false;
}

/// The older chips write one strip into the vector memory, its rows dense or a block apart.
bool is_lone_strip(const Setup& setup) {
  const Operands& given = setup.operation.operands;
  const int64_t row = given.get(Field::row_stride, kSide);
  return setup.operation.views[kResult].memory == setup.chip.vector_memory &&
         given.get(Field::size, 0, 1) == kSide && (row == kSide || row * setup.size == kBlockBytes);
}

Layout read_layout(Setup& setup) {
  const Operation& operation = setup.operation;
  const auto layout = static_cast<Layout>(setup.setting(Field::layout, 0, 0, 2));
  const View& result = operation.views[kResult];
  const bool is_strips =
      layout == Layout::strips || (layout == Layout::rows && is_lone_strip(setup));
  if ((!is_strips || result.access == Access::atomic) && result.memory != kGlobalMemory) {
    setup.resolver.unsupported("fixpipe writes rows, splits strips and adds only in global memory");
  }
  if (result.access == Access::atomic && !contains(setup.chip.atomic_types, operation.type)) {
    setup.resolver.unsupported(fmt::format("the chip {} cannot add {} atomically", setup.chip.name,
                                           name_of(operation.type)));
  }
  const int type = static_cast<int>(operation.type);
  if (result.access == Access::atomic && operation.operands.get(Field::atomic, type, 1) != type) {
    setup.resolver.unsupported(
        fmt::format("fixpipe stores {}, but `atomic` has another type", name_of(operation.type)));
  }
  if (layout == Layout::split &&
      (operation.type != DType::f32 || operation.source_type != DType::f32 ||
       operation.operands.get(Field::unit_flag, 0) != 0)) {
    setup.resolver.unsupported("fixpipe splits only float32 strips, and not with `unit_flag`");
  }
  return layout;
}

void add_pieces(Setup& setup, Fixpipe& plan, Layout layout, int64_t matrices) {
  constexpr int64_t kMostRows = 8192;
  Operation& operation = setup.operation;
  const bool is_rows = layout == Layout::rows;
  const int64_t m = setup.setting(Field::size, 0, 0, is_rows ? kMostRows : k16Bits);
  const PerView sizes = element_sizes(operation.all_views());
  // The columns of a strip that it writes, and of the fewest whole strips on both sides.
  const int64_t width = layout == Layout::split     ? kSide / 2
                        : !is_rows && sizes[0] == 1 ? 2 * kSide
                                                    : kSide;
  const int64_t group = std::max(width, kSide);
  const int64_t run = std::min(width, kSide);
  plan.rows = matrices * m;
  plan.columns = is_rows ? plan.columns : rounded_up(plan.columns, run);
  plan.whole_columns = plan.columns / group * group;

  const int64_t sums_row = kSide * sizes[1];
  const int64_t sums_strip =
      setup.setting(Field::strip_stride, rounded_up(m, kSide), 0, k16Bits, 1) * sums_row;
  const int64_t strip = is_rows ? kSide * sizes[0]
                                : setup.setting(Field::strip_stride,
                                                m * width * sizes[0] / kBlockBytes, 0, UINT32_MAX) *
                                      kBlockBytes;
  const int64_t row =
      is_rows ? setup.setting(Field::row_stride, plan.columns, 0, UINT32_MAX) : width;
  PerView matrix_pitch{};
  if (matrices > 1) {
    matrix_pitch = {setup.setting(Field::matrix_stride, 0, 0, k16Bits, 0) * sizes[0],
                    setup.setting(Field::matrix_stride, 0, 0, 512, 1) * 1024};
  }
  const PerView group_pitch{group / width * strip, group / kSide * sums_strip};
  const PerView run_pitch =
      width < kSide ? PerView{strip, run * sizes[1]} : PerView{run * sizes[0], sums_strip};
  const int64_t groups = plan.whole_columns / group;
  JointPiece piece;
  append_piece(operation.all_views(), piece.then(matrices, matrix_pitch)
                                          .then(m, {row * sizes[0], sums_row})
                                          .then(groups, group_pitch)
                                          .then(group / run, run_pitch)
                                          .then(run, sizes));
  JointPiece rest;
  rest.offset = {groups * group_pitch[0], groups * group_pitch[1]};
  append_piece(operation.all_views(), rest.then(matrices, matrix_pitch)
                                          .then(m, {(is_rows ? row : run) * sizes[0], sums_row})
                                          .then(plan.columns - plan.whole_columns, sizes));
  const bool is_global = operation.views[kResult].memory == kGlobalMemory;
  operation.repeats = !is_rows ? divide_up(plan.columns, width) : is_global ? plan.rows : matrices;
}

void resolve_fixpipe(Resolver& resolver, Operation& operation) {
  Setup setup(resolver, operation);
  Fixpipe plan{.columns = setup.setting(Field::size, 0, 0, setup.chip.matrix.most_columns, 1)};
  const bool is_rows = operation.operands.get(Field::layout, 0) == static_cast<int>(Layout::rows);
  const int64_t matrices = is_rows ? setup.setting(Field::matrices, 1, 0, k16Bits) : 1;
  if (plan.columns * matrices == 0 || operation.operands.get(Field::size, 0) == 0) {
    return;
  }
  setup.add_ends(setup.setting(Field::atomic, 0, 0, 3) != 0 ? Access::atomic : Access::write);
  setup.is_set(Field::relu);
  plan.quantises = is_quantised(setup);
  plan.has_scales = plan.quantises && operation.operands[kScales] != 0;
  add_pieces(setup, plan, read_layout(setup), matrices);
  View& result = operation.views[kResult];
  const int64_t row_alignment = result.memory == kGlobalMemory ? 1 : kSide;
  setup.seal(result,
             is_rows ? std::min<int64_t>(row_alignment * setup.size, kBlockBytes) : kBlockBytes);
  setup.require_distinct(result);
  setup.seal(operation.views[kSums], kSide * size_of(operation.source_type));
  if (plan.has_scales) {
    plan.has_half_scales = setup.chip.matrix.scale_memory == setup.chip.vector_memory &&
                           operation.operands.get(Field::scale, 0) < 0;
    const int bytes = plan.has_half_scales ? sizeof(Float16) : sizeof(uint64_t);
    View& scales = setup.add(kScales, Access::read, bytes, setup.chip.matrix.scale_memory,
                             "the columns' scales");
    add_piece(scales, 0, {{plan.scale_count(), bytes}});
    setup.seal(scales);
  }
  setup.read_unit_flag(kSums);
  operation.elements = result.elements;
  operation.plan = plan;
}

std::vector<QuantisationWord> read_scales(const Operation& operation, Reporter& reporter) {
  const auto& plan = plan_of<Fixpipe>(operation);
  const uint64_t one = to_register(1.0F) | uint64_t{is_unsigned(operation.type) ? 0U : 1U} << 46;
  const uint64_t common = operation.operands.get(Field::scale, static_cast<int64_t>(one));
  const auto word_of = [&](int64_t column) {
    const std::byte* const words = operation.views[kScales].host;
    return plan.has_half_scales ? to_register(widen(word_at<Float16>(words, column % kSide)))
                                : word_at<uint64_t>(words, column);
  };
  std::vector<QuantisationWord> scales;
  for (int64_t column = 0; column < plan.columns; ++column) {
    const float factor =
        scales.emplace_back(plan.has_scales ? word_of(column) : common, operation.type).factor;
    const bool is_valid = std::isnormal(factor) || factor == 0 || operation.type == DType::i16;
    if (Finding* finding = is_valid ? nullptr : reporter.report(FindingKind::operand_range)) {
      finding->message =
          fmt::format("the scale of column {} is {}, but must not be infinite, a NaN or subnormal",
                      column, factor);
      finding->hint = "a scale's word has the bits of a float32 in its low half";
    }
  }
  return scales;
}

/// Leaves float16 results as float32.
void quantise(const Operation& operation, const std::vector<QuantisationWord>& scales,
              const std::byte* sums, std::byte* results) {
  const bool is_integer = operation.source_type == DType::i32;
  plan_of<Fixpipe>(operation).for_each([&](int64_t element, int64_t column) {
    const QuantisationWord& scale = scales[column];
    auto integer = word_at<int32_t>(sums, element);
    integer = scale.shift == 0 ? integer : std::clamp(integer >> scale.shift, INT16_MIN, INT16_MAX);
    const float scaled =
        (is_integer ? static_cast<float>(integer) : word_at<float>(sums, element)) * scale.factor;
    if (operation.type == DType::f16) {
      set_word(results, element, scaled);
    } else if (operation.type == DType::i16) {
      set_word(results, element, static_cast<int16_t>(integer));
    } else {
      results[element] = scale.to_byte(scaled);
    }
  });
}

int64_t run_fixpipe(const Operation& operation, OperationContext& context) {
  const View& result = operation.views[kResult];
  note_strips(result, false);
  const bool rectifies = operation.operands.get(Field::relu, 0) != 0;
  DType type = operation.source_type;
  if (type == operation.type && !rectifies && result.access == Access::write) {
    copy_views(operation, context.scratch);
    return kNoOverflow;
  }
  structured::Arrays arrays(operation);
  const std::byte* values = arrays.values(kSums);
  const auto apply = [&](Opcode opcode, DType to) {
    std::byte* const results = arrays.scratch(operation.elements * size_of(to));
    const int64_t overflow = structured::ElementStep(operation, opcode, to, type)(
        results, values, nullptr, operation.elements);
    values = results;
    return overflow;
  };
  if (rectifies) {
    apply(Opcode::vrelu, type);
  }
  if (plan_of<Fixpipe>(operation).quantises) {
    type = operation.type == DType::f16 ? DType::f32 : operation.type;
    std::byte* const results = arrays.scratch(operation.elements * size_of(type));
    quantise(operation, read_scales(operation, context.reporter), values, results);
    values = results;
  }
  const int64_t overflow =
      type == operation.type ? kNoOverflow : apply(Opcode::vconv, operation.type);
  if (result.access == Access::write) {
    scatter(result, values);
    return overflow;
  }
  const int64_t later = combine_atomically(operation, values);
  return overflow != kNoOverflow ? overflow : later;
}

bool spread_fixpipe(const Operation& operation, UndefinedRanges undefined) {
  const auto& plan = plan_of<Fixpipe>(operation);
  if (plan.has_scales && !undefined[kScales].empty()) {
    const int64_t size = size_of(operation.type);
    const std::vector<TaintedBytes> scales = std::exchange(undefined[kScales], {});
    Origins columns(plan.scale_count());
    note_origins(columns, scales, operation.views[kScales].element_bytes);
    plan.for_each([&](int64_t element, int64_t column) {
      if (const TaintOrigin* origin = columns[column % plan.scale_count()]) {
        undefined[kResult].push_back({Range{0, size}.shifted(element * size), *origin});
      }
    });
  }
  return spread_elementwise(operation, undefined);
}

}  // namespace
}  // namespace npusim::matrix

namespace npusim {

const OperationFamily families::kFixpipe{matrix::resolve_fixpipe, matrix::run_fixpipe,
                                         matrix::spread_fixpipe, kTransferCost};

}  // namespace npusim
