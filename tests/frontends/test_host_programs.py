"""`npusim exec`: host programs against npusim's ACL runtime."""

import csv
import json
import pickle
import re
from pathlib import Path

import numpy as np
import pytest

import npusim

SAMPLES = Path(__file__).parent / "samples"
SOURCE = (SAMPLES / "cases.asc").read_text().splitlines()


def line_of(comment):
    (number,) = [n for n, line in enumerate(SOURCE, 1) if line.endswith(f"// {comment}")]
    return number


@pytest.fixture
def case(kernels, monkeypatch, tmp_path_factory):
    """Runs a case of samples/cases.asc. One folder and cache serve all, to compile it once."""
    monkeypatch.chdir(SAMPLES)
    monkeypatch.setattr(kernels.cli, "folder", SAMPLES)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "host-cases"))

    def run(*arguments, exit=0, options=()):
        done = kernels.cli("exec", "cases.asc", "--json", *options, "--", *arguments, exit=exit)
        return json.loads(done.stdout) | {"printed": done.stderr}

    return run


def only_finding(run):
    (finding,) = run["findings"]
    return finding


def test_launches_share_memory_and_add_up(case):
    run = case("chain")
    cycles = [launch["cycles"] for launch in run["launches"]]
    assert (run["findings"], run["exit_status"], len(cycles)) == ([], 0, 6)
    assert run["cycles"] == sum(cycles)
    assert run["global_bytes"]["read"] == run["global_bytes"]["written"] == 6 * 1024
    assert run["printed"] == f"{255 * 2**6}\n{run['time_us']:.3f} us for twice<<<1>>>(x)\n"
    for pipe in run["cores"][0]["pipes"].values():
        assert pipe["busy"] + pipe["idle"] + sum(pipe["stalled"].values()) == run["cycles"]


def test_a_launch_takes_the_cycles_of_its_kernel_alone(case, cli):
    alone = cli.json("run", "cases.asc", "--entry", "twice", "--shape", "256", "-p", "count=256")
    assert case("chain")["launches"][0]["cycles"] == alone["cycles"]


def test_the_profile_trace_and_report_cover_all_launches(case, cli, tmp_path):
    files = ["--trace", tmp_path / "all.csv", "--report", tmp_path / "all.html"]
    done = cli("exec", "cases.asc", "--profile", *files, "--", "chain")
    assert re.search(r"^\d-6 +twice +1 +1 ", done.stdout, re.MULTILINE)
    assert re.search(rf"cases.asc:{line_of('store')} .* 6 KiB", done.stdout)
    lines = (tmp_path / "all.csv").read_text().splitlines()
    events = csv.DictReader(line for line in lines if not line.startswith("#"))
    starts = [int(event["start"]) for event in events if event["name"] == "vadd"]
    assert len(starts) == 6
    assert starts == sorted(set(starts))
    assert "DataCopy(to, tile, count)" in (tmp_path / "all.html").read_text()


def test_a_struct_and_a_table_may_hold_pointers(case):
    run = case("struct", "2")
    total = -(-7 + 0.5 * (3 + 40))
    assert run["printed"] == f"before\n[AIV Block 0/1] summed 2\nwaited with 0\n{total}\n"
    assert [launch["kernel"] for launch in run["launches"]] == ["sum_firsts<half>", "twice"]


def test_pointers_that_a_kernel_stores_last_to_the_next_launch(case):
    run = case("kernel's table")
    assert (run["findings"], run["printed"].splitlines()[-1]) == ([], f"{3 + 40}")


def test_pointers_last_through_ub_and_memory_and_data_like_them_stays(case):
    run = case("staged table")
    assert (run["findings"], run["printed"].splitlines()[-1]) == ([], f"{40 + 3 + 1}")


def test_an_infinity_is_found_in_memory_without_a_type(case):
    finding = only_finding(case("invert"))
    assert (finding["kind"], finding["line"]) == ("not-a-number", line_of("invert"))
    assert "1 element of output 'y' is not finite: the first ends at byte 4" in finding["message"]


def test_a_launch_that_stops_fails_its_stream_and_ends_the_launches(case):
    run = case("struct", "0", exit=1)
    assert (only_finding(run)["kind"], only_finding(run)["line"]) == (
        "assertion",
        line_of("assertion"),
    )
    assert "waited with 507015" in run["printed"]
    assert [(each["completed"], each["findings"]) for each in run["launches"]] == [(False, [0])]


@pytest.mark.parametrize(
    ("name", "last"),
    [
        ("halves", 2 * 255),
        ("short but unread", 4 * 247),
        ("stream in time", 4 * 255),
        ("event in time", 2 * 255),
        ("pageable in time", 2 * 255),
        ("load in time", 2 * 255),
    ],
)
def test_a_correct_program_has_no_finding(case, name, last):
    run = case(name)
    assert (run["findings"], run["printed"]) == ([], f"{last}\n")


@pytest.mark.parametrize(
    ("name", "kind", "line", "other", "words"),
    [
        ("short", "unwritten-output", "show", "store", "bytes 992 to 1024"),
        ("short chain", "uninitialized", "store", "load", "x[248:256]"),
        ("short copy", "unwritten-output", "show", None, "bytes 1020 to 1024"),
        ("past the end", "out-of-bounds", "store", "malloc", "'y'"),
        ("copy past the end", "out-of-bounds", "show", None, "bytes 4 to 1028 of the 1,024 B"),
        ("freed", "out-of-bounds", "load", None, "which were freed at cases.asc:"),
        ("host pointer", "out-of-bounds", "load", None, "from aclrtMallocHost"),
        ("no blocks", "operand-range", "no blocks", None, "it has 0 blocks"),
        ("no device", "state-misuse", "malloc", None, "no device is set"),
        ("early copy", "race", "show", "launch", "has not been synchronised"),
        ("early overwrite", "race", "early overwrite", "launch", "may still be reading"),
        ("early free", "race", "early free", "launch", "aclrtFree frees"),
        ("early stream", "race", "early stream", "launch", "in another stream"),
        ("early load", "race", "early load", "fetch", "aclrtMemcpyAsync may still be writing"),
        ("early write", "race", "early write", "fetch", "write reads"),
        ("early refill", "race", "early refill", "any", "the host writes"),
        ("device pointer", "out-of-bounds", "device pointer", None, "uses device memory"),
        ("null", "out-of-bounds", "null", None, "(at 0x0)"),
        ("bad source", "out-of-bounds", "bad source", None, "(at 0x1000)"),
        ("recursion", "out-of-bounds", "recursion", None, "overflowed its stack"),
        ("assert", "assertion", "assert", None, "aborted"),
    ],
)
def test_a_mistake_is_one_finding_at_its_line(case, name, kind, line, other, words):
    finding = only_finding(case(name, exit=1))
    assert (finding["kind"], finding["file"], finding["line"]) == (kind, "cases.asc", line_of(line))
    assert other == "any" or (finding["other"] or {}).get("line") == (other and line_of(other))
    assert words in finding["message"]


def test_an_allocation_is_known_by_the_calls_that_made_it(case):
    stack = only_finding(case("past the end", exit=1))["other"]["stack"]
    assert [frame["line"] for frame in stack] == [line_of("malloc"), line_of("y")]


def test_allow_and_strict_judge_host_findings_too(case):
    allowed = case("short", options=["--allow", "unwritten-output"])
    assert only_finding(allowed)["severity"] == "warning"
    assert allowed["printed"] == "0\n"
    assert only_finding(case("freed twice"))["line"] == line_of("freed twice")
    case("freed twice", options=["--strict"], exit=1)


def test_allow_takes_only_the_names_that_a_launch_has(case, kernels):
    assert only_finding(case("short", options=["--allow", "unwritten-output:x"]))["buffer"] == "x"
    done = kernels.cli("exec", "cases.asc", "--allow", "race:xx", "--", "short", exit=2)
    assert "cannot allow race: unknown tensor or buffer 'xx'" in done.stderr


def test_a_program_that_fails_or_hangs_keeps_its_output(case):
    run = case("nothing", exit=1)
    assert (run["failure"], run["exit_status"]) == ("the program exited with status 3", 3)
    assert case("null", exit=1)["printed"] == "so far\n"
    run = case("loop", options=["--host-timeout", "0.5"], exit=1)
    assert (only_finding(run)["kind"], only_finding(run)["line"]) == ("limit", line_of("loop"))
    assert run["printed"] == "so far\n"


def test_python_gives_the_same_result(case, capsys):
    result = npusim.exec("cases.asc", ["chain"])
    assert capsys.readouterr().out.startswith("16320\n")
    assert pickle.loads(pickle.dumps(result)).launches == case("chain")["launches"]
    assert "cases.asc" in result.profile()
    with pytest.raises(npusim.KernelFault, match="has not been synchronised"):
        npusim.exec("cases.asc", ["early copy"])
    with pytest.raises(npusim.KernelFault, match="exited with status 3"):
        npusim.exec("cases.asc", ["nothing"])
    with pytest.raises(npusim.InputError, match="unknown parameter 'blocks'"):
        npusim.exec("cases.asc", ["chain"], blocks=4)


KERNEL = """
    #include "kernel_operator.h"
    #include "shared.h"
    extern "C" __global__ __aicore__ void mark(GM_ADDR out, float value, Place place,
                                               GM_ADDR workspace) {
      ((__gm__ float*)out)[place.index] = value * FACTOR + *(__gm__ float*)workspace;
    }
    void mark_first(void* stream, uint8_t* out, uint8_t* workspace) {
      mark<<<1, nullptr, stream>>>(out, 1, {0}, workspace);
    }
"""
MAIN = """
    #include <cstdio>
    #include "acl/acl.h"
    #include "aclrtlaunch_mark.h"
    #include "shared.h"
    #include "tiling/platform/platform_ascendc.h"
    void mark_first(void* stream, uint8_t* out, uint8_t* workspace);
    int main() {
      auto* chip = platform_ascendc::PlatformAscendCManager::GetInstance();
      const size_t reserved = chip->GetLibApiWorkSpaceSize();
      uint8_t *out, *workspace;
      float values[2] = {100};
      aclrtSetDevice(0);
      aclrtMalloc((void**)&out, 8, ACL_MEM_MALLOC_HUGE_FIRST);
      aclrtMalloc((void**)&workspace, reserved + 4, ACL_MEM_MALLOC_HUGE_FIRST);
      aclrtMemcpy(workspace + reserved, 4, values, 4, ACL_MEMCPY_HOST_TO_DEVICE);
      Place second{1};
      mark_first(nullptr, out, workspace);
      ACLRT_LAUNCH_KERNEL(mark)(1, nullptr, out, 2, &second, workspace);
      aclrtSynchronizeStream(nullptr);
      aclrtMemcpy(values, 8, out, 8, ACL_MEMCPY_DEVICE_TO_HOST);
      std::printf("%g %g on %u %s\\n", values[0], values[1],
                  chip->GetCoreNumAiv(), aclrtGetSocName());
    }
"""


def test_a_program_of_several_files_with_generated_launchers(kernels, cli):
    kernels.write("shared.h", "struct Place { int index; };")
    files = kernels.write("main.cpp", MAIN), kernels.write("mark.cpp", KERNEL)
    done = cli("exec", *files, "-D", "FACTOR=3", "-D", "HAVE_WORKSPACE", "--chip", "ascend910b4")
    assert done.stdout.startswith("103 106 on 40 Ascend910B4\n")


def test_a_launch_is_an_expression_however_its_kernel_is_spelt(kernels, cli):
    kernels.write(
        "spellings.asc",
        r"""
        #include <memory>
        #include "acl/acl.h"
        namespace ops {
        template <int n, class T = int> __global__ void say() { printf("%d ", n); }
        }
        static __global__ void say_9() { printf("9 "); }
        #define LAUNCH(n) say_ ## n <<<1, \
                                       0, nullptr>>> ()
        #define NAMED(n) ops::say<n>
        /* say_9<<<1, 0, nullptr>>>( */
        int main(int argc, char**) {
          aclrtSetDevice(0);
          if (argc == 1)::ops::say <1, std::pair<int, int>><<<1, 0, nullptr>>>();
          const uint32_t error = ops::say<(3 > 2) + 1><<<1>>>();
          argc == 1 ? ops::say<3><<<2, 0, nullptr>>>() : say_9<<<1, 0, nullptr>>>();
          switch (argc) { case 1:NAMED(4)<<<1, 0, nullptr>>>(); }
          LAUNCH(9);
          return error;
        }
        """,
    )
    assert cli("exec", "spellings.asc").stdout.startswith("1 2 3 3 4 9 ")


def test_the_first_releases_names(kernels, cli):
    source = """
        namespace tik2 { constexpr int kEach = 16; }
        __global__ void number(GM_ADDR y) {
          *(__gm__ int32_t*)tik2::ParamOffset<int32_t>(y, tik2::kEach) = block_idx + 1;
        }
    """
    y = np.zeros(32, "int32")
    run = kernels.run(kernels.write("old.cpp", source), "--out", "y=y.out.npy", y=y, blocks=2)
    assert (run.y[0], run.y[16], run.y.sum()) == (1, 2, 3)


def test_a_file_may_hold_the_hosts_tiling_class_and_a_mixed_kernel(kernels, cli):
    kernels.write(
        "mixed.asc",
        """
        #include "acl/acl.h"
        #include "tiling/tiling_api.h"
        namespace optiling {
        BEGIN_TILING_DATA_DEF(Plan)
        TILING_DATA_FIELD_DEF(int32_t, type);
        END_TILING_DATA_DEF
        }
        __global__ __mix__(1, 2) void both(__gm__ int32_t* out, optiling::Plan plan) {
          const int at = g_coreType == AscendC::AIC ? 32 : 16 * AscendC::GetSubBlockIdx();
          out[at] = plan.type + g_coreType;
        }
        int main() {
          optiling::Plan plan;
          plan.set_type(ge::DT_BF16);
          int32_t *out, values[48];
          aclrtSetDevice(0);
          aclrtMalloc((void**)&out, sizeof(values), ACL_MEM_MALLOC_HUGE_FIRST);
          aclrtMemset(out, sizeof(values), 0, sizeof(values));
          both<<<1, 0, nullptr>>>(out, plan);
          aclrtSynchronizeDevice();
          aclrtMemcpy(values, sizeof(values), out, sizeof(values), ACL_MEMCPY_DEVICE_TO_HOST);
          printf("%d %d %d %g\\n", values[0], values[16], values[32],
                 float(bfloat16_t(values[0] + .01f)));
        }
        """,
    )
    assert cli("exec", "mixed.asc").stdout.startswith("29 29 28 29\n")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("int main() { return missing; }", "bad.asc:1:21: error: use of undeclared identifier"),
        ("__global__ void k() {}", "no main()"),
        ("__global__ void k() {}\nint main() { k(); }", "bad.asc:2: 'k' is a kernel"),
        ("int main() { return AscendC::GetBlockIdx(); }", "only a kernel can"),
    ],
)
def test_a_program_that_does_not_build_leaves_earlier_files_whole(kernels, cli, text, words):
    Path("old.html").write_text("old")
    done = cli("exec", kernels.write("bad.asc", text), "--report", "old.html", exit=2)
    assert words in done.stderr
    assert Path("old.html").read_text() == "old"
