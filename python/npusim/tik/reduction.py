"""Sums and extremes of a repeat, of a block, of a pair, and of a whole operand."""

from __future__ import annotations

from npusim.tik.arithmetic import Call, strides
from npusim.tik.expr import Integer
from npusim.tik.recorder import Mask, Recorder, Settings, lanes, type_of
from npusim.tik.source import TikError
from npusim.tik.tensor import Tensor


def _reduce(
    tik: Recorder,
    mnemonic: str,
    operands: tuple[Tensor, Tensor],
    settings: Settings,
    steps: tuple[Integer, Integer, Integer],
    stride_unit: int = 0,
) -> None:
    if stride_unit != 0:
        raise TikError("npusim lacks stride_unit for reductions")
    dst_rep, src_blk, src_rep = steps
    settings = settings | strides((1, src_blk), (dst_rep, src_rep))
    tik._emit(mnemonic, type_of(*operands), operands, settings)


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
        _reduce(self, mnemonic, (dst, src), lanes(mask, repeat_times), steps, stride_unit)

    return call


def _extreme_of_each_repeat(mnemonic: str) -> Call:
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
        index_low: bool = False,
        max_cnt_index: object = None,
        min_cnt_index: object = None,
    ) -> None:
        if max_cnt_index is not None or min_cnt_index is not None:
            raise TikError(f"npusim lacks the cnt_index result of {mnemonic}")
        settings = lanes(mask, repeat_times) | {"index": (2 if index_low else 1,)}
        steps = dst_rep_stride, src_blk_stride, src_rep_stride
        _reduce(self, mnemonic, (dst, src), settings, steps, stride_unit)

    return call


def _extreme_of_all(mnemonic: str) -> Call:
    def call(
        self: Recorder,
        mask: Mask,
        dst: Tensor,
        src: Tensor,
        work_tensor: Tensor,
        repeat_times: Integer,
        src_rep_stride: Integer,
        cal_index: bool = False,
    ) -> None:
        settings = lanes(mask, repeat_times) | {"whole": (1,), "index": (int(cal_index),)}
        _reduce(self, mnemonic, (dst, src), settings, (1, 1, src_rep_stride))

    return call


class Reduction(Recorder):
    vcadd = _each_repeat("vcadd")
    vcpadd = _each_repeat("vcpadd")
    vcgadd = _each_repeat("vcgadd")
    vcgmax = _each_repeat("vcgmax")
    vcgmin = _each_repeat("vcgmin")
    vcmax = _extreme_of_each_repeat("vcmax")
    vcmin = _extreme_of_each_repeat("vcmin")
    vec_reduce_max = _extreme_of_all("vcmax")
    vec_reduce_min = _extreme_of_all("vcmin")

    def vec_cpadd(
        self,
        mask: Mask,
        dst: Tensor,
        src: Tensor,
        repeat_times: Integer,
        dst_rep_stride: Integer,
        src_rep_stride: Integer,
    ) -> None:
        self.vcpadd(mask, dst, src, repeat_times, dst_rep_stride, 1, src_rep_stride)

    def vec_reduce_add(
        self,
        mask: Mask,
        dst: Tensor,
        src: Tensor,
        work_tensor: Tensor,
        repeat_times: Integer,
        src_rep_stride: Integer,
    ) -> None:
        settings = lanes(mask, repeat_times) | {"whole": (1,)}
        _reduce(self, "vcadd", (dst, src), settings, (1, 1, src_rep_stride))
