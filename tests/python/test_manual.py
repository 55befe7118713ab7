"""The manual's list of TIK calls is the real one."""

import re
from fnmatch import filter as matching
from pathlib import Path

from npusim import tik
from npusim.tik.calls import Calls

DOCS = Path(__file__).resolve().parents[2] / "docs"


def test_every_call_is_listed_on_the_right_side():
    _, supported, lacking, _ = re.split(
        r"^## Wh(?!at is refused).*", (DOCS / "tik.md").read_text(), flags=re.M
    )
    calls = [name for name in dir(Calls) if not name.startswith("_")]
    patterns = re.findall(r"`([\w*]+)`", supported.replace("`vec_*`", ""))
    listed = {call for pattern in patterns for call in matching(calls, pattern)}
    short_forms = {"vec_" + call[1:] for call in listed}
    assert set(calls) - listed - short_forms == set()
    for name in re.findall(r"`(\w+)`", lacking.split("- `stride_unit`")[0]):
        assert not hasattr(tik.Tik(), name)
