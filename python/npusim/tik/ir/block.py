"""The list of statements to which a kernel's calls, tensors and scalars append."""

from __future__ import annotations

import gc
from dataclasses import dataclass, field
from types import FrameType
from typing import NamedTuple

from npusim.tik.ir.source import Place, TikError, here, open_frames

_STATEMENTS_PER_AGEING = 4096


@dataclass(eq=False, slots=True)
class Statement:
    # The user's line, which Block.add finds.
    place: Place = field(init=False)


@dataclass(eq=False, slots=True)
class Require(Statement):
    """What follows needs one of the `features` that chip files list."""

    feature: str


class Units(NamedTuple):
    """The bytes of what TIK's counts and strides count, on the chip that a kernel is traced for."""

    block: int
    repeat: int
    fractal: int


@dataclass(eq=False)
class Block:
    units: Units
    statements: list[Statement] = field(default_factory=list)
    # Those in which the kernel was started. A statement's chain of callers ends at one of them.
    frames: set[FrameType] = field(default_factory=open_frames)
    # Set by BuildCCE.
    name: str | None = None

    def add(self, statement: Statement) -> None:
        if self.name is not None:
            raise TikError("BuildCCE has closed this kernel; start another with tik.Tik()")
        statement.place = here(self.frames)
        self.statements.append(statement)
        if len(self.statements) % _STATEMENTS_PER_AGEING == 0:
            _age_objects()


def _age_objects() -> None:
    """Puts off the garbage collector's next full pass, which would visit every statement again.

    All objects join the oldest generation, and the counts that start a pass return to 0.
    """
    if gc.get_freeze_count() == 0:
        gc.freeze()
        gc.unfreeze()
