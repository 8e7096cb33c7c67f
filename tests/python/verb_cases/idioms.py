"""The many ways in which notebooks spell things. Cases have the form of those in queries.py."""

import datetime
import decimal
import re


def q_idiom_lambdas_as_arguments(ibis, t):
    return (
        t.orders.filter(lambda o: o.amount > 20)
        .mutate(net=lambda o: o.amount * 2)
        .group_by(lambda o: o.status)
        .agg(top=lambda o: o.net.max(where=lambda o: o.is_gift))
    )


def q_idiom_items_and_slices_ordered(ibis, t):
    rows = t.orders.order_by("order_id")["order_id", "status", "amount"][10:40]
    return rows[5:].mutate(first=rows[0])[["first", "amount"]]


def q_idiom_lists_and_dicts_of_columns(ibis, t):
    _ = ibis._
    return (
        t.orders.select(["order_id", _.amount])
        .mutate({"a": _.amount + 1})
        .mutate([(_.a * 2).name("b")])
    )


def q_idiom_columns_of_an_earlier_table(ibis, t):
    o = t.orders
    return (
        o.filter(o.amount > 50)
        .mutate(net=o.amount * 0.8)
        .group_by(o.status)
        .agg(o.amount.max().name("top"))
    )


def q_idiom_aggregate_by_and_having(ibis, t):
    o = t.orders
    return o.aggregate([o.amount.max().name("top")], by="customer_id", having=o.count() > 9)


def q_idiom_aggregate_of_a_grouped_column(ibis, t):
    return t.orders.group_by("status").amount.mean()


def q_idiom_reflected_operators(ibis, t):
    _ = ibis._
    return t.products.select(
        a=1 - _.price,
        b=100 / _.price,
        c=2 ** _.price.sign(),
        d="#" + _.sku,
        e=True & _.discontinued,
        f=_.price < 10,
    )


def q_idiom_comparing_with_none(ibis, t):
    _ = ibis._
    return t.orders.select("order_id", a=_.coupon == None, b=_.coupon != None)  # noqa: E711


def q_idiom_python_literals(ibis, t):
    _ = ibis._
    return t.orders.select(
        "order_id",
        late=_.ordered_at > datetime.datetime(2023, 6, 1, 12, 30),
        due=_.ordered_at
        + ibis.interval(datetime.timedelta(days=1, hours=12))
        + datetime.timedelta(hours=2),
        day=datetime.date(2024, 2, 29),
        price=ibis.literal(decimal.Decimal("1.25"), type="decimal(9, 2)"),
        nothing=ibis.null("string"),
        small=ibis.literal(3, type="float64"),
        items=ibis.literal([1, 2, 3]),
        pi=ibis.pi,
        chosen=_.status.isin({"paid", "lost"}),
    )


def q_idiom_casts_to_python_types(ibis, t):
    _ = ibis._
    return t.orders.select(
        a=_.order_id.cast(str),
        b=_.order_id.cast(float),
        c=_.is_gift.cast(int),
        d=_.order_id.cast(_.amount.type()),
    )


def q_idiom_and_or_of_many(ibis, t):
    _ = ibis._
    tests = [_.amount > 10, _.channel == "web", _.is_gift]
    return t.orders.select(
        "order_id",
        every=ibis.and_(*tests),
        some=ibis.or_(*tests),
        pick=ibis.ifelse(tests[0], _.status, None),
    )


def q_idiom_substitute_null(ibis, t):
    _ = ibis._
    return t.orders.select(
        "order_id",
        a=_.country.substitute({None: "?", "US": "us"}),
        b=_.status.substitute("paid", "yes", else_="no"),
    )


def q_idiom_rename_forms(ibis, t):
    return (
        t.products.rename(str.upper, id="product_id")
        .rename("p_{name}")
        .rename(lambda c: c[2:] if "E" in c else None)
        .rename("snake_case")
        .rename("ALL_CAPS")
    )


def q_idiom_relocate_and_rename(ibis, t):
    return t.products.relocate(cost="price", before="name").relocate(
        t.s.of_type("string"), after="stock"
    )


def q_idiom_fill_every_column(ibis, t):
    return t.products.select(t.s.numeric()).fill_null(0)


def q_idiom_selectors_by_place(ibis, t):
    s = t.s
    return t.orders.select(s.index[1:3] | s.index[-1] | s.index["amount":"discount"] | s.first())


def q_idiom_selectors_by_function(ibis, t):
    s = t.s
    return t.orders.select(
        s.where(lambda c: c.type().is_temporal()),
        s.contains(("o", "_id"), how=all),
        s.matches(re.compile("^STAT", re.IGNORECASE)),
        s.none(),
    )


def q_idiom_selectors_as_keys_ordered(ibis, t):
    _, s = ibis._, t.s
    keys = s.cols("status", "channel")
    return (
        t.orders.group_by(keys)
        .agg(s.across(s.of_type("floating"), _.max(), names="top_{col}"))
        .order_by(s.across(keys, _.desc()))
    )


def q_idiom_across_with_names_and_types(ibis, t):
    s = t.s
    return t.products.select(
        s.across(
            s.numeric(),
            lambda c: c.fill_null(0 if c.type().is_integer() else 0.5),
            names=lambda col, _: col.upper(),
        ),
        s.across(s.of_type("string"), lambda c: c.length().name(c.get_name() + "_n")),
    )


def q_idiom_across_in_groups(ibis, t):
    _, s = ibis._, t.s
    return t.products.group_by("category").mutate(
        s.across("price", {"gap": _ - _.min(), "big": _.count(where=_ > 50)})
    )


def q_idiom_pivot_longer_with_transforms(ibis, t):
    _ = ibis._
    wide = t.products.select("product_id", wk1="stock", wk12="weight_g")
    return wide.pivot_longer(
        t.s.startswith("wk"),
        names_to="week",
        names_pattern=r"wk(\d+)",
        names_transform=int,
        values_transform=_.cast("float64") / 2,
    )


def q_idiom_pivot_wider_of_several(ibis, t):
    _ = ibis._
    rows = t.orders.drop_null(["status", "channel"])
    return rows.pivot_wider(
        id_cols="country",
        names_from=["status", "channel"],
        values_from=["amount", "shipping_cents"],
        values_agg=_.max() - _.min(),
        names_sort=True,
        names_prefix="by",
    )


def q_idiom_pivot_wider_counts(ibis, t):
    return t.orders.pivot_wider(
        id_cols="customer_id",
        names_from="status",
        values_from="order_id",
        values_agg="count",
        names_sort=True,
    )


def q_idiom_describe_mixed(ibis, t):
    return (
        t.orders.select("status", "amount", "is_gift", "ship_date")
        .filter(ibis._.status == "paid")
        .describe(quantile=[0.9, 0.125])
    )


def q_idiom_counts_of_an_expression(ibis, t):
    return t.orders.status.upper().name("state").value_counts(name="n")


def q_idiom_column_as_table(ibis, t):
    return (t.products.price * 2).name("twice").as_table()


def q_idiom_reduction_as_table(ibis, t):
    return (t.products.price.max() - t.products.price.min()).name("span").as_table()


def q_idiom_table_as_scalar(ibis, t):
    _ = ibis._
    return t.products.filter(_.price == t.products.agg(top=_.price.max()).as_scalar())


def q_idiom_isin_a_derived_table(ibis, t):
    _ = ibis._
    return t.orders.filter(_.customer_id.isin(_.filter(ibis._.amount > 200).customer_id))


def q_idiom_join_then_select_whole_table(ibis, t):
    o, c = t.orders, t.customers
    return o.join(c, o.customer_id == c.customer_id).select(o, c.segment)


def q_idiom_join_on_deferred_pairs(ibis, t):
    _ = ibis._
    return t.items.join(t.products, [(_.product_id + 1, _.product_id)]).select("order_id", "sku")


def q_idiom_join_a_table_to_itself(ibis, t):
    p = t.products
    return p.join(p, "category").select("product_id", "product_id_right")


def q_idiom_window_builders(ibis, t):
    _ = ibis._
    by = {"group_by": "status", "order_by": "order_id"}
    x = _.shipping_cents
    return t.orders.select(
        "order_id",
        a=x.sum().over(ibis.trailing_window(2, **by)),
        b=x.sum().over(ibis.rows_window(preceding=(3, 1), **by)),
        c=x.sum().over(ibis.window(following=(1, 2), **by)),
        d=x.sum().over(
            ibis.window().group_by("status").order_by(ibis.desc("order_id")).rows(-1, 1)
        ),
        e=x.sum().over(ibis.trailing_range_window(ibis.interval(days=3), "ordered_at")),
        f=(x - x.mean()).over(group_by=_.status),
    )


def q_idiom_ranks_in_groups(ibis, t):
    _ = ibis._
    return t.products.group_by("category").mutate(rank=_.price.rank(), dense=_.stock.dense_rank())


def q_idiom_buckets(ibis, t):
    _ = ibis._
    return t.products.select(
        "product_id",
        bucket=_.price.bucket([0, 10, 50], include_over=True),
        bin=_.price.histogram(nbins=7),
    )


def q_idiom_struct_fields_named_like_methods(ibis, t):
    _ = ibis._
    o = t.orders
    packed = o.select(
        sale=ibis.struct({"year": o.order_id, "path": ibis.struct({"length": o.status})})
    )
    return packed.select(_.sale.year, loud=_.sale.path.length.upper())


def q_idiom_lift_a_struct(ibis, t):
    p = t.products
    return p.select(both=ibis.struct({"a": p.sku, "b": p.price})).both.lift()


def q_idiom_lambdas_with_an_index(ibis, t):
    _ = ibis._
    c = t.customers
    tags = c.tags.split("|")
    return c.select(
        "customer_id", a=tags.map(lambda x, i: x.length() + i), b=tags.filter(_ != "vip")
    )


def q_idiom_memtables(ibis, t):
    rows = ibis.memtable([("paid", 1), ("lost", 2)], columns=["status", "code"])
    dicts = ibis.memtable([{"code": 1, "on": datetime.date(2024, 1, 1), "tags": ["a", "b"]}])
    return rows.join(dicts, "code").join(t.orders.select("order_id", "status"), "status")


def q_idiom_window_beside_other_predicates(ibis, t):
    _ = ibis._
    place = ibis.row_number().over(group_by="status", order_by="order_id")
    return t.orders.filter(place < 5, _.is_gift & (_.amount > _.amount.mean()))


def q_idiom_argmax_of_a_null_key(ibis, t):
    _ = ibis._
    return t.orders.group_by("order_id").agg(top=_.status.argmax(_.discount))


def q_idiom_quantiles_of_no_values(ibis, t):
    _ = ibis._
    return t.orders.group_by("customer_id").agg(q=_.discount.quantile([0.25, 0.5]))
