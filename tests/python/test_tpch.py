"""TPC-H's 22 queries, as SQL text and as chains of verbs, give DuckDB's answers."""

import importlib
import shutil
import string
import subprocess
import sysconfig
import types

import duckdb
import pytest
from command import ROOT
from sql_cases.data import rows

import icefold

SCALE = "0.05"  # enough for each query to give rows
NAMES = [f"q{number:02}" for number in range(1, 23)]


@pytest.fixture(scope="module")
def tpch(tmp_path_factory):
    program = shutil.which("tpchgen-cli", path=sysconfig.get_path("scripts"))
    program = program or shutil.which("tpchgen-cli")
    if not program:
        pytest.skip("needs tpchgen-cli, from tests/requirements.txt")
    folder = tmp_path_factory.mktemp("tpch")
    subprocess.run([program, "parquet", "-s", SCALE, "-o", folder], check=True)
    duck, con, tables = duckdb.connect(), icefold.connect(cache=False), {}
    for path in folder.glob("*.parquet"):
        duck.read_parquet(str(path)).create_view(path.stem)
        tables[path.stem] = con.create_view(path.stem, con.read_parquet(path))
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(ROOT / "tests" / "bench")
        texts = importlib.import_module("tpch.standard").QUERIES
        chains = importlib.import_module("tpch.chains")

    def answers(name):
        text = string.Template(texts[name]).substitute({table: table for table in tables})
        chain = getattr(chains, name)(types.SimpleNamespace(**tables)).as_table()
        return duck.sql(text).to_arrow_table(), con.sql(text).to_pyarrow(), chain.to_pyarrow()

    return answers


@pytest.mark.parametrize("name", NAMES)
def test_text_and_chain_give_duckdbs_answer(tpch, name):
    expected, of_text, of_chain = (rows(table, ordered=True) for table in tpch(name))
    assert expected
    assert None not in expected[0]
    assert of_text == expected
    assert of_chain == expected
