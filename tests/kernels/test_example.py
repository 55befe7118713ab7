"""The kernel in examples/builder, built against an installed npusim."""

import subprocess

import manual
import pytest


def run(*command, exit=0):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    assert done.returncode == exit, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.mark.unsanitized
def test_a_kernel_builds_and_runs_outside_the_tree(cli):
    manual.follow("writing-kernels.md", cli.folder, cli.path)
    for chip in ("ascend310", "mlu270", "bm1684x"):
        for tiling in ("static", "dynamic", "scalar"):
            shown = run("build-example/scale_add", f"chip={chip}", f"tiling={tiling}", "a=0.3")
            assert "the reference" in shown
    assert "the valid range" in run("build-example/scale_add", "tile=9999999", exit=2)
