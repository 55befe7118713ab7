"""What the frameworks' wrappers share: a kernel with named tensors, and its cycles so far."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from npusim import _core
from npusim.arrays import Array
from npusim.job import Job, Kernel
from npusim.results import Result
from npusim.running import run

# NumPy's name of a type, and a shape. A dimension of None is not known before the run.
Signature: TypeAlias = tuple[str, Sequence[int | None]]
Given: TypeAlias = Sequence[tuple[str, Sequence[int]]]

NO_GRADIENT = "this npusim operation has no gradient; give wrap() a `backward`"
# Not one for each operation, which could then be neither copied nor saved.
_counting = threading.Lock()


class Operation:
    """`cycles` adds up the `calls` so far, and `last` is the latest one's result.

    `backward` takes the inputs and then the outputs' gradients, and returns the inputs'.
    """

    def __init__(
        self,
        kernel: Kernel,
        inputs: str | Sequence[str] = "x",
        outputs: str | Sequence[str] | Mapping[str, Any] = (),
        backward: Callable[..., Any] | None = None,
        **options: Any,
    ) -> None:
        self._kernel = kernel
        self._inputs = [inputs] if isinstance(inputs, str) else list(inputs)
        self._outputs = [outputs] if isinstance(outputs, str) else outputs
        self._backward = backward
        self._options = options | {"outputs": self._outputs}
        self.reset()

    def reset(self) -> None:
        self.cycles = 0
        self.calls = 0
        self.last: Result | None = None

    def _gradients(self, inputs: Sequence[Any], output_gradients: Sequence[Any]) -> list[Any]:
        if self._backward is None:
            raise NotImplementedError(NO_GRADIENT)
        returned = self._backward(*inputs, *output_gradients)
        gradients = list(returned) if isinstance(returned, (tuple, list)) else [returned]
        if len(gradients) != len(inputs):
            raise _core.InputError(
                f"`backward` must give a gradient for each of the {len(inputs)} inputs, not"
                f" {len(gradients)}"
            )
        return gradients

    def _infer(self, inputs: Given) -> list[Signature]:
        """A bool runs as uint8. An output is bool again if its type follows that input's."""
        signatures = self._lower(inputs)
        if all(dtype != "bool" for dtype, _ in inputs):
            return signatures
        try:
            signed = self._lower([("int8" if t == "bool" else t, shape) for t, shape in inputs])
        except _core.InputError:
            return signatures
        return [
            ("bool" if (dtype, other) == ("uint8", "int8") else dtype, shape)
            for (dtype, shape), (other, _) in zip(signatures, signed, strict=True)
        ]

    def _lower(self, inputs: Given) -> list[Signature]:
        # Nothing touches these, so they take no memory.
        empty = self._named([np.empty(shape, dtype) for dtype, shape in inputs])
        request = Job.of(self._kernel, empty, self._options).request()
        inferred = {
            output.name: (output.dtype, [None if size < 0 else size for size in output.shape or ()])
            for output in _core.infer_outputs(request)
        }
        return self._listed(inferred)

    def _run(self, inputs: Sequence[Array]) -> list[Array]:
        result = run(self._kernel, self._named(inputs), **self._options)
        with _counting:
            self.cycles += result.cycles
            self.calls += 1
            self.last = result
        outputs = self._listed(result.outputs)
        if any(each.dtype == bool for each in inputs):
            signatures = self._infer([(each.dtype.name, each.shape) for each in inputs])
            for position, (dtype, _) in enumerate(signatures):
                outputs[position] = outputs[position].astype(dtype, copy=False)
        return outputs

    def _named(self, inputs: Sequence[Any]) -> dict[str, Any]:
        if len(inputs) != len(self._inputs):
            raise _core.InputError(
                f"the operation takes the inputs {', '.join(self._inputs)}, but is given"
                f" {len(inputs)}; name the kernel's with inputs=[...]"
            )
        return dict(zip(self._inputs, inputs, strict=True))

    def _listed(self, outputs: Mapping[str, Any]) -> list[Any]:
        return [outputs[name] for name in self._outputs or outputs]
