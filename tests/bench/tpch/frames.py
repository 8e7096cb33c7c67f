"""The queries for Polars, with joins ordered and subqueries unnested by hand, as its users do."""

from datetime import date
from decimal import Decimal

import polars as pl
from polars import col

# Polars rounds a product of decimals to its operands' scale, so floats give the closer answer.
PRICE, DISCOUNT = col("l_extendedprice").cast(pl.Float64), col("l_discount").cast(pl.Float64)
VOLUME = PRICE * (1 - DISCOUNT)


def on(left, right):
    return {"left_on": left, "right_on": right}


def within(name, start, end):
    return col(name).is_between(start, end, closed="left")


def nations_of(db, region):
    return db.region.filter(r_name=region).join(db.nation, **on("r_regionkey", "n_regionkey"))


def suppliers_of(db, nation):
    return db.supplier.join(db.nation.filter(n_name=nation), **on("s_nationkey", "n_nationkey"))


def q01(db):
    return (
        db.lineitem.filter(col("l_shipdate") <= date(1998, 9, 2))
        .group_by("l_returnflag", "l_linestatus")
        .agg(
            sum_qty=pl.sum("l_quantity"),
            sum_base_price=pl.sum("l_extendedprice"),
            sum_disc_price=VOLUME.sum(),
            sum_charge=(VOLUME * (1 + col("l_tax").cast(pl.Float64))).sum(),
            avg_qty=pl.mean("l_quantity"),
            avg_price=PRICE.mean(),
            avg_disc=DISCOUNT.mean(),
            count_order=pl.len(),
        )
        .sort("l_returnflag", "l_linestatus")
    )


def q02(db):
    return (
        db.part.filter(col("p_size") == 15, col("p_type").str.ends_with("BRASS"))
        .join(db.partsupp, **on("p_partkey", "ps_partkey"))
        .join(db.supplier, **on("ps_suppkey", "s_suppkey"))
        .join(nations_of(db, "EUROPE"), **on("s_nationkey", "n_nationkey"))
        .filter(col("ps_supplycost") == pl.min("ps_supplycost").over("p_partkey"))
        .select(
            "s_acctbal",
            "s_name",
            "n_name",
            "p_partkey",
            "p_mfgr",
            "s_address",
            "s_phone",
            "s_comment",
        )
        .sort("s_acctbal", "n_name", "s_name", "p_partkey", descending=[True, False, False, False])
        .head(100)
    )


def q03(db):
    day = date(1995, 3, 15)
    return (
        db.customer.filter(c_mktsegment="BUILDING")
        .join(db.orders, **on("c_custkey", "o_custkey"))
        .join(db.lineitem, **on("o_orderkey", "l_orderkey"))
        .filter(col("o_orderdate") < day, col("l_shipdate") > day)
        .group_by("o_orderkey", "o_orderdate", "o_shippriority")
        .agg(revenue=VOLUME.sum())
        .sort("revenue", "o_orderdate", descending=[True, False])
        .head(10)
    )


def q04(db):
    late = db.lineitem.filter(col("l_commitdate") < col("l_receiptdate"))
    return (
        db.orders.filter(within("o_orderdate", date(1993, 7, 1), date(1993, 10, 1)))
        .join(late, how="semi", **on("o_orderkey", "l_orderkey"))
        .group_by("o_orderpriority")
        .len()
        .sort("o_orderpriority")
    )


def q05(db):
    return (
        nations_of(db, "ASIA")
        .join(db.customer, **on("n_nationkey", "c_nationkey"))
        .join(db.orders, **on("c_custkey", "o_custkey"))
        .join(db.lineitem, **on("o_orderkey", "l_orderkey"))
        .join(db.supplier, **on(["l_suppkey", "n_nationkey"], ["s_suppkey", "s_nationkey"]))
        .filter(within("o_orderdate", date(1994, 1, 1), date(1995, 1, 1)))
        .group_by("n_name")
        .agg(revenue=VOLUME.sum())
        .sort("revenue", descending=True)
    )


def q06(db):
    return db.lineitem.filter(
        within("l_shipdate", date(1994, 1, 1), date(1995, 1, 1)),
        col("l_discount").is_between(Decimal("0.05"), Decimal("0.07")),
        col("l_quantity") < 24,
    ).select((PRICE * DISCOUNT).sum())


def q07(db):
    pair = db.nation.filter(col("n_name").is_in(["FRANCE", "GERMANY"]))
    sellers = db.supplier.join(pair, **on("s_nationkey", "n_nationkey"))
    buyers = db.customer.join(pair, **on("c_nationkey", "n_nationkey"))
    return (
        db.lineitem.filter(col("l_shipdate").is_between(date(1995, 1, 1), date(1996, 12, 31)))
        .join(sellers, **on("l_suppkey", "s_suppkey"))
        .join(
            db.orders.join(buyers, **on("o_custkey", "c_custkey")), **on("l_orderkey", "o_orderkey")
        )
        .filter(col("n_name") != col("n_name_right"))
        .group_by("n_name", "n_name_right", l_year=col("l_shipdate").dt.year())
        .agg(revenue=VOLUME.sum())
        .sort("n_name", "n_name_right", "l_year")
    )


def q08(db):
    return (
        db.part.filter(p_type="ECONOMY ANODIZED STEEL")
        .join(db.lineitem, **on("p_partkey", "l_partkey"))
        .join(db.orders, **on("l_orderkey", "o_orderkey"))
        .filter(col("o_orderdate").is_between(date(1995, 1, 1), date(1996, 12, 31)))
        .join(db.customer, **on("o_custkey", "c_custkey"))
        .join(nations_of(db, "AMERICA").select("n_nationkey"), **on("c_nationkey", "n_nationkey"))
        .join(db.supplier, **on("l_suppkey", "s_suppkey"))
        .join(db.nation, **on("s_nationkey", "n_nationkey"))
        .group_by(o_year=col("o_orderdate").dt.year())
        .agg(mkt_share=(VOLUME * (col("n_name") == "BRAZIL")).sum() / VOLUME.sum())
        .sort("o_year")
    )


def q09(db):
    cost = col("ps_supplycost").cast(pl.Float64) * col("l_quantity").cast(pl.Float64)
    return (
        db.part.filter(col("p_name").str.contains("green"))
        .join(db.partsupp, **on("p_partkey", "ps_partkey"))
        .join(db.supplier, **on("ps_suppkey", "s_suppkey"))
        .join(db.lineitem, **on(["p_partkey", "ps_suppkey"], ["l_partkey", "l_suppkey"]))
        .join(db.orders, **on("l_orderkey", "o_orderkey"))
        .join(db.nation, **on("s_nationkey", "n_nationkey"))
        .group_by("n_name", o_year=col("o_orderdate").dt.year())
        .agg(sum_profit=(VOLUME - cost).sum())
        .sort("n_name", "o_year", descending=[False, True])
    )


def q10(db):
    return (
        db.customer.join(db.orders, **on("c_custkey", "o_custkey"))
        .join(db.lineitem, **on("o_orderkey", "l_orderkey"))
        .join(db.nation, **on("c_nationkey", "n_nationkey"))
        .filter(within("o_orderdate", date(1993, 10, 1), date(1994, 1, 1)), l_returnflag="R")
        .group_by("c_custkey", "c_name", "c_acctbal", "c_phone", "n_name", "c_address", "c_comment")
        .agg(revenue=VOLUME.sum())
        .sort("revenue", descending=True)
        .head(20)
    )


def q11(db):
    return (
        db.partsupp.join(suppliers_of(db, "GERMANY"), **on("ps_suppkey", "s_suppkey"))
        .group_by("ps_partkey")
        .agg(value=(col("ps_supplycost") * col("ps_availqty")).sum())
        .filter(col("value") * 10_000 > pl.sum("value"))
        .sort("value", "ps_partkey", descending=[True, False])
    )


def q12(db):
    urgent = col("o_orderpriority").is_in(["1-URGENT", "2-HIGH"])
    return (
        db.orders.join(db.lineitem, **on("o_orderkey", "l_orderkey"))
        .filter(
            col("l_shipmode").is_in(["MAIL", "SHIP"]),
            col("l_commitdate") < col("l_receiptdate"),
            col("l_shipdate") < col("l_commitdate"),
            within("l_receiptdate", date(1994, 1, 1), date(1995, 1, 1)),
        )
        .group_by("l_shipmode")
        .agg(high_line_count=urgent.sum(), low_line_count=(~urgent).sum())
        .sort("l_shipmode")
    )


def q13(db):
    usual = db.orders.filter(~col("o_comment").str.contains("special.*requests"))
    return (
        db.customer.join(usual, how="left", **on("c_custkey", "o_custkey"))
        .group_by("c_custkey")
        .agg(c_count=pl.count("o_orderkey"))
        .group_by("c_count")
        .len()
        .sort("len", "c_count", descending=True)
    )


def q14(db):
    return (
        db.lineitem.filter(within("l_shipdate", date(1995, 9, 1), date(1995, 10, 1)))
        .join(db.part, **on("l_partkey", "p_partkey"))
        .select(100 * (VOLUME * col("p_type").str.starts_with("PROMO")).sum() / VOLUME.sum())
    )


def q15(db):
    best = (
        db.lineitem.filter(within("l_shipdate", date(1996, 1, 1), date(1996, 4, 1)))
        .group_by("l_suppkey")
        .agg(total=VOLUME.sum())
        .filter(col("total") == pl.max("total"))
    )
    return (
        db.supplier.join(best, **on("s_suppkey", "l_suppkey"))
        .select("s_suppkey", "s_name", "s_address", "s_phone", "total")
        .sort("s_suppkey")
    )


def q16(db):
    shunned = db.supplier.filter(col("s_comment").str.contains("Customer.*Complaints"))
    return (
        db.part.filter(
            col("p_brand") != "Brand#45",
            ~col("p_type").str.starts_with("MEDIUM POLISHED"),
            col("p_size").is_in([49, 14, 23, 45, 19, 3, 36, 9]),
        )
        .join(db.partsupp, **on("p_partkey", "ps_partkey"))
        .join(shunned, how="anti", **on("ps_suppkey", "s_suppkey"))
        .group_by("p_brand", "p_type", "p_size")
        .agg(suppliers=pl.n_unique("ps_suppkey"))
        .sort("suppliers", "p_brand", "p_type", "p_size", descending=[True, False, False, False])
    )


def q17(db):
    return (
        db.part.filter(p_brand="Brand#23", p_container="MED BOX")
        .join(db.lineitem, **on("p_partkey", "l_partkey"))
        .filter(col("l_quantity") < 0.2 * pl.mean("l_quantity").over("p_partkey"))
        .select(PRICE.sum() / 7)
    )


def q18(db):
    large = (
        db.lineitem.group_by("l_orderkey").agg(pl.sum("l_quantity")).filter(col("l_quantity") > 300)
    )
    return (
        db.orders.join(large, how="semi", **on("o_orderkey", "l_orderkey"))
        .join(db.lineitem, **on("o_orderkey", "l_orderkey"))
        .join(db.customer, **on("o_custkey", "c_custkey"))
        .group_by("c_name", "o_custkey", "o_orderkey", "o_orderdate", "o_totalprice")
        .agg(pl.sum("l_quantity"))
        .sort("o_totalprice", "o_orderdate", descending=[True, False])
        .head(100)
    )


def q19(db):
    def kind(brand, containers, least, largest):
        return (
            (col("p_brand") == brand)
            & col("p_container").is_in(containers)
            & col("l_quantity").is_between(least, least + 10)
            & col("p_size").is_between(1, largest)
        )

    return (
        db.part.join(db.lineitem, **on("p_partkey", "l_partkey"))
        .filter(
            col("l_shipmode").is_in(["AIR", "AIR REG"]),
            col("l_shipinstruct") == "DELIVER IN PERSON",
            kind("Brand#12", ["SM CASE", "SM BOX", "SM PACK", "SM PKG"], 1, 5)
            | kind("Brand#23", ["MED BAG", "MED BOX", "MED PKG", "MED PACK"], 10, 10)
            | kind("Brand#34", ["LG CASE", "LG BOX", "LG PACK", "LG PKG"], 20, 15),
        )
        .select(VOLUME.sum())
    )


def q20(db):
    forest = db.part.filter(col("p_name").str.starts_with("forest"))
    shipped = (
        db.lineitem.filter(within("l_shipdate", date(1994, 1, 1), date(1995, 1, 1)))
        .group_by("l_partkey", "l_suppkey")
        .agg(pl.sum("l_quantity"))
    )
    excess = (
        db.partsupp.join(forest, how="semi", **on("ps_partkey", "p_partkey"))
        .join(shipped, **on(["ps_partkey", "ps_suppkey"], ["l_partkey", "l_suppkey"]))
        .filter(col("ps_availqty") * 2 > col("l_quantity"))
    )
    return (
        suppliers_of(db, "CANADA")
        .join(excess, how="semi", **on("s_suppkey", "ps_suppkey"))
        .select("s_name", "s_address")
        .sort("s_name")
    )


def q21(db):
    is_late = col("l_receiptdate") > col("l_commitdate")
    waiting = (
        db.lineitem.filter(is_late)
        .join(suppliers_of(db, "SAUDI ARABIA"), **on("l_suppkey", "s_suppkey"))
        .join(db.orders.filter(o_orderstatus="F"), how="semi", **on("l_orderkey", "o_orderkey"))
        .select("l_orderkey", "s_name", own="l_suppkey")
        .with_row_index()
    )
    return (
        waiting.join(db.lineitem, on="l_orderkey")
        .filter(col("l_suppkey") != col("own"))
        .group_by("index", "s_name")
        .agg(shared=is_late.any())
        .filter(~col("shared"))
        .group_by("s_name")
        .len()
        .sort("len", "s_name", descending=[True, False])
        .head(100)
    )


def q22(db):
    balance = col("c_acctbal")
    return (
        db.customer.with_columns(code=col("c_phone").str.slice(0, 2))
        .filter(col("code").is_in(["13", "31", "23", "29", "30", "18", "17"]))
        .filter(balance > balance.filter(balance > 0).mean())
        .join(db.orders, how="anti", **on("c_custkey", "o_custkey"))
        .group_by("code")
        .agg(pl.len(), balance.sum())
        .sort("code")
    )
