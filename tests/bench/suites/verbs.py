"""Every verb, in memory, on a table of many types."""

import polars as pl
from datasets import flat_parcels, parcels
from harness import Query

import icefold

c = pl.col
FEW = ["id", "city", "km", "sent"]
KEYS = ["depot", "customer"]


def halves(t):
    return t.filter(t.pieces < 6).select(KEYS), t.filter(t.pieces > 3).select(KEYS)


def frame_halves(t):
    return t.filter(c("pieces") < 6).select(KEYS), t.filter(c("pieces") > 3).select(KEYS)


def of_halves(operator):
    half = "SELECT depot, customer FROM t WHERE pieces"
    return f"{half} < 6 {operator} {half} > 3"


def lookup(key, how, sql):
    """Joins some of the rows to others."""

    def ours(t):
        left = t.filter(t.pieces < 6).select(key, "km")
        joined = left.join(
            t.filter(t.pieces > 3).select(other=key, fee="fee"), [(key, "other")], how=how
        )
        return joined if how in {"semi", "anti"} else joined.drop("other")

    def polars(t):
        left = t.filter(c("pieces") < 6).select(key, "km")
        joined = left.join(
            t.filter(c("pieces") > 3).select(key, "fee"), key, how.replace("outer", "full")
        )
        return joined.drop(f"{key}_right", strict=False)

    text = (
        f"SELECT a.{key}, km{', fee' * (how not in {'semi', 'anti'})} "
        f"FROM (SELECT {key}, km FROM t WHERE pieces < 6) a "
        f"{sql} JOIN (SELECT {key}, fee FROM t WHERE pieces > 3) b ON a.{key} = b.{key}"
    )
    return (f"{how}_join_on_{key}", ours, text, polars)


ORDERED = [
    (
        "mutate",
        lambda t: t.mutate(rate=t.km / t.pieces),
        "SELECT *, km / pieces FROM t",
        lambda t: t.with_columns(rate=c("km") / c("pieces")),
    ),
    (
        "filter_few",
        lambda t: t.filter(t.depot == 7),
        "SELECT * FROM t WHERE depot = 7",
        lambda t: t.filter(depot=7),
    ),
    (
        "filter_half",
        lambda t: t.filter(t.km > 140),
        "SELECT * FROM t WHERE km > 140",
        lambda t: t.filter(c("km") > 140),
    ),
    (
        "drop_null",
        lambda t: t.drop_null(["km", "due"]),
        "SELECT * FROM t WHERE km IS NOT NULL AND due IS NOT NULL",
        lambda t: t.drop_nulls(["km", "due"]),
    ),
    ("head", lambda t: t.head(10), "SELECT * FROM t LIMIT 10", lambda t: t.head(10)),
    (
        "sort_integer",
        lambda t: t.order_by("id"),
        "SELECT * FROM t ORDER BY id",
        lambda t: t.sort("id"),
    ),
    (
        "sort_text",
        lambda t: t.select("email", "id").order_by("email", "id"),
        "SELECT email, id FROM t ORDER BY email, id",
        lambda t: t.select("email", "id").sort("email", "id"),
    ),
    (
        "sort_mixed",
        lambda t: t.select(FEW).order_by("city", t.sent.desc(), "id"),
        "SELECT id, city, km, sent FROM t ORDER BY city, sent DESC, id",
        lambda t: t.select(FEW).sort("city", "sent", "id", descending=[False, True, False]),
    ),
    (
        "top_rows",
        lambda t: t.order_by(t.km.desc()).head(20),
        "SELECT * FROM t ORDER BY km DESC NULLS LAST LIMIT 20",
        lambda t: t.sort("km", descending=True, nulls_last=True).head(20),
    ),
]
UNORDERED = [
    (
        "count",
        lambda t: t.filter(t.express, t.weight > 5).count(),
        "SELECT count(*) FROM t WHERE express AND weight > 5",
        lambda t: t.filter("express", c("weight") > 5).select(pl.len()),
    ),
    (
        "distinct",
        lambda t: t.select("city", "due").distinct(),
        "SELECT DISTINCT city, due FROM t",
        lambda t: t.select("city", "due").unique(),
    ),
    (
        "distinct_text",
        lambda t: t.select("email").distinct(),
        "SELECT DISTINCT email FROM t",
        lambda t: t.select("email").unique(),
    ),
    (
        "distinct_on",
        lambda t: t.select("customer", *FEW).order_by("id").distinct(on="customer"),
        "SELECT DISTINCT ON (customer) customer, id, city, km, sent FROM t ORDER BY customer, id",
        lambda t: t.select("customer", *FEW).sort("id").unique("customer", keep="first"),
    ),
    (
        "value_counts",
        lambda t: t.note.value_counts(),
        "SELECT note, count(*) FROM t GROUP BY note",
        lambda t: t.group_by("note").len(),
    ),
    (
        "monthly",
        lambda t: t.group_by("city", m=t.sent.truncate("M")).agg(t.fee.sum(), t.km.mean()),
        "SELECT city, date_trunc('month', sent) AS m, sum(fee), avg(km) FROM t GROUP BY city, m",
        lambda t: t.group_by("city", c("sent").dt.truncate("1mo")).agg(
            pl.sum("fee"), pl.mean("km")
        ),
    ),
    (
        "having",
        lambda t: t.group_by("customer").having(t.count() > 20).agg(t.km.max()),
        "SELECT customer, max(km) FROM t GROUP BY customer HAVING count(*) > 20",
        lambda t: t.group_by("customer").having(pl.len() > 20).agg(pl.max("km")),
    ),
    (
        "union_all",
        lambda t: icefold.union(*halves(t)),
        of_halves("UNION ALL"),
        lambda t: pl.concat(frame_halves(t)),
    ),
    (
        "union",
        lambda t: icefold.union(*halves(t), distinct=True),
        of_halves("UNION DISTINCT"),
        lambda t: pl.concat(frame_halves(t)).unique(),
    ),
    (
        "intersect",
        lambda t: icefold.intersect(*halves(t)),
        of_halves("INTERSECT"),
        lambda t: pl.LazyFrame.join(*frame_halves(t), KEYS, "semi").unique(),
    ),
    (
        "difference",
        lambda t: icefold.difference(*halves(t)),
        of_halves("EXCEPT"),
        lambda t: pl.LazyFrame.join(*frame_halves(t), KEYS, "anti").unique(),
    ),
    lookup("id", "inner", "INNER"),
    lookup("email", "left", "LEFT"),
    lookup("code", "outer", "FULL"),
    lookup("customer", "semi", "SEMI"),
    lookup("sent", "anti", "ANTI"),
    (
        "above_mean",
        lambda t: t.filter(t.km > t.km.mean()).select("id"),
        "SELECT id FROM t WHERE km > (SELECT avg(km) FROM t)",
        lambda t: t.filter(c("km") > c("km").mean()).select("id"),
    ),
    (
        "group_mutate",
        lambda t: t.group_by("city").select("id", x=t.km - t.km.mean()),
        "SELECT id, km - avg(km) OVER (PARTITION BY city) FROM t",
        lambda t: t.select("id", c("km") - c("km").mean().over("city")),
    ),
    (
        "running_total",
        lambda t: t.select("id", x=t.pieces.cumsum(group_by="depot", order_by="id")),
        "SELECT id, sum(pieces) OVER (PARTITION BY depot ORDER BY id) FROM t",
        lambda t: t.select("id", c("pieces").cum_sum().over("depot", order_by="id")),
    ),
    (
        "previous_text",
        lambda t: t.select("id", x=t.code.lag().over(group_by="customer", order_by="id")),
        "SELECT id, lag(code) OVER (PARTITION BY customer ORDER BY id) FROM t",
        lambda t: t.select("id", c("code").shift().over("customer", order_by="id")),
    ),
    (
        "rank",
        lambda t: t.select("id", x=icefold.rank().over(order_by="fee")),
        "SELECT id, rank() OVER (ORDER BY fee) - 1 FROM t",
        lambda t: t.select("id", c("fee").rank("min") - 1),
    ),
    (
        "pivot_longer",
        lambda t: t.select("id", "code", "email").pivot_longer(["code", "email"]),
        "UNPIVOT (SELECT id, code, email FROM t) ON code, email",
        lambda t: t.unpivot(["code", "email"], index="id"),
    ),
    (
        "pivot_wider",
        lambda t: t.select("city", "pieces", "km").pivot_wider(
            names_from="pieces", names=[1, 2, 3], values_from="km", values_agg="max"
        ),
        "PIVOT t ON pieces IN (1, 2, 3) USING max(km) GROUP BY city",
        lambda t: t.pivot("pieces", [1, 2, 3], index="city", values="km", aggregate_function="max"),
    ),
]
NESTED = [
    (
        "unnest",
        lambda t: t.select("id", "scans").unnest("scans"),
        "SELECT id, unnest(scans) FROM t",
        lambda t: t.select("id", "scans").explode("scans", empty_as_null=False),
    ),
    (
        "count_items",
        lambda t: t.tags.unnest().value_counts(),
        "SELECT x, count(*) FROM (SELECT unnest(tags) AS x FROM t) GROUP BY x",
        lambda t: t.select("tags").explode("tags", empty_as_null=False).group_by("tags").len(),
    ),
    (
        "filter_nested",
        lambda t: t.filter(t.pieces > 4).select("scans", "tags", "box"),
        "SELECT scans, tags, box FROM t WHERE pieces > 4",
        lambda t: t.filter(c("pieces") > 4).select("scans", "tags", "box"),
    ),
]

QUERIES = [
    *(Query(name, {"t": flat_parcels}, *how, ordered=True) for name, *how in ORDERED),
    *(Query(name, {"t": flat_parcels}, *how) for name, *how in UNORDERED),
    *(Query(name, {"t": parcels}, *how) for name, *how in NESTED),
]
