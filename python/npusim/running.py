"""The four entry points. Each takes the keywords that docs/python.md lists."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping
from typing import Any

from npusim import _core
from npusim.cluster import Executor, sweep_on
from npusim.job import Job, Kernel
from npusim.results import KernelFault, Result, Results, warn_of


def run(kernel: Kernel, inputs: Mapping[str, Any] | None = None, **options: Any) -> Result:
    """Simulates a built-in kernel, a file, a built Tik object or a function that builds one.

    Raises KernelFault for an error finding or a mismatch, and InputError if the call is at fault.
    """
    # A notebook shows the report, whose timeline needs a recording.
    options.setdefault("record", "ipykernel" in sys.modules)
    result = Result(_core.run(Job.of(kernel, inputs, options).request()))
    if result.status != "ok":
        raise KernelFault(result)
    warn_of([result])
    return result


def lower(
    kernel: Kernel,
    inputs: Mapping[str, Any] | None = None,
    *,
    locations: bool = False,
    **options: Any,
) -> str:
    """The assembly that run() would simulate; with `locations`, with its source lines."""
    return _core.lower(Job.of(kernel, inputs, options).request()).assembly(locations)


def compare(
    kernel: Kernel,
    vary: Mapping[str, Iterable[Any]],
    inputs: Mapping[str, Any] | None = None,
    **options: Any,
) -> Results:
    """A sweep that prints its points side by side, with the reasons for their differences."""
    job = Job.of(kernel, inputs, options)
    natives = _core.sweep(job.request(), _axes(job, vary), True, True)
    results = Results(map(Result, natives), compared=True)
    warn_of(results)
    return results


def sweep(
    kernel: Kernel,
    vary: Mapping[str, Iterable[Any]],
    inputs: Mapping[str, Any] | None = None,
    *,
    executor: Executor | None = None,
    keep_outputs: bool = True,
    **options: Any,
) -> Results:
    """One result for each point of the product of `vary`, the last name varying fastest.

    A point that fails is a result with its status. An executor, such as a Dask client, runs the
    points elsewhere; its workers need npusim, and none of the caller's files.
    """
    job = Job.of(kernel, inputs, options)
    axes = _axes(job, vary)
    if executor is not None:
        results = sweep_on(executor, job, axes, keep_outputs)
    else:
        results = Results(map(Result, _core.sweep(job.request(), axes, keep_outputs, False)))
    warn_of(results)
    return results


def _axes(job: Job, vary: Mapping[str, Iterable[Any]]) -> list[tuple[str, list[str]]]:
    if not isinstance(vary, Mapping):
        raise _core.InputError(f"vary must map names to lists of values, not {vary!r}")
    axes = []
    for name, values in vary.items():
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise _core.InputError(f"vary[{name!r}] must be a list of values, not {values!r}")
        axes.append((name, [job.text_of(name, value) for value in values]))
    return axes
