"""Huawei's TIK on npusim. docs/tik.md lists what it has."""

from npusim.tik import platform
from npusim.tik.expr import Expr, negate
from npusim.tik.expr import all_of as all
from npusim.tik.expr import any_of as any
from npusim.tik.kernel import Tik
from npusim.tik.platform import (
    Dprofile,
    api_check_support,
    get_bit_len,
    get_soc_spec,
    scope_ca,
    scope_cb,
    scope_cbuf,
    scope_cbuf_out,
    scope_cc,
    scope_gm,
    scope_reg,
    scope_ubuf,
    set_current_compile_soc_info,
)
from npusim.tik.scalar import InputScalar, Scalar, ScalarArray
from npusim.tik.source import TikError
from npusim.tik.tensor import Tensor

__all__ = [
    "Dprofile",
    "Expr",
    "InputScalar",
    "Scalar",
    "ScalarArray",
    "Tensor",
    "Tik",
    "TikError",
    "all",
    "any",
    "api_check_support",
    "get_bit_len",
    "get_soc_spec",
    "negate",
    "platform",
    "scope_ca",
    "scope_cb",
    "scope_cbuf",
    "scope_cbuf_out",
    "scope_cc",
    "scope_gm",
    "scope_reg",
    "scope_ubuf",
    "set_current_compile_soc_info",
]
