"""Sums and extremes of a repeat, of a block, of a pair, and of a whole operand."""

from __future__ import annotations

from collections.abc import Sequence

from npusim.tik.calls import rules
from npusim.tik.calls.control import Control
from npusim.tik.calls.recorder import Mask, Recorder, type_of
from npusim.tik.calls.strides import Call, dense_blocks, strides
from npusim.tik.ir import dtypes
from npusim.tik.ir.expr import Integer
from npusim.tik.ir.scalar import Scalar
from npusim.tik.ir.source import TikError
from npusim.tik.ir.tensor import Tensor


def _reduce(
    tik: Recorder,
    mnemonic: str,
    operands: tuple[Tensor, Tensor],
    lanes: tuple[Mask, Integer],
    steps: tuple[Integer, Integer, Integer],
    stride_unit: int = 0,
    **choices: int,
) -> None:
    settings = tik._lanes(*lanes, type_of(operands[1]))
    if stride_unit != 0:
        raise TikError("npusim lacks stride_unit for reductions")
    dst_rep, src_blk, src_rep = steps
    settings |= {name: (choice,) for name, choice in choices.items()}
    settings |= strides((1, src_blk), (dst_rep, src_rep))
    tik._native(mnemonic, type_of(*operands), operands, settings)


def _each_repeat(mnemonic: str) -> Call:
    def call(
        self: Recorder,
        mask: Mask,
        dst: Tensor,
        src: Tensor,
        repeat_times: Integer,
        dst_rep_stride: Integer,
        src_blk_stride: Integer,
        src_rep_stride: Integer,
        stride_unit: int = 0,
    ) -> None:
        steps = dst_rep_stride, src_blk_stride, src_rep_stride
        _reduce(self, mnemonic, (dst, src), (mask, repeat_times), steps, stride_unit)

    return call


def _extreme_of_each_repeat(mnemonic: str) -> Call:
    def call(
        self: Control,
        mask: Mask,
        dst: Tensor,
        src: Tensor,
        repeat_times: Integer,
        dst_rep_stride: Integer,
        src_blk_stride: Integer,
        src_rep_stride: Integer,
        stride_unit: int = 0,
        index_low: bool = False,
        max_cnt_index: Sequence[Scalar] | None = None,
        min_cnt_index: Sequence[Scalar] | None = None,
    ) -> None:
        if index_low:
            self._require("index_low")
        steps = dst_rep_stride, src_blk_stride, src_rep_stride
        index = 2 if index_low else 1
        _reduce(self, mnemonic, (dst, src), (mask, repeat_times), steps, stride_unit, index=index)
        if results := max_cnt_index or min_cnt_index:
            self._require("cnt_index")
            self.trace.note(
                f"the cnt_index of {mnemonic} is timed as a scalar loop over its results"
            )
            with self._scope():
                pairs = dst.with_layout((repeat_times, 2), (2 * dst_rep_stride, 1))
                _pick_extreme(self, mnemonic == "vcmax", pairs, int(index_low), results)

    return call


def _pick_extreme(
    tik: Control, is_max: bool, pairs: Tensor, value_column: int, results: Sequence[Scalar]
) -> None:
    """Sets the extreme of all repeats and, if there is a scalar for it, its position."""
    lanes_of_repeat = pairs.per_repeat
    positions = pairs.reinterpret_cast_to(f"uint{8 * dtypes.SIZES[pairs.dtype]}")
    best = tik.Scalar("int32", init_value=0)
    with tik.for_range(1, pairs.shape[0]) as repeat:
        new, old = pairs[repeat, value_column], pairs[best, value_column]
        with tik._if(new > old if is_max else new < old):
            best.set_as(repeat)
    results[0].set_as(pairs[best, value_column])
    if len(results) > 1:
        lane = positions[best, 1 - value_column].load(positions.dtype)
        results[1].set_as(best * lanes_of_repeat + lane)


def _extreme_of_all(mnemonic: str) -> Call:
    def call(
        self: Control,
        mask: Mask,
        dst: Tensor,
        src: Tensor,
        work_tensor: Tensor,
        repeat_times: Integer,
        src_rep_stride: Integer,
        cal_index: bool = False,
    ) -> None:
        """`dst[0]` is the extreme of all repeats. With `cal_index`, `dst[1]` has its position."""
        rules.check_work_tensor(work_tensor, 2 * repeat_times)
        lanes, steps = (mask, repeat_times), (1, 1, src_rep_stride)
        _reduce(self, mnemonic, (dst, src), lanes, steps, whole=1, index=int(cal_index))
        with self._if(repeat_times > 1):
            self._use_up(work_tensor, 2 * repeat_times, dst)

    return call


class Reduction(Control):
    vcadd = _each_repeat("vcadd")
    vcpadd = _each_repeat("vcpadd")
    vcgadd = _each_repeat("vcgadd")
    vcgmax = _each_repeat("vcgmax")
    vcgmin = _each_repeat("vcgmin")
    vcmax = _extreme_of_each_repeat("vcmax")
    vcmin = _extreme_of_each_repeat("vcmin")
    vec_reduce_max = _extreme_of_all("vcmax")
    vec_reduce_min = _extreme_of_all("vcmin")
    vec_cpadd = dense_blocks(vcpadd)

    def vec_reduce_add(
        self,
        mask: Mask,
        dst: Tensor,
        src: Tensor,
        work_tensor: Tensor,
        repeat_times: Integer,
        src_rep_stride: Integer,
    ) -> None:
        """`dst[0]` is the sum of all repeats."""
        rules.check_work_tensor(work_tensor, repeat_times)
        self._require_apart((dst, 1), (work_tensor, repeat_times))
        _reduce(self, "vcadd", (dst, src), (mask, repeat_times), (1, 1, src_rep_stride), whole=1)
        with self._if(repeat_times > 1):
            self._use_up(work_tensor, repeat_times)
