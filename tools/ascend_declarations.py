"""The public functions and structs of the Ascend C headers, as clang prints them."""

from __future__ import annotations

import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

# What the compiler's driver would define. No signature depends on the values.
MACROS = [
    *(f"__NPUSIM_{memory}_BYTES=65536" for memory in ["UB", "L1", "L0A", "L0B", "L0C"]),
    *["__NPUSIM_HAS_SHAPES=1", "__NPUSIM_PLACES_BUFFERS=1", "__NPUSIM_LAYOUTS=inline"],
    *["__CCE_AICORE__=220", "__NPU_ARCH__=2201", "__DAV_VEC__", "__NPUSIM_LIBRARY_WORKSPACE=0"],
]
# The internal classes that users know under another name.
KNOWN_AS = {
    "detail::MatmulObject": "Matmul",
    "detail::Shaped": "LocalTensor",
    "detail::WithTrait": "LocalTensor",
}
BRACKETED = r"(?:[^()]|\((?:[^()]|\([^()]*\))*\))*"
HEAD = r"(?:template <(?P<head>(?:[^<>]|<(?:[^<>]|<[^<>]*>)*>)+)> )?"
SCOPE = re.compile(rf"{HEAD}(?P<kind>namespace|class|struct|union)(?P<name> \w*)(?: : .*)? \{{")
FUNCTION = re.compile(
    rf"{HEAD}(?P<result>(?:decltype\(auto\) |[^(])*?)(?P<name>operator(?:\(\)|\[\])|(?:\w+::)?\w+)"
    rf"(?:<[\w, .]*>)?\((?P<parameters>{BRACKETED})\)(?P<rest>.*)\{{"
)
LACKING = r"Anything|CubeRes|CubeGroup|Kfc|Hccl|Mc2"
SPARE = "LocalTensor<uint8_t> sharedTmpBuffer"


@dataclass
class Struct:
    members: list[str] = field(default_factory=list)
    #: The members that each constructor sets, in the order of its parameters.
    orders: list[list[str]] = field(default_factory=list)


@dataclass
class Declarations:
    functions: dict[str, list[str]] = field(default_factory=dict)
    structs: dict[str, Struct] = field(default_factory=dict)


def printed(headers: Path) -> str:
    command = ["clang-19", "-x", "c++", "-std=c++17", "-w", "-fsyntax-only", f"-I{headers}"]
    command += [*(f"-D{macro}" for macro in MACROS), "-Xclang", "-ast-print"]
    command += [str(headers / "ascendc/kernel_operator.h")]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    words = rf'__attribute__\(\({BRACKETED}\)\) ?|\b(inline|constexpr|explicit|static) |extern "C" '
    words += r"|(, )?const char \*name = __npusim_name\(\d\)| alignas\(\d+\)"
    # An instance with no body lacks its line's end, and a class that has instances leaves a `;`.
    text = re.sub(r"(?<=\S)(?= {4,}\S)|(?<=\))(?=template|__attribute__)", "\n", text)
    return re.sub(rf"(?m){words}|^;$", "", text[text.index("\nnamespace AscendC") :])


def public_lines(text: str) -> Iterator[tuple[str, str]]:
    """Each public line directly in a namespace or class, after the name of that."""
    scopes: list[str | None] = []
    is_public: dict[int, bool] = {}
    for indented in text.splitlines():
        line = indented.lstrip()
        depth = (len(indented) - len(line)) // 4
        if line in ("public:", "protected:", "private:"):
            is_public[depth + 1] = line == "public:"
        elif line and depth <= len(scopes):
            del scopes[depth:]
            is_open = None not in scopes and is_public.get(depth, True)
            if scope := SCOPE.fullmatch(line):
                is_public[depth + 1] = scope["kind"] != "class"
            elif is_open:
                owner = "::".join(name for name in scopes if name and name != "AscendC")
                yield KNOWN_AS.get(owner, owner).removeprefix("layouts").lstrip(":"), line
            scopes.append(scope["name"].strip() if scope and is_open else None)


def separated(items: str) -> list[str]:
    return re.findall(r"(?:[^,<({]|<(?:[^<>]|<[^<>]*>)*>|\([^()]*\)|\{[^{}]*\})+", items)


def plain(declaration: str) -> str:
    """What is only read is shown as a value."""
    text = re.sub(r"^const ([^*]*?)(?: &(?!&)|( )(?=\w+( =|$)))", r"\1 ", declaration.strip())
    text = re.sub(r"PrimT<(\w+)>", r"\1", re.sub(r"\b(detail|lib|AscendC)::|typename ", "", text))
    text = re.sub(r"std::conditional_t<1, (\w+), None>", r"\1", text)
    return " ".join(re.sub(r" ([*&]+|&?\.\.\.)(?=[\w ]|$)", r"\1 ", text).split())


def signature(function: re.Match[str]) -> str:
    head = [plain(each) for each in separated(function["head"] or "")]
    head = [re.sub(r"^(template <.*?> )?class ", "", each) for each in head]
    # The others are always deduced, or only choose among overloads.
    head = [each for each in head if not re.match(r"=|std::|(Mask|Repeats)$|class\.\.\.", each)]
    parameters = ", ".join(map(plain, separated(function["parameters"])))
    result = plain(function["result"])
    return (
        (f"<{', '.join(head)}>" if head else "")
        + f"({parameters})"
        + ("" if result in ("", "void", "auto", "decltype(auto)") else f" -> {result}")
    )


def folded(signatures: list[str]) -> list[str]:
    """Two forms that differ only in `sharedTmpBuffer` become one."""
    shorter = {each: each.replace(f", {SPARE}", "") for each in signatures if SPARE in each}
    return [
        each.replace(SPARE, "[sharedTmpBuffer]") if shorter.get(each) in signatures else each
        for each in dict.fromkeys(signatures)
        if each not in shorter.values()
    ]


def member_order(constructor: re.Match[str]) -> list[str]:
    setters = re.findall(r"(\w+)[({]+(\w+)", constructor["rest"])
    members = {parameter: member for member, parameter in setters}
    parameters = re.findall(r"(\w+)(?:\[\d+\])?(?: = [^,]*)?(?:, |$)", constructor["parameters"])
    return [members.get(parameter, parameter) for parameter in parameters]


def declarations(headers: Path) -> Declarations:
    found = Declarations()
    for owner, line in public_lines(printed(headers)):
        # Left out: what npusim lacks, and the copies of calls for tensors with traits.
        if re.search(LACKING, owner + line) or re.search(r"\b(detail|std|Std|Impl|__\w+)\b", owner):
            continue
        if re.search(
            r"IfTrait|Trial |^(using|typedef|enum|friend|template<>)|operator(?![(\[])", line
        ):
            continue
        struct = found.structs.setdefault(owner, Struct())
        if function := FUNCTION.fullmatch(line):
            name = f"{owner}::{function['name']}".lstrip(":")
            is_constructor = function["name"] in (owner, "MatmulObject")
            if is_constructor and not function["parameters"]:
                continue
            if is_constructor and not re.search("Tensor|Layout|Barrier", owner):
                struct.orders.append(member_order(function))
            elif not re.search(r"\b__|~", function["result"] + name):
                found.functions.setdefault(name, []).append(signature(function))
        elif re.fullmatch(r"[^(]*\w[^(]*;", line):
            struct.members.append(plain(re.sub(r"( =)?( \{\})?;$", "", line)))
    found.functions = {name: folded(forms) for name, forms in found.functions.items()}
    return found
