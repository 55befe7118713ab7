"""Checks that includes between the project's folders run one way."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

BELOW_API = {"isa", "sim", "kernels", "traces", "frontends"}
MAY_INCLUDE: dict[str, set[str]] = {
    "isa": set(),
    "sim": {"isa"},
    "kernels": {"isa"},
    "traces": {"isa", "sim"},
    "frontends": {"isa"},
    "api": BELOW_API,
    "cli": {"api", *BELOW_API},
    "python": {"cli", "api", *BELOW_API},
}
PROJECT_FOLDERS = {*MAY_INCLUDE, "tests", "bench", "examples", ".."}
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^/">]+)/')


def violations(root: Path) -> Iterator[str]:
    for folder, allowed in MAY_INCLUDE.items():
        forbidden = PROJECT_FOLDERS - allowed - {folder}
        for path in sorted((root / folder).rglob("*")):
            if path.suffix not in {".h", ".cpp", ".inc"}:
                continue
            for number, line in enumerate(path.read_text("utf-8").splitlines(), 1):
                match = INCLUDE.match(line)
                if match and match[1] in forbidden:
                    yield f"{path}:{number}: error: {folder}/ may not include {match[1]}/"


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path(sys.argv[1]))) or None)
