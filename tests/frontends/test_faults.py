"""A kernel's bugs are findings at its own lines, and bad input is refused with its cause."""

import os
from pathlib import Path

import numpy as np
import pytest

X = np.arange(64, dtype=np.float32)

BANG_FAULTS = {
    "overrun": ("__memcpy(a, x, 65 * 4, GDRAM2NRAM);", "out-of-bounds"),
    "index": ("a[n] = 1;", "out-of-bounds"),
    "local array": (
        "int local[4] = {n}; local[n] = 1; y[0] = local[n / 64];",
        "out-of-bounds",
    ),
    "length": ("__bang_add(a, a, a, 25);", "misaligned"),
    "address": ("__bang_add(b, a + 1, a, 32);", "misaligned"),
    "race": ("__memcpy_async(a, x, 256, GDRAM2NRAM); __bang_add(b, a, a, 64);", "race"),
    "direction": ("__memcpy(b, x, 256, NRAM2GDRAM);", "assertion"),
    "assert": ("assert(n % 5 == 0);", "assertion"),
    "unset": ("int at; if (n < 0) at = 1; y[at] = 0;", "uninitialized"),
    "convolution": ("__bang_conv(b, a, a, 1, 1, 1, 1, 1, 1, 1, 1, 0);", "unsupported"),
}


@pytest.mark.parametrize(("statement", "kind"), BANG_FAULTS.values(), ids=BANG_FAULTS)
def test_bang_fault_is_found_at_its_line(kernels, statement, kind):
    source = f"""
        __mlu_entry__ void Kernel(float *x, float *y, int n) {{
          __nram__ float a[64], b[64];
          __memcpy(a, x, 256, GDRAM2NRAM);
          __memcpy(y, a, 256, NRAM2GDRAM);
          {statement}
        }}
    """
    run = kernels.bang(source, x=X, y=None, n=64, exit=1)
    assert run.faults[0] == (kind, 5)
    assert run["findings"][0]["file"] == "kernel.mlu"


TPU_FAULTS = {
    "race": (
        "tpu_parallel_start(); tpu_gdma_cpy_S2L(0, x, &shape, NULL, NULL, DT_FP32);"
        " tpu_bdc_abs(64, 0, &shape, NULL, NULL, DT_FP32); tpu_parallel_end();",
        "race",
    ),
    "lane": (
        "tpu_gdma_cpy_S2L(LOCAL_MEM_SIZE - 8, x, &shape, NULL, NULL, DT_FP32);",
        "out-of-bounds",
    ),
    "tensor": (
        "tpu_gdma_cpy_S2L(0, x + 4, &shape, NULL, NULL, DT_FP32);",
        "out-of-bounds",
    ),
    "widening in place": (
        "tpu_bdc_cast(0, 0, &shape, NULL, NULL, DT_FP32, DT_FP16, RM_UP);",
        "race",
    ),
    "assert": ('TPUKERNEL_ASSERT_INFO(x % 2 == 1, "c is %d", shape.c);', "assertion"),
    "vendor call": (
        "tpu_bdc_int8_pc_zp_mm(0, 0, 0, 0, 1, 1, 1, DT_INT8, DT_INT8, DT_INT16, false);",
        "unsupported",
    ),
}


@pytest.mark.parametrize(("statement", "kind"), TPU_FAULTS.values(), ids=TPU_FAULTS)
def test_tpu_fault_is_found_at_its_line(kernels, statement, kind):
    source = f"""
        #include "tpu_kernel.h"
        void kernel(global_addr_t x) {{
          dim4 shape = {{1, 16, 1, 4}};
          {statement}
        }}
    """
    run = kernels.c(source, x=X, exit=1)
    assert run.faults[0] == (kind, 4)
    assert kind != "unsupported" or "tpu_bdc_int8_pc_zp_mm" in run["findings"][0]["message"]


def test_a_fault_in_a_library_header_belongs_to_the_calling_line(kernels):
    source = """
        #include <algorithm>
        __mlu_entry__ void Kernel(float *x, float *y) {
          std::fill(y, y + 65, 1.0f);
        }
    """
    assert kernels.bang(source, x=X, y=None, exit=1).faults[0] == ("out-of-bounds", 3)


def test_too_much_nram(kernels):
    source = """
        __mlu_entry__ void Kernel() {
          __nram__ float a[65536], b[65536], c[32];
          __bang_write_zero(a, 32), __bang_write_zero(b, 32), __bang_write_zero(c, 32);
        }
    """
    assert kernels.bang(source, exit=1).faults == [("memory-overflow", 2)]


def test_an_endless_loop_stays_endless(kernels):
    source = "void spin(int n) {\n  while (n != 0) {}\n}"
    assert kernels.c(source, "--instruction-limit", 1000, n=1, exit=1).faults == [("limit", 2)]


REFUSALS = {
    "syntax": (
        "__mlu_entry__ void K() {\n  int x = ;\n}",
        "k.mlu:2:11: error: expected expression",
    ),
    "unknown call": (
        "__mlu_entry__ void K() {\n  __bang_fancy();\n}",
        "k.mlu:2:3: error",
    ),
    "assembly": (
        '__mlu_entry__ void K() {\n  asm volatile("nop;");\n}',
        "k.mlu:2: the inline",
    ),
    "wide": (
        "__mlu_entry__ void K(long *p) {\n  p[0] = (__int128)p[1] * p[2] >> 64;\n}",
        "k.mlu:2: an integer wider",
    ),
    "variable size": (
        "__mlu_entry__ void K(int n) {\n  __nram__ int a[n];\n}",
        "k.mlu:2: the size of an array in nram",
    ),
    "no kernel": ("void host() {}", "defines no kernel"),
    "two kernels": (
        "__mlu_entry__ void A() {}\n__mlu_entry__ void B() {}",
        "--entry: A, B",
    ),
    "missing number": (
        '__mlu_entry__ void K(int n) { printf("%d", n); }',
        "give -p n=",
    ),
}


@pytest.mark.parametrize(("source", "message"), REFUSALS.values(), ids=REFUSALS)
def test_refusal_names_the_cause(kernels, source, message):
    assert message in kernels.refusal(kernels.write("k.mlu", source))


def test_wrong_names_and_values_are_refused(kernels):
    file = kernels.write("k.mlu", "__mlu_entry__ void Scale(half *x, short n) { x[0] = n; }")
    np.save("x.npy", X)
    assert "did you mean 'Scale'" in kernels.refusal(file, "--entry", "Scael")
    assert "'x' is float16" in kernels.refusal(file, "--in", "x=x.npy", "-p", "n=1")
    assert "parameter 'n'" in kernels.refusal(file, "--shape", 4, "-p", "n=40000")
    assert "multiples" in kernels.refusal(file, "-p", "task_type=union2", "-p", "grid=4")
    assert "8 clusters" in kernels.refusal(file, "-p", "task_type=union8")
    assert "absent.c: cannot read" in kernels.refusal("absent.c")


def require_clang_from_path(kernels):
    if (kernels.cli.path.parent / "toolchain").exists():
        pytest.skip("this build has a clang of its own")


def test_a_missing_clang_says_what_to_install(kernels):
    require_clang_from_path(kernels)
    file = kernels.write("k.c", "void f(void) {}")
    done = kernels.cli("run", file, exit=2, env={**os.environ, "PATH": "/nonexistent"})
    assert "apt install clang-19" in done.stderr


def test_names_and_options_reach_clang_as_they_are(kernels):
    Path("my headers").mkdir()
    kernels.write("my headers/value.h", "#define VALUE (SCALE * 2)")
    first = kernels.write("a $(b); 副本.c", "int value(void);\nvoid f(int *y) { *y = value(); }")
    second = "second.c"
    Path(second).write_bytes(
        b'\xef\xbb\xbf#include "value.h"\r\nint value(void) { return VALUE; }\r\n'
    )
    run = kernels.run(first, second, "-I", "my headers", "-D", "SCALE=(1 + 2)", y=("int32", 1))
    assert run.y == 6


@pytest.mark.parametrize(
    ("file", "header", "start"), [("k.c", "tpu_kernel.h", ""), ("k.mlu", "mlu.h", "__mlu_entry__")]
)
def test_the_vendors_own_headers_give_way(kernels, file, header, start):
    Path("sdk").mkdir()
    for folder in (".", "sdk"):
        kernels.write(f"{folder}/{header}", "#error the vendor's")
    kernels.write(file, f'#include "{header}"\n#include <{header}>\n{start} void f() {{}}')
    assert kernels.run(file, "-I", "sdk")["status"] == "ok"


def test_a_sweep_compiles_once(kernels, monkeypatch):
    require_clang_from_path(kernels)
    file = kernels.write("k.c", "void f(int *y, int n) { *y = n; }")
    counter = kernels.write(
        "clang-19", '#!/bin/sh\necho >> calls\nPATH=${PATH#*:} exec clang-19 "$@"'
    )
    Path(counter).chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path.cwd()}:{os.environ['PATH']}")
    sweep = kernels.cli.json("sweep", file, "--shape", 1, "--vary", "n=1,2,3,4")
    assert [run["status"] for run in sweep["runs"]] == ["ok"] * 4
    assert Path("calls").read_text() == "\n"


@pytest.mark.parametrize("loop", ["while (n) a[0] = 1;", "while (n) {}", "for (;;) if (!n) break;"])
def test_an_endless_loop_ends_at_the_limit(kernels, loop):
    source = f"""
        __mlu_entry__ void Kernel(float *y, int n) {{
          __nram__ float a[64];
          {loop}
          __memcpy(y, a, 256, NRAM2GDRAM);
        }}
    """
    run = kernels.bang(source, "--instruction-limit", 1000, y=("float32", 64), n=1, exit=1)
    assert run.faults == [("limit", 3)]


def test_a_finding_lists_the_inlined_calls(kernels):
    kernels.write(
        "clear.h",
        "template <class T>\n__mlu_func__ void clear(T *a, int n) { __nramset(a, n, 0); }",
    )
    source = """
        #include "clear.h"
        __mlu_func__ void start(float *a, int n) { clear(a, n); }
        __mlu_entry__ void Kernel(int n) {
          __nram__ float a[64];
          start(a, 64);
          start(a, n);
        }
    """
    expected = [("./clear.h", 2), ("kernel.mlu", 2), ("kernel.mlu", 6)]
    compiled = kernels.bang(source, n=128, exit=1)
    Path("kernel.s").write_text(kernels.cli("lower", "kernel.mlu", "-p", "n=128").stdout)
    for run in (compiled, kernels.run("kernel.s", exit=1)):
        assert [(at["file"], at["line"]) for at in run["findings"][0]["stack"]] == expected
    text = kernels.cli("run", "kernel.s", exit=1)
    assert "called from kernel.mlu:2\n      called from kernel.mlu:6" in text.stdout + text.stderr
