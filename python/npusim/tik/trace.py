"""What a kernel's Python leaves behind: a list of statements that is the same for every chip."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias

from npusim.tik.source import Place, TikError, here

if TYPE_CHECKING:
    from npusim.tik.expr import Integer
    from npusim.tik.scalar import InputScalar, Scalar
    from npusim.tik.tensor import Storage

# The name of a method of Lowering, the user's line, and the method's arguments.
Statement: TypeAlias = tuple[str, Place, tuple[Any, ...]]

# Forms of a call that only some chips have, as a `require` statement names them.
SELECT_MODES = "modes 1 and 2 of vsel"
STRIDE_UNIT = "a stride_unit other than 0"


@dataclass(eq=False)
class Trace:
    statements: list[Statement] = field(default_factory=list)
    tensors: list[Storage] = field(default_factory=list)
    input_scalars: list[InputScalar] = field(default_factory=list)
    # The `block_num` of each loop over blocks.
    block_counts: list[Integer] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    # State of the core that exists only if the kernel uses it.
    compare_mask: Storage | None = None
    atomic_mode: Scalar | None = None

    # Set by BuildCCE.
    name: str | None = None
    inputs: list[Storage] = field(default_factory=list)
    # Those of the inputs that hold tiling values.
    flowtable: list[Storage] = field(default_factory=list)
    outputs: list[Storage] = field(default_factory=list)

    def add(self, kind: str, *arguments: object) -> None:
        if self.name is not None:
            raise TikError("BuildCCE has closed this kernel; start another with tik.Tik()")
        self.statements.append((kind, here(), arguments))

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)
