"""The built-in matmul and attention, against NumPy."""

import numpy as np
import pytest
from matrix_rig import DTYPES, numbers, pick, sample

import npusim

TYPES = {
    "ascend910b": ["f16", "f32", "i8"],
    "ascend310": ["f16", "i8"],
    "ascend310p": ["f16", "i8"],
    "ascend910a": ["f16", "i8"],
    "bm1684x": ["f16", "f32", "i8"],
    "mlu270": ["i8"],
    "mlu370": ["f16", "f32", "i8"],
    "mlu590": ["f16", "f32", "i8"],
}


def run(kernel, inputs=None, **options):
    result = npusim.run(kernel, inputs or {}, **options)
    assert not result.findings, options
    return result


@pytest.mark.parametrize("chip", TYPES)
def test_matmul(rng, chip):
    suffix = pick(rng, *TYPES[chip])
    m, k, n = (pick(rng, 1, 64, *map(int, rng.integers(2, [16, 200, 200]))) for _ in range(3))
    a, b = sample(rng, suffix, (m, k)), sample(rng, suffix, (k, n))
    out = pick(rng, "auto", "auto" if suffix == "i8" else "float16")
    options = {"tile": pick(rng, "auto", "32x64x64"), "buffers": pick(rng, 1, 2), "out": out}
    results = [run("matmul", {"a": a, "b": b}, chip=chip, threads=n, **options) for n in (1, 2)]
    assert results[0].cycles == results[1].cycles
    for result in results:
        c = result.outputs["c"]
        assert c.dtype == (out if out != "auto" else DTYPES["i32" if suffix == "i8" else "f32"])
        assert (c == numbers(a, suffix) @ numbers(b, suffix)).all()


@pytest.mark.parametrize("chip", ["ascend910b", "bm1684x", "mlu590"])
@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float32"])
def test_rounded_sums_equal_the_reference(chip, dtype):
    result = run("matmul", chip=chip, dtype=dtype, shape=(35, 1100, 50), out="bfloat16")
    assert result.data["checks"][0]["compared"] == 35 * 50


@pytest.mark.parametrize("chip", ["ascend031", "hi3796cv300es", "ascend310b"])
def test_matmul_s_defaults_fit_the_smallest_chips(chip):
    """Enough tiles for tall ones."""
    assert run("matmul", chip=chip, shape=(520, 130, 200)).data["checks"][0]["compared"] == 104000


@pytest.mark.parametrize("chip", ["ascend910b", "ascend310"])
def test_rows_longer_than_a_stride_field(chip):
    run("matmul", chip=chip, dtype="int8", shape=(2, 65600, 3), tile="16x32x512")


def test_matmul_has_a_default_on_every_chip(cli):
    for chip in cli.json("chips")["chips"]:
        assert run("matmul", chip=chip["name"], shape=33).outputs["c"].shape == (33, 33)


@pytest.mark.parametrize(
    ("kernel", "options", "words"),
    [
        ("matmul", {"chip": "mlu270", "dtype": "float16"}, "the valid types are int8"),
        ("matmul", {"chip": "ascend310", "dtype": "float32"}, "types are int8, float16"),
        ("matmul", {"chip": "ascend310", "out": "bfloat16"}, "gives only float32, float16"),
        ("matmul", {"chip": "ascend910b", "tile": "256x256x64"}, "262144 B of l0c.*auto"),
        ("matmul", {"chip": "ascend910b", "tile": "100x256x64"}, "multiples of 16x16x16"),
        ("matmul", {"shape": (4, 0, 4)}, "K above 0"),
        ("attention", {"chip": "ascend310"}, "as ascend910b has"),
        ("attention", {"shape": (1, 8, 300)}, "a depth of 1 to 256"),
        ("attention", {"tile": "128x512"}, "does not fit"),
    ],
)
def test_a_refusal_gives_the_choices(kernel, options, words):
    with pytest.raises(npusim.InputError, match=words):
        npusim.run(kernel, {}, **options)


def test_attention(rng):
    dtype, causal = pick(rng, "float16", "float32"), pick(rng, 0, 1)
    shape = pick(rng, 1, 3), pick(rng, 1, *map(int, rng.integers(2, 200, 3))), pick(rng, 5, 32, 72)
    q, k, v = rng.standard_normal((3, *shape)).astype(dtype)
    scores = q.astype(float) @ k.astype(float).swapaxes(1, 2) / shape[2] ** 0.5
    if causal:
        scores = np.where(np.tri(shape[1]), scores, -np.inf)
    weights = np.exp(scores - scores.max(2, keepdims=True))
    expected = weights / weights.sum(2, keepdims=True) @ v

    options = {"causal": causal, "tile": pick(rng, "auto", "32x64"), "cores": pick(rng, 1, 2)}
    one, two = (run("attention", {"q": q, "k": k, "v": v}, threads=n, **options) for n in (1, 2))
    assert one.cycles == two.cycles
    assert (one.outputs["o"] == two.outputs["o"]).all()
    tolerance = 2e-3 if dtype == "float16" else 1e-5
    np.testing.assert_allclose(one.outputs["o"], expected, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("dtype", ["bfloat16", "float32"])
def test_the_deepest_attention_fits(dtype):
    run("attention", dtype=dtype, shape=(1, 260, 256), causal=1)


@pytest.mark.parametrize(
    ("kernel", "shape"), [("matmul", (40, 300, 50)), ("attention", (1, 70, 16))]
)
def test_variants_are_compared(kernel, shape):
    results = npusim.compare(kernel, {"buffers": [1, 2]}, chip="ascend910b", shape=shape)
    assert [result.data["status"] for result in results] == ["ok", "ok"]
    assert results[1].cycles <= results[0].cycles


def test_a_sweep_crosses_the_chips():
    results = npusim.sweep("matmul", {"chip": list(TYPES)}, dtype="int8", shape=(3, 70, 5))
    assert len({result.outputs["c"].tobytes() for result in results}) == 1


@pytest.mark.parametrize("chip", ["ascend910b", "ascend310", "bm1684x"])
def test_matmul_is_a_layer(tmp_path, chip):
    graph = tmp_path / "dense.toml"
    graph.write_text("""format_version = 1
    inputs = { x = "float16:20x70", w = "float16:70x33" }
    layer = [
        { operator = "relu", inputs = ["x"], outputs = ["a"] },
        { operator = "matmul", inputs = ["a", "w"], outputs = ["c"] },
        { operator = "relu", inputs = ["c"], outputs = ["y"] },
    ]""")
    rng = np.random.default_rng(0)
    x, w = sample(rng, "f16", (20, 70)), sample(rng, "f16", (70, 33))
    y = run(graph, {"x": x, "w": w}, chip=chip).outputs["y"]
    assert (y == np.maximum(np.maximum(x, 0).astype(float) @ w, 0)).all()


def test_attention_is_a_layer(tmp_path):
    graph = tmp_path / "block.toml"
    graph.write_text("""format_version = 1
    inputs = { x = "float16:2x40x16" }
    layer = [
        { operator = "attention", inputs = ["x", "x", "x"], outputs = ["o"] },
        { operator = "relu", inputs = ["o"], outputs = ["y"] },
    ]""")
    x = np.random.default_rng(0).standard_normal((2, 40, 16)).astype("float16")
    alone = run("attention", dict.fromkeys("qkv", x)).outputs["o"]
    assert (run(graph, {"x": x}, chip="ascend910b").outputs["y"] == np.maximum(alone, 0)).all()


def test_a_large_matmul_keeps_the_matrix_pipe_busy():
    result = run("matmul", chip="ascend910b", shape=4096, timing_only=True)
    busy = np.mean([core["pipes"]["m"]["busy"] for core in result.data["cores"]])
    assert busy >= 0.8 * result.cycles
