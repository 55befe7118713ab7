"""The list of statements to which a kernel's calls, tensors and scalars append."""

from __future__ import annotations

from dataclasses import dataclass, field

from npusim.tik.ir.source import Place, TikError, here


@dataclass(eq=False, slots=True)
class Statement:
    # The user's line, which Block.add finds.
    place: Place = field(init=False)


@dataclass(eq=False)
class Block:
    statements: list[Statement] = field(default_factory=list)
    # Set by BuildCCE.
    name: str | None = None

    def add(self, statement: Statement) -> None:
        if self.name is not None:
            raise TikError("BuildCCE has closed this kernel; start another with tik.Tik()")
        statement.place = here()
        self.statements.append(statement)
