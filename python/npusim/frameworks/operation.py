"""What the frameworks' wrappers share: a kernel with named tensors, and its cycles so far."""

from __future__ import annotations

import threading
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from npusim import _core
from npusim.arrays import Array
from npusim.job import Job, Kernel
from npusim.results import Result
from npusim.running import run

# NumPy's name of a type, and a shape. A dimension of None is not known before the run.
Signature: TypeAlias = tuple[str, Sequence[int | None]]


class Operation:
    """`cycles` adds up the `calls` so far, and `last` is the latest one's result."""

    def __init__(
        self,
        kernel: Kernel,
        inputs: str | Sequence[str] = "x",
        outputs: str | Sequence[str] | Mapping[str, Any] = (),
        **options: Any,
    ) -> None:
        self._kernel = kernel
        self._inputs = [inputs] if isinstance(inputs, str) else list(inputs)
        self._outputs = [outputs] if isinstance(outputs, str) else outputs
        self._options = options | {"outputs": self._outputs}
        self._lock = threading.Lock()
        self.reset()

    def reset(self) -> None:
        self.cycles = 0
        self.calls = 0
        self.last: Result | None = None

    def _infer(self, inputs: Sequence[tuple[str, Sequence[int]]]) -> list[Signature]:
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
        with self._lock:
            self.cycles += result.cycles
            self.calls += 1
            self.last = result
        return self._listed(result.outputs)

    def _named(self, inputs: Sequence[Any]) -> dict[str, Any]:
        if len(inputs) != len(self._inputs):
            raise _core.InputError(
                f"the operation takes the inputs {', '.join(self._inputs)}, but is given"
                f" {len(inputs)}; name the kernel's with inputs=[...]"
            )
        return dict(zip(self._inputs, inputs, strict=True))

    def _listed(self, outputs: Mapping[str, Any]) -> list[Any]:
        return [outputs[name] for name in self._outputs or outputs]
