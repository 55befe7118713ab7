"""Sweeps on an executor whose workers share no file system with the caller."""

from __future__ import annotations

import os
import pickle
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol, TypeAlias

from npusim import _core
from npusim.job import Job
from npusim.results import Result, Results
from npusim.sources import files_of

Point: TypeAlias = list[tuple[str, str]]

# Enough for a large cluster to stay busy, and few enough to bound what is sent.
_MOST_TASKS = 1024


class Executor(Protocol):
    """`submit` returns a future with `result()` and `cancel()`."""

    def submit(self, function: Callable[..., Any], /, *arguments: Any) -> Any: ...


@dataclass
class _Parcel:
    job: Job
    keep_outputs: bool
    # The contents of files, by absolute path.
    files: dict[str, bytes]
    working_folder: str


def sweep_on(
    executor: Executor, job: Job, axes: Sequence[tuple[str, list[str]]], keep_outputs: bool
) -> Results:
    if job.trace or job.dumps:
        raise _core.InputError("a sweep on an executor takes no trace or dumps; run one point")
    job.request()
    points = _core.points_of(axes)
    chips = [str(job.parameters.get("chip", "")), *dict(axes).get("chip", [])]
    files = {os.path.abspath(path): Path(path).read_bytes() for path in files_of(job, chips)}
    # The executor supplies the parallelism.
    remote = replace(job, threads=job.threads or 1, report="")
    parcel: Any = pickle.dumps(_Parcel(remote, keep_outputs, files, os.getcwd()))
    if hasattr(executor, "scatter"):
        # Dask sends a task's result to each worker once and, unlike scattered data, can make it
        # again when workers die.
        parcel = executor.submit(bytes, parcel)
    size = -(-len(points) // _MOST_TASKS)
    futures = [
        executor.submit(_run_points, parcel, points[first : first + size])
        for first in range(0, len(points), size)
    ]
    try:
        results = Results(result for future in futures for result in future.result())
    except BaseException:
        for future in futures:
            future.cancel()
        raise
    _core.refuse_common_failure([result._native for result in results])
    if job.report:
        _core.write_text(os.fspath(job.report), results.html())
    return results


def _run_points(packed: bytes, points: Sequence[Point]) -> list[Result]:
    parcel: _Parcel = pickle.loads(packed)
    with tempfile.TemporaryDirectory(prefix="npusim-") as folder:
        copies = _Copies(parcel, os.path.join(os.path.realpath(folder), "root"))
        job = copies.job()
        return [copies.restored(_run_point(job, point, copies, parcel)) for point in points]


def _run_point(job: Job, point: Point, copies: _Copies, parcel: _Parcel) -> Result:
    axes = [(name, [copies.path(value) if name == "chip" else value]) for name, value in point]
    try:
        (native,) = _core.sweep(job.request(), axes, parcel.keep_outputs, False)
    except _core.InputError as error:
        native = _core.failed_point([(name, value) for name, (value,) in axes], str(error))
    return Result(native)


class _Copies:
    """The caller's files, laid out under a worker's folder as they are under the caller's root."""

    def __init__(self, parcel: _Parcel, root: str) -> None:
        self._parcel = parcel
        self._root = root
        # A link, so that a path shows whether the caller gave it as relative or as absolute.
        self._base = root + ".cwd" + os.sep
        os.makedirs(root + parcel.working_folder, exist_ok=True)
        os.symlink(root + parcel.working_folder, root + ".cwd")
        for path, contents in parcel.files.items():
            copy = Path(root + path)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(contents)

    def path(self, value: Any) -> Any:
        """The copy of a file or folder; anything else stays as it is."""
        if not isinstance(value, (str, os.PathLike)):
            return value
        name = os.fspath(value)
        copy = self._root + name if os.path.isabs(name) else self._base + name
        return copy if name and os.path.exists(copy) else value

    def job(self) -> Job:
        job = self._parcel.job
        parameters = dict(job.parameters)
        if "chip" in parameters:
            parameters["chip"] = self.path(parameters["chip"])
        return replace(
            job,
            kernel=[self.path(file) for file in job.files] or job.kernel,
            inputs={name: self.path(value) for name, value in job.inputs.items()},
            expect={name: self.path(value) for name, value in job.expect.items()},
            include=[self.path(folder) for folder in job.include],
            parameters=parameters,
        )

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
