// The most used of the roundings that would otherwise go through float64, in float32 lanes: the
// sign of an operation's exact error tells which neighbour of its result is wanted.

// clang-format off
#include "sim/ops/values/targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sim/ops/values/directed.cpp"
#include <hwy/foreach_target.h>
// clang-format on

#include "sim/ops/values/directed.h"

#include "sim/ops/values/rounding-inl.h"

HWY_BEFORE_NAMESPACE();
namespace npusim::HWY_NAMESPACE {
namespace {

using D = TagOf<float>;
using Integers = TagOf<int32_t>;

/// Rounds `nearest + error`, where `nearest` is the float32 nearest to that.
template <Rounding kMode>
HWY_INLINE Floats round_again(Floats nearest, Floats error) {
  const auto bits = hn::BitCast(Integers{}, nearest);
  auto rounded = bits + hn::BroadcastSignBit(hn::Xor(bits, hn::BitCast(Integers{}, error)));
  if constexpr (kMode == Rounding::floor) {
    rounded = rounded - hn::BroadcastSignBit(bits);
  } else if constexpr (kMode == Rounding::ceil) {
    rounded = rounded - hn::BroadcastSignBit(hn::Not(bits));
  } else if constexpr (kMode == Rounding::odd) {
    rounded = hn::Or(rounded, hn::Set(Integers{}, 1));
  }
  return hn::IfThenElse(hn::Abs(error) > hn::Zero(D{}), hn::BitCast(D{}, rounded), nearest);
}

template <Rounding kMode>
struct Sum {
  static HWY_INLINE Floats unless_huge(Floats a, Floats b) {
    // Only when rounding down do opposite numbers cancel to -0.
    const Floats sum = kMode == Rounding::floor ? hn::Neg(hn::Neg(a) - b) : a + b;
    const auto a_is_larger = hn::Abs(a) > hn::Abs(b);
    return round_again<kMode>(sum, hn::IfThenElse(a_is_larger, b - (sum - a), a - (sum - b)));
  }

  static HWY_INLINE Floats apply(Floats a, Floats b) {
    const Floats sum = unless_huge(a, b);
    const auto is_huge = hn::Abs(sum) >= splat<Floats>(Format<float>::kLargest);
    if (HWY_LIKELY(hn::AllFalse(D{}, is_huge))) {
      return sum;
    }
    // Terms whose sum overflows are large enough to halve exactly.
    const Floats half = splat<Floats>(0.5);
    return hn::IfThenElse(hn::IsInf(a + b), unless_huge(a * half, b * half) * splat<Floats>(2),
                          sum);
  }
};

template <Rounding kMode>
struct Difference {
  static HWY_INLINE Floats apply(Floats a, Floats b) { return Sum<kMode>::apply(a, hn::Neg(b)); }
};

template <Rounding kMode>
ElementFunction find_in_mode(Opcode opcode) {
  switch (opcode) {
    case Opcode::vadd: return Uniform<Sum<kMode>, A, B>::template kOf<float>;
    case Opcode::vsub: return Uniform<Difference<kMode>, A, B>::template kOf<float>;
    default: return nullptr;
  }
}

ElementFunction find(const Operation& operation) {
  switch (operation.rounding) {
    case Rounding::floor: return find_in_mode<Rounding::floor>(operation.opcode);
    case Rounding::ceil: return find_in_mode<Rounding::ceil>(operation.opcode);
    case Rounding::zero: return find_in_mode<Rounding::zero>(operation.opcode);
    default: return nullptr;
  }
}

/// Rounded to odd, so that the store's rounding is as good as the only one.
struct Product {
  static HWY_INLINE Floats apply(Floats a, Floats b) {
    return round_again<Rounding::odd>(a * b, hn::MulSub(a, b, a * b));
  }
};

struct ExactProduct {
  static HWY_INLINE Floats apply(Floats a, Floats b) { return a * b; }
};

ElementFunction find_scaled(const ElementRun& run, double scale) {
  // Times such a power of two, an int32 that float32 rounds overflows float16 anyway.
  if (scale >= 0x1p-8 && scale < HUGE_VAL && std::bit_cast<uint64_t>(scale) << 12 == 0) {
    return &map<Float16, D, ExactProduct, A<int32_t, D>, Scale<D>>;
  }
  constexpr int32_t kExactBelow = 1 << Format<float>::kDigits;
  // Moved up by that, the exact values are those with no higher bit set.
  auto shifted = hn::Zero(Integers{});
  const auto take = [&](size_t first, size_t count) HWY_ATTR {
    const auto value = load_lanes(Integers{}, run.sources[0] + first * sizeof(int32_t), count);
    shifted = hn::Or(shifted, value + hn::Set(Integers{}, kExactBelow));
  };
  size_t first = 0;
#pragma GCC unroll 4
  for (; first + kLanes<D> <= run.count; first += kLanes<D>) {
    take(first, kLanes<D>);
  }
  take(first, run.count - first);
  // The portable target has no fused multiply-add to find a product's error with.
  return HWY_TARGET != HWY_SCALAR &&
                 hn::AllTrue(Integers{}, hn::ShiftRight<Format<float>::kDigits + 1>(shifted) ==
                                             hn::Zero(Integers{}))
             ? &map<Float16, D, Product, A<int32_t, D>, Scale<D>>
             : nullptr;
}

}  // namespace
}  // namespace npusim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace npusim {

ElementFunction find_directed(const Operation& operation) {
  return operation.type == DType::f32 ? NPUSIM_DISPATCH(find)(operation) : nullptr;
}

ElementFunction find_small_scaled(const ElementRun& run, double scale) {
  const Operation& operation = *run.operation;
  return operation.type == DType::f16 && operation.source_type == DType::i32 &&
                 operation.rounding == Rounding::even
             ? NPUSIM_DISPATCH(find_scaled)(run, scale)
             : nullptr;
}

}  // namespace npusim
#endif
