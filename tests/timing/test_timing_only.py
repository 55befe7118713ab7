"""`--timing-only` gives the cycles of a whole run, and says that it checked no values."""

from pathlib import Path

import numpy as np
import pytest

import npusim

KERNELS = [
    "vadd --shape 70001 --chip ascend910b -p tiling=dynamic",
    "vadd --shape 3000 -p tiling=scalar -p inplace=1",
    "reverse --shape 37x130 --chip mlu270",
    "absadd --shape 2x5x30x31 --chip bm1684x",
    "rpn",
    "matmul --tensor a=float16:200x300 --tensor b=float16:300x520 --chip ascend910b",
    "attention --shape 2x200x64 --chip ascend910b",
    "{root}/examples/graphs/absadd_concat.toml",
    "{root}/examples/tik/softmax.py --shape 8x1008",
]


def timing_of(result):
    return result["cycles"], result["cores"], result["instructions"]


@pytest.mark.parametrize("command", KERNELS)
def test_the_cycles_are_those_of_a_whole_run(cli, command):
    arguments = ("run", *command.format(root=cli.root).split())
    quick = cli.json(*arguments, "--timing-only")
    assert timing_of(quick) == timing_of(cli.json(*arguments))
    assert quick["timing_only"] and quick["checks"] == []


@pytest.mark.parametrize("blocks", [1, 256])
def test_values_that_decide_a_branch_are_computed(cli, blocks):
    """The turns of a loop come from an in-out tensor, through a short or a long copy."""
    Path("k.s").write_text(f"""
.cores 1
.inout n i32 2048
.buffer tile ub 0 8192
  ld.i32 %first, @n, 0
  add %first, %first, 100
  st.i32 @n, 0, %first
  dcache_flush_all
  barrier all
  copy.i32 @tile, @n, length={blocks}
  barrier all
  vadd.i32 @tile, @tile, @tile, mask=8
  barrier all
  ld.i32 %turns, @tile, 0
again:
  sub %turns, %turns, 1
  blt 0, %turns, again
""")
    np.save("n.npy", np.full(2048, 50, np.int32))
    arguments = ("run", "k.s", "--in", "n=n.npy")
    quick = cli.json(*arguments, "--timing-only", "--trace", "quick.csv")
    assert timing_of(quick) == timing_of(cli.json(*arguments, "--trace", "whole.csv"))
    assert quick["instructions"]["scalar"] // 100 == 2 * 2 * (50 + 100) // 100
    assert Path("quick.csv").read_text() == Path("whole.csv").read_text()


def test_it_says_what_it_did_not_check_and_writes_no_values(cli):
    assert "were not checked" in cli("run", "vadd", "--timing-only").stdout
    refusal = cli("run", "vadd", "--timing-only", "--out", "z=z.npy", exit=2).stderr
    assert "computes no values" in refusal and not Path("z.npy").exists()
    quick = npusim.run("vadd", timing_only=True)
    assert quick.cycles == npusim.run("vadd").cycles and not quick.outputs


@pytest.mark.parametrize(
    "case, kind", [("deadlock-loop", "deadlock"), ("bounds-local", "out-of-bounds")]
)
def test_faults_that_need_no_values_are_still_found(cli, case, kind):
    result = cli.json("run", cli.root / f"tests/findings/faulty/{case}.s", "--timing-only", exit=1)
    assert kind in [finding["kind"] for finding in result["findings"]]
