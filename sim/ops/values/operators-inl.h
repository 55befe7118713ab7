// Operations on vectors that both element-wise rows and structured ones use.

#if defined(NPUSIM_VALUES_OPERATORS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NPUSIM_VALUES_OPERATORS_INL_H
#undef NPUSIM_VALUES_OPERATORS_INL_H
#else
#define NPUSIM_VALUES_OPERATORS_INL_H
#endif

#include "sim/ops/values/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace npusim::HWY_NAMESPACE {

template <class V>
constexpr bool kHoldsFloats = std::is_floating_point_v<hn::TFromV<V>>;

struct Identity {
  static HWY_INLINE auto apply(auto a) { return a; }
};
struct Add {
  static HWY_INLINE auto apply(auto a, auto b) { return a + b; }
};

/// Floats: a NaN if either is one, and a where they are equal, such as zeros of either sign.
struct Smaller {
  template <class V>
  static HWY_INLINE V apply(V a, V b) {
    if constexpr (kHoldsFloats<V>) {
      return hn::IfThenElse(hn::Or(b < a, hn::IsNaN(b)), b, a);
    } else {
      return hn::Min(a, b);
    }
  }
};
struct Larger {
  template <class V>
  static HWY_INLINE V apply(V a, V b) {
    if constexpr (kHoldsFloats<V>) {
      return hn::IfThenElse(hn::Or(b > a, hn::IsNaN(b)), b, a);
    } else {
      return hn::Max(a, b);
    }
  }
};

// Each test gives a mask.
struct Equal {
  static HWY_INLINE auto test(auto a, auto b) { return a == b; }
};
struct Unequal {
  // Highway's != is false for a NaN on some targets.
  static HWY_INLINE auto test(auto a, auto b) { return hn::Not(a == b); }
};
struct Less {
  static HWY_INLINE auto test(auto a, auto b) { return a < b; }
};
struct AtMost {
  template <class V>
  static HWY_INLINE auto test(V a, V b) {
    if constexpr (kHoldsFloats<V>) {
      return a <= b;
    } else {
      return hn::Not(b < a);
    }
  }
};

}  // namespace npusim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
