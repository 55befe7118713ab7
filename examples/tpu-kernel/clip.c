// y = min(max(x, low), high) as a tpu-nntc custom layer, for any shape and float type.

#include "bmcompiler_tpulayer_device.h"
#include "tpu_kernel.h"

typedef struct {
  float low;
  float high;
} clip_param_t;

static void clip(local_addr_t y, local_addr_t x, const dim4* shape, const clip_param_t* bounds,
                 data_type_t type) {
  const scalar_t low = tpu_cast((scalar_t){.f32 = bounds->low}, type, DT_FP32, RM_HALF_TO_EVEN);
  const scalar_t high = tpu_cast((scalar_t){.f32 = bounds->high}, type, DT_FP32, RM_HALF_TO_EVEN);
  tpu_bdc_max_C(y, x, low, shape, NULL, NULL, type);
  tpu_bdc_min_C(y, y, high, shape, NULL, NULL, type);
}

// Across all lanes while there is enough for each; the last few elements go to one lane.
static dim4 next_tile(int left, int widest) {
  return left >= NPU_NUM ? (dim4){1, NPU_NUM, 1, MIN(left / NPU_NUM, widest)}
                         : (dim4){1, 1, 1, left};
}

int clip_global(const void* param, int param_size, const tpu_tensor_t* in, int in_num,
                bm_addr_t buffer, bm_size_t buffer_size, tpu_tensor_t* out, int out_num) {
  const clip_param_t* bounds = (const clip_param_t*)param;
  TPUKERNEL_ASSERT(tpu_is_data_type_fp(in->dtype));
  const int bytes = tpu_data_type_size(in->dtype);
  int count = 1;
  for (int axis = 0; axis < in->dims; ++axis) {
    count *= in->shape[axis];
  }

  // Two tiles take turns: one is computed while the other is stored and then refilled.
  dim4 previous = {0};
  int done = 0;
  for (int turn = 0; done < count || previous.w != 0; turn ^= 1) {
    const dim4 tile = next_tile(count - done, BANK_SIZE / bytes);
    const local_addr_t x = turn * 2 * BANK_SIZE;
    const local_addr_t other_y = (2 * (turn ^ 1) + 1) * BANK_SIZE;
    if (tile.w != 0) {
      tpu_gdma_cpy_S2L(x, in->addr + (u64)done * bytes, &tile, NULL, NULL, in->dtype);
    }
    if (tpu_is_parallel_state()) {
      tpu_parallel_end();
    }
    tpu_parallel_start();
    if (previous.w != 0) {
      const u64 start = done - previous.c * previous.w;
      tpu_gdma_cpy_L2S(out->addr + start * bytes, other_y, &previous, NULL, NULL, in->dtype);
    }
    if (tile.w != 0) {
      clip(x + BANK_SIZE, x, &tile, bounds, in->dtype);
    }
    previous = tile;
    done += tile.c * tile.w;
  }
  if (tpu_is_parallel_state()) {
    tpu_parallel_end();
  }
  return 0;
}

int clip_local(const void* param, int param_size, const tpu_tensor_t* in, int in_num,
               bm_addr_t buffer, bm_size_t buffer_size, tpu_tensor_t* out, int out_num) {
  clip(out->addr, in->addr, (const dim4*)in->slice_shape, param, in->dtype);
  return 0;
}

int clip_reshape(const void* param, int param_size, const tpu_tensor_t* in, int in_num,
                 tpu_tensor_t* out, int out_num) {
  out->dims = in->dims;
  for (int axis = 0; axis < in->dims; ++axis) {
    out->shape[axis] = in->shape[axis];
  }
  out->dtype = in->dtype;
  return 0;
}
