"""Turns expressions and tensor views into the builder's values."""

from __future__ import annotations

from typing import TypeAlias

from npusim import _core
from npusim.tik.ir.expr import Expr, Operand, Value
from npusim.tik.ir.scalar import Element, Overflows
from npusim.tik.ir.source import Place, TikError
from npusim.tik.ir.tensor import Load, Tensor

Lowered: TypeAlias = _core.Value | int | float


class Evaluator:
    def __init__(self, builder: _core.Builder) -> None:
        self.builder = builder
        self.place = Place("", 0)
        # The register of each live scalar, and the address of each live storage.
        self.live: dict[object, _core.Value] = {}
        # What the statement has computed, so that a shared subtree is walked once.
        self._computed: dict[object, Lowered] = {}

    def start_statement(self, place: Place) -> None:
        self._computed.clear()
        if place != self.place:
            self.place = place
            self.builder.set_location(place.file, place.line, *place.callers)
            self.builder.set_call(place.call)

    def value(self, operand: Operand) -> Lowered:
        if not isinstance(operand, Value):
            return operand
        result: Lowered | None = self.live.get(operand)
        if result is None:
            result = self._computed.get(operand)
        if result is None:
            result = self._computed[operand] = self._compute(operand)
        return result

    def address(self, tensor: Tensor) -> _core.Value:
        storage = tensor.storage
        if storage.pointer is None:
            start = self.find(storage)
        else:
            # The builder takes the memory, and what to order, from the address that is added to.
            base = self.find(storage.points_into)
            distance = _core.apply("sub", "int64", self.value(storage.pointer), base)
            start = _core.offset(base, "uint8", distance)
        return _core.offset(start, tensor.dtype, self.value(tensor.offset))

    def slot(self, element: Element) -> _core.Value:
        """The address of a scalar in an array that lies on the stack."""
        return _core.offset(self.find(element.array), element.dtype, self.value(element.index))

    def register(self, value: Value) -> _core.Value:
        return self.find((value.array, value.index) if isinstance(value, Element) else value)

    def find(self, declared: object) -> _core.Value:
        if declared not in self.live:
            owner = declared[0] if isinstance(declared, tuple) else declared
            name = getattr(owner, "name", "this value")
            reason = f"{name} is used outside the scope, or the kernel, that declares it"
            raise TikError(reason, self.place)
        return self.live[declared]

    def _compute(self, value: Value) -> Lowered:
        if isinstance(value, (Load, Overflows)):
            return self._read(value)
        if isinstance(value, Element) and value.array.has_run_time_index:
            return self.builder.load(self.slot(value), value.dtype)
        if not isinstance(value, Expr) or not value.operands:
            return self.register(value)
        operator = value.operator
        if operator in ("all", "any"):
            return self._short_circuit(value)
        first = self.value(value.operands[0])
        if operator == "mov":
            return _core.cast(first, value.dtype)
        if operator == "reinterpret":
            return _core.reinterpret(first, value.dtype)
        if operator == "negate":
            return _core.apply("seteq", "int64", first, 0)
        second = self.value(value.operands[1]) if len(value.operands) > 1 else 0
        return _core.apply(operator, value.operand_type, first, second)

    def _read(self, value: Load | Overflows) -> _core.Value:
        if isinstance(value, Overflows):
            return self.builder.special("overflows")
        return self.builder.load(self.address(value.tensor), value.dtype)

    def _short_circuit(self, condition: Expr) -> Lowered:
        """A later condition may divide by a value that an earlier one rules out as 0."""
        first, *others = condition.operands
        result = self.builder.variable("int64", self.value(first))
        for other in others:
            outside = self._computed.copy()
            undecided = "setne" if condition.operator == "all" else "seteq"
            self.builder.begin_if(_core.apply(undecided, "int64", result, 0))
            self.builder.assign(result, self.value(other))
            self.builder.end()
            self._computed = outside
        return result
