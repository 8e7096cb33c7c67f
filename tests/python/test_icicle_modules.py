"""Icicle's modules, chords and facts, and resuming them."""

import datetime
from datetime import date

import pyarrow as pa
import pytest

import icefold

SHOP = """module Shop where
import Common
input orders : { store : String, qty : Int, coupon : Option String }
bulk : Int -> Bool
bulk n = n >= threshold
feature total = from orders in sum qty
feature bulk_orders = from "shop:orders" in filter bulk qty in count qty
feature tier = from tier in newest value
"""
COMMON = """module Common where
input tier : String
threshold = 5
feature unused = from tier in count value
"""
PSV = """b|orders|{"store":"x","qty":7,"coupon":null}|2021-01-05
a|orders|{"store":"x","qty":5,"coupon":"c"}|2021-01-03 10:00:00
a|shop:orders|{"store":"y","qty":1}|2021-01-01
c|tier|gold|2021-01-02
a|tier|1.50|2021-01-01
a|tier|NA|2021-01-04
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib" / "shop.icicle").write_text(SHOP)
    (tmp_path / "lib" / "common.icicle").write_text(COMMON)
    (tmp_path / "facts.psv").write_text(PSV)
    return tmp_path


@pytest.fixture
def con():
    return icefold.connect(cache=False)


def rows(table):
    return [tuple(row.values()) for row in table.to_pyarrow().to_pylist()]


def shop(con, **when):
    return con.icicle("lib/shop.icicle", {"orders": "facts.psv", "tier": "facts.psv"}, **when)


def csv(folder, text):
    (folder / "log.csv").write_text(text)
    return {"log": folder / "log.csv"}


def test_a_module_with_an_import_and_two_inputs(con):
    table = shop(con, snapshot="2021-01-03")
    assert table.columns == ("entity", "bulk_orders", "tier", "total")
    assert rows(table) == [("a", 1, "1.50", 6), ("c", 0, "gold", 0)]
    later = [("a", 1, None, 6), ("b", 1, None, 7), ("c", 0, "gold", 0)]
    assert rows(shop(con, snapshot="2021-01-05")) == later


def test_a_fact_of_an_undeclared_input_is_refused(con, folder):
    (folder / "facts.psv").write_text(PSV + "a|ordres|NA|2021-01-01\n")
    with pytest.raises(icefold.Error, match=r"line 7.*no input called .ordres. is declared"):
        shop(con).collect()


def test_a_declared_int_takes_only_whole_floats(con):
    def total(*values):
        facts = {"entity": ["a"] * 2, "time": [date(2021, 1, 1)] * 2, "value": list(values)}
        query = "from f in sum (get_or_else 1 value)"
        return rows(con.icicle(query, {"f": facts}, module="input f : Option Int"))

    assert total(2.0, None) == [("a", 3)]
    for bad in (2.5, 2.0**53, float("inf")):
        with pytest.raises(icefold.Error, match="must hold integers"):
            total(2.0, bad)


def test_a_chord_is_a_snapshot_for_each_distinct_pair(con, folder):
    pairs = ["c|2021-01-02", "a|2021-01-04", "b|2021-01-04", "a|2021-01-02", "a|2021-01-04"]
    (folder / "chord").write_text("\n".join([*pairs, "z|2021-01-09"]))
    assert rows(shop(con, chord="chord")) == [
        ("a", date(2021, 1, 2), 0, "1.50", 1),
        ("a", date(2021, 1, 4), 1, None, 6),
        ("c", date(2021, 1, 2), 0, "gold", 0),
    ]


def test_a_chord_of_text_meets_entities_that_are_numbers(con):
    facts = {"entity": [10, 9, 9], "time": [date(2021, 1, 1)] * 3, "value": [1, 2, 3]}
    chord = {"who": ["9", "10"], "when": ["2021-01-01", "2021-01-31"]}
    table = con.icicle("from f in (newest value, now.day)", {"f": facts}, chord=chord, form="text")
    assert [(row[0], row[2]) for row in rows(table)] == [("10", "(1, 1)"), ("9", "(3, 2)")]


def test_a_query_uses_a_modules_functions_and_inputs(con):
    query = "from orders in filter bulk qty in latest 1 in coupon"
    table = con.icicle(query, {"orders": "facts.psv"}, module="lib/shop.icicle", form="text")
    assert rows(table) == [("a", '[ Some "c" ]'), ("b", "[ None ]")]


@pytest.mark.parametrize(
    "text",
    [
        "input f : Int\r-- a comment\rfeature n = from f in\r  sum value\r",
        "\ufeffinput f : Int\r\nfeature n =\u00a0from f in\r\n\tsum value\r\n",
        "module M where { input f : Int; feature n = from f in sum value }",
        "input f : Int\nt : Num a => Element a -> Aggregate a\nt x = sum x\n"
        "feature n = from f in t value",
    ],
)
def test_ways_to_write_a_module(con, text):
    facts = {"entity": ["a"] * 2, "time": [date(2021, 1, 1)] * 2, "value": [1, 2]}
    assert rows(con.icicle(text, {"f": facts})) == [("a", 3)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("import Missing", "Can't find module: lib/missing.icicle"),
        ("import Bad", "Cyclical dependencies discovered"),
        ("f x = g x\ng x = x", "Unknown variable g at 1:7"),
        ("f : Int -> Bool\nf x = x", "Cannot unify: Int"),
        ("f : a -> a\nf x = x + x", "Not a number"),
        ("f : Int\ng = 1", "The signature of f is not followed by its definition"),
        ("input i : Element Int", "This type cannot have a mode"),
        ("input i : Option a", "An input's type cannot have variables"),
        ("feature n = from nowhere in 1", "The dictionary has no input called nowhere at 1:18"),
        ("input i : Int\n" + "feature n = from i in 1\n" * 2, "defined twice at 3:9"),
        ("input i : Int\nfeature n = from i in sum (value - sum value)", "multiple passes"),
        ("input i : Int\nfeature n = from i in 1", "default:i has been given no facts"),
        ("f = \u201cx\u201d", "Unexpected character \u201c, U\\+201C at 1:5"),
    ],
)
def test_a_bad_module_is_refused(con, folder, text, message):
    (folder / "lib" / "bad.icicle").write_text(text)
    with pytest.raises(icefold.Error, match=message):
        con.icicle("lib/bad.icicle", {})


def test_two_passes_are_refused_before_any_fact_is_read(con):
    facts = icefold.memtable({"entity": ["a"], "time": [date(2021, 1, 1)], "value": ["no number"]})
    unreadable = facts.mutate(value=facts.value.cast("int64"))
    with pytest.raises(icefold.Error, match="multiple passes"):
        con.icicle("from f in sum (value - sum value)", {"f": unreadable})


def test_features_share_one_read_and_equal_steps(con, folder):
    inputs = csv(folder, "entity,time,x\n" + "a,2021-01-01,2\n" * 9)
    features = (f"feature f{n} = from log in let y{n} = x in sum y{n} + {n}" for n in range(10))
    table = con.icicle("\n".join(["input log : {x : Int}", *features]), inputs)
    assert table.explain().count("add_items") == 1
    assert rows(table) == [("a", *range(18, 28))]
    assert con.last_run.bytes_parsed == inputs["log"].stat().st_size


def test_results_have_plain_types(con, folder):
    inputs = csv(folder, "entity,time,k,x\na,2021-01-01,p,1\na,2021-01-02,q,\n")
    for body, value in [
        ("group k in newest x", [("p", 1), ("q", None)]),
        ("latest 2 in get x", [1, None]),
        ("(count k, max time)", {"0": 2, "1": datetime.datetime(2021, 1, 2)}),
        ("sum (get x)", None),
    ]:
        assert rows(con.icicle(f"from log in {body}", inputs)) == [("a", value)]


def test_columns_can_have_other_names_and_times_a_zone(con):
    zoned = pa.array([datetime.datetime(2021, 1, 1, hour) for hour in (23, 1)])
    facts = pa.table(
        {
            "who": [1, 1],
            "at": zoned.cast(pa.timestamp("us", "Asia/Tokyo")),
            "Unit Price": [2.5, 1.0],
            "gone": [False, None],
        }
    )
    names = {"entity": "who", "time": "at", "tombstone": "gone", "snapshot": "2021-01-01"}
    table = con.icicle(
        "from f in (newest unit_Price, max time)", {"f": facts}, form="text", **names
    )
    assert rows(table) == [(1, "(2.5, 2021-01-01 23:00:00)")]


def test_names_and_declared_strings_keep_their_spelling(con, folder):
    text = "entity,time,Code,day\n1.1,2021-01-01,1.50,1/2/2021\n1.10,2021-01-01,2e3,13/2/2021\n"
    module = "input log : {code : String, day : Option String}\nfeature f = from log in max fields"
    for facts in (csv(folder, text)["log"], con.read_csv("log.csv")):
        assert rows(con.icicle(module, {"log": facts})) == [
            ("1.1", {"code": "1.50", "day": "1/2/2021"}),
            ("1.10", {"code": "2e3", "day": "13/2/2021"}),
        ]


@pytest.mark.parametrize("later", ["1.5,2.5,x", "NA,NA,NA", ",,", "1,1,true"])
def test_bad_values_after_the_snapshot_change_nothing(con, folder, later):
    inputs = csv(folder, f"entity,time,n,x,s\na,2021-01-01,3,1,1.0\na,2021-01-02,{later}\n")
    module = "input log : {n : Int, x : Double, s : String}\nfeature f = from log in max fields"
    table = con.icicle(module, inputs, snapshot="2021-01-01", form="text")
    assert rows(table) == [("a", '{ n = 3, s = "1.0", x = 1.0 }')]


def test_a_column_without_values_has_the_type_that_is_needed(con, folder):
    query = 'from log in filter city == "Oslo" in sum fare / 2 + sum (get_or_else 0 tip)'
    assert rows(con.icicle(query, csv(folder, "entity,time,city,fare,tip\n"))) == []
    inputs = csv(folder, "entity,time,city,fare,tip\na,2021-01-01,Oslo,3.0,\n")
    assert rows(con.icicle(query, inputs)) == [("a", 1.5)]


@pytest.mark.parametrize(
    ("facts", "message"),
    [
        ("a,46110.9,1", 'column "time", which holds numbers of an unknown unit'),
        ("a,2021-01-01,1\na,2021-01-02,n/a", '"x" is a String because it holds .n/a.'),
        ("a,2021-01-01,1\na,,2", "a fact of default:log has no time"),
        ("a,2021-01-01,1\n,2021-01-01,2", "a fact of default:log has no entity"),
    ],
)
def test_bad_facts_are_refused(con, folder, facts, message):
    with pytest.raises(icefold.Error, match=message):
        rows(con.icicle("from log in sum x", csv(folder, f"entity,time,x\n{facts}\n")))


def test_a_module_stays_live_over_a_mutable_table(con):
    def facts(*days):
        times = [date(2021, 1, day) for day in days]
        return pa.table({"entity": ["a"] * len(days), "time": times, "value": list(days)})

    table = con.create_table("facts", facts(2, 4))
    module = (
        "input f : Int\nfeature a = from f in latest 2 in value\nfeature b = from f in sum value"
    )
    view = con.icicle(module, {"f": table}).live()
    for days, last, total in [((5, 6), [5, 6], 17), ((1,), [5, 6], 18), ((9,), [6, 9], 27)]:
        con.insert("facts", facts(*days))
        assert rows(view) == [("a", last, total)]


class Log:
    """Forty entities with ten facts each in January, and a cache."""

    def __init__(self, folder, body, **options):
        self.folder, self.options, self.path = folder, options, folder / "log.csv"
        self.module = f"input log : Int\nfeature f = from log in {body}"
        self.path.write_text("entity,time,value\n")
        self.append(*(f"e{n % 40},2021-01-{1 + n // 40:02},{n}" for n in range(400)))

    def append(self, *lines):
        with self.path.open("a") as file:
            file.writelines(f"{line}\n" for line in lines)

    def share_parsed(self, snapshot="2021-01-31"):
        """Checks a run against one without the cache."""
        con = icefold.connect(cache=self.folder / "cache", **self.options)
        found, expected = (
            rows(each.icicle(self.module, {"log": self.path}, snapshot=snapshot))
            for each in (con, icefold.connect(cache=False))
        )
        assert found == expected
        return con.last_run.bytes_parsed / self.path.stat().st_size


BODY = (
    "fold1 a = value then a * 3 - value in (a, latest 3 in value, group (mod value 3) in max value)"
)


def test_appended_facts_go_on_from_the_saved_states(folder):
    log = Log(folder, f"windowed 25 days in {BODY}")
    assert log.share_parsed() == 1
    log.append("e1,2021-01-10,7", "new,2021-01-20,8", "e2,2021-01-22,9", "e2,2021-01-21,1")
    assert log.share_parsed() < 0.05
    assert log.share_parsed() == 0
    log.append("e3,2021-01-08,5", "e4,2021-01-25,5")  # one comes too late to be absorbed
    log.share_parsed()
    log.append("e3,2021-01-26,5")
    assert log.share_parsed() < 0.05


def test_a_later_snapshot_goes_on_unless_a_step_reads_now(folder):
    log = Log(folder, f"({BODY}, days_between (max time) now)")
    log.share_parsed()
    log.append("e1,2021-02-01,7")
    assert log.share_parsed("2021-02-02") < 0.05
    log.share_parsed("2021-01-05")
    for body in ("windowed 25 days in sum value", "sum (days_between time now)"):
        log = Log(folder, body)
        for snapshot in ("2021-01-31", "2021-02-02"):
            log.share_parsed(snapshot)


def test_new_facts_that_do_not_fit_in_memory_are_not_held(folder):
    log = Log(folder, "(sum value, latest 2 in value)", memory_limit="24MB", threads=1)
    log.share_parsed()
    log.append(*(f"e{n % 999},2021-01-20,{n}" for n in range(300_000)))
    assert log.share_parsed() >= 1
