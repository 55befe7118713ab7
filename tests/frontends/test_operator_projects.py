"""Ascend C operator projects: their layouts, definitions, host code and tiling."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import npusim

SOFT_SIGN = Path(__file__).parents[2] / "examples" / "ascend-c" / "soft_sign"

HOST = """#include "register/op_def_registry.h"
#include "log/log.h"
using namespace ge;
{top}
namespace optiling {{
BEGIN_TILING_DATA_DEF(Inner) TILING_DATA_FIELD_DEF(uint8_t, small); END_TILING_DATA_DEF;
constexpr int kWords = 6;
BEGIN_TILING_DATA_DEF(Data) TILING_DATA_FIELD_DEF(int16_t, n);
TILING_DATA_FIELD_DEF_STRUCT(Inner, inner); TILING_DATA_FIELD_DEF_ARR(int32_t, kWords, words);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(MyOp, Data)
static graphStatus Tile(gert::TilingContext* context) {{
  Data data; int32_t* words = data.get_words(); auto* attrs = context->GetAttrs();
  context->SetBlockDim(1);
  {tile}
  data.SaveToBuffer(context->GetRawTilingData()->GetData(), 1024);
  context->GetRawTilingData()->SetDataSize(data.GetDataSize());
  return GRAPH_SUCCESS; }} }}
namespace ops {{ struct MyOp : OpDef {{ explicit MyOp(const char* name) : OpDef(name) {{
  {ports}
  AICore().SetTiling(optiling::Tile).AddConfig("ascend910b").AddConfig("ascend310p"); }} }};
OP_ADD(MyOp); }}
"""
TILE_LINE = 15
PORTS = 'Input("x").DataType({DT_INT32}); Output("y").Follow("x");'
KERNEL = """#include "kernel_operator.h"
{top}
__global__ __aicore__ void my_op({arguments}, GM_ADDR workspace, GM_ADDR tiling) {{
  GET_TILING_DATA(data, tiling);
  {body}
}}
"""
WORDS = "for (int i = 0; i < 6; ++i) ((int32_t*)y)[i] = data.words[i];"
SIX = np.arange(6, dtype=np.int32)


@pytest.fixture(autouse=True)
def shared_cache(kernels, monkeypatch, tmp_path_factory):
    """So that the headers and the runtime compile once."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "projects"))


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def project(folder="op", tile="", ports=PORTS, top="", body=WORDS, kernel_top="", names="x y"):
    arguments = ", ".join(f"GM_ADDR {name}" for name in names.split())
    write(f"{folder}/op_host/host.cpp", HOST.format(top=top, tile=tile, ports=ports))
    kernel = KERNEL.format(top=kernel_top, arguments=arguments, body=body)
    write(f"{folder}/op_kernel/my_op.cpp", kernel)
    return folder


@pytest.mark.parametrize(
    ("dtype", "shape", "key", "blocks"),
    [("float32", (3, 500), 1, 3), ("float16", (1201, 1001), 2, 48)],
)
def test_the_example(kernels, rng, dtype, shape, key, blocks):
    x = rng.standard_normal(shape).astype(dtype)
    done = kernels.run(SOFT_SIGN, x=x, y=None, epsilon=0.5)
    np.testing.assert_array_equal(done.y, x / (abs(x) + x.dtype.type(0.5)))
    tiling = done["tiling"]
    assert (tiling["key"], tiling["blocks"], len(done["cores"])) == (key, blocks, blocks)
    # 2 KiB at the least, and a quarter of the 196,352 bytes of UB at the most.
    tile = 2048 // 4 if key == 1 else 196352 // 4 // 2
    assert tiling["fields"] == {"length": x.size, "tile": tile, "epsilon": 0.5}


def test_the_host_code_runs_for_each_point_and_fields_can_be_overridden(cli):
    def tilings(*options):
        return [run["tiling"] for run in cli.json("sweep", SOFT_SIGN, *options)["runs"]]

    shapes = tilings("--vary", "shape=512,2048,100000", "--vary", "chip=ascend910b,ascend910b3")
    assert [tiling["blocks"] for tiling in shapes] == [1, 1, 4, 4, 48, 40]
    assert tilings("--shape", 100000, "--vary", "cores=5")[0]["blocks"] == 5
    tiles = tilings("--shape", 9000, "-p", "blocks=2", "--vary", "tiling.tile=64,128")
    assert [(one["fields"]["tile"], one["blocks"]) for one in tiles] == [(64, 2), (128, 2)]
    text = cli("run", SOFT_SIGN, "--shape", 600).stdout
    assert "tiling: key 1, 2 blocks, 0 B of workspace; length=600 tile=512 epsilon=1" in text
    assert "auto-sync is on, as" in text
    write("lowered.s", cli("lower", SOFT_SIGN, "--shape", 600).stdout)
    again = cli.json("run", "lowered.s", "--shape", 600)
    assert again["cycles"] == cli.json("run", SOFT_SIGN, "--shape", 600)["cycles"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--shape 8 --dtype int8", "int8 by --dtype, but SoftSign takes float16, float32"),
        ("--tensor x=float16:8 --dtype float32", "by --dtype, but with float16 x, SoftSign"),
        ("--tensor x=float16:8 --tensor y=int8", "with float16 x, SoftSign takes float16"),
        ("--shape 8 -p epsilom=1", "did you mean 'epsilon'"),
        ("--shape 8 -p epsilon=one", "attribute epsilon (Float"),
        ("--shape 8 -p tiling.tiel=1", "did you mean 'tiling.tile'"),
        ("--shape 8 -p tiling.tile=-1", "parameter 'tiling.tile'"),
        ("--tensor z=8", "unknown tensor 'z'"),
        ("", "input 'x' is missing"),
        ("--shape 8 --chip ascend310p", "AddConfig for ascend910_93, ascend910b"),
        ("--shape 8 --entry Other", "SoftSign"),
    ],
)
def test_a_wrong_call_names_the_valid_choices(kernels, options, message):
    assert message in kernels.refusal(SOFT_SIGN, *options.split())


def test_python_and_graphs(cli, rng):
    x = rng.standard_normal((7, 300), np.float32)
    once = x / (abs(x) + 2)
    result = npusim.run(SOFT_SIGN, {"x": x}, epsilon=2)
    np.testing.assert_array_equal(result.outputs["y"], once)
    assert result.data["tiling"]["fields"]["length"] == x.size

    shutil.copytree(SOFT_SIGN, "net/soft_sign")
    layer = '[[layer]]\noperator = "soft_sign/"\ninputs = ["{}"]\noutputs = ["{}"]\n'
    graph = '[inputs]\na = "float32:7x300"\n' + layer.format("a", "b") + layer.format("b", "c")
    write("net/graph.toml", "format_version = 1\n" + graph)
    np.save("x.npy", x)
    cli("run", "net/graph.toml", "--in", "a=x.npy", "--out", "c=c.npy", "-p", "SoftSign.epsilon=2")
    np.testing.assert_array_equal(np.load("c.npy"), once / (abs(once) + 1))


def test_attributes_and_the_layout_of_the_struct(kernels):
    ports = """Attr("count").Int(); Attr("on").AttrType(OPTIONAL).Bool(true);
        Attr("mode").AttrType(OPTIONAL).String("sum"); Attr("shape").ListInt({4, 5});
        Attr("pairs").AttrType(OPTIONAL).ListListInt();"""
    tile = """data.set_n(*attrs->GetInt(0)); data.inner.set_small(*attrs->GetBool(1));
        words[2] = strlen(attrs->GetStr(2)); words[3] = attrs->GetListInt(3)->GetData()[1];
        auto* pairs = attrs->GetListListInt(4); printf("%zu pairs", pairs->GetSize());
        words[4] = pairs->GetSize() ? ((const int64_t*)pairs->Get(1)->GetData())[0] : -1;"""
    body = "data.words[0] = data.n; data.words[1] = data.inner.small;" + WORDS
    folder = project(tile=tile, ports=PORTS + ports, body=body)
    done = kernels.run(folder, x=SIX, y=None, count=-3)
    assert done.y.tolist() == [-3, 1, 3, 5, -1, 0]
    assert "the host code printed:\n  0 pairs" in done["notes"]
    given = {"arg.shape": "7,8", "pairs": "[[1,2],[9]]", "on": "false", "mode": "two words"}
    assert kernels.run(folder, x=SIX, y=None, count=2, **given).y.tolist() == [2, 0, 9, 8, 9, 0]
    done = kernels.run(
        folder, x=SIX, y=None, count=2, **{"tiling.inner.small": 7, "tiling.words": "0,0,4"}
    )
    assert done.y.tolist() == [2, 7, 4, 0, 0, 0]
    refusal = kernels.refusal(folder, "--shape", 6)
    assert "attribute 'count' is missing" in refusal
    assert "mode (String, default 'sum')" in refusal


def test_a_kernel_that_reads_its_tiling_by_offsets_has_the_hosts_fields(kernels):
    # `n` takes 2 bytes, and `inner` the 8 from byte 8 on.
    body = "for (int i = 0; i < 6; ++i) ((int32_t*)y)[i] = ((int32_t*)tiling)[2 + i];"
    kernel = Path(project(tile="words[1] = 5;", body=body), "op_kernel/my_op.cpp")
    kernel.write_text(kernel.read_text().replace("GET_TILING_DATA(data, tiling);", ""))
    done = kernels.run("op", x=SIX, y=None, **{"tiling.inner.small": 3})
    assert done.y.tolist() == [3, 0, 0, 5, 0, 0]
    assert done["tiling"]["fields"] == {"n": 0, "inner.small": 3, "words": [0, 5, 0, 0, 0, 0]}


def test_optional_inputs_lists_and_values_that_the_host_reads(kernels):
    ports = """Input("bias").ParamType(OPTIONAL).DataType({DT_INT32});
        Input("xs").ParamType(DYNAMIC).DataType({DT_INT32});
        Input("k").DataType({DT_INT64}).ValueDepend(REQUIRED);
        Output("ys").ParamType(DYNAMIC).DataType({DT_INT32});"""
    tile = """auto* k = context->GetInputTensor(context->GetComputeNodeInputNum() - 1);
        words[5] = k->GetData<int64_t>()[0];
        for (int i = 0; auto* shape = context->GetDynamicInputShape(1, i); ++i) {
          words[i] = shape->GetStorageShape().GetShapeSize(); }"""
    body = """AscendC::ListTensorDesc from(xs), to(ys);
        for (int i = 0; i < from.GetSize(); ++i) for (int j = 0; j < data.words[i]; ++j)
          to.GetDataPtr<int32_t>(i)[j] =
              from.GetDataPtr<int32_t>(i)[j] * data.words[5] + (bias ? *(int32_t*)bias : 0);"""
    folder = project(tile=tile, ports=ports, body=body, names="bias xs k ys")
    kernels.run(folder, k=3, **{"xs.0": SIX, "xs.1": SIX[:2], "ys.0": None, "ys.1": None})
    assert [np.load(f"ys.{i}.out.npy").tolist() for i in (0, 1)] == [(3 * SIX).tolist(), [0, 3]]
    done = kernels.run(folder, bias=SIX[4:5], xs=SIX, k=np.array([2]), ys=None)
    np.testing.assert_array_equal(done.ys, 2 * SIX + 4)
    assert "reads the values of 'k'" in kernels.refusal(folder, "--shape", 6)


def test_inferred_types_and_shapes_and_updates_in_place(kernels):
    top = """static graphStatus InferShape(gert::InferShapeContext* context) {
          *context->GetOutputShape(0) = {2, context->GetInputShape(0)->GetDim(0) / 2};
          return context->GetInputShape(0)->GetDim(0) % 2 ? GRAPH_FAILED : GRAPH_SUCCESS; }
        static graphStatus InferType(gert::InferDataTypeContext* context) {
          return context->SetOutputDataType(0, DataType(*context->GetAttrs()->GetInt(0))); }
        IMPL_OP_INFERSHAPE(MyOp).InferShape(InferShape).InferDataType(InferType);"""
    ports = """Input("x").DataType({DT_INT32, DT_INT32});
        Output("y").DataType({DT_FLOAT, DT_INT16});
        Output("x").DataType({DT_INT32, DT_INT32}); Attr("to").Int();"""
    tile = "data.set_n(context->GetOutputShape(0)->GetStorageShape().GetShapeSize());"
    body = "for (int i = 0; i < data.n; ++i) ((DTYPE_Y*)y)[i] = ((DTYPE_X_REF*)same)[i]++;"
    folder = project(top=top, tile=tile, ports=ports, body=body, names="x y same")
    for number, dtype in (0, np.float32), (6, np.int16):
        outputs = npusim.run(folder, {"x": SIX}, to=number).outputs
        np.testing.assert_array_equal(outputs["y"], SIX.reshape(2, 3).astype(dtype), strict=True)
        np.testing.assert_array_equal(outputs["x"], SIX + 1)
    odd = "--shape", 5, "-p", "to=0"
    assert "the shape inference of MyOp returned GRAPH_FAILED" in kernels.refusal(folder, *odd)
    assert (
        "the outputs have the shapes given"
        in kernels.run(folder, *odd, "--tensor", "y=5")["notes"][0]
    )


def test_outputs_that_are_filled_computed_or_unused(kernels):
    ports = """Input("x").DataType({DT_INT32});
        Output("y").DataType({DT_INT32}).OutputShapeDependOnCompute();
        Output("count").DataType({DT_INT32}).InitValue({ScalarType::INT32, 10});
        Output("spare").DataType({DT_INT32}); Attr("lie").AttrType(OPTIONAL).Int(0);"""
    body = """int n = 0;
        for (int i = 0; i < 6; ++i) if (int v = ((int32_t*)x)[i]; v % 2) ((int32_t*)y)[n++] = v;
        *(int32_t*)count += n; ((uint64_t*)shapes)[0] = 1; ((uint64_t*)shapes)[1] = n + data.n;"""
    tile = "context->SetNeedAtomic(true); data.set_n(*attrs->GetInt(0));"
    folder = project(tile=tile, ports=ports, body=body, names="x y count spare shapes")
    done = kernels.run(folder, clean=False, x=SIX, y=None, count=("int32", 2))
    assert (done.y.tolist(), done.count.tolist()) == ([1, 3, 5], [13, 10])
    assert [(one["buffer"], one["severity"]) for one in done["findings"]] == [("spare", "warning")]
    kernels.run(folder, exit=1, x=SIX, spare=None)
    assert "y" in [one["buffer"] for one in kernels.run(folder, exit=1, x=SIX, lie=1)["findings"]]
    assert "has room for 6" in kernels.refusal(folder, "--in", "x=x.npy", "-p", "lie=9")


def test_the_workspace_and_the_platform(kernels):
    tile = """platform_ascendc::PlatformAscendC chip(context->GetPlatformInfo()); uint64_t ub;
        chip.GetCoreMemSize(platform_ascendc::CoreMemType::UB, ub); words[0] = ub;
        words[1] = chip.GetCoreNumAiv(); words[2] = chip.GetCoreNumAic();
        words[3] = chip.GetLibApiWorkSpaceSize(); words[4] = int(chip.GetSocVersion());
        context->GetWorkspaceSizes(1)[0] = words[3] + 64; data.set_n(63);"""
    folder = project(tile=tile, body="workspace[data.n] = 1;" + WORDS)
    assert kernels.run(folder, x=SIX, y=None).y.tolist() == [196352, 48, 24, 16 << 20, 1, 0]
    done = kernels.run(folder, "--chip", "ascend310p", x=SIX, y=None)
    assert done.y.tolist() == [262144, 8, 8, 2 << 20, 2, 0]
    (finding,) = kernels.run(folder, exit=1, x=SIX, **{"tiling.n": 6400})["findings"]
    assert (finding["kind"], finding["buffer"]) == ("out-of-bounds", "workspace")


@pytest.mark.parametrize(
    ("asked", "chip", "overruns"),
    [("0", "ascend910b", 1), ("16 << 20", "ascend910b", 0), ("16 << 20", "ascend310p", 1)],
)
def test_the_library_has_only_its_part_of_what_the_host_asks_for(kernels, asked, chip, overruns):
    tile = f"context->GetWorkspaceSizes(1)[0] = {asked};"
    folder = project(tile=tile, body="GetSysWorkSpacePtr()[3 << 20] = 1;" + WORDS)
    run = kernels.run(folder, "--chip", chip, x=SIX, y=None, exit=overruns)
    faults = [(finding["kind"], finding["buffer"]) for finding in run["findings"]]
    assert faults == [("out-of-bounds", "system_workspace")] * overruns


def test_the_older_platform_and_the_kernels_base_library(kernels):
    tile = """fe::PlatformInfo info; fe::OptionalInfo more;
        words[0] = fe::PlatformInfoManager::Instance().GetPlatformInfoWithOutSocVersion(info, more);
        words[1] = info.str_info.short_soc_version == "Ascend910B";
        words[2] = info.soc_info.ai_core_cnt; words[3] = info.ai_core_spec.ub_size;"""
    body = """((int*)y)[4] = Ops::Base::CeilDiv<uint8_t>(data.words[2] + 226, 100);
        ((int*)y)[5] = Ops::Base::CeilAlign(data.words[2], 16);"""
    folder = project(tile=tile, body=WORDS + body, kernel_top='#include "op_kernel/math_util.h"')
    assert kernels.run(folder, x=SIX, y=None).y.tolist() == [0, 1, 24, 196608, 3, 32]


def test_expected_values_stand_in_for_an_inference_that_fails(kernels):
    ports = """Input("x").DataType({DT_INT32}); Output("y").DataType({DT_INT32});
        Output("spare").DataType({DT_INT32});
        SetInferShape([](gert::InferShapeContext*) { return GRAPH_FAILED; });"""
    folder = project(ports=ports, names="x y spare")
    np.save("want.npy", np.zeros((2, 3), np.int16))
    done = kernels.run(folder, "--expect", "y=want.npy", x=SIX[:2], y=None, clean=False)
    assert (done.y.shape, done.y.dtype) == ((2, 3), np.int32)
    words = folder, "--in", "x=x.npy", "--expect", "y=want.npy", "--out", "spare=spare.npy"
    assert "GRAPH_FAILED" in kernels.refusal(*words)


def test_a_key_selects_the_instance_of_a_template(kernels):
    write(
        "op/op_kernel/key.h",
        """#include "ascendc/host_api/tiling/template_argument.h"
        ASCENDC_TPL_ARGS_DECL(MyOp, ASCENDC_TPL_DATATYPE_DECL(T, C_DT_INT32, C_DT_INT16),
          ASCENDC_TPL_UINT_DECL(N, 4, ASCENDC_TPL_UI_MIX, 1, 2, 4, 70),
          ASCENDC_TPL_BOOL_DECL(B, 0, 1));
        ASCENDC_TPL_SEL(ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_KERNEL_TYPE_SEL(ASCENDC_TPL_AIC_ONLY),
          ASCENDC_TPL_DATATYPE_SEL(T, C_DT_INT16), ASCENDC_TPL_BOOL_SEL(B, 1),
          ASCENDC_TPL_UINT_SEL(N, ASCENDC_TPL_UI_LIST, 3, 70)));""",
    )
    folder = project(
        top='#include "../op_kernel/key.h"',
        ports=PORTS + 'Attr("n").Int();',
        tile="ASCENDC_TPL_SEL_PARAM(context, DT_INT16, *attrs->GetInt(0), true);",
        kernel_top='#include "key.h"\ntemplate <class T, int N, bool B>',
        body="data.words[0] = sizeof(T); data.words[1] = N; data.words[2] = B;" + WORDS,
    )
    done = kernels.run(folder, x=SIX, y=None, n=70)
    assert done.y.tolist()[:3] == [2, 70, 1]
    # 70 is value 3 of 2, 3, 4, 70.
    assert done["tiling"]["key"] == 6 | 3 << 8 | 1 << 12
    assert done["tiling"]["template_arguments"] == ["int16_t", "70", "1"]
    assert done["cores"][0]["kind"] == "cube"
    assert "<int16_t, 4, 1>, which ASCENDC_TPL_SEL" in kernels.refusal(
        folder, "--shape", 6, "-p", "n=4"
    )
    assert "encodes no arguments" in kernels.refusal(folder, "--shape", 6, "-p", "n=5")


def test_host_code_that_fails_says_why_and_where(kernels):
    tile = (
        "switch (*attrs->GetInt(0)) {"
        'case 0: OP_LOGE(context, "rank %d is wrong", 7); return GRAPH_FAILED;'
        "case 1: return context->GetInputShape(5)->GetStorageShape().GetDimNum();"
        "case 2: return std::vector<int>().at(1);"
        "case 3: for (volatile int i = 0;; i = 1);"
        "case 4: Nowhere(); break;"
        "case 5: exit(0);"
        "case 6: context->SetBlockDim(0); break;"
        "case 7: return GRAPH_SUCCESS;"
        "case 8: return Deeper(); }"
    )
    top = "void Nowhere(); int Deeper() { return Deeper() + 1; }"
    folder = project(tile=tile, top=top, ports=PORTS + 'Attr("how").Int();')
    here = f"op/op_host/host.cpp:{TILE_LINE}: "
    messages = [
        f"MyOp returned GRAPH_FAILED\nit printed:\n  {here}error: rank 7 is wrong",
        here + "the tiling function of MyOp crashed on a null",
        "std::out_of_range",
        here + "the tiling function of MyOp did not end in 1 s",
        here + "the tiling function of MyOp called Nowhere(), which no source file defines",
        "ended its process, with status 0",
        "asks for 0 blocks",
        "it may lack SetDataSize",
        "host.cpp:4: the tiling function of MyOp crashed",
    ]
    write("y.npy", "earlier")
    for how, message in enumerate(messages):
        options = "--shape", 6, "--out", "y=y.npy", "-p", f"how={how}", "-p", "host_seconds=1"
        assert message in kernels.refusal(folder, *options)
    assert Path("y.npy").read_text() == "earlier"
    runs = kernels.cli.json("sweep", folder, "--shape", 6, "--vary", "how=1,9")["runs"]
    assert [run["status"] for run in runs] == ["invalid", "ok"]
    assert "would replace" in kernels.refusal(
        folder, "--shape", 6, "-p", "how=9", "--report", "op/op_host/host.cpp"
    )
    project(tile="no_such_name;")
    assert here[:-1] in kernels.refusal(folder)
    assert "an operator project has" in kernels.refusal("op/op_host")


def test_a_project_in_a_repository(kernels):
    folder = project(
        "repo/math/my_op",
        top='#include "shared.h"\nint Other();',
        tile="words[0] = kShared; words[1] = Other();",
        kernel_top='#include "../other/part.h"\n#include "../inc/all.h"',
        body="data.words[2] = kPart; data.words[3] = kAll; data.words[4] = OPTION;" + WORDS,
    )
    write("repo/common/inc/shared.h", "constexpr int kShared = 1;")
    write("repo/common/inc/op_kernel/all.h", "constexpr int kAll = 4;")
    write("repo/norm/other/op_host/other.cpp", "int Other() { return 2; }")
    write("repo/norm/other/op_kernel/part.h", "constexpr int kPart = 3;")
    for unused in "op_host/op_api/a.cpp", "op_host/arch35/a.cpp", "op_host/aclnn_a.cpp":
        write(f"{folder}/{unused}", "aclOpExecutor* this does not compile")
    write(f"{folder}/op_host/my_op_proto.cpp", "nor does this")
    cmake = """add_modules_sources(OPTYPE my_op DEPENDENCIES other)
        # add_ops_compile_options(OP_NAME MyOp OPTIONS --cce-auto-sync=on)
        add_ops_compile_options(OP_NAME MyOp OPTIONS -DOPTION=5)
        add_kernel_sources(COMPUTE_UNITS ascend310p AUTO_SYNC true)"""
    write(f"{folder}/op_host/CMakeLists.txt", cmake)
    table = '[{"name": "MyOp", "compute_units": ["ascend910b", "ascend310p"], "auto_sync": false}]'
    write("repo/scripts/kernel/binary_config/ascendc_config.json", table)
    done = kernels.run(folder, x=SIX, y=None)
    assert done.y.tolist() == [1, 2, 3, 4, 5, 0]
    assert done["parameters"]["auto_sync"] == "0"
    assert any("off, as repo/scripts" in note for note in done["notes"])
    assert kernels.run(folder, "--chip", "ascend310p", x=SIX)["parameters"]["auto_sync"] == "1"

    # A new header hides the repository's, though no file that was read has changed.
    write(f"{folder}/op_host/shared.h", "constexpr int kShared = 9;")
    assert kernels.run(folder, x=SIX, y=None).y[0] == 9


def test_an_operator_borrows_the_tiling_with_the_kernel(kernels):
    folder = project("repo/image/my_op", kernel_top='#include "../other/part.h"')
    host = Path(folder, "op_host/host.cpp")
    tiling, definition = host.read_text().split("namespace ops")
    includes = tiling[: tiling.index("namespace optiling")]
    host.write_text(
        f"{includes}namespace ops{definition.replace('SetTiling(optiling::Tile).', '')}"
    )
    tiling = tiling.replace("Data data;", "Data data; data.get_words()[0] = Helper();")
    tiling = f"int Helper();\n{tiling}IMPL_OP_OPTILING(MyOp).Tiling(optiling::Tile);"
    write("repo/image/other/op_host/other.cpp", tiling)
    write("repo/image/other/op_kernel/part.h", "")
    write("repo/common/inc/shared.h", "")
    write("repo/common/src/op_host/tiling_util.cpp", "int Helper() { return 7; }")
    assert kernels.run(folder, x=SIX, y=None).y[0] == 7


def test_a_kernel_that_registers_its_own_struct_keeps_it(kernels):
    own = "struct Data { int64_t head[2]; int32_t words[6]; };\nREGISTER_TILING_DEFAULT(Data);"
    folder = project(tile="words[5] = 9;", kernel_top=own)
    assert kernels.run(folder, x=SIX, y=None).y[5] == 9


def test_the_default_chip_is_one_that_the_operator_is_built_for(kernels):
    host = Path(project(), "op_host/host.cpp")
    host.write_text(host.read_text().replace('.AddConfig("ascend910b")', ""))
    assert kernels.run("op", x=SIX, y=None)["chip"] == "ascend310p"


def test_a_division_by_zero_is_a_fault_only_if_its_result_is_used(kernels):
    body = "int quotient = 12 / data.n;\nif (data.inner.small) data.words[0] = quotient;"
    folder = project(body=body + WORDS)
    assert kernels.run(folder, x=SIX, y=None).y[0] == 0
    used = {"x": SIX, "y": None, "tiling.inner.small": 1}
    assert kernels.run(folder, **used, **{"tiling.n": 3}).y[0] == 4
    assert kernels.run(folder, exit=1, **used).faults == [("operand-range", 5)]


def test_casts_between_the_two_16_bit_floats(kernels):
    body = """half h = data.n; bfloat16_t b = bfloat16_t(h); h = (half)b + static_cast<half>(b);
        data.words[0] = h;"""
    folder = project(tile="data.set_n(259);", body=body + WORDS)
    # bfloat16 has 8 significant bits, so 259 becomes 260.
    assert kernels.run(folder, x=SIX, y=None).y[0] == 520


def test_what_the_host_code_never_sets_matters_only_where_it_is_used(kernels):
    top = "struct Plan { Plan() {} int tile; };"
    tile = (
        "int which = *attrs->GetInt(0), total, blocks; bool is_even; Plan* plan = new Plan();\n"
        "if (which != 1) total = 0; if (which != 2) blocks = 1; if (which != 3) is_even = false;"
        "if (which != 4) plan->tile = 5; int* list = (int*)malloc(8); if (which != 5) list[1] = 7;"
        "words[0] = total + list[1]; words[1] = plan->tile;"
        "context->SetBlockDim(blocks > 0 ? 1 : 2); context->SetTilingKey(is_even);"
    )
    body = "for (int i = 0; i < 6; ++i) ((int32_t*)y)[i] = i < *(int*)x ? data.words[i] : 0;"
    op = project(top=top, tile=tile, body=body, ports=PORTS + 'Attr("which").Int();')
    assert list(kernels.run(op, x=SIX + 2, y=None, which=0).y) == [7, 5, 0, 0, 0, 0]
    for which in (1, 4, 5):
        kernels.run(op, x=SIX, y=None, which=which)
        run = kernels.run(op, x=SIX + 2, y=None, which=which, exit=1)
        assert run.faults == [("uninitialized", 5)]
        assert any(note.startswith("tiling.words is undefined") for note in run["notes"])
    kernels.run(op, "-p", "tiling.words=1,2", x=SIX + 2, y=None, which=1)
    for which, decided in ((2, "'blocks'"), (3, "'key'")):
        message = kernels.refusal(op, "--shape", 6, "-p", f"which={which}")
        assert f"host.cpp:{TILE_LINE}: the tiling function of MyOp reads a variable" in message
        assert f"decides its {decided}" in message


def test_a_key_that_no_branch_handles_is_named(kernels):
    body = f"if (TILING_KEY_IS(1)) {{ {WORDS} }} else if (TILING_KEY_IS(kIdle)) {{}}"
    op = project(tile="context->SetTilingKey(3);", body=body, kernel_top="constexpr int kIdle = 2;")
    (finding,) = kernels.run(op, x=SIX, y=None, exit=1)["findings"]
    assert finding["kind"] == "unwritten-output"
    assert "the tiling key is 3, and the kernel tests for 1, 2" in finding["message"]
    # An output that is updated in place has no unwritten bytes to show it.
    np.save("y.npy", SIX)
    kernels.run(op, "--in", "y=y.npy", x=SIX, y=None, exit=1)
    kernels.run(op, "--in", "y=y.npy", x=SIX, y=None, tiling_key=2)
