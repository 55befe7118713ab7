"""An input at its limit in docs/limits.md works, and one past it is refused."""

import json
import struct
from pathlib import Path

import numpy as np
import pytest

MIB = 1 << 20


def write_sparse(name, size):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    with open(name, "wb") as file:
        file.truncate(size)


def nested(depth):
    return json.loads("[" * depth + "]" * depth)


@pytest.mark.parametrize(
    ("file", "call"),
    [
        ("k.cpp", "run k.cpp"),
        ("k.mlu", "run k.mlu"),
        ("k.asc", "exec k.asc"),
        ("project/op_kernel/k.cpp", "run project"),
        ("base.json", "run vadd --baseline base.json"),
    ],
)
def test_sources_and_baselines(cli, file, call):
    write_sparse(file, 64 * MIB + 1)
    assert f"{file}: the file is past the limit of 64 MiB" in cli(*call.split(), exit=2).stderr


def test_the_depth_of_a_baseline(cli):
    result = cli.json("run", "vadd")
    for depth, status in (62, 0), (63, 2):
        result["parameters"] |= {"deep": nested(depth), "text": '\\"[{' * 100 + "\\"}
        Path("base.json").write_text(json.dumps(result))
        done = cli("run", "vadd", "--baseline", "base.json", exit=status)
    assert "base.json: JSON may nest at most 64 deep" in done.stderr


@pytest.mark.parametrize(
    ("header", "cause"),
    [(b" " * 32 * MIB, "past the limit of 32 MiB"), (b'"x":' + b"[" * MIB, "at most 64 deep")],
    ids=["long", "deep"],
)
def test_the_header_of_safetensors(cli, header, cause):
    Path("x.safetensors").write_bytes(struct.pack("<Q", len(header) + 1) + b"{" + header)
    assert cause in cli("run", "vadd", "--in", "x=x.safetensors", exit=2).stderr


def test_the_arrays_of_an_npz(cli):
    cli("run", "vadd", "--out", "z=z.npz")
    data = bytearray(Path("z.npz").read_bytes())
    struct.pack_into("<QQ", data, data.rindex(b"PK\6\6") + 24, MIB + 1, MIB + 1)
    Path("z.npz").write_bytes(data)
    assert "at most 1048576 arrays" in cli("run", "vadd", "--in", "x=z.npz", exit=2).stderr


def test_a_key_that_is_written(cli):
    cli("run", "vadd", "--out", "z=z.npz:" + "k" * 255)
    assert "too long" in cli("run", "vadd", "--out", "z=z.npz:" + "k" * 256, exit=2).stderr
    assert list(np.load("z.npz")) == ["k" * 255]


def test_the_depth_of_an_expression(cli):
    def one(depth):
        return "(" * (depth - 1) + "1" + ")" * (depth - 1)

    cli("explain", "vadd", "--element", f"z[{one(200)}]")
    assert "200 deep" in cli("explain", "vadd", "--element", f"z[{one(201)}]", exit=2).stderr
    commands = f"print {one(201)}\nprint {one(200)}\n"
    done = cli("debug", "vadd", input=commands, exit=2)
    assert "200 deep" in done.stderr


def test_the_depth_of_a_formula(cli):
    def tile(depth):
        return "tile={" + "(" * (depth - 1) + "size" + ")" * (depth - 1) + "}"

    cli("run", "vadd", "--shape", 256, "-p", tile(64))
    assert "too deeply" in cli("run", "vadd", "--shape", 256, "-p", tile(65), exit=2).stderr


def test_a_typed_list(cli):
    Path("k.c").write_text("void f(const void *args) { (void)*(volatile int *)args; }")
    cli("run", "k.c", "-p", "param=int32[65535]:1,int32:2")
    done = cli("run", "k.c", "-p", "param=int32[65535]:1,int32:2,3", exit=2)
    assert "larger than 262144 bytes" in done.stderr


def test_the_layers_of_a_graph(cli):
    layer = '[[layer]]\noperator = "relu"\ninputs = ["t{}"]\noutputs = ["t{}"]\n'
    start = 'format_version = 1\nchip = "bm1684x"\n[inputs]\nt0 = "float32:1x1x1x8"\n'
    Path("g.toml").write_text(start + "".join(layer.format(n, n + 1) for n in range(4097)))
    assert "4096" in cli("run", "g.toml", exit=2).stderr


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ('unit.u{} = {{ role = "vector", pipe = "v" }}', "at most 32 units"),
        ('core.k{} = {{ units = "vector", serves = 1 }}', "at most 4 kinds"),
    ],
)
def test_the_units_and_kinds_of_a_chip(cli, entry, cause):
    Path("c.toml").write_text("\n".join(['extends = "ascend310"', *map(entry.format, range(33))]))
    assert cause in cli("chips", "c.toml", exit=2).stderr


def test_the_rows_of_a_profile(cli):
    Path("p.csv").write_text("Op Name,Task Duration(us)\n" + "A,5\n" * 500_001)
    done = cli("validate", "p.csv", "--chip", "ascend910b", "--kernel", "A=vadd", exit=2)
    assert "p.csv:500002: a file holds at most 500000" in done.stderr


def test_the_budget_of_the_tuner(cli):
    assert "100000" in cli("tune", "vadd", "--budget", 100001, exit=2).stderr


def test_the_axes_that_host_code_sees(cli):
    project = cli.root / "examples/ascend-c/soft_sign"
    done = cli("run", project, "--dtype", "float16", "--shape", "1x" * 25 + "8", exit=2)
    assert "at most 25 dimensions" in done.stderr
