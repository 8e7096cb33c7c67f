"""Tables in Altair and Plotly, and the examples that show them."""

import datetime
import json
import runpy
import sys

import pytest
from command import ROOT

import icefold
from icefold import _

alt = pytest.importorskip("altair")
px = pytest.importorskip("plotly.express")


@pytest.fixture(params=["lazy", "collected"])
def sales(request):
    days = [datetime.date(2026, 3, day) for day in (1, 2, 3)]
    t = icefold.memtable({"day": days, "city": ["Oslo", "Lima", "Oslo"], "n": [1, 2, 3]})
    t = t.filter(_.n > 1)
    return t.collect() if request.param == "collected" else t


def test_altair_takes_a_table_and_its_types(sales):
    chart = alt.Chart(sales).mark_line().encode(x="day", y="n", color="city").to_dict()
    [rows] = chart["datasets"].values()
    assert [(row["city"], row["n"]) for row in rows] == [("Lima", 2), ("Oslo", 3)]
    kinds = {name: channel["type"] for name, channel in chart["encoding"].items()}
    assert kinds == {"x": "temporal", "y": "quantitative", "color": "nominal"}


def test_plotly_takes_a_table(sales):
    figure = px.bar(sales, x="day", y="n", color="city")
    assert [(bars.name, list(bars.y)) for bars in figure.data] == [("Lima", [2]), ("Oslo", [3])]


def test_the_plot_example(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["plot.py", str(tmp_path / "fares.html")])
    runpy.run_path(str(ROOT / "examples" / "plot.py"))
    assert '"city": "Oslo"' in (tmp_path / "fares.html").read_text(encoding="utf-8")


def test_the_notebooks_cells_run(monkeypatch):
    monkeypatch.chdir(ROOT / "examples")
    cells = json.loads((ROOT / "examples" / "notebook.ipynb").read_text(encoding="utf-8"))["cells"]
    names = {}
    for cell in (cell for cell in cells if cell["cell_type"] == "code"):
        exec("".join(cell["source"]), names)
    assert names["usual"].count().execute() == 5
    names["folder"].cleanup()
