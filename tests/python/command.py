"""Runs the icefold command, and the shell sessions that the manual shows."""

import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]
FENCE = re.compile(r"^```(\S+)(?: (\S+))?\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def run(*arguments, stdin="", **variables):
    return subprocess.run(
        ["icefold", *map(str, arguments)],
        input=stdin,
        env=os.environ | variables,
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )


def lines(*arguments, **options):
    """What a command that must succeed prints."""
    result = run(*arguments, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()


def refusal(*arguments, status=1, **options):
    """The message of a command that must fail, and print nothing else."""
    result = run(*arguments, **options)
    assert (result.returncode, result.stdout) == (status, ""), result.stderr
    return result.stderr


def shell(script):
    """Standard output and standard error, as a terminal would mix them."""
    return subprocess.run(
        ["bash", "-c", script],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=300,
        check=False,
    ).stdout


def assert_shows(shown, printed):
    """A line of `...` in the manual stands for any lines, and `…` for any text within one."""
    pattern = re.escape(shown.strip("\n") + "\n").replace("…", "[^\n]*")
    pattern = re.sub(r"^(\\\.){3}\\\n", r"(?:.*\\n)*?", pattern, flags=re.MULTILINE)
    if not re.fullmatch(pattern, printed.strip("\n") + "\n"):
        assert printed == shown


def run_session(block):
    """Runs each `$ ` line, which a backslash continues, and compares what follows it."""
    for command, shown in re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", block, re.M):
        assert_shows(shown, shell(command))


def blocks_of(page):
    """The language, the file's name (or "") and the text of each fenced block of docs/PAGE."""
    return FENCE.findall((ROOT / "docs" / page).read_text(encoding="utf-8"))
