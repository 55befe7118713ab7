"""Kernels in tpu-kernel C, BANG C, TIK and assembly as layers of a graph."""

import os
import sys
from pathlib import Path

import numpy as np
import pytest

import npusim

ROOT = Path(__file__).resolve().parents[2]
LAYERS = Path(__file__).with_name("samples") / "layers.c"


def noise(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def shift_graph(place=0, **traits):
    graph = npusim.Graph()
    y = graph.add(LAYERS, graph.input("x"), entry="shift", b=-1, place=place, traits=traits)
    graph.add("concat", y, graph.add("relu", y), out="out")
    return graph


def check_both_ways(graph, inputs, expected, **options):
    results = npusim.sweep(graph, {"fusion": [0, 1]}, inputs, expect=expected, **options)
    for result in results:
        assert (result.status, result.findings) == ("ok", []), result.failure
    return results


@pytest.mark.parametrize("elementwise", [False, True])
@pytest.mark.parametrize("shape", [(1, 18, 14, 14), (2, 70, 45, 37)])
def test_a_c_local_layer_joins_a_group(shape, elementwise):
    x = noise(*shape)
    y = np.abs(x) - 1
    graph = shift_graph(scratch_slices=1, elementwise=elementwise)
    apart, fused = check_both_ways(graph, {"x": x}, {"out": np.concatenate([y, y.clip(0)])})
    assert sum(fused.data["global_bytes"].values()) == 3 * x.nbytes
    assert fused.cycles < apart.cycles


@pytest.mark.parametrize(
    ("place", "traits"), [(1, {"scratch_slices": 1}), (2, {}), (0, {}), (0, {"scratch_bytes": 64})]
)
def test_a_local_layer_may_touch_only_what_it_was_given(place, traits):
    graph, inputs = shift_graph(place, **traits), {"x": noise(1, 18, 14, 14)}
    with pytest.raises(npusim.KernelFault) as fault:
        npusim.run(graph, inputs)
    finding = fault.value.findings[0]
    assert (finding.kind, Path(finding.file).name) == ("out-of-bounds", "layers.c")
    assert "tpu_bdc_abs(magnitude" in LAYERS.read_text().splitlines()[finding.line - 1]
    assert finding.stack[0] == {"file": finding.file, "line": finding.line}
    if place == 1:
        npusim.run(graph, inputs, fusion=0)


@pytest.mark.parametrize("elementwise", [False, True])
@pytest.mark.parametrize("use", ["none", "a later layer's input", "an output"])
def test_a_local_layer_may_overwrite_only_an_input_that_nothing_else_needs(use, elementwise):
    x = noise(1, 18, 14, 14)
    graph = npusim.Graph()
    a = graph.add("absadd", graph.input("x"), b=-1)
    y = graph.add(LAYERS, a, entry="shift", b=2, place=3, traits={"elementwise": elementwise})
    expected = {y: np.abs(np.abs(x) - 1) + 2}
    if use == "a later layer's input":
        graph.add("vadd", y, a)
    graph.output(y, [a] if use == "an output" else [])
    apart, fused = npusim.sweep(graph, {"fusion": [0, 1]}, {"x": x}, expect=expected)
    assert apart.status == "ok"
    if use == "none":
        assert (fused.status, fused.findings) == ("ok", [])
    else:
        finding = fused.findings[0]
        assert (fused.status, finding.kind) == ("fault", "out-of-bounds")
        assert "input that is needed again" in finding.message
        assert "tpu_bdc_abs(magnitude" in LAYERS.read_text().splitlines()[finding.line - 1]


@pytest.mark.parametrize("height", [7, 60, 61])
def test_a_window_gets_the_rows_that_it_needs(height):
    x = noise(2, 5, height, 20)
    graph, y, expected = npusim.Graph(), "x", np.abs(x) + 1
    y = graph.add("absadd", graph.input("x"), b=1)
    for _ in range(2):
        y = graph.add(LAYERS, y, entry="pool", traits={"window": 3, "stride": 2})
        windows = np.lib.stride_tricks.sliding_window_view(expected, 3, axis=2)
        expected = windows[:, :, ::2].max(-1)
    _, fused = check_both_ways(graph, {"x": x}, {y: expected}, slice=5 * 4 * 20)
    assert fused.data["global_bytes"]["written"] == expected.nbytes
    assert any("absadd+pool+pool_2" in note for note in fused.notes)


@pytest.mark.parametrize(
    ("shape", "traits", "note"),
    [
        ((1, 3, 2, 50_000), {}, "slices of 1x3x1x4096"),
        ((1, 3, 2, 50_000), {"splits_width": False}, None),
        ((2, 3, 90, 40), {"splits_height": False}, "2 slices of 1x3x90x40"),
        ((2, 3, 90, 40), {"force_global": True}, None),
    ],
)
def test_traits_decide_how_planes_are_cut(shape, traits, note):
    x, graph = noise(*shape), npusim.Graph()
    clip = ROOT / "examples/tpu-kernel/clip.c"
    y = graph.add("relu", graph.add(clip, graph.input("x"), low=-1, high=0.5, traits=traits))
    result = npusim.run(graph, {"x": x}, expect={y: x.clip(0, 0.5)}, strict=True)
    groups = [each for each in result.notes if each.startswith("layer group")]
    assert (note in groups[0]) if note else not groups


@pytest.mark.parametrize("grid", [1, 5, 37])
def test_a_bang_kernel_runs_all_its_tasks(grid):
    x, graph = noise(100_003), npusim.Graph()
    y = graph.add("absadd", graph.input("x"), b=-1)
    y = graph.add(ROOT / "examples/bang/leaky_relu.mlu", y, n=x.size, slope=0.5, grid=grid)
    y = graph.add("vadd", y, "x")
    shifted = np.abs(x) - 1
    check_both_ways(graph, {"x": x}, {y: np.maximum(shifted, shifted / 2) + x})


@pytest.mark.parametrize("chip", ["ascend310", "ascend910b"])
@pytest.mark.parametrize(("entry", "parameters"), [("static", {}), ("dynamic", {"n": 50_001})])
def test_a_tik_kernel_is_a_layer(chip, entry, parameters):
    x, graph = noise(50_001), npusim.Graph()
    vadd = ROOT / "examples/tik/vadd.py"
    y = graph.add(
        vadd, graph.add("relu", graph.input("x")), "x", entry=f"vadd_{entry}", **parameters
    )
    y = graph.add(vadd, y, y, entry=f"vadd_{entry}", **parameters)
    check_both_ways(graph, {"x": x}, {y: 2 * (x.clip(0) + x)}, chip=chip)


def test_a_graphs_file_may_name_python_and_assembly(cli):
    Path("flip.s").write_text(cli("lower", "reverse", "--shape", "999", "--dtype", "f32").stdout)
    Path("g.toml").write_text(f"""
        format_version = 1
        inputs = {{ a = "float32:999" }}
        layer = [
          {{ operator = "flip.s", inputs = "a", outputs = "y=b" }},
          {{ operator = "{ROOT}/examples/tik/vadd.py", entry = "vadd_static", inputs = ["a", "b"], outputs = "c" }},
        ]""")  # noqa: E501
    np.save("a.npy", a := noise(999))
    np.save("c.npy", a + a[::-1])
    python = {"NPUSIM_PYTHON": sys.executable, "PYTHONPATH": str(cli.path.parent / "python")}
    cli("run", "g.toml", "--in", "a=a.npy", "--expect", "c=c.npy", env=os.environ | python)
    npusim.run("g.toml", {"a": a}, expect={"c": "c.npy"})


@pytest.mark.parametrize("fusion", [0, 1])
def test_a_c_layer_on_a_chip_of_another_family_says_so(cli, fusion):
    options = ["--chip", "ascend310", "-p", f"fusion={fusion}"]
    shown = cli("run", ROOT / "examples/graphs/clip.toml", *options, exit=1).stderr
    assert "the chip ascend310 lacks this memory" in shown
