#pragma once

// BANG C's copies, fills and atomics. Part of bang.h.

// clang-format off
#define __BANG_DIRECTIONS(X) \
  X(GDRAM, NRAM) X(NRAM, GDRAM) X(LDRAM, NRAM) X(NRAM, LDRAM) X(GDRAM, WRAM) X(WRAM, GDRAM) \
  X(LDRAM, WRAM) X(WRAM, LDRAM) X(NRAM, NRAM) X(NRAM, WRAM) X(WRAM, NRAM) X(GDRAM, SRAM) \
  X(SRAM, GDRAM) X(LDRAM, SRAM) X(SRAM, LDRAM) X(SRAM, NRAM) X(NRAM, SRAM) X(SRAM, WRAM) \
  X(WRAM, SRAM) X(GDRAM, GDRAM) X(GDRAM, LDRAM) X(LDRAM, GDRAM) X(LDRAM, LDRAM) X(SRAM, SRAM)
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

__NPUSIM_WRAPPER void __bang_require_own_cluster(int cluster) {
  if (__BANG_ON_MEMORY_CORE && cluster != clusterId) {
    __NPUSIM_STOP("unsupported", "npusim does not support __memcpy to another cluster's SRAM");
  }
}

/// The vendor's compiler orders a call that is not asynchronous against all other work.
#define __BANG_IN_ORDER(...) (__sync(), __VA_ARGS__, __sync())

__NPUSIM_TOPIC("Copies")

#define __BANG_COPY(does, ...)                                                \
  __NPUSIM_DOES(does)                                                         \
  __NPUSIM_WRAPPER void __memcpy_async(void* to, const void* from, int bytes, \
                                       mluMemcpyDirection_t direction, ##__VA_ARGS__)
__BANG_COPY("Copies one run of bytes.") {
  if (__bang_is_mine(to, from, direction)) {
    __npusim("copy.u8 count", to, from, bytes);
  }
}
__BANG_COPY("Copies `segnum + 1` runs. Strides are in bytes.", int to_stride, int from_stride,
            int segnum) {
  if (__bang_is_mine(to, from, direction)) {
    __npusim("copy.u8 count bursts pitch:2", to, from, bytes, segnum + 1, to_stride, from_stride);
  }
}
__BANG_COPY(
    "Copies runs in two nested loops on each side: the inner has `segnum1 + 1` turns of `stride0`, "
    "the outer `segnum2 + 1` of `stride1`.",
    int to_stride0, int to_segnum1, int to_stride1, int to_segnum2, int from_stride0,
    int from_segnum1, int from_stride1, int from_segnum2) {
  __BANG_SINCE(300, mlu370, "__memcpy in three dimensions");
  if (!__bang_is_mine(to, from, direction)) {
    return;
  }
  const int to_runs = to_segnum1 + 1, from_runs = from_segnum1 + 1;
  const int runs = to_runs * (to_segnum2 + 1);
  if (runs != from_runs * (from_segnum2 + 1)) {
    __NPUSIM_STOP("operand-range", "the copy writes %d runs, but reads %d", runs,
                  from_runs * (from_segnum2 + 1));
  }
  if (to_runs == from_runs) {
    return __npusim("copy.u8 count bursts pitch:2 planes plane_pitch:2", to, from, bytes, to_runs,
                    to_stride0, from_stride0, to_segnum2 + 1, to_stride1, from_stride1);
  }
  for (int i = 0; i < runs; ++i) {
    __npusim("copy.u8 count", (char*)to + i % to_runs * to_stride0 + i / to_runs * to_stride1,
             (const char*)from + i % from_runs * from_stride0 + i / from_runs * from_stride1,
             bytes);
  }
}
__BANG_COPY("From SRAM to SRAM. Another cluster's is an `unsupported` finding.", int cluster) {
  __bang_require_own_cluster(cluster);
  __memcpy_async(to, from, bytes, direction);
}
__BANG_COPY("From SRAM to SRAM. Another cluster's is an `unsupported` finding.", int to_stride,
            int from_stride, int segnum, int cluster) {
  __bang_require_own_cluster(cluster);
  __memcpy_async(to, from, bytes, direction, to_stride, from_stride, segnum);
}
__NPUSIM_DOES("Any form of `__memcpy_async`, after and before all other work of the core.")
template <class... Strides>
__NPUSIM_WRAPPER void __memcpy(void* to, const void* from, int bytes,
                               mluMemcpyDirection_t direction, Strides... strides) {
  __BANG_IN_ORDER(__memcpy_async(to, from, bytes, direction, strides...));
}

#define __BANG_INDEXED(name, does)                                                                \
  __NPUSIM_DOES(does " With a mask, only if its bit i is 1.")                                     \
  __NPUSIM_WRAPPER void __##name##_async(void* to, const void* from, const unsigned* offsets,     \
                                         const void* mask, int bytes,                             \
                                         mluMemcpyDirection_t direction, int stride, int count) { \
    __BANG_SINCE_590;                                                                             \
    if (__bang_is_mine(to, from, direction)) {                                                    \
      __npusim(#name "_bursts.u8 count bursts pitch", to, from, offsets, mask, bytes, count,      \
               stride);                                                                           \
    }                                                                                             \
  }                                                                                               \
  __NPUSIM_DOES(does " With a mask, only if its bit i is 1.")                                     \
  __NPUSIM_WRAPPER void __##name##_async(void* to, const void* from, const unsigned* offsets,     \
                                         int bytes, mluMemcpyDirection_t direction, int stride,   \
                                         int count) {                                             \
    __BANG_SINCE_590;                                                                             \
    __##name##_async(to, from, offsets, nullptr, bytes, direction, stride, count);                \
  }                                                                                               \
  __NPUSIM_DOES("Either form of `__" #name "_async`, after and before all other work.")           \
  template <class... Rest>                                                                        \
  __NPUSIM_WRAPPER void __##name(void* to, const void* from, const unsigned* offsets,             \
                                 Rest... rest) {                                                  \
    __BANG_SINCE_590;                                                                             \
    __BANG_IN_ORDER(__##name##_async(to, from, offsets, rest...));                                \
  }
__BANG_INDEXED(gather, "Run i goes from `from + offsets[i]` to `to + i * stride`, in bytes.")
__BANG_INDEXED(scatter, "Run i goes from `from + i * stride` to `to + offsets[i]`, in bytes.")
__NPUSIM_DOES("`__gather_async` from GDRAM to NRAM.")
__NPUSIM_WRAPPER void __bang_gather_async(void* to, const void* from, const unsigned* offsets,
                                          const void* mask, int bytes, int stride, int count) {
  __BANG_SINCE_590;
  __gather_async(to, from, offsets, mask, bytes, GDRAM2NRAM, stride, count);
}
__NPUSIM_DOES("Writes run i of the source `repeats[i]` times, one after another.")
__NPUSIM_WRAPPER void __extension(void* to, const void* from, const uint8_t* repeats, int bytes,
                                  mluMemcpyDirection_t direction, int count) {
  __BANG_SINCE_590;
  __sync();
  for (int i = 0, done = 0; i < count && !__BANG_ON_MEMORY_CORE; done += repeats[i++]) {
    __memcpy_async((char*)to + done * bytes, (const char*)from + i * bytes, bytes, direction, bytes,
                   0, repeats[i] - 1);
  }
  __sync();
}

__NPUSIM_TOPIC("Scalar accesses")

#define __BANG_MEMORY(name, memory)                             \
  __NPUSIM_DOES("Whether the address is in that memory.")       \
  __NPUSIM_WRAPPER bool __is_##name(const void* address) {      \
    return __npusim_compute("in_memory " memory, address) != 0; \
  }
__BANG_MEMORY(nram, "nram")
__BANG_MEMORY(wram, "wram")
__BANG_MEMORY(sram, "sram")
__BANG_MEMORY(dram, "gm")
#define __BANG_ACCESSES(memory)                                             \
  __BANG_CALL("`*from`") T __load_##memory(const T* from) { return *from; } \
  __BANG_CALL("`*to = value`") void __store_##memory(T* to, __bang_same<T> value) { *to = value; }
__BANG_ACCESSES(nram)
__BANG_ACCESSES(sram)
__BANG_ACCESSES(gdram)

__NPUSIM_TOPIC("Fills")

#define __BANG_FILL(name, does, ...)                                                 \
  __BANG_CALL("`to[i] = value`, " does " With a `void*`, the value gives the type.") \
  void name(T* to, int count, __bang_same<T> value) { __VA_ARGS__; }                 \
  template <class T, class Void, class = decltype(__bang_only_void((Void**)0))>      \
  __NPUSIM_WRAPPER void name(Void* to, int count, T value) {                         \
    name((T*)to, count, value);                                                      \
  }
void __bang_only_void(void**);
template <>
struct __bang_type<void> {};
#define __BANG_FILL_BY_DMA \
  __BANG_IN_ORDER(__npusim("fill type count", to, __BANG_BITS(value), __BANG_TYPE, count))
__BANG_FILL(__nramset, "on the compute stream; also `__nramset_half`, `_float`, `_int` and so on.",
            __npusim("vdup type count", to, __BANG_BITS(value), __BANG_TYPE, count))
__BANG_FILL(__gdramset, "as a copy.", if (!__BANG_ON_MEMORY_CORE) __BANG_FILL_BY_DMA)
__BANG_FILL(__sramset, "as a copy.", __BANG_FILL_BY_DMA)
__BANG_FILL(__ldramset, "as a copy.", __BANG_FILL_BY_DMA)
#define __nramset_half __nramset
#define __nramset_float __nramset
#define __nramset_int __nramset
#define __nramset_unsigned_int __nramset
#define __nramset_short __nramset
#define __nramset_unsigned_short __nramset

__BANG_CALL(
    "Fills `segnum + 1` runs, `stride` bytes apart, on the move stream. The value gives the type.")
void __nramset_async(void* to, int count, T value, int stride = 0, int segnum = 0) {
  __BANG_SINCE_370;
  __npusim("fill type count bursts pitch", to, __BANG_BITS(value), __BANG_TYPE, count, segnum + 1,
           stride);
}
__BANG_CALL("`__nramset_async`, after and before all other work.")
void __memset_nram(void* to, int count, T value, int stride = 0, int segnum = 0) {
  __BANG_SINCE_370;
  __BANG_IN_ORDER(__nramset_async(to, count, value, stride, segnum));
}

template <class T>
struct __bang_if_double {};
template <>
struct __bang_if_double<double> {
  typedef void type;
};
__BANG_CALL(
    "`to[i] = value`. The value gives the type; a `double` fills a `half*` with halves, and others "
    "with floats.")
void __bang_write_value(void* to, int count, T value) { __nramset((T*)to, count, value); }
__NPUSIM_WRAPPER void __bang_write_value(void* to, int count, double value) {
  __nramset((float*)to, count, value);
}
template <class T, class = typename __bang_if_double<T>::type>
__NPUSIM_WRAPPER void __bang_write_value(half* to, int count, T value) {
  __nramset(to, count, value);
}
__BANG_CALL("`to[i] = 0`") void __bang_write_zero(T* to, int count) { __nramset(to, count, 0); }

__NPUSIM_TOPIC("Atomics")

__BANG_CALL("`old[i] = target[i]; target[i] += values[i]`, in GDRAM.")
void __bang_atomic_add(T* old, __bang_same<T>* target, const T* values, int count) {
  __BANG_IN_ORDER(__npusim("atomic_add type count", old, target, values, __BANG_TYPE, count));
}
__BANG_CALL("The same with one value.")
void __bang_atomic_add(T* old, __bang_same<T>* target, __bang_same<T> value, int count = 1) {
  __BANG_IN_ORDER(
      __npusim("atomic_adds type count", old, target, __BANG_BITS(value), __BANG_TYPE, count));
}
static __nram__ long __bang_atomic_value;
#define __BANG_ATOMIC(name, mode)                                                                  \
  __BANG_CALL("Combines `values[i]` into `target[i]`, in GDRAM.")                                  \
  void __bang_atomic_reduce_##name(T* target, __BANG_SOURCE values, int count) {                   \
    __BANG_IN_ORDER(__npusim("copy type count atomic", target, values, __BANG_TYPE, count, mode)); \
  }                                                                                                \
  __BANG_CALL("The same with one value.")                                                          \
  void __bang_atomic_reduce_##name(T* target, __bang_same<T> value, int count = 1) {               \
    __nramset((T*)&__bang_atomic_value, 1, value);                                                 \
    __BANG_IN_ORDER(__npusim("copy type count=1 atomic bursts pitch:2", target,                    \
                             &__bang_atomic_value, __BANG_TYPE, mode, count, sizeof(T), 0));       \
  }                                                                                                \
  __BANG_CALL("The same for `segnum1 + 1` runs, `segnum2 + 1` times. Strides are in bytes.")       \
  void __bang_atomic_reduce_##name(T* target, __BANG_SOURCE values, int count, int segnum1,        \
                                   int segnum2, int to_stride1, int to_stride2, int from_stride1,  \
                                   int from_stride2) {                                             \
    __BANG_SINCE_590;                                                                              \
    __BANG_IN_ORDER(__npusim("copy type count atomic bursts pitch:2 planes plane_pitch:2", target, \
                             values, __BANG_TYPE, count, mode, segnum1 + 1, to_stride1,            \
                             from_stride1, segnum2 + 1, to_stride2, from_stride2));                \
  }
__BANG_ATOMIC(add, 1)
__BANG_ATOMIC(max, 2)
__BANG_ATOMIC(min, 3)
