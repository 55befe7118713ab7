"""The cube unit's own instructions: loads into L0A and L0B, mmad, and their kin in UB."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from npusim.tik.calls.movement import Movement, bursts
from npusim.tik.calls.recorder import integers, repeats, type_of
from npusim.tik.calls.rules import count
from npusim.tik.ir import dtypes
from npusim.tik.ir.expr import Integer, Operand, as_operand
from npusim.tik.ir.source import TikError
from npusim.tik.ir.statements import Settings
from npusim.tik.ir.tensor import Tensor


@dataclass
class Windows:
    """How a filter slides over an image. Each pair is (h, w)."""

    image: Sequence[Integer]
    window: Sequence[Integer]
    step: Sequence[Integer]
    dilation: Sequence[Integer]
    # Left, right, top and bottom.
    pad: Sequence[Integer]

    def settings(self) -> Settings:
        if len(self.pad) != 4:
            raise TikError("the padding is a list of four: [left, right, top, bottom]")
        pairs = {name: integers(*pair) for name, pair in vars(self).items() if name != "pad"}
        return {"border": integers(*self.pad[2:], *self.pad[:2]), **pairs}

    def positions(self, axis: int) -> Integer:
        """The result's height, for axis 0, or its width."""
        before, after = self.pad[2:] if axis == 0 else self.pad[:2]
        reach = self.dilation[axis] * (self.window[axis] - 1) + 1
        return (self.image[axis] + before + after - reach) // self.step[axis] + 1


class Fractals(Movement):
    def load2dv1(
        self,
        dst: Tensor,
        src: Tensor,
        index: Integer,
        repeat_times: Integer,
        src_stride: Integer,
        sid: Integer,
        if_transpose: bool = False,
        addr_mode: int | str | None = None,
    ) -> None:
        self._require("load2dv1")
        self._load_2d(dst, src, index, repeat_times, (1, src_stride), if_transpose, addr_mode)

    def load2dv2(
        self,
        dst: Tensor,
        src: Tensor,
        start_index: Integer,
        repeat_times: Integer,
        dst_gap: Integer | None,
        src_stride: Integer,
        sid: Integer,
        if_transpose: bool = False,
        addr_mode: int | str | None = None,
    ) -> None:
        self._require("load2dv2")
        steps = 1 if dst_gap is None else 1 + dst_gap, src_stride
        self._load_2d(dst, src, start_index, repeat_times, steps, if_transpose, addr_mode)

    def load3dv1(
        self,
        dst: Tensor,
        src: Tensor,
        pad: Sequence[Integer],
        l1_h: Integer,
        l1_w: Integer,
        c1_index: Integer,
        fetch_filter_w: Integer,
        fetch_filter_h: Integer,
        left_top_w: Integer,
        left_top_h: Integer,
        stride_w: Integer,
        stride_h: Integer,
        filter_w: Integer,
        filter_h: Integer,
        dilation_filter_w: Integer,
        dilation_filter_h: Integer,
        jump_offset: Integer,
        repeat_mode: Integer,
        repeat_time: Integer,
        _csize: int = 0,
        pad_value: Operand = 0,
    ) -> None:
        """Each repeat writes the fractal of 16 windows' elements at one place in the filter."""
        if _csize:
            raise TikError("npusim lacks load3dv1 of 4 channels")
        dilation = dilation_filter_h, dilation_filter_w
        windows = Windows((l1_h, l1_w), (filter_h, filter_w), (stride_h, stride_w), dilation, pad)
        settings = windows.settings() | repeats(repeat_time)
        settings |= {
            "corner": integers(left_top_h, left_top_w),
            "tap": integers(c1_index, fetch_filter_h, fetch_filter_w),
            "jump": integers(jump_offset),
            "downward": integers(repeat_mode),
            "pad_value": (as_operand(pad_value),),
        }
        self._emit("load3d_v1", type_of(dst, src), (dst, src), settings)

    def load3dv2(
        self,
        dst: Tensor,
        src: Tensor,
        pad_list: Sequence[Integer],
        l1_h: Integer,
        l1_w: Integer,
        channel_size: Integer,
        k_extension: Integer,
        m_extension: Integer,
        k_start_pt: Integer,
        m_start_pt: Integer,
        stride_w: Integer,
        stride_h: Integer,
        filter_w: Integer,
        filter_h: Integer,
        dilation_filter_w: Integer,
        dilation_filter_h: Integer,
        en_transpose: bool = False,
        en_small_k: bool = False,
        pad_value: Operand | None = None,
    ) -> None:
        """Loads a part of the matrix that has a row for each window."""
        if en_small_k:
            raise TikError("npusim lacks load3dv2's en_small_k")
        steps, dilation = (stride_h, stride_w), (dilation_filter_h, dilation_filter_w)
        settings = Windows((l1_h, l1_w), (filter_h, filter_w), steps, dilation, pad_list).settings()
        settings |= {
            "channels": integers(channel_size),
            "origin": integers(m_start_pt, k_start_pt),
            "size": integers(m_extension, k_extension),
            "transpose": integers(en_transpose),
            "pad_value": (0 if pad_value is None else as_operand(pad_value),),
        }
        self._emit("load3d", type_of(dst, src), (dst, src), settings)

    def col2img(
        self,
        dst: Tensor,
        src: Tensor,
        pad: Sequence[Integer],
        l1_h: Integer,
        l1_w: Integer,
        fetch_filter_w: Integer,
        fetch_filter_h: Integer,
        left_top_w: Integer,
        left_top_h: Integer,
        stride_w: Integer,
        stride_h: Integer,
        filter_w: Integer,
        filter_h: Integer,
        dilation_filter_w: Integer,
        dilation_filter_h: Integer,
        repeat_time: Integer,
    ) -> None:
        """Adds fractals to the pixels from which load3dv1 would take them."""
        self._require("col2img")
        dilation = dilation_filter_h, dilation_filter_w
        windows = Windows((l1_h, l1_w), (filter_h, filter_w), (stride_h, stride_w), dilation, pad)
        settings = windows.settings() | repeats(repeat_time)
        settings["corner"] = integers(left_top_h, left_top_w)
        settings["tap"] = integers(0, fetch_filter_h, fetch_filter_w)
        self._emit("col2img", type_of(dst, src), (dst, src), settings)

    def broadcast_ub_to_l0c(
        self, dst: Tensor, src: Tensor, nburst: Integer, burst_len: Integer, *strides: Integer
    ) -> None:
        """Each 16 elements fill the rows of a tile. The gaps are (blocks of src, tiles of dst)."""
        src_gap, dst_gap = strides or (0, 0)
        settings = bursts(count("nburst", nburst), count("burst", burst_len), dst_gap, src_gap)
        self._emit("load_bias", type_of(dst), (dst, src), settings, type_of(src))

    def mmad(
        self,
        dst_fm: Tensor,
        src_fm: Tensor,
        src_filter: Tensor,
        matrix_m: Integer,
        matrix_k: Integer,
        matrix_n: Integer,
        is_bias: Integer,
        fm_offset: Integer = 0,
        en_weight_offset: bool = False,
        smask: Tensor | None = None,
        en_small_channel: bool = False,
        en_small_k: bool = False,
        en_ssparse: bool = False,
        en_winograd_a: bool = False,
        en_winograd_b: bool = False,
        bias_tensor: Tensor | None = None,
    ) -> None:
        """With `is_bias` the product is added to `dst_fm`, or else to the row `bias_tensor`."""
        modes = en_weight_offset, en_small_channel, en_small_k, en_ssparse
        if fm_offset or any(modes) or en_winograd_a or en_winograd_b:
            raise TikError("npusim lacks mmad's offsets, and its small, sparse and Winograd modes")
        settings: Settings = {
            "size": integers(matrix_m, matrix_k, matrix_n),
            "accumulate": integers(is_bias if bias_tensor is None else 0),
        }
        if type_of(src_filter) != type_of(src_fm):
            settings["right_type"] = (list(dtypes.SIZES).index(src_filter.dtype),)
        operands = dst_fm, src_fm, src_filter, 0 if bias_tensor is None else bias_tensor
        self._emit("mmad", type_of(dst_fm), operands, settings, src_fm.dtype)

    def _load_2d(
        self,
        dst: Tensor,
        src: Tensor,
        index: Integer,
        repeat_times: Integer,
        steps: tuple[Integer, Integer],
        transposes: bool = False,
        addr_mode: int | str | None = None,
    ) -> None:
        """The index and the steps, (destination, source), count fractals."""
        dtype = type_of(dst, src)
        src_step = 0 - steps[1] if addr_mode in (1, "dec") else steps[1]
        settings = repeats(repeat_times) | {
            "step": integers(steps[0], src_step),
            "transpose": integers(transposes),
        }
        self._emit("load2d", dtype, (dst, src.moved(index * src.per_fractal)), settings)
