"""The installed tree, the packages' own test, and the rules of the source's layout."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

CONSUMER = """\
#include "api/run.h"

int main() {
  npusim::api::Request request{.source = {.files = {"vadd"}}};
  request.set("shape", "3x5");
  const npusim::api::Result result = npusim::api::run(request);
  return result.checks.at(0).comparison.compared == 15 && result.cycles > 0 ? 0 : 1;
}
"""
CONSUMER_PROJECT = """\
cmake_minimum_required(VERSION 3.25)
project(consumer CXX)
find_package(npusim 0.1 REQUIRED)
add_executable(consumer consumer.cpp)
target_link_libraries(consumer npusim::npusim)
"""


def output_of(*command):
    return subprocess.check_output(command, text=True)


def test_an_installed_tree_works_after_it_moves(cli):
    output_of("cmake", "--install", cli.path.parent, "--prefix", "first")
    prefix = Path("first").rename("moved").resolve()
    assert str(prefix) in output_of("ldd", prefix / "bin/npusim")
    assert json.loads(output_of(prefix / "bin/npusim", "run", "vadd", "--json"))["status"] == "ok"

    Path("consumer.cpp").write_text(CONSUMER)
    Path("CMakeLists.txt").write_text(CONSUMER_PROJECT)
    output_of("cmake", "-B", "out", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    output_of("cmake", "--build", "out")
    output_of("out/consumer")
    included = output_of("ninja", "-C", "out", "-t", "deps")
    assert "api/run.h" in included
    assert not re.search("/(fmt|boost|nlohmann|tbb)/", included)


def test_the_smoke_test_of_the_packages_passes(cli, monkeypatch):
    monkeypatch.setenv("PATH", str(cli.path.parent), prepend=os.pathsep)
    lines = output_of(sys.executable, cli.root / "tools/smoke_test.py", "--without", "host")
    # Every chip rounds the same sums alike.
    assert len({line.split()[1] for line in lines.splitlines() if "vadd --chip" in line}) == 1


def test_the_conda_recipe_has_the_projects_version(cli):
    version = cli("--version").stdout.split()[-1]
    assert f'version: "{version}"' in (cli.root / "tools/conda/recipe.yaml").read_text()


def test_no_library_loads_from_the_current_folder(cli):
    for name in ("libc.so.6", "libstdc++.so.6", "libfmt.so.9", "libnpusim.so"):
        Path(name).write_text("not a library")
    cli("run", "vadd")
    Path("empty.mlu").write_text("__mlu_entry__ void empty() {}\n")
    cli("run", "empty.mlu")


@pytest.mark.parametrize(
    ("file", "module", "allowed", "refused"),
    [
        ("sim/a.h", "sim/", "isa/a.h", "api/a.h"),
        ("sim/check/a.h", "sim/check/", "sim/memory/a.h", "sim/ops/values/a.h"),
        ("sim/check/a.h", "sim/check/", "sim/reporter.h", "sim/timing/a.h"),
        ("sim/core/a.cpp", "sim/core/", "sim/simulate.h", "sim/run.h"),
        ("graph/a.h", "graph/", "files/a.h", "api/run.h"),
        ("api/a.h", "api/", "traces/a.h", "../cli/a.h"),
    ],
)
def test_an_include_the_wrong_way_is_found(cli, file, module, allowed, refused):
    Path(file).parent.mkdir(parents=True)
    Path(file).write_text(f'#include "{allowed}"\n#include <fmt/a.h>\n#include "{refused}"\n')
    check = [sys.executable, cli.root / "tools/check_includes.py", "."]
    done = subprocess.run(check, capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert done.stderr == f"{file}:3: error: {module} may not include {refused}\n"


def test_only_an_instructions_own_family_tests_its_opcode(cli):
    shared = ["acl", "api", "cli", "debug", "files", "frontends", "graph", "isa", "python"]
    shared += ["sources", "traces", "sim/check", "sim/memory", "sim/timing", "sim/view"]
    # These hold the meaning of scalar arithmetic, or select among its instructions.
    arithmetic = ("isa/scalar_semantics.h", "isa/builder/value.cpp", "frontends/translate/")
    tests = re.compile(r"(case|[=!<>]=|[ ][<>]) Opcode::|Opcode::\w+ [=!<>]=|&Instruction::opcode")
    paths = [path for folder in shared for path in (cli.root / folder).rglob("*.[hc]*")]
    names = {path.relative_to(cli.root).as_posix(): path for path in paths}
    found = {
        n for n, p in names.items() if p.suffix in {".h", ".cpp"} and tests.search(p.read_text())
    }
    assert "isa/builder/value.cpp" in found
    assert {name for name in found if not name.startswith(arithmetic)} == set()
