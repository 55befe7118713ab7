"""The layers that examples/tik lacks, for the 910B. A float32 row has 512 or 1,024 elements."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from npusim import tik

LANES = 64
CORES = 32
KEPT = 8
Spec = dict[str, Any]


class Rows:
    """A kernel from x and other inputs to y, whose rows are dealt to the cores."""

    def __init__(self, x: Spec, y_width: int, **others: Spec) -> None:
        self.kernel = tik.Tik()
        self.rows, self.width = x["shape"]
        self.inputs = [
            self.kernel.Tensor(spec["dtype"], spec["shape"], tik.scope_gm, name)
            for name, spec in {"x": x, **others}.items()
        ]
        self.y = self.kernel.Tensor("float32", (self.rows, y_width), tik.scope_gm, "y")

    @contextmanager
    def each(self) -> Iterator[Any]:
        share = self.rows // CORES
        with (
            self.kernel.for_range(0, CORES, block_num=CORES) as core,
            self.kernel.for_range(0, share) as row,
        ):
            yield core * share + row

    def local(self, name: str, count: int, dtype: str = "float32") -> Any:
        return self.kernel.Tensor(dtype, (count,), tik.scope_ubuf, name)

    def load(self, name: str, source: Any) -> Any:
        tile = self.local(name, self.width)
        self.kernel.data_move(tile, source, 0, 1, self.width // 8, 0, 0)
        return tile

    def store(self, row: Any, tile: Any) -> None:
        self.kernel.data_move(self.y[row, 0], tile, 0, 1, self.y.shape[1] // 8, 0, 0)

    def build(self, name: str) -> tik.Tik:
        return self.kernel.BuildCCE(name, inputs=self.inputs, outputs=[self.y])


def rms_norm(x: Spec, gamma: Spec, y: Spec, epsilon: float) -> tik.Tik:
    layer = Rows(x, x["shape"][1], gamma=gamma)
    kernel, repeats = layer.kernel, layer.width // LANES
    with layer.each() as row:
        tile = layer.load("tile", layer.inputs[0][row, 0])
        weights = layer.load("weights", layer.inputs[1])
        squares, work = layer.local("squares", layer.width), layer.local("work", LANES)
        mean = layer.local("mean", 8)
        kernel.vec_mul(LANES, squares, tile, tile, repeats, 8, 8, 8)
        kernel.vec_reduce_add(LANES, mean, squares, work, repeats, 8)
        kernel.vec_muls(1, mean, mean, 1 / layer.width, 1, 8, 8)
        kernel.vec_adds(1, mean, mean, epsilon, 1, 8, 8)
        kernel.vsqrt(1, mean, mean, 1, 1, 1, 8, 8)
        root = kernel.Scalar("float32", init_value=mean)
        kernel.vec_muls(LANES, tile, tile, 1.0 / root, repeats, 8, 8)
        kernel.vec_mul(LANES, tile, tile, weights, repeats, 8, 8, 8)
        layer.store(row, tile)
    return layer.build("rms_norm")


def rotary(x: Spec, w: Spec, y: Spec) -> tik.Tik:
    layer = Rows(x, x["shape"][1], w=w)
    kernel, half = layer.kernel, layer.width // 2
    over_half = (half // LANES, 8, 8, 8)
    with layer.each() as row:
        tile = layer.load("tile", layer.inputs[0][row, 0])
        angles = layer.load("angles", layer.inputs[1][row, 0])
        out, turned = layer.local("out", layer.width), layer.local("turned", half)
        for at, combine in ((0, kernel.vec_sub), (half, kernel.vec_add)):
            kernel.vec_mul(LANES, out[at], tile[at], angles, *over_half)
            kernel.vec_mul(LANES, turned, tile[half - at], angles[half], *over_half)
            combine(LANES, out[at], out[at], turned, *over_half)
        layer.store(row, out)
    return layer.build("rotary")


def top_k(x: Spec, y: Spec) -> tik.Tik:
    layer = Rows(x, KEPT)
    kernel, lists = layer.kernel, layer.width // 32
    with layer.each() as row:
        tile = layer.load("tile", layer.inputs[0][row, 0])
        records, merged = (layer.local(name, 2 * layer.width) for name in ("records", "merged"))
        # Only the scores are kept, so any indices will do.
        kernel.vsort32(records, tile, tile.reinterpret_cast_to("uint32"), lists)
        while lists > 1:
            ways, length = min(lists, 4), layer.width // lists
            lists //= ways
            sources = tuple(records[2 * length * way] for way in range(ways))
            kernel.vmrgsort(merged, sources, (length,) * ways, False, lists)
            records, merged = merged, records
        kernel.vreducev2(2 * KEPT, tile, records, 1, 1, 1, 8, 0, mask_mode="counter")
        layer.store(row, tile)
    return layer.build("top_k")


def gather(x: Spec, index: Spec, y: Spec) -> tik.Tik:
    layer = Rows(x, x["shape"][1], index=index)
    with layer.each() as row:
        chosen = layer.kernel.Scalar("int32", init_value=layer.inputs[1][row])
        layer.store(row, layer.load("tile", layer.inputs[0][chosen, 0]))
    return layer.build("gather")
