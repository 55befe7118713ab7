"""32-bit offsets that wrap, in the forms that an optimiser would widen, and one past a lane."""

import numpy as np
import pytest

X = np.arange(64, dtype=np.float32)
# With n = 65536 each wraps to 0, which is in bounds.
WRAPS = {
    "product": "__memcpy(a, x + n * n, 256, GDRAM2NRAM);",
    "unsigned": "__memcpy(a, (char*)x + (unsigned)n * 65536u, 256, GDRAM2NRAM);",
    "scalar": "a[0] = x[n * n + 1];",
    "in a loop": "for (int i = 0; i <= n; i += n) __memcpy(a, x + i * n, 256, GDRAM2NRAM);",
    "through memory": "int at[64]; for (int i = 0; i < n / 1024; ++i) at[i] = (i / 63 * n) * n; "
    "for (int i = 0; i < n / 1024; ++i) a[i] = x[at[i]];",
    "running sum": "int at = 0; for (int i = 0; i < n / 13000; ++i) "
    "{ if (i % 4 == 0) a[0] = x[at]; at += n * 16384; }",
}
SILENT = {
    "widened": "__memcpy(a, x + (long)n * n / n - n, 256, GDRAM2NRAM);",
    "hash": "unsigned h = n; for (int i = 0; i < 99; ++i) { h = h * 2654435761u + i; "
    "a[h % 64] = x[h >> 26]; }",
    "overwritten": "int at[64]; for (int k = n; k >= 0; k -= n) for (int i = 0; i < n / 1024; ++i) "
    "at[i] = k * n; for (int i = 0; i < n / 1024; ++i) a[i] = x[at[i]];",
    "counting down": "for (unsigned i = n / 1024; i-- > 0;) a[i] = x[i];",
    "negative step": "unsigned at = 63; int step = -(n / 65536); "
    "for (int i = 0; i < n / 1024; ++i) { a[at] = x[at]; at += step; }",
    "large constant": "unsigned big = n * 1024; a[0] = x[big - 67108860u];",
}


def kernel(statement):
    return f"""
        __mlu_entry__ void k(const float* x, int n) {{
          __nram__ float a[64];
          {statement}
        }}"""


@pytest.mark.parametrize("statement", WRAPS.values(), ids=WRAPS)
def test_a_wrapped_offset_is_found(kernels, statement):
    run = kernels.bang(kernel(statement), x=X, n=65536, clean=False)
    assert run.faults == [("integer-overflow", 3)]


@pytest.mark.parametrize("statement", SILENT.values(), ids=SILENT)
def test_other_arithmetic_is_silent(kernels, statement):
    assert kernels.bang(kernel(statement), x=X, n=65536).faults == []


def test_an_address_past_the_lane_is_called_that(kernels):
    source = """
        #include "tpu_kernel.h"
        void k(int tile) {
          dim4 s = {1, 1, 1, 16};
          tpu_bdc_fp_add(2 * tile, 0, tile, &s, NULL, NULL, NULL, DT_FP32);
        }"""
    (finding,) = kernels.c(source, tile=204800, exit=1)["findings"]
    assert "address 409600 is past one lane's 256 KiB" in finding["message"]
