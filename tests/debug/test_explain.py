import json
import re
from pathlib import Path

import numpy as np
import pytest
import steps

import npusim
from npusim import tik

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
pytestmark = pytest.mark.filterwarnings("ignore::npusim.KernelWarning")


def normal(*shape, dtype="f4", seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(dtype)


def explained(kernel, inputs, element, **options):
    explanation = npusim.explain(kernel, inputs, element=element, **options)
    steps.check(explanation.data, inputs)
    assert len(str(explanation).splitlines()) <= 40
    return explanation


def inputs_of(explanation):
    operands = [operand for step in explanation.steps for operand in step["operands"]]
    return {operand["name"] for operand in operands if operand["origin"] == "input"}


def source_of(step):
    return Path(step["file"]).read_text().splitlines()[step["line"] - 1]


def test_ascend_c_steps_have_the_sources_calls_names_and_turns():
    x, y = normal(20000), normal(20000, seed=1)
    kernel = EXAMPLES / "ascend-c/add.cpp"
    explanation = explained(kernel, {"x": x, "y": y}, "z[19000]", n=20000, blocks=1)
    store, add, *loads = explanation.steps
    assert [step["call"] for step in explanation.steps] == ["DataCopyPad", "Add"] + 2 * [
        "DataCopyPad"
    ]
    assert all(step["call"] in source_of(step) for step in explanation.steps)
    # Tiles have 4,096 elements.
    assert (store["name"], store["value"], store["hit"]) == ("z[19000]", x[19000] + y[19000], 5)
    assert [each["name"] for each in add["operands"]] == ["x[2616]", "y[2616]"]
    assert [load["operands"][0]["name"] for load in loads] == ["x[19000]", "y[19000]"]


def test_a_reduction_is_one_step_that_follows_its_largest_term():
    x = normal(4, 101, dtype="f2")
    kernel = EXAMPLES / "ascend-c/softmax.cpp"
    text = str(explained(kernel, {"x": x}, "y[2,3]", rows=4, width=101))
    assert text.count("ReduceMax") == text.count("ReduceSum") == 1
    assert text.count("101 terms values[0..100]") == 2
    assert f"x[2, {x[2].argmax()}] (input)" in text


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_term_that_is_not_finite_is_followed(bad):
    x = normal(2, 1008, dtype="f2")
    x[1, 777] = bad
    kernel = EXAMPLES / "ascend-c/softmax.cpp"
    explanation = explained(kernel, {"x": x}, "y[1,5]", rows=2, width=1008)
    assert explanation.data["value"] == "nan"
    assert inputs_of(explanation) >= {"x[1, 5]", "x[1, 777]"}


@pytest.mark.parametrize(
    ("kernel", "shape", "element", "options"),
    [
        ("bang/leaky_relu.mlu", (9000,), "[8500]", {"n": 9000, "slope": 0.1}),
        ("tpu-kernel/clip.c", (1, 64, 8, 8), "[0, 3, 2, 1]", {"param": "float32:-0.5,0.5"}),
    ],
)
def test_other_c_dialects(kernel, shape, element, options):
    explanation = explained(EXAMPLES / kernel, {"x": normal(*shape)}, f"y{element}", **options)
    assert inputs_of(explanation) == {f"x{element}"}
    assert all(step["call"] in source_of(step) for step in explanation.steps)


@pytest.mark.parametrize("chip", ["ascend310", "ascend910b", "bm1684x", "mlu270"])
def test_elements_are_followed_through_every_chips_layouts(chip):
    x = normal(4, 6, 64, dtype="f2")
    explanation = explained("reverse", {"x": x}, "y[1,2,3]", axes=[0, 2], chip=chip)
    assert inputs_of(explanation) == {"x[2, 2, 60]"}

    dtype = "i1" if chip == "mlu270" else "f2"
    a, b = (2 * normal(40, 70)).astype(dtype), (2 * normal(70, 24, seed=1)).astype(dtype)
    a[33, 41] = b[41, 7] = 100
    explanation = explained("matmul", {"a": a, "b": b}, "c[33,7]", chip=chip)
    names = inputs_of(explanation)
    assert names >= {"a[33, 41]", "b[41, 7]"}
    assert all(re.fullmatch(r"a\[33, \d+\]|b\[\d+, 7\]", name) for name in names)


X = normal(512)
ORDER = np.random.default_rng(0).permutation(512).astype("u4")
THIRD = np.argsort(-X[:32])[2]
IN_WINDOW = max([5, 37, 133, 165], key=lambda index: X[index])


@pytest.mark.parametrize(
    ("chip", "line", "element", "expected"),
    [
        ("ascend910b", "vgather.f32 @d, @a, @b", 9, {f"x[{ORDER[9]}]", "offsets[9]"}),
        ("ascend910b", "vsort32.f32 @d, @a, @b", 4, {f"x[{THIRD}]"}),
        (
            "mlu270",
            "vpool_max.f32 @d, @a, 0, count=32, image=(4, 4), window=(2, 2), step=(2, 2)",
            5,
            {f"x[{IN_WINDOW}]"},
        ),
    ],
)
def test_it_follows_the_element_that_the_data_chose(cli, chip, line, element, expected):
    memory, size = ("nram", "count=512") if chip == "mlu270" else ("ub", "length=64")
    Path("k.s").write_text(
        ".cores 1\n.input x f32 512\n.input offsets u32 512\n.output y f32 512\n"
        f".buffer a {memory} 0 2048\n.buffer b {memory} 2048 2048\n"
        f".buffer d {memory} 4096 2048 zeroed\n"
        f"copy.f32 @a, @x, {size}\ncopy.u32 @b, @offsets, {size}\nbarrier all\n"
        f"{line}\nbarrier all\ncopy.f32 @y, @d, {size}\n"
    )
    inputs = {"x": X, "offsets": 4 * ORDER}
    assert inputs_of(explained("k.s", inputs, f"y[{element}]", chip=chip)) == expected


def test_it_crosses_from_vector_cores_to_the_cube_core_and_back():
    inputs = {name: normal(1, 32, 32, dtype="f2", seed=seed) for seed, name in enumerate("qkv")}
    explanation = explained("attention", inputs, "o[0,5,3]")
    products = {step["core"] for step in explanation.steps if step["mnemonic"] == "mmad"}
    assert products and explanation.steps[0]["core"] not in products
    assert {name[0] for name in inputs_of(explanation)} == set("qkv")


def test_it_crosses_the_launches_of_a_graph(cli):
    Path("g.toml").write_text(
        'format_version = 1\nchip = "ascend910b"\n[inputs]\nx = "float32:8x64"\n'
        '[[layer]]\noperator = "absadd"\ninputs = ["x"]\noutputs = ["t"]\nparameters = { b = 2 }\n'
        '[[layer]]\noperator = "reverse"\ninputs = ["t"]\noutputs = ["y"]\n'
        'parameters = { axes = "0,1" }\n'
    )
    x = normal(8, 64)
    explanation = explained("g.toml", {"x": x}, "y[1,3]")
    assert list(dict.fromkeys(step["layer"] for step in explanation.steps)) == ["reverse", "absadd"]
    assert inputs_of(explanation) == {"x[6, 60]"}
    assert explained("g.toml", {"x": x}, "t[6,60]").data["value"] == abs(x[6, 60]) + 2


def test_a_graphs_tensor_outlasts_its_last_reader():
    graph = npusim.Graph(chip="ascend910b")
    early = graph.add("absadd", graph.input("x"), b=2, out="early")
    graph.add("relu", graph.add("reverse", early, axes="0,1"), out="y")
    x = normal(8, 64)
    expected = abs(x[6, 60]) + 2
    assert explained(graph, {"x": x}, "early[6,60]").data["value"] == expected
    debugger = npusim.debug(graph, {"x": x})
    debugger.cont()
    assert debugger["early[6,60]"] == expected


def test_a_long_sum_passes_over_its_turns_and_keeps_the_largest():
    kernel = tik.Tik()
    x = kernel.Tensor("float32", (500, 64), tik.scope_gm, "x")
    y = kernel.Tensor("float32", (64,), tik.scope_gm, "y")
    row = kernel.Tensor("float32", (64,), tik.scope_ubuf, "row")
    total = kernel.Tensor("float32", (64,), tik.scope_ubuf, "total")
    kernel.vec_dup(64, total, 0, 1, 8)
    with kernel.for_range(0, 500) as index:
        kernel.data_move(row, x[index, 0], 0, 1, 8, 0, 0)
        kernel.vec_add(64, total, total, row, 1, 8, 8, 8)
    kernel.data_move(y, total, 0, 1, 8, 0, 0)
    values = normal(500, 64)
    values[123, 9] = 1e4
    explanation = explained(kernel.BuildCCE("total", [x], [y]), {"x": values}, "y[9]")
    assert "x[123, 9]" in inputs_of(explanation)
    assert "124 index=123" in str(explanation)
    assert "vec_dup" in str(explanation)
    assert len(explanation.steps) < 20


@pytest.mark.parametrize(("index", "value"), [(19990, 1e4), (5, np.inf)])
def test_a_long_scalar_sum(cli, index, value):
    Path("k.s").write_text(
        ".cores 1\n.input x f32 20000\n.output y f32 1\nmov.f32 %sum, 3\nmov %at, 0\nloop:\n"
        "ld.f32 %term, @x, %at\nadd.f32 %sum, %sum, %term\nadd %at, %at, 4\nblt %at, 80000, loop\n"
        "st.f32 @y, 0, %sum\n"
    )
    x = normal(20000)
    x[index] = value
    explanation = explained("k.s", {"x": x}, "y[0]", chip="mlu270")
    assert f"x[{index}]" in inputs_of(explanation)
    assert "%sum = 3" in str(explanation)
    assert explanation.data["partial"] == np.isfinite(value)


def test_replays_of_a_loop_that_is_compiled(cli):
    # 18M instructions, of which a run interprets the first 16M.
    Path("k.s").write_text(
        ".cores 1\n.input x f32 4\n.output y f32 1\nld.f32 %term, @x, 4\nmov %sum, 0\n"
        "mov %turn, 0\nloop:\nadd %sum, %sum, 3\nadd %turn, %turn, 1\nblt %turn, 6000000, loop\n"
        "cvt.f32.i64 %total, %sum\nmul.f32 %total, %total, %term\nst.f32 @y, 0, %total\n"
    )
    explanation = explained("k.s", {"x": np.arange(4, dtype="f4") / 2}, "y[0]", chip="mlu270")
    assert explanation.data["value"] == 9_000_000
    sums = [(step["hit"], step["value"]) for step in explanation.steps if step["name"] == "%sum"]
    assert sums[:2] == [(6_000_000, 18_000_000), (5_999_999, 17_999_997)]


def test_a_scalar_variable():
    x = normal(16, 21)
    options = {"rows": 16, "width": 21, "blocks": 4}
    kernel = EXAMPLES / "wrong/softmax.cpp"
    explanation = explained(kernel, {"x": x}, "largest@36,core=2,hit=3", **options)
    assert explanation.data["value"] == x[10].max()
    assert f"x[10, {x[10].argmax()}]" in inputs_of(explanation)
    with pytest.raises(npusim.InputError, match="takes no index"):
        npusim.explain(kernel, {"x": x}, element="largest[0]@36", **options)

    debugger = npusim.debug(kernel, {"x": x}, **options)
    debugger.break_at(38, condition="row == 10")
    debugger.cont()
    assert f"x[10, {x[10].argmax()}] (input)" in debugger.execute("explain largest")
    # One that only counts: core 2 starts at row 2, and goes on by 4.
    assert re.search(r"^row is 10\n.*#1 .* add ", debugger.execute("explain row"), re.S)


def test_a_loops_variable_where_its_branch_has_another_line(cli):
    Path("k.mlu").write_text("""#include <bang.h>
__mlu_entry__ void twice(const float* x, float* y, int n) {
  __nram__ float tiles[2][64];
  int mine = n / 64;
  __memcpy(tiles[0], x, 256, GDRAM2NRAM);
  for (int i = 0; i < mine; i++) {
    if (i + 1 < mine) __memcpy(tiles[(i + 1) % 2], x + (i + 1) * 64, 256, GDRAM2NRAM);
    __bang_add(tiles[i % 2], tiles[i % 2], tiles[i % 2], 64);
    __memcpy(y + i * 64, tiles[i % 2], 256, NRAM2GDRAM);
  }
}
""")
    found = explained("k.mlu", {"x": normal(256)}, "y[130]", n=256).steps
    assert [step["variables"] for step in found] == [{"i": 2}, {"i": 2}, {"i": 1}]


def test_a_built_in_variable_goes_by_its_own_name(cli):
    Path("k.mlu").write_text(
        "#include <bang.h>\n__mlu_entry__ void ids(int* y) { y[taskId] = taskId; }\n"
    )
    done = cli("explain", "k.mlu", "--tensor", "y=int32:4", "--cores", 4, "--element", "y[3]")
    assert " taskId " in done.stdout
    assert "__npusim" not in done.stdout


def test_an_element_on_its_way():
    x = normal(16, 21)
    options = {"rows": 16, "width": 21, "blocks": 4}
    kernel = EXAMPLES / "wrong/softmax.cpp"
    explanation = explained(kernel, {"x": x}, "out[4]@37,core=2,hit=3", **options)
    assert explanation.data["value"] == pytest.approx(np.exp(x[10, 4] - x[10].max()))
    assert explanation.steps[0]["variables"] == {"row": 10}


def test_an_output_that_shares_its_input():
    x = normal(512, dtype="f2")
    explanation = explained("vadd", {"x": x, "y": x * 3}, "z[300]", alias={"z": "x"}, inplace=1)
    assert inputs_of(explanation) == {"x[300]", "y[300]"}


def test_undefined_values_lead_to_where_they_began(cli):
    done = cli(
        "explain", ROOT / "tests/findings/faulty/undefined-output.s", "--element=y[-1]", exit=1
    )
    assert " is undefined" in done.stdout
    assert "[uninitialized]" in done.stderr


def test_forgotten_bytes_lead_to_the_forget_and_not_to_their_last_writer(cli):
    kernel = ROOT / "tests/findings/faulty/undefined-forgotten-behind-wait.s"
    found = cli.json("explain", kernel, "--element=y[5]", exit=1)["explanation"]["steps"]
    assert [step["mnemonic"] for step in found] == ["copy", "forget"]


CASES = sorted(
    path
    for path in (ROOT / "tests/findings").glob("*/*.s")
    if re.search(r"^\.output", path.read_text(), re.M) and "limit" not in path.name
)


@pytest.mark.parametrize("path", CASES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_any_program_has_a_consistent_explanation(cli, path):
    name = re.search(r"^\.output (\w+)", path.read_text(), re.M)[1]
    chip = None if ".chip" in path.read_text() else "ascend910b"
    with pytest.raises(npusim.InputError, match="the nearest is") as error:
        npusim.explain(path, element=f"{name}[99999999]", chip=chip)
    last = str(error.value).split("the nearest is ")[1]
    for element in [last, re.sub(r"\b\d+\b", "0", last)]:
        steps.check(npusim.explain(path, element=element, chip=chip).data, {})


def test_the_command_prints_json_and_as_many_steps_as_asked(cli):
    call = ["explain", "vadd", "--shape", "4x1024", "--element", "z[2,3]"]
    found = cli.json(*call)["explanation"]["steps"]
    assert [step["mnemonic"] for step in found] == ["copy", "vadd", "copy", "copy"]
    assert all(step.keys() >= {"file", "line", "core", "mnemonic", "value"} for step in found)
    assert "2 steps not shown; --steps 4 shows all" in cli(*call, "--steps", 2).stdout
    assert json.dumps(found) == json.dumps(cli.json(*call, "--threads", 1)["explanation"]["steps"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--element=z[4,2000]"], "the nearest is z[3, 1023]"),
        (["--element=z[1,2,3]"], "cannot take 3 indices"),
        (["--element=z[1,:]"], "name one element, such as z[1, 0]"),
        (["--element=zz[0,0]"], "did you mean 'z'?"),
        (["--element=z_tile0[0]"], "needs its line"),
        (["--element=z_tile0[0]@9999"], "the nearest is"),
        (["--element=z[0,"], "expected"),
        (["--element=z[0,0]", "--timing-only"], "no values to explain"),
        ([], "no element is known to be wrong"),
    ],
)
def test_what_does_not_exist(cli, options, message):
    assert message in cli("explain", "vadd", "--shape", "4x1024", *options, exit=2).stderr
