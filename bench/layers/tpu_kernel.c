// A float32 row has 512 or 1,024 elements, and the rows are a multiple of 64: one for each lane.

#include "tpu_kernel.h"

enum { TILE, OTHER, RESULT, WORK0, WORK1, COLUMN, COEFFICIENTS, TABLE };

static local_addr_t bank(int index) { return index * BANK_SIZE; }

static void load(int to, global_addr_t from, int row, const dim4* shape) {
  tpu_gdma_cpy_S2L(bank(to), from + (u64)row * shape->w * 4, shape, NULL, NULL, DT_FP32);
}

static void store(global_addr_t to, int row, const dim4* shape) {
  tpu_gdma_cpy_L2S(to + (u64)row * shape->w * 4, bank(RESULT), shape, NULL, NULL, DT_FP32);
}

static const padding_t kNoBorder = {0, 0, 0, 0};
static const dim2 kOne = {1, 1};
static const dim4 kColumn = {1, NPU_NUM, 1, 1};
static const dim4 kAlongRow = {0, 0, 0, 0};

static void sum_rows(int from, const dim4* shape, float scale) {
  tpu_bdc_fp_avg_pool2d(bank(COLUMN), bank(from), shape, &(dim2){1, shape->w}, &kNoBorder, &kOne,
                        &kOne, DT_FP32, (scalar_t){.f32 = scale});
}

void rms_norm(global_addr_t x, global_addr_t gamma, global_addr_t y, int rows, int width,
              float epsilon) {
  const dim4 shape = {1, NPU_NUM, 1, width};
  tpu_gdma_cpy_S2L(bank(OTHER), gamma, &shape, NULL, &(dim4){0, 0, 0, 1}, DT_FP32);
  for (int row = 0; row < rows; row += NPU_NUM) {
    load(TILE, x, row, &shape);
    tpu_bdc_fp_mul(bank(RESULT), bank(TILE), bank(TILE), &shape, NULL, NULL, NULL, DT_FP32);
    sum_rows(RESULT, &shape, 1.0f / width);
    tpu_bdc_fp_add_C(bank(WORK0), bank(COLUMN), (scalar_t){.f32 = epsilon}, &kColumn, NULL, NULL,
                     DT_FP32);
    tpu_bdc_fp32_rsqrt(bank(COLUMN), bank(WORK0), &kColumn);
    tpu_bdc_fp_mul(bank(TILE), bank(TILE), bank(COLUMN), &shape, NULL, NULL, &kAlongRow, DT_FP32);
    tpu_bdc_fp_mul(bank(RESULT), bank(TILE), bank(OTHER), &shape, NULL, NULL, NULL, DT_FP32);
    store(y, row, &shape);
  }
}

void softmax(global_addr_t x, global_addr_t y, int rows, int width) {
  const dim4 shape = {1, NPU_NUM, 1, width};
  tpu_bdc_load_fp32_exp_coeff(bank(COEFFICIENTS));
  tpu_bdc_load_fp32_exp_table(bank(TABLE));
  for (int row = 0; row < rows; row += NPU_NUM) {
    load(TILE, x, row, &shape);
    tpu_bdc_fp_max_pool2d(bank(COLUMN), bank(TILE), &shape, &(dim2){1, width}, &kNoBorder, &kOne,
                          &kOne, DT_FP32, (scalar_t){.f32 = 0});
    tpu_bdc_fp_sub(bank(TILE), bank(TILE), bank(COLUMN), &shape, NULL, NULL, &kAlongRow, DT_FP32);
    tpu_bdc_fp32_exp(bank(OTHER), bank(TILE), bank(WORK0), bank(WORK1), bank(COEFFICIENTS),
                     bank(TABLE), &shape);
    sum_rows(OTHER, &shape, 1);
    tpu_bdc_fp32_div(bank(RESULT), bank(OTHER), bank(COLUMN), &shape, NULL, NULL, &kAlongRow);
    store(y, row, &shape);
  }
}

void rotary(global_addr_t x, global_addr_t w, global_addr_t y, int rows, int width) {
  const dim4 shape = {1, NPU_NUM, 1, width};
  const dim4 half = {1, NPU_NUM, 1, width / 2};
  const int second = half.w * 4;
  for (int row = 0; row < rows; row += NPU_NUM) {
    load(TILE, x, row, &shape);
    load(OTHER, w, row, &shape);
    for (int at = 0; at <= second; at += second) {
      tpu_bdc_fp_mul(bank(WORK0), bank(TILE) + at, bank(OTHER), &half, NULL, NULL, NULL, DT_FP32);
      tpu_bdc_fp_mul(bank(WORK1), bank(TILE) + second - at, bank(OTHER) + second, &half, NULL, NULL,
                     NULL, DT_FP32);
      (at == 0 ? tpu_bdc_fp_sub : tpu_bdc_fp_add)(bank(RESULT) + at, bank(WORK0), bank(WORK1),
                                                  &half, NULL, NULL, NULL, DT_FP32);
    }
    store(y, row, &shape);
  }
}

void top_k(global_addr_t x, global_addr_t y, int rows, int width) {
  const int kept = 8;
  for (u64 row = 0; row < rows; ++row) {
    tpu_hau_sort(y + row * kept * 4, x + row * width * 4, width, kept, true, DT_FP32);
  }
}

void gather(global_addr_t x, global_addr_t index, global_addr_t y, int rows, int width) {
  tpu_gdma_h_gather_S2S(y, x, index, false, (scalar_t){.f32 = 0}, &(dim4){1, 1, rows, width}, rows,
                        NULL, NULL, NULL, DT_FP32);
}
