"""The icefold command: its frame, `query`, `check` and `cache`."""

import json
import re
import shutil
import signal
import subprocess
import time

import pyarrow.parquet as pq
import pytest
from command import ROOT, blocks_of, lines, refusal, run, run_session, shell

FEATURES = ["ana|Oslo|0.5|plus|30.5", "ben|Bergen|0.5|NA|30.0"]
TOTAL = "from rides in sum km"
TOTALS = ["ana|24", "ben|18", "cy|3"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "examples" / "icicle", tmp_path / "work"))
    monkeypatch.setenv("ICEFOLD_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "work"


@pytest.mark.parametrize("page", ["command.md", "icicle-tutorial.md"])
def test_the_manuals_sessions(page):
    sessions = [text for language, _, text in blocks_of(page) if language == "console"]
    assert sessions
    for session in sessions:
        run_session(session)


def test_every_command_has_help_that_fits_a_terminal():
    names = re.findall(r"^  (\w+)  ", run("--help").stdout, re.MULTILINE)
    assert {"query", "check", "repl", "cache", "sql", "build"} <= set(names)
    for name in names:
        text = lines(name, "--help")
        assert text == lines("help", name)
        assert text[0].startswith(f"Usage: icefold {name} ")
        assert max(len(line) for line in text if not line.startswith("  icefold ")) <= 80


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "Usage: icefold COMMAND"),
        (["quer"], "unknown command 'quer'"),
        (["query"], "expected a query or a module"),
        (["query", "--snapsot", "x", TOTAL], "unknown option --snapsot"),
        (["query", TOTAL, "--snapshot"], "--snapshot"),
        (["query", "rides.csv", "from", "rides"], "one query, in quotes"),
        (["query", "rides.csv", "-i", "rides=plan.csv", TOTAL], "the same input"),
        (["query", "rides.csv", "--threads", "many", TOTAL], "'many'"),
        (["query", "rides.csv", "--chord=labels.psv", "--snapshot=2026-01-01", TOTAL], "exclude"),
        (["cache", "purge"], "info or clear"),
    ],
)
def test_misuse_names_its_cause(arguments, cause):
    assert cause in refusal(*arguments, status=2)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent.csv", TOTAL], "absent.csv"),
        (["absent.icicle"], "absent.icicle"),
        (["rides.csv", "--entity", "rider", TOTAL], '"rider"'),
        (["rides.csv", "--snapshot", "2026-02-30", TOTAL], "2026-02-30"),
        (["rides.csv", "--format", "xml", TOTAL], "'xml'"),
        (["facts.psv", TOTAL], "declare its inputs in a module"),
        (["rides.csv", "from rides in sum fair"], "Unknown variable fair at 1:19"),
    ],
)
def test_a_failure_names_its_cause(arguments, cause):
    assert cause in refusal("query", *arguments)


@pytest.mark.parametrize("facts", [["facts.psv"], ["rides.csv", "plan.csv"]])
def test_a_module_gives_dense_psv(facts):
    assert lines("query", "riders.icicle", *facts, "--snapshot", "2026-03-31") == FEATURES


def test_facts_and_queries_come_from_standard_input(folder):
    facts = (folder / "rides.csv").read_text()
    assert lines("query", "--input", "rides=-", TOTAL, stdin=facts) == TOTALS
    assert lines("query", "rides.csv", "-", stdin=TOTAL) == TOTALS
    assert shell(f"icefold query -i rides=<(cat rides.csv) '{TOTAL}'").splitlines() == TOTALS


def test_the_ending_of_the_output_gives_its_format(folder):
    for name in ("out.parquet", "out.csv", "out.jsonl"):
        assert lines("query", "rides.csv", TOTAL, "-o", name) == []
    rows = [{"entity": e, "value": v} for e, v in [("ana", 24), ("ben", 18), ("cy", 3)]]
    assert pq.read_table("out.parquet").to_pylist() == rows
    assert list(map(json.loads, (folder / "out.jsonl").read_text().splitlines())) == rows
    assert (folder / "out.csv").read_text() == "entity,value\nana,24\nben,18\ncy,3\n"
    assert json.loads(run("query", "rides.csv", TOTAL, "--format", "json").stdout) == rows


def test_a_failed_query_leaves_the_old_output(folder):
    (folder / "out.csv").write_text("old")
    with open("rides.csv", "a") as facts:
        facts.write("dee,,Oslo,1,1.0,\n")
    assert "has no time" in refusal("query", "rides.csv", TOTAL, "-o", "out.csv")
    assert (folder / "out.csv").read_text() == "old"


def test_an_entity_that_looks_like_a_number_keeps_its_spelling(folder):
    (folder / "x.csv").write_text("entity,time,value\n007,2026-01-01,1\n7,2026-01-01,2\n")
    assert lines("query", "x.csv", "from x in sum value") == ["007|1", "7|2"]


def test_check_prints_types_and_needs_no_facts():
    assert "  riders:home : Aggregate (Possibly String)" in lines("check", "riders.icicle")
    assert lines("check", "riders.icicle", "from plan in count time") == ["Aggregate Int"]
    assert "Not a number: String" in refusal("check", "riders.icicle", "from plan in sum value")


def test_a_rerun_parses_nothing_until_the_cache_is_cleared():
    def parsed():
        return int(
            re.search(r"(\d+) parsed", run("query", "--stats", "rides.csv", TOTAL).stderr)[1]
        )

    assert parsed() > 0
    assert parsed() == 0
    assert "Results: 0" not in lines("cache", "info")
    lines("cache", "clear")
    assert "Results: 0" in lines("cache", "info")
    assert parsed() > 0


def test_a_closed_pipe_is_no_cause_for_a_message():
    assert shell("icefold sql --format csv 'SELECT * FROM range(1000000) t(n)' | head -1") == "n\n"


def test_a_full_disk_is_a_failure():
    assert re.search(
        r"(?is)no space.*\n1\n", shell(f"icefold query rides.csv '{TOTAL}' >/dev/full; echo $?")
    )


def test_ctrl_c_leaves_no_file_behind(folder):
    before = set(folder.iterdir())
    endless = "SELECT * FROM range(1000000000000) t(n) WHERE n % 1000003 = 0"
    with subprocess.Popen(["icefold", "sql", endless, "-o", "out.csv"]) as process:
        while process.poll() is None and str(folder) not in shell(f"ls -l /proc/{process.pid}/fd"):
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
    assert process.returncode == -signal.SIGINT
    assert set(folder.iterdir()) == before
