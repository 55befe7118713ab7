"""Run-time values. An expression is a tree that reads its scalars where it is used."""

from __future__ import annotations

import numbers
from collections.abc import Callable
from contextvars import ContextVar
from typing import NoReturn, TypeAlias, TypeGuard

from npusim.tik.ir import dtypes
from npusim.tik.ir.source import TikError

Number: TypeAlias = int | float
Operand: TypeAlias = "Value | Number"
Integer: TypeAlias = "Value | int"

CONDITIONS = frozenset({"seteq", "setne", "setlt", "setle", "all", "any", "negate"})
# Whether call_module's function is running. For TVM, two values are equal only as formulas.
in_module = ContextVar("in_module", default=False)


_Method: TypeAlias = "Callable[[Value, Operand], Expr]"


def _operator(name: str) -> _Method:
    return lambda self, other: binary(name, self, other) if is_operand(other) else NotImplemented


def _reflected(name: str) -> _Method:
    return lambda self, other: binary(name, other, self) if is_operand(other) else NotImplemented


def _on_bits(name: str) -> _Method:
    """These keep the type of the value, and promote nothing."""
    return lambda self, other: node(name, self.dtype, self, other)


class Value:
    """The operators that expressions and scalars share."""

    __slots__ = ("dtype",)
    dtype: str
    # Makes `numpy.int64(2) * value` call __rmul__ rather than build an array.
    __array_ufunc__ = None

    __add__ = __radd__ = _operator("add")
    __mul__ = __rmul__ = _operator("mul")
    __sub__, __rsub__ = _operator("sub"), _reflected("sub")
    __truediv__ = __floordiv__ = _operator("div")
    __rtruediv__ = __rfloordiv__ = _reflected("div")
    __mod__, __rmod__ = _operator("rem"), _reflected("rem")
    __lshift__, __rshift__ = _on_bits("shl"), _on_bits("shr")
    __and__ = __rand__ = _on_bits("and")
    __or__ = __ror__ = _on_bits("or")
    __xor__ = __rxor__ = _on_bits("xor")
    __eq__, __ne__ = _operator("seteq"), _operator("setne")  # type: ignore[assignment]
    __lt__, __gt__ = _operator("setlt"), _reflected("setlt")
    __le__, __ge__ = _operator("setle"), _reflected("setle")
    __hash__ = object.__hash__

    def __rlshift__(self, other: int) -> NoReturn:
        raise TikError("TIK cannot shift a Python number by a Scalar; put it in a Scalar first")

    __rrshift__ = __rlshift__

    def __invert__(self) -> Expr:
        return negate(self) if is_condition(self) else node("not", self.dtype, self)

    def __neg__(self) -> Expr:
        if self.dtype.startswith("uint"):
            raise TikError(f"TIK cannot negate a {self.dtype}; convert it with astype first")
        return node("neg", self.dtype, self)

    def __bool__(self) -> bool:
        known = self.eval_value()
        if known is None and in_module.get() and isinstance(self, Expr):
            known = {"seteq": 0, "setne": 1}.get(self.operator)
        if known is None:
            raise TikError(
                "Python's if, and, or and not act while the kernel is traced, when this value is"
                " not known yet; use if_scope, tik.all, tik.any or tik.negate"
            )
        return bool(known)

    def astype(self, dtype: str) -> Expr:
        """Converts as a C cast does."""
        return node("mov", dtypes.checked(dtype), self)

    def reinterpret_cast_to(self, dtype: str) -> Expr:
        """The same bits as another type."""
        return node("reinterpret", dtypes.checked(dtype), self)

    def eval_value(self) -> Number | None:
        """The value if it is the same in every run, as that of `(i + 16) - i` is."""
        if isinstance(self, Expr) and self.operator in _COMPARISONS:
            left, right = self.operands
            difference = binary("sub", left, right).eval_value()
            return None if difference is None else int(_COMPARISONS[self.operator](difference))
        terms = _linear_terms(self)
        return None if any(factor for term, factor in terms.items() if term) else terms.get(None, 0)


class Expr(Value):
    """A scalar instruction, named by its mnemonic, on operands that it converts to one type."""

    __slots__ = ("operand_type", "operands", "operator")
    operator: str
    operand_type: str
    operands: tuple[Operand, ...]

    def __init__(self, expr_: Operand, dtype: str | None = None) -> None:
        value = as_operand(expr_)
        if dtype is None:
            dtype = value.dtype if isinstance(value, Value) else literal_type(value)
        self.dtype = self.operand_type = dtypes.checked(dtype)
        self.operator = "mov"
        self.operands = (value,)


_COMPARISONS = {
    "seteq": lambda difference: difference == 0,
    "setne": lambda difference: difference != 0,
    "setlt": lambda difference: difference < 0,
    "setle": lambda difference: difference <= 0,
}


def is_operand(value: object) -> bool:
    return isinstance(value, (Value, int, numbers.Real))


def is_condition(value: object) -> bool:
    return isinstance(value, Expr) and value.operator in CONDITIONS


def as_operand(value: object) -> Operand:
    """Turns NumPy's numbers into Python's, and refuses what is no value."""
    if isinstance(value, Value) or type(value) in (int, float):
        return value  # type: ignore[return-value]
    if isinstance(value, numbers.Integral) or type(value).__name__ in ("bool", "bool_"):
        return int(value)  # type: ignore[call-overload,no-any-return]
    if isinstance(value, numbers.Real):
        return float(value)
    raise TikError(f"expected a number, a Scalar or an Expr, not {type(value).__name__}")


def as_integer(value: object) -> Integer:
    """A count, stride or index. Kernels compute these with `/`, so a whole float is one too."""
    if type(value) is int:
        return value
    operand = as_operand(value)
    if isinstance(operand, float):
        if not operand.is_integer():
            raise TikError(f"expected an integer, not {operand}")
        return int(operand)
    return operand


def literal_type(literal: Number) -> str:
    return "float32" if isinstance(literal, float) else dtypes.with_literal("int32", literal)


def node(operator: str, dtype: str, *operands: object) -> Expr:
    expr = object.__new__(Expr)
    expr.operator = operator
    expr.operand_type = dtype
    expr.dtype = "int64" if operator in CONDITIONS else dtype
    expr.operands = tuple(map(as_operand, operands))
    return expr


def binary(operator: str, left: object, right: object) -> Expr:
    first, second = as_operand(left), as_operand(right)
    if not isinstance(first, Value):
        other = second.dtype if isinstance(second, Value) else literal_type(second)
        dtype = dtypes.with_literal(other, first)
    elif not isinstance(second, Value):
        dtype = dtypes.with_literal(first.dtype, second)
        if operator == "add" and _is_integer_sum(first, dtype):
            # Keeps `offset += 128` in an unrolled loop from growing a chain.
            base, constant = first.operands
            if isinstance(constant, int):
                first, second = base, constant + second
    else:
        dtype = dtypes.promote(first.dtype, second.dtype)
    return node(operator, dtype, first, second)


def minimum(left: Integer, right: Integer) -> Integer:
    if isinstance(left, int) and isinstance(right, int):
        return min(left, right)
    return binary("min", left, right)


def ceil_div(value: Integer, divisor: Integer) -> Integer:
    return (value + (divisor - 1)) // divisor


def simplified(value: Integer) -> Integer:
    """A Python integer where the value is the same in every run."""
    known = value.eval_value() if isinstance(value, Expr) else None
    return value if known is None else int(known)


def is_multiple(value: Integer, divisor: int) -> bool:
    """Whether the value is certain to be a multiple of the divisor."""
    return all(factor % divisor == 0 for factor in _linear_terms(value).values())


def linear_key(value: Integer) -> object:
    """Equal for two values that are the same sum of the same terms."""
    return frozenset(item for item in _linear_terms(value).items() if item[1])


def all_of(*conditions: Operand) -> Expr:
    """`tik.all`: true if every condition is. Those after a false one are not evaluated."""
    return _combine("all", conditions)


def any_of(*conditions: Operand) -> Expr:
    """`tik.any`: true if some condition is. Those after a true one are not evaluated."""
    return _combine("any", conditions)


def negate(cond: Operand) -> Expr:
    """True if the condition is false."""
    return node("negate", "int64", as_condition(cond))


def as_condition(value: object) -> Operand:
    operand = as_operand(value)
    if not isinstance(operand, Value):
        return int(bool(operand))
    return operand if is_condition(operand) else binary("setne", operand, 0)


def _is_integer_sum(value: Value, dtype: str) -> TypeGuard[Expr]:
    is_sum = isinstance(value, Expr) and value.operator == "add"
    return is_sum and value.dtype == dtype and dtype not in dtypes.FLOATS


def _combine(operator: str, conditions: tuple[Operand, ...]) -> Expr:
    if not conditions:
        raise TikError(f"tik.{operator} needs at least one condition")
    return node(operator, "int64", *map(as_condition, conditions))


def _linear_terms(value: Operand) -> dict[object, Number]:
    """The value as a sum of opaque terms with constant factors; the constant's key is None."""
    if not isinstance(value, Value):
        return {None: value}
    if not isinstance(value, Expr) or not value.operands:
        return {id(value): 1}
    parts = [_linear_terms(operand) for operand in value.operands]
    first, last = parts[0], parts[-1]
    if value.operator == "mov" and value.dtype not in dtypes.FLOATS:
        return {term: int(factor) for term, factor in first.items()}
    if value.operator in ("add", "sub"):
        sign = 1 if value.operator == "add" else -1
        return {term: first.get(term, 0) + sign * last.get(term, 0) for term in first | last}
    if value.operator == "mul":
        for constant, other in ((first, last), (last, first)):
            if constant.keys() == {None}:
                return {term: factor * constant[None] for term, factor in other.items()}
    return {(value.operator, value.dtype, *(frozenset(part.items()) for part in parts)): 1}
