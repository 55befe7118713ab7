#pragma once

// BANG C's element-wise calls. Part of bang.h. `since` is empty, or says which chips have the call.

__NPUSIM_TOPIC("Element-wise, of one source")

#define __BANG_UNARY(name, row, does, since)                                \
  __BANG_CALL(does) void __bang_##name(T* to, __BANG_SOURCE a, int count) { \
    since;                                                                  \
    __npusim(row " type count", to, a, __BANG_TYPE, count);                 \
  }
#define __BANG_PLAIN "`to[i]` is that function of `a[i]`."
__BANG_UNARY(abs, "vabs", __BANG_PLAIN, )
__BANG_UNARY(relu, "vrelu", __BANG_PLAIN, )
__BANG_UNARY(floor, "vround rounding=3", __BANG_PLAIN, __BANG_SINCE_370)
__BANG_UNARY(ceil, "vround rounding=4", __BANG_PLAIN, __BANG_SINCE_370)
__BANG_UNARY(sqrt, "vsqrt", __BANG_PLAIN, __BANG_SINCE_370)
__BANG_UNARY(rsqrt, "vrsqrt", __BANG_PLAIN, __BANG_SINCE_370)
__BANG_UNARY(recip, "vrec", __BANG_PLAIN, __BANG_SINCE_370)
__BANG_UNARY(sin, "vsin", __BANG_PLAIN, __BANG_SINCE_370)
__BANG_UNARY(cos, "vcos", __BANG_PLAIN, __BANG_SINCE_370)
__BANG_UNARY(pow2, "vexp2", "2 to the power `a[i]`.", __BANG_SINCE_370)
__BANG_UNARY(log2, "vlog2", "The logarithm of `a[i]`, to the base 2 under both names.",
             __BANG_SINCE_370)
__BANG_UNARY(log, "vlog2", "The logarithm of `a[i]`, to the base 2 under both names.",
             __BANG_SINCE_370)
__BANG_CALL("`~a[i]`") void __bang_bnot(T* to, __BANG_SOURCE a, int count) {
  __npusim("vnot type count", to, a, __BANG_WORD, count);
}
__BANG_CALL("1 if `a[i] == 0`, else 0.") void __bang_not(T* to, __BANG_SOURCE a, int count) {
  __npusim("veqs type count", to, a, 0, __BANG_TYPE, count);
}

#ifndef __NPUSIM_UNNAMED /* __bang_ __bang_active* __bang_taylor* */
#define __BANG_APPROXIMATE \
  "[An estimate](numbers.md#estimates-on-the-mlu) of that function of `a[i]`; `log` is natural."
#define __BANG_ESTIMATE(name, row, bits, largest)                                         \
  __BANG_CALL(__BANG_APPROXIMATE) void __bang_##name(T* to, __BANG_SOURCE a, int count) { \
    __npusim(row " type count activation:2", to, a, __BANG_TYPE, count, bits, largest);   \
  }
#define __BANG_ACTIVE(name, row, largest)         \
  __BANG_ESTIMATE(active_##name, row, 9, largest) \
  __BANG_ESTIMATE(active_##name##hp, row, 12, largest)
#define __BANG_EXACT(name, row)                    \
  __BANG_UNARY(active_##name, row, __BANG_PLAIN, ) \
  __BANG_UNARY(active_##name##hp, row, __BANG_PLAIN, )
__BANG_EXACT(abs, "vabs")
__BANG_EXACT(sign, "vsign")
__BANG_EXACT(relu, "vrelu")
__BANG_ACTIVE(exp, "vexp", 0)
__BANG_ACTIVE(exp_less_0, "vexp", 0)
__BANG_ACTIVE(pow2, "vexp2", 0)
__BANG_ACTIVE(log, "vln", 0)
__BANG_ACTIVE(sqrt, "vsqrt", 0)
__BANG_ACTIVE(rsqrt, "vrsqrt", 0)
__BANG_ACTIVE(recip, "vrec", __BANG_ARCH__ < 300 ? 2000000 : 0)
__BANG_ACTIVE(recip_greater_1, "vrec", __BANG_ARCH__ < 300 ? 2000000 : 0)
__BANG_ACTIVE(sigmoid, "vsigmoid", 0)
__BANG_ACTIVE(tanh, "vtanh", 0)
__BANG_ACTIVE(gelu, "vgelu", 0)
__BANG_ACTIVE(sin, "vsin", 0)
__BANG_ACTIVE(cos, "vcos", 0)

#define __BANG_SERIES(terms, name)                                                     \
  __BANG_CALL(__BANG_APPROXIMATE " The work areas are left undefined.")                \
  void __bang_taylor##terms##_##name(T* to, __BANG_SOURCE a, void* work1, void* work2, \
                                     int count) {                                      \
    __bang_active_##name##hp(to, a, count);                                            \
    __npusim("forget", work1, work1 == to ? 0 : count * sizeof(T));                    \
    __npusim("forget", work2, work2 == to ? 0 : count * sizeof(T));                    \
  }
#define __BANG_TAYLOR(name) __BANG_SERIES(3, name) __BANG_SERIES(4, name)
__BANG_TAYLOR(sin)
__BANG_TAYLOR(cos)
__BANG_TAYLOR(tanh)
__BANG_TAYLOR(sigmoid)
#endif

__NPUSIM_TOPIC("Element-wise, of two sources")

#define __BANG_BINARY(name, row, type, does, since)                                          \
  __BANG_CALL(does) void __bang_##name(T* to, __BANG_SOURCE a, __BANG_SOURCE b, int count) { \
    since;                                                                                   \
    __npusim(row " type count", to, a, b, type, count);                                      \
  }
#define __BANG_CYCLIC(name, row, type, does)                                                 \
  __BANG_BINARY(name, row, type, does, )                                                     \
  __BANG_CALL("As without `cycle_`, with `b[i % period]`. The period divides the count.")    \
  void __bang_cycle_##name(T* to, __BANG_SOURCE a, __BANG_SOURCE b, int count, int period) { \
    __npusim(row " type count cycle", to, a, b, type, count, period);                        \
  }
#define __BANG_WITH_SCALAR(name, row, type, does, since)                                          \
  __BANG_CALL(does) void __bang_##name(T* to, __BANG_SOURCE a, __bang_same<T> value, int count) { \
    since;                                                                                        \
    __npusim(row " type count", to, a, __BANG_BITS(value), type, count);                          \
  }
#define __BANG_FOR_B "As the call of two sources, with `value` for each `b[i]`."
#define __BANG_ALL_FORMS(name, row, does, ...)                                        \
  __BANG_CYCLIC(name, row __VA_ARGS__, __BANG_TYPE, does)                             \
  __BANG_WITH_SCALAR(name##_scalar, row "s" __VA_ARGS__, __BANG_TYPE, __BANG_FOR_B, ) \
  __BANG_WITH_SCALAR(name##_const, row "s" __VA_ARGS__, __BANG_TYPE, __BANG_FOR_B, )
#define __BANG_ARITHMETIC "`a[i]` plus, minus or times `b[i]`. Integers wrap."
#define __BANG_COMPARISON "1 if the comparison of `a[i]` with `b[i]` holds, else 0, as a `T`."
__BANG_ALL_FORMS(add, "vadd", __BANG_ARITHMETIC)
__BANG_ALL_FORMS(sub, "vsub", __BANG_ARITHMETIC)
#if __BANG_ARCH__ < 300
// The vendor's own integer conversions rely on 0 times anything being +0.
__BANG_ALL_FORMS(mul, "vmul", __BANG_ARITHMETIC, " clamp=1")
#else
__BANG_ALL_FORMS(mul, "vmul", __BANG_ARITHMETIC)
#endif
__BANG_ALL_FORMS(eq, "veq", __BANG_COMPARISON)
__BANG_ALL_FORMS(ne, "vne", __BANG_COMPARISON)
__BANG_ALL_FORMS(lt, "vlt", __BANG_COMPARISON)
__BANG_ALL_FORMS(le, "vle", __BANG_COMPARISON)
__BANG_ALL_FORMS(gt, "vgt", __BANG_COMPARISON)
__BANG_ALL_FORMS(ge, "vge", __BANG_COMPARISON)
__BANG_CYCLIC(add_tz, "vadd rounding=2", __BANG_TYPE, "`a[i] + b[i]`, rounded toward zero.")
__BANG_CALL("`a[i] * a[i]`") void __bang_square(T* to, __BANG_SOURCE a, int count) {
  __bang_mul(to, a, a, count);
}

#define __BANG_DIVISION(name, does)                                   \
  __BANG_BINARY(name, "v" #name, __BANG_TYPE, does, __BANG_SINCE_590) \
  __BANG_WITH_SCALAR(name, "v" #name "s", __BANG_TYPE, does, __BANG_SINCE_590)
__BANG_DIVISION(div, "`a[i] / b[i]`, or by `value`. Integers truncate.")
__BANG_DIVISION(rem, "The remainder of that, with the sign of `a[i]`.")

#define __BANG_EXTREME "The smaller or larger of `a[i]` and `b[i]`; a NaN if either is one."
#define __BANG_NUMBER "The smaller or larger, and a number rather than a NaN."
__BANG_CYCLIC(minequal, "vmin", __BANG_TYPE, __BANG_EXTREME)
__BANG_CYCLIC(maxequal, "vmax", __BANG_TYPE, __BANG_EXTREME)
__BANG_BINARY(nan_minimum, "vmin", __BANG_TYPE, __BANG_EXTREME, __BANG_SINCE_370)
__BANG_BINARY(nan_maximum, "vmax", __BANG_TYPE, __BANG_EXTREME, __BANG_SINCE_370)
__BANG_BINARY(minimum, "vmin clamp=2", __BANG_TYPE, __BANG_NUMBER, __BANG_SINCE_370)
__BANG_BINARY(maximum, "vmax clamp=2", __BANG_TYPE, __BANG_NUMBER, __BANG_SINCE_370)
__BANG_WITH_SCALAR(mineq_scalar, "vmins", __BANG_TYPE, __BANG_FOR_B, )
__BANG_WITH_SCALAR(maxeq_scalar, "vmaxs", __BANG_TYPE, __BANG_FOR_B, )

#define __BANG_LOGIC(name, row)                                                                 \
  __BANG_CYCLIC(name, row, __BANG_TYPE, "The logic of `a[i] != 0` and `b[i] != 0`, as 1 or 0.") \
  __BANG_CYCLIC(b##name, "v" #name, __BANG_WORD, "The logic of each bit of `a[i]` and `b[i]`.") \
  __BANG_WITH_SCALAR(b##name##_scalar, "v" #name "s", __BANG_WORD, __BANG_FOR_B, __BANG_SINCE_370)
__BANG_LOGIC(and, "vboth")
__BANG_LOGIC(or, "veither")
__BANG_LOGIC(xor, "vone_of")

#define __BANG_SHIFT(name, row, type, does)                                           \
  __BANG_CALL(does) void __bang_##name(T* to, __BANG_SOURCE a, int bits, int count) { \
    __BANG_SINCE_370;                                                                 \
    __npusim(row " type count", to, a, bits, type, count);                            \
  }
__BANG_SHIFT(sll, "vshl", __BANG_WORD, "`a[i] << bits`")
__BANG_SHIFT(srl, "vshr", __BANG_WORD, "`a[i] >> bits`, filling with zeros.")
__BANG_SHIFT(sra, "vshr", __BANG_WORD - 1, "`a[i] >> bits`, keeping the sign.")

__NPUSIM_TOPIC("The mathematical library")

#ifndef __NPUSIM_UNNAMED /* __cn_* */
#define __BANG_LIBRARY_IN(T, suffix, name, row)                                       \
  __NPUSIM_DOES("That function of each element, or of the one value.")                \
  __NPUSIM_WRAPPER void __cn_vector_##name##_##suffix(int count, T* to, const T* a) { \
    __BANG_SINCE_370;                                                                 \
    __npusim(row "." #suffix " count", to, a, count);                                 \
  }                                                                                   \
  __NPUSIM_DOES("That function of each element, or of the one value.")                \
  __NPUSIM_WRAPPER T __cn_scalar_##name##_##suffix(T value) { return name##f(value); }
#define __BANG_LIBRARY(name, row) \
  __BANG_LIBRARY_IN(half, f16, name, row) __BANG_LIBRARY_IN(float, f32, name, row)
__BANG_LIBRARY(sin, "vsin")
__BANG_LIBRARY(cos, "vcos")
__BANG_LIBRARY(asin, "vasin")
__BANG_LIBRARY(tanh, "vtanh")
__BANG_LIBRARY(erf, "verf")
__BANG_LIBRARY(exp, "vexp")
__BANG_LIBRARY(exp2, "vexp2")
__BANG_LIBRARY(log, "vln")
__BANG_LIBRARY(log2, "vlog2")
__BANG_LIBRARY(sqrt, "vsqrt")
__NPUSIM_DOES("`sqrt(a[i] * a[i] + b[i] * b[i])`")
__NPUSIM_WRAPPER void __cn_vector_hypot_f32(int count, float* to, const float* a, const float* b) {
  __BANG_SINCE_370;
  __npusim("vhypot.f32 count", to, a, b, count);
}
__NPUSIM_DOES("`(int)a[i]`")
__NPUSIM_WRAPPER void __cn_vector_cast_f32_to_s32(int count, int* to, const float* a) {
  __BANG_SINCE_370;
  __npusim("vconv.i32.f32.zero count", to, a, count);
}
#endif
__NPUSIM_DOES("`1 / sqrtf(value)`")
__NPUSIM_WRAPPER float rsqrtf(float value) { return 1 / sqrtf(value); }

// C's mathematical functions take a half as a float, and have their `f` names in std too.
#define __BANG_TAKES_HALF(Result, name)                                   \
  namespace std {                                                         \
  __NPUSIM_WRAPPER Result name(half value) { return name((float)value); } \
  }                                                                       \
  using std::name;
#define __BANG_MATH(name)        \
  __BANG_TAKES_HALF(float, name) \
  namespace std {                \
  using ::name##f;               \
  }
// clang-format off
__BANG_MATH(sin) __BANG_MATH(cos) __BANG_MATH(tan) __BANG_MATH(tanh) __BANG_MATH(exp)
__BANG_MATH(log) __BANG_MATH(log2) __BANG_MATH(sqrt) __BANG_MATH(fabs) __BANG_MATH(floor)
__BANG_MATH(ceil) __BANG_MATH(round) __BANG_MATH(trunc) __BANG_TAKES_HALF(float, abs)
__BANG_TAKES_HALF(bool, isnan) __BANG_TAKES_HALF(bool, isinf) __BANG_TAKES_HALF(bool, isfinite)
namespace std { using ::powf, ::fmaxf, ::fminf, ::fmodf; }
// clang-format on

/// In a namespace and variadic, so that any `min` or `max` of the kernel's own is preferred.
namespace __bang_scalars {
#define __BANG_SCALAR_EXTREME(name, test)                              \
  __NPUSIM_DOES("The smaller or larger of two numbers.")               \
  template <class A, class... B>                                       \
  __NPUSIM_WRAPPER auto name(A a, B... b) -> decltype((a + ... + b)) { \
    return (test, ...) ? (b, ...) : a;                                 \
  }
__BANG_SCALAR_EXTREME(min, (b < a))
__BANG_SCALAR_EXTREME(max, (a < b))
}  // namespace __bang_scalars
using namespace __bang_scalars;
