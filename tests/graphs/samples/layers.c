// Layers for the tests. Each global layer takes its whole tensor through its local one.

#include "bmcompiler_tpulayer_device.h"
#include "tpu_kernel.h"

typedef struct {
  float b;
  /// Where |x| goes: 0 for the scratch buffer, 1 for bank 12, 2 for just past the output,
  /// 3 for the input.
  int place;
} shift_t;

#define ARGUMENTS                                                                     \
  const void *param, int param_size, const tpu_tensor_t *in, int in_num, u64 scratch, \
      u64 scratch_size, tpu_tensor_t *out, int out_num

#define GLOBAL(name)                                                                 \
  int name##_global(ARGUMENTS) {                                                     \
    tpu_tensor_t x = *in, y = *out;                                                  \
    x.addr = 0;                                                                      \
    y.addr = 4 * BANK_SIZE;                                                          \
    tpu_gdma_cpy_S2L(x.addr, in->addr, (const dim4*)x.shape, NULL, NULL, DT_FP32);   \
    name##_local(param, param_size, &x, 1, 8 * BANK_SIZE, 4 * BANK_SIZE, &y, 1);     \
    tpu_gdma_cpy_L2S(out->addr, y.addr, (const dim4*)y.shape, NULL, NULL, DT_FP32);  \
    return 0;                                                                        \
  }

int shift_local(ARGUMENTS) {
  const shift_t* shift = param;
  const dim4* shape = (const dim4*)in->slice_shape;
  const local_addr_t magnitude = shift->place == 0   ? scratch
                                 : shift->place == 1 ? BANK_SIZE * 12
                                 : shift->place == 2 ? out->addr + 64
                                                     : in->addr;
  tpu_bdc_abs(magnitude, in->addr, shape, NULL, NULL, DT_FP32);
  tpu_bdc_fp_add_C(out->addr, magnitude, (scalar_t){.f32 = shift->b}, shape, NULL, NULL, DT_FP32);
  return 0;
}
GLOBAL(shift)

// The largest of 3 rows, every 2 rows.
int pool_local(ARGUMENTS) {
  const dim2 window = {3, 1}, step = {2, 1}, dilation = {1, 1};
  const padding_t padding = {0};
  tpu_bdc_fp_max_pool2d(out->addr, in->addr, (const dim4*)in->slice_shape, &window, &padding, &step,
                        &dilation, DT_FP32, (scalar_t){0});
  return 0;
}
GLOBAL(pool)

int pool_reshape(const void* param, int param_size, const tpu_tensor_t* in, int in_num,
                 tpu_tensor_t* out, int out_num) {
  *out = *in;
  out->shape[2] = (in->shape[2] - 3) / 2 + 1;
  return 0;
}
