"""The chip that kernels are traced for, and the queries with which they ask about it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from npusim import _core
from npusim.tik import support
from npusim.tik.facts import Facts, built_in
from npusim.tik.ir import dtypes, tensor
from npusim.tik.ir.source import TikError
from npusim.tik.names import MEMORIES

scope_gm = tensor.SCOPE_GM
scope_ubuf = tensor.SCOPE_UB
scope_cbuf = tensor.SCOPE_L1
scope_reg = tensor.SCOPE_REGISTER
scope_ca = tensor.SCOPE_L0A
scope_cb = tensor.SCOPE_L0B
scope_cc = tensor.SCOPE_L0C
scope_cbuf_out = tensor.SCOPE_L1OUT

SOC_VERSION = "SOC_VERSION"
SHORT_SOC_VERSION = "SHORT_SOC_VERSION"
FULL_SOC_VERSION = "FULL_SOC_VERSION"
AICORE_TYPE = "AICORE_TYPE"
CORE_NUM = "CORE_NUM"
UB_SIZE = "UB_SIZE"
UB_BLOCK_SIZE = "ubblock_size"
L1_SIZE = "L1_SIZE"
L2_SIZE = "L2_SIZE"
L0A_SIZE = "L0A_SIZE"
L0B_SIZE = "L0B_SIZE"
L0C_SIZE = "L0C_SIZE"

# Values of SHORT_SOC_VERSION that kernels compare with.
ASCEND_310 = "Ascend310"
ASCEND_310B = "Ascend310B"
ASCEND_310P = "Ascend310P"
ASCEND_610 = "Ascend610"
ASCEND_910 = "Ascend910"
ASCEND_910B = "Ascend910B"
AS31XM1 = "AS31XM1"
BS9SX1A = "BS9SX1A"
HI3796CV300CS = "Hi3796CV300CS"
HI3796CV300ES = "Hi3796CV300ES"
SD3403 = "SD3403"

# The vendor has these as constants, whatever the chip.
_DEFAULT = Facts(_core.Chip(_core.DEFAULT_CHIP))
DEFAULT_BLOCK_SIZE = BLOCK_REDUCE_INT8 = _DEFAULT.units.block
VECTOR_INST_BLOCK_WIDTH = _DEFAULT.units.repeat
VECTOR_INST_BLOCK_NUM = VECTOR_INST_BLOCK_WIDTH // DEFAULT_BLOCK_SIZE
VECTOR_INST_MAX_REPEAT_TIMES = _DEFAULT.parameter("limits.repeats")
ELEMENTS_VECTOR_OP_FP16 = VECTOR_INST_BLOCK_WIDTH // 2
C0_SIZE = BLOCK_REDUCE = _DEFAULT.parameter("product.half.depth")
BLOCK_IN = BLOCK_OUT = _DEFAULT.parameter("product.half.rows")

# What the vendor's manuals print where the reader is to name a chip.
_PLACEHOLDER = r"(?i)(ascend)?x{3,}y*"


@dataclass(frozen=True)
class Choice:
    facts: Facts
    # 0 for all of the chip's.
    cores: int = 0
    version: str = ""
    core_type: str = "AiCore"
    note: str = ""

    @property
    def chip(self) -> _core.Chip:
        return self.facts.chip


_choice = Choice(_DEFAULT)
# What the user asked for, which a kernel's own choice does not override.
_fixed_chip = False
_fixed_cores = 0


def current() -> Choice:
    return replace(_choice, cores=_fixed_cores) if _fixed_cores else _choice


@contextmanager
def tracing_for(chip: _core.Chip, is_fixed: bool, cores: int = 0) -> Iterator[None]:
    """Starts from this chip, and afterwards forgets what the kernel chose."""
    global _choice, _fixed_chip, _fixed_cores
    before = _choice, _fixed_chip, _fixed_cores
    _choice, _fixed_chip, _fixed_cores = Choice(Facts(chip)), is_fixed, cores
    try:
        yield
    finally:
        _choice, _fixed_chip, _fixed_cores = before


def set_current_compile_soc_info(
    soc_version: str,
    core_type: str | None = "AiCore",
    aicore_num: int | str | None = None,
    l1_fusion: object = None,
) -> None:
    """Selects the chip for the whole process, unless the run names its own."""
    global _choice
    # SOC_VERSION is a family's short name, which kernels pass back to keep their chip.
    is_current = soc_version in (_choice.facts["short_name"], _choice.version)
    found = _choice if is_current else _find(soc_version)
    if _fixed_chip:
        if found is None or found.chip.name != _choice.chip.name:
            note = f"the kernel selects {soc_version}, but was traced for {_choice.chip.name}"
            _choice = replace(_choice, note=note)
    elif re.fullmatch(_PLACEHOLDER, soc_version):
        note = f"the kernel's soc_version is the placeholder {soc_version!r}; --chip names a chip"
        _choice = replace(_choice, note=note)
    elif found is None:
        raise TikError(
            f"npusim has no model of the soc_version {soc_version!r}; name Ascend310, Ascend310P3,"
            " Ascend310B1, Ascend910A or Ascend910B1 to B4 here, or give the run a chip (--chip)"
        )
    else:
        cores = int(aicore_num or 0) or found.cores
        _choice = replace(found, core_type=core_type or "AiCore", cores=cores)


te_set_version = set_current_compile_soc_info


def get_soc_spec(key: str) -> int | str:
    choice = current()
    chip, facts = choice.chip, choice.facts
    cube = int(chip.has("mmad"))
    specification: dict[str, int | str] = {
        SOC_VERSION: facts["short_name"],
        SHORT_SOC_VERSION: facts["short_name"],
        FULL_SOC_VERSION: choice.version or facts["socs"].split()[0],
        AICORE_TYPE: choice.core_type,
        CORE_NUM: choice.cores or chip.cores,
        UB_SIZE: chip.usable_bytes(MEMORIES[scope_ubuf]),
        UB_BLOCK_SIZE: facts.units.block,
        L1_SIZE: cube * chip.usable_bytes(MEMORIES[scope_cbuf]),
        L2_SIZE: facts.stated.get("tik.l2_bytes") or facts.stated.get("cache.bytes", 0),
        L0A_SIZE: cube * chip.usable_bytes(MEMORIES[scope_ca]),
        L0B_SIZE: cube * chip.usable_bytes(MEMORIES[scope_cb]),
        L0C_SIZE: cube * chip.usable_bytes(MEMORIES[scope_cc]),
        "cube_m_size": cube * facts.parameter("product.half.rows"),
        "cube_k_size": cube * facts.parameter("product.half.depth"),
        "cube_n_size": cube * facts.parameter("product.half.columns"),
    }
    if key not in specification:
        raise TikError(f"get_soc_spec has no key {key!r}; it has {', '.join(specification)}")
    return specification[key]


def api_check_support(intrinsic: str, dtype: str = "") -> bool:
    """Whether both the chip and npusim have a call, such as "tik.vdiv"."""
    language, _, call = intrinsic.rpartition(".")
    is_known = language in ("tik", "te.lang.cce", "tbe.dsl")
    return is_known and support.has_call(current().facts, call, dtype)


def intrinsic_check_support(intrinsic: str, dtype: str = "") -> bool:
    return api_check_support(intrinsic.replace("Intrinsic_", "tik."), dtype)


def get_bit_len(dtype: str) -> int:
    digits = re.search(r"\d+", dtype)
    return int(digits[0]) if digits else 8 * dtypes.SIZES[dtypes.checked(dtype)]


def get_soc_name() -> str:
    return str(get_soc_spec(SHORT_SOC_VERSION))


def get_block_size() -> int:
    return current().facts.units.block


class Dprofile:
    """The older way to select and query the chip."""

    def __init__(
        self,
        ai_core_arch: str | None = None,
        ai_core_version: str | None = None,
        ddk_version: str | None = None,
    ) -> None:
        if ai_core_arch is not None and ai_core_version is not None:
            profile = f"{ai_core_arch}/{ai_core_version}".lower()
            named = (each for each in built_in().values() if profile in each.own_words("profiles"))
            set_current_compile_soc_info(next((each.chip.name for each in named), profile))

    def get_aicore_num(self) -> int:
        return int(get_soc_spec(CORE_NUM))

    def get_unified_buffer_size(self) -> int:
        return int(get_soc_spec(UB_SIZE))

    def get_l1_buffer_size(self) -> int:
        return int(get_soc_spec(L1_SIZE))

    def get_product_name(self) -> str:
        return str(current().facts["product"])


def _find(soc_version: str) -> Choice | None:
    """Letter case tells npusim's own "ascend910b" from the earlier SoC "Ascend910B"."""
    chips, wanted = built_in(), soc_version.lower()
    if soc_version in chips:
        return Choice(chips[soc_version])
    for facts in chips.values():
        if wanted in map(str.lower, facts.own_words("socs")):
            return Choice(facts, version=soc_version)
    return None
