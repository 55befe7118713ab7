"""Softmax over the last axis of a float16 tensor, one row to a block.

npusim run examples/tik/softmax.py --shape 8x1008
"""

import math
from typing import Any

from npusim import tik

BLOCK = 16
LANES = 128
LOWEST = -65504.0


def softmax(x: dict[str, Any], y: dict[str, Any], kernel_name: str = "softmax") -> tik.Tik:
    *outer, width = x["shape"]
    rows, repeats = math.prod(outer), math.ceil(width / LANES)
    if x["dtype"] != "float16" or width % BLOCK or repeats > 255:
        raise ValueError("rows must be float16, a multiple of 16 and at most 32,640 long")

    kernel = tik.Tik()
    x_gm = kernel.Tensor("float16", x["shape"], tik.scope_gm, "x")
    y_gm = kernel.Tensor("float16", x["shape"], tik.scope_gm, "y")
    with kernel.for_range(0, rows, block_num=rows) as index:
        row = kernel.Tensor("float16", (repeats * LANES,), tik.scope_ubuf, "row")
        work = kernel.Tensor("float16", (2 * 256,), tik.scope_ubuf, "work")
        result = kernel.Tensor("float16", (BLOCK,), tik.scope_ubuf, "result")
        # The lanes past the row's end neither win the maximum nor add to the sum.
        kernel.vec_dup(LANES, row[(repeats - 1) * LANES], LOWEST / 2, 1, 8)
        kernel.data_move(row, x_gm.flatten()[index * width], 0, 1, width // BLOCK, 0, 0)

        kernel.vec_reduce_max(LANES, result, row, work, repeats, 8)
        kernel.vec_muls(1, result, result, -1.0, 1, 8, 8)
        kernel.vec_adds(LANES, row, row, kernel.Scalar("float16", init_value=result), repeats, 8, 8)
        kernel.vec_exp(LANES, row, row, repeats, 8, 8)

        kernel.vec_reduce_add(LANES, result, row, work, repeats, 8)
        kernel.vec_rec(1, result, result, 1, 8, 8)
        kernel.vec_muls(LANES, row, row, kernel.Scalar("float16", init_value=result), repeats, 8, 8)
        kernel.data_move(y_gm.flatten()[index * width], row, 0, 1, width // BLOCK, 0, 0)
    return kernel.BuildCCE(kernel_name, inputs=[x_gm], outputs=[y_gm])
