#include "sim/ops/matrix/dense.h"

#include <fmt/format.h>

#include <cmath>
#include <cstring>

#include "isa/numbers.h"
#include "sim/ops/matrix/product.h"
#include "sim/ops/structured/family.h"
#include "sim/ops/values/words.h"
#include "sim/reporter.h"

namespace npusim::matrix {
namespace {

using structured::Arrays;
using structured::ElementStep;

bool is_marked(const std::byte* marks, int64_t element, int64_t size) {
  return marks != nullptr && std::any_of(marks + element * size, marks + (element + 1) * size,
                                         [](std::byte mark) { return mark != std::byte{}; });
}

int64_t integer_at(const std::byte* elements, int64_t index, DType type) {
  return visit_type(type, [&](auto known) {
    return static_cast<int64_t>(to_register(word_at<StorageOf<known()>>(elements, index)));
  });
}

/// An undefined integer that meets only zeros does no harm, as where the other factor pads k.
std::vector<bool> undefined_rows(const DenseFactor& factor, int64_t rows, const DenseFactor& other,
                                 int64_t other_rows, int64_t k) {
  std::vector<bool> undefined(rows);
  for (int64_t place = 0; factor.marks != nullptr && place < k; ++place) {
    bool matters = is_float(other.type);
    for (int64_t row = 0; row < other_rows && !matters; ++row) {
      matters = integer_at(other.values, row * k + place, other.type) != other.zero_point;
    }
    for (int64_t row = 0; row < rows && matters; ++row) {
      undefined[row] =
          undefined[row] || is_marked(factor.marks, row * k + place, size_of(factor.type));
    }
  }
  return undefined;
}

void mark(const Arithmetic& arithmetic, const DenseProduct& product) {
  const auto& [m, k, n, left, right, earlier, bias, is_bias_by_row, result] = product;
  const std::vector<bool> rows = undefined_rows(left, m, right, n, k);
  const std::vector<bool> columns = undefined_rows(right, n, left, m, k);
  const int64_t size = size_of(arithmetic.types.result);
  const int64_t bias_size = size_of(arithmetic.bias_type.value_or(DType::u8));
  for (int64_t i = 0; i < m * n; ++i) {
    const bool is_undefined = rows[i / n] || columns[i % n] ||
                              is_marked(earlier, i, size_of(arithmetic.earlier_type)) ||
                              is_marked(bias, is_bias_by_row ? i / n : i % n, bias_size);
    std::fill_n(result + i * size, size, is_undefined ? structured::kMarked : std::byte{});
  }
}

class Multiplier {
 public:
  Multiplier(Arrays& arrays, const DenseProduct& product)
      : arrays_(arrays),
        operation_(arrays.operation),
        product_(product),
        count_(product.m * product.n) {}

  int64_t run(const Arithmetic& arithmetic) {
    const DenseFactor& left = product_.left;
    const DenseFactor& right = product_.right;
    const DType result = arithmetic.types.result;
    const bool has_bytes = size_of(left.type) + size_of(right.type) == 2 &&
                           (left.type == DType::i8 || right.type == DType::i8) &&
                           left.zero_point == 0 && right.zero_point == 0;
    const DType type = is_float(left.type) ? DType::f32 : has_bytes ? DType::i32 : DType::i64;
    // A float bias joins an integer sum once that is scaled.
    const bool is_bias_late = is_float(result) && !is_float(type);
    std::byte* const sums = arrays_.scratch(count_ * size_of(type));
    const bool has_early_bias = arithmetic.bias_type && !is_bias_late;
    const bool accumulates = product_.earlier != nullptr || has_early_bias || type == DType::i64;
    if (product_.earlier != nullptr) {
      convert(sums, type, product_.earlier, arithmetic.earlier_type, count_);
      if (arithmetic.earlier_shift != 0) {
        shift(sums, type, sums, type, arithmetic.earlier_shift);
      }
    } else if (accumulates) {
      std::memset(sums, 0, count_ * size_of(type));
    }
    if (has_early_bias) {
      add_bias(sums, type, *arithmetic.bias_type);
    }
    if (type == DType::i64) {
      add_wide_product(sums);
    } else {
      add_product(sums, type, left, right, accumulates);
    }
    if (operation_.operands.get(Field::relu, 0) != 0) {
      std::byte* const zeros = arrays_.scratch(count_ * size_of(type));
      std::memset(zeros, 0, count_ * size_of(type));
      ElementStep(operation_, Opcode::vmax, type, type)(sums, sums, zeros, count_);
    }
    if (result == type && operation_.operands.get(Field::exponent, 0) == 0) {
      std::memcpy(product_.result, sums, count_ * size_of(type));
    } else if (!is_float(result)) {
      shift(product_.result, result, sums, type, operation_.operands.get(Field::exponent, 0));
    } else {
      note(ElementStep(operation_, Opcode::vconv, result, type, operation_.rounding)(
          product_.result, sums, nullptr, count_));
    }
    if (arithmetic.bias_type && is_bias_late) {
      add_bias(product_.result, result, *arithmetic.bias_type);
    }
    return overflow_;
  }

 private:
  void note(int64_t overflow) { overflow_ = overflow_ != kNoOverflow ? overflow_ : overflow; }

  /// From integers to integers, which saturate.
  void shift(std::byte* to, DType result, const std::byte* sums, DType type, int64_t left) const {
    const long double scale = std::ldexp(1.0L, static_cast<int>(left));
    const long double end = std::ldexp(1.0L, 8 * size_of(result) - (is_unsigned(result) ? 0 : 1));
    for (int64_t i = 0; i < count_; ++i) {
      const long double whole =
          round_to_integral(integer_at(sums, i, type) * scale, operation_.rounding);
      const auto value =
          static_cast<int64_t>(std::clamp(whole, is_unsigned(result) ? 0 : -end, end - 1));
      std::memcpy(to + i * size_of(result), &value, size_of(result));
    }
  }

  /// Widens exactly, without the instruction's `exponent`.
  static void convert(std::byte* to, DType type, const std::byte* from, DType source,
                      int64_t count) {
    if (type == source) {
      std::memcpy(to, from, count * size_of(type));
      return;
    }
    for (int64_t i = 0; i < count; ++i) {
      const uint64_t bits = npusim::convert(type, source, integer_at(from, i, source));
      std::memcpy(to + i * size_of(type), &bits, size_of(type));
    }
  }

  void add_bias(std::byte* sums, DType type, DType bias_type) {
    const int64_t size = size_of(type);
    std::byte* const addends = arrays_.scratch(product_.n * size);
    const ElementStep add(operation_, Opcode::vadd, type, type);
    if (!product_.is_bias_by_row) {
      convert(addends, type, product_.bias, bias_type, product_.n);
    }
    for (int64_t row = 0; row < product_.m; ++row, sums += product_.n * size) {
      if (product_.is_bias_by_row) {
        const uint64_t bits =
            npusim::convert(type, bias_type, integer_at(product_.bias, row, bias_type));
        structured::fill_elements(addends, ElementCount(product_.n), ByteCount(size_of(type)),
                                  bits);
      }
      add(sums, sums, addends, product_.n);
    }
  }

  Factor as_fractals(const DenseFactor& dense, int64_t rows,
                     std::vector<std::byte>& fractals) const {
    const int64_t bytes = product_.k * size_of(dense.type);
    const int64_t band_pitch = divide_up(bytes, kBlockBytes) * kFractalBytes;
    fractals.resize(divide_up(rows, kSide) * band_pitch);
    if (rows % kSide != 0 || bytes % kBlockBytes != 0) {
      std::ranges::fill(fractals, std::byte{});
    }
    const std::byte* from = dense.values;
    for (int64_t row = 0; row < rows; ++row, from += bytes) {
      std::byte* block = &fractals[row / kSide * band_pitch + row % kSide * kBlockBytes];
      int64_t at = 0;
      for (; at + kBlockBytes <= bytes; at += kBlockBytes) {
        std::memcpy(block + at * kSide, from + at, kBlockBytes);
      }
      if (at < bytes) {
        std::memcpy(block + at * kSide, from + at, bytes - at);
      }
    }
    return {fractals.data(), factor_type(dense.type), band_pitch, kFractalBytes};
  }

  /// The sums have 4 bytes each, and lie in rows.
  void add_product(std::byte* sums, DType type, const DenseFactor& left, const DenseFactor& right,
                   bool accumulates) {
    thread_local std::array<std::vector<std::byte>, 2> fractals;
    Product product{.m = product_.m,
                    .k = product_.k,
                    .n = product_.n,
                    .left = as_fractals(left, product_.m, fractals[0]),
                    .right = as_fractals(right, product_.n, fractals[1]),
                    .type = type,
                    .accumulates = accumulates};
    product.has_nan = operation_.made_not_finite;
    strips_ = strips_ != nullptr ? strips_ : arrays_.scratch(product.padded_elements() * 4);
    product.sums = strips_;
    const auto copy_strips = [&](bool to_rows) {
      const int64_t strip_pitch = product.index_of(0, kSide) * 4;
      const auto copy = [&](int64_t first, int64_t strips, int64_t columns) {
        const auto both = [&](int64_t in_rows, int64_t in_strips) {
          return to_rows ? PerView{in_rows, in_strips} : PerView{in_strips, in_rows};
        };
        JointPiece piece{both(first * kSide * 4, first * strip_pitch), 0, {}};
        piece.then(product.m, both(product.n * 4, kSide * 4))
            .then(strips, both(kSide * 4, strip_pitch))
            .then(columns, {4, 4});
        if (!piece.empty()) {
          copy_piece(piece, 4, to_rows ? sums : strips_, to_rows ? strips_ : sums);
        }
      };
      copy(0, product.n / kSide, kSide);
      copy(product.n / kSide, 1, product.n % kSide);
    };
    if (accumulates) {
      std::memset(strips_, 0,
                  product.padded_elements() > count_ ? product.padded_elements() * 4 : 0);
      copy_strips(false);
    }
    if (const auto index = matrix::multiply(product)) {
      const auto [row, column] = product.place_of(*index);
      note(row * product.n + column);
    }
    copy_strips(true);
  }

  /// An integer less its zero point, a byte at a time. Only the highest byte has a sign.
  std::vector<DenseFactor> bytes_of(const DenseFactor& factor, int64_t rows) {
    const int count = size_of(factor.type) + (factor.zero_point != 0 ? 1 : 0);
    const bool has_sign = !is_unsigned(factor.type) || factor.zero_point != 0;
    std::vector<DenseFactor> parts;
    for (int part = 0; part < count; ++part) {
      std::byte* const bytes = arrays_.scratch(rows * product_.k);
      for (int64_t i = 0; i < rows * product_.k; ++i) {
        bytes[i] = static_cast<std::byte>(
            (integer_at(factor.values, i, factor.type) - factor.zero_point) >> 8 * part);
      }
      parts.push_back({has_sign && part + 1 == count ? DType::i8 : DType::u8, 0, bytes});
    }
    return parts;
  }

  void add_wide_product(std::byte* sums) {
    const std::vector<DenseFactor> lefts = bytes_of(product_.left, product_.m);
    const std::vector<DenseFactor> rights = bytes_of(product_.right, product_.n);
    std::byte* const part = arrays_.scratch(count_ * 4);
    for (size_t i = 0; i < lefts.size(); ++i) {
      for (size_t j = 0; j < rights.size() && i + j < sizeof(int64_t); ++j) {
        const DType type =
            is_unsigned(lefts[i].type) && is_unsigned(rights[j].type) ? DType::u32 : DType::i32;
        add_product(part, type, lefts[i], rights[j], false);
        for (int64_t at = 0; at < count_; ++at) {
          const auto term = static_cast<uint64_t>(integer_at(part, at, type)) << 8 * (i + j);
          set_word(sums, at, word_at<uint64_t>(sums, at) + term);
        }
      }
    }
  }

  Arrays& arrays_;
  const Operation& operation_;
  const DenseProduct& product_;
  const int64_t count_;
  int64_t overflow_ = kNoOverflow;
  std::byte* strips_ = nullptr;
};

}  // namespace

Arithmetic read_arithmetic(Setup& setup, std::optional<size_t> bias) {
  const Operation& operation = setup.operation;
  const FactorType left = factor_type(operation.source_type);
  Arithmetic arithmetic{.types = {left, left, operation.type},
                        .accumulates = setup.is_set(Field::accumulate)};
  arithmetic.rate = &setup.require_product(arithmetic.types);
  const bool has_floats = is_float(operation.source_type);
  if (bias && operation.operands[*bias] != 0) {
    const DType fallback = has_floats                 ? DType::f32
                           : is_float(operation.type) ? operation.type
                                                      : DType::i32;
    arithmetic.bias_type = static_cast<DType>(
        setup.setting(Field::bias_type, static_cast<int>(fallback), 0, kDTypeCount - 1));
  }
  for (size_t side = 0; side < arithmetic.zero_point.size(); ++side) {
    const int64_t most = has_floats ? 0 : k15Bits - k8Bits;
    arithmetic.zero_point[side] = setup.setting(Field::zero_point, 0, -most, most, side);
  }
  setup.setting(Field::exponent, 0, -64, 64);
  setup.is_set(Field::relu);
  const int result = static_cast<int>(operation.type);
  const bool has_addend = !is_float(operation.type);
  arithmetic.earlier_type =
      static_cast<DType>(setup.setting(Field::addend, result, has_addend ? 0 : result,
                                       has_addend ? static_cast<int>(DType::u32) : result));
  arithmetic.earlier_shift =
      static_cast<int>(setup.setting(Field::addend, 0, 0, has_addend ? k8Bits : 0, 1));
  if (arithmetic.accumulates && is_float(operation.type) && !has_floats) {
    setup.resolver.unsupported("a product of integers cannot be added to floats");
  }
  return arithmetic;
}

void require_room(Setup& setup, int64_t m, int64_t k, int64_t n) {
  // With more terms, a sum of products of bytes could pass 32 bits.
  if (k > k16Bits || std::max(m, n) > structured::kMostElements ||
      std::max({m * k, k * n, m * n}) > structured::kMostElements) {
    setup.resolver.reporter().stop(
        FindingKind::limit,
        fmt::format("a product of {} x {} by {} x {} is past npusim's limit of {} terms in a sum "
                    "and {} elements in a matrix",
                    m, k, k, n, k16Bits, structured::kMostElements),
        "split the instruction");
  }
}

int64_t multiply(Arrays& arrays, const Arithmetic& arithmetic, const DenseProduct& product) {
  if (!arrays.tracing()) {
    return arrays.with_own_scratch([&] { return Multiplier(arrays, product).run(arithmetic); });
  }
  mark(arithmetic, product);
  return kNoOverflow;
}

}  // namespace npusim::matrix
