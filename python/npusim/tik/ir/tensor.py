"""Tensors. Indexing gives a view; as an operand, a view is an address and a type."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from npusim.tik.ir import dtypes
from npusim.tik.ir.block import Block, Statement
from npusim.tik.ir.expr import (
    Expr,
    Integer,
    Operand,
    Value,
    as_integer,
    as_operand,
    is_operand,
    node,
    simplified,
)
from npusim.tik.ir.source import Place, TikError

SCOPE_GM = "global"
SCOPE_UB = "local.UB"
SCOPE_L1 = "local.L1"
SCOPE_L0A = "local.L0A"
SCOPE_L0B = "local.L0B"
SCOPE_L0C = "local.L0C"
# The results of matmul and conv2d, which lie in L0C.
SCOPE_L1OUT = "local.L1OUT"
SCOPE_BIAS = "local.BT"
# Special registers, such as the compare mask, lie on the stack.
SCOPE_REGISTER = "local.REG"


@dataclass(eq=False)
class Storage:
    """The memory that a Tensor() call declares."""

    name: str
    dtype: str
    shape: tuple[Integer, ...]
    scope: str
    place: Place
    is_zeroed: bool = False
    init_value: Any = None
    address: int | None = None
    # The storage whose memory it reuses.
    shares: Storage | None = None
    # For a list of addresses: the trace's `pointed`. With a pointer, it is where that entry points.
    points_into: Storage | None = None
    pointer: Load | None = None


class Load(Value):
    """A tensor's first element, read where it is used."""

    __slots__ = ("tensor",)

    def __init__(self, tensor: Tensor, dtype: str) -> None:
        self.tensor = tensor
        self.dtype = dtype


@dataclass(eq=False, slots=True)
class Capture(Statement):
    """Reads the element here, for use later."""

    load: Load


@dataclass(eq=False, slots=True)
class Store(Statement):
    tensor: Tensor
    value: Operand


def _comparison(relation: Callable[[Any, Any], Any]) -> Callable[[Tensor, Operand | Tensor], Expr]:
    def _compare(self: Tensor, other: Operand | Tensor) -> Any:
        right = other._first() if isinstance(other, Tensor) else other
        return relation(self._first(), right) if is_operand(right) else NotImplemented

    return _compare


class Tensor:
    """A view of a storage. The offset and the strides count elements of the view's type."""

    __slots__ = ("_block", "_dims", "dtype", "offset", "storage", "strides")

    def __init__(
        self,
        block: Block,
        storage: Storage,
        dtype: str,
        offset: Integer,
        dims: Sequence[Integer],
        strides: Sequence[Integer] | None = None,
    ) -> None:
        self._block = block
        self.storage = storage
        self.dtype = dtype
        self.offset = offset
        # Tuples of ints cost the garbage collector nothing, and a trace keeps every view.
        self._dims = tuple(dims)
        self.strides = tuple(dense_strides(dims) if strides is None else strides)

    @property
    def name(self) -> str:
        return self.storage.name

    @property
    def scope(self) -> str:
        return self.storage.scope

    @property
    def shape(self) -> list[Integer]:
        return [simplified(dim) for dim in self._dims]

    @property
    def size(self) -> Integer:
        """The number of elements."""
        return product(self.shape)

    @property
    def buffer_size(self) -> Integer:
        """The bytes of the whole storage."""
        return product(self.storage.shape) * dtypes.SIZES[self.storage.dtype]

    @property
    def per_block(self) -> int:
        """The elements in a block."""
        return self._block.units.block // dtypes.SIZES[self.dtype]

    @property
    def per_repeat(self) -> int:
        return self._block.units.repeat // dtypes.SIZES[self.dtype]

    @property
    def per_fractal(self) -> int:
        return self._block.units.fractal // dtypes.SIZES[self.dtype]

    def __getitem__(self, index_in: Any) -> Tensor:
        items = index_in if isinstance(index_in, (tuple, list)) else (index_in,)
        offset, dims, strides = self.offset, self._dims, self.strides
        if len(items) == 1 and len(dims) > 1:
            if _has_gaps(self.shape, strides):
                raise TikError(f"this slice of {self.name} has gaps, so it takes no flat index")
            # As in TIK, a flat index counts from the start of the storage, not of this view.
            elements = self.buffer_size // dtypes.SIZES[self.dtype]
            offset, dims, strides = 0, (elements,), (1,)
        if len(items) != len(dims):
            raise TikError(
                f"{self.name} has {len(dims)} dimensions: give an index for each, or one flat"
                f" index, not {len(items)}"
            )
        new_dims, new_strides = [], []
        for item, dim, stride in zip(items, dims, strides, strict=True):
            start, length, step = _select(item, dim)
            if type(start) is not int or start:
                offset = _sum(offset, _times(start, stride))
            new_dims.append(length)
            new_strides.append(stride if step == 1 else _times(step, stride))
        return Tensor(self._block, self.storage, self.dtype, offset, new_dims, new_strides)

    __call__ = __getitem__

    def __setitem__(self, index: Any, value: Operand | Tensor) -> None:
        self[index].set_as(value)

    def __iter__(self) -> Any:
        raise TikError(f"Python cannot iterate over the tensor {self.name}; use for_range")

    def reshape(self, new_shape: Sequence[Integer]) -> Tensor:
        dims = [as_integer(dim) for dim in new_shape]
        before, after = self.size, simplified(product(dims))
        whole = simplified(self.buffer_size // dtypes.SIZES[self.dtype])
        if isinstance(before, int) and isinstance(whole, int) and before < whole:
            raise TikError(f"TIK cannot reshape a slice of {self.name}; reshape it, then slice it")
        if isinstance(before, int) and isinstance(after, int) and before != after:
            raise TikError(f"cannot reshape the {before} elements of {self.name} to {dims}")
        return self.with_layout(dims, dense_strides(dims))

    def flatten(self) -> Tensor:
        return self.reshape([self.size])

    def reinterpret_cast_to(self, dtype: str) -> Tensor:
        """The same bytes. A wider type divides the last dimension; a narrower one adds another."""
        dtype = dtypes.checked(dtype)
        old, new = dtypes.SIZES[self.dtype], dtypes.SIZES[dtype]
        offset, dims, strides = self.offset, list(self._dims), list(self.strides)
        if new < old:
            offset = _times(offset, old // new)
            dims.append(old // new)
            strides = [*(_times(stride, old // new) for stride in strides), 1]
        elif new > old:
            if isinstance(offset, int) and offset * old % new:
                raise TikError(f"element {offset} of {self.name} does not start a {dtype}")
            offset //= new // old
            dims[-1] //= new // old
            strides = [*(stride // (new // old) for stride in strides[:-1]), 1]
        return Tensor(self._block, self.storage, dtype, offset, dims, strides)

    def set_as(
        self, value: Operand | Tensor, dst_offset: Integer = 0, src_offset: Integer | None = None
    ) -> None:
        """Stores one element, the view's first, through the scalar unit."""
        if isinstance(value, Tensor):
            value = value.moved(src_offset).load(self.dtype)
        self._block.add(Store(self.moved(dst_offset), as_operand(value)))

    def moved(self, elements: Integer | None) -> Tensor:
        """The view that starts so many elements further on."""
        if elements is None:
            return self
        offset = _sum(self.offset, as_integer(elements))
        return Tensor(self._block, self.storage, self.dtype, offset, self._dims, self.strides)

    def with_layout(
        self, dims: Sequence[Integer], strides: Sequence[Integer] | None = None
    ) -> Tensor:
        return Tensor(self._block, self.storage, self.dtype, self.offset, dims, strides)

    def load(self, into: str) -> Load:
        """The first element. A register of the same width takes its bits, whatever its type."""
        same_width = dtypes.SIZES[into] == dtypes.SIZES[self.dtype]
        return Load(self, into if same_width else self.dtype)

    def _first(self) -> Value:
        """The first element as it is now."""
        copy = Load(self, self.dtype)
        self._block.add(Capture(copy))
        return copy

    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)  # type: ignore[assignment]
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)
    __hash__ = object.__hash__

    def __repr__(self) -> str:
        return self.name


def product(factors: Sequence[Integer]) -> Integer:
    result: Integer = 1
    for factor in factors:
        result = _times(result, factor)
    return result


def dense_strides(dims: Sequence[Integer]) -> list[Integer]:
    return [product(dims[axis + 1 :]) for axis in range(len(dims))]


def _has_gaps(dims: Sequence[Integer], strides: Sequence[Integer]) -> bool:
    is_constant = all(isinstance(each, int) for each in (*dims, *strides))
    return is_constant and any(
        stride * dim != outer
        for outer, stride, dim in zip(strides, strides[1:], dims[1:], strict=False)
    )


def _select(item: Any, dim: Integer) -> tuple[Integer, Integer, int]:
    """The start, length and step that an index or a slice picks along a dimension."""
    if not isinstance(item, slice):
        index = as_integer(item)
        return (dim - 1 if type(index) is int and index == -1 else index), 1, 1
    start = 0 if item.start is None else _bound(item.start, dim)
    stop = dim if item.stop is None else _bound(item.stop, dim)
    if isinstance(stop, int) and isinstance(dim, int) and item.stop is not None and stop > dim:
        raise TikError(f"the slice ends at {stop}, past the {dim} elements of its dimension")
    step = 1 if item.step is None else item.step
    if not isinstance(step, int) or step < 1:
        raise TikError("a slice's step must be a positive Python int")
    return start, stop - start if step == 1 else (stop - start + step - 1) // step, step


def _bound(value: object, dim: Integer) -> Integer:
    bound = as_integer(value)
    return dim + bound if isinstance(bound, int) and bound < 0 else bound


# Offsets are 64 bits wide, whatever the types of the indices.


def _sum(left: Integer, right: Integer) -> Integer:
    if isinstance(left, int):
        if isinstance(right, int):
            return left + right
        left, right = right, left
    return left if isinstance(right, int) and right == 0 else node("add", "int64", left, right)


def _times(left: Integer, right: Integer) -> Integer:
    if isinstance(left, int):
        if isinstance(right, int):
            return left * right
        left, right = right, left
    if isinstance(right, int) and right in (0, 1):
        return left if right else 0
    return node("mul", "int64", left, right)
