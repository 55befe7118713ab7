"""Runs matrix instructions on bytes that lie in a chip's own memories, and NumPy's layouts."""

import tempfile
from pathlib import Path

import numpy as np

import npusim

DTYPES = {"i8": "int8", "u8": "uint8", "i16": "int16", "u16": "uint16", "i32": "int32"}
DTYPES |= {"u32": "uint32", "f16": "float16", "f32": "float32", "bf16": "uint16"}
POISON = 0xCD


def run(chip, text, inputs=None, **options):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "kernel.s")
        path.write_text(text + "\n.kinds cube=1" * (chip == "ascend910b"))
        return npusim.run(str(path), inputs or {}, chip=chip, cores=1, **options)


def after(chip, code, buffers, inputs=None, head=""):
    """The bytes of the first buffer after the last line. Each buffer is (memory, array or size)."""
    lines, ends = [head], {}
    for name, (memory, content) in buffers.items():
        size = content if isinstance(content, int) else content.nbytes
        lines.append(f".buffer {name} {memory} {ends.get(memory, 0)} {size}")
        ends[memory] = ends.get(memory, 0) + up(size, 1024)
        if not isinstance(content, int):
            lines.append(f".data {name} u8 " + ", ".join(map(str, content.tobytes())))
    text = "\n".join([*lines, code])
    first = next(iter(buffers))
    result = run(chip, text, inputs, dumps=[f"{first}@{len(text.splitlines())}"])
    assert not result.findings, code
    return np.frombuffer(result.dumps[0].tobytes(), np.uint8)


def up(number, multiple):
    return -(-number // multiple) * multiple


def padded(matrix, rows, columns, value=0):
    """To multiples of these."""
    more = [(0, up(n, to) - n) for n, to in zip(matrix.shape, (rows, columns), strict=True)]
    return np.pad(matrix, more, constant_values=value)


def fractals(matrix):
    """[row of fractals, column of fractals, 16, C0], which is Zz."""
    c0 = 32 // matrix.itemsize
    whole = padded(matrix, 16, c0)
    return np.ascontiguousarray(whole.reshape(-1, 16, whole.shape[1] // c0, c0).swapaxes(1, 2))


def zn(matrix):
    return np.ascontiguousarray(fractals(matrix.T).swapaxes(0, 1))


def strips(matrix, width):
    whole = padded(matrix, 1, width)
    return np.ascontiguousarray(whole.reshape(len(whole), -1, width).swapaxes(0, 1))


def sample(rng, suffix, shape):
    """Floats are small whole numbers, so that every order of summation is exact."""
    dtype = np.dtype(DTYPES[suffix])
    if suffix == "bf16":
        return (sample(rng, "f32", shape).view(np.uint32) >> 16).astype(np.uint16)
    if dtype.kind == "f":
        return rng.integers(-4, 5, shape).astype(dtype)
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def numbers(array, suffix):
    if suffix == "bf16":
        array = (array.astype(np.uint32) << 16).view(np.float32)
    return array.astype(np.int64)


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def windows(image, window, step, dilation, border, value):
    """[windows down, windows across, kh, kw, channels] of an image [h, w, channels]."""
    framed = np.pad(image, [border[:2], border[2:], (0, 0)], constant_values=value)
    reach = [(k - 1) * d + 1 for k, d in zip(window, dilation, strict=True)]
    all_of_them = np.lib.stride_tricks.sliding_window_view(framed, reach, (0, 1))
    taken = all_of_them[:: step[0], :: step[1], :, :: dilation[0], :: dilation[1]]
    return taken.transpose(0, 1, 3, 4, 2)


def random_windows(rng):
    """The arguments of windows() for an image of 5 x 5 or more, and the same as settings."""
    limits = {"window": (1, 4, 2), "step": (1, 4, 2), "dilation": (1, 3, 2), "border": (0, 3, 4)}
    chosen = {name: tuple(map(int, rng.integers(*limit))) for name, limit in limits.items()}
    return list(chosen.values()), ", ".join(f"{name}={v}" for name, v in chosen.items())
