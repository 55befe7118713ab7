// Ascend's product, from L0A and L0B into L0C.

#include <fmt/format.h>

#include <cstring>

#include "sim/ops/elementwise.h"
#include "sim/ops/matrix/product.h"
#include "sim/ops/matrix/setup.h"
#include "sim/ops/structured/family.h"
#include "sim/reporter.h"
#include "sim/view/walk.h"

namespace npusim::matrix {
namespace {

struct Mmad {
  /// Without its addresses.
  Product product{};
  const ProductRate* rate = nullptr;
  bool has_bias = false;
  bool is_sparse = false;

  [[nodiscard]] int64_t blocks() const {
    return divide_up(product.k, block_elements(product.left.type));
  }
  /// A sparse factor has half of them.
  [[nodiscard]] int64_t right_blocks() const { return divide_up(blocks(), is_sparse ? 2 : 1); }
  [[nodiscard]] int64_t bands() const { return divide_up(product.m, kSide); }
  [[nodiscard]] int64_t strips() const { return divide_up(product.n, kSide); }
  [[nodiscard]] bool is_gemv() const { return product.m == 1; }
};

ProductTypes read_types(Setup& setup) {
  const Operation& operation = setup.operation;
  FactorType factor = factor_type(operation.source_type);
  if (setup.is_set(Field::nibbles)) {
    if (factor != FactorType::i8) {
      setup.resolver.unsupported("`nibbles` needs factors of type i8");
    }
    factor = FactorType::i4;
  }
  if (setup.setting(Field::hf32, 0, 0, 2) != 0 && factor == FactorType::f32) {
    factor = FactorType::hf32;
  }
  return {factor, factor, operation.type};
}

void add_factors(Setup& setup, Mmad& plan) {
  Product& product = plan.product;
  const MatrixUnit& unit = setup.chip.matrix;
  const int size = size_of(setup.operation.source_type);
  const bool aligns_k = setup.is_set(Field::align_k) && size == 4;
  product.left.block_pitch = kFractalBytes;
  product.left.band_pitch =
      rounded_up(plan.blocks(), aligns_k || plan.is_sparse ? 2 : 1) * kFractalBytes;
  product.right.band_pitch = kFractalBytes;
  product.right.block_pitch = plan.strips() * kFractalBytes;
  product.left.ties_away = product.right.ties_away =
      setup.operation.operands.get(Field::hf32, 0) == 2;

  View& left = setup.add(kLeft, Access::read, size, unit.left_memory, "its left factor");
  add_piece(left, 0,
            {{plan.bands(), product.left.band_pitch},
             {plan.blocks() * (plan.is_gemv() ? kBlockBytes : kFractalBytes) / size, size}});
  setup.seal(left);
  View& right = setup.add(kRight, Access::read, size, unit.right_memory, "its right factor");
  add_piece(right, 0, {{plan.right_blocks() * product.right.block_pitch / size, size}});
  setup.seal(right);
}

/// The sums' view has the whole strips, then the last one if it is narrower.
void add_sums(Setup& setup, const Product& product) {
  const int64_t size = setup.size;
  const int64_t strips = product.n / kSide;
  View& sums = setup.add(kResult, product.accumulates ? Access::modify : Access::write, setup.size,
                         setup.chip.matrix.result_memory, "its result");
  add_piece(sums, 0, {{strips, product.index_of(0, kSide) * size}, {product.m * kSide, size}});
  add_piece(sums, product.index_of(0, strips * kSide) * size,
            {{product.m, kSide * size}, {product.n % kSide, size}});
  setup.seal(sums, kSide * kSide * size);
}

/// The rest of the last tiles has a view of its own.
void add_padding(Setup& setup, const Mmad& plan) {
  const Product& product = plan.product;
  const int64_t size = setup.size;
  if (product.padded_elements() == product.m * product.n) {
    return;
  }
  View& padding = setup.resolver.add_view(setup.operation, kResult, Access::write, setup.size);
  padding.clobbers = true;
  add_piece(padding, product.index_of(product.m, 0) * size,
            {{plan.strips(), product.index_of(0, kSide) * size},
             {(plan.bands() * kSide - product.m) * kSide, size}});
  add_piece(padding, product.index_of(0, product.n) * size,
            {{product.m, kSide * size}, {plan.strips() * kSide - product.n, size}});
  setup.resolver.seal(padding);
}

void resolve_mmad(Resolver& resolver, Operation& operation) {
  Setup setup(resolver, operation);
  Mmad plan{.product = {.m = setup.setting(Field::size, 0, 0, k12Bits, 0),
                        .k = setup.setting(Field::size, 0, 0, k12Bits, 1),
                        .n = setup.setting(Field::size, 0, 0, k12Bits, 2),
                        .type = is_float(operation.type) ? DType::f32 : operation.type,
                        .accumulates = setup.is_set(Field::accumulate)},
            .is_sparse = setup.is_set(Field::sparse)};
  plan.has_bias = !plan.is_sparse && operation.operands[kBias] != 0;
  Product& product = plan.product;
  if (product.m * product.k * product.n == 0) {
    return;
  }
  ProductTypes types = read_types(setup);
  plan.rate = &setup.require_product(types);
  product.left.type = types.left;
  product.right.type = types.right;
  if (plan.has_bias && (product.accumulates || types.left == FactorType::i4)) {
    resolver.unsupported("mmad takes no bias with int4 factors, or while it accumulates");
  }
  operation.views.reserve(kBias + 2);
  add_sums(setup, product);
  add_factors(setup, plan);
  if (plan.has_bias) {
    View& bias =
        setup.add(kBias, Access::read, setup.size, setup.chip.matrix.bias_memory, "a bias");
    add_piece(bias, 0, {{product.n, setup.size}});
    setup.seal(bias);
  }
  if (plan.is_sparse) {
    if (types.left != FactorType::i8) {
      resolver.unsupported("`sparse` needs factors of type i8");
    }
    View& indices = setup.add(kBias, Access::read, 1, setup.chip.matrix.index_memory, "indices");
    add_piece(indices, 0, {{operation.views[kRight].elements / 4, 1}});
    setup.seal(indices);
  }
  add_padding(setup, plan);
  setup.read_unit_flag(kResult);
  operation.finishes_in_order = setup.chip.matrix.finishes_in_order(product.m, product.n);
  operation.elements = product.m * product.n;
  operation.plan = plan;
}

/// Where a sum comes in its view.
int64_t place_in_view(const Product& product, int64_t row, int64_t column) {
  const int64_t first = column / kSide * kSide;
  return first * product.m + row * std::min(kSide, product.n - first) + column - first;
}

/// A lone row that was loaded as fractals has only its first block where mmad looks for it. Either
/// the loads show that, or the undefined rows around it do.
void check_vector(const Mmad& plan, const View& left, Reporter& reporter) {
  const auto has_block = [&](int64_t offset) {
    return left.buffer->region->defined.contains(Range{0, 1}.shifted(left.position + offset));
  };
  const bool is_in_fractals =
      plan.blocks() > 1 &&
      (holds_strips(left) || (has_block(0) && !has_block(kBlockBytes) && has_block(kFractalBytes)));
  if (Finding* finding = is_in_fractals ? reporter.report(FindingKind::operand_range) : nullptr) {
    finding->message = fmt::format(
        "with m = 1, {} reads its left factor as k elements in a row, but '{}' holds a matrix "
        "in fractals",
        finding->site.name(), reporter.name(left.buffer->id));
    finding->hint = "load the row as consecutive elements, or multiply with m = 2";
  }
}

/// The right factor with its zeros. Of each pair, the first is among elements 0 to 2 of its four,
/// and the second among 1 to 3.
const std::byte* expand_sparse(const Mmad& plan, structured::Arrays& arrays) {
  const View& packed = arrays.operation.views[kRight];
  const std::byte* const indices = arrays.operation.views[kBias].host;
  const int64_t pitch = plan.product.right.block_pitch;
  std::byte* const dense = arrays.scratch(2 * packed.elements);
  std::memset(dense, 0, 2 * packed.elements);
  for (int64_t i = 0; i < packed.elements; ++i) {
    const int64_t along = i % kBlockBytes;
    const int64_t index = std::min(2, std::to_integer<int>(indices[i / 4]) >> 2 * (i % 4) & 3);
    const int64_t place = along / 2 * 4 + along % 2 + index;
    std::byte& element = dense[(i / pitch * 2 + place / kBlockBytes) * pitch + i % pitch - along +
                               place % kBlockBytes];
    element = static_cast<std::byte>(std::to_integer<int>(element) +
                                     std::to_integer<int>(packed.host[i]));
  }
  return dense;
}

int64_t run_mmad(const Operation& operation, OperationContext& context) {
  structured::Arrays arrays(operation);
  const auto& plan = plan_of<Mmad>(operation);
  const int64_t size = arrays.size;
  Product product = plan.product;
  product.has_nan = operation.made_not_finite;
  std::byte* const sums = product.sums = operation.views[kResult].host;
  product.left.fractals = operation.views[kLeft].host;
  product.right.fractals =
      plan.is_sparse ? expand_sparse(plan, arrays) : operation.views[kRight].host;
  if (plan.is_gemv()) {
    check_vector(plan, operation.views[kLeft], context.reporter);
    std::byte* const fractals = arrays.scratch(plan.blocks() * kFractalBytes);
    std::memset(fractals, 0, plan.blocks() * kFractalBytes);
    for (int64_t i = 0; i < plan.blocks(); ++i) {
      std::memcpy(fractals + i * kFractalBytes, product.left.fractals + i * kBlockBytes,
                  kBlockBytes);
    }
    product.left.fractals = fractals;
  }
  for (int64_t column = 0; plan.has_bias && column < product.n; column += kSide) {
    for (int64_t row = 0; row < product.m; ++row) {
      std::memcpy(sums + product.index_of(row, column) * size,
                  operation.views[kBias].host + column * size,
                  std::min(kSide, product.n - column) * size);
    }
    product.accumulates = true;
  }
  const bool is_narrow = operation.type == DType::f16;
  if (is_narrow) {
    product.sums = arrays.scratch(product.padded_elements() * 4);
    structured::ElementStep(operation, Opcode::vconv, DType::f32, DType::f16)(
        product.sums, sums, nullptr, product.padded_elements());
  }
  int64_t overflow = multiply(product).value_or(kNoOverflow);
  if (is_narrow) {
    overflow = structured::ElementStep(operation, Opcode::vconv, DType::f16, DType::f32)(
        sums, product.sums, nullptr, product.padded_elements());
  }
  const auto [row, column] = product.place_of(overflow);
  return overflow == kNoOverflow || row >= product.m || column >= product.n
             ? kNoOverflow
             : place_in_view(product, row, column);
}

/// Whether byte `place` along k is other than 0 in some row of a factor.
bool has_nonzero(const Mmad& plan, const Operation& operation, size_t view, int64_t place) {
  const Factor& factor = view == kLeft ? plan.product.left : plan.product.right;
  const int64_t pitch = view == kLeft && plan.is_gemv() ? kBlockBytes : factor.block_pitch;
  const std::byte* const column =
      operation.views[view].host + place / kBlockBytes * pitch + place % kBlockBytes;
  for (int64_t row = 0; row < (view == kLeft ? plan.product.m : plan.product.n); ++row) {
    if (column[row / kSide * factor.band_pitch + row % kSide * kBlockBytes] != std::byte{}) {
      return true;
    }
  }
  return false;
}

/// The rows of a factor that make sums undefined. Padding does not, and nor does an integer that
/// meets only zeros, as where the other factor pads k with them.
Origins undefined_rows(const Mmad& plan, const Operation& operation, size_t view,
                       const std::vector<TaintedBytes>& undefined) {
  const Product& product = plan.product;
  Origins rows(view == kLeft ? product.m : product.n);
  const Range depth{0, divide_up(product.k * bits_of(product.left.type),
                                 plan.is_sparse && view == kRight ? 16 : 8)};
  std::vector<std::optional<bool>> matters(undefined.empty() ? 0 : depth.size());
  const int64_t height = view == kLeft && plan.is_gemv() ? 1 : kSide;
  for (const TaintedBytes& bytes : undefined) {
    const Range& range = bytes.range;
    for (int64_t block = range.begin / kBlockBytes; block * kBlockBytes < range.end; ++block) {
      const int64_t fractal = block / height;
      const int64_t band = view == kLeft ? fractal / plan.blocks() : fractal % plan.strips();
      const int64_t along = view == kLeft ? fractal % plan.blocks() : fractal / plan.strips();
      const int64_t row = band * kSide + block % height;
      const Range places = (range.shifted(-block * kBlockBytes) & Range{0, kBlockBytes})
                               .shifted(along * kBlockBytes) &
                           depth;
      for (int64_t at = places.begin;
           at < places.end && row < std::ssize(rows) && rows[row] == nullptr; ++at) {
        if (!matters[at]) {
          matters[at] = is_float(operation.type) || plan.is_sparse ||
                        has_nonzero(plan, operation, kLeft + kRight - view, at);
        }
        rows[row] = matters[at] == true ? &bytes.origin : nullptr;
      }
    }
  }
  return rows;
}

bool spread_mmad(const Operation& operation, UndefinedRanges undefined) {
  const auto& plan = plan_of<Mmad>(operation);
  const Product& product = plan.product;
  const int64_t size = size_of(operation.type);
  const Origins rows = undefined_rows(plan, operation, kLeft, undefined[kLeft]);
  Origins columns = undefined_rows(plan, operation, kRight, undefined[kRight]);
  if (plan.has_bias) {
    note_origins(columns, undefined[kBias], size);
  }
  if (plan.is_sparse) {
    // A byte has the indices of four elements.
    std::vector<TaintedBytes> elements = undefined[kBias];
    for (TaintedBytes& bytes : elements) {
      bytes.range = {4 * bytes.range.begin, 4 * bytes.range.end};
    }
    const Origins more = undefined_rows(plan, operation, kRight, elements);
    for (size_t column = 0; column < columns.size(); ++column) {
      columns[column] = more[column] != nullptr ? &undefined[kBias][0].origin : columns[column];
    }
  }
  for (int64_t first = 0; first < product.n; first += kSide) {
    const int64_t width = std::min(kSide, product.n - first);
    const bool is_mixed =
        std::any_of(columns.begin() + first, columns.begin() + first + width, std::identity{});
    for (int64_t row = 0; row < product.m; ++row) {
      const int64_t start = place_in_view(product, row, first) * size;
      if (rows[row] != nullptr) {
        undefined[kResult].push_back({{start, start + width * size}, *rows[row]});
      }
      for (int64_t i = 0; is_mixed && rows[row] == nullptr && i < width; ++i) {
        if (columns[first + i] != nullptr) {
          undefined[kResult].push_back(
              {Range{0, size}.shifted(start + i * size), *columns[first + i]});
        }
      }
    }
  }
  std::ranges::fill(undefined.subspan(kLeft), std::vector<TaintedBytes>{});
  // This sorts and joins them, with those of the sums that it started from.
  return spread_elementwise(operation, undefined) || !is_float(operation.type);
}

Cost mmad_cost(const Chip& chip, const Operation& operation) {
  const auto& plan = plan_of<Mmad>(operation);
  const Product& product = plan.product;
  return product_cost(
      chip, *plan.rate,
      plan.rate->steps(product.m, divide_up(product.k, plan.is_sparse ? 2 : 1), product.n),
      product.m * product.k * product.n);
}

}  // namespace
}  // namespace npusim::matrix

namespace npusim {

const OperationFamily families::kMmad{
    matrix::resolve_mmad, matrix::run_mmad, matrix::spread_mmad, {matrix::mmad_cost}};

}  // namespace npusim
