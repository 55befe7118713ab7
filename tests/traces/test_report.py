"""The HTML report, in headless Chromium."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

BARRIER = Path(__file__).parents[2] / "examples" / "slow" / "barrier.s"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        path = shutil.which("chromium") or playwright.chromium.executable_path
        if not Path(path).exists():
            pytest.skip("conda-forge has no Chromium; `playwright install chromium` fetches one")
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def report(cli, browser):
    """Runs the command and opens its report, which may neither fail nor load anything."""
    page = browser.new_page(viewport={"width": 1300, "height": 1000}, offline=True)
    problems = []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda message: problems.append(message.text))
    page.on("request", lambda sent: sent.url.endswith("r.html") or problems.append(sent.url))

    def open_report(*arguments, exit=0):
        cli(*arguments, "--report", "r.html", exit=exit)
        page.goto(Path("r.html").resolve().as_uri())
        return page

    yield open_report
    page.close()
    assert problems == []


def cycles_in_view(page):
    _, first, _, last = page.inner_text("#range").replace(",", "").split()
    return int(first), int(last)


def test_the_timeline_zooms_and_leads_to_the_source(cli, report):
    page = report("run", BARRIER)
    result = cli.json("run", BARRIER)
    expect(page.locator("#overview")).to_contain_text(f"{result['cycles']:,}")
    expect(page.locator("#overview")).to_contain_text(result["grounding"])
    expect(page.locator("#range")).to_have_text(f"cycles 0 to {result['cores'][0]['cycles']:,}")
    whole = page.inner_text("#range")

    # The third row is the pipe that loads, and the run starts with a load.
    box = page.locator("canvas").bounding_box()
    page.mouse.move(box["x"] + 110, box["y"] + 70)
    page.mouse.wheel(0, -1000)
    expect(page.locator("#range")).not_to_have_text(whole)
    first, last = cycles_in_view(page)
    assert last - first < result["cores"][0]["cycles"] / 10
    page.mouse.click(box["x"] + 111, box["y"] + 70)
    expect(page.locator("#source .picked")).to_contain_text("copy.f16 r2, r3")
    expect(page.locator("#assembly .picked")).to_contain_text("copy.f16 r2, r3")

    page.locator("#source tr", has_text="vexp").click()
    expect(page.locator("#assembly .picked")).to_contain_text("vexp.f16")
    page.get_by_label("Show all").click()
    expect(page.locator("#range")).to_have_text(whole)


@pytest.mark.parametrize("chip", ["ascend910b", "bm1684x", "mlu270"])
def test_each_chip_family_has_every_view(report, chip):
    page = report("run", "vadd", "--shape", "1000000", "--chip", chip)
    expect(page.locator("#source")).to_contain_text("kernels/vadd.cpp")
    expect(page.locator("#roofline")).to_contain_text("of the roof")
    for view in ["#timeline", "#utilisation", "#path", "[id^=memory] svg"]:
        expect(page.locator(view).first).to_be_visible()


def test_the_memory_map_names_banks(report):
    page = report("run", BARRIER.with_name("banks.s"))
    # b lies at 65,536: the second row of 16 banks.
    expect(page.locator("#memory-ub tr", has_text="65,536")).to_contain_text("bank 16, group 0")


def test_a_finding_leads_to_its_line(report):
    Path("k.s").write_text(BARRIER.read_text().replace("repeat=32", "repeat=64"))
    page = report("run", "k.s", exit=1)
    page.locator(".finding", has_text="out-of-bounds").click()
    expect(page.locator("#source .picked")).to_contain_text("vexp")


def test_a_comparison_shows_each_variant(report):
    page = report("compare", "vadd", "--shape", "20000", "--vary", "tiling=static,scalar")
    expect(page.locator("#comparison")).to_contain_text("tiling=scalar takes")
    expect(page.locator("#overview h2")).to_contain_text("tiling=static")
    page.locator("#comparison tr.link").nth(1).click()
    expect(page.locator("#overview")).to_contain_text("Bound by the scalar unit")


def test_a_sweep_is_plotted_with_its_failures_listed(report):
    page = report("sweep", "vadd", "--shape", "2000000", "--vary", "tile=1024..1048576*4",
                  "--vary", "buffers=1,2")  # fmt: skip
    failed = page.locator("#comparison .error").count()
    assert 0 < failed < 12
    assert page.locator("#plot g circle").count() == 12 - failed
    expect(page.locator("#timeline")).to_be_visible()


def test_each_shape_has_its_best_point_in_full(report):
    page = report("sweep", "vadd", "--vary", "shape=4096,65536", "--vary", "tile=128,512,2048")
    assert page.locator("#comparison tr.link .best").count() == 2
    assert page.locator("#plot circle[fill=none]").count() == 2
    page.locator("#comparison tr.link").nth(1).click()
    expect(page.locator("#overview h2")).to_contain_text("shape=65536 tile=2048")
    expect(page.locator("#timeline")).to_be_visible()


def test_names_stay_text_and_operators_show(report):
    name = "</script><img src=x><!--/*DATA*/"
    Path("k.s").write_text(
        f'.npusim 1\n.name "{name}"\n.cores 1\n.buffer "{name}" ub 0 256\n'
        f'.loc "{name}" 1 "{name}"\nvdup.f16 @"{name}", 1\n'
    )
    page = report("run", "k.s")
    assert page.locator("img").count() == 0
    for view in ["#overview", "#source", "#assembly", "#operators", "#memory-ub"]:
        assert name in page.text_content(view)
    page.get_by_label("Colours").select_option("by operator")
    expect(page.locator("#timeline .legend")).to_contain_text(name)


def test_ten_million_instructions_are_aggregated_into_under_10_mb(report):
    Path("k.s").write_text(
        BARRIER.read_text()
        .replace("add r3, r0, @x", "mov r3, @x")
        .replace("add r4, r0, @y", "mov r4, @y")
        .replace("length=256", "length=8")
        .replace("repeat=32", "repeat=1")
        .replace("262144", str(8192 * 600_000))
    )
    page = report("run", "k.s")
    expect(page.locator("#overview")).to_contain_text("10,200,006")
    expect(page.locator("#timeline")).to_contain_text("Aggregated from cycle")
    assert Path("r.html").stat().st_size < 10_000_000


def test_a_mixed_launch_shows_a_team_its_arrows_and_both_rooflines(report):
    page = report("run", BARRIER.with_name("turns.s"))
    expect(page.locator("#overview")).to_contain_text("cube cores")
    expect(page.locator("#utilisation")).to_contain_text("cube fix")
    expect(page.locator("#matrix-roofline")).to_contain_text("multiply-adds per cycle")
    expect(page.locator("#roofline")).to_contain_text("elements per cycle")
    page.get_by_label("Cores").select_option(label="cores 0, 1, 4")
    # Each of the 12 tiles goes to two vector cores, and its slot comes back.
    expect(page.locator("canvas")).to_have_attribute("data-cross-core-arrows", re.compile("3[67]"))


def test_a_mismatch_has_a_map_and_a_tree_that_leads_to_source_and_timeline(report):
    x = np.random.default_rng(0).normal(size=(16, 24)).astype("f4")
    expected = np.exp(x) / np.exp(x).sum(axis=1, keepdims=True)
    expected[13, 20:] = 9
    np.save("x.npy", x)
    np.save("<b>y.npy", expected)
    kernel = BARRIER.parents[1] / "wrong" / "softmax.cpp"
    call = ["--in=x=x.npy", "--expect=y=<b>y.npy", "--rtol=1e-4", "-prows=16", "-pwidth=24"]
    page = report("run", kernel, *call, "-pblocks=8", exit=1)

    expect(page.locator("#mismatch0 h2")).to_have_text("4 elements of y differ from <b>y.npy")
    cells = page.locator("#mismatch0 .wrong")
    places = [(int(each.get_attribute("y")), int(each.get_attribute("x"))) for each in cells.all()]
    assert places == [(13, column) for column in range(20, 24)]
    cells.last.hover()
    expect(page.locator("#tooltip")).to_contain_text("y[13, 23]")
    page.locator("#mismatch0 a").click()
    expect(page.locator("#source .picked")).to_contain_text("DataCopyPad(yGm")

    expect(page.locator("#explanation h2")).to_contain_text("y[13, 20] is 0.")
    whole = cycles_in_view(page)
    total = page.locator("#explanation .step", has_text="ReduceSum")
    expect(total).to_contain_text("24 terms out[0..23]")
    total.click()
    expect(page.locator("#source .picked")).to_contain_text("ReduceSum(")
    exp = page.locator("#explanation .step", has_text="Exp").first
    exp.click()
    expect(page.locator("#assembly .picked")).to_contain_text("vexp")
    expect(page.get_by_label("Cores")).to_have_value("cores 4, 5, 6, 7")
    first, last = cycles_in_view(page)
    # Row 13 is the second of core 5's two.
    assert whole[1] / 2 < (first + last) / 2 and last - first < whole[1] / 2

    page.locator("#explanation summary").first.click(position={"x": 4, "y": 10})
    expect(exp).to_be_hidden()
