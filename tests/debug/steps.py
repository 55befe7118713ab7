"""Checks an explanation's steps by arithmetic of its own."""

import re

import numpy as np

TYPES = {"float16": np.float16, "float32": np.float32, "int32": np.int32}
MOVES = re.compile(
    r"(mov|ld|st|copy|copy_pad|fill|vdup|vcopy|vbcb|vtranspose\w*|vnchwconv|nd2nz|load[23]d\w*)$"
)
RULES = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "max": np.maximum,
    "min": np.minimum,
    "abs": np.abs,
    "neg": np.negative,
    "exp": np.exp,
    "relu": lambda a: np.maximum(a, 0),
    "cmp_lt": np.less,
    "cmp_gt": np.greater,
    "cadd": np.sum,
    "cgadd": np.sum,
    "cpadd": np.sum,
    "cmax": np.max,
    "cmin": np.min,
    "conv": lambda a: a,
    "fixpipe": lambda a: a,
    "sel": lambda bit, *values: values[0 if bit else -1],
    "gather": lambda value, _offset: value,
    "mmad": lambda *operands: sum(operands[:-2]) + np.dot(*operands[-2:]),
}


def values_of(operand):
    values = operand["terms"]["values"] if "terms" in operand else operand["value"]
    return np.array(values, np.float64)


def recomputed(step):
    """None if there is no rule for it here."""
    operands = [values_of(operand) for operand in step["operands"]]
    if any(not np.isfinite(each).all() for each in operands):
        return None
    if MOVES.match(step["mnemonic"]) and len(operands) == 1:
        return operands[0] if step["operands"][0]["type"] == step["type"] else None
    # Where zeros pad one factor, the other's terms do not count.
    if step["mnemonic"] == "mmad" and operands[-1].shape != operands[-2].shape:
        return None
    name = step["mnemonic"].removeprefix("v")
    rule = RULES.get(name) or RULES.get(name.removesuffix("s"))
    return None if rule is None or step["mnemonic"] == "conv" else float(rule(*operands))


def check(data, inputs, every_step=False):
    """Each operand is a step's result or an input's element, and each result follows from them."""
    steps = data["steps"]
    for reader, operand in [(0, data), *((s["step"], o) for s in steps for o in s["operands"])]:
        if operand["origin"] == "step":
            source = steps[operand["step"] - 1]
            assert source["step"] > reader
            if source["type"] == operand["type"] and "passed_turns" not in operand:
                assert source["text"] == operand["text"], (operand, source)
        elif operand["origin"] == "input":
            name, index = re.fullmatch(r"(\w+)\[(.*)\]", operand["name"]).groups()
            if name in inputs and inputs[name].dtype == TYPES.get(operand["type"]):
                element = inputs[name][tuple(map(int, index.split(",")))]
                assert np.array_equal(element, float(operand["value"]), equal_nan=True)
        else:
            assert operand["origin"] != "unknown" or data["partial"], operand
    for step in steps:
        is_number = step["type"] in TYPES or " bit " in step["name"]
        is_known = all(each["value"] is not None for each in [step, *step["operands"]])
        expected = recomputed(step) if is_number and is_known else None
        assert expected is not None or not every_step, step
        if expected is not None and np.isfinite(float(step["value"])):
            # Where float16 saturates, a NaN gives 0.
            expected = 0 if np.isnan(expected) and step["type"] == "float16" else expected
            terms = map(values_of, step["operands"])
            size = max(np.abs(each).sum() for each in [step["value"], *terms])
            tolerance = {"float16": 2e-3, "float32": 1e-6}.get(step["type"], 0) * size
            assert np.isclose(float(step["value"]), expected, rtol=0, atol=tolerance + 1e-7), step
