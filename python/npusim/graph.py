"""Graphs of operators, and plugins. See docs/graphs.md."""

from __future__ import annotations

import copy
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from npusim import _core
from npusim.job import Job, Kernel, Path, as_names, text_of


def load_plugin(path: Path) -> None:
    """Adds a shared library's operators, for the rest of the process."""
    _core.load_plugin(os.fspath(path))


@dataclass
class _Layer:
    where: tuple[str, int]
    name: str
    job: Job
    inputs: Sequence[str]
    outputs: Sequence[str]
    output_types: Sequence[str]
    traits: Mapping[str, Any]

    def native(self) -> _core.GraphNode:
        def texts(values: Mapping[str, Any]) -> list[tuple[str, str]]:
            return [(name, self.job.text_of(name, value)) for name, value in values.items()]

        return _core.GraphNode(
            *self.where,
            self.name,
            self.inputs,
            self.outputs,
            self.output_types,
            texts(self.job.parameters),
            [(name, text_of(name, value)) for name, value in self.traits.items()],
            replace(self.job, parameters={}).request(),
        )


class Graph:
    """Layers in the order that they run. `npusim.run` and the others take it as a kernel.

    A tensor is its name. The outputs are those that no layer reads, unless output() names them.
    """

    def __init__(self, name: str = "graph", chip: str = "") -> None:
        self._name, self._chip = name, chip
        self._inputs: list[tuple[str, str]] = []
        self._layers: list[_Layer] = []
        self._outputs: list[str] = []

    def input(self, name: str, dtype: Any = "", shape: int | Sequence[int] | None = None) -> str:
        """Declares an input. Its type and shape are for runs that give it no data."""
        form = text_of("dtype", dtype)
        if shape is not None:
            form = f"{form or 'float32'}:{text_of('shape', shape) or 'scalar'}"
        self._inputs.append((str(name), form))
        return name

    def add(
        self,
        operator: Kernel,
        *inputs: str | Sequence[str],
        out: str | Sequence[str] = (),
        name: str = "",
        entry: str = "",
        include: Sequence[Path] = (),
        output_types: Sequence[str] = (),
        traits: Mapping[str, Any] | None = None,
        **parameters: Any,
    ) -> Any:
        """Adds a layer. Returns its output's name, or their tuple if `out` is a list."""
        caller = sys._getframe(1)
        outputs = as_names("out", out) or [f"t{len(self._layers) + 1}"]
        options = {"entry": entry, "include": include, "parameters": parameters}
        self._layers.append(
            _Layer(
                (caller.f_code.co_filename, caller.f_lineno),
                str(name),
                Job.of(operator, None, options),
                as_names("a layer's inputs", inputs),
                outputs,
                as_names("output_types", output_types),
                dict(traits or {}),
            )
        )
        tensors = tuple(output.rpartition("=")[2] for output in outputs)
        return tensors if out and not isinstance(out, str) else tensors[0]

    def output(self, *tensors: str | Sequence[str]) -> None:
        self._outputs += as_names("the outputs", tensors)

    def with_paths(self, moved: Callable[[Any], Any]) -> Graph:
        graph = copy.copy(self)
        graph._chip = moved(self._chip)
        graph._layers = [replace(each, job=each.job.with_paths(moved)) for each in self._layers]
        return graph

    def set_as_kernel(self, request: _core.Request) -> None:
        layers = [layer.native() for layer in self._layers]
        request.set_graph(self._name, self._chip, self._inputs, layers, self._outputs)
