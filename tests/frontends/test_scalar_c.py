"""Ordinary C and C++ give what the host's compiler gives."""

import ctypes
import os
import subprocess

import numpy as np
import pytest
import random_c

BATCHES = int(os.environ.get("RANDOM_C_BATCHES", "4"))
UNARY = """sqrt exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh erf
    erfc cbrt fabs floor ceil trunc round rint lround"""


def run_on_host(file, entry, *arrays):
    """Compiles the file with the host's C or C++ compiler, and calls it on the arrays."""
    language = ["c++", '-D__mlu_entry__=extern "C"'] if file.endswith(".mlu") else ["c"]
    options = [
        "-w",
        "-shared",
        "-fPIC",
        "-ffp-contract=off",
        "-o",
        "host.so",
        "-x",
        *language,
    ]
    subprocess.run(["c++", *options, file], check=True)
    function = getattr(ctypes.CDLL(os.path.abspath("host.so")), entry)
    function(*(ctypes.c_void_p(array.ctypes.data) for array in arrays))


@pytest.mark.parametrize("batch", range(BATCHES))
def test_random_programs_match_the_host(kernels, batch):
    seeds, rounds = range(10 * batch, 10 * batch + 10), 12
    rng = np.random.default_rng(batch)
    inputs = rng.integers(0, 2**64, (rounds, random_c.INPUTS), dtype=np.uint64)
    inputs[::2] >>= rng.integers(40, 64, inputs[::2].shape, dtype=np.uint64)
    expected = np.zeros((rounds, len(seeds), random_c.OUTPUTS), np.uint64)
    file = kernels.write("kernel.c", random_c.source(seeds, rounds))
    run_on_host(file, "run_all", inputs, expected)

    run = kernels.run(file, out=("uint64", expected.size), clean=False, **{"in": inputs})
    assert {kind for kind, _ in run.faults} <= {"numeric-overflow"}
    np.testing.assert_array_equal(run.out.reshape(expected.shape), expected)


def test_library_functions_match_the_host(kernels):
    calls = [f"{name}{f}(x[i])" for name in UNARY.split() for f in ("", "f")]
    calls += [
        f"{name}(x[i], -0.3)"
        for name in ["pow", "atan2", "fmod", "fmin", "fmax", "hypot", "copysign"]
    ]
    calls += [
        "ldexp(x[i], i)",
        "abs(i - 3)",
        'strlen("four" + i % 4)',
        "(int)log2(1 << i + 24)",
    ]
    file = kernels.write(
        "kernel.c",
        "#include <math.h>\n#include <stdlib.h>\n#include <string.h>\n"
        "void all(const double *x, double *y) { for (int i = 0; i < 6; ++i) {\n"
        + "".join(f"*y++ = {call};\n" for call in calls)
        + "} }",
    )
    x = np.array([1e-12, 0.001, 0.3, 0.5, 0.75, 0.999])
    expected = np.zeros(len(x) * len(calls))
    run_on_host(file, "all", x, expected)
    run = kernels.run(file, x=x, y=("float64", expected.size))
    np.testing.assert_allclose(run.y, expected, rtol=3e-7)


def test_cpp_matches_the_host(kernels, rng):
    file = kernels.write(
        "kernel.mlu",
        """
        #include <algorithm>
        #include <array>
        #include <cmath>
        #include <type_traits>
        static float twice(float x) { return 2 * x; }
        const float kScale = twice(std::sqrt(6.25f));
        const float kOffset = kScale + 1;
        const char *const kNames[] = {"zero", "one", "two"};
        struct Shape { virtual float area() const = 0; };
        struct Square : Shape {
          float side = 3;
          float area() const override { return side * side; }
        };
        struct Strip : Shape { float area() const override { return 0.5f; } };
        template <int N> struct Sum {
          static int of(const int *p) { return *p + Sum<N - 1>::of(p + 1); }
        };
        template <> struct Sum<0> { static int of(const int *) { return 0; } };
        struct Big { float values[9]; };
        __attribute__((noinline)) Big doubled(Big big) {
          for (float &v : big.values) v *= 2;
          return big;
        }
        int next() { static int counter = 40; return ++counter; }

        __mlu_entry__ void all(const int *x, float *y) {
          std::array<int, 40> sorted;
          std::copy(x, x + 40, sorted.begin());
          std::sort(sorted.begin(), sorted.end(), [](int a, int b) { return a > b; });
          Square square;
          Strip strip;
          const Shape *shapes[] = {&square, &strip};
          Big big = {{1, 2, 3, 4, 5, 6, 7, 8, 9}};
          int scratch[x[0] % 5 + 1];
          for (int &s : scratch) s = next();
          for (int i = 0; i < 40; ++i) {
            y[i] = sorted[i] * kScale + kOffset + shapes[x[i] & 1]->area() + kNames[x[i] % 3][1] +
                   doubled(big).values[i % 9] + big.values[i % 9] + scratch[x[0] % 5] +
                   Sum<3>::of(x) + std::max(x[i], 50) + std::is_same<int, long>::value;
          }
        }
        """,
    )
    x = rng.integers(0, 100, 40, dtype=np.int32)
    expected = np.zeros(40, np.float32)
    run_on_host(file, "all", x, expected)
    np.testing.assert_array_equal(kernels.run(file, x=x, y=None).y, expected)


def test_printf(kernels):
    file = kernels.write(
        "kernel.mlu",
        r"""
        __mlu_entry__ void hello(int n, half h) {
          const char *words[] = {"even", "odd"};
          __bang_printf("%s %d%% %u %.2f %s|%3d|\n", "100% of", -n, 4000000000u, h,
                        words[n & 1], taskId);
        }
        """,
    )
    done = kernels.cli("run", file, "-p", "n=3", "-p", "h=1.5")
    assert "100% of -3% 4000000000 1.50 odd|  0|" in done.stdout + done.stderr


def test_a_counted_loop_needs_no_moves(kernels):
    source = """
        void sum(const int *x, int *y, int n) {
          int total = 0;
          for (int i = 0; i < n; ++i) total += x[i];
          *y = total;
        }
    """
    x = np.arange(2000, dtype=np.int32)
    short, long = (kernels.c(source, x=x, y=("int32", 1), n=n) for n in (1000, 2000))
    assert long.y == x.sum()
    # Load, add, advance and branch.
    assert long["instructions"]["scalar"] - short["instructions"]["scalar"] == 4 * 1000


def test_library_functions_that_take_numbers_and_text_apart(kernels):
    source = """
        #include <math.h>
        #include <string.h>
        void entry(const double *x, double *y) {
          for (int i = 0; i < 6; ++i, y += 9) {
            int exponent;
            char text[8];
            y[0] = frexp(x[i], &exponent);
            y[1] = exponent;
            y[2] = modf(x[i], &y[3]);
            y[4] = asinh(x[i]);
            y[5] = acosh(1 + fabs(x[i]));
            y[6] = atanh(x[i] / 64) + fdim(x[i], 1);
            y[7] = llround(scalbn(x[i], 2));
            y[8] = strncmp(strcpy(text, "abcd"), "abce", i) < 0;
          }
        }
    """
    x = np.array([0, 0.5, -2.75, 40, 1e-9, 2.0**-1060])
    columns = [*np.frexp(x), *np.modf(x), np.arcsinh(x), np.arccosh(1 + abs(x))]
    columns += [np.arctanh(x / 64) + np.maximum(x - 1, 0), np.round(4 * x), np.arange(6) > 3]
    run = kernels.c(source, x=x, y=("float64", "6x9"))
    np.testing.assert_allclose(run.y, np.transpose(columns), rtol=1e-10, atol=1e-300)
