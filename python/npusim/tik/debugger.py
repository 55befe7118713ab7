"""`tikdb`, TIK's own way to run a kernel."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from npusim.arrays import Array
from npusim.running import run

if TYPE_CHECKING:
    from npusim.tik.kernel import Tik


class Debugger:
    def __init__(self, kernel: Tik) -> None:
        self._kernel = kernel

    def start_debug(
        self, feed_dict: Mapping[str, Any], interactive: bool = True, desc_tensor: object = None
    ) -> list[Array]:
        """The outputs in the order given to BuildCCE. It never stops for input."""
        result = run(self._kernel, feed_dict)
        for finding in result.findings:
            message = f"{finding.kind}: {finding.message}"
            warnings.warn_explicit(message, RuntimeWarning, finding.file, finding.line)
        return [result.outputs[output.name] for output in self._kernel.trace.outputs]
