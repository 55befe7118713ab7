"""The page's Python runs as written."""

import re
import runpy
from pathlib import Path

PAGE = Path(__file__).resolve().parents[2] / "docs/frameworks.md"


def test_the_code_runs(tmp_path):
    blocks = re.findall(r"^```python\n(.*?)^```", PAGE.read_text(), re.M | re.S)
    (script := tmp_path / "page.py").write_text("\n".join(blocks))
    names = runpy.run_path(str(script))
    assert (names["centre"].calls, names["add"].calls) == (1, 1)
