"""A variable, member or result that a C kernel never sets is undefined, and is no zero."""

import numpy as np
import pytest

X = np.arange(64, dtype=np.float32)

# A declaration, the statement that the faulty kernel leaves out, and an expression that gives 2.
VARIABLES = {
    "padded": ("struct { bool on; float f; } v; v.on = true;", "v.f = 2;", "v.on ? v.f : 0"),
    "union": ("union { short s; int i; } v;", "v.s = 2;", "v.s"),
    "array": ("float v[64]; v[0] = 1;", "v[40] = 1;", "v[0] + v[40]"),
    "rest of a union": (
        "union { char c[4]; int i; } v; v.c[0] = 2; v.c[1] = v.c[2] = 0;",
        "v.c[3] = 0;",
        "v.i",
    ),
    "bit-field": ("struct { unsigned a : 3, b : 9, c : 12; } v; v.a = 1;", "v.b = 1;", "v.a + v.b"),
    "bit-fields in memory": (
        "struct { int a : 3, b : 29; } v[99]; v[taskId].a = 0;",
        "v[taskId].b = -1;",
        "v[0].b < 0 ? 2 : 0",
    ),
    "large array": ("float v[999]; v[0] = 1;", "v[900] = 1;", "v[0] + v[900]"),
    "large": ("struct { char c; long l[20]; int i; } v; v.c = 1;", "v.i = 1;", "v.c + v.i"),
    "in memory": (
        "struct { char c; int i[200]; } v; v.i[taskId + 1] = 1;",
        "v.i[taskId] = 1;",
        "v.i[0] + v.i[1]",
    ),
    "padded, in memory": (
        "struct { char c; int i[4]; } v; v.i[taskId + 1] = 1;",
        "v.i[taskId] = 1;",
        "v.i[0] + v.i[1]",
    ),
    "malloc": ("int *p = (int *)malloc(16), *z = (int *)calloc(4, 4);", "p[3] = 2;", "p[3] + z[3]"),
    "result": ("int n = 0;", "n = 1;", "two_if(n + taskId)"),
}


@pytest.mark.parametrize(("declared", "setting", "two"), VARIABLES.values(), ids=VARIABLES)
def test_an_unset_value_is_found(kernels, declared, setting, two):
    source = """
        __mlu_func__ float two_if(int n) {{ if (n > 0) return 2; }}
        __mlu_entry__ void Kernel(float *x, float *y) {{
          __nram__ float a[64];
          {} {}
          __memcpy(a, x, 256, GDRAM2NRAM);
          __bang_mul_const(a, a, (float)({}), 64);
          __memcpy(y, a, 256, NRAM2GDRAM);
        }}
    """
    run = kernels.bang(source.format(declared, setting, two), x=X, y=None)
    np.testing.assert_array_equal(run.y, 2 * X)
    run = kernels.bang(source.format(declared, "", two), x=X, y=None, exit=1)
    assert run.faults == [("uninitialized", 7)]


# Each gives the sum of `count` ones, unless it adds one element more than it has set.
SUM = (
    "for (int i = 0; i < count; ++i) v[i] = 1; for (int i = 0; i < count + more; ++i) sum += v[i];"
)
REUSED = {
    "trip": "float v[4]; SUM",
    "large": "float v[999]; SUM",
    "member": "Row r; auto& v = r.v; SUM",
    "variable length": "float v[4 + taskId]; SUM",
    "call": "sum += called(count + taskId, more, 0);",
    "recursion": "sum += called(count, more, taskDim);",
}


@pytest.mark.parametrize("body", REUSED.values(), ids=REUSED)
def test_an_array_keeps_nothing_from_an_earlier_trip_or_call(kernels, body):
    source = f"""
        #define SUM {SUM}
        struct Row {{ char tag; float v[4]; }};
        __attribute__((noinline)) float called(int count, int more, int depth) {{
          float v[4], sum = 0;
          SUM
          return depth == 0 ? sum : called(count, 0, depth - 1) / count * sum;
        }}
        __mlu_entry__ void Kernel(float *y, int extra) {{
          float sum = 0;
          for (int count = 3, more = 0; count > 1; --count, more = extra) {{ {body} }}
          *y = sum;
        }}
    """
    assert kernels.bang(source, y=("float32", 1), extra=0).y == 3 + 2
    assert kernels.bang(source, y=("float32", 1), extra=1, exit=1).faults == [("uninitialized", 11)]


@pytest.mark.parametrize(
    "calls", ["add(y, 1); add(y, more);", "for (int i = 0; i < two; ++i) add(y, more | !i);"]
)
def test_a_local_in_nram_keeps_nothing_from_an_earlier_call(kernels, calls):
    source = f"""
        __mlu_func__ void add(float *y, int clears) {{
          KEPT __nram__ float sum[32], unused[1 << 20];
          if (clears) __bang_write_value(sum, 32, 0.f);
          __bang_add_const(sum, sum, 1.f, 32);
          __memcpy(y, sum, sizeof(sum), NRAM2GDRAM);
        }}
        __mlu_entry__ void Kernel(float *y, int more, int two) {{ {calls} }}
    """
    given = {"y": ("float32", 32), "two": 2}
    assert (kernels.bang(source, "-D", "KEPT=", more=1, **given).y == 1).all()
    assert kernels.bang(source, "-D", "KEPT=", more=0, exit=1, **given).faults == [
        ("uninitialized", 5)
    ]
    assert (kernels.bang(source, "-D", "KEPT=static", more=0, **given).y == 2).all()


def test_an_array_that_is_declared_once_or_filled_needs_no_instruction(kernels, cli):
    source = """
        void f(global_addr_t y, int n) {
          int once[8];
          for (int i = 0; i < n; ++i) { int filled[8] = {0}; filled[i] = i; once[i] = filled[n]; }
          *(int *)tpu_global_mem_addr(y) = once[n / 2];
        }
    """
    file = kernels.write("k.c", '#include "tpu_kernel.h"' + source)
    assert "forget" not in cli("lower", file, "--tensor", "y=int32:1", "-p", "n=4").stdout


def test_a_member_that_init_forgets_is_found_at_its_first_use(kernels):
    source = """
        using namespace AscendC;
        class Shift {
         public:
          __aicore__ Shift() {}
          __aicore__ void Init(GM_ADDR address) {
            gm.SetGlobalBuffer((__gm__ float*)address);
            pipe.InitBuffer(queue, 1, 256);
            SET;
          }
          __aicore__ void Process() {
            auto tile = queue.AllocTensor<float>();
            Duplicate(tile, value, 64);
            queue.EnQue(tile);
            tile = queue.DeQue<float>();
            DataCopy(gm, tile, 64);
            queue.FreeTensor(tile);
          }
          TPipe pipe;
          TQue<TPosition::VECOUT, 1> queue;
          GlobalTensor<float> gm;
          bool unused;
          float value, spare[40];
        };
        extern "C" __global__ __aicore__ void k(GM_ADDR y) { Shift op; op.Init(y); op.Process(); }
    """
    file = kernels.write("k.cpp", source)
    assert (kernels.run(file, "-D", "SET=value=3", y=("float32", 64)).y == 3).all()
    run = kernels.run(file, "-D", "SET=", y=("float32", 64), exit=1)
    assert run.faults == [("uninitialized", 15)]
    assert "Duplicate at k.cpp:12 first used it" in run["findings"][0]["message"]
