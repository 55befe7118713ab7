"""Finds the files that a job reads, by following a kernel's includes and imports."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from npusim.job import Job
from npusim.vendor import impl_folder

_INCLUDE = re.compile(rb'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)
_FILE_NAME = re.compile(rb"""["']([^"'\n]+\.(?:c|mlu|py|s|toml))["']""", re.IGNORECASE)


def files_of(job: Job, chips: Sequence[str]) -> list[Path]:
    """Only files that exist; the run reports a missing one itself."""
    tensors = [*job.inputs.values(), *job.expect.values()]
    data = [Path(item) for item in [*tensors, *chips] if isinstance(item, (str, os.PathLike))]
    pending = [Path(file) for file in job.files if Path(file).suffix]
    folders = [*(file.parent.resolve() for file in pending), *map(Path, job.include)]
    sources: dict[str, Path] = {}
    while pending:
        file = pending.pop()
        if os.path.abspath(file) not in sources and file.is_file():
            sources[os.path.abspath(file)] = file
            follow = {".py": _imports, ".toml": _layers}.get(file.suffix.lower(), _includes)
            pending += follow(file, folders)
    return [*sources.values(), *filter(Path.is_file, data)]


def _includes(file: Path, folders: Sequence[Path]) -> Iterator[Path]:
    for name in _INCLUDE.findall(file.read_bytes()):
        yield from (folder / os.fsdecode(name) for folder in [file.parent, *folders])


def _layers(file: Path, _folders: Sequence[Path]) -> Iterator[Path]:
    """Any quoted text of a graph may be a kernel's or a chip's file."""
    for name in _FILE_NAME.findall(file.read_bytes()):
        yield file.parent / os.fsdecode(name)


def _imports(file: Path, folders: Sequence[Path]) -> Iterator[Path]:
    try:
        tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):
        return
    for node in ast.walk(tree):
        if not isinstance(node, (ast.Import, ast.ImportFrom)):
            continue
        module = (node.module or "") if isinstance(node, ast.ImportFrom) else ""
        level = node.level if isinstance(node, ast.ImportFrom) else 0
        for alias in node.names:
            parts = f"{module}.{alias.name}".strip(".").split(".")
            folder = file.parent.joinpath(*[".."] * (level - 1)) if level else folders[0]
            if not level and parts[0] == "impl":
                folder, parts = impl_folder(folders[0] / file.name), parts[1:]
            for part in parts:
                folder /= part
                yield from (folder.with_suffix(".py"), folder / "__init__.py")
