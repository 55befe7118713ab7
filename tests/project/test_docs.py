"""Runs the commands and the Python that the manual shows, and checks that it shows no others."""

import re
import shutil
import subprocess

import call_pages
import manual
import pytest
from manual import PAGES, ROOT

# Their tests go on from what the page has built, or need an environment of their own.
FOLLOWED_BY = {
    "frameworks.md": "tests/frameworks/test_frameworks_page.py",
    "operators.md": "tests/graphs/test_plugins.py",
    "writing-kernels.md": "tests/kernels/test_example.py",
}
RUNNABLE = [
    name
    for name, text in PAGES.items()
    if name not in FOLLOWED_BY and re.search("^```(console|python)", text, re.M)
]


@pytest.mark.parametrize("page", RUNNABLE)
def test_the_page_works_as_written(cli, page):
    manual.follow(page, cli.folder, cli.path)


def test_other_tests_follow_the_other_pages():
    for page, test in FOLLOWED_BY.items():
        assert page in (ROOT / test).read_text()


@pytest.mark.parametrize("page", PAGES)
def test_no_command_is_left_untested(cli, page):
    assert list(manual.untested(PAGES[page], lambda verb: cli(verb, "--help").stdout)) == []


@pytest.mark.parametrize(
    "text",
    [
        "```sh\nls\n```",
        "```py\nprint()\n```",
        "```text\nnpusim run vadd\n```",
        "```\n$ ls\n```",
        "\n    npusim run vadd\n",
        "```console\n$ make nothing\n```",
        "```console\n$ sudo true\n```",
        "Try `make nothing`.",
        "Try `python bench/nothing.py`.",
        "Try `npusim run vadd --fast`.",
    ],
)
def test_an_untested_command_is_noticed(cli, text):
    assert list(manual.untested(text, lambda verb: cli(verb, "--help").stdout))


def test_output_that_a_command_does_not_print_is_noticed():
    assert manual.shows("a  b\n...\nd ... f", "0\na b\nc\nd e\n f")
    assert not manual.shows("12 cycles", "112 cycles")


def test_the_instruction_reference_is_current(cli):
    printed = subprocess.run([cli.path, "isa"], capture_output=True, text=True, check=True).stdout
    assert printed == (ROOT / "docs/isa.md").read_text(), "run: npusim isa > docs/isa.md"


@pytest.mark.parametrize("name", call_pages.PAGES)
def test_the_page_of_calls_is_current(name):
    if name.startswith("tik"):
        pytest.importorskip("npusim")
    if name.startswith("ascend") and not shutil.which("clang-19"):
        pytest.skip("clang-19 prints the declarations")
    assert call_pages.PAGES[name]() == (ROOT / "docs" / name).read_text(), (
        "run: tools/call_pages.py"
    )


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", manual.BLOCK.sub("", page.read_text()), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    page = manual.path_of(name)
    for file, anchor in re.findall(
        r"\]\(([\w./-]*\.\w+|[\w.-]*/[\w./-]*|)(#[\w-]+)?\)", PAGES[name]
    ):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor[1:] in anchors_of(target), file + anchor


def test_the_readme_lists_every_page():
    index = PAGES["README.md"].partition("## Documentation")[2]
    assert [name for name in PAGES if f"{name})" not in index] == ["README.md"]
