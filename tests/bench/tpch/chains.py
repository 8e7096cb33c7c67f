"""The queries as ibis chains. Joins and subqueries keep the SQL's order: planning is left to the
engine. `db` has an attribute for each table."""

from datetime import date

import icefold as ibis
from icefold import _

VOLUME = _.l_extendedprice * (1 - _.l_discount)


def within(column, start, end):
    return (column >= start) & (column < end)


def q01(db):
    return (
        db.lineitem.filter(_.l_shipdate <= date(1998, 9, 2))
        .group_by("l_returnflag", "l_linestatus")
        .agg(
            sum_qty=_.l_quantity.sum(),
            sum_base_price=_.l_extendedprice.sum(),
            sum_disc_price=VOLUME.sum(),
            sum_charge=(VOLUME * (1 + _.l_tax)).sum(),
            avg_qty=_.l_quantity.mean(),
            avg_price=_.l_extendedprice.mean(),
            avg_disc=_.l_discount.mean(),
            count_order=_.count(),
        )
        .order_by("l_returnflag", "l_linestatus")
    )


def q02(db):
    def in_europe(offers):
        return (
            offers.join(db.supplier, [("ps_suppkey", "s_suppkey")])
            .join(db.nation, [("s_nationkey", "n_nationkey")])
            .join(db.region, [("n_regionkey", "r_regionkey")])
            .filter(_.r_name == "EUROPE")
        )

    offers = in_europe(db.part.join(db.partsupp, [("p_partkey", "ps_partkey")]))
    rivals = in_europe(db.partsupp)
    cheapest = rivals.filter(rivals.ps_partkey == offers.p_partkey).ps_supplycost.min()
    return (
        offers.filter(_.p_size == 15, _.p_type.like("%BRASS"), offers.ps_supplycost == cheapest)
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
        .order_by(_.s_acctbal.desc(), "n_name", "s_name", "p_partkey")
        .limit(100)
    )


def q03(db):
    day = date(1995, 3, 15)
    return (
        db.customer.join(db.orders, [("c_custkey", "o_custkey")])
        .join(db.lineitem, [("o_orderkey", "l_orderkey")])
        .filter(_.c_mktsegment == "BUILDING", _.o_orderdate < day, _.l_shipdate > day)
        .group_by("l_orderkey", "o_orderdate", "o_shippriority")
        .agg(revenue=VOLUME.sum())
        .order_by(_.revenue.desc(), "o_orderdate")
        .limit(10)
    )


def q04(db):
    orders, lines = db.orders, db.lineitem
    late = (lines.l_orderkey == orders.o_orderkey) & (lines.l_commitdate < lines.l_receiptdate)
    return (
        orders.filter(within(_.o_orderdate, date(1993, 7, 1), date(1993, 10, 1)), late.any())
        .group_by("o_orderpriority")
        .agg(order_count=_.count())
        .order_by("o_orderpriority")
    )


def q05(db):
    return (
        db.customer.join(db.orders, [("c_custkey", "o_custkey")])
        .join(db.lineitem, [("o_orderkey", "l_orderkey")])
        .join(db.supplier, [("l_suppkey", "s_suppkey"), ("c_nationkey", "s_nationkey")])
        .join(db.nation, [("s_nationkey", "n_nationkey")])
        .join(db.region, [("n_regionkey", "r_regionkey")])
        .filter(_.r_name == "ASIA", within(_.o_orderdate, date(1994, 1, 1), date(1995, 1, 1)))
        .group_by("n_name")
        .agg(revenue=VOLUME.sum())
        .order_by(_.revenue.desc())
    )


def q06(db):
    return db.lineitem.filter(
        within(_.l_shipdate, date(1994, 1, 1), date(1995, 1, 1)),
        _.l_discount.between(0.05, 0.07),
        _.l_quantity < 24,
    ).agg(revenue=(_.l_extendedprice * _.l_discount).sum())


def q07(db):
    sellers = db.nation.select(supp_key=_.n_nationkey, supp_nation=_.n_name)
    buyers = db.nation.select(cust_key=_.n_nationkey, cust_nation=_.n_name)
    return (
        db.supplier.join(db.lineitem, [("s_suppkey", "l_suppkey")])
        .join(db.orders, [("l_orderkey", "o_orderkey")])
        .join(db.customer, [("o_custkey", "c_custkey")])
        .join(sellers, [("s_nationkey", "supp_key")])
        .join(buyers, [("c_nationkey", "cust_key")])
        .filter(
            ((_.supp_nation == "FRANCE") & (_.cust_nation == "GERMANY"))
            | ((_.supp_nation == "GERMANY") & (_.cust_nation == "FRANCE")),
            _.l_shipdate.between(date(1995, 1, 1), date(1996, 12, 31)),
        )
        .group_by("supp_nation", "cust_nation", l_year=_.l_shipdate.year())
        .agg(revenue=VOLUME.sum())
        .order_by("supp_nation", "cust_nation", "l_year")
    )


def q08(db):
    sellers = db.nation.select(supp_key=_.n_nationkey, nation=_.n_name)
    return (
        db.part.join(db.lineitem, [("p_partkey", "l_partkey")])
        .join(db.supplier, [("l_suppkey", "s_suppkey")])
        .join(db.orders, [("l_orderkey", "o_orderkey")])
        .join(db.customer, [("o_custkey", "c_custkey")])
        .join(db.nation, [("c_nationkey", "n_nationkey")])
        .join(db.region, [("n_regionkey", "r_regionkey")])
        .join(sellers, [("s_nationkey", "supp_key")])
        .filter(
            _.r_name == "AMERICA",
            _.o_orderdate.between(date(1995, 1, 1), date(1996, 12, 31)),
            _.p_type == "ECONOMY ANODIZED STEEL",
        )
        .group_by(o_year=_.o_orderdate.year())
        .agg(mkt_share=(_.nation == "BRAZIL").ifelse(VOLUME, 0).sum() / VOLUME.sum())
        .order_by("o_year")
    )


def q09(db):
    return (
        db.lineitem.join(db.supplier, [("l_suppkey", "s_suppkey")])
        .join(db.partsupp, [("l_suppkey", "ps_suppkey"), ("l_partkey", "ps_partkey")])
        .join(db.part, [("l_partkey", "p_partkey")])
        .join(db.orders, [("l_orderkey", "o_orderkey")])
        .join(db.nation, [("s_nationkey", "n_nationkey")])
        .filter(_.p_name.like("%green%"))
        .group_by(nation=_.n_name, o_year=_.o_orderdate.year())
        .agg(sum_profit=(VOLUME - _.ps_supplycost * _.l_quantity).sum())
        .order_by("nation", _.o_year.desc())
    )


def q10(db):
    return (
        db.customer.join(db.orders, [("c_custkey", "o_custkey")])
        .join(db.lineitem, [("o_orderkey", "l_orderkey")])
        .join(db.nation, [("c_nationkey", "n_nationkey")])
        .filter(within(_.o_orderdate, date(1993, 10, 1), date(1994, 1, 1)), _.l_returnflag == "R")
        .group_by("c_custkey", "c_name", "c_acctbal", "c_phone", "n_name", "c_address", "c_comment")
        .agg(revenue=VOLUME.sum())
        .order_by(_.revenue.desc())
        .limit(20)
    )


def q11(db):
    stock = (
        db.partsupp.join(db.supplier, [("ps_suppkey", "s_suppkey")])
        .join(db.nation, [("s_nationkey", "n_nationkey")])
        .filter(_.n_name == "GERMANY")
        .mutate(worth=_.ps_supplycost * _.ps_availqty)
    )
    return (
        stock.group_by("ps_partkey")
        .agg(value=_.worth.sum())
        .filter(_.value > stock.worth.sum().as_scalar() * 0.0001)
        .order_by(_.value.desc(), "ps_partkey")
    )


def q12(db):
    urgent = _.o_orderpriority.isin(["1-URGENT", "2-HIGH"])
    return (
        db.orders.join(db.lineitem, [("o_orderkey", "l_orderkey")])
        .filter(
            _.l_shipmode.isin(["MAIL", "SHIP"]),
            _.l_commitdate < _.l_receiptdate,
            _.l_shipdate < _.l_commitdate,
            within(_.l_receiptdate, date(1994, 1, 1), date(1995, 1, 1)),
        )
        .group_by("l_shipmode")
        .agg(high_line_count=urgent.ifelse(1, 0).sum(), low_line_count=urgent.ifelse(0, 1).sum())
        .order_by("l_shipmode")
    )


def q13(db):
    customer, orders = db.customer, db.orders
    usual = ~orders.o_comment.like("%special%requests%")
    return (
        customer.left_join(orders, [customer.c_custkey == orders.o_custkey, usual])
        .group_by("c_custkey")
        .agg(c_count=_.o_orderkey.count())
        .group_by("c_count")
        .agg(custdist=_.count())
        .order_by(_.custdist.desc(), _.c_count.desc())
    )


def q14(db):
    return (
        db.lineitem.join(db.part, [("l_partkey", "p_partkey")])
        .filter(within(_.l_shipdate, date(1995, 9, 1), date(1995, 10, 1)))
        .agg(promo_revenue=100 * _.p_type.like("PROMO%").ifelse(VOLUME, 0).sum() / VOLUME.sum())
    )


def q15(db):
    revenue = (
        db.lineitem.filter(within(_.l_shipdate, date(1996, 1, 1), date(1996, 4, 1)))
        .group_by("l_suppkey")
        .agg(total_revenue=VOLUME.sum())
    )
    return (
        db.supplier.join(revenue, [("s_suppkey", "l_suppkey")])
        .filter(_.total_revenue == revenue.total_revenue.max().as_scalar())
        .select("s_suppkey", "s_name", "s_address", "s_phone", "total_revenue")
        .order_by("s_suppkey")
    )


def q16(db):
    shunned = db.supplier.filter(_.s_comment.like("%Customer%Complaints%"))
    return (
        db.partsupp.join(db.part, [("ps_partkey", "p_partkey")])
        .filter(
            _.p_brand != "Brand#45",
            ~_.p_type.like("MEDIUM POLISHED%"),
            _.p_size.isin([49, 14, 23, 45, 19, 3, 36, 9]),
            _.ps_suppkey.notin(shunned.s_suppkey),
        )
        .group_by("p_brand", "p_type", "p_size")
        .agg(supplier_cnt=_.ps_suppkey.nunique())
        .order_by(_.supplier_cnt.desc(), "p_brand", "p_type", "p_size")
    )


def q17(db):
    lines = db.lineitem.join(db.part, [("l_partkey", "p_partkey")])
    others = db.lineitem.view()
    usual = others.filter(others.l_partkey == lines.p_partkey).l_quantity.mean()
    return lines.filter(
        _.p_brand == "Brand#23", _.p_container == "MED BOX", lines.l_quantity < 0.2 * usual
    ).agg(avg_yearly=_.l_extendedprice.sum() / 7.0)


def q18(db):
    large = db.lineitem.group_by("l_orderkey").agg(total=_.l_quantity.sum()).filter(_.total > 300)
    return (
        db.customer.join(db.orders, [("c_custkey", "o_custkey")])
        .join(db.lineitem, [("o_orderkey", "l_orderkey")])
        .filter(_.o_orderkey.isin(large.l_orderkey))
        .group_by("c_name", "c_custkey", "o_orderkey", "o_orderdate", "o_totalprice")
        .agg(sum_qty=_.l_quantity.sum())
        .order_by(_.o_totalprice.desc(), "o_orderdate")
        .limit(100)
    )


def q19(db):
    def kind(brand, containers, least, largest):
        return (
            (_.p_brand == brand)
            & _.p_container.isin(containers)
            & _.l_quantity.between(least, least + 10)
            & _.p_size.between(1, largest)
            & _.l_shipmode.isin(["AIR", "AIR REG"])
            & (_.l_shipinstruct == "DELIVER IN PERSON")
        )

    return (
        db.lineitem.join(db.part, [("l_partkey", "p_partkey")])
        .filter(
            kind("Brand#12", ["SM CASE", "SM BOX", "SM PACK", "SM PKG"], 1, 5)
            | kind("Brand#23", ["MED BAG", "MED BOX", "MED PKG", "MED PACK"], 10, 10)
            | kind("Brand#34", ["LG CASE", "LG BOX", "LG PACK", "LG PKG"], 20, 15)
        )
        .agg(revenue=VOLUME.sum())
    )


def q20(db):
    stock, lines = db.partsupp, db.lineitem
    shipped = lines.filter(
        lines.l_partkey == stock.ps_partkey,
        lines.l_suppkey == stock.ps_suppkey,
        within(_.l_shipdate, date(1994, 1, 1), date(1995, 1, 1)),
    ).l_quantity.sum()
    forest = db.part.filter(_.p_name.like("forest%"))
    excess = stock.filter(_.ps_partkey.isin(forest.p_partkey), stock.ps_availqty > 0.5 * shipped)
    return (
        db.supplier.join(db.nation, [("s_nationkey", "n_nationkey")])
        .filter(_.s_suppkey.isin(excess.ps_suppkey), _.n_name == "CANADA")
        .select("s_name", "s_address")
        .order_by("s_name")
    )


def q21(db):
    waiting = (
        db.supplier.join(db.lineitem, [("s_suppkey", "l_suppkey")])
        .join(db.orders, [("l_orderkey", "o_orderkey")])
        .join(db.nation, [("s_nationkey", "n_nationkey")])
    )
    second, third = db.lineitem.view(), db.lineitem.view()

    def by_another(lines):
        return (lines.l_orderkey == waiting.l_orderkey) & (lines.l_suppkey != waiting.l_suppkey)

    return (
        waiting.filter(
            _.o_orderstatus == "F",
            _.l_receiptdate > _.l_commitdate,
            by_another(second).any(),
            ~(by_another(third) & (third.l_receiptdate > third.l_commitdate)).any(),
            _.n_name == "SAUDI ARABIA",
        )
        .group_by("s_name")
        .agg(numwait=_.count())
        .order_by(ibis.desc("numwait"), "s_name")
        .limit(100)
    )


def q22(db):
    code = _.c_phone.substr(0, 2)
    chosen = db.customer.filter(code.isin(["13", "31", "23", "29", "30", "18", "17"]))
    usual = chosen.filter(_.c_acctbal > 0).c_acctbal.mean().as_scalar()
    return (
        chosen.filter(_.c_acctbal > usual, ~(db.orders.o_custkey == chosen.c_custkey).any())
        .group_by(cntrycode=code)
        .agg(numcust=_.count(), totacctbal=_.c_acctbal.sum())
        .order_by("cntrycode")
    )
