"""TIK's data types and its rules for mixing them."""

from npusim.tik.ir.source import TikError

SIZES = {
    "int8": 1,
    "uint8": 1,
    "int16": 2,
    "uint16": 2,
    "int32": 4,
    "uint32": 4,
    "int64": 8,
    "uint64": 8,
    "float16": 2,
    "bfloat16": 2,
    "float32": 4,
    "float64": 8,
}
FLOATS = frozenset(name for name in SIZES if "float" in name)
_ALIASES = {"bool": "uint8", "float": "float32", "double": "float64"}
_ROUNDINGS = {
    "": "even",
    "none": "even",
    "round": "even",
    "floor": "floor",
    "ceil": "ceil",
    "ceiling": "ceil",
    "to-zero": "zero",
    "away-zero": "away",
    "odd": "odd",
}


def checked(dtype: str) -> str:
    """The type's name as the simulator spells it."""
    name = str(dtype).lower()
    name = _ALIASES.get(name, name)
    if name not in SIZES:
        raise TikError(f"unknown dtype {dtype!r}; the types are {', '.join(SIZES)}")
    return name


def rounding_of(round_mode: str) -> str:
    if round_mode not in _ROUNDINGS:
        known = ", ".join(map(repr, _ROUNDINGS))
        raise TikError(f"unknown round_mode {round_mode!r}; the modes are {known}")
    return _ROUNDINGS[round_mode]


def promote(left: str, right: str) -> str:
    """A float beats an integer, then the wider wins, then the unsigned."""
    return max(left, right, key=lambda name: (name in FLOATS, SIZES[name], name[0] == "u"))


def with_literal(dtype: str, literal: float) -> str:
    """The type in which a value of `dtype` meets a Python number."""
    if dtype in FLOATS:
        return dtype
    if isinstance(literal, float) and not literal.is_integer():
        return "float32"
    bits = 8 * SIZES[dtype] - (dtype[0] != "u")
    return dtype if bits >= 63 or -(1 << bits) <= literal < 1 << bits else "int64"
