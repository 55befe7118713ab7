"""What the vendor's functional model refuses: a test for each rule of tpu_rules.h."""

import re

import call_pages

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
