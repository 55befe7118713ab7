"""Where in the user's code a TIK call was made."""

import contextlib
import functools
import os
import sys
from collections.abc import Container
from pathlib import Path
from types import FrameType
from typing import NamedTuple

from npusim._core import InputError

PACKAGE_FOLDER = str(Path(__file__).parents[2]) + os.sep
# Code whose lines are not the user's.
OWN_FILES = (PACKAGE_FOLDER, contextlib.__file__)


class Place(NamedTuple):
    file: str
    line: int
    # The files and lines of the calls that led here, innermost first.
    callers: tuple[tuple[str, int], ...] = ()
    # The TIK call that the line makes, if it has a name.
    call: str = ""


# A line that runs many times leaves the garbage collector one object to visit.
_shared_place = functools.lru_cache(maxsize=1 << 12)(Place)


def open_frames() -> set[FrameType]:
    """The calls that are running now."""
    frames = {frame := sys._getframe(1)}
    while frame.f_back:
        frames.add(frame := frame.f_back)
    return frames


def here(outermost: Container[FrameType] = ()) -> Place:
    """The innermost line outside npusim, with its callers as far as one of these frames."""
    frame: FrameType = sys._getframe(1)
    call = ""
    while frame.f_code.co_filename.startswith(OWN_FILES) and frame.f_back:
        call, frame = frame.f_code.co_name, frame.f_back
    file, line, callers = frame.f_code.co_filename, frame.f_lineno, []
    while outermost and frame not in outermost and frame.f_back:
        frame = frame.f_back
        if frame.f_code.co_filename.startswith(PACKAGE_FOLDER):
            break
        if not frame.f_code.co_filename.startswith(OWN_FILES):
            callers.append((frame.f_code.co_filename, frame.f_lineno))
    return _shared_place(file, line, tuple(callers), "" if call.startswith("_") else call)


class TikError(InputError, RuntimeError):
    """A misuse of TIK, or a call that npusim lacks. The message starts with the user's line."""

    def __init__(self, reason: str, place: Place | None = None) -> None:
        self.reason = reason
        self.file, self.line = (place or here())[:2]
        super().__init__(f"{self.file}:{self.line}: {reason}")

    def __reduce__(self) -> tuple[type["TikError"], tuple[str, Place]]:
        return type(self), (self.reason, Place(self.file, self.line))
