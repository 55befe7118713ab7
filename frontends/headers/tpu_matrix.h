#pragma once

// The BM1684X's matrix products and convolutions. Part of tpu_kernel.h.

/// A factor is an address or a constant.
typedef struct {
  u64 bits;
  int is_constant;
  data_type_t type;
  int zero_point;
} __tpu_factor;
#define __TPU_AT(address, type, zero_point) \
  (__tpu_factor) { (u64) __TPU_L(address), 0, type, zero_point }
#define __TPU_CONSTANT(value, type, zero_point) \
  (__tpu_factor) { __tpu_bits(value, type), 1, type, zero_point }
#define __TPU_BIAS (has_bias ? (u64)__TPU_L(bias) : 0)
#define __TPU_FACTOR_TYPES(a, b) __tpu_type(a.type), __tpu_type(b.type)

__NPUSIM_TOPIC("Products whose matrices have their rows cut into channels")

typedef struct {
  data_type_t type;
  u64 bias;
  data_type_t bias_type;
  bool adds, relu;
  int shift;
  rounding_mode_t mode;
  /// How `adds` finds the result.
  data_type_t earlier_type;
  int earlier_shift;
} __tpu_result;

__NPUSIM_WRAPPER void __tpu_mm(local_addr_t to, __tpu_factor a, __tpu_factor b, int rows,
                               int columns, int n, int a_width, int width, bool transposes,
                               __tpu_result result) {
  __npusim(
      "mm type source_type right_type size:3 widths:2 transpose kinds bias_type accumulate relu "
      "exponent rounding addend:2",
      __TPU_L(to), a.bits, b.bits, result.bias, __tpu_type(result.type), __TPU_FACTOR_TYPES(a, b),
      transposes ? columns : rows, transposes ? rows : columns, n, a_width, width, (int)transposes,
      a.is_constant, __tpu_type(result.bias_type), (int)result.adds, (int)result.relu, result.shift,
      result.mode, __tpu_type(result.earlier_type), result.earlier_shift);
}

#define __TPU_SIZES int rows, int columns, int n
#define __TPU_FP32_RESULT \
  (__tpu_result) { DT_FP32, __TPU_BIAS, DT_FP32, adds, .earlier_type = DT_FP32 }
#define __TPU_INT_RESULT                                                                   \
  (__tpu_result) {                                                                         \
    (a_type | b_type) & 1 ? DT_INT32 : DT_UINT32, 0, DT_INT32, 0, 0, shift, mode, DT_INT32 \
  }
#define __TPU_INT_OPTIONS \
  data_type_t a_type, data_type_t b_type, signed char shift, rounding_mode_t mode
#define __TPU_INT8_RESULT                                                              \
  (__tpu_result) {                                                                     \
    type, __TPU_BIAS, has_bias ? bias_type : DT_INT32, adds, relu, -shift, RM_HALF_UP, \
        (a_type | b_type) & 1 ? DT_INT16 : DT_UINT16, left_shift                       \
  }
#define __TPU_INT8_OPTIONS                                                         \
  data_type_t type, data_type_t a_type, data_type_t b_type, data_type_t bias_type, \
      unsigned char left_shift, unsigned char shift, bool has_bias, bool adds, bool relu

#define __TPU_PRODUCT                                                                             \
  "`a` (rows x columns; `_L_trans` transposes it) times `b`, which has n columns. `a_width` and " \
  "`width` are the [lengths of their channels](matrix.md#bm1684x)."
#define __TPU_NARROWED " Sums take the bias and ReLU, are shifted right, and saturate."
#define __TPU_ADDS " `adds` finds 16-bit integers at `to`, and shifts them left by `left_shift`."
#define __TPU_MM(suffix, transposes)                                                               \
  __NPUSIM_DOES(__TPU_PRODUCT)                                                                     \
  __TPU_BDC(fp32_mm##suffix, local_addr_t a, local_addr_t b, local_addr_t bias, __TPU_SIZES,       \
            int a_width, int width, bool has_bias, bool adds) {                                    \
    __tpu_mm(to, __TPU_AT(a, DT_FP32, 0), __TPU_AT(b, DT_FP32, 0), rows, columns, n, a_width,      \
             width, transposes, __TPU_FP32_RESULT);                                                \
  }                                                                                                \
  __NPUSIM_DOES(__TPU_PRODUCT " 32-bit sums are shifted left by `shift`.")                         \
  __TPU_BDC(int_mm##suffix, local_addr_t a, local_addr_t b, __TPU_SIZES, int a_width, int width,   \
            __TPU_INT_OPTIONS) {                                                                   \
    __tpu_mm(to, __TPU_AT(a, a_type, 0), __TPU_AT(b, b_type, 0), rows, columns, n, a_width, width, \
             transposes, __TPU_INT_RESULT);                                                        \
  }                                                                                                \
  __NPUSIM_DOES(__TPU_PRODUCT __TPU_ADDS __TPU_NARROWED)                                           \
  __TPU_BDC(int8_mm##suffix, local_addr_t a, local_addr_t b, local_addr_t bias, __TPU_SIZES,       \
            int a_width, int width, __TPU_INT8_OPTIONS) {                                          \
    __TPU_INT8_PRODUCT;                                                                            \
    __tpu_mm(to, __TPU_AT(a, a_type, 0), __TPU_AT(b, b_type, 0), rows, columns, n, a_width, width, \
             transposes, __TPU_INT8_RESULT);                                                       \
  }
__TPU_MM(, false)
__TPU_MM(_L_trans, true)

__NPUSIM_DOES("As without `_L_const`, where each element of a is `value`.")
__TPU_BDC(fp32_mm_L_const, local_addr_t b, local_addr_t bias, float value, __TPU_SIZES, int width,
          bool has_bias, bool adds) {
  __tpu_mm(to, __TPU_CONSTANT((scalar_t){.f32 = value}, DT_FP32, 0), __TPU_AT(b, DT_FP32, 0), rows,
           columns, n, 1, width, false, __TPU_FP32_RESULT);
}
__NPUSIM_DOES("As without `_L_const`, where each element of a is `value`.")
__TPU_BDC(int_mm_L_const, local_addr_t b, scalar_t value, __TPU_SIZES, int width,
          __TPU_INT_OPTIONS) {
  __tpu_mm(to, __TPU_CONSTANT(value, a_type, 0), __TPU_AT(b, b_type, 0), rows, columns, n, 1, width,
           false, __TPU_INT_RESULT);
}
__NPUSIM_DOES("As without `_L_const`, where each element of a is `value`.")
__TPU_BDC(int8_mm_L_const, local_addr_t b, local_addr_t bias, scalar_t value, __TPU_SIZES,
          int width, __TPU_INT8_OPTIONS) {
  __TPU_INT8_PRODUCT;
  __tpu_mm(to, __TPU_CONSTANT(value, a_type, 0), __TPU_AT(b, b_type, 0), rows, columns, n, 1, width,
           false, __TPU_INT8_RESULT);
}

__NPUSIM_TOPIC("Products whose matrices have a channel for each row")

enum { __TPU_PLAIN, __TPU_RIGHT_TRANSPOSED, __TPU_ALL_TRANSPOSED };

__NPUSIM_WRAPPER void __tpu_mm2(local_addr_t to, __tpu_factor left, __tpu_factor right, __TPU_SIZES,
                                int form, data_type_t type, bool adds) {
  // To transpose both factors and the result is to swap the factors.
  const bool swaps = form == __TPU_ALL_TRANSPOSED;
  const __tpu_factor a = swaps ? right : left;
  const __tpu_factor b = swaps ? left : right;
  __npusim("mm2 type source_type right_type size:3 transpose kinds:2 zero_point:2 accumulate",
           __TPU_L(to), a.bits, b.bits, __tpu_type(type), __TPU_FACTOR_TYPES(a, b),
           swaps ? n : rows, swaps ? rows : columns, swaps ? columns : n,
           (int)(form == __TPU_RIGHT_TRANSPOSED), a.is_constant, b.is_constant, a.zero_point,
           b.zero_point, (int)adds);
}

#define __TPU_BY_ROWS                                                                              \
  "`a` (1, rows, 1, columns) times `b`, into (1, rows, 1, n). `_R_trans` takes b transposed, and " \
  "`_all_trans` gives b times a. A `scalar_t` fills its matrix."
/// `A` and `B` make the factors from `first` and `second`, the call's next two parameters.
#define __TPU_MM2(suffix, form, first, second, A, B, adds, ...)                                    \
  __NPUSIM_DOES(__TPU_BY_ROWS)                                                                     \
  __TPU_BDC(fp_mm##suffix, first, second, __TPU_SIZES, data_type_t type, data_type_t from,         \
            ##__VA_ARGS__) {                                                                       \
    __tpu_mm2(to, A(a, from, 0), B(b, from, 0), rows, columns, n, form, type, adds);               \
  }                                                                                                \
  __NPUSIM_DOES("As `fp_mm`, in int32, with `zero_point` taken from each element of b.")           \
  __TPU_BDC(int8_zp_mm##suffix, first, second, scalar_t zero_point, __TPU_SIZES,                   \
            data_type_t a_type, data_type_t b_type, ##__VA_ARGS__) {                               \
    __tpu_mm2(to, A(a, a_type, 0), B(b, b_type, __tpu_integer(zero_point, b_type)), rows, columns, \
              n, form, DT_INT32, adds);                                                            \
  }
#define __TPU_MM2_FORMS(suffix, ...)                           \
  __TPU_MM2(suffix, __TPU_PLAIN, __VA_ARGS__, adds, bool adds) \
  __TPU_MM2(suffix##_all_trans, __TPU_ALL_TRANSPOSED, __VA_ARGS__, adds, bool adds)
__TPU_MM2_FORMS(, local_addr_t a, local_addr_t b, __TPU_AT, __TPU_AT)
__TPU_MM2_FORMS(_L_const, local_addr_t b, scalar_t a, __TPU_CONSTANT, __TPU_AT)
__TPU_MM2_FORMS(_R_const, local_addr_t a, scalar_t b, __TPU_AT, __TPU_CONSTANT)
__TPU_MM2(_R_trans, __TPU_RIGHT_TRANSPOSED, local_addr_t a, local_addr_t b, __TPU_AT, __TPU_AT,
          false)
__TPU_MM2(_L_const_R_trans, __TPU_RIGHT_TRANSPOSED, local_addr_t b, scalar_t a, __TPU_CONSTANT,
          __TPU_AT, false)

__NPUSIM_TOPIC("Convolutions")

#define __TPU_WINDOWS                                                       \
  const dim4 *shape, const dim4 *a_stride, int filters, const dim2 *window, \
      const padding_t *border, const dim2 *step, const dim2 *dilation, data_type_t type
#define __TPU_WINDOW_VALUES shape, a_stride, filters, window, border, step, dilation, type

__NPUSIM_WRAPPER void __tpu_conv(local_addr_t to, __tpu_factor a, __tpu_factor b, __TPU_WINDOWS,
                                 unsigned pad, __tpu_result result) {
  const padding_t edges = border ? *border : (padding_t){0, 0, 0, 0};
  const dim2 steps = step ? *step : (dim2){1, 1};
  const dim2 spread = dilation ? *dilation : (dim2){1, 1};
  __npusim("conv" __TPU_FORM0
           " source_type right_type strided stride1:4 filters window:2 border:4 step:2 dilation:2 "
           "pad_value zero_point:2 bias_type accumulate relu exponent rounding",
           __TPU_L(to), a.bits, b.bits, result.bias, __TPU_VALUES0(type), __TPU_FACTOR_TYPES(a, b),
           !!a_stride << 1, __TPU_STRIDES(a_stride), filters, window->h, window->w, edges.top,
           edges.bottom, edges.left, edges.right, steps.h, steps.w, spread.h, spread.w, pad, 0,
           b.zero_point, __tpu_type(result.bias_type), (int)result.adds, (int)result.relu,
           result.shift, result.mode);
}

__NPUSIM_DOES(
    "`shape` is that of the image `a`, and `to` is (n, filters, rows, columns), with a pixel for "
    "each window. [The filters](matrix.md#bm1684x) are `b`.")
__TPU_BDC(fp_conv2d, local_addr_t a, local_addr_t b, local_addr_t bias, __TPU_WINDOWS,
          data_type_t from, bool has_bias, bool adds) {
  __tpu_conv(to, __TPU_AT(a, from, 0), __TPU_AT(b, from, 0), __TPU_WINDOW_VALUES, 0,
             __TPU_FP32_RESULT);
}
__NPUSIM_DOES("The same for integers." __TPU_NARROWED)
__TPU_BDC(int8_sym_quant_conv2d, local_addr_t a, local_addr_t b, local_addr_t bias, __TPU_WINDOWS,
          data_type_t a_type, data_type_t b_type, data_type_t bias_type, unsigned char shift,
          bool has_bias, bool relu) {
  __tpu_conv(to, __TPU_AT(a, a_type, 0), __TPU_AT(b, b_type, 0), __TPU_WINDOW_VALUES, 0,
             (__tpu_result){type, __TPU_BIAS, has_bias ? bias_type : DT_INT32, false, relu, -shift,
                            RM_HALF_UP});
}
__NPUSIM_DOES(
    "The same in 32 bits, with `zero_point` taken from each weight and `pad` in the border.")
__TPU_BDC(int8_asym_quant_conv2d, local_addr_t a, local_addr_t b, scalar_t zero_point, scalar_t pad,
          __TPU_WINDOWS, data_type_t a_type, data_type_t b_type, data_type_t zero_type, bool adds) {
  __tpu_conv(to, __TPU_AT(a, a_type, 0), __TPU_AT(b, b_type, __tpu_integer(zero_point, zero_type)),
             __TPU_WINDOW_VALUES, __tpu_bits(pad, a_type), (__tpu_result){type, 0, DT_INT32, adds});
}
