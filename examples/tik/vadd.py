"""z = x + y, on all cores and with double buffering, for a static or a dynamic shape.

npusim run examples/tik/vadd.py --entry vadd_static --shape 100003
npusim run examples/tik/vadd.py --entry vadd_dynamic --shape 100003 -p n=100003
"""

import math
from typing import Any

from npusim import tik


def vadd_static(
    x: dict[str, Any], y: dict[str, Any], z: dict[str, Any], kernel_name: str = "vadd_static"
) -> tik.Tik:
    """One program for this shape."""
    kernel = tik.Tik()
    x_gm, y_gm, z_gm = (kernel.Tensor(x["dtype"], x["shape"], tik.scope_gm, name) for name in "xyz")
    _add(kernel, z_gm.flatten(), x_gm.flatten(), y_gm.flatten(), math.prod(x["shape"]))
    return kernel.BuildCCE(kernel_name, inputs=[x_gm, y_gm], outputs=[z_gm])


def vadd_dynamic(
    x: dict[str, Any], y: dict[str, Any], z: dict[str, Any], kernel_name: str = "vadd_dynamic"
) -> tik.Tik:
    """One program for every shape: the element count is the launch argument `n`."""
    kernel = tik.Tik()
    n = kernel.InputScalar("int32", "n")
    x_gm, y_gm, z_gm = (kernel.Tensor(x["dtype"], (n,), tik.scope_gm, name) for name in "xyz")
    _add(kernel, z_gm, x_gm, y_gm, n)
    return kernel.BuildCCE(kernel_name, inputs=[x_gm, y_gm], outputs=[z_gm], flowtable=[n])


def _add(kernel: tik.Tik, z: tik.Tensor, x: tik.Tensor, y: tik.Tensor, n: Any) -> None:
    block = 256 // tik.get_bit_len(x.dtype)
    lanes = 8 * block
    tile = 96 * lanes
    cores = int(tik.get_soc_spec("CORE_NUM"))
    # Shares are whole blocks, so no two cores store the same one. The last block of all ends in
    # the padding behind each tensor.
    share = _ceil_div(_ceil_div(n, cores), block) * block
    with kernel.for_range(0, cores, block_num=cores) as core:
        count = kernel.Scalar("int64")
        kernel.scalar_min(count, n - core * share, share)
        with kernel.for_range(0, _ceil_div(count, tile), thread_num=2) as index:
            a = kernel.Tensor(x.dtype, (tile,), tik.scope_ubuf, "a")
            b = kernel.Tensor(x.dtype, (tile,), tik.scope_ubuf, "b")
            start = core * share + index * tile
            length = kernel.Scalar("int64")
            kernel.scalar_min(length, count - index * tile, tile)
            kernel.data_move(a, x[start], 0, 1, _ceil_div(length, block), 0, 0)
            kernel.data_move(b, y[start], 0, 1, _ceil_div(length, block), 0, 0)
            kernel.vec_add(lanes, a, a, b, _ceil_div(length, lanes), 8, 8, 8)
            kernel.data_move(z[start], a, 0, 1, _ceil_div(length, block), 0, 0)


def _ceil_div(value: Any, divisor: int) -> Any:
    return (value + divisor - 1) // divisor
