"""Comparisons, selections, reductions, transposes and copies against NumPy."""

import operator

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from tik_bench import Bench, random

import npusim
from npusim import tik


def whole_numbers(dtype, count, seed=0):
    """Small enough for every sum to be exact, and for many to be equal."""
    return random("int32", count, -4, 4, seed).astype(dtype)


def packed(bits):
    return np.packbits(bits, bitorder="little")


@pytest.mark.parametrize("relation", ["eq", "ne", "lt", "le", "gt", "ge"])
def test_comparisons(relation):
    x, y = whole_numbers("float16", 256), whole_numbers("float16", 256, seed=1)
    bench = Bench()
    kernel, a, b = bench.kernel, bench.ub(x), bench.ub(y)
    results = [bench.zeros("uint8", 32) for _ in range(4)]
    getattr(kernel, f"vcmpv_{relation}")(results[0], a, b, 2, 1, 1, 8, 0)
    getattr(kernel, f"vec_cmpv_{relation}")(results[1], a, b, 2, 8, 8)
    getattr(kernel, f"vcmpvs_{relation}")(results[2], a, 1, 2, 1, 8)
    kernel.mov_cmpmask_to_tensor(results[3], getattr(kernel, f"vcmp_{relation}")(128, a, b, 1, 1))
    full, short, with_scalar, register = bench.run(*results)
    holds = getattr(operator, relation)
    assert_array_equal(full, packed(holds(x, np.tile(y[:128], 2))))
    assert_array_equal(short, packed(holds(x, y)))
    assert_array_equal(with_scalar, packed(holds(x, 1)))
    assert_array_equal(register[:16], short[:16])


@pytest.mark.parametrize(("dtype", "lanes"), [("float16", 128), ("float32", 64)])
def test_select_modes(dtype, lanes):
    x, y = random(dtype, 2 * lanes), random(dtype, 2 * lanes, seed=1)
    bits = random("float32", 256) > 0
    bench = Bench()
    kernel, a, b, sel = bench.kernel, bench.ub(x), bench.ub(y), bench.ub(packed(bits))
    results = [bench.zeros(dtype, 2 * lanes) for _ in range(4)]
    kernel.vsel(lanes, 0, results[0], kernel.mov_tensor_to_cmpmask(sel), a, b, 2, 1, 1, 1, 8, 8, 8)
    kernel.vec_sel(lanes, 0, results[1], sel, a, b, 2, 8, 8, 8)
    kernel.vec_sel(lanes, 1, results[2], sel, a, 7.0, 2, 8, 8)
    kernel.vec_sel(lanes, 2, results[3], sel, a, b, 2, 8, 8, 8)
    by_register, by_tensor, with_scalar, running = bench.run(*results)
    assert_array_equal(by_register, np.where(np.tile(bits[:lanes], 2), x, y))
    assert_array_equal(by_tensor, by_register)
    assert_array_equal(with_scalar, np.where(bits[: 2 * lanes], x, 7))
    assert_array_equal(running, np.where(bits[: 2 * lanes], x, y))


@pytest.mark.parametrize(("pattern", "first", "step"), [(1, 0, 2), (2, 1, 2), (3, 0, 4), (6, 3, 4)])
def test_vreduce_by_pattern(pattern, first, step):
    x = random("float16", 256)
    bench = Bench()
    dst = bench.zeros("float16", 256 // step)
    bench.kernel.vreduce(128, dst, bench.ub(x), pattern, 2, 1, 8, 0)
    assert_array_equal(bench.run(dst), x[first::step])


@pytest.mark.parametrize("call", ["vreduce", "vreducev2"])
def test_vreduce_by_bits_counts_what_it_keeps(call):
    x, bits = random("float32", 256), random("float32", 256, seed=1) > 0
    bench = Bench()
    kept = bench.kernel.Scalar("uint32")
    dst, count = bench.zeros("float32", 256), bench.zeros("uint32", 8)
    source, pattern = bench.ub(x), bench.ub(packed(bits).view("uint32"))
    getattr(bench.kernel, call)(
        200, dst, source, pattern, 1, 1, 8, 1, rsvd_scalar=kept, mask_mode="counter"
    )
    count[0] = kept
    dst, count = bench.run(dst, count)
    expected = x[:200][bits[:200]]
    assert count[0] == len(expected)
    assert_array_equal(dst[: len(expected)], expected)


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_vgather(dtype):
    x, size = random(dtype, 256), np.dtype(dtype).itemsize
    index = random("int32", 256, 0, 200)
    bench = Bench()
    dst = bench.zeros(dtype, 256)
    bench.kernel.vgather(256 // size, dst, bench.ub(x), bench.ub(index * size), size, 8, 32)
    assert_array_equal(bench.run(dst), x[index + 32 // size])


def test_reductions_of_each_repeat_block_and_pair():
    x = whole_numbers("float16", 256)
    bench = Bench()
    kernel, source = bench.kernel, bench.ub(x)
    results = [bench.zeros("float16", 128) for _ in range(6)]
    kernel.vcadd(100, results[0], source, 2, 3, 1, 8)
    for call, dst in zip((kernel.vcgadd, kernel.vcgmax, kernel.vcgmin), results[1:], strict=False):
        call(128, dst, source, 2, 1, 1, 8)
    kernel.vcpadd(128, results[4], source, 2, 1, 1, 8)
    kernel.vec_cpadd(128, results[5], source, 2, 1, 8)
    sums, *blocks, pairs, short_pairs = bench.run(*results)
    assert_array_equal(sums[[0, 3]], x.reshape(2, 128)[:, :100].sum(axis=1))
    for actual, reduce in zip(blocks, (np.sum, np.max, np.min), strict=True):
        assert_array_equal(actual[:16], reduce(x.reshape(16, 16), axis=1))
    assert_array_equal(pairs, x[::2] + x[1::2])
    assert_array_equal(short_pairs, pairs)


@pytest.mark.parametrize("name", ["max", "min"])
def test_extremes_and_their_positions(name):
    x = np.random.default_rng(0).permutation(384).astype("float16")
    bench = Bench()
    source, work = bench.ub(x), bench.zeros("float16", 128)
    each, swapped, whole = (bench.zeros("float16", 16) for _ in range(3))
    getattr(bench.kernel, f"vc{name}")(128, each, source, 3, 1, 1, 8)
    getattr(bench.kernel, f"vc{name}")(128, swapped, source, 3, 1, 1, 8, index_low=True)
    getattr(bench.kernel, f"vec_reduce_{name}")(128, whole, source, work, 3, 8, cal_index=True)
    each, swapped, whole = bench.run(each, swapped, whole)
    value, position, rows = getattr(np, name), getattr(np, f"arg{name}"), x.reshape(3, 128)
    assert_array_equal(each[0:6:2], value(rows, axis=1))
    assert_array_equal(each.view("uint16")[1:6:2], position(rows, axis=1))
    assert_array_equal(swapped[1:6:2], each[0:6:2])
    assert (whole[0], whole.view("uint16")[1]) == (value(x), position(x))


def test_cnt_index_is_the_extreme_of_all_repeats_and_its_position():
    x = np.random.default_rng(0).permutation(384).astype("float16")
    bench = Bench()
    kernel, source, pairs = bench.kernel, bench.ub(x), bench.zeros("float16", 16)
    high, low = ([kernel.Scalar(t) for t in ("float16", "int32", "int32")] for _ in range(2))
    kernel.vcmax(128, pairs, source, 3, 2, 1, 8, max_cnt_index=high)
    kernel.vcmin(128, pairs, source, 3, 1, 1, 8, index_low=True, min_cnt_index=low)
    assert bench.values("float32", *high[:2], *low[:2]) == [383, x.argmax(), 0, x.argmin()]


def test_vec_reduce_add_takes_more_than_255_repeats():
    x = whole_numbers("float32", 300 * 64)
    bench = Bench()
    dst = bench.zeros("float32", 8)
    bench.kernel.vec_reduce_add(64, dst, bench.ub(x), bench.zeros("float32", 304), 300, 8)
    assert bench.run(dst)[0] == x.sum()


@pytest.mark.parametrize(
    "call",
    [
        lambda k, dst, src, work: k.vec_reduce_add(128, dst, src, work, 2, 8),
        lambda k, dst, src, work: k.vec_reduce_max(128, dst, src, work, 2, 8),
        lambda k, dst, src, work: k.vec_ln_high_preci(128, dst, src, work, 1, 8, 8),
    ],
)
def test_a_work_tensor_does_not_keep_its_contents(call):
    bench = Bench()
    work = bench.zeros("float16", 1280)
    call(bench.kernel, bench.zeros("float16", 128), bench.ub(np.ones(256, "float16")), work)
    with pytest.raises(npusim.KernelFault, match="uninitialized"):
        bench.run(work)


@pytest.mark.parametrize(
    ("call", "apart"),
    [
        (
            lambda k, t, at: k.vec_reduce_add(
                64, t[k.Scalar("int32", init_value=at)], t[512], t, 8, 8
            ),
            8,
        ),
        (
            lambda k, t, at: k.vec_rec_high_preci(
                64, t[k.Scalar("int32", init_value=at)], t, t[512], 1, 8, 8
            ),
            64,
        ),
        # With no vsqrt, it takes four parts of 64 elements.
        (lambda k, t, at: k.vec_rsqrt_high_preci(64, t[512], t[at], t, 1, 8, 8), 256),
    ],
)
def test_an_overlap_that_a_scalar_or_the_chip_decides_is_a_race(call, apart):
    def run(at):
        bench = Bench()
        whole = bench.ub(np.ones(1024, "float32"))
        call(bench.kernel, whole, at)
        bench.run(bench.zeros("float32", 8), chip="ascend310")

    run(apart)
    with pytest.raises(npusim.KernelFault, match="cannot work in place"):
        run(apart - 8)


def test_atomic_mode_left_on_is_a_warning():
    bench = Bench()
    bench.kernel.set_atomic_add(1)
    bench.kernel.BuildCCE("test", [], [])
    with pytest.warns(Warning, match="atomic mode is still on"):
        npusim.run(bench.kernel, {})


def test_transposes_of_tiles():
    x = random("float16", (2, 16, 16))
    bench = Bench()
    kernel, source = bench.kernel, bench.ub(x)
    one, both, scattered, again = (bench.zeros("float16", 2, 16, 16) for _ in range(4))
    kernel.vtranspose(one, source[1, :, :])
    kernel.vec_trans(both, source, 2, 1, 1)
    for call, dst in ((kernel.vnchwconv, scattered), (kernel.vec_trans_scatter, again)):
        dst_list, src_list = ([t[0, i, 0] for i in range(16)] for t in (dst, source))
        call(False, False, dst_list, src_list, 2, 16, 16)
    one, *others = bench.run(one, both, scattered, again)
    assert_array_equal(one[0], x[1].T)
    for actual in others:
        assert_array_equal(actual, x.transpose(0, 2, 1))


def test_vnchwconv_of_bytes_moves_one_half_of_each_block():
    x = random("int8", (16, 32), -100, 100)
    bench = Bench()
    source, dst = bench.ub(x), bench.zeros("int8", 16, 32)
    dst_list, src_list = ([t[i, 0] for i in range(16)] for t in (dst, source))
    bench.kernel.vnchwconv(True, False, dst_list, src_list, 1, 0, 0)
    assert_array_equal(bench.run(dst), np.hstack([np.zeros((16, 16)), x[:, :16].T]))


def test_v4dtrans_both_ways():
    x = random("float16", (3, 32))
    bench = Bench("ascend310p")
    there, back = bench.zeros("float16", 32, 3), bench.zeros("float16", 3, 32)
    bench.kernel.v4dtrans(True, there, bench.ub(x), 32, 3)
    bench.kernel.v4dtrans(False, back, there, 32, 3)
    there, back = bench.run(there, back)
    assert_array_equal(there, x.T)
    assert_array_equal(back, x)


def test_proposals_sort_by_score_and_carry_their_other_fields():
    scores = np.random.default_rng(0).permutation(48).astype("float16")
    bench = Bench("ascend910a")
    kernel = bench.kernel
    records, runs, merged = (bench.zeros("float16", 48, 8) for _ in range(3))
    order, taken = bench.zeros("float16", 48), bench.zeros("int64", 4)
    kernel.vconcat(records, bench.ub(scores), 3, 4)
    kernel.vconcat(records, bench.ub(np.arange(48, dtype="float16")), 3, 0)
    kernel.vrpsort16(runs, records, 3)
    counts = kernel.ScalarArray("int64", 4)
    lists = [runs[0, 0], runs[16, 0], runs[32, 0], runs[0, 0]]
    kernel.vmrgsort4(merged, lists, [16] * 4, False, "0111", 1, counts)
    kernel.vextract(order, merged, 3, 0)
    for position, count in enumerate(counts):
        taken[position] = count
    order, taken = bench.run(order, taken)
    assert_array_equal(order, np.argsort(-scores))
    assert taken.tolist() == [16, 16, 16, 0]


def test_vsort32_and_vmrgsort_carry_an_index_with_each_score():
    scores = np.random.default_rng(0).permutation(64).astype("float32")
    bench = Bench()
    runs, merged = bench.zeros("float32", 64, 2), bench.zeros("float32", 64, 2)
    bench.kernel.vsort32(runs, bench.ub(scores), bench.ub(np.arange(64, dtype="uint32")), 2)
    bench.kernel.vmrgsort(merged, [runs[0, 0], runs[32, 0]], [32, 32], False)
    assert_array_equal(bench.run(merged).view("uint32")[:, 1], np.argsort(-scores))


def test_vbcb_fills_a_block_with_each_element():
    x = random("float32", 16)
    bench = Bench()
    dst = bench.zeros("float32", 128)
    bench.kernel.vbcb(dst, bench.ub(x), 2, 1, 8)
    assert_array_equal(bench.run(dst), x.repeat(8))


def test_data_move_and_tensor_mov_take_their_gaps_in_opposite_orders():
    x = random("int32", (12, 8), 1, 99)
    bench = Bench("ascend310")
    kernel, source = bench.kernel, bench.gm(x)
    moved, swapped = bench.zeros("int32", 12, 8), bench.zeros("int32", 12, 8)
    staged = kernel.Tensor("int32", (12, 8), tik.scope_cbuf, "staged")
    kernel.data_move(staged, source, 0, 1, 12, 0, 0)
    kernel.data_move(moved, staged, sid=0, nburst=3, burst=1, src_stride=3, dst_stride=1)
    kernel.tensor_mov(swapped, source, "", 3, 1, 1, 3)
    expected = np.zeros_like(x)
    expected[[0, 2, 4]] = x[[0, 4, 8]]
    for actual in bench.run(moved, swapped):
        assert_array_equal(actual, expected)


def test_data_move_pad_loads_with_padding_and_stores_exact_bytes():
    x = random("float16", (2, 7))
    bench = Bench()
    kernel = bench.kernel
    rows = kernel.Tensor("float16", (2, 16), tik.scope_ubuf, "rows")
    kernel.data_move_pad(rows, bench.gm(x), 2, 10, 0, 4, 3, 2, padding_value=9.0)
    y = kernel.Tensor("float16", (2, 10), tik.scope_gm, "y")
    kernel.data_move_pad(y, rows, nburst=2, burst=20, dst_gap=0, src_gap=0)
    result = npusim.run(kernel.BuildCCE("pad", bench.tensors, y), bench.inputs)
    assert result.findings == []
    assert_array_equal(result.outputs["y"], np.pad(x[:, :5], ((0, 0), (2, 3)), constant_values=9))


@pytest.mark.parametrize("mode", [1, "float32"])
def test_atomic_mode_lasts_until_it_is_cleared(mode):
    x = whole_numbers("float32", (70, 8))
    bench = Bench("ascend910a")
    kernel, source = bench.kernel, bench.gm(x)
    total = kernel.Tensor("float32", (8,), tik.scope_gm, "total", is_atomic_add=True)
    copy = kernel.Tensor("float32", (70, 8), tik.scope_gm, "copy", init_value=5)
    with kernel.for_range(0, 70, block_num=70) as block:
        row = kernel.Tensor("float32", (8,), tik.scope_ubuf, "row")
        kernel.data_move(row, source[block, :], 0, 1, 1, 0, 0)
        kernel.set_atomic_add(mode)
        kernel.data_move(total, row, 0, 1, 1, 0, 0)
        kernel.set_atomic_add(0)
        kernel.data_move(copy[block, :], row, 0, 1, 1, 0, 0)
    result = npusim.run(kernel.BuildCCE("sum", [source], [total, copy]), bench.inputs)
    assert result.findings == []
    assert_array_equal(result.outputs["total"], x.sum(axis=0))
    assert_array_equal(result.outputs["copy"], x)
