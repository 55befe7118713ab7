"""Findings, wrong calls, and what a failure leaves behind."""

import json
import os
import resource
import signal
import sys
from pathlib import Path

import numpy as np
import pytest

# Line 6 stores 4 bytes past y, three times.
OVERRUN = """\
.npusim 1
.blocks 1
.output y i32 2
  mov r0, 0
again:
  st.i32 @y, 8, r0
  add r0, r0, 1
  blt r0, 3, again
"""

WRONG_CALLS = {
    "rnu vadd": "did you mean 'run'",
    "run": "name a kernel",
    "run vad": "did you mean 'vadd'",
    "run vadd reverse": "unexpected 'reverse'",
    "run missing.s": "missing.s",
    "run kernel.cu": "must end in .s",
    "run vadd --shap 4": "did you mean '--shape'",
    "run vadd --shape": "--shape",
    "run vadd --shape 4 --shape 5": "--shape is given twice",
    "run vadd --shape 4y5": "4y5",
    "run vadd --shape 1000000x1000000x1000": "1000000",
    "run vadd --dtype flot16": "did you mean 'float16'",
    "run vadd --chip asend310": "did you mean 'ascend310'",
    "run vadd --chip ascend910z": "did you mean 'ascend910",
    "run vadd --chip gpu": "unknown chip 'gpu' (valid: ascend310, ",
    "run vadd -p chip.dram.gb=3": "did you mean 'dram.gb_per_s'",
    "run vadd --dtype bfloat16": "bfloat16, which ascend310 lacks",
    "run absadd --dtype int8 --chip mlu270": "the valid types are float16, float32",
    "run absadd --dtype float16 -p b=65520": "b: 65520 is too large for float16",
    "run split-sub-concat -p means=1,-1e5,3": "means: -100000 is too large for float16",
    "run split-sub-concat -p means=1": "has 1 value, but x has 3 channels",
    "run vadd --cores 0": "from 1 to",
    "run vadd --cores 1.5": "whole number",
    "run vadd --cores 999": "999 cores are more than",
    "run vadd --threads -1": "threads",
    "run vadd --allow rase": "did you mean 'race'",
    "run vadd --entry f": "do not apply",
    "run vadd --atol 1": "without --expect",
    "run vadd --expect z=a.npy --atol nan": "tolerance",
    "run vadd --window 1..5": "without --trace",
    "run vadd -p tile": "expected NAME=VALUE",
    "run vadd -p tyle=4": "did you mean 'tile'",
    "run vadd -p tile=256 -p tile=512": "'tile' is given twice",
    "run vadd -p tiling=dynamc": "dynamic",
    "run vadd -p clock_mhz=5": "write chip.clock_mhz",
    "run vadd -p chip.clock=5": "unknown",
    "run vadd --in a.npy": "expected NAME=FILE",
    "run vadd --in w=a.npy": "unknown tensor 'w'",
    "run vadd --in x=missing.npy": "missing.npy",
    "run vadd --in x=a.npy": "input 'y' is missing",
    "run vadd --in x=a.npy --in y=short.npy": "5",
    "run vadd --in x=a.npy --in y=floats.npy": "float32",
    "run vadd --in x=a.npy --in y=a.npy --shape 7": "shape 7 applies to no tensor",
    "run vadd --in x=a.npy --in y=a.npy --dtype int8": "dtype int8 applies to no tensor",
    "run vadd --in x=a.npy --tensor x=int32:7": "declared as int32 7",
    "run vadd --in x=a.npy --in y=a.npy --expect z=short.npy": "short.npy is int32 5",
    "run vadd --shape 4 --tensor z=float16:5": "the kernel needs 4",
    "run vadd --out x=c.npy": "'x' is not an output",
    "run vadd --out z=c.xyz": ".xyz",
    "run vadd --out z=missing/c.npy": "missing/c.npy",
    "run vadd --out z=c.csv --trace ./c.csv": "two outputs",
    "run add_bias.s --shape 4 -p bias=1 --report ./add_bias.s": "this call reads the file",
    "sweep vadd --vary seed=1,2 --in x=a.npy --in y=a.npy --csv a.npy": "this call reads the file",
    "run vadd --alias z=z": "not an input",
    "run vadd --trace t.xyz": ".json",
    "run vadd --dump tile=t.npy": "BUFFER@LINE",
    "run add_bias.s -p bias=1": "what shape 'x' has",
    "run add_bias.s --shape 4": "give -p bias=VALUE",
    "run add_bias.s --shape 4 -p bias=1e30": "parameter 'bias'",
    "run add_bias.s --shape 4 -p bias=1 -p n=2": "unknown parameter 'n'",
    "run add_bias.s --in x=floats.npy -p bias=1": "'x' is int32 in the kernel",
    "lower vadd -p tyle=4": "did you mean 'tile'",
    "chips asend310": "did you mean 'ascend310'",
    "kernels vadd reverse": "one name",
    "sweep vadd": "say what to vary",
    "sweep vadd --vary tyle=1,2": "did you mean 'tile'",
    "sweep vadd --vary tile=1,,2": "a value is empty",
    "sweep vadd --vary tile=8..1": "the end of a range",
    "sweep vadd --vary tile=0..8*2": "the start of a range",
    "sweep vadd --vary tile=1..8+0": "a step",
    "sweep vadd --vary tile=[1,2": "brackets",
    "sweep vadd --vary tile=1..1e15": "at most 100000 points",
    "sweep vadd --vary tile=1..1000 --vary seed=1..1000": "at most 100000 points",
    "sweep vadd --vary seed=1 --vary seed=2": "varied twice",
    "sweep vadd --vary seed=1,2 --in x=missing.npy": "missing.npy",
    "sweep vadd --vary seed=1,2 --journal a.npy": "not a sweep's journal",
    "compare vadd --vary seed=1..300": "use a sweep",
}


def folder_contents():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize(("call", "cause"), WRONG_CALLS.items())
@pytest.mark.usefixtures("add_bias")
def test_a_wrong_call_names_its_cause_and_changes_nothing(cli, call, cause):
    np.save("a.npy", np.arange(6, dtype="int32"))
    np.save("short.npy", np.arange(5, dtype="int32"))
    np.save("floats.npy", np.arange(6, dtype="float32"))
    before = folder_contents()
    done = cli(*call.split(), exit=2)
    assert done.stdout == ""
    assert done.stderr.startswith("npusim: error: ")
    assert cause in done.stderr
    result = cli.json(*call.split(), exit=2)
    assert result["status"] == "invalid"
    assert cause in result["failure"]
    assert folder_contents() == before


def test_a_finding_prints_as_a_compilers_does(cli, kernel):
    lines = cli("run", kernel(OVERRUN), exit=1).stderr.splitlines()
    assert lines[0].startswith("kernel.s:6: error: ")
    assert lines[0].endswith("[out-of-bounds]")
    assert lines[1] == "    6 | st.i32 @y, 8, r0"
    assert "'y' bytes 8..12" in lines[2]

    result = cli.json("run", "kernel.s", exit=1)
    finding = result["findings"][0]
    assert result["status"] == "fault"
    assert [finding[key] for key in ("kind", "severity", "file", "line")] == [
        "out-of-bounds",
        "error",
        "kernel.s",
        6,
    ]


def test_a_race_shows_both_sides_and_can_be_allowed(cli, kernel):
    name = kernel(
        ".npusim 1\n.blocks 1\n.input x f16 128\n.buffer tile ub 0 256\n"
        "  copy.f16 @tile, @x, length=8\n  vabs.f16 @tile, @tile\n"
    )
    text = cli("run", name, exit=1).stderr
    for part in ["kernel.s:6: error:", "kernel.s:5: note:", "5 | copy.f16", "hint:"]:
        assert part in text
    assert "kernel.s:6: warning:" in cli("run", name, "--allow", "race").stderr


def test_strict_makes_a_warning_an_error(cli, kernel):
    name = kernel(".npusim 1\n.blocks 1\n  set_flag v, s, 0\n")
    assert cli.json("run", name)["findings"][0]["kind"] == "flag-misuse"
    assert cli.json("run", name, "--strict", exit=1)["status"] == "fault"


def test_an_unwritten_output_is_an_error_unless_allowed(cli, kernel):
    name = kernel(".npusim 1\n.blocks 1\n.output y i32 2\n  st.i32 @y, 0, 1\n")
    assert "--allow unwritten-output:y" in cli("run", name, exit=1).stderr
    assert cli.json("run", name, "--allow", "unwritten-output:y")["status"] == "ok"
    assert "'z'" in cli("run", name, "--allow", "unwritten-output:z", exit=2).stderr


def test_the_instruction_limit_stops_a_loop(cli, endless):
    result = cli.json("run", endless, "--instruction-limit", "1e5", exit=1)
    assert [finding["kind"] for finding in result["findings"]] == ["limit"]


def test_a_fault_spares_the_outputs_but_writes_the_trace(cli, kernel):
    Path("y.npy").write_text("earlier")
    done = cli("run", kernel(OVERRUN), "--out", "y=y.npy", "--trace", "t.json", exit=1)
    assert "y.npy is not written" in done.stdout
    assert Path("y.npy").read_text() == "earlier"
    assert json.loads(Path("t.json").read_text())
    assert sorted(os.listdir()) == ["kernel.s", "t.json", "y.npy"]


def test_a_source_line_cannot_drive_the_terminal(cli, kernel):
    name = kernel(OVERRUN.replace("@y, 8, r0", "@y, 8, r0 ; \x1b[2J"))
    text = cli("run", name, exit=1).stderr
    assert "[2J" in text and "\x1b" not in text


def test_ctrl_c_leaves_earlier_files_whole(cli, endless):
    Path(endless).write_text(Path(endless).read_text().replace("  mov", '  print "go\\n"\n  mov'))
    Path("y.npy").write_text("earlier")
    before = folder_contents()
    process = cli.start("run", endless, "--out", "y=y.npy", "--instruction-limit", "1e15")
    assert process.stdout.readline() == "go\n"
    process.send_signal(signal.SIGINT)
    assert "interrupted" in process.communicate(timeout=20)[1]
    assert process.returncode == 130
    assert folder_contents() == before


def test_a_closed_pipe_is_reported(cli):
    reader, writer = os.pipe()
    os.close(reader)
    assert "Broken pipe" in cli("lower", "vadd", stdout=writer, exit=2).stderr
    os.close(writer)


def limit(which, value):
    return lambda: resource.setrlimit(which, (value, value))


def test_one_failed_write_replaces_no_file(cli):
    Path("z.npy").write_text("earlier")
    Path("t.csv").write_text("earlier")
    before = folder_contents()
    files = ["--out", "z=z.npy", "--trace", "t.csv"]
    small_disk = limit(resource.RLIMIT_FSIZE, 1 << 20)
    done = cli("run", "vadd", "--shape", 1 << 20, *files, preexec_fn=small_disk, exit=2)
    assert "z.npy" in done.stderr
    assert folder_contents() == before


@pytest.mark.unsanitized
def test_too_little_memory_is_reported(cli):
    small_memory = limit(resource.RLIMIT_AS, 1 << 30)
    done = cli("run", "vadd", "--shape", 1 << 30, preexec_fn=small_memory, exit=2)
    assert "memory" in done.stderr


def test_a_python_kernel_goes_to_the_package_unchanged(cli, monkeypatch):
    Path("site/npusim").mkdir(parents=True)
    Path("site/npusim/__init__.py").touch()
    Path("site/npusim/__main__.py").write_text("import json, sys; print(json.dumps(sys.argv[1:]))")
    monkeypatch.setenv("NPUSIM_PYTHON", sys.executable)
    monkeypatch.setenv("PYTHONPATH", str(Path("site").resolve()))
    arguments = ["run", "a b; $HOME.py", "--entry", "f"]
    assert cli.json(*arguments) == [*arguments, "--json"]
    monkeypatch.setenv("NPUSIM_PYTHON", "no-such-python")
    assert "no-such-python does not start" in cli(*arguments, exit=2).stderr


def test_a_broken_table_header_in_a_chip_file_names_its_line(cli, tmp_path):
    # toml++ asserts on this where it is compiled without NDEBUG.
    (tmp_path / "chip.toml").write_text("format_version = 1\n[{sources]\n")
    done = cli("run", "vadd", "--shape", "64", "--chip", "chip.toml", exit=2)
    assert "chip.toml:2: " in done.stderr
