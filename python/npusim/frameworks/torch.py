"""A kernel as a PyTorch custom operator."""

from __future__ import annotations

import itertools
from typing import Any

import torch

from npusim import _core
from npusim.frameworks.operation import Operation
from npusim.job import Kernel

_numbers = itertools.count(1)


class TorchOperation(Operation):
    """Call it on CPU tensors, eagerly or under `torch.compile`. It has no gradient."""

    def __init__(self, kernel: Kernel, *arguments: Any, **options: Any) -> None:
        super().__init__(kernel, *arguments, **options)
        self.operator = torch.library.custom_op(
            f"npusim::kernel_{next(_numbers)}",
            self._compute,
            mutates_args=(),
            device_types="cpu",
            schema="(Tensor[] inputs) -> Tensor[]",
        )
        self.operator.register_fake(self._describe)

    def __call__(self, *inputs: Any) -> Any:
        outputs = self.operator(list(inputs))
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def _compute(self, inputs: list[Any]) -> list[Any]:
        if any(each.dtype == torch.bfloat16 for each in inputs):
            raise _core.InputError("PyTorch gives no NumPy array of bfloat16; use float16 or 32")
        return list(map(torch.from_numpy, self._run([each.detach().numpy() for each in inputs])))

    def _describe(self, inputs: list[Any]) -> list[Any]:
        given = [
            (str(each.dtype).removeprefix("torch."), list(map(int, each.shape))) for each in inputs
        ]
        return [
            inputs[0].new_empty(
                [torch.library.get_ctx().new_dynamic_size() if n is None else n for n in shape],
                dtype=getattr(torch, dtype),
            )
            for dtype, shape in self._infer(given)
        ]


wrap = TorchOperation
