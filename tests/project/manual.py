"""Follows a page of the manual as a reader would, and finds commands that this would miss."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = {
    page.name: page.read_text()
    for page in [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
}
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.M | re.S)
# A command, and the output that is shown under it.
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.M)
# These change the machine or the checkout, so other scripts run them.
SET_UP = re.compile(r"(make|sudo|apt|git clone|pip install|conda|micromamba)\b")
# Of those, the ones that are no goal of `make`: a file that runs each, and its words there.
RUN_BY = {"pip install dist/npusim-*.whl": ("tools/wheel/build", '"$scratch"/bundled/*.whl')}


def path_of(page):
    return ROOT / page if (ROOT / page).exists() else ROOT / "docs" / page


def blocks(text, language):
    return [body for own, body in BLOCK.findall(text) if own == language]


def commands(text):
    return [each for block in blocks(text, "console") for each in COMMAND.findall(block)]


def shows(shown, printed):
    """Blanks count for nothing, and `...` stands for any text."""
    printed = f" {' '.join(printed.split())} "
    parts = re.split(r"(?<!\S)\.\.\.(?!\S)", shown)
    return all(f" {' '.join(part.split())} " in printed for part in parts if part.strip())


def follow(page, folder, command_path):
    """Runs its commands, and then its Python, in a copy of the checkout."""
    generated = shutil.ignore_patterns(".*", "build", "build-*", "dist", "__pycache__")
    shutil.copytree(ROOT, folder, ignore=generated, dirs_exist_ok=True)
    (folder / "build").symlink_to(command_path.parent)
    (folder / ".venv").symlink_to(ROOT / ".venv")
    path = f"{command_path.parent}:{Path(sys.executable).parent}:{os.environ['PATH']}"
    steps = [step for step in commands(PAGES[page]) if not SET_UP.match(step[0])]
    if script := "\n".join(blocks(PAGES[page], "python")):
        (folder / "page.py").write_text(script)
        steps.append(("python page.py", ""))
    variables = ""
    for command, shown in steps:
        if re.match(r"\w+=\S+$|\w+='.*'$", command):
            variables += command + "\n"
        done = subprocess.run(
            ["bash", "-c", variables + command],
            cwd=folder,
            env={**os.environ, "PATH": path},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=600,
            check=False,
        )
        printed = done.stdout + done.stderr
        expected = re.search(r"# exit (\d+)$", command)
        if done.returncode != (int(expected[1]) if expected else 0) or not shows(shown, printed):
            raise AssertionError(f"$ {command}\n{printed}exit {done.returncode}; shown:\n{shown}")


def _is_goal(command):
    goals = re.findall(r"^([\w -]+):", (ROOT / "Makefile").read_text(), re.M)
    words = [word for word in shlex.split(command, comments=True) if "=" not in word]
    return words[0] == "make" and set(words[1:]) <= set(" ".join(goals).split())


def untested(text, help_of):
    """Commands that follow() does not run. One within a sentence need only name what exists."""
    is_command = r"(?:\$|npusim|python|cmake|make|pip) .*"
    for language, body in BLOCK.findall(text):
        if language not in ("console", "python", "", "text", "cpp", "cmake", "diff", "toml"):
            yield body
        elif language not in ("console", "python"):
            yield from re.findall(rf"^ *{is_command}", body, re.M)
    for command, _ in commands(text):
        if command in RUN_BY:
            file, words = RUN_BY[command]
            if words not in (ROOT / file).read_text():
                yield command
        elif SET_UP.match(command) and not _is_goal(command):
            yield command

    prose = BLOCK.sub("", text)
    yield from re.findall(rf"^    {is_command}", prose, re.M)
    yield from (each for each in re.findall(r"`(make [^`]*)`", prose) if not _is_goal(each))
    scripts = re.findall(r"`python ((?:bench|tools|examples)/\S+\.py)", prose)
    yield from (script for script in scripts if not (ROOT / script).exists())
    for verb, rest in re.findall(r"`npusim ([a-z]+)([^`]*)`", prose):
        known = re.findall(r"--[\w-]+", help_of(verb))
        yield from (option for option in re.findall(r"--\w[\w-]*", rest) if option not in known)
