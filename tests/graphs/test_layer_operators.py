"""relu, ceil_add, concat and rpn against NumPy."""

import numpy as np
import pytest

import npusim

CHIPS = ["bm1684x", "ascend310", "ascend910b", "mlu270"]


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize("tiling", ["static", "dynamic", "scalar"])
@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_relu_and_ceil_add(chip, tiling, dtype):
    x = (np.random.default_rng(1).standard_normal(70_001) * 4).astype(dtype)
    x[:4] = [0, -0.25, 60_000 if dtype == np.float16 else 3e20, 2]
    for name, y in {"relu": x.clip(0), "ceil_add": np.ceil(x) + dtype(1.23)}.items():
        result = npusim.run(name, {"x": x}, chip=chip, tiling=tiling, strict=True)
        np.testing.assert_array_equal(result.outputs["y"], y)
        special = np.array([np.nan, np.inf, -np.inf, -0.0], dtype)
        npusim.run(name, {"x": special}, chip=chip, tiling=tiling)


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize("seed", range(25))
def test_concat(chip, seed):
    random = np.random.default_rng(seed)
    sizes = [0, 1, 3, 16, 17, 64, 1000, 40_001]
    dtype = [np.int8, np.float16, np.int32][seed % 3]
    rows = random.choice([1, 5, 100])
    a, b = (random.integers(-99, 99, (rows, random.choice(sizes))).astype(dtype) for _ in "ab")
    result = npusim.run("concat", {"x1": a, "x2": b}, chip=chip, axis=-1, strict=True)
    np.testing.assert_array_equal(result.outputs["y"], np.concatenate([a, b], 1))


def proposals(count, seed=0):
    random = np.random.default_rng(seed)
    corner = random.uniform(0, 500, (count, 2))
    inputs = {
        "scores": random.integers(-50, 50, count),
        "deltas": random.normal(0, 0.3, (count, 4)),
        "anchors": np.hstack([corner, corner + random.uniform(10, 300, (count, 2))]),
    }
    return {name: value.astype(np.float32) for name, value in inputs.items()}


def expected_boxes(scores, deltas, anchors, top, keep, iou, min_size):
    best = np.argsort(-scores, kind="stable")[:top]
    deltas, anchors = deltas[best].astype(float), anchors[best].astype(float)
    side = anchors[:, 2:] - anchors[:, :2]
    centre = anchors[:, :2] + side * (0.5 + deltas[:, :2])
    half = side * np.exp(deltas[:, 2:]) / 2
    boxes = np.hstack([centre - half, centre + half]).clip(0, [1000, 600] * 2)
    boxes = boxes[(boxes[:, 2:] - boxes[:, :2]).min(1) >= min_size]
    kept = []
    while len(boxes) and len(kept) < keep:
        kept.append(box := boxes[0])
        common = np.minimum(box[2:], boxes[:, 2:]) - np.maximum(box[:2], boxes[:, :2])
        common, areas = common.clip(0).prod(1), (boxes[:, 2:] - boxes[:, :2]).prod(1)
        boxes = boxes[common / (areas + areas[0] - common) <= iou]
    return np.array(kept).reshape(-1, 4)


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize(
    ("count", "top", "keep", "iou", "min_size"),
    [(9001, 500, 300, 0.3, 16), (50, 2000, 7, 0.7, 1), (1, 1, 1, 0.5, 1), (64, 9, 9, 0.5, 5000)],
)
def test_rpn(chip, count, top, keep, iou, min_size):
    inputs = proposals(count)
    settings = {"top": top, "keep": keep, "iou": iou, "min_size": min_size}
    result = npusim.run("rpn", inputs, chip=chip, strict=True, **settings)
    boxes = expected_boxes(**inputs, **settings)
    assert result.outputs["count"].tolist() == [len(boxes)]
    np.testing.assert_allclose(result.outputs["boxes"], boxes, atol=1e-3)


def test_a_size_that_the_run_decides_passes_through_elementwise_layers():
    inputs = proposals(500)
    boxes = npusim.run("rpn", inputs, iou=0.2).outputs["boxes"]
    assert 1 < len(boxes) < 300
    graph = npusim.Graph()
    found, _ = graph.add("rpn", *map(graph.input, inputs), out=["found", "count"], iou=0.2)
    graph.add("relu", graph.add("absadd", found, b=-100), out="y")
    npusim.run(graph, inputs, expect={"y": (boxes - 100).clip(0)})
    with pytest.raises(npusim.KernelFault) as fault:
        npusim.run(graph, inputs, expect={"y": (boxes - 100).clip(0)[:-1]})
    assert "4 elements too many" in str(fault.value.result)
    graph.add("concat", found, found)
    with pytest.raises(npusim.InputError, match="known only at run time"):
        npusim.run(graph, inputs)
