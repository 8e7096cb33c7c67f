"""Icicle queries with their printed rows, or a part of their error, from tests/icicle/cases."""

import json
from pathlib import Path

import pytest

import icefold

FOLDER = Path(__file__).parents[1] / "icicle" / "cases"
CASES = [case for path in sorted(FOLDER.glob("*.json")) for case in json.loads(path.read_text())]


def rows(con, case):
    inputs = {case["input"]: con.read_csv(FOLDER / case["facts"])}
    table = con.icicle(case["query"], inputs, snapshot=case.get("snapshot"), form="text")
    return [f"{row['entity']}|{row['value']}" for row in table.to_pyarrow().to_pylist()]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case(case, monkeypatch):
    if "error" in case:
        with pytest.raises(icefold.Error) as refusal:
            rows(icefold.connect(cache=False), case)
        assert case["error"] in str(refusal.value)
        return
    assert rows(icefold.connect(cache=False), case) == case["expected"]
    # Tiny batches cut each entity's facts into several runs.
    monkeypatch.setenv("ICEFOLD_BATCH_ROWS", "1")
    monkeypatch.setenv("ICEFOLD_NO_OPTIMIZER", "1")
    assert rows(icefold.connect(cache=False), case) == case["expected"]
