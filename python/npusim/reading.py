"""Tells the simulator which files a kernel's Python reads, so that no output replaces one."""

from __future__ import annotations

import functools
import os
import site
import sys
import sysconfig
import threading
from collections.abc import Callable, Iterator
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
_sought_by_thread: dict[int, set[str]] = {}


@contextmanager
def paths_sought() -> Iterator[set[str]]:
    """What this thread's kernels look for, found or not. A folder that they list ends in `/`."""
    _sought_by_thread[threading.get_ident()] = sought = set[str]()
    try:
        yield sought
    finally:
        del _sought_by_thread[threading.get_ident()]


@contextmanager
def files_noted() -> Iterator[None]:
    """Notes what this thread opens meanwhile, and the user's modules, whenever they were loaded."""
    _listen()
    _watching.add(threading.get_ident())
    # These raise no audit event.
    names = ("stat", "lstat", "access") if threading.get_ident() in _sought_by_thread else ()
    queries = {name: getattr(os, name) for name in names}
    vars(os).update({name: _seeking(query) for name, query in queries.items()})
    try:
        yield
    finally:
        vars(os).update(queries)
        _watching.discard(threading.get_ident())
        _note_modules()


def _seeking(query: Callable[..., object]) -> Callable[..., object]:
    def seek_and_query(path: object, *arguments: object, **keywords: object) -> object:
        _seek(path)
        return query(path, *arguments, **keywords)

    return seek_and_query


def _seek(path: object, ending: str = "") -> None:
    sought = _sought_by_thread.get(threading.get_ident())
    if sought is not None and isinstance(path, (str, bytes, os.PathLike)):
        name = os.path.join(os.getcwd(), os.fsdecode(path))
        if is_users(name + os.sep):
            sought.add(name.rstrip(os.sep) + ending)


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
        if threading.get_ident() not in _watching:
            return
        if event == "open":
            path, _mode, flags = arguments
            if not isinstance(path, int) and flags & os.O_ACCMODE != os.O_WRONLY:
                _note(os.fsdecode(path))
                _seek(path)
        elif event in ("os.listdir", "os.scandir"):
            _seek(arguments[0] or ".", os.sep)
        elif event == "import":
            for folder in sys.path:
                _seek(folder, os.sep)

    sys.addaudithook(hook)
