"""What the Python package adds to a run, and how TIK's tracing grows. Prints best times."""

import json
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np

import npusim
from npusim import tik

COMMAND = Path(__file__).resolve().parents[1] / "build" / "npusim"
LARGE = 1 << 25


def best_seconds(action: Callable[[], object], runs: int) -> float:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return min(times)


def unrolled(calls: int) -> tik.Tik:
    kernel = tik.Tik()
    x, y = (kernel.Tensor("float16", (calls // 4, 128), tik.scope_gm, name) for name in "xy")
    tiles = kernel.Tensor("float16", (64, 128), tik.scope_ubuf, "tiles")
    for row in range(calls // 4):
        tile = tiles[row % 64, :]
        kernel.data_move(tile, x[row, :], 0, 1, 8, 0, 0)
        kernel.vec_add(128, tile, tile, tile, 1, 8, 8, 8)
        kernel.vec_muls(128, tile, tile, 3.0, 1, 8, 8)
        kernel.data_move(y[row, :], tile, 0, 1, 8, 0, 0)
    return kernel.BuildCCE("unrolled", [x], [y])


def build_and_lower(calls: int) -> float:
    npusim.lower(unrolled(4))
    return best_seconds(lambda: npusim.lower(unrolled(calls)), 1)


def seconds_a_call(calls: int) -> float:
    """Each run has a new process, so that a small kernel cannot reuse the last one's memory."""
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        return min(pool.map(build_and_lower, [calls] * 3)) / calls


def command_seconds() -> float:
    arguments = ["run", "vadd", "--shape", str(LARGE), "--no-verify", "--json"]
    report = json.loads(subprocess.check_output([COMMAND, *arguments]))
    return float(report["host"]["simulate_seconds"])


def main() -> None:
    tiny, large = np.ones(128, "float16"), np.ones(LARGE, "float16")
    for name, kernel, names in (("vadd", "vadd", "xy"), ("a Tik object", unrolled(4), "x")):
        seconds = best_seconds(partial(npusim.run, kernel, dict.fromkeys(names, tiny)), 1000)
        print(f"tiny call, {name}: {seconds * 1e6:.0f} us")

    run = partial(npusim.run, "vadd", {"x": large, "y": large.copy()}, verify=False)
    pairs = [(run().data["host"]["simulate_seconds"], command_seconds()) for _ in range(20)]
    ours, theirs = map(min, zip(*pairs, strict=True))
    print(f"large vadd, simulation: {ours * 1e3:.1f} ms, {ours / theirs:.2f} times the command's")
    print(f"large vadd, whole call: {best_seconds(run, 9) * 1e3:.1f} ms")

    costs = {calls: seconds_a_call(calls) for calls in (10_000, 100_000, 300_000)}
    for calls, cost in costs.items():
        print(
            f"{calls:,} TIK calls, built and lowered: {cost * calls:.2f} s, {cost * 1e6:.1f} us a"
            f" call, {cost / costs[10_000]:.2f} times the first"
        )


if __name__ == "__main__":
    main()
