"""Other libraries' tables, terminals, notebooks, and the Python interpreter."""

import inspect
import io
import sys
import threading
import types
import unicodedata
from html.parser import HTMLParser
from xml.etree import ElementTree

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.interchange
import pytest

import icefold
from icefold import _, _progress

DATA = pa.table({"n": [1, 2, 3], "x": [0.5, None, 2.0], "s": ["a", None, "longer than twelve"]})
HOSTILE = "<script>\"&'\x1b[31m"


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    "through",
    [pa.table, pl.DataFrame, pd.DataFrame.from_arrow, lambda t: duckdb.connect().from_arrow(t)],
)
@pytest.mark.parametrize("lazy", [False, True])
def test_tables_go_out_and_come_back_by_capsule(through, lazy):
    t = icefold.memtable(DATA).filter(_.n > 0)
    back = icefold.memtable(through(t if lazy else t.collect()))
    assert back.to_pyarrow().to_pylist() == DATA.to_pylist()


def test_duckdb_queries_a_table_by_its_variable():
    doubled = icefold.memtable(DATA).mutate(m=_.n * 2)
    assert duckdb.sql("SELECT sum(m) FROM doubled").fetchall() == [(doubled.m.sum().execute(),)]


@pytest.mark.parametrize(
    "wrap",
    [
        lambda a: {"col0": a},
        lambda a: a,
        lambda a: pd.DataFrame({"col0": a}, copy=False),
        lambda a: pl.DataFrame({"col0": a}),
    ],
)
def test_outside_memory_is_shared_and_results_over_it_are_not_reused(wrap):
    numbers = np.arange(1000)
    total = icefold.connect(cache=True).memtable(wrap(numbers)).col0.sum()
    assert total.execute() == 499_500
    numbers[0] = 500
    assert total.execute() == 500_000


def test_a_collected_table_is_shared_with_its_readers():
    t = icefold.memtable({"n": np.arange(10_000)}).mutate(n=_.n + 1).collect()
    address = pa.table(t)["n"].chunk(0).buffers()[1].address
    assert t.to_pyarrow()["n"].chunk(0).buffers()[1].address == address
    assert pl.DataFrame(t)["n"].to_numpy().ctypes.data == address
    assert np.asarray(t.n).ctypes.data == address


def test_outside_arrays_come_back_without_a_copy_and_outlive_the_table():
    nested = [[{"a": "x"}], None, []]
    data = DATA.append_column("nested", [nested]).slice(1)
    want, before = data.to_pylist(), pa.total_allocated_bytes()

    def addresses(table):
        return [b.address for c in table.columns for b in c.chunk(0).buffers() if b]

    t = icefold.memtable(data)
    assert addresses(pa.table(t)) == addresses(t.to_pyarrow()) == addresses(data)
    assert not {*addresses(t.collect().to_pyarrow())} & {*addresses(data)}
    column = pa.table(t)["nested"]
    del t, data
    assert column.to_pylist() == [row["nested"] for row in want]
    del column
    assert pa.total_allocated_bytes() < before


def test_a_pandas_result_can_be_changed_and_the_table_stays():
    moments = np.array([1, 2], "datetime64[us]")
    t = icefold.memtable({"n": [1, 2], "x": [0.5, 1.5], "at": moments, "s": ["a", "b"]}).collect()
    frame, series = t.to_pandas(), t.n.to_pandas()
    frame.iloc[0] = frame.iloc[1]
    series[0] = 7
    assert (frame.x.tolist(), series.tolist()) == ([1.5, 1.5], [7, 2])
    assert (t.n.to_list(), t.x.to_list()) == ([1, 2], [0.5, 1.5])


def test_columns_and_schemas_go_in_and_out():
    t = icefold.memtable(DATA)
    assert pa.schema(t.schema()) == DATA.schema
    assert pa.chunked_array(t.s) == DATA["s"]
    assert pl.Series(t.x).to_list() == [0.5, None, 2.0]
    assert np.array_equal(np.asarray(t.x), [0.5, np.nan, 2.0], equal_nan=True)
    assert np.array(t.n, dtype=float).tolist() == [1, 2, 3]
    for series in (pd.Series([1, 2], name="n"), pl.Series("n", [1, 2])):
        assert icefold.memtable(series).n.to_list() == [1, 2]
    with pytest.raises(icefold.InvalidError, match="column mixed"):
        icefold.memtable(pd.DataFrame({"mixed": [1, "a"]}))


def test_numpy_arrays_go_in_and_out():
    records = np.array([(1, 0.5), (2, 1.5)], dtype=[("n", "i4"), ("x", "f8")])
    t = icefold.memtable(records)
    assert t.schema() == icefold.schema({"n": "int32", "x": "float64"})
    assert np.asarray(t.x).tolist() == [0.5, 1.5]
    assert np.array(t, dtype=float).tolist() == [[1, 0.5], [2, 1.5]]
    matrix = icefold.memtable(np.arange(6).reshape(3, 2), columns=["a", "b"])
    assert matrix.to_pyarrow().to_pydict() == {"a": [0, 2, 4], "b": [1, 3, 5]}
    assert pa.interchange.from_dataframe(t).equals(t.to_pyarrow())


def width_of(line):
    wide = sum(unicodedata.east_asian_width(c) in "WF" for c in line)
    return len(line) + wide - sum(map(bool, map(unicodedata.combining, line)))


def test_a_grid_lines_up_and_fits_the_terminal(monkeypatch):
    t = icefold.memtable(
        {"名前": ["東京", "e\u0301", None, HOSTILE], "n": [1, 22, None, 0], "last": [1] * 4}
    )
    *grid, note = repr(t).splitlines()
    assert len({width_of(line) for line in grid}) == 1
    assert "\x1b" not in "".join(grid)
    assert note == "4 rows, 3 columns"
    monkeypatch.setattr(sys, "stdout", Terminal())
    monkeypatch.setenv("COLUMNS", str(width_of(grid[0]) - 1))
    *narrow, note = repr(t).splitlines()
    assert width_of(narrow[0]) < width_of(grid[0])
    assert note == "4 rows, 3 columns; not shown: 'last'"


def test_html_has_types_and_nulls_and_no_markup_of_the_datas(monkeypatch):
    tags, texts, parser = set(), [], HTMLParser()
    parser.handle_starttag = lambda tag, _attributes: tags.add(tag)
    parser.handle_data = lambda text: texts.extend([text] if text.strip() else [])
    t = icefold.memtable({"<i>": [HOSTILE, None, "NULL"]})
    parser.feed(t._repr_html_())
    assert tags == {"table", "thead", "tbody", "tr", "th", "td", "small"}
    assert texts == ["<i>", "string", "<script>\"&'\\x1b[31m", "NULL", '"NULL"', "3 rows, 1 column"]
    assert t.head(2)._repr_html_() is None
    monkeypatch.setattr(icefold.options, "interactive", True)
    assert "2 rows" in t.head(2)._repr_html_()


def test_a_drawing_is_coloured_by_what_a_run_would_do(tmp_path):
    path, con = tmp_path / "t.csv", icefold.connect(cache=tmp_path / "cache")
    path.write_text("k,n\n" + "".join(f"k{n % 5},{n}\n" for n in range(200_000)))
    totals = con.read_csv(path).filter(_.k != HOSTILE).group_by("k").agg(n=_.n.sum())

    def colours():
        drawing = totals.visualize(tmp_path / "plan.svg")
        boxes = ElementTree.parse(tmp_path / "plan.svg").findall("{*}g")
        assert len(boxes) == len(repr(drawing).splitlines()) == len(totals.explain_steps())
        assert "\x1b" not in repr(drawing)
        return {box.findall("{*}text")[1].text: box.find("{*}rect").get("fill") for box in boxes}

    first = colours()
    totals.collect()
    second = colours()
    with path.open("a") as file:
        file.write("k0,1\n")
    third = colours()
    assert (list(first), list(second)) == (["computed"], ["reused"])
    assert len({first["computed"], second["reused"], third["refreshed"]}) == 3


def run_until(enough):
    """Runs an endless query, and cancels it from a thread that can only run without the GIL."""
    con, ended = icefold.connect(cache=False, threads=1), threading.Event()
    t = con.memtable({"n": np.arange(1_000_000)})

    def cancel():
        while not ended.wait(0.02):
            if enough():
                con.cancel()

    threading.Thread(target=cancel).start()
    with pytest.raises(icefold.CancelledError):
        t.cross_join(t.select(m="n")).agg((_.n ^ _.m).sum()).collect()
    ended.set()


def test_a_long_query_releases_the_gil_and_shows_a_bar_on_a_terminal(monkeypatch):
    monkeypatch.setattr(_progress, "WAIT_SECONDS", 0)
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    run_until(terminal.getvalue)
    assert "%" in terminal.getvalue()
    assert terminal.getvalue().endswith("\r\x1b[K")


def test_a_bar_waits_two_seconds_and_suits_where_it_is_shown(monkeypatch):
    def show(*times):
        bar = _progress.ProgressBar()
        for seconds in times:
            bar.show(types.SimpleNamespace(seconds=seconds, fraction=0.5, has_ended=not seconds))

    monkeypatch.setattr(sys, "stderr", log := io.StringIO())
    show(3, 0)
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    show(1.9, 0)
    assert log.getvalue() == terminal.getvalue() == ""

    shown = []

    def display(bundle, **_options):
        shown.append(bundle["text/html"])
        return types.SimpleNamespace(update=display)

    shell = types.SimpleNamespace(kernel=None)
    monkeypatch.setitem(sys.modules, "IPython", types.SimpleNamespace(get_ipython=lambda: shell))
    monkeypatch.setitem(sys.modules, "IPython.display", types.SimpleNamespace(display=display))
    show(2.1, 2.2, 0)
    assert ['<progress value="0.500">' in html for html in shown] == [True, True, False]


def undocumented(owner, prefix):
    names = getattr(owner, "__all__", None) or [n for n in dir(owner) if not n.startswith("_")]
    for name in names:
        item = inspect.getattr_static(owner, name, None)
        item = (
            getattr(item, "__func__", None)
            if isinstance(item, staticmethod | classmethod)
            else item
        )
        is_code = inspect.isfunction(item) or inspect.isclass(item) or inspect.ismodule(item)
        home = item.__name__ if inspect.ismodule(item) else item.__module__ if is_code else ""
        if isinstance(item, property) or (is_code and home.startswith("icefold")):
            if not item.__doc__:
                yield f"{prefix}.{name}"
            if (inspect.isclass(item) or inspect.ismodule(item)) and prefix.count(".") < 2:
                yield from undocumented(item, f"{prefix}.{name}")


def test_every_public_name_has_a_docstring():
    assert list(undocumented(icefold, "icefold")) == []
    assert list(undocumented(icefold.expr.datatypes, "datatypes")) == []
