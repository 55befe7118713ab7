"""A worker's side of a sweep: points run on copies of the caller's files."""

from __future__ import annotations

import hashlib
import importlib
import os
import pickle
import platform
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from npusim import _core
from npusim.job import Job
from npusim.reading import paths_sought
from npusim.results import Result

Point: TypeAlias = list[tuple[str, str]]

# A process has one working folder.
_moving = threading.Lock()


@dataclass
class Files:
    """The caller's, by absolute path."""

    working_folder: str
    process: tuple[str, int]
    contents: dict[str, bytes] = field(default_factory=dict)
    # Others that a kernel may look for. Each is an empty file here until a point asks about it.
    names: set[str] = field(default_factory=set)
    folders: set[str] = field(default_factory=set)
    # The folders whose entries are all among these, and those that the caller lacks.
    listed: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class Mode:
    """How the points of one batch run."""

    keep_outputs: bool
    timing_only: bool = False
    cycle_limit: int | None = None


@dataclass
class Outcome:
    # None if the point must run again, with the files that it wants and the folders' entries.
    result: Result | None = None
    wanted: list[str] = field(default_factory=list)
    unlisted: list[str] = field(default_factory=list)
    # The digests of what it read from the worker's own file system.
    own_files: dict[str, bytes] = field(default_factory=dict)


def without_system_files(paths: Sequence[str]) -> list[str]:
    """Each machine has its own C headers."""
    folders = ("/usr/include/", "/lib/gcc/", "/lib/clang/")
    return [path for path in paths if not any(folder in path for folder in folders)]


def this_process() -> tuple[str, int]:
    return platform.node(), os.getpid()


def digest_of(path: str) -> bytes:
    return hashlib.sha256(Path(path).read_bytes()).digest()


def run_points(
    packed_job: bytes, packed_files: bytes, mode: Mode, points: Sequence[Point], _: int
) -> list[Outcome]:
    files: Files = pickle.loads(packed_files)
    with tempfile.TemporaryDirectory(prefix="npusim-") as folder:
        copies = _Copies(files, os.path.join(os.path.realpath(folder), "root"))
        job: Job = pickle.loads(packed_job).with_paths(copies.path)
        # A kernel's Python may open a file by a relative path.
        has_python = not job.files or any(path.lower().endswith(".py") for path in files.contents)
        moves = has_python and files.process != this_process()
        with copies.as_working_folder() if moves else nullcontext():
            try:
                return [_run_point(job, point, copies, mode) for point in points]
            finally:
                copies.forget_modules()


def _run_point(job: Job, point: Point, copies: _Copies, mode: Mode) -> Outcome:
    point = [(name, copies.path(value) if name == "chip" else value) for name, value in point]
    outcome = Outcome()

    def has_its_files(read: list[str]) -> bool:
        nonlocal outcome
        outcome = copies.account_for(read, sought)
        return not (outcome.wanted or outcome.unlisted)

    try:
        with paths_sought() as sought:
            native = _core.run_point(
                job.request(),
                point,
                mode.keep_outputs,
                mode.timing_only,
                mode.cycle_limit,
                has_its_files,
            )
    except _core.InputError as error:
        native = _core.failed_point(point, str(error))
    if native is not None:
        outcome.result = copies.restored(Result(native))
    return outcome


class _Copies:
    """The caller's files, laid out under a worker's folder as they are under the caller's root."""

    def __init__(self, files: Files, root: str) -> None:
        self._files = files
        self._root = root
        # A link, so that a path shows whether the caller gave it as relative or as absolute.
        self._base = root + ".cwd" + os.sep
        for folder in files.folders | {files.working_folder}:
            os.makedirs(root + folder, exist_ok=True)
        os.symlink(root + files.working_folder, root + ".cwd")
        for path in files.names | files.contents.keys():
            copy = Path(root + path)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(files.contents.get(path, b""))

    def path(self, value: Any) -> Any:
        """The copy of a file or folder; anything else stays as it is."""
        if not isinstance(value, (str, os.PathLike)):
            return value
        name = os.fspath(value)
        copy = self._root + name if os.path.isabs(name) else self._base + name
        return copy if name and os.path.exists(copy) else value

    @contextmanager
    def as_working_folder(self) -> Iterator[None]:
        with _moving:
            before = os.open(".", os.O_RDONLY)
            os.chdir(self._base)
            try:
                yield
            finally:
                os.fchdir(before)
                os.close(before)
                importlib.invalidate_caches()

    def forget_modules(self) -> None:
        """One may have come from an empty file, and the next task has other copies."""
        for name, module in list(sys.modules.items()):
            if str(getattr(module, "__dict__", {}).get("__file__")).startswith(self._root):
                del sys.modules[name]
        for folder in [each for each in sys.path if str(each).startswith(self._root)]:
            sys.path.remove(folder)

    def account_for(self, read: Sequence[str], sought: set[str]) -> Outcome:
        outcome = Outcome()
        for name in {*without_system_files(read), *sought}:
            path = os.path.realpath(name)
            original = path.removeprefix(self._root) or os.sep
            folder = original if name.endswith(os.sep) else os.path.dirname(original)
            if original == path:
                if name in read:
                    outcome.own_files[path] = digest_of(path)
            elif original in self._files.names and original not in self._files.contents:
                outcome.wanted.append(original)
            elif folder not in self._files.listed and (
                folder == original or not os.path.exists(path)
            ):
                outcome.unlisted.append(folder)
        return outcome

    def restored(self, result: Result) -> Result:
        """The result, naming each file as the caller does."""
        state = result.__getstate__()
        state["json"], state["_text"] = map(self._original, (state["json"], state["_text"]))
        state["varied"] = [(name, self._original(value)) for name, value in state["varied"]]
        copy = Result.__new__(Result)
        copy.__setstate__(state)
        return copy

    def _original(self, text: str) -> str:
        return text.replace(self._base, "").replace(self._root, "")
