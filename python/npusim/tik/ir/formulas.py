"""Tensors that are given by a formula for each element, as call_module's functions make them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from npusim.tik.ir import dtypes
from npusim.tik.ir.expr import Expr, Integer, Operand, as_integer, as_operand, node, simplified
from npusim.tik.ir.source import TikError


class Extent(int):
    """A constant dimension, whose number TVM keeps in `value`."""

    @property
    def value(self) -> int:
        return int(self)


def extents(shape: Sequence[Integer]) -> list[Integer]:
    dims = (simplified(as_integer(dim)) for dim in shape)
    return [Extent(dim) if isinstance(dim, int) else dim for dim in dims]


class Axis(Expr):
    """An index in a formula."""

    __slots__ = ("extent",)

    def __init__(self, extent: Integer) -> None:
        self.dtype = self.operand_type = "int64"
        self.operator, self.operands, self.extent = "axis", (), extent


def _arithmetic(mnemonic: str, is_reflected: bool = False) -> Callable[[Term, Any], Term]:
    def apply(self: Term, other: Term | Operand) -> Term:
        sides = self, as_term(other, self.dtype)
        return Apply(self.dtype, mnemonic, sides[::-1] if is_reflected else sides)

    return apply


@dataclass(eq=False)
class Term:
    dtype: str

    __array_ufunc__ = None
    __add__ = __radd__ = _arithmetic("vadd")
    __mul__ = __rmul__ = _arithmetic("vmul")
    __sub__, __rsub__ = _arithmetic("vsub"), _arithmetic("vsub", True)
    __truediv__, __rtruediv__ = _arithmetic("vdiv"), _arithmetic("vdiv", True)

    def __neg__(self) -> Term:
        return self * -1

    def astype(self, dtype: str) -> Term:
        dtype = dtypes.checked(dtype)
        return self if dtype == self.dtype else Apply(dtype, "vconv", (self,))

    def reads(self) -> Iterator[Stage]:
        for part in getattr(self, "parts", ()):
            yield from part.reads()


@dataclass(eq=False)
class Constant(Term):
    value: Operand


@dataclass(eq=False)
class Read(Term):
    stage: Stage
    indices: tuple[Integer, ...]

    def reads(self) -> Iterator[Stage]:
        yield self.stage


@dataclass(eq=False)
class Apply(Term):
    mnemonic: str
    parts: tuple[Term, ...]


@dataclass(eq=False)
class Select(Term):
    condition: Operand
    parts: tuple[Term, Term]


@dataclass(eq=False)
class Sum(Term):
    axes: list[Axis]
    parts: tuple[Term]


@dataclass(eq=False)
class Stage:
    """A tensor, which is also its own operation. An input has no formula."""

    shape: list[Integer]
    dtype: str
    name: str
    tag: str = ""
    axis: list[Axis] = field(default_factory=list)
    formula: Term | None = field(default=None, repr=False)

    @property
    def op(self) -> Stage:
        return self

    @property
    def reduce_axis(self) -> list[Axis]:
        return self.formula.axes if isinstance(self.formula, Sum) else []

    @property
    def input_tensors(self) -> list[Stage]:
        return list(dict.fromkeys(self.formula.reads())) if self.formula else []

    def ancestors(self) -> set[Stage]:
        found, unseen = set[Stage](), [self]
        while unseen:
            new = set(unseen.pop().input_tensors) - found
            found |= new
            unseen += new
        return found

    def __call__(self, *indices: Integer) -> Term:
        if len(indices) != len(self.shape):
            raise TikError(f"{self.name} has {len(self.shape)} dimensions, not {len(indices)}")
        return Read(self.dtype, self, tuple(map(as_integer, indices)))

    def __getitem__(self, indices: Integer | tuple[Integer, ...]) -> Term:
        return self(*indices) if isinstance(indices, tuple) else self(indices)


def as_term(value: Term | Operand, dtype: str) -> Term:
    """A number takes the type; a term must have it."""
    if isinstance(value, Constant):
        value = value.value
    if not isinstance(value, Term):
        if {*axes_in(value)}:
            raise TikError("npusim lacks formulas that take an index as a value")
        if isinstance(value, float) and dtype not in dtypes.FLOATS and not value.is_integer():
            raise TikError(f"{value} is no {dtype}; convert the tensor with astype first")
        return Constant(dtype, as_operand(value))
    if value.dtype != dtype:
        raise TikError(f"the operands must have one dtype, but have {dtype}, {value.dtype}")
    return value


def substituted(value: Any, indices: dict[Axis, Integer]) -> Any:
    """An index or a condition, with these values for its axes."""
    if isinstance(value, Axis):
        return indices.get(value, value)
    if not isinstance(value, Expr) or not value.operands:
        return value
    operands = (substituted(operand, indices) for operand in value.operands)
    return node(value.operator, value.operand_type, *operands)


def axes_in(value: Operand) -> Iterator[Axis]:
    if isinstance(value, Axis):
        yield value
    elif isinstance(value, Expr):
        for part in value.operands:
            yield from axes_in(part)
