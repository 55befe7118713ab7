"""The `h_*` calls, which work on whole tensors or slices and so need no masks or strides.

Each expands to the plain calls, one for each contiguous row. An operand whose rows are not
aligned blocks goes through a temporary, which the scalar unit fills and empties.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from npusim.tik.calls.arithmetic import Arithmetic
from npusim.tik.calls.movement import Movement, bursts
from npusim.tik.calls.recorder import integers, type_of
from npusim.tik.calls.rules import scalar_operand
from npusim.tik.calls.selection import Selection
from npusim.tik.calls.strides import Call
from npusim.tik.ir.expr import (
    Integer,
    Operand,
    Value,
    binary,
    ceil_div,
    is_multiple,
    minimum,
    simplified,
)
from npusim.tik.ir.scalar import Scalar
from npusim.tik.ir.source import TikError
from npusim.tik.ir.tensor import SCOPE_GM, Tensor, dense_strides, product

# Adding and subtracting this rounds a float32 to a whole number.
_ROUNDING_SHIFT = 1.5 * 2**23
# 2 pi in so few bits that its multiples are exact.
_SHORT_TURN = 6.28125
_TAYLOR_TERMS = 10


def _unary(mnemonic: str) -> Call:
    def call(self: HighLevel, dst: Tensor, src: Tensor) -> None:
        self._apply(mnemonic, dst, src)

    return call


def _binary(mnemonic: str, commutes: bool = True) -> Call:
    def call(self: HighLevel, dst: Tensor, src0: Tensor | Operand, src1: Tensor | Operand) -> None:
        if commutes and not isinstance(src0, Tensor):
            src0, src1 = src1, src0
        if mnemonic in ("vadd", "vmul") and isinstance(src0, Tensor):
            self._apply(mnemonic if isinstance(src1, Tensor) else mnemonic + "s", dst, src0, src1)
            return
        with self._scope():
            self._apply(mnemonic, dst, self._as_tensor(src0, dst), self._as_tensor(src1, dst))

    return call


def _reduction(mnemonic: str, combine: str) -> Call:
    def call(
        self: HighLevel, dst: Tensor, src: Tensor, axis: int | Sequence[int] | None = None
    ) -> None:
        """Reduces those axes, or all; `dst` has the others, in order."""
        self._reduce_axes(mnemonic, combine, dst, src, axis)

    return call


def _position_of_extreme(is_max: bool) -> Call:
    def call(self: HighLevel, dst: Tensor | Scalar, src: Tensor, axis: int | None = None) -> None:
        """The position along the axis, or in the whole for a Scalar. Ties take the first."""
        if isinstance(dst, Scalar):
            dst.set_as(self._first_extreme(is_max, self._dense(src).with_layout([src.size])))
            return
        if axis is None or not 0 <= axis < len(src.shape):
            raise TikError(f"a tensor of results needs one of the axes of {src}, not {axis}")
        kept = _axes(src, [position for position in range(len(src.shape)) if position != axis])
        _check_sizes(dst, kept.size)
        results = dst.with_layout(kept.shape) if _is_contiguous(dst) else _fitted(dst, kept.shape)
        with self._each_element(results, kept) as (result, start):
            members = _axes(src, [axis]).moved(start.offset - src.offset)
            result.set_as(self._first_extreme(is_max, members))

    return call


class HighLevel(Arithmetic, Movement, Selection):
    h_add = _binary("vadd")
    h_mul = _binary("vmul")
    h_max = _binary("vmax")
    h_min = _binary("vmin")
    h_and = _binary("vand")
    h_or = _binary("vor")
    h_sub = _binary("vsub", commutes=False)
    h_div = _binary("vdiv", commutes=False)

    h_abs = _unary("vabs")
    h_exp = _unary("vexp")
    h_ln = _unary("vln")
    h_not = _unary("vnot")
    h_rec = _unary("vrec")
    h_relu = _unary("vrelu")
    h_rsqrt = _unary("vrsqrt")

    h_reduce_sum = _reduction("vcadd", "add")
    h_reduce_max = _reduction("vcmax", "max")
    h_reduce_min = _reduction("vcmin", "min")

    h_reduce_argmax = _position_of_extreme(True)
    h_reduce_argmin = _position_of_extreme(False)

    def h_sin(self, dst: Tensor, src: Tensor) -> None:
        """The sine of each element."""
        self._taylor_series(dst, src, first_power=1)

    def h_cos(self, dst: Tensor, src: Tensor) -> None:
        """The cosine of each element."""
        self._taylor_series(dst, src, first_power=0)

    def h_duplicate(self, dst: Tensor, src: Operand) -> None:
        """Fills the tensor."""
        self._apply("vdup", dst, src)

    def h_cast(self, dst: Tensor, src: Tensor, round_mode: str) -> None:
        """Each element in the type of `dst`."""
        scale = 1.0 if (type_of(src), type_of(dst)) == ("int32", "float16") else None
        with self._aligned_rows(dst, src) as (count, (to, source)):
            self._convert(to, source, round_mode, {"total": (count,)}, scale)

    h_conv = h_cast

    def h_quant(self, dst: Tensor, src: Tensor, deqscale: Operand) -> None:
        """Each int32 times `deqscale`, as a float16."""
        with self._aligned_rows(dst, src) as (count, (to, source)):
            self._convert(to, source, "", {"total": (count,)}, deqscale)

    def h_cmpv(
        self, mask_tensor: Tensor, src0: Tensor | Operand, src1: Tensor | Operand, cmp_mode: str
    ) -> None:
        """Packs one bit for each element into the mask, for h_sel."""
        like = src0 if isinstance(src0, Tensor) else src1
        if not isinstance(like, Tensor) or cmp_mode not in ("LT", "LE", "GT", "GE", "EQ", "NE"):
            raise TikError("h_cmpv takes a tensor, and one of LT, LE, GT, GE, EQ and NE")
        with self._scope():
            left, right = (self._dense(self._as_tensor(side, like)) for side in (src0, src1))
            operands = (self._whole_mask(mask_tensor), left, right)
            settings = {"total": integers(like.size)}
            self._emit(f"vcmp_{cmp_mode.lower()}", type_of(left, right), operands, dict(settings))

    def h_sel(
        self, dst: Tensor, src0: Tensor | Operand, src1: Tensor | Operand, mask_tensor: Tensor
    ) -> None:
        """`src0` where the mask's bit is 1, else `src1`."""
        with self._scope():
            left, right = (self._dense(self._as_tensor(side, dst)) for side in (src0, src1))
            result = dst if _is_dense(dst) else self._temporary(dst.dtype, dst.shape)
            bits = self._whole_mask(mask_tensor)
            type_of(dst, left, right)
            lanes = dst.per_repeat
            # One repeat at a time, since the oldest chips select only by the compare mask.
            with self.for_range(0, ceil_div(dst.size, lanes)) as repeat:
                register = self._compare_mask()
                words = bits.reinterpret_cast_to("uint64").moved(repeat * (lanes // 64))
                for word in range(lanes // 64):
                    register.set_as(words, word, word)
                to, a, b = (tensor.moved(repeat * lanes) for tensor in (result, left, right))
                count = minimum(dst.size - repeat * lanes, lanes)
                self.vec_sel(count, 0, to, register, a, b, 1)
            if result is not dst:
                self._copy_elements(dst, result)

    def h_data_move(self, dst: Tensor, src: Tensor) -> None:
        """Copies exactly the slice's elements, also where they are no whole blocks."""
        type_of(dst, src)
        if any(t.scope == SCOPE_GM and not _equal(t.strides[-1], 1) for t in (dst, src)):
            raise TikError("npusim lacks h_data_move with a step in GM's last dimension")
        with self._aligned_rows(dst, src) as (count, (to, source)):
            self._move_row(to, source, count)

    def _taylor_series(self, dst: Tensor, src: Tensor, first_power: int) -> None:
        """The sine's or the cosine's, in float32, after whole turns are taken away."""
        is_narrow = type_of(dst, src) != "float32"
        with self._scope():
            x, square, total = (self._temporary("float32", dst.shape) for _ in range(3))
            if is_narrow:
                self.h_cast(x, src, "")
            else:
                self.h_add(x, src, 0.0)
            turns = square
            self.h_mul(turns, x, 1 / math.tau)
            for shift in (_ROUNDING_SHIFT, -_ROUNDING_SHIFT):
                self.h_add(turns, turns, shift)
            for part in (_SHORT_TURN, math.tau - _SHORT_TURN):
                self._apply("vaxpy", x, turns, -part)
            self.h_mul(square, x, x)
            self.h_duplicate(total, 0.0)
            for term in reversed(range(_TAYLOR_TERMS)):
                self.h_mul(total, total, square)
                self.h_add(total, total, (-1) ** term / math.factorial(2 * term + first_power))
            if first_power:
                self.h_mul(total, total, x)
            if is_narrow:
                self.h_cast(dst, total, "")
            else:
                self.h_add(dst, total, 0.0)

    def _first_extreme(self, is_max: bool, row: Tensor) -> Value:
        best = self.Scalar("int32", init_value=0)
        with self.for_range(1, row.size) as position:
            new, old = (row.moved(each * row.strides[0]) for each in (position, best))
            with self._if(new > old if is_max else new < old):
                best.set_as(position)
        return best

    def _move_row(self, dst: Tensor, src: Tensor, count: Integer) -> None:
        block = dst.per_block
        blocks, rest = count // block, count % block
        with self._if(blocks):
            self._copy("copy", dst, src, bursts(1, blocks, 0, 0))
        if is_multiple(count, block):
            return
        with self._if(rest):
            to, source = dst.moved(blocks * block), src.moved(blocks * block)
            tail = self._temporary(dst.dtype, (block,))
            self.data_move(tail, to if dst.scope == SCOPE_GM else source, 0, 1, 1, 0, 0)
            with self.for_range(0, rest) as index:
                if dst.scope == SCOPE_GM:
                    tail.set_as(source, index, index)
                else:
                    to.set_as(tail, index, index)
            if dst.scope == SCOPE_GM:
                self.data_move(to, tail, 0, 1, 1, 0, 0)

    def _apply(self, mnemonic: str, dst: Tensor, *sources: Tensor | Operand) -> None:
        tensors = [source for source in sources if isinstance(source, Tensor)]
        dtype = type_of(dst, *tensors)
        scalars = [scalar_operand(s, dtype) for s in sources if not isinstance(s, Tensor)]
        with self._aligned_rows(dst, *tensors) as (count, rows):
            self._emit(mnemonic, dtype, (*rows, *scalars), {"total": (count,)}, dtype)

    def _reduce_axes(
        self,
        mnemonic: str,
        combine: str,
        dst: Tensor,
        src: Tensor,
        axis: int | Sequence[int] | None,
    ) -> None:
        dtype, shape = type_of(dst, src), src.shape
        given = range(len(shape)) if axis is None else [axis] if isinstance(axis, int) else axis
        reduced = sorted({position % len(shape) for position in given})
        kept = [position for position in range(len(shape)) if position not in reduced]
        _check_sizes(dst, product([shape[position] for position in kept]))
        with self._scope():
            results = dst if _is_dense(dst) else self._temporary(dtype, dst.shape)
            each = _axes(
                results.with_layout([shape[position] for position in kept]), range(len(kept))
            )
            with self._each_element(each, _axes(src, kept)) as (result, start):
                members = _axes(src, reduced).moved(start.offset - src.offset)
                result.set_as(self._reduce_all(mnemonic, combine, self._dense(members)))
            if results is not dst:
                self._copy_elements(dst, results)

    def _reduce_all(self, mnemonic: str, combine: str, src: Tensor) -> Value:
        lanes = src.per_repeat
        repeats, rest = src.size // lanes, src.size % lanes
        partial = self._temporary(src.dtype, (2,))
        identity = {"add": 0.0, "max": float("-inf"), "min": float("inf")}[combine]
        total = self.Scalar("float32", init_value=identity)
        for mask, count, start in ((lanes, repeats, 0), (rest, 1, repeats * lanes)):
            with self._if(mask * count):
                settings = {"mask": integers(mask), "repeat": integers(count), "whole": (1,)}
                self._emit(mnemonic, src.dtype, (partial, src.moved(start)), dict(settings))
                total.set_as(binary(combine, total, partial.load(src.dtype)))
        return total

    @contextmanager
    def _aligned_rows(self, *tensors: Tensor) -> Iterator[tuple[Integer, list[Tensor]]]:
        """Loops over the rows of a destination and its sources: their length, and their starts."""
        dst = tensors[0]
        for tensor in tensors[1:]:
            _check_sizes(tensor, dst.size)
        shape = next((t.shape for t in tensors if not _is_contiguous(t)), [dst.size])
        views = [t.with_layout(shape) if _is_contiguous(t) else _fitted(t, shape) for t in tensors]
        with self._each_element(*(_axes(view, range(len(shape) - 1)) for view in views)) as starts:
            rows = [
                _axes(view, [len(shape) - 1]).moved(start.offset - view.offset)
                for view, start in zip(views, starts, strict=True)
            ]
            usable = [row.scope == SCOPE_GM or _is_dense(row) for row in rows]
            first = rows[0] if usable[0] else self._temporary(dst.dtype, shape[-1:])
            others = [
                r if ok else self._dense(r) for r, ok in zip(rows[1:], usable[1:], strict=True)
            ]
            yield shape[-1], [first, *others]
            if not usable[0]:
                self._copy_elements(rows[0], first)

    @contextmanager
    def _each_element(self, *tensors: Tensor) -> Iterator[list[Tensor]]:
        """Nested loops over the first tensor's shape, in a scope of their own."""
        with ExitStack() as loops:
            loops.enter_context(self._scope())
            elements = list(tensors)
            for axis, dim in enumerate(tensors[0].shape):
                if not isinstance(dim, int) or dim != 1:
                    index = loops.enter_context(self.for_range(0, dim))
                    elements = [each.moved(index * each.strides[axis]) for each in elements]
            yield elements

    def _copy_elements(self, dst: Tensor, src: Tensor) -> None:
        with self._each_element(dst, src) as (to, source):
            to.set_as(source)

    def _dense(self, tensor: Tensor) -> Tensor:
        """The tensor, or a copy of it that the vector unit can read in one go."""
        if _is_dense(tensor):
            return tensor
        copy = self._temporary(tensor.dtype, tensor.shape)
        self._copy_elements(copy, tensor)
        return copy

    def _as_tensor(self, value: Tensor | Operand, like: Tensor) -> Tensor:
        if isinstance(value, Tensor):
            return value
        filled = self._temporary(like.dtype, like.shape)
        self.h_duplicate(filled, value)
        return filled

    def _whole_mask(self, mask: Tensor) -> Tensor:
        if not _is_dense(mask):
            raise TikError("npusim lacks masks that are strided or unaligned slices")
        return mask


def _axes(tensor: Tensor, axes: Sequence[int]) -> Tensor:
    """The view that spans these axes alone."""
    shape = tensor.shape
    return tensor.with_layout([shape[axis] for axis in axes], [tensor.strides[a] for a in axes])


def _fitted(tensor: Tensor, shape: Sequence[Integer]) -> Tensor:
    own = tensor.shape
    if len(own) != len(shape) or any(_differ(a, b) for a, b in zip(own, shape, strict=True)):
        raise TikError(f"the slice of {tensor.name} has the shape {own}, not {list(shape)}")
    return tensor


def _differ(left: Integer, right: Integer) -> bool:
    """Whether the two are certain to differ."""
    difference = simplified(left - right)
    return isinstance(difference, int) and difference != 0


def _equal(left: Integer, right: Integer) -> bool:
    """Whether the two are certain to be equal."""
    difference = simplified(left - right)
    return isinstance(difference, int) and difference == 0


def _is_contiguous(tensor: Tensor) -> bool:
    shape = tensor.shape
    layout = zip(shape, tensor.strides, dense_strides(shape), strict=True)
    return all(_equal(dim, 1) or _equal(stride, dense) for dim, stride, dense in layout)


def _is_dense(tensor: Tensor) -> bool:
    return _is_contiguous(tensor) and is_multiple(tensor.offset, tensor.per_block)


def _check_sizes(tensor: Tensor, expected: Integer) -> None:
    if _differ(tensor.size, expected):
        raise TikError(f"{tensor.name} has {tensor.size} elements where {expected} are needed")
