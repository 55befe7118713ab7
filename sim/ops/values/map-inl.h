// The one loop over a contiguous run. An operation is a type with a static `apply` on vectors;
// inputs say where its arguments come from.

#if defined(NPUSIM_VALUES_MAP_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NPUSIM_VALUES_MAP_INL_H
#undef NPUSIM_VALUES_MAP_INL_H
#else
#define NPUSIM_VALUES_MAP_INL_H
#endif

#include <algorithm>

#include "sim/ops/values/elementwise.h"
#include "sim/ops/values/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace npusim::HWY_NAMESPACE {

/// Source `kIndex` of the run, or its destination for -1, with elements of type T.
template <int kIndex, class T, class D>
struct Memory {
  const std::byte* elements;

  HWY_INLINE explicit Memory(const ElementRun& run)
      : elements(kIndex < 0 ? run.destination : run.sources[std::max(kIndex, 0)]) {}
  HWY_INLINE hn::Vec<D> at(size_t first, size_t count) const {
    return load<T>(D{}, elements + first * sizeof(T), count);
  }
  HWY_INLINE void next_row(const PerView& stride) { elements += stride[kIndex + 1]; }
};

/// The scalar operand at this position of the row.
template <int kPosition, class T, class D>
struct Immediate {
  hn::Vec<D> value;

  HWY_INLINE explicit Immediate(const ElementRun& run)
      : value(hn::Set(D{}, widen(from_register<T>(run.operation->operands[kPosition])))) {}
  HWY_INLINE hn::Vec<D> at(size_t /*first*/, size_t /*count*/) const { return value; }
  HWY_INLINE void next_row(const PerView& /*stride*/) const {}
};

template <class T, class D>
using A = Memory<0, T, D>;
template <class T, class D>
using B = Memory<1, T, D>;
template <class T, class D>
using C = Memory<2, T, D>;
template <class T, class D>
using Destination = Memory<-1, T, D>;
template <class T, class D>
using Scalar = Immediate<2, T, D>;

template <Float T>
struct Format;
template <>
struct Format<Float16> {
  static constexpr int kDigits = 11;
  static constexpr float kSmallestNormal = 0x1p-14F;
  static constexpr float kLargest = 65504;
  /// The least magnitude that rounds to infinity.
  static constexpr float kOverflow = 65520;
};
template <>
struct Format<BFloat16> {
  static constexpr int kDigits = 8;
  static constexpr float kSmallestNormal = 0x1p-126F;
  static constexpr float kLargest = 0x1.fep127F;
  static constexpr float kOverflow = 0x1.ffp127F;
};
template <>
struct Format<float> {
  static constexpr int kDigits = 24;
  static constexpr float kSmallestNormal = 0x1p-126F;
  static constexpr float kLargest = std::numeric_limits<float>::max();
  static constexpr float kOverflow = std::numeric_limits<float>::infinity();
};

/// What the arguments of an infinite or NaN result were.
template <class V>
struct Causes {
  /// The first NaN among them; else 0 if all are finite, and infinity if not.
  V worst;
  V last;

  template <class Argument>
  HWY_INLINE void add(Argument argument) {
    if constexpr (std::is_same_v<Argument, V>) {
      last = argument;
    } else {
      // A finite double may be no finite float.
      const auto bounded = hn::CopySign(splat<Argument>(1), argument);
      last = to_floats(hn::IfThenElse(hn::IsFinite(argument), bounded, argument));
    }
    worst = hn::IfThenElse(hn::Or(hn::IsNaN(worst), hn::IsFinite(last)), worst, last);
  }
};

/// Stores a vector with a result beyond T's finite range, and returns the first lane that
/// overflowed. Hosts differ in which NaN they return, so the choice is made here, as x86 makes it.
template <Float T, class V>
HWY_NOINLINE int64_t store_unusual(const Operation& operation, V result, V worst, V divisor,
                                   std::byte* to, size_t count) {
  const hn::DFromV<V> d;
  const hn::RebindToUnsigned<decltype(d)> words;
  const V zero = hn::Zero(d);
  const V largest = hn::CopySign(splat<V>(Format<T>::kLargest), result);
  const auto too_large = hn::Abs(result) >= splat<V>(Format<T>::kOverflow);
  const auto overflowed = hn::And(hn::And(too_large, worst == zero), hn::Not(divisor == zero));

  const auto is_new =
      hn::Or(hn::And(too_large, worst == zero), hn::AndNot(hn::IsNaN(worst), hn::IsNaN(result)));
  if (operation.made_not_finite != nullptr &&
      !hn::AllFalse(d, hn::And(is_new, hn::FirstN(d, count)))) {
    *operation.made_not_finite = true;
  }

  const int64_t clamp =
      info(operation.opcode).has(Trait::converts) ? operation.operands.get(Field::clamp, 0) : 0;
  const Rounding mode =
      clamp == 2 && is_float(operation.source_type) ? Rounding::even : operation.rounding;
  if (mode == Rounding::zero || mode == Rounding::odd || mode == Rounding::floor) {
    result = hn::IfThenElse(hn::And(overflowed, result > zero), largest, result);
  }
  if (mode == Rounding::zero || mode == Rounding::odd || mode == Rounding::ceil) {
    result = hn::IfThenElse(hn::And(overflowed, result < zero), largest, result);
  }
  const auto payload = hn::IfThenElse(hn::IsNaN(worst), worst, splat<V>(-0.0F));
  const auto quiet = hn::Or(hn::BitCast(words, payload), hn::Set(words, 0x7fc00000U));
  V nan = hn::BitCast(d, hn::And(quiet, hn::Set(words, ~0U << (24 - Format<T>::kDigits))));
  if constexpr (std::is_same_v<T, Float16>) {
    if (operation.saturate || clamp == 1) {
      result = hn::IfThenElse(too_large, largest, result);
      nan = zero;
    }
  }
  store<T>(hn::IfThenElse(hn::IsNaN(result), nan, result), to, count);
  return hn::FindFirstTrue(d, hn::And(overflowed, hn::FirstN(d, count)));
}

/// An operation whose infinite result for a last argument of 0 is exact, and no overflow.
template <class Op>
concept HasPole = Op::kPoleAtZero;
/// An operation whose infinite results are all exact.
template <class Op>
concept NeverOverflows = Op::kNeverOverflows;
/// An operation whose results are always finite.
template <class Op>
concept Bounded = Op::kBounded;
/// An operation that, where `unrounded(arguments)` is below this in magnitude, gets its result more
/// cheaply as `round_small()` of that, in the bits to be stored.
template <class Op>
concept HasShortcut = Op::kShortcutBelow > 0;

/// Returns the first lane that overflowed, or a negative number.
template <class T, class Op, class... V>
HWY_INLINE int64_t map_vector(const Op& op, const Operation& operation, std::byte* to, size_t count,
                              V... arguments) {
  const auto result = op.apply(arguments...);
  if constexpr (Float<T> && !Bounded<Op>) {
    using Result = std::remove_const_t<decltype(result)>;
    const hn::DFromV<Result> d;
    if (HWY_UNLIKELY(!hn::AllTrue(d, hn::Abs(result) < splat<Result>(Format<T>::kOverflow)))) {
      Causes<Result> causes{hn::Zero(d), hn::Zero(d)};
      (causes.add(arguments), ...);
      const int64_t lane = store_unusual<T>(
          operation, result, causes.worst, HasPole<Op> ? causes.last : splat<Result>(1), to, count);
      return NeverOverflows<Op> ? kNoOverflow : lane;
    }
  }
  store<T>(result, to, count);
  return kNoOverflow;
}

/// Stores `kCount` vectors of so many lanes, unless a result is a NaN or near its limit; one test
/// serves all.
template <class T, class D, size_t kCount, class Op, class... Input>
HWY_INLINE bool map_ordinary(const Op& op, std::byte* destination, size_t first, size_t lanes,
                             const Input&... inputs) {
  using V = hn::Vec<std::conditional_t<HasShortcut<Op>, D, hn::Rebind<float, D>>>;
  V results[kCount];
  // A sum of squares takes one instruction for each vector. From 1, it is never subnormal.
  V squares = splat<V>(1);
#pragma GCC unroll 4
  for (size_t i = 0; i < kCount; ++i) {
    if constexpr (HasShortcut<Op>) {
      results[i] = op.unrounded(inputs.at(first + i * kLanes<D>, lanes)...);
    } else {
      results[i] = op.apply(inputs.at(first + i * kLanes<D>, lanes)...);
    }
    // Any finite float32 will do.
    squares = hn::MulAdd(results[i], std::is_same_v<T, float> ? splat<V>(0) : results[i], squares);
  }
  if constexpr (kCount == 1) {
    squares = hn::IfThenElseZero(hn::FirstN(hn::DFromV<V>{}, lanes), squares);
  }
  V limit;
  if constexpr (HasShortcut<Op>) {
    limit = splat<V>(Op::kShortcutBelow);
  } else {
    limit = splat<V>(std::min(Format<T>::kOverflow, 0x1p63F));
  }
  if (HWY_UNLIKELY(!hn::AllTrue(hn::DFromV<V>{}, squares < limit * limit))) {
    return false;
  }
#pragma GCC unroll 4
  for (size_t i = 0; i < kCount; ++i) {
    std::byte* const to = destination + (first + i * kLanes<D>)*sizeof(T);
    if constexpr (HasShortcut<Op>) {
      store_lanes(op.round_small(results[i]), to, lanes);
    } else {
      store<T>(results[i], to, lanes);
    }
  }
  return true;
}

/// The rest of a run, from element `first` of `row`, where `destination` and the inputs stand.
template <class T, class D, class Op, class... Input>
HWY_NOINLINE int64_t map_carefully(const ElementRun& run, int64_t row, size_t first,
                                   std::byte* destination, const Op op, Input... inputs) {
  const size_t count = run.count;
  int64_t overflow = kNoOverflow;
  for (;; first = 0, destination += run.rows->stride[0], (inputs.next_row(run.rows->stride), ...)) {
    for (size_t i = first; i < count; i += kLanes<D>) {
      const size_t lanes = HWY_TARGET == HWY_SCALAR ? 1 : std::min(kLanes<D>, count - i);
      const int64_t lane = map_vector<T>(op, *run.operation, destination + i * sizeof(T), lanes,
                                         inputs.at(i, lanes)...);
      if (lane >= 0 && overflow == kNoOverflow) {
        overflow = static_cast<int64_t>(row * count + i) + lane;
      }
    }
    if (run.rows == nullptr || ++row == run.rows->count) {
      return overflow;
    }
  }
}

/// Its loops call nothing, so their constants stay in registers.
template <class T, class D, class Op, class... Input>
HWY_INLINE int64_t map_inputs(const ElementRun& run, const Op op, Input... inputs) {
  constexpr size_t kWidth = kLanes<D>;
  constexpr size_t kVectors =
      HWY_TARGET == HWY_AVX3 && (std::is_empty_v<Op> || HasShortcut<Op>) ? 4 : 2;
  std::byte* destination = run.destination;
  const size_t count = run.count;
  const JointPiece::Axis* const rows = run.rows;
  for (int64_t row = 0;; destination += rows->stride[0], (inputs.next_row(rows->stride), ...)) {
    size_t i = 0;
    if constexpr (HWY_TARGET == HWY_SCALAR) {
      return map_carefully<T, D>(run, row, i, destination, op, inputs...);
    } else if constexpr (HasShortcut<Op> || (Float<T> && !Bounded<Op>)) {
      while (i + kVectors * kWidth <= count &&
             map_ordinary<T, D, kVectors>(op, destination, i, kWidth, inputs...)) {
        i += kVectors * kWidth;
      }
      // Short rows would otherwise take masked loads and a test for each vector.
      if (kVectors > 2 && i + 2 * kWidth <= count &&
          map_ordinary<T, D, 2>(op, destination, i, kWidth, inputs...)) {
        i += 2 * kWidth;
      }
      for (; i < count; i += kWidth) {
        if (!map_ordinary<T, D, 1>(op, destination, i, std::min(kWidth, count - i), inputs...)) {
          return map_carefully<T, D>(run, row, i, destination, op, inputs...);
        }
      }
    } else {
      for (; i + kWidth <= count; i += kWidth) {
        store<T>(op.apply(inputs.at(i, kWidth)...), destination + i * sizeof(T), kWidth);
      }
      if (i < count) {
        store<T>(op.apply(inputs.at(i, count - i)...), destination + i * sizeof(T), count - i);
      }
    }
    if (rows == nullptr || ++row == rows->count) {
      return kNoOverflow;
    }
  }
}

/// The ElementFunction that stores `Op::apply(inputs...)` as T, a vector of D's lanes at a time.
/// An operation with settings is constructed from the Operation.
template <class T, class D, class Op, class... Input>
int64_t map(const ElementRun& run) {
  if constexpr (std::is_empty_v<Op>) {
    return map_inputs<T, D>(run, Op{}, Input(run)...);
  } else {
    return map_inputs<T, D>(run, Op(*run.operation), Input(run)...);
  }
}

/// The base of an operation with a `clamp` setting.
struct Clamps {
  bool clamp;

  explicit Clamps(const Operation& operation)
      : clamp(operation.operands.get(Field::clamp, 0) != 0) {}
};

/// Finds an operation whose operands all have one type.
template <class Op, template <class, class> class... Input>
struct Uniform {
  template <class T>
  static constexpr ElementFunction kOf = &map<T, TagOf<T>, Op, Input<T, TagOf<T>>...>;

  static ElementFunction floats(DType type) {
    switch (type) {
      case DType::f16: return kOf<Float16>;
      case DType::bf16: return kOf<BFloat16>;
      case DType::f32: return kOf<float>;
      default: return nullptr;
    }
  }
  /// For an operation on bits, whatever they mean.
  static ElementFunction words(DType type) {
    switch (size_of(type)) {
      case 1: return kOf<uint8_t>;
      case 2: return kOf<uint16_t>;
      case 4: return kOf<uint32_t>;
      default: return kOf<uint64_t>;
    }
  }
  static ElementFunction signed_integers(DType type) {
    switch (type) {
      case DType::i8: return kOf<int8_t>;
      case DType::i16: return kOf<int16_t>;
      case DType::i32: return kOf<int32_t>;
      default: return kOf<int64_t>;
    }
  }
  static ElementFunction integers(DType type) {
    return is_unsigned(type) ? words(type) : signed_integers(type);
  }
  static ElementFunction numbers(DType type) {
    return is_float(type) ? floats(type) : integers(type);
  }
  /// For an operation that is the same on signed and unsigned integers.
  static ElementFunction wrapping(DType type) {
    return is_float(type) ? floats(type) : words(type);
  }
};

}  // namespace npusim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
