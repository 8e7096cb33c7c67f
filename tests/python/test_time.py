"""Dates, times, intervals and zones, against ibis on DuckDB and Python's own."""

import random
from datetime import date, datetime, time, timedelta, timezone
from zoneinfo import ZoneInfo

import pyarrow as pa
import pytest
from reference import check_against_reference, column, sometimes_null

import icefold

EPOCH = datetime(1970, 1, 1)


@pytest.fixture(scope="module")
def data():
    draw = random.Random(5)

    def moment():
        year = draw.choice([draw.randint(1000, 9000), draw.randint(1968, 1971), 2000, 2024, 2100])
        near = datetime(year, draw.choice([1, 1, 3, draw.randint(1, 12)]), 1)
        ticks = draw.choice([0, 1, -1, draw.randrange(86_400_000_000)])
        return near + timedelta(draw.choice([draw.randint(-4, 4), 15]), microseconds=ticks)

    return pa.table(
        {
            "a": sometimes_null(draw, moment),
            "b": sometimes_null(draw, moment),
            "w": sometimes_null(draw, lambda: moment().replace(microsecond=0), pa.timestamp("s")),
            "z": sometimes_null(draw, moment, pa.timestamp("us", "Asia/Tokyo")),
            "d": sometimes_null(draw, lambda: moment().date()),
            "e": sometimes_null(draw, lambda: moment().date()),
            "c": sometimes_null(draw, lambda: moment().time()),
            "n": sometimes_null(draw, lambda: draw.randint(-50, 50), pa.int32()),
            "m": sometimes_null(draw, lambda: draw.randint(1, 12)),
        }
    )


def lines(template, values):
    return "".join(template.format(value) + "\n" for value in values.split())


def test_parts(data):
    calendar = "year iso_year quarter month week_of_year day day_of_year day_of_week.index"
    clock = "hour minute second millisecond microsecond"
    check_against_reference(
        data,
        lines("t.d.{}()", f"{calendar} day_of_week.full_name epoch_days")
        + lines("t.a.{}()", f"{calendar} {clock} date time")
        + lines("t.w.{}()", f"year day {clock}")
        + lines("t.z.{}()", "day hour")
        + lines("t.c.{}()", clock),
    )


def test_truncation_and_buckets(data):
    check_against_reference(
        data,
        lines("t.a.truncate('{}')", "Y Q M W D h m s ms us")
        + lines("t.d.truncate('{}')", "Y Q M W D")
        + lines("t.z.truncate('{}')", "M D")
        + lines("t.a.bucket({})", "minutes=7 days=3 weeks=1 months=5 years=2 milliseconds=250")
        + "t.a.bucket(hours=5, offset=ibis.interval(minutes=-100))\n"
        + "t.a.bucket(months=3, offset=ibis.interval(months=1))",
    )


def test_arithmetic(data):
    check_against_reference(
        data,
        lines("t.a + t.n.as_interval('{}')", "Y Q M W D h m s ms us")
        + lines("t.d - t.n.as_interval('{}')", "Y M W D")
        + lines("t.a - ibis.interval({})", "months=1 days=400 seconds=5 days=1,hours=2")
        + lines("t.a.delta(t.b, unit='{}')", "year quarter month week day hour second millisecond")
        + lines("t.d.delta(t.e, unit='{}')", "year month week day")
        + """(t.w + ibis.interval(milliseconds=1500)).millisecond()
        ibis.interval(years=1) + t.d
        t.c + t.n.as_interval("h")
        t.c.delta(ibis.time("12:30:30"), unit="minute")
        t.a + t.n.as_interval("D") * 3
        t.a + -t.n.as_interval("h")
        (t.d - t.e).cast("int64")
        ibis.date(t.n + 2000, t.m, 28)
        ibis.time(t.m, t.m * 4, 59)
        ibis.timestamp(t.n + 1970, t.m, 1, t.m, 0, 1)
        (t.n * 1000003).as_timestamp("s")
        (t.n * 1000003).as_timestamp("ms")
        ibis.range(t.a, t.a + ibis.interval(days=100), t.m.as_interval("M"))
        ibis.range(t.a, t.a - ibis.interval(days=1), t.n.as_interval("h"))""",
    )


def test_formats(data):
    check_against_reference(
        data,
        lines("t.a.strftime('{}')", "%a|%A|%w|%u|%b|%B|%y|%G|%V|%U|%W|%j|%I%p %f|%g|%%|%c|%z")
        + lines("t.a.strftime('{}')", "%Y-%m-%dT%H:%M:%S %-d/%-m/%-y_%-H:%-M:%-S é%m")
        + lines("t.d.strftime('{}')", "%d/%m/%Y %Y%m%d%H")
        + lines(
            "t.a.strftime('{0}').as_timestamp('{0}')",
            "%Y-%m-%dT%H:%M:%S.%f %-d%B%Y_%I:%M%p %y%m%d %Y%j %G-%V-%u %Y-%U-%w %Y-%W-%w %b_%Y",
        )
        + """t.z.strftime("%H %Z")
        t.d.strftime("%d %m %Y").as_date("%d  %m %Y")
        t.a.strftime("%H.%M").as_time("%H.%M")
        t.a.strftime("%Y-%m-%d %H -0330").as_timestamp("%Y-%m-%d %H %z")""",
    )


def test_differences_are_exact(data):
    rows = data.to_pylist()
    assert column(data, "t.a - t.b") == [r["a"] and r["b"] and r["a"] - r["b"] for r in rows]
    assert column(data, "t.e + (t.d - t.e)") == [r["e"] and r["d"] for r in rows]
    assert column(data, "t.a.epoch_seconds()") == [
        r["a"] and (r["a"] - EPOCH) // timedelta(seconds=1) for r in rows
    ]
    assert column(data, "(t.a - t.b).days.cast('int64')") == [
        r["a"] and r["b"] and (r["a"] - r["b"]).days for r in rows
    ]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("t.d + ibis.interval(hours=3)", datetime(2024, 1, 31, 3)),
        ("t.d + ibis.interval(months=1, days=1)", date(2024, 3, 1)),
        ("t.d.truncate('h')", date(2024, 1, 31)),
        ("t.c.truncate('h')", time(23)),
        ("t.c - ibis.time(1, 0, 0)", timedelta(hours=22, minutes=30)),
        ("t.n.as_interval('h') // 2", timedelta(hours=3, minutes=30)),
        ("t.d + t.n.as_interval('D') // -2", date(2024, 1, 27)),
        ("t.d.strftime(t.f)", "2024 031"),
        ("ibis.literal('2024 60').as_date(t.f)", date(2024, 2, 29)),
        ("(t.d + ibis.interval(years=10000)).strftime('%Y-%m')", "12024-01"),
        ("(t.d + ibis.interval(years=5_000_000)).iso_year()", 5_002_024),
    ],
)
def test_beyond_the_reference(source, expected):
    data = pa.table({"d": [date(2024, 1, 31)], "c": [time(23, 30)], "n": [7], "f": ["%Y %j"]})
    assert column(data, source) == [expected]


def test_nanoseconds_to_the_ends_of_their_range():
    draw = random.Random(7)
    ticks = [2**63 - 1, -1, 0, *(draw.randrange(-9 * 10**18, 2**63) for _ in range(200))]
    data = pa.table({"a": pa.array(ticks, pa.timestamp("ns"))})
    assert column(data, "t.a.epoch_seconds()") == [n // 10**9 for n in ticks]
    assert column(data, "t.a.minute()") == [n // (60 * 10**9) % 60 for n in ticks]
    assert column(data, "t.a.strftime('%n')") == [f"{n % 10**9:09}" for n in ticks]
    assert column(data, "t.a.truncate('W').epoch_days()") == [
        (n // (86_400 * 10**9) + 3) // 7 * 7 - 3 for n in ticks
    ]
    with pytest.raises(icefold.Error, match="out of range"):
        column(pa.table({"a": pa.array([1 - 2**63], pa.timestamp("ns"))}), "t.a.truncate('h')")


ZONES = "America/New_York Europe/Dublin Australia/Lord_Howe Africa/Casablanca Pacific/Apia"


@pytest.mark.parametrize("name", [*ZONES.split(), "America/Nuuk", "Asia/Kolkata", "UTC"])
def test_zones(name):
    draw, zone = random.Random(name), ZoneInfo(name)
    moments = [
        datetime(year, month, 1) + timedelta(minutes=30 * step + draw.randrange(2))
        for year in (1850, 2011, 2024, 2050, 7777)
        for month in (3, 10, 12)
        for step in range(0, 38 * 48, 2)
    ]
    data = pa.table({"a": moments})
    assert column(data, f"t.a.to_local('{name}')") == [
        m.replace(tzinfo=timezone.utc).astimezone(zone).replace(tzinfo=None) for m in moments
    ]
    # The later of a time shown twice, and the offset before a gap, are both the lesser offset.
    assert column(data, f"t.a.from_local('{name}').cast('timestamp')") == [
        m - min(zone.utcoffset(m.replace(fold=fold)) for fold in (0, 1)) for m in moments
    ]


def test_a_fixed_offset():
    data = pa.table({"z": pa.array([EPOCH], pa.timestamp("ms", "+05:30"))})
    assert column(data, "t.z.to_local('+05:30')") == [datetime(1970, 1, 1, 5, 30)]


def test_a_damaged_zone_file(tmp_path, monkeypatch):
    with open("/usr/share/zoneinfo/Europe/Paris", "rb") as file:
        whole = file.read()
    monkeypatch.setenv("TZDIR", str(tmp_path))
    for size in (10, 50, len(whole) // 2, len(whole) - 5):
        (tmp_path / "Cut").write_bytes(whole[:size])
        with pytest.raises(icefold.Error, match="damaged"):
            column(pa.table({"a": [EPOCH]}), "t.a.to_local('Cut')")


def test_the_clock_is_read_once_a_query():
    before = datetime.now(timezone.utc).replace(tzinfo=None)
    t = icefold.memtable({"n": range(100_000)})
    (row,) = t.select(a=icefold.now(), d=icefold.today()).distinct().to_pyarrow().to_pylist()
    assert before <= row["a"] <= datetime.now(timezone.utc).replace(tzinfo=None)
    assert row["d"] == row["a"].date()


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("t.a + t.n.as_interval('h')", "4611686018427387904"),
        ("t.a + ibis.interval(years=300_000)", "out of range for timestamp"),
        ("t.a.date() + ibis.interval(years=6_000_000)", "out of range for date"),
        ("t.n.as_interval('D')", "out of range"),
        ("t.n.as_timestamp('s')", "out of range"),
        ("ibis.date(t.a.year(), 2, 30)", "1970, 2 and 30"),
        ("t.s.as_date('%d/%m/%Y')", "30/02/2024"),
        ("t.a.strftime('%Q')", "unknown directive %Q"),
        ("t.a.truncate('fortnight')", "unknown unit"),
        ("t.a.bucket(days=0)", "must be positive"),
        ("t.a + t.a", "does not apply"),
        ("t.a.to_local('Mars/Olympus')", "unknown time zone 'Mars/Olympus'"),
        ("t.a.to_local('Europe/../UTC')", "unknown time zone"),
        ("t.a.to_local('Europe')", "unknown time zone"),
    ],
)
def test_errors(source, message):
    with pytest.raises(icefold.Error, match=message):
        column(pa.table({"a": [EPOCH], "n": [2**62], "s": ["30/02/2024"]}), source)
