"""Calls for object detection: areas of boxes, their suppression, and bilinear sampling."""

from __future__ import annotations

from npusim.tik.calls.control import Control
from npusim.tik.calls.movement import bursts
from npusim.tik.calls.recorder import Mask, integers, repeats, type_of
from npusim.tik.ir.expr import Integer, Operand, ceil_div, minimum
from npusim.tik.ir.scalar import Scalar
from npusim.tik.ir.source import TikError
from npusim.tik.ir.tensor import Tensor


class Detection(Control):
    def set_rpn_offset(self, offset: Operand, offset_dtype: str = "float16") -> None:
        """What vrpac and viou add to each side of a box; 1 at first."""
        self._require("rpn_offset")
        self._rpn_offset().set_as(offset)

    def vrpac(self, dst: Tensor, src: Tensor, repeat_times: Integer) -> None:
        operands = dst, src, self._rpn_offset()
        self._native("vbox_area", type_of(dst, src), operands, repeats(repeat_times))

    def viou(self, dst: Tensor, src0: Tensor, src1: Tensor, repeat_times: Integer) -> None:
        """The areas that each proposal of `src0` shares with the 16 of `src1`."""
        operands = dst, src0, src1, self._rpn_offset()
        self._native("vbox_overlap", type_of(dst, src0, src1), operands, repeats(repeat_times))

    def vaadd(self, dst: Tensor, src0: Tensor, src1: Tensor, repeat_times: Integer) -> None:
        operands = dst, src0, src1
        self._native("vadd_outer", type_of(*operands), operands, repeats(repeat_times))

    def vmrgch(self, dst: Tensor, src: Tensor, repeat_times: Integer) -> None:
        """Packs the first 4 elements of each block; a repeat has 8 blocks."""
        self._native("vmerge_channels", type_of(dst, src), (dst, src), repeats(repeat_times))

    def set_rpn_cor_ir(self, number: Integer) -> Tensor:
        """Returns the register that has a bit for each of 16 proposals: 1 if it is suppressed."""
        register = self._suppressed()
        register.set_as(number)
        return register

    def rpn_cor(
        self,
        src0: Tensor,
        src1: Tensor,
        src0_rep_stride: Integer,
        src1_rep_stride: Integer,
        repeat_times: Integer,
    ) -> Tensor:
        register = self._suppressed()
        settings = repeats(repeat_times) | {"rep": integers(0, 0, src0_rep_stride, src1_rep_stride)}
        operands = register, register, src0, src1
        self._native("vsuppress", type_of(*operands), operands, settings)
        return register

    def rpn_cor_diag(self, dst: Tensor, src: Tensor, src_register: Tensor) -> None:
        operands = dst, src, src_register
        self._native("vsuppress_within", type_of(*operands), operands, {})

    def mov_rpn_cor_ir_to_scalar(self, scalar: Scalar, rpn_cor_ir: Tensor) -> None:
        """Reads that register."""
        scalar.set_as(rpn_cor_ir)

    def vgatherb(
        self,
        dst: Tensor,
        src: Tensor,
        src_offsets: Tensor,
        repeat_times: Integer,
        dst_blk_stride: Integer,
        dst_rep_stride: Integer,
    ) -> None:
        """Block b is the one at the byte `src_offsets[b]` of `src`."""
        self._require("vgatherb")
        self.trace.note("vgatherb is timed as one copy for each block; a card is faster")
        type_of(dst, src)
        width, blocks = dst.per_block, dst.per_repeat // dst.per_block
        with self.for_range(0, repeat_times * blocks) as block:
            repeat, place = block // blocks, block % blocks
            to = dst.moved((repeat * dst_rep_stride + place * dst_blk_stride) * width)
            operands = to, self._block_at(src, src_offsets.moved(block))
            self._emit("copy", dst.dtype, operands, bursts(1, 1, 0, 0))

    def vbi(
        self,
        mask: Mask,
        dst: Tensor,
        src0: Tensor,
        src1: Tensor,
        src0_offset: Tensor,
        dst_blk_stride: Integer,
        vertical_repeat_times: Integer,
        horizontal_repeat_times: Integer,
        repeat_mode: int,
        vertical_repeat_offset: Integer,
    ) -> None:
        """Each block of `dst` sums, over the horizontal repeats, a gathered block times a weight.

        Mode 0 has one weight for each repeat, and mode 1 one for each block.
        """
        self._require("vbi")
        self.trace.note("vbi is timed as one multiply-add for each block; a card is faster")
        lanes = self._lanes(mask, 1, type_of(dst, src0, src1))
        if "mask" not in lanes or dst.dtype != "float16":
            raise TikError("npusim has vbi only for float16, with a mask that is a number of lanes")
        (enabled,) = integers(*lanes["mask"])
        with (
            self.for_range(0, vertical_repeat_times) as row,
            self.for_range(0, ceil_div(enabled, 16)) as block,
        ):
            to = dst.moved(row * vertical_repeat_offset + block * dst_blk_stride * 16)
            part = {"mask": (minimum(enabled - 16 * block, 16),)}
            self._emit("vdup", dst.dtype, (to, 0), dict(part))
            with self.for_range(0, horizontal_repeat_times) as column:
                repeat = row * horizontal_repeat_times + column
                index = repeat * (dst.per_repeat // dst.per_block) + block
                weight = src1.moved(index if repeat_mode else repeat).load(dst.dtype)
                operands = to, self._block_at(src0, src0_offset.moved(index)), weight
                self._emit("vaxpy", dst.dtype, operands, dict(part), dst.dtype)

    def _block_at(self, src: Tensor, byte_offset: Tensor) -> Tensor:
        return src.reinterpret_cast_to("uint8").moved(byte_offset.load("uint32"))

    def _suppressed(self) -> Tensor:
        return self._core_register("RPN_COR_IR", "uint16", 1)

    def _rpn_offset(self) -> Scalar:
        if self.trace.rpn_offset is None:
            self.trace.rpn_offset = Scalar(self.trace, "float32", "rpn_offset")
        return self.trace.rpn_offset
