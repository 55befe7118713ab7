"""What a kernel's calls record. Those that tensors and scalars record are beside their classes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from npusim.tik.ir.block import Statement
from npusim.tik.ir.expr import Expr, Integer, Operand
from npusim.tik.ir.scalar import Scalar, ScalarArray
from npusim.tik.ir.tensor import Storage, Tensor

Settings: TypeAlias = "dict[str, tuple[Operand, ...]]"

# Forms of a call that only some chips have, by the names of the chip files.
FEATURES = {
    "bias_table": "a bias in the cube unit",
    "cnt_index": "max_cnt_index and min_cnt_index",
    "col2img": "col2img",
    "cond_task_id": "set_cond_task_id",
    "counter_mask": "mask_mode='counter'",
    "extract_scores": "vextract of the fields from 4 on",
    "half_sums": "matmul and conv2d into float16",
    "index_low": "index_low",
    "load2dv1": "load2dv1",
    "load2dv2": "load2dv2",
    "load_image": "load_image",
    "overflow_status": "an overflow status",
    "rpn_offset": "set_rpn_offset",
    "scalar_casts": "set_as between an integer and a float Scalar, or floats of two widths",
    "scalar_conv": "scalar_conv",
    "scalar_float": "comparisons and roots of float32 Scalars",
    "scalar_float_extremes": "scalar_min, scalar_max and scalar_abs of float32",
    "select_modes": "modes 1 and 2 of vsel",
    "single_list": "vmrgsort4 of one list",
    "stride_unit": "a stride_unit other than 0",
    "vbi": "vbi",
    "vcbd": "vcbd",
    "vgatherb": "vgatherb",
    "vreducev2": "vreducev2",
}


@dataclass(eq=False, slots=True)
class Declare(Statement):
    variable: Storage | Scalar | ScalarArray


@dataclass(eq=False, slots=True)
class Emit(Statement):
    """One instruction. A text operand is a name, such as a pipe's."""

    mnemonic: str
    dtype: str
    operands: Sequence[Tensor | Operand | str]
    settings: Settings
    source_type: str = "int64"
    rounding: str = "even"


class Native(Emit):
    """An instruction that the kernel asks for by name, so the real chip must have it."""

    __slots__ = ()


class CopyOut(Emit):
    """A copy into global memory, which follows the atomic mode."""

    __slots__ = ()


@dataclass(eq=False, slots=True)
class OnChips(Statement):
    """Statements for only the chips that have an instruction, or only those that lack it."""

    mnemonic: str
    has_it: bool
    statements: list[Statement]


@dataclass(eq=False, slots=True)
class RequireConversion(Statement):
    source: str
    destination: str
    round_mode: str


@dataclass(eq=False, slots=True)
class For(Statement):
    index: Expr
    first: Integer
    stop: Integer
    copies: int


@dataclass(eq=False, slots=True)
class ForBlocks(Statement):
    index: Expr
    count: Integer


@dataclass(eq=False, slots=True)
class If(Statement):
    condition: Operand
    # It follows an Else, and ends with it.
    is_elif: bool = False


class Else(Statement):
    __slots__ = ()


@dataclass(eq=False, slots=True)
class Scope(Statement):
    synchronised: bool


@dataclass(eq=False, slots=True)
class End(Statement):
    opening: Statement


class Break(Statement):
    __slots__ = ()


class Continue(Statement):
    __slots__ = ()


class Return(Statement):
    __slots__ = ()
