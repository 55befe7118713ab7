// Factors are widened to panels of 32-bit words, so one kernel serves them all. A word is a
// float32, or two 16-bit integers.

// clang-format off
#include "sim/ops/values/targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sim/ops/matrix/product.cpp"
#include <hwy/foreach_target.h>
// clang-format on

#include "sim/ops/matrix/product.h"

#include <algorithm>
#include <array>
#include <cfenv>
#include <cmath>
#include <limits>

#include "sim/ops/values/lanes-inl.h"
#include "sim/ops/values/words.h"

HWY_BEFORE_NAMESPACE();
namespace npusim::HWY_NAMESPACE {
namespace {

using matrix::Factor;
using matrix::kSide;
using matrix::Product;
using FloatTag = TagOf<float>;
using WordTag = TagOf<uint32_t>;
using IntegerTag = TagOf<int32_t>;
using Words = hn::Vec<WordTag>;
using Integers = hn::Vec<IntegerTag>;

constexpr int kWidth = kLanes<FloatTag>;
constexpr int kBlockWords = matrix::kBlockBytes / 4;
/// Of a panel. An integer sum saturates only after each.
constexpr int64_t kPanelDepth = 128;
constexpr int64_t kPanelRows = 256;
/// The sums that stay in registers.
constexpr int kTileRows = HWY_TARGET == HWY_AVX3 ? 8 : 4;
constexpr int kTileVectors = 2;
constexpr int kTileStrips = std::max<int>(1, kTileVectors* kWidth / kSide);

/// Word j of each of kWidth rows.
HWY_INLINE void load_transposed(const std::byte* rows, Words (&words)[kBlockWords]) {
#pragma GCC unroll 8
  for (int j = 0; j < kBlockWords; ++j) {
    words[j] = load_lanes(WordTag{}, rows + j * sizeof(Words), kWidth);
  }
#if HWY_TARGET != HWY_SCALAR
#pragma GCC unroll 3
  for (int group = kBlockWords; group > 1; group /= 2) {
    Words next[kBlockWords];
#pragma GCC unroll 4
    for (int j = 0; j < kBlockWords / 2; ++j) {
      next[j] = hn::ConcatEven(WordTag{}, words[2 * j + 1], words[2 * j]);
      next[j + kBlockWords / 2] = hn::ConcatOdd(WordTag{}, words[2 * j + 1], words[2 * j]);
    }
#pragma GCC unroll 8
    for (int j = 0; j < kBlockWords; ++j) {
      words[j] = next[j];
    }
  }
#endif
}

HWY_INLINE Floats widen_float16(Words low_halves) {
#if HWY_TARGET == HWY_SCALAR
  return splat<Floats>(widen(Float16{static_cast<uint16_t>(hn::GetLane(low_halves))}));
#else
  const auto halves = hn::TruncateTo(hn::Rebind<uint16_t, WordTag>{}, low_halves);
  return hn::PromoteTo(FloatTag{}, hn::BitCast(hn::Rebind<hwy::float16_t, WordTag>{}, halves));
#endif
}

HWY_INLINE Floats round_to_hf32(Words bits, bool ties_away) {
  constexpr int kDropped = 12;
  constexpr uint32_t kUnit = 1U << kDropped;
  const Words odd = hn::And(hn::Or(hn::ShiftRight<kDropped>(bits), splat<Words>(ties_away ? 1 : 0)),
                            splat<Words>(1));
  const Words rounded = hn::And(bits + splat<Words>(kUnit / 2 - 1) + odd, splat<Words>(-kUnit));
  const Floats value = hn::BitCast(FloatTag{}, bits);
  return hn::IfThenElse(hn::IsNaN(value), value, hn::BitCast(FloatTag{}, rounded));
}

constexpr bool is_integral(FactorType type) { return bits_of(type) <= 8; }
/// The words of a panel that one word of a factor makes.
constexpr int parts_of(FactorType type) { return (is_integral(type) ? 16 : 32) / bits_of(type); }

/// Element `part` of each word; of integers, of each half of a word.
template <FactorType kType>
HWY_INLINE Floats element_of(Words words, int part, bool ties_away) {
  constexpr int kBits = bits_of(kType);
  if constexpr (kType == FactorType::f32) {
    return hn::BitCast(FloatTag{}, words);
  } else if constexpr (kType == FactorType::hf32) {
    return round_to_hf32(words, ties_away);
  } else if constexpr (kType == FactorType::f16) {
    return widen_float16(part == 0 ? words : hn::ShiftRight<16>(words));
  } else if constexpr (kType == FactorType::bf16) {
    return hn::BitCast(FloatTag{},
                       hn::ShiftLeft<16>(part == 0 ? words : hn::ShiftRight<16>(words)));
  } else {
    constexpr uint32_t kBothHalves = 0x10001;
    const Words pair = hn::And(hn::ShiftRightSame(words, kBits * part),
                               splat<Words>(((1 << kBits) - 1) * kBothHalves));
    const Words signs =
        hn::And(pair, splat<Words>(kType == FactorType::u8 ? 0 : kBothHalves << (kBits - 1)));
    return hn::BitCast(FloatTag{},
                       hn::Or(pair, hn::ShiftLeft<17 - kBits>(signs) - hn::ShiftLeft<1>(signs)));
  }
}

/// Widens 16 rows, from depth `first` on, into panel[step][row].
template <FactorType kType>
void pack_as(const Factor& factor, int64_t band, int64_t first, int64_t depth, float* panel) {
  constexpr int kParts = parts_of(kType);
  constexpr int64_t kBlockDepth = block_elements(kType);
  const std::byte* fractal =
      factor.fractals + band * factor.band_pitch + first / kBlockDepth * factor.block_pitch;
  for (int64_t k = 0; k < depth; k += kBlockDepth, fractal += factor.block_pitch) {
    float* const steps = panel + k / kBlockDepth * kBlockWords * kParts * kSide;
    for (int64_t row = 0; row < kSide; row += kWidth) {
      Words words[kBlockWords];
      load_transposed(fractal + row * matrix::kBlockBytes, words);
#pragma GCC unroll 8
      for (int j = 0; j < kBlockWords; ++j) {
        // A word's elements are multiplied together, so those past the depth must be 0.
        if (const int64_t bits = (depth - k) * bits_of(kType) - int64_t{32} * j;
            is_integral(kType) && bits > 0 && bits < 32) {
          words[j] = hn::And(words[j], splat<Words>((1U << bits) - 1));
        }
#pragma GCC unroll 4
        for (int part = 0; part < kParts; ++part) {
          hn::Store(element_of<kType>(words[j], part, factor.ties_away), FloatTag{},
                    steps + (j * kParts + part) * kSide + row);
        }
      }
    }
  }
}

auto* packer_of(FactorType type) {
  switch (type) {
    case FactorType::i4: return pack_as<FactorType::i4>;
    case FactorType::i8: return pack_as<FactorType::i8>;
    case FactorType::u8: return pack_as<FactorType::u8>;
    case FactorType::f16: return pack_as<FactorType::f16>;
    case FactorType::bf16: return pack_as<FactorType::bf16>;
    case FactorType::hf32: return pack_as<FactorType::hf32>;
    default: return pack_as<FactorType::f32>;
  }
}

/// Highway's portable MulAdd rounds twice.
HWY_INLINE Floats multiply_add(Floats a, Floats b, Floats sum) {
#if HWY_TARGET == HWY_SCALAR
  return splat<Floats>(std::fma(hn::GetLane(a), hn::GetLane(b), hn::GetLane(sum)));
#else
  return hn::MulAdd(a, b, sum);
#endif
}

HWY_INLINE Integers multiply_add(Floats a, Floats b, Integers sum) {
#if HWY_TARGET == HWY_SCALAR
  const auto x = std::bit_cast<std::array<int16_t, 2>>(hn::GetLane(a));
  const auto y = std::bit_cast<std::array<int16_t, 2>>(hn::GetLane(b));
  return sum + splat<Integers>(x[0] * y[0] + x[1] * y[1]);
#else
  const hn::Repartition<int16_t, FloatTag> halves;
  // On x86 the first sum takes both products.
  Integers second = hn::Zero(IntegerTag{});
  return hn::ReorderWidenMulAccumulate(IntegerTag{}, hn::BitCast(halves, a), hn::BitCast(halves, b),
                                       sum, second);
#endif
}

/// Some columns of sums, and the panels that add to them.
struct Pass {
  const float* left = nullptr;
  const float* right = nullptr;
  /// Floats from one band of a panel to the next.
  int64_t band = 0;
  int64_t rows = 0;
  /// The words along k.
  int64_t steps = 0;
  std::byte* sums = nullptr;
  int64_t strip_pitch = 0;
  DType type{};
  bool accumulates = false;
};

/// Adds with saturation, and sets the sign of `saturated` in the lanes that needed it.
HWY_INLINE Integers add_integers(Integers old, Integers b, bool is_unsigned, Integers& saturated) {
  // With its top bit flipped, an unsigned number saturates as a signed one does.
  const auto flip = splat<Integers>(is_unsigned ? INT32_MIN : 0);
  const Integers a = hn::Xor(old, flip);
  const Integers sum =
      hn::BitCast(IntegerTag{}, hn::BitCast(WordTag{}, a) + hn::BitCast(WordTag{}, b));
  const Integers wrapped = hn::And(hn::Xor(a, sum), hn::Xor(b, sum));
  saturated = hn::Or(saturated, wrapped);
  const Integers limit = hn::Xor(hn::ShiftRight<31>(a), splat<Integers>(INT32_MAX));
  return hn::Xor(hn::IfThenElse(wrapped < hn::Zero(IntegerTag{}), limit, sum), flip);
}

/// Returns whether every sum is ordinary: finite, or not saturated.
template <int kVectors, bool kIsFloat>
bool add_columns(const Pass pass, int64_t first_column) {
  const float* right[kVectors];
  std::byte* sums[kVectors];
  for (int v = 0; v < kVectors; ++v) {
    const int64_t column = first_column + v * kWidth;
    right[v] = pass.right + column / kSide * pass.band + column % kSide;
    sums[v] = pass.sums + column / kSide * pass.strip_pitch + column % kSide * 4;
  }
  using SumTag = std::conditional_t<kIsFloat, FloatTag, IntegerTag>;
  const Floats zero = hn::Zero(FloatTag{});
  Floats not_finite = zero;
  auto saturated = hn::Zero(IntegerTag{});
  for (int64_t row = 0; row < pass.rows; row += kTileRows) {
    const auto place = [&](int r, int v) { return sums[v] + (row + r) * kSide * 4; };
    hn::Vec<SumTag> tile[kTileRows][kVectors];
#pragma GCC unroll 16
    for (int i = 0; i < kTileRows * kVectors; ++i) {
      const int r = i / kVectors;
      const int v = i % kVectors;
      tile[r][v] = kIsFloat && pass.accumulates ? load_lanes(SumTag{}, place(r, v), kWidth)
                                                : hn::Zero(SumTag{});
      // As an integer, since the sums may end sooner.
      __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(place(r, v)) +
                                                       kTileRows * kSide * 4));
    }
    const float* const left = pass.left + row / kSide * pass.band + row % kSide;
#pragma GCC unroll 2
    for (int64_t at = 0; at < pass.steps * kSide; at += kSide) {
#pragma GCC unroll 16
      for (int i = 0; i < kTileRows * kVectors; ++i) {
        const int r = i / kVectors;
        const int v = i % kVectors;
        tile[r][v] = multiply_add(splat<Floats>(left[at + r]), hn::Load(FloatTag{}, right[v] + at),
                                  tile[r][v]);
      }
    }
#pragma GCC unroll 16
    for (int i = 0; i < kTileRows * kVectors; ++i) {
      const int r = i / kVectors;
      const int v = i % kVectors;
      if constexpr (kIsFloat) {
        not_finite = hn::Or(not_finite, hn::Sub(tile[r][v], tile[r][v]));
        store_lanes(tile[r][v], place(r, v), kWidth);
      } else {
        const auto old = pass.accumulates ? load_lanes(IntegerTag{}, place(r, v), kWidth)
                                          : hn::Zero(IntegerTag{});
        store_lanes(add_integers(old, tile[r][v], pass.type == DType::u32, saturated), place(r, v),
                    kWidth);
      }
    }
  }
  return hn::AllTrue(FloatTag{}, not_finite == zero) &&
         hn::AllFalse(IntegerTag{}, saturated < hn::Zero(IntegerTag{}));
}

template <bool kIsFloat>
bool add_strips(const Pass& pass, int64_t strips) {
  if (strips < kTileStrips) {
    return add_columns<1, kIsFloat>(pass, 0);
  }
  bool is_ordinary = true;
  for (int64_t column = 0; column < strips * kSide; column += int64_t{kTileVectors} * kWidth) {
    is_ordinary &= add_columns<kTileVectors, kIsFloat>(pass, column);
  }
  return is_ordinary;
}

bool add_product(const Product& product) {
  alignas(64) std::array<float, kPanelRows * kPanelDepth> left;
  alignas(64) std::array<float, kTileStrips * kSide * kPanelDepth> right;
  const FactorType type = product.left.type;
  const auto pack_left = packer_of(type);
  const auto pack_right = packer_of(product.right.type);
  const int64_t strips = divide_up(product.n, kSide);
  Pass pass{.left = left.data(),
            .right = right.data(),
            .strip_pitch = product.index_of(0, kSide) * 4,
            .type = product.type};
  bool is_ordinary = true;
  for (int64_t top = 0; top < product.m; top += kPanelRows) {
    pass.rows = std::min(kPanelRows, product.m - top);
    for (int64_t first = 0; first < product.k; first += kPanelDepth) {
      const int64_t depth = std::min(kPanelDepth, product.k - first);
      const int64_t words = divide_up(depth * bits_of(type), 32);
      pass.steps = is_integral(type) ? words * parts_of(type) : depth;
      pass.band = rounded_up(words, kBlockWords) * parts_of(type) * kSide;
      pass.accumulates = product.accumulates || first > 0;
      for (int64_t band = 0; band * kSide < pass.rows; ++band) {
        pack_left(product.left, top / kSide + band, first, depth, &left[band * pass.band]);
      }
      for (int64_t strip = 0; strip < strips; strip += kTileStrips) {
        const int64_t count = std::min<int64_t>(kTileStrips, strips - strip);
        for (int64_t band = 0; band < count; ++band) {
          pack_right(product.right, strip + band, first, depth, &right[band * pass.band]);
        }
        pass.sums = product.sums + product.index_of(top, strip * kSide) * 4;
        is_ordinary &=
            is_float(product.type) ? add_strips<true>(pass, count) : add_strips<false>(pass, count);
      }
    }
  }
  return is_ordinary;
}

}  // namespace
}  // namespace npusim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace npusim::matrix {

std::optional<int64_t> multiply(const Product& product) {
  // The host's flag tells an overflow from an infinite operand. Clearing it is slow.
  if (std::fetestexcept(FE_OVERFLOW) != 0) {
    std::feclearexcept(FE_OVERFLOW);
  }
  if (NPUSIM_DISPATCH(add_product)(product)) {
    return std::nullopt;
  }
  const bool has_overflowed = std::fetestexcept(FE_OVERFLOW) != 0;
  std::optional<int64_t> first;
  for (int64_t row = 0; row < product.m; ++row) {
    for (int64_t column = 0; column < product.n; ++column) {
      const int64_t index = product.index_of(row, column);
      const auto bits = word_at<uint32_t>(product.sums, index);
      const auto value = std::bit_cast<float>(bits);
      const bool is_at_limit = product.type == DType::f32 ? has_overflowed && !std::isfinite(value)
                               : product.type == DType::u32 ? bits == UINT32_MAX
                                                            : bits - INT32_MAX <= 1;
      first = first || !is_at_limit ? first : index;
      if (product.type == DType::f32 && std::isnan(value)) {
        // Which operand's payload a host passes on depends on how the sum was compiled.
        set_word(product.sums, index, -std::numeric_limits<float>::quiet_NaN());
        if (product.has_nan != nullptr) {
          *product.has_nan = true;
        }
      }
    }
  }
  return first;
}

}  // namespace npusim::matrix
#endif
