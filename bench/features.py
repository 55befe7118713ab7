"""Times each feature through the command and through Python, on a small and a large job."""

import contextlib
import io
import os
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from commands import NPUSIM, best, table, wall

import npusim

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
PROMPT = ["break 38", "continue", "print out[0:4]", "delete", "continue"]
# The words of a command, and the same job as a call.
Job = tuple[list[str], Callable[[], object]]


def job(verb: str, kernel: str, shape: str, options: str = "", **keywords: Any) -> Job:
    """`options` say to the command what `keywords` say to Python. Any others are parameters."""
    kernel = str(EXAMPLES / kernel) if "/" in kernel else kernel
    words = [verb, kernel, "--shape", shape, *options.split()]
    words += [f"-p{name}={value}" for name, value in keywords.items() if name not in options]
    return words, lambda: getattr(npusim, verb)(kernel, shape=shape, **keywords)


def by_rows(verb: str, kernel: str, shape: str, options: str = "", **keywords: Any) -> Job:
    rows, width = shape.split("x")
    return job(verb, kernel, shape, options, rows=rows, width=width, **keywords)


def host_program(length: str) -> Job:
    file = str(EXAMPLES / "host/standardise.asc")
    return ["exec", file, "--", length], lambda: npusim.exec(file, [length])


def debugger(shape: str) -> Job:
    words, start = by_rows("debug", "wrong/softmax.cpp", shape)

    def session() -> None:
        started: Any = start()
        for line in PROMPT:
            started.execute(line)

    return words, session


def tuner(shape: str) -> Job:
    options = "--vary tile=1..20 --vary buffers=1,2 --budget 20"
    vary = {"tile": range(1, 21), "buffers": [1, 2]}
    return by_rows("tune", "tuning/rms_norm.cpp", shape, options, vary=vary, budget=20)


def tensor_files(length: str) -> Job:
    x = np.ones(int(length), np.float16)
    np.savez("x.npz", x=x)
    subprocess.check_output(
        [NPUSIM, "run", "vadd", "--shape", length, "--out", "z=y.safetensors:y"]
    )
    words = ["run", "vadd", "--no-verify", "--in", "x=x.npz", "--in", "y=y.safetensors"]
    return words, lambda: npusim.run("vadd", {"x": "x.npz", "y": "y.safetensors"}, verify=False)


def matrices(kernel: str, shape: str) -> Job:
    return job(
        "run", kernel, shape, "--chip ascend910b --no-verify", chip="ascend910b", verify=False
    )


FEATURES: list[tuple[str, str, str, Callable[[str], Job]]] = [
    ("Ascend C add", "4096", "16777216", lambda n: job("run", "ascend-c/add.cpp", n, n=n)),
    ("operator project", "4096", "16777216", lambda n: job("run", "ascend-c/soft_sign", n)),
    ("`exec`", "32768", "4194304", host_program),
    (
        "`explain` of a softmax",
        "8x64",
        "4096x4096",
        lambda n: by_rows("explain", "wrong/softmax.cpp", n, "--element y[7,3]", element="y[7,3]"),
    ),
    ("`debug`: break, print, run on", "8x64", "4096x4096", debugger),
    (
        "`--advise` on an RMSNorm",
        "96x512",
        "32768x512",
        lambda n: by_rows("run", "tuning/rms_norm_slow.cpp", n, "--advise", advise=True),
    ),
    ("`tune`, 20 points", "96x512", "32768x512", tuner),
    ("`vadd` from `.npz` and `.safetensors`", "4096", "16777216", tensor_files),
    ("`matmul`", "64", "2048", lambda n: matrices("matmul", n)),
    ("`attention`", "1x128x64", "8x2048x128", lambda n: matrices("attention", n)),
]


def command(words: list[str]) -> Callable[[], object]:
    typed = "\n".join(PROMPT).encode()
    return lambda: subprocess.run([NPUSIM, *words], input=typed, capture_output=True, check=True)


def main() -> None:
    table(
        "Features",
        "feature",
        "first",
        *["small", "command", "Python"],
        *["large", "command", "Python"],
    )
    for name, small, large, make in FEATURES:
        os.environ["XDG_CACHE_HOME"] = tempfile.mkdtemp(dir=os.getcwd())
        cells = [name, f"{wall(command(make(small)[0])) * 1e3:,.0f}"]
        for size in (small, large):
            words, call = make(size)
            with contextlib.redirect_stdout(io.StringIO()):
                seconds = best(command(words), call, tries=3)
            cells += [size, *(f"{each * 1e3:,.1f}" for each in seconds)]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
