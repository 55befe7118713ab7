#pragma once

// The commands of the BM1684X's compute engine. Part of tpu_kernel.h. A `clamp` gives what the
// vendor's model makes of NaNs, infinities and overflow.

#define __TPU_BDC(name, ...) __NPUSIM_WRAPPER void tpu_bdc_##name(local_addr_t to, __VA_ARGS__)

__NPUSIM_TOPIC("Element-wise")

/// The unsigned integer of the same size, if npusim has the type.
#define __TPU_BITS(type) (type > DT_BFP16 ? type : __TPU_LOOK_UP(0x860, __tpu_size_shift(type)))
// Calls of one form share a function, as clang parses a macro anew at each use.

__NPUSIM_WRAPPER void __tpu_unary(const char* row, local_addr_t to, local_addr_t a, __TPU_LAYOUT2,
                                  data_type_t type) {
  __npusim(row, __TPU_L(to), __TPU_L(a), __TPU_VALUES2(type));
}
__NPUSIM_WRAPPER void __tpu_binary(const char* row, local_addr_t to, local_addr_t a, local_addr_t b,
                                   __TPU_LAYOUT3, data_type_t type) {
  __npusim(row, __TPU_L(to), __TPU_L(a), __TPU_L(b), __TPU_VALUES3(type));
}
__NPUSIM_WRAPPER void __tpu_with_scalar(const char* row, local_addr_t to, local_addr_t a, u32 bits,
                                        __TPU_LAYOUT2, data_type_t type) {
  __npusim(row, __TPU_L(to), __TPU_L(a), bits, __TPU_VALUES2(type));
}

/// `more` is the row's further settings.
#define __TPU_UNARY(name, row, more, rules, does)                    \
  __NPUSIM_DOES(does)                                                \
  __TPU_BDC(name, local_addr_t a, __TPU_LAYOUT2, data_type_t type) { \
    rules;                                                           \
    __tpu_unary(row __TPU_FORM2 more, to, a, __TPU_LAID_OUT2, type); \
  }
#define __TPU_WITH_SCALAR(name, row, more, run_as, rules, does)                         \
  __NPUSIM_DOES(does)                                                                   \
  __TPU_BDC(name, local_addr_t a, scalar_t value, __TPU_LAYOUT2, data_type_t type) {    \
    rules;                                                                              \
    __tpu_with_scalar(row __TPU_FORM2 more, to, a, value.u32, __TPU_LAID_OUT2, run_as); \
  }
#define __TPU_BOTH_FORMS(name, row, more, run_as, rules, does)                       \
  __NPUSIM_DOES(does)                                                                \
  __TPU_BDC(name, local_addr_t a, local_addr_t b, __TPU_LAYOUT3, data_type_t type) { \
    rules;                                                                           \
    __tpu_binary(row __TPU_FORM3 more, to, a, b, __TPU_LAID_OUT3, run_as);           \
  }                                                                                  \
  __TPU_WITH_SCALAR(name##_C, row "s", more, run_as, rules, "As without `_C`, with `value` for b.")
#define __TPU_EDGES " clamp=1"

__TPU_UNARY(cpy, "vcopy", , , "a, within each lane. A stride of 0 repeats it.")
__TPU_UNARY(abs, "vabs", , , "The magnitude of a.")
__TPU_UNARY(neg, "vneg", , , "-a")
__TPU_UNARY(not, "vnot", , __TPU_INTEGERS, "The complement of each bit.")
__TPU_UNARY(relu, "vrelu", __TPU_EDGES, , "a if a > 0, else 0.")
__TPU_UNARY(fp_reciprocal, "vrec", __TPU_EDGES, __TPU_FLOAT32, "1 / a")
__TPU_UNARY(fp_floor, "vround", " rounding=3", __TPU_FLOATS,
            "The whole number below or above a, in its type.")
__TPU_UNARY(fp_ceil, "vround", " rounding=4", __TPU_FLOATS,
            "The whole number below or above a, in its type.")
__TPU_BOTH_FORMS(fp_add, "vadd", , type, __TPU_FLOATS, "a + b")
__TPU_BOTH_FORMS(fp_sub, "vsub", , type, __TPU_FLOATS, "a - b")
__TPU_BOTH_FORMS(fp_mul, "vmul", , type, __TPU_FLOATS, "a * b")
__TPU_BOTH_FORMS(fp_div, "vdiv", __TPU_EDGES, type, __TPU_FLOAT32, "a / b")
__TPU_BOTH_FORMS(min, "vmin", __TPU_EDGES, type, , "b if a > b, else a.")
__TPU_BOTH_FORMS(max, "vmax", __TPU_EDGES, type, , "a if a > b, else b.")
__TPU_BOTH_FORMS(and, "vand", , __TPU_BITS(type), , "That logic, on each bit.")
__TPU_BOTH_FORMS(or, "vor", , __TPU_BITS(type), , "That logic, on each bit.")
__TPU_BOTH_FORMS(xor, "vxor", , __TPU_BITS(type), , "That logic, on each bit.")
__TPU_WITH_SCALAR(fp_C_sub, "vrsubs", , type, __TPU_FLOATS, "value - a")
__TPU_WITH_SCALAR(fp_C_div, "vrdivs", __TPU_EDGES, type, __TPU_FLOAT32, "value / a")

__NPUSIM_DOES("Fills `to` with the value.")
__TPU_BDC(set_C, scalar_t value, __TPU_LAYOUT1, data_type_t type) {
  __npusim("vdup" __TPU_FORM1, __TPU_L(to), value.u32, __TPU_VALUES1(type));
}
__NPUSIM_DOES("a * a")
__TPU_BDC(fp_square, local_addr_t a, __TPU_LAYOUT2, data_type_t type) {
  __TPU_FLOATS;
  tpu_bdc_fp_mul(to, a, a, shape, to_stride, a_stride, a_stride, type);
}
__NPUSIM_DOES(
    "a, converted from the type `from`. An integer saturates. To widen in place is a `race`.")
__TPU_BDC(cast, local_addr_t a, __TPU_LAYOUT2, data_type_t type, data_type_t from,
          rounding_mode_t mode) {
  __TPU_NOT_HALVES(type, from) __TPU_ROUNDS;
  if (to == a && __tpu_size_shift(type) > __tpu_size_shift(from)) {
    __NPUSIM_STOP("race",
                  "tpu_bdc_cast widens in place, over elements that it has yet to read; give the "
                  "result its own address");
  }
  __npusim("vconv" __TPU_FORM2 " source_type rounding clamp=2", __TPU_L(to), __TPU_L(a),
           __TPU_VALUES2(type), __tpu_type(from), mode);
}
__NPUSIM_DOES("The whole number that the mode picks, in a's type.")
__TPU_BDC(fp_round, local_addr_t a, __TPU_LAYOUT2, data_type_t type, rounding_mode_t mode) {
  __TPU_FLOATS __TPU_ROUNDS;
  __npusim("vround" __TPU_FORM2 " rounding", __TPU_L(to), __TPU_L(a), __TPU_VALUES2(type), mode);
}

#define __TPU_FLOAT(value) ((scalar_t){.f32 = (value)})
#define __TPU_WITH_FLOAT(name, row, more, does)                                             \
  __NPUSIM_DOES(does)                                                                       \
  __TPU_BDC(name, local_addr_t a, float value, __TPU_LAYOUT2) {                             \
    __tpu_with_scalar(row __TPU_FORM2 more, to, a, __TPU_FLOAT(value).u32, __TPU_LAID_OUT2, \
                      DT_FP32);                                                             \
  }
__TPU_WITH_FLOAT(fp32_div_C, "vdivs", __TPU_EDGES, "a / value")
__TPU_WITH_FLOAT(fp32_C_div, "vrdivs", __TPU_EDGES, "value / a")
__TPU_WITH_FLOAT(fp32_mac_C, "vaxpy", , "to + a * value")
__NPUSIM_DOES("to + a * b")
__TPU_BDC(fp32_mac, local_addr_t a, local_addr_t b, __TPU_LAYOUT3) {
  __tpu_binary("vmla" __TPU_FORM3, to, a, b, __TPU_LAID_OUT3, DT_FP32);
}
__NPUSIM_DOES("a / b")
__TPU_BDC(fp32_div, local_addr_t a, local_addr_t b, __TPU_LAYOUT3) {
  tpu_bdc_fp_div(to, a, b, shape, to_stride, a_stride, b_stride, DT_FP32);
}
__NPUSIM_DOES("1 / a")
__TPU_BDC(fp32_reciprocal, local_addr_t a, __TPU_LAYOUT2) {
  tpu_bdc_fp_reciprocal(to, a, shape, to_stride, a_stride, DT_FP32);
}
__NPUSIM_DOES("1 / a. Fewer than 3 Newton steps are an `unsupported` finding.")
__TPU_BDC(fp32_tunable_reciprocal, local_addr_t a, __TPU_LAYOUT2, int steps) {
  if (steps < 3) {
    __NPUSIM_STOP("unsupported", "npusim lacks the rough reciprocals of fewer than 3 steps");
  }
  tpu_bdc_fp32_reciprocal(to, a, shape, to_stride, a_stride);
}

__NPUSIM_TOPIC("Integers")

/// The numbers of vinteger's operators.
enum { __TPU_add = 1, __TPU_sub, __TPU_mul, __TPU_shift = 17 };
#define __TPU_INTEGER_SETTINGS " source_type right_type operators kinds:2 exponent rounding clamp"
#define __TPU_INTEGER_OPTIONS                                                  \
  data_type_t type, data_type_t a_type, data_type_t b_type, signed char shift, \
      rounding_mode_t mode, bool saturates
__NPUSIM_WRAPPER void __tpu_integers(int operation, local_addr_t to, local_addr_t a, local_addr_t b,
                                     __TPU_LAYOUT3, __TPU_INTEGER_OPTIONS) {
  __npusim("vinteger" __TPU_FORM3 __TPU_INTEGER_SETTINGS, __TPU_L(to), __TPU_L(a), __TPU_L(b),
           __TPU_VALUES3(type), __tpu_type(a_type), __tpu_type(b_type), operation, 0, 0, shift,
           mode, (int)saturates);
}
__NPUSIM_WRAPPER void __tpu_integers_with_scalar(int operation, local_addr_t to, local_addr_t a,
                                                 int b, __TPU_LAYOUT2, __TPU_INTEGER_OPTIONS) {
  __npusim("vinteger" __TPU_FORM2 __TPU_INTEGER_SETTINGS, __TPU_L(to), __TPU_L(a), b,
           __TPU_VALUES2(type), __tpu_type(a_type), __tpu_type(b_type), operation, 0, 1, shift,
           mode, (int)saturates);
}
#define __TPU_IS_PLAIN (a_type == type && b_type == type && shift == 0 && !saturates)
#define __TPU_SHIFTED                                                                        \
  ", exactly; then shifted left by `shift`, or right if that is negative. The result wraps " \
  "unless it `saturates`."
#define __TPU_INTEGER(name, sign, rules)                                                        \
  __NPUSIM_DOES("a " sign " b" __TPU_SHIFTED)                                                   \
  __TPU_BDC(int_##name, local_addr_t a, local_addr_t b, __TPU_LAYOUT3, __TPU_INTEGER_OPTIONS) { \
    rules;                                                                                      \
    if (__TPU_IS_PLAIN) {                                                                       \
      return __tpu_binary("v" #name __TPU_FORM3, to, a, b, __TPU_LAID_OUT3, type);              \
    }                                                                                           \
    __tpu_integers(__TPU_##name, to, a, b, __TPU_LAID_OUT3, type, a_type, b_type, shift, mode,  \
                   saturates);                                                                  \
  }                                                                                             \
  __NPUSIM_DOES("a " sign " b" __TPU_SHIFTED)                                                   \
  __TPU_BDC(int_##name##_C, local_addr_t a, scalar_t b, __TPU_LAYOUT2, __TPU_INTEGER_OPTIONS) { \
    rules;                                                                                      \
    if (__TPU_IS_PLAIN) {                                                                       \
      return __tpu_with_scalar("v" #name "s" __TPU_FORM2, to, a, b.u32, __TPU_LAID_OUT2, type); \
    }                                                                                           \
    __tpu_integers_with_scalar(__TPU_##name, to, a, __tpu_integer(b, b_type), __TPU_LAID_OUT2,  \
                               type, a_type, b_type, shift, mode, saturates);                   \
  }
__NPUSIM_WRAPPER int __tpu_integer(scalar_t value, data_type_t type) {
  const int spare = 32 - tpu_data_type_bits(type);
  return type & 1 ? (int)(value.u32 << spare) >> spare : (int)(value.u32 << spare >> spare);
}
__TPU_INTEGER(add, "+", __TPU_KEEPS_SIGN)
__TPU_INTEGER(sub, "-", __TPU_GAINS_SIGN)
__TPU_INTEGER(mul, "*", __TPU_KEEPS_SIGN)
__NPUSIM_DOES("b - a" __TPU_SHIFTED)
__TPU_BDC(int_C_sub, local_addr_t a, scalar_t b, __TPU_LAYOUT2, __TPU_INTEGER_OPTIONS) {
  __TPU_GAINS_SIGN;
  __npusim("vinteger" __TPU_FORM2 __TPU_INTEGER_SETTINGS, __TPU_L(to), __tpu_integer(b, b_type),
           __TPU_L(a), __TPU_VALUES2(type), __tpu_type(b_type), __tpu_type(a_type), __TPU_sub, 1, 0,
           shift, mode, (int)saturates);
}

#define __TPU_SHIFTS                                                                         \
  "a shifted left by b modulo 32, or right if b is negative. A right shift rounds, and the " \
  "result wraps."
#define __TPU_SHIFT(kind)                                                                         \
  __NPUSIM_DOES(__TPU_SHIFTS)                                                                     \
  __TPU_BDC(kind##_shift, local_addr_t a, local_addr_t b, __TPU_LAYOUT3, data_type_t type,        \
            data_type_t a_type, data_type_t b_type, rounding_mode_t mode) {                       \
    __TPU_SHIFTS_##kind __TPU_DISTANCES;                                                          \
    __tpu_integers(__TPU_shift, to, a, b, __TPU_LAID_OUT3, type, a_type, b_type, 0, mode, false); \
  }                                                                                               \
  __NPUSIM_DOES(__TPU_SHIFTS)                                                                     \
  __TPU_BDC(kind##_shift_C, local_addr_t a, signed char b, __TPU_LAYOUT2, data_type_t type,       \
            data_type_t a_type, rounding_mode_t mode) {                                           \
    __TPU_SHIFTS_##kind __TPU_RANGE(b, -32, 32);                                                  \
    __tpu_integers_with_scalar(__TPU_shift, to, a, b, __TPU_LAID_OUT2, type, a_type, DT_INT8, 0,  \
                               mode, false);                                                      \
  }
__TPU_SHIFT(arithmetic)
__TPU_SHIFT(logical)

__NPUSIM_TOPIC("With one value for each channel")

#define __TPU_PER_CHANNEL (&(const dim4){0, 1, 0, 0})
__NPUSIM_DOES("a + bias(c), where the bias is a compact (1, c, 1, 1) tensor.")
__TPU_BDC(fp_bias, local_addr_t a, local_addr_t bias, const dim4* shape, data_type_t type) {
  __TPU_FLOATS;
  tpu_bdc_fp_add(to, a, bias, shape, NULL, NULL, __TPU_PER_CHANNEL, type);
}
__NPUSIM_DOES("a * scale(c)")
__TPU_BDC(fp_scale, local_addr_t a, local_addr_t scale, const dim4* shape, data_type_t type) {
  __TPU_FLOATS;
  tpu_bdc_fp_mul(to, a, scale, shape, NULL, NULL, __TPU_PER_CHANNEL, type);
}
__NPUSIM_DOES("a * scale(c) + bias(c)")
__TPU_BDC(fp_scale_bias, local_addr_t a, local_addr_t scale, local_addr_t bias, const dim4* shape,
          data_type_t type) {
  __TPU_FLOATS;
  __npusim("vmuladd" __TPU_FORM0 " stride2:4 stride3:4", __TPU_L(to), __TPU_L(a), __TPU_L(scale),
           __TPU_L(bias), __TPU_VALUES0(type), __TPU_DIMS(__TPU_PER_CHANNEL),
           __TPU_DIMS(__TPU_PER_CHANNEL));
}
__NPUSIM_DOES("a * scale + bias")
__TPU_BDC(fp_scale_bias_C, local_addr_t a, scalar_t scale, scalar_t bias, const dim4* shape,
          data_type_t type) {
  __TPU_FLOATS;
  tpu_bdc_fp_mul_C(to, a, scale, shape, NULL, NULL, type);
  tpu_bdc_fp_add_C(to, to, bias, shape, NULL, NULL, type);
}

__NPUSIM_TOPIC("Across lanes and by index")

__NPUSIM_WRAPPER void __tpu_aligned(const char* row, local_addr_t to, local_addr_t a,
                                    const dim4* shape, data_type_t type) {
  __npusim(row, __TPU_L(to), __TPU_L(a), __TPU_VALUES0(type));
}
#define __TPU_ALIGNED(name, row, more, rules, does)                      \
  __NPUSIM_DOES(does)                                                    \
  __TPU_BDC(name, local_addr_t a, const dim4* shape, data_type_t type) { \
    rules;                                                               \
    __tpu_aligned(row __TPU_FORM0 more, to, a, shape, type);             \
  }
__TPU_ALIGNED(cw_trans, "vtranspose_lanes", , __TPU_FIRST_LANE(a),
              "`to(n, c, h, w) = a(n, w, h, c)`")
__TPU_ALIGNED(wc_trans, "vtranspose_lanes", , __TPU_FIRST_LANE(to),
              "`to(n, c, h, w) = a(n, w, h, c)`")
__TPU_ALIGNED(npu_bcast, "vbroadcast_lanes", , , "`to(n, c, h, w) = a(n, 0, h, w)`")
__TPU_ALIGNED(cpy_cross_npu, "vcopy_lanes", , , "a, which may start in another lane.")

__NPUSIM_DOES("The int32 `first + i * step` at place i of each of so many lanes.")
__TPU_BDC(arithmetic_sequence_bcast, int lanes, int first, int step, int count) {
  __npusim("vsequence.i32 shape:4", __TPU_L(to), first, step, 1, lanes, 1, count);
}
__NPUSIM_DOES("The int32 `first + c * step` in channel c of a compact (1, count, 1, 1) tensor.")
__TPU_BDC(arithmetic_sequence_distribute, int first, int step, int count) {
  __TPU_FIRST_LANE(to);
  for (int lane = 0; lane < MIN(count, NPU_NUM); ++lane) {
    __npusim("vsequence.i32 shape:4 stride0:4", __TPU_L(to + lane * LOCAL_MEM_SIZE),
             first + lane * step, NPU_NUM * step, 1, 1, 1, DIV_UP(count - lane, NPU_NUM), 0, 0, 0,
             1);
  }
}

#define __TPU_ALONG_W(name, row, does)                                                            \
  __NPUSIM_DOES(does                                                                              \
                " a has `a_width` elements in each channel, or if it `repeats`, in each lane.")   \
  __TPU_BDC(batch_bcast_w_##name, local_addr_t a, local_addr_t b, const dim4* shape, int a_width, \
            data_type_t type, data_type_t b_type, bool repeats) {                                 \
    __TPU_TYPE(b_type, index) __TPU_RANGE(shape->h, 1, 1);                                        \
    __npusim(row __TPU_FORM0 " source_type rows strided stride1:4", __TPU_L(to), __TPU_L(a),      \
             __TPU_L(b), __TPU_VALUES0(type), __tpu_type(b_type), a_width, repeats << 1, 0, 0, 0, \
             1);                                                                                  \
  }
__TPU_ALONG_W(gather, "vlookup", "`to(n, c, 0, w) = a(0, c, 0, b(n, c, 0, w))`.")
__TPU_ALONG_W(scatter, "vplace", "`to(n, c, 0, b(n, c, 0, w)) = a(0, c, 0, w)`.")

__NPUSIM_TOPIC("Pooling")

#define __TPU_WINDOW                                                              \
  local_addr_t a, const dim4 *shape, const dim2 *window, const padding_t *border, \
      const dim2 *step, const dim2 *dilation
#define __TPU_WINDOW_SETTINGS __TPU_FORM0 " window:2 border:4 step:2 dilation:2"
#define __TPU_WINDOW_SIZES                                                              \
  __TPU_VALUES0(type), window->h, window->w, border->top, border->bottom, border->left, \
      border->right, step->h, step->w, dilation->h, dilation->w
#define __TPU_POOL(name, row, rules, does)                                              \
  __NPUSIM_DOES(does " `shape` is that of a; the result has a pixel for each window.")  \
  __TPU_BDC(name, __TPU_WINDOW, data_type_t type, scalar_t value) {                     \
    rules __TPU_POOLS;                                                                  \
    __npusim(row __TPU_WINDOW_SETTINGS __TPU_EDGES, __TPU_L(to), __TPU_L(a), value.u32, \
             __TPU_WINDOW_SIZES);                                                       \
  }
__TPU_POOL(fp_avg_pool2d, "vpool_sum", __TPU_FLOATS,
           "The sum of a window's pixels times `value`, with no division.")
__TPU_POOL(fp_max_pool2d, "vpool_max", __TPU_FLOATS,
           "A window's largest pixel, where the border holds `value`.")
__TPU_POOL(int8_max_pool2d, "vpool_max", __TPU_TYPE(type, byte),
           "A window's largest pixel, where the border holds `value`.")
__NPUSIM_DOES(
    "A window's sum times `scale`, shifted right. Halves round up, and the result saturates.")
__TPU_BDC(int8_avg_pool2d, __TPU_WINDOW, data_type_t type, data_type_t a_type, unsigned char scale,
          unsigned char shift) {
  __TPU_INTEGERS __TPU_TYPE(a_type, byte) __TPU_SIGN_OF(type, a_type, a_type) __TPU_POOLS;
  __npusim("vpool_integer" __TPU_WINDOW_SETTINGS " source_type exponent", __TPU_L(to), __TPU_L(a),
           scale, __TPU_WINDOW_SIZES, __tpu_type(a_type), -shift);
}

__NPUSIM_TOPIC("Comparisons")

__NPUSIM_WRAPPER u64 __tpu_variable(const variable_t* variable, data_type_t type) {
  return variable->type == SCALAR ? __tpu_bits(variable->context.scalar, type)
                                  : (u64)__TPU_L(variable->context.addr);
}
#define __TPU_CHOICE " source_type relation kinds:4" __TPU_EDGES
#define __TPU_CHOICES                                                                              \
  const variable_t *a, const variable_t *b, const variable_t *if_true, const variable_t *if_false, \
      const dim4 *shape, data_type_t compared, data_type_t type
__NPUSIM_WRAPPER void __tpu_select(int relation, local_addr_t to, __TPU_CHOICES) {
  __npusim("vcmp_select" __TPU_FORM0 __TPU_CHOICE, __TPU_L(to), __tpu_variable(a, compared),
           __tpu_variable(b, compared), __tpu_variable(if_true, type),
           __tpu_variable(if_false, type), __TPU_VALUES0(type), __tpu_type(compared), relation,
           a->type, b->type, if_true->type, if_false->type);
}
#define __TPU_SELECT(name, relation)                                                               \
  __NPUSIM_DOES(                                                                                   \
      "`if_true` where a and b, of the type `compared`, are so related; else `if_false`. Each is " \
      "a tensor, a value, or one for each channel.")                                               \
  __TPU_BDC(name##_select, __TPU_CHOICES) {                                                        \
    __TPU_NO_WIDER(type, compared) __TPU_NO_WIDER(compared, type);                                 \
    __tpu_select(relation, to, a, b, if_true, if_false, shape, compared, type);                    \
  }
__TPU_SELECT(equal, 0)
__TPU_SELECT(less, 2)
__TPU_SELECT(greater, 4)

__NPUSIM_WRAPPER void __tpu_compare(int relation, local_addr_t to, local_addr_t a, local_addr_t b,
                                    scalar_t if_true, __TPU_LAYOUT3, data_type_t type,
                                    data_type_t compared) {
  __npusim("vcmp_select" __TPU_FORM3 __TPU_CHOICE, __TPU_L(to), __TPU_L(a), __TPU_L(b),
           __tpu_bits(if_true, type), 0, __TPU_VALUES3(type), __tpu_type(compared), relation,
           TENSOR, TENSOR, SCALAR, SCALAR);
}
__NPUSIM_WRAPPER void __tpu_compare_with_scalar(int relation, local_addr_t to, local_addr_t a,
                                                scalar_t b, scalar_t if_true, __TPU_LAYOUT2,
                                                data_type_t type, data_type_t compared) {
  __npusim("vcmp_select" __TPU_FORM2 __TPU_CHOICE, __TPU_L(to), __TPU_L(a), __tpu_bits(b, compared),
           __tpu_bits(if_true, type), 0, __TPU_VALUES2(type), __tpu_type(compared), relation,
           TENSOR, SCALAR, SCALAR, SCALAR);
}
#define __TPU_MARKS "`if_true` where a and b, of the type `compared`, are so related; else 0."
#define __TPU_COMPARISON(name, relation)                                                     \
  __NPUSIM_DOES(__TPU_MARKS)                                                                 \
  __TPU_BDC(name, local_addr_t a, local_addr_t b, scalar_t if_true, __TPU_LAYOUT3,           \
            data_type_t type, data_type_t compared) {                                        \
    __TPU_NO_WIDER(type, compared);                                                          \
    __tpu_compare(relation, to, a, b, if_true, __TPU_LAID_OUT3, type, compared);             \
  }                                                                                          \
  __NPUSIM_DOES(__TPU_MARKS)                                                                 \
  __TPU_BDC(name##_C, local_addr_t a, scalar_t b, scalar_t if_true, __TPU_LAYOUT2,           \
            data_type_t type, data_type_t compared) {                                        \
    __TPU_NO_WIDER(type, compared);                                                          \
    __tpu_compare_with_scalar(relation, to, a, b, if_true, __TPU_LAID_OUT2, type, compared); \
  }
__TPU_COMPARISON(equal, 0)
__TPU_COMPARISON(not_equal, 1)
__TPU_COMPARISON(less, 2)
__TPU_COMPARISON(less_equal, 3)
__TPU_COMPARISON(greater, 4)
__TPU_COMPARISON(greater_equal, 5)

__NPUSIM_TOPIC("Printing")

__NPUSIM_DOES("Waits for all commands, and prints a local tensor, a line for each row.")
__NPUSIM_WRAPPER void tpu_print_local_mem_data(local_addr_t offset, int first_lane,
                                               const dim4* shape, const dim4* stride,
                                               data_type_t type) {
  dim4 at;
  tpu_aligned_stride(&at, first_lane, shape, type);
  at = stride ? *stride : at;
  const int size = tpu_data_type_size(type);
  tpu_poll();
  for (int row = 0; row < shape->n * shape->c * shape->h; ++row) {
    const int n = row / shape->h / shape->c, c = row / shape->h % shape->c, h = row % shape->h;
    const local_addr_t start =
        offset + tpu_unified_c_offset(first_lane + c, at.c, type) + (n * at.n + h * at.h) * size;
    printf("(%d, %d, %d):", n, c, h);
    for (int w = 0; w < shape->w; ++w) {
      const void* const place = __TPU_L(start + w * at.w * size);
      const scalar_t value = {.u32 = size == 4   ? *(const u32*)place
                                     : size == 2 ? *(const uint16_t*)place
                                                 : *(const uint8_t*)place};
      printf(" %.10g", (union {
                         u64 bits;
                         double real;
                       }){__tpu_widen(value, type)}
                           .real);
    }
    printf("\n");
  }
}
