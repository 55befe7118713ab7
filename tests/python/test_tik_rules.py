"""What the real TIK refuses is refused, and what it accepts runs."""

import inspect
import math

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from tik_bench import Bench

import npusim
from npusim import _core, tik
from npusim.tik.calls import rules
from npusim.tik.facts import Facts
from npusim.tik.ir.statements import FEATURES

UB, GM, L1 = tik.scope_ubuf, tik.scope_gm, tik.scope_cbuf
CHIPS = ["ascend310", "ascend910a", "ascend310p", "ascend910b"]


def ub(kernel, dtype="float16", count=1024):
    return kernel.Tensor(dtype, (count,), UB, "operand")


def one(kernel, dtype):
    return kernel.Scalar(dtype, init_value=1)


def refusals(chip, body):
    """The messages of the `unsupported` findings of a kernel on undefined data."""
    tik.set_current_compile_soc_info(chip)
    kernel = tik.Tik()
    body(kernel)
    try:
        findings = npusim.run(kernel.BuildCCE("k", [], []), allow="uninitialized").findings
    except npusim.KernelFault as fault:
        findings = fault.findings
    return [finding.message for finding in findings if finding.kind == "unsupported"]


CALLS_OF_PARAMETERS = {
    "vabs": ["mask", "repeat_times"],
    "data_move": ["nburst", "burst", "sid"],
    "matmul": ["m", "k", "n"],
    "fixpipe": ["cburst_num", "burst_len"],
}


@pytest.mark.parametrize("name", rules.RANGES)
def test_a_count_is_an_int_in_its_range(name):
    (call,) = [call for call, names in CALLS_OF_PARAMETERS.items() if name in names]
    kernel = tik.Tik()
    scopes = {
        "matmul": {"dst": tik.scope_cbuf_out, "a": L1, "b": L1},
        "fixpipe": {"dst": GM, "src": tik.scope_cbuf_out},
    }.get(call, {"dst": UB, "src": UB})
    method = getattr(kernel, call)
    arguments = {
        key: 2
        for key, parameter in inspect.signature(method).parameters.items()
        if parameter.default is parameter.empty and key not in ("args", "argv")
    }
    for key, scope in scopes.items():
        dtype = "float16" if scope == L1 else "float32"
        arguments[key] = kernel.Tensor(dtype, (4096,), scope, key)
    least, most = rules.RANGES[name]
    for good in {least, least if most == math.inf else most}:
        method(**arguments | {name: good})
    for bad in {least - 1, float(least), least - 1 if most == math.inf else most + 1}:
        with pytest.raises(tik.TikError, match=f"{name} must be"):
            method(**arguments | {name: bad})


def compare_floats(k):
    with k.if_scope(one(k, "float32") > 0):
        pass


def product_with_bias(k):
    a, bias = k.Tensor("float16", (256,), L1, "a"), k.Tensor("float32", (16,), L1, "bias")
    k.matmul(k.Tensor("float32", (256,), tik.scope_cbuf_out, "c"), a, a, 16, 16, 16, bias=bias)


def product_into_float16(k):
    a = k.Tensor("float16", (256,), L1, "a")
    k.matmul(k.Tensor("float16", (256,), tik.scope_cbuf_out, "c"), a, a, 16, 16, 16)


def picture(k):
    size = {"src_horizontal_size": 8, "src_vertical_size": 1}
    ends = k.Tensor("uint8", (256,), L1, "to"), k.Tensor("uint8", (8,), GM, "grey")
    k.load_image(*ends, None, 9, 0, size, *[None] * 12, 0)


def fractals(k):
    return k.Tensor("float16", (256,), tik.scope_ca, "a"), k.Tensor("float16", (256,), L1, "b")


USES = {
    "bias_table": product_with_bias,
    "cnt_index": lambda k: k.vcmax(8, ub(k), ub(k), 1, 1, 1, 8, max_cnt_index=[one(k, "float16")]),
    "col2img": lambda k: k.col2img(ub(k), ub(k), [0] * 4, 4, 4, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1),
    "cond_task_id": lambda k: k.set_cond_task_id(1),
    "counter_mask": lambda k: k.vec_adds(300, ub(k), ub(k), 1, 1, 8, 8, mask_mode="counter"),
    "extract_scores": lambda k: k.vextract(ub(k), ub(k), 1, 4),
    "half_sums": product_into_float16,
    "index_low": lambda k: k.vcmax(8, ub(k), ub(k), 1, 1, 1, 8, index_low=True),
    "load2dv1": lambda k: k.load2dv1(*fractals(k), 0, 1, 1, 0),
    "load2dv2": lambda k: k.load2dv2(*fractals(k), 0, 1, 0, 1, 0),
    "load_image": picture,
    "overflow_status": lambda k: k.set_overflow_status(0),
    "rpn_offset": lambda k: k.set_rpn_offset(0.0),
    "scalar_casts": lambda k: k.Scalar("float32", init_value=one(k, "int32")),
    "scalar_conv": lambda k: k.scalar_conv("round", k.Scalar("int32"), one(k, "float32")),
    "scalar_float": compare_floats,
    "scalar_float_extremes": lambda k: k.scalar_min(k.Scalar("float32"), 1.0, 2.0),
    "select_modes": lambda k: k.vec_sel(8, 2, ub(k), ub(k, "uint16"), ub(k), ub(k), 1),
    "single_list": lambda k: k.vmrgsort4(ub(k), [ub(k)] * 4, 4, False, 1),
    "stride_unit": lambda k: k.vabs(8, ub(k), ub(k), 1, 1, 1, 0, 0, 1),
    "vbi": lambda k: k.vbi(16, ub(k), ub(k), ub(k), ub(k, "int32"), 1, 0, 0, 0, 0),
    "vcbd": lambda k: k.vcbd(8, ub(k, "int16"), ub(k, "int32"), 1, 1, 1, 4, 8),
    "vgatherb": lambda k: k.vgatherb(ub(k), ub(k), ub(k, "int32"), 0, 1, 8),
    "vreducev2": lambda k: k.vreducev2(None, ub(k), ub(k), 1, 1, 1, 8, 0),
}


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize("feature", FEATURES)
def test_a_feature_is_refused_on_the_chips_that_do_not_list_it(feature, chip):
    is_refused = f"the chip {chip} lacks {FEATURES[feature]}" in refusals(chip, USES[feature])
    assert is_refused != Facts(_core.Chip(chip)).has(feature)


@pytest.mark.parametrize(
    ("chip", "body", "lacks"),
    [
        ("ascend310", lambda k: k.vmaxs(8, ub(k), ub(k), 1, 1, 1, 1, 8, 8), "vmaxs"),
        ("ascend910a", lambda k: k.vcopy(8, ub(k), ub(k), 1, 1, 1, 8, 8), "vcopy"),
        (
            "ascend310",
            lambda k: k.vec_exp(8, ub(k, "float32"), ub(k, "float32"), 1, 8, 8),
            "vexp for float32; it takes float16",
        ),
        (
            "ascend910b",
            lambda k: k.vec_conv(8, "", ub(k, "float32"), ub(k, "uint8"), 1, 8, 2),
            "a conversion from uint8 to float32 in the mode ''",
        ),
    ],
)
def test_what_is_only_an_extension_of_the_chip_is_refused(chip, body, lacks):
    assert refusals(chip, body) == [f"the chip {chip} lacks {lacks}"]


def test_set_as_reaches_global_memory_only_where_tik_lets_it():
    def store(kernel):
        kernel.Tensor("int32", (8,), tik.scope_gm, "w", is_workspace=True)[0].set_as(1)

    assert refusals("ascend310p", store) == ["TIK refuses set_as into global memory on ascend310p"]
    assert refusals("ascend910b", store) == []


@pytest.mark.parametrize("call", rules.SCALAR_TYPES)
def test_scalar_functions_take_their_types_alone(call):
    kernel = tik.Tik()
    for dtype in ("int32", "int64", "float16", "float32"):
        operands = [one(kernel, dtype)] * (3 if call[7:] in ("min", "max") else 2)
        if dtype in rules.SCALAR_TYPES[call]:
            getattr(kernel, call)(*operands)
        else:
            with pytest.raises(tik.TikError, match=f"not {dtype}"):
                getattr(kernel, call)(*operands)


def inside(scope, body):
    with scope:
        body()


def accumulate(k, a, position):
    sources = (a, ub(k)) if position == 0 else (ub(k), a)
    k.vec_add(128, a, *sources, 4, 0, *((0, 8) if position == 0 else (8, 0)))


def add_atomically(k, mode):
    k.set_atomic_add(mode)
    k.data_move(k.Tensor("float16", (16,), GM, "y"), ub(k), 0, 1, 1, 0, 0)


def load_padded(k, **padding):
    k.data_move_pad(ub(k), k.Tensor("float16", (16,), GM, "x"), 1, 10, 0, 0, **padding)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda k: accumulate(k, ub(k), 0), "pass the accumulator as src1"),
        (lambda k: k.vec_muls(8, ub(k), ub(k), one(k, "float32"), 1, 8, 8), "tensors are float16"),
        (lambda k: k.vec_dup(8, ub(k, "int32"), 1.0, 1, 8), "must be an int"),
        (lambda k: k.vec_abs([0, 0], ub(k), ub(k), 1, 8, 8), "enables no lane"),
        (lambda k: k.vec_dup([1, 1], ub(k, "float32"), 0, 1, 8), "high word must be 0"),
        (lambda k: k.vec_cmpv_lt(ub(k), ub(k), ub(k), 1, 8, 8), "need an unsigned tensor"),
        (lambda k: k.vsel(8, 0, ub(k), ub(k, "uint16"), ub(k), ub(k), 1, 1, 1, 1), "mode 0"),
        (lambda k: k.vec_conv(8, "", ub(k), ub(k, "float32"), 1, 4, 8, 1.0), "no deqscale"),
        (lambda k: k.vcbd(8, ub(k), ub(k, "float32"), 1, 1, 1, 4, 8), "int32 to int16"),
        (lambda k: k.scalar_conv("none", one(k, "int32"), one(k, "float32")), "no conversion"),
        (lambda k: k.scalar_conv("", one(k, "float32"), one(k, "int64")), "no conversion"),
        (lambda k: k.if_scope(ub(k)[0] > 1), "cannot compare float16"),
        (lambda k: -one(k, "uint32"), "cannot negate"),
        (lambda k: 1 << one(k, "int32"), "cannot shift"),
        (lambda k: add_atomically(k, 1), "chose float32"),
        (lambda k: add_atomically(k, 9), "from 0 to 6"),
        (lambda k: load_padded(k, right_padding=3), "if, and only if"),
        (lambda k: load_padded(k, padding_value=1.0), "if, and only if"),
        (lambda k: ub(k)[0:5000], "past the 1024"),
        (lambda k: ub(k)[0:64].reshape((4, 16)), "cannot reshape a slice"),
        (lambda k: ub(k).reshape((8, 128))[:, :16][3], "has gaps"),
        (lambda k: k.Tensor("int8", (1,), UB, "my tile"), "only letters"),
        (lambda k: inside(k.for_range(0, 2), lambda: k.Tensor("int8", (1,), GM, "g")), "outside"),
        (lambda k: inside(k.new_stmt_scope(True), k.new_stmt_scope), "cannot hold"),
        (lambda k: k.vec_reduce_add(8, ub(k), ub(k), ub(k, count=99), 100, 0), "needs 100"),
        (lambda k: k.vec_ln_high_preci(128, ub(k), ub(k), ub(k), 1, 8, 8), "needs 1280"),
        (
            lambda k: k.vec_rec_high_preci(64, ub(k), ub(k), ub(k, "float32", 255), 1, 8, 8),
            "needs 256",
        ),
        (lambda k: k.h_sqrt, "unknown TIK call"),
        (lambda k: k.load_smask, "npusim lacks the TIK call"),
        (lambda k: k.get_overflow_status(k.Scalar("int64")), "uint64"),
        (lambda k: k.set_overflow_status(1), "only be set to 0"),
        (lambda k: k.scope_attr(None, "coproc_scope", 1), "lacks the scope attribute"),
        (lambda k: k.TensorAddrList(4, L1, "list"), "GM or UB"),
    ],
)
def test_a_misuse_is_refused_as_it_is_traced(mistake, message):
    with pytest.raises(tik.TikError, match=message):
        mistake(tik.Tik())


@pytest.mark.parametrize(
    ("dtype", "call", "apart"),
    [
        # A repeat has 64 float32 or 128 float16, and the work_tensor 2 or 10 times that.
        ("float32", lambda k, t, at: k.vec_rec_high_preci(64, t[at], t, t[512], 1, 8, 8), 64),
        ("float32", lambda k, t, at: k.vec_rec_high_preci(64, t[512], t[at], t, 1, 8, 8), 128),
        ("float32", lambda k, t, at: k.vec_rec_high_preci(64, t[at], t[512], t, 1, 8, 8), 128),
        ("float16", lambda k, t, at: k.vec_ln_high_preci(128, t[at], t, t[512], 1, 8, 8), 128),
        ("float16", lambda k, t, at: k.vec_ln_high_preci(128, ub(k), t[at], t, 1, 8, 8), 1280),
        ("float16", lambda k, t, at: k.vec_reduce_add(128, t[at], ub(k), t, 32, 0), 32),
    ],
)
def test_a_call_with_a_work_tensor_needs_its_operands_apart(dtype, call, apart):
    kernel = tik.Tik()
    whole = ub(kernel, dtype, 2048)
    call(kernel, whole, apart)
    with pytest.raises(tik.TikError, match="overlap"):
        call(kernel, whole, apart - 16)


RAMP = np.arange(32768, dtype="int16")


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (lambda k, y, x: k.vector_dup(128, y, 5, 1, 0, 0), [5] * 128),
        (lambda k, y, x: k.vector_dup(128, y, 5, 1, one(k, "int32") - 1, 0), [5] * 128),
        (lambda k, y, x: k.vcopy(128, y, x, 1, 0, 1, 0, 0), RAMP[:128]),
        (lambda k, y, x: k.vnot(128, y, x, 1, 0, 1, 0, 0), ~RAMP[:128]),
        (lambda k, y, x: k.vadds(16, y, x, 1, 1, 0, 1, 0, 0), RAMP[1:17]),
        (lambda k, y, x: k.vec_not([20], y, x(16), 1, 8, 8), ~RAMP[16:36]),
        (lambda k, y, x: k.vcopy(16, y, x, 2, 1, 1, 1, 256), np.r_[0:16, 4096:4112]),
        (lambda k, y, x: k.vshr(9, y, x, 2, 1, 1, 1, 8, 8, 0, True), (RAMP[:9] + 2) // 4),
        (lambda k, y, x: k.vreducev2(None, y, x, 7, 1, 1, 8, 0), RAMP[:128]),
        (lambda k, y, x: k.vreducev2(None, y, x, 3, 256, 1, 8, 0), RAMP[::4]),
        (
            lambda k, y, x: k.vreducev2(70, y, x, 1, 2, 1, 256, 0, mask_mode="counter"),
            np.r_[0:70:2, 4096:4166:2],
        ),
    ],
)
def test_valid_calls_give_their_values_and_write_nothing_more(call, expected):
    bench = Bench()
    y = bench.ub(np.full(8208, -7, "int16"))
    call(bench.kernel, y, bench.ub(RAMP))
    assert_array_equal(bench.run(y), np.r_[expected, [-7] * (8208 - len(expected))])


def test_comparisons_take_wide_block_strides():
    bench = Bench()
    x = np.zeros(16 * 256 * 8, "float16")
    x[16 * 256] = 1
    kernel, source, bits = bench.kernel, bench.ub(x), bench.zeros("uint16", 32)
    kernel.vcmpvs_gt(bits, source, 0.0, 1, 256, 8)
    kernel.mov_cmpmask_to_tensor(bits[16], kernel.vcmp_gt(128, source, source, 256, 1))
    assert np.flatnonzero(bench.run(bits)).tolist() == [1, 17]


def test_a_block_stride_of_0_that_has_no_meaning_is_a_finding():
    bench = Bench()
    y = bench.zeros("float16", 128)
    bench.kernel.vadds(17, y, bench.zeros("float16", 128), 1, 1, 0, 1, 8, 8)
    with pytest.raises(npusim.KernelFault, match="dst_blk_stride of 0"):
        bench.run(y)


def test_a_branch_that_is_never_taken_may_have_a_count_of_0():
    bench = Bench()
    y = bench.zeros("float16", 16)
    with bench.kernel.if_scope(False):
        bench.kernel.vec_dup(0, y, 1, 0, 8)
    assert not bench.run(y).any()


def test_src1_accumulates():
    bench = Bench()
    total = bench.zeros("float32", 64)
    bench.kernel.vec_add(64, total, bench.ub(np.ones(256, "float32")), total, 4, 0, 8, 0)
    assert_array_equal(bench.run(total), 4)


@pytest.mark.parametrize(
    ("padding", "rest"), [({}, 1), ({"right_padding": 3, "padding_value": -1.0}, -1)]
)
def test_a_padded_load_fills_its_last_block(padding, rest):
    bench = Bench()
    x, y = bench.gm(np.arange(1, 17, dtype="float16")), bench.zeros("float16", 16)
    bench.kernel.data_move_pad(y, x, 1, 10, 0, 0, **padding)
    assert bench.run(y).tolist() == [1, 2, 3, 4, 5] + [rest] * 11


@pytest.mark.parametrize("soc", ["Ascend310P1", "Ascend910B", "Ascend910B1", "Ascend910B3"])
def test_selecting_the_current_soc_again_changes_nothing(soc):
    keys = "FULL_SOC_VERSION", "CORE_NUM", "UB_SIZE"
    tik.set_current_compile_soc_info(soc)
    before = list(map(tik.get_soc_spec, keys))
    tik.set_current_compile_soc_info(tik.get_soc_spec("SOC_VERSION"))
    assert list(map(tik.get_soc_spec, keys)) == before


@pytest.mark.parametrize(
    ("query", "dtype", "answers"),
    [
        ("Intrinsic_data_move_l12ub", "", [True, True, True, False]),
        ("tik.vnchwconv", "float32", [True] * 4),
        ("tik.vcbd", "s322s16", [False, False, True, False]),
        ("tik.load2dv1", "", [True, True, False, False]),
        ("tik.viou", "float32", [False, False, True, False]),
        ("tik.scalar_conv", "f322s32r", [False, True, True, True]),
    ],
)
def test_support_queries(query, dtype, answers):
    for chip, answer in zip(CHIPS, answers, strict=True):
        tik.set_current_compile_soc_info(chip)
        assert tik.platform.intrinsic_check_support(query, dtype) == answer, chip
