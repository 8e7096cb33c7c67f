"""After files change, a rerun parses only what changed and gives the answer of a fresh run."""

import gzip
import io
import json
import math
import os
import random

import pyarrow.csv
import pyarrow.parquet as pq
import pytest

import icefold
from icefold import _

CITIES = ["Oslo", "Lima", "Kyiv", 'Rio, "RJ"', "two\nlines", "a city with a rather long name"]
COLUMNS = ("id", "city", "shop", "amount")


def joined(t, shops):
    return t.join(shops, "shop").group_by("region").agg(total=_.amount.sum(), n=_.count())


def fold(t, _shops):
    ordered = t.group_by("city").order_by("id")
    return ordered.fold(mix=(0, lambda s: (s.mix * 3 + _.shop) % 1009))


def fold_by(*order, keys=("city",), where=True):
    def chain(t, _shops):
        rows = t.filter(where) if where is not True else t
        ordered = (rows.group_by(*keys) if keys else rows).order_by(*order)
        return ordered.fold(
            mix=(0, lambda s: (s.mix * 3 + _.shop) % 1009), start=(_.id, lambda s: s.start)
        )

    return chain


def many(t, **more):
    return t.group_by(k=_.id % 701).agg(total=_.amount.sum(), **more)


def label(prefix):
    return prefix + _.id.cast("string").lpad(6, "0")


CHAINS = {
    "totals": lambda t, _s: t.group_by("city").agg(total=_.amount.sum(), n=_.count()),
    "whole": lambda t, _s: t.agg(low=_.amount.min(), high=_.city.max(), mean=_.amount.mean()),
    "filtered": lambda t, _s: t.filter(_.shop > 3).group_by("shop").agg(sd=_.amount.std()),
    "many_groups": lambda t, _s: many(t),
    "many_ends": lambda t, _s: many(t, low=_.amount.min(), high=_.shop.max(where=_.amount > 9)),
    "many_reals": lambda t, _s: many(t, mean=(_.amount / 7).mean(), sd=_.amount.std()),
    "many_sets": lambda t, _s: many(t, shops=_.shop.nunique(), n=_.count()),
    "many_distinct": lambda t, _s: t.select("city", k=_.id // 3).distinct(),
    "many_joined": lambda t, s: many(t.join(s, "shop"), regions=_.region.sum()),
    "two_totals": lambda t, _s: many(t).join(t.group_by(k="shop").agg(n=_.count()), "k"),
    "rare_rows": lambda t, _s: t.filter(_.amount > 990).select("id", twice=_.amount * 2),
    "fold_of_all": fold_by("id", keys=()),
    "fold_of_none": fold_by("id", keys=(), where=_.id > 3500),
    "fold_by_ties": fold_by(_.id // 50),
    "fold_by_text": fold_by(label("row ")),
    "fold_by_long_text": fold_by(label("a text that only its end tells apart: ")),
    "fold_backwards": fold_by(_.shop.cast("int8").desc(), label("").desc(), keys=("amount",)),
    "fold_per_amount": fold_by("id", keys=("amount",)),
    "fold_early": fold_by("id", where=_.id < 1500),
    "fold_later": fold_by("id", where=_.id < 3300),
    "ends": lambda t, _s: t.group_by("shop").agg(a=_.id.first(), z=_.city.last()),
    "best": lambda t, _s: t.group_by("shop").agg(latest=_.city.argmax(_.id)),
    "nunique": lambda t, _s: t.group_by("city").agg(shops=_.shop.nunique(), n=_.count()),
    "median": lambda t, _s: t.group_by("city").agg(middle=_.amount.median()),
    "nested": lambda t, _s: t.group_by("city", "shop").agg(n=_.count()).agg(most=_.n.max()),
    "distinct": lambda t, _s: t.select("city", "shop").distinct(),
    "top": lambda t, _s: t.order_by(_.amount.desc(), "id").head(7),
    "union": lambda t, _s: t.union(t.filter(_.shop == 1)).group_by("shop").agg(n=_.count()),
    "share": lambda t, _s: t.filter(_.amount > t.amount.mean()).agg(n=_.count()),
    "semi": lambda t, s: t.semi_join(s.filter(_.region == 1), "shop").agg(n=_.count()),
    "outer": lambda t, s: t.outer_join(s, "shop").group_by("region").agg(n=_.count()),
    "sample": lambda t, _s: t.sample(0.5, seed=1).agg(total=_.id.sum()),
    "numbered": lambda t, _s: t.mutate(n=icefold.row_number()).agg(s=(_.n * _.shop).sum()),
    "tied_top": lambda t, _s: t.order_by("shop").limit(5, offset=3),
    "one_of_each": lambda t, _s: t.distinct(on="city", keep="last"),
    "lists": lambda t, _s: t.group_by("shop").agg(ids=_.id.collect().length()),
    "words": lambda t, _s: t.select(w=_.city.split(" ").unnest()).w.value_counts(),
    "exact": lambda t, _s: t.agg(d=_.amount.cast("decimal(12,1)").sum(), c=_.amount.corr(_.id)),
    "where": lambda t, _s: t.group_by("shop").agg(
        a=_.id.last(where=_.amount > 900), b=(_.amount > 998).any(), c=_.city.min(where=_.id > 9)
    ),
    "self_join": lambda t, _s: t.join(t.select(id=_.id + 1, b=_.shop), "id").agg(b=_.b.sum()),
    "right": lambda t, s: s.right_join(t, "shop").group_by("region").agg(n=_.count()),
    "left": lambda t, s: s.left_join(t, "shop").group_by("region").agg(n=_.id.count()),
    "nothing": lambda t, _s: t.filter(_.id < 0).agg(n=_.count(), total=_.amount.sum()),
    "rows": lambda t, _s: t.filter(_.shop == 2),
    "head": lambda t, _s: t.head(5),
    "inner_median": lambda t, s: (
        t.group_by("shop").agg(middle=_.amount.median()).join(s, "shop").agg(m=_.middle.sum())
    ),
    "total_of_shops": lambda t, s: t.group_by("shop").agg(n=_.count()).join(s, "shop"),
    "few_ids": lambda t, s: t.semi_join(s.select(id=_.shop * 90 + _.region), "id").agg(
        a=_.amount.sum()
    ),
    "joined": joined,
    "fold": fold,
}


@pytest.fixture(autouse=True)
def batch_rows(monkeypatch):
    """Sets the rows of a batch, by which blocks and segments are sized too."""
    monkeypatch.delenv("ICEFOLD_BATCH_ROWS", raising=False)
    return lambda rows: monkeypatch.setenv("ICEFOLD_BATCH_ROWS", str(rows))


def exact_part(row):
    return repr([round(value, 3) if isinstance(value, float) else value for value in row])


class Sales:
    """A folder of CSV, JSON Lines or Parquet files, and the ways in which people change them."""

    def __init__(self, folder, ending="csv", seed=0, rows=3000):
        self.folder, self.ending, self.random = folder, ending, random.Random(seed)
        self.next_id, self.files = 0, {}
        self.change_shops()
        self.files["m"] = self.rows(rows)
        self.write("m")

    def rows(self, count):
        pick, first = self.random.randrange, self.next_id
        self.next_id += count
        return [
            [i, self.random.choice(CITIES), pick(9), pick(1000) if pick(20) else None]
            for i in range(first, self.next_id)
        ]

    def path(self, name="m"):
        return self.folder / f"sales-{name}.{self.ending}"

    def line(self, row):
        if self.ending == "jsonl":
            return json.dumps(dict(zip(COLUMNS, row, strict=True)))
        city = row[1].replace('"', '""')
        return f'{row[0]},"{city}",{row[2]},{"" if row[3] is None else row[3]}'

    def write(self, name="m", end="\n"):
        if self.ending == "parquet":
            rows = pyarrow.table(list(zip(*self.files[name], strict=True)), names=COLUMNS)
            layout = {"row_group_size": 400, "write_batch_size": 50, "data_page_size": 50}
            pq.write_table(rows, self.path(name), write_page_index=True, **layout)
            return
        header = [",".join(COLUMNS)] if self.ending == "csv" else []
        self.path(name).write_text("\n".join(header + list(map(self.line, self.files[name]))) + end)

    def change_shops(self):
        lines = [f"{shop},{self.random.randrange(3)}\n" for shop in range(1, 12)]
        (self.folder / "shops.csv").write_text("shop,region\n" + "".join(lines))

    def change(self):
        name = self.random.choice(sorted(self.files))
        rows = self.files[name]
        at, end = self.random.randrange(len(rows)), "\n"
        how = self.random.choice(
            "append append append open grow edit edit insert remove cut rotate widen join leave "
            "touch shops".split()
        )
        if how in ("append", "open"):
            rows += self.rows(self.random.choice([1, 30, 900]))
            end = "" if how == "open" else end
        elif how == "grow":
            rows[-1][3], end = int(rows[-1][3] or 0) % 1000 * 10 + 1, ""
        elif how == "edit":
            rows[at][2:] = self.rows(1)[0][2:]
        elif how == "insert":
            rows[at:at] = self.rows(3)
        elif how == "remove":
            del rows[at + 20 : at + 25]
        elif how == "cut":
            del rows[at + 20 :]
        elif how == "rotate":
            rows[:] = self.rows(len(rows) + 10)
        elif how == "widen":
            rows.append([*self.rows(1)[0][:3], 0.5])
        elif how == "join":
            name = self.random.choice("abyz")
            self.files[name] = self.rows(self.random.choice([20, 800]))
        elif how == "leave" and len(self.files) > 1:
            del self.files[name]
            self.path(name).unlink()
            return how
        elif how == "shops":
            self.change_shops()
            return how
        self.write(name, end)
        return how

    def table(self, con, chain, **reading):
        read = getattr(con, f"read_{self.ending.replace('jsonl', 'json')}")
        sales = read(self.folder / f"sales-*.{self.ending}", **reading)
        return CHAINS[chain](sales, con.read_csv(self.folder / "shops.csv"))

    def answer(self, chain, reading=None, **options):
        con = icefold.connect(**options)
        table = self.table(con, chain, **reading or {}).to_pyarrow()
        rows = [tuple(row.values()) for row in table.to_pylist()]
        is_ordered = chain in ("top", "tied_top", "rows", "rare_rows", "head")
        return (table.schema, rows if is_ordered else sorted(rows, key=exact_part)), con.last_run

    def checked_run(self, chain, reading=None, **options):
        """What a new connection did for an answer that is a fresh run's."""
        (schema, rows), stats = self.answer(chain, reading, cache=self.folder / "cache", **options)
        (fresh_schema, fresh_rows), _stats = self.answer(chain, cache=False)
        assert schema == fresh_schema
        for row, fresh in zip(rows, fresh_rows, strict=True):
            for value, wanted in zip(row, fresh, strict=True):
                assert value == wanted or (
                    isinstance(wanted, float) and math.isclose(value, wanted, rel_tol=1e-9)
                )
        return stats


@pytest.mark.parametrize("seed", range(int(os.environ.get("ICEFOLD_TEST_SEEDS", "16"))))
def test_random_changes_between_random_chains(tmp_path, batch_rows, seed):
    sales = Sales(tmp_path, ["csv", "parquet", "csv", "jsonl"][seed % 4], seed)
    chains = sales.random.sample(sorted(CHAINS), 5)
    batch_rows(sales.random.choice([3, 16, 64, 1024]))
    for _step in range(14):
        for chain in sales.random.sample(chains, 4):
            print(chain)
            sales.checked_run(chain, threads=1 + seed % 3)
        print([sales.change() for _count in range(sales.random.choice([1, 1, 2]))])


@pytest.mark.parametrize("ending", ["csv", "jsonl"])
@pytest.mark.parametrize(
    "chain", ["totals", "ends", "nunique", "distinct", "top", "joined", "fold"]
)
def test_an_append_or_a_new_file_parses_only_its_bytes(tmp_path, ending, chain):
    sales = Sales(tmp_path, ending)
    sales.checked_run(chain)
    before = sales.path().stat().st_size
    sales.files["m"] += sales.rows(20)
    sales.write()
    assert (
        "refreshed from" in sales.table(icefold.connect(cache=tmp_path / "cache"), chain).explain()
    )
    stats = sales.checked_run(chain)
    shops = (tmp_path / "shops.csv").stat().st_size if chain == "joined" else 0
    assert 0 < stats.bytes_parsed <= sales.path().stat().st_size - before + shops
    assert stats.nodes_refreshed > 0

    sales.files["z"] = sales.rows(20)
    sales.write("z")
    assert 0 < sales.checked_run(chain).bytes_parsed <= sales.path("z").stat().st_size + shops


def test_an_edit_parses_only_its_block(tmp_path, batch_rows):
    batch_rows(16)
    sales = Sales(tmp_path, rows=20_000)
    sales.checked_run("totals")
    sales.files["m"][10_000][3] = 123_456_789
    sales.write()
    assert 0 < sales.checked_run("totals").bytes_parsed < sales.path().stat().st_size / 8


def test_a_file_that_leaves_parses_nothing(tmp_path):
    sales = Sales(tmp_path)
    sales.files["a"] = sales.rows(50)
    sales.write("a")
    sales.checked_run("totals")
    sales.path("a").unlink()
    assert sales.checked_run("totals").bytes_parsed == 0


@pytest.mark.parametrize("chain", ["totals", "top", "fold"])
@pytest.mark.parametrize("more", ["3", "3\n", ".5\n"])
def test_a_last_line_that_grows(tmp_path, chain, more):
    sales = Sales(tmp_path)
    sales.files["m"][-1][3] = 998
    sales.write(end="")
    sales.checked_run(chain)
    with sales.path().open("a") as file:
        file.write(more)
    sales.checked_run(chain)


def test_append_only_does_not_hash_the_old_bytes(tmp_path, batch_rows):
    batch_rows(16)
    sales, reading = Sales(tmp_path, rows=60_000), {"append_only": True}
    sales.checked_run("totals", reading)
    with sales.path().open("a") as file:
        file.write(sales.line(sales.rows(1)[0]) + "\n")
    stats = sales.checked_run("totals", reading)
    assert stats.bytes_parsed + stats.bytes_verified < sales.path().stat().st_size / 4


def test_columns_read_twice_are_not_parsed_for_another_chain(tmp_path, batch_rows):
    batch_rows(16)
    sales = Sales(tmp_path, rows=20_000)
    sales.checked_run("totals")
    sales.checked_run("whole")
    assert sales.checked_run("median").bytes_parsed == 0


def test_a_broken_promise_of_append_only_misleads_no_other_reader(tmp_path, batch_rows):
    batch_rows(16)
    sales, reading = Sales(tmp_path, rows=20_000), {"append_only": True}
    sales.checked_run("totals", reading)
    sales.files["m"][10_000][1] = sales.files["m"][10_000][1].upper()
    sales.files["m"] += sales.rows(1)
    sales.write()
    sales.answer("totals", reading, cache=tmp_path / "cache")
    sales.checked_run("totals")


def as_parquet(text):
    out = io.BytesIO()
    pq.write_table(pyarrow.csv.read_csv(io.BytesIO(text.encode())), out, row_group_size=40)
    return out.getvalue()


FORMS = {
    "crlf.csv": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf16.csv": lambda text: text.encode("utf-16"),
    "packed.csv.gz": lambda text: gzip.compress(text.encode()),
    "columns.parquet": as_parquet,
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("partitioned", [True, False])
def test_other_forms_of_file_in_folders(tmp_path, batch_rows, form, partitioned):
    batch_rows(4)
    pick = random.Random(form)
    days = {day: [] for day in range(4)}

    def answers(cache):
        con = icefold.connect(cache=cache)
        read = con.read_parquet if "parquet" in form else con.read_csv
        encoding = {"encoding": "utf-16"} if "utf16" in form else {}
        t = read(tmp_path / "*" / form, filename=partitioned, **encoding)
        chosen = t.filter(_.day != 1) if partitioned else t
        key = "filename" if partitioned else "k"
        chains = [
            chosen.group_by(key).agg(total=_.v.sum(), last=_.v.last()).order_by(key),
            t.agg(middle=_.v.median()),
        ]
        return [chain.to_pyarrow().to_pylist() for chain in chains]

    for step in range(12):
        day = pick.randrange(4) if step else 0
        days[day] += [(pick.randrange(5), pick.randrange(99)) for _row in range(150)]
        if step % 3 == 2:
            days[day][70] = (0, step)
        header, line = ("v,k", "{1},{0}") if step % 5 == 4 else ("k,v", "{0},{1}")
        text = "\n".join([header, *(line.format(*row) for row in days[day]), ""])
        folder = tmp_path / (f"day={day}" if partitioned else str(day))
        folder.mkdir(exist_ok=True)
        (folder / form).write_bytes(FORMS[form](text))
        assert answers(tmp_path / "cache") == answers(False)
