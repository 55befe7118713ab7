"""Loops, branches, scopes and synchronisation."""

from __future__ import annotations

from collections.abc import Callable
from typing import Generic, TypeVar

from npusim.tik import dtypes
from npusim.tik.expr import Expr, Integer, Operand, Value, as_condition, as_integer, simplified
from npusim.tik.recorder import Recorder, integers
from npusim.tik.source import TikError, here
from npusim.tik.tensor import Tensor

T = TypeVar("T")

_PIPES = {
    "PIPE_S": "s",
    "PIPE_V": "v",
    "PIPE_MTE2": "mte2",
    "PIPE_MTE3": "mte3",
    "PIPE_ALL": "all",
}
_MOST_THREADS = 4
_MOST_BLOCKS = 65535


class Index(Expr):
    """A loop's variable. TIK counts it as an expression, not as a Scalar."""

    __slots__ = ("name",)

    def __init__(self, dtype: str, name: str) -> None:
        self.dtype = self.operand_type = dtypes.checked(dtype)
        self.operator = "index"
        self.operands = ()
        self.name = name


class Body(Generic[T]):
    """The `with` block of a loop, a branch or a scope."""

    def __init__(self, owner: Control, kind: str, begin: Callable[[], T]) -> None:
        self._owner = owner
        self._kind = kind
        self._begin = begin
        self._place = here()

    def __enter__(self) -> T:
        result = self._begin()
        self._owner._open.append(self._kind)
        self._owner._scopes.append([])
        return result

    def __exit__(self, *error: object) -> None:
        self._owner._open.pop()
        self._owner._scopes.pop()
        self._owner.trace.statements.append(("end", self._place, (self._kind,)))


class Control(Recorder):
    def __init__(self) -> None:
        super().__init__()
        # The kinds of the open bodies, outermost first.
        self._open: list[str] = []

    def for_range(
        self,
        begint: Integer,
        endt: Integer,
        name: str = "i",
        thread_num: int = 1,
        thread_type: str = "whole",
        block_num: Integer = 1,
        dtype: str = "int32",
        for_type: str = "serial",
    ) -> Body[Expr]:
        """A loop. `thread_num` multiplies its buffers; `block_num` spreads it over the cores."""
        first, stop = integers(begint, endt)
        blocks = simplified(as_integer(block_num))
        if not isinstance(thread_num, int) or not 0 <= thread_num <= _MOST_THREADS:
            raise TikError(f"thread_num must be an int from 0 to {_MOST_THREADS}")
        index = Index(dtype, name)
        if isinstance(blocks, Value) or blocks != 1:
            self._check_blocks(first, stop, blocks, thread_num)
            self.trace.block_counts.append(blocks)
            return self._body("blocks", index, "begin_blocks", index, stop)
        return self._body("loop", index, "begin_for", index, first, stop, max(thread_num, 1))

    def if_scope(self, cond: Operand) -> Body[None]:
        return self._body("if", None, "begin_if", _condition(cond))

    def elif_scope(self, cond: Operand) -> Body[None]:
        self._continue_branch()
        return self._body("if", None, "begin_elif", _condition(cond))

    def else_scope(self) -> Body[None]:
        return Body(self, "else", self._continue_branch)

    def new_stmt_scope(self, disable_sync: bool = False) -> Body[None]:
        """A lifetime for tensors and scalars; with `disable_sync`, nothing in it is ordered."""
        return self._body("scope", None, "begin_scope", not disable_sync)

    def new_scope(self) -> Body[None]:
        return self.new_stmt_scope()

    def tik_break(self) -> None:
        self._leave_loop("break_loop")

    def tik_continue(self) -> None:
        self._leave_loop("continue_loop")

    def tik_return(self) -> None:
        self.trace.add("exit")

    def block_barrier(self, sync_workspace: Tensor) -> None:
        """Waits for every block. The workspace is not touched."""
        if self.trace.block_counts:
            self._emit("core_barrier", "int64", ["all"])
        else:
            self.pipe_barrier("PIPE_ALL")

    def pipe_barrier(self, pipe: str) -> None:
        self._emit("barrier", "int64", [_pipe(pipe)])

    def set_flag(self, pipe: str, trigger_pipe: str, event_id: Integer) -> None:
        self._emit("set_flag", "int64", [_pipe(pipe), _pipe(trigger_pipe), as_integer(event_id)])

    def wait_flag(self, pipe: str, trigger_pipe: str, event_id: Integer) -> None:
        self._emit("wait_flag", "int64", [_pipe(pipe), _pipe(trigger_pipe), as_integer(event_id)])

    def _body(self, kind: str, result: T, statement: str, *arguments: object) -> Body[T]:
        def begin() -> T:
            self.trace.add(statement, *arguments)
            return result

        return Body(self, kind, begin)

    def _continue_branch(self) -> None:
        """Turns the `end` of the branch before into an `else`."""
        statements = self.trace.statements
        position = len(statements)
        # A comparison of tensor elements in the condition has already recorded its loads.
        while position and statements[position - 1][0] == "capture":
            position -= 1
        if not position or statements[position - 1][::2] != ("end", ("if",)):
            raise TikError("elif_scope and else_scope must directly follow if_scope or elif_scope")
        statements[position - 1] = ("begin_else", here(), ())

    def _leave_loop(self, statement: str) -> None:
        if "loop" not in self._open and "blocks" not in self._open:
            raise TikError("tik_break and tik_continue belong in a for_range")
        self.trace.add(statement)

    def _check_blocks(self, first: Integer, stop: Integer, blocks: Integer, threads: int) -> None:
        if "blocks" in self._open:
            raise TikError("a loop with block_num cannot be inside another")
        if threads > 1:
            raise TikError("a loop takes block_num or thread_num, not both")
        if isinstance(blocks, int) and not 1 <= blocks <= _MOST_BLOCKS:
            raise TikError(f"block_num must be from 1 to {_MOST_BLOCKS}, not {blocks}")
        excess = simplified(stop - blocks)
        if any(isinstance(bound, int) and bound != 0 for bound in (simplified(first), excess)):
            raise TikError("a loop with block_num must run from 0 to block_num")


def _condition(cond: Operand | Tensor) -> Operand:
    return as_condition(cond != 0 if isinstance(cond, Tensor) else cond)


def _pipe(name: str) -> str:
    if name not in _PIPES:
        raise TikError(f"unknown pipe {name!r}; the pipes are {', '.join(_PIPES)}")
    return _PIPES[name]
