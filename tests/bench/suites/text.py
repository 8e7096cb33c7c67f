"""Functions of strings, short and long, and of dates and lists, in memory.

Nearly every string is distinct, so that no engine can work on a dictionary instead."""

import numpy as np
import polars as pl
import pyarrow as pa
from datasets import labels, pick, skewed
from harness import Dataset, Query

import icefold
from icefold import _

WORDS = """the of and order was delivered late great price quality would not buy again broken box
support refund quickly arrived excellent product cheap plastic works as described five stars
Monday London 2024 49.99 #1873 customer service never disappointed recommend""".split()
NAMES = "Ana Bo Chen Dmitri Émile Fatima Gustav Hiro Ines José Karl Li Maria Noor Olga Zoë".split()
DOMAINS = "example.com mail.example.org post.test corp.example.net".split()


def _texts(rows, random):
    def words(choices, missing=None):
        return pl.Series(pick(choices, skewed(random, len(choices), rows), missing))

    def numbers(below):
        return pl.Series(labels(random.integers(0, below, rows), ""))

    def joined(parts, separator):
        frame = pl.DataFrame({str(i): part for i, part in enumerate(parts)})
        text = pl.concat_str(pl.all(), separator=separator, ignore_nulls=True)
        return frame.select(text).to_series()

    name = words(NAMES) + " " + words(NAMES) + numbers(100_000)
    review = joined([words(WORDS, random.random(rows) < 0.4) for _word in range(22)], " ")
    ticks = random.integers(0, 10 * 365 * 86_400, rows).astype("timedelta64[s]")
    ts = pl.Series(np.datetime64("2016-01-01", "us") + ticks)
    return pa.table(
        {
            "code": ("ab-" + numbers(10**8)).to_arrow(),
            "name": name.to_arrow(),
            "email": (words(WORDS) + numbers(10**7) + "@" + words(DOMAINS)).to_arrow(),
            "review": review.to_arrow(),
            "stamp": ts.dt.strftime("%d/%m/%Y %H:%M:%S").to_arrow(),
            "ts": ts.to_arrow(),
            "day": ts.shuffle(seed=1).dt.date().to_arrow(),
        }
    )


T = {"t": Dataset("texts", _texts)}
code, name, email, review, stamp, ts, day = map(
    pl.col, "code name email review stamp ts day".split()
)


def column(title, ours, sql, polars):
    """A new column, which is kept."""
    return Query(
        title,
        T,
        lambda t: t.select(x=ours),
        f"SELECT {sql} FROM t",
        lambda t: t.select(polars),
        ordered=True,
    )


def total(title, ours, sql, polars):
    """The sum of a number, or how often a test holds."""
    return Query(
        title,
        T,
        lambda t: t.agg(x=ours.sum()),
        f"SELECT sum(({sql})::BIGINT) FROM t",
        lambda t: t.select(polars.cast(pl.Int64).sum()),
    )


def search(title, source, pattern):
    return total(
        title,
        _[source].re_search(pattern),
        f"regexp_matches({source}, '{pattern}')",
        pl.col(source).str.contains(pattern),
    )


def counts(title, ours, sql, polars):
    return Query(
        title,
        T,
        lambda t: t.select(x=ours).group_by("x").agg(n=_.count()),
        f"SELECT x, count(*) FROM (SELECT {sql} AS x FROM t) GROUP BY x",
        lambda t: t.select(x=polars).group_by("x").len(),
    )


FORMAT = "%d/%m/%Y %H:%M:%S"

QUERIES = [
    total("length_short", _.name.length(), "length(name)", name.str.len_chars()),
    total("length_long", _.review.length(), "length(review)", review.str.len_chars()),
    total(
        "contains_short",
        _.code.contains("42"),
        "contains(code, '42')",
        code.str.contains("42", literal=True),
    ),
    total(
        "contains_long",
        _.review.contains("refund"),
        "contains(review, 'refund')",
        review.str.contains("refund", literal=True),
    ),
    total(
        "starts",
        _.review.startswith("the order"),
        "starts_with(review, 'the order')",
        review.str.starts_with("the order"),
    ),
    total(
        "ends", _.email.endswith(".org"), "ends_with(email, '.org')", email.str.ends_with(".org")
    ),
    total(
        "like",
        _.review.like("%late%broken%"),
        "review LIKE '%late%broken%'",
        review.str.contains("late.*broken"),
    ),
    total(
        "ilike",
        _.review.ilike("%london%"),
        "review ILIKE '%london%'",
        review.str.contains("(?i)london"),
    ),
    search("regex_words", "review", r"(great|excellent) (price|quality)"),
    search("regex_digits", "review", r"#\d+|\d+\.\d\d"),
    search("regex_anchored", "email", r"^[a-z]+[0-9]+@[a-z.]+\.(com|org)$"),
    column(
        "regex_extract",
        _.email.re_extract(r"(\d+)@", 1),
        r"regexp_extract(email, '(\d+)@', 1)",
        email.str.extract(r"(\d+)@"),
    ),
    column(
        "regex_replace",
        _.review.re_replace(r"\d+", "N"),
        r"regexp_replace(review, '\d+', 'N', 'g')",
        review.str.replace_all(r"\d+", "N"),
    ),
    column("upper_short", _.name.upper(), "upper(name)", name.str.to_uppercase()),
    column("lower_long", _.review.lower(), "lower(review)", review.str.to_lowercase()),
    column("substr", _.review.substr(5, 10), "substr(review, 6, 10)", review.str.slice(5, 10)),
    column("strip", _.email.strip(), "trim(email)", email.str.strip_chars()),
    column(
        "concat",
        _.name + " <" + _.email + ">",
        "name || ' <' || email || '>'",
        pl.concat_str(name, pl.lit(" <"), email, pl.lit(">")),
    ),
    column(
        "replace",
        _.review.replace("order", "parcel"),
        "replace(review, 'order', 'parcel')",
        review.str.replace_all("order", "parcel", literal=True),
    ),
    column("pad", _.code.lpad(14, "0"), "lpad(code, 14, '0')", code.str.pad_start(14, "0")),
    counts(
        "domains",
        _.email.split("@")[1],
        "split_part(email, '@', 2)",
        email.str.split("@").list.get(1),
    ),
    counts(
        "words",
        _.review.split(" ").unnest(),
        "unnest(split(review, ' '))",
        review.str.split(" ").explode(),
    ),
    total(
        "list_contains",
        _.review.split(" ").contains("box"),
        "list_contains(split(review, ' '), 'box')",
        review.str.split(" ").list.contains("box"),
    ),
    total("year", _.day.year(), "year(day)", day.dt.year()),
    total("hour", _.ts.hour(), "hour(ts)", ts.dt.hour()),
    total("week", _.ts.week_of_year(), "week(ts)", ts.dt.week()),
    counts("months", _.ts.truncate("M"), "date_trunc('month', ts)", ts.dt.truncate("1mo")),
    column(
        "bucket",
        _.ts.bucket(minutes=15),
        "time_bucket(INTERVAL 15 MINUTE, ts)",
        ts.dt.truncate("15m"),
    ),
    column(
        "add_days",
        _.ts + icefold.interval(days=30),
        "ts + INTERVAL 30 DAY",
        ts + pl.duration(days=30),
    ),
    column(
        "add_months",
        _.ts + icefold.interval(months=1),
        "ts + INTERVAL 1 MONTH",
        ts.dt.offset_by("1mo"),
    ),
    total(
        "delta",
        _.day.delta(_.ts.date(), unit="day"),
        "day - ts::DATE",
        (day - ts.dt.date()).dt.total_days(),
    ),
    column(
        "strftime",
        _.ts.strftime("%Y-%m-%d %H:%M"),
        "strftime(ts, '%Y-%m-%d %H:%M')",
        ts.dt.strftime("%Y-%m-%d %H:%M"),
    ),
    column(
        "strftime_names",
        _.day.strftime("%a %d %B %Y"),
        "strftime(day, '%a %d %B %Y')",
        day.dt.strftime("%a %d %B %Y"),
    ),
    column(
        "strptime",
        _.stamp.as_timestamp(FORMAT).cast("timestamp"),
        f"strptime(stamp, '{FORMAT}')",
        stamp.str.to_datetime(FORMAT),
    ),
]
