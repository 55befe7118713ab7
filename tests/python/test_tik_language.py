"""Scalars, views, control flow, and what the compiler does unasked."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from tik_bench import Bench, line_of, random

import npusim
from npusim import tik


def test_integer_division_is_c_division():
    bench = Bench()
    n = bench.kernel.Scalar("int32", init_value=-7)
    assert bench.values("int32", n // 2, n / 2, n % 4, 20 // n, 20 % n) == [-3, -3, -3, -2, 6]


def test_operators():
    bench = Bench()
    n = bench.kernel.Scalar("int32", init_value=12)
    cases = [3 - n, -n, n << 2, n >> 2, n & 6, n | 1, n ^ 5, ~n, np.int64(2) * n, n > 3, n <= 3]
    assert bench.values("int64", *cases) == [-9, -12, 48, 3, 4, 13, 9, -13, 24, 1, 0]


def test_promotion():
    bench = Bench()
    kernel = bench.kernel
    signed, unsigned = kernel.Scalar("int32", init_value=-1), kernel.Scalar("uint32", init_value=1)
    real = kernel.Scalar("float32", init_value=7.5)
    cases = [signed < unsigned, signed * 0.5, signed * 2.0 // 4, real // 2, real.astype("int32")]
    cases += [signed * 2**40, real.reinterpret_cast_to("int32") >> 23]
    assert bench.values("float32", *cases) == [0, -0.5, 0, 3.75, 7, -(2**40), 129]


def test_an_expression_reads_its_scalars_where_it_is_used():
    bench = Bench()
    n = bench.kernel.Scalar("int32", init_value=1)
    doubled = n * 2
    n.set_as(21)
    assert bench.values("int32", doubled) == [42]


def test_a_long_chain_of_additions_stays_shallow():
    bench = Bench()
    offset = bench.kernel.Scalar("int32", init_value=1)
    for _ in range(5000):
        offset += 2
    assert bench.values("int32", offset) == [10001]


def test_all_and_any_skip_what_they_need_not_read():
    bench = Bench()
    zero, unset = bench.kernel.Scalar("int32", init_value=0), bench.kernel.Scalar("int32")
    cases = [tik.all(zero != 0, 8 // zero > 1), tik.any(zero == 0, unset), tik.negate(zero)]
    assert bench.values("int32", *cases, tik.all(True, zero + 4), ~(zero == 0)) == [0, 1, 1, 1, 0]


def test_scalar_functions():
    bench = Bench()
    kernel = bench.kernel
    n, bits = kernel.Scalar(init_value=-17), kernel.Scalar("uint64", init_value=0xF0)
    results = [kernel.Scalar() for _ in range(7)]
    kernel.scalar_min(results[0], n, 3)
    kernel.scalar_max(results[1], n, 3)
    kernel.scalar_abs(results[2], n)
    kernel.scalar_sqrt(results[3], results[2])
    kernel.scalar_countbit0(results[4], bits)
    kernel.scalar_countbit1(results[5], bits)
    kernel.scalar_countleading0(results[6], bits)
    assert bench.values("int64", *results) == [-17, 3, 17, 4, 60, 4, 56]


def test_scalar_arrays_take_constant_and_run_time_indices():
    bench = Bench()
    kernel = bench.kernel
    fixed = kernel.ScalarArray("int32", 3, init_value=[4, 5, 6])
    indexed = kernel.ScalarArray("int32", 4, init_value=1)
    with kernel.for_range(1, 4) as i:
        indexed[i].set_as(indexed[i - 1] * fixed[-1])
    assert bench.values("int32", *indexed, fixed[0]) == [1, 6, 36, 216, 4]


def test_views():
    x = np.arange(96, dtype="int32").reshape(4, 3, 8)
    bench = Bench()
    tensor = bench.ub(x)
    i = bench.kernel.Scalar("int32", init_value=2)
    part = tensor[1:, 1:3, -4:]
    assert (part.shape, part.offset, tensor[i : i + 2, 0, ::2].shape) == ([3, 2, 4], 36, [2, 1, 4])
    cases = [part[i, 1, -1], tensor[i, i, i], tensor[50], tensor.reshape((12, 8))[7, 1]]
    # A flat index counts from the start of the storage, also on a view.
    cases += [tensor[1:, :, :][5], tensor.flatten()[10:][i]]
    assert bench.values("int32", *cases) == [x[3, 2, 7], x[2, 2, 2], 50, 57, 5, 12]


def test_reinterpretation():
    x = np.arange(32, dtype="uint16")
    bench = Bench()
    tensor = bench.ub(x)
    narrow, wide = tensor.reinterpret_cast_to("uint8"), tensor[4:].reinterpret_cast_to("uint32")
    assert (narrow.shape, wide.shape) == ([32, 2], [14])
    assert bench.values("int64", narrow[6], narrow[5, 0], wide[1]) == [3, 5, 6 + (7 << 16)]


def test_branches_and_comparisons_of_elements():
    x = np.array([5, -3, 0, 9, 2, 7, 100, 1], "int32")
    bench = Bench()
    kernel, source, kinds = bench.kernel, bench.ub(x), bench.zeros("int32", 8)
    with kernel.for_range(0, 8) as i:
        with kernel.if_scope(source[i] == 0):
            kernel.tik_continue()
        with kernel.if_scope(source[i] < 0):
            kinds[i] = 1
        with kernel.elif_scope(source[i] <= source[0]):
            kinds[i] = 2
        with kernel.elif_scope(source[i] > 50):
            kernel.tik_break()
        with kernel.else_scope():
            kinds[i].set_as(3)
    assert bench.run(kinds).tolist() == [2, 1, 0, 3, 2, 3, 0, 0]


def copy_rows(rows, block_num=1, thread_num=1, elements=4096):
    """y = 2 * x, a row for each trip. With block_num "n" the count is a launch argument."""
    kernel = tik.Tik()
    x, y = (kernel.Tensor("float16", (rows, elements), tik.scope_gm, name) for name in "xy")
    arguments = [kernel.InputScalar("int32", "n")] if block_num == "n" else []
    count, block_num = (arguments[0], arguments[0]) if arguments else (rows, block_num)
    with kernel.for_range(0, count, block_num=block_num, thread_num=thread_num) as i:
        row = kernel.Tensor("float16", (elements,), tik.scope_ubuf, "row")  # declares the row
        kernel.data_move(row, x[i, 0], 0, 1, elements // 16, 0, 0)
        kernel.h_mul(row, row, 2.0)
        kernel.data_move(y[i, 0], row, 0, 1, elements // 16, 0, 0)
    return kernel.BuildCCE("double", [x], [y], flowtable=arguments)


def doubled(kernel, rows, elements=4096, **options):
    x = random("float16", (rows, elements))
    result = npusim.run(kernel, {"x": x}, **options)
    assert result.findings == []
    assert_array_equal(result.outputs["y"], 2 * x)
    return result


def test_more_blocks_than_cores():
    assert len(doubled(copy_rows(7, block_num=7), 7).data["cores"]) == 2


def test_block_num_may_be_a_launch_argument():
    assert len(doubled(copy_rows(7, block_num="n"), 7, n=7).data["cores"]) == 2


@pytest.mark.parametrize("threads", [2, 3, 4])
def test_thread_num_overlaps_the_pipes(threads):
    single = doubled(copy_rows(13), 13).cycles
    assert doubled(copy_rows(13, thread_num=threads), 13).cycles < 0.9 * single


def test_a_kernel_may_fill_ub_but_not_pass_it():
    full = tik.get_soc_spec("UB_SIZE") // 2
    doubled(copy_rows(2, elements=full), 2, full)
    with pytest.raises(npusim.KernelFault) as caught:
        doubled(copy_rows(2, thread_num=2, elements=full), 2, full)
    finding = caught.value.findings[0]
    assert (finding.kind, finding.line) == ("memory-overflow", line_of("declares the row"))


def test_a_kernel_is_lowered_afresh_for_another_chip_also_after_pickling():
    kernel = copy_rows(8, block_num=8)
    assert doubled(kernel, 8).data["chip"] == "ascend310"
    other = doubled(pickle.loads(pickle.dumps(kernel)), 8, chip="ascend910b").data
    assert (other["chip"], len(other["cores"])) == ("ascend910b", 8)


def test_what_a_chip_lacks_is_found_for_that_chip_alone():
    bench = Bench("ascend910a")
    tensor = bench.ub(np.full(64, 4, "float32"))
    bench.kernel.vdiv(64, tensor, tensor, tensor, 1, 1, 1, 1, 8, 8, 8)  # divides
    assert_array_equal(bench.run(tensor), np.ones(64))
    with pytest.raises(npusim.KernelFault) as caught:
        npusim.run(bench.kernel, bench.inputs, chip="ascend310")
    (finding,) = caught.value.findings
    assert (finding.kind, finding.file, finding.line) == (
        "unsupported",
        __file__,
        line_of("divides"),
    )


def test_sibling_scopes_share_ub_and_sizes_may_be_run_time_values():
    bench = Bench("ascend310")
    kernel, result = bench.kernel, bench.zeros("int32", 8)
    size = kernel.Scalar("int32", init_value=kernel.get_available_buffer_size() // 4)
    for position in range(2):
        with kernel.new_stmt_scope():
            large = kernel.Tensor("int32", (size,), tik.scope_ubuf, "large")
            large[size - 1] = position + 1
            result[position] = large[size - 1]
    assert bench.run(result)[:2].tolist() == [1, 2]


@pytest.mark.parametrize("ordering", ["none", "flag", "barrier"])
def test_disable_sync_leaves_the_ordering_to_the_kernel(ordering):
    bench = Bench()
    kernel, tensor = bench.kernel, bench.zeros("float32", 64)
    source = bench.gm(np.full(64, -2, "float32"))
    with kernel.new_stmt_scope(disable_sync=True):
        kernel.data_move(tensor, source, 0, 1, 8, 0, 0)
        if ordering == "flag":
            kernel.set_flag("PIPE_MTE2", "PIPE_V", 0)
            kernel.wait_flag("PIPE_MTE2", "PIPE_V", 0)
        elif ordering == "barrier":
            kernel.pipe_barrier("PIPE_ALL")
        kernel.vec_abs(64, tensor, tensor, 1, 8, 8)
    if ordering == "none":
        with pytest.raises(npusim.KernelFault, match="race"):
            bench.run(tensor)
    else:
        assert_array_equal(bench.run(tensor), np.full(64, 2))


def test_blocks_exchange_data_through_a_workspace_and_a_barrier():
    kernel = tik.Tik()
    start = kernel.Tensor("int32", (2, 8), tik.scope_gm, "start", init_value=[[3] * 8, [4] * 8])
    shared = kernel.Tensor("int32", (2, 8), tik.scope_gm, "shared", is_workspace=True)
    sync = kernel.Tensor("int64", (8,), tik.scope_gm, "sync", is_workspace=True, is_atomic_add=True)
    y = kernel.Tensor("int32", (2, 8), tik.scope_gm, "y")
    with kernel.for_range(0, 2, block_num=2) as block:
        row = kernel.Tensor("int32", (8,), tik.scope_ubuf, "row")
        kernel.data_move(row, start[block, :], 0, 1, 1, 0, 0)
        kernel.data_move(shared[block, :], row, 0, 1, 1, 0, 0)
        kernel.block_barrier(sync)
        kernel.data_move(row, shared[1 - block, :], 0, 1, 1, 0, 0)
        kernel.data_move(y[block, :], row, 0, 1, 1, 0, 0)
        kernel.tik_return()
        kernel.data_move(y[block + 9, :], row, 0, 1, 1, 0, 0)
    (result,) = kernel.BuildCCE("swap", [], [y]).tikdb.start_debug({})
    assert result[:, 0].tolist() == [4, 3]


@pytest.mark.parametrize("declared", [1024, 2**29, 2**63 - 1])
def test_tensors_may_be_declared_far_larger_than_their_data(declared):
    kernel = tik.Tik()
    x, y = (kernel.Tensor("float16", (declared,), tik.scope_gm, name) for name in "xy")
    tiling = kernel.Tensor("int64", (4,), tik.scope_gm, "tiling")
    values = kernel.Tensor("int64", (4,), tik.scope_ubuf, "values")
    kernel.data_move(values, tiling, 0, 1, 1, 0, 0)
    blocks = kernel.Scalar(init_value=values[0])
    data = kernel.Tensor("float16", (blocks * 16,), tik.scope_ubuf, "data")
    kernel.data_move(data, x, 0, 1, blocks, 0, 0)
    kernel.data_move(y, data, 0, 1, blocks, 0, 0)
    kernel.BuildCCE("copy", x, y, flowtable=[tiling])
    feed = {"x": random("float16", (3, 16)), "tiling": np.array([3, 0, 0, 0])}
    assert_array_equal(kernel.tikdb.start_debug(feed, interactive=False)[0], feed["x"])
    assert npusim.run(kernel, feed, outputs={"y": (2, 24)}).outputs["y"].shape == (2, 24)


def test_printf(capsys):
    bench = Bench()
    tensor = bench.ub(np.arange(8, dtype="float32"))
    n = bench.kernel.Scalar("int32", init_value=-4)
    bench.kernel.printf("%d%% of %.1f\n", n, tensor[1:3])
    bench.run(tensor)
    assert capsys.readouterr().out == "-4% of 1.0 2.0 \n"


def test_a_tensor_cannot_outlive_its_scope():
    bench = Bench()
    with bench.kernel.new_stmt_scope():
        tensor = bench.kernel.Tensor("int32", (64,), tik.scope_ubuf, "gone")
    bench.kernel.vec_dup(64, tensor, 0, 1, 8)  # too late
    with pytest.raises(npusim.InputError, match=f":{line_of('too late')}: gone is used outside"):
        bench.run()


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda k: k.load_smask(), "lacks the TIK call load_smask"),
        (lambda k: k.vec_ad(), "did you mean 'vec_add'"),
        (lambda k: bool(k.Scalar() > 0), "use if_scope"),
        (lambda k: k.else_scope().__enter__(), "must directly follow"),
        (lambda k: k.tik_break(), "belong in a for_range"),
        (lambda k: k.for_range(1, 4, block_num=4), "from 0 to block_num"),
        (lambda k: k.for_range(0, 4, block_num=4, thread_num=2), "not both"),
        (lambda k: k.Tensor("half16", (1,), tik.scope_gm, "t"), "unknown dtype"),
        (lambda k: k.Tensor("int8", (0,), tik.scope_gm, "t"), "must be positive"),
        (lambda k: k.Tensor("int8", (2, 2, 2), tik.scope_gm, "t")[0, 0], "an index for each"),
        (lambda k: k.Tensor("int8", (4,), tik.scope_gm, "t").reshape([5]), "cannot reshape"),
        (lambda k: k.BuildCCE("k", [], []).Scalar(), "has closed"),
        (lambda k: npusim.run(k), "call BuildCCE first"),
        (lambda k: tik.set_current_compile_soc_info("Ascend9"), "no model"),
        (lambda k: tik.get_soc_spec("COLOUR"), "no key"),
    ],
)
def test_misuse_names_the_line(mistake, message):
    with pytest.raises(tik.TikError, match=message) as caught:
        mistake(tik.Tik())
    assert str(caught.value).startswith(f"{__file__}:{mistake.__code__.co_firstlineno}: ")


@pytest.mark.parametrize(
    ("version", "short", "cores", "ub", "supported"),
    [
        ("Ascend310", "Ascend310", 2, 253952, []),
        ("Ascend910A", "Ascend910", 32, 262144, ["vdiv"]),
        ("Ascend910B", "Ascend910", 30, 262144, ["vdiv"]),
        ("Ascend310P3", "Ascend310P", 8, 262144, ["vdiv", "vgather"]),
        ("Ascend910B1", "Ascend910B", 48, 196608, ["vdiv", "vgather", "data_move_pad", "vcopy"]),
        ("Ascend910B4", "Ascend910B", 40, 196608, ["vdiv", "vgather", "data_move_pad", "vcopy"]),
    ],
)
def test_platform_queries(version, short, cores, ub, supported):
    tik.set_current_compile_soc_info(version)
    keys = ("SHORT_SOC_VERSION", "FULL_SOC_VERSION", "CORE_NUM", "UB_SIZE")
    assert [tik.get_soc_spec(key) for key in keys] == [short, version, cores, ub]
    assert [tik.get_soc_spec(f"cube_{axis}_size") for axis in "mkn"] == [16, 16, 16]
    asked = ["vdiv", "vgather", "data_move_pad", "vcopy", "load_smask"]
    assert [call for call in asked if tik.api_check_support(f"tik.{call}", "float32")] == supported
    assert tik.api_check_support("tik.vconv", "s322f32") == (version != "Ascend310")


@pytest.mark.parametrize(
    ("version", "cores", "mhz", "l2_mib"),
    [
        ("Ascend310P1", 10, 1060, 16),
        ("Ascend310P5", 8, 800, 16),
        ("Ascend310P7", 8, 550, 16),
        ("Ascend610", 10, 960, 16),
        ("BS9SX1AA", 10, 1230, 16),
        ("BS9SX1AC", 6, 1230, 16),
        ("Ascend310B2", 1, 1224, 4),
        ("Ascend310B4", 1, 500, 4),
        ("AS31XM1X", 1, 1024, 4),
        ("Ascend031", 1, 330, 4),
        ("Ascend035B", 1, 200, 0),
        ("Ascend610Lite", 4, 1250, 16),
        ("BS9SX2AB", 3, 1250, 16),
        ("MC61AM21AA", 4, 1250, 16),
        ("Hi3796CV300CS", 1, 568, 0),
        ("Hi3796CV300ES", 1, 300, 1),
        ("SD3403", 1, 594, 0),
        ("Ascend910ProA", 32, 1100, 32),
        ("Ascend910PremiumA", 32, 1220, 32),
        ("Ascend910ProB", 30, 1150, 32),
        ("Ascend910B", 30, 900, 32),
        ("Ascend910B2C", 48, 1800, 192),
        ("Ascend910B3", 40, 1800, 192),
        ("Ascend910B4", 40, 1650, 96),
        ("Ascend910B4-1", 40, 1650, 168),
        ("Ascend910_9392", 48, 1850, 192),
        ("Ascend910_9382", 48, 1800, 192),
        ("Ascend910_9372", 40, 1800, 192),
        ("Ascend910_9362", 40, 1500, 168),
    ],
)
def test_each_soc_has_its_own_figures(version, cores, mhz, l2_mib):
    tik.set_current_compile_soc_info(version)
    assert [tik.get_soc_spec(key) for key in ("CORE_NUM", "L2_SIZE")] == [cores, l2_mib << 20]
    assert tik.platform.current().facts.stated["clock_mhz"] == mhz


def test_counts_are_in_the_blocks_of_the_chip(capsys):
    tik.set_current_compile_soc_info("Ascend035")
    with pytest.raises(tik.TikError, match="blocks of 16 bytes"):
        tik.Tik()
    kernel = tik.Tik(block_size=tik.platform.get_block_size())
    x, y = (kernel.Tensor("float16", (128,), tik.scope_gm, name) for name in "xy")
    tile = kernel.Tensor("float16", (128,), tik.scope_ubuf, "tile")
    kernel.data_move(tile, x, 0, 1, 16, 0, 0)
    kernel.vec_adds(64, tile, tile, 1, 2, 8, 8)
    kernel.data_move(y, tile, 0, 1, 16, 0, 0)
    with pytest.raises(tik.TikError, match="no model of this chip's cube unit"):
        kernel.matmul(y, x, x, 16, 16, 16)
    kernel.set_cond_task_id(kernel.Scalar("uint64", init_value=2**63 + 5))
    kernel.BuildCCE("small", [x], [y])
    values = np.arange(128, dtype="float16")
    assert (npusim.run(kernel, {"x": values}).outputs["y"] == values + 1).all()
    assert capsys.readouterr().out == f"cond_task_id: {2**63 + 5}\n"
    with pytest.raises(npusim.InputError, match="traced for blocks of 16 bytes"):
        npusim.run(kernel, {"x": values}, chip="ascend310")


def test_dprofile_selects_and_describes_the_chip():
    profile = tik.Dprofile("v100", "cloud")
    assert (profile.get_aicore_num(), profile.get_product_name()) == (32, "cloud")
    assert (profile.get_unified_buffer_size(), profile.get_l1_buffer_size()) == (2**18, 2**20)


def test_only_an_input_scalar_that_is_read_must_be_given():
    kernel = tik.Tik()
    value, spare = (kernel.InputScalar("int32", name) for name in ("value", "spare"))
    y = kernel.Tensor("int32", (4, 8), tik.scope_gm, "y")
    with kernel.for_range(0, 4, thread_num=2) as row:
        tile = kernel.Tensor("int32", (8,), tik.scope_ubuf, "tile")
        with kernel.if_scope(row == 3):
            kernel.vec_dup(8, tile, value, 1, 8)
        with kernel.else_scope():
            kernel.vec_dup(8, tile, value + 1, 1, 8)
        kernel.data_move(y[row, 0], tile, 0, 1, 1, 0, 0)
    kernel.BuildCCE("fill", [], [y], flowtable=[value, spare])
    for feed in ({"value": 5}, {"value": 5, "spare": 1}):
        assert kernel.tikdb.start_debug(feed)[0][:, 0].tolist() == [6, 6, 6, 5]
    with pytest.raises(npusim.InputError, match="'value' is missing"):
        npusim.run(kernel, spare=1)


def test_the_overflow_status_stays_until_it_is_cleared(capfd):
    bench = Bench()
    kernel, x = bench.kernel, bench.ub(np.full(16, 300, "float16"))
    statuses = kernel.ScalarArray("uint64", 5)
    result = bench.zeros("float16", 16)
    for status, factor in zip(statuses, [2.0, 300.0, 2.0, None, 300.0], strict=True):
        if factor:
            kernel.vec_muls(16, result, x, factor, 1, 8, 8)
        else:
            kernel.set_overflow_status(0)
        kernel.get_overflow_status(status)
    kernel.printf("%d%d%d%d%d", *statuses)
    with pytest.warns(npusim.KernelWarning, match="numeric-overflow"):
        npusim.run(kernel.BuildCCE("k", bench.tensors, []), bench.inputs)
    assert capfd.readouterr().out.strip() == "01101"


def test_copies_follow_a_list_of_addresses():
    kernel = Bench().kernel
    listed, near = (
        kernel.TensorAddrList(4, scope, "xs") for scope in (tik.scope_gm, tik.scope_ubuf)
    )
    tile = kernel.Tensor("float32", (8,), tik.scope_ubuf, "tile")
    kernel.data_move(near, listed, 0, 1, 1, 0, 0)
    near[3].set_as(near[1])
    kernel.data_move(tile, near[0].value + 24 - 8, 0, 1, 1, 0, 0)
    kernel.data_move_pad(near[3].value + 2, tile, 1, 12, 0, 0)
    kernel.BuildCCE("follow", [listed], [])

    arrays = [np.arange(24, dtype="float32"), np.zeros(6, "float32")]
    kernel.tikdb.start_debug({"xs": arrays})
    assert arrays[1].tolist() == [0, 0, 16, 17, 18, 0]
    with pytest.raises(npusim.KernelFault, match=r"xs\.0\[16:19\]"):
        npusim.run(kernel, {"xs.0": arrays[0][:16], "xs.1": arrays[1]})
    with pytest.raises(npusim.InputError, match=r"as xs\.0, xs\.1"):
        npusim.run(kernel)
