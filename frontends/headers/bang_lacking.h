#pragma once

// Calls of the real BANG C that npusim lacks. They are declared so that the compiler does not take
// them for typos, and a file that has one still compiles; reaching one is a finding.

#define __BANG_LACKS(name) float name(...);
#define __BANG_LACKS_MODES(name) \
  __BANG_LACKS(name)             \
  __BANG_LACKS(name##_rn)        \
  __BANG_LACKS(name##_tz)        \
  __BANG_LACKS(name##_dn) __BANG_LACKS(name##_up) __BANG_LACKS(name##_rd) __BANG_LACKS(name##_oz)

enum {
  FUSION_FMA,
  FUSION_FMS,
  FUSION_FAM,
  FUSION_FSM,
  FUSION_FAA,
  FUSION_FAS,
  FUSION_FSS,
  FUSION_FSA,
  FUSION_FMM
};

// clang-format off
__BANG_LACKS(__bang_argmax) __BANG_LACKS(__bang_argmin) __BANG_LACKS(__bang_atomic_reduce_max)
__BANG_LACKS(__bang_atomic_reduce_min) __BANG_LACKS(__bang_band_scalar)
__BANG_LACKS(__bang_collect_bitindex) __BANG_LACKS(__bang_cos) __BANG_LACKS(__bang_div)
__BANG_LACKS(__bang_eq_bitindex) __BANG_LACKS(__bang_filter) __BANG_LACKS(__bang_filter_bitindex)
__BANG_LACKS(__bang_float2half_oz) __BANG_LACKS(__bang_floor) __BANG_LACKS(__bang_fusion)
__BANG_LACKS(__bang_gather_async) __BANG_LACKS(__bang_ge_bitindex) __BANG_LACKS(__bang_gt_bitindex)
__BANG_LACKS(__bang_incseq) __BANG_LACKS(__bang_int322int16) __BANG_LACKS(__bang_le_bitindex)
__BANG_LACKS(__bang_log) __BANG_LACKS(__bang_log2) __BANG_LACKS(__bang_lt_bitindex)
__BANG_LACKS(__bang_lut) __BANG_LACKS(__bang_lut_s16) __BANG_LACKS(__bang_lut_s32)
__BANG_LACKS(__bang_maximum) __BANG_LACKS(__bang_maxpool_value_index) __BANG_LACKS(__bang_minimum)
__BANG_LACKS(__bang_mirror) __BANG_LACKS(__bang_move) __BANG_LACKS(__bang_nan_maximum)
__BANG_LACKS(__bang_nan_minimum) __BANG_LACKS(__bang_ne_bitindex) __BANG_LACKS(__bang_pad)
__BANG_LACKS(__bang_pow2) __BANG_LACKS(__bang_recip) __BANG_LACKS(__bang_rem)
__BANG_LACKS(__bang_reshape_nchw2nhwc) __BANG_LACKS(__bang_reshape_nhwc2nchw)
__BANG_LACKS(__bang_rotate90) __BANG_LACKS(__bang_rotate180) __BANG_LACKS(__bang_rotate270)
__BANG_LACKS(__bang_sin) __BANG_LACKS(__bang_sqrt) __BANG_LACKS(__bang_srl) __BANG_LACKS(__bang_sum)
__BANG_LACKS(__bang_xor) __BANG_LACKS(__cn_scalar_cos_f16) __BANG_LACKS(__cn_scalar_cos_f32)
__BANG_LACKS(__cn_scalar_sin_f16) __BANG_LACKS(__cn_scalar_sin_f32) __BANG_LACKS(__float2int_rd)
__BANG_LACKS(__half2int_rd) __BANG_LACKS(__gather) __BANG_LACKS(__gather_async)
__BANG_LACKS(__load_gdram) __BANG_LACKS(__load_nram) __BANG_LACKS(__load_sram)
__BANG_LACKS(__memset_nram) __BANG_LACKS(__nramset_async) __BANG_LACKS(__scatter)
__BANG_LACKS(__store_gdram) __BANG_LACKS(__store_sram) __BANG_LACKS(__sync_all_ipu_within_cluster)
__BANG_LACKS(__sync_all_mpu) __BANG_LACKS(__sync_io_move_compute)
__BANG_LACKS_MODES(__bang_float2int32) __BANG_LACKS_MODES(__bang_half2int32)
__BANG_LACKS_MODES(__bang_int322float) __BANG_LACKS_MODES(__bang_float2bfloat16)
__BANG_LACKS_MODES(__float2half)
    // clang-format on
