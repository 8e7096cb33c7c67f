"""What each kind of change costs: the bytes that are parsed again, and what explain says of it."""

import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from test_refresh import Sales

import icefold
from icefold import _


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    """Blocks of 4 KB, so that a small file has many."""
    monkeypatch.setenv("ICEFOLD_BATCH_ROWS", "16")


@pytest.fixture
def sales(tmp_path):
    return Sales(tmp_path, rows=12_000)


def size(sales):
    return sales.path().stat().st_size


def append(sales, rows):
    """Gives the bytes that were added."""
    before = size(sales)
    sales.files["m"] += rows
    sales.write()
    return size(sales) - before


def steps(sales, chain):
    table = sales.table(icefold.connect(cache=sales.folder / "cache"), chain)
    listed = [step for step in table.explain_steps() if step.operation != "select"]
    return [(step.operation, step.verdict) for step in listed], table.explain()


MANY = ["many_groups", "many_reals", "many_sets", "many_distinct", "many_joined"]


@pytest.mark.parametrize("chain", ["totals", "ends", "top", "rare_rows"])
def test_rows_that_shift_the_rest_cost_only_their_blocks(sales, chain):
    rows = sales.files["m"]
    sales.checked_run(chain)
    for at in (9000, 3000):
        del rows[at]
        rows[at + 2001 : at + 2001] = sales.rows(2)
        rows[at - 2500][3] = 5
        append(sales, sales.rows(5))
        stats = sales.checked_run(chain)
        assert stats.nodes_refreshed > 0
        assert 0 < stats.bytes_parsed < size(sales) / 6


@pytest.mark.parametrize("chain", ["two_totals", *MANY])
def test_many_groups_take_back_the_rows_of_an_edit(sales, chain):
    rows = sales.files["m"]
    sales.checked_run(chain)
    for at, count in ((9000, 0), (3000, 3)):
        rows[at : at + 1] = sales.rows(count)
        append(sales, sales.rows(5))
        stats = sales.checked_run(chain)
        assert stats.nodes_refreshed > 0
        assert 0 < stats.bytes_parsed < size(sales) / 6


@pytest.mark.parametrize("ending", ["csv", "jsonl"])
def test_many_groups_follow_edit_after_edit(tmp_path, ending):
    sales = Sales(tmp_path, ending, rows=12_000)
    rows = sales.files["m"]
    sales.checked_run("many_reals")
    for at in (0, 6000, 6001, 11_990):
        del rows[at]
        sales.write()
        assert 0 < sales.checked_run("many_reals").bytes_parsed < size(sales) / 6


def test_a_group_whose_extreme_goes_is_done_again(sales):
    rows = sales.files["m"]
    rows[5000][3] = -7
    sales.write()
    sales.checked_run("many_ends")
    del rows[5000]
    sales.write()
    assert sales.checked_run("many_ends").nodes_refreshed > 0
    assert sales.checked_run("many_ends").bytes_parsed == 0
    assert append(sales, sales.rows(3)) == sales.checked_run("many_ends").bytes_parsed


@pytest.mark.parametrize("values", [[1e17], [float("inf")], [1e17, 1e14, 1e11, 1e8, 1e5]])
def test_a_huge_value_that_goes_leaves_no_rounding_behind(sales, values):
    rows = sales.files["m"]
    rows[0][3] = 0.5
    for value in [*values, 0.25]:
        rows[5000][3] = value
        sales.write()
        sales.checked_run("many_groups")


@pytest.mark.parametrize("reading", [{}, {"append_only": True}])
def test_many_groups_follow_a_last_line_that_grows(sales, reading):
    sales.files["m"][-1][3] = 99
    sales.write(end="")
    sales.checked_run("many_groups", reading)
    with sales.path().open("a") as file:
        file.write("8\n")
    assert 0 < sales.checked_run("many_groups", reading).bytes_parsed < size(sales) / 6


@pytest.mark.parametrize("damage", ["flip", "remove"])
def test_damaged_parity_costs_only_time(sales, damage):
    sales.checked_run("many_groups")
    files = list((sales.folder / "cache").glob("*-parity"))
    assert files
    for file in files:
        file.write_bytes(bytes(byte ^ 1 for byte in file.read_bytes()))
        if damage == "remove":
            file.unlink()
    for most in (2, 1 / 6):
        sales.files["m"][4000][3] = sales.random.randrange(10_000, 99_999)
        sales.write()
        assert sales.checked_run("many_groups").bytes_parsed < most * size(sales)


def test_a_top_k_that_loses_all_its_rows_starts_again(sales):
    rows = sales.files["m"]
    for row in rows[6000:6100]:
        row[3] = 5000
    sales.write()
    sales.checked_run("top")
    del rows[6000:6100]
    sales.write()
    sales.checked_run("top")


@pytest.mark.parametrize(
    "chain",
    ["fold_of_all", "fold_by_ties", "fold_by_text", "union", "two_totals", "rare_rows", "nested"],
)
def test_an_append_is_parsed_once(sales, chain):
    assert sales.checked_run(chain).bytes_parsed == size(sales)
    for _turn in range(2):
        assert append(sales, sales.rows(30)) == sales.checked_run(chain).bytes_parsed


def test_a_fold_redoes_only_the_keys_whose_rows_come_early(sales):
    sales.checked_run("fold_per_amount")
    rows = sales.rows(30)
    rows[3][0] = 17
    append(sales, rows)
    assert sales.checked_run("fold_per_amount").nodes_refreshed > 0
    assert append(sales, sales.rows(30)) == sales.checked_run("fold_per_amount").bytes_parsed


def test_an_ordered_fold_takes_a_file_that_sorts_first_by_name(sales):
    sales.checked_run("fold_per_amount")
    sales.files["a"] = sales.rows(30)
    sales.write("a")
    assert sales.checked_run("fold_per_amount").bytes_parsed == sales.path("a").stat().st_size


def test_a_fold_goes_on_to_a_later_cutoff(tmp_path):
    sales = Sales(tmp_path, rows=1400)
    sales.checked_run("fold_early")
    added = append(sales, sales.rows(400))
    assert sales.checked_run("fold_early").bytes_parsed == added
    stats = sales.checked_run("fold_later")
    assert stats.nodes_refreshed > 0
    assert 0 < stats.bytes_parsed <= added
    assert append(sales, sales.rows(30)) == sales.checked_run("fold_later").bytes_parsed
    assert sales.checked_run("fold_early").nodes_refreshed == 0


def test_a_dimension_that_was_collected_does_not_stop_a_refresh(sales):
    icefold.connect(cache=sales.folder / "cache").read_csv(sales.folder / "shops.csv").collect()
    sales.checked_run("joined")
    assert append(sales, sales.rows(30)) == sales.checked_run("joined").bytes_parsed


@pytest.mark.parametrize("page_index", [False, True])
def test_a_rewritten_parquet_file_is_read_by_row_group(tmp_path, page_index):
    pick, path = random.Random(1), tmp_path / "rows.parquet"

    def group():
        return {"k": [pick.choice("abc") for _n in range(900)], "v": pick.sample(range(10**6), 900)}

    def run(groups):
        schema = pa.table(groups[0]).schema
        with pq.ParquetWriter(path, schema, write_page_index=page_index) as writer:
            for rows in groups:
                writer.write_table(pa.table(rows))
        con = icefold.connect(cache=tmp_path / "cache", threads=1)
        found = con.read_parquet(path).group_by("k").agg(total=_.v.sum(), last=_.v.last())
        wanted = {}
        for rows in groups:
            for key, value in zip(rows["k"], rows["v"], strict=True):
                wanted[key] = (wanted.get(key, (0,))[0] + value, value)
        assert {r["k"]: (r["total"], r["last"]) for r in found.to_pyarrow().to_pylist()} == wanted
        return con.last_run.bytes_parsed

    groups = [group() for _n in range(10)]
    one = run(groups) / 10
    groups.append(group())
    assert run(groups) == pytest.approx(one, rel=0.2)
    # The footer says the same of this group as it did.
    values = groups[4]["v"]
    values[5], values[6] = values[6], values[5]
    assert run(groups) == pytest.approx(one, rel=0.2)
    groups[2:2] = [group()]
    assert run(groups) == pytest.approx(one, rel=0.2)
    assert run(groups[1:]) == 0


@pytest.mark.parametrize("form", ["csv", "parquet"])
@pytest.mark.parametrize("aggregate", ["sum", "median"])
def test_a_change_to_one_source_spares_the_other(tmp_path, form, aggregate):
    def write(name, rows, step):
        table = icefold.memtable(
            {"k": [n % 10 for n in range(rows)], "v": range(0, rows * step, step)}
        )
        getattr(table, f"to_{form}")(tmp_path / name)

    def run(cache):
        read = getattr(con := icefold.connect(cache=cache), f"read_{form}")
        left = read(tmp_path / "left").group_by("k").agg(a=getattr(_.v, aggregate)())
        both = left.join(read(tmp_path / "right").group_by("k").agg(b=_.v.max()), "k")
        return both.order_by("k").to_pyarrow(), con.last_run

    write("left", 20_000, 7)
    write("right", 50, 1)
    run(tmp_path / "cache")
    write("right", 50, 2)
    answer, stats = run(tmp_path / "cache")
    assert answer == run(False)[0]
    assert 0 < stats.bytes_parsed <= (tmp_path / "right").stat().st_size
    assert stats.nodes_reused > 0


def test_keys_that_come_in_runs_are_known_for_many(tmp_path):
    path = tmp_path / "visits.csv"
    path.write_text("visit,n\n" + "".join(f"{n // 30},{n}\n" for n in range(90_000)))
    con = icefold.connect(cache=tmp_path / "cache")
    assert con.read_csv(path).group_by("visit").agg(n=_.n.sum()).collect().count().execute() == 3000
    assert list((tmp_path / "cache").glob("*-parity"))


@pytest.mark.parametrize("chain", ["totals", "median"])
def test_many_small_appends_stay_cheap_and_leave_nothing_behind(tmp_path, chain):
    sales = Sales(tmp_path, rows=1000)
    sales.checked_run(chain)
    for _turn in range(70):
        with sales.path().open("a") as file:
            file.write(sales.line(sales.rows(1)[0]) + "\n")
        assert sales.answer(chain, cache=tmp_path / "cache")[1].bytes_parsed < size(sales) / 8
    sales.checked_run(chain)
    assert len(list((tmp_path / "cache").iterdir())) < 16


def test_explain_follows_a_chain_through_its_life(sales):
    verdicts, text = steps(sales, "filtered")
    assert verdicts == [("aggregate", "computed"), ("filter", "computed"), ("scan", "computed")]
    assert "no state of it is stored" in text
    assert "reused" not in text

    sales.checked_run("filtered")
    verdicts, text = steps(sales, "filtered")
    assert {verdict for _operation, verdict in verdicts} == {"reused"}
    assert text.count("-- reused") >= 3

    added = append(sales, sales.rows(10))
    verdicts, text = steps(sales, "filtered")
    assert verdicts == [("aggregate", "refreshed"), ("filter", "refreshed"), ("scan", "refreshed")]
    assert text.count(f"refreshed from {added} bytes") >= 3


def test_explain_says_why_a_node_is_computed(sales):
    assert "needs all of a group's values" in steps(sales, "median")[1]
    sales.checked_run("fold")
    sales.files["m"][70][2] = 100
    sales.write()
    assert "sales-m.csv that are in its state have changed" in steps(sales, "fold")[1]
    noisy = icefold.connect().read_csv(sales.path()).mutate(r=icefold.random())
    assert "random numbers" in noisy.explain_steps()[0].reason
    plain = icefold.connect(cache=False).read_csv(sales.path()).agg(n=_.count())
    assert {step.reason for step in plain.explain_steps()} == {"the cache is off"}


def test_explain_tells_the_sides_of_a_join_apart(sales):
    sales.checked_run("left")
    sales.checked_run("semi")
    added = append(sales, sales.rows(10))
    con = icefold.connect(cache=sales.folder / "cache")
    listed = sales.table(con, "semi").explain_steps()
    scans = {"shops" in step.detail: step for step in listed if step.operation == "scan"}
    assert (scans[False].verdict, scans[False].bytes) == ("refreshed", added)
    assert scans[True].verdict == "reused"
    (join,) = (step for step in listed if step.operation == "join")
    assert len(join.inputs) == 2
    assert all(0 < place < len(listed) for place in join.inputs)
