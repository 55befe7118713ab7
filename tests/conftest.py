"""Fixtures for every area's Python tests."""

import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
NPUSIM = Path(os.environ.get("NPUSIM", ROOT / "build" / "npusim")).resolve()


@pytest.fixture(autouse=True, scope="session")
def compiler_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


def pytest_configure(config):
    config.addinivalue_line("markers", "unsanitized: cannot run on a build with sanitizers")


class Cli:
    """Runs the command in a scratch folder and checks its exit status."""

    path = NPUSIM
    root = ROOT

    def __init__(self, folder):
        self.folder = folder

    def __call__(self, *arguments, exit=0, **options):
        done = subprocess.run(
            [NPUSIM, *map(str, arguments)],
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 120, **options},
            cwd=self.folder,
            text=True,
            check=False,
        )
        assert done.returncode == exit, f"{done.stdout}\n{done.stderr}"
        return done

    def json(self, *arguments, exit=0, **options):
        return json.loads(self(*arguments, "--json", exit=exit, **options).stdout)

    def start(self, *arguments):
        return subprocess.Popen(
            [NPUSIM, *map(str, arguments)],
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )


@pytest.fixture
def cli(tmp_path, tmp_path_factory, monkeypatch):
    """The command. It and the test both work in `tmp_path`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
    return Cli(tmp_path)
