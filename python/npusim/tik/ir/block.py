"""The list of statements to which a kernel's calls, tensors and scalars append."""

from __future__ import annotations

from dataclasses import dataclass, field
from types import FrameType

from npusim.tik.ir.source import Place, TikError, here, open_frames


@dataclass(eq=False, slots=True)
class Statement:
    # The user's line, which Block.add finds.
    place: Place = field(init=False)


@dataclass(eq=False, slots=True)
class Require(Statement):
    """What follows needs one of the `features` that chip files list."""

    feature: str


@dataclass(eq=False)
class Block:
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
