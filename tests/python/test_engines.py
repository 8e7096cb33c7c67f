"""Chains on ibis's backends, and as SQL."""

import ibis
import pytest
import verb_cases
from engine_cases import AWKWARD, CASES, FAILURES, check_verb_case, disagreement
from verb_cases import data

import icefold


@pytest.fixture(scope="module")
def backend():
    backend = ibis.duckdb.connect(threads=2, autoinstall_known_extensions=False)
    backend.raw_sql("SET TimeZone = 'Asia/Kolkata'")
    backend.con.from_arrow(AWKWARD).create("awkward")
    return backend


@pytest.fixture
def con(backend):
    return icefold.connect(backend=backend)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    data.write(path := tmp_path_factory.mktemp("verb_cases"), 1)
    return path


@pytest.mark.parametrize("name", verb_cases.CASES)
def test_verb_case(name, con, folder):
    check_verb_case(name, con, folder)


@pytest.mark.parametrize("name", CASES)
def test_awkward_values(name, con):
    assert disagreement(name, con.table("awkward")) is None


@pytest.mark.parametrize("name", FAILURES)
def test_errors(name, con):
    with pytest.raises(icefold.ComputeError):
        FAILURES[name](con.table("awkward")).to_pyarrow()
