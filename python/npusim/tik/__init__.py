"""Huawei's TIK on npusim. docs/tik.md lists what it has."""

from npusim.tik import platform
from npusim.tik.ir.expr import Expr, negate
from npusim.tik.ir.expr import all_of as all
from npusim.tik.ir.expr import any_of as any
from npusim.tik.ir.scalar import InputScalar, Scalar, ScalarArray
from npusim.tik.ir.source import TikError
from npusim.tik.ir.tensor import Tensor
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
