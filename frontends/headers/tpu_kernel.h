#pragma once

// tpu-kernel C for the BM1684X: types, layouts and ordering. docs/tpu-kernel-calls.md is written
// from it.

#include <npusim_isa.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/// An entry's parameter of this type binds to a tensor.
typedef unsigned long long __npusim_address;
typedef __npusim_address global_addr_t, system_addr_t, l2_sram_addr_t, addr_t;
typedef unsigned int local_addr_t, static_addr_t, u32;
typedef unsigned long long u64;
typedef long long i64;

// clang-format off
typedef enum {
  DT_UINT8 = 0, DT_INT8 = 1, DT_FP16 = 3, DT_FP32 = 5, DT_UINT16 = 6, DT_INT16 = 7, DT_UINT32 = 8,
  DT_INT32 = 9, DT_BFP16 = 11, DT_UINT4 = 12, DT_INT4 = 13, DT_FP8E5M2 = 15, DT_FP20 = 17,
  DT_FP8E4M3 = 47,
} data_type_t;
/// npusim numbers its rounding modes in the same way.
typedef enum {
  RM_HALF_TO_EVEN, RM_HALF_AWAY_FROM_ZERO, RM_TOWARDS_ZERO, RM_DOWN, RM_UP, RM_HALF_UP, RM_HALF_DOWN,
} rounding_mode_t;
typedef enum {
  REDUCE_MEAN, REDUCE_SUM, REDUCE_MAX, REDUCE_MIN, REDUCE_PROD, REDUCE_L2, REDUCE_L1,
} reduce_method_t;
enum { TENSOR_N_DIM, TENSOR_C_DIM, TENSOR_H_DIM, TENSOR_W_DIM };

typedef struct { int n, c, d, h, w; } dim5;
typedef struct { int n, c, h, w; } dim4;
typedef struct { int h, w; } dim2;
typedef struct { int top, bottom, left, right; } padding_t;
typedef struct { int front, back, top, bottom, left, right; } padding3d_t;
typedef struct { int start, end; } range_t;

typedef union { unsigned short bits; struct { unsigned short frac : 10, exp : 5, sign : 1; } format; } float16;
typedef union { unsigned short bits; struct { unsigned short frac : 7, exp : 8, sign : 1; } format; } bfloat16;
typedef union {
  char s4, s8;
  unsigned char u4, u8;
  short s16;
  unsigned short u16;
  float16 f16;
  bfloat16 bf16;
  int s32;
  unsigned int u32;
  float f32;
} scalar_t;

typedef enum { TENSOR, SCALAR, VECTOR } var_type_t;
typedef union { scalar_t scalar; local_addr_t addr; } var_context_t;
typedef struct { var_type_t type; var_context_t context; } variable_t;
// clang-format on

typedef void (*tpu_kernel_func_t)(const void*);
#define TPUKERNEL_FUNC_REGISTER(function) \
  __NPUSIM_KERNEL static const tpu_kernel_func_t __npusim_registered_##function = function;

#define TPUKERNEL_LOG(...) printf(__VA_ARGS__)
#define TPUKERNEL_DBG(...) printf("[DBG] " __VA_ARGS__)
#define TPUKERNEL_ERR(...) __NPUSIM_STOP("assertion", __VA_ARGS__)
#define TPUKERNEL_ASSERT(holds) \
  ((holds) ? (void)0 : __NPUSIM_STOP("assertion", "assertion failed: %s", #holds))
#define TPUKERNEL_ASSERT_INFO(holds, format, ...) \
  ((holds) ? (void)0                              \
           : __NPUSIM_STOP("assertion", "assertion failed: %s: " format, #holds, ##__VA_ARGS__))

/// The header has the call for later chips, and the vendor's model of this one stops at it.
#define __TPU_LACKED __NPUSIM_STOP("unsupported", "the BM1684X lacks %s", __func__)

#define NO_USE 0
#ifndef UNUSED
#define UNUSED(x) (void)(x)
#endif
#ifndef MIN
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#endif
#ifndef MAX
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#endif
#ifndef DIV_UP
#define DIV_UP(a, b) ((a) != 0 ? 1 + ((a) - 1) / (b) : 0)
#endif
#ifndef ALIGN_DOWN
#define ALIGN_DOWN(x, step) ((x) & -(__typeof__(x))(step))
#endif
#ifndef ALIGN
#define ALIGN(x, step) (((x) + (__typeof__(x))(step) - 1) & -(__typeof__(x))(step))
#endif

#define NPU_NUM 64
#define LOCAL_MEM_SIZE 262144
#define LOCAL_MEM_BANKS 16
#define BANK_SIZE (LOCAL_MEM_SIZE / LOCAL_MEM_BANKS)
#define LOCAL_BANK_SIZE BANK_SIZE
#define ALIGN_BYTES 64
#define EU_NUM_32BIT 16
#define EU_NUM_16BIT 32
#define EU_NUM_8BIT 64
#define EU_NUM EU_NUM_32BIT
#define L2_SRAM_SIZE 2076672
#define L2_SRAM_START_ADDR tpu_l2_sram_get_start_addr()

#define __TPU_BY_FLOAT(type, fp32, fp16, bf16) \
  ((type) == DT_FP32 ? fp32 : (type) == DT_FP16 ? fp16 : bf16)
#define FP_ONE(type) __TPU_BY_FLOAT(type, 0x3f800000, 0x3c00, 0x3f80)
#define FP_NEG_ONE(type) __TPU_BY_FLOAT(type, 0xbf800000, 0xbc00, 0xbf80)
#define FP_MAX(type) __TPU_BY_FLOAT(type, 0x7f7fffff, 0x7bff, 0x7f7f)
#define FP_NEG_MAX(type) __TPU_BY_FLOAT(type, 0xff7fffff, 0xfbff, 0xff7f)

__NPUSIM_TOPIC("The chip and its memories")

// Weak, so that all source files share one of each.

__NPUSIM_IN("lmem") __attribute__((weak)) char __lmem[LOCAL_MEM_SIZE];
__NPUSIM_IN("l2") __attribute__((weak)) char __l2[L2_SRAM_SIZE];

__NPUSIM_DOES("64 lanes.")
__NPUSIM_WRAPPER int tpu_npu_num(void) { return NPU_NUM; }
__NPUSIM_DOES("16 banks in each lane.")
__NPUSIM_WRAPPER int tpu_bank_num(void) { return LOCAL_MEM_BANKS; }
__NPUSIM_DOES("262144 bytes.")
__NPUSIM_WRAPPER int tpu_local_mem_size_per_npu(void) { return LOCAL_MEM_SIZE; }
__NPUSIM_DOES("2076672 bytes.")
__NPUSIM_WRAPPER int tpu_l2_sram_size(void) { return L2_SRAM_SIZE; }
__NPUSIM_DOES("1")
__NPUSIM_WRAPPER int tpu_core_num(void) { return 1; }
__NPUSIM_DOES("0")
__NPUSIM_WRAPPER int tpu_core_index(void) { return 0; }
__NPUSIM_DOES("64 bytes.")
__NPUSIM_WRAPPER int tpu_cache_line_size(void) { return 64; }
__NPUSIM_DOES("65535, for each axis.")
__NPUSIM_WRAPPER int tpu_gdma_shape_limit(int axis) { return 65535; }
__NPUSIM_DOES("The system address of L2.")
__NPUSIM_WRAPPER u64 tpu_l2_sram_get_start_addr(void) { return (u64)__l2; }
__NPUSIM_DOES("A pointer for the control CPU.")
__NPUSIM_WRAPPER void* tpu_global_mem_addr(global_addr_t address) { return (void*)address; }
__NPUSIM_DOES("A pointer for the control CPU.")
__NPUSIM_WRAPPER void* tpu_l2_sram_addr(l2_sram_addr_t address) { return (void*)address; }
__NPUSIM_DOES("A pointer for the control CPU.")
__NPUSIM_WRAPPER void* tpu_local_mem_addr_unified(local_addr_t address) { return __lmem + address; }
__NPUSIM_DOES("A pointer for the control CPU.")
__NPUSIM_WRAPPER void* tpu_local_mem_addr(int lane, local_addr_t address) {
  return tpu_local_mem_addr_unified(lane * LOCAL_MEM_SIZE + address);
}
__NPUSIM_DOES("Writes back and drops the lines of the CPU's cache that hold these bytes.")
__NPUSIM_WRAPPER void tpu_flush_cache(system_addr_t address, u64 bytes) {
  for (u64 line = address & -64; line < address + bytes; line += 64) {
    __npusim("dcache_flush", line);
  }
}
__NPUSIM_DOES("Writes back and drops the lines of the CPU's cache that hold these bytes.")
__NPUSIM_WRAPPER void tpu_invalidate_cache(system_addr_t address, u64 bytes) {
  tpu_flush_cache(address, bytes);
}

__NPUSIM_TOPIC("Ordering")

__NPUSIM_DOES("Nothing, as a run starts idle.")
__NPUSIM_WRAPPER void tpu_initialize(void) {}
__NPUSIM_DOES("Waits for all commands.")
__NPUSIM_WRAPPER void tpu_poll(void) { __npusim("barrier all"); }
__NPUSIM_DOES("Waits for all commands.")
__NPUSIM_WRAPPER void tpu_hau_poll(void) { tpu_poll(); }
__NPUSIM_DOES("An `unsupported` finding, as on this chip.")
__NPUSIM_WRAPPER void tpu_sync_all(void) { __TPU_LACKED; }
__NPUSIM_DOES("Opens a region in which the engines ignore each other.")
__NPUSIM_WRAPPER void tpu_parallel_start(void) { __npusim("parallel_begin"); }
__NPUSIM_DOES("Closes it.")
__NPUSIM_WRAPPER void tpu_parallel_end(void) { __npusim("parallel_end"); }
__NPUSIM_DOES("Whether one is open.")
__NPUSIM_WRAPPER bool tpu_is_parallel_state(void) { return __npusim_read("special in_parallel"); }

__NPUSIM_TOPIC("Data types")

// Each table has one hexadecimal digit for each data_type_t, the lowest first.

#define __TPU_LOOK_UP(table, type) ((int)(table##ULL >> 4 * (type) & 15))
/// npusim's number for it, or 15 if it has none.
__NPUSIM_WRAPPER int __tpu_type(data_type_t type) {
  if (type > DT_BFP16) {
    __NPUSIM_STOP("unsupported",
                  "npusim lacks the data type %d: it has no DT_INT4, DT_UINT4, DT_FP8* or DT_FP20",
                  type);
  }
  return __TPU_LOOK_UP(0x9f4523af8f01, type);
}
__NPUSIM_WRAPPER int __tpu_size_shift(data_type_t type) {
  return __TPU_LOOK_UP(0x102211201000, type);
}
__NPUSIM_DOES("Bytes of an element.")
__NPUSIM_WRAPPER int tpu_data_type_size(data_type_t type) { return 1 << __tpu_size_shift(type); }
__NPUSIM_DOES("Bits of an element.")
__NPUSIM_WRAPPER int tpu_data_type_bits(data_type_t type) {
  return type >= DT_UINT4 ? 4 : 8 * tpu_data_type_size(type);
}
// Of the member that `type` names, as the rest of the union may be unset.
__NPUSIM_WRAPPER u32 __tpu_bits(scalar_t value, data_type_t type) {
  return value.u32 & ~0U >> (32 - tpu_data_type_bits(type));
}
__NPUSIM_DOES("The elements in 64 bytes.")
__NPUSIM_WRAPPER int tpu_eu_num(data_type_t type) { return ALIGN_BYTES >> __tpu_size_shift(type); }
__NPUSIM_DOES("Whether it is such a type.")
__NPUSIM_WRAPPER bool tpu_is_data_type_fp(data_type_t type) {
  return __TPU_LOOK_UP(0x100000101000, type);
}
__NPUSIM_DOES("Whether it is such a type.")
__NPUSIM_WRAPPER bool tpu_is_data_type_int(data_type_t type) { return !tpu_is_data_type_fp(type); }
__NPUSIM_DOES("Whether it is such a type.")
__NPUSIM_WRAPPER bool tpu_is_data_type_signed(data_type_t type) { return type & 1; }
__NPUSIM_DOES("Whether it is such a type.")
__NPUSIM_WRAPPER bool tpu_is_data_type_unsigned_int(data_type_t type) { return !(type & 1); }
__NPUSIM_DOES("Whether it is such a type.")
__NPUSIM_WRAPPER bool tpu_is_data_type_signed_int(data_type_t type) {
  return tpu_is_data_type_int(type) && tpu_is_data_type_signed(type);
}

/// The bits of a double that holds the value exactly.
__NPUSIM_WRAPPER u64 __tpu_widen(scalar_t value, data_type_t type) {
  switch (type) {
    case DT_FP32: return __npusim_compute("cvt.f64.f32", value.u32);
    case DT_FP16: return __npusim_compute("cvt.f64.f16", value.u32);
    case DT_BFP16: return __npusim_compute("cvt.f64.f32", value.u32 << 16);
    default: {
      const int spare = 64 - tpu_data_type_bits(type);
      const u64 high = (u64)value.u32 << spare;
      return __npusim_compute("cvt.f64.i64", type & 1 ? (i64)high >> spare : high >> spare);
    }
  }
}
// A scalar instruction's rounding mode is a constant.
#define __TPU_NARROW_IN(mode)                                                         \
  case mode:                                                                          \
    return type == DT_FP32    ? __npusim_compute("cvt.f32.f64 rounding", wide, mode)  \
           : type == DT_FP16  ? __npusim_compute("cvt.f16.f64 rounding", wide, mode)  \
           : type == DT_BFP16 ? __npusim_compute("cvt.bf16.f64 rounding", wide, mode) \
                              : __npusim_compute("cvt.i64.f64 rounding", wide, mode);
__NPUSIM_WRAPPER i64 __tpu_narrow(u64 wide, data_type_t type, rounding_mode_t mode) {
  switch (mode) {
    __TPU_NARROW_IN(RM_HALF_TO_EVEN)
    __TPU_NARROW_IN(RM_HALF_AWAY_FROM_ZERO)
    __TPU_NARROW_IN(RM_TOWARDS_ZERO)
    __TPU_NARROW_IN(RM_DOWN)
    __TPU_NARROW_IN(RM_UP)
    __TPU_NARROW_IN(RM_HALF_UP)
    __TPU_NARROW_IN(RM_HALF_DOWN)
    default: __NPUSIM_STOP("assertion", "%d is not a rounding mode", mode);
  }
}
__NPUSIM_DOES(
    "Converts one value; an integer saturates. Also `tpu_fp_cast`, `tpu_fp_to_int_cast`, "
    "`tpu_int_to_fp_cast` and, with no mode, `tpu_int_cast`.")
__NPUSIM_WRAPPER scalar_t tpu_cast(scalar_t value, data_type_t to, data_type_t from,
                                   rounding_mode_t mode) {
  i64 result = __tpu_narrow(__tpu_widen(value, from), to, mode);
  if (tpu_is_data_type_int(to)) {
    const i64 highest = (1LL << (tpu_data_type_bits(to) - (to & 1))) - 1;
    result = MIN(MAX(result, to & 1 ? ~highest : 0), highest);
  }
  return (scalar_t){.u32 = result};
}
#define tpu_fp_cast tpu_cast
#define tpu_fp_to_int_cast tpu_cast
#define tpu_int_to_fp_cast tpu_cast
#define tpu_int_cast(...) tpu_cast(__VA_ARGS__, RM_HALF_TO_EVEN)

__NPUSIM_TOPIC("Layouts")

__NPUSIM_DOES("The lane of an address.")
__NPUSIM_WRAPPER int tpu_npu_index(local_addr_t address) { return address / LOCAL_MEM_SIZE; }
__NPUSIM_DOES("Its bank.")
__NPUSIM_WRAPPER int tpu_bank_index(local_addr_t address) {
  return address % LOCAL_MEM_SIZE / BANK_SIZE;
}
__NPUSIM_DOES("The most channels in one lane.")
__NPUSIM_WRAPPER int tpu_channle_num_per_npu(int first_lane, int channels) {
  return (first_lane + channels + NPU_NUM - 1U) / NPU_NUM;
}
__NPUSIM_DOES("Bytes of one channel, rounded up to 64.")
__NPUSIM_WRAPPER int tpu_aligned_feature_size(int h, int w, data_type_t type) {
  return ALIGN(h * w * tpu_data_type_size(type), ALIGN_BYTES);
}
__NPUSIM_DOES("Elements from one channel of a lane to the next.")
__NPUSIM_WRAPPER int tpu_get_local_cstride(int h, int w, bool aligned, data_type_t type) {
  return aligned ? ALIGN(h * w, tpu_eu_num(type)) : h * w;
}
__NPUSIM_DOES("Elements from one n to the next.")
__NPUSIM_WRAPPER int tpu_get_local_nstride(int c_stride, int c, int first_lane) {
  return c_stride * tpu_channle_num_per_npu(first_lane, c);
}
__NPUSIM_WRAPPER dim4 __tpu_lane_strides(int first_lane, int channels, int c_stride, int h_stride) {
  return (dim4){c_stride * tpu_channle_num_per_npu(first_lane, channels), c_stride, h_stride, 1};
}
__NPUSIM_DOES("Each channel starts at a multiple of 64 bytes.")
__NPUSIM_WRAPPER void tpu_aligned_stride(dim4* out, int first_lane, const dim4* shape,
                                         data_type_t type) {
  *out = __tpu_lane_strides(first_lane, shape->c,
                            tpu_get_local_cstride(shape->h, shape->w, true, type), shape->w);
}
__NPUSIM_DOES("No gaps within a lane.")
__NPUSIM_WRAPPER void tpu_compact_stride(dim4* out, int first_lane, const dim4* shape) {
  *out = __tpu_lane_strides(first_lane, shape->c, shape->h * shape->w, shape->w);
}
__NPUSIM_DOES("Each row starts at a multiple of 64 bytes.")
__NPUSIM_WRAPPER void tpu_line_aligned_stride(dim4* out, int first_lane, const dim4* shape,
                                              data_type_t type) {
  const int line = ALIGN(shape->w, tpu_eu_num(type));
  *out = __tpu_lane_strides(first_lane, shape->c, shape->h * line, line);
}
__NPUSIM_DOES("No gaps, and no lanes.")
__NPUSIM_WRAPPER void tpu_continuous_stride(dim4* out, const dim4* shape) {
  *out = (dim4){shape->c * shape->h * shape->w, shape->h * shape->w, shape->w, 1};
}
__NPUSIM_DOES("Bytes in each lane.")
__NPUSIM_WRAPPER int tpu_get_local_size(const dim4* shape, data_type_t type, int first_lane,
                                        bool aligned) {
  return shape->n * tpu_channle_num_per_npu(first_lane, shape->c) *
         tpu_get_local_cstride(shape->h, shape->w, aligned, type) * tpu_data_type_size(type);
}
__NPUSIM_DOES("Bytes from a tensor that starts in lane 0 to its channel c.")
__NPUSIM_WRAPPER int tpu_unified_c_offset(int c, int c_stride, data_type_t type) {
  return c % NPU_NUM * LOCAL_MEM_SIZE + c / NPU_NUM * c_stride * tpu_data_type_size(type);
}

// Parts of the commands' rows.

#define __TPU_L(address) tpu_local_mem_addr_unified(address)
#define __TPU_S(address) tpu_global_mem_addr(address)
#define __TPU_DIMS(dims) (dims)->n, (dims)->c, (dims)->h, (dims)->w
#define __TPU_STRIDES(dims) \
  dims ? dims->n : 0, dims ? dims->c : 0, dims ? dims->h : 0, dims ? dims->w : 0
/// The settings of a tensor-form row with one, two or three memory operands, and their values.
#define __TPU_FORM0 " type shape:4"
#define __TPU_FORM1 __TPU_FORM0 " strided stride0:4"
#define __TPU_FORM2 __TPU_FORM1 " stride1:4"
#define __TPU_FORM3 __TPU_FORM2 " stride2:4"
#define __TPU_VALUES0(type) __tpu_type(type), __TPU_DIMS(shape)
#define __TPU_VALUES1(type) __TPU_VALUES0(type), (int)!!to_stride, __TPU_STRIDES(to_stride)
#define __TPU_VALUES2(type)                                                     \
  __TPU_VALUES0(type), !!to_stride | !!a_stride << 1, __TPU_STRIDES(to_stride), \
      __TPU_STRIDES(a_stride)
#define __TPU_VALUES3(type)                                                                       \
  __TPU_VALUES0(type), !!to_stride | !!a_stride << 1 | !!b_stride << 2, __TPU_STRIDES(to_stride), \
      __TPU_STRIDES(a_stride), __TPU_STRIDES(b_stride)
/// The parameters that those values come from.
#define __TPU_LAYOUT1 const dim4 *shape, const dim4 *to_stride
#define __TPU_LAYOUT2 __TPU_LAYOUT1, const dim4* a_stride
#define __TPU_LAYOUT3 __TPU_LAYOUT2, const dim4* b_stride
/// The same as arguments.
#define __TPU_LAID_OUT2 shape, to_stride, a_stride
#define __TPU_LAID_OUT3 __TPU_LAID_OUT2, b_stride

// Each uses those before it.
// clang-format off
#include <tpu_rules.h>
#include <tpu_gdma.h>
#include <tpu_bdc.h>
#include <tpu_functions.h>
#include <tpu_matrix.h>
// clang-format on
