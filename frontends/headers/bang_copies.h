#pragma once

// BANG C's copies, fills and atomics. Part of bang.h.

// clang-format off
#define __BANG_DIRECTIONS(X) \
  X(GDRAM, NRAM) X(NRAM, GDRAM) X(LDRAM, NRAM) X(NRAM, LDRAM) X(GDRAM, WRAM) X(WRAM, GDRAM) \
  X(LDRAM, WRAM) X(WRAM, LDRAM) X(NRAM, NRAM) X(NRAM, WRAM) X(WRAM, NRAM) X(GDRAM, SRAM) \
  X(SRAM, GDRAM) X(LDRAM, SRAM) X(SRAM, LDRAM) X(SRAM, NRAM) X(NRAM, SRAM) X(SRAM, WRAM) \
  X(WRAM, SRAM) X(GDRAM, GDRAM) X(GDRAM, LDRAM) X(LDRAM, GDRAM) X(SRAM, SRAM)
// clang-format on
#define __BANG_NAME(from, to) from##2##to,
#define __BANG_ENDS(from, to) {#from, #to},
typedef enum { __BANG_DIRECTIONS(__BANG_NAME) } mluMemcpyDirection_t;
static const char* const __bang_copy_ends[][2] = {__BANG_DIRECTIONS(__BANG_ENDS)};

/// Whether this core makes the copy. The simulator itself keeps the memory core from NRAM and WRAM.
__NPUSIM_WRAPPER bool __bang_is_mine(void* to, const void* from, mluMemcpyDirection_t direction) {
  if (__builtin_constant_p(direction)) {
    __npusim_expect_memory(from, __bang_copy_ends[direction][0], "source");
    __npusim_expect_memory(to, __bang_copy_ends[direction][1], "destination");
  }
  if (direction == GDRAM2SRAM || direction == SRAM2GDRAM || direction == SRAM2SRAM) {
    return clusterDim == 0 || __BANG_ON_MEMORY_CORE;
  }
  return direction != GDRAM2GDRAM || !__BANG_ON_MEMORY_CORE;
}

__NPUSIM_WRAPPER void __memcpy_async(void* to, const void* from, int bytes,
                                     mluMemcpyDirection_t direction) {
  if (__bang_is_mine(to, from, direction)) {
    __npusim("copy.u8 count", to, from, bytes);
  }
}
__NPUSIM_WRAPPER void __memcpy_async(void* to, const void* from, int bytes,
                                     mluMemcpyDirection_t direction, int to_stride, int from_stride,
                                     int segnum) {
  if (__bang_is_mine(to, from, direction)) {
    __npusim("copy.u8 count bursts pitch:2", to, from, bytes, segnum + 1, to_stride, from_stride);
  }
}
__NPUSIM_WRAPPER void __bang_require_own_cluster(int cluster) {
  if (__BANG_ON_MEMORY_CORE && cluster != clusterId) {
    __NPUSIM_STOP("unsupported", "npusim does not support __memcpy to another cluster's SRAM");
  }
}
__NPUSIM_WRAPPER void __memcpy_async(void* to, const void* from, int bytes,
                                     mluMemcpyDirection_t direction, int cluster) {
  __bang_require_own_cluster(cluster);
  __memcpy_async(to, from, bytes, direction);
}
__NPUSIM_WRAPPER void __memcpy_async(void* to, const void* from, int bytes,
                                     mluMemcpyDirection_t direction, int to_stride, int from_stride,
                                     int segnum, int cluster) {
  __bang_require_own_cluster(cluster);
  __memcpy_async(to, from, bytes, direction, to_stride, from_stride, segnum);
}

/// The vendor's compiler orders a call that is not asynchronous against all other work.
#define __BANG_IN_ORDER(...) (__sync(), __VA_ARGS__, __sync())

template <class... Strides>
__NPUSIM_WRAPPER void __memcpy(void* to, const void* from, int bytes,
                               mluMemcpyDirection_t direction, Strides... strides) {
  __BANG_IN_ORDER(__memcpy_async(to, from, bytes, direction, strides...));
}

/// The destination gives the type or, if it is a `void*`, the value does.
#define __BANG_FILL(name, ...)                                                  \
  template <class T>                                                            \
  __NPUSIM_WRAPPER void name(T* to, int count, __bang_same<T> value) {          \
    __VA_ARGS__;                                                                \
  }                                                                             \
  template <class T, class Void, class = decltype(__bang_only_void((Void**)0))> \
  __NPUSIM_WRAPPER void name(Void* to, int count, T value) {                    \
    name((T*)to, count, value);                                                 \
  }
void __bang_only_void(void**);
template <>
struct __bang_type<void> {};
#define __BANG_FILL_BY_DMA \
  __BANG_IN_ORDER(__npusim("fill type count", to, __BANG_BITS(value), __BANG_TYPE, count))
__BANG_FILL(__nramset, __npusim("vdup type count", to, __BANG_BITS(value), __BANG_TYPE, count))
__BANG_FILL(__gdramset, if (!__BANG_ON_MEMORY_CORE) __BANG_FILL_BY_DMA)
__BANG_FILL(__sramset, __BANG_FILL_BY_DMA)
__BANG_FILL(__ldramset, __BANG_FILL_BY_DMA)
#define __nramset_half __nramset
#define __nramset_float __nramset
#define __nramset_int __nramset
#define __nramset_unsigned_int __nramset
#define __nramset_short __nramset
#define __nramset_unsigned_short __nramset

template <class T>
struct __bang_if_double {};
template <>
struct __bang_if_double<double> {
  typedef void type;
};
/// Here the value gives the type, whatever the destination's. A double fits either float type.
template <class T>
__NPUSIM_WRAPPER void __bang_write_value(void* to, int count, T value) {
  __nramset((T*)to, count, value);
}
__NPUSIM_WRAPPER void __bang_write_value(void* to, int count, double value) {
  __nramset((float*)to, count, value);
}
template <class T, class = typename __bang_if_double<T>::type>
__NPUSIM_WRAPPER void __bang_write_value(half* to, int count, T value) {
  __nramset(to, count, value);
}
template <class T>
__NPUSIM_WRAPPER void __bang_write_zero(T* to, int count) {
  __nramset(to, count, 0);
}

template <class T>
__NPUSIM_WRAPPER void __bang_atomic_add(T* old, __bang_same<T>* target, const T* values,
                                        int count) {
  __BANG_IN_ORDER(__npusim("atomic_add type count", old, target, values, __BANG_TYPE, count));
}
template <class T>
__NPUSIM_WRAPPER void __bang_atomic_add(T* old, __bang_same<T>* target, __bang_same<T> value,
                                        int count = 1) {
  __BANG_IN_ORDER(
      __npusim("atomic_adds type count", old, target, __BANG_BITS(value), __BANG_TYPE, count));
}
template <class T>
__NPUSIM_WRAPPER void __bang_atomic_reduce_add(T* target, const __bang_same<T>* values, int count) {
  __BANG_IN_ORDER(__npusim("copy type count atomic", target, values, __BANG_TYPE, count, 1));
}
