"""`npusim compare` and `npusim sweep`."""

import csv
import itertools
import json
import os
import pty
import signal
import time
from pathlib import Path

import numpy as np
import pytest


def vary(*axes):
    return [word for axis in axes for word in ("--vary", axis)]


def figures(run):
    return run["status"], run["cycles"], run["instructions"], run["cores"], run["checks"]


@pytest.mark.parametrize("command", ["compare", "sweep"])
def test_each_point_equals_its_own_run(cli, command):
    axes = {
        "chip": ["ascend310", "bm1684x"],
        "shape": ["100", "3x4099"],
        "dtype": ["float16", "float32"],
        "b": ["1", "-2.5"],
        "buffers": ["1", "2"],
    }
    options = vary(*(f"{name}={','.join(values)}" for name, values in axes.items()))
    runs = cli.json(command, "absadd", *options, "--threads", 3)["runs"]
    for run, values in zip(runs, itertools.product(*axes.values()), strict=True):
        point = dict(zip(axes, values, strict=True))
        assert run["status"] == "ok"
        assert run["parameters"].items() >= point.items()
        alone = cli.json("run", "absadd", *(f"-p{name}={value}" for name, value in point.items()))
        assert figures(run) == figures(alone)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("1..3", [1, 2, 3]),
        ("-2..5+3", [-2, 1, 4]),
        ("3..24*2", [3, 6, 12, 24]),
        ("9, 1..2 ,[7]", [9, 1, 2, 7]),
    ],
)
def test_ranges(cli, add_bias, text, values):
    runs = cli.json("sweep", add_bias, "--shape", 4, *vary(f"bias={text}"))["runs"]
    assert [run["parameters"]["bias"] for run in runs] == list(map(str, values))


def test_brackets_hold_a_value_with_commas(cli):
    runs = cli.json("compare", "reverse", "--shape", "3x4x5", *vary("axes=[0,2],1"))["runs"]
    assert [(run["status"], run["parameters"]["axes"]) for run in runs] == [
        ("ok", "0,2"),
        ("ok", "1"),
    ]


def test_chip_parameters_vary(cli):
    runs = cli.json("sweep", "vadd", *vary("chip.clock_mhz=250,500"))["runs"]
    assert [run["time_us"] for run in runs] == [runs[0]["cycles"] / 250, runs[1]["cycles"] / 500]


def test_a_failed_point_is_a_row(cli, add_bias):
    options = ["sweep", "vadd", "--shape", 10_000_000, *vary("tile=1000000,4096,x")]
    runs = cli.json(*options)["runs"]
    assert [run["status"] == "ok" for run in runs] == [False, True, False]
    assert "1000000" in runs[0]["failure"]
    assert runs[2]["failure"] in cli(*options).stdout

    np.save("x.npy", np.int32([1, 2]))
    np.save("y.npy", np.int32([3, 4]))
    files = ["--in", "x=x.npy", "--expect", "y=y.npy"]
    runs = cli.json("sweep", add_bias, *files, *vary("bias=1..3"))["runs"]
    assert [run["status"] for run in runs] == ["mismatch", "ok", "mismatch"]


def test_a_range_takes_any_integer_that_a_parameter_does(cli):
    runs = cli.json("sweep", "vadd", *vary("tile=0x100..0x400*2,2.048e3..2048"))["runs"]
    assert [run["parameters"]["tile"] for run in runs] == ["256", "512", "1024", "2048"]


def test_csv_has_each_point_and_no_formula(cli):
    runs = cli.json("sweep", "vadd", *vary("buffers=1,2,=1+1"), "--csv", "t.csv")["runs"]
    rows = list(csv.DictReader(Path("t.csv").read_text().splitlines()))
    assert [int(row["cycles"]) for row in rows[:2]] == [run["cycles"] for run in runs[:2]]
    assert rows[2]["buffers"] == "'=1+1"
    alone = cli("sweep", "vadd", *vary("buffers=1,2,=1+1"), "--csv", "/dev/stdout").stdout
    assert alone == Path("t.csv").read_text()


def test_files_come_from_the_fastest_point(cli, endless):
    cli("sweep", endless, *vary("n=300,100,200"), "--out", "y=y.npy", "--report", "r.html")
    assert np.load("y.npy").tolist() == [100]
    assert Path("r.html").stat().st_size > 0


def test_an_interrupted_sweep_resumes(cli, endless):
    command = ["sweep", endless, *vary("n=10,20,2000000000"), "--threads", 1, "--csv", "t.csv"]
    cache = Path(os.environ["XDG_CACHE_HOME"])
    process = cli.start(*command)
    deadline = time.monotonic() + 20
    while sum(path.read_text().count('"status"') for path in cache.rglob("*.journal")) < 2:
        assert time.monotonic() < deadline
        time.sleep(0.005)
    process.send_signal(signal.SIGINT)
    assert "--resume" in process.communicate(timeout=20)[1]
    assert process.returncode == 130
    assert not Path("t.csv").exists()

    command[3] = "n=10..30+10"
    done = cli(*command, "--resume", "--json")
    assert "resumed 2 of 3 points" in done.stderr
    assert not list(cache.rglob("*.journal"))
    fresh = cli.json(*command)["runs"]
    assert list(map(figures, json.loads(done.stdout)["runs"])) == list(map(figures, fresh))


def test_resume_reruns_what_has_changed(cli, add_bias):
    def resumed(*options):
        fixed = ["--in", "x=x.npy", *vary("bias=1,2"), "--journal", "j", "--resume"]
        return int(cli("sweep", add_bias, *fixed, *options).stderr.split()[1])

    np.save("x.npy", np.int32([1, 2]))
    assert [resumed(), resumed()] == [0, 2]
    Path("j").write_text(Path("j").read_text()[:-20])
    assert [resumed(), resumed()] == [1, 2]
    assert resumed("-p", "chip.clock_mhz=5") == 0
    np.save("x.npy", np.int32([1, 2, 3]))
    assert resumed() == 0
    Path(add_bias).write_text(Path(add_bias).read_text().replace("add.i32", "sub.i32"))
    assert resumed() == 0


def test_progress_shows_only_on_a_terminal(cli):
    command = ["sweep", "vadd", *vary("seed=1..3")]
    assert cli(*command).stderr == ""
    screen, terminal = pty.openpty()
    cli(*command, stderr=terminal)
    os.close(terminal)
    assert b"3/3" in os.read(screen, 65536)
    os.close(screen)


def test_every_result_says_what_its_timing_rests_on(cli):
    lines = [
        "timing of ascend910a: assumed; error unknown\n",
        "timing of ascend910b: fitted to silicon; ",
    ]
    assert lines[1] in cli("run", "vadd", "--chip", "ascend910b").stdout
    points = ["vadd", *vary("chip=ascend910a,ascend910b", "buffers=1,2")]
    resumed = ["sweep", "--journal", "j", "--resume"]
    for command in (["compare"], resumed, resumed):
        printed = cli(*command, *points).stdout
        assert [printed.count(line) for line in lines] == [1, 1]


def test_a_sweep_with_no_valid_point_says_so(cli):
    assert "every point failed" in cli("sweep", "vadd", *vary("tile=100000,200000"), exit=1).stdout
    assert "every point failed" not in cli("sweep", "vadd", *vary("tile=100000,64")).stdout


def test_one_set_of_buffers_is_slower_for_its_exposed_latency(cli):
    options = ["--chip", "ascend910b", "--shape", 1_000_000, "--cores", 1, "-ptile=4096"]
    printed = cli("compare", "vadd", *options, *vary("buffers=1,2")).stdout
    assert "to latency against" in " ".join(printed.split())
