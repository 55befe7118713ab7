"""The arguments that run, lower, compare, sweep and tune share, and the request made from them."""

from __future__ import annotations

import numbers
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from itertools import compress
from operator import attrgetter, is_not
from typing import Any, Protocol, TypeAlias

import numpy as np

from npusim import _core
from npusim.arrays import tensor_source
from npusim.cells import is_source_text, source
from npusim.expectation import Expectation


class _Graph(Protocol):
    def set_as_kernel(self, request: _core.Request) -> None: ...


Path: TypeAlias = "str | os.PathLike[str]"
Kernel: TypeAlias = "Path | Sequence[Path] | _core._Kernel | _Graph | Callable[..., object]"

# Request.set() reads these itself; every other name belongs to the kernel.
_OWN_NAMES = ("chip", "cores", "shape", "dtype", "seed")


@dataclass
class Job:
    """docs/python.md describes each field."""

    kernel: Kernel
    inputs: Mapping[str, Any] = field(default_factory=dict)
    outputs: Mapping[str, Any] | Sequence[str] = ()
    expect: Mapping[str, Any] = field(default_factory=dict)
    alias: Mapping[str, str] = field(default_factory=dict)
    parameters: Mapping[str, Any] = field(default_factory=dict)
    entry: str = ""
    include: Sequence[str] = ()
    threads: int = 0
    verify: bool = True
    timing_only: bool = False
    rtol: float = 0.0
    atol: float = 0.0
    strict: bool = False
    allow: Sequence[str] = ()
    limit: int | None = None
    dumps: Sequence[str] = ()
    record: bool = False
    trace: Path = ""
    report: Path = ""
    advise: bool = False
    max_cycles: int | None = None
    baseline: Path = ""
    update_baseline: bool = False
    # The part of `expect` that is functions.
    expectation: Expectation | None = None

    @classmethod
    def of(
        cls, kernel: Kernel, inputs: Mapping[str, Any] | None, options: Mapping[str, Any]
    ) -> Job:
        """A keyword that is no field is a parameter, as is an input that is one number."""
        _require_names("inputs", inputs)
        if callable(options.get("expect")):
            options = {**options, "expect": {"": options["expect"]}}
        own: dict[str, Any] = {}
        parameters: dict[str, Any] = {}
        for name, value in options.items():
            if name in ("expect", "alias", "parameters"):
                _require_names(name, value)
            if value is not None:
                is_list = name in _LISTS and not isinstance(value, Mapping)
                (own if name in _FIELDS else parameters)[name] = (
                    as_names(name, value) if is_list else value
                )
        parameters = {**own.pop("parameters", {}), **parameters}
        if (expect := own.get("expect")) and (
            functions := {name: value for name, value in expect.items() if callable(value)}
        ):
            own["expect"] = {name: value for name, value in expect.items() if name not in functions}
            own["expectation"] = Expectation(functions)
        if is_source_text(kernel):
            kernel = source(str(kernel))
            if kernel.suffix not in (".s", ".py"):
                own["include"] = [*own.get("include", ()), "."]
        tensors: dict[str, Any] = {}
        for name, value in (inputs or {}).items():
            is_number = not isinstance(value, np.ndarray) and isinstance(value, numbers.Real)
            (parameters if is_number else tensors)[name] = value
        return cls(kernel, tensors, parameters=parameters, **own)

    @property
    def files(self) -> list[str]:
        """The kernel's files, or its built-in name; none if it is an object."""
        is_named = isinstance(self.kernel, (str, os.PathLike, Sequence))
        return as_names("the kernel", self.kernel) if is_named else []

    @property
    def is_operator(self) -> bool:
        """Whether the kernel is Python that has yet to be traced."""
        files = self.files
        return files[0].lower().endswith(".py") if files else callable(self.kernel)

    def with_paths(self, moved: Callable[[Any], Any]) -> Job:
        """The same job with its files elsewhere. `moved` gets whatever may be a path."""
        kernel: Any = [moved(file) for file in self.files] or self.kernel
        chip = {"chip": moved(self.parameters["chip"])} if "chip" in self.parameters else {}
        return replace(
            self,
            kernel=kernel.with_paths(moved) if hasattr(kernel, "with_paths") else kernel,
            inputs={name: moved(value) for name, value in self.inputs.items()},
            expect={name: moved(value) for name, value in self.expect.items()},
            include=[moved(folder) for folder in self.include],
            parameters={**self.parameters, **chip},
        )

    def request(self, with_kernel: bool = True) -> _core.Request:
        request = _core.Request()
        if with_kernel:
            self._set_kernel(request)
        for name, value in self.parameters.items():
            request.set(name, self.text_of(name, value))
        for name, value in self.inputs.items():
            request.set_input(name, tensor_source(name, value))
        for name in self.outputs:
            like = self.outputs[name] if isinstance(self.outputs, Mapping) else None
            request.declare_output(name, *_type_and_shape(name, like))
        for name, value in self.expect.items():
            request.set_expected(name, tensor_source(name, value))
        if self.expectation:
            request.set_expectation(self.expectation)
            for name in self.expectation.functions:
                if name and name not in self.outputs:
                    request.declare_output(name, None, None)
        is_given = map(is_not, _option_values(self), _DEFAULTS)
        for keyword, option, default in compress(_OPTIONS, is_given):
            for value in _words(keyword, getattr(self, keyword), default):
                try:
                    request.set_option(option, value)
                except _core.InputError as error:
                    raise _core.InputError(f"{keyword}: {error}") from None
        request.record = self.record
        return request

    def text_of(self, name: str, value: object) -> str:
        return text_of(name, value, as_literal=self.is_operator and name not in _OWN_NAMES)

    def _set_kernel(self, request: _core.Request) -> None:
        if hasattr(self.kernel, "BuildCCE"):
            request.set_kernel(self.kernel)  # type: ignore[arg-type]
        elif self.is_operator:
            from npusim.vendor.operators import Operator  # noqa: PLC0415 (most runs need no TIK)

            function = self.kernel if callable(self.kernel) else self.files[0]
            request.set_kernel(Operator(function, self.entry))
        elif files := self.files:
            request.set_files(files)
        elif hasattr(self.kernel, "set_as_kernel"):
            self.kernel.set_as_kernel(request)
        else:
            raise _core.InputError(
                "a kernel is a built-in name, a file, a Graph, a built Tik object or a function"
                f" that builds one, not {self.kernel!r}"
            )


_FIELDS = frozenset(each.name for each in fields(Job))
_LISTS = ("outputs", "include", "allow", "dumps")
_RENAMED = {"include": "-I", "verify": "no-verify", "limit": "instruction-limit", "dumps": "dump"}
_NO_OPTIONS = ("kernel", "inputs", "outputs", "expect", "parameters", "record", "expectation")
# Each keyword that is an option of the command, with that option and its default.
_OPTIONS = [
    (each.name, _RENAMED.get(each.name, each.name.replace("_", "-")), each.default)
    for each in fields(Job)
    if each.name not in _NO_OPTIONS
]
_DEFAULTS = [default for *_, default in _OPTIONS]
_option_values = attrgetter(*(keyword for keyword, *_ in _OPTIONS))


def _words(keyword: str, value: Any, default: object) -> list[str]:
    """The values that the command's option would be given."""
    if keyword == "alias":
        return [f"{output}={source}" for output, source in value.items()]
    if isinstance(default, bool):
        return [""] if bool(value) != default else []
    if default == () or keyword in ("trace", "report", "baseline"):
        return as_names(keyword, value) if value != default else []
    return [str(value)]


def text_of(name: str, value: object, as_literal: bool = False) -> str:
    """A parameter as the command line would spell it, or else as Python does."""
    if isinstance(value, (str, os.PathLike)):
        return str(os.fspath(value))
    if name == "dtype":
        return _type_name(value)
    if isinstance(value, (np.ndarray, np.generic)):
        value = value.tolist()
    if as_literal:
        return repr(value)
    if isinstance(value, Iterable):
        return ("x" if name == "shape" else ",").join(text_of(name, item) for item in value)
    if isinstance(value, bool):
        return str(value).lower() if name.startswith("chip.") else str(int(value))
    return str(value)


def as_names(what: str, value: object) -> list[str]:
    """One name or path, or lists of them."""
    if isinstance(value, (str, bytes, os.PathLike)):
        return [os.fsdecode(value)]
    if isinstance(value, Iterable) and not isinstance(value, np.ndarray):
        return [name for item in value for name in as_names(what, item)]
    raise _core.InputError(
        f"{what}: expected a name or a list of names, not {type(value).__name__}"
    )


def _require_names(what: str, values: object) -> None:
    if values is not None and not (
        isinstance(values, (dict, Mapping)) and all(isinstance(name, str) for name in values)
    ):
        raise _core.InputError(f"{what} must map names to values, as in {{'x': x}}")


def _type_and_shape(name: str, like: Any) -> tuple[str | None, list[int] | None]:
    """Reads an array to be like, a (dtype, shape) pair, a shape, or None."""
    if like is None:
        return None, None
    if isinstance(like, np.ndarray):
        return like.dtype.name, list(like.shape)
    items = list(like) if isinstance(like, (list, tuple)) else [like]
    if all(isinstance(item, numbers.Integral) for item in items):
        return None, list(map(int, items))
    if len(items) != 2:
        raise _core.InputError(f"output {name!r}: give a shape or (dtype, shape), not {like!r}")
    dtype, shape = items
    return _type_name(dtype), _type_and_shape(name, shape)[1]


def _type_name(dtype: Any) -> str:
    try:
        return dtype if isinstance(dtype, str) else str(np.dtype(dtype).name)
    except TypeError:
        raise _core.InputError(f"{dtype!r} is not a data type") from None
