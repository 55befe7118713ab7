// What float32 cannot hold before it is rounded: scaled conversions, those of wide integers, and
// arithmetic with directed rounding. Each is exact, or rounded to odd, in float64.

// clang-format off
#include "sim/ops/values/targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sim/ops/values/wide.cpp"
#include <hwy/foreach_target.h>
// clang-format on

#include "sim/ops/values/wide.h"

#include "isa/numbers.h"
#include "sim/ops/values/rounding-inl.h"

HWY_BEFORE_NAMESPACE();
namespace npusim::HWY_NAMESPACE {
namespace {

using D = hn::ScalableTag<double>;
using Doubles = hn::Vec<D>;

/// A C cast of each lane.
template <class To, class V>
HWY_INLINE auto cast_lanes(V value) {
  using From = hn::TFromV<V>;
  using Source [[gnu::vector_size(kLanes<D> * sizeof(From))]] = From;
  using Result [[gnu::vector_size(kLanes<D> * sizeof(To))]] = To;
  Source source;
  std::memcpy(&source, &value, sizeof source);
  const Result result = __builtin_convertvector(source, Result);
  return load_lanes(hn::Rebind<To, D>{}, reinterpret_cast<const std::byte*>(&result), kLanes<D>);
}

template <class T>
struct WideSource : A<T, D> {
  HWY_INLINE explicit WideSource(const ElementRun& run) : A<T, D>(run) {}

  HWY_INLINE Doubles at(size_t first, size_t count) const {
    if constexpr (Float<T> || sizeof(T) <= 2 || std::is_same_v<T, int32_t>) {
      return A<T, D>::at(first, count);
    } else {
      auto value = load_lanes(hn::Rebind<T, D>{}, this->elements + first * sizeof(T), count);
      if constexpr (sizeof(T) == 8) {
        // Beyond 53 bits, bit 11 stands for all below it.
        using V = decltype(value);
        const V low = splat<V>(0x7ff);
        const V odd = hn::AndNot(low, hn::Or(value, hn::And(value, low) + low));
        const auto fits = hn::Abs(cast_lanes<double>(value)) < splat<Doubles>(0x1p53);
        value = hn::IfThenElse(hn::RebindMask(hn::DFromV<V>{}, fits), value, odd);
      }
      return cast_lanes<double>(value);
    }
  }
};

/// Rounds to To, in lanes that store<To>() takes.
template <class To>
HWY_INLINE auto round_to(Doubles value, Rounding mode) {
  if constexpr (Float<To>) {
    if (std::is_same_v<To, float> && mode == Rounding::even) {
      return to_floats(value);
    }
    return to_floats(round_to_precision<To>(value, mode));
  } else {
    using Limits = std::numeric_limits<To>;
    const Doubles whole = hn::IfThenElseZero(value == value, round_whole(value, mode));
    const Doubles raised = hn::Max(whole, splat<Doubles>(Limits::min()));
    const Doubles most = splat<Doubles>(static_cast<double>(Limits::max()));
    if constexpr (sizeof(To) == 8) {
      // `most` is rounded up here, and so is out of range itself.
      const hn::Rebind<To, D> integers;
      return hn::IfThenElse(hn::RebindMask(integers, raised < most),
                            cast_lanes<To>(hn::IfThenElseZero(raised < most, raised)),
                            hn::Set(integers, Limits::max()));
    } else {
      return cast_lanes<std::conditional_t<sizeof(To) == 4, To, int32_t>>(hn::Min(raised, most));
    }
  }
}

template <class To>
struct Product : Rounds {
  using Rounds::Rounds;
  HWY_INLINE auto apply(Doubles a, Doubles b) const { return round_to<To>(a * b, mode); }
};

struct ProductToInt64 : Product<int64_t> {
  using Product::Product;
  static constexpr double kShortcutBelow = 0x1p63;

  static HWY_INLINE Doubles unrounded(Doubles a, Doubles b) { return a * b; }
  HWY_INLINE auto round_small(Doubles value) const {
    return cast_lanes<int64_t>(mode == Rounding::zero ? value : round_whole(value, mode));
  }
};

/// The sum, with its last bit set if it is inexact; a second rounding is then as good as one.
HWY_INLINE Doubles sum_to_odd(Doubles a, Doubles b, Rounding mode) {
  const hn::RebindToSigned<D> integers;
  // Only when rounding down do opposite numbers cancel to -0.
  const Doubles sum = mode == Rounding::floor ? hn::Neg(hn::Neg(a) - b) : a + b;
  const Doubles b_part = sum - a;
  const Doubles error = (a - (sum - b_part)) + (b - b_part);
  const auto bits = hn::BitCast(integers, sum);
  const auto toward_zero = bits + hn::BroadcastSignBit(hn::Xor(bits, hn::BitCast(integers, error)));
  const Doubles odd = hn::BitCast(D{}, hn::Or(toward_zero, hn::Set(integers, 1)));
  return hn::IfThenElse(hn::Abs(error) > splat<Doubles>(0), odd, sum);
}

template <class To>
struct Sum : Rounds {
  using Rounds::Rounds;
  HWY_INLINE auto apply(Doubles a, Doubles b) const {
    return round_to<To>(sum_to_odd(a, b, mode), mode);
  }
};
template <class To>
struct Difference : Sum<To> {
  using Sum<To>::Sum;
  HWY_INLINE auto apply(Doubles a, Doubles b) const { return Sum<To>::apply(a, hn::Neg(b)); }
};

template <class To, class From>
ElementFunction find_pair(Opcode opcode) {
  if constexpr (std::is_same_v<To, From> && Float<To>) {
    switch (opcode) {
      case Opcode::vadd: return &map<To, D, Sum<To>, A<To, D>, B<To, D>>;
      case Opcode::vsub: return &map<To, D, Difference<To>, A<To, D>, B<To, D>>;
      case Opcode::vmul: return &map<To, D, Product<To>, A<To, D>, B<To, D>>;
      default: break;
    }
  }
  if constexpr ((Float<To> || Float<From>) && !std::is_same_v<To, double> &&
                !std::is_same_v<From, double>) {
    if (opcode == Opcode::vconv || opcode == Opcode::vconv_scaled) {
      using Op = std::conditional_t<std::is_same_v<To, int64_t>, ProductToInt64, Product<To>>;
      return &map<To, D, Op, WideSource<From>, Scale<D>>;
    }
  }
  return nullptr;
}

ElementFunction find(const Operation& operation) {
  return visit_type(operation.type, [&](auto to) {
    return visit_type(operation.source_type, [&](auto from) {
      return find_pair<StorageOf<decltype(to)::value>, StorageOf<from()>>(operation.opcode);
    });
  });
}

}  // namespace
}  // namespace npusim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace npusim {

double conversion_scale(const Operation& operation) {
  if (operation.opcode == Opcode::vconv) {
    const int64_t power = std::clamp<int64_t>(operation.operands.get(Field::exponent, 0), -64, 64);
    return std::bit_cast<double>((1023 + power) << 52);
  }
  // Each run asks, and to_double() is slow.
  return visit_type(operation.type, [&](auto type) {
    return static_cast<double>(widen(from_register<StorageOf<type()>>(operation.operands[2])));
  });
}

ElementFunction find_wide(const Operation& operation) { return NPUSIM_DISPATCH(find)(operation); }

}  // namespace npusim
#endif
