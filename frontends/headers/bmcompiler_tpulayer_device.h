#pragma once

// What tpu-nntc passes to a custom layer's NAME_global, NAME_local and NAME_reshape.

#include <tpu_kernel.h>

#ifndef MAX_SHAPE_DIMS
#define MAX_SHAPE_DIMS 8
#endif
#define BM_LAYER_NOT_SUPPORTED (-1)

typedef unsigned long long bm_addr_t, bm_size_t;

/// npusim finds the members by name.
typedef struct {
  bm_addr_t addr;
  int dims;
  int shape[MAX_SHAPE_DIMS];
  int slice_shape[MAX_SHAPE_DIMS];
  data_type_t dtype;
  int ttype;
} tpu_tensor_t;
