"""tpu-kernel's calls and its three kinds of entry, against NumPy."""

import math
import re

import numpy as np
import pytest

SHAPE = (2, 70, 3, 5)
erf = np.vectorize(math.erf)

# What each statement leaves at D. The tensor at A is positive.
U, B = "&shape, NULL, NULL", "&shape, NULL, NULL, NULL"
CALLS = {
    f"tpu_bdc_fp_add(D, A, B, {B}, T)": lambda a, b: a + b,
    f"tpu_bdc_fp_sub(D, A, B, {B}, T)": lambda a, b: a - b,
    f"tpu_bdc_fp_mul(D, A, B, {B}, T)": lambda a, b: a * b,
    f"tpu_bdc_fp32_div(D, B, A, {B})": lambda a, b: b / a,
    f"tpu_bdc_max(D, A, B, {B}, T)": np.maximum,
    f"tpu_bdc_and(D, A, B, {B}, T)": lambda a, b: (a.view("u4") & b.view("u4")).view("f4"),
    f"tpu_bdc_fp_C_sub(D, A, two, {U}, T)": lambda a, b: 2 - a,
    f"tpu_bdc_fp_mul_C(D, A, two, {U}, T)": lambda a, b: 2 * a,
    f"tpu_bdc_min_C(D, B, (scalar_t){{.u32 = FP_NEG_ONE(T)}}, {U}, T)": lambda a, b: np.minimum(
        b, -1
    ),
    f"tpu_bdc_fp32_C_div(D, A, 3, {U})": lambda a, b: 3 / a,
    f"tpu_bdc_fp32_reciprocal(D, A, {U})": lambda a, b: 1 / a,
    f"tpu_bdc_neg(D, B, {U}, T)": lambda a, b: -b,
    f"tpu_bdc_fp_square(D, B, {U}, T)": lambda a, b: b * b,
    f"tpu_bdc_fp_ceil(D, B, {U}, T)": lambda a, b: np.ceil(b),
    f"tpu_bdc_set_C(D, two, &shape, NULL, T); tpu_bdc_fp32_mac(D, A, B, {B})": lambda a, b: (
        2 + a * b
    ),
    f"tpu_bdc_cast(W, B, {U}, DT_INT8, T, RM_DOWN); tpu_bdc_cast(D, W, {U}, T, DT_INT8, RM_UP)": (
        lambda a, b: np.floor(b)
    ),
    "tpu_bdc_fp32_rsqrt(D, A, &shape)": lambda a, b: a**-0.5,
    "tpu_bdc_fp32_exp(D, B, W, X, EXP, TABLE, &shape)": lambda a, b: np.exp(b),
    "tpu_bdc_fp32_log(D, A, W, LOG, &shape)": lambda a, b: np.log(a),
    "tpu_bdc_fp32_gelu(D, B, W, X, X + 1024, X + 2048, EXP, ERF, TABLE, &shape)": (
        lambda a, b: b * (1 + erf(b / 2**0.5)) / 2
    ),
    "tpu_bdc_greater_select(D, TENSOR_AT(A), TENSOR_AT(B), TENSOR_AT(B),"
    " &(variable_t){SCALAR, {two}}, &shape, T, T)": (lambda a, b: np.where(a > b, b, 2)),
    f"tpu_bdc_less(D, A, B, two, {B}, T, T)": lambda a, b: 2 * (a < b),
    "tpu_aligned_stride(&s, 0, &shape, T); s.w = 0; tpu_bdc_cpy(D, B, &shape, NULL, &s, T)": (
        lambda a, b: b[..., :1]
    ),
    "tpu_gdma_compact_S2L(W, p, &(dim4){1, 70, 1, 1}, T);"
    " tpu_bdc_fp_scale_bias(D, B, W, W, &shape, T)": (
        lambda a, b: b * (scale := a.ravel()[:70, None, None]) + scale
    ),
    "tpu_bdc_fp_avg_pool2d(D, B, &shape, &(dim2){1, 3}, &(padding_t){0, 0, 2, 0},"
    " &one, &one, T, two)": (
        lambda a, b: 2 * sum(np.pad(b, [(0, 0)] * 3 + [(k, 0)])[..., :5] for k in range(3))
    ),
    "tpu_gdma_cpy_nc_trans_S2L(D, p, &shape, NULL, NULL, T)": (
        lambda a, b: a.reshape(70, 2, 3, 5).swapaxes(0, 1)
    ),
    "tpu_gdma_cpy_cw_trans_S2L(D, p, &shape, NULL, NULL, T)": (
        lambda a, b: a.reshape(2, 5, 3, 70).swapaxes(1, 3)
    ),
    "tpu_aligned_stride(&s, 0, &shape, T);"
    " tpu_gdma_channel_bcast_S2L(D, p, &(dim4){2, 64, 3, 5}, &s, NULL, T);"
    " tpu_gdma_channel_bcast_S2L(D + 64, p, &(dim4){2, 6, 3, 5}, &s, NULL, T)": (
        lambda a, b: a.ravel()[:30].reshape(2, 1, 3, 5)
    ),
    "tpu_gdma_cpy_nc_trans_S2L(D, p, &shape, NULL, &(dim4){30, 15, 5, 2}, T)": (
        lambda a, b: a.reshape(70, 2, 3, 5).swapaxes(0, 1)
    ),
    "tpu_gdma_general_cpy_S2L(D, q, &shape, &(dim4){1, 3, 7, 100}, NULL, NULL, T)": lambda a, b: b,
    "tpu_bdc_prelu(D, B, two, &shape, T)": lambda a, b: np.where(b > 0, b, 2 * b),
    "tpu_bdc_fp32_softsign(D, B, &shape)": lambda a, b: b / (1 + abs(b)),
    "tpu_bdc_fp32_silu(D, B, W, X, EXP, TABLE, &shape)": lambda a, b: b / (1 + np.exp(-b)),
    "tpu_bdc_fp32_cosh(D, B, W, X, EXP, TABLE, &shape)": lambda a, b: np.cosh(b),
    "tpu_bdc_fp32_elu(D, B, W, X, EXP, TABLE, 3, &shape)": (
        lambda a, b: np.where(b > 0, b, 3 * np.expm1(b))
    ),
    "tpu_bdc_fp32_pow(D, A, B, W, X, EXP, LOG, TABLE, &shape)": lambda a, b: a**b,
    "tpu_bdc_fp32_C_pow(D, B, W, X, EXP, TABLE, 3, &shape)": lambda a, b: 3**b,
    "tpu_bdc_fp32_logx(D, A, W, LOG, &shape, 10)": lambda a, b: np.log10(a),
    "tpu_bdc_load_fp_exp_coeff(X + 1024, T); tpu_bdc_fp_expm1(D, B, W, X, X + 1024, &shape, T)": (
        lambda a, b: np.expm1(b)
    ),
    "tpu_gdma_set_C_local(D, two, &shape, NULL, T)": lambda a, b: 2,
    "tpu_gdma_system_cpy(L2_SRAM_START_ADDR, q, 2100, T);"
    " tpu_gdma_cpy_S2L(D, L2_SRAM_START_ADDR, &shape, NULL, NULL, T)": (lambda a, b: b),
}


def test_commands(kernels, rng):
    steps = "\n".join(
        f"{call}; tpu_gdma_cpy_L2S(y + {row} * 8400, D, {U}, T);" for row, call in enumerate(CALLS)
    )
    source = f"""
        #include "tpu_kernel.h"
        #define TENSOR_AT(address) &(variable_t){{TENSOR, {{.addr = address}}}}
        enum {{ A = 0, B = BANK_SIZE, D = 2 * B, W = 3 * B, TABLE = 4 * B, X = 5 * B }};
        enum {{ EXP = TABLE + 768, LOG = EXP + 128, ERF = LOG + 128 }};
        void calls(global_addr_t p, global_addr_t q, global_addr_t y, data_type_t T) {{
          dim4 shape = {{2, 70, 3, 5}}, s;
          const dim2 one = {{1, 1}};
          const scalar_t two = {{.f32 = 2}};
          tpu_gdma_cpy_S2L(A, p, {U}, T);
          tpu_gdma_cpy_S2L(B, q, {U}, T);
          tpu_bdc_load_fp32_exp_table(TABLE), tpu_bdc_load_fp32_exp_coeff(EXP);
          tpu_bdc_load_fp32_log_coeff(LOG), tpu_bdc_load_fp32_erf_coeff(ERF);
          {steps}
        }}
    """
    a, b = (rng.uniform(low, 2, SHAPE).astype(np.float32) for low in (0.5, -2))
    run = kernels.c(source, p=a, q=b, y=("float32", f"{len(CALLS)}x2x70x3x5"), T="DT_FP32")
    for got, (call, reference) in zip(run.y, CALLS.items(), strict=True):
        expected = np.broadcast_to(reference(a, b), SHAPE)
        np.testing.assert_allclose(got, expected, 1e-6, 1e-6, err_msg=call)


def test_a_scalar_needs_only_the_bytes_of_its_type(kernels, rng):
    source = f"""
        #include "tpu_kernel.h"
        enum {{ A = 0, D = BANK_SIZE }};
        void narrow(global_addr_t p, global_addr_t y, data_type_t T) {{
          dim4 shape = {{2, 70, 3, 5}};
          scalar_t two;
          two.u16 = 0x4000;
          tpu_gdma_cpy_S2L(A, p, {U}, T);
          tpu_bdc_less_C(D, A, two, two, {U}, T, T);
          tpu_bdc_fp_mul_C(A, D, two, {U}, T);
          tpu_gdma_cpy_L2S(y, A, {U}, T);
        }}
    """
    a = rng.uniform(0, 4, SHAPE).astype(np.float16)
    run = kernels.c(source, p=a, y=("float16", "2x70x3x5"), T="DT_FP16")
    np.testing.assert_array_equal(run.y, 4 * (a < 2))


NAN, INF = math.nan, math.inf
ONE = "&(dim4){1, 1, 1, 1}"
PLAIN, PAIR = f"{ONE}, NULL, NULL", f"{ONE}, NULL, NULL, NULL"
BY_EXP = f"W, X, EXP, TABLE, {ONE}"
# A call, its a and b, and what the vendor's functional model gives.
EDGES = [
    (f"max(D, A, B, {PAIR}, T)", NAN, 5, 5),
    (f"relu(D, A, {PLAIN}, T)", NAN, 0, 0),
    (f"sign(D, A, {ONE}, T)", NAN, 0, -1),
    (f"fp32_sqrt(D, A, {ONE})", -1, 0, -0.0),
    (f"fp32_sqrt(D, A, {ONE})", INF, 0, -INF),
    (f"fp32_rsqrt(D, A, {ONE})", INF, 0, -INF),
    (f"fp32_rsqrt(D, A, {ONE})", -0.3, 0, NAN),
    (f"fp32_rsqrt(D, A, {ONE})", 0, 0, 4.459e19),
    (f"fp32_reciprocal(D, A, {PLAIN})", INF, 0, INF),
    (f"fp32_div(D, A, B, {PAIR})", INF, INF, INF),
    (f"less_equal(D, A, B, (scalar_t){{.f32 = 1}}, {PAIR}, T, T)", NAN, 5, 1),
    (f"not_equal(D, A, B, (scalar_t){{.f32 = 1}}, {PAIR}, T, T)", NAN, NAN, 0),
    (
        f"cast(W, A, {PLAIN}, DT_INT32, T, 0); tpu_bdc_cast(D, W, {PLAIN}, T, DT_INT32, 0)",
        NAN,
        0,
        -(2**31),
    ),
    (
        f"cast(W, A, {PLAIN}, DT_FP16, T, RM_DOWN); tpu_bdc_cast(D, W, {PLAIN}, T, DT_FP16, 0)",
        7e4,
        0,
        INF,
    ),
    (f"fp32_exp(D, A, {BY_EXP})", NAN, 0, 0),
    (f"fp32_log(D, A, W, LOG, {ONE})", NAN, 0, INF),
    (f"fp32_log(D, A, W, LOG, {ONE})", 0, 0, INF),
    (f"load_fp32_arcsin_coeff(2048); tpu_bdc_fp32_arcsin(D, A, W, 2048, {ONE})", 1.5, 0, NAN),
    (f"fp32_arcsin(D, A, W, 2048, {ONE})", -2.5, 0, -math.pi / 2),
    (f"fp32_arcsin(D, A, W, 2048, {ONE})", 0.5, 0, math.pi / 6),
    # The bits of the least normal number, 2 ** 23, are shifted left by 1.
    (
        f"set_C(B, (scalar_t){{.s32 = -255}}, {ONE}, NULL, DT_INT32);"
        f" tpu_bdc_arithmetic_shift(D, A, B, {PAIR}, DT_INT32, DT_INT32, DT_INT32, 0)",
        2.0**-126,
        0,
        2.0**-125,
    ),
    (f"fp32_tanh(D, A, {BY_EXP})", NAN, 0, -1),
    (f"fp32_sigmoid(D, A, {BY_EXP})", NAN, 0, 1),
]


def test_edge_values_are_those_of_the_vendors_model(kernels):
    steps = "\n".join(
        f"tpu_gdma_cpy_S2L(A, p + {4 * row}, {PLAIN}, T);"
        f" tpu_gdma_cpy_S2L(B, q + {4 * row}, {PLAIN}, T);"
        f" tpu_bdc_{call}; tpu_gdma_cpy_L2S(y + {4 * row}, D, {PLAIN}, T);"
        for row, (call, *_) in enumerate(EDGES)
    )
    source = f"""
        #include "tpu_kernel.h"
        enum {{ A, B = 64, D = 128, W = 192, X = 256, EXP = 512, LOG = 768, TABLE = 1024 }};
        void edges(global_addr_t p, global_addr_t q, global_addr_t y, data_type_t T) {{
          tpu_bdc_load_fp32_exp_table(TABLE), tpu_bdc_load_fp32_exp_coeff(EXP);
          tpu_bdc_load_fp32_log_coeff(LOG);
          {steps}
        }}
    """
    p, q, expected = np.float32([edge[1:] for edge in EDGES]).T.copy()
    y = kernels.c(source, p=p, q=q, y=None, T="DT_FP32", clean=False).y
    np.testing.assert_allclose(y, expected, 1e-4)
    assert np.signbit(y[3])


def test_integers_indices_and_sorting(kernels, rng):
    source = """
        #include "tpu_kernel.h"
        #define STORE(row, type) \\
          tpu_bdc_cast(E, D, &s, NULL, NULL, DT_INT32, type, 0); \\
          tpu_gdma_cpy_L2S(y + 40 * row, E, &s, NULL, NULL, DT_INT32)
        enum { A, B = 64, I = 128, D = 192, E = 256 };
        void kernel(global_addr_t x, global_addr_t order, global_addr_t y) {
          const dim4 s = {1, 1, 1, 10};
          const dim2 one = {1, 1};
          tpu_gdma_cpy_S2L(A, x, &s, NULL, NULL, DT_INT32);
          tpu_gdma_cpy_S2L(I, order, &s, NULL, NULL, DT_UINT8);
          tpu_bdc_cast(B, A, &s, NULL, NULL, DT_INT8, DT_INT32, 0);
          tpu_bdc_int_mul(D, A, B, &s, NULL, NULL, NULL, DT_INT8, DT_INT32, DT_INT8, -4, RM_UP, 1);
          STORE(0, DT_INT8);
          tpu_bdc_int_C_sub(D, B, (scalar_t){.s8 = -99}, &s, NULL, NULL,
                            DT_INT8, DT_INT8, DT_INT8, 0, 0, 0);
          STORE(1, DT_INT8);
          tpu_bdc_arithmetic_shift_C(D, A, -2, &s, NULL, NULL, DT_INT32, DT_INT32, RM_DOWN);
          STORE(2, DT_INT32);
          tpu_bdc_batch_bcast_w_gather(D, A, I, &s, 10, DT_INT32, DT_UINT8, false);
          STORE(3, DT_INT32);
          tpu_bdc_batch_bcast_w_scatter(D, A, I, &s, 10, DT_INT32, DT_UINT8, false);
          STORE(4, DT_INT32);
          tpu_bdc_int8_avg_pool2d(D, B, &s, &(dim2){1, 2}, &(padding_t){0, 0, 0, 1}, &one, &one,
                                  DT_INT16, DT_INT8, 3, 1);
          STORE(5, DT_INT16);
          tpu_hau_sort_natural_index(y + 240, y + 280, x, 10, 10, true, DT_INT32);
          tpu_gdma_set_C_system(y + 320, (scalar_t){0}, &s, NULL, DT_INT32);
          tpu_gdma_nonzero_S2S(y + 320, x, &s, DT_INT32, 100);
          const int found = tpu_gdma_get_filter_num();
          *(int *)tpu_global_mem_addr(y + 356) = found;
        }
    """
    x = np.int32([0, 70, -33, 5, 0, 70, -100, 1, 22, -7])
    order = rng.permutation(10).astype(np.uint8)
    expected = [
        np.ceil(x * x / 16).clip(max=127),
        (-99 - x).astype(np.int8),
        x >> 2,
        x[order],
        x[order.argsort()],
        3 * (x + np.append(x[1:], 0)) + 1 >> 1,
        -np.sort(-x),
        np.argsort(-x, kind="stable"),
        [*(100 + np.flatnonzero(x)), 0, 8],
    ]
    np.testing.assert_array_equal(
        kernels.c(source, x=x, order=order, y=("int32", "9x10")).y, expected
    )


def test_matrices_and_gathers(kernels, rng):
    source = """
        #include "tpu_kernel.h"
        void kernel(global_addr_t x, global_addr_t rows, global_addr_t same, global_addr_t picked) {
          tpu_gdma_matrix_S2L(60 * LOCAL_MEM_SIZE, x, 6, 23, 4, 23, DT_INT32);
          tpu_gdma_matrix_L2S(same, 60 * LOCAL_MEM_SIZE, 6, 23, 4, 23, DT_INT32);
          const dim4 shape = {1, 1, 3, 23};
          tpu_gdma_h_gather_S2L(0, x, rows, false, (scalar_t){.s32 = -1}, &shape, 6,
                                NULL, NULL, NULL, DT_INT32);
          tpu_gdma_cpy_L2S(picked, 0, &shape, NULL, NULL, DT_INT32);
        }
    """
    x = rng.integers(0, 99, (6, 23), dtype=np.int32)
    rows = np.array([4, 6, 0], np.int32)
    run = kernels.c(source, x=x, rows=rows, same=None, picked=("int32", "3x23"))
    np.testing.assert_array_equal(run.same, x)
    np.testing.assert_array_equal(run.picked, [x[4], np.full(23, -1), x[0]])


def test_layouts_and_scalar_casts(kernels):
    source = """
        #include "tpu_kernel.h"
        void helpers(int *y, data_type_t T, rounding_mode_t mode) {
          const dim4 shape = {2, 66, 3, 7};
          dim4 *stride = (dim4 *)y;
          tpu_aligned_stride(stride++, 0, &shape, T);
          tpu_aligned_stride(stride++, 63, &shape, T);
          tpu_compact_stride(stride++, 0, &shape);
          tpu_line_aligned_stride(stride++, 0, &shape, T);
          tpu_continuous_stride(stride++, &shape);
          *stride++ = (dim4){tpu_aligned_feature_size(3, 7, T),
                             tpu_get_local_size(&shape, T, 0, true),
                             tpu_eu_num(DT_BFP16), tpu_bank_index(LOCAL_MEM_SIZE + 3 * BANK_SIZE)};
          *stride++ = (dim4){tpu_fp_cast((scalar_t){.f32 = 1.0001f}, DT_FP16, T, mode).u16,
                             tpu_cast((scalar_t){.f32 = 1.0001f}, DT_BFP16, T, mode).u16,
                             tpu_cast((scalar_t){.f32 = 300}, DT_INT8, T, mode).s8,
                             tpu_int_cast((scalar_t){.s8 = -3}, DT_INT32, DT_INT8).s32};
        }
    """
    # The strides are those of the vendor's functional model.
    expected = [
        [64, 32, 7, 1],
        [96, 32, 7, 1],
        [42, 21, 7, 1],
        [96, 48, 16, 1],
        [1386, 21, 7, 1],
    ]
    expected += [[128, 2 * 2 * 128, 32, 3], [0x3C01, 0x3F81, 127, -3]]
    run = kernels.c(source, y=("int32", "7x4"), T="DT_FP32", mode="RM_UP")
    np.testing.assert_array_equal(run.y, expected)


REGISTERED = """
    #include "tpu_kernel.h"
    typedef struct __attribute__((packed)) {
      char flag;
      u64 input, output;
      int shape[4];
      float value;
      int dtype;
    } api_t;
    void helper(const void *args) {}
    void add_value(const void *args) {
      const api_t *api = args;
      const dim4 shape = {1, api->shape[0], 1, api->shape[1] + api->shape[2]};
      const scalar_t value = tpu_cast((scalar_t){.f32 = api->value}, api->dtype, DT_FP32, 0);
      tpu_initialize();
      tpu_gdma_cpy_S2L(0, api->input, &shape, NULL, NULL, api->dtype);
      tpu_bdc_fp_add_C(0, 0, value, &shape, NULL, NULL, api->dtype);
      tpu_gdma_cpy_L2S(api->output, 0, &shape, NULL, NULL, api->dtype);
      tpu_poll();
    }
    TPUKERNEL_FUNC_REGISTER(add_value);
"""


def test_a_registered_entry_takes_a_typed_list_or_members_by_name(kernels):
    x = np.arange(12, dtype=np.float16).reshape(3, 4)
    for name, listed in [
        ("args", "int8:0,@x,@y,int32[4]:3,4,float32:0.5,int32:DT_FP16"),
        ("param", "int8:0, x, address:y, int32[4]:3x4, float32:0.5, int32:3"),
    ]:
        np.testing.assert_array_equal(
            kernels.c(REGISTERED, x=x, y=None, **{name: listed}).y, x + 0.5
        )
    run = kernels.c(REGISTERED, input=x, output=None, flag=0, value=2)
    np.testing.assert_array_equal(run.output, x + 2)


@pytest.mark.parametrize(
    ("listed", "message"),
    [
        ("int8:0,uint64:0,0,int32[4]:3,4", "it lacks float32 value"),
        ("int32[20]:0", "the list has 80 bytes, but the struct only 41"),
        ("int32[1]:1,2", "'2' is more than its array holds"),
        ("1.5", "'1.5' has no type"),
        ("flaot32:1", "flaot32"),
        ("int32:@x", "int32 cannot hold the address of 'x'"),
    ],
)
def test_a_wrong_typed_list_is_refused(kernels, listed, message):
    assert message in kernels.refusal(kernels.write("k.c", REGISTERED), "-p", f"args={listed}")


LAYER = """
    #include "bmcompiler_tpulayer_device.h"
    typedef struct { char status; int rows; } take_t;
    int take_global(const void *param, int size, const tpu_tensor_t *in, int in_num,
                    bm_addr_t buffer, bm_size_t buffer_size, tpu_tensor_t *out, int out_num) {
      const take_t *take = param;
      const int count = take->rows * in[1].shape[1];
      tpu_gdma_system_cpy(buffer, in[1].addr, count, in[1].dtype);
      tpu_gdma_system_cpy(out->addr, buffer, count, in[1].dtype);
      return take->status;
    }
    int take_reshape(const void *param, int size, const tpu_tensor_t *in, int in_num,
                     tpu_tensor_t *out, int out_num) {
      TPUKERNEL_ASSERT(in_num == 2 && size == sizeof(take_t));
      *out = in[1];
      out->shape[0] = ((const take_t *)param)->rows;
      return 0;
    }
"""


def test_a_layer_binds_in_order_and_takes_its_shapes_from_reshape(kernels):
    second = np.arange(35, dtype=np.int16).reshape(5, 7)
    tensors = {"z": np.zeros(3, np.float32), "a": second, "y": None}
    run = kernels.c(LAYER, **tensors, param="int8:0,int32:2", buffer_size=28)
    assert run.y.dtype == np.int16
    np.testing.assert_array_equal(run.y, second[:2])

    assert kernels.c(LAYER, **tensors, status=0, rows=2, exit=1).faults[0] == ("out-of-bounds", 7)
    run = kernels.c(LAYER, **tensors, status=3, rows=2, buffer_size=28, exit=1)
    assert run["findings"][0]["message"] == "take_global returned 3, not 0"
    refusal = kernels.refusal("kernel.c", "--shape", 4, "-p", "param=int8:0,int32:2")
    assert "kernel.c:13: take_reshape failed" in refusal


@pytest.mark.parametrize(
    ("shape", "dtype"), [((3,), "f4"), ((2, 9, 7, 5), "f2"), ((700_001,), "f4")]
)
def test_the_example(kernels, rng, shape, dtype):
    x = rng.standard_normal(shape).astype(dtype)
    run = kernels.run(
        kernels.cli.root / "examples/tpu-kernel/clip.c", x=x, y=None, low=-0.5, high=1
    )
    np.testing.assert_array_equal(run.y, x.clip(-0.5, 1))


def test_the_vendor_manuals_absadd_runs_as_printed(kernels, rng):
    manuals = sorted(kernels.cli.root.glob("../shared/seeds/002_*"))
    if not manuals:
        pytest.skip("the vendor's manual is not part of the project")
    listing = re.search(
        r"#include <inttypes.h>.*?ttype;\s*return 0;\s*}", manuals[0].read_text(), re.S
    )
    x = rng.standard_normal((1, 18, 14, 14)).astype(np.float32)
    run = kernels.c(listing[0], "--entry", "absadd", x=x, y=None, param="float32:1.23")
    np.testing.assert_array_equal(run.y, abs(x) + np.float32(1.23))


def test_python_runs_it(kernels):
    npusim = pytest.importorskip("npusim")
    x = np.linspace(-2, 2, 100, dtype=np.float32)
    file = kernels.cli.root / "examples/tpu-kernel/clip.c"
    result = npusim.run(str(file), inputs={"x": x}, param="float32:-1,1")
    np.testing.assert_array_equal(result.outputs["y"], x.clip(-1, 1))


def test_a_typed_list_takes_the_type_names_of_c(kernels):
    source = """
        #include "tpu_kernel.h"
        typedef struct { u64 y; int count[2]; float scale; } api_t;
        void entry(const void *args) {
          const api_t *api = args;
          *(float *)tpu_global_mem_addr(api->y) = api->count[1] * api->scale;
        }
    """
    run = kernels.c(source, y=("float32", 1), param="uint64_t:@y,int[2]:1,3,float:0.5")
    assert run.y.tolist() == [1.5]


@pytest.mark.parametrize(
    ("call", "kinds"),
    [
        ("tpu_bdc_fp32_exp(D, 0, W, W + 64, EXP, TABLE, &shape)", []),
        ("tpu_bdc_fp32_exp(D, 0, W, W + 64, TABLE, TABLE, &shape)", ["uninitialized"]),
        ("tpu_bdc_fp32_exp(D, 0, W, TABLE + 64, EXP, TABLE, &shape)", ["uninitialized"]),
        ("tpu_bdc_fp32_exp(D, 0, W, W + 64, EXP, 16 * BANK_SIZE - 64, &shape)", ["out-of-bounds"]),
        ("tpu_bdc_fp32_sin(D, 0, W, EXP + 128, &shape)", ["uninitialized"]),
    ],
)
def test_a_special_function_needs_its_own_tables(kernels, call, kinds):
    source = f"""
        #include "tpu_kernel.h"
        enum {{ D = 1024, W = 2048, TABLE = 4096, EXP = TABLE + 768 }};
        void special(global_addr_t y) {{
          dim4 shape = {{1, 3, 1, 8}};
          tpu_bdc_load_fp32_exp_table(TABLE), tpu_bdc_load_fp32_exp_coeff(EXP);
          tpu_bdc_set_C(0, (scalar_t){{.f32 = 0}}, &shape, NULL, DT_FP32);
          {call};
          tpu_gdma_cpy_L2S(y, D, &shape, NULL, NULL, DT_FP32);
        }}
    """
    run = kernels.c(source, y=("float32", 24), exit=1 if kinds else 0)
    assert run.faults == [(kind, 7) for kind in kinds]


def test_data_between_the_cpu_and_a_copy_needs_the_cache_calls(kernels):
    text = """
        #include "tpu_kernel.h"
        void relay(global_addr_t x, global_addr_t y, int flushed, int dropped) {
          volatile int *words = tpu_global_mem_addr(y);
          const dim4 shape = {1, 1, 1, 32};
          for (int at = 0; at < 32; ++at) words[at] = at;
          tpu_flush_cache(y + 4, flushed);
          tpu_gdma_cpy_S2L(0, y, &shape, NULL, NULL, DT_INT32);
          tpu_gdma_cpy_L2S(y + 128, 0, &shape, NULL, NULL, DT_INT32);
          tpu_poll();
          const int before = words[63];
          tpu_gdma_cpy_S2S(y + 128, x, &shape, NULL, NULL, DT_INT32);
          tpu_poll();
          tpu_invalidate_cache(y + 128, dropped);
          words[0] = before + words[63];
        }
    """
    tensors = {"x": np.full(32, 100, np.int32), "y": ("int32", 64)}
    assert kernels.c(text, flushed=64, dropped=128, **tensors).y[0] == 31 + 100
    for flushed, dropped, line in [(60, 128, 7), (64, 64, 14)]:
        run = kernels.c(text, flushed=flushed, dropped=dropped, exit=1, **tensors)
        assert run.faults == [("stale-cache", line)]
        assert "tpu_flush_cache" in run["findings"][0]["hint"]


def test_an_empty_shape_is_reported_by_the_call_s_name(kernels):
    source = """#include "tpu_kernel.h"
        void k(float *y) { dim4 shape = {1, 0, 1, 8};
          tpu_bdc_cpy(0, 1024, &shape, NULL, NULL, DT_FP32); y[0] = 1; }"""
    [finding] = kernels.run(kernels.write("k.c", source), y=("float32", 1), exit=1)["findings"]
    assert finding["message"].startswith("tpu_bdc_cpy has the shape 1x0x1x8")
