"""BANG C's calls, memories and launches, against NumPy."""

from pathlib import Path

import numpy as np
import pytest

N = 256


def bits(x):
    return x.view(f"u{x.itemsize}")


def windows(a):
    """The 2x2 windows of an image of 2x2 pixels, each of 64 channels."""
    return a.reshape(4, 64)


def packed(values):
    return np.pad(values, (0, N - len(values)))


# What each statement leaves in d, which starts as zeros. a is positive, and half of b is 0.
CALLS = {
    "__bang_add(d, a, b, N)": lambda a, b: a + b,
    "__bang_sub(d, a, b, N)": lambda a, b: a - b,
    "__bang_mul(d, a, b, N)": lambda a, b: a * b,
    "__bang_square(d, b, N)": lambda a, b: b * b,
    "__bang_minequal(d, a, b, N)": np.minimum,
    "__bang_maxequal(d, a, b, N)": np.maximum,
    "__bang_add_scalar(d, a, 3, N)": lambda a, b: a + 3,
    "__bang_sub_scalar(d, a, 0.5, N)": lambda a, b: a - 0.5,
    "__bang_mul_const(d, a, -2.0f, N)": lambda a, b: a * -2,
    "__bang_cycle_sub(d, a, b, N, 64)": lambda a, b: a - np.tile(b[:64], 4),
    "__bang_cycle_gt(d, a, b, N, 128)": lambda a, b: a > np.tile(b[:128], 2),
    "__bang_le(d, a, b, N)": np.less_equal,
    "__bang_ge_scalar(d, a, 1, N)": lambda a, b: a >= 1,
    "__bang_and(d, a, b, N)": np.logical_and,
    "__bang_not(d, b, N)": lambda a, b: b == 0,
    "__bang_band((char *)d, (char *)a, (char *)b, sizeof d)": (
        lambda a, b: (bits(a) & bits(b)).view(a.dtype)
    ),
    "__bang_active_abs(d, b, N)": lambda a, b: abs(b),
    "__bang_active_relu(d, b, N)": lambda a, b: np.maximum(b, 0),
    "__bang_active_exphp(d, b, N)": lambda a, b: np.exp(b),
    "__bang_active_loghp(d, a, N)": lambda a, b: np.log(a),
    "__bang_active_sqrt(d, a, N)": lambda a, b: np.sqrt(a),
    "__bang_active_reciphp(d, a, N)": lambda a, b: 1 / a,
    "__bang_active_sigmoid(d, b, N)": lambda a, b: 1 / (1 + np.exp(-b)),
    "__bang_taylor4_cos(d, b, d, d, N)": lambda a, b: np.cos(b),
    "__bang_write_value(d, 64, (T)7)": lambda a, b: packed(np.full(64, 7)),
    "__nramset(d, N, 2.5)": lambda a, b: np.full(N, 2.5),
    "__bang_collect(d, a, b, N)": lambda a, b: packed(a[b != 0]),
    "d[0] = __bang_count(b, N); d[1] = __bang_findfirst1(b, N); d[2] = __bang_findlast1(b, N)": (
        lambda a, b: packed([np.count_nonzero(b), *np.flatnonzero(b)[[0, -1]]])
    ),
    "__bang_max(d, b, N); d[1] = ((Index *)d)[1]": lambda a, b: packed([b.max(), b.argmax()]),
    "__bang_sumpool(d, a, 64, 2, 2, 2, 2)": lambda a, b: packed(windows(a).sum(0)),
    "__bang_minpool(d, a, 64, 1, 4, 1, 2, 2, 1)": lambda a, b: packed(
        a.reshape(2, 2, 64).min(1).ravel()
    ),
    "__bang_float2int16_dn((int16_t *)d, F, 64, -2); __bang_int162float(F, (int16_t *)d, 64, -2);"
    " __bang_write_zero(d, N); for (int i = 0; i < 64; ++i) d[i] = F[i]": (
        lambda a, b: packed(np.floor(b[:64] * 4) / 4)
    ),
    "__memcpy(d, a, 3 * sizeof(T), NRAM2NRAM, 3 * sizeof(T), 8 * sizeof(T), 4)": (
        lambda a, b: packed(a.reshape(-1, 8)[:5, :3].ravel())
    ),
}


@pytest.mark.parametrize(("name", "dtype"), [("half", np.float16), ("float", np.float32)])
def test_vector_calls(kernels, rng, name, dtype):
    steps = "\n".join(
        f"__bang_write_zero(d, N); {call}; __memcpy(y + {row} * N, d, sizeof d, NRAM2GDRAM);"
        for row, call in enumerate(CALLS)
    )
    source = f"""
        const int N = {N};
        template <class T, class Index> __mlu_global__ void Calls(const T *p, const T *q, T *y) {{
          __nram__ T a[N], b[N], d[N];
          __nram__ float F[64];
          __memcpy(a, p, sizeof a, GDRAM2NRAM);
          __memcpy(b, q, sizeof b, GDRAM2NRAM);
          for (int i = 0; i < 64; ++i) F[i] = b[i];
          {steps}
        }}
    """
    a = rng.uniform(0.5, 2, N).astype(dtype)
    b = (rng.uniform(-2, 2, N) * rng.integers(0, 2, N)).astype(dtype)
    entry = f"Calls<{name}, uint{8 * a.itemsize}_t>"
    exact = ("-p", "chip.numbers.estimates_activations=false")
    run = kernels.bang(source, "--entry", entry, *exact, p=a, q=b, y=(a.dtype, f"{len(CALLS)}x{N}"))
    tolerance = 4 * np.finfo(dtype).eps
    for got, (call, reference) in zip(run.y, CALLS.items(), strict=True):
        np.testing.assert_allclose(got, reference(a, b), tolerance, tolerance, err_msg=call)


def test_transpose_and_conversions(kernels, rng):
    source = """
        __mlu_entry__ void Kernel(const float *x, half *down, half *nearest) {
          __nram__ float a[32 * 64], turned[64 * 32];
          __memcpy(a, x, sizeof a, GDRAM2NRAM);
          __bang_transpose(turned, a, 32, 64);
          __bang_float2half_dn((half *)a, turned, 2048);
          __memcpy(down, a, 4096, NRAM2GDRAM);
          __bang_float2half_rn((half *)turned, turned, 2048);
          __memcpy(nearest, turned, 4096, NRAM2GDRAM);
        }
    """
    x = rng.uniform(-4, 4, (32, 64)).astype(np.float32)
    run = kernels.bang(source, x=x, down=("float16", "64x32"), nearest=("float16", "64x32"))
    nearest = x.T.astype(np.float16)
    np.testing.assert_array_equal(run.nearest, nearest)
    below = np.nextafter(nearest, np.float16(-np.inf))
    np.testing.assert_array_equal(run.down, np.where(nearest > x.T, below, nearest))


def test_rd_is_to_nearest_with_ties_away_from_zero(kernels):
    source = """
        __mlu_entry__ void Kernel(const float *x, half *y) {
          __nram__ float a[64];
          __memcpy(a, x, sizeof a, GDRAM2NRAM);
          __bang_float2half_rd((half *)a, a, 64);
          __memcpy(y, a, 6, NRAM2GDRAM);
          y[3] = __float2half_rd(x[3]);
        }
    """
    x = np.resize(np.float32([0.99999, 2049, -2049, 2049]), 64)
    assert kernels.bang(source, x=x, y=("float16", 4)).y.tolist() == [1, 2050, -2050, 2050]


def test_a_product_with_zero_is_plus_zero(kernels):
    source = """
        __mlu_entry__ void Kernel(const float *x, float *y) {
          __nram__ float a[32];
          __memcpy(a, x, sizeof a, GDRAM2NRAM);
          __bang_mul_scalar(a, a, 0, 32);
          __memcpy(y, a, sizeof a, NRAM2GDRAM);
        }
    """
    x = np.array([-2, np.inf, np.nan, 1] * 8, np.float32)
    np.testing.assert_array_equal(bits(kernels.bang(source, x=x, y=None).y), 0)


IDS = """
    __mlu_entry__ void Ids(int *y) {
      if (coreId == 0x80) return;
      const int ids[] = {taskIdX, taskIdY, taskIdZ, taskDimZ, taskDim,
                         coreId, clusterId, clusterDim};
      for (int i = 0; i < 8; ++i) y[taskId * 8 + i] = ids[i];
    }
"""


@pytest.mark.parametrize(("task_type", "clusters"), [("block", 0), ("UNION1", 1), ("union2", 2)])
def test_task_variables(kernels, task_type, clusters):
    run = kernels.bang(IDS, y=("int32", "48x8"), grid="8x3x2", task_type=task_type)
    expected = [
        [x, y, z, 2, 48, x % 4 if clusters else 0, x // 4 % max(clusters, 1), clusters]
        for z, y, x in np.ndindex(2, 3, 8)
    ]
    np.testing.assert_array_equal(run.y, expected)


THROUGH_SRAM = """
    __mlu_shared__ float stage[4 * 64];
    __mlu_entry__ void Double(const float *x, float *y) {
      __nram__ float mine[64];
      __mlu_shared__ float *part = stage + coreId * 64;
      __memcpy(stage, x + clusterId * 256, sizeof stage, GDRAM2SRAM);
      FIRST_BARRIER;
      __memcpy(mine, part, sizeof mine, SRAM2NRAM);
      __bang_add(mine, mine, mine, 64);
      __memcpy(part, mine, sizeof mine, NRAM2SRAM);
      __sync_cluster();
      __memcpy(y + clusterId * 256, stage, sizeof stage, SRAM2GDRAM);
    }
"""


def test_the_memory_core_fills_sram(kernels):
    x = np.arange(1024, dtype=np.float32)
    run = kernels.bang(THROUGH_SRAM, "-DFIRST_BARRIER=__sync_cluster()", "--cores", 16, x=x, y=None)
    np.testing.assert_array_equal(run.y, 2 * x)
    assert any("union4" in note for note in run["notes"])

    run = kernels.bang(THROUGH_SRAM, "-DFIRST_BARRIER=", "--cores", 16, x=x, y=None, exit=1)
    assert run.faults[0][0] == "core-overlap"


def test_the_memory_core_stores_nothing_that_comes_from_nram(kernels):
    source = """
        __mlu_entry__ void Kernel(float *y) {
          __nram__ float a[32];
          __bang_write_value(a, 32, 1.0f + coreId);
          y[taskId] = a[0];
        }
    """
    run = kernels.bang(source, y=("float32", 4), task_type="union1")
    np.testing.assert_array_equal(run.y, [1, 2, 3, 4])


def test_atomics_and_fills(kernels):
    source = """
        __mlu_entry__ void Count(float *total, short *marks) {
          __nram__ float old[32], mine[32];
          __bang_write_value(mine, 32, (float)taskId);
          __bang_atomic_add(old, total, mine, 3);
          __bang_atomic_add(old, total + 3, 1, 1);
          __gdramset(marks + 3 * taskId, 3, taskId);
        }
    """
    total = np.ones(4, np.float32)
    options = ["--cores", 5, "--out", "total=total.out.npy"]
    run = kernels.bang(source, *options, total=total, marks=("int16", 15))
    np.testing.assert_array_equal(run.total, [11, 11, 11, 6])
    np.testing.assert_array_equal(run.marks, np.arange(5).repeat(3))


def test_variables_keep_their_initialisers_and_host_code_is_skipped(kernels):
    source = """
        __nram__ float weights[32] = {1, 2, 3};
        __nram__ float zeros[32] = {0}, unset[32];
        __mlu_device__ int in_gdram = 5;
        struct Affine { char unused; float scale; int offsets[2]; };
        __mlu_global__ void Kernel(float *y, Affine map, bool use_unset, const float *absent) {
          __nram__ float computed = map.scale * map.offsets[1];
          __bang_add(zeros, use_unset ? unset : zeros, weights, 32);
          __memcpy(y, zeros, 16, NRAM2GDRAM);
          y[4] = computed + in_gdram + (absent == NULL);
        }
        void launch(cnrtQueue_t queue, float *y) {
          printf("<<< launching >>>\\n");
          Kernel<<<{1, 1, 1}, CNRT_FUNC_TYPE_BLOCK,
                   queue>>>(y, Affine{}, false, NULL);
          CNRT_CHECK(cnrtQueueSync(queue));
        }
    """
    values = {
        "y": ("float32", 5),
        "map": "int8:0,float32:1.5,int32:7,4",
        "absent": "null",
    }
    np.testing.assert_array_equal(
        kernels.bang(source, use_unset="false", **values).y, [1, 2, 3, 0, 12]
    )
    run = kernels.bang(source, use_unset="true", exit=1, **values)
    assert run.faults[0][0] == "uninitialized"


def test_functions_share_nram_if_they_must(kernels):
    source = """
        template <int VALUE> __mlu_func__ void store(float *y) {
          __nram__ float large[100 * 1024];
          __bang_write_value(large, 32, (float)VALUE);
          __memcpy(y, large, 4, NRAM2GDRAM);
        }
        __mlu_entry__ void Kernel(float *y) {
          __nram__ float kept[32];
          __bang_write_value(kept, 32, 3.0f);
          store<1>(y), store<2>(y + 1);
          __memcpy(y + 2, kept, 4, NRAM2GDRAM);
        }
    """
    np.testing.assert_array_equal(kernels.bang(source, y=("float32", 3)).y, [1, 2, 3])


@pytest.mark.parametrize(("n", "cores"), [(1, 1), (5, 16), (100_003, 3)])
def test_the_example(kernels, rng, n, cores):
    x = rng.standard_normal(n).astype(np.float32)
    file = kernels.cli.root / "examples/bang/leaky_relu.mlu"
    run = kernels.run(file, "--cores", cores, x=x, y=None, n=n, slope=0.1)
    np.testing.assert_array_equal(run.y, np.maximum(x, x * np.float32(0.1)))


def test_the_listing_of_a_kernel_runs_as_the_kernel_does(kernels):
    file = kernels.cli.root / "examples/bang/leaky_relu.mlu"
    options = ["--shape", 9000, "--cores", 2]
    parameters = ["-p", "n=9000", "-p", "slope=0.5"]
    Path("listing.s").write_text(kernels.cli("lower", file, *options, *parameters).stdout)
    assert (
        kernels.run("listing.s", *options)["cycles"]
        == kernels.run(file, *options, *parameters)["cycles"]
    )


MEANS = [123.68, 116.78, 103.94]
FILLS = {
    "modulo": """for (int i = 0; i < 384; ++i) switch (i % 3) {
        case 0: means[i] = (half)123.68; break;
        case 1: means[i] = (half)116.78; break;
        case 2: means[i] = (half)103.94; break;
    }""",
    "unrolled": "".join(f"means[{i}] = (half){MEANS[i % 3]};\n" for i in range(384)),
}


def test_a_table_filled_by_modulo_is_slower_than_one_written_out(kernels, rng):
    image = rng.integers(0, 256, (4, 128, 3)).astype(np.float16)
    cycles = {}
    for name, fill in FILLS.items():
        source = f"""
            __mlu_entry__ void Subtract(half *x, half *y) {{
              __nram__ half means[384], tile[4 * 384];
              {fill}
              __memcpy(tile, x, sizeof tile, GDRAM2NRAM);
              __bang_cycle_sub(tile, tile, means, 4 * 384, 384);
              __memcpy(y, tile, sizeof tile, NRAM2GDRAM);
            }}
        """
        run = kernels.bang(source, x=image, y=None)
        np.testing.assert_array_equal(run.y, image - np.array(MEANS, np.float16))
        cycles[name] = run["cycles"]
    assert cycles["modulo"] > 2 * cycles["unrolled"]


def test_python_runs_it(kernels):
    npusim = pytest.importorskip("npusim")
    x = np.linspace(-1, 1, 100, dtype=np.float32)
    file = kernels.cli.root / "examples/bang/leaky_relu.mlu"
    result = npusim.run(str(file), inputs={"x": x}, n=100, slope=0.5)
    np.testing.assert_array_equal(result.outputs["y"], np.maximum(x, x / 2))


def test_a_union_that_asks_about_y_has_a_cluster_in_each_row(kernels):
    source = """
        __mlu_entry__ void Kernel(int *y) {
          __sync_cluster();
          if (coreId != 0x80) __gdramset(y + 16 * taskId, 16, 10 * taskIdY + taskIdX);
        }
    """
    run = kernels.bang(source, "--cores", 8, y=("int32", "8x16"))
    assert run.y[:, 0].tolist() == [0, 1, 2, 3, 10, 11, 12, 13]


def test_a_double_literal_fills_halves(kernels):
    source = """
        __mlu_entry__ void Kernel(half *y) {
          __nram__ half a[64];
          __bang_write_value(a, 64, 1.5);
          __memcpy(y, a, 128, NRAM2GDRAM);
        }
    """
    assert kernels.bang(source, y=("float16", 64)).y.tolist() == [1.5] * 64


UNARY = """
    __mlu_entry__ void Kernel(T *x, T *y) {
      __nram__ T a[256];
      __memcpy(a, x, sizeof(a), GDRAM2NRAM);
      CALL;
      __memcpy(y, a, sizeof(a), NRAM2GDRAM);
    }
"""


@pytest.mark.parametrize(("suffix", "bits"), [("", 9), ("hp", 12)])
def test_an_activation_is_an_estimate_unless_the_chip_is_told_otherwise(kernels, rng, suffix, bits):
    x = rng.uniform(0.1, 9, N).astype(np.float32)
    macros = ("-D", "T=float", "-D", f"CALL=__bang_active_recip{suffix}(a, a, 256)")
    run = kernels.bang(UNARY, *macros, x=x, y=None)
    assert 2.0 ** -(bits + 1) < abs(run.y * x.astype(float) - 1).max() <= 2.0**-bits
    assert "kernel.mlu:4: " in run["notes"][0] and f"gives it {bits} bits" in run["notes"][0]
    x[7] = -x[7]
    assert kernels.bang(UNARY, *macros, x=x, y=None, exit=1).faults == [("operand-range", 4)]
    kernels.bang(UNARY, *macros, "--chip", "mlu370", x=x, y=None)
    run = kernels.bang(
        UNARY, *macros, "-p", "chip.numbers.estimates_activations=false", x=x, y=None
    )
    assert (run.y == 1 / x).all() and not any("estimate" in note for note in run["notes"])


@pytest.mark.parametrize(
    ("use", "decided"),
    [
        ("if (r[0] < 1) __bang_add(a, a, a, 256)", "a branch"),
        ("a[0] = a[(int)r[0] & 7]", "an address"),
    ],
)
def test_an_estimate_outside_its_range_may_decide_nothing(kernels, use, decided):
    call = f"CALL=__nram__ T r[256]; __bang_active_reciphp(r, a, 256); {use}"
    x = np.full(N, 2, np.float32)
    x[1] = -2
    kernels.bang(UNARY, "-D", "T=float", "-D", call, x=x, y=None)
    run = kernels.bang(UNARY, "-D", "T=float", "-D", call, x=np.roll(x, -1), y=None, exit=1)
    assert run.faults == [("operand-range", 4)]
    assert run["findings"][0]["message"].endswith(f"but gets -2; that decides {decided}")


def test_a_type_that_the_chip_lacks_is_an_error_that_may_be_allowed(kernels):
    x = np.arange(N, dtype=np.int32)
    macros = ("-D", "T=int", "-D", "CALL=__bang_add(a, a, a, 256)")
    assert kernels.bang(UNARY, *macros, x=x, y=None, exit=1).faults == [("unsupported", 4)]
    run = kernels.bang(UNARY, *macros, "--allow", "unsupported", clean=False, x=x, y=None)
    assert (run.y == 2 * x).all()
    kernels.bang(UNARY, *macros, "--chip", "mlu370", x=x, y=None)
