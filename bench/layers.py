"""Layers of real models in each dialect, against NumPy. Arguments keep the rows that hold them."""

import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
from commands import best, command, table
from numpy.typing import NDArray

import npusim

Array = NDArray[Any]
ROOT = Path(__file__).resolve().parents[1]
EPSILON = 1e-6
KEPT = 8
# Small and large. Attention takes so many rows for each head.
SHAPES = ((64, 512), (4096, 1024))
HEAD_DEPTH = 128
DIALECTS: dict[str, tuple[str, dict[str, Any]]] = {
    "Ascend C": ("bench/layers/ascend_c.cpp", {}),
    "TIK": ("bench/layers/tik_layers.py", {"chip": "ascend910b"}),
    "BANG C": ("bench/layers/bang.mlu", {"chip": "mlu370", "cores": 16}),
    "tpu-kernel": ("bench/layers/tpu_kernel.c", {}),
}
EXAMPLES = {
    ("rms_norm", "Ascend C"): ("examples/ascend-c/rms_norm.cpp", "float32"),
    ("softmax", "Ascend C"): ("examples/ascend-c/softmax.cpp", "float16"),
    ("softmax", "TIK"): ("examples/tik/softmax.py", "float16"),
}


def rms_norm(x: Array, gamma: Array) -> Array:
    return np.asarray(x / np.sqrt(np.mean(x * x, -1, keepdims=True) + EPSILON) * gamma)


def softmax(x: Array) -> Array:
    wide = x.astype(np.float32, copy=False)
    powers = np.exp(wide - wide.max(-1, keepdims=True))
    return np.asarray(powers / powers.sum(-1, keepdims=True), x.dtype)


def rotary(x: Array, w: Array) -> Array:
    (first, second), (cosines, sines) = np.split(x, 2, -1), np.split(w, 2, -1)
    return np.hstack([first * cosines - second * sines, second * cosines + first * sines])


def top_k(x: Array) -> Array:
    return np.sort(np.partition(x, -KEPT)[:, -KEPT:])[:, ::-1].copy()


def gather(x: Array, index: Array) -> Array:
    return np.take(x, index, 0)


def attention(q: Array, k: Array, v: Array) -> Array:
    scores = q.astype(np.float32) @ k.astype(np.float32).swapaxes(1, 2) / HEAD_DEPTH**0.5
    return np.asarray(softmax(scores) @ v.astype(np.float32), q.dtype)


def inputs_of(layer: Callable[..., Array], dtype: str, rows: int, width: int) -> dict[str, Array]:
    random = np.random.default_rng(0)

    def make(name: str) -> Array:
        if name == "index":
            return random.integers(rows, size=rows, dtype=np.int32)
        heads = (width // HEAD_DEPTH, min(rows, 1024), HEAD_DEPTH)
        shape = (width,) if name == "gamma" else heads if layer is attention else (rows, width)
        return random.standard_normal(shape, np.float32).astype(dtype)

    return {name: make(name) for name in layer.__annotations__ if name != "return"}


def measure(layer: Callable[..., Array], dialect: str, rows: int, width: int) -> str:
    """Through the command from and to files, and through Python from and to arrays."""
    parameters: dict[str, Any] = {"epsilon": EPSILON} if layer is rms_norm else {}
    if layer is attention:
        kernel, dtype, output, options = "attention", "float16", "o", {}
    else:
        file, options = DIALECTS[dialect]
        file, dtype = EXAMPLES.get((layer.__name__, dialect), (file, "float32"))
        kernel, output, options = str(ROOT / file), "y", {**options, "entry": layer.__name__}
        parameters |= {} if dialect == "TIK" else {"rows": rows, "width": width}
    inputs = inputs_of(layer, dtype, rows, width)
    expected = layer(**inputs)
    words = ["run", kernel, "--no-verify", "--threads=1", f"--out={output}=result.npy"]
    words += [f"--{name}={value}" for name, value in options.items()]
    words += [f"-p{name}={value}" for name, value in parameters.items()]
    words += [f"--tensor={output}={dtype}:{'x'.join(map(str, expected.shape))}"]
    for name, array in inputs.items():
        np.save(name, array)
        words.append(f"--in={name}={name}.npy")
    options = {**options, **parameters, "outputs": {output: expected}, "threads": 1}

    def call() -> Array:
        return npusim.run(kernel, inputs, verify=False, **options).outputs[output]

    whole, numpy_whole, called, numpy_called = best(
        command(*words),
        lambda: np.save("expected", layer(**{name: np.load(f"{name}.npy") for name in inputs})),
        call,
        lambda: layer(**inputs),
        tries=3,
    )
    for result in (call(), np.load("result.npy")):
        np.testing.assert_allclose(result, expected, rtol=0.01, atol=1e-3 * abs(expected).max())
    pairs = ((whole, numpy_whole), (called, numpy_called))
    return " | ".join(f"{ours * 1e3:.1f} ms, {theirs / ours:.2f}x" for ours, theirs in pairs)


def main() -> None:
    ways = [f"{size}, {way}" for size in ("small", "large") for way in ("command", "Python")]
    table("Layers against NumPy, on one thread", "layer", "dialect", *ways)
    layers = (rms_norm, softmax, rotary, top_k, gather)
    jobs: list[tuple[Callable[..., Array], str]] = [(f, name) for f in layers for name in DIALECTS]
    for layer, dialect in [*jobs, (attention, "built in")]:
        row = f"{layer.__name__} | {dialect}"
        if all(word in row for word in sys.argv[1:]):
            print(f"| {row} | {' | '.join(measure(layer, dialect, *shape) for shape in SHAPES)} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
