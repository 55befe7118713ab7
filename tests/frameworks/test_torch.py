"""Kernels inside real PyTorch. `make test-frameworks` installs it."""

from pathlib import Path

import torch

import npusim
from npusim.frameworks.torch import wrap

ROOT = Path(__file__).resolve().parents[2]


def noise(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(0))


def test_an_operator_works_in_a_model_and_counts_its_cycles():
    add, x = wrap("vadd", ["x", "y"], chip="ascend910b"), noise(2, 3, 16, 16)
    convolution = torch.nn.Conv2d(3, 3, 1)
    assert torch.equal(add(convolution(x), x.mT), convolution(x) + x.mT)
    alone = npusim.run("vadd", shape=x.shape, dtype="float32", chip="ascend910b")
    assert (add.calls, add.cycles) == (1, alone.cycles)


def test_a_graph_passes_pytorchs_own_checks_and_compiles():
    graph, x = wrap(ROOT / "examples/graphs/absadd_concat.toml"), noise(1, 18, 14, 14)
    torch.library.opcheck(graph.operator, ([x],))
    compiled = torch.compile(lambda x: graph(x) * 2, backend="aot_eager", fullgraph=True)
    graph.reset()
    assert torch.equal(compiled(x), torch.cat([x.abs() + 1.23] * 2) * 2)
    assert graph.calls == 1


def test_an_output_whose_size_the_run_decides():
    rpn = wrap("rpn", ["scores", "deltas", "anchors"])
    anchors = torch.tensor([[0.0, 0, 10, 10], [0, 0, 10, 11], [50, 50, 60, 60]])
    inputs = [torch.tensor([1.0, 3, 2]), torch.zeros(3, 4), anchors]
    boxes, count = rpn(*inputs)
    assert torch.equal(boxes, anchors[1:])
    assert count.tolist() == [2]
    torch.library.opcheck(rpn.operator, (inputs,), test_utils="test_faketensor")
