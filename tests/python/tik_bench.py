"""A kernel under test: its operands start and end in UB."""

import inspect

import numpy as np

import npusim
from npusim import tik

# The parameters of a run in which vrec and vrsqrt are no estimates.
EXACT = {"chip.numbers.estimates_reciprocals": False}


def line_of(marker):
    """The line of the calling file that ends with this comment."""
    frame = inspect.currentframe().f_back
    lines, _ = inspect.findsource(frame)
    (found,) = [n for n, text in enumerate(lines, 1) if text.rstrip().endswith(f"# {marker}")]
    return found


def random(dtype, count, low=-8, high=8, seed=0):
    return np.random.default_rng(seed).uniform(low, high, count).astype(dtype)


class Bench:
    def __init__(self, chip="ascend910b"):
        tik.set_current_compile_soc_info(chip)
        self.kernel = tik.Tik()
        self.inputs = {}
        self.tensors = []

    def gm(self, array):
        name = f"in{len(self.inputs)}"
        self.inputs[name] = array
        self.tensors.append(self.kernel.Tensor(array.dtype.name, array.shape, tik.scope_gm, name))
        return self.tensors[-1]

    def ub(self, array):
        """A tensor in UB that holds the array."""
        tensor = self.kernel.Tensor(array.dtype.name, array.shape, tik.scope_ubuf, "operand")
        self.kernel.data_move(tensor, self.gm(array), 0, 1, -(-array.nbytes // 32), 0, 0)
        return tensor

    def zeros(self, dtype, *shape):
        return self.ub(np.zeros(shape, dtype))

    def run(self, *results, **options):
        """The contents of these tensors in UB. The kernel must have no finding."""
        outputs = []
        for result in results:
            output = self.kernel.Tensor(result.dtype, result.shape, tik.scope_gm, "out")
            self.kernel.data_move(output, result, 0, 1, -(-result.buffer_size // 32), 0, 0)
            outputs.append(output)
        self.kernel.BuildCCE("test", self.tensors, outputs)
        self.result = npusim.run(self.kernel, self.inputs, **options)
        assert self.result.findings == []
        arrays = list(self.result.outputs.values())
        return arrays[0] if len(arrays) == 1 else arrays

    def values(self, dtype, *expressions):
        """What these scalar expressions give, as a list."""
        count = len(expressions)
        results = self.zeros(dtype, 32 * count)
        for position, expression in enumerate(expressions):
            results[position] = expression
        return self.run(results)[:count].tolist()
