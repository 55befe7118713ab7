"""A cycle-approximate simulator of scratchpad AI accelerators. See docs/python.md.

PYTEST_DONT_REWRITE: without this word, pytest warns if it starts after npusim was imported.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from npusim import _core
from npusim._core import InputError

if TYPE_CHECKING:
    from npusim.cells import source
    from npusim.debugging import Explanation, debug, explain
    from npusim.graph import Graph, load_plugin
    from npusim.prompt import Debugger
    from npusim.results import Advice, Finding, KernelFault, KernelWarning, Result, Results, Tuned
    from npusim.running import compare, exec, lower, run, sweep, tune
else:

    def __getattr__(name: str) -> object:
        """Imports them at their first use. The command needs neither them nor their NumPy."""
        if name not in __all__:
            raise AttributeError(f"module 'npusim' has no attribute {name!r}")
        for module in ("cells", "debugging", "graph", "prompt", "results", "running"):
            members = vars(import_module(f"npusim.{module}"))
            globals().update({each: members[each] for each in members.keys() & __all__})
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__version__ = _core.VERSION
__all__ = [
    "Advice",
    "Debugger",
    "Explanation",
    "Finding",
    "Graph",
    "InputError",
    "KernelFault",
    "KernelWarning",
    "Result",
    "Results",
    "Tuned",
    "compare",
    "debug",
    "exec",
    "explain",
    "load_plugin",
    "lower",
    "run",
    "source",
    "sweep",
    "tune",
]
