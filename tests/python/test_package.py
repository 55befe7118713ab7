"""run, lower, compare and sweep from Python."""

import ast
import os
import pickle
import signal
import threading
from importlib.resources import files

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from tik_bench import random

import npusim
from npusim import _core, tik
from npusim.arrays import to_tensor

X, Y = random("float16", (4, 1024)), random("float16", (4, 1024), seed=1)


def test_a_run_equals_the_command_s(cli):
    result = npusim.run("vadd", {"x": X, "y": Y}, chip="ascend910b", cores=4, buffers=2)
    assert_array_equal(result.outputs["z"], X + Y)
    arguments = "--shape", "4x1024", "--chip", "ascend910b", "--cores", 4, "-p", "buffers=2"
    assert result.cycles == cli.json("run", "vadd", *arguments)["cycles"]
    assert (result.status, result.findings, result.parameters["buffers"]) == ("ok", [], "2")


@pytest.mark.parametrize(
    "odd",
    [
        np.asfortranarray(X),
        X.astype(">f2"),
        np.broadcast_to(X[0], X.shape),
        np.frombuffer(b"\0" + X.tobytes(), "float16", offset=1).reshape(X.shape),
    ],
    ids=["column-major", "big-endian", "broadcast", "unaligned and read-only"],
)
def test_arrays_of_any_layout(odd):
    assert_array_equal(npusim.run("vadd", {"x": odd, "y": Y}).outputs["z"], odd + Y)


def test_arrays_are_not_copied():
    assert np.shares_memory(to_tensor("x", X).bytes(), X)
    result = npusim.run("vadd", {"x": X, "y": Y})
    assert np.shares_memory(result.outputs["z"], result._native.outputs[0][1].bytes())


def test_parameters_may_be_python_values():
    result = npusim.run("reverse", {"x": X}, axes=(0, 1))
    assert_array_equal(result.outputs["y"], X[::-1, ::-1])
    assert npusim.run("vadd", shape=(2, 8), dtype=np.int32).outputs["z"].dtype == np.int32


def test_lowered_assembly_runs_as_a_file(tmp_path):
    path = tmp_path / "vadd.s"
    path.write_text(npusim.lower("vadd", {"x": X, "y": Y}))
    assert_array_equal(npusim.run(path, {"x": X, "y": Y}).outputs["z"], X + Y)


def test_a_mismatch_raises_and_keeps_its_result():
    with pytest.raises(npusim.KernelFault, match="z") as caught:
        npusim.run("vadd", {"x": X, "y": Y}, expect={"z": X})
    fault = pickle.loads(pickle.dumps(caught.value))
    assert (fault.result.status, fault.findings) == ("mismatch", [])
    assert_array_equal(fault.result.outputs["z"], X + Y)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: npusim.run("vad"), "vadd"),
        (lambda: npusim.run(3), "not 3"),
        (lambda: npusim.run("missing.py"), "missing.py: No such file"),
        (lambda: npusim.run("vadd", bufers=2), "buffers"),
        (lambda: npusim.run("vadd", chip="asend310"), "ascend310"),
        (lambda: npusim.run("vadd", {"x": X}), "'y' is missing"),
        (lambda: npusim.run("vadd", {"x": X.astype(complex), "y": Y}), "tensor 'x'"),
        (lambda: npusim.run("vadd", allow="rase"), "race"),
        (lambda: npusim.run("vadd").timeline(), "record=True"),
        (lambda: npusim.sweep("vadd", {"cores": "12"}), "list of values"),
    ],
)
def test_a_faulty_call_raises_input_error(call, message):
    with pytest.raises(npusim.InputError, match=message):
        call()


def test_a_result_survives_pickling():
    result = npusim.run("vadd", {"x": X, "y": Y})
    copy = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(result))))
    assert (copy.cycles, copy.data, str(copy)) == (result.cycles, result.data, str(result))
    assert_array_equal(copy.outputs["z"], X + Y)


def test_reports(tmp_path):
    result = npusim.run("vadd", record=True, report=tmp_path / "r.html", trace=tmp_path / "t.json")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["r.html", "t.json"]
    assert "vadd.cpp" in result.profile()
    assert "mte2" in result.timeline()
    frame = result._repr_html_()
    assert frame.startswith("<iframe")
    assert "<script" not in frame


def test_a_sweep_has_a_row_for_each_point_also_where_it_fails():
    rows = npusim.sweep("vadd", {"buffers": [1, 2], "cores": [1, 2, 99]}, {"x": X, "y": Y})
    assert [row.status for row in rows] == ["ok", "ok", "invalid"] * 2
    assert [row.parameters["cores"] for row in rows] == ["1", "2", "99"] * 2
    assert rows[4].cycles == npusim.run("vadd", {"x": X, "y": Y}, buffers=2, cores=2).cycles
    assert_array_equal(rows[4].outputs["z"], X + Y)
    assert len(rows.csv().splitlines()) == 7
    assert str(pickle.loads(pickle.dumps(rows))) == str(rows)


def test_a_comparison_prints_its_variants():
    rows = npusim.compare("vadd", {"buffers": [1, 2]}, shape=1 << 20, cores=1, tile=2048)
    assert rows[1].cycles < rows[0].cycles
    assert all(f"{row.cycles:,}" in str(rows) for row in rows)


def test_other_threads_run_meanwhile_and_ctrl_c_stops_the_run():
    kernel = tik.Tik()
    total = kernel.Scalar(init_value=0)
    with kernel.for_range(0, 2**30), kernel.for_range(0, 2**30) as i:
        total.set_as(total + i)
    kernel.printf("%d", total)
    kernel.BuildCCE("endless", [], [])
    # A background job starts with the signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        npusim.run(kernel)


def test_the_stub_declares_what_the_module_defines():
    def declared(body):
        names = [getattr(node, "name", None) or getattr(node, "target", None) for node in body]
        return {getattr(name, "id", name) for name in names if name}

    def public(names):
        return {name for name in names if not name.startswith("_")}

    stub = ast.parse((files("npusim") / "_core.pyi").read_text()).body
    assert public(declared(stub)) == public(vars(_core))
    for node in stub:
        if isinstance(node, ast.ClassDef) and public([node.name]):
            assert public(declared(node.body)) == public(vars(getattr(_core, node.name)))


def test_an_input_may_offer_dlpack_alone():
    x = np.arange(-4, 4, dtype="float32")

    class Foreign:
        __dlpack__, __dlpack_device__ = x.__dlpack__, x.__dlpack_device__

    assert npusim.run("relu", {"x": Foreign()}).outputs["y"].tolist() == x.clip(0).tolist()
