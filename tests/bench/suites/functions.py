"""Scalar functions of every family and type, in memory. Each query materialises one column."""

import polars as pl
from datasets import parcels
from harness import Query

import icefold

c = pl.col


def column(name, ours, sql, polars):
    return Query(
        name,
        {"t": parcels},
        lambda t: t.select(x=ours(t)),
        f"SELECT {sql} FROM t",
        polars and (lambda t: t.select(x=polars())),
        ordered=True,
    )


NUMBERS = [
    (
        "narrow_integers",
        lambda t: t.depot * t.pieces + 1,
        "depot * pieces + 1",
        lambda: c("depot") * c("pieces") + 1,
    ),
    ("modulo", lambda t: t.id % 1000, "id % 1000", lambda: c("id") % 1000),
    (
        "bits",
        lambda t: (t.id >> 3) & t.customer,
        "(id >> 3) & customer",
        lambda: (c("id") // 8) & c("customer"),
    ),
    (
        "float32",
        lambda t: t.weight * t.weight,
        "weight * weight",
        lambda: c("weight") * c("weight"),
    ),
    ("divide", lambda t: t.km / t.pieces, "km / pieces", lambda: c("km") / c("pieces")),
    ("power", lambda t: t.km**1.5, "pow(km, 1.5)", lambda: c("km") ** 1.5),
    ("square", lambda t: t.km**2, "pow(km, 2)", lambda: c("km") ** 2),
    ("log10", lambda t: t.km.log10(), "log10(km)", lambda: c("km").log10()),
    ("sine", lambda t: t.km.sin(), "sin(km)", lambda: c("km").sin()),
    ("round", lambda t: t.km.round(1), "round(km, 1)", lambda: c("km").round(1)),
    (
        "clip",
        lambda t: t.customer.clip(10, 5000),
        "least(greatest(customer, 10), 5000)",
        lambda: c("customer").clip(10, 5000),
    ),
    ("decimal_product", lambda t: t.fee * t.pieces, "fee * pieces", lambda: c("fee") * c("pieces")),
    (
        "decimal_to_float",
        lambda t: t.fee.cast("float64"),
        "fee::DOUBLE",
        lambda: c("fee").cast(pl.Float64),
    ),
    (
        "integer_to_text",
        lambda t: t.id.cast("string"),
        "id::VARCHAR",
        lambda: c("id").cast(pl.String),
    ),
    (
        "decimal_to_text",
        lambda t: t.fee.cast("string"),
        "fee::VARCHAR",
        lambda: c("fee").cast(pl.String),
    ),
]
LOGIC = [
    ("compare", lambda t: t.km > 200, "km > 200", lambda: c("km") > 200),
    (
        "and_or",
        lambda t: t.express & (t.pieces > 2) | (t.depot == 7),
        "express AND pieces > 2 OR depot = 7",
        lambda: c("express") & (c("pieces") > 2) | (c("depot") == 7),
    ),
    ("is_null", lambda t: t.note.isnull(), "note IS NULL", lambda: c("note").is_null()),
    ("fill_number", lambda t: t.km.fill_null(0), "coalesce(km, 0)", lambda: c("km").fill_null(0)),
    (
        "fill_text",
        lambda t: t.note.fill_null(t.city),
        "coalesce(note, city)",
        lambda: c("note").fill_null(c("city")),
    ),
    (
        "choose_text",
        lambda t: t.express.ifelse(t.code, t.email),
        "CASE WHEN express THEN code ELSE email END",
        lambda: pl.when("express").then("code").otherwise("email"),
    ),
    (
        "bands",
        lambda t: icefold.cases((t.km < 50, "near"), (t.km < 500, "far"), else_="abroad"),
        "CASE WHEN km < 50 THEN 'near' WHEN km < 500 THEN 'far' ELSE 'abroad' END",
        lambda: (
            pl.when(c("km") < 50)
            .then(pl.lit("near"))
            .when(c("km") < 500)
            .then(pl.lit("far"))
            .otherwise(pl.lit("abroad"))
        ),
    ),
    (
        "in_list",
        lambda t: t.depot.isin([3, 17, 99, 250, 311]),
        "depot IN (3, 17, 99, 250, 311)",
        lambda: c("depot").is_in([3, 17, 99, 250, 311]),
    ),
    (
        "text_equal",
        lambda t: t.code == "PX000012345",
        "code = 'PX000012345'",
        lambda: c("code") == "PX000012345",
    ),
    ("text_order", lambda t: t.email < "mi", "email < 'mi'", lambda: c("email") < "mi"),
]
TEXT = [
    ("length", lambda t: t.note.length(), "length(note)", lambda: c("note").str.len_chars()),
    ("upper", lambda t: t.email.upper(), "upper(email)", lambda: c("email").str.to_uppercase()),
    (
        "lower_unicode",
        lambda t: t.note.lower(),
        "lower(note)",
        lambda: c("note").str.to_lowercase(),
    ),
    ("strip", lambda t: t.note.strip(), "trim(note)", lambda: c("note").str.strip_chars()),
    (
        "substring",
        lambda t: t.email.substr(2, 8),
        "substr(email, 3, 8)",
        lambda: c("email").str.slice(2, 8),
    ),
    ("right", lambda t: t.note.right(5), "right(note, 5)", lambda: c("note").str.tail(5)),
    (
        "contains",
        lambda t: t.email.contains("torvi"),
        "contains(email, 'torvi')",
        lambda: c("email").str.contains("torvi", literal=True),
    ),
    (
        "starts_with",
        lambda t: t.email.startswith("kalo"),
        "starts_with(email, 'kalo')",
        lambda: c("email").str.starts_with("kalo"),
    ),
    (
        "ends_with",
        lambda t: t.note.endswith("99"),
        "ends_with(note, '99')",
        lambda: c("note").str.ends_with("99"),
    ),
    (
        "find",
        lambda t: t.email.find("@"),
        "strpos(email, '@') - 1",
        lambda: c("email").str.find("@", literal=True),
    ),
    (
        "like",
        lambda t: t.email.like("%mi%7@%"),
        "email LIKE '%mi%7@%'",
        lambda: c("email").str.contains("mi.*7@"),
    ),
    (
        "ilike",
        lambda t: t.note.ilike("%DELOS%"),
        "note ILIKE '%DELOS%'",
        lambda: c("note").str.contains("(?i)DELOS"),
    ),
    (
        "concat",
        lambda t: t.city + "/" + t.code,
        "city || '/' || code",
        lambda: c("city") + "/" + c("code"),
    ),
    (
        "replace",
        lambda t: t.email.replace(".", "_"),
        "replace(email, '.', '_')",
        lambda: c("email").str.replace_all(".", "_", literal=True),
    ),
    (
        "pad",
        lambda t: t.code.lpad(16, "*"),
        "lpad(code, 16, '*')",
        lambda: c("code").str.pad_start(16, "*"),
    ),
    ("reverse", lambda t: t.email.reverse(), "reverse(email)", lambda: c("email").str.reverse()),
    (
        "split",
        lambda t: t.email.split("."),
        "string_split(email, '.')",
        lambda: c("email").str.split("."),
    ),
    (
        "split_part",
        lambda t: t.email.split("@")[1],
        "split_part(email, '@', 2)",
        lambda: c("email").str.split("@").list.get(1),
    ),
    (
        "regex_search",
        lambda t: t.email.re_search(r"\d\d@(ka|lo)"),
        r"regexp_matches(email, '\d\d@(ka|lo)')",
        lambda: c("email").str.contains(r"\d\d@(ka|lo)"),
    ),
    (
        "regex_extract",
        lambda t: t.email.re_extract(r"@(\w+)\.", 1),
        r"regexp_extract(email, '@(\w+)\.', 1)",
        lambda: c("email").str.extract(r"@(\w+)\.", 1),
    ),
    (
        "regex_replace",
        lambda t: t.email.re_replace("[0-9]+", "#"),
        "regexp_replace(email, '[0-9]+', '#', 'g')",
        lambda: c("email").str.replace_all("[0-9]+", "#"),
    ),
    (
        "parse_integer",
        lambda t: t.code.substr(2).cast("int64"),
        "substr(code, 3)::BIGINT",
        lambda: c("code").str.slice(2).cast(pl.Int64),
    ),
    (
        "levenshtein",
        lambda t: t.code.levenshtein("PX123456789"),
        "levenshtein(code, 'PX123456789')",
        None,
    ),
    ("md5", lambda t: t.email.hexdigest("md5"), "md5(email)", None),
]
TIMES = [
    ("year", lambda t: t.sent.year(), "extract(year FROM sent)", lambda: c("sent").dt.year()),
    (
        "month_of_date",
        lambda t: t.due.month(),
        "extract(month FROM due)",
        lambda: c("due").dt.month(),
    ),
    ("hour", lambda t: t.sent.hour(), "extract(hour FROM sent)", lambda: c("sent").dt.hour()),
    ("week", lambda t: t.due.week_of_year(), "extract(week FROM due)", lambda: c("due").dt.week()),
    (
        "day_name",
        lambda t: t.sent.day_of_week.full_name(),
        "dayname(sent)",
        lambda: c("sent").dt.strftime("%A"),
    ),
    ("to_date", lambda t: t.sent.date(), "sent::DATE", lambda: c("sent").dt.date()),
    (
        "truncate_month",
        lambda t: t.sent.truncate("M"),
        "date_trunc('month', sent)",
        lambda: c("sent").dt.truncate("1mo"),
    ),
    (
        "bucket",
        lambda t: t.sent.bucket(minutes=15),
        "time_bucket(INTERVAL 15 MINUTE, sent)",
        lambda: c("sent").dt.truncate("15m"),
    ),
    (
        "add_hours",
        lambda t: t.sent + icefold.interval(hours=36),
        "sent + INTERVAL '36 hours'",
        lambda: c("sent") + pl.duration(hours=36),
    ),
    (
        "add_months",
        lambda t: t.sent + icefold.interval(months=3),
        "sent + INTERVAL '3 months'",
        lambda: c("sent").dt.offset_by("3mo"),
    ),
    (
        "days_between",
        lambda t: t.due.delta(t.sent.date(), unit="day"),
        "due - sent::DATE",
        lambda: (c("due") - c("sent").dt.date()).dt.total_days(),
    ),
    (
        "strftime",
        lambda t: t.sent.strftime("%d/%m/%Y %H:%M"),
        "strftime(sent, '%d/%m/%Y %H:%M')",
        lambda: c("sent").dt.strftime("%d/%m/%Y %H:%M"),
    ),
    (
        "date_to_text",
        lambda t: t.due.cast("string"),
        "due::VARCHAR",
        lambda: c("due").cast(pl.String),
    ),
    (
        "local_time",
        lambda t: t.sent.from_local("UTC").to_local("Europe/Oslo"),
        "timezone('Europe/Oslo', timezone('UTC', sent))",
        lambda: (
            c("sent")
            .dt.replace_time_zone("UTC")
            .dt.convert_time_zone("Europe/Oslo")
            .dt.replace_time_zone(None)
        ),
    ),
]
NESTED = [
    ("list_length", lambda t: t.scans.length(), "length(scans)", lambda: c("scans").list.len()),
    (
        "list_item",
        lambda t: t.scans[1],
        "scans[2]",
        lambda: c("scans").list.get(1, null_on_oob=True),
    ),
    ("list_max", lambda t: t.scans.maxs(), "list_max(scans)", lambda: c("scans").list.max()),
    (
        "list_contains",
        lambda t: t.tags.contains("cold"),
        "list_contains(tags, 'cold')",
        lambda: c("tags").list.contains("cold"),
    ),
    ("list_sort", lambda t: t.scans.sort(), "list_sort(scans)", lambda: c("scans").list.sort()),
    (
        "list_map",
        lambda t: t.scans.map(lambda x: x * 2),
        "[x * 2 FOR x IN scans]",
        lambda: c("scans").list.eval(pl.element() * 2),
    ),
    (
        "list_filter",
        lambda t: t.scans.filter(lambda x: x > 250),
        "[x FOR x IN scans IF x > 250]",
        lambda: c("scans").list.filter(pl.element() > 250),
    ),
    ("list_slice", lambda t: t.scans[:2], "scans[1:2]", lambda: c("scans").list.head(2)),
    (
        "make_list",
        lambda t: icefold.array([t.id, t.id + 1]),
        "[id, id + 1]",
        lambda: pl.concat_list("id", c("id") + 1),
    ),
    (
        "struct_fields",
        lambda t: t.box["length"] * t.box["width"],
        "box.length * box.width",
        lambda: c("box").struct["length"] * c("box").struct["width"],
    ),
]

QUERIES = [column(*entry) for entry in (*NUMBERS, *LOGIC, *TEXT, *TIMES, *NESTED)]
