"""Runs the Python examples of a page of the manual."""

import ast
import contextlib
import shutil
import tempfile
from pathlib import Path

from command import ROOT, blocks_of

import icefold


def examples_of(page, on_spark=False):
    """The page's Python blocks: those that need a session called `spark`, or the others."""
    blocks = [
        text for language, name, text in blocks_of(page) if (language, name) == ("python", "")
    ]
    return [text for text in blocks if ("(spark" in text) == on_spark]


def _run(example, page, names):
    """A statement that is a lazy chain is computed too, since a reader would go on to that."""
    for statement in ast.parse(example, page).body:
        if isinstance(statement, ast.Expr):
            value = eval(compile(ast.Expression(statement.value), page, "eval"), names)
            if isinstance(value, icefold.Expr):
                value.as_table().collect()
        else:
            exec(compile(ast.Module([statement], []), page, "exec"), names)


def run_examples(page, scene=dict, **names):
    """Runs the examples in turn, in one namespace, which it gives.

    They run in a new folder, with a copy of examples/ and a file for each block that has a name
    (```csv sales.csv). `scene` is called there, and gives the names that the page assumes.
    """
    examples = examples_of(page, "spark" in names)
    assert examples
    assert not any("://" in example for example in examples), "no test may leave this machine"
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        shutil.copytree(ROOT / "examples", "examples")
        for _language, name, text in blocks_of(page):
            if name:
                Path(name).parent.mkdir(parents=True, exist_ok=True)
                Path(name).write_text(text, encoding="utf-8")
        names = {"icefold": icefold, "_": icefold._, "con": icefold.connect()} | scene() | names
        for example in examples:
            _run(example, page, names)
    return names
