// Element-wise operations on bits, and comparisons that give the numbers 1 and 0.

// clang-format off
#include "sim/ops/values/targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sim/ops/values/logic.cpp"
#include <hwy/foreach_target.h>
// clang-format on

#include "sim/ops/elementwise.h"
#include "sim/ops/values/map-inl.h"
#include "sim/ops/values/operators-inl.h"

HWY_BEFORE_NAMESPACE();
namespace npusim::HWY_NAMESPACE {
namespace {

struct BitAnd {
  static HWY_INLINE auto apply(auto a, auto b) { return hn::And(a, b); }
};
struct BitOr {
  static HWY_INLINE auto apply(auto a, auto b) { return hn::Or(a, b); }
};
struct BitXor {
  static HWY_INLINE auto apply(auto a, auto b) { return hn::Xor(a, b); }
};
struct BitNot {
  static HWY_INLINE auto apply(auto a) { return hn::Not(a); }
};

/// A negative distance counts as one past the width.
template <bool kLeft>
struct Shift {
  uint64_t distance;

  explicit Shift(const Operation& operation)
      : distance(operation.operands[2] & (~uint64_t{0} >> (64 - 8 * size_of(operation.type)))) {}

  template <class V>
  HWY_INLINE V apply(V a) const {
    constexpr uint64_t kLastBit = 8 * sizeof(hn::TFromV<V>) - 1;
    if (distance > kLastBit && std::is_unsigned_v<hn::TFromV<V>>) {
      return splat<V>(0);
    }
    const auto bits = static_cast<int>(std::min(distance, kLastBit));
    return kLeft ? hn::ShiftLeftSame(a, bits) : hn::ShiftRightSame(a, bits);
  }
};

struct Both {
  template <class V>
  static HWY_INLINE auto test(V a, V b) {
    return hn::Not(hn::Or(a == splat<V>(0), b == splat<V>(0)));
  }
};
struct Either {
  template <class V>
  static HWY_INLINE auto test(V a, V b) {
    return hn::Not(hn::And(a == splat<V>(0), b == splat<V>(0)));
  }
};

template <class Test>
struct OneIf {
  static constexpr bool kBounded = true;

  template <class V>
  static HWY_INLINE V apply(V a, V b) {
    return hn::IfThenElseZero(Test::test(a, b), splat<V>(1));
  }
};

ElementFunction find(const Operation& operation) {
  const DType type = operation.type;
  switch (operation.opcode) {
    case Opcode::vand: return Uniform<BitAnd, A, B>::words(type);
    case Opcode::vor: return Uniform<BitOr, A, B>::words(type);
    case Opcode::vxor: return Uniform<BitXor, A, B>::words(type);
    case Opcode::vnot: return Uniform<BitNot, A>::words(type);
    case Opcode::vshl: return Uniform<Shift<true>, A>::words(type);
    case Opcode::vshr: return Uniform<Shift<false>, A>::integers(type);
    case Opcode::vboth: return Uniform<OneIf<Both>, A, B>::wrapping(type);
    case Opcode::veither: return Uniform<OneIf<Either>, A, B>::wrapping(type);
    case Opcode::veq: return Uniform<OneIf<Equal>, A, B>::wrapping(type);
    case Opcode::vne: return Uniform<OneIf<Unequal>, A, B>::wrapping(type);
    case Opcode::vlt: return Uniform<OneIf<Less>, A, B>::numbers(type);
    case Opcode::vle: return Uniform<OneIf<AtMost>, A, B>::numbers(type);
    case Opcode::vgt: return Uniform<OneIf<Less>, B, A>::numbers(type);
    case Opcode::vge: return Uniform<OneIf<AtMost>, B, A>::numbers(type);
    case Opcode::veqs: return Uniform<OneIf<Equal>, A, Scalar>::wrapping(type);
    case Opcode::vnes: return Uniform<OneIf<Unequal>, A, Scalar>::wrapping(type);
    case Opcode::vlts: return Uniform<OneIf<Less>, A, Scalar>::numbers(type);
    case Opcode::vles: return Uniform<OneIf<AtMost>, A, Scalar>::numbers(type);
    case Opcode::vgts: return Uniform<OneIf<Less>, Scalar, A>::numbers(type);
    case Opcode::vges: return Uniform<OneIf<AtMost>, Scalar, A>::numbers(type);
    default: return nullptr;
  }
}

}  // namespace
}  // namespace npusim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace npusim {

const OperationFamily families::kLogic =
    elementwise_family([](const Operation& operation) { return NPUSIM_DISPATCH(find)(operation); });

}  // namespace npusim
#endif
