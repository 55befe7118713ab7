"""Times whole commands, and how time and memory grow with the job."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

NPUSIM = Path(__file__).resolve().parents[1] / "build" / "npusim"

SCALAR_STORES = """.chip ascend910b
.cores 1
.output y i32 {count}
  mov %i, 0
loop:
  mul %at, %i, {step}
  rem %at, %at, {count}
  shl %at, %at, 2
  st.i32 @y, %at, %i
  add %i, %i, 1
  blt %i, {count}, loop
"""

# Each row of 64 lanes is loaded with 56 elements, and only those are stored.
PADDED_ROWS = """.chip ascend910b
.cores 1
.input x f32 896
.output y f32 896
.buffer a ub 0 4096 {contents}
.buffer b ub 4352 4096
  mov %i, 0
loop:
  copy.f32 @a, @x, bursts=16, length=7, gap=(1, 0)
  barrier all
  vadds.f32 @b, @a, 1, repeat=16
  barrier v
  vmul.f32 @b, @b, @a, repeat=16
  barrier v
  vexp.f32 @b, @b, repeat=16
  barrier all
  copy.f32 @y, @b, bursts=16, length=7, gap=(0, 1)
  barrier all
  add %i, %i, 1
  blt %i, 20000, loop
"""


def wall(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def best(*actions: Callable[[], object], tries: int = 9) -> list[float]:
    """Takes turns, so that a busy spell of the host hits all alike."""
    return [
        min(times)
        for times in zip(*([wall(a) for a in actions] for _ in range(tries)), strict=True)
    ]


def command(*words: object) -> Callable[[], object]:
    return lambda: subprocess.run([NPUSIM, *map(str, words)], check=True, stdout=subprocess.DEVNULL)


def measure(*words: object) -> tuple[float, float, float]:
    """A run's best simulated and whole seconds, and its peak megabytes."""
    rows = []
    for _ in range(3):
        start = time.perf_counter()
        call = [str(NPUSIM), "run", *map(str, words), "--json"]
        process = subprocess.Popen(["/usr/bin/time", "-f", "%M", *call], stdout=-1, stderr=-1)
        output, peak = process.communicate()
        if process.returncode != 0:
            raise RuntimeError(f"{call} failed: {output!r}")
        simulated = json.loads(output)["host"]["simulate_seconds"]
        rows.append((simulated, time.perf_counter() - start, int(peak) / 1024))
    simulated, whole, peak_megabytes = map(min, zip(*rows, strict=True))
    return simulated, whole, peak_megabytes


def table(title: str, *columns: str) -> None:
    print(f"\n## {title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}")


def files(dtype: str) -> None:
    for name in ("x.npy", "y.npy"):
        np.save(name, np.random.default_rng(0).random(1 << 24).astype(dtype))
    ours, theirs = best(
        command(
            *[
                "run",
                "vadd",
                "--no-verify",
                "--in",
                "x=x.npy",
                "--in",
                "y=y.npy",
                "--out",
                "z=z.npy",
            ]
        ),
        lambda: np.save("w.npy", np.load("x.npy") + np.load("y.npy")),
    )
    print(
        f"| 16M {dtype} from and to `.npy` files | {ours * 1e3:.0f} ms, "
        f"{theirs / ours:.2f}x the speed of NumPy's load, add and save |"
    )


def commands() -> None:
    table("Whole commands", "job", "figure")
    (start,) = best(command("run", "vadd", "--shape", 1024), tries=50)
    print(f"| `npusim run vadd --shape 1024` | {start * 1e3:.1f} ms |")
    files("float16")
    files("float32")
    simulated, whole, _ = measure("vadd", "--chip", "ascend910b", "--shape", "8192x8192")
    print(f"| 8192x8192 float16 on 48 cores | {simulated:.3f} s; {whole:.2f} s as a command |")
    peak = measure("vadd", "--shape", 160_000_000)[2]
    print(f"| memory beyond the tensors, 160M elements | {peak - 160e6 * 6 / 2**20:.0f} MB |")
    undefined, zeros = (measure(*assembly(PADDED_ROWS.format(contents=c))) for c in ("", "zeroed"))
    print(f"| rows with undefined padding | {undefined[0] / zeros[0]:.1f}x as long as with zeros |")


def assembly(text: str) -> list[object]:
    Path("job.s").write_text(text)
    return ["job.s"]


def growth() -> None:
    table("Growth at ten times the size", "job", "size", "simulation", "command", "memory")
    jobs: list[tuple[str, int, Callable[[int], list[object]]]] = [
        ("elements", 16_000_000, lambda n: ["vadd", "--shape", n, "--no-verify"]),
        (
            "instructions on 256-byte tiles",
            1_000_000,
            lambda n: ["vadd", "--shape", n // 20 * 128, "-p", "tile=128", "--no-verify"],
        ),
        (
            "instructions that store to GM in order",
            1_000_000,
            lambda n: assembly(SCALAR_STORES.format(count=n // 6, step=1)),
        ),
        (
            "instructions that store to GM all over",
            1_000_000,
            lambda n: assembly(SCALAR_STORES.format(count=n // 6, step=1_000_003)),
        ),
        (
            "cores, with 4M elements each",
            4,
            lambda n: ["vadd", "--chip", "ascend910b", "--cores", n, "--shape", n << 22],
        ),
        (
            "assembly lines",
            100_000,
            lambda n: assembly(".buffer a ub 0 256\n" + "vdup.f16 @a, 1\nbarrier v\n" * (n // 2)),
        ),
    ]
    for name, size, words in jobs:
        small = measure(*words(size))
        large = measure(*words(10 * size))
        factors = " | ".join(
            f"{after / before:.1f}x" for before, after in zip(small, large, strict=True)
        )
        print(f"| {name} | {size:,} | {factors} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        commands()
        growth()
