"""What the README's limits list as unsupported gets a message that says so."""

from pathlib import Path

import pytest

KERNEL = '#include "kernel_operator.h"\n__global__ __aicore__ void k(GM_ADDR x) { %s; }\n'


@pytest.mark.parametrize(
    ("command", "file", "text", "name"),
    [
        ("run", "k.py", "import torch\nimport triton.language as tl\n", "Triton"),
        ("run", "k.py", "from tilelang import language\n", "TileLang's own language"),
        ("run", "k.cpp", KERNEL % "AscendC::MicroAPI::RegTensor<float> r", "the Ascend 950"),
        ("run", "k.cpp", KERNEL % "AscendC::Hccl<HCCL_SERVER_TYPE_AICPU> h", "several devices"),
        ("exec", "k.asc", '#include "hccl/hccl.h"\nint main() {}\n', "several devices"),
    ],
)
def test_a_source(cli, command, file, text, name):
    if not file.endswith(".py") and not cli.path.with_name("npusim-cc").exists():
        pytest.skip("built without LLVM")
    Path(file).write_text(text)
    assert f"npusim does not support {name}" in cli(command, file, exit=2).stderr


@pytest.mark.parametrize("chip", ["ascend950", "Ascend950PR_9599", "Ascend910_95"])
def test_a_chip(cli, chip):
    assert "does not support the Ascend 950" in cli("run", "vadd", "--chip", chip, exit=2).stderr
