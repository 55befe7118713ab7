#pragma once

// BANG C for the MLU270. Every .mlu file starts with this header; docs/bang.md lists the calls.

#define __BANG_ARCH__ 270
#define __MLU_NRAM_SIZE__ 512
#define __MLU_WRAM_SIZE__ 1024
#define __MLU_SRAM_SIZE__ 2048

#include <assert.h>
#include <cnrt.h>
#include <math.h>
#include <npusim_isa.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>

#define __mlu_entry__ __NPUSIM_KERNEL
#define __mlu_global__ __NPUSIM_KERNEL
#define __mlu_func__ inline __attribute__((always_inline))
#define __mlu_device__ __NPUSIM_IN("gdram")
#define __mlu_const__ __NPUSIM_IN("gdram")
#define __mlu_host__
#define __nram__ __NPUSIM_IN("nram")
#define __wram__ __NPUSIM_IN("wram")
#define __mlu_shared__ __NPUSIM_IN("sram")
#define __ldram__ __NPUSIM_IN("ldram")
#define __bang_printf printf

typedef _Float16 half;
typedef int8_t int8;
typedef int16_t int16;

// Tasks and cores.

#define __BANG_LAUNCH_VALUE(name) \
  extern "C" unsigned __npusim_argument___##name() __attribute__((nothrow, const));
__BANG_LAUNCH_VALUE(grid_x)
__BANG_LAUNCH_VALUE(grid_y)
__BANG_LAUNCH_VALUE(cluster_count)
__BANG_LAUNCH_VALUE(cluster_cores)

/// The compiler replaces each use of the variable by a call to the function.
#define __BANG_VARIABLE(name, value)                                                               \
  extern const int name;                                                                           \
  extern "C" inline __attribute__((always_inline, nodebug, used)) int __npusim_variable_##name() { \
    return value;                                                                                  \
  }
#define __BANG_ON_MEMORY_CORE (__npusim_compute("special is_helper") != 0)
__BANG_VARIABLE(taskId, __npusim_compute("special.i32 block_id"))
__BANG_VARIABLE(taskDim, __npusim_compute("special.i32 block_count"))
__BANG_VARIABLE(taskDimX, __npusim_argument___grid_x())
__BANG_VARIABLE(taskDimY, __npusim_argument___grid_y())
__BANG_VARIABLE(taskDimZ, taskDim / (taskDimX * taskDimY))
__BANG_VARIABLE(taskIdX, taskId % taskDimX)
__BANG_VARIABLE(taskIdY, taskId / taskDimX % taskDimY)
__BANG_VARIABLE(taskIdZ, taskId / (taskDimX * taskDimY))
__BANG_VARIABLE(clusterDim, __npusim_argument___cluster_count())
__BANG_VARIABLE(coreDim, __npusim_argument___cluster_cores())
// Cores and clusters come in powers of two.
__BANG_VARIABLE(clusterId, clusterDim == 0 ? 0 : (taskId / coreDim) & (clusterDim - 1))
__BANG_VARIABLE(coreId, __BANG_ON_MEMORY_CORE ? 0x80 : taskId&(coreDim - 1))

__NPUSIM_WRAPPER bool __is_mpu() { return coreId == 0x80; }
__NPUSIM_WRAPPER bool __is_ipu() { return coreId != 0x80; }

// Ordering.

__NPUSIM_WRAPPER void __sync() { __npusim("barrier all"); }
__NPUSIM_WRAPPER void __sync_io() { __npusim("drain io"); }
__NPUSIM_WRAPPER void __sync_move() { __npusim("drain move"); }
__NPUSIM_WRAPPER void __sync_compute() { __npusim("drain compute"); }
#define __BANG_BARRIER(name, who)    \
  __NPUSIM_WRAPPER void name() {     \
    if (clusterDim != 0) {           \
      __npusim("core_barrier " who); \
    }                                \
  }
__BANG_BARRIER(__sync_cluster, "cluster")
__BANG_BARRIER(__sync_all, "all")
__NPUSIM_WRAPPER void __sync_all_ipu() {
  if (clusterDim != 0 && !__BANG_ON_MEMORY_CORE) {
    __npusim("core_barrier compute");
  }
}
__NPUSIM_WRAPPER void __bang_lock(int, int) { __npusim("lock"); }
__NPUSIM_WRAPPER void __bang_unlock(int, int) { __npusim("unlock"); }
__NPUSIM_WRAPPER void __abort() { __NPUSIM_STOP("assertion", "the kernel called __abort"); }

// Types.

template <class T>
struct __bang_type {
  static constexpr int number = 2 * __builtin_ctz(sizeof(T)) + (T(-1) > T(0));
  /// T, where a parameter should take no part in deducing it.
  typedef T same;
  static __attribute__((always_inline, nodebug)) long long bits(T value) { return value; }
};
#define __BANG_FLOAT_TYPE(T, code, Bits)                                    \
  template <>                                                               \
  struct __bang_type<T> {                                                   \
    static constexpr int number = code;                                     \
    typedef T same;                                                         \
    static __attribute__((always_inline, nodebug)) unsigned bits(T value) { \
      return __builtin_bit_cast(Bits, value);                               \
    }                                                                       \
  };
__BANG_FLOAT_TYPE(half, __npusim_f16, uint16_t)
__BANG_FLOAT_TYPE(float, __npusim_f32, uint32_t)
template <class T>
using __bang_same = typename __bang_type<T>::same;
#define __BANG_TYPE __bang_type<T>::number
#define __BANG_BITS(value) __bang_type<T>::bits(value)

#include <bang_copies.h>
#include <bang_lacking.h>
#include <bang_vector.h>
// It uses a macro of the one above.
#include <bang_matrix.h>
