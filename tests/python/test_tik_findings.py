"""The usual mistakes of a tiled TIK kernel, and habits of real kernels that are none."""

import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from tik_bench import Bench, line_of, random

import npusim
from npusim import tik

TILE = 64


def copy(x, y, mistake=""):
    """Two cores copy half each, a tile at a time."""
    kernel = tik.Tik()
    share = x["shape"][0] // 2
    source, result = (kernel.Tensor("float16", x["shape"], tik.scope_gm, name) for name in "xy")
    with kernel.for_range(0, 2, block_num=2) as core:
        tile = kernel.Tensor("float16", (TILE,), tik.scope_ubuf, "tile")
        for first in range(0, share, TILE):
            start = first if mistake == "offset" else core * share + first
            blocks = -(-min(TILE, share - first) // 16)
            kernel.data_move(tile, source[start], 0, 1, blocks, 0, 0)
            lanes = tile[8] if mistake == "alignment" else tile
            repeats = 256 if mistake == "repeats" else 1
            kernel.vec_abs(min(32, share), lanes, lanes, repeats, 2, 2)  # computes
            kernel.data_move(result[start], tile, 0, 1, blocks, 0, 0)  # stores
    return kernel.BuildCCE("copy", [source], [result])


@pytest.mark.parametrize(
    ("count", "mistake", "kind", "marker"),
    [
        (256, "offset", "unwritten-output", "stores"),
        (257, "", "unwritten-output", "stores"),
        (200, "", "core-overlap", "stores"),
        (256, "alignment", "misaligned", "computes"),
        (256, "repeats", "operand-range", "computes"),
    ],
)
def test_each_mistake_is_found_at_its_line(count, mistake, kind, marker):
    with pytest.raises(npusim.KernelFault) as caught:
        npusim.run(copy, shape=count, mistake=mistake, strict=True)
    finding = caught.value.findings[0]
    assert (finding.kind, finding.file, finding.line) == (kind, __file__, line_of(marker))


def test_the_same_kernel_is_silent_where_it_is_right():
    assert npusim.run(copy, shape=256).findings == []


def test_start_debug_warns_at_the_line():
    with pytest.warns(RuntimeWarning, match="unwritten-output") as caught:
        copy({"shape": (33,)}, None).tikdb.start_debug(
            {"x": random("float16", 33)}, allow=["unwritten-output:y"]
        )
    assert caught[0].filename == __file__


def test_cores_may_load_what_another_stores_if_they_never_use_it():
    """Each loads the output's first block and a scratch input, then overwrites both."""
    kernel = tik.Tik()
    scratch = kernel.Tensor("int32", (8,), tik.scope_gm, "scratch")
    y = kernel.Tensor("int32", (2, 8), tik.scope_gm, "y")
    with kernel.for_range(0, 2, block_num=2) as core:
        for source, to in ((y, y[core, :]), (scratch, scratch)):
            row = kernel.Tensor("int32", (8,), tik.scope_ubuf, "row")
            kernel.data_move(row, source, 0, 1, 1, 0, 0)
            kernel.vec_dup(8, row, core + 5, 1, 8)
            kernel.data_move(to, row, 0, 1, 1, 0, 0)
    result = npusim.run(kernel.BuildCCE("k", [scratch], [y]), {"scratch": np.zeros(8, "int32")})
    assert result.findings == []
    assert_array_equal(result.outputs["y"], [[5] * 8, [6] * 8])


@pytest.mark.parametrize(
    "call",
    [
        lambda k, f, i: k.vec_conv(64, "round", i, f, 1, 8, 8),
        lambda k, f, i: k.vec_sel(64, 2, f, i.reinterpret_cast_to("uint32"), f, f, 1),
        lambda k, f, i: k.vector_dup(64, f, 0, 1, 1, 0, stride_unit=1),
    ],
)
def test_a_form_that_the_chip_lacks_is_unsupported_there(call):
    bench = Bench("ascend310p")
    floats = bench.zeros("float32", 64)
    call(bench.kernel, floats, bench.zeros("int32", 64))
    bench.run(floats)
    with pytest.raises(npusim.KernelFault, match="ascend310 lacks") as caught:
        npusim.run(bench.kernel, bench.inputs, chip="ascend310")
    finding = caught.value.findings[0]
    assert (finding.kind, finding.line) == ("unsupported", call.__code__.co_firstlineno)


def test_a_call_in_a_helper_names_the_calls_that_led_to_it():
    def clear(kernel, tensor):
        kernel.h_duplicate(tensor.moved(16), 0.0)  # in the helper

    def prepare(kernel):
        clear(kernel, kernel.Tensor("float16", (16,), tik.scope_ubuf, "tile"))  # between

    bench = Bench()
    prepare(bench.kernel)  # in the entry
    with pytest.raises(npusim.KernelFault) as caught:
        bench.run()
    lines = [line_of("in the helper"), line_of("between"), line_of("in the entry")]
    assert caught.value.result.data["findings"][0]["stack"] == [
        {"file": __file__, "line": line} for line in lines
    ]


def for_any_shape(x, y):
    kernel = tik.Tik()
    source, result = (kernel.Tensor("float16", (2**31 - 1,), tik.scope_gm, name) for name in "xy")
    tiles = kernel.InputScalar("int32", "tiles")
    tile = kernel.Tensor("float16", (TILE,), tik.scope_ubuf, "tile")
    with kernel.for_range(0, tiles) as index:
        kernel.data_move(tile, source[index * TILE], 0, 1, TILE // 16, 0, 0)
        kernel.data_move(result[index * TILE], tile, 0, 1, TILE // 16, 0, 0)
    return kernel.BuildCCE("for_any_shape", [source], [result], flowtable=[tiles])


def test_a_tensor_for_any_shape_ends_where_its_data_does():
    assert npusim.run(for_any_shape, shape=2 * TILE, tiles=2).findings == []
    with pytest.raises(npusim.KernelFault) as caught:
        npusim.run(for_any_shape, shape=2 * TILE, tiles=3)
    assert [finding.kind for finding in caught.value.findings] == ["out-of-bounds"] * 2


def test_a_padded_output_can_be_allowed():
    with pytest.raises(npusim.KernelFault, match="unwritten-output:y"):
        npusim.run(copy, shape=257)
    (finding,) = npusim.run(copy, shape=257, allow="unwritten-output:y").findings
    assert finding.severity == "warning"


def test_scalar_accesses_to_global_memory_see_dma_and_are_seen_by_it():
    kernel = tik.Tik(tik.Dprofile("ascend910b"))
    result = kernel.Tensor("int32", (16,), tik.scope_gm, "y")
    tile = kernel.Tensor("int32", (8,), tik.scope_ubuf, "tile")
    with kernel.for_range(0, 8) as index:
        result[index].set_as(index)
    kernel.data_move(tile, result, 0, 1, 1, 0, 0)
    kernel.data_move(result[8], tile, 0, 1, 1, 0, 0)
    result[0].set_as(kernel.Scalar("int32", init_value=result[15]))
    run = npusim.run(kernel.BuildCCE("round_trip", [], [result]), chip="ascend910b")
    assert run.findings == []
    assert run.outputs["y"].tolist() == [7, *range(1, 8), *range(8)]


@pytest.mark.parametrize("declared", [False, True])
def test_tensors_share_data_only_if_declared_to(declared):
    kernel = tik.Tik()
    result = kernel.Tensor("int32", (8,), tik.scope_gm, "y")
    first = kernel.Tensor("int32", (8,), tik.scope_ubuf, "first", start_addr=64)
    place = {"reuse_list": [first]} if declared else {"start_addr": 64}
    second = kernel.Tensor("int32", (8,), tik.scope_ubuf, "second", **place)
    kernel.vec_dup(8, second, 1, 1, 8)
    kernel.data_move(result, first, 0, 1, 1, 0, 0)
    run = npusim.run(kernel.BuildCCE("shared", [], [result]), allow="buffer-overlap")
    assert [finding.kind for finding in run.findings] == ([] if declared else ["buffer-overlap"])


def test_hints_name_tik_s_calls_and_parameters():
    bench = Bench()
    kernel, tile = bench.kernel, bench.zeros("float16", 128)
    x = bench.gm(random("float16", 128))
    with kernel.new_stmt_scope(disable_sync=True):
        kernel.data_move(tile, x, 0, 1, 8, 0, 0)
        kernel.vec_abs(128, tile, tile, 1, 8, 8)
    kernel.vec_dup(128, tile, 0, 256, 0)
    with pytest.raises(npusim.KernelFault) as caught:
        bench.run(tile)
    race, too_many = caught.value.findings
    assert '`set_flag("PIPE_MTE2", "PIPE_V", ID)`' in race.hint
    assert too_many.message.startswith("`repeat_times` of vec_dup is 256")
    assert re.match("vec_abs on v reads .* while data_move at ", race.message)
