#pragma once

// BANG C's conversions. Part of bang.h.

/// The vendor's library uses `_rn` only on later chips.
#define __BANG_LATER_MODE                                                                        \
  __attribute__((diagnose_if(__BANG_ARCH__ < 300,                                                \
                             "the MLU270's compiler may lack the rounding mode _rn; _rd is its " \
                             "nearest",                                                          \
                             "warning")))
// clang-format off
/// X(suffix, mode, attribute, ...) for each way to round.
#define __BANG_MODES(X, ...)                            \
  X(_rn, __npusim_even, __BANG_LATER_MODE, __VA_ARGS__) \
  X(_rd, __npusim_away, , __VA_ARGS__)                  \
  X(_tz, __npusim_zero, , __VA_ARGS__)                  \
  X(_oz, __npusim_outward, , __VA_ARGS__)               \
  X(_dn, __npusim_floor, , __VA_ARGS__)                 \
  X(_up, __npusim_ceil, , __VA_ARGS__)
// clang-format on
#define __BANG_ROUNDS " It rounds as [the suffix](bang.md#rounding) says."

#ifndef __NPUSIM_UNNAMED /* __bang_ __bang_half* __bang_float* __bang_bfloat* __bang_int* */
__NPUSIM_TOPIC("Conversions of vectors")

#define __BANG_CONVERT(suffix, mode, attribute, name, To, From, sign, does)                       \
  __NPUSIM_DOES(does)                                                                             \
  __NPUSIM_WRAPPER void __bang_##name##suffix(To* to, const From* a, int count, int position = 0) \
      attribute {                                                                                 \
    __npusim("vconv type source_type rounding count exponent", to, a, __bang_type<To>::number,    \
             __bang_type<From>::number, mode, count, sign position);                              \
  }
#define __BANG_ROUNDED(usual, ...) \
  __BANG_CONVERT(, usual, , __VA_ARGS__) __BANG_MODES(__BANG_CONVERT, __VA_ARGS__)
#define __BANG_TO_FLOAT "`to[i] = a[i]`, times 2 to the power `position`." __BANG_ROUNDS
#define __BANG_NARROWS \
  "`to[i] = a[i]`, over 2 to the power `position`. An integer saturates." __BANG_ROUNDS
#define __BANG_FIXED_POINT(integer, Integer, Real)                                   \
  __BANG_ROUNDED(__npusim_even, integer##2##Real, Real, Integer, +, __BANG_TO_FLOAT) \
  __BANG_ROUNDED(__npusim_zero, Real##2##integer, Integer, Real, -, __BANG_NARROWS)
__BANG_CONVERT(, __npusim_even, , half2float, float, half, +, __BANG_TO_FLOAT)
__BANG_CONVERT(, __npusim_even, , bfloat162float, float, bfloat16_t, +, __BANG_TO_FLOAT)
__BANG_ROUNDED(__npusim_even, float2half, half, float, -, __BANG_NARROWS)
__BANG_ROUNDED(__npusim_even, float2bfloat16, bfloat16_t, float, -, __BANG_NARROWS)
__BANG_FIXED_POINT(int8, int8_t, half)
__BANG_FIXED_POINT(int8, int8_t, float)
__BANG_FIXED_POINT(int16, int16_t, half)
__BANG_FIXED_POINT(int16, int16_t, float)
__BANG_FIXED_POINT(int32, int32_t, half)
__BANG_FIXED_POINT(int32, int32_t, float)

#define __BANG_RESIZE(from, to_name)                                                               \
  __NPUSIM_DOES("`to[i] = a[i]`, saturating. Positions that differ are an `unsupported` finding.") \
  __NPUSIM_WRAPPER void __bang_##from##2##to_name(to_name##_t* to, const from##_t* a, int count,   \
                                                  int to_position = 0, int position = 0) {         \
    __BANG_SINCE_370;                                                                              \
    if (to_position != position) {                                                                 \
      __NPUSIM_STOP("unsupported", "npusim converts between integers only at one position");       \
    }                                                                                              \
    __npusim("vconv type source_type count", to, a, __bang_type<to_name##_t>::number,              \
             __bang_type<from##_t>::number, count);                                                \
  }
__BANG_RESIZE(int8, int16)
__BANG_RESIZE(int8, int32)
__BANG_RESIZE(int16, int8)
__BANG_RESIZE(int16, int32)
__BANG_RESIZE(int32, int8)
__BANG_RESIZE(int32, int16)
#endif

#ifndef __NPUSIM_UNNAMED /* __ __half* __float* __bfloat* */
__NPUSIM_TOPIC("Conversions of scalars")

#define __BANG_SCALAR(suffix, mode, attribute, name, To, Bits, From, type)                    \
  __NPUSIM_DOES("The value in the result's type." __BANG_ROUNDS)                              \
  __NPUSIM_WRAPPER To __##name##suffix(From value) attribute {                                \
    const Bits bits =                                                                         \
        __npusim_compute("cvt." type ".f32 rounding", __bang_type<float>::bits(value), mode); \
    return __builtin_bit_cast(To, bits);                                                      \
  }
#define __BANG_SCALARS(usual, ...) \
  __BANG_SCALAR(, usual, , __VA_ARGS__) __BANG_MODES(__BANG_SCALAR, __VA_ARGS__)
#define __BANG_TO_INTEGERS(Real)                                     \
  __BANG_SCALARS(__npusim_zero, Real##2int, int, int, Real, "i32")   \
  __BANG_SCALARS(__npusim_zero, Real##2int32, int, int, Real, "i32") \
  __BANG_SCALARS(__npusim_zero, Real##2short, short, short, Real, "i16")
__BANG_TO_INTEGERS(half)
__BANG_TO_INTEGERS(float)
__BANG_SCALARS(__npusim_even, float2half, half, uint16_t, float, "f16")
__BANG_SCALARS(__npusim_even, float2bfloat16, bfloat16_t, uint16_t, float, "bf16")
__NPUSIM_DOES("The value, exactly.")
__NPUSIM_WRAPPER float __half2float(half value) { return value; }
__NPUSIM_DOES("The value, exactly.")
__NPUSIM_WRAPPER float __bfloat162float(bfloat16_t value) { return value; }
#endif
