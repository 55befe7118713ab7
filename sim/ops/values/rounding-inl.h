// Rounding in every mode, without touching the host's floating-point environment.

#if defined(NPUSIM_VALUES_ROUNDING_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NPUSIM_VALUES_ROUNDING_INL_H
#undef NPUSIM_VALUES_ROUNDING_INL_H
#else
#define NPUSIM_VALUES_ROUNDING_INL_H
#endif

#include "sim/ops/values/map-inl.h"
#include "sim/ops/values/wide.h"

HWY_BEFORE_NAMESPACE();
namespace npusim::HWY_NAMESPACE {

template <class V>
HWY_INLINE V nearest_whole(V value) {
#if HWY_TARGET == HWY_SCALAR
  // Highway's takes the last number below 0.5 to 1.
  return splat<V>(std::nearbyint(hn::GetLane(value)));
#else
  return hn::Round(value);
#endif
}

/// The modes that no host has an instruction for.
template <class V>
HWY_INLINE V round_whole_by_fraction(V value, Rounding mode) {
  const V half = splat<V>(0.5);
  const V zero = splat<V>(0);
  const V whole = hn::Trunc(value);
  const V fraction = hn::Abs(value - whole);
  auto outward = fraction >= half;
  if (mode == Rounding::odd) {
    outward = hn::And(fraction > zero, hn::Trunc(whole * half) == whole * half);
  } else if (mode == Rounding::outward) {
    outward = fraction > zero;
  } else if (mode != Rounding::away) {
    const auto tie_goes_outward = mode == Rounding::half_up ? value > zero : value < zero;
    outward = hn::Or(fraction > half, hn::And(outward, tie_goes_outward));
  }
  return hn::IfThenElse(outward, whole + hn::CopySign(splat<V>(1), value), whole);
}

template <class V>
HWY_INLINE V round_whole(V value, Rounding mode) {
#if HWY_TARGET == HWY_SCALAR
  if (hn::GetLane(value) == 0) {
    return value;  // Highway's floor and ceiling lose a zero's sign.
  }
#endif
  if (mode == Rounding::even) {
    return nearest_whole(value);
  }
  if (mode == Rounding::floor) {
    return hn::Floor(value);
  }
  if (mode == Rounding::ceil) {
    return hn::Ceil(value);
  }
  return mode == Rounding::zero ? hn::Trunc(value) : round_whole_by_fraction(value, mode);
}

/// Rounds to the precision of T, with no upper bound on the exponent.
template <Float T, class V>
HWY_INLINE V round_to_precision(V value, Rounding mode) {
  const hn::DFromV<V> d;
  const V exponent_bits = hn::Inf(d);
  const V power = hn::Max(hn::And(value, exponent_bits), splat<V>(Format<T>::kSmallestNormal));
  // Inverting the exponent's bits gives 2 / power, which is a normal number for every power.
  const V inverse = hn::Xor(power, exponent_bits);
  constexpr hn::TFromV<V> kUnits = 1 << (Format<T>::kDigits - 1);
  const V units = round_whole(value * inverse * splat<V>(kUnits / 2), mode);
  return hn::IfThenElse(power == exponent_bits, value, units * splat<V>(1 / kUnits) * power);
}

/// A conversion's scale, as an input.
template <class D>
struct Scale {
  hn::Vec<D> value;

  HWY_INLINE explicit Scale(const ElementRun& run)
      : value(hn::Set(D{}, static_cast<hn::TFromD<D>>(conversion_scale(*run.operation)))) {}
  HWY_INLINE hn::Vec<D> at(size_t /*first*/, size_t /*count*/) const { return value; }
  HWY_INLINE void next_row(const PerView& /*stride*/) const {}
};

/// What a table with `kIndexBits` bits of the fraction for its index holds for Op: the value at the
/// middle of the interval, rounded to 9 bits.
template <class Op, int kIndexBits>
struct Estimate : Op {
  using Op::Op;

  HWY_INLINE Floats apply(Floats x) const {
    constexpr int kFractionBits = 23;
    constexpr uint32_t kInterval = 1U << (kFractionBits - kIndexBits);
    constexpr uint32_t kLastPlace = 1U << (kFractionBits - 8);
    const hn::DFromV<Floats> floats;
    const hn::RebindToUnsigned<decltype(floats)> words;
    const auto word = [&](uint32_t value) { return hn::Set(words, value); };
    const auto if_normal = [&](Floats value, auto bits) {
      const auto is_normal = hn::And(
          hn::IsFinite(value), hn::Abs(value) >= splat<Floats>(Format<float>::kSmallestNormal));
      return hn::IfThenElse(is_normal, hn::BitCast(floats, bits), value);
    };
    const Floats middle = if_normal(
        x, hn::Or(hn::AndNot(word(kInterval - 1), hn::BitCast(words, x)), word(kInterval / 2)));
    const Floats y = Op::apply(middle);
    return if_normal(
        y, hn::AndNot(word(kLastPlace - 1), hn::BitCast(words, y) + word(kLastPlace / 2)));
  }
};

/// The base of an operation that rounds as the instruction says.
struct Rounds {
  Rounding mode;

  explicit Rounds(const Operation& operation) : mode(operation.rounding) {}
};

}  // namespace npusim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
