"""The kernel in examples/builder, built against an installed npusim."""

import subprocess

import pytest


def run(*command, exit=0):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    assert done.returncode == exit, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.mark.unsanitized
def test_a_kernel_builds_and_runs_outside_the_tree(cli):
    prefix = cli.folder / "installed"
    run("cmake", "--install", cli.path.parent, "--prefix", prefix)
    run("cmake", "-S", cli.root / "examples/builder", "-B", "out", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", "out")
    for chip in ("ascend310", "mlu270", "bm1684x"):
        for tiling in ("static", "dynamic", "scalar"):
            shown = run("out/scale_add", f"chip={chip}", f"tiling={tiling}", "a=0.3")
            assert "the reference" in shown
    assert "the valid range" in run("out/scale_add", "tile=9999999", exit=2)
