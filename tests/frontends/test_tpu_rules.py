"""What the vendor's functional model refuses: a test for each rule of tpu_rules.h."""

import re

import call_pages
import pytest

# For each set of types, one inside it and one outside.
TYPES = {
    "float": ("DT_FP32", "DT_INT32"),
    "float32": ("DT_FP32", "DT_FP16"),
    "signed": ("DT_INT32", "DT_UINT32"),
    "unsigned": ("DT_UINT32", "DT_INT32"),
    "integer": ("DT_INT32", "DT_FP32"),
    "byte": ("DT_INT8", "DT_INT16"),
    "narrow": ("DT_UINT16", "DT_UINT32"),
    "index": ("DT_UINT8", "DT_UINT32"),
    "word": ("DT_FP32", "DT_FP16"),
}
STRUCTS = {"variable_t*": "{0}", "dim2*": "{1, 1}"}
BREAKS = {
    "TYPE": lambda name, kind: f"{name} = {TYPES[kind][1]}",
    "RANGE": lambda name, least, most: f"{name} = {most}u + 1",
    "GIVEN": lambda name: f"{name} = NULL",
    "DENSE": lambda name: f"{name}->w = 2",
    "FILLED": lambda name: f"{name}->h = 0",
    "FIRST_LANE": lambda name: f"{name} += LOCAL_MEM_SIZE",
    "IN_LANES": lambda name, shape: f"{name} += LOCAL_MEM_SIZE, {shape}->c = 64",
    "APART": lambda p, q: f"{p} = {q}",
    "NO_WIDER": lambda p, q: f"{p} = DT_INT32, {q} = DT_INT16",
    "SIGN_OF": lambda name, p, q: f"{name} = DT_UINT32",
    "SUMS_SIGN": lambda name, p, q: f"{name} = DT_INT16",
    "NOT_HALVES": lambda p, q: f"{p} = DT_FP16, {q} = DT_BFP16",
}


def broken(call, rule):
    """The call with arguments that keep its other rules."""
    types = {
        each.terms[1]: TYPES[each.terms[2]][0] for each in call.rules if each.terms[0] == "TYPE"
    }
    parameters = re.findall(r"(?:const )?([\w ]+\*?) (\w+)[,)]", call.signature.replace(", ", ","))
    lines = []
    for place, (kind, name) in enumerate(parameters):
        if kind.endswith("*"):
            value = f"&({kind[:-1]}){STRUCTS.get(kind, '{1, 1, 1, 1}')}"
        elif kind == "data_type_t":
            value = types.get(name, "DT_FP32")
        else:
            value = f"{place} * 4096" if kind.endswith("addr_t") else "{1}"
        lines.append(f"{kind} {name} = {value};")
    arguments = ", ".join(name for _, name in parameters)
    return f"{' '.join(lines)} {BREAKS[rule.terms[0]](*rule.terms[1:])}; {call.name}({arguments});"


def test_each_rule_is_a_finding(kernels):
    calls = [*call_pages.c_calls("tpu_kernel.h", "c")]
    cases = [*{rule: call for call in reversed(calls) for rule in call.rules}.items()]
    assert {rule.terms[0] for rule, _ in cases} == set(BREAKS)
    bodies = "\n".join(
        f"case {number}: {{ {broken(call, rule)} break; }}"
        for number, (rule, call) in enumerate(cases)
    )
    source = (
        f'#include "tpu_kernel.h"\nvoid kernel(int which) {{ switch (which) {{\n{bodies}\n}} }}'
    )
    file = kernels.write("kernel.c", source)
    for number, (rule, call) in enumerate(cases):
        run = kernels.run(file, which=number, exit=1)
        assert run.faults == [(rule.finding, number + 3)], (call.name, rule)
        assert run["findings"][0]["message"].startswith(f"{call.name} needs {rule.needs}")


PRELUDE = """#include "tpu_kernel.h"
    enum { A = 0, Y = 4096, W = 8192, X = 12288, COEFF = 16384, TABLE = 20480 };
    enum { LANE = LOCAL_MEM_SIZE };
    void kernel(int v) { const dim4 s = {1, 4, 1, 64}; const scalar_t one = {.f32 = 1};
      tpu_bdc_set_C(A, one, &(dim4){1, 64, 1, 64}, NULL, DT_FP32);
      tpu_bdc_load_fp32_exp_coeff(COEFF), tpu_bdc_load_fp32_exp_table(TABLE);
"""
LINE = 7


def after_prelude(kernels, text, **values):
    return kernels.c(f"{PRELUDE}{text}\n}}", **values)


@pytest.mark.parametrize(
    "call",
    [
        "silu(Y, A, A + v, X",
        "exp(Y, A, A + v, X",
        "exp(Y, A, W, W + v",
        "exp(Y, A, W + v, W",
        "exp(Y, A, Y + v, X",
    ],
)
def test_a_work_area_is_as_large_as_the_tensor(kernels, call):
    text = f"tpu_bdc_fp32_{call}, COEFF, TABLE, &s);"
    # 64 float32 in each lane take 256 bytes.
    after_prelude(kernels, text, v=256)
    assert after_prelude(kernels, text, v=192, exit=1).faults == [("race", LINE)]


def test_a_work_area_starts_in_the_lane_of_the_source(kernels):
    text = "tpu_bdc_fp32_silu(Y, A, W + v * LANE, X, COEFF, TABLE, &s);"
    assert after_prelude(kernels, text, v=1, exit=1).faults == [("misaligned", LINE)]


@pytest.mark.parametrize(("lane", "spoilt", "spared"), [(8, 8, 0), (62, 0, None)])
def test_each_lane_that_computes_reads_its_own_table(kernels, lane, spoilt, spared):
    text = (
        f"const int at = {lane} * LANE; tpu_bdc_set_C(A + at, one, &s, NULL, DT_FP32);"
        "tpu_bdc_set_C(COEFF + v * LANE, one, &s, NULL, DT_FP32);"
        "tpu_bdc_fp32_exp(Y + at, A + at, W + at, X + at, COEFF, TABLE, &s);"
    )
    assert after_prelude(kernels, text, v=spoilt, exit=1).faults == [("uninitialized", LINE)]
    if spared is not None:
        after_prelude(kernels, text, v=spared)


@pytest.mark.parametrize("call", ["cpy(Y, A, &s", "and(Y, A, A, &s, NULL", "max_C(Y, A, one, &s"])
def test_a_type_that_npusim_lacks_is_named(kernels, call):
    text = f"tpu_bdc_{call}, NULL, NULL, v);"
    for number in (13, 17, 47, 99):
        run = after_prelude(kernels, text, v=number, exit=1)
        assert run.faults == [("unsupported", LINE)]
        assert f"npusim lacks the data type {number}" in run["findings"][0]["message"]


def test_a_call_through_a_pointer_keeps_its_line_and_name(kernels):
    text = (
        "__typeof__(tpu_bdc_max)* calls[] = {tpu_bdc_max, tpu_bdc_fp_div};"
        "calls[v](Y, A, A, &s, NULL, NULL, NULL, DT_INT32);"
    )
    after_prelude(kernels, text, v=0)
    run = after_prelude(kernels, text, v=1, exit=1)
    assert run.faults == [("unsupported", LINE)]
    assert run["findings"][0]["message"].startswith("tpu_bdc_fp_div needs")
