"""The products and convolutions of tpu-kernel C and BANG C, against NumPy."""

import numpy as np
import pytest

TYPES = {"float32": "DT_FP32", "float16": "DT_FP16", "int8": "DT_INT8", "uint8": "DT_UINT8"}
TYPES |= {"int16": "DT_INT16", "int32": "DT_INT32"}


def sample(rng, dtype, *shape):
    """Floats are small whole numbers, so that every order of summation is exact."""
    if np.dtype(dtype).kind == "f":
        return rng.integers(-4, 5, shape).astype(dtype)
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype)


def convolved(images, filters, step=(1, 1), dilation=(1, 1), border=((0, 0), (0, 0)), value=0):
    """Both are [n, c, h, w]."""
    framed = np.pad(images.astype(np.int64), [(0, 0), (0, 0), *border], constant_values=value)
    reach = [(k - 1) * d + 1 for k, d in zip(filters.shape[2:], dilation, strict=True)]
    windows = np.lib.stride_tricks.sliding_window_view(framed, reach, (2, 3))
    taken = windows[:, :, :: step[0], :: step[1], :: dilation[0], :: dilation[1]]
    return np.einsum("nchwij,ocij->nohw", taken, filters.astype(np.int64))


def on_lanes(kernels, call, first, move, **arrays):
    """Y starts as `first`, and each array lies at its name in capitals. `move(name, array)` gives
    the rest of its copy: the call's name, and the arguments between the addresses and the type."""
    arrays = {"y": first, **arrays}

    def copy(name, ends, route):
        kind, arguments = move(name, arrays[name])
        return f"tpu_gdma_{kind}_{route}({ends}, {arguments}, {TYPES[arrays[name].dtype.name]});"

    source = f"""
        #include "tpu_kernel.h"
        enum {{ {", ".join(f"{name.upper()} = {65536 * i}" for i, name in enumerate(arrays))} }};
        void kernel(global_addr_t out, {", ".join(f"global_addr_t {name}" for name in arrays)}) {{
          {" ".join(copy(name, f"{name.upper()}, {name}", "S2L") for name in arrays)}
          {call};
          {copy("y", "out, Y", "L2S")}
        }}
    """
    return kernels.c(source, out=(first.dtype.name, "x".join(map(str, first.shape))), **arrays).out


def cut_rows(name, array):
    rows, columns = array.shape
    return "matrix", f"{rows}, {columns}, {7 if name == 'a' else 20}, {columns}"


def tensor(name, array):
    shape = array.shape if array.ndim == 4 else (1, len(array), 1, array.shape[1])
    dims = f"&(dim4){{{', '.join(map(str, shape))}}}"
    return ("compact", dims) if name in ("c", "f") else ("cpy", f"{dims}, NULL, NULL")


def test_fp32_mm(kernels, rng):
    a, b, c, y = (sample(rng, "float32", *shape) for shape in [(5, 30), (30, 50), (1, 50), (5, 50)])
    call = "tpu_bdc_fp32_mm(Y, A, B, C, 5, 30, 50, 7, 20, true, true)"
    assert (on_lanes(kernels, call, y, cut_rows, a=a, b=b, c=c) == a @ b + c + y).all()
    call = "tpu_bdc_fp32_mm_L_trans(Y, A, B, 0, 30, 5, 50, 7, 20, false, false)"
    assert (on_lanes(kernels, call, y, cut_rows, a=a.T.copy(), b=b) == a @ b).all()
    call = "tpu_bdc_fp32_mm_L_const(Y, B, 0, 1.5f, 5, 30, 50, 20, false, false)"
    assert (on_lanes(kernels, call, y, cut_rows, b=b) == 1.5 * b.sum(0)).all()


def test_integer_mm(kernels, rng):
    a, b = sample(rng, "int16", 5, 30), sample(rng, "int16", 30, 50)
    call = "tpu_bdc_int_mm(Y, A, B, 5, 30, 50, 7, 20, DT_INT16, DT_INT16, -2, RM_DOWN)"
    expected = np.clip(a.astype(int) @ b >> 2, -(2**31), 2**31 - 1)
    assert (
        on_lanes(kernels, call, np.zeros((5, 50), "int32"), cut_rows, a=a, b=b) == expected
    ).all()

    a, b, c = sample(rng, "uint8", 5, 30), sample(rng, "int8", 30, 50), sample(rng, "int16", 1, 50)
    call = (
        "tpu_bdc_int8_mm(Y, A, B, C, 5, 30, 50, 7, 20, DT_UINT8, DT_UINT8, DT_INT8, DT_INT16, "
        "0, 8, true, false, true)"
    )
    expected = np.clip(a.astype(int) @ b + c + 128 >> 8, 0, 255)
    got = on_lanes(kernels, call, np.zeros((5, 50), "uint8"), cut_rows, a=a, b=b, c=c)
    assert (got == expected).all()


@pytest.mark.parametrize("dtype", ["int8", "int16"])
def test_int8_mm_adds_to_16_bits_that_it_shifts_left(kernels, rng, dtype):
    a, b, c = sample(rng, "int8", 5, 30), sample(rng, "int8", 30, 50), sample(rng, "int16", 5, 50)
    call = (
        "tpu_gdma_matrix_S2L(Y, c, 5, 50, 20, 50, DT_INT16); tpu_bdc_int8_mm(Y, A, B, 0, 5, 30, 50,"
        f" 7, 20, {TYPES[dtype]}, DT_INT8, DT_INT8, DT_INT16, 3, 11, false, true, false)"
    )
    sums = (c.astype(int) << 3) + a.astype(int) @ b
    expected = np.clip(sums + 1024 >> 11, np.iinfo(dtype).min, np.iinfo(dtype).max)
    got = on_lanes(kernels, call, np.zeros((5, 50), dtype), cut_rows, a=a, b=b, c=c)
    assert (got == expected).all()


def test_lanes_transpose_in_place(kernels, rng):
    y = sample(rng, "float32", 32, 32)
    call = "tpu_bdc_cw_trans(Y, Y, &(dim4){1, 32, 1, 32}, DT_FP32)"
    assert (on_lanes(kernels, call, y, tensor) == y.T).all()


@pytest.mark.parametrize("is_float", [True, False])
def test_products_by_rows(kernels, rng, is_float):
    dtype, result = ("float16", "float32") if is_float else ("int8", "int32")
    a, b = sample(rng, dtype, 70, 40), sample(rng, dtype, 40, 66)
    y = rng.integers(-9, 9, (70, 66)).astype(result)
    name, zero, types = ("fp_mm", "", "DT_FP32, DT_FP16")
    if not is_float:
        name, zero, types = ("int8_zp_mm", "(scalar_t){.s8 = -3}, ", "DT_INT8, DT_INT8")
    three = "(scalar_t){.f16 = {0x4200}}" if is_float else "(scalar_t){.s8 = 3}"
    product = a.astype(int) @ (b.astype(int) + 3 * (not is_float))
    by_three = a.astype(int).sum(1, keepdims=True) * (3 if is_float else 6)

    def run(form, second, sizes, first=y, **arrays):
        call = f"tpu_bdc_{name}{form}(Y, A, {second}, {zero}{sizes[0]}, {types}{sizes[1]})"
        return on_lanes(kernels, call, first, tensor, **arrays)

    assert (run("", "B", ("70, 40, 66", ", true"), a=a, b=b) == product + y).all()
    assert (run("_R_trans", "B", ("70, 40, 66", ""), a=a, b=b.T.copy()) == product).all()
    assert (run("_R_const", three, ("70, 40, 66", ", false"), a=a) == by_three).all()
    turned = run(
        "_all_trans", "B", ("40, 70, 66", ", false"), y.T.copy(), a=a.T.copy(), b=b.T.copy()
    )
    assert (turned == product.T).all()


WINDOWS = "&(dim4){2, 40, 6, 7}, NULL, 70, &(dim2){3, 2}, &(padding_t){1, 0, 2, 1}, "
WINDOWS += "&(dim2){1, 2}, &(dim2){2, 1}"
SLIDING = {"step": (1, 2), "dilation": (2, 1), "border": ((1, 0), (2, 1))}


def grouped(filters, group):
    """[1, filters, groups of channels x taps, group]. The padding is of no account."""
    padded = np.pad(filters, [(0, 0), (0, -filters.shape[1] % group), (0, 0), (0, 0)], "edge")
    parts = padded.reshape(len(filters), -1, group, 6).swapaxes(2, 3)
    return np.ascontiguousarray(parts).reshape(1, len(filters), -1, group)


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_fp_conv2d(kernels, rng, dtype):
    a, filters = sample(rng, dtype, 2, 40, 6, 7), sample(rng, dtype, 70, 40, 3, 2)
    c, y = sample(rng, "float32", 1, 70, 1, 1), sample(rng, "float32", 2, 70, 3, 5)
    stored = (
        {"f": filters.swapaxes(0, 1).copy()} if dtype == "float32" else {"b": grouped(filters, 32)}
    )
    call = (
        f"tpu_bdc_fp_conv2d(Y, A, {next(iter(stored)).upper()}, C, {WINDOWS}, DT_FP32, "
        f"{TYPES[dtype]}, true, true)"
    )
    got = on_lanes(kernels, call, y, tensor, a=a, c=c, **stored)
    assert (got == convolved(a, filters, **SLIDING) + c + y).all()


def test_int8_conv2d(kernels, rng):
    a, filters = sample(rng, "uint8", 2, 40, 6, 7), sample(rng, "int8", 70, 40, 3, 2)
    b, c = grouped(filters, 64), rng.integers(-9999, 9999, (1, 70, 1, 1), np.int32)
    call = (
        f"tpu_bdc_int8_sym_quant_conv2d(Y, A, B, C, {WINDOWS}, DT_INT8, DT_UINT8, DT_INT8, "
        "DT_INT32, 10, true, false)"
    )
    got = on_lanes(kernels, call, np.zeros((2, 70, 3, 5), "int8"), tensor, a=a, b=b, c=c)
    assert (got == np.clip(convolved(a, filters, **SLIDING) + c + 512 >> 10, -128, 127)).all()
    call = (
        "tpu_bdc_int8_asym_quant_conv2d(Y, A, B, (scalar_t){.s16 = -5}, (scalar_t){.u8 = 200}, "
        f"{WINDOWS}, DT_INT32, DT_UINT8, DT_INT8, DT_INT16, false)"
    )
    got = on_lanes(kernels, call, np.zeros((2, 70, 3, 5), "int32"), tensor, a=a, b=b)
    assert (got == convolved(a, filters.astype(int) + 5, **SLIDING, value=200)).all()


# Each leaves 128 filters of SIZE bytes at `place`.
TO_WRAM = {
    "reshaped": """__bang_reshape_filter(dealt, filters, 128, 1, 1, SIZE / sizeof(T));
                   __memcpy(place, dealt, 128 * SIZE, NRAM2WRAM);""",
    "strided": """for (int i = 0; i < 2; ++i)
                    __memcpy((char*)place + i * SIZE, (char*)filters + i * 64 * SIZE, SIZE,
                             NRAM2WRAM, 16384, SIZE, 63);""",
}


def on_mlu(kernels, call, a, b, result, way="reshaped"):
    source = f"""
        typedef {a.dtype}_t T;
        #define SIZE {b[0].nbytes}
        __nram__ T image[{a.size}], filters[{b.size}], dealt[{b.size}];
        __nram__ float sums[{result.size}], bias[128];
        __wram__ T wram[3 * {b.size}];
        __mlu_entry__ void kernel(float* y, T* a, T* b) {{
          T* place = wram + {b.size} / 64;
          __memcpy(image, a, sizeof image, GDRAM2NRAM);
          __memcpy(filters, b, sizeof filters, GDRAM2NRAM);
          __nramset(bias, 128, 0.5f);
          {TO_WRAM[way]}
          {call};
          __memcpy(y, sums, sizeof sums, NRAM2GDRAM);
        }}
    """
    got = kernels.bang(source, a=a, b=b, y=("float32", result.size)).y
    np.testing.assert_array_equal(got, result.astype(np.float32).ravel())


@pytest.mark.parametrize(("dtype", "way"), [("int8", "reshaped"), ("int16", "strided")])
def test_bang_conv(kernels, rng, dtype, way):
    a, b = sample(rng, dtype, 5, 6, 64), sample(rng, dtype, 128, 2, 3, 64)
    sums = convolved(a.transpose(2, 0, 1)[None], b.transpose(0, 3, 1, 2), step=(1, 2))
    call = "__bang_conv(sums, image, place, 64, 5, 6, 2, 3, 2, 1, 128, -3)"
    on_mlu(kernels, call, a, b, sums[0].transpose(1, 2, 0) / 8, way)


def test_bang_matmul_and_mlp(kernels, rng):
    a, b = sample(rng, "int8", 3, 128), sample(rng, "int8", 128, 128)
    sums = a.astype(int) @ b.T
    on_mlu(kernels, "__bang_matmul(sums, image, place, 3, 128, 128)", a, b, sums)
    on_mlu(kernels, "__bang_mlp(sums, image, bias, place, 128, 128, 1)", a, b, 2 * sums[0] + 0.5)
