"""Element-wise vector calls, conversions, and the scalar unit's functions."""

from __future__ import annotations

from collections.abc import Sequence

from npusim.tik.calls.recorder import Mask, Recorder, lanes, scalar_operand, type_of
from npusim.tik.calls.strides import Call, dense_blocks, strides, strides_in
from npusim.tik.ir import dtypes
from npusim.tik.ir.expr import Integer, Operand, Value, as_integer, as_operand, node
from npusim.tik.ir.scalar import Assign, Scalar
from npusim.tik.ir.source import TikError
from npusim.tik.ir.statements import RequireConversion, Settings
from npusim.tik.ir.tensor import Tensor

# Their destination may be wider than their sources.
_WIDENING = ("vaxpy", "vmla")


def _elementwise(
    tik: Recorder,
    mnemonic: str,
    dst: Tensor,
    sources: Sequence[Tensor],
    settings: Settings,
    scalar: Operand | None = None,
) -> None:
    source_type = type_of(*sources) if mnemonic in _WIDENING else type_of(dst, *sources)
    operands: list[Tensor | Operand] = [dst, *sources]
    if scalar is not None:
        operands.append(scalar_operand(scalar, source_type))
    tik._emit(mnemonic, type_of(dst), tuple(operands), settings, source_type)


def _binary(mnemonic: str) -> tuple[Call, Call]:
    def full(
        self: Recorder,
        mask: Mask,
        dst: Tensor,
        src0: Tensor,
        src1: Tensor,
        repeat_times: Integer,
        dst_blk_stride: Integer,
        src0_blk_stride: Integer,
        src1_blk_stride: Integer,
        dst_rep_stride: Integer,
        src0_rep_stride: Integer,
        src1_rep_stride: Integer,
        stride_unit: int = 0,
    ) -> None:
        settings = lanes(mask, repeat_times) | strides_in(
            self,
            stride_unit,
            (dst, src0),
            (dst_blk_stride, src0_blk_stride, src1_blk_stride),
            (dst_rep_stride, src0_rep_stride, src1_rep_stride),
        )
        _elementwise(self, mnemonic, dst, (src0, src1), settings)

    return full, dense_blocks(full)


def _unary(mnemonic: str) -> tuple[Call, Call]:
    def full(
        self: Recorder,
        mask: Mask,
        dst: Tensor,
        src: Tensor,
        repeat_times: Integer,
        dst_blk_stride: Integer,
        src_blk_stride: Integer,
        dst_rep_stride: Integer,
        src_rep_stride: Integer,
        stride_unit: int = 0,
    ) -> None:
        settings = lanes(mask, repeat_times) | strides_in(
            self,
            stride_unit,
            (dst, src),
            (dst_blk_stride, src_blk_stride),
            (dst_rep_stride, src_rep_stride),
        )
        _elementwise(self, mnemonic, dst, (src,), settings)

    return full, dense_blocks(full)


def _with_scalar(mnemonic: str) -> tuple[Call, Call]:
    def full(
        self: Recorder,
        mask: Mask,
        dst: Tensor,
        src: Tensor,
        scalar: Operand,
        repeat_times: Integer,
        dst_blk_stride: Integer,
        src_blk_stride: Integer,
        dst_rep_stride: Integer,
        src_rep_stride: Integer,
        stride_unit: int = 0,
        mask_mode: str = "normal",
    ) -> None:
        settings = lanes(mask, repeat_times, mask_mode) | strides_in(
            self,
            stride_unit,
            (dst, src),
            (dst_blk_stride, src_blk_stride),
            (dst_rep_stride, src_rep_stride),
        )
        _elementwise(self, mnemonic, dst, (src,), settings, as_operand(scalar))

    return full, dense_blocks(full)


def _scalar_binary(mnemonic: str) -> Call:
    def call(self: Recorder, dst: Scalar, src0: Operand, src1: Operand) -> None:
        dst.set_as(node(mnemonic, dst.dtype, src0, src1))

    return call


class Arithmetic(Recorder):
    vadd, vec_add = _binary("vadd")
    vsub, vec_sub = _binary("vsub")
    vmul, vec_mul = _binary("vmul")
    vmax, vec_max = _binary("vmax")
    vmin, vec_min = _binary("vmin")
    vand, vec_and = _binary("vand")
    vor, vec_or = _binary("vor")
    vdiv = _binary("vdiv")[0]
    vmla = _binary("vmla")[0]
    vmadd = _binary("vmadd")[0]

    vabs, vec_abs = _unary("vabs")
    vexp, vec_exp = _unary("vexp")
    vln, vec_ln = _unary("vln")
    vnot, vec_not = _unary("vnot")
    vrec, vec_rec = _unary("vrec")
    vrelu, vec_relu = _unary("vrelu")
    vrsqrt, vec_rsqrt = _unary("vrsqrt")
    vsqrt = _unary("vsqrt")[0]

    vadds, vec_adds = _with_scalar("vadds")
    vmuls, vec_muls = _with_scalar("vmuls")
    vaxpy, vec_axpy = _with_scalar("vaxpy")
    vmaxs = _with_scalar("vmaxs")[0]
    vmins = _with_scalar("vmins")[0]
    vshl = _with_scalar("vshl")[0]
    vshr = _with_scalar("vshr")[0]

    scalar_min = _scalar_binary("min")
    scalar_max = _scalar_binary("max")

    def vector_dup(
        self,
        mask: Mask,
        dst: Tensor,
        scalar: Operand,
        repeat_times: Integer,
        dst_blk_stride: Integer,
        dst_rep_stride: Integer,
        stride_unit: int = 0,
        mask_mode: str = "normal",
    ) -> None:
        settings = lanes(mask, repeat_times, mask_mode)
        settings |= strides_in(self, stride_unit, (dst,), (dst_blk_stride,), (dst_rep_stride,))
        _elementwise(self, "vdup", dst, (), settings, as_operand(scalar))

    vec_dup = dense_blocks(vector_dup)

    def vcopy(
        self,
        mask: Mask,
        dst: Tensor,
        src: Tensor,
        repeat_times: Integer,
        dst_blk_stride: Integer,
        src_blk_stride: Integer,
        dst_rep_stride: Integer,
        src_rep_stride: Integer,
        mask_mode: str = "normal",
    ) -> None:
        settings = lanes(mask, repeat_times, mask_mode)
        settings |= strides((dst_blk_stride, src_blk_stride), (dst_rep_stride, src_rep_stride))
        _elementwise(self, "vcopy", dst, (src,), settings)

    def vconv(
        self,
        mask: Mask,
        round_mode: str,
        dst: Tensor,
        src: Tensor,
        repeat_times: Integer,
        dst_blk_stride: Integer,
        src_blk_stride: Integer,
        dst_rep_stride: Integer,
        src_rep_stride: Integer,
        deqscale: Operand | None = None,
        ldst_high_half: bool = False,
        stride_unit: int = 0,
    ) -> None:
        if stride_unit != 0:
            raise TikError("npusim lacks stride_unit for conversions")
        settings = lanes(mask, repeat_times)
        settings |= strides((dst_blk_stride, src_blk_stride), (dst_rep_stride, src_rep_stride))
        if (type_of(src), type_of(dst)) == ("int32", "float16") and deqscale is None:
            raise TikError("converting int32 to float16 needs a deqscale, such as 1.0")
        self._convert(dst, src, round_mode, settings, deqscale)

    vec_conv = dense_blocks(vconv)

    def vcbd(
        self,
        mask: Mask,
        dst: Tensor,
        src: Tensor,
        repeat_times: Integer,
        dst_blk_stride: Integer,
        src_blk_stride: Integer,
        dst_rep_stride: Integer,
        src_rep_stride: Integer,
        stride_unit: int = 0,
        mask_mode: str = "normal",
    ) -> None:
        """Converts between integer widths."""
        if stride_unit != 0:
            raise TikError("npusim lacks stride_unit for conversions")
        settings = lanes(mask, repeat_times, mask_mode)
        settings |= strides((dst_blk_stride, src_blk_stride), (dst_rep_stride, src_rep_stride))
        self._emit("vconv", type_of(dst), (dst, src), settings, type_of(src))

    def scalar_conv(self, round_mode: str, dst: Scalar, src: Operand) -> None:
        value = as_operand(src)
        if not isinstance(value, Value):
            value = node("mov", "float32" if isinstance(value, float) else "int64", value)
        self.trace.add(Assign(dst, value, dtypes.rounding_of(round_mode)))

    def scalar_abs(self, dst: Scalar, src: Operand) -> None:
        dst.set_as(node("abs", dst.dtype, src))

    def scalar_sqrt(self, dst: Scalar, src: Operand) -> None:
        """The root of the magnitude."""
        dtype = dst.dtype if dst.dtype in dtypes.FLOATS else "float64"
        dst.set_as(node("sqrt", dtype, node("abs", dst.dtype, src)))

    def scalar_countbit0(self, dst: Scalar, src: Integer) -> None:
        self.scalar_countbit1(dst, node("not", "uint64", as_integer(src)))

    def scalar_countbit1(self, dst: Scalar, src: Integer) -> None:
        dst.set_as(node("popcount", "uint64", src))

    def scalar_countleading0(self, dst: Scalar, src: Integer) -> None:
        dst.set_as(node("clz", "uint64", src))

    def _convert(
        self,
        dst: Tensor,
        src: Tensor,
        round_mode: str,
        settings: Settings,
        deqscale: Operand | None = None,
    ) -> None:
        rounding = dtypes.rounding_of(round_mode)
        self.trace.add(RequireConversion(src.dtype, dst.dtype, round_mode))
        operands: list[Tensor | Operand] = [dst, src]
        mnemonic = "vround" if dst.dtype == src.dtype else "vconv"
        if deqscale is not None and (src.dtype, dst.dtype) == ("int32", "float16"):
            mnemonic = "vconv_scaled"
            operands.append(as_operand(deqscale))
        elif deqscale is not None and not (isinstance(deqscale, float) and deqscale == 1):
            raise TikError(f"npusim lacks a deqscale from {src.dtype} to {dst.dtype}")
        elif (src.dtype, dst.dtype) == ("float32", "float16"):
            settings = settings | {"clamp": (1,)}
        self._emit(mnemonic, dst.dtype, operands, settings, src.dtype, rounding)
