"""Ascend C's language, launches, tiling and cache."""

import os
import re
from pathlib import Path

import numpy as np
import pytest

import npusim

EXAMPLES = Path(__file__).parents[2] / "examples" / "ascend-c"
START = """#include "kernel_operator.h"
using namespace AscendC;
template <class T> __aicore__ inline GlobalTensor<T> At(GM_ADDR address) {
  GlobalTensor<T> tensor; tensor.SetGlobalBuffer((__gm__ T*)address); return tensor; }
"""


def run(kernels, text, *options, **values):
    return kernels.run(kernels.write("k.cpp", START + text), *options, **values)


@pytest.mark.parametrize(("n", "blocks"), [(1, 1), (4096, 2), (50_003, 3), (20_001, 100)])
def test_the_add_example(kernels, rng, n, blocks):
    x, y = rng.standard_normal((2, n), np.float32)
    done = kernels.run(EXAMPLES / "add.cpp", x=x, y=y, z=None, n=n, blocks=blocks)
    np.testing.assert_array_equal(done.z, x + y)


@pytest.mark.parametrize("chip", ["ascend910b", "ascend310p"])
def test_the_rms_norm_example(kernels, rng, chip):
    x, gamma = rng.standard_normal((21, 520), np.float32), rng.standard_normal(520, np.float32)
    done = kernels.run(
        EXAMPLES / "rms_norm.cpp", "--chip", chip, x=x, gamma=gamma, y=None,
        rows=21, width=520, epsilon=0.5, blocks=4,
    )  # fmt: skip
    expected = x / np.sqrt((x * x).mean(1, keepdims=True) + 0.5) * gamma
    np.testing.assert_allclose(done.y, expected, rtol=1e-5)


def test_the_softmax_example(kernels, rng):
    x = rng.standard_normal((5, 1001)).astype(np.float16)
    done = kernels.run(EXAMPLES / "softmax.cpp", x=x, y=None, rows=5, width=1001, blocks=2)
    powers = np.exp(x.astype(np.float64))
    np.testing.assert_allclose(done.y, powers / powers.sum(1, keepdims=True), rtol=1e-3, atol=1e-7)


@pytest.mark.usefixtures("kernels")
def test_python_sweeps_and_graphs(rng):
    x, y = rng.standard_normal((2, 40_001), np.float32)
    add, inputs = EXAMPLES / "add.cpp", {"x": x, "y": y}
    single, double = npusim.sweep(
        add, {"define.BUFFERS": [1, 2]}, inputs, expect={"z": x + y}, n=x.size, blocks=1
    )
    assert (single.status, double.status) == ("ok", "ok")
    assert double.cycles < single.cycles

    graph = npusim.Graph()
    graph.add("relu", graph.add(add, graph.input("x"), graph.input("y"), n=x.size), out="out")
    np.testing.assert_array_equal(npusim.run(graph, inputs).outputs["out"], (x + y).clip(0))


def test_its_assembly_runs_alike(kernels, rng):
    x, y = rng.standard_normal((2, 9000), np.float32)
    compiled = kernels.run(EXAMPLES / "add.cpp", x=x, y=y, z=None, n=9000, blocks=1)
    options = ["--shape", "9000", "-p", "n=9000", "-p", "blocks=1"]
    text = kernels.cli("lower", EXAMPLES / "add.cpp", *options).stdout
    assert "\n  ld" not in text, "the queues' state is in registers"
    listed = kernels.run(kernels.write("add.s", text), x=x, y=y, z=("float32", 9000))
    np.testing.assert_array_equal(listed.z, x + y)
    assert listed["cycles"] == compiled["cycles"]


def test_a_failed_run_says_that_it_assumed_the_type(kernels):
    text = """extern "C" __global__ __aicore__ void k(GM_ADDR y) {
      LocalTensor<half> ones(TPosition::VECOUT, 0, 64);
      Duplicate(ones, half(1), 64);
      PipeBarrier<PIPE_ALL>();
      DataCopy(At<half>(y), ones, 64); }"""

    def says_so(*options, exit):
        return "--dtype" in str(run(kernels, text, *options, y=None, exit=exit)["notes"])

    assert says_so("--shape", "64", exit=1)
    assert not says_so("--shape", "32", exit=0)
    assert not says_so("--shape", "64", "--dtype", "float16", exit=0)
    assert not says_so("--shape", "64", "--dtype", "float32", exit=1)


def test_a_failed_run_names_an_input_of_an_unlikely_type(kernels):
    def notes(dtype, *options, exit):
        x = np.ones(64, dtype)
        return str(kernels.run(EXAMPLES / "add.cpp", *options, x=x, y=x, n=64, exit=exit)["notes"])

    assert "'x' is given as float64" in notes("float64", exit=1)
    assert "'y' is given as float16" in notes("float16", "--dtype", "float32", exit=1)
    assert "is given as" not in notes("float32", exit=0)


def test_a_missing_instruction_is_named_with_its_call(kernels):
    options = ["--chip", "ascend310p", "--shape", "64"]
    (finding,) = kernels.run(EXAMPLES / "add.cpp", *options, n=64, exit=1)["findings"]
    assert "which DataCopyPad needs" in finding["message"]


CONSTANT_ARGUMENT = """struct Config {{ constexpr Config(int size) : size(size) {{}} int size; }};
int Read(const Config& config) {{ return config.size; }}
template <const Config& config> int Get() {{ {} }}
template <int> int Size() {{ static constexpr Config kSeven = {{7}}; return Get<kSeven>(); }}
extern "C" __global__ __aicore__ void k(__gm__ int* y) {{
  static constexpr Config kZero = {{0}};
  y[0] = Size<0>() + Get<kZero>();
}}"""


def test_a_constant_that_clang_would_read_as_zeros_is_refused(kernels):
    file = kernels.write("k.cpp", CONSTANT_ARGUMENT.format("return Read(config);"))
    assert "k.cpp:3: the template argument 'kSeven'" in kernels.refusal(file, "--shape", "1")
    mended = CONSTANT_ARGUMENT.format("constexpr Config copy = config; return Read(copy);")
    assert kernels.run(kernels.write("k.cpp", mended), y=("int32", 1)).y == [7]


@pytest.mark.parametrize(
    ("core", "constant", "call"),
    [
        (
            "__cube__",
            "IsResetLoad3dConfig kConfig = {true, true}",
            "LoadData<half, kConfig>(a2, a1, window)",
        ),
        (
            "__cube__",
            "FixpipeConfig kConfig = {CO2Layout::ROW_MAJOR}",
            "Fixpipe<float, float, kConfig>(At<float>(y), c, {16, 16, 16, 16, false})",
        ),
        (
            "__vector__",
            "AscendQuantConfig kConfig = {64}",
            "AscendQuant<half, false, kConfig>(to.ReinterpretCast<int8_t>(), from, tmp, 2.f, 0.f)",
        ),
        (
            "__vector__",
            "TransDataConfig kConfig = {DataFormat::NCDHW, DataFormat::NDC1HWC0}",
            "TransData<kConfig>(to, from, tmp, layouts)",
        ),
    ],
)
def test_a_call_takes_its_configuration_from_a_function_template(kernels, core, constant, call):
    def lowered(outside, inside):
        text = f"""{outside}
          template <int> __aicore__ inline void Work(GM_ADDR y) {{ {inside}
            LocalTensor<half> a1(TPosition::A1, 0, 256), a2(TPosition::A2, 0, 256);
            LocalTensor<float> c(TPosition::CO1, 0, 256);
            LoadData3DParamsV2<half> window;
            window.l1H = 1;
            window.l1W = window.channelSize = window.mExtension = window.kExtension = 16;
            LocalTensor<half> from(TPosition::VECIN, 0, 256), to(TPosition::VECOUT, 512, 256);
            LocalTensor<uint8_t> tmp(TPosition::VECCALC, 1024, 8192);
            auto planar = MakeLayout(MakeShape(1, 16, 1, 4, 4), MakeStride());
            auto packed = MakeLayout(MakeShape(1, 1, 1, 4, 4, 16), MakeStride());
            TransDataParams<decltype(planar), decltype(packed)> layouts{{planar, packed}};
            {call}; }}
          extern "C" __global__ {core} void k(GM_ADDR y) {{ Work<0>(y); }}"""
        return kernels.cli("lower", kernels.write("k.cpp", START + text), "--shape", "256").stdout

    declaration = f"static constexpr {constant};"
    assert lowered("", declaration) == lowered(declaration, "")


def test_hints_for_a_fixed_address_and_a_gather_in_place(kernels):
    def hint(body):
        text = f'extern "C" __global__ __vector__ void k(GM_ADDR y) {{ {body} }}'
        return run(kernels, text, y=("float32", 8), exit=1)["findings"][0]["hint"]

    assert "get_imm" in hint("*reinterpret_cast<__ubuf__ float*>(256) = 7;")
    assert "its own memory" in hint("""
        LocalTensor<float> a(TPosition::VECCALC, 0, 128);
        LocalTensor<uint32_t> offsets(TPosition::VECCALC, 512, 128);
        Duplicate(a, 1.f, 128);
        Duplicate(offsets, 0u, 128);
        Gather(a, a, offsets, 0, 128);""")


def test_macros_follow_the_chip_and_the_tensors(kernels):
    source = """
        __global__ __aicore__ void k(GM_ADDR x, GM_ADDR y) {
          auto out = At<int32_t>(y);
          out.SetValue(0, __CCE_AICORE__); out.SetValue(1, TOTAL_UB_SIZE);
          out.SetValue(2, g_coreType);
          out.SetValue(3, 100 * sizeof(DTYPE_X) + ORIG_DTYPE_X + At<DTYPE_X>(x).GetValue(0));
        }"""
    x = np.zeros(1, np.int16)
    assert [*run(kernels, source, x=x, y=("int32", 4)).y] == [220, 192 << 10, 2, 206]
    done = run(kernels, source, "--chip", "ascend310p", x=x.astype(np.int64), y=("int32", 4))
    assert [*done.y] == [200, 256 << 10, 0, 809]
    assert "910B family" in kernels.refusal("k.cpp", "--chip", "mlu270")


def test_a_macro_of_any_name_leaves_the_headers_alone(kernels):
    source = "__global__ void k(GM_ADDR y) { At<int>(y).SetValue(0, B + count); }"
    assert run(kernels, source, "-D", "B", "-D", "count=41", y=("int32", 1)).y == 42


def test_the_c_librarys_limits_are_a_kernels_to_define(kernels):
    source = """
        constexpr int INT_MAX = 5;
        __global__ __aicore__ void k(GM_ADDR y) { At<int>(y).SetValue(0, INT_MAX); }"""
    assert run(kernels, source, y=("int32", 1)).y == 5


def test_a_function_that_no_file_defines_is_named_readably(kernels):
    source = """
        namespace mine { void Scale(bfloat16_t*); }
        __global__ __aicore__ void k(GM_ADDR y) { mine::Scale((bfloat16_t*)y); }"""
    (finding,) = run(kernels, source, y=("int32", 1), exit=1)["findings"]
    assert "'mine::Scale'" in finding["message"]


def test_a_line_on_several_pipes_has_the_share_of_its_busiest(kernels):
    source = """
        #define BOTH(t) DataCopy(t, At<int>(x), 8192); Duplicate(t[8192], 0, 24576)
        __global__ __aicore__ void k(GM_ADDR x) {
          LocalTensor<int> t(TPosition::VECCALC, 0, 32768);
          BOTH(t);
        }"""
    done = run(kernels, source, x=np.zeros(8192, np.int32))
    (text,) = [each["text"] for each in done["verdict"]["remarks"] if each["topic"] == "lines"]
    (core,) = done["cores"]
    busy = [core["pipes"][pipe]["busy"] / core["cycles"] for pipe in ("v", "mte2")]
    assert sum(busy) > 1
    assert int(re.search(r"(\d+)%", text)[1]) == pytest.approx(100 * max(busy), abs=1)


def test_small_types(kernels):
    source = """
        __global__ __aicore__ void k(GM_ADDR x, GM_ADDR packed, GM_ADDR y, half h) {
          auto out = At<float>(y);
          out.SetValue(0, ToFloat(ToBfloat16(At<float>(x).GetValue(0))));
          out.SetValue(1, static_cast<float>(h));
          out.SetValue(2, static_cast<int>(At<int4b_t>(packed)[2].GetValue(1)));
          out.SetValue(3, ScalarCast<float, int32_t, RoundMode::CAST_FLOOR>(-At<float>(x)(0)));
        }"""
    x, packed = np.float32([1.01]), np.uint8([0, 0xD1])
    done = run(kernels, source, x=x, packed=packed, y=("float32", 4), h=0.25)
    assert [*done.y] == [1 + 1 / 128, 0.25, -3, -2]


def test_templates_macros_and_spelled_qualifiers(kernels):
    source = """
        #undef __aicore__
        #define __aicore__ [aicore]
        inline [ host, aicore ] int Twice(int n) { return 2 * n; }
        template <class T, int n> __global__ __aicore__ void fill(GM_ADDR y) {
          At<T>(y).SetValue(0, Twice(n));
        }
        #define ENTRY(T) extern "C" __global__ void fill_##T(GM_ADDR y) { fill<T, 4>(y); }
        ENTRY(float)
    """
    assert run(kernels, source, "--entry", "fill_float", y=("float32", 1)).y == 8
    assert run(kernels, source, "--entry", "fill<int16_t, 21>", y=("int16", 1)).y == 42


HOST = """
    #include <vector>
    #include "acl/acl.h"
    #include "torch/extension.h"
    template <int n> __global__ __vector__ void k(GM_ADDR y) { At<int>(y).SetValue(0, n); }
    int main() {
      std::vector<uint8_t> y(4);
      aclInit(nullptr);
      k<7><<<1, nullptr, nullptr>>>(y.data());
    }
"""


def test_host_code_gives_up_its_kernels(kernels):
    file = kernels.write("k.asc", START + HOST)
    assert kernels.run(file, y=("int32", 1)).y == 7
    foreign = """namespace ops { at::Tensor f() { return at::empty("}"); } }
        TORCH_LIBRARY(a, m) { m.def(f); }"""
    done = kernels.run(kernels.write("k.asc", START + HOST + foreign), y=("int32", 1))
    assert done.y == 7
    assert "host code that does not compile" in done["notes"][0]


SIZES = (
    "template <class T> struct Size { static constexpr int bytes = 4; };"
    "template <class T> constexpr int kBytes = 4; constexpr int kTile = 64;"
)


@pytest.mark.parametrize(
    "declaration",
    [
        "static_assert(Size<half>::bytes == 2);",
        "template <int n> struct Check { static_assert(n < 9); }; Check<9> check;",
        "template <> struct Size<hlaf> { static constexpr int bytes = 2; };",
        "template <class T> struct Size<Pointer<T>> { static constexpr int bytes = 8; };",
        "template <class T> constexpr int kBytes<TT*> = 8;",
        "namespace inner { constexpr int kTile = AscendC::MISSPELT; }",
    ],
)
def test_a_faulty_declaration_that_a_kernel_may_rest_on_is_no_host_code(kernels, declaration):
    text = f"""{SIZES}
        {declaration}
        namespace inner {{ constexpr int kAll = Size<half>::bytes + kBytes<half*> + kTile; }}
        extern "C" __global__ __aicore__ void k(__gm__ int* y) {{ *y = inner::kAll; }}"""
    assert "k.cpp:2:" in kernels.refusal(kernels.write("k.cpp", text), "--shape", "1")


@pytest.mark.parametrize(
    "declaration",
    [
        "template <class T> struct Own {}; template <> struct Own<at::Half> { half value; };",
        "constexpr auto kType = torch::kFloat32; constexpr auto kOut = kType;",
        "constexpr bool IsHalf(DataType type) { return type == 1; }",
        "struct Info { ge::Shape shape; };\nstatic_assert(sizeof(Info) == 64);",
        "at::Tensor Launch(at::Tensor x) { return x * kTile; }",
    ],
)
def test_a_faulty_declaration_that_only_the_host_uses_is_left_out(kernels, declaration):
    text = f"""{SIZES}
        {declaration}
        extern "C" __global__ __aicore__ void k(__gm__ int* y) {{ *y = kBytes<half> + kTile; }}"""
    assert kernels.run(kernels.write("k.cpp", text), y=("int32", 1)).y == 4 + 64


def test_a_digit_separator_is_no_character_beside_host_code(kernels):
    source = """
        constexpr int kSize = 1'024;
        void host() { missing(u8'}'); }
        __global__ __aicore__ void k(GM_ADDR y) { *(__gm__ int*)y = kSize; }"""
    assert kernels.run(kernels.write("k.cpp", START + source), y=("int32", 1)).y == 1024


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("__global__ __aicore__ void k() { nonsense(); }", "k.cpp:5:34: error"),
        ('#include "mine.h"\n__global__ __aicore__ void k() {}', "'mine.h' file not found"),
        (
            "#define NEW(T) __global__ void k##T() { T(1).x; }\nNEW(int);\n__global__ void j() {}",
            "k.cpp:6:",
        ),
        ("__global__ void k(GM_ADDR t) { GET_TILING_DATA(data, t); }", "needs the tiling struct"),
    ],
)
def test_faulty_device_code_is_refused(kernels, source, message):
    assert message in kernels.refusal(kernels.write("k.cpp", START + source))


@pytest.mark.parametrize("parameter", ["blocks=0", "blocks=65536", "auto_sync=2", "tiling_key=x"])
def test_a_bad_launch_is_refused(kernels, parameter):
    refusal = kernels.refusal(EXAMPLES / "add.cpp", "-p", parameter)
    assert f"parameter '{parameter.split('=')[0]}'" in refusal


STRUCT = "struct Part { int16_t a; }; struct Tiling { int32_t n; float f[2]; Part parts[2]; };\n"
USE = "At<float>(y).SetValue(0, t.n + t.f[1] + t.parts[1].a);"
TILINGS = {
    "by value": f"__global__ void k(GM_ADDR y, Tiling tiling) {{ Tiling& t = tiling; {USE} }}",
    "registered": f"""__global__ void k(GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling) {{
        REGISTER_TILING_DEFAULT(Tiling); GET_TILING_DATA(t, tiling); {USE} }}""",
    "cast in a callee": f"""
        void use(GM_ADDR y, GM_ADDR raw) {{ auto* p = (__gm__ Tiling*)raw; auto& t = *p; {USE} }}
        __global__ void k(GM_ADDR y, GM_ADDR tiling) {{ use(y, tiling); }}""",
    "copied": f"""__global__ void k(GM_ADDR y, GM_ADDR tiling) {{
        Tiling t;
        for (int i = 0; i < 4; ++i) ((uint32_t*)&t)[i] = ((__gm__ uint32_t*)tiling)[i];
        {USE} }}""",
}


@pytest.mark.parametrize("source", TILINGS.values(), ids=TILINGS)
def test_tiling_by_member_and_from_a_file(kernels, source):
    members = {"n": 100, "tiling.f": "1,20", "parts[0].a": 0, "parts[1].a": 3}
    assert run(kernels, STRUCT + source, y=("float32", 1), **members).y == 123
    raw = np.int32(200).tobytes() + np.float32([1, 30]).tobytes() + np.int16([0, 4]).tobytes()
    Path("tiling.bin").write_bytes(raw)
    given = "--in", "tiling=tiling.bin", "--shape", 1
    assert kernels.run("k.cpp", *given, y=("float32", 1)).y == 234
    assert "lacks float32 f[2]" in kernels.refusal("k.cpp", "--shape", "1", "-p", "n=1")


def test_a_raw_tiling_file_takes_its_pointer_s_type(kernels):
    source = "__global__ void k(__gm__ int* y, __gm__ int16_t* tiling) { y[0] = tiling[1]; }"
    np.int16([5, -300]).tofile("tiling.bin")
    Path("tiling.txt").write_text("5 -300")
    for file in "tiling.bin", "tiling.txt":
        given = "--in", f"tiling={file}", "--shape", 1
        assert kernels.run(kernels.write("k.cpp", START + source), *given, y=("int32", 1)).y == -300
    Path("odd.bin").write_bytes(bytes(3))
    refusal = kernels.refusal("k.cpp", "--in", "tiling=odd.bin", "--shape", "1")
    assert "3 bytes are no whole number of int16 elements" in refusal


def test_an_entry_with_too_few_template_arguments(kernels):
    source = "template <class T, int N> __global__ void k(__gm__ T* y) { y[0] = N; }"
    refusal = kernels.refusal(kernels.write("k.cpp", START + source), "--entry", "k<float>")
    assert "--entry must give each of the template's arguments" in refusal


def test_a_host_s_tiling_header_keys_and_the_workspace(kernels):
    kernels.write(
        "k_tiling.h",
        """
        #include "register/tilingdata_base.h"
        #include "../some/library.h"
        namespace optiling {
        BEGIN_TILING_DATA_DEF(Inner) TILING_DATA_FIELD_DEF(uint8_t, b); END_TILING_DATA_DEF;
        BEGIN_TILING_DATA_DEF(Data)
          TILING_DATA_FIELD_DEF(uint8_t, a);
          TILING_DATA_FIELD_DEF_STRUCT(Inner, inner);
        END_TILING_DATA_DEF;
        REGISTER_TILING_DATA_CLASS(InnerOp, Inner)
        REGISTER_TILING_DATA_CLASS(K, Data)
        template <class T> T* Info(gert::Context* context) { return context->Get<T>(); }
        struct CompileInfo { platform::Version version; };
        }""",
    )
    source = """
        __global__ __aicore__ void k(GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling) {
          GET_TILING_DATA(t, tiling);
          static_assert(sizeof(Data) == 16);
          auto scratch = At<int>(GetUserWorkspace(workspace));
          scratch.SetValue(99, t.a);
          if (TILING_KEY_IS(10)) At<int>(y).SetValue(0, t.a + t.inner.b);
          if (TILING_KEY_IS(20)) At<int>(y).SetValue(0, t.a * t.inner.b);
        }"""
    given = {"y": ("int32", 1), "a": 6, "inner.b": 7}
    assert run(kernels, source, "k_tiling.h", tiling_key=20, **given).y == 42
    unkeyed = kernels.run("k.cpp", "k_tiling.h", exit=1, **given)
    assert any("tests for 10, 20" in note for note in unkeyed["notes"])
    short = kernels.run("k.cpp", "k_tiling.h", tiling_key=20, workspace=256, exit=1, **given)
    assert short.faults[0] == ("out-of-bounds", 10)


def test_a_list_of_tensors(kernels):
    source = """
        __global__ __aicore__ void k(GM_ADDR xs, GM_ADDR y) {
          ListTensorDesc list(xs);
          for (uint32_t i = 0; i < list.GetSize(); ++i) {
            uint64_t shape[2]; TensorDesc<int> one; one.SetShapeAddr(shape);
            list.GetDesc(one, i);
            At<int>(y).SetValue(i, one.GetDataPtr()[shape[0] * shape[1] - 1]);
          }
        }"""
    a, b = np.arange(6, dtype=np.int32).reshape(2, 3), np.arange(20, dtype=np.int32).reshape(4, 5)
    assert [*run(kernels, source, a=a, b=b, xs="a,b", y=("int32", 2)).y] == [5, 19]


# Each core stores its kind, index and ratio in a cache line of its own.
INDICES = """
    __global__ {} void k(GM_ADDR y) {{
      {}
      auto line = At<int>(y)[16 * (GetBlockIdx() + (g_coreType == AIC ? 6 : 0))];
      line.SetValue(0, 1000 * g_coreType + 100 * GetBlockNum() +
                           10 * GetTaskRation() + GetSubBlockIdx());
    }}"""
ONE_TO_TWO = [2320, 2321] * 3 + [1310] * 3
LAUNCHES = {
    "unmarked": ("__aicore__", "", [2310] * 3 + [0] * 6),
    "cube": ("__cube__", "", [0] * 6 + [1310] * 3),
    "1:1": ("__mix__(1, 1)", "", [2310] * 3 + [0] * 3 + [1310] * 3),
    "1:2": ("__mix__(1, 2)", "", ONE_TO_TWO),
    "by key": (
        "__aicore__",
        "KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY); KERNEL_TASK_TYPE(1, KERNEL_TYPE_AIC_ONLY);"
        " KERNEL_TASK_TYPE(0, KERNEL_TYPE_MIX_AIC_1_2);",
        ONE_TO_TWO,
    ),
    "inferred cube": (
        "__aicore__",
        "DataCopy(LocalTensor<int>(TPosition::A1, 0, 8), At<int>(y)[16 * 9], 8);",
        [0] * 6 + [1310] * 3,
    ),
    "inferred mixed": (
        "__aicore__",
        "DataCopy(LocalTensor<int>(TPosition::A1, 0, 8), At<int>(y)[16 * 9], 8);"
        " Duplicate(LocalTensor<int>(TPosition::VECCALC, 0, 8), 0, 8);",
        ONE_TO_TWO,
    ),
    "vector that signals": ("__vector__", "SyncAll();", [2310] * 3 + [0] * 6),
    "inferred signals": ("__aicore__", "SyncAll();", [2310] * 3 + [0] * 6),
}


@pytest.mark.parametrize(("qualifier", "statement", "expected"), LAUNCHES.values(), ids=LAUNCHES)
def test_the_cores_of_a_block(kernels, qualifier, statement, expected):
    np.save("y.npy", np.zeros((10, 16), np.int32))
    done = run(kernels, INDICES.format(qualifier, statement), "--in", "y=y.npy", y=None, blocks=3)
    assert [*done.y[:9, 0]] == expected


def test_printing(kernels):
    source = """
        __global__ __aicore__ void k(GM_ADDR x) {
          AscendC::printf("%s %d %.2f 100%%\\n", "text", GetBlockIdx(), At<half>(x).GetValue(1));
          DumpTensor(At<half>(x), 5, 3);
          asc_dump_gm((__gm__ half*)x + 1, 6, 2);
          LocalTensor<half> local(TPosition::VECCALC, 0, 32);
          Duplicate(local, half(4), 16);
          Duplicate(local[16], half(5), 16);
          DumpTensor(local, 7, 2);
          DumpAccChkPoint(local, 8, 16, 1);
        }"""
    np.save("x.npy", np.float16([1, 2.5, 3]))
    file = kernels.write("k.cpp", START + source)
    printed = kernels.cli("run", file, "--in", "x=x.npy", "-p", "blocks=2").stdout
    assert "[AIV Block 1/2] text 1 2.50 100%\n" in printed
    assert "desc=5, dump_size=3\n 1 2.5 3\n" in printed
    assert "desc=6, dump_size=2\n 2.5 3\n" in printed
    assert "desc=7, dump_size=2\n 4 4\n" in printed
    assert "desc=8, dump_size=1\n 5\n" in printed


@pytest.mark.parametrize(
    "top", ["enum class CubeFormat { ND, NZ };", '#include "lib/matmul_intf.h"']
)
def test_only_the_matrix_library_takes_the_name_cube_format(kernels, top):
    source = "__global__ __aicore__ void k(int32_t* y) { *y = int32_t(CubeFormat::NZ); }"
    assert kernels.run(kernels.write("k.cpp", f"{top}\n{source}"), y=("int32", 1)).y == 1


def test_the_cache_follows_the_contents_of_every_file(kernels, monkeypatch):
    def write_long_ago(name, text):
        os.utime(kernels.write(name, text), (0, 0))

    write_long_ago("value.h", "constexpr int kValue = 1;")
    source = '#include "value.h"\n__global__ void k(GM_ADDR y) { At<int>(y)(0) = kValue; }'
    write_long_ago("k.cpp", START + source)
    monkeypatch.setenv("XDG_CACHE_HOME", os.path.abspath("cache"))
    assert kernels.run("k.cpp", y=("int32", 1)).y == 1
    with monkeypatch.context() as without_clang:
        without_clang.setenv("PATH", "")
        assert kernels.run("k.cpp", y=("int32", 1)).y == 1
    write_long_ago("value.h", "constexpr int kValue = 2;")
    assert kernels.run("k.cpp", y=("int32", 1)).y == 2
    (entry,) = Path("cache/npusim").iterdir()
    entry.write_bytes(entry.read_bytes().replace(b"st.i32", b"st.i16"))
    assert kernels.run("k.cpp", y=("int32", 1)).y == 2


def test_a_source_in_utf16_is_refused_in_one_line(kernels):
    source = kernels.write("k.cpp", "")
    Path(source).write_text(START, encoding="utf-16")
    done = kernels.cli("lower", source, exit=2)
    assert "UTF-16" in done.stderr
    assert len(done.stderr.splitlines()) == 1


def test_a_large_array_of_tiling_data_is_not_copied(kernels):
    source = """
        struct Data { int32_t first; int32_t parts[SIZE]; int32_t last; };
        __global__ __aicore__ void k(GM_ADDR y, GM_ADDR tiling) {
          GET_TILING_DATA_WITH_STRUCT(Data, data, tiling);
          CHANGE;
          At<int32_t>(y).SetValue(0, data.parts[data.first] + data.last);
        }"""

    def with_size(size, change=""):
        options = ["-D", f"SIZE={size}", "-D", f"CHANGE={change}"]
        return run(kernels, source, *options, y=("int32", 1), first=2, parts="1,2,30", last=4)

    small, large = with_size(16), with_size(2000)
    assert large["cycles"] == small["cycles"]
    assert large.y[0] == 34
    assert with_size(2000, "data.parts[data.last - 2] += 5").y[0] == 39


@pytest.mark.parametrize(
    "body",
    [
        "K k; k.to.SetGlobalBuffer(y);"
        "for (int i = 0; i < 3; ++i) k.from[i].SetGlobalBuffer(x + i);"
        "k.to.SetValue(0, k.from[n].GetValue(0) + 30);",
        "S s; s.sum = 30; auto* end = (int32_t*)((char*)&s + 16);"
        "for (int32_t* p = s.part; p != end; ++p) *p = x[1]; *y = s.sum + s.part[n];",
    ],
)
def test_the_end_of_an_array_is_also_the_next_member(kernels, body):
    source = f"""
        struct K {{ __aicore__ K() {{}} GlobalTensor<int32_t> from[3], to; }};
        struct S {{ int32_t first, part[3], sum; }};
        __global__ __aicore__ void k(int32_t* x, int32_t* y, int32_t n) {{ {body} }}"""
    file = kernels.write("k.cpp", START + source)
    assert kernels.run(file, x=np.int32([5, 10, 15]), y=("int32", 1), n=1).y == 40


def test_a_short_array_of_tensors_costs_what_separate_ones_do(kernels):
    source = """
        struct Counted { int number; __aicore__ Counted() { static int n; number = ++n; } };
        struct Tiles { LocalTensor<int> all[3]; };
        __global__ __aicore__ void k(GM_ADDR y) {
          TPipe pipe;
          Counted counted[2][2];
          Tiles tiles;
          LocalTensor<int> alone;
          TILE.InitBuffer(64, 8);
          Duplicate(TILE, 10 * counted[1][1].number + counted[0][1].number, 8);
          PipeBarrier<PIPE_ALL>();
          DataCopy(At<int>(y), TILE, 8);
        }"""
    member, alone = (
        run(kernels, source, "-D", f"TILE={tile}", y=("int32", 8))
        for tile in ("tiles.all[2]", "alone")
    )
    assert [*member.y] == [42] * 8
    assert member["cycles"] == alone["cycles"]


def test_faulty_host_code_is_found_under_any_name_and_numbering(kernels):
    kernels.write("主 机.h", "".join(f"void host{n}() {{ missing(); }}\n" for n in range(30)))
    source = """
        #include "主 机.h"
#line 900
        struct Host { gert::Shape* shape; };
        __global__ __aicore__ void k(GM_ADDR y) { At<int>(y).SetValue(0, 5); }"""
    done = run(kernels, source, y=("int32", 1))
    assert done.y == 5
    assert "主 机.h:1:" in done["notes"][0]


def test_host_code_that_needs_faulty_host_code_goes_with_it(kernels):
    chain = "".join(f"struct Host{n + 1} {{ Host{n} inner; }};\n" for n in range(9))
    kernels.write("host.h", f"namespace host {{\n{chain}}}")
    source = """
        #include "host.h"
        struct Host3 { int value = 5; };
        __global__ __aicore__ void k(GM_ADDR y) { At<int>(y).SetValue(0, Host3().value); }"""
    assert run(kernels, source, y=("int32", 1)).y == 5


@pytest.mark.parametrize(
    ("kind", "optimised"), [("AIV_ONLY", 1), ("AIC_ONLY", 1), ("MIX_AIC_1_2", 2)]
)
def test_only_the_cores_that_run_get_code(kernels, monkeypatch, tmp_path, kind, optimised):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    source = f"""
        __global__ __aicore__ void k(GM_ADDR tiling, __gm__ short* raw) {{
          KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_{kind});
          printf("seen %d", *tiling + *raw);
        }}"""
    Path("raw.bin").write_bytes(bytes(2))
    os.utime(kernels.write("k.cpp", START + source), (0, 0))
    kernels.run("k.cpp", "--in", "raw=raw.bin", tiling=np.ones(8, np.uint8))
    entries = [path.read_bytes() for path in (tmp_path / "cache" / "npusim").iterdir()]
    assert sum(b"seen %d" in entry for entry in entries) == optimised


def test_a_spill_of_no_count_moves_the_shape(kernels):
    source = """
        __global__ __aicore__ void k(GM_ADDR y) {
          TPipe pipe;
          LocalTensor<int> tile(TPosition::VECCALC, 0, 16);
          const uint32_t shape[] = {2, 8};
          tile.SetShapeInfo(ShapeInfo(2, shape));
          Duplicate(tile, 3, 16);
          pipe.InitSpmBuffer(At<int>(y), 64);
          pipe.WriteSpmBuffer(tile, 0);
        }"""
    assert [*run(kernels, source, y=("int32", 16)).y] == [3] * 16


def test_taking_turns_overwrites_its_workspace_in_ub(kernels):
    source = """
        __global__ __aicore__ void k(GM_ADDR turns, GM_ADDR y) {
          TPipe pipe;
          LocalTensor<int> scratch(TPosition::VECCALC, 0, ROOM);
          auto shared = At<int>(turns);
          Duplicate(scratch, 5, 8);
          InitDetermineComputeWorkspace(shared, scratch);
          WaitPreBlock(shared, scratch);
          DataCopy(At<int>(y), scratch, 8);
          NotifyNextBlock(shared, scratch);
        }"""
    values = {"turns": np.zeros(16, np.int32), "y": ("int32", 8), "blocks": 2}
    assert [*run(kernels, source, "-D", "ROOM=24", **values).y] == [0] * 8
    assert run(kernels, source, "-D", "ROOM=16", exit=1, **values).faults[0][0] == "out-of-bounds"
