#pragma once

// What the vendor's functional model of the BM1684X refuses, or gets wrong. Part of tpu_kernel.h.
// A call starts with its rules, which speak of its parameters. Its page and a test of each rule
// are written from them.

__NPUSIM_WRAPPER void __tpu_require(bool holds, const char* kind, const char* call,
                                    const char* needs) {
  if (!holds) {
    __NPUSIM_STOP("?", kind, "%s needs %v", call, needs);
  }
}
__NPUSIM_WRAPPER void __tpu_require_of(bool holds, const char* kind, const char* call,
                                       const char* needs, int value) {
  if (!holds) {
    __NPUSIM_STOP("?", kind, "%s needs %v", call, needs, value);
  }
}
/// `format` may show one int.
#ifndef __TPU_RULE
#define __TPU_RULE(rule, holds, kind, format, ...) \
  __tpu_require##__VA_OPT__(_of)(holds, kind, __func__, format, ##__VA_ARGS__);
#endif

// The kinds of rule.

enum {
  __TPU_SET_float = 1 << DT_FP16 | 1 << DT_BFP16 | 1 << DT_FP32,
  __TPU_SET_float32 = 1 << DT_FP32,
  __TPU_SET_signed = 1 << DT_INT8 | 1 << DT_INT16 | 1 << DT_INT32,
  __TPU_SET_unsigned = 1 << DT_UINT8 | 1 << DT_UINT16 | 1 << DT_UINT32,
  __TPU_SET_integer = __TPU_SET_signed | __TPU_SET_unsigned,
  __TPU_SET_byte = 1 << DT_INT8 | 1 << DT_UINT8,
  __TPU_SET_narrow = __TPU_SET_byte | 1 << DT_INT16 | 1 << DT_UINT16,
  __TPU_SET_index = 1 << DT_UINT8 | 1 << DT_UINT16,
  __TPU_SET_word = 1 << DT_FP32 | 1 << DT_INT32 | 1 << DT_UINT32,
};
#define __TPU_TEXT_float "a float type"
#define __TPU_TEXT_float32 "DT_FP32"
#define __TPU_TEXT_signed "a signed integer type"
#define __TPU_TEXT_unsigned "an unsigned integer type"
#define __TPU_TEXT_integer "an integer type"
#define __TPU_TEXT_byte "DT_INT8 or DT_UINT8"
#define __TPU_TEXT_narrow "an integer type of 8 or 16 bits"
#define __TPU_TEXT_index "DT_UINT8 or DT_UINT16"
#define __TPU_TEXT_word "DT_FP32, DT_INT32 or DT_UINT32"

__NPUSIM_WRAPPER bool __tpu_is_in(data_type_t type, u64 set) { return set >> type & 1; }
__NPUSIM_WRAPPER bool __tpu_is_dense(const dim4* strides) { return !strides || strides->w == 1; }
__NPUSIM_WRAPPER bool __tpu_is_filled(const dim4* shape) {
  return ((shape->n - 1) | (shape->c - 1) | (shape->h - 1) | (shape->w - 1)) >= 0;
}
/// Of two tensors in the aligned layout.
__NPUSIM_WRAPPER bool __tpu_are_apart(local_addr_t p, local_addr_t q, const dim4* shape,
                                      data_type_t type) {
  const u32 bytes = tpu_get_local_size(shape, type, tpu_npu_index(p), true);
  return p - q >= bytes && q - p >= bytes;
}

#define __TPU_TYPE(type, set)                                                      \
  __TPU_RULE((TYPE, type, set), __tpu_is_in(type, __TPU_SET_##set), "unsupported", \
             __TPU_TEXT_##set " as " #type)
#define __TPU_RANGE(value, least, most)                                                      \
  __TPU_RULE((RANGE, value, least, most), (unsigned)value - least <= (unsigned)most - least, \
             "operand-range", #value " from " #least " to " #most ", and it is %d", (int)value)
#define __TPU_GIVEN(pointer) \
  __TPU_RULE((GIVEN, pointer), pointer != NULL, "operand-range", "a " #pointer " that is not NULL")
#define __TPU_DENSE(strides) \
  __TPU_RULE((DENSE, strides), __tpu_is_dense(strides), "operand-range", #strides "->w of 1")
#define __TPU_FILLED(shape)                                            \
  __TPU_RULE((FILLED, shape), __tpu_is_filled(shape), "operand-range", \
             "a " #shape " with no empty axis")
#define __TPU_FIRST_LANE(address) \
  __TPU_RULE((FIRST_LANE, address), address < LOCAL_MEM_SIZE, "misaligned", #address " in lane 0")
#define __TPU_IN_LANES(address, shape)                                                 \
  __TPU_RULE((IN_LANES, address, shape), tpu_npu_index(address) + shape->c <= NPU_NUM, \
             "operand-range", "channels that end by the last lane")
#define __TPU_APART(p, q) \
  __TPU_RULE((APART, p, q), __tpu_are_apart(p, q, shape, type), "race", #p " and " #q " apart")
#define __TPU_NO_WIDER(p, q)                                                              \
  __TPU_RULE((NO_WIDER, p, q), __tpu_size_shift(p) <= __tpu_size_shift(q), "unsupported", \
             #p " no wider than " #q)
#define __TPU_SIGN_OF(type, p, q)                                               \
  __TPU_RULE((SIGN_OF, type, p, q), (type & 1) == ((p | q) & 1), "unsupported", \
             "a signed " #type " just if a source is signed")
#define __TPU_SUMS_SIGN(type, p, q)                                                       \
  __TPU_RULE((SUMS_SIGN, type, p, q), (type & 1) == ((p | q) & 1 & !relu), "unsupported", \
             "a signed " #type " just if a factor is signed and there is no ReLU")
#define __TPU_NOT_HALVES(p, q)                                                        \
  __TPU_RULE((NOT_HALVES, p, q), (1 << p | 1 << q) != (1 << DT_FP16 | 1 << DT_BFP16), \
             "unsupported", "DT_FP32 between DT_FP16 and DT_BFP16")

// The rules of each family of calls.

// clang-format off
#define __TPU_FLOATS       __TPU_TYPE(type, float)
#define __TPU_FLOAT32      __TPU_TYPE(type, float32)
#define __TPU_INTEGERS     __TPU_TYPE(type, integer)
#define __TPU_ROUNDS       __TPU_RANGE(mode, 0, 4)
#define __TPU_NOT_IN_PLACE __TPU_APART(to, a)
#define __TPU_ROWS         __TPU_DENSE(to_stride) __TPU_DENSE(a_stride)
#define __TPU_BY_INDEX     __TPU_FILLED(shape) __TPU_RANGE(shape->n, 1, 1) __TPU_ROWS
#define __TPU_POOLS        __TPU_GIVEN(border) __TPU_GIVEN(step) __TPU_GIVEN(dilation) \
                           __TPU_RANGE(step->h, 1, 15) __TPU_RANGE(step->w, 1, 15) \
                           __TPU_RANGE(dilation->h, 1, 15) __TPU_RANGE(dilation->w, 1, 15) \
                           __TPU_RANGE(border->top, 0, 15) __TPU_RANGE(border->bottom, 0, 15) \
                           __TPU_RANGE(border->left, 0, 15) __TPU_RANGE(border->right, 0, 15)
#define __TPU_ALL_INTEGERS __TPU_INTEGERS __TPU_TYPE(a_type, integer) __TPU_TYPE(b_type, integer)
#define __TPU_KEEPS_SIGN   __TPU_ALL_INTEGERS __TPU_SIGN_OF(type, a_type, b_type)
#define __TPU_GAINS_SIGN   __TPU_TYPE(type, signed) __TPU_TYPE(a_type, integer) __TPU_TYPE(b_type, integer)
#define __TPU_SHIFTS_arithmetic __TPU_INTEGERS __TPU_TYPE(a_type, integer) __TPU_SIGN_OF(type, a_type, a_type)
#define __TPU_SHIFTS_logical    __TPU_TYPE(type, unsigned) __TPU_TYPE(a_type, unsigned)
#define __TPU_DISTANCES    __TPU_TYPE(b_type, signed) __TPU_NO_WIDER(b_type, a_type)
#define __TPU_INT8_PRODUCT __TPU_TYPE(type, narrow) __TPU_SUMS_SIGN(type, a_type, b_type)
#define __TPU_ONE_AREA     __TPU_APART(to, work)
#define __TPU_TWO_AREAS    __TPU_APART(to, work0) __TPU_APART(to, work1) __TPU_APART(work0, work1)
// The source is read again after the first step.
#define __TPU_ONE_KEPT     __TPU_ONE_AREA __TPU_NOT_IN_PLACE __TPU_APART(a, work)
#define __TPU_TWO_KEPT     __TPU_TWO_AREAS __TPU_NOT_IN_PLACE __TPU_APART(a, work0) __TPU_APART(a, work1)
#define __TPU_THREE_KEPT   __TPU_TWO_KEPT __TPU_APART(to, work2) __TPU_APART(a, work2) \
                           __TPU_APART(work0, work2) __TPU_APART(work1, work2)
#define __TPU_FOUR_KEPT    __TPU_THREE_KEPT __TPU_APART(to, work3) __TPU_APART(a, work3) \
                           __TPU_APART(work0, work3) __TPU_APART(work1, work3) __TPU_APART(work2, work3)
// clang-format on
