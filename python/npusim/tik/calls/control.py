"""Loops, branches, scopes and synchronisation."""

from __future__ import annotations

from typing import Generic, TypeVar

from npusim.tik.calls.recorder import Recorder, integers
from npusim.tik.calls.rules import compared_types, is_unreachable, overlaps
from npusim.tik.ir import dtypes
from npusim.tik.ir import statements as ir
from npusim.tik.ir.block import Statement
from npusim.tik.ir.expr import Expr, Integer, Operand, Value, as_condition, as_integer, simplified
from npusim.tik.ir.source import TikError
from npusim.tik.ir.tensor import Capture, Tensor
from npusim.tik.names import PIPES

T = TypeVar("T")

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

    def __init__(self, owner: Control, opening: Statement, result: T) -> None:
        self._owner = owner
        self._opening = opening
        self._result = result

    def __enter__(self) -> T:
        if isinstance(self._opening, ir.Else):
            self._owner._continue_branch(self._opening)
        else:
            self._owner.trace.add(self._opening)
        self._owner._open.append(self._opening)
        self._owner._scopes.append([])
        condition = self._opening.condition if isinstance(self._opening, ir.If) else 1
        is_skipped = isinstance(condition, int) and not condition
        self._reachability = is_unreachable.set(is_skipped or is_unreachable.get())
        return self._result

    def __exit__(self, *error: object) -> None:
        is_unreachable.reset(self._reachability)
        self._owner._open.pop()
        self._owner._scopes.pop()
        end = ir.End(self._opening)
        end.place = self._opening.place
        self._owner.trace.statements.append(end)


class Control(Recorder):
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
        subblock_num: int = 0,
        sub_dtype: str = "int32",
        enable_subblk: bool = False,
    ) -> Body[Expr]:
        """A loop. `thread_num` multiplies its buffers; `block_num` spreads it over the cores."""
        if subblock_num or enable_subblk:
            raise TikError("npusim lacks the sub-blocks of for_range")
        first, stop = integers(begint, endt)
        blocks = simplified(as_integer(block_num))
        if not isinstance(thread_num, int) or not 0 <= thread_num <= _MOST_THREADS:
            raise TikError(f"thread_num must be an int from 0 to {_MOST_THREADS}")
        index = Index(dtype, name)
        if isinstance(blocks, Value) or blocks != 1:
            self._check_blocks(first, stop, blocks, thread_num)
            self.trace.block_counts.append(blocks)
            return Body(self, ir.ForBlocks(index, stop), index)
        return Body(self, ir.For(index, first, stop, max(thread_num, 1)), index)

    def if_scope(self, cond: Operand) -> Body[None]:
        """A branch, as a `with` block."""
        return Body(self, ir.If(self._condition(cond)), None)

    def elif_scope(self, cond: Operand) -> Body[None]:
        """A branch, as a `with` block."""
        self._continue_branch(ir.Else())
        return Body(self, ir.If(self._condition(cond), is_elif=True), None)

    def else_scope(self) -> Body[None]:
        """A branch, as a `with` block."""
        return Body(self, ir.Else(), None)

    def new_stmt_scope(self, disable_sync: bool = False) -> Body[None]:
        """A lifetime for tensors and scalars; with `disable_sync`, nothing in it is ordered."""
        if any(isinstance(each, ir.Scope) and not each.synchronised for each in self._open):
            raise TikError("a scope with disable_sync cannot hold another new_stmt_scope")
        return self._scope(not disable_sync)

    def new_scope(self) -> Body[None]:
        """A lifetime for tensors and scalars."""
        return self._scope()

    def tik_break(self) -> None:
        """Leaves the innermost loop."""
        self._leave_loop(ir.Break())

    def tik_continue(self) -> None:
        """Starts its next turn."""
        self._leave_loop(ir.Continue())

    def tik_return(self) -> None:
        """Ends the block."""
        self.trace.add(ir.Return())

    def block_barrier(self, sync_workspace: Tensor) -> None:
        """Waits for every block. The workspace is not touched."""
        if self.trace.block_counts:
            self._emit("core_barrier", "int64", ["all"])
        else:
            self.pipe_barrier("PIPE_ALL")

    def pipe_barrier(self, pipe: str) -> None:
        """Waits for the earlier work of a pipe, such as `PIPE_V`, or of `PIPE_ALL`."""
        self._emit("barrier", "int64", [_pipe(pipe)])

    def set_flag(self, pipe: str, trigger_pipe: str, event_id: Integer) -> None:
        """Raises a flag for `trigger_pipe` once `pipe` has done its earlier work."""
        self._emit("set_flag", "int64", [_pipe(pipe), _pipe(trigger_pipe), as_integer(event_id)])

    def wait_flag(self, pipe: str, trigger_pipe: str, event_id: Integer) -> None:
        """Holds `trigger_pipe` until that flag is raised."""
        self._emit("wait_flag", "int64", [_pipe(pipe), _pipe(trigger_pipe), as_integer(event_id)])

    def _scope(self, synchronised: bool = True) -> Body[None]:
        return Body(self, ir.Scope(synchronised), None)

    def _if(self, condition: Operand) -> Body[None]:
        """A branch of a call's own expansion, to which TIK's rules do not apply."""
        return Body(self, ir.If(as_condition(condition)), None)

    def _require_apart(self, *operands: tuple[Tensor, Integer], on_all_chips: bool = True) -> None:
        for condition, message in overlaps(*operands):
            if condition is True and on_all_chips:
                raise TikError(message)
            with self._if(condition):
                self._emit("trap", "int64", ["race", message])

    def _condition(self, cond: Operand | Tensor) -> Operand:
        condition = as_condition(cond != 0 if isinstance(cond, Tensor) else cond)
        types = set(compared_types(condition))
        if "float16" in types:
            raise TikError("TIK cannot compare float16 Scalars; convert them with scalar_conv")
        if "float32" in types:
            self._require("scalar_float")
        return condition

    def _is_inside(self, *kinds: type[Statement]) -> bool:
        return any(isinstance(opening, kinds) for opening in self._open)

    def _continue_branch(self, otherwise: ir.Else) -> None:
        """Turns the end of the branch before into an else."""
        statements = self.trace.statements
        position = len(statements)
        # A comparison of tensor elements in the condition has already recorded its loads.
        while position and isinstance(statements[position - 1], Capture):
            position -= 1
        last = statements[position - 1] if position else None
        if not isinstance(last, ir.End) or not isinstance(last.opening, ir.If):
            raise TikError("elif_scope and else_scope must directly follow if_scope or elif_scope")
        self.trace.add(otherwise)
        statements[position - 1] = statements.pop()

    def _leave_loop(self, statement: Statement) -> None:
        if not self._is_inside(ir.For, ir.ForBlocks):
            raise TikError("tik_break and tik_continue belong in a for_range")
        self.trace.add(statement)

    def _check_blocks(self, first: Integer, stop: Integer, blocks: Integer, threads: int) -> None:
        if self._is_inside(ir.ForBlocks):
            raise TikError("a loop with block_num cannot be inside another")
        if threads > 1:
            raise TikError("a loop takes block_num or thread_num, not both")
        if isinstance(blocks, int) and not 1 <= blocks <= _MOST_BLOCKS:
            raise TikError(f"block_num must be from 1 to {_MOST_BLOCKS}, not {blocks}")
        excess = simplified(stop - blocks)
        if any(isinstance(bound, int) and bound != 0 for bound in (simplified(first), excess)):
            raise TikError("a loop with block_num must run from 0 to block_num")


def _pipe(name: str) -> str:
    if name not in PIPES:
        raise TikError(f"unknown pipe {name!r}; the pipes are {', '.join(PIPES)}")
    return PIPES[name]
