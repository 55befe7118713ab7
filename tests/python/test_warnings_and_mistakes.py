"""Findings in Python's sweeps, warnings as warnings, and calls that are easy to get wrong."""

from pathlib import Path

import numpy as np
import pytest

import npusim

# Overflows from bias = 60000 on; with rows = 1 it is faster, and reads past its buffer.
KERNEL = """\
.blocks 1
.chip ascend910b
.output y f16 128
.buffer t ub 0 256
.arg bias r0 f16
.arg rows r1 i64
  vdup.f16 @t, r0
  barrier all
  vadd.f16 @t, @t, @t
  barrier all
  beq r1, 1, short
  copy.f16 @y, @t, length=8
  barrier all
  copy.f16 @y, @t, length=8
  exit
short:
  copy.f16 @y, @t+32, length=8
"""


@pytest.fixture
def doubling(cli):
    Path("k.s").write_text(KERNEL)
    return "k.s"


def test_a_run_warns_at_the_kernels_line(doubling):
    with pytest.warns(npusim.KernelWarning, match="numeric-overflow") as caught:
        result = npusim.run(doubling, bias=60000, rows=2)
    assert [(each.filename, each.lineno) for each in caught] == [("k.s", 9)]
    assert "warning numeric-overflow" in repr(result)


@pytest.mark.parametrize("keep_outputs", [False, True])
def test_a_sweep_shows_findings_and_warns_once(doubling, keep_outputs):
    with pytest.warns(npusim.KernelWarning) as caught:
        rows = npusim.sweep(
            doubling, {"rows": [1, 2], "bias": [60000, 1]}, keep_outputs=keep_outputs
        )
    assert len(caught) == 1
    assert [row.status for row in rows] == ["fault", "fault", "ok", "ok"]
    assert rows[0].cycles < rows[2].cycles
    assert rows.best is rows[2]
    assert [[each.kind for each in row.findings] for row in rows[2:]] == [["numeric-overflow"], []]
    for text in (str(rows), rows.csv(), rows.html()):
        assert "warning numeric-overflow at k.s:9" in text
        assert "error out-of-bounds at k.s:17" in text
    assert npusim.sweep(doubling, {"rows": [1]}, bias=1).best is None


@pytest.mark.parametrize("command", ["sweep", "compare"])
def test_the_command_shows_findings_and_fails_with_no_valid_point(cli, doubling, command):
    call = [command, doubling, "--vary", "rows=1,2", "--vary", "bias=60000,1", "--csv", "t.csv"]
    resume = ["--journal", "j", "--resume"] if command == "sweep" else []
    for _ in range(2):
        rows = cli(*call, *resume).stdout.splitlines()[1:5]
        assert ["error out-of-bounds at k.s:17" in row for row in rows] == [
            True,
            True,
            False,
            False,
        ]
        assert rows[2].endswith("<- best [warning numeric-overflow at k.s:9]")
        assert (
            Path("t.csv")
            .read_text()
            .splitlines()[3]
            .endswith(",1,,warning numeric-overflow at k.s:9")
        )
    shown = cli(command, doubling, "-p", "rows=1", "--vary", "bias=1,2", exit=1).stdout
    assert "every point failed" in shown
    assert "best" not in shown


def test_a_limit_may_be_a_float(doubling):
    npusim.run(doubling, bias=1, rows=2, limit=1e6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rtol": float("nan")}, "rtol: a tolerance is a finite number"),
        ({"atol": -1}, "atol: a tolerance is a finite number"),
        ({"limit": 0.5}, "limit: the limit must be a whole number"),
        ({"threads": "many"}, "threads must be a whole number"),
        ({"dtype": 3}, "3 is not a data type"),
        ({"inputs": [np.ones(4)]}, "inputs must map names"),
        ({"expect": np.ones(4)}, "expect must map names"),
        ({"report": 1}, "report: expected a name"),
        ({"allow": [1]}, "allow: expected a name"),
    ],
)
def test_a_wrong_keyword_is_an_input_error(options, message):
    with pytest.raises(npusim.InputError, match=message):
        npusim.run("vadd", **options)


def test_a_layer_takes_its_inputs_as_a_list_too():
    graph, x = npusim.Graph(), np.float32([-1, 2])
    y = graph.add("concat", [graph.input("x"), graph.add("relu", ("x",))])
    assert npusim.run(graph, {"x": x}).outputs[y].tolist() == [-1, 2, 0, 2]
    with pytest.raises(npusim.InputError, match="a layer's inputs: expected a name"):
        graph.add("relu", x)
