#pragma once

// The commands of the BM1684X's copy engine. Part of tpu_kernel.h.

// In a name that ends in X2Y, X is the source and Y the destination: S system memory, L local.
#define __TPU_ADDRESS_S system_addr_t
#define __TPU_ADDRESS_L local_addr_t
#define __TPU_ENDS(X, Y) __TPU_ADDRESS_##Y to, __TPU_ADDRESS_##X a
#define __TPU_INDICES (index_is_local ? __TPU_L(index) : __TPU_S(index))

__NPUSIM_TOPIC("Copies")

__NPUSIM_WRAPPER void __tpu_copy(void* to, void* a, __TPU_LAYOUT2, data_type_t type, int swap) {
  __npusim("copy" __TPU_FORM2 " swap", to, a, __TPU_VALUES2(type), swap);
}
__NPUSIM_WRAPPER void __tpu_gather(void* to, void* a, void* indices, scalar_t missing,
                                   __TPU_LAYOUT3, data_type_t type, int rows) {
  __npusim("gather_rows" __TPU_FORM3 " rows", to, a, indices, missing.u32, __TPU_VALUES3(type),
           rows);
}
__NPUSIM_WRAPPER void __tpu_scatter(void* to, void* a, void* indices, __TPU_LAYOUT3,
                                    data_type_t type, int rows) {
  __npusim("scatter_rows" __TPU_FORM3 " rows", to, a, indices, __TPU_VALUES3(type), rows);
}

#define __TPU_COPY(name, X, Y, swap, does, ...)                                      \
  __NPUSIM_DOES(does)                                                                \
  __NPUSIM_WRAPPER void tpu_gdma_##name##_##X##2##Y(__TPU_ENDS(X, Y), __TPU_LAYOUT2, \
                                                    data_type_t type) {              \
    __TPU_FILLED(shape) __VA_ARGS__;                                                 \
    __tpu_copy(__TPU_##Y(to), __TPU_##X(a), __TPU_LAID_OUT2, type, swap);            \
  }
#define __TPU_IGNORE_W(stride)                                 \
  const dim4 stride##_used = {__TPU_STRIDES_BUT_W(stride), 1}; \
  stride = stride ? &stride##_used : NULL
#define __TPU_STRIDES_BUT_W(dims) dims ? dims->n : 0, dims ? dims->c : 0, dims ? dims->h : 0
#define __TPU_ROUTE(X, Y)                                                                         \
  __TPU_COPY(cpy, X, Y, 0, "`to(n, c, h, w) = a(n, c, h, w)`")                                    \
  __TPU_COPY(cpy_nc_trans, X, Y, 1,                                                               \
             "`to(n, c, h, w) = a(c, n, h, w)`. Both w strides count as 1.",                      \
             __TPU_IGNORE_W(to_stride);                                                           \
             __TPU_IGNORE_W(a_stride))                                                            \
  __TPU_COPY(cpy_cw_trans, X, Y, 2, "`to(n, c, h, w) = a(n, w, h, c)`", __TPU_ROWS)               \
  __NPUSIM_DOES(                                                                                  \
      "`to(0, c, h, w) = a(0, c, index(0, c, h, 0), w)`, or `missing` if that uint32 is not "     \
      "below `rows`.")                                                                            \
  __NPUSIM_WRAPPER void tpu_gdma_h_gather_##X##2##Y(                                              \
      __TPU_ENDS(X, Y), addr_t index, bool index_is_local, scalar_t missing, const dim4* shape,   \
      int rows, const dim4* to_stride, const dim4* a_stride, const dim4* b_stride,                \
      data_type_t type) {                                                                         \
    __TPU_BY_INDEX;                                                                               \
    __tpu_gather(__TPU_##Y(to), __TPU_##X(a), __TPU_INDICES, missing, __TPU_LAID_OUT3, type,      \
                 rows);                                                                           \
  }                                                                                               \
  __NPUSIM_DOES(                                                                                  \
      "`to(0, c, index(0, c, h, 0), w) = a(0, c, h, w)` for h below `rows`, unless the index is " \
      "past `shape`.")                                                                            \
  __NPUSIM_WRAPPER void tpu_gdma_h_scatter_##X##2##Y(                                             \
      __TPU_ENDS(X, Y), addr_t index, bool index_is_local, const dim4* shape, int rows,           \
      const dim4* to_stride, const dim4* a_stride, const dim4* b_stride, data_type_t type) {      \
    __TPU_BY_INDEX;                                                                               \
    __tpu_scatter(__TPU_##Y(to), __TPU_##X(a), __TPU_INDICES, __TPU_LAID_OUT3, type, rows);       \
  }
__TPU_ROUTE(S, L)
__TPU_ROUTE(L, S)
__TPU_ROUTE(S, S)
__TPU_ROUTE(L, L)

#define __TPU_FILL(name, Y)                                                                        \
  __NPUSIM_DOES("Fills `to` with the value.")                                                      \
  __NPUSIM_WRAPPER void tpu_gdma_set_C_##name(__TPU_ADDRESS_##Y to, scalar_t value, __TPU_LAYOUT1, \
                                              data_type_t type) {                                  \
    __TPU_FILLED(shape);                                                                           \
    __npusim("fill" __TPU_FORM1, __TPU_##Y(to), value.u32, __TPU_VALUES1(type));                   \
  }
__TPU_FILL(system, S)
__TPU_FILL(local, L)
__NPUSIM_DOES("An `unsupported` finding, as on this chip.")
__NPUSIM_WRAPPER void tpu_gdma_system_set(system_addr_t to, scalar_t value, unsigned count,
                                          data_type_t type) {
  __TPU_LACKED;
}

__NPUSIM_DOES("`to(n, c, h, w) = a(n, 0, h, w)`")
__NPUSIM_WRAPPER void tpu_gdma_channel_bcast_S2L(__TPU_ENDS(S, L), __TPU_LAYOUT2,
                                                 data_type_t type) {
  __TPU_ROWS __TPU_IN_LANES(to, shape);
  dim4 repeating = a_stride ? *a_stride : (dim4){shape->h * shape->w, 0, shape->w, 1};
  repeating.c = 0;
  tpu_gdma_cpy_S2L(to, a, shape, to_stride, &repeating, type);
}

/// A row takes as many commands as the 65535 limit on each dimension needs.
__NPUSIM_DOES("Copies consecutive elements.")
__NPUSIM_WRAPPER void tpu_gdma_system_cpy(__TPU_ENDS(S, S), unsigned count, data_type_t type) {
  __TPU_RANGE(count, 1, 2147483647);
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
#define __TPU_LOAD_OR_STORE(X, Y, pick)                                                            \
  __NPUSIM_DOES("Copies elements in their order, between shapes of one size.")                     \
  __NPUSIM_WRAPPER void tpu_gdma_general_cpy_##X##2##Y(__TPU_ENDS(X, Y), const dim4* shape,        \
                                                       const dim4* a_shape, const dim4* to_stride, \
                                                       const dim4* a_stride, data_type_t type) {   \
    __TPU_FILLED(shape);                                                                           \
    __npusim("copy_reshaped" __TPU_FORM2 " source_shape:4", __TPU_##Y(to), __TPU_##X(a),           \
             __TPU_VALUES2(type), __TPU_DIMS(a_shape));                                            \
  }                                                                                                \
  __NPUSIM_DOES("A copy whose local end has the compact layout.")                                  \
  __NPUSIM_WRAPPER void tpu_gdma_compact_##X##2##Y(__TPU_ENDS(X, Y), const dim4* shape,            \
                                                   data_type_t type) {                             \
    dim4 compact;                                                                                  \
    tpu_compact_stride(&compact, tpu_npu_index(pick(to, a)), shape);                               \
    tpu_gdma_cpy_##X##2##Y(to, a, shape, pick(&compact, NULL), pick(NULL, &compact), type);        \
  }                                                                                                \
  __NPUSIM_DOES(                                                                                   \
      "In local memory a row is cut into channels of `width`, the last of which may be shorter.")  \
  __NPUSIM_WRAPPER void tpu_gdma_matrix_##X##2##Y(__TPU_ENDS(X, Y), int rows, int columns,         \
                                                  int width, int row_stride, data_type_t type) {   \
    const int lane = tpu_npu_index(pick(to, a));                                                   \
    const dim4 full = {rows, columns / width, 1, width};                                           \
    const dim4 last = {rows, 1, 1, columns % width};                                               \
    const dim4 system = {row_stride, width, width, 1};                                             \
    dim4 local;                                                                                    \
    tpu_aligned_stride(&local, lane, &(dim4){rows, DIV_UP(columns, width), 1, width}, type);       \
    const int local_end =                                                                          \
        tpu_unified_c_offset(lane + full.c, local.c, type) - lane * LOCAL_MEM_SIZE;                \
    const int system_end = full.c * width * tpu_data_type_size(type);                              \
    if (full.c != 0) {                                                                             \
      tpu_gdma_cpy_##X##2##Y(to, a, &full, &pick(local, system), &pick(system, local), type);      \
    }                                                                                              \
    if (last.w != 0) {                                                                             \
      tpu_gdma_cpy_##X##2##Y(to + pick(local_end, system_end), a + pick(system_end, local_end),    \
                             &last, &pick(local, system), &pick(system, local), type);             \
    }                                                                                              \
  }                                                                                                \
  __NPUSIM_DOES("The same for one row.")                                                           \
  __NPUSIM_WRAPPER void tpu_gdma_vector_##X##2##Y(__TPU_ENDS(X, Y), int length, int width,         \
                                                  data_type_t type) {                              \
    tpu_gdma_matrix_##X##2##Y(to, a, 1, length, width, length, type);                              \
  }
__TPU_LOAD_OR_STORE(S, L, __TPU_S2L)
__TPU_LOAD_OR_STORE(L, S, __TPU_L2S)

__NPUSIM_TOPIC("Searching and sorting")

__attribute__((weak)) unsigned __tpu_filter_count;
__NPUSIM_DOES("`to` gets the uint32 position, plus `base`, of each element that is not 0.")
__NPUSIM_WRAPPER void tpu_gdma_nonzero_S2S(__TPU_ENDS(S, S), const dim4* shape, data_type_t type,
                                           unsigned base) {
  __TPU_INTEGERS __TPU_FILLED(shape);
  __npusim("find_nonzero type count", __TPU_S(to), __TPU_S(a), &__tpu_filter_count, base,
           __tpu_type(type), shape->n * shape->c * shape->h * shape->w);
}
__NPUSIM_DOES("Waits for that, and returns their number.")
__NPUSIM_WRAPPER unsigned tpu_gdma_get_filter_num(void) {
  tpu_poll();
  return __tpu_filter_count;
}

#define __TPU_SORT(name, does, TO_INDICES, INDICES, ...)                                           \
  __NPUSIM_DOES(does)                                                                              \
  __NPUSIM_WRAPPER void tpu_hau_##name(system_addr_t to, __VA_ARGS__, int length, int kept,        \
                                       bool descends, data_type_t type) {                          \
    __TPU_TYPE(type, word);                                                                        \
    __npusim("sort_values type count rows relation", __TPU_S(to), __TPU_S(a), TO_INDICES, INDICES, \
             __tpu_type(type), kept, length, descends ? 4 : 2);                                    \
  }
__TPU_SORT(sort, "The first `kept` of the sorted elements. Ties keep their order.", 0, 0,
           system_addr_t a)
__TPU_SORT(sort_natural_index, "The same, with the int32 position of each.", to_indices, 0,
           system_addr_t to_indices, system_addr_t a)
__TPU_SORT(sort_specific_index, "The same, with the element of `indices` that goes with each.",
           to_indices, indices, system_addr_t to_indices, system_addr_t a, system_addr_t indices)
