"""Kernels inside real PyTorch. `make test-frameworks` installs it."""

import copy
import io
from pathlib import Path

import pytest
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


def test_a_gradient_needs_a_backward():
    x = noise(4, 64).requires_grad_()
    with pytest.raises(NotImplementedError, match="backward"):
        wrap("relu")(x).sum().backward()
    relu = wrap("relu", backward=lambda x, gradient: gradient * (x > 0))
    (3 * relu(x)).sum().backward()
    assert torch.equal(x.grad, 3.0 * (x > 0))


def test_bool_stays_bool():
    x = noise(4, 64) > 0
    reverse = wrap("reverse", axes=[0])
    assert reverse(x).dtype == torch.bool
    assert torch.equal(torch.compile(reverse, backend="aot_eager", fullgraph=True)(x), x.flip(0))


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.relu = wrap("relu")

    def forward(self, x):
        return self.relu(x) + 1


def test_a_model_can_be_copied_and_saved():
    model, x, file = Model(), noise(2, 64), io.BytesIO()
    torch.save(model, file)
    for other in (
        copy.deepcopy(model),
        torch.load(io.BytesIO(file.getvalue()), weights_only=False),
    ):
        assert torch.equal(other(x), x.relu() + 1)
        assert (other.relu.calls, model.relu.calls) == (1, 0)


def test_a_symbolic_batch_stays_symbolic():
    batch = {0: torch.export.Dim("batch")}
    exported = torch.export.export(Model(), (noise(4, 64),), dynamic_shapes=(batch,)).module()
    assert torch.equal(exported(noise(9, 64)), noise(9, 64).relu() + 1)
