#pragma once

// The commands of the BM1684X's compute engine. Part of tpu_kernel.h.

#define __TPU_BDC(name, ...) __NPUSIM_WRAPPER void tpu_bdc_##name(local_addr_t to, __VA_ARGS__)

// Element-wise, with strides.

#define __TPU_UNARY(name, row)                                               \
  __TPU_BDC(name, local_addr_t a, __TPU_LAYOUT2, data_type_t type) {         \
    __npusim(row __TPU_FORM2, __TPU_L(to), __TPU_L(a), __TPU_VALUES2(type)); \
  }
#define __TPU_WITH_SCALAR(name, row)                                                    \
  __TPU_BDC(name, local_addr_t a, scalar_t value, __TPU_LAYOUT2, data_type_t type) {    \
    __npusim(row __TPU_FORM2, __TPU_L(to), __TPU_L(a), value.u32, __TPU_VALUES2(type)); \
  }
#define __TPU_BINARY(name, row, run_as)                                                    \
  __TPU_BDC(name, local_addr_t a, local_addr_t b, __TPU_LAYOUT3, data_type_t type) {       \
    __npusim(row __TPU_FORM3, __TPU_L(to), __TPU_L(a), __TPU_L(b), __TPU_VALUES3(run_as)); \
  }
#define __TPU_BOTH_FORMS(name, row) \
  __TPU_BINARY(name, row, type) __TPU_WITH_SCALAR(name##_C, row "s")
/// The unsigned integer of the same size.
#define __TPU_BITS(type) __TPU_LOOK_UP(0x860, __tpu_size_shift(type))

__TPU_UNARY(cpy, "vcopy")
__TPU_UNARY(abs, "vabs")
__TPU_UNARY(neg, "vneg")
__TPU_UNARY(not, "vnot")
__TPU_UNARY(relu, "vrelu")
__TPU_UNARY(fp_reciprocal, "vrec")
__TPU_BOTH_FORMS(fp_add, "vadd")
__TPU_BOTH_FORMS(fp_sub, "vsub")
__TPU_BOTH_FORMS(fp_mul, "vmul")
__TPU_BOTH_FORMS(fp_div, "vdiv")
__TPU_BOTH_FORMS(min, "vmin")
__TPU_BOTH_FORMS(max, "vmax")
__TPU_WITH_SCALAR(fp_C_sub, "vrsubs")
__TPU_WITH_SCALAR(fp_C_div, "vrdivs")
__TPU_BINARY(and, "vand", __TPU_BITS(type))
__TPU_BINARY(or, "vor", __TPU_BITS(type))
__TPU_BINARY(xor, "vxor", __TPU_BITS(type))

__TPU_BDC(set_C, scalar_t value, __TPU_LAYOUT1, data_type_t type) {
  __npusim("vdup" __TPU_FORM1, __TPU_L(to), value.u32, __TPU_VALUES1(type));
}
__TPU_BDC(fp_square, local_addr_t a, __TPU_LAYOUT2, data_type_t type) {
  tpu_bdc_fp_mul(to, a, a, shape, to_stride, a_stride, a_stride, type);
}
__TPU_BDC(cast, local_addr_t a, __TPU_LAYOUT2, data_type_t type, data_type_t from,
          rounding_mode_t mode) {
  if (to == a && __tpu_size_shift(type) > __tpu_size_shift(from)) {
    __NPUSIM_STOP("race",
                  "tpu_bdc_cast widens in place, over elements that it has yet to read; give the "
                  "result its own address");
  }
  __npusim("vconv" __TPU_FORM2 " source_type rounding", __TPU_L(to), __TPU_L(a),
           __TPU_VALUES2(type), __tpu_type(from), mode);
}
__TPU_BDC(fp_round, local_addr_t a, __TPU_LAYOUT2, data_type_t type, rounding_mode_t mode) {
  __npusim("vround" __TPU_FORM2 " rounding", __TPU_L(to), __TPU_L(a), __TPU_VALUES2(type), mode);
}
#define tpu_bdc_fp_floor(...) tpu_bdc_fp_round(__VA_ARGS__, RM_DOWN)
#define tpu_bdc_fp_ceil(...) tpu_bdc_fp_round(__VA_ARGS__, RM_UP)

#define __TPU_WITH_FLOAT(name, row)                                                  \
  __TPU_BDC(name, local_addr_t a, float value, __TPU_LAYOUT2) {                      \
    __npusim(row __TPU_FORM2, __TPU_L(to), __TPU_L(a), (scalar_t){.f32 = value}.u32, \
             __TPU_VALUES2(DT_FP32));                                                \
  }
__TPU_WITH_FLOAT(fp32_div_C, "vdivs")
__TPU_WITH_FLOAT(fp32_C_div, "vrdivs")
__TPU_WITH_FLOAT(fp32_mac_C, "vaxpy")
__TPU_BDC(fp32_mac, local_addr_t a, local_addr_t b, __TPU_LAYOUT3) {
  __npusim("vmla" __TPU_FORM3, __TPU_L(to), __TPU_L(a), __TPU_L(b), __TPU_VALUES3(DT_FP32));
}
#define tpu_bdc_fp32_div(...) tpu_bdc_fp_div(__VA_ARGS__, DT_FP32)
#define tpu_bdc_fp32_reciprocal(...) tpu_bdc_fp_reciprocal(__VA_ARGS__, DT_FP32)

#define __TPU_INTEGER(name, plain, Second, layout, ...)                                   \
  __TPU_BDC(name, local_addr_t a, Second b, layout, data_type_t type, data_type_t a_type, \
            data_type_t b_type, char shift, rounding_mode_t mode, bool saturates) {       \
    if (a_type != type || b_type != type || shift != 0 || saturates) {                    \
      __NPUSIM_STOP("unsupported", "npusim supports tpu_bdc_" #name                       \
                                   " only in one type, with no shift or saturation");     \
    }                                                                                     \
    tpu_bdc_##plain(to, a, b, shape, __VA_ARGS__, type);                                  \
  }
#define __TPU_INTEGER_FORMS(name)                                                                  \
  __TPU_INTEGER(int_##name, fp_##name, local_addr_t, __TPU_LAYOUT3, to_stride, a_stride, b_stride) \
  __TPU_INTEGER(int_##name##_C, fp_##name##_C, scalar_t, __TPU_LAYOUT2, to_stride, a_stride)
__TPU_INTEGER_FORMS(add)
__TPU_INTEGER_FORMS(sub)
__TPU_INTEGER_FORMS(mul)

// One value for each channel, stored compactly.

#define __TPU_PER_CHANNEL (&(const dim4){0, 1, 0, 0})
__TPU_BDC(fp_bias, local_addr_t a, local_addr_t bias, const dim4* shape, data_type_t type) {
  tpu_bdc_fp_add(to, a, bias, shape, NULL, NULL, __TPU_PER_CHANNEL, type);
}
__TPU_BDC(fp_scale, local_addr_t a, local_addr_t scale, const dim4* shape, data_type_t type) {
  tpu_bdc_fp_mul(to, a, scale, shape, NULL, NULL, __TPU_PER_CHANNEL, type);
}
__TPU_BDC(fp_scale_bias, local_addr_t a, local_addr_t scale, local_addr_t bias, const dim4* shape,
          data_type_t type) {
  __npusim("vmuladd" __TPU_FORM0 " stride2:4 stride3:4", __TPU_L(to), __TPU_L(a), __TPU_L(scale),
           __TPU_L(bias), __TPU_VALUES0(type), __TPU_DIMS(__TPU_PER_CHANNEL),
           __TPU_DIMS(__TPU_PER_CHANNEL));
}
__TPU_BDC(fp_scale_bias_C, local_addr_t a, scalar_t scale, scalar_t bias, const dim4* shape,
          data_type_t type) {
  tpu_bdc_fp_mul_C(to, a, scale, shape, NULL, NULL, type);
  tpu_bdc_fp_add_C(to, to, bias, shape, NULL, NULL, type);
}

// In the aligned layout only.

#define __TPU_ALIGNED(name, row)                                             \
  __TPU_BDC(name, local_addr_t a, const dim4* shape, data_type_t type) {     \
    __npusim(row __TPU_FORM0, __TPU_L(to), __TPU_L(a), __TPU_VALUES0(type)); \
  }
__TPU_ALIGNED(sign, "vsign")
__TPU_ALIGNED(fp_sqrt, "vsqrt")
__TPU_ALIGNED(fp_rsqrt, "vrsqrt clamp=1")
__TPU_ALIGNED(cw_trans, "vtranspose_lanes")
__TPU_ALIGNED(wc_trans, "vtranspose_lanes")
__TPU_ALIGNED(npu_bcast, "vbroadcast_lanes")
__TPU_ALIGNED(cpy_cross_npu, "vcopy_lanes")
#define tpu_bdc_fp32_sqrt(...) tpu_bdc_fp_sqrt(__VA_ARGS__, DT_FP32)
#define tpu_bdc_fp32_rsqrt(...) tpu_bdc_fp_rsqrt(__VA_ARGS__, DT_FP32)

__TPU_BDC(arithmetic_sequence_bcast, int lanes, int first, int step, int count) {
  __npusim("vsequence.i32 shape:4", __TPU_L(to), first, step, 1, lanes, 1, count);
}

#define __TPU_POOL(name, row)                                                                     \
  __TPU_BDC(name, local_addr_t a, const dim4* shape, const dim2* window, const padding_t* border, \
            const dim2* step, const dim2* dilation, data_type_t type, scalar_t value) {           \
    const padding_t edges = border ? *border : (padding_t){0};                                    \
    __npusim(row __TPU_FORM0 " window:2 border:4 step:2 dilation:2", __TPU_L(to), __TPU_L(a),     \
             value.u32, __TPU_VALUES0(type), window->h, window->w, edges.top, edges.bottom,       \
             edges.left, edges.right, step ? step->h : 1, step ? step->w : 1,                     \
             dilation ? dilation->h : 1, dilation ? dilation->w : 1);                             \
  }
__TPU_POOL(fp_avg_pool2d, "vpool_sum")
__TPU_POOL(fp_max_pool2d, "vpool_max")
__TPU_POOL(int8_max_pool2d, "vpool_max")

// Comparisons.

__NPUSIM_WRAPPER u64 __tpu_variable(const variable_t* variable) {
  return variable->type == SCALAR ? variable->context.scalar.u32
                                  : (u64)__TPU_L(variable->context.addr);
}
#define __TPU_COMPARISON(name, relation)                                                          \
  __TPU_BDC(name##_select, const variable_t* a, const variable_t* b, const variable_t* if_true,   \
            const variable_t* if_false, const dim4* shape, data_type_t compared,                  \
            data_type_t type) {                                                                   \
    __npusim("vcmp_select" __TPU_FORM0 " source_type relation kinds:4", __TPU_L(to),              \
             __tpu_variable(a), __tpu_variable(b), __tpu_variable(if_true),                       \
             __tpu_variable(if_false), __TPU_VALUES0(type), __tpu_type(compared), relation,       \
             a->type, b->type, if_true->type, if_false->type);                                    \
  }                                                                                               \
  __TPU_BDC(name, local_addr_t a, local_addr_t b, scalar_t if_true, __TPU_LAYOUT3,                \
            data_type_t type, data_type_t compared){                                              \
      __TPU_MARK(name, to_stride || a_stride || b_stride, TENSOR,                                 \
                 {.addr = b})} __TPU_BDC(name##_C, local_addr_t a, scalar_t b, scalar_t if_true,  \
                                         __TPU_LAYOUT2, data_type_t type, data_type_t compared) { \
    __TPU_MARK(name, to_stride || a_stride, SCALAR, {b})                                          \
  }
#define __TPU_MARK(name, is_strided, ...)                                                       \
  if (is_strided) {                                                                             \
    __NPUSIM_STOP("unsupported", "npusim supports tpu_bdc_" #name " only with NULL strides");   \
  }                                                                                             \
  tpu_bdc_##name##_select(to, &(variable_t){TENSOR, {.addr = a}}, &(variable_t){__VA_ARGS__},   \
                          &(variable_t){SCALAR, {if_true}}, &(variable_t){SCALAR, {.addr = 0}}, \
                          shape, compared, type);
__TPU_COMPARISON(equal, 0)
__TPU_COMPARISON(not_equal, 1)
__TPU_COMPARISON(less, 2)
__TPU_COMPARISON(less_equal, 3)
__TPU_COMPARISON(greater, 4)
__TPU_COMPARISON(greater_equal, 5)

// Special functions. Each is one instruction. A table holds a number that stands for it, and work
// areas are left undefined.

#define __TPU_TABLE(name, floats, mark)                                                        \
  __NPUSIM_WRAPPER void tpu_bdc_load_fp32_##name(local_addr_t to) {                            \
    tpu_bdc_set_C(to, (scalar_t){.u32 = mark}, &(dim4){1, NPU_NUM, 1, floats}, NULL, DT_FP32); \
  }                                                                                            \
  __NPUSIM_WRAPPER void __tpu_read_##name(local_addr_t table, const dim4* shape) {             \
    __npusim("vtable" __TPU_FORM0, __TPU_L(table), mark, __tpu_type(DT_UINT32), 1,             \
             shape->c < NPU_NUM ? shape->c : NPU_NUM, 1, floats);                              \
  }
__TPU_TABLE(exp_coeff, 32, 0x7fc00001)
__TPU_TABLE(exp_table, 192, 0x7fc00002)
__TPU_TABLE(erf_coeff, 10, 0x7fc00003)
__TPU_TABLE(log_coeff, 32, 0x7fc00004)
__TPU_TABLE(sin_coeff, 32, 0x7fc00005)
__TPU_TABLE(cos_coeff, 32, 0x7fc00006)

#define __TPU_WORK(area)                                                                      \
  (area != to                                                                                 \
       ? __npusim("vdup" __TPU_FORM0 " scratch", __TPU_L(area), 0, __TPU_VALUES0(DT_FP32), 1) \
       : (void)0)
#define __TPU_SPECIAL(row) \
  __npusim(row __TPU_FORM0, __TPU_L(to), __TPU_L(a), __TPU_VALUES0(DT_FP32))
#define __TPU_BY_SERIES(name, row)                                                        \
  __TPU_BDC(fp32_##name, local_addr_t a, local_addr_t work, local_addr_t coefficients,    \
            const dim4* shape) {                                                          \
    __TPU_SPECIAL(row), __TPU_WORK(work), __tpu_read_##name##_coeff(coefficients, shape); \
  }
#define __TPU_BY_EXP(name, row)                                                    \
  __TPU_BDC(fp32_##name, local_addr_t a, local_addr_t work0, local_addr_t work1,   \
            local_addr_t coefficients, local_addr_t table, const dim4* shape) {    \
    __TPU_SPECIAL(row), __TPU_WORK(work0), __TPU_WORK(work1);                      \
    __tpu_read_exp_coeff(coefficients, shape), __tpu_read_exp_table(table, shape); \
  }
#define __TPU_ERF_AREAS local_addr_t work0, local_addr_t work1, local_addr_t work2
#define __TPU_ERF_TABLES \
  local_addr_t exp_coefficients, local_addr_t coefficients, local_addr_t table
#define __TPU_READ_ERF_TABLES                                                               \
  __tpu_read_exp_coeff(exp_coefficients, shape), __tpu_read_erf_coeff(coefficients, shape), \
      __tpu_read_exp_table(table, shape)
__TPU_BY_SERIES(log, "vln clamp=1")
__TPU_BY_SERIES(sin, "vsin")
__TPU_BY_SERIES(cos, "vcos")
__TPU_BY_EXP(exp, "vexp clamp=1")
__TPU_BY_EXP(sigmoid, "vsigmoid")
__TPU_BY_EXP(tanh, "vtanh")
__TPU_BDC(fp32_erf, local_addr_t a, __TPU_ERF_AREAS, __TPU_ERF_TABLES, const dim4* shape) {
  __TPU_SPECIAL("verf"), __TPU_WORK(work0), __TPU_WORK(work1), __TPU_WORK(work2);
  __TPU_READ_ERF_TABLES;
}
__TPU_BDC(fp32_gelu, local_addr_t a, __TPU_ERF_AREAS, local_addr_t work3, __TPU_ERF_TABLES,
          const dim4* shape) {
  __TPU_SPECIAL("vgelu"), __TPU_WORK(work0), __TPU_WORK(work1), __TPU_WORK(work2),
      __TPU_WORK(work3);
  __TPU_READ_ERF_TABLES;
}
