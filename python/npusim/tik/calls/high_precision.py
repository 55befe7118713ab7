"""The `*_high_preci` calls, which a card expands into an estimate and its refinement.

npusim's estimate is already exact. The refinement is so many products of NaNs in `work_tensor`,
which take the card's time and spoil what was there.
"""

from __future__ import annotations

import math

from npusim.tik.calls.arithmetic import Arithmetic
from npusim.tik.calls.recorder import Mask, type_of
from npusim.tik.calls.strides import Call
from npusim.tik.ir.expr import Integer
from npusim.tik.ir.tensor import Tensor

# An estimate and two Newton steps of four instructions each.
_RECIPROCAL = 9
_FLOAT32_LANES = 64


def _refined(estimate: str, instructions: int | None) -> Call:
    """`instructions` is the length of the card's sequence for float32, if that is known."""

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
        getattr(self, estimate)(mask, dst, src, repeat_times, dst_rep_stride, src_rep_stride)
        if instructions is None:
            self.trace.note(f"{estimate}_high_preci is timed as one {estimate}; a card takes more")
            return
        type_of(work_tensor)
        work, step = work_tensor.reinterpret_cast_to(src.dtype), src_rep_stride
        self.vec_dup(mask, work, math.nan, repeat_times, step)
        for _ in range(_length(instructions, src.dtype, mask) - 2):
            self.vec_mul(mask, work, work, work, repeat_times, step, step, step)

    return call


def _length(instructions: int, dtype: str, mask: Mask) -> int:
    """Each half of a float16 repeat is converted to float32, refined and converted back."""
    if dtype != "float16":
        return instructions
    halves = 1 if isinstance(mask, int) and mask <= _FLOAT32_LANES else 2
    return halves * (instructions + 2)


class HighPrecision(Arithmetic):
    vec_rec_high_preci = _refined("vec_rec", _RECIPROCAL)
    vec_rsqrt_high_preci = _refined("vec_rsqrt", 1 + _RECIPROCAL)
    vec_ln_high_preci = _refined("vec_ln", None)
