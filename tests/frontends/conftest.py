import textwrap
from pathlib import Path

import numpy as np
import pytest


class Run(dict):
    """The command's JSON, and the outputs as attributes."""

    def __getattr__(self, name):
        return np.load(f"{name}.out.npy")

    @property
    def faults(self):
        return [(finding["kind"], finding["line"]) for finding in self["findings"]]


class Kernels:
    def __init__(self, cli):
        self.cli = cli

    def write(self, name, text):
        """Line 1 is the first that is not empty."""
        Path(name).write_text(textwrap.dedent(text).lstrip("\n"))
        return name

    def run(self, file, *options, exit=0, clean=True, **values):
        """An array is an input, a (type, shape) pair or None an output, the rest parameters."""
        words = list(options)
        for name, value in values.items():
            if isinstance(value, np.ndarray):
                np.save(f"{name}.npy", value)
                words += ["--in", f"{name}={name}.npy"]
            elif value is None or isinstance(value, tuple):
                words += ["--out", f"{name}={name}.out.npy"]
                words += ["--tensor", f"{name}={value[0]}:{value[1]}"] if value else []
            else:
                words += ["-p", f"{name}={value}"]
        run = Run(self.cli.json("run", file, *words, exit=exit))
        assert exit != 0 or not clean or run["findings"] == []
        return run

    def bang(self, text, *options, **values):
        return self.run(self.write("kernel.mlu", text), *options, **values)

    def c(self, text, *options, **values):
        return self.run(self.write("kernel.c", text), *options, **values)

    def refusal(self, *arguments):
        return self.cli("run", *arguments, exit=2).stderr


@pytest.fixture
def kernels(cli):
    probe = cli.path.parent
    if not [*probe.glob("npusim-cc"), *probe.glob("../lib*/**/npusim/npusim-cc")]:
        pytest.skip("npusim was built without LLVM 19")
    return Kernels(cli)


@pytest.fixture
def rng():
    return np.random.default_rng(8)
