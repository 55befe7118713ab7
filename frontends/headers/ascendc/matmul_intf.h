#pragma once

// What kernels use of the matrix library's header beside Matmul itself, which npusim lacks.

#include "kernel_operator.h"

namespace AscendC {

template <class T>
__NPUSIM_CALL constexpr T CeilDiv(T a, T b) {
  return b == 0 ? 0 : (a + b - 1) / b;
}
template <class T>
__NPUSIM_CALL constexpr T CeilAlign(T a, T b) {
  return CeilDiv(a, b) * b;
}

}  // namespace AscendC

namespace matmul = AscendC;
