import csv
import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import npusim

# It takes least time at a=37 and b=11, or with `fast`=1, which leaves out a needed barrier.
BOWL = """\
.blocks 1
.arg a %a i64
.arg b %b i64
.arg fast %fast i64 = 0
.arg bytes %bytes i64 = 32
.input x i32 8
.output y i32 8
.scoped tile ub
  alloc @tile, 0, %bytes
  sub %a, %a, 37
  abs %a, %a
  sub %b, %b, 11
  mul %b, %b, %b
  add %left, %a, %b
  mul %left, %left, 20
again:
  sub %left, %left, 1
  blt 0, %left, again
  copy.i32 @tile, @x, length=1
  bne %fast, 0, store
  barrier all
store:
  copy.i32 @y, @tile, length=1
"""
GRID = ["--vary", "a=1..60", "--vary", "b=1..30"]


@pytest.fixture
def bowl(cli):
    Path("bowl.s").write_text(BOWL)
    return "bowl.s"


def test_it_finds_the_bottom_in_a_tenth_of_the_runs(cli, bowl):
    tuned = cli.json("tune", bowl, *GRID)
    (best,) = tuned["best"]
    assert best["parameters"] == {"a": "37", "b": "11"}
    assert (best["status"], best["timing_only"]) == ("ok", False)
    assert (tuned["evaluated"], tuned["space"]) == (180, 1800)
    assert 0 < tuned["stopped"] < 180
    assert cli.json("tune", bowl, *GRID, "--budget", 7)["evaluated"] == 7


def test_a_faster_point_with_a_race_never_wins(cli, bowl):
    fixed = ["-p", "a=37", "-p", "b=11"]
    racy = cli.json("run", bowl, *fixed, "-p", "fast=1", "--timing-only")
    (best,) = cli.json("tune", bowl, "-p", "b=11", "--vary", "a=30..40", "--vary", "fast=0,1")[
        "best"
    ]
    assert best["parameters"] == {"a": "37", "b": "11", "fast": "0"}
    assert racy["cycles"] < best["cycles"]
    (failed,) = cli.json("tune", bowl, *fixed, "--vary", "fast=1,2", exit=1)["best"]
    assert failed["findings"][0]["kind"] == "race"


def test_a_faster_point_with_wrong_values_never_wins():
    text = ".blocks 1\n.arg n r0 i64\n.output y i64 1\nmov r1, 0\nl: add r1, r1, 1\nblt r1, r0, l\n"
    tuned = npusim.tune(text + "st @y, 0, r1\n", {"n": range(1, 30)}, expect={"y": np.int64([20])})
    assert tuned.best[0].parameters["n"] == "20"


def test_a_small_space_is_swept_whole_and_its_failures_are_counted(cli):
    # Each offset but 0 stores past the 8 bytes of y.
    Path("k.s").write_text(".blocks 1\n.arg at r0 i64\n.output y i64 1\nst @y, r0, 1\n")
    options = ["tune", "k.s", "--vary", "at=0..63"]
    tuned = cli.json(*options)
    assert (tuned["evaluated"], tuned["failed"]) == (64, 63)
    assert tuned["best"][0]["parameters"]["at"] == "0"
    assert "63 points failed" in cli(*options).stdout


def test_points_that_do_not_fit_cost_no_budget(cli, bowl):
    sizes = "bytes=32,1000000,2000000"
    tuned = cli.json("tune", bowl, "-p", "b=11", "--vary", "a=31..40", "--vary", sizes)
    assert (tuned["evaluated"], tuned["skipped"]) == (10, 20)


def test_a_run_that_has_lost_is_stopped(cli, bowl):
    # With the last value it would count to 2 * 10^13.
    tuned = cli.json(
        "tune", bowl, "-p", "a=37", "--vary", "b=1..14,1000011", "--instruction-limit", "1e14"
    )
    assert tuned["best"][0]["parameters"]["b"] == "11"


def test_a_built_in_kernel_brings_its_ranges(cli):
    options = ["matmul", "--shape", "96x64x160", "--chip", "ascend910b"]
    tuned = cli.json("tune", *options, "--budget", 30)
    (best,) = tuned["best"]
    assert tuned["evaluated"] == 30
    assert best["checks"][0]["mismatches"] == 0
    assert best["cycles"] < cli.json("run", *options)["cycles"]
    chosen = [f"-p{name}={best['parameters'][name]}" for name in ("tile", "buffers", "cores")]
    assert cli.json("run", *options, *chosen)["cycles"] == best["cycles"]
    # 16 to 128 rows, to 192 columns and to 64 of depth.
    assert cli.json("tune", *options, "--vary", "tile", "--budget", 1)["space"] == 6 * 7 * 4
    pinned = ["-p", "tile=32x32x32", "--cores", 2]
    assert cli.json("tune", *options, *pinned)["space"] == 2


def test_each_shape_has_its_own_best_and_a_parameter_follows_it(cli):
    kernel = cli.root / "examples/tik/vadd.py"
    options = ["--entry", "vadd_dynamic", "--chip", "ascend910b", "-p", "n={size}"]
    options += ["--vary", "cores=1,2,8"]
    small, large = cli.json("tune", kernel, *options, "--each", "shape=8x16,4x100000")["best"]
    assert (small["parameters"]["n"], small["parameters"]["cores"]) == ("128", "1")
    assert (large["parameters"]["n"], large["parameters"]["cores"]) == ("400000", "8")


def test_a_sweep_marks_the_best_of_each_shape(cli):
    text = cli("sweep", "vadd", "--vary", "shape=256,65536", "--vary", "tile=128,4096").stdout
    assert text.count("<- best") == 2
    assert "best of 2: shape=65536 tile=4096" in text


@pytest.mark.parametrize(
    ("formula", "value"),
    [("{size}", 60), ("{shape[-1] * (shape[0] + 1) - 7 % 4}", 77), ("{(size + b - 1) / b}0", 60)],
)
def test_formulas(cli, bowl, formula, value):
    Path("any.s").write_text(".input x i8 any\n.arg a r0 i64\n.arg b r1 i64\n.input w i8 any\n")
    options = ["-p", f"a={formula}", "--tensor", "w=int8:{a}", "--shape", "3x20", "-p", "b=11"]
    assert cli.json("run", "any.s", *options)["parameters"]["a"] == str(value)


@pytest.mark.parametrize(
    ("formula", "reason"),
    [
        ("{size}", "give --shape"),
        ("{c}", "unknown name 'c'"),
        ("{a}", "follows itself"),
        ("{b / (b - 1)}", "divides by 0"),
        ("{b +}", "expected an integer"),
        ("{b * 9000000000 * 9000000000}", "overflows"),
    ],
)
def test_a_bad_formula_is_refused(cli, bowl, formula, reason):
    assert reason in cli("run", bowl, "-p", f"a={formula}", "-p", "b=1", exit=2).stderr


def test_it_says_when_the_winner_is_too_close_to_trust(cli, bowl):
    assert "too small to trust" in cli("tune", bowl, "-p", "b=11", "--vary", "a=36,37").stdout
    assert "too small to trust" not in cli("tune", bowl, "-p", "b=11", "--vary", "a=1,37").stdout


def test_the_journal_the_report_and_the_winner_s_files(cli, bowl):
    options = ["tune", bowl, *GRID, "--budget", 20, "--journal", "j"]
    np.save("x.npy", np.arange(8, dtype="int32"))
    options += ["--in", "x=x.npy", "--out", "y=y.npy"]
    first = cli.json(*options, "--report", "r.html", "--csv", "r.csv")
    assert (np.load("y.npy") == np.arange(8)).all()
    assert len(Path("r.csv").read_text().splitlines()) == 21
    assert '"run":' in Path("r.html").read_text()
    size = Path("j").stat().st_size
    again = cli(*options, "--resume", "--json")
    assert json.loads(again.stdout)["best"][0]["cycles"] == first["best"][0]["cycles"]
    assert "resumed 19 of 20" in again.stderr
    assert Path("j").stat().st_size <= size + 1


def test_a_journal_spares_an_executor_the_points_that_it_holds(bowl):
    class Counting(ThreadPoolExecutor):
        tasks = 0

        def submit(self, *task):
            self.tasks += 1
            return super().submit(*task)

    def tune(**options):
        tuned = npusim.tune(bowl, {"a": range(60), "b": range(30)}, budget=12, **options)
        return [(each.parameters, each.status, each.cycles) for each in tuned.points]

    with Counting(2) as first, Counting(2) as second:
        assert tune(executor=first, journal="j") == tune(executor=second, journal="j") == tune()
    assert first.tasks >= 12
    assert second.tasks == 0


def test_a_journal_does_not_answer_for_another_function(cli):
    def winner(expect):
        options = {"shape": 4096, "verify": False, "journal": "j", "executor": pool}
        return npusim.tune("vadd", {"tile": [256, 512]}, expect=expect, **options).best[0].status

    with ThreadPoolExecutor(2) as pool:
        assert winner(lambda x, y: x + y) == "ok"
        assert winner(lambda x, y: x - y) == "mismatch"


def test_each_shape_has_its_own_best():
    rows = npusim.sweep("vadd", {"shape": [4096, 65536], "tile": [128, 2048]})
    assert rows[1].cycles < rows[0].cycles and rows[3].cycles < rows[2].cycles
    assert rows.best_of_each == [rows[1], rows[3]]
    with pytest.raises(npusim.InputError, match="best_of_each"):
        _ = rows.best


def test_each_search_has_its_own_best_and_all_rows_the_same_columns():
    each = {"shape": [16, 8192], "dtype": ["float16", "float32"]}
    tuned = npusim.tune("vadd", each=each, budget=3)
    points = pickle.loads(pickle.dumps(tuned.points))
    rows = list(csv.DictReader(points.csv().splitlines()))
    assert all(None not in row and None not in row.values() for row in rows)
    assert "" in {row["tile"] for row in rows}
    assert [int(row["cycles"]) for row in rows if row["best"] == "1"] == [
        best.cycles for best in tuned.best
    ]


def test_threads_and_executors_try_the_same_points(bowl):
    def points(**options):
        tuned = npusim.tune(
            bowl, {"a": range(60), "b": range(30), "fast": [0, 1]}, budget=24, **options
        )
        assert "values were not compared" in str(tuned)
        return str(tuned), [
            (each.parameters, each.status, each.cycles) for each in [*tuned.points, *tuned.best]
        ]

    with ThreadPoolExecutor(2) as pool:
        assert points(threads=1) == points() == points(executor=pool)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ([], "declares no ranges"),
        (["--vary", "shape=1,2"], "give --each"),
        (["--vary", "a"], "unknown range 'a'"),
        (["--vary", "c=1,2"], "unknown parameter 'c'"),
        (["--vary", "a=1,2", "--each", "a=3"], "both"),
        (["--vary", "a=1,2", "--budget", "0"], "--budget"),
        (["--vary", "a=1,2", "--each", "b=1,2", "--out", "y=y.npy"], "one search"),
    ],
)
def test_a_bad_call_is_refused(cli, bowl, options, reason):
    assert reason in cli("tune", bowl, *options, exit=2).stderr
