"""mmad and fixpipe, against NumPy."""

from contextlib import nullcontext

import numpy as np
import pytest
from matrix_rig import DTYPES, after, fractals, numbers, padded, pick, run, sample, strips, up, zn

import npusim


def in_l0c(matrix):
    return strips(padded(matrix, 16, 16), 16)


def from_l0c(got, suffix, m, n):
    tiles = got.view(DTYPES[suffix]).reshape(-1, up(m, 16), 16)
    return tiles.swapaxes(0, 1).reshape(up(m, 16), -1)[:m, :n]


@pytest.mark.parametrize(
    ("chip", "left", "right", "result"),
    [
        *[("ascend910b", t, t, "f32") for t in ("f16", "bf16", "f32")],
        ("ascend910b", "i8", "i8", "i32"),
        ("ascend310", "f16", "f16", "f16"),
        ("ascend310p", "u8", "i8", "i32"),
        ("ascend910a", "u8", "u8", "u32"),
    ],
)
def test_mmad(rng, chip, left, right, result):
    m, k, n = pick(rng, 1, *map(int, rng.integers(2, 50, 3))), *map(int, rng.integers(1, [100, 50]))
    a, b = sample(rng, left, (m, k)), sample(rng, right, (k, n))
    start = pick(rng, "zero", "sums", *["bias"] * (chip == "ascend910b"))
    earlier = rng.integers(0, 100, (m, n)).astype(DTYPES[result])
    buffers = {
        "c": ("l0c", in_l0c(earlier)),
        "a": ("l0a", padded(a, 1, 32) if m == 1 else fractals(a)),
        "b": ("l0b", zn(b)),
    }
    if start == "bias":
        buffers["bias"] = ("bt", earlier[0])
    code = (
        f"mmad.{result}.{left} @c, @a, @b, {'@bias' if start == 'bias' else 0}, "
        f"size=({m}, {k}, {n}), right_type={right}, accumulate={int(start == 'sums')}"
    )
    expected = numbers(a, left) @ numbers(b, right)
    expected = expected + {"zero": 0, "sums": earlier, "bias": earlier[0]}[start]
    assert (from_l0c(after(chip, code, buffers), result, m, n) == expected).all()


def product(a, b, types, settings, k=None):
    (m, _), n = a.shape, b.shape[1]
    code = f"mmad.{types} @c, @a, @b, 0, size=({m}, {k or len(b)}, {n}), {settings}"
    buffers = {
        "c": ("l0c", 4 * up(m, 16) * up(n, 16)),
        "a": ("l0a", fractals(a)),
        "b": ("l0b", zn(b)),
    }
    return from_l0c(after("ascend910b", code, buffers), types[:3], m, n)


def test_int4(rng):
    a, b = rng.integers(-8, 8, (20, 200)), rng.integers(-8, 8, (200, 30))
    left, right = ((x[:, ::2] & 15 | x[:, 1::2] << 4).astype(np.uint8) for x in (a, b.T))
    assert (product(left, right.T, "i32.i8", "nibbles=1", 199) == a[:, :199] @ b[:199]).all()


def test_align_k_leaves_room_in_the_left_factor(rng):
    a, b = sample(rng, "f32", (32, 36)), sample(rng, "f32", (36, 16))
    assert (product(padded(a, 16, 16), b, "f32.f32", "align_k=1") == a @ b).all()


def test_hf32_keeps_eleven_bits():
    unit = 2.0**-11
    a = np.float32([[1 + unit / 2], [1 + 3 * unit / 2], [1 + unit / 4], [1 + unit]])
    b = np.float32([[1]])
    assert (product(a, b, "f32.f32", "hf32=0") == a).all()
    assert list(product(a, b, "f32.f32", "hf32=1").ravel()) == [1, 1 + 2 * unit, 1, 1 + unit]
    assert list(product(a, b, "f32.f32", "hf32=2").ravel()) == [1 + unit, 1 + 2 * unit, 1, 1 + unit]


def stored(sums, types, settings, first, scales=None):
    """What fixpipe leaves in an output that starts as `first`."""
    to, source = types.split(".")
    words = "" if scales is None else f".data scales u64 {', '.join(map(str, scales))}"
    text = f"""
    .inout y {to}
    .buffer c l0c 0 {sums.nbytes}
    .data c u8 {", ".join(map(str, sums.tobytes()))}
    .buffer scales fb 0 2048
    {words}
    fixpipe.{to}.{source} @y, @c, {0 if scales is None else "@scales"}, {settings}
    """
    result = run("ascend910b", text, {"y": first})
    assert not result.findings
    return result.outputs["y"]


def test_fixpipe_to_rows(rng):
    count, m, n, spare = map(int, rng.integers(1, [4, 40, 70, 9]))
    to, relu, atomic = pick(rng, "f32", "f16"), pick(rng, 0, 1), pick(rng, 0, 1)
    sums = rng.standard_normal((count, m, n), np.float32)
    first = sample(rng, to, (count, m, n + spare))
    expected = first.copy()
    values = (np.maximum(sums, 0) if relu else sums).astype(first.dtype)
    expected[..., :n] = values + first[..., :n] if atomic else values
    tiles = np.stack([*map(in_l0c, sums)])
    settings = (
        f"size=({m}, {n}), layout=1, row_stride={n + spare}, matrices={count}, "
        f"matrix_stride=({first[0].size}, {tiles[0].nbytes // 1024}), relu={relu}, atomic={atomic}"
    )
    assert (stored(tiles, f"{to}.f32", settings, first) == expected).all()


@pytest.mark.parametrize(("to", "layout", "width"), [("f32", 0, 16), ("f32", 2, 8), ("i8", 0, 32)])
def test_fixpipe_to_strips(rng, to, layout, width):
    m, n = int(rng.integers(1, 40)), min(width, 16) * int(rng.integers(1, 7))
    sums = sample(rng, "f32", (m, n))
    expected = np.zeros((up(n, width) // width, (m + 2) * width), DTYPES[to])
    for i, strip in enumerate(expected):
        part = sums[:, i * width : (i + 1) * width]
        strip[: part.size] = part.ravel()
    settings = f"size=({m}, {n}), layout={layout}, strip_stride={expected[0].nbytes // 32}"
    assert (stored(in_l0c(sums), f"{to}.f32", settings, np.zeros_like(expected)) == expected).all()


@pytest.mark.parametrize("types", ["f16.i32", "i8.i32", "u8.i32", "i8.f32"])
def test_fixpipe_quantises(rng, types):
    to, source = types.split(".")
    m, n, relu, is_common = 5, 40, pick(rng, 0, 1), pick(rng, False, True)
    sums = rng.integers(-100000, 100000, (m, n)).astype(DTYPES[source])
    size = 1 if is_common else n
    scale = rng.uniform(0.001, 0.01, size).astype(np.float32)
    shift, offset = rng.integers(0, 3, size) * (source == "i32"), rng.integers(-20, 20, size)
    words = scale.view(np.uint32) | (offset & 511) << 37 | (to == "i8") << 46
    words |= np.where(shift > 0, 1 << 36 | shift - 1 << 32, 0)

    values = np.maximum(sums, 0) if relu else sums
    values = np.where(shift > 0, np.clip(values // 2**shift, -32768, 32767), values)
    expected = values.astype(np.float32) * (scale.view(np.uint32) >> 13 << 13).view(np.float32)
    if to != "f16":
        limits = np.iinfo(DTYPES[to])
        expected = np.clip(np.rint(expected).clip(-256, 255) + offset, limits.min, limits.max)
    settings = f"size=({m}, {n}), layout=1, relu={relu}, scale={words[0]}"
    got = stored(
        in_l0c(sums), types, settings, np.zeros((m, n), DTYPES[to]), None if is_common else words
    )
    assert (got == expected.astype(got.dtype)).all()


def test_older_chips_store_sums_in_the_unified_buffer(rng):
    sums = rng.standard_normal((32, 48), np.float32)
    buffers = {"to": ("ub", sums.nbytes // 2), "c": ("l0c", in_l0c(sums))}
    got = after("ascend310", "fixpipe.f16.f32 @to, @c, 0, size=(32, 48)", buffers)
    assert got.tobytes() == strips(sums.astype(np.float16), 16).tobytes()


@pytest.mark.parametrize(
    ("load", "is_fault"),
    [
        ("load3d.f16 @a, @staged, image=(1, 16), channels=32, size=(16, 32)", True),
        ("load2d.f16 @a, @staged, repeat=2", True),
        ("load2d.f16 @a, @staged, repeat=2\nbarrier all\nfill.f16 @a, 1, length=16", False),
        ("copy.f16 @staged, @x, length=32\nbarrier all\nload2d.f16 @a, @staged, repeat=2", False),
    ],
)
def test_the_last_load_says_whether_a_lone_row_lies_in_fractals(load, is_fault):
    text = f"""
        .input x f16 16x32
        .buffer staged l1 0 1024
        .buffer a l0a 0 1024
        .buffer b l0b 0 1024 zeroed
        .buffer c l0c 0 1024
        nd2nz.f16 @staged, @x, size=(16, 32)
        barrier all
        {load}
        barrier all
        mmad.f32.f16 @c, @a, @b, 0, size=(1, 32, 16)"""
    with pytest.raises(npusim.KernelFault, match="in a row") if is_fault else nullcontext():
        run("ascend910b", text)


def test_a_short_row_may_replace_a_matrix_anywhere_in_l1():
    text = """
        .input x f16 16x32
        .buffer staged l1 64 1024
        .buffer a l0a 0 1024
        .buffer b l0b 0 1024 zeroed
        .buffer c l0c 0 1024
        nd2nz.f16 @staged, @x, size=(16, 32)
        barrier all
        nd2nz.f16 @staged, @x, size=(1, 32)
        barrier all
        load2d.f16 @a, @staged
        barrier all
        mmad.f32.f16 @c, @a, @b, 0, size=(1, 32, 16)"""
    assert run("ascend910b", text).findings == []
