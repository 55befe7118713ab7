"""Which TIK calls a chip has. Instructions come from the chip's own table."""

from __future__ import annotations

import re
from dataclasses import dataclass

from npusim import _core
from npusim.tik.calls import Calls
from npusim.tik.ir import dtypes
from npusim.tik.ir.statements import SELECT_MODES, STRIDE_UNIT

_MODES = {
    "": "",
    "none": "",
    "round": "r",
    "floor": "f",
    "ceil": "c",
    "ceiling": "c",
    "away-zero": "a",
    "to-zero": "z",
    "odd": "o",
}
# Conversions as api_check_support spells them: source, "2", destination, a letter for the mode.
_CONVERSIONS_310 = r"f322f16|f162f32|f162[su]8|[su]82f16|s322f16|deq|f162s32[rfc]"
_CONVERSIONS_910 = _CONVERSIONS_310 + r"|s322f32|f(16|32)2s32[rfcaz]|f162[su]8[fcaz]|f322f16o"
_CONVERSIONS_310P = _CONVERSIONS_910 + r"|s162f16|f162s16r"
_CONVERSIONS_910B = _CONVERSIONS_910 + (
    r"|(f322(f16|f32|bf16|s16|s64)|f162(s16|[su]8)|bf162s32|s162f16|s(32|64)2f32)[rfcaz]"
    r"|s162f(16|32)|bf162f32|s322s(16|64)|s642s32"
)


@dataclass(frozen=True)
class Generation:
    short_version: str
    full_version: str
    product: str
    l2_bytes: int
    l0c_bytes: int
    conversions: str
    # Whether the scalar unit may (load, store) in global memory.
    scalar_gm: tuple[bool, bool]
    features: tuple[str, ...] = ()
    # Whether `conversions` is known to list every one that the chip has.
    conversions_are_all: bool = True


_MIB = 1 << 20
_310 = Generation(
    "Ascend310", "Ascend310", "mini", 8 * _MIB, 262144, _CONVERSIONS_310, (False, False)
)
_910 = Generation(
    "Ascend910", "Ascend910A", "cloud", 32 * _MIB, 262144, _CONVERSIONS_910, (False, False)
)
_310P = Generation(
    "Ascend310P",
    "Ascend310P3",
    "aic",
    16 * _MIB,
    262144,
    _CONVERSIONS_310P,
    (True, False),
    (STRIDE_UNIT, SELECT_MODES),
)
_910B = Generation(
    "Ascend910B",
    "Ascend910B1",
    "cloud",
    192 * _MIB,
    131072,
    _CONVERSIONS_910B,
    (True, True),
    (SELECT_MODES,),
    conversions_are_all=False,
)

# Calls that are not named after their instruction. One that came with the 910B takes copy_pad.
_MNEMONICS = {
    "data_move": "copy",
    "tensor_mov": "copy",
    "data_move_pad": "copy_pad",
    "vreducev2": "copy_pad",
    "vcopy": "copy_pad",
    "vector_dup": "vdup",
    "vcbd": "vreduce",
    "v4dtrans": "vtranspose2d",
    "vec_trans": "vtranspose",
    "vec_trans_scatter": "vnchwconv",
    "vec_reduce_add": "vcadd",
    "vec_reduce_max": "vcmax",
    "vec_reduce_min": "vcmin",
    "mov_tensor_to_cmpmask": "vmove_mask",
    "mov_cmpmask_to_tensor": "vmove_mask",
}


def generation_of(chip: _core.Chip) -> Generation:
    """A chip file has that of the chip that it extends, or else the latest."""
    return {"ascend310": _310, "ascend910a": _910, "ascend310p": _310P}.get(chip.builtin, _910B)


def has_conversion(chip: _core.Chip, source: str, destination: str, round_mode: str) -> bool:
    code = f"{_short(source)}2{_short(destination)}{_MODES[round_mode]}"
    return re.fullmatch(generation_of(chip).conversions, code) is not None


def has_call(chip: _core.Chip, call: str, dtype: str) -> bool:
    call = call.replace("vbitsort32", "vsort32")
    if not hasattr(Calls, call):
        return False
    generation = generation_of(chip)
    if call in ("vconv", "vec_conv", "scalar_conv"):
        known = not dtype or re.fullmatch(generation.conversions, dtype) is not None
        return known and (call != "scalar_conv" or generation is not _310)
    types = [_long(name) for name in dtype.split(",") if name]
    if any(name not in dtypes.SIZES for name in types):
        return False
    if call == "set_atomic_add":
        return chip.adds_atomically(*types[:1])
    mnemonic = _MNEMONICS.get(call) or _mnemonic_by_rule(call)
    if call in ("vreducev2", "vcopy"):
        return chip.has(mnemonic) and all(dtypes.SIZES[name] in (2, 4) for name in types)
    return chip.has(mnemonic, *types[:1]) if _core.is_mnemonic(mnemonic) else True


def _mnemonic_by_rule(call: str) -> str:
    name = re.sub(r"^(vec|h)_", "v", call).removesuffix("_high_preci")
    return name.replace("vcmpvs_", "vcmps_").replace("vcmpv_", "vcmp_")


def _short(dtype: str) -> str:
    return dtype.replace("uint", "u").replace("int", "s").replace("float", "f")


def _long(name: str) -> str:
    return next((dtype for dtype in dtypes.SIZES if _short(dtype) == name), name)
