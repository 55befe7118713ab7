"""call_module and load_image against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from tik_bench import Bench, random

import npusim
from npusim import tik
from npusim.vendor import dsl, tvm


def module(function, arrays, like, chip="ascend310p"):
    """The result of a function that takes a tensor for each array."""
    bench = Bench(chip)
    inputs = [bench.gm(array) for array in arrays]
    y = bench.kernel.Tensor(like.dtype.name, like.shape, tik.scope_gm, "y")

    def define(tensors, _):
        result = function(*tensors)
        return result if isinstance(result, tuple) else ([result], tvm.create_schedule(result.op))

    bench.kernel.call_module(define, inputs, [y])
    result = npusim.run(bench.kernel.BuildCCE("module", inputs, [y]), bench.inputs)
    assert result.findings == []
    assert any("not a card's" in note for note in result.notes)
    return result.outputs["y"]


@pytest.mark.parametrize("shape", [(5,), (700,), (3, 37), (2, 3, 16, 16), (40, 24), (2, 300)])
def test_elementwise_formulas_of_any_shape(shape):
    a, b = random("float32", shape), random("float16", shape[-1], 1, 2, seed=1)

    def function(x, y):
        scaled = dsl.vdiv(dsl.vmins(dsl.vabs(x), 3), dsl.broadcast(y, x.shape))
        return tvm.compute(
            x.shape, lambda *at: (1 - scaled(*at) * 3 - -scaled(*at)).astype("float16")
        )

    scaled = np.minimum(abs(a), 3) / b
    expected = (1 - scaled * 3 + scaled).astype("float16")
    assert_array_equal(module(function, [a, b], expected), expected)


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_indices_choose_transpose_and_repeat(dtype):
    a, b = random(dtype, (2, 16, 16)), random(dtype, (3, 16), seed=1)

    def function(x, y):
        turned = tvm.compute(x.shape, lambda n, i, j: x[1 - n, j, i])
        return dsl.concat([turned, tvm.compute((3, 16, 16), lambda n, i, _: y[n, i])], 0)

    expected = np.concatenate([a[::-1].swapaxes(1, 2), b[:, :, None].repeat(16, 2)])
    assert_array_equal(module(function, [a, b], expected), expected)


def test_a_phony_tensor_keeps_the_values_whose_memory_it_reuses():
    a = random("float32", (2, 16))

    def function(x):
        doubled = dsl.vmuls(x, 2)
        joined = dsl.vadd(x, doubled)
        result = dsl.vadds(joined, 1)
        schedule = tvm.create_schedule([result.op])
        schedule[doubled].reused_by(joined)
        schedule[joined].emit_insn(joined.op.axis[0], "phony_insn")
        return [result], schedule

    assert_array_equal(module(function, [a], a), 2 * a + 1)


RECURRENT = """
import te.lang.cce as tbe
from te import platform, tik
from tbe import tvm

def step(tensors, _):
    h, w = tensors
    form = dict(trans_a=True, trans_b=False, format_a="FRACTAL_NZ", format_b="FRACTAL_NZ")
    sums = tbe.gemm(h, w, form | {"dst_dtype": "float32"})
    result = tbe.cast_to(tbe.vexp(tbe.vmuls(tbe.vabs(sums), -1)), "float16")
    schedule = tvm.create_schedule([result.op])
    outer, inner = schedule[result].split(result.op.axis[1], factor=h.shape[1].value)
    schedule[sums].set_scope(platform.scope_ubuf)
    schedule[sums].compute_at(schedule[result], outer)
    return [result], schedule

def recurrent(h, w, kernel_name="recurrent"):
    kernel = tik.Tik()
    state = kernel.Tensor("float16", h["shape"], tik.scope_gm, "h")
    weights = kernel.Tensor("float16", w["shape"], tik.scope_gm, "w")
    with kernel.for_range(0, 2, block_num=2) as block, kernel.for_range(0, 3):
        rows = state[:, :, block : block + 1, :, :]
        kernel.call_module(step, [rows, weights], [rows])
    return kernel.BuildCCE(kernel_name, [state, weights], [state])
"""


@pytest.mark.parametrize("chip", ["ascend310", "ascend310p", "ascend910b"])
def test_an_operator_steps_its_state_in_place(tmp_path, chip):
    def fractals(matrix):
        return matrix.reshape(-1, 16, matrix.shape[1] // 16, 16).transpose(2, 0, 1, 3).copy()

    (tmp_path / "recurrent.py").write_text(RECURRENT)
    h, w = random("float16", (32, 48), -1, 1), random("float16", (48, 48), -0.3, 0.3, seed=1)
    inputs = {"h": fractals(h)[None], "w": fractals(w)}
    result = npusim.run(tmp_path / "recurrent.py", inputs, chip=chip)
    for _ in range(3):
        h = np.exp(-abs(h.astype("float32") @ w.T.astype("float32"))).astype("float16")
    assert result.findings == []
    assert_allclose(result.outputs["h"][0], fractals(h), atol=3e-3)


def test_a_dimension_may_be_a_scalar():
    a = random("float32", (3, 2, 16))
    bench = Bench()
    kernel, x = bench.kernel, bench.gm(a)
    y = kernel.Tensor("float32", a.shape, tik.scope_gm, "y")
    rows = kernel.Scalar("int32", init_value=3)

    def function(tensors, factor):
        assert tensors[0].shape[0] % 3 != 0  # As in TVM, this compares the two as formulas.
        result = dsl.vmuls(tensors[0], factor)
        return [result], [tvm.create_schedule(result.op)], [7]

    assert kernel.call_module(function, [x[:rows, :, :]], [y[:rows, :, :]], 5) == [7]
    assert_array_equal(npusim.run(kernel.BuildCCE("k", [x], [y]), bench.inputs).outputs["y"], 5 * a)


def sum_of_rows(x):
    k = tvm.reduce_axis((0, 16))
    return tvm.compute((2,), lambda i: tvm.sum(x[i, k], k))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (sum_of_rows, "another type or rank"),
        (lambda x: dsl.broadcast(sum_of_rows(x), (2, 2)), "lacks the sum"),
        (lambda x: tvm.compute(x.shape, lambda i, j: x[i, j * j % 16]), "not linear"),
        (lambda x: tvm.compute(x.shape, lambda i, j: tvm.select(j > 1, x[i, j], 0)), "a select"),
        (lambda x: tvm.compute(x.shape, lambda *i: x(*i) + x(*i).astype("float32")), "one dtype"),
        (lambda x: dsl.vadd(x, dsl.concat([x, x], 0)), "has the shape"),
        (lambda x: dsl.concat([x, x], 0), "too large for"),
        (lambda x: tvm.compute(x.shape, lambda i, j: x[i, j] * (i + 1)), "an index as a value"),
        (lambda x: dsl.vmuls(dsl.cast_to(x, "int32"), 0.5), "0.5 is no int32"),
    ],
)
def test_a_formula_that_npusim_lacks_is_refused(function, message):
    a = random("float16", (2, 16))
    with pytest.raises(tik.TikError, match=message):
        module(function, [a], a)


def loaded(picture, image_format, switch, like, chip="ascend310p", **steps):
    """A picture of 12 x 12 pixels. A list of one switch is passed in a Scalar."""
    bench = Bench(chip)
    kernel = bench.kernel
    staged = kernel.Tensor(like.dtype.name, like.shape, tik.scope_cbuf, "staged")
    y = kernel.Tensor(like.dtype.name, like.shape, tik.scope_gm, "y")
    switch = kernel.Scalar("uint32", init_value=switch[0]) if isinstance(switch, list) else switch
    size = {"src_horizontal_size": 12, "src_vertical_size": 12}
    order = ["crop", "", "swap", "colours", "", "", "normal", "", "channels", "border", "", ""]
    parameters = [steps.get(name) for name in order]
    kernel.load_image(staged, bench.gm(picture), None, image_format, switch, size, *parameters, 0)
    kernel.data_move(y, staged, 0, 1, like.nbytes // 32, 0, 0)
    result = npusim.run(kernel.BuildCCE("image", bench.tensors, [y]), bench.inputs)
    assert result.findings == []
    return result.outputs["y"]


BLACK = np.zeros((12, 12, 32), "uint8")
CROP = {"dst_horizontal_size": 8, "dst_vertical_size": 9, "single_line_enable": 0}
CROP |= {"crop_horizontal_start": 4, "crop_vertical_start": 2}


@pytest.mark.parametrize("chip", ["ascend310", "ascend910b"])
@pytest.mark.parametrize("switch", [1 + 4 + 64 + 256 + 512, [1 + 4 + 64 + 256 + 512]])
def test_a_picture_is_cropped_swapped_normalised_and_padded(chip, switch):
    picture = random("uint8", (12, 12, 4), 0, 256)
    mean, least, scale = [10, 20, 30, 0], [0.5, 1.0, 1.5, 0.0], [0.25, 0.5, 2.0, 1.0]
    expected = np.full((9, 11, 16), 9, "float16")
    expected[..., :3] = [1, 2, 3]
    expected[:, 2:10, :3] = (picture[2:11, 4:, :0:-1] - np.array(mean[:3]) - least[:3]) * scale[:3]
    sides = {"top_pad_rows": 0, "botton_pad_rows": 0, "left_pad_cols": 2, "right_pad_cols": 1}
    steps = {
        "crop": CROP,
        "swap": [1, 0, 1],
        "normal": {"dtc_mean": mean, "dtc_min": least, "dtc_var": scale},
        "channels": {"channel_pad_mode": 0, "channel_pad_value": 9.0},
        "border": {
            "area_pad_mode": 0,
            **sides,
            **{f"channel{c}_pad_value": c + 1 for c in range(4)},
        },
    }
    assert_array_equal(loaded(picture, 1, switch, expected, chip, **steps), expected)


def test_yuv_becomes_rgb():
    picture = random("uint8", (18, 12), 0, 256)
    chroma = picture[12:].reshape(6, 6, 2).repeat(2, 0).repeat(2, 1)
    matrix, bias = [[256, 0, 359], [256, -88, -183], [256, 454, 0]], [0, 128, 128]
    expected = np.zeros((12, 12, 4), "uint8")
    centred = np.dstack([picture[:12], chroma]).astype(int) - bias
    expected[..., :3] = np.clip(centred @ np.transpose(matrix) >> 8, 0, 255)
    colours = {
        "format_convert": 0,
        "csc_matrix": matrix,
        "csc_in_bias": bias,
        "csc_out_bias": [0] * 3,
    }
    channels = {"channel_pad_mode": 2, "channel_pad_value": 0}
    got = loaded(picture, 0, 8 + 512, expected, colours=colours, channels=channels)
    assert_array_equal(got, expected)


@pytest.mark.parametrize(("image_format", "switch"), [(12, 0), (4, [128])])
def test_a_step_that_npusim_lacks_is_a_finding(image_format, switch):
    with pytest.raises(npusim.KernelFault, match="npusim lacks load_image's"):
        loaded(BLACK, image_format, switch, BLACK)


@pytest.mark.parametrize(
    ("image_format", "change", "rule"),
    [
        (4, {"crop_horizontal_start": 6}, "within the picture"),
        (4, {"crop_vertical_start": 4}, "within the picture"),
        (4, {"crop_horizontal_start": 1}, "crop_horizontal_start must be even"),
        (4, {"dst_horizontal_size": 4}, "dst_horizontal_size must be from 8"),
        (0, {}, "dst_vertical_size must be even"),
    ],
)
def test_a_crop_that_tik_refuses_is_refused(image_format, change, rule):
    with pytest.raises(npusim.KernelFault if "within" in rule else tik.TikError, match=rule):
        loaded(BLACK, image_format, 1, BLACK, crop=CROP | change)
