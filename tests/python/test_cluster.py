"""Sweeps on executors, whose rows must equal a local sweep's."""

import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_equal
from tik_bench import random

import npusim
from npusim import tik

ROOT = Path(__file__).resolve().parents[2]
KERNEL = """\
from tbe import tik
from impl.helpers import copy

def kernel(x, y, blocks=1, kernel_name="kernel"):
    inst = tik.Tik()
    x, y = (inst.Tensor("float16", x["shape"], tik.scope_gm, name) for name in "xy")
    copy(inst, y, x, blocks)
    inst.BuildCCE(kernel_name, [x], [y])
"""
HELPERS = """\
def copy(inst, to, source, blocks):
    row = inst.Tensor("float16", (32,), "local.UB", "row")
    inst.data_move(row, source, 0, 1, blocks, 0, 0)
    inst.data_move(to, row, 0, 1, blocks, 0, 0)
"""


def figures(rows):
    return [({**row.data, "host": None}, row.failure, row.outputs) for row in rows]


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            worker_dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=tmp_path_factory.mktemp("dask"),
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


class Forgetful:
    """Deletes the caller's files before the first task starts."""

    def __init__(self, executor, folder):
        self.executor = executor
        self.folder = folder

    def submit(self, *arguments):
        shutil.rmtree(self.folder, ignore_errors=True)
        return self.executor.submit(*arguments)


def test_workers_need_none_of_the_caller_s_files(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = Path("job")
    folder.mkdir()
    (folder / "kernel.py").write_text(KERNEL)
    (folder / "helpers.py").write_text(HELPERS)
    (folder / "chip.toml").write_text('format_version = 1\nextends = "ascend910a"\nname = "mine"\n')
    np.save(folder / "x.npy", random("float16", 32))
    vary = {"chip": ["ascend310", folder / "chip.toml"], "blocks": [2, 3, "many"]}
    job = folder / "kernel.py", vary, {"x": tmp_path / folder / "x.npy"}
    local = npusim.sweep(*job)
    assert [row.status for row in local] == ["ok", "fault", "invalid"] * 2
    remote = npusim.sweep(*job, executor=Forgetful(client, folder))
    assert not folder.exists()
    assert_equal(figures(remote), figures(local))
    assert str(remote) == str(local)


def test_a_c_kernel_travels_with_its_headers(tmp_path):
    if not (ROOT / "build" / "npusim-cc").exists():
        pytest.skip("built without LLVM")
    for folder in ("source", "headers"):
        (tmp_path / folder).mkdir()
    (tmp_path / "headers" / "base.h").write_text("#define BASE 40\n")
    (tmp_path / "source" / "value.h").write_text("#include <base.h>\n#define VALUE (BASE + STEP)\n")
    source = tmp_path / "source" / "fill.mlu"
    source.write_text('#include "value.h"\n__mlu_entry__ void fill(int* y) { y[0] = VALUE; }\n')
    options = {"include": [tmp_path / "headers"], "outputs": {"y": 1}, "cores": 1}
    with ThreadPoolExecutor(1) as pool:
        executor = Forgetful(pool, tmp_path)
        rows = npusim.sweep(source, {"define.STEP": [1, 2]}, executor=executor, **options)
    assert [row.outputs["y"][0] for row in rows] == [41, 42]


def test_rows_are_the_same_when_a_worker_dies_midway(client):
    job = "vadd", {"tile": [1024, 2048, 4096], "buffers": [1, 2], "seed": range(10)}
    options = {"shape": 1 << 20, "keep_outputs": False}
    first_done, victims = threading.Event(), []

    class Watched:
        scatter = client.scatter

        def submit(self, function, *arguments):
            future = client.submit(function, *arguments)
            if function is not bytes:
                future.add_done_callback(lambda _: first_done.set())
            return future

    def stop_a_worker():
        first_done.wait(60)
        address, process = next(iter(client.run(os.getpid).items()))
        victims.append(len(client.processing()[address]))
        os.kill(process, 9)

    saboteur = threading.Thread(target=stop_a_worker)
    saboteur.start()
    remote = npusim.sweep(*job, executor=Watched(), **options)
    saboteur.join()
    assert victims[0] > 0, "the worker had no task left when it died"
    assert figures(remote) == figures(npusim.sweep(*job, **options))


def test_a_tik_object_travels_to_any_executor(tmp_path):
    kernel = tik.Tik()
    y = kernel.Tensor("int32", (64,), tik.scope_gm, "y")
    value = kernel.InputScalar("int32", "value")
    row = kernel.Tensor("int32", (64,), tik.scope_ubuf, "row")
    kernel.vec_dup(64, row, value, 1, 8)
    kernel.data_move(y, row, 0, 1, 8, 0, 0)
    kernel.BuildCCE("fill", [value], [y])
    with ThreadPoolExecutor(2) as pool:
        report = tmp_path / "sweep.html"
        rows = npusim.sweep(kernel, {"value": [3, -5]}, executor=pool, report=report)
        assert [row.outputs["y"].sum() for row in rows] == [3 * 64, -5 * 64]
        assert report.read_text().lower().startswith("<!doctype html")
        with pytest.raises(npusim.InputError, match="did you mean 'value'"):
            npusim.sweep(kernel, {"valeu": [3, -5]}, executor=pool)
