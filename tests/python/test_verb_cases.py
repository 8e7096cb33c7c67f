"""Each q_NAME(ibis, t) of verb_cases/ must give what ibis gives on DuckDB.

Row order counts if NAME ends in _ordered. If it ends in _raises, the expression must build and then
fail to run. ICEFOLD_TEST_SEED draws other data.
"""

import os
from types import SimpleNamespace

import ibis
import ibis.selectors
import pytest
from verb_cases import CASES, data
from verb_cases.compare import differences

import icefold


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("verb_cases")
    data.write(path, int(os.environ.get("ICEFOLD_TEST_SEED", "1")))
    return path


@pytest.fixture(scope="module")
def oracle(folder):
    con = ibis.duckdb.connect(threads=1, autoinstall_known_extensions=False)
    ibis.set_backend(con)

    def read_csv(path, nullstr=""):
        """By Icefold's rule: "" is text, and nullstr adds to the empty field."""
        nulls = {"", *([nullstr] if isinstance(nullstr, str) else nullstr)}
        return con.read_csv(path, nullstr=sorted(nulls), allow_quoted_nulls=False)

    return data.Tables(SimpleNamespace(read_csv=read_csv), ibis.selectors, folder)


@pytest.mark.parametrize("name", CASES)
def test_case(name, folder, oracle):
    query = CASES[name]
    tables = data.Tables(icefold.connect(cache=False), icefold.selectors, folder)
    ours = query(icefold, tables)
    if name.endswith("_raises"):
        with pytest.raises(icefold.ComputeError):
            ours.to_pyarrow()
        return
    got = ours.to_pyarrow()
    got.validate(full=True)
    want = query(ibis, oracle).to_pyarrow()
    assert differences(got, want, name.endswith("_ordered")) is None
