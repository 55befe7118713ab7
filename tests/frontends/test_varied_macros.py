"""A macro that is given must reach the kernel."""

import pytest

ENTRIES = {
    "k.c": "void k(int* y)",
    "k.mlu": "__mlu_global__ void k(int* y)",
    "k.cpp": 'extern "C" __global__ __aicore__ void k(__gm__ int* y)',
}


@pytest.mark.parametrize("file", ENTRIES)
@pytest.mark.parametrize("command", ["sweep", "tune", "compare"])
def test_a_varied_macro_that_changes_nothing_is_refused(kernels, command, file):
    def vary(start, macro, exit):
        kernels.write(file, f"{start}\n{ENTRIES[file]} {{ *y = STEP_SIZE; }}")
        options = ["--shape", 1, "--cores", 1, "--vary", f"define.{macro}=1,2"]
        return kernels.cli(command, file, *options, exit=exit).stderr

    plain = "#define STEP_SIZE 1"
    guarded = f"#ifndef STEP_SIZE\n{plain}\n#endif"
    vary(guarded, "STEP_SIZE", exit=0)
    assert "mentions the macro 'STEP_SIZ'" in vary(guarded, "STEP_SIZ", exit=2)
    assert f"{file}:1:9: this #define overrides" in vary(plain, "STEP_SIZE", exit=2)


@pytest.mark.parametrize("file", ENTRIES)
def test_a_run_notes_only_the_given_macros_that_the_source_overrides(kernels, file):
    start = "#define OWN 1\n#define OWN 2\n#define GIVEN 3\n"
    kernels.write(file, f"{start}{ENTRIES[file]} {{ *y = GIVEN; }}")
    run = kernels.run(file, "-DGIVEN=4", "-DTWICE=1", "-DTWICE=2", "--cores", 1, y=("int32", 1))
    assert run.y == 3
    (note,) = run["notes"]
    assert note.startswith(f"{file}:3:9: this #define overrides the value that is given for GIVEN")


@pytest.mark.parametrize(
    "passing", [["-DSTEP=OUTER_STEP"], ["-p", "define.STEP={define.OUTER_STEP}"]]
)
def test_a_varied_macro_may_reach_the_kernel_through_another(kernels, passing):
    kernels.write("k.c", "void k(int* y) { *y = STEP; }")
    rows = kernels.cli.json(
        "sweep", "k.c", "--shape", 1, *passing, "--vary", "define.OUTER_STEP=1,2"
    )
    assert [row["status"] for row in rows["runs"]] == ["ok", "ok"]
