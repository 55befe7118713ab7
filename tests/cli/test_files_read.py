"""No output replaces a file that the call reads, and a journal goes by the files' contents."""

import os
import sys
from pathlib import Path

import numpy as np
import pytest

import npusim

BANG = """
#include "outer.h"
__mlu_entry__ void K(const float* x, float* y) {
  __nram__ float t[TILE];
  __memcpy(t, x, sizeof t, GDRAM2NRAM);
  __memcpy(y, t, sizeof t, NRAM2GDRAM);
}
"""
TIK = """
import json, os
from tbe import tik
import helper
def op(x, y, kernel_name="op"):
    with open(os.path.join(os.path.dirname(__file__), "tiling.json")) as file:
        blocks = json.load(file)["blocks"]
    k = tik.Tik()
    a, b = (k.Tensor("float16", (helper.SIZE,), tik.scope_gm, name) for name in "xy")
    t = k.Tensor("float16", (helper.SIZE,), tik.scope_ubuf, "t")
    k.data_move(t, a, 0, 1, blocks, 0, 0)
    k.data_move(b, t, 0, 1, blocks, 0, 0)
    return k.BuildCCE(kernel_name, inputs=[a], outputs=[b])
"""
FILES = {
    "k.mlu": BANG,
    "outer.h": '#define NAME "sub/tile.txt"\n#include NAME\n#if MORE\n#include "more.h"\n#endif\n',
    "sub/tile.txt": "#define TILE 64\n",
    "more.h": "#if MORE == 2\n#error no\n#endif\n",
    "op.py": TIK,
    "helper.py": "SIZE = 64\n",
    "tiling.json": '{"blocks": 4}',
    "mine.toml": 'format_version = 1\nextends = "mlu270"\nname = "mine"\n',
    "g.toml": """format_version = 1
        chip = "mine.toml"
        inputs = { x = "float32:64" }
        layer = [{ operator = "k.mlu", inputs = "x", outputs = "y" }]""",
    "x.csv": "1.5\n" * 64,
}
GBK = os.fsdecode("算子".encode("gbk"))


def lay_out(folder):
    (folder / "sub").mkdir(parents=True)
    for name, text in FILES.items():
        (folder / name).write_text(text)


@pytest.fixture
def project(cli, monkeypatch):
    lay_out(cli.folder)
    monkeypatch.setenv("NPUSIM_PYTHON", sys.executable)
    monkeypatch.setenv("PYTHONPATH", str(cli.path.parent / "python"))
    yield cli
    assert {name: Path(name).read_text() for name in FILES} == FILES


@pytest.mark.parametrize(
    "call",
    [
        "run k.mlu --report outer.h",
        "run k.mlu --trace sub/../sub/tile.txt",
        "run k.mlu --out y=sub/tile.txt",
        "run k.mlu --in x=x.csv --dump t@5=x.csv",
        "run g.toml --report k.mlu",
        "run g.toml --report outer.h",
        "run g.toml --report mine.toml",
        "run op.py --report helper.py",
        "run op.py --trace tiling.json",
        "sweep k.mlu --vary chip=mlu270,mine.toml --csv mine.toml",
        "sweep k.mlu --vary define.MORE=0,1 --csv more.h",
        "sweep k.mlu --vary define.MORE=0,2 --csv more.h",
        "sweep k.mlu --vary seed=1 --journal j --csv j",
        "compare op.py --vary seed=1,2 --report helper.py",
    ],
)
def test_the_command_refuses(project, call):
    assert "this call reads the file" in project(*call.split(), "--shape", 64, exit=2).stderr


@pytest.mark.parametrize("axis", ["seed=1", "define.MORE=0,1"])
def test_a_journal_spares_an_empty_header(project, axis):
    Path("empty.h").touch()
    guard = "#if MORE\n" if "MORE" in axis else "#if 1\n"
    Path("e.mlu").write_text(f'{guard}#include "empty.h"\n#endif\n{FILES["k.mlu"]}')
    call = ["sweep", "e.mlu", "--vary", axis, "--shape", 64, "--journal"]
    assert "this call reads the file" in project(*call, "empty.h", exit=2).stderr
    assert not Path("empty.h").read_text()
    Path("unread").touch()
    project(*call, "unread")


@pytest.mark.parametrize("report", ["k.mlu", "outer.h", "helper.py", "tiling.json"])
def test_python_refuses_for_a_graph_object(project, report):
    graph = npusim.Graph(chip="mlu270" if report in ("k.mlu", "outer.h") else "")
    if report in ("k.mlu", "outer.h"):
        graph.add("k.mlu", graph.input("x", "float32", 64))
    else:
        graph.add("op.py", graph.input("x", "float16", 64))
    with pytest.raises(npusim.InputError, match="this call reads the file"):
        npusim.run(graph, report=report)


def test_an_output_may_still_replace_its_input(cli):
    np.save("x.npy", np.float32([-1, 2]))
    cli("run", "relu", "--in", "x=x.npy", "--out", "y=x.npy")
    assert np.load("x.npy").tolist() == [0, 2]


@pytest.mark.parametrize("changed", ["x.npy", "y.npy"])
def test_resuming_goes_by_contents(cli, add_bias, changed):
    np.save("x.npy", np.int32([1, 2]))
    np.save("y.npy", np.int32([2, 3]))
    call = ["sweep", add_bias, "--vary", "bias=1", "--in", "x=x.npy", "--expect", "y=y.npy"]
    call += ["--journal", "j", "--resume"]
    cli(*call)
    os.utime(changed, (1, 1))
    assert "resumed 1 of 1" in cli(*call).stderr
    np.save(changed, np.int32([7, 7]))
    os.utime(changed, (1, 1))
    assert "resumed 0 of 1" in cli(*call, exit=1).stderr


@pytest.mark.parametrize("kernel", ["k.mlu", "op.py", "g.toml"])
@pytest.mark.parametrize("inside", [False, True])
def test_a_folder_whose_name_is_not_utf8(project, monkeypatch, kernel, inside):
    folder = project.folder / GBK
    lay_out(folder)
    if inside:
        monkeypatch.chdir(folder)
        project.folder, folder = folder, Path()
    options = ["--in", f"x={folder}/x.csv", "--shape", 64, "--report", folder / "r.html"]
    dtype = "float16" if kernel == "op.py" else "float32"
    options += ["--dtype", dtype, "--trace", folder / "t.json", "--profile"]
    project("run", folder / kernel, *options, errors="replace")
    project(
        "sweep", folder / kernel, *options[:-1], "--vary", "seed=1,2", "--json", errors="replace"
    )

    inputs = {"x": folder / "x.csv"}
    result = npusim.run(folder / kernel, inputs, dtype=dtype, report=folder / "r.html", record=True)
    assert result.outputs["y"].tolist() == [1.5] * 64
    for text in (
        str(result),
        result.profile(),
        result.html(),
        npusim.lower(folder / kernel, inputs, dtype=dtype, locations=True),
    ):
        text.encode()
    read = folder / ("helper.py" if kernel == "op.py" else "outer.h")
    with pytest.raises(npusim.InputError, match="this call reads the file") as refusal:
        npusim.run(folder / kernel, inputs, dtype=dtype, report=read)
    str(refusal.value).encode()
