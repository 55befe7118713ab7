#pragma once

// BANG C. Every .mlu file starts with this header; docs/bang-calls.md is written from it.

// <math.h> would bring C++17's special functions, and glibc's copy of each function for _Float32
// and its kin. They take longer to compile than all the rest.
#define _GLIBCXX_BITS_SPECFUN_H 1
#include <bits/floatn.h>
#undef __HAVE_FLOAT32
#undef __HAVE_FLOAT32X
#undef __HAVE_FLOAT64
#undef __HAVE_FLOAT64X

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
#define __mlu_vector__ __mlu_func__
#define __mlu_device__ __NPUSIM_IN("gdram")
#define __mlu_const__ __NPUSIM_IN("gdram")
#define __mlu_host__
#define __nram__ __NPUSIM_IN("nram")
#define __wram__ __NPUSIM_IN("wram")
#define __mlu_shared__ __NPUSIM_IN("sram")
#define __ldram__ __NPUSIM_IN("ldram")
#define __bang_printf printf

typedef _Float16 half;
typedef __bf16 bfloat16_t;
typedef int8_t int8;
typedef int16_t int16;

/// Starts a call that the MLU270 lacks, or the MLU370 too.
#define __BANG_SINCE(architecture, chip, what) \
  if (__BANG_ARCH__ < architecture)            \
  __NPUSIM_STOP("unsupported", "%s came with the " #chip "\nhint: run with --chip " #chip, what)
#define __BANG_SINCE_370 __BANG_SINCE(300, mlu370, __func__)
#define __BANG_SINCE_590 __BANG_SINCE(500, mlu590, __func__)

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

__NPUSIM_TOPIC("Cores and ordering")

__NPUSIM_DOES("Whether this is the cluster's memory core.")
__NPUSIM_WRAPPER bool __is_mpu() { return coreId == 0x80; }
__NPUSIM_DOES("Whether this is a compute core.")
__NPUSIM_WRAPPER bool __is_ipu() { return coreId != 0x80; }

__NPUSIM_DOES("Waits for all of the core's streams.")
__NPUSIM_WRAPPER void __sync() { __npusim("barrier all"); }
#define __BANG_DRAIN(stream)              \
  __NPUSIM_DOES("Waits for that stream.") \
  __NPUSIM_WRAPPER void __sync_##stream() { __npusim("drain " #stream); }
__BANG_DRAIN(io)
__BANG_DRAIN(move)
__BANG_DRAIN(compute)
__NPUSIM_DOES(
    "Waits for the streams that the first three name. Here all later work waits, not just that of "
    "the streams that the last three name.")
__NPUSIM_WRAPPER void __sync_io_move_compute(bool io = true, bool move = true, bool compute = true,
                                             bool holds_io = true, bool holds_move = true,
                                             bool holds_compute = true) {
  __BANG_SINCE_370;
  if (holds_io || holds_move || holds_compute) {
    io ? __sync_io() : (void)0;
    move ? __sync_move() : (void)0;
    compute ? __sync_compute() : (void)0;
  }
}
#define __BANG_BARRIER(name, who, joins, members) \
  __NPUSIM_DOES("A barrier of " members ".")      \
  __NPUSIM_WRAPPER void name() {                  \
    if (clusterDim != 0 && (joins)) {             \
      __npusim("core_barrier " who);              \
    }                                             \
  }
__BANG_BARRIER(__sync_cluster, "cluster", true, "the cluster's cores")
__BANG_BARRIER(__sync_all, "all", true, "the union's cores")
__BANG_BARRIER(__sync_all_ipu, "compute", !__BANG_ON_MEMORY_CORE, "the union's compute cores")
__BANG_BARRIER(__sync_all_mpu, "helpers", __BANG_ON_MEMORY_CORE, "the union's memory cores")
__BANG_BARRIER(__sync_all_ipu_within_cluster, "cluster_compute", !__BANG_ON_MEMORY_CORE,
               "the cluster's compute cores")
__NPUSIM_DOES("Takes the one lock of the whole chip.")
__NPUSIM_WRAPPER void __bang_lock(int id0, int id1) { __npusim("lock"); }
__NPUSIM_DOES("Releases it.")
__NPUSIM_WRAPPER void __bang_unlock(int id0, int id1) { __npusim("unlock"); }
__NPUSIM_DOES("An `assertion` finding.")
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
__BANG_FLOAT_TYPE(bfloat16_t, __npusim_bf16, uint16_t)
__BANG_FLOAT_TYPE(float, __npusim_f32, uint32_t)
template <class T>
using __bang_same = typename __bang_type<T>::same;
#define __BANG_TYPE __bang_type<T>::number
#define __BANG_BITS(value) __bang_type<T>::bits(value)

/// The unsigned integer of T's size, for operations on bits.
#define __BANG_WORD (2 * __builtin_ctz(sizeof(T)) + 1)
#define __BANG_SOURCE const __bang_same<T>*
#define __BANG_CALL(does) \
  __NPUSIM_DOES(does)     \
  template <class T>      \
  __NPUSIM_WRAPPER

// Each uses those before it. Parts that are compiled only where they are named also list `__bang_`
// or `__`, to which a macro may paste the rest of a name.
// clang-format off
#include <bang_copies.h>
#include <bang_vector.h>
#include <bang_fused.h>
#include <bang_conversions.h>
#include <bang_layouts.h>
#include <bang_matrix.h>
#include <bang_lacking.h>
// clang-format on
