"""The cube unit's calls against NumPy, with no synchronisation of the kernel's own."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from tik_bench import Bench, random

import npusim
from npusim import tik

CHIPS = ["ascend310", "ascend910a", "ascend310p", "ascend910b", "ascend310b"]
SUMS = {"float16": "float32", "int8": "int32", "float32": "float32"}


def small(dtype, shape, seed=0):
    """Whole numbers, whose sums are exact in any order."""
    return random("int32", shape, -4, 5, seed).astype(dtype)


def strips(matrix, width):
    """[columns / width, rows, width], padded with zeros to whole fractals."""
    padded = np.pad(matrix, [(0, -len(matrix) % 16), (0, -matrix.shape[1] % width)])
    return padded.reshape(len(padded), -1, width).transpose(1, 0, 2).copy()


class CubeBench(Bench):
    def l1(self, array):
        tensor = self.kernel.Tensor(array.dtype.name, array.shape, tik.scope_cbuf, "operand")
        self.kernel.data_move(tensor, self.gm(array), 0, 1, array.nbytes // 32, 0, 0)
        return tensor

    def sums(self, dtype, m, n):
        shape = -(-n // 16), -(-m // 16) * 16, 16
        return self.kernel.Tensor(SUMS[dtype], shape, tik.scope_cbuf_out, "sums")

    def stored(self, sums, m, dtype=None, **extensions):
        """The first m rows, as a matrix."""
        count = sums.shape[0]
        y = self.kernel.Tensor(dtype or sums.dtype, (count, m, 16), tik.scope_gm, "y")
        self.kernel.fixpipe(y, sums, count, 2 * m, 0, 0, extensions)
        result = npusim.run(self.kernel.BuildCCE("cube", self.tensors, [y]), self.inputs)
        assert result.findings == []
        return result.outputs["y"].transpose(1, 0, 2).reshape(m, -1)


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize(
    ("dtype", "m", "k", "n"),
    [
        ("float16", 1, 40, 16),
        ("float16", 70, 600, 48),
        ("int8", 30, 330, 272),
        ("float16", 1030, 32, 16),
    ],
)
def test_matmul_starts_afresh_and_accumulates(chip, dtype, m, k, n):
    a, b = small(dtype, (m, k)), small(dtype, (k, n), 1)
    bench = CubeBench(chip)
    width = 32 // a.itemsize
    left, right, sums = (
        bench.l1(strips(a, width)),
        bench.l1(strips(b.T, width)),
        bench.sums(dtype, m, n),
    )
    bench.kernel.matmul(sums, left, right, m, k, n)
    bench.kernel.matmul(sums, left, right, m, k, n, init_l1out=False)
    assert_array_equal(bench.stored(sums, m), 2 * (a.astype("float64") @ b))


def test_matmul_takes_float32_a_bias_and_scalar_sizes_on_the_910b():
    a, b, bias = small("float32", (40, 200)), small("float32", (200, 32), 1), small("float32", 32)
    bench = CubeBench()
    left, right, sums = (
        bench.l1(strips(a, 8)),
        bench.l1(strips(b.T, 8)),
        bench.sums("float32", 40, 32),
    )
    sizes = [bench.kernel.Scalar("int32", init_value=size) for size in (40, 200, 32)]
    bench.kernel.matmul(sums, left, right, *sizes, bias=bench.l1(bias))
    assert_array_equal(bench.stored(sums, 40), a @ b + bias)


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize(
    ("dtype", "window", "stride", "pad", "dilation"),
    [
        ("float16", (3, 3), (1, 1), (1, 1, 1, 1), (1, 1)),
        ("int8", (2, 3), (2, 1), (0, 2, 1, 0), (1, 2)),
    ],
)
def test_conv2d(chip, dtype, window, stride, pad, dilation):
    c0 = 32 // np.dtype(dtype).itemsize
    x, w = small(dtype, (3, 9, 11, c0)), small(dtype, (3, *window, 32, c0), 1)
    padded = np.pad(x.astype("float64"), [(0, 0), pad[2:], pad[:2], (0, 0)], constant_values=2)
    reach = [(size - 1) * step + 1 for size, step in zip(window, dilation, strict=True)]
    views = np.lib.stride_tricks.sliding_window_view(padded, reach, (1, 2))
    views = views[:, :: stride[0], :: stride[1], :, :: dilation[0], :: dilation[1]]
    expected = np.einsum("chwkij,cijok->hwo", views, w).reshape(-1, 32)
    bench = CubeBench(chip)
    image, weight, sums = bench.l1(x), bench.l1(w), bench.sums(dtype, len(expected), 32)
    bench.kernel.conv2d(sums, image, weight, x.shape, w.shape, stride, pad, dilation, 2)
    assert_array_equal(bench.stored(sums, len(expected)), expected)


@pytest.mark.parametrize("dtype", ["float16", "int8"])
@pytest.mark.parametrize(
    ("chip", "extension"),
    [
        ("ascend910b", "relu"),
        ("ascend310", "relu"),
        ("ascend310", "bias"),
        ("ascend910a", "element-wise-add"),
    ],
)
def test_fixpipe_converts_and_adds(chip, extension, dtype):
    a, b = small(dtype, (150, 32)), small(dtype, (32, 32), 1)
    bias, other = small(SUMS[dtype], 32, 2), small("float16", (2, 150, 16), 3)
    bench = CubeBench(chip)
    width = 32 // a.itemsize
    left, right, sums = (
        bench.l1(strips(a, width)),
        bench.l1(strips(b.T, width)),
        bench.sums(dtype, 150, 32),
    )
    bench.kernel.matmul(sums, left, right, 150, 32, 32)
    mode, scale = ("int322fp16", 0.5) if dtype == "int8" else ("fp322fp16", None)
    product = a.astype("float64") @ b
    value, expected = {
        "relu": (True, np.maximum(product, 0) * (scale or 1)),
        "bias": (bench.l1(bias), (product + bias) * (scale or 1)),
        "element-wise-add": (bench.l1(other), product * (scale or 1) + np.hstack(other)),
    }[extension]
    extensions = {extension: value, "quantize_params": {"mode": mode, "mode_param": scale}}
    assert_array_equal(bench.stored(sums, 150, "float16", **extensions), expected)


@pytest.mark.parametrize("chip", CHIPS[:3])
def test_loads_mmad_and_a_broadcast_bias(chip):
    a, b, bias = small("float16", (16, 32)), small("float16", (32, 16), 1), small("float32", 16)
    bench = CubeBench(chip)
    k = bench.kernel
    left = k.Tensor("float16", (2, 16, 16), tik.scope_ca, "left")
    right = k.Tensor("float16", (2, 16, 16), tik.scope_cb, "right")
    sums, y = k.Tensor("float32", (16, 16), tik.scope_cc, "sums"), bench.zeros("float16", 16, 16)
    for to, source, transposes in ((left, strips(a, 16), False), (right, b, True)):
        if tik.api_check_support("tik.load2dv2"):
            k.load2dv2(to, bench.l1(source), 0, 2, 0, 1, 0, transposes)
        else:
            k.load2dv1(to, bench.l1(source), 0, 2, 1, 0, transposes)
    k.broadcast_ub_to_l0c(sums, bench.ub(bias), 1, 1, 0, 0)
    k.mmad(sums, left, right, 16, 32, 16, 1)
    k.tensor_mov(y, sums, "m", 1, 1, 0, 0)
    assert_array_equal(bench.run(y), a @ b + bias)


def test_col2img_adds_what_load3dv1_takes():
    x = small("float16", (8, 8, 16))
    bench = CubeBench("ascend910a")
    taps, image = bench.zeros("float16", 4, 4, 16), bench.ub(x)
    # The second element of each 2 x 2 window.
    sliding = 1, 0, 0, 0, 2, 2, 2, 2, 1, 1
    bench.kernel.load3dv1(taps, bench.l1(x), [0] * 4, 8, 8, 0, *sliding, 1, 1, 1)
    bench.kernel.col2img(image, taps, [0] * 4, 8, 8, *sliding, 1)
    taps, image = bench.run(taps, image)
    assert_array_equal(taps, x[::2, 1::2])
    x[::2, 1::2] *= 2
    assert_array_equal(image, x)


@pytest.mark.parametrize("chip", ["ascend910b", "ascend310p"])
def test_one_kernel_uses_both_kinds_of_core(chip):
    """Each block repeats x = (x * 2) @ w as often as a count in UB says."""
    x, w = small("float16", (3, 16, 16)), np.eye(16, dtype="float16")[::-1].copy()
    bench = CubeBench(chip)
    kernel, given = bench.kernel, bench.gm(x)
    y = kernel.Tensor("float16", x.shape, tik.scope_gm, "y")
    doubled = kernel.Tensor("float16", x.shape, tik.scope_gm, "doubled", is_workspace=True)
    counts, weights, tile = bench.ub(np.arange(1, 9, dtype="int32")), bench.l1(w), bench.ub(x[0])
    with kernel.for_range(0, 3, block_num=3) as block:
        kernel.data_move(tile, given[block, 0, 0], 0, 1, 16, 0, 0)
        with kernel.for_range(0, kernel.Scalar("int32", init_value=counts[block])):
            kernel.vec_muls(128, tile, tile, 2, 2, 8, 8)
            kernel.data_move(doubled[block, 0, 0], tile, 0, 1, 16, 0, 0)
            left = kernel.Tensor("float16", (16, 16), tik.scope_cbuf, "left")
            kernel.data_move(left, doubled[block, 0, 0], 0, 1, 16, 0, 0)
            sums = bench.sums("float16", 16, 16)
            kernel.matmul(sums, left, weights, 16, 16, 16)
            narrow = {"quantize_params": {"mode": "fp322fp16"}}
            kernel.fixpipe(y[block, 0, 0], sums, 1, 32, 0, 0, narrow)
            kernel.data_move(tile, y[block, 0, 0], 0, 1, 16, 0, 0)
    result = npusim.run(kernel.BuildCCE("mixed", bench.tensors, [y]), bench.inputs, cores=2)
    assert result.findings == []
    assert_array_equal(result.outputs["y"], [2 * x[0, :, ::-1], 4 * x[1], 8 * x[2, :, ::-1]])
    assert any("split between" in note for note in result.notes) == (chip == "ascend910b")


def test_no_copy_joins_the_kinds_of_core():
    bench = CubeBench("ascend910b")
    tile = bench.zeros("float16", 16)
    bench.kernel.data_move(tile, bench.l1(small("float16", 16)), 0, 1, 1, 0, 0)
    with pytest.raises(npusim.KernelFault, match="lacks a path between UB and the cube"):
        bench.run(tile)


def test_a_chip_without_float32_sums_in_float16():
    a, b = small("float16", (16, 32)), small("float16", (32, 16), 1)
    bench = CubeBench("sd3403")
    kernel, left, right = bench.kernel, bench.l1(strips(a, 16)), bench.l1(strips(b.T, 16))
    sums = kernel.Tensor("float16", (16, 16), tik.scope_cbuf_out, "sums")
    y = kernel.Tensor("float16", (16, 16), tik.scope_gm, "y")
    kernel.matmul(sums, left, right, 16, 32, 16)
    kernel.fixpipe(y, sums, 1, 16, 0, 0)
    result = npusim.run(kernel.BuildCCE("half", bench.tensors, [y]), bench.inputs)
    assert_array_equal(result.outputs["y"], a @ b)
    codes = ["f16f16f16", "f16f16f32", "s8s8s32"]
    assert [tik.api_check_support("tik.matmul", code) for code in codes] == [True, False, True]
