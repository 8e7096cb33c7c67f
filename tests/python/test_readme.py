"""The README's first C block is a whole program, and its chart shows the current figures."""

import re
import runpy

from command import ROOT


def test_the_first_c_block_builds_and_runs(run_c, tmp_path):
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    source = tmp_path / "readme.c"
    source.write_text(re.search(r"```c\n(.*?)```", readme, re.DOTALL)[1], encoding="utf-8")
    assert run_c(source).strip()


def test_the_chart_is_drawn_from_the_table_of_benchmarks():
    drawn = runpy.run_path(str(ROOT / "tools/draw_speed.py"))["chart"]()
    assert drawn == (ROOT / "docs/speed.svg").read_text(encoding="utf-8")
    assert drawn.count("<circle") == len(list((ROOT / "tests/bench/suites").glob("*.py")))
