"""Each piece of advice is applied to the source, and must give the cycles that it promised."""

import os
import re
from pathlib import Path

import pytest

import npusim

ROOT = Path(__file__).resolve().parents[2]
SLOW = ROOT / "examples" / "slow"
needs_llvm = pytest.mark.skipif(
    not (ROOT / "build/npusim-cc").exists(), reason="built without LLVM"
)

# Load, add and store through a fresh tile each time, with a barrier where a flag would do.
STAGES = """\
.chip ascend910b
.cores 1
.input x f32 32768
.output y f32 32768
.buffer tiles ub 0 131072
  mov %at, 0
next:
  add %tile, %at, @tiles
  add %from, %at, @x
  add %to, %at, @y
  copy.f32 %tile, %from, length=256
  barrier all ; loaded
  vadds.f32 %tile, %tile, 1, repeat=32
  set_flag v, mte3, 0
  wait_flag v, mte3, 0
  copy.f32 %to, %tile, length=256
  barrier all ; stored
  add %at, %at, 8192
  blt %at, 131072, next
"""
TIK = """\
from tbe import tik

def kernel(x, y, z, kernel_name="kernel"):
    t = tik.Tik()
    x, y, z = (t.Tensor("float16", (16 * 8192,), tik.scope_gm, name) for name in "xyz")
    with t.for_range(0, 16) as i:
        a = t.Tensor("float16", (8192,), tik.scope_ubuf, "a")
        b = t.Tensor("float16", (8192,), tik.scope_ubuf, "b")
        t.data_move(a, x[i * 8192], 0, 1, 512, 0, 0)
        t.data_move(b, y[i * 8192], 0, 1, 512, 0, 0)
        with t.for_range(0, 8):
            t.vec_max(128, a, a, b, 64, 8, 8, 8)
        t.data_move(z[i * 8192], a, 0, 1, 512, 0, 0)
    t.BuildCCE(kernel_name, [x, y], [z])
"""
BANG = """\
__mlu_entry__ void twice(float* x, float* y) {
  __nram__ float tiles[8][4096];
  for (int i = 0; i < 8; ++i) {
    __memcpy_async(tiles[i], x + i * 4096, 16384, GDRAM2NRAM);
    __sync();
    for (int k = 0; k < 4 + i % 2 * 60; ++k) __bang_mul_scalar(tiles[i], tiles[i], 2.0f, 4096);
    __sync(); // computed
  }
  __memcpy(y, tiles, sizeof tiles, NRAM2GDRAM);
}
"""


class Advised:
    def __init__(self, text, suffix=".s", **options):
        self.text, self.suffix, self.options = text, suffix, options
        self.result = npusim.run(npusim.source(text, suffix), advise=True, **options)
        self.advice = self.result.advice
        cycles = [each.cycles for each in self.advice]
        assert cycles == sorted(cycles)
        assert all(each < self.result.cycles for each in cycles)

    def on(self, topic, bound=False):
        return next(each for each in self.advice if (each.topic, each.bound) == (topic, bound))

    def line_of(self, code):
        return self.text[: self.text.index(code)].count("\n") + 1

    def confirm(self, advice, *replacements, **options):
        text = self.text
        for old, new in zip(replacements[::2], replacements[1::2], strict=True):
            assert old in text
            text = text.replace(old, new)
        after = npusim.run(npusim.source(text, self.suffix), **{**self.options, **options})
        assert after.findings == []
        assert after.cycles == pytest.approx(advice.cycles, rel=0.03)
        # Within 3% of the promise is not enough where the gain is small.
        assert self.result.cycles - after.cycles > 0.8 * (self.result.cycles - advice.cycles)
        for name, values in self.result.outputs.items():
            assert after.outputs[name].tobytes() == values.tobytes()


def quoted(advice):
    return re.findall("`(.*?)`", advice.text)


def test_a_needless_barrier_goes():
    kernel = Advised((SLOW / "barrier.s").read_text())
    first = kernel.advice[0]
    assert (first.topic, first.line) == ("barrier", kernel.line_of("barrier all"))
    kernel.confirm(first, "barrier all", "")


def test_a_needed_barrier_narrows_to_a_flag():
    kernel = Advised(STAGES)
    first = kernel.advice[0]
    assert {each["line"] for each in first.lines} == {
        kernel.line_of("loaded"),
        kernel.line_of("stored"),
    }
    flag = [code for code in quoted(first) if "flag" in code]
    assert [code.split()[0] for code in flag] == ["set_flag", "wait_flag"]
    kernel.confirm(first, "barrier all ; loaded", "\n".join(flag), "barrier all ; stored", "")


def test_a_barrier_that_guards_a_reused_tile_is_never_just_removed():
    kernel = Advised(STAGES.replace("%at, @tiles", "0, @tiles"))
    for advice in kernel.advice:
        assert "emove" not in advice.text


def test_a_needless_flag_goes_and_the_others_stay():
    text = STAGES.replace("barrier all ; loaded", "set_flag mte2, v, 0\nwait_flag mte2, v, 0")
    needless = "set_flag mte3, s, 1\nwait_flag mte3, s, 1"
    kernel = Advised(text.replace("barrier all ; stored", needless))
    advice = kernel.on("flag")
    assert [each["line"] for each in advice.lines] == [kernel.line_of(needless) + n for n in (0, 1)]
    kernel.confirm(advice, needless, "")


def test_a_buffer_moves_to_other_banks():
    kernel = Advised((SLOW / "banks.s").read_text())
    address = re.search(r"Move 'b' by 256 B, to address (\d+)", kernel.advice[0].text)[1]
    kernel.confirm(kernel.advice[0], "65536", address)
    # Each of the 128 repeats took two cycles.
    assert kernel.result.cycles - kernel.advice[0].cycles == 128


def test_the_buffers_in_the_way_move_too():
    kernel = Advised((SLOW / "banks.s").read_text().replace("131072", "98304"))
    assert "and the buffers above it" in kernel.advice[0].text
    kernel.confirm(kernel.advice[0], "65536", "65792", "98304", "98560")


def test_an_operand_moves_within_its_buffer_only_if_its_values_stay():
    text = """\
.chip ascend910b
.cores 1
.input x f32 16384
.output y f32 2048
.buffer rows ub 0 65536 zeroed
.buffer sums ub 65536 8192
  ;load
  vadd.f32 @sums, @rows, @rows+1024, repeat=32, rep=(8,48,48)
  barrier all
  copy.f32 @y, @sums, length=256
"""
    kernel = Advised(text)
    assert "second source by 256 B" in kernel.on("banks").text
    kernel.confirm(kernel.on("banks"), "@rows+1024", "@rows+1280")
    loaded = Advised(text.replace(";load", "copy.f32 @rows, @x, length=2048\nbarrier all"))
    assert all(each.bound for each in loaded.advice if each.topic == "banks")


def test_a_stride_is_blamed_with_its_bound():
    kernel = Advised((SLOW / "bursts.s").read_text())
    first = kernel.advice[0]
    assert (first.topic, first.bound, first.line) == ("stride", True, kernel.line_of("copy"))
    kernel.confirm(first, "bursts=2048, length=1, gap=(0, 15)", "length=2048")
    # Each burst of 32 B takes a request of 128 B.
    assert kernel.result.data["global_bytes"] == {"read": 65536, "written": 0}
    assert kernel.result.data["fetched_bytes"] == 4 * 65536
    assert "fetches 4 times the bytes" in kernel.result.data["verdict"]["remarks"][0]["text"]


def test_rows_that_straddle_lines_get_a_bound():
    text = """\
.chip ascend910b
.cores 1
.workspace x f16 1048576 zeroed
.buffer rows ub 0 131072
  copy.f16 @rows, @x, bursts=256, length=16, gap=(0, 33)
"""
    kernel = Advised(text)
    kernel.confirm(kernel.on("alignment", bound=True), "33", "48")
    assert all(each.topic != "alignment" for each in Advised(text.replace("33", "48")).advice)


def test_loads_bypass_a_cache_that_the_tensors_overflow():
    options = {"chip": "ascend910b", "shape": 1 << 22, "parameters": {"chip.cache.bytes": 1 << 20}}
    kernel = Advised(npusim.lower("vadd", cores=24, tile=8192, **options), **options)
    advice = kernel.on("l2")
    lines = kernel.text.splitlines()
    loads = dict.fromkeys(lines[each["line"] - 1] for each in advice.lines)
    kernel.confirm(advice, *(text for load in loads for text in (load, load + ", bypass=1")))


def test_a_kernel_that_every_core_repeats_is_not_given_more():
    kernel = Advised(STAGES)
    assert all(each.topic != "cores" for each in kernel.advice)


def test_a_built_in_kernel_is_advised_in_its_parameters():
    options = {"chip": "ascend910b", "shape": 200_000, "tile": 256, "buffers": 1, "cores": 2}
    result = npusim.run("vadd", advise=True, **options)
    changes = [each for each in result.advice if not each.bound]
    assert {"parameter", "buffers", "cores"} <= {each.topic for each in changes}
    for advice in changes:
        name, value = re.fullmatch(r"(?:-p |--)(\w+)[= ](\w+)", quoted(advice)[0]).groups()
        assert npusim.run("vadd", **{**options, name: value}).cycles == advice.cycles


def test_a_kernel_with_no_fault_to_find_gets_the_bound_of_its_pipe():
    kernel = Advised(".cores 1\n.buffer a ub 0 65280 zeroed\nvexp.f16 @a, @a, repeat=255\n")
    (advice,) = kernel.advice
    assert (advice.topic, advice.bound, advice.line) == ("pipe", True, 3)
    assert advice.cycles - kernel.result.data["launch_cycles"] < 5


def test_a_graph_s_bounds_name_the_layer_that_they_free():
    result = npusim.run(ROOT / "examples/graphs/absadd_concat.toml", advise=True)
    assert result.advice
    assert all(each.cycles < result.cycles for each in result.advice)


@pytest.fixture(scope="module")
def tik_kernel():
    return Advised(TIK, ".py", shape=16 * 8192)


def test_tik_gets_a_second_set_of_buffers(tik_kernel):
    advice = tik_kernel.on("buffers")
    assert advice.line == tik_kernel.line_of("for_range(0, 16)")
    tik_kernel.confirm(advice, "for_range(0, 16)", "for_range(0, 16, thread_num=2)")


def test_tik_gets_a_gap_between_its_tensors(tik_kernel):
    advice = tik_kernel.on("banks")
    assert "256 B just before 'b'" in advice.text
    spare = 't.Tensor("int8", (256,), tik.scope_ubuf, "spare"); '
    tik_kernel.confirm(advice, "b = t.Tensor", spare + "b = t.Tensor")


def test_tik_gets_no_buffers_that_it_has_or_that_do_not_fit():
    doubled = TIK.replace("(0, 16)", "(0, 16, thread_num=2)")
    for text in (
        doubled,
        TIK.replace('(8192,), tik.scope_ubuf, "b"', '(80000,), tik.scope_ubuf, "b"'),
    ):
        advice = Advised(text, ".py", shape=16 * 8192).advice
        assert all(each.bound for each in advice if each.topic == "buffers")


def test_tik_loses_a_barrier_and_is_told_of_a_scalar_read():
    doubled = TIK.replace("(0, 16)", "(0, 16, thread_num=2)")
    store = "        t.data_move(z"
    barrier = '        t.pipe_barrier("PIPE_ALL")\n'
    kernel = Advised(doubled.replace(store, barrier + store), ".py", shape=16 * 8192)
    assert quoted(kernel.on("barrier")) == ['pipe_barrier("PIPE_ALL")']
    kernel.confirm(kernel.on("barrier"), barrier, "")

    read = '        t.vec_adds(1, b, b, t.Scalar("float16", init_value=a[0]), 1, 8, 8)\n'
    kernel = Advised(doubled.replace(store, read + store), ".py", shape=16 * 8192)
    stall = kernel.on("stall", bound=True)
    assert (stall.line, "scalar read of 'a'" in stall.text) == (kernel.line_of("Scalar"), True)
    assert "scalar read of 'a'" in kernel.result.data["verdict"]["remarks"][0]["text"]
    kernel.confirm(stall, read, "        t.vec_adds(1, b, b, 1.0, 1, 8, 8)\n")


@needs_llvm
def test_ascend_c_gets_buffers_a_gap_and_blocks():
    text = (ROOT / "examples/ascend-c/add.cpp").read_text().replace("BUFFERS 2", "BUFFERS 1")
    text = text.replace("Add(z, x, y, count);", "for (int k = 0; k < 4; ++k) Add(z, x, y, count);")
    kernel = Advised(text, ".cpp", shape=1 << 18, n=1 << 18, blocks=2)
    assert "'xQueue', 'yQueue' and 'zQueue' 2 buffers" in kernel.on("buffers").text
    kernel.confirm(kernel.on("buffers"), "BUFFERS 1", "BUFFERS 2")
    assert "TBuf of 256 B just before 'yQueue'" in kernel.on("banks").text
    init = "pipe.InitBuffer(yQueue"
    kernel.confirm(kernel.on("banks"), init, "TBuf<> spare; pipe.InitBuffer(spare, 256); " + init)
    kernel.confirm(kernel.on("cores"), blocks=int(quoted(kernel.on("cores"))[0].split("=")[1]))


SCALE = """\
#include "kernel_operator.h"
using namespace AscendC;
extern "C" __global__ __aicore__ void scale(__gm__ float* x, __gm__ float* y) {
  GlobalTensor<float> xGm, yGm;
  xGm.SetGlobalBuffer(x);
  yGm.SetGlobalBuffer(y);
  TPipe pipe;
  TQue<TPosition::VECIN, 1> xQueue;
  TQue<TPosition::VECOUT, 1> yQueue;
  TBuf<> one, other;
  pipe.InitBuffer(xQueue, 1, 8192);
  pipe.InitBuffer(yQueue, 1, 8192);
  pipe.InitBuffer(one, 8192);
  pipe.InitBuffer(other, 8192);
  for (int at = 0; at < 32768; at += 2048) {
    LocalTensor<float> in = xQueue.AllocTensor<float>();
    DataCopy(in, xGm[at], 2048);
    xQueue.EnQue(in);
    in = xQueue.DeQue<float>();
    LocalTensor<float> out = yQueue.AllocTensor<float>();
    Muls(out, in, 2.0f, 2048);
    //more
    xQueue.FreeTensor(in);
    yQueue.EnQue(out);
    out = yQueue.DeQue<float>();
    DataCopy(yGm[at], out, 2048);
    yQueue.FreeTensor(out);
  }
}
"""


@needs_llvm
@pytest.mark.parametrize(
    ("more", "topic"), [("PipeBarrier<PIPE_ALL>();", "barrier"), ("", "buffers")]
)
def test_advice_on_ascend_c_compiles_nothing(cli, more, topic):
    Path("k.cpp").write_text(SCALE.replace("//more", more))
    # A file that was saved a moment ago is not cached.
    os.utime("k.cpp", (0, 0))
    cache = Path(os.environ["XDG_CACHE_HOME"])
    cli("run", "k.cpp", "--shape", 32768)
    compiled = set(cache.rglob("*"))
    advice = cli.json("run", "k.cpp", "--shape", 32768, "--advise")["advice"]
    assert topic in [each["topic"] for each in advice if not each["bound"]]
    assert compiled == set(cache.rglob("*")) != set()


@needs_llvm
def test_ascend_c_keeps_a_barrier_that_its_compiler_would_put_back():
    def kernel(second):
        # No two of these calls touch the same bytes, but the compiler sees only whole buffers.
        fills = f"""for (int k = 0; k < 512; k += 64) {{
            Duplicate(one.Get<float>()[k], 1.0f, 64);
            PipeBarrier<PIPE_V>();
            Duplicate({second}.Get<float>()[1024 + k], 1.0f, 64);
            PipeBarrier<PIPE_V>(); // stays
        }}"""
        return Advised(SCALE.replace("//more", fills), ".cpp", shape=32768)

    assert all(each.topic != "barrier" for each in kernel("one").advice)
    apart = kernel("other")
    advice = apart.on("barrier")
    assert len(advice.lines) == 1
    lines = apart.text.splitlines(keepends=True)
    apart.confirm(advice, "".join(lines[advice.line - 2 : advice.line]), lines[advice.line - 2])


@needs_llvm
def test_ascend_c_gets_no_buffers_that_break_the_kernel():
    # With one buffer, a tile's store also keeps the next tile from overwriting `one`.
    text = SCALE.replace("Muls(out,", "Muls(one.Get<float>(),")
    text = text.replace("DataCopy(yGm[at], out,", "DataCopy(yGm[at], one.Get<float>(),")
    kernel = Advised(text, ".cpp", shape=32768)
    assert "give 'xQueue' 2 buffers" in kernel.on("buffers").text
    kernel.confirm(kernel.on("buffers"), "xQueue, 1", "xQueue, 2")

    pool = "TBufPool<TPosition::VECCALC> pool; pipe.InitBufPool(pool, 32768); TBuf<>"
    full = SCALE.replace("TBuf<>", pool).replace("pipe.InitBuffer", "pool.InitBuffer")
    assert all(each.bound for each in Advised(full, ".cpp", shape=32768).advice)


def scale_with(setup="", work="Muls(out, in, 2.0f, 2048);", end=""):
    text = SCALE.replace("  for (int at", setup + "\n  for (int at")
    return text.replace("Muls(out, in, 2.0f, 2048);", work).rstrip("}\n") + "}\n" + end + "}\n"


TWICE = (
    SCALE.replace('extern "C" __global__', "inline")
    .replace("scale(", "phase(int rest, ")
    .replace("(other, 8192)", "(other, rest)")
    + """extern "C" __global__ __aicore__ void scale(__gm__ float* x, __gm__ float* y) {
  phase(32, x, y);
  phase(170000, x, y);
}
"""
)
# In each, second buffers for both queues make the source faulty or slower.
TRAPS = {
    "static tensor": scale_with(
        "LocalTensor<float> three(TPosition::VECCALC, 32768, 2048); Duplicate(three, 3.0f, 2048);"
        "auto a = one.Get<float>(), b = other.Get<float>();",
        "Muls(a, in, 2.0f, 2048); Muls(b, in, 4.0f, 2048); Add(out, a, b, 2048);"
        "Mul(out, out, three, 2048);",
    ),
    "own event id": scale_with(
        "SetFlag<HardEvent::V_MTE2>(EVENT_ID1);", end="WaitFlag<HardEvent::V_MTE2>(EVENT_ID1);"
    ),
    "reserved ids": scale_with(
        "for (int k = 0; k < 7; ++k) pipe.AllocEventID<HardEvent::V_MTE2>();"
    ),
    "little stack": scale_with(
        "TBuf<> rest; pipe.InitBuffer(rest, 146400 + 32 * GetBlockIdx());", "Tanh(out, in, 2048);"
    ),
    "idle buffer": scale_with(
        work="for (int k = xQueue.HasIdleBuffer() ? 40 : 1; k > 0; --k) Muls(out, in, 2.0f, 2048);"
    ),
    "line that runs twice": TWICE,
}


@needs_llvm
@pytest.mark.parametrize("trap", TRAPS)
def test_second_buffers_hold_in_the_source_or_are_only_a_bound(trap):
    kernel = Advised(TRAPS[trap], ".cpp", shape=32768)
    about_buffers = [each for each in kernel.advice if each.topic == "buffers"]
    assert about_buffers
    for advice in (each for each in about_buffers if not each.bound):
        names = re.findall("'(.*?)'", advice.text)
        kernel.confirm(advice, *(f"{name}, {count}" for name in names for count in (1, 2)))


@needs_llvm
def test_the_library_s_scratch_makes_room_for_second_buffers():
    sized = "TBuf<> rest; pipe.InitBuffer(rest, 32 + 32 * GetBlockIdx());"
    kernel = Advised(scale_with(sized, "Tanh(out, in, 2048);"), ".cpp", shape=32768)
    kernel.confirm(kernel.on("buffers"), "Queue, 1", "Queue, 2")


@needs_llvm
@pytest.mark.parametrize(
    "second",
    [
        "LocalTensor<float> b(TPosition::VECCALC, 65536, 1024);",
        "LocalTensor<float> b(TPosition::VECCALC, 131072 + 32 * GetBlockIdx(), 1024);",
    ],
)
def test_ascend_c_keeps_barriers_between_static_tensors_that_may_overlap(second):
    fills = """for (int k = 0; k < 8; ++k) {
        Duplicate(a[1024], 1.0f, 64);
        PipeBarrier<PIPE_V>();
        Duplicate(b, 1.0f, 64);
        PipeBarrier<PIPE_V>();
    }"""
    text = scale_with("LocalTensor<float> a(TPosition::VECCALC, 65536, 2048);" + second)
    advice = Advised(text.replace("//more", fills), ".cpp", shape=32768).advice
    assert all(each.topic != "barrier" for each in advice)


@needs_llvm
def test_ascend_c_narrows_a_barrier_to_the_one_that_its_compiler_would_add():
    fills = """for (int k = 0; k < 512; k += 64) {
        Duplicate(one.Get<float>()[k], 1.0f, 64);
        PipeBarrier<PIPE_ALL>();
    }"""
    kernel = Advised(SCALE.replace("//more", fills), ".cpp", shape=32768)
    advice = kernel.on("barrier")
    assert quoted(advice) == ["PipeBarrier<PIPE_ALL>()", "PipeBarrier<PIPE_V>()"]
    kernel.confirm(advice, *quoted(advice))


def test_more_cores_name_the_cause_that_they_leave():
    text = TIK.replace("kernel_name=", "cores=2, kernel_name=").replace(
        "with t.for_range(0, 16) as i:",
        "with t.for_range(0, cores, block_num=cores) as core,"
        " t.for_range(0, 16 // cores, thread_num=2) as turn:\n"
        "        i = core * (16 // cores) + turn",
    )
    read = '        t.vec_adds(1, b, b, t.Scalar("float16", init_value=a[0]), 1, 8, 8)\n'
    text = text.replace("(0, 8):", "(0, 2):").replace(
        "        t.data_move(z", read + "        t.data_move(z"
    )
    kernel = Advised(text, ".py", shape=16 * 8192, chip="ascend910b", cores=1)
    cause = f"then bound by the scalar read of 'a' at .*:{kernel.line_of('Scalar')}"
    assert re.search(cause, kernel.on("cores").text)


@needs_llvm
def test_ascend_c_loses_a_barrier_and_bypasses_l2():
    text = (ROOT / "examples/ascend-c/add.cpp").read_text()
    text = text.replace("adder.Compute(count);", "PipeBarrier<PIPE_ALL>();\nadder.Compute(count);")
    small_cache = {"chip.cache.bytes": 1 << 20}
    kernel = Advised(text, ".cpp", shape=1 << 21, n=1 << 21, blocks=24, parameters=small_cache)
    kernel.confirm(kernel.on("barrier"), quoted(kernel.on("barrier"))[0] + ";", "")
    (hint,) = quoted(kernel.on("l2"))
    kernel.confirm(
        kernel.on("l2"), "zGm.SetGlobalBuffer", f"xGm.{hint}; yGm.{hint}; zGm.SetGlobalBuffer"
    )


@needs_llvm
@pytest.mark.parametrize("sync", ["__sync()", 'asm volatile("sync;")'])
def test_bang_c_waits_for_one_stream_in_place_of_all(sync):
    kernel = Advised(BANG.replace("__sync()", sync), ".mlu", shape=32768, cores=1)
    advice = kernel.on("barrier")
    assert "by `__sync_io()`" in advice.text
    kernel.confirm(advice, f"{sync}; // computed", "", sync, "__sync_io()")


@needs_llvm
def test_a_barrier_goes_if_one_that_stays_does_its_work():
    # The last sync but one also keeps the next tile's loads behind both computations.
    text = """\
__mlu_entry__ void axpy(float* x, float* w, float* y) {
  __nram__ float a[2048], b[2048], c[2048];
  for (int i = 0; i < 32768; i += 2048) {
    __memcpy_async(a, x + i, 8192, GDRAM2NRAM);
    __sync(); // loaded
    __bang_mul_scalar(c, a, 2.f, 2048);
    __sync(); // scaled
    __memcpy_async(b, w + i, 8192, GDRAM2NRAM);
    __sync(); // loaded
    __bang_add(c, c, b, 2048);
    __sync(); // added
    __memcpy_async(y + i, c, 8192, NRAM2GDRAM);
    __sync(); // stored
  }
}
"""
    kernel = Advised(text, ".mlu", shape=32768, cores=1)
    advice = kernel.on("barrier")
    removed = "__sync(); // scaled", "", "__sync(); // stored", ""
    narrowed = "__sync(); // loaded", "__sync_io();", "__sync(); // added", "__sync_compute();"
    kernel.confirm(advice, *removed, *narrowed)


def test_the_summary_names_the_calls_of_the_source():
    summary = str(npusim.run(TIK, shape=16 * 8192, dtype="float16"))
    assert re.search(r"banks +The vec_max at", summary)


def test_the_command_lists_advice_and_marks_bounds(cli):
    text = cli("run", SLOW / "bursts.s", "--advise").stdout
    assert re.search(r"\d+%  \(bound\) If no stride", text)
    assert "advice" not in cli.json("run", SLOW / "bursts.s")
    assert "--timing-only" in cli("run", "vadd", "--advise", "--timing-only", exit=2).stderr
    assert "advice" not in cli.json("run", cli.root / "examples/race.s", "--advise", exit=1)


def test_advice_is_the_same_for_any_threads():
    one, all_ = (Advised(STAGES, threads=threads).advice for threads in (1, 0))
    assert one == all_
