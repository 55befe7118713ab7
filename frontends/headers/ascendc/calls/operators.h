#pragma once

// `d = a + b` and its kin, over the whole of d; a comparison goes over the whole of a.

#include "elementwise.h"
#include "select.h"

namespace AscendC::detail {

template <class D, Op op, class T>
__NPUSIM_CALL void Assign(const LocalTensor<D>& dst, const Expression<op, T>& expression) {
  const auto& [a, b] = expression;
  if constexpr (op == Op::add) {
    Add(dst, a, b, dst.GetSize());
  } else if constexpr (op == Op::sub) {
    Sub(dst, a, b, dst.GetSize());
  } else if constexpr (op == Op::mul) {
    Mul(dst, a, b, dst.GetSize());
  } else if constexpr (op == Op::div) {
    Div(dst, a, b, dst.GetSize());
  } else if constexpr (op == Op::bit_and) {
    And(dst, a, b, dst.GetSize());
  } else if constexpr (op == Op::bit_or) {
    Or(dst, a, b, dst.GetSize());
  } else {
    constexpr CMPMODE kModes[] = {CMPMODE::LT, CMPMODE::GT, CMPMODE::LE,
                                  CMPMODE::GE, CMPMODE::EQ, CMPMODE::NE};
    Compare(dst, a, b, kModes[static_cast<int>(op) - static_cast<int>(Op::lt)], a.GetSize());
  }
}

}  // namespace AscendC::detail
