"""Checking, optimising, and plans that are large or rest on guessed types."""

import pytest

import icefold
from icefold import _


@pytest.fixture
def con():
    return icefold.connect(cache=False)


@pytest.fixture
def trips(tmp_path):
    path = tmp_path / "trips.csv"
    path.write_text("city,km,fare,note\nOslo,2,9.5,a\nLima,0,4.0,b\nOslo,7,21.0,c\n")
    return path


def late(tmp_path, usual, rare):
    """A file whose one odd value lies where no sample looks."""
    path = tmp_path / "late.csv"
    path.write_text("id,v\n" + f"1,{usual}\n" * 170_001 + f"2,{rare}\n" + f"1,{usual}\n" * 130_000)
    return path


def test_errors_name_the_verb_and_the_column(con, trips):
    t = con.read_csv(trips)
    with pytest.raises(icefold.Error, match=r"agg: mean\(city\): needs a number, not string.*Oslo"):
        t.agg(m=_.city.mean())
    with pytest.raises(icefold.Error, match=r'filter: .*"fair"; the nearest names are "fare"'):
        t.filter(_["fair"] > 1)
    with pytest.raises(icefold.Error, match='select: two columns are named "km"'):
        t.select("km", km=_.fare)


def test_filters_move_down_constants_fold_and_columns_are_pruned(con, trips):
    t = con.read_csv(trips).group_by("city").agg(km=_.km.sum(), fare=_.fare.sum())
    plan = t.filter(_.city == icefold.literal("os").upper()).select("km").explain()
    *_above, filter_line, scan_line = plan.splitlines()
    assert filter_line.split()[:3] == ["filter", "city", "=="]
    assert "OS" in filter_line
    assert scan_line.endswith(": city, km")


def test_a_shared_file_is_parsed_once(con, trips):
    t = con.read_csv(trips)
    both = t.filter(_.km > 1).select("fare").union(t.filter(_.city == "Lima").select("fare"))
    assert both.to_pyarrow()["fare"].to_pylist() == [9.5, 21.0, 4.0]
    assert con.last_run.bytes_parsed == trips.stat().st_size


def test_what_can_fail_never_sees_a_row_that_was_ruled_out(con, trips):
    t = con.read_csv(trips)
    assert t.filter(_.km > 0).filter(_.km.ln() > 1).to_pyarrow()["km"].to_pylist() == [7]
    assert t.filter((_.km == 0) | (_.km.ln() > 1)).to_pyarrow()["km"].to_pylist() == [0, 7]
    guarded = t.select(v=(_.km > 0).ifelse(14 // _.km, -1))
    assert guarded.to_pyarrow()["v"].to_pylist() == [7, -1, 2]
    moving = t.filter(_.km > 0).select("km")
    joined = t.join(moving, "km").filter(_.km.ln() > 1)
    assert joined.to_pyarrow()["km"].to_pylist() == [7]


def test_a_chain_of_a_thousand_verbs(con, trips):
    t = con.read_csv(trips)
    for _step in range(500):
        t = t.mutate(km=_.km + 1).filter(_.km > 0)
    assert t.to_pyarrow()["km"].to_pylist() == [502, 500, 507]


def test_sharing_fifty_levels_deep(con, trips):
    t = con.read_csv(trips).select("km")
    doubled = t.km
    for _level in range(50):
        doubled = doubled + doubled
    assert t.select(v=doubled).to_pyarrow()["v"].to_pylist() == [2**51, 0, 7 * 2**50]
    for _level in range(50):
        t = t.union(t).distinct()
    assert sorted(t.to_pyarrow()["km"].to_pylist()) == [0, 2, 7]
    assert len(t.explain().splitlines()) < 500


def test_too_long_a_chain_is_refused(con, trips):
    def lengthen(t):
        for _step in range(5000):
            t = t.limit(9)

    with pytest.raises(icefold.Error, match="4096"):
        lengthen(con.read_csv(trips))


def test_a_type_error_waits_for_the_guess_to_be_confirmed(con, tmp_path):
    t = con.read_csv(late(tmp_path, "12", "12b"))
    assert t.filter(_.id == 2).select(v=_.v.upper()).to_pyarrow()["v"].to_pylist() == ["12B"]


def test_an_overflow_of_a_wrongly_guessed_integer_is_no_error(con, tmp_path):
    t = con.read_csv(late(tmp_path, "4000000000", "0.5"))
    assert (t.v * t.v).max().execute() == 1.6e19


def test_a_selector_goes_by_the_true_types(con, tmp_path):
    t = con.read_csv(late(tmp_path, "12", "12b"))
    assert t.select("id", icefold.selectors.of_type("string")).to_pyarrow().column_names == [
        "id",
        "v",
    ]


def test_streamed_rows_have_their_true_types_from_the_start(con, tmp_path):
    batches = con.read_csv(late(tmp_path, "12", "0.5")).to_pyarrow_batches()
    assert str(batches.schema.field("v").type) == "double"
    assert batches.read_all().num_rows == 300_002


def test_head_stops_early(con, tmp_path):
    path = tmp_path / "long.csv"
    path.write_text("n\n" + "1234567\n" * 2_000_000)
    assert con.read_csv(path).head(2).to_pyarrow()["n"].to_pylist() == [1234567] * 2
    assert con.last_run.bytes_parsed < path.stat().st_size / 4


def test_explain_shows_a_window_frame(con):
    t = con.memtable({"x": [1, 2], "y": [3, 4]})
    plan = t.select(
        a=t.x.sum().over(rows=(-1, 0), order_by="y"),
        b=t.x.sum().over(range=(None, 2), order_by="y"),
    ).explain()
    assert "ordered by y rows -1 to 0" in plan
    assert "ordered by y range unbounded to 2" in plan


def test_filters_stop_growing_in_a_long_chain(con):
    t = con.memtable({"x": [1.0, None]})
    for _step in range(200):
        t = t.mutate(x=_.x + 1).drop_null()
    assert t.explain().count("filter") > 100
    assert t.x.to_list() == [201.0]
