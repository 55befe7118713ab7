"""call_module: tensors that are given by formulas, computed tile by tile with the other calls.

Results, products and their factors pass through workspaces in GM. All else is computed in UB, for
the tile that needs it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import copy_context
from dataclasses import dataclass, field, replace
from typing import Any

from npusim.tik.calls.cube import Cube
from npusim.tik.calls.high_level import HighLevel
from npusim.tik.ir import dtypes
from npusim.tik.ir.expr import Integer, Operand, in_module, linear_key, simplified
from npusim.tik.ir.formulas import (
    Apply,
    Axis,
    Constant,
    Read,
    Select,
    Stage,
    Sum,
    Term,
    axes_in,
    extents,
    substituted,
)
from npusim.tik.ir.source import TikError, here
from npusim.tik.ir.statements import ForBlocks
from npusim.tik.ir.tensor import SCOPE_GM, SCOPE_L1, SCOPE_L1OUT, Storage, Tensor, product

_NOTE = (
    "call_module computes its tensors in npusim's own order, and does not follow their schedule;"
    " its cycles are not a card's"
)
_TILE_ELEMENTS = 256
# The most elements that a tile may span in GM, if its columns do not lie side by side.
_GATHERED_ELEMENTS = 4096
_FRACTAL = [16, 16]


class Modules(Cube, HighLevel):
    def call_module(
        self,
        function: Callable[[list[Stage | None], Any], Sequence[Any]],
        input_tensors: Sequence[Tensor | None] = (),
        output_tensors: Sequence[Tensor] = (),
        input_params: object = None,
        config_map: Mapping[str, Any] | None = None,
    ) -> Any:
        """Stores the [tensors that `function` defines](tik.md#modules). Returns its tiling keys."""
        if any(
            each is not None and each.scope != SCOPE_GM
            for each in (*input_tensors, *output_tensors)
        ):
            raise TikError("npusim lacks call_module for tensors outside GM")
        inputs = [
            None if view is None else Stage(extents(view.shape), view.dtype, f"input{position}")
            for position, view in enumerate(input_tensors)
        ]
        context = copy_context()
        context.run(in_module.set, True)
        results, schedules, *keys = context.run(function, inputs, input_params)
        schedule = schedules[-1] if isinstance(schedules, list) else schedules
        results = results or schedule.outputs
        views = dict(zip(inputs, input_tensors, strict=True))
        module = _Module(
            self, {s: v for s, v in views.items() if s and v is not None}, schedule.aliases()
        )
        self.trace.note(_NOTE)
        pairs = list(zip(output_tensors, results, strict=False))
        for view, stage in pairs:
            if view.dtype != stage.dtype or len(view.shape) != len(stage.shape):
                raise TikError(f"{stage.name} has another type or rank than {view}, which takes it")
            sizes = zip(stage.shape, view.shape, strict=True)
            if any(isinstance(a, int) and isinstance(b, int) and a > b for a, b in sizes):
                raise TikError(f"{stage.name} has the shape {stage.shape}, too large for {view}")
            module.store(stage, results)
        # An output may lie where an input does, so none is written until all are known.
        for view, stage in pairs:
            module.fill(view, stage)
        return keys[0] if keys else None


@dataclass
class _Tile:
    # A row and a column within it.
    axes: tuple[Axis, Axis]
    # What is in UB, by its stage and indices.
    known: dict[object, Tensor | Operand] = field(default_factory=dict)

    @property
    def shape(self) -> list[Integer]:
        return [axis.extent for axis in self.axes]


class _Module:
    def __init__(self, tik: Modules, inputs: dict[Stage, Tensor], aliases: dict[Stage, Stage]):
        self._tik = tik
        self._stored = inputs
        self._aliases = aliases

    def store(self, stage: Stage, results: Sequence[Stage]) -> Tensor:
        """Computes it into a workspace, after the products and results that it reads."""
        if stage in self._stored:
            return self._stored[stage]
        formula = stage.formula
        if isinstance(formula, Sum):
            factors = [(self._stored_copy(f.stage, results), f) for f in _factors(stage, formula)]
            view = self._workspace(stage)
            self._multiply(view, stage, factors)
        else:
            for source in self._kept_sources(stage, results):
                self.store(source, results)
            view = self._workspace(stage)
            self.fill(view, stage)
        self._stored[stage] = view
        return view

    def fill(self, view: Tensor, stage: Stage) -> None:
        *outer, width = stage.shape
        elements = product(stage.shape[-2:])
        has_rows = bool(outer) and isinstance(elements, int) and elements <= _TILE_ELEMENTS
        row = Axis(outer.pop() if has_rows else 1)
        with self._loops(outer) as indices:
            for part in self._tik._parts(width, _TILE_ELEMENTS):
                tile = _Tile((row, Axis(part.length)))
                place = [*indices, *[row] * has_rows, tile.axes[1] + part.first]
                value = self._in_ub(self._read(stage, place, tile), stage.dtype, tile)
                self._tik.h_data_move(_slice(view, place, tile.axes), value)

    def _kept_sources(self, stage: Stage, results: Sequence[Stage]) -> Iterator[Stage]:
        unseen, seen = stage.input_tensors, set()
        while unseen:
            source = unseen.pop()
            if source in seen:
                continue
            seen.add(source)
            if source in self._aliases:
                unseen.append(self._aliases[source])
            elif source in results or source.reduce_axis:
                yield source
            else:
                unseen += source.input_tensors

    def _stored_copy(self, stage: Stage, results: Sequence[Stage]) -> Tensor:
        """A stage that only copies another needs no workspace of its own."""
        while isinstance(read := stage.formula, Read) and _are(read.indices, stage.axis):
            stage = self._aliases.get(stage, read.stage)
        return self.store(stage, results)

    def _workspace(self, stage: Stage) -> Tensor:
        """Each block has its own part."""
        tik = self._tik
        loop = next((each for each in tik._open if isinstance(each, ForBlocks)), None)
        shape = (loop.count if loop else 1, *map(simplified, stage.shape))
        storage = Storage("module", stage.dtype, shape, SCOPE_GM, here())
        tik.trace.tensors.append(storage)
        whole = tik._view(storage)
        return whole.moved(loop.index * whole.strides[0] if loop else 0).with_layout(stage.shape)

    @contextmanager
    def _loops(self, shape: Sequence[Integer]) -> Iterator[list[Integer]]:
        with ExitStack() as loops:
            loops.enter_context(self._tik._scope())
            yield [
                0
                if isinstance(dim, int) and dim == 1
                else loops.enter_context(self._tik.for_range(0, dim))
                for dim in shape
            ]

    def _multiply(self, view: Tensor, stage: Stage, factors: list[tuple[Tensor, Read]]) -> None:
        """One fractal of the result at a time."""
        tik, (strip, _) = self._tik, stage.reduce_axis
        with self._loops(stage.shape[:-2]) as indices:
            place = dict(zip(stage.axis, indices, strict=False))
            shape = [strip.extent, *_FRACTAL]
            a, b = (tik.Tensor("float16", shape, SCOPE_L1, name) for name in "ab")
            with tik.for_range(0, strip.extent) as k:
                for staged, (stored, read) in zip((a, b), factors, strict=True):
                    at = [substituted(index, place | {strip: k}) for index in read.indices[:-2]]
                    fractal = stored[(*at, 0, 0)]
                    tik.data_move(
                        staged[k, 0, 0], fractal, 0, 1, a.per_fractal // a.per_block, 0, 0
                    )
            sums = tik.Tensor("float32", _FRACTAL, SCOPE_L1OUT, "sums")
            tik.matmul(sums, a, b, 16, 16 * strip.extent, 16)
            narrowing = {"mode": "fp322fp16"} if stage.dtype == "float16" else None
            blocks = sums.size // sums.per_block
            tik.fixpipe(
                view[(*indices, 0, 0)], sums, 1, blocks, 0, 0, {"quantize_params": narrowing}
            )

    def _read(self, stage: Stage, indices: Sequence[Integer], tile: _Tile) -> Tensor | Operand:
        key = stage, *map(linear_key, indices)
        if key not in tile.known:
            if stage in self._stored:
                tile.known[key] = self._load(_slice(self._stored[stage], indices, tile.axes), tile)
            elif stage in self._aliases:
                tile.known[key] = self._read(self._aliases[stage], indices, tile)
            elif stage.formula is None:
                raise TikError(f"{stage.name} is no input of this call_module")
            else:
                place = dict(zip(stage.axis, indices, strict=True))
                tile.known[key] = self._value(stage.formula, place, tile)
        return tile.known[key]

    def _value(self, term: Term, place: dict[Axis, Integer], tile: _Tile) -> Tensor | Operand:
        tik = self._tik
        match term:
            case Constant(_, value):
                return value
            case Read(_, stage, indices):
                return self._read(stage, [substituted(index, place) for index in indices], tile)
            case Apply(dtype, mnemonic, (first, *others)):
                source = self._in_ub(self._value(first, place, tile), first.dtype, tile)
                more = [self._value(other, place, tile) for other in others]
                result = self._new(dtype, tile)
                if mnemonic == "vconv":
                    truncates = first.dtype in dtypes.FLOATS and dtype not in dtypes.FLOATS
                    tik.h_cast(result, source, "to-zero" if truncates else "")
                else:
                    tik._apply(
                        mnemonic, result, source, *(self._in_ub(m, dtype, tile) for m in more)
                    )
                return result
            case Select(dtype, condition, parts):
                condition = substituted(condition, place)
                if {*axes_in(condition)} & {*tile.axes}:
                    raise TikError("npusim lacks a select by one of the last two indices")
                result = self._new(dtype, tile)
                for branch, part in zip((tik._if(condition), tik.else_scope()), parts, strict=True):
                    with branch:
                        inner = replace(tile, known=dict(tile.known))
                        tik.h_data_move(
                            result, self._in_ub(self._value(part, place, inner), dtype, tile)
                        )
                return result
        raise TikError("a sum must be the whole formula of its tensor")

    def _new(self, dtype: str, tile: _Tile) -> Tensor:
        return self._tik._temporary(dtype, (_TILE_ELEMENTS,)).with_layout(tile.shape)

    def _in_ub(self, value: Tensor | Operand, dtype: str, tile: _Tile) -> Tensor:
        if isinstance(value, Tensor):
            return value
        filled = self._new(dtype, tile)
        self._tik.h_duplicate(filled, value)
        return filled

    def _load(self, source: Tensor, tile: _Tile) -> Tensor:
        tik, result = self._tik, self._new(source.dtype, tile)
        if source.strides[1] == 1:
            tik.h_data_move(result, source)
            return result
        span = simplified(
            1 + sum((dim - 1) * step for dim, step in zip(tile.shape, source.strides, strict=True))
        )
        if not isinstance(span, int) or span > _GATHERED_ELEMENTS or min(source.strides) < 0:
            raise TikError("npusim lacks formulas whose last index takes long or backward steps")
        with tik._scope():
            near = tik._temporary(source.dtype, (span,))
            tik.h_data_move(near, source.with_layout([span]))
            if (source.dtype, tile.shape, source.strides) == ("float16", _FRACTAL, (1, 16)):
                tik.vtranspose(result, near)
            else:
                tik._copy_elements(result, near.with_layout(tile.shape, source.strides))
        return result


def _slice(view: Tensor, indices: Sequence[Integer], axes: tuple[Axis, Axis]) -> Tensor:
    """The tile's elements of a tensor in GM."""
    offset = sum(index * stride for index, stride in zip(indices, view.strides, strict=True))
    corner: dict[Axis, Integer] = dict.fromkeys(axes, 0)
    start = substituted(offset, corner)
    steps = [simplified(substituted(offset, corner | {axis: 1}) - start) for axis in axes]
    rest = simplified(offset - start - steps[0] * axes[0] - steps[1] * axes[1])
    if not all(isinstance(each, int) for each in (*steps, rest)):
        raise TikError("npusim lacks formulas that are not linear in their last two indices")
    return view.moved(start).with_layout([axis.extent for axis in axes], steps)


def _are(indices: Sequence[Integer], axes: Sequence[Axis]) -> bool:
    return list(map(id, indices)) == list(map(id, axes))


def _factors(stage: Stage, formula: Sum) -> Sequence[Read]:
    """The left and the right factor of a product of float16 fractals."""
    (term,), axes = formula.parts, formula.axes
    if isinstance(term, Apply) and term.mnemonic == "vconv":
        (term,) = term.parts
    parts = term.parts if isinstance(term, Apply) and term.mnemonic == "vmul" else ()
    factors = [part for part in parts if isinstance(part, Read) and part.dtype == "float16"]
    if len(factors) == len(axes) == 2 and all(
        _are(factor.indices[-2:], [own, axes[1]])
        and [simplified(dim) for dim in (*factor.stage.shape[-2:], own.extent, axes[1].extent)]
        == 2 * _FRACTAL
        for factor, own in zip(factors, stage.axis[-2:], strict=False)
    ):
        return factors
    raise TikError(
        f"npusim lacks the sum of {stage.name}: it has only that of a[..., i, k0] * b[..., j, k0]"
        " over (k1, k0), for fractals of float16"
    )
