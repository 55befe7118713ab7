"""Comparisons to bits, and the calls that select, compact or gather lanes."""

from __future__ import annotations

from collections.abc import Callable

from npusim.tik.calls.recorder import Mask, Recorder, integers, lanes, scalar_operand, type_of
from npusim.tik.calls.strides import Call, dense_blocks, strides, strides_in
from npusim.tik.ir import dtypes
from npusim.tik.ir.expr import Integer, Operand, as_integer
from npusim.tik.ir.scalar import Scalar
from npusim.tik.ir.source import TikError, here
from npusim.tik.ir.statements import Require
from npusim.tik.ir.tensor import SCOPE_REGISTER, Storage, Tensor


def _comparisons(relation: str) -> tuple[Call, Call, Call, Callable[..., Tensor]]:
    """vcmpv, vec_cmpv, vcmpvs and vcmp."""

    def full(
        self: Selection,
        dst: Tensor,
        src0: Tensor,
        src1: Tensor,
        repeat_times: Integer,
        src0_blk_stride: Integer,
        src1_blk_stride: Integer,
        src0_rep_stride: Integer,
        src1_rep_stride: Integer,
    ) -> None:
        settings = strides(
            (1, src0_blk_stride, src1_blk_stride), (1, src0_rep_stride, src1_rep_stride)
        )
        settings["repeat"] = integers(repeat_times)
        self._emit(f"vcmp_{relation}", type_of(src0, src1), (dst, src0, src1), settings)

    def with_scalar(
        self: Selection,
        dst: Tensor,
        src: Tensor,
        scalar: Operand,
        repeat_times: Integer,
        src_blk_stride: Integer,
        src_rep_stride: Integer,
    ) -> None:
        settings = strides((1, src_blk_stride), (1, src_rep_stride))
        settings["repeat"] = integers(repeat_times)
        dtype = type_of(src)
        self._emit(f"vcmps_{relation}", dtype, (dst, src, scalar_operand(scalar, dtype)), settings)

    def into_mask(
        self: Selection,
        mask: Mask,
        src0: Tensor,
        src1: Tensor,
        src0_stride: Integer,
        src1_stride: Integer,
    ) -> Tensor:
        settings = lanes(mask, 1) | {"blk": integers(1, src0_stride, src1_stride)}
        register = self._compare_mask()
        self._emit(f"vcmp_{relation}", type_of(src0, src1), (register, src0, src1), settings)
        return register

    return full, dense_blocks(full), with_scalar, into_mask


class Selection(Recorder):
    vcmpv_eq, vec_cmpv_eq, vcmpvs_eq, vcmp_eq = _comparisons("eq")
    vcmpv_ne, vec_cmpv_ne, vcmpvs_ne, vcmp_ne = _comparisons("ne")
    vcmpv_lt, vec_cmpv_lt, vcmpvs_lt, vcmp_lt = _comparisons("lt")
    vcmpv_le, vec_cmpv_le, vcmpvs_le, vcmp_le = _comparisons("le")
    vcmpv_gt, vec_cmpv_gt, vcmpvs_gt, vcmp_gt = _comparisons("gt")
    vcmpv_ge, vec_cmpv_ge, vcmpvs_ge, vcmp_ge = _comparisons("ge")

    def mov_tensor_to_cmpmask(self, src: Tensor) -> Tensor:
        register = self._compare_mask()
        self._emit("vmove_mask", "int64", (register, src))
        return register

    def mov_cmpmask_to_tensor(self, dst: Tensor, src_cmpmask: Tensor) -> None:
        self._emit("vmove_mask", "int64", (dst, src_cmpmask))

    def vsel(
        self,
        mask: Mask,
        mode: int,
        dst: Tensor,
        sel: Tensor,
        src0: Tensor,
        src1: Tensor | Operand,
        repeat_times: Integer,
        dst_blk_stride: Integer,
        src0_blk_stride: Integer,
        src1_blk_stride: Integer,
        dst_rep_stride: Integer = 0,
        src0_rep_stride: Integer = 0,
        src1_rep_stride: Integer = 0,
    ) -> None:
        """Mode 0 reuses the compare mask; 1 (with a scalar) and 2 read on through `sel`."""
        if mode not in (0, 1, 2):
            raise TikError(f"the mode must be 0, 1 or 2, not {mode}")
        if mode != 0:
            self.trace.add(Require("select_modes"))
        elif sel.scope != SCOPE_REGISTER:
            sel = self.mov_tensor_to_cmpmask(sel)
        blk = [dst_blk_stride, 1, src0_blk_stride, src1_blk_stride]
        rep = [dst_rep_stride, min(mode, 1), src0_rep_stride, src1_rep_stride]
        settings = lanes(mask, repeat_times)
        if mode == 1:
            dtype = type_of(dst, src0)
            operands = (dst, sel, src0, scalar_operand(src1, dtype))
            self._emit("vsels", dtype, operands, settings | strides(blk[:3], rep[:3]))
        else:
            dtype = type_of(dst, src0, src1)
            self._emit("vsel", dtype, (dst, sel, src0, src1), settings | strides(blk, rep))

    vec_sel = dense_blocks(vsel)

    def vreduce(
        self,
        mask: Mask,
        dst: Tensor,
        src0: Tensor,
        src1_pattern: Tensor | Integer,
        repeat_times: Integer,
        src0_blk_stride: Integer,
        src0_rep_stride: Integer,
        src1_rep_stride: Integer,
        stride_unit: int = 0,
        rsvd_scalar: Scalar | None = None,
        mask_mode: str = "normal",
    ) -> None:
        """Packs the chosen lanes into `dst`; `rsvd_scalar` receives their number."""
        if stride_unit != 0:
            raise TikError("npusim lacks stride_unit for vreduce")
        counted = mask_mode == "counter"
        settings = {"repeat": integers(repeat_times)} if not counted else lanes(mask, 1, mask_mode)
        settings = settings | strides(
            (1, 1, src0_blk_stride, 1), (1, 1, src0_rep_stride, src1_rep_stride)
        )
        bits: Tensor | int = 0
        if isinstance(src1_pattern, Tensor):
            bits = src1_pattern
        else:
            settings["pattern"] = integers(src1_pattern)
        if rsvd_scalar is None:
            self._emit("vreduce", type_of(dst, src0), (dst, 0, src0, bits), settings)
        else:
            kept = self._special_register("RSVD_CNT", "uint32", 1)
            self._emit("vreduce", type_of(dst, src0), (dst, kept, src0, bits), settings)
            rsvd_scalar.set_as(kept)

    def vreducev2(
        self,
        mask: Mask | None,
        dst: Tensor,
        src0: Tensor,
        src1_pattern: Tensor | Integer,
        repeat_times: Integer,
        src0_blk_stride: Integer,
        src0_rep_stride: Integer,
        src1_rep_stride: Integer,
        rsvd_scalar: Scalar | None = None,
        mask_mode: str = "normal",
    ) -> None:
        if mask_mode == "counter" and (not isinstance(repeat_times, int) or repeat_times > 1):
            raise TikError("npusim lacks vreducev2 with a counter mask and several repeats")
        if mask_mode == "counter":
            # Its one repeat is as long as the count.
            src0_rep_stride = 8 * src0_blk_stride
        steps = src0_blk_stride, src0_rep_stride, src1_rep_stride
        mask = 0 if mask is None else mask
        self.vreduce(mask, dst, src0, src1_pattern, repeat_times, *steps, 0, rsvd_scalar, mask_mode)

    def vgather(
        self,
        mask: Mask,
        dst: Tensor,
        src: Tensor,
        src_offset: Tensor,
        repeat_times: Integer,
        dst_rep_stride: Integer,
        base_addr: Integer = 0,
        stride_unit: int = 0,
        mask_mode: str = "normal",
    ) -> None:
        """Lane k reads `src` at the byte `base_addr + src_offset[k]`."""
        if stride_unit > 1:
            raise TikError("npusim lacks stride_unit 2 and 3 for vgather")
        dtype = type_of(dst, src)
        offset_blocks = 8 * 4 // dtypes.SIZES[dtype]
        settings = lanes(mask, repeat_times, mask_mode)
        settings |= strides_in(
            self, stride_unit, (dst,), (1, 1, 1), (dst_rep_stride, 0, offset_blocks)
        )
        base = src.reinterpret_cast_to("uint8").moved(as_integer(base_addr))
        self._emit("vgather", dtype, (dst, base, src_offset), settings)

    def vbcb(
        self,
        dst: Tensor,
        src: Tensor,
        repeat_times: Integer,
        dst_blk_stride: Integer,
        dst_rep_stride: Integer,
    ) -> None:
        """Each of 8 elements fills a block."""
        settings = strides((dst_blk_stride, 1), (dst_rep_stride, 1))
        settings["repeat"] = integers(repeat_times)
        self._emit("vbcb", type_of(dst, src), (dst, src), settings)

    def _compare_mask(self) -> Tensor:
        if self.trace.compare_mask is None:
            self.trace.compare_mask = Storage("CMPMASK", "uint64", (2,), SCOPE_REGISTER, here())
        return self._view(self.trace.compare_mask)
