"""Operator files written for the vendor's SDK, and the examples."""

import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from tik_bench import random

import npusim
from npusim import tik
from npusim.vendor import utilities

EXAMPLES = Path(__file__).resolve().parents[2] / "examples" / "tik"

OPERATOR = """\
import te.lang.cce
from te import tik, tvm
from tbe.common import platform
from tbe.common.utils import para_check
from impl.util.platform_adapter import register_operator, error_manager_vector
from impl import sizes

platform.set_current_compile_soc_info("Ascend910")
print("traced for", platform.get_soc_spec(platform.CORE_NUM), "cores")

@register_operator("Scale")
@para_check.check_op_params(
    para_check.REQUIRED_INPUT, para_check.REQUIRED_INPUT, para_check.REQUIRED_OUTPUT,
    para_check.OPTION_ATTR_FLOAT, para_check.KERNEL_NAME)
def scale(data, factor, result, bias=0.0, kernel_name="scale"):
    "result = data * factor[0] + bias"
    para_check.check_dtype(data["dtype"], ("float16",), param_name="data")
    if data["format"] != "ND":
        error_manager_vector.raise_err_input_format_invalid(kernel_name, "data", "ND")
    inst = tik.Tik()
    a = inst.Tensor("float16", data["shape"], name="a_gm", scope=tik.scope_gm)
    b = inst.Tensor("float16", factor["shape"], name="b_gm", scope=tik.scope_gm)
    c = inst.Tensor("float16", result["shape"], name="c_gm", scope=platform.scope_gm)
    row = inst.Tensor("float16", data["shape"], name="row", scope=tik.scope_ubuf)
    inst.data_move(row, b, 0, 1, 1, 0, 0)
    first = inst.Scalar("float16", init_value=row[0])
    inst.data_move(row, a, 0, 1, sizes.blocks(data), 0, 0)
    inst.vec_muls(128, row, row, first, 1, 8, 8)
    inst.vec_adds(128, row, row, bias, 1, 8, 8)
    inst.data_move(c, row, 0, 1, sizes.blocks(data), 0, 0)
    inst.BuildCCE(kernel_name=kernel_name, inputs=(a, b), outputs=(c,))
"""
DATA, FACTOR = random("float16", 128), np.full(16, 2, "float16")


@pytest.fixture
def operator(cli, monkeypatch):
    """The file's path. The command hands it to this Python."""
    monkeypatch.setenv("NPUSIM_PYTHON", sys.executable)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(sys.path))
    Path("sizes.py").write_text("def blocks(tensor):\n    return tensor['shape'][0] // 16\n")
    path = Path("scale.py")
    path.write_text(OPERATOR)
    return path


def edit(path, old, new):
    """Returns the line that changed."""
    text = path.read_text()
    path.write_text(text.replace(old, new, 1))
    return text[: text.index(old)].count("\n") + 1


@pytest.mark.parametrize(
    "names",
    [("data", "factor", "result"), ("a_gm", "b_gm", "c_gm"), ("data", "b_gm", "z")],
)
def test_tensors_go_by_the_function_s_names_or_the_kernel_s_in_any_order(operator, names):
    data, factor, output = names
    result = npusim.run(operator, {factor: FACTOR, data: DATA}, outputs={output: 128}, bias=1)
    assert_array_equal(result.outputs[output], DATA * 2 + 1)


def test_other_names_go_by_their_order(operator):
    assert_array_equal(npusim.run(operator, {"p": DATA, "q": FACTOR}).outputs["c_gm"], DATA * 2)


def test_a_dynamic_input_is_a_list_and_an_optional_one_may_be_absent(operator):
    Path("last.py").write_text(
        "from impl.util.platform_adapter import tik, para_check as p\n"
        "@p.check_op_params(p.DYNAMIC_INPUT, p.OPTION_INPUT, p.REQUIRED_OUTPUT,\n"
        "                   (p.REQUIRED_ATTR_INT, p.REQUIRED_ATTR_FLOAT))\n"
        "def last(xs, extra, y, blocks):\n"
        "    assert extra is None and p.check_tensor_shape_size(y['shape']) == 16\n"
        "    k = tik.Tik()\n"
        "    gm = [k.Tensor('float16', t['shape'], tik.scope_gm, 't') for t in (*xs, y)]\n"
        "    row = k.Tensor('float16', (16,), tik.scope_ubuf, 'row')\n"
        "    k.data_move(row, gm[-2], 0, 1, blocks, 0, 0)\n"
        "    k.data_move(gm[-1], row, 0, 1, blocks, 0, 0)\n"
        "    k.BuildCCE('last', gm[:-1], gm[-1])\n"
    )
    result = npusim.run("last.py", {"a": DATA, "b": DATA, "c": FACTOR}, outputs={"y": 16}, blocks=1)
    assert_array_equal(result.outputs["y"], FACTOR)


def test_an_operator_may_declare_less_than_it_was_told_of(operator):
    edit(operator, 'factor["shape"]', "(1,)")
    assert_array_equal(npusim.run(operator, {"p": DATA, "q": FACTOR}).outputs["c_gm"], DATA * 2)


def test_the_command_runs_the_file_as_it_is(operator, cli):
    np.save("data.npy", DATA)
    np.save("factor.npy", FACTOR)
    tensors = "--in", "data=data.npy", "--in", "factor=factor.npy", "--out", "result=result.npy"
    report = cli.json("run", operator, "--entry", "scale", *tensors, "-p", "bias=0.5")
    assert (report["chip"], report["findings"]) == ("ascend910a", [])
    assert_array_equal(np.load("result.npy"), DATA * 2 + 0.5)


def test_the_command_starts_without_numpy(cli, monkeypatch):
    Path("numpy.py").write_text("raise ImportError")
    monkeypatch.setenv("PYTHONPATH", ".", prepend=":")
    report = cli.json("run", EXAMPLES / "vadd.py", "--entry", "vadd_static", "--shape", "1000")
    assert report["findings"] == []


def test_the_run_s_chip_and_cores_override_the_file_s(operator, capsys):
    rows = npusim.sweep(operator, {"chip": ["ascend310", "ascend910b"]}, shape=128)
    assert [row.data["chip"] for row in rows] == ["ascend310", "ascend910b"]
    assert any("selects Ascend910" in note for note in rows[0].notes)
    npusim.run(operator, shape=128, cores=5)
    printed = capsys.readouterr().out
    assert sorted(int(word) for word in printed.split() if word.isdigit()) == [2, 5, 48]


def test_a_file_as_windows_editors_save_it(operator):
    operator.write_bytes(b"\xef\xbb\xbf" + OPERATOR.replace("\n", "\r\n").encode())
    assert npusim.run(operator, shape=128).status == "ok"


def test_the_vendor_s_names_exist_only_inside_a_run(operator):
    npusim.run(operator, shape=128)
    assert [importlib.util.find_spec(name) for name in ("te", "tbe", "impl")] == [None] * 3


def test_a_script_runs_under_the_module(operator):
    Path("check.py").write_text(
        "import sys, numpy\n"
        "from tbe import tik\n"
        "from tbe.common.platform import *\n"
        "kernel = tik.Tik()\n"
        "y = kernel.Tensor('int32', (8,), tik.scope_gm, 'y', init_value=int(sys.argv[1]))\n"
        "(out,) = kernel.BuildCCE('k', [], [y]).tikdb.start_debug(feed_dict={})\n"
        "print(__name__, out.sum(), get_soc_spec(CORE_NUM))\n"
    )
    command = [sys.executable, "-m", "npusim", "--chip", "ascend310p", "check.py", "3"]
    assert subprocess.check_output(command, text=True) == "__main__ 24 8\n"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("first, 1, 8, 8", "frist, 1, 8, 8", "NameError: name 'frist'"),
        ("bias, 1, 8, 8)", "bias 1, 8, 8)", "SyntaxError"),
        ("bias, 1, 8, 8)", "bias, 1, 8)", "TypeError: .*src_rep_stride"),
        ("inst.vec_adds", "inst.vci", "npusim lacks the TIK call vci"),
        ("inst.vec_adds", "tvm.placeholder", "npusim lacks te.tvm.placeholder"),
        (
            "sizes.blocks(data), 0, 0)\n    inst.vec",
            "2 * tvm.N, 0, 0)\n    inst.vec",
            "npusim lacks",
        ),
        ('("float16",)', '("int8",)', "the operator takes int8 for data, not float16"),
        ('"Ascend910"', '"A911"', "npusim has no model of the soc_version 'A911'"),
        ('"Ascend910"', '"Ascend310P2"', "npusim has no model of the soc_version 'Ascend310P2'"),
    ],
)
def test_an_error_in_the_file_names_its_line(operator, cli, old, new, message):
    line = edit(operator, old, new)
    with pytest.raises(npusim.InputError, match=f"^scale.py:{line}: {message}"):
        npusim.run(operator, shape=128)


def test_a_placeholder_chip_means_the_default(operator):
    edit(operator, '"Ascend910"', '"xxx"')
    result = npusim.run(operator, shape=128)
    assert result.data["chip"] == "ascend310"
    assert any("placeholder" in note for note in result.notes)


def test_a_finding_names_the_python_line(operator, cli):
    line = edit(operator, "bias, 1, 8, 8", "bias, 2, 8, 8")
    (finding,) = cli.json("run", operator, "--shape", 128, exit=1)["findings"]
    assert (finding["kind"], finding["file"], finding["line"]) == (
        "out-of-bounds",
        "scale.py",
        line,
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shape": 128, "entry": "scal"}, "did you mean 'scale'"),
        ({"shape": 128, "bais": 1}, "did you mean 'bias'"),
        ({"shape": 128, "format": "NHWC"}, "input format invalid"),
        ({}, "scale needs data"),
    ],
)
def test_a_faulty_call_says_what_is_wrong(operator, options, message):
    with pytest.raises(npusim.InputError, match=message):
        npusim.run(operator, **options)


@pytest.mark.parametrize("chip", ["ascend310", "ascend910b"])
@pytest.mark.parametrize(("count", "dtype"), [(1, "float16"), (333, "int32"), (100003, "float32")])
def test_vadd_example(chip, count, dtype):
    x, y = random(dtype, count), random(dtype, count, seed=1)
    for options in ({"entry": "vadd_static"}, {"entry": "vadd_dynamic", "n": count}):
        result = npusim.run(EXAMPLES / "vadd.py", {"x": x, "y": y}, chip=chip, **options)
        assert result.findings == []
        assert_array_equal(result.outputs["z"], x + y)


@pytest.mark.parametrize("shape", [(4, 6, 64), (3, 5, 7), (2, 2, 9001)])
@pytest.mark.parametrize("axes", [(0,), (2,), (0, 1, 2)])
def test_reverse_example(shape, axes):
    x = random("float16", shape)
    result = npusim.run(EXAMPLES / "reverse.py", {"x": x}, axes=axes)
    assert result.findings == []
    assert_array_equal(result.outputs["y"], np.flip(x, axes))


@pytest.mark.parametrize("shape", [(16,), (5, 1008)])
def test_softmax_example(shape):
    x = random("float16", shape, -3, 3)
    result = npusim.run(EXAMPLES / "softmax.py", {"x": x})
    powers = np.exp(x.astype(float))
    assert result.findings == []
    assert_allclose(result.outputs["y"], powers / powers.sum(-1, keepdims=True), rtol=0.01)


def test_tiling_values_are_not_taken_for_an_optional_input():
    @utilities.check_op_params("REQUIRED_INPUT", "OPTION_INPUT", "REQUIRED_OUTPUT")
    def shifted(x, bias, y):
        kernel = tik.Tik()
        names = ["x", "tiling", "y"] + ["bias"] * (bias is not None)
        source, tiling, result, *more = (
            kernel.Tensor("int32", (8,), tik.scope_gm, n) for n in names
        )
        a, b = (kernel.Tensor("int32", (8,), tik.scope_ubuf, name) for name in "ab")
        kernel.data_move(a, source, 0, 1, 1, 0, 0)
        kernel.data_move(b, tiling, 0, 1, 1, 0, 0)
        kernel.h_add(a, a, b)
        kernel.data_move(result, a, 0, 1, 1, 0, 0)
        return kernel.BuildCCE("shifted", [source, *more], [result], flowtable=[tiling])

    x = np.arange(8, dtype="int32")
    assert (npusim.run(shifted, {"x": x, "tiling": 2 * x}).outputs["y"] == 3 * x).all()
