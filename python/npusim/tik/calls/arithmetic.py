"""Element-wise vector calls, conversions, and the scalar unit's functions."""

from __future__ import annotations

from collections.abc import Sequence

from npusim.tik.calls import rules
from npusim.tik.calls.control import Control
from npusim.tik.calls.recorder import Mask, type_of
from npusim.tik.calls.strides import Call, advancing, dense_blocks, strides, strides_in
from npusim.tik.ir import dtypes
from npusim.tik.ir.expr import Integer, Operand, Value, as_integer, as_operand, node
from npusim.tik.ir.scalar import Assign, Scalar
from npusim.tik.ir.source import TikError
from npusim.tik.ir.statements import RequireConversion, Settings
from npusim.tik.ir.tensor import Tensor

# Their destination may be wider than their sources.
_WIDENING = ("vaxpy", "vmla")


def _elementwise(
    tik: Control,
    mnemonic: str,
    dst: Tensor,
    sources: Sequence[Tensor],
    settings: Settings,
    scalar: Operand | None = None,
) -> None:
    source_type = type_of(*sources) if mnemonic in _WIDENING else type_of(dst, *sources)
    operands: list[Tensor | Operand] = [dst, *sources]
    if scalar is not None:
        is_shift = mnemonic in ("vshl", "vshr", "vshr_round")
        operands.append(scalar if is_shift else rules.scalar_operand(scalar, source_type))
    _check_accumulation(mnemonic, dst, sources, settings)
    if _is_constant(settings["blk"][0], 0):
        _refuse_overwriting(tik, dst, settings)
    tik._native(mnemonic, type_of(dst), tuple(operands), settings, source_type)


def _is_constant(value: Operand, constant: int) -> bool:
    return isinstance(value, int) and value == constant


def _check_accumulation(
    mnemonic: str, dst: Tensor, sources: Sequence[Tensor], settings: Settings
) -> None:
    """Only src1 may carry a result from repeat to repeat."""
    (repeat_times,), steps = settings.get("repeat", (1,)), settings["rep"]
    if not (_is_constant(steps[0], 0) and isinstance(repeat_times, int) and repeat_times > 1):
        return
    may_carry = mnemonic in rules.ACCUMULATING and dst.dtype in rules.ACCUMULATED_TYPES
    for position, source in enumerate(sources[: 1 if may_carry else 2]):
        if _is_constant(steps[1 + position], 0) and rules.same_start(dst, source):
            advice = "; pass the accumulator as src1" if may_carry else ""
            raise TikError(f"each repeat would read what the one before wrote to {dst}{advice}")


def _refuse_overwriting(tik: Control, dst: Tensor, settings: Settings) -> None:
    """What a destination block stride of 0 does in the other calls is undefined."""
    block = dst.per_block
    if "bits" in settings:
        low, high = map(as_integer, settings["bits"])
        is_wider = (low >> block) | high
    else:
        is_wider = as_integer(settings.get("mask", settings.get("total", ()))[0]) > block
    with tik._if(is_wider):
        message = "a dst_blk_stride of 0 is undefined for a mask of more than one block; pass 1"
        tik._emit("trap", "int64", ["operand-range", message])


def _binary(mnemonic: str) -> tuple[Call, Call]:
    def full(
        self: Control,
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
        settings = self._lanes(mask, repeat_times, type_of(dst)) | strides_in(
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
        self: Control,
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
        settings = self._lanes(mask, repeat_times, type_of(dst)) | strides_in(
            self,
            stride_unit,
            (dst, src),
            (advancing(dst_blk_stride, stride_unit), src_blk_stride),
            (dst_rep_stride, src_rep_stride),
        )
        _elementwise(self, mnemonic, dst, (src,), settings)

    return full, dense_blocks(full)


def _with_scalar(mnemonic: str) -> tuple[Call, Call]:
    def full(
        self: Control,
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
        settings = self._lanes(mask, repeat_times, type_of(dst), mask_mode) | strides_in(
            self,
            stride_unit,
            (dst, src),
            (dst_blk_stride, src_blk_stride),
            (dst_rep_stride, src_rep_stride),
        )
        _elementwise(self, mnemonic, dst, (src,), settings, as_operand(scalar))

    return full, dense_blocks(full)


def _check_scalar_type(tik: Control, call: str, dst: Scalar) -> None:
    if dst.dtype not in rules.SCALAR_TYPES[call]:
        raise TikError(f"{call} takes {' or '.join(rules.SCALAR_TYPES[call])}, not {dst.dtype}")
    if dst.dtype == "float32":
        tik._require("scalar_float" if call == "scalar_sqrt" else "scalar_float_extremes")


def _scalar_binary(mnemonic: str) -> Call:
    def call(self: Control, dst: Scalar, src0: Operand, src1: Operand) -> None:
        """The smaller or the larger."""
        _check_scalar_type(self, f"scalar_{mnemonic}", dst)
        dst.set_as(node(mnemonic, dst.dtype, src0, src1))

    return call


_SHIFTS = {name: _with_scalar(name)[0] for name in ("vshr", "vshr_round")}


class Arithmetic(Control):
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
    vaddrelu = _binary("vaddrelu")[0]
    vsubrelu = _binary("vsubrelu")[0]
    vmaddrelu = _binary("vmaddrelu")[0]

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
    vlrelu = _with_scalar("vlrelu")[0]

    scalar_min = _scalar_binary("min")
    scalar_max = _scalar_binary("max")

    def vshr(
        self,
        mask: Mask,
        dst: Tensor,
        src: Tensor,
        scalar: Integer,
        repeat_times: Integer,
        dst_blk_stride: Integer,
        src_blk_stride: Integer,
        dst_rep_stride: Integer,
        src_rep_stride: Integer,
        stride_unit: int = 0,
        round_en: bool = False,
        mask_mode: str = "normal",
    ) -> None:
        """With `round_en`, a signed result gains the last bit that is shifted out."""
        steps = dst_blk_stride, src_blk_stride, dst_rep_stride, src_rep_stride
        rounds = round_en and type_of(dst).startswith("int")
        shift = _SHIFTS["vshr_round" if rounds else "vshr"]
        shift(self, mask, dst, src, scalar, repeat_times, *steps, stride_unit, mask_mode)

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
        settings = self._lanes(mask, repeat_times, type_of(dst), mask_mode)
        blk = (advancing(dst_blk_stride, stride_unit),)
        settings |= strides_in(self, stride_unit, (dst,), blk, (dst_rep_stride,))
        if isinstance(scalar, float) and dst.dtype not in dtypes.FLOATS:
            raise TikError(f"the scalar for {dst.dtype} must be an int, not the float {scalar}")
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
        settings = self._lanes(mask, repeat_times, type_of(dst), mask_mode)
        settings |= strides(
            (advancing(dst_blk_stride), src_blk_stride), (dst_rep_stride, src_rep_stride)
        )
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
        widest = max(type_of(dst), type_of(src), key=dtypes.SIZES.__getitem__)
        settings = self._lanes(mask, repeat_times, widest)
        settings |= strides(
            (advancing(dst_blk_stride), src_blk_stride), (dst_rep_stride, src_rep_stride)
        )
        if (type_of(src), type_of(dst)) == ("int32", "float16") and deqscale is None:
            raise TikError("converting int32 to float16 needs a deqscale, such as 1.0")
        if deqscale is not None and src.dtype not in ("int32", "int16"):
            raise TikError(f"converting {src.dtype} to {dst.dtype} takes no deqscale")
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
        """Narrows int32 to int16."""
        if (type_of(src), type_of(dst)) != ("int32", "int16"):
            raise TikError(f"vcbd converts int32 to int16, not {src.dtype} to {dst.dtype}")
        self._require("vcbd")
        if stride_unit != 0:
            raise TikError("npusim lacks stride_unit for conversions")
        settings = self._lanes(mask, repeat_times, type_of(src), mask_mode)
        settings |= strides(
            (advancing(dst_blk_stride), src_blk_stride), (dst_rep_stride, src_rep_stride)
        )
        self._emit("vconv", type_of(dst), (dst, src), settings, type_of(src))

    def scalar_conv(self, round_mode: str, dst: Scalar, src: Operand) -> None:
        """`src` in the type of `dst`."""
        value = as_operand(src)
        if not isinstance(value, Value):
            value = node("mov", "float32" if isinstance(value, float) else "int32", value)
        rounding = dtypes.rounding_of(round_mode)
        if round_mode not in rules.SCALAR_CONVERSIONS.get((value.dtype, dst.dtype), ()):
            raise TikError(
                f"scalar_conv has no conversion from {value.dtype} to {dst.dtype} in the mode"
                f" {round_mode!r}"
            )
        self._require("scalar_conv")
        self.trace.add(Assign(dst, value, rounding))

    def scalar_abs(self, dst: Scalar, src: Operand) -> None:
        """The magnitude."""
        _check_scalar_type(self, "scalar_abs", dst)
        dst.set_as(node("abs", dst.dtype, src))

    def scalar_sqrt(self, dst: Scalar, src: Operand) -> None:
        """The root of the magnitude."""
        _check_scalar_type(self, "scalar_sqrt", dst)
        dtype = dst.dtype if dst.dtype in dtypes.FLOATS else "float64"
        dst.set_as(node("sqrt", dtype, node("abs", dst.dtype, src)))

    def scalar_countbit0(self, dst: Scalar, src: Integer) -> None:
        """The zeros among 64 bits."""
        self.scalar_countbit1(dst, node("not", "uint64", as_integer(src)))

    def scalar_countbit1(self, dst: Scalar, src: Integer) -> None:
        """The ones among 64 bits."""
        dst.set_as(node("popcount", "uint64", src))

    def scalar_countleading0(self, dst: Scalar, src: Integer) -> None:
        """The zeros above the highest one of 64 bits."""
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
        elif deqscale is not None:
            raise TikError(f"npusim lacks a deqscale from {src.dtype} to {dst.dtype}")
        elif (src.dtype, dst.dtype) == ("float32", "float16"):
            settings = settings | {"clamp": (1,)}
        self._emit(mnemonic, dst.dtype, operands, settings, src.dtype, rounding)
