from pathlib import Path

import pytest

# y = x + bias, on the scalar unit, for any shape.
ADD_BIAS = """\
.npusim 1
.name add_bias
.blocks 1
.input x i32 any
.output y i32 like x
.arg n r0 i64 elements x
.arg bias r1 i32
  mul r0, r0, 4
  mov r2, 0
again:
  ble r0, r2, done
  ld.i32 r3, @x, r2
  add.i32 r3, r3, r1
  st.i32 @y, r2, r3
  add r2, r2, 4
  jump again
done:
"""


@pytest.fixture
def kernel(cli):
    """Writes an assembly file that `cli` can run, and returns its name."""

    def write(text, name="kernel.s"):
        Path(name).write_text(text)
        return name

    return write


@pytest.fixture
def add_bias(kernel):
    return kernel(ADD_BIAS, "add_bias.s")


@pytest.fixture
def endless(kernel):
    """Counts to the parameter `n`, which takes minutes at its default."""
    return kernel(
        ".npusim 1\n.blocks 1\n.output y i64 1\n.arg n r0 i64 = 1000000000000\n"
        "  mov r1, 0\nagain:\n  add r1, r1, 1\n  blt r1, r0, again\n  st @y, 0, r1\n",
        "endless.s",
    )
