#!/usr/bin/env python3
"""Writes the pages that list each dialect's calls, from its headers or its Python.

A header marks a heading by __NPUSIM_TOPIC, and a call by __NPUSIM_DOES before it. Ascend C's
calls have many overloads each, so their headings and results are in ascend_results.ini.
"""

from __future__ import annotations

import configparser
import importlib
import inspect
import math
import re
import subprocess
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

import ascend_declarations

ROOT = Path(__file__).resolve().parent.parent
HEADERS = ROOT / "frontends/headers"
STRINGS = r'(?:\s*"(?:[^"\\]|\\.)*")+'
# The parts of an instruction's summary that concern other dialects.
NOT_OF_TIK = r"Block form: | (Flat form:|Tensor form:|(With|A|Takes) `).*|, except with `clamp`"
MARKS = [
    "-D__NPUSIM_TOPIC(text)=@topic text",
    "-D__NPUSIM_DOES(text)=@does text",
    "-D__TPU_RULE(rule,holds,kind,format,...)=@check rule kind @needs format",
]


@dataclass(frozen=True)
class Rule:
    """One of tpu_rules.h: its kind and arguments, the finding, and what the message asks for."""

    terms: tuple[str, ...]
    finding: str
    needs: str


@dataclass(frozen=True)
class Call:
    topic: str
    name: str
    signature: str
    does: str
    rules: tuple[Rule, ...] = ()


def joined(literals: str) -> str:
    return "".join(re.findall(r'"((?:[^"\\]|\\.)*)"', literals))


def tidied(declaration: str) -> str:
    text = re.sub(r"__bang_same<T>", "T", " ".join(declaration.split()))
    text = text.replace("__bang_operand<T>", "T or const T*").replace("__bang_register<T>::k", "")
    text = re.sub(r"__bang_register<T>", "vv_T", text).replace("_Bool", "bool")
    return re.sub(r" ?(\*|&|,) ?", r"\1 ", text).replace("( ", "(").replace(" )", ")")


def c_calls(header: str, language: str) -> Iterator[Call]:
    command = [
        "cc",
        "-E",
        "-P",
        "-w",
        "-x",
        language,
        *MARKS,
        f"-I{HEADERS}",
        f"{HEADERS}/{header}",
    ]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    text = re.sub(
        r"__attribute__\(\((?:[^()]|\([^()]*\))*\)\)|\b(static|inline|constexpr)\b", "", text
    )
    topic = ""
    for mark, words, code in re.findall(
        rf"@(topic|does)({STRINGS})(.*?)(?=@topic|@does|\Z)", text, re.S
    ):
        if mark == "topic":
            topic = joined(words)
            continue
        code = re.sub(r"^\s*template <.*?>\s", "", code, flags=re.S)
        head = re.match(r"\s*(.*?)\s*(\w+)(\((?:[^()]|\([^()]*\))*\))", code, re.S)
        assert head, code
        result = "" if head[1] in ("", "void", "auto") else f" -> {head[1]}"
        does = joined(words)
        if chip := re.search(r"came with the \"\s*\"(\w+)", code):
            does += ("" if does.endswith(".") else ".") + f" From the {chip[1].upper()} on."
        rules = tuple(
            Rule(
                tuple(terms.replace(" ", "").split(",")),
                finding,
                joined(needs).split(", and it")[0],
            )
            for terms, finding, needs in re.findall(
                rf'@check \((.*?)\) "([\w-]+)" @needs({STRINGS})', code
            )
        )
        yield Call(topic, head[2], tidied(head[3] + result).strip(), does, rules)


def tik_calls() -> Iterator[Call]:
    """A call with no docstring does what its instruction does."""
    # The pages of C need no Python package.
    tik, support = map(importlib.import_module, ["npusim.tik", "npusim.tik.support"])
    rows = re.findall(r"^\| `(\w+).*?` \|.*\| (.*) \|$", (ROOT / "docs/isa.md").read_text(), re.M)
    summaries = dict(reversed(rows))
    for family in reversed(tik.Tik.__mro__[:-1]):
        topic = re.sub(r"(?<=[a-z])[A-Z]", lambda found: " " + found[0].lower(), family.__name__)
        topic = {"Recorder": "Declarations", "Calls": "State", "Tik": "Building"}.get(topic, topic)
        for name, call in vars(family).items():
            if name.startswith("_") or name == "lower" or not inspect.isfunction(call):
                continue
            mnemonic = support.mnemonic_of(name)
            does = call.__doc__ or f"[`{mnemonic}`](isa.md): {summaries[mnemonic]}"
            does = re.sub(NOT_OF_TIK, "", does)
            yield Call(topic, name, python_signature(call), " ".join(does.split()))


def python_signature(call: Callable[..., object]) -> str:
    _, *parameters = inspect.signature(call).parameters.values()
    return str(inspect.Signature([each.replace(annotation=each.empty) for each in parameters]))


def ascend_calls(functions: dict[str, list[str]]) -> Iterator[Call]:
    """Each overload goes to the first row that matches it. Rows and overloads must all match."""
    left = {name: [*forms] for name, forms in functions.items()}
    table = configparser.ConfigParser(delimiters="=", interpolation=None)
    table.optionxform = str  # type: ignore[assignment, method-assign]
    table.read(ROOT / "tools/ascend_results.ini")
    for topic, rows in table.items():
        for patterns, does in rows.items():
            for pattern in patterns.split():
                wanted, _, word = pattern.partition("/")
                matches = {
                    name: [form for form in forms if word in form]
                    for name, forms in left.items()
                    if name == wanted or fnmatchcase(name, wanted)
                }
                assert any(matches.values()), f"no call matches {pattern} of ascend_results.ini"
                for name, forms in matches.items():
                    left[name] = [form for form in left[name] if form not in forms]
                    if forms and does:
                        yield Call(topic, name, "`<br>`".join(forms), " ".join(does.split()))
    unknown = [name for name, forms in left.items() if forms]
    assert not unknown, f"ascend_results.ini lacks {' '.join(unknown)}"


def struct_row(name: str, struct: ascend_declarations.Struct) -> str:
    members = {
        re.findall(r"\w+", each.split("=")[0].split("[")[0])[-1]: each for each in struct.members
    }
    orders = "<br>".join(f"`{{{', '.join(order)}}}`" for order in struct.orders)
    is_plain = struct.orders in ([], [[*members]])
    return (
        f"| `{name}` | `{'; '.join(members.values())}` | {'in order' if is_plain else orders} |\n"
    )


def ascend_page() -> str:
    found = ascend_declarations.declarations(HEADERS)
    text = page(
        "The signatures of Ascend C",
        "These are a kernel's calls, in `namespace AscendC` apart from the intrinsics. The"
        " [basic calls](ascend-c-calls.md), [library](ascend-c-library.md) and"
        " [Matmul](ascend-c-matmul.md) give their chips, types and findings. A repeat has 8 blocks"
        " of 32 bytes, and a vector call's strides count blocks. A `Mask` is a number of lanes, or"
        " `uint64_t[2]` with the low bits first. `[sharedTmpBuffer]` is a `LocalTensor<uint8_t>`"
        " that may be left out. `const&` is not shown.",
        ascend_calls(found.functions),
    )
    words = set(re.findall(r"\w+", text))
    text += "\n## Structs\n\n| struct | members | braces take them |\n|---|---|---|\n"
    return text + "".join(
        struct_row(name, struct)
        for name, struct in sorted(found.structs.items())
        if name in words and struct.members and re.search("Para|(?<!^Shape)Info|Config|List$", name)
    )


def requirements(rules: tuple[Rule, ...]) -> list[str]:
    """Operands that must all be apart from each other are named once."""
    pairs = {rule.terms[1:]: rule for rule in rules if rule.terms[0] == "APART"}
    names = [*dict.fromkeys(name for pair in pairs for name in pair)]
    if len(names) < 3 or len(pairs) != math.comb(len(names), 2):
        return [rule.needs for rule in rules]
    others = [rule.needs for rule in rules if rule not in pairs.values()]
    return [*others, f"{', '.join(names)} all apart"]


def page(title: str, introduction: str, calls: Iterable[Call]) -> str:
    topics: dict[str, dict[tuple[str, str], list[str]]] = {}
    for call in calls:
        needs = "; ".join(requirements(call.rules))
        does = call.does + (f"<br>*Needs* {needs}." if needs else "")
        topics.setdefault(call.topic, {}).setdefault((call.signature, does), []).append(call.name)
    lines = [f"# {title}", "", f"{introduction} `tools/call_pages.py` writes this page."]
    for topic, rows in topics.items():
        lines += ["", f"## {topic}", "", "| call | parameters | result |", "|---|---|---|"]
        lines += [
            f"| `{'` `'.join(names)}` | `{signature}` | {does} |"
            for (signature, does), names in rows.items()
        ]
    return "\n".join(lines) + "\n"


PAGES: dict[str, Callable[[], str]] = {
    "ascend-c-signatures.md": ascend_page,
    "bang-calls.md": lambda: page(
        "The calls of BANG C",
        "[BANG C](bang.md#calls) gives the types and lengths that each chip takes. `count` is in"
        " elements, and `T` is their type.",
        c_calls("bang.h", "c++"),
    ),
    "tpu-kernel-calls.md": lambda: page(
        "The calls of tpu-kernel",
        "[tpu-kernel C](tpu-kernel.md#calls) explains the layouts. A call that lacks what it"
        " *needs* is a finding.",
        c_calls("tpu_kernel.h", "c"),
    ),
    "tik-calls.md": lambda: page(
        "The calls of TIK",
        "These are the methods of `tik.Tik`; [TIK](tik.md) says what they refuse. In an"
        " instruction's summary, a and b are the sources. A repeat has 8 blocks of 32"
        " bytes, strides count blocks, and `mask` picks each repeat's lanes.",
        tik_calls(),
    ),
}

if __name__ == "__main__":
    for file, text_of in PAGES.items():
        (ROOT / "docs" / file).write_text(text_of())
