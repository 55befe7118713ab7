"""Plugins, built outside the tree against an installed npusim."""

import os
import shutil
import subprocess
from pathlib import Path

import manual
import numpy as np
import pytest

import npusim

pytestmark = pytest.mark.unsanitized
ROOT = Path(__file__).resolve().parents[2]


def run(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugin")
    manual.follow("operators.md", folder, ROOT / "build/npusim")
    return folder


def compile_plugin(source, library, *flags):
    run(
        "c++", "-std=c++20", "-shared", "-fPIC", f"-I{ROOT}", *flags, "-xc++", source, "-o", library
    )
    return Path(library)


@pytest.mark.parametrize("chip", ["ascend310", "bm1684x", "mlu270"])
def test_the_example_runs_alone_and_fused(folder, chip):
    command = [folder / "installed/bin/npusim", "run", "--chip", chip]
    command += ["--plugin", folder / "build-plugin/libmy_operators.so"]
    assert "y matches the reference" in run(*command, "square", "-p", "a=3")
    shown = run(*command, folder / "examples/plugin/graph.toml")
    assert "y matches the reference" in shown
    assert "layer group relu+square" in shown


def test_only_what_is_named_loads(cli, folder):
    library = shutil.copy(folder / "build-plugin/libmy_operators.so", "mine.so")
    for listed, found in [
        ("", False),
        ("::", False),
        (library, True),
        (f":{folder}/build-plugin", True),
    ]:
        env = os.environ | {"NPUSIM_PLUGIN_PATH": listed}
        assert ("square" in cli("kernels", env=env).stdout) == found
        cli("run", "square", env=env, exit=0 if found else 2)
    assert "square" in cli("kernels", "--plugin", library, "--plugin", f"./{library}").stdout


def test_a_wrong_plugin_is_a_clear_error(cli, folder):
    def refusal(*libraries):
        return cli("run", "vadd", *(f"--plugin={each}" for each in libraries), exit=2).stderr

    assert "No such file" in refusal("missing.so")
    Path("empty.cpp").write_text("")
    assert "lacks the symbol npusim_plugin_version" in refusal(compile_plugin("empty.cpp", "a.so"))
    Path("old.cpp").write_text("long npusim_plugin_version[2];")
    assert "built for plugin interface 0.0" in refusal(compile_plugin("old.cpp", "b.so"))
    original = folder / "build-plugin/libmy_operators.so"
    copy = shutil.copy(original, "copy.so")
    assert "copy.so: there is already an operator named 'square'" in refusal(original, copy)


def test_a_plugin_that_is_cut_short_is_refused(cli, folder):
    whole = (folder / "build-plugin/libmy_operators.so").read_bytes()
    for size in (0, 40, 100, 5000, len(whole) // 2, len(whole) - 1):
        Path("cut.so").write_bytes(whole[:size])
        shown = cli("run", "square", "--plugin", "cut.so", exit=2).stderr
        assert ("cut short" if size > 64 else "no shared library") in shown


def test_what_a_plugin_throws_is_its_own_fault(cli):
    Path("throws.cpp").write_text("""
        #include <cstdlib>
        #include <stdexcept>
        #include "api/plugin.h"
        static int fail(const char* stage) {
          if (std::string(stage) != std::getenv("STAGE")) return 0;
          if (std::getenv("PLAIN")) throw 7;
          throw std::runtime_error("out of ideas");
        }
        static int loaded = fail("load");
        NPUSIM_PLUGIN(operators) {
          fail("register");
          npusim::Operator mine = npusim::find_operator("relu");
          mine.name = "mine";
          mine.infer = [](auto& problem) { fail("infer"); return problem.inputs; };
          mine.reference = [](auto&, auto, auto&) { fail("reference"); };
          mine.types_on = [](auto&) { fail("types_on"); return npusim::TypeSet(~0); };
          operators.push_back(mine);
        }""")
    library = compile_plugin("throws.cpp", "throws.so")
    for stage in ("load", "register", "infer", "reference", "types_on"):
        for plain, words in [({}, "out of ideas"), ({"PLAIN": "1"}, "no std::exception")]:
            env = os.environ | {"STAGE": stage} | plain
            shown = cli("run", "mine", "--plugin", library, env=env, exit=2).stderr
            assert "plugin throws.so" in shown
            assert words in shown


def test_a_plugins_window_is_sliced_on_chips_without_lanes(cli):
    source = Path(__file__).with_name("samples") / "row_sum.cpp.in"
    link = [f"-L{cli.path.parent}", "-Wl,--no-as-needed", "-lnpusim"]
    npusim.load_plugin(compile_plugin(source, "row_sum.so", *link))
    x = np.random.default_rng(0).standard_normal((2, 3, 301, 64), np.float32)
    graph = npusim.Graph()
    y = graph.add("row-sum", graph.add("row-sum", graph.add("relu", graph.input("x"))))
    expected = x.clip(0)
    for _ in range(2):
        expected = expected[:, :, :-1] + expected[:, :, 1:]
    for chip in ("ascend310", "ascend910b", "mlu270"):
        npusim.run(graph, {"x": x}, expect={y: expected}, chip=chip, strict=True)
