"""y = x with some axes reversed. Rows move by DMA; the scalar unit reverses the last axis.

npusim run examples/tik/reverse.py --shape 4x6x64 -p axes=0,2
"""

import math
from collections.abc import Sequence
from typing import Any

from npusim import tik

PIECE = 4096


def reverse(
    x: dict[str, Any], y: dict[str, Any], axes: Sequence[int] = (0,), kernel_name: str = "reverse"
) -> tik.Tik:
    *outer, width = x["shape"]
    flipped = {axis % len(x["shape"]) for axis in axes}
    block = 256 // tik.get_bit_len(x["dtype"])
    rows = math.prod(outer)
    # A row that is no whole blocks spills into the next. One core stores them in order, so that
    # each overwrites the spill before it.
    cores = min(rows, int(tik.get_soc_spec("CORE_NUM"))) if width % block == 0 else 1

    kernel = tik.Tik()
    x_gm = kernel.Tensor(x["dtype"], x["shape"], tik.scope_gm, "x")
    y_gm = kernel.Tensor(x["dtype"], x["shape"], tik.scope_gm, "y")

    def move(to: Any, source: Any, first: Any, count: int) -> None:
        """Fills `count` elements from `first` on, of the row that starts at `to`."""
        blocks = math.ceil(count / block)
        piece = kernel.Tensor(x["dtype"], (blocks * block,), tik.scope_ubuf, "piece")
        is_flipped = len(outer) in flipped
        start = width - first - count if is_flipped else first
        kernel.data_move(piece, x_gm.flatten()[source + start], 0, 1, blocks, 0, 0)
        if is_flipped:
            with kernel.for_range(0, count // 2) as i:
                low = kernel.Scalar(x["dtype"], init_value=piece[i])
                piece[i] = piece[count - 1 - i]
                piece[count - 1 - i] = low
        kernel.data_move(y_gm.flatten()[to + first], piece, 0, 1, blocks, 0, 0)

    with (
        kernel.for_range(0, cores, block_num=cores) as core,
        kernel.for_range(core * rows // cores, (core + 1) * rows // cores, thread_num=2) as row,
    ):
        source: Any = 0
        for axis, size in enumerate(outer):
            index = row // math.prod(outer[axis + 1 :]) % size
            source = source * size + (size - 1 - index if axis in flipped else index)
        with kernel.for_range(0, width // PIECE) as piece:
            move(row * width, source * width, piece * PIECE, PIECE)
        if width % PIECE:
            move(row * width, source * width, width - width % PIECE, width % PIECE)
    return kernel.BuildCCE(kernel_name, inputs=[x_gm], outputs=[y_gm])
