#pragma once

// BANG C's vector calls. Part of bang.h.

#define __BANG_SOURCE const __bang_same<T>*

#define __BANG_UNARY(name, row)                                            \
  template <class T>                                                       \
  __NPUSIM_WRAPPER void __bang_##name(T* to, __BANG_SOURCE a, int count) { \
    __npusim(row " type count", to, a, __BANG_TYPE, count);                \
  }
/// The `hp` forms are more precise on the chip; here both are exact.
#define __BANG_ACTIVE(name, row) \
  __BANG_UNARY(active_##name, row) __BANG_UNARY(active_##name##hp, row)
__BANG_ACTIVE(abs, "vabs")
__BANG_ACTIVE(sign, "vsign")
__BANG_ACTIVE(relu, "vrelu")
__BANG_ACTIVE(exp, "vexp")
__BANG_ACTIVE(exp_less_0, "vexp")
__BANG_ACTIVE(log, "vln")
__BANG_ACTIVE(sqrt, "vsqrt")
__BANG_ACTIVE(rsqrt, "vrsqrt")
__BANG_ACTIVE(recip, "vrec")
__BANG_ACTIVE(recip_greater_1, "vrec")
__BANG_ACTIVE(sigmoid, "vsigmoid")
__BANG_ACTIVE(tanh, "vtanh")
__BANG_ACTIVE(gelu, "vgelu")
__BANG_ACTIVE(sin, "vsin")
__BANG_ACTIVE(cos, "vcos")
__BANG_UNARY(abs, "vabs")
__BANG_UNARY(relu, "vrelu")
__BANG_UNARY(bnot, "vnot")
__BANG_UNARY(max, "vcmax")
__BANG_UNARY(min, "vcmin")
__BANG_UNARY(reduce_sum, "vcgadd")

#define __BANG_TAYLOR(name)                                                                      \
  template <class T>                                                                             \
  __NPUSIM_WRAPPER void __bang_taylor3_##name(T* to, __BANG_SOURCE a, void*, void*, int count) { \
    __bang_active_##name(to, a, count);                                                          \
  }                                                                                              \
  template <class T>                                                                             \
  __NPUSIM_WRAPPER void __bang_taylor4_##name(T* to, __BANG_SOURCE a, void*, void*, int count) { \
    __bang_active_##name(to, a, count);                                                          \
  }
__BANG_TAYLOR(sin)
__BANG_TAYLOR(cos)
__BANG_TAYLOR(tanh)
__BANG_TAYLOR(sigmoid)

#define __BANG_BINARY(name, row)                                                                \
  template <class T>                                                                            \
  __NPUSIM_WRAPPER void __bang_##name(T* to, __BANG_SOURCE a, __BANG_SOURCE b, int count) {     \
    __npusim(row " type count", to, a, b, __BANG_TYPE, count);                                  \
  }                                                                                             \
  template <class T>                                                                            \
  __NPUSIM_WRAPPER void __bang_cycle_##name(T* to, __BANG_SOURCE a, __BANG_SOURCE b, int count, \
                                            int period) {                                       \
    __npusim(row " type count cycle", to, a, b, __BANG_TYPE, count, period);                    \
  }
#define __BANG_WITH_SCALAR(name, row)                                                            \
  template <class T>                                                                             \
  __NPUSIM_WRAPPER void __bang_##name(T* to, __BANG_SOURCE a, __bang_same<T> value, int count) { \
    __npusim(row " type count", to, a, __BANG_BITS(value), __BANG_TYPE, count);                  \
  }
#define __BANG_ALL_FORMS(name, row, ...)                 \
  __BANG_BINARY(name, row __VA_ARGS__)                   \
  __BANG_WITH_SCALAR(name##_scalar, row "s" __VA_ARGS__) \
  __BANG_WITH_SCALAR(name##_const, row "s" __VA_ARGS__)
__BANG_ALL_FORMS(add, "vadd")
__BANG_ALL_FORMS(sub, "vsub")
// The vendor's own integer conversions rely on 0 times anything being +0.
__BANG_ALL_FORMS(mul, "vmul", " clamp=1")
__BANG_ALL_FORMS(eq, "veq")
__BANG_ALL_FORMS(ne, "vne")
__BANG_ALL_FORMS(lt, "vlt")
__BANG_ALL_FORMS(le, "vle")
__BANG_ALL_FORMS(gt, "vgt")
__BANG_ALL_FORMS(ge, "vge")
__BANG_BINARY(add_tz, "vadd rounding=2")
__BANG_BINARY(minequal, "vmin")
__BANG_BINARY(maxequal, "vmax")
__BANG_WITH_SCALAR(mineq_scalar, "vmins")
__BANG_WITH_SCALAR(maxeq_scalar, "vmaxs")
__BANG_BINARY(and, "vboth")
__BANG_BINARY(or, "veither")
__BANG_BINARY(band, "vand")
__BANG_BINARY(bor, "vor")
__BANG_BINARY(bxor, "vxor")

template <class T>
__NPUSIM_WRAPPER void __bang_not(T* to, __BANG_SOURCE a, int count) {
  __bang_eq_scalar(to, a, 0, count);
}
template <class T>
__NPUSIM_WRAPPER void __bang_square(T* to, __BANG_SOURCE a, int count) {
  __bang_mul(to, a, a, count);
}

// Conversions. An integer stands for itself times 2 to the power of `position`.

#define __BANG_CONVERT(name, To, From, mode, sign)                                             \
  __NPUSIM_WRAPPER void __bang_##name(To* to, const From* a, int count, int position = 0) {    \
    __npusim("vconv type source_type rounding count exponent", to, a, __bang_type<To>::number, \
             __bang_type<From>::number, mode, count, sign position);                           \
  }
#define __BANG_NARROW(name, To, From)                    \
  __BANG_CONVERT(name##_rn, To, From, __npusim_even, -)  \
  __BANG_CONVERT(name##_tz, To, From, __npusim_zero, -)  \
  __BANG_CONVERT(name##_dn, To, From, __npusim_floor, -) \
  __BANG_CONVERT(name##_up, To, From, __npusim_ceil, -)
#define __BANG_FIXED_POINT(integer, Integer, Real)                       \
  __BANG_CONVERT(integer##2##Real, Real, Integer, __npusim_even, +)      \
  __BANG_CONVERT(Real##2##integer##_rd, Integer, Real, __npusim_away, -) \
  __BANG_NARROW(Real##2##integer, Integer, Real)
__BANG_CONVERT(half2float, float, half, __npusim_even, +)
__BANG_CONVERT(float2half_rd, half, float, __npusim_floor, -)
__BANG_NARROW(float2half, half, float)
__BANG_FIXED_POINT(int8, int8_t, half)
__BANG_FIXED_POINT(int8, int8_t, float)
__BANG_FIXED_POINT(int16, int16_t, half)
__BANG_FIXED_POINT(int16, int16_t, float)

#define __BANG_TO_INT(Real, suffix, mode)                                                   \
  __NPUSIM_WRAPPER int __##Real##2int_##suffix(Real value) {                                \
    return __npusim_compute("cvt.i32.f32 rounding", __bang_type<float>::bits(value), mode); \
  }
#define __BANG_TO_INTS(Real)              \
  __BANG_TO_INT(Real, rn, __npusim_even)  \
  __BANG_TO_INT(Real, tz, __npusim_zero)  \
  __BANG_TO_INT(Real, dn, __npusim_floor) \
  __BANG_TO_INT(Real, up, __npusim_ceil)
__BANG_TO_INTS(half)
__BANG_TO_INTS(float)
__NPUSIM_WRAPPER float __half2float(half value) { return value; }

// Searches and rearrangements.

/// The result goes to NRAM in the older form, and is returned in the newer.
#define __BANG_SEARCH(name, row)                                             \
  template <class T>                                                         \
  __NPUSIM_WRAPPER void __bang_##name(unsigned* to, const T* a, int count) { \
    __npusim(row " type count", to, a, __BANG_TYPE, count);                  \
  }                                                                          \
  template <class T>                                                         \
  __NPUSIM_WRAPPER unsigned __bang_##name(const T* a, int count) {           \
    unsigned result = 0;                                                     \
    __bang_##name(&result, a, count);                                        \
    __sync_compute();                                                        \
    return result;                                                           \
  }
__BANG_SEARCH(count, "vcount")
__BANG_SEARCH(findfirst1, "vfind_first")
__BANG_SEARCH(findlast1, "vfind_last")

template <class T>
__NPUSIM_WRAPPER void __bang_collect(T* to, __BANG_SOURCE a, __BANG_SOURCE mask, int count) {
  __npusim("vcollect type count", to, 0, a, mask, __BANG_TYPE, count);
}
template <class T>
__NPUSIM_WRAPPER void __bang_select(T* to, __BANG_SOURCE a, __BANG_SOURCE mask, int count) {
  __npusim("vcollect type count", (char*)to + 128, to, a, mask, __BANG_TYPE, count);
}
template <class T>
__NPUSIM_WRAPPER void __bang_transpose(T* to, __BANG_SOURCE a, int height, int width) {
  __npusim("vtranspose2d type rows count", to, a, __BANG_TYPE, height, width);
}

/// Without strides, the windows lie side by side.
#define __BANG_POOL(name, row, scalar)                                                             \
  template <class T>                                                                               \
  __NPUSIM_WRAPPER void __bang_##name(T* to, __BANG_SOURCE a, int channels, int height, int width, \
                                      int window_h, int window_w, int step_w, int step_h) {        \
    __npusim(row " type count image:2 window:2 step:2", to, a, __BANG_BITS(scalar), __BANG_TYPE,   \
             channels, height, width, window_h, window_w, step_h, step_w);                         \
  }                                                                                                \
  template <class T>                                                                               \
  __NPUSIM_WRAPPER void __bang_##name(T* to, __BANG_SOURCE a, int channels, int height, int width, \
                                      int window_h, int window_w) {                                \
    __bang_##name(to, a, channels, height, width, window_h, window_w, window_w, window_h);         \
  }
__BANG_POOL(sumpool, "vpool_sum", 1)
__BANG_POOL(avgpool, "vpool_sum", 1.0F / (window_h * window_w))
__BANG_POOL(maxpool, "vpool_max", 0)
__BANG_POOL(minpool, "vpool_min", 0)
