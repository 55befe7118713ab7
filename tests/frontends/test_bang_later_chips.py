"""The calls of the MLU370 and MLU590, on lengths that fill no vector, against NumPy."""

import os
import re
from fnmatch import fnmatch

import call_pages
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

N = 105
MASK = "__bang_gt_bitindex(M, a, b, N)"
OFFSETS = "for (int i = 0; i < 5; ++i) U[i] = (4 - i) * 7 * sizeof(T)"


def front(values):
    return np.pad(np.ravel(values), (0, N - np.size(values)))


def gathered(a):
    return a.reshape(15, 7)[4::-1, :3]


# What each statement leaves in d, which starts as zeros. a is 1 to 9, and b is -4 to 4.
ANY_TYPE = {
    "__bang_add(d + 1, a + 3, b + 2, 99)": lambda a, b: front([0, *(a[3:102] + b[2:101])]),
    "__bang_xor(d, a, b, N)": lambda a, b: b == 0,
    "__bang_div(d, b, a, N); __bang_mul(d, d, a, N); __bang_rem(d, b, a, N)": (
        lambda a, b: np.fmod(b, a)
    ),
    "__bang_maximum(d, a, b, N)": np.maximum,
    "__bang_fusion(FUSION_FMA, d, a, b, 2, N, 5)": lambda a, b: a * np.tile(b[:5], 21) + 2,
    "__bang_fusion(FUSION_FSM, d, a, 3, b, N, N)": lambda a, b: (a - 3) * b,
    "bang::experimental::fusor<T>(d, a, N).mul(b).add(1).sub(a).mul(2).add(b)": (
        lambda a, b: (a * b + 1 - a) * 2 + b
    ),
    "d[N - 1] = __bang_filter(d, a, b, N)": lambda a, b: [*front(a[b != 0])[:-1], sum(b != 0)],
    f"{MASK}; __bang_filter_bitindex(d, b, M, N)": lambda a, b: front(b[a > b]),
    f"{MASK}; d[0] = __bang_count_bitindex(M, N)": lambda a, b: front(sum(a > b)),
    f"{MASK}; __bang_maskmove_bitindex(d, b, M, N)": lambda a, b: b * (a > b),
    "__bang_maskmove(d, a, b, N)": lambda a, b: a * (b != 0),
    "for (int i = 0; i < N; ++i) U[i] = (int)a[i]; __bang_lut(d, U, b, N, 10)": (
        lambda a, b: b[a.astype(int)]
    ),
    "__bang_move(d, a, 3 * sizeof(T), 3 * sizeof(T), 7 * sizeof(T), 4)": (
        lambda a, b: front(a.reshape(15, 7)[:5, :3])
    ),
    "__bang_transpose(d, a, 15, 7)": lambda a, b: a.reshape(15, 7).T,
    "__bang_mirror(d, a, 15, 7)": lambda a, b: a.reshape(15, 7)[:, ::-1],
    "__bang_rotate90(d, a, 15, 7)": lambda a, b: np.rot90(a.reshape(15, 7), -1),
    "__bang_rotate180(d, a, 15, 7)": lambda a, b: a[::-1],
    "__bang_rotate270(d, a, 15, 7)": lambda a, b: np.rot90(a.reshape(15, 7)),
    "__bang_reshape_nchw2nhwc(d, a, 3, 7, 1, 5)": lambda a, b: a.reshape(3, 5, 7).swapaxes(1, 2),
    "__bang_pad(d, a, 3, 2, 4, 1, 2, 3, 0)": (
        lambda a, b: np.pad(a[:24].reshape(2, 4, 3), [(1, 2), (3, 0), (0, 0)])
    ),
    "__bang_maxpool(d, a, 7, 5, 3, 2, 3, 1, 3)": (
        lambda a, b: front(a.reshape(5, 3, 7)[[[0, 1], [3, 4]]].max((1, 2)))
    ),
    "__bang_move(d, a, sizeof a); __bang_maxpool(d + 98, d, 7, 15, 1, 15, 1)": (
        lambda a, b: [*a[:98], *a.reshape(15, 7).max(0)]
    ),
    "__memcpy(d, a, 2 * sizeof(T), NRAM2NRAM, 2 * sizeof(T), 3, 8 * sizeof(T), 1, 7 * sizeof(T), 3,"
    " 35 * sizeof(T), 1)": lambda a, b: front(a.reshape(3, 5, 7)[:2, :4, :2]),
    "__memcpy(d, a, 2 * sizeof(T), NRAM2NRAM, 2 * sizeof(T), 7, 0, 0, 7 * sizeof(T), 3,"
    " 35 * sizeof(T), 1)": lambda a, b: front(a.reshape(3, 5, 7)[:2, :4, :2]),
    f"{OFFSETS}; __gather(d, p, U, 3 * sizeof(T), GDRAM2NRAM, 3 * sizeof(T), 5)": (
        lambda a, b: front(gathered(a))
    ),
    f"{OFFSETS}; M[0] = 0x15; __gather(d, a, U, M, 3 * sizeof(T), NRAM2NRAM, 3 * sizeof(T), 5)": (
        lambda a, b: front(gathered(a) * [[1], [0], [1], [0], [1]])
    ),
    f"{OFFSETS}; __scatter(d, a, U, 7 * sizeof(T), NRAM2NRAM, 7 * sizeof(T), 5)": (
        lambda a, b: front(a.reshape(15, 7)[4::-1])
    ),
    "__memset_nram(d, 2, (T)5, 7 * sizeof(T), 14)": lambda a, b: [5, 5, 0, 0, 0, 0, 0] * 15,
    "__bang_incseq(d, N)": lambda a, b: np.arange(N),
    "d[0] = __is_nram(a) + 2 * __is_dram(p) + 4 * __is_sram(a) + 8 * max(1, 2.5)": (
        lambda a, b: front(23)
    ),
}
FLOATS = {
    "__bang_div(d, b, a, N)": lambda a, b: b / a,
    "__bang_div(d, b, (T)3, N); __bang_floor(d, d, N)": lambda a, b: b // 3,
    "__bang_pow2(d, b, N)": lambda a, b: 2**b,
    "__bang_log(d, a, N)": lambda a, b: np.log2(a),
    "__bang_recip(d, a, N)": lambda a, b: 1 / a,
    "d[0] = __bang_sum(b, N)": lambda a, b: front(b.sum()),
    "__bang_move(d, a, sizeof a); __bang_sumpool(d + 21, d, 7, 1, 15, 1, 15, 1, 1)": (
        lambda a, b: [*a[:21], *a.reshape(15, 7).sum(0), *a[28:]]
    ),
    "__bang_argmin(d, b, N); d[1] = *(unsigned *)(d + 1)": lambda a, b: front(
        [b.min(), b.argmin()]
    ),
    "__bang_maxpool_index(U, a, 7, 15, 1, 15, 1);"
    " for (int i = 0; i < 7; ++i) d[i] = sizeof(T) == 2 ? ((uint16_t *)U)[i] : U[i]": (
        lambda a, b: front(a.reshape(15, 7).argmax(0))
    ),
    "__bang_expand_channel_mul_add(d, b, U, a, b, 15, 7)": lambda a, b: b[:15].repeat(7) * a + b,
}
INTEGERS = {
    "__bang_div(d, b, a, N)": lambda a, b: np.trunc(b / a),
    "__bang_band_scalar(d, b, 6, N)": lambda a, b: b.astype(int) & 6,
    "__bang_sra(d, b, 1, N)": lambda a, b: b // 2,
    "__bang_sll(d, b, 3, N)": lambda a, b: b * 8,
    "__bang_int322float((float *)U, b, N, -1); __bang_float2int32_oz(d, (float *)U, N, 0)": (
        lambda a, b: np.sign(b) * np.ceil(abs(b) / 2)
    ),
    'asm volatile("fuse.nram.s32 [%[d]], %[n], [%[a]], .mul(3), .add([%[b]]), .ge(%[least]);"'
    ' :: [d] "r"(d), [n] "r"(N), [a] "r"(a), [b] "r"(b), [least] "r"(14))': (
        lambda a, b: 3 * a + b >= 14
    ),
    "vv_int32 u, v; __vv_index(u, 1, 2); __vv_load(v, b); __vv_mul(v, v, u); __vv_store(d, v)": (
        lambda a, b: front(b[:64] * np.arange(1, 128, 2))
    ),
}


@pytest.mark.parametrize(
    ("name", "dtype", "more"),
    [("half", "f2", FLOATS), ("float", "f4", FLOATS), ("int", "i4", INTEGERS)],
)
def test_calls(kernels, rng, name, dtype, more):
    calls = ANY_TYPE | more
    steps = "\n".join(
        f"{{ __bang_write_zero(d, N); {call}; __memcpy(y + {row} * N, d, sizeof d, NRAM2GDRAM); }}"
        for row, call in enumerate(calls)
    )
    source = f"""
        const int N = {N};
        typedef {name} T;
        __mlu_global__ void Calls(const T *p, const T *q, T *y) {{
          __nram__ T a[N], b[N], d[N];
          __nram__ unsigned U[N];
          __nram__ uint8_t M[14];
          __memcpy(a, p, sizeof a, GDRAM2NRAM);
          __memcpy(b, q, sizeof b, GDRAM2NRAM);
          {steps}
        }}
    """
    a, b = rng.integers(1, 10, N).astype(float), rng.integers(-4, 5, N).astype(float)
    y = (np.dtype(dtype), f"{len(calls)}x{N}")
    run = kernels.bang(source, "--chip", "mlu590", p=a.astype(dtype), q=b.astype(dtype), y=y)
    for got, (call, reference) in zip(run.y, calls.items(), strict=True):
        assert_allclose(
            got, np.ravel(reference(a, b)), 1e-3 if name == "half" else 3e-7, err_msg=call
        )


@pytest.mark.parametrize(
    ("chip", "macros"),
    [
        ("mlu270", [270, 512, 1024, 2048]),
        ("mlu370", [372, 768, 1024, 4096]),
        ("mlu590", [592, 512, 512, 2048]),
    ],
)
def test_macros_follow_the_chip(kernels, chip, macros):
    source = """
        #include <type_traits>
        static_assert(std::is_same_v<int8, signed char>);
        __mlu_entry__ void Kernel(int *y) {
          y[0] = __BANG_ARCH__, y[1] = __MLU_NRAM_SIZE__;
          y[2] = __MLU_WRAM_SIZE__, y[3] = __MLU_SRAM_SIZE__;
        }
    """
    assert kernels.bang(source, "--chip", chip, y=("int32", 4)).y.tolist() == macros


def test_a_later_call_names_its_chip_and_a_lacking_one_fails_only_when_reached(kernels):
    source = """
        __mlu_entry__ void Kernel(float *y, bool draws) {
          __nram__ float a[32];
          __bang_write_value(a, 32, 4.0f);
          __bang_sqrt(a, a, 32);
          if (draws) __bang_rand(a, 32);
          y[0] = a[0];
        }
    """
    run = kernels.bang(source, y=("float32", 1), draws=0, exit=1)
    assert run.faults == [("unsupported", 4)]
    assert "--chip mlu370" in str(run["findings"])
    assert kernels.bang(source, "--chip", "mlu370", y=("float32", 1), draws=0).y == 2
    run = kernels.bang(source, "--chip", "mlu370", y=("float32", 1), draws=1, exit=1)
    assert run.faults == [("unsupported", 5)]


def test_the_mlu270_lacks_only_one_form_of_memcpy(kernels):
    source = """__mlu_entry__ void Kernel(float *y) {
        __nram__ float a[32];
        __memcpy(a, y, 4, GDRAM2NRAM, 4, 1, 8, 1, 4, 1, 64, 1); }"""
    [finding] = kernels.bang(source, y=np.zeros(64, np.float32), exit=1)["findings"]
    assert finding["message"] == "__memcpy in three dimensions came with the mlu370"


def test_bfloat16_and_atomic_extremes(kernels):
    source = """
        __mlu_entry__ void Kernel(const float *x, float *top) {
          __nram__ float a[3];
          __nram__ bfloat16_t narrow[3];
          __memcpy(a, x + 3 * taskId, 12, GDRAM2NRAM);
          __bang_float2bfloat16_rn(narrow, a, 3);
          __bang_add_scalar(narrow, narrow, 1, 3);
          __bang_bfloat162float(a, narrow, 3);
          __bang_atomic_reduce_max(top, a, 3);
        }
    """
    # From 256 to 512 the numbers of bfloat16 are 2 apart, and ties go to multiples of 4.
    x = np.float32([259, 1, -9, 3, 258, -8])
    options = ["--chip", "mlu590", "--cores", 2, "--out", "top=top.out.npy"]
    assert_array_equal(
        kernels.bang(source, *options, x=x, top=np.zeros(3, "f4")).top, [260, 260, 0]
    )


@pytest.mark.parametrize(
    ("call", "kind"),
    [
        # Over other channels, and over a pixel of the next window.
        ("__bang_sumpool(a + 9, a, 8, 1, 4, 1, 4, 1, 1)", "race"),
        ("__bang_sumpool(a + 16, a, 8, 1, 4, 1, 2, 2, 1)", "race"),
        ("__bang_float2bfloat16_rn((bfloat16_t *)a, a + 16, 16)", "unsupported"),
    ],
)
def test_what_the_mlu370_refuses(kernels, call, kind):
    source = f"""
        __mlu_entry__ void Kernel(float *y) {{
          __nram__ float a[32];
          __bang_write_zero(a, 32);
          {call};
          y[0] = a[0];
        }}
    """
    assert kernels.bang(source, "--chip", "mlu370", y=("float32", 1), exit=1).faults == [(kind, 4)]


def test_an_entry_may_be_named_with_its_namespaces(kernels):
    source = """
        namespace ops::forward { __mlu_global__ void Kernel(int *y) { *y = 1; } }
        namespace ops::backward { __mlu_global__ void Kernel(int *y) { *y = 2; } }
        namespace ops { template <int N> __mlu_global__ void Any(int *y) { *y = N; } }
    """
    for entry, value in [("forward::Kernel", 1), ("backward::Kernel", 2), ("Any<3>", 3)]:
        assert kernels.bang(source, "--entry", f"ops::{entry}", y=("int32", 1)).y == value
    for options in [(), ("--entry", "Kernel")]:
        refused = kernels.refusal(kernels.write("kernel.mlu", source), *options)
        assert "ops::backward::Kernel, ops::forward::Kernel" in refused


def test_a_conversion_may_be_named_by_a_macro(kernels):
    source = """
        #define ROUNDED(from, to, value) __##from##2##to##_up(value)
        __mlu_global__ void Kernel(int *y) { *y = ROUNDED(float, int, 2.25f); }
    """
    assert kernels.bang(source, y=("int32", 1)).y == 3


def test_a_kernel_that_is_only_launched_here_is_no_entry(kernels):
    source = """
        __mlu_global__ void Elsewhere(int *y);
        __mlu_global__ void Here(int *y) { *y = 1; }
        void launch(cnrtDim3_t grid, cnrtQueue_t queue, int *y) {
          Elsewhere<<<grid, cnrtFuncTypeBlock, queue>>>(y);
        }
    """
    assert kernels.bang(source, y=("int32", 1)).y == 1
    said = kernels.refusal("kernel.mlu", "--entry", "Elsewhere", "--shape", 1)
    assert "kernel.mlu:1: Elsewhere is only declared" in said


def test_a_part_of_the_headers_lists_each_of_its_calls(tmp_path):
    lists = "".join(header.read_text() for header in call_pages.HEADERS.glob("bang*.h"))
    patterns = " ".join(re.findall(r"__NPUSIM_UNNAMED /\*(.*?) \*/", lists)).split()
    (tmp_path / "rest.h").write_text("#define __NPUSIM_UNNAMED\n#include <bang.h>\n")
    calls, rest = (
        {call.name for call in call_pages.c_calls(header, "c++")}
        for header in ("bang.h", os.path.relpath(tmp_path / "rest.h", call_pages.HEADERS))
    )
    assert len(calls - rest) > 200
    assert all(any(fnmatch(name, pattern) for pattern in patterns) for name in calls - rest)
