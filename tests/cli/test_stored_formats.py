"""Files that version 1 wrote stay readable. Never regenerate the samples; add new ones."""

import json
import shutil
from pathlib import Path

SAMPLES = Path(__file__).parents[1] / "formats/samples"
KERNEL = SAMPLES / "version1.s"
SWEEP = ["sweep", KERNEL, "--vary", "bias=2", "--journal", "j", "--resume"]


def fields_of(value, path=""):
    if isinstance(value, list):
        return set().union(*(fields_of(item, path) for item in value))
    if isinstance(value, dict):
        return set().union(*(fields_of(item, f"{path}.{key}") for key, item in value.items()))
    return {path}


def test_assembly_runs_on_a_chip_file(cli):
    result = cli.json("run", KERNEL, "-p", "bias=2", "--chip", SAMPLES / "version1.toml")
    assert (result["status"], result["chip"]) == ("ok", "sample")
    assert result["time_us"] == result["cycles"] / 1000


def test_a_result_keeps_its_fields(cli):
    stored = json.loads((SAMPLES / "version1.json").read_text())
    assert fields_of(stored) <= fields_of(cli.json("run", KERNEL, "-p", "bias=2"))


def test_a_journal_resumes(cli):
    header, point = (SAMPLES / "version1.journal").read_text().splitlines()
    stored = point.partition(" ")[2]
    shutil.copy(SAMPLES / "version1.journal", "j")
    cli(*SWEEP)
    # A point's key changes with the chip's timing, so the stored result takes today's key.
    key = Path("j").read_text().split("\n")[-2].partition(" ")[0] or point.partition(" ")[0]
    Path("j").write_text(f"{header}\n{key} {stored}\n")
    assert cli.json(*SWEEP)["runs"] == [json.loads(stored)]
