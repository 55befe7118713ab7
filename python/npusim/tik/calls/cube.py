"""matmul, conv2d and fixpipe, which tile their work themselves.

Their matrices are strips of 16 or C0 columns: A is [K1, M, C0], B is [K1, N, C0] and the result
[N1, M, 16], with M and N rounded up to 16. Names that end in 1 count fractals.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from npusim.tik.calls.arithmetic import Arithmetic
from npusim.tik.calls.fractals import Fractals, Windows
from npusim.tik.calls.movement import bursts
from npusim.tik.calls.recorder import integers, type_of
from npusim.tik.calls.rules import count
from npusim.tik.ir import tensor as tensors
from npusim.tik.ir.expr import Integer, Operand, ceil_div, minimum
from npusim.tik.ir.source import TikError
from npusim.tik.ir.tensor import Tensor

_RESULT_TYPES = {"float16": "float32", "int8": "int32", "float32": "float32"}
# For each mode of quantize_params, its source and destination.
_QUANTIZATIONS = {"fp322fp16": ("float32", "float16"), "int322fp16": ("int32", "float16")}
_EXTEND_PARAMS = ("bias", "element-wise-add", "quantize_params", "relu")
_MOST_N1 = 16
# The chips that have this instruction also have a bias table, and a path from L0C to GM.
_SPLIT_CORES = "nd2nz"
# The rows of a strip that pass through UB at once, on a chip that has no path from L0C to GM.
_STAGED_ROWS = 128


class _Part(NamedTuple):
    first: Integer
    length: Integer


class Cube(Arithmetic, Fractals):
    # The size of L0A and of L0B.
    _operand_bytes: int

    def matmul(
        self,
        dst: Tensor,
        a: Tensor,
        b: Tensor,
        m: Integer,
        k: Integer,
        n: Integer,
        init_l1out: bool = True,
        bias: Tensor | None = None,
    ) -> None:
        """`a` is [k / C0, m, C0], `b` [k / C0, n, C0], and `dst` [n / 16, m, 16]."""
        m, k, n = count("m", m), count("k", k), count("n", n)
        self._check_operands(dst, a, b)
        m1, fractal = ceil_div(m, 16), a.per_fractal

        def load(left: Tensor, rows: _Part, depth: _Part) -> None:
            with self.for_range(0, rows.length) as row:
                index = depth.first * m1 + rows.first + row
                to = left.moved(row * depth.length * fractal)
                self._load_2d(to, a, index, depth.length, (1, m1))

        self._multiply(dst, a, b, (m, k, n), load, init_l1out, bias)

    def conv2d(
        self,
        dst: Tensor,
        feature_map: Tensor,
        weight: Tensor,
        fm_shape: Sequence[Integer],
        kernel_shape: Sequence[Integer],
        stride: Sequence[Integer],
        pad: Sequence[Integer],
        dilation: Sequence[Integer],
        pad_value: Operand = 0,
        init_l1out: bool = True,
        bias: Tensor | None = None,
    ) -> None:
        """The shapes are [C1, H, W, C0] and [C1, Kh, Kw, Cout, C0]."""
        if [len(each) for each in (fm_shape, kernel_shape, stride, pad, dilation)] != [
            4,
            5,
            2,
            4,
            2,
        ]:
            raise TikError(
                "fm_shape, kernel_shape, stride, pad, dilation take 4, 5, 2, 4, 2 numbers"
            )
        (c1, h, w, c0), (_, kh, kw, cout, _) = integers(*fm_shape), integers(*kernel_shape)
        self._check_operands(dst, feature_map, weight)
        fractal = feature_map.per_fractal
        if isinstance(c0, int) and 16 * c0 != fractal:
            raise TikError(f"npusim has conv2d of {weight.dtype} only for a C0 of {fractal // 16}")
        if isinstance(cout, int) and cout % 16:
            raise TikError(f"Cout must be a multiple of 16, not {cout}")
        windows = Windows((h, w), (kh, kw), stride, dilation, pad)
        width = windows.positions(1)
        m = count("m", windows.positions(0) * width)
        sliding = stride[1], stride[0], kw, kh, dilation[1], dilation[0]

        def load(left: Tensor, rows: _Part, depth: _Part) -> None:
            image = feature_map, pad, h, w
            with self._on_chips("load3d"):
                size = depth.length * c0, minimum(16 * rows.length, m - 16 * rows.first)
                origin = depth.first * c0, 16 * rows.first
                self.load3dv2(left, *image, c1 * c0, *size, *origin, *sliding, pad_value=pad_value)
            with self._on_chips("load3d", has_it=False), self.for_range(0, rows.length) as row:
                first = 16 * (rows.first + row)
                tap = depth.first // (kh * kw), depth.first % kw, depth.first // kw % kh
                corner = first % width * stride[1] - pad[0], first // width * stride[0] - pad[2]
                to = left.moved(row * depth.length * fractal)
                self.load3dv1(to, *image, *tap, *corner, *sliding, 1, 0, depth.length, 0, pad_value)

        self._multiply(
            dst, feature_map, weight, (m, c1 * kh * kw * c0, cout), load, init_l1out, bias
        )

    def fixpipe(
        self,
        dst: Tensor,
        src: Tensor,
        cburst_num: Integer,
        burst_len: Integer,
        dst_stride: Integer,
        src_stride: Integer,
        extend_params: Mapping[str, Any] | None = None,
    ) -> None:
        """Stores strips of `burst_len` source blocks. The gaps count blocks, and tiles of src."""
        bias, addend, quantization, relu = _extensions(dst, src, extend_params or {})
        strips, blocks = count("cburst_num", cburst_num), count("burst_len", burst_len)
        rows = blocks // _row_blocks(src)
        pitches = rows * _row_blocks(dst) + dst_stride, 16 * (ceil_div(rows, 16) + src_stride)
        scale = (quantization or {}).get("mode_param")
        with self._on_chips(_SPLIT_CORES):
            if bias is not None or addend is not None:
                message = "npusim lacks fixpipe's additions on this chip; give matmul the bias"
                self._emit("trap", "int64", ["unsupported", message])
            self._drain(dst, src, (rows, 16 * strips), pitches, scale, bool(relu))
        with self._on_chips(_SPLIT_CORES, has_it=False), self.for_range(0, strips) as strip:
            for part in self._parts(rows, _STAGED_ROWS):
                size, blocks = (part.length, 16), part.length * _row_blocks(dst)
                results = src.moved(16 * (strip * pitches[1] + part.first))
                staged = self._temporary(dst.dtype, (_STAGED_ROWS, 16))
                if bias is None:
                    self._drain(staged, results, size, (blocks, _STAGED_ROWS), scale, bool(relu))
                else:
                    self._drain_with_bias(
                        staged, results, part.length, bias.moved(16 * strip), scale
                    )
                if addend is not None:
                    other = self._temporary(dst.dtype, (_STAGED_ROWS, 16))
                    start = addend.moved(16 * (strip * rows + part.first))
                    self._copy("copy", other, start, bursts(1, blocks, 0, 0))
                    total = {"total": (16 * part.length,)}
                    self._emit(
                        "vadd", type_of(staged, addend), (staged, staged, other), dict(total)
                    )
                to = dst.moved(strip * pitches[0] * 16 // _row_blocks(dst) + 16 * part.first)
                self._copy("copy", to, staged, bursts(1, blocks, 0, 0))

    def _drain_with_bias(
        self, dst: Tensor, src: Tensor, rows: Integer, bias: Tensor, scale: Operand | None
    ) -> None:
        """The vector unit adds a strip's 16 biases, before any conversion."""
        sums = dst if dst.dtype == src.dtype else self._temporary(src.dtype, (_STAGED_ROWS, 16))
        row, step = self._temporary(type_of(src, bias), (16,)), _row_blocks(src)
        self._copy("copy", row, bias, bursts(1, step, 0, 0))
        self._drain(sums, src, (rows, 16), (rows * step, _STAGED_ROWS), None, False)
        self.vec_add(16, sums, sums, row, rows, step, step, 0)
        if sums is not dst:
            self._convert(dst, sums, "", {"total": (16 * rows,)}, scale)

    def _multiply(
        self,
        dst: Tensor,
        a: Tensor,
        b: Tensor,
        size: tuple[Integer, Integer, Integer],
        load_left: Callable[[Tensor, _Part, _Part], None],
        starts_afresh: bool,
        bias: Tensor | None,
    ) -> None:
        """Tiles of half of L0A and L0B, so that one pair loads while the other multiplies."""
        if bias is not None and not starts_afresh:
            raise TikError("a bias needs init_l1out=True")
        (m, k, n), fractal = size, a.per_fractal
        m1, k1, n1 = ceil_div(m, 16), ceil_div(k, fractal // 16), ceil_div(n, 16)
        room = self._operand_bytes // 2 // self.trace.units.fractal
        tile_m1 = minimum(m1, room)
        # mmad packs its result, so a tile with only some of the rows is one strip wide.
        tile_n1 = minimum(n1, 1 + (m1 <= room) * (_MOST_N1 - 1))
        tile_k1 = minimum(room // tile_m1, room // tile_n1)
        for columns in self._parts(n1, tile_n1):
            table = None if bias is None else self._bias_table(bias, columns)
            for rows in self._parts(m1, tile_m1):
                results = dst.moved((columns.first * m1 + rows.first) * 256)
                for half, depth in self._alternating_parts(k1, tile_k1):
                    left, right = (
                        self.Tensor(
                            a.dtype,
                            (room * fractal,),
                            scope,
                            name,
                            start_addr=half * room * self.trace.units.fractal,
                        )
                        for scope, name in (
                            (tensors.SCOPE_L0A, "left"),
                            (tensors.SCOPE_L0B, "right"),
                        )
                    )
                    with self._scope(synchronised=False):
                        load_left(left, rows, depth)
                        with self.for_range(0, depth.length) as strip:
                            to = right.moved(strip * columns.length * fractal)
                            index = (depth.first + strip) * n1 + columns.first
                            self._load_2d(to, b, index, columns.length, (1, 1))
                    height = minimum(16 * rows.length, m - 16 * rows.first)
                    tile = (
                        # An m of 1 would read A as a vector.
                        height + (height == 1),
                        minimum(depth.length * (fractal // 16), k - depth.first * (fractal // 16)),
                        minimum(16 * columns.length, n - 16 * columns.first),
                    )
                    accumulates = depth.first > 0 if starts_afresh else 1
                    if table is None:
                        self.mmad(results, left, right, *tile, accumulates)
                        continue
                    with self._if(accumulates):
                        self.mmad(results, left, right, *tile, 1)
                    with self.else_scope(), self._on_chips(_SPLIT_CORES):
                        self.mmad(results, left, right, *tile, 0, bias_tensor=table)

    def _check_operands(self, dst: Tensor, a: Tensor, b: Tensor) -> None:
        if not self._operand_bytes:
            raise TikError("npusim has no model of this chip's cube unit")
        if type_of(a, b) == type_of(dst) == "float16":
            self._require("half_sums")
        elif _RESULT_TYPES.get(a.dtype) != dst.dtype:
            pairs = ", ".join(f"{source} to {result}" for source, result in _RESULT_TYPES.items())
            raise TikError(f"the cube unit multiplies {pairs}; not {a.dtype} to {dst.dtype}")
        if {a.scope, b.scope} != {tensors.SCOPE_L1} or dst.scope != tensors.SCOPE_L1OUT:
            raise TikError("the operands must be in scope_cbuf, and the result in scope_cbuf_out")

    def _bias_table(self, bias: Tensor, columns: _Part) -> Tensor:
        self._require("bias_table")
        with self._on_chips(_SPLIT_CORES):
            table = self.Tensor(bias.dtype, (16 * _MOST_N1,), tensors.SCOPE_BIAS, "bias")
            operands, groups = (
                (table, bias.moved(16 * columns.first)),
                bursts(1, columns.length, 0, 0),
            )
            self._emit("load_bias", bias.dtype, operands, groups, bias.dtype)
        return table

    def _parts(self, total: Integer, most: Integer) -> Iterator[_Part]:
        """Traces the body of a Python loop once, as that of a loop over parts of `total`."""
        if isinstance(total, int) and isinstance(most, int) and total <= most:
            with self._scope():
                yield _Part(0, total)
        else:
            with self.for_range(0, ceil_div(total, most)) as index:
                yield _Part(index * most, minimum(most, total - index * most))

    def _alternating_parts(self, total: Integer, most: Integer) -> Iterator[tuple[int, _Part]]:
        """As _parts, but traces the body for each of the two halves that the parts take in turn."""
        for pair in self._parts(total, 2 * most):
            for half in (0, 1):
                rest = pair.length - half * most
                if not isinstance(rest, int) or rest > 0:
                    with self._if(rest > 0):
                        yield half, _Part(pair.first + half * most, minimum(rest, most))


def _row_blocks(tensor: Tensor) -> int:
    return 16 // tensor.per_block


def _extensions(dst: Tensor, src: Tensor, given: Mapping[str, Any]) -> list[Any]:
    """The values of fixpipe's extend_params, in the order of _EXTEND_PARAMS."""
    if unknown := given.keys() - _EXTEND_PARAMS:
        raise TikError(f"extend_params has {', '.join(_EXTEND_PARAMS)}; not {unknown.pop()!r}")
    bias, addend, quantization, relu = values = [given.get(key) for key in _EXTEND_PARAMS]
    types = _QUANTIZATIONS.get(quantization.get("mode")) if quantization else (type_of(src),) * 2
    if types != (type_of(src), type_of(dst)):
        modes = " or ".join(_QUANTIZATIONS)
        raise TikError(
            f"fixpipe from {src.dtype} to {dst.dtype} has the wrong mode; it takes none, {modes}"
        )
    if (dst.scope, src.scope) != (tensors.SCOPE_GM, tensors.SCOPE_L1OUT):
        raise TikError("fixpipe moves from scope_cbuf_out to scope_gm")
    if relu and (bias is not None or addend is not None):
        raise TikError("fixpipe takes relu or an addition, not both")
    return values
