"""A kernel as a PyTorch custom operator."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from typing import Any

import torch

from npusim import _core
from npusim.frameworks.operation import Operation, Signature
from npusim.job import Kernel

_numbers = itertools.count(1)
# A symbolic size is raised by the first to find each output's slope, and by the second to check it.
_STEPS = (1, 1031)


class TorchOperation(Operation):
    """Call it on CPU tensors, eagerly or under `torch.compile`."""

    def __init__(self, kernel: Kernel, *arguments: Any, **options: Any) -> None:
        super().__init__(kernel, *arguments, **options)
        self._register()

    def __call__(self, *inputs: Any) -> Any:
        outputs = self.operator(list(inputs))
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"operator": None, "last": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._register()

    def _register(self) -> None:
        self.operator = torch.library.custom_op(
            f"npusim::kernel_{next(_numbers)}",
            self._compute,
            mutates_args=(),
            device_types="cpu",
            schema="(Tensor[] inputs) -> Tensor[]",
        )
        self.operator.register_fake(self._describe)
        self.operator.register_autograd(
            lambda ctx, gradients: self._gradients(ctx.saved_tensors, gradients),
            setup_context=lambda ctx, inputs, output: ctx.save_for_backward(*inputs[0]),
        )

    def _compute(self, inputs: list[Any]) -> list[Any]:
        if any(each.dtype == torch.bfloat16 for each in inputs):
            raise _core.InputError("PyTorch gives no NumPy array of bfloat16; use float16 or 32")
        return list(map(torch.from_numpy, self._run([each.detach().numpy() for each in inputs])))

    def _describe(self, inputs: list[Any]) -> list[Any]:
        try:
            signatures = self._infer_symbolic(inputs)
        except _core.InputError:
            # int() makes PyTorch compile for these sizes alone.
            signatures = self._infer([(_type_of(t), list(map(int, t.shape))) for t in inputs])
        return [
            inputs[0].new_empty(
                [torch.library.get_ctx().new_dynamic_size() if n is None else n for n in shape],
                dtype=getattr(torch, dtype),
            )
            for dtype, shape in signatures
        ]

    def _infer_symbolic(self, inputs: list[Any]) -> list[Signature]:
        """An output's dimension is linear in the inputs' symbolic sizes, or left to the run."""
        sizes = [size for each in inputs for size in each.shape if not isinstance(size, int)]
        symbols = {str(size): size for size in sizes}
        if any(size.node.hint is None for size in sizes):
            raise _core.InputError("an input's size is not known before the run")

        def infer(raised: Mapping[str, int]) -> list[Signature]:
            def tried(size: Any) -> int:
                return (
                    size
                    if isinstance(size, int)
                    else int(size.node.hint) + raised.get(str(size), 0)
                )

            return self._infer([(_type_of(t), list(map(tried, t.shape))) for t in inputs])

        base = infer({})
        if not symbols:
            return base
        near = {name: infer({name: _STEPS[0]}) for name in symbols}
        far = infer(dict.fromkeys(symbols, _STEPS[1]))

        def dimension(output: int, axis: int) -> Any:
            size, moved = base[output][1][axis], [each[output][1][axis] for each in near.values()]
            if size is None:
                return None
            slopes = [(each or 0) - size for each in moved]
            if size + sum(slopes) * _STEPS[1] != far[output][1][axis]:
                return None
            return size + sum(
                slope * (symbol - symbol.node.hint)
                for slope, symbol in zip(slopes, symbols.values(), strict=True)
                if slope
            )

        return [
            (dtype, [dimension(output, axis) for axis in range(len(shape))])
            for output, (dtype, shape) in enumerate(base)
        ]


def _type_of(tensor: Any) -> str:
    return str(tensor.dtype).removeprefix("torch.")


wrap = TorchOperation
