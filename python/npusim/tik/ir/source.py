"""Where in the user's code a TIK call was made."""

import os
import sys
from pathlib import Path
from types import FrameType
from typing import TypeAlias

from npusim._core import InputError

Place: TypeAlias = tuple[str, int]

PACKAGE_FOLDER = str(Path(__file__).parents[2]) + os.sep


def here() -> Place:
    """The innermost line outside npusim."""
    frame: FrameType = sys._getframe(1)
    while frame.f_code.co_filename.startswith(PACKAGE_FOLDER) and frame.f_back:
        frame = frame.f_back
    return frame.f_code.co_filename, frame.f_lineno


class TikError(InputError, RuntimeError):
    """A misuse of TIK, or a call that npusim lacks. The message starts with the user's line."""

    def __init__(self, reason: str, place: Place | None = None) -> None:
        self.reason = reason
        self.file, self.line = place or here()
        super().__init__(f"{self.file}:{self.line}: {reason}")

    def __reduce__(self) -> tuple[type["TikError"], tuple[str, Place]]:
        return type(self), (self.reason, (self.file, self.line))
