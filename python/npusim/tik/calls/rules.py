"""What TIK refuses on every chip. Upper limits that are the hardware's are the simulator's."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextvars import ContextVar
from itertools import combinations

from npusim.tik.ir import dtypes
from npusim.tik.ir.expr import Expr, Integer, Operand, as_integer, as_operand, minimum, simplified
from npusim.tik.ir.scalar import Scalar
from npusim.tik.ir.source import TikError
from npusim.tik.ir.tensor import Tensor

# The range of each parameter where it is a Python number, which must then be an int.
RANGES = {
    "mask": (1, math.inf),
    "repeat_times": (1, math.inf),
    "nburst": (1, math.inf),
    "burst": (1, math.inf),
    "sid": (0, 15),
    "m": (1, 4096),
    "n": (1, 4096),
    "k": (1, 32768),
    "cburst_num": (1, 256),
    "burst_len": (1, 65535),
}
# The types of the scalar unit's functions.
SCALAR_TYPES = {
    "scalar_min": ("int64", "float32"),
    "scalar_max": ("int64", "float32"),
    "scalar_abs": ("int64", "float32"),
    "scalar_sqrt": ("int64", "float32"),
}
# The round modes of scalar_conv, by source and destination.
SCALAR_CONVERSIONS = {
    ("int32", "float32"): ("", "none"),
    ("float16", "float32"): ("", "none"),
    ("float32", "float16"): ("", "none", "odd"),
    ("float32", "int32"): ("round", "floor", "ceil", "ceiling", "away-zero", "to-zero"),
}
# The instructions whose src1 may be their destination in every repeat, and the types that allow it.
ACCUMULATING = ("vadd", "vsub", "vmul", "vmax", "vmin", "vand", "vor")
ACCUMULATED_TYPES = ("float16", "float32", "int32")
# The types of set_atomic_add's modes, from mode 1 on.
ATOMIC_TYPES = ("float32", "float16", "int16", "int32", "int8", "bfloat16")

# Whether the calls now traced lie in a branch that is never taken. The vendor's own operators pass
# counts of 0 there.
is_unreachable = ContextVar("is_unreachable", default=False)


def count(name: str, value: object) -> Integer:
    """The value of the parameter `name`."""
    least, most = RANGES[name]
    if type(value) is int and least <= value <= most:
        return value
    if isinstance(value, float):
        raise TikError(f"{name} must be an int, not the float {value}; divide with //")
    result = as_integer(value)
    if isinstance(result, int) and not least <= result <= most and not is_unreachable.get():
        limit = f"at least {least}" if result < least else f"at most {most}"
        raise TikError(f"{name} must be {limit}, not {result}")
    return result


def scalar_operand(value: object, dtype: str) -> Operand:
    """The scalar of a vector instruction on `dtype`."""
    operand = as_operand(value)
    if dtype not in dtypes.FLOATS and isinstance(operand, float) and not operand.is_integer():
        raise TikError(f"the scalar {operand} is no {dtype}")
    # The scalar unit has no bfloat16.
    allowed = (dtype, "float32") if dtype == "bfloat16" else (dtype,)
    if isinstance(operand, Scalar) and operand.dtype not in allowed:
        raise TikError(f"the Scalar {operand} is {operand.dtype}, but the tensors are {dtype}")
    return operand


def check_bits(tensor: Tensor) -> None:
    if not tensor.dtype.startswith("uint"):
        raise TikError(f"comparison bits need an unsigned tensor; {tensor} is {tensor.dtype}")


def check_work_tensor(work: Tensor, needed: Integer) -> None:
    room = simplified(work.buffer_size // dtypes.SIZES[work.dtype] - work.offset)
    needed = simplified(needed)
    if isinstance(room, int) and isinstance(needed, int) and room < needed:
        raise TikError(f"the work_tensor {work} needs {needed} elements, but has {room}")


def overlaps(*operands: tuple[Tensor, Integer]) -> Iterator[tuple[Operand, str]]:
    """Each comes with the elements that it spans. Gives the condition for each pair that may."""
    for (left, left_count), (right, right_count) in combinations(operands, 2):
        if left.storage is right.storage:
            (begin, end), (other_begin, other_end) = (
                _bytes(left, left_count),
                _bytes(right, right_count),
            )
            shared = simplified(minimum(end - other_begin, other_end - begin))
            if not isinstance(shared, int) or shared > 0:
                yield (
                    shared > 0,
                    f"two operands overlap in {left}, but this call cannot work in place",
                )


def _bytes(tensor: Tensor, elements: Integer) -> tuple[Integer, Integer]:
    size = dtypes.SIZES[tensor.dtype]
    return tensor.offset * size, (tensor.offset + elements) * size


def same_start(left: Tensor, right: Tensor) -> bool:
    """Whether the two are certain to start at one element."""
    offsets = simplified(left.offset), simplified(right.offset)
    is_constant = all(isinstance(offset, int) for offset in offsets)
    is_alike = left.storage is right.storage and left.dtype == right.dtype
    return is_alike and is_constant and bool(offsets[0] == offsets[1])


def compared_types(condition: Operand) -> Iterator[str]:
    if isinstance(condition, Expr):
        if condition.operator.startswith("set"):
            yield condition.operand_type
        elif condition.operator in ("all", "any", "negate"):
            for part in condition.operands:
                yield from compared_types(part)
