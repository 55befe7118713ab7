"""A call's block and repeat strides, as an instruction's settings."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import TypeAlias

from npusim.tik.calls.recorder import Recorder, integers, type_of
from npusim.tik.ir.expr import Integer, as_integer
from npusim.tik.ir.source import TikError
from npusim.tik.ir.statements import Settings
from npusim.tik.ir.tensor import Tensor

Call: TypeAlias = Callable[..., None]


def dense_blocks(full: Call) -> Call:
    """Makes `vec_X` from `vX`: its block strides are 1, and it takes no stride_unit."""
    parameters = inspect.signature(full).parameters
    ones = {name: 1 for name in parameters if name.endswith("blk_stride")}
    names = [name for name in parameters if name not in ones and name != "stride_unit"]
    place = min(map(list(parameters).index, ones))
    required = sum(parameters[name].default is inspect.Parameter.empty for name in names)

    def short(*arguments: object, **keywords: object) -> None:
        if len(arguments) == required and not keywords:
            full(*arguments[:place], *ones.values(), *arguments[place:])
            return
        if len(arguments) > len(names) or not keywords.keys() <= {*names}:
            raise TypeError(f"this call takes {', '.join(names[1:])}")
        full(**dict(zip(names, arguments, strict=False)), **keywords, **ones)

    vars(short)["__signature__"] = inspect.Signature([parameters[name] for name in names])
    return short


def strides(blk: Sequence[Integer], rep: Sequence[Integer]) -> Settings:
    return {"blk": integers(*blk), "rep": integers(*rep)}


def advancing(dst_blk_stride: Integer, stride_unit: int = 0) -> Integer:
    """Fills, copies, conversions and calls of one source take a block stride of 0 as 1."""
    stride = as_integer(dst_blk_stride)
    return stride if stride_unit > 1 else stride + (stride == 0)


def strides_in(
    tik: Recorder,
    stride_unit: int,
    operands: Sequence[Tensor],
    blk: Sequence[Integer],
    rep: Sequence[Integer],
) -> Settings:
    """Units 1 and 3 make `rep` a gap; 2 and 3 count elements, and make `blk` a gap."""
    if stride_unit == 0:
        return strides(blk, rep)
    if stride_unit not in (1, 2, 3):
        raise TikError(f"stride_unit must be from 0 to 3, not {stride_unit}")
    tik._require("stride_unit")
    blk, rep = integers(*blk), integers(*rep)
    if stride_unit >= 2:
        type_of(*operands)
        block = operands[0].per_block
        blk = [1 + _blocks(gap, block) for gap in blk]
        rep = [_blocks(elements, block) for elements in rep]
    if stride_unit != 2:
        # The gap follows the repeat's eighth block.
        rep = [7 * step + 1 + gap for step, gap in zip(blk, rep, strict=True)]
    return strides(blk, rep)


def _blocks(elements: Integer, block: int) -> int:
    if not isinstance(elements, int) or elements % block:
        raise TikError(f"npusim lacks strides in elements other than constant multiples of {block}")
    return elements // block
