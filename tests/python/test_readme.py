"""The README's first C block is a whole program."""

import re
from pathlib import Path


def test_the_first_c_block_builds_and_runs(run_c, tmp_path):
    readme = (Path(__file__).parents[2] / "README.md").read_text(encoding="utf-8")
    source = tmp_path / "readme.c"
    source.write_text(re.search(r"```c\n(.*?)```", readme, re.DOTALL)[1], encoding="utf-8")
    assert run_c(source).strip()
