#pragma once

// The BM1684X's special functions, in the aligned layout. Part of tpu_kernel.h. A table holds a
// number that stands for it, and work areas are left undefined. Functions that the vendor builds
// from others are built so here, which gives them its values at the edges.

__NPUSIM_TOPIC("Tables of the special functions")

__NPUSIM_WRAPPER void __tpu_load_table(local_addr_t to, int words, u32 mark) {
  tpu_bdc_set_C(to, (scalar_t){.u32 = mark}, &(dim4){1, NPU_NUM, 1, words}, NULL, DT_FP32);
}
/// Each lane that computes `to` reads its own copy.
__NPUSIM_WRAPPER void __tpu_read_table(local_addr_t table, local_addr_t to, const dim4* shape,
                                       int words, u32 mark) {
  const int lane = tpu_npu_index(to);
  const bool wraps = lane + shape->c > NPU_NUM;
  __npusim("vtable" __TPU_FORM0, tpu_local_mem_addr(wraps ? 0 : lane, table % LOCAL_MEM_SIZE), mark,
           __tpu_type(DT_UINT32), 1, wraps ? NPU_NUM : shape->c, 1, words);
}
#define __TPU_TABLE(name, loader, words, mark, ...)                                               \
  __NPUSIM_DOES("Writes " #words " words to each lane.")                                          \
  __NPUSIM_WRAPPER void tpu_bdc_load_##loader(local_addr_t to, ##__VA_ARGS__) {                   \
    __tpu_load_table(to, words, mark);                                                            \
  }                                                                                               \
  __NPUSIM_WRAPPER void __tpu_read_##name(local_addr_t table, local_addr_t to, const dim4* shape, \
                                          ##__VA_ARGS__) {                                        \
    __tpu_read_table(table, to, shape, words, mark);                                              \
  }
#define __TPU_FP32_TABLE(name, words, mark) __TPU_TABLE(name, fp32_##name, words, mark)
__TPU_FP32_TABLE(exp_coeff, 32, 0x7fc00001)
__TPU_FP32_TABLE(exp_table, 192, 0x7fc00002)
__TPU_FP32_TABLE(erf_coeff, 10, 0x7fc00003)
__TPU_FP32_TABLE(log_coeff, 32, 0x7fc00004)
__TPU_FP32_TABLE(sin_coeff, 32, 0x7fc00005)
__TPU_FP32_TABLE(cos_coeff, 32, 0x7fc00006)
__TPU_FP32_TABLE(tan_coeff, 32, 0x7fc00007)
__TPU_FP32_TABLE(arcsin_coeff, 32, 0x7fc00008)
// Callers leave room for 10 elements of the type.
#define __TPU_TYPED_TABLE(name, mark) \
  __TPU_TABLE(fp_##name, fp_##name##_coeff, 5, mark + type, data_type_t type)
__TPU_TYPED_TABLE(exp, 0x7fc00100)
__TPU_TYPED_TABLE(erf, 0x7fc00200)
__TPU_TYPED_TABLE(log, 0x7fc00300)

__NPUSIM_TOPIC("Special functions")

__NPUSIM_WRAPPER void __tpu_pair(const char* row, local_addr_t to, local_addr_t a, local_addr_t b,
                                 const dim4* shape, data_type_t type) {
  __npusim(row, __TPU_L(to), __TPU_L(a), __TPU_L(b), __TPU_VALUES0(type));
}
__NPUSIM_WRAPPER void __tpu_by(const char* row, local_addr_t to, local_addr_t a, float value,
                               const dim4* shape, data_type_t type) {
  __npusim(row, __TPU_L(to), __TPU_L(a),
           tpu_cast(__TPU_FLOAT(value), type, DT_FP32, RM_HALF_TO_EVEN).u32, __TPU_VALUES0(type));
}
__NPUSIM_WRAPPER void __tpu_keep_positive(local_addr_t to, local_addr_t a, const dim4* shape,
                                          data_type_t type) {
  __npusim("vcmp_select" __TPU_FORM0 __TPU_CHOICE, __TPU_L(to), __TPU_L(a), 0, __TPU_L(a),
           __TPU_L(to), __TPU_VALUES0(type), __tpu_type(type), 4, TENSOR, SCALAR, TENSOR, TENSOR);
}
__NPUSIM_WRAPPER void __tpu_work(const char* call, local_addr_t area, local_addr_t a,
                                 const dim4* shape, data_type_t type) {
  __tpu_require(tpu_npu_index(area) == tpu_npu_index(a), "misaligned", call,
                "work areas that start in the lane of a");
  __tpu_require(area == a || __tpu_are_apart(area, a, shape, type), "race", call,
                "work areas that do not overlap a part of a");
  __npusim("vdup" __TPU_FORM0 " scratch=1", __TPU_L(area), 0, __TPU_VALUES0(type));
}

// Steps, in the call's `shape` and `type`.
#define __TPU_APPLY(row, into, from) \
  __tpu_aligned(row __TPU_FORM0 __TPU_EDGES, into, from, shape, type)
#define __TPU_EXACT(row, into, from) __tpu_aligned(row __TPU_FORM0, into, from, shape, type)
#define __TPU_PAIR(row, into, p, q) __tpu_pair(row __TPU_FORM0, into, p, q, shape, type)
#define __TPU_BY(row, into, from, value) __tpu_by(row __TPU_FORM0, into, from, value, shape, type)
#define __TPU_QUOTIENT(p, q) __tpu_pair("vdiv" __TPU_FORM0 __TPU_EDGES, to, p, q, shape, type)
#define __TPU_KEEP_POSITIVE __tpu_keep_positive(to, a, shape, type)
#define __TPU_WORK(area) __tpu_work(__func__, area, a, shape, type)

__TPU_ALIGNED(sign, "vsign", __TPU_EDGES, __TPU_NOT_IN_PLACE, "1 if a > 0, 0 if a == 0, else -1.")
__TPU_ALIGNED(fp_sqrt, "vsqrt", __TPU_EDGES, __TPU_FLOAT32 __TPU_NOT_IN_PLACE,
              "The square root of a.")
__TPU_ALIGNED(fp_rsqrt, "vrsqrt", __TPU_EDGES, __TPU_FLOAT32, "1 over the square root of a.")
__NPUSIM_DOES("a if a > 0, else a * slope.")
__TPU_BDC(prelu, local_addr_t a, scalar_t slope, const dim4* shape, data_type_t type) {
  __TPU_NOT_IN_PLACE;
  __npusim("vmuls" __TPU_FORM0, __TPU_L(to), __TPU_L(a), slope.u32, __TPU_VALUES0(type));
  __TPU_KEEP_POSITIVE;
}

/// `parameters` and `uses` are those of its work areas and tables; the last argument is its steps.
#define __TPU_FUNCTION(name, parameters, uses, rules, does, ...)               \
  __NPUSIM_DOES(does) __TPU_BDC(name, local_addr_t a, __TPU_LIST parameters) { \
    rules;                                                                     \
    __VA_ARGS__;                                                               \
    __TPU_LIST uses;                                                           \
  }
#define __TPU_LIST(...) __VA_ARGS__
#define __TPU_FP32(name, parameters, uses, rules, ...)                            \
  __TPU_FUNCTION(fp32_##name, parameters, uses, const data_type_t type = DT_FP32; \
                 rules, __VA_ARGS__)
#define __TPU_SHAPE const dim4* shape

__TPU_FP32(sqrt, (__TPU_SHAPE), (), __TPU_NOT_IN_PLACE, "The square root of a.",
           __TPU_APPLY("vsqrt", to, a))
__TPU_FP32(rsqrt, (__TPU_SHAPE), (), , "1 over the square root of a.", __TPU_APPLY("vrsqrt", to, a))
__TPU_FP32(softsign, (__TPU_SHAPE), (), __TPU_NOT_IN_PLACE, "a / (1 + abs(a))",
           __TPU_EXACT("vabs", to, a), __TPU_BY("vadds", to, to, 1), __TPU_QUOTIENT(a, to))

#define __TPU_BY_SERIES(name, series, rules, ...)                                               \
  __TPU_FP32(name, (local_addr_t work, local_addr_t series##_coeff, __TPU_SHAPE),               \
             (__TPU_WORK(work), __tpu_read_##series##_coeff(series##_coeff, to, shape)), rules, \
             __VA_ARGS__)
#define __TPU_NAMED "That function of a."
__TPU_BY_SERIES(log, log, __TPU_ONE_AREA, "The natural logarithm of a.", __TPU_APPLY("vln", to, a))
__TPU_BY_SERIES(log1p, log, __TPU_ONE_AREA, "log(1 + a)", __TPU_BY("vadds", to, a, 1),
                __TPU_APPLY("vln", to, to))
__TPU_BY_SERIES(sin, sin, __TPU_ONE_AREA, __TPU_NAMED, __TPU_EXACT("vsin", to, a))
__TPU_BY_SERIES(cos, cos, __TPU_ONE_AREA, __TPU_NAMED, __TPU_EXACT("vcos", to, a))
__TPU_BY_SERIES(tan, tan, __TPU_ONE_KEPT, __TPU_NAMED, __TPU_EXACT("vsin", to, a),
                __TPU_EXACT("vcos", work, a), __TPU_QUOTIENT(to, work))
__TPU_BY_SERIES(cot, tan, __TPU_ONE_KEPT, __TPU_NAMED, __TPU_EXACT("vcos", to, a),
                __TPU_EXACT("vsin", work, a), __TPU_QUOTIENT(to, work))
// The model gives a NaN just where its root of (1 - a * a) / 4 is one.
#define __TPU_ARCSIN                                                                              \
  __TPU_APPLY("vasin", to, a), __TPU_PAIR("vmul", work, a, a), __TPU_BY("vrsubs", work, work, 1), \
      __TPU_BY("vmuls", work, work, 0.25F), __TPU_APPLY("vsqrt", work, work),                     \
      __TPU_BY("vmins", work, work, 0), __TPU_BY("vmaxs", work, work, 0),                         \
      __TPU_PAIR("vsub", to, to, work)
__TPU_BY_SERIES(arcsin, arcsin, __TPU_ONE_KEPT, __TPU_NAMED, __TPU_ARCSIN)
__TPU_BY_SERIES(arccos, arcsin, __TPU_ONE_KEPT, __TPU_NAMED, __TPU_ARCSIN,
                __TPU_BY("vrsubs", to, to, 1.57079633F))
__NPUSIM_WRAPPER float __tpu_ln(float value) {
  return (scalar_t){.u32 = __npusim_compute("ln.f32", __TPU_FLOAT(value).u32)}.f32;
}
__TPU_FP32(logx, (local_addr_t work, local_addr_t log_coeff, __TPU_SHAPE, float base),
           (__TPU_WORK(work), __tpu_read_log_coeff(log_coeff, to, shape)), __TPU_ONE_AREA,
           "The logarithm of a to that base.", __TPU_APPLY("vln", to, a),
           __TPU_BY("vmuls", to, to, 1 / __tpu_ln(base)))

#define __TPU_AREAS local_addr_t work0, local_addr_t work1
#define __TPU_EXP_TABLES local_addr_t exp_coeff, local_addr_t exp_table
#define __TPU_USES_AREAS __TPU_WORK(work0), __TPU_WORK(work1)
#define __TPU_USES_EXP                                          \
  __TPU_USES_AREAS, __tpu_read_exp_coeff(exp_coeff, to, shape), \
      __tpu_read_exp_table(exp_table, to, shape)
#define __TPU_BY_EXP(name, ...) \
  __TPU_FP32(name, (__TPU_AREAS, __TPU_EXP_TABLES, __TPU_SHAPE), (__TPU_USES_EXP), __VA_ARGS__)
#define __TPU_BY_EXP_WITH(name, value, ...)                                                     \
  __TPU_FP32(name, (__TPU_AREAS, __TPU_EXP_TABLES, float value, __TPU_SHAPE), (__TPU_USES_EXP), \
             __VA_ARGS__)
#define __TPU_EXP(from) __TPU_APPLY("vexp", to, from)
#define __TPU_HYPERBOLIC(row)                                                   \
  __TPU_EXP(a), __TPU_APPLY("vrec", work0, to), __TPU_PAIR(row, to, to, work0), \
      __TPU_BY("vmuls", to, to, 0.5F)
__TPU_BY_EXP(exp, __TPU_TWO_AREAS, __TPU_NAMED, __TPU_EXP(a))
__TPU_BY_EXP(expm1, __TPU_TWO_AREAS, "exp(a) - 1", __TPU_EXP(a), __TPU_BY("vsubs", to, to, 1))
__TPU_BY_EXP(sigmoid, __TPU_TWO_AREAS, __TPU_NAMED, __TPU_APPLY("vsigmoid", to, a))
__TPU_BY_EXP(tanh, __TPU_TWO_AREAS, __TPU_NAMED, __TPU_APPLY("vtanh", to, a))
__TPU_BY_EXP(sinh, __TPU_TWO_AREAS, __TPU_NAMED, __TPU_HYPERBOLIC("vsub"))
__TPU_BY_EXP(cosh, __TPU_TWO_AREAS, __TPU_NAMED, __TPU_HYPERBOLIC("vadd"))
__TPU_BY_EXP(silu, __TPU_TWO_KEPT, "a * sigmoid(a)", __TPU_APPLY("vsigmoid", to, a),
             __TPU_PAIR("vmul", to, to, a))
__TPU_BY_EXP_WITH(swish, beta, __TPU_TWO_KEPT, "a * sigmoid(beta * a)",
                  __TPU_BY("vmuls", to, a, beta), __TPU_APPLY("vsigmoid", to, to),
                  __TPU_PAIR("vmul", to, to, a))
__TPU_BY_EXP_WITH(elu, alpha, __TPU_TWO_KEPT, "a if a > 0, else alpha * (exp(a) - 1).",
                  __TPU_EXP(a), __TPU_BY("vsubs", to, to, 1), __TPU_BY("vmuls", to, to, alpha),
                  __TPU_KEEP_POSITIVE)
__TPU_BY_EXP_WITH(C_pow, base, __TPU_TWO_AREAS, "exp(a * log(base))",
                  __TPU_BY("vmuls", to, a, __tpu_ln(base)), __TPU_EXP(to))

#define __TPU_POW_TABLES local_addr_t exp_coeff, local_addr_t log_coeff, local_addr_t exp_table
#define __TPU_USES_POW __TPU_USES_EXP, __tpu_read_log_coeff(log_coeff, to, shape)
__TPU_FP32(pow, (local_addr_t b, __TPU_AREAS, __TPU_POW_TABLES, __TPU_SHAPE), (__TPU_USES_POW),
           __TPU_TWO_AREAS, "exp(b * log(a))",
           const local_addr_t spare = b == work0 ? work1 : work0;
           __TPU_APPLY("vln", spare, a), __TPU_PAIR("vmul", to, spare, b), __TPU_EXP(to))
__TPU_FP32(pow_C, (__TPU_AREAS, __TPU_POW_TABLES, float power, __TPU_SHAPE), (__TPU_USES_POW),
           __TPU_TWO_AREAS, "exp(power * log(a))", __TPU_APPLY("vln", to, a),
           __TPU_BY("vmuls", to, to, power), __TPU_EXP(to))

/// Each has a form for float32, and one for any float type with other tables.
#define __TPU_BY_ERF(name, areas, uses, rules, ...)                                                \
  __TPU_FP32(name,                                                                                 \
             (__TPU_AREAS, __TPU_LIST_AGAIN areas, local_addr_t exp_coeff, local_addr_t erf_coeff, \
              local_addr_t exp_table, __TPU_SHAPE),                                                \
             (__TPU_USES_EXP, __TPU_LIST_AGAIN uses, __tpu_read_erf_coeff(erf_coeff, to, shape)),  \
             rules, __VA_ARGS__)                                                                   \
  __TPU_FUNCTION(                                                                                  \
      fp_##name,                                                                                   \
      (__TPU_AREAS, __TPU_LIST_AGAIN areas, local_addr_t exp_coeff, local_addr_t erf_coeff,        \
       __TPU_SHAPE, data_type_t type),                                                             \
      (__TPU_USES_FP_EXP, __TPU_LIST_AGAIN uses, __tpu_read_fp_erf(erf_coeff, to, shape, type)),   \
      __TPU_FLOATS rules, __VA_ARGS__)
#define __TPU_LIST_AGAIN(...) __VA_ARGS__
#define __TPU_USES_FP_EXP __TPU_USES_AREAS, __tpu_read_fp_exp(exp_coeff, to, shape, type)
__TPU_BY_ERF(erf, (local_addr_t work2), (__TPU_WORK(work2)), __TPU_THREE_KEPT, __TPU_NAMED,
             __TPU_EXACT("verf", to, a))
__TPU_BY_ERF(erfc, (local_addr_t work2), (__TPU_WORK(work2)), __TPU_THREE_KEPT, "1 - erf(a)",
             __TPU_EXACT("verf", to, a), __TPU_BY("vrsubs", to, to, 1))
__TPU_BY_ERF(gelu, (local_addr_t work2, local_addr_t work3), (__TPU_WORK(work2), __TPU_WORK(work3)),
             __TPU_FOUR_KEPT, "a * (1 + erf(a / sqrt(2))) / 2", __TPU_EXACT("vgelu", to, a))

#define __TPU_BY_FP_EXP(name, ...)                                                                \
  __TPU_FUNCTION(fp_##name, (__TPU_AREAS, local_addr_t exp_coeff, __TPU_SHAPE, data_type_t type), \
                 (__TPU_USES_FP_EXP), __TPU_FLOATS __TPU_TWO_AREAS, __VA_ARGS__)
__TPU_BY_FP_EXP(exp, __TPU_NAMED, __TPU_EXP(a))
__TPU_BY_FP_EXP(expm1, "exp(a) - 1", __TPU_EXP(a), __TPU_BY("vsubs", to, to, 1))
__TPU_FUNCTION(fp_log, (local_addr_t work, local_addr_t log_coeff, __TPU_SHAPE, data_type_t type),
               (__TPU_WORK(work), __tpu_read_fp_log(log_coeff, to, shape, type)),
               __TPU_FLOATS __TPU_ONE_AREA, "The natural logarithm of a.",
               __TPU_APPLY("vln", to, a))
