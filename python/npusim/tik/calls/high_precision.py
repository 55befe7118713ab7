"""The `*_high_preci` calls: an estimate, and Newton's steps in parts of `work_tensor`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from npusim.tik.calls import rules
from npusim.tik.calls.arithmetic import Arithmetic
from npusim.tik.calls.recorder import Mask, integers, type_of
from npusim.tik.calls.strides import Call
from npusim.tik.ir.expr import Integer, ceil_div, minimum, node
from npusim.tik.ir.source import TikError
from npusim.tik.ir.statements import Settings
from npusim.tik.ir.tensor import Tensor

_FLOAT32_LANES = 64
_LN_PARTS = 10


@dataclass
class _Strided:
    tensor: Tensor
    rep_stride: Integer


@dataclass
class _Steps:
    """Instructions on the same float32 lanes."""

    tik: Arithmetic
    lanes: Settings
    work: _Strided
    # The elements of each part of the work tensor.
    part_size: Integer

    def part(self, number: int) -> _Strided:
        return _Strided(self.work.tensor.moved(number * self.part_size), self.work.rep_stride)

    def __call__(self, mnemonic: str, *operands: _Strided | float) -> None:
        tensors = [each for each in operands if isinstance(each, _Strided)]
        settings = self.lanes | {"rep": tuple(each.rep_stride for each in tensors)}
        if mnemonic in ("vrec", "vrsqrt"):
            settings["refined"] = (1,)
        values = [each.tensor if isinstance(each, _Strided) else each for each in operands]
        self.tik._emit(mnemonic, tensors[0].tensor.dtype, values, settings, tensors[1].tensor.dtype)


def _reciprocal(step: _Steps, y: _Strided, x: _Strided, first_part: int) -> None:
    """Twice y = y * (2 - x * y). No step works in place, since repeats may share their lanes."""
    product, spare = step.part(first_part), step.part(first_part + 1)
    step("vrec", y, x)
    for old, new in ((y, spare), (spare, y)):
        step("vmul", product, x, old)
        step("vmuls", new, product, -1.0)
        step("vadds", product, new, 2.0)
        step("vmul", new, product, old)


def _reciprocal_root(step: _Steps, y: _Strided, x: _Strided, first_part: int) -> None:
    """The reciprocal of the root; with no such instruction, twice y = (y + 1 / (x * y)) / 2."""
    first, second = step.part(first_part), step.part(first_part + 1)
    with step.tik._on_chips("vsqrt"):
        step("vsqrt", first, x)
        _reciprocal(step, y, first, first_part + 1)
    with step.tik._on_chips("vsqrt", has_it=False):
        step("vrsqrt", y, x)
        for _ in range(2):
            step("vmul", first, x, y)
            _reciprocal(step, second, first, first_part + 2)
            step("vadd", first, y, second)
            step("vmuls", y, first, 0.5)


def _refined(function: Callable[[_Steps, _Strided, _Strided, int], None], parts: int) -> Call:
    def call(
        self: Arithmetic,
        mask: Mask,
        dst: Tensor,
        src: Tensor,
        work_tensor: Tensor,
        repeat_times: Integer,
        dst_rep_stride: Integer,
        src_rep_stride: Integer,
    ) -> None:
        """As the plain call, refined in `work_tensor` to the full precision of the type."""
        dtype = type_of(dst, src)
        if dtype not in ("float16", "float32") or type_of(work_tensor) != "float32":
            raise TikError("the operands must be float16 or float32, and work_tensor float32")
        lanes = self._lanes(mask, repeat_times, dtype)
        dst_step, src_step = integers(dst_rep_stride, src_rep_stride)
        spans = _spans(lanes, (dst, dst_step), (src, src_step))

        def check_work(count: int, size: Integer) -> None:
            rules.check_work_tensor(work_tensor, count * size)
            self._require_apart(*spans, (work_tensor, count * size))
            if function is _reciprocal_root:
                with self._on_chips("vsqrt", has_it=False):
                    fourth = work_tensor.moved(count * size), size
                    self._require_apart(*spans, fourth, on_all_chips=False)

        if dtype == "float32":
            size = _part_size(lanes, src_step, src.per_block)
            check_work(parts, size)
            step = _Steps(self, lanes, _Strided(work_tensor, src_step), size)
            function(step, _Strided(dst, dst_step), _Strided(src, src_step), 0)
            return
        # Each half of a repeat is converted to float32, refined and converted back.
        for first, half, is_used in _halves(lanes):
            size = _part_size(half, src_step, src.per_block)
            check_work(parts + 2, size)
            step = _Steps(self, half, _Strided(work_tensor, minimum(2 * src_step, 8)), size)
            with self._if(is_used):
                step("vconv", step.part(0), _Strided(src.moved(first), src_step))
                function(step, step.part(1), step.part(0), 2)
                step("vconv", _Strided(dst.moved(first), dst_step), step.part(1))

    return call


def _halves(lanes: Settings) -> list[tuple[int, Settings, Integer]]:
    """For each half that may have a lane: its first, its settings, and whether it has one."""
    halves: list[tuple[int, Settings, Integer]] = []
    for half, first in enumerate((0, _FLOAT32_LANES)):
        if "bits" in lanes:
            (used,) = integers(lanes["bits"][half])
            settings = lanes | {"bits": (used, 0)}
        else:
            (enabled,) = integers(*lanes["mask"])
            used = enabled > first
            settings = lanes | {"mask": (minimum(enabled - first, _FLOAT32_LANES),)}
        if not isinstance(used, int) or used:
            halves.append((first, settings, used))
    return halves


def _part_size(lanes: Settings, rep_stride: Integer, block: int) -> Integer:
    """The elements that an operand spans, in whole blocks."""
    reach: Integer
    if "mask" in lanes:
        (reach,) = integers(*lanes["mask"])
    else:
        low, high = integers(*lanes["bits"])
        if isinstance(low, int) and isinstance(high, int):
            reach = (high << 64 | low).bit_length()
        else:
            reach = 64 - node("clz", "uint64", low).astype("int64")
    (repeat_times,) = integers(*lanes["repeat"])
    return ((repeat_times - 1) * rep_stride + ceil_div(reach, block)) * block


def _spans(lanes: Settings, *operands: tuple[Tensor, Integer]) -> list[tuple[Tensor, Integer]]:
    return [(each, _part_size(lanes, stride, each.per_block)) for each, stride in operands]


class HighPrecision(Arithmetic):
    vec_rec_high_preci = _refined(_reciprocal, parts=2)
    # A chip with no vsqrt takes a fourth part, whose bounds the run checks.
    vec_rsqrt_high_preci = _refined(_reciprocal_root, parts=3)

    def vec_ln_high_preci(
        self,
        mask: Mask,
        dst: Tensor,
        src: Tensor,
        work_tensor: Tensor,
        repeat_times: Integer,
        dst_rep_stride: Integer,
        src_rep_stride: Integer,
    ) -> None:
        if type_of(dst, src, work_tensor) != "float16":
            raise TikError(f"vec_ln_high_preci takes float16, not {dst.dtype}")
        lanes = self._lanes(mask, repeat_times, "float16")
        size = _part_size(lanes, src_rep_stride, src.per_block)
        rules.check_work_tensor(work_tensor, _LN_PARTS * size)
        spans = _spans(lanes, (dst, dst_rep_stride), (src, src_rep_stride))
        self._require_apart(*spans, (work_tensor, _LN_PARTS * size))
        self.vec_ln(mask, dst, src, repeat_times, dst_rep_stride, src_rep_stride)
        self._use_up(work_tensor, _LN_PARTS * size)
        self.trace.note("vec_ln_high_preci is timed as one vec_ln and a fill; a card takes more")
