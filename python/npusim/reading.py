"""Tells the simulator which files a kernel's Python reads, so that no output replaces one."""

from __future__ import annotations

import functools
import os
import site
import sys
import sysconfig
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from npusim import _core

# An environment's own files are no part of a kernel.
_INSTALLED = tuple(
    folder + os.sep
    for folder in (
        sysconfig.get_path("stdlib"),
        *site.getsitepackages(),
        site.getusersitepackages(),
        os.path.dirname(__file__),
    )
)
_watching: set[int] = set()


@contextmanager
def files_noted() -> Iterator[None]:
    """Notes what this thread opens meanwhile, and the user's modules, whenever they were loaded."""
    _listen()
    _watching.add(threading.get_ident())
    try:
        yield
    finally:
        _watching.discard(threading.get_ident())
        _note_modules()


def _note_modules() -> None:
    for module in list(sys.modules.values()):
        # Not getattr: some modules make up any attribute that is asked for.
        file = getattr(module, "__dict__", {}).get("__file__")
        if isinstance(file, str):
            _note(file)


def is_users(path: object) -> bool:
    if not isinstance(path, str) or path.startswith(_INSTALLED):
        return False
    return {"__pycache__", "site-packages", "dist-packages"}.isdisjoint(path.split(os.sep))


def _note(path: str) -> None:
    if is_users(path):
        _core.note_read(path)


@functools.cache
def _listen() -> None:
    """A hook cannot be removed, so there is one for the whole process."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and threading.get_ident() in _watching:
            path, _mode, flags = arguments
            if not isinstance(path, int) and flags & os.O_ACCMODE != os.O_WRONLY:
                _note(os.fsdecode(path))

    sys.addaudithook(hook)
