"""Scalar expressions in memory. Each query ends in an aggregate, so that its answer is small."""

from decimal import Decimal

import numpy as np
import polars as pl
import pyarrow as pa
from datasets import COUNTRIES, groupby, logs
from harness import Dataset, Query

import icefold
from icefold import _


def _sales(rows, random):
    def money(top):
        return (
            (pl.Series(random.integers(0, top, rows)).cast(pl.Decimal(15, 2)) * Decimal("0.01"))
            .cast(pl.Decimal(15, 2))
            .to_arrow()
        )

    return pa.table(
        {
            "price": money(10_000_000),
            "discount": money(11),
            "tax": money(9),
            "code": pl.Series(random.integers(0, 10**9, rows)).cast(pl.String).to_arrow(),
        }
    )


sales = Dataset("sales", _sales)
c = pl.col
SESSIONS = (np.arange(0, 20_000, 4) * 0x9E3779B97F).tolist()
NAMES = {code: f"Country {code}" for code in COUNTRIES}
WHENS = " ".join(f"WHEN {code!r} THEN {name!r}" for code, name in NAMES.items())


def total(name, dataset, ours, sql, polars):
    return Query(
        name,
        {"t": dataset},
        lambda t: t.agg(total=ours.sum()),
        f"SELECT sum({sql}) FROM t",
        lambda t: t.select(polars.sum()),
    )


def count_by(name, ours, sql, polars):
    return Query(
        name,
        {"t": logs},
        lambda t: t.group_by(key=ours).agg(n=_.count()),
        f"SELECT {sql}, count(*) FROM t GROUP BY 1",
        lambda t: t.group_by(key=polars).agg(pl.len()),
    )


QUERIES = [
    total(
        "integer_arithmetic",
        groupby,
        (_.id4 * _.id5 + _.id6) * 3 - _.v1 * _.v2,
        "(id4 * id5 + id6) * 3 - v1 * v2",
        (c("id4") * c("id5") + c("id6")) * 3 - c("v1") * c("v2"),
    ),
    total(
        "integer_division",
        groupby,
        _.id6 // 7 + _.id6 % _.v2,
        "id6 // 7 + id6 % v2",
        c("id6") // 7 + c("id6") % c("v2"),
    ),
    total(
        "float_arithmetic",
        groupby,
        (_.v3 * 1.8 + 32) / _.v2 - _.v3 * _.v1,
        "(v3 * 1.8 + 32) / v2 - v3 * v1",
        (c("v3") * 1.8 + 32) / c("v2") - c("v3") * c("v1"),
    ),
    total(
        "decimal_arithmetic",
        sales,
        _.price * (1 - _.discount) * (1 + _.tax),
        "price * (1 - discount) * (1 + tax)",
        c("price").cast(pl.Decimal(38, 6)) * (1 - c("discount")) * (1 + c("tax")),
    ),
    total(
        "logarithms",
        logs,
        (_.latency + 1).ln() + (-_.latency / 100).exp() + _.latency.sqrt(),
        "ln(latency + 1) + exp(-latency / 100) + sqrt(latency)",
        (c("latency") + 1).log() + (-c("latency") / 100).exp() + c("latency").sqrt(),
    ),
    total(
        "rounding",
        groupby,
        (_.v3 * 1.0123456789).round(2) + _.v3.floor(),
        "round(v3 * 1.0123456789, 2) + floor(v3)",
        (c("v3") * 1.0123456789).round(2, mode="half_away_from_zero") + c("v3").floor(),
    ),
    total(
        "conditionals",
        logs,
        ((_.status >= 400) | (_.latency > 50)).ifelse(
            _.bytes.fill_null(0), icefold.least(_.bytes, 1000)
        ),
        "CASE WHEN status >= 400 OR latency > 50 "
        "THEN coalesce(bytes, 0) ELSE least(bytes, 1000) END",
        pl.when((c("status") >= 400) | (c("latency") > 50))
        .then(c("bytes").fill_null(0))
        .otherwise(pl.min_horizontal("bytes", 1000)),
    ),
    total(
        "text_comparisons",
        logs,
        (_.method == "POST") & (_.country >= "F") | _.country.isin(["US", "BR", "AU"]),
        "(method = 'POST' AND country >= 'F' OR country IN ('US', 'BR', 'AU'))::INT",
        (c("method") == "POST") & (c("country") >= "F") | c("country").is_in(["US", "BR", "AU"]),
    ),
    total(
        "long_isin",
        logs,
        _.session.isin(SESSIONS),
        f"(session IN {tuple(SESSIONS)})::INT",
        c("session").is_in(SESSIONS),
    ),
    total("text_to_integer", sales, _.code.cast("int64"), "code::BIGINT", c("code").cast(pl.Int64)),
    total(
        "float_to_text",
        groupby,
        _.v3.cast("string") > "5",
        "(v3::VARCHAR > '5')::INT",
        c("v3").cast(pl.String) > "5",
    ),
    count_by(
        "labels",
        icefold.cases((_.latency < 10, "fast"), (_.latency < 50, "fair"), else_="slow"),
        "CASE WHEN latency < 10 THEN 'fast' WHEN latency < 50 THEN 'fair' ELSE 'slow' END",
        pl.when(c("latency") < 10)
        .then(pl.lit("fast"))
        .when(c("latency") < 50)
        .then(pl.lit("fair"))
        .otherwise(pl.lit("slow")),
    ),
    count_by(
        "substitute",
        _.country.substitute(NAMES),
        f"CASE country {WHENS} ELSE country END",
        c("country").replace(NAMES),
    ),
]
