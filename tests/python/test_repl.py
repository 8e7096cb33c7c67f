"""icefold repl, from a pipe and on a terminal."""

import os
import pty
import select
import shutil
import signal
import termios
import time
import tty
from pathlib import Path

import pytest
from command import ROOT, lines, run

TOTAL = "from rides in sum km"
RESULT = "Result\n------\n\nana|24\nben|18\ncy|3\n\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "examples" / "icicle", tmp_path / "work"))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_STATE_HOME", raising=False)
    return tmp_path / "work"


def session(*typed, arguments=("rides.csv",)):
    return run("repl", *arguments, stdin="\n".join(typed) + "\n")


def test_a_query_over_several_lines():
    assert session(":{", "from rides in", "  sum km", ":}").stdout.endswith(RESULT)
    assert "before the :}" in session(":{", "from rides in").stderr


def test_settings():
    printed = session(":set snapshot 2026-01-31 limit 1 +type", TOTAL).stdout
    assert "Snapshot mode activated with a snapshot date of 2026-01-31.\n" in printed
    assert "repl:output : Aggregate (Possibly Int)\n" in printed
    assert "ana|4\n" in printed
    assert "ben|" not in printed
    assert "<no output>" in session(":set snapshot 2025-01-01", TOTAL).stdout
    assert "not a date" in session(":set snapshot 2026-02-30").stderr


def test_a_module_and_its_facts_load_in_either_order():
    for files in (["riders.icicle", "facts.psv"], ["facts.psv", "riders.icicle"]):
        printed = session(*(f":load {name}" for name in files), TOTAL, arguments=()).stdout
        assert "Loaded dictionary with 2 inputs, 4 outputs" in printed
        assert printed.endswith(RESULT)


def test_let_replaces_a_function_and_the_dictionary_lists_it():
    printed = session(
        ":let f x = 0", ":let f x = sum x", ":dictionary", "from rides in f km"
    ).stdout
    assert printed.count("\n  f : ") == 1
    assert printed.endswith(RESULT)


def test_an_error_ends_the_session_only_if_asked():
    typed = ("from rides in mean city", ":load absent.csv", ":nothing", TOTAL)
    result = session(*typed)
    assert (result.returncode, result.stdout.endswith(RESULT)) == (0, True)
    assert "λ from rides in mean city\n                ^\nError\n-----\n" in result.stderr
    assert "Failed, file does not exist: absent.csv" in result.stderr
    assert "no command :nothing" in result.stderr
    result = session(*typed, arguments=("--stop-on-error", "rides.csv"))
    assert (result.returncode, "Result" in result.stdout) == (1, False)


def test_only_the_users_own_dot_file_runs(folder):
    (folder / ".icicle").write_text("-- from the folder\n")
    (folder.parent / ".icicle").write_text("-- from home\n")
    assert lines("repl", "--init", "-- given") == ["-- from home", "-- given"]
    assert lines("repl", "--skip-dotfiles") == []


class Terminal:
    def __init__(self, *arguments):
        self.unread = b""
        self.child, self.device = pty.fork()
        if not self.child:
            variables = os.environ | {"TERM": "xterm", "NO_COLOR": "1"}
            os.execvpe("icefold", ["icefold", "repl", *arguments], variables)
        self.wait_for_prompt()

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        os.kill(self.child, signal.SIGKILL)
        os.waitpid(self.child, 0)
        os.close(self.device)

    def wait_for(self, text):
        while text.encode() not in self.unread:
            assert select.select([self.device], [], [], 60)[0], self.unread
            self.unread += os.read(self.device, 4096)
        self.unread = self.unread.partition(text.encode())[2]

    def wait_for_prompt(self):
        """The prompt shows a moment before the editor takes the keys."""
        self.wait_for("λ ")
        while termios.tcgetattr(self.device)[tty.LFLAG] & termios.ICANON or self.is_running():
            time.sleep(0.01)

    def is_running(self):
        return ") S " not in Path(f"/proc/{self.child}/stat").read_text()

    def type(self, keys, answer=""):
        os.write(self.device, keys.encode())
        self.wait_for(answer)

    def enter(self, keys, answer):
        self.type(keys, answer)
        self.wait_for_prompt()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_completion_editing_and_history_on_a_terminal():
    with Terminal() as terminal:
        terminal.enter(":lo\trides.c\t\r", "Selected csv file as input: rides.csv")
        terminal.enter("from rid\tin um far\t\x01" + "\x06" * 14 + "s\r", "ana|68.0")
        terminal.enter("\x03", "\n")
        terminal.enter("\x1b[A\r", "ana|68.0")
    with Terminal("rides.csv") as terminal:
        terminal.type("\x1b[A\r", "ana|68.0")


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_ctrl_c_stops_the_query_and_not_the_session(folder):
    facts = "".join(f"e,2026-01-01,{n}\n" for n in range(200_000))
    (folder / "x.csv").write_text("entity,time,value\n" + facts)
    quadratic = "from x in scan a = (latest 100000 in value) in sum (length (sort a))"
    with Terminal("x.csv", "--init", ":set +type") as terminal:
        terminal.type(quadratic + "\r", "repl:output")
        terminal.enter("\x03", "Interrupted.")
        terminal.type("from x in count value\r", "e|200000")
