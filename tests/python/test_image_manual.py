"""The shell sessions and the C program of the pages on images, and the example."""

import re
import shutil

import pytest
from command import ROOT, blocks_of, run_session, shell


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "examples" / "images", tmp_path / "work"))
    monkeypatch.setenv("ICEFOLD_DATA_DIR", str(tmp_path / "data"))
    return tmp_path / "work"


@pytest.mark.parametrize("page", ["images.md", "splitfiles.md"])
def test_the_sessions(page, folder):
    for language, name, text in blocks_of(page):
        if name and (folder / name).exists():
            assert (folder / name).read_text() == text
        elif name:
            (folder / name).write_text(text)
        elif language == "console":
            run_session(text)


def test_the_c_program(run_c, folder):
    (program,) = (text for language, _, text in blocks_of("images.md") if language == "c")
    (folder / "main.c").write_text(program)
    assert run_c(folder / "main.c") == "cities\n"


def test_the_example_tells_the_story():
    output = shell("./story")
    builds = re.findall(r"(?s)^Executing.*?^Successfully built (\S+)$", output, re.MULTILINE)
    cached = [part.count("Using cache") for part in output.split("Executing")[1:]]
    assert cached == [0, 3, 1, 3]
    assert builds[0] == builds[1] == builds[3] != builds[2]
    before, after = "north,35\nsouth,30\n", "north,35\nsouth,10\nwest,20\n"
    assert re.findall(r"region,amount\n((?:\w+,\d+\n)+)", output) == [before, after, before]
