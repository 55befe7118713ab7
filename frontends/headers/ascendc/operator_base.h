#pragma once

// The device side of the vendor's operator base library: op_kernel/math_util.h and platform_util.h.

#include "language.h"

namespace Ops::Base {

template <class T>
__NPUSIM_CALL T FloorDiv(T a, T b) {
  return a / b;
}
template <class T>
__NPUSIM_CALL T FloorAlign(T a, T b) {
  return a / b * b;
}
/// It computes in a wider, unsigned type.
template <class T>
__NPUSIM_CALL T CeilDiv(T a, T b) {
  const std::conditional_t<sizeof(T) <= 2, uint32_t, uint64_t> divisor = b;
  return (a + divisor - 1) / divisor;
}
template <class T>
__NPUSIM_CALL T CeilAlign(T a, T b) {
  return CeilDiv(a, b) * b;
}

constexpr uint32_t GetUbBlockSize() { return AscendC::ONE_BLK_SIZE; }
constexpr uint32_t GetVRegSize() { return AscendC::ONE_REPEAT_BYTE_SIZE; }

}  // namespace Ops::Base
