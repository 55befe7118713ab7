"""Every call that a kernel can record."""

from __future__ import annotations

import re

from npusim.tik.calls.detection import Detection
from npusim.tik.calls.high_precision import HighPrecision
from npusim.tik.calls.images import Images
from npusim.tik.calls.modules import Modules
from npusim.tik.calls.reduction import Reduction
from npusim.tik.ir.expr import Expr, Integer, Operand, as_integer, as_operand
from npusim.tik.ir.scalar import Overflows, Scalar
from npusim.tik.ir.source import TikError
from npusim.tik.ir.tensor import Tensor

_CONVERSION = re.compile(r"(%[-+ #0]*\d*(?:\.\d+)?[a-zA-Z])")


class Calls(Modules, Reduction, HighPrecision, Detection, Images):
    def printf(self, format_string: str, *arg: Operand | Tensor) -> None:
        """Prints by a C format when the kernel runs; a tensor prints each of its elements."""
        pieces = _CONVERSION.split(format_string.replace("%%", "\0"))
        texts = [piece.replace("\0", "%%") for piece in pieces[::2]]
        conversions = pieces[1::2]
        if len(conversions) != len(arg):
            raise TikError(f"the format takes {len(conversions)} values, not {len(arg)}")
        for text, conversion, value in zip(texts, conversions, arg, strict=False):
            self._emit("print", "int64", [text])
            if isinstance(value, Tensor):
                with self._each_element(value) as (element,):
                    self._print_value(conversion + " ", element.load(element.dtype))
            else:
                self._print_value(conversion, as_operand(value))
        self._emit("print", "int64", [texts[-1]])

    def set_tiling_params(self, inputs: object, tiling_gm: Tensor) -> None:
        """Lets the vendor's compiler fold known tiling values. Here the tensor stays an input."""

    def scope_attr(self, node: object, attr_key: str, value: object) -> None:
        """Takes the hint `pragma_atomic_intra_core_only`, which changes no value."""
        if attr_key != "pragma_atomic_intra_core_only":
            raise TikError(f"npusim lacks the scope attribute {attr_key!r}")

    def get_overflow_status(self, status: Scalar) -> None:
        """1 if a vector or cube call of this block has overflowed since it was cleared, else 0."""
        if not isinstance(status, Scalar) or status.dtype != "uint64":
            raise TikError("the overflow status goes to a uint64 Scalar")
        status.set_as(self._overflows_when_cleared() != Overflows())

    def set_overflow_status(self, value: int) -> None:
        """Clears it; the value must be 0."""
        if not isinstance(value, int) or value != 0:
            raise TikError("the overflow status can only be set to 0")
        self._overflows_when_cleared().set_as(Overflows())

    def set_cond_task_id(self, cond_task_id: Integer) -> None:
        """Tells the runtime which task to start next. A run has no other task, and prints it."""
        self._require("cond_task_id")
        self._print_value("cond_task_id: %lu\n", as_integer(cond_task_id))

    def _overflows_when_cleared(self) -> Scalar:
        self._require("overflow_status")
        self.pipe_barrier("PIPE_ALL")
        if self.trace.cleared_overflows is None:
            self.trace.cleared_overflows = Scalar(self.trace, "int64", "cleared_overflows")
        return self.trace.cleared_overflows

    def _print_value(self, conversion: str, value: Operand) -> None:
        bits = Expr(value, "int64")
        if conversion.rstrip()[-1] in "feg":
            bits = Expr(value, "float64").reinterpret_cast_to("int64")
        self._emit("print", "int64", [conversion, bits])

    def _free_bytes_after(self, scope: str, capacity: int) -> int:
        """What the live tensors of a constant size leave."""
        for storage in (storage for storages in self._scopes for storage in storages):
            size, block = self._view(storage).buffer_size, self.trace.units.block
            if storage.scope == scope and isinstance(size, int):
                capacity -= -(-size // block) * block
        return capacity
