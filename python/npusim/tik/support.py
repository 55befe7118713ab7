"""Which TIK calls a chip has. Instructions come from the chip's own table."""

from __future__ import annotations

import re

from npusim import _core
from npusim.tik.calls import Calls
from npusim.tik.facts import Facts
from npusim.tik.ir import dtypes

# Calls that are not named after their instruction.
_MNEMONICS = {
    "data_move": "copy",
    "tensor_mov": "copy",
    "data_move_pad": "copy_pad",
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


def has_conversion(facts: Facts, source: str, destination: str, round_mode: str) -> bool:
    letter = {"": "", "none": "", "round": "r"}.get(round_mode, dtypes.rounding_of(round_mode)[0])
    return facts.converts(f"{_short(source)}2{_short(destination)}{letter}")


def has_call(facts: Facts, call: str, dtype: str) -> bool:
    chip, call = facts.chip, call.replace("vbitsort32", "vsort32")
    if not hasattr(Calls, call):
        return False
    if call in ("vconv", "vec_conv", "scalar_conv"):
        return (not dtype or facts.converts(dtype)) and (call != "scalar_conv" or facts.has(call))
    types = [_long(name) for name in dtype.split(",") if name]
    if any(name not in dtypes.SIZES for name in types):
        return False
    if call == "set_atomic_add":
        return chip.adds_atomically(*types[:1])
    mnemonic = _MNEMONICS.get(call) or _mnemonic_by_rule(call)
    if call in ("vreducev2", "vcopy"):
        return facts.has(call) and all(dtypes.SIZES[name] in (2, 4) for name in types)
    return chip.has(mnemonic, *types[:1]) if _core.is_mnemonic(mnemonic) else True


def _mnemonic_by_rule(call: str) -> str:
    name = re.sub(r"^(vec|h)_", "v", call).removesuffix("_high_preci")
    return name.replace("vcmpvs_", "vcmps_").replace("vcmpv_", "vcmp_")


def _short(dtype: str) -> str:
    return dtype.replace("uint", "u").replace("int", "s").replace("float", "f")


def _long(name: str) -> str:
    return next((dtype for dtype in dtypes.SIZES if _short(dtype) == name), name)
