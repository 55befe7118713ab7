"""A cycle-approximate simulator of scratchpad AI accelerators. See docs/python.md."""

from npusim import _core
from npusim._core import InputError
from npusim.graph import Graph, load_plugin
from npusim.results import Finding, KernelFault, KernelWarning, Result, Results
from npusim.running import compare, lower, run, sweep

__version__ = _core.VERSION
__all__ = [
    "Finding",
    "Graph",
    "InputError",
    "KernelFault",
    "KernelWarning",
    "Result",
    "Results",
    "compare",
    "load_plugin",
    "lower",
    "run",
    "sweep",
]
