"""The h_* calls against NumPy, on whole tensors and on slices."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from tik_bench import EXACT, Bench, random

import npusim
from npusim import tik

# Whole, aligned rows, unaligned rows, and a step.
SLICES = [np.s_[:, :], np.s_[1:3, 16:35], np.s_[0:4, 3:20], np.s_[0:4:2, 1:40:3]]


@pytest.mark.parametrize("part", SLICES)
@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("add", np.add),
        ("sub", np.subtract),
        ("mul", np.multiply),
        ("div", np.divide),
        ("max", np.maximum),
        ("min", np.minimum),
    ],
)
def test_binary_calls_change_only_their_slice(name, function, part):
    x, y = random("float32", (4, 48), 1, 9), random("float32", (4, 48), 1, 9, seed=1)
    bench = Bench()
    a, b, call = bench.ub(x), bench.ub(y), getattr(bench.kernel, f"h_{name}")
    results = [bench.zeros("float32", 4, 48) for _ in range(3)]
    for dst, operands in zip(
        results, [(a[part], b[part]), (a[part], 3.0), (3.0, b[part])], strict=True
    ):
        call(dst[part], *operands)
    for actual, (left, right) in zip(bench.run(*results), [(x, y), (x, 3), (3, y)], strict=True):
        expected = np.zeros_like(x)
        expected[part] = function(left, right)[part]
        assert_array_equal(actual, expected)


@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("abs", np.abs),
        ("relu", np.abs),
        ("exp", np.exp),
        ("ln", np.log),
        ("rec", np.reciprocal),
        ("rsqrt", lambda x: x**-0.5),
    ],
)
def test_unary_calls_take_more_than_255_repeats(name, function):
    x = random("float32", 300 * 64 + 8, 1, 9)
    bench = Bench()
    tensor = bench.ub(x)
    getattr(bench.kernel, f"h_{name}")(tensor, tensor)
    assert_allclose(bench.run(tensor, parameters=EXACT), function(x), rtol=1e-6)


def test_bitwise_calls_and_casts():
    x = random("int16", 208, -99, 99)
    bench = Bench()
    kernel, bits = bench.kernel, bench.ub(x)
    half, whole = bench.zeros("float16", 208), bench.zeros("int32", 208)
    kernel.h_not(bits, bits)
    kernel.h_and(bits, bits, 0x3F)
    kernel.h_or(bits, bits, 0x100)
    kernel.h_cast(half, bits, "none")
    kernel.h_cast(whole, half, "round")
    kernel.h_quant(half, whole, 0.5)
    assert_array_equal(bench.run(half), (~x & 0x3F | 0x100) / 2)


@pytest.mark.parametrize("axis", [None, 0, 1, -1, (0, 2)])
@pytest.mark.parametrize("name", ["sum", "max", "min"])
def test_reductions(name, axis):
    x = random("int32", (3, 5, 72), -50, 50).astype("float32")
    expected = np.atleast_1d(getattr(np, name)(x, axis=axis))
    bench = Bench()
    dst = bench.zeros("float32", *expected.shape)
    getattr(bench.kernel, f"h_reduce_{name}")(dst, bench.ub(x), axis)
    assert_array_equal(bench.run(dst), expected)


@pytest.mark.parametrize(("chip", "dtype"), [("ascend310", "float16"), ("ascend910b", "float32")])
def test_compare_and_select(chip, dtype):
    x = random(dtype, 304)
    bench = Bench(chip)
    kernel, tensor = bench.kernel, bench.ub(x)
    mask = kernel.Tensor("bool", (304,), tik.scope_ubuf, "mask")
    kernel.h_cmpv(mask, tensor, 1.0, "GT")
    kernel.h_sel(tensor, tensor, -1.0, mask)
    assert_array_equal(bench.run(tensor), np.where(x > 1, x, -1))


def test_h_data_move_copies_ragged_slices_exactly():
    x = random("float16", (4, 50))
    bench = Bench("ascend310")
    kernel, source = bench.kernel, bench.gm(x)
    y = kernel.Tensor("float16", (4, 50), tik.scope_gm, "y", init_value=0)
    tile = kernel.Tensor("float16", (2, 21), tik.scope_ubuf, "tile")
    with kernel.for_range(0, 2) as i:
        kernel.h_data_move(tile, source[2 * i : 2 * (i + 1), 5:26])
        kernel.h_data_move(y[2 * i : 2 * i + 2, 1:22], tile)
    result = npusim.run(kernel.BuildCCE("move", [source], [y]), bench.inputs)
    assert result.findings == []
    assert_array_equal(result.outputs["y"], np.pad(x[:, 5:26], ((0, 0), (1, 28))))


def test_shapes_must_agree():
    bench = Bench()
    with pytest.raises(tik.TikError, match="has 32 elements where 64 are needed"):
        bench.kernel.h_abs(bench.zeros("float16", 64), bench.zeros("float16", 32))
