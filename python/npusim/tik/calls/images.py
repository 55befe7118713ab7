"""load_image, the preprocessing of pictures on their way into L1, done by the scalar unit."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from enum import IntFlag
from typing import Any, TypeAlias

from npusim.tik.calls.control import Control
from npusim.tik.calls.recorder import integers, type_of
from npusim.tik.ir.expr import Expr, Integer, Operand, all_of, any_of, as_integer, binary
from npusim.tik.ir.scalar import Scalar
from npusim.tik.ir.source import TikError
from npusim.tik.ir.tensor import SCOPE_GM, SCOPE_L1, Tensor

Info: TypeAlias = "Mapping[str, Any] | None"


class _Step(IntFlag):
    CROP = 1
    SWAP = 4
    COLOURS = 8
    NORMALISE = 64
    BORDER = 256
    CHANNELS = 512


_YUV420, _XRGB, _RGB, _GREY = 0, 1, 4, 9
_FOUR_CHANNELS = 2
_SIDES = ("top_pad_rows", "botton_pad_rows", "left_pad_cols", "right_pad_cols")


class Images(Control):
    def load_image(
        self,
        dst: Tensor,
        src0: Tensor,
        src1: Tensor | None,
        input_format: Integer,
        function_switch: Integer,
        src_info: Mapping[str, Integer],
        crop_info: Info,
        pre_clip_info: Info,
        swap_list: Sequence[Integer] | None,
        csc_info: Info,
        scf_info: Info,
        post_clip_info: Info,
        dtc_info: Info,
        flip_mode: Integer | None,
        channel_pad_info: Info,
        area_pad_info: Info,
        stretch_info: Info,
        raw_info: Info,
        sid: Integer,
    ) -> None:
        """[Preprocesses a picture](tik.md#images) into [rows, columns, channels]."""
        if (type_of(src0), src0.scope, dst.scope) != ("uint8", SCOPE_GM, SCOPE_L1):
            raise TikError("npusim's load_image moves a picture of uint8 from GM to L1")
        if dst.dtype not in ("uint8", "int8", "float16"):
            raise TikError(f"load_image gives uint8, int8 or float16, not {dst.dtype}")
        self._require("load_image")
        self.trace.note("load_image is timed as scalar code; a card is far faster")
        with self._scope():
            picture = _Picture(self, src0, src1, input_format, function_switch, src_info)
            picture.load(
                dst, crop_info, swap_list, csc_info, dtc_info, channel_pad_info, area_pad_info
            )


class _Picture:
    def __init__(
        self,
        tik: Control,
        src0: Tensor,
        src1: Tensor | None,
        input_format: Integer,
        switch: Integer,
        info: Mapping[str, Integer],
    ) -> None:
        self._tik = tik
        self._format, self._switch = integers(input_format, switch)
        self._width, self._height = integers(info["src_horizontal_size"], info["src_vertical_size"])
        self._pixels = src0
        self._chroma = src0.moved(self._width * self._height) if src1 is None else src1
        self._require(
            any_of(*(self._format == each for each in (_YUV420, _XRGB, _RGB, _GREY))),
            "formats other than YUV420SP, XRGB8888, RGB888 and YUV400",
        )
        self._require(
            (self._switch & ~sum(_Step)) == 0, "clipping, scaling, flipping and stretching"
        )

    def load(
        self,
        dst: Tensor,
        crop: Info,
        swaps: Sequence[Integer] | None,
        colours: Info,
        normal: Info,
        channels: Info,
        border: Info,
    ) -> None:
        tik, setting = self._tik, self._setting
        width = setting(_Step.CROP, crop, "dst_horizontal_size", self._width)
        height = setting(_Step.CROP, crop, "dst_vertical_size", self._height)
        x0, y0 = (
            setting(_Step.CROP, crop, f"crop_{way}_start") for way in ("horizontal", "vertical")
        )
        with tik._if(setting(_Step.CROP, crop, "single_line_enable")):
            height.set_as(1)
        if crop is not None and not self._is_off(_Step.CROP):
            self._check_constants(crop)
            self._stop_unless(
                all_of(x0 >= 0, y0 >= 0, x0 + width <= self._width, y0 + height <= self._height),
                "operand-range",
                "load_image's crop must lie within the picture",
            )
        top, bottom, left, right = (setting(_Step.BORDER, border, side) for side in _SIDES)
        self._require(
            setting(_Step.BORDER, border, "area_pad_mode") == 0, "borders that are not constant"
        )
        edge = [
            setting(_Step.BORDER, border, f"channel{c}_pad_value", 0, dst.dtype) for c in range(3)
        ]
        mode = setting(_Step.CHANNELS, channels, "channel_pad_mode")
        self._require(any_of(mode == 0, mode == _FOUR_CHANNELS), "pixels without padding")
        depth = dst.per_block + (mode == _FOUR_CHANNELS) * (4 - dst.per_block)
        filler = setting(_Step.CHANNELS, channels, "channel_pad_value", 0, dst.dtype)
        swapped = [setting(_Step.SWAP, swaps, position) for position in range(3)]
        columns = left + width + right
        with tik.for_range(0, top + height + bottom) as y, tik.for_range(0, columns) as x:
            to = dst.moved((y * columns + x) * depth)
            with tik._if(all_of(y >= top, y < top + height, x >= left, x < left + width)):
                pixel = self._pixel(y0 + y - top, x0 + x - left, swapped)
                self._convert_colours(pixel, colours)
                for channel, value in enumerate(pixel):
                    to.set_as(self._normalised(value, channel, normal, dst.dtype), channel)
            with tik.else_scope():
                for channel, value in enumerate(edge):
                    to.set_as(value, channel)
            with tik.for_range(3 - 2 * (self._format == _GREY), depth) as extra:
                to.set_as(filler, extra)

    def _check_constants(self, crop: Mapping[str, Any]) -> None:
        """TIK's compiler cannot judge Scalars, and the vendor's operators pass any in them."""
        if not isinstance(self._format, int) or not isinstance(self._switch, int):
            return
        lines = crop["single_line_enable"]
        sides = range(8, 4097, 2 if self._format == _YUV420 else 1)
        for way in ["horizontal", *["vertical"] * (isinstance(lines, int) and not lines)]:
            for key, valid in (f"dst_{way}_size", sides), (f"crop_{way}_start", range(0, 4096, 2)):
                if isinstance(crop[key], int) and crop[key] not in valid:
                    even = "even and " * (valid.step == 2)
                    raise TikError(f"{key} must be {even}from {valid[0]} to {valid[-1]}")

    def _pixel(self, y: Integer, x: Integer, swapped: Sequence[Scalar]) -> list[Scalar]:
        tik, (red_blue, u_v, x_first) = self._tik, swapped
        pixel = [tik.Scalar("int32", init_value=0) for _ in range(3)]
        at = y * self._width + x

        def read(channel: int, tensor: Tensor, offset: Integer) -> None:
            pixel[channel].set_as(Expr(tensor.moved(offset).load("uint8"), "int32"))

        with tik._if(any_of(self._format == _XRGB, self._format == _RGB)):
            start = at * 3 + (self._format == _XRGB) * (at + x_first)
            for channel in range(3):
                read(channel, self._pixels, start + channel + red_blue * (2 - 2 * channel))
        with tik.else_scope():
            read(0, self._pixels, at)
        with tik._if(self._format == _YUV420):
            for channel in (0, 1):
                read(1 + channel, self._chroma, y // 2 * self._width + x // 2 * 2 + (u_v ^ channel))
        return pixel

    def _convert_colours(self, pixel: Sequence[Scalar], info: Info) -> None:
        if info is None or self._is_off(_Step.COLOURS):
            return
        if info["format_convert"] != 0:
            raise TikError("npusim lacks load_image's own matrices; give format_convert=0")
        with self._tik._if(self._switch & int(_Step.COLOURS)):
            biases = zip(pixel, info["csc_in_bias"], strict=True)
            centred = [
                self._tik.Scalar("int32", init_value=value - as_integer(bias))
                for value, bias in biases
            ]
            for value, row, bias in zip(
                pixel, info["csc_matrix"], info["csc_out_bias"], strict=True
            ):
                total = sum(a * Expr(b, "int32") for a, b in zip(centred, row, strict=True))
                value.set_as(_clamped((total >> 8) + Expr(bias, "int32"), 0, 255))

    def _normalised(self, value: Scalar, channel: int, info: Info, dtype: str) -> Operand:
        def term(key: str, default: float, dtype: str) -> Scalar:
            return self._setting(_Step.NORMALISE, info and info[key], channel, default, dtype)

        if dtype == "float16":
            mean, least, scale = (
                term(f"dtc_{key}", key == "var", "float32") for key in ("mean", "min", "var")
            )
            return (value - mean - least) * scale
        return (
            _clamped(value - term("dtc_mean", 0, "int32"), -128, 127) if dtype == "int8" else value
        )

    def _is_off(self, step: _Step) -> bool:
        return isinstance(self._switch, int) and not self._switch & step

    def _setting(
        self, step: _Step, info: Any, key: str | int, default: Operand = 0, dtype: str = "int32"
    ) -> Scalar:
        """A step's value, or the default where the step is switched off."""
        value = self._tik.Scalar(dtype, init_value=Expr(default, dtype))
        if info is None and isinstance(self._switch, int) and self._switch & step:
            raise TikError(f"function_switch has the bit {int(step)}, but its parameters are None")
        if info is not None and not self._is_off(step):
            with self._tik._if(self._switch & int(step)):
                value.set_as(Expr(info[key], dtype))
        return value

    def _require(self, condition: Operand, lacking: str) -> None:
        self._stop_unless(condition, "unsupported", f"npusim lacks load_image's {lacking}")

    def _stop_unless(self, condition: Operand, kind: str, message: str) -> None:
        with self._tik._if(condition == 0):
            self._tik._emit("trap", "int64", [kind, message])


def _clamped(value: Operand, least: int, most: int) -> Expr:
    return binary("min", binary("max", value, least), most)
