"""Functions that users write in Python."""

import datetime
import gc
import weakref

import pyarrow as pa
import pyarrow.compute as pc
import pytest

import icefold
from icefold import _, udf

NUMBERS = [None if n % 7 == 0 else n for n in range(300)]


@pytest.mark.parametrize("batch_rows", ["3", "2048"])
@pytest.mark.parametrize(
    ("style", "body"),
    [
        ("pyarrow", lambda n, s: pc.binary_repeat(s, pc.bit_wise_and(n, 15))),
        ("pandas", lambda n, s: s.str.repeat(n % 16)),
        ("python", lambda n, s: s * (n % 16)),
    ],
)
def test_each_style_gives_null_for_null(style, body, batch_rows, monkeypatch):
    monkeypatch.setenv("ICEFOLD_BATCH_ROWS", batch_rows)
    repeat = getattr(udf.scalar, style)(body, signature=((int, str), str))
    t = icefold.connect(cache=False, threads=3).memtable({"n": NUMBERS})
    found = t.select(r=repeat(_.n, s="é!")).r.to_pyarrow().to_pylist()
    assert found == [None if n is None else "é!" * (n % 16) for n in NUMBERS]


def test_annotations_defaults_nested_types_and_nulls():
    @udf.scalar.python(null_handling="special")
    def days(n: int, start: datetime.date = datetime.date(2026, 1, 1)) -> list[datetime.date]:
        return [] if n is None else [start + datetime.timedelta(n)] if n else None

    t = icefold.memtable(pa.table({"n": pa.array([1, None, 0], pa.int8())}))
    assert days(t.n).to_pyarrow().to_pylist() == [[datetime.date(2026, 1, 2)], [], None]
    assert t.filter(days(_.n).length() == 0).count().execute() == 1


def test_a_function_is_not_taken_for_the_builtin_of_its_name():
    @udf.scalar.python(version=1)
    def eq(a: int, b: int) -> bool:
        return a != b

    t = icefold.memtable({"a": [1, 2]})
    assert t.join(t.select(b="a"), eq(_.a, 1)).a.to_pyarrow().to_pylist() == [2, 2]


def test_only_results_of_a_function_with_a_version_are_stored(tmp_path):
    (tmp_path / "t.csv").write_text("n,m\n1,1\n2,2\n")

    def run(factor, version):
        scale = udf.scalar.python(
            lambda n: n * factor, name="scale", signature=([int], int), version=version
        )
        con = icefold.connect(cache=tmp_path / "cache")
        total = con.read_csv(tmp_path / "t.csv").agg(total=scale(_.n).sum())
        return total.to_pyarrow()["total"][0].as_py(), total.node_hash()

    first, same, other = run(2, "1"), run(3, "1"), run(3, "2")
    assert first == same
    assert (first[0], other[0]) == (6, 9)
    assert first[1] != other[1]
    assert [run(factor, None)[0] for factor in (4, 5)] == [12, 15]


def test_a_function_with_a_version_can_be_live():
    con = icefold.connect(cache=False)
    square = udf.scalar.pyarrow(
        lambda n: pc.multiply(n, n), name="square", signature=([int], int), version=1
    )
    view = con.create_table("t", {"n": [2]}).agg(total=square(_.n).sum()).live()
    con.insert("t", [(3,)])
    assert view.to_pyarrow()["total"].to_pylist() == [13]


@pytest.mark.parametrize(
    ("body", "argument", "message"),
    [
        (lambda n: {}[len(n)], _.n, "f: KeyError: 2 .*test_udf.py"),
        (lambda n: n[:1], _.n, "gave 1 values for 2 rows"),
        (lambda n: ["x"] * len(n), _.n, "f: Arrow"),
        (lambda n: n, _.n / 2, "needs int64, not float64"),
    ],
)
def test_failures_name_the_function_and_the_cause(body, argument, message):
    f = udf.scalar.pyarrow(body, name="f", signature=([int], int))
    with pytest.raises(icefold.Error, match=message):
        icefold.memtable({"n": [1, 2]}).select(f(argument)).collect()


def test_a_function_needs_types_and_with_a_version_a_name():
    with pytest.raises(icefold.WrongTypeError, match="no type for 'n'"):
        udf.scalar.python(lambda n: n)
    with pytest.raises(icefold.InvalidError, match="name="):
        udf.scalar.python(lambda n: n, signature=([int], int), version=1)


def test_a_function_lives_as_long_as_its_expressions():
    def one() -> int:
        return 1

    alive, t = weakref.ref(one), icefold.memtable({"n": [1, 2]}).mutate(m=udf.scalar.python(one)())
    del one
    gc.collect()
    assert t.m.sum().execute() == 2
    del t
    gc.collect()
    assert alive() is None
