#pragma once

// The commands of the BM1684X's copy engine. Part of tpu_kernel.h.

// In a name that ends in X2Y, X is the source and Y the destination: S system memory, L local.
#define __TPU_ADDRESS_S system_addr_t
#define __TPU_ADDRESS_L local_addr_t
#define __TPU_ENDS(X, Y) __TPU_ADDRESS_##Y to, __TPU_ADDRESS_##X a
#define __TPU_INDICES (index_is_local ? __TPU_L(index) : __TPU_S(index))

#define __TPU_COPY(name, X, Y, swap)                                                              \
  __NPUSIM_WRAPPER void tpu_gdma_##name##_##X##2##Y(__TPU_ENDS(X, Y), __TPU_LAYOUT2,              \
                                                    data_type_t type) {                           \
    __npusim("copy" __TPU_FORM2 " swap", __TPU_##Y(to), __TPU_##X(a), __TPU_VALUES2(type), swap); \
  }
#define __TPU_ROUTE(X, Y)                                                                       \
  __TPU_COPY(cpy, X, Y, 0)                                                                      \
  __TPU_COPY(cpy_nc_trans, X, Y, 1)                                                             \
  __TPU_COPY(cpy_cw_trans, X, Y, 2)                                                             \
  __NPUSIM_WRAPPER void tpu_gdma_h_gather_##X##2##Y(                                            \
      __TPU_ENDS(X, Y), addr_t index, bool index_is_local, scalar_t missing, const dim4* shape, \
      int rows, const dim4* to_stride, const dim4* a_stride, const dim4* b_stride,              \
      data_type_t type) {                                                                       \
    __npusim("gather_rows" __TPU_FORM3 " rows", __TPU_##Y(to), __TPU_##X(a), __TPU_INDICES,     \
             missing.u32, __TPU_VALUES3(type), rows);                                           \
  }                                                                                             \
  __NPUSIM_WRAPPER void tpu_gdma_h_scatter_##X##2##Y(                                           \
      __TPU_ENDS(X, Y), addr_t index, bool index_is_local, const dim4* shape, int rows,         \
      const dim4* to_stride, const dim4* a_stride, const dim4* b_stride, data_type_t type) {    \
    __npusim("scatter_rows" __TPU_FORM3 " rows", __TPU_##Y(to), __TPU_##X(a), __TPU_INDICES,    \
             __TPU_VALUES3(type), rows);                                                        \
  }
__TPU_ROUTE(S, L)
__TPU_ROUTE(L, S)
__TPU_ROUTE(S, S)
__TPU_ROUTE(L, L)

#define __TPU_FILL(name, Y)                                                                        \
  __NPUSIM_WRAPPER void tpu_gdma_set_C_##name(__TPU_ADDRESS_##Y to, scalar_t value, __TPU_LAYOUT1, \
                                              data_type_t type) {                                  \
    __npusim("fill" __TPU_FORM1, __TPU_##Y(to), value.u32, __TPU_VALUES1(type));                   \
  }
__TPU_FILL(system, S)
__TPU_FILL(local, L)

__NPUSIM_WRAPPER void tpu_gdma_channel_bcast_S2L(__TPU_ENDS(S, L), __TPU_LAYOUT2,
                                                 data_type_t type) {
  dim4 repeating = a_stride ? *a_stride : (dim4){shape->h * shape->w, 0, shape->w, 1};
  repeating.c = 0;
  tpu_gdma_cpy_S2L(to, a, shape, to_stride, &repeating, type);
}

/// A row takes as many commands as the 65535 limit on each dimension needs.
__NPUSIM_WRAPPER void tpu_gdma_system_cpy(__TPU_ENDS(S, S), unsigned count, data_type_t type) {
  const dim4 lines = {1, 1, count >> 15, 1 << 15};
  const dim4 rest = {1, 1, 1, count % lines.w};
  const u64 done = (u64)(count - rest.w) * tpu_data_type_size(type);
  if (lines.h != 0) {
    tpu_gdma_cpy_S2S(to, a, &lines, NULL, NULL, type);
  }
  if (rest.w != 0) {
    tpu_gdma_cpy_S2S(to + done, a + done, &rest, NULL, NULL, type);
  }
}

// Each of these has a load and a store that differ only in which end is local.
#define __TPU_S2L(load, store) load
#define __TPU_L2S(load, store) store
#define __TPU_LOAD_OR_STORE(X, Y, pick)                                                          \
  __NPUSIM_WRAPPER void tpu_gdma_compact_##X##2##Y(__TPU_ENDS(X, Y), const dim4* shape,          \
                                                   data_type_t type) {                           \
    dim4 compact;                                                                                \
    tpu_compact_stride(&compact, tpu_npu_index(pick(to, a)), shape);                             \
    tpu_gdma_cpy_##X##2##Y(to, a, shape, pick(&compact, NULL), pick(NULL, &compact), type);      \
  }                                                                                              \
  /* A row is cut into channels, the last of which may be shorter. */                            \
  __NPUSIM_WRAPPER void tpu_gdma_matrix_##X##2##Y(__TPU_ENDS(X, Y), int rows, int columns,       \
                                                  int width, int row_stride, data_type_t type) { \
    const int lane = tpu_npu_index(pick(to, a));                                                 \
    const dim4 full = {rows, columns / width, 1, width};                                         \
    const dim4 last = {rows, 1, 1, columns % width};                                             \
    const dim4 system = {row_stride, width, width, 1};                                           \
    dim4 local;                                                                                  \
    tpu_aligned_stride(&local, lane, &(dim4){rows, DIV_UP(columns, width), 1, width}, type);     \
    const int local_end =                                                                        \
        tpu_unified_c_offset(lane + full.c, local.c, type) - lane * LOCAL_MEM_SIZE;              \
    const int system_end = full.c * width * tpu_data_type_size(type);                            \
    if (full.c != 0) {                                                                           \
      tpu_gdma_cpy_##X##2##Y(to, a, &full, &pick(local, system), &pick(system, local), type);    \
    }                                                                                            \
    if (last.w != 0) {                                                                           \
      tpu_gdma_cpy_##X##2##Y(to + pick(local_end, system_end), a + pick(system_end, local_end),  \
                             &last, &pick(local, system), &pick(system, local), type);           \
    }                                                                                            \
  }                                                                                              \
  __NPUSIM_WRAPPER void tpu_gdma_vector_##X##2##Y(__TPU_ENDS(X, Y), int length, int width,       \
                                                  data_type_t type) {                            \
    tpu_gdma_matrix_##X##2##Y(to, a, 1, length, width, length, type);                            \
  }
__TPU_LOAD_OR_STORE(S, L, __TPU_S2L)
__TPU_LOAD_OR_STORE(L, S, __TPU_L2S)
