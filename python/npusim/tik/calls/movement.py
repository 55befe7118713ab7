"""Copies, transposes and the sorting of proposals."""

from __future__ import annotations

from collections.abc import Sequence

from npusim.tik.calls.control import Control
from npusim.tik.calls.recorder import integers, repeats, type_of
from npusim.tik.calls.rules import ATOMIC_TYPES, count, scalar_operand
from npusim.tik.ir.addresses import Address
from npusim.tik.ir.expr import Expr, Integer, Operand, as_integer
from npusim.tik.ir.scalar import Scalar, ScalarArray
from npusim.tik.ir.source import TikError
from npusim.tik.ir.statements import CopyOut, Emit, Settings
from npusim.tik.ir.tensor import SCOPE_GM, SCOPE_L0C, SCOPE_L1OUT, Tensor

_TILE_ELEMENTS = 16 * 16
_LISTS_OF_VALID_BIT = {1: 1, 3: 2, 7: 3, 15: 4}


class Movement(Control):
    # What the last set_atomic_add chose, if that is known as the kernel is traced.
    _atomic_type: str | None = None

    def data_move(
        self,
        dst: Tensor | Address,
        src: Tensor | Address,
        sid: Integer,
        nburst: Integer,
        burst: Integer,
        src_stride: Integer,
        dst_stride: Integer,
        *args: object,
        **argv: object,
    ) -> None:
        """Copies `nburst` runs of `burst` blocks. The strides are the gaps between runs."""
        count("sid", sid)
        dst, src = _followed(dst, src), _followed(src, dst)
        block_mode = "m" if _is_accumulator(dst) or _is_accumulator(src) else ""
        self.tensor_mov(dst, src, block_mode, nburst, burst, dst_stride, src_stride)

    def tensor_mov(
        self,
        dst: Tensor,
        src: Tensor,
        block_mode: str,
        nburst: Integer,
        burst_len: Integer,
        dst_stride: Integer,
        src_stride: Integer,
        deqscale: Operand | None = None,
        sid_store_mode: int = 0,
        relu: bool = False,
        pad_mode: int | None = None,
        pad_value: Operand | None = None,
        onthefly_mode: int = 0,
        src_onthefly: Tensor | None = None,
        src_onthefly_stride: Integer = 0,
    ) -> None:
        """In L0C, the mode "m" counts tiles of 16 x 16, and "v" the first rows of tiles."""
        if pad_mode or onthefly_mode or block_mode not in ("", "m", "v"):
            raise TikError("npusim lacks tensor_mov's padding, on-the-fly and small-channel modes")
        nburst, length = count("nburst", nburst), count("burst", burst_len)
        if _is_accumulator(src):
            rows, strips = (1, nburst * length) if block_mode == "v" else (16 * length, nburst)
            if type_of(dst) in ("int8", "uint8"):
                raise TikError("npusim lacks tensor_mov from L0C into 8 bits")
            blocks = rows * 16 // dst.per_block
            if block_mode == "v" and not (isinstance(nburst, int) and nburst == 1):
                raise TikError("npusim lacks tensor_mov's mode 'v' with several bursts")
            pitches = (
                (blocks, 16) if block_mode == "v" else (blocks + dst_stride, rows + 16 * src_stride)
            )
            self._drain(dst, src, (rows, 16 * strips), pitches, deqscale, relu)
        elif _is_accumulator(dst):
            if block_mode != "m" or type_of(dst) != type_of(src):
                raise TikError("npusim lacks copies into L0C other than of tiles, in their type")
            tile = _TILE_ELEMENTS // dst.per_block
            self._copy(
                "copy", dst, src, bursts(nburst, length * tile, dst_stride * tile, src_stride)
            )
        else:
            self._copy("copy", dst, src, bursts(nburst, length, dst_stride, src_stride))

    def data_move_pad(
        self,
        dst: Tensor | Address,
        src: Tensor | Address,
        nburst: Integer,
        burst: Integer,
        dst_gap: Integer,
        src_gap: Integer,
        right_padding: Integer = 0,
        left_padding: Integer = 0,
        padding_value: Operand | None = None,
    ) -> None:
        """Copies `nburst` runs of `burst` bytes. A gap counts bytes in GM and blocks in UB."""
        dst, src = _followed(dst, src), _followed(src, dst)
        settings = bursts(count("nburst", nburst), count("burst", burst), dst_gap, src_gap)
        pad = integers(left_padding, right_padding)
        if any(not isinstance(side, int) or side for side in pad):
            settings["pad"] = pad
        is_padded = any(isinstance(side, int) and side for side in pad)
        if is_padded if padding_value is None else "pad" not in settings:
            raise TikError("give a padding_value if, and only if, there is padding")
        if padding_value is not None:
            settings["pad_value"] = (scalar_operand(padding_value, type_of(dst)),)
        if dst.scope != SCOPE_GM:
            settings["filler"] = (1,)
        self._copy("copy_pad", dst, src, settings)

    def set_atomic_add(self, mode: Integer | str) -> None:
        """Until it is set to 0, copies into GM add to what is there."""
        if isinstance(mode, str):
            if mode not in ATOMIC_TYPES:
                raise TikError(f"atomic adds take {', '.join(ATOMIC_TYPES)}, not {mode!r}")
            mode = ATOMIC_TYPES.index(mode) + 1
        if isinstance(mode, int) and not 0 <= mode <= len(ATOMIC_TYPES):
            raise TikError(f"the atomic mode is from 0 to {len(ATOMIC_TYPES)}, not {mode}")
        self._atomic_type = (None, *ATOMIC_TYPES)[mode] if isinstance(mode, int) else None
        if self.trace.atomic_mode is None:
            self.trace.atomic_mode = Scalar(self.trace, "int64", "atomic_mode")
        self.trace.atomic_mode.set_as(as_integer(mode) != 0)
        self._emit("set_control", "int64", ("atomic", self.trace.atomic_mode))

    def vtranspose(self, dst: Tensor, src: Tensor) -> None:
        self._emit("vtranspose", type_of(dst, src), (dst, src))

    def vec_trans(
        self,
        dst: Tensor,
        src: Tensor,
        repeat_times: Integer,
        dst_rep_stride: Integer,
        src_rep_stride: Integer,
    ) -> None:
        """Transposes 16 x 16 elements in each repeat. The strides count such tiles."""
        with self.for_range(0, repeat_times) as tile:
            self.vtranspose(
                dst.moved(tile * dst_rep_stride * _TILE_ELEMENTS),
                src.moved(tile * src_rep_stride * _TILE_ELEMENTS),
            )

    def vnchwconv(
        self,
        dst_high_half: bool,
        src_high_half: bool,
        dst_list: Sequence[Tensor],
        src_list: Sequence[Tensor],
        repeat_times: Integer,
        dst_rep_stride: Integer,
        src_rep_stride: Integer,
        name: str | None = None,
    ) -> None:
        """Transposes 16 blocks. A lone repeat adds the strides once, so pass 0 with it."""
        if len(dst_list) != 16 or len(src_list) != 16:
            raise TikError("dst_list and src_list must hold 16 tensors each")
        operands = (*dst_list, *src_list)
        dtype = type_of(*operands)
        settings = repeats(repeat_times) | {"step": integers(dst_rep_stride, src_rep_stride)}
        if dtype in ("int8", "uint8"):
            settings["halves"] = integers(dst_high_half, src_high_half)
        self._emit("vnchwconv", dtype, operands, settings)

    vec_trans_scatter = vnchwconv

    def v4dtrans(
        self, chw2hwc: bool, dst: Tensor, src: Tensor, m_len: Integer, channels: Integer
    ) -> None:
        """Turns [channels, m_len] into [m_len, channels] if `chw2hwc`, or else back."""
        rows, columns = (channels, m_len) if chw2hwc else (m_len, channels)
        settings: Settings = {"rows": integers(rows), "total": integers(columns)}
        self._emit("vtranspose2d", type_of(dst, src), (dst, src), settings)

    def vconcat(
        self, dst: Tensor, src: Tensor, repeat_times: Integer, mode_number: Integer
    ) -> None:
        self._proposals("vconcat", dst, src, repeat_times, {"part": integers(mode_number)})

    def vextract(
        self, dst: Tensor, src: Tensor, repeat_times: Integer, mode_number: Integer
    ) -> None:
        if isinstance(mode_number, int) and mode_number >= 4:
            self._require("extract_scores")
        self._proposals("vextract", dst, src, repeat_times, {"part": integers(mode_number)})

    def vrpsort16(self, dst: Tensor, src: Tensor, repeat_times: Integer) -> None:
        self._proposals("vrpsort16", dst, src, repeat_times, {})

    def vmrgsort4(
        self,
        dst: Tensor,
        src_list: Sequence[Tensor],
        element_lengths: Sequence[Integer] | Integer,
        if_exhausted_suspension: bool,
        valid_bit: int | str,
        repeat_times: Integer = 1,
        vms4_sr_scalar_array: ScalarArray | Sequence[Scalar] | None = None,
    ) -> Tensor:
        """Returns the register that holds how many proposals each list gave."""
        bits = int(valid_bit, 2) if isinstance(valid_bit, str) else as_integer(valid_bit)
        if not isinstance(element_lengths, Sequence):
            element_lengths = [element_lengths] * 4
        lengths: list[Integer]
        if not isinstance(bits, int):
            lengths = [((bits >> k) & 1) * length for k, length in enumerate(element_lengths)]
        elif bits in _LISTS_OF_VALID_BIT:
            lengths = list(element_lengths)[: _LISTS_OF_VALID_BIT[bits]]
            if bits == 1:
                self._require("single_list")
        else:
            raise TikError(f"valid_bit must be 1, 3, 7 or 15, not {valid_bit}")
        options = if_exhausted_suspension, repeat_times, vms4_sr_scalar_array
        return self._merge("vmrgsort4", dst, src_list, lengths, *options)

    def vsort32(self, dst: Tensor, src0: Tensor, src1: Tensor, repeat_times: Integer) -> None:
        self._emit("vsort32", type_of(dst, src0), (dst, src0, src1), repeats(repeat_times))

    def vmrgsort(
        self,
        dst: Tensor,
        src_list: Sequence[Tensor],
        element_count_list: Sequence[Integer],
        if_exhausted_suspension: bool,
        repeat_times: Integer = 1,
        vms4_sr_scalar_array: ScalarArray | Sequence[Scalar] | None = None,
    ) -> Tensor:
        options = if_exhausted_suspension, repeat_times, vms4_sr_scalar_array
        return self._merge("vmrgsort", dst, src_list, element_count_list[: len(src_list)], *options)

    def mov_vmrgsort4_sr_to_scalar(
        self, scalar_list: ScalarArray | Sequence[Scalar], vms4_sr: Tensor
    ) -> None:
        """Reads how many proposals each list gave."""
        for position, scalar in enumerate(scalar_list):
            scalar.set_as(vms4_sr[position])

    def _merge(
        self,
        mnemonic: str,
        dst: Tensor,
        lists: Sequence[Tensor],
        lengths: Sequence[Integer],
        exhaust: bool,
        repeat_times: Integer,
        counts: ScalarArray | Sequence[Scalar] | None,
    ) -> Tensor:
        settings: Settings = {
            "lengths": integers(*lengths, 0, 0, 0)[:4],
            "exhaust": integers(exhaust),
            "repeat": integers(repeat_times),
        }
        taken = self._special_register("VMS4_SR", "uint16", 4)
        sources = [*lists, lists[0], lists[0], lists[0]][:4]
        self._emit(mnemonic, type_of(dst, *sources), (dst, taken, *sources), settings)
        if counts is not None:
            self.mov_vmrgsort4_sr_to_scalar(counts, taken)
        return taken

    def _proposals(
        self, mnemonic: str, dst: Tensor, src: Tensor, repeat_times: Integer, settings: Settings
    ) -> None:
        self._native(mnemonic, type_of(dst, src), (dst, src), settings | repeats(repeat_times))

    def _drain(
        self,
        dst: Tensor,
        src: Tensor,
        size: tuple[Integer, Integer],
        pitches: tuple[Integer, Integer],
        scale: Operand | None,
        relu: bool,
    ) -> None:
        """Moves strips of 16 columns out of L0C. They lie (blocks, rows) apart."""
        settings: Settings = {"size": size, "strip_stride": pitches, "relu": (int(relu),)}
        if isinstance(scale, Tensor):
            raise TikError("npusim lacks a tensor of scales for what leaves L0C")
        if scale is not None:
            settings["scale"] = (Expr(scale, "float32").reinterpret_cast_to("uint32") & ~0x1FFF,)
        statement = CopyOut if dst.scope == SCOPE_GM else Emit
        self.trace.add(statement("fixpipe", type_of(dst), (dst, src, 0), settings, type_of(src)))

    def _copy(self, mnemonic: str, dst: Tensor, src: Tensor, settings: Settings) -> None:
        dtype = "int64" if type_of(dst) == "float64" else dst.dtype
        type_of(src)
        if dst.scope == SCOPE_GM and self._atomic_type not in (None, dst.dtype):
            raise TikError(f"set_atomic_add chose {self._atomic_type}, but {dst} is {dst.dtype}")
        statement = CopyOut if dst.scope == SCOPE_GM else Emit
        self.trace.add(statement(mnemonic, dtype, (dst, src), self._shared(settings)))


def _followed(end: Tensor | Address, other: Tensor | Address) -> Tensor:
    return end.as_tensor(type_of(other)) if isinstance(end, Address) else end


def _is_accumulator(tensor: Tensor) -> bool:
    return isinstance(tensor, Tensor) and tensor.scope in (SCOPE_L0C, SCOPE_L1OUT)


def bursts(number: Integer, length: Integer, dst_gap: Integer, src_gap: Integer) -> Settings:
    return {
        "bursts": (as_integer(number),),
        "length": (as_integer(length),),
        "gap": (as_integer(dst_gap), as_integer(src_gap)),
    }
