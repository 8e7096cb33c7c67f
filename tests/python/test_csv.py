"""CSV files as people save them, each with its right reading or the error that it must give."""

import gzip
import re
from datetime import UTC, date, datetime
from decimal import Decimal
from math import inf, nan

import pytest

import icefold
from icefold import _

N = 40_000  # rows enough to outlast the sample that opening a file reads


def long(head, row, tail=""):
    """`head`, then N rows with each @ replaced by the row's number, then `tail`."""
    return head + "".join(row.replace("@", str(i)) for i in range(N)) + tail


def column(*fields, delim=","):
    """A file whose column x has these fields."""
    return f"n{delim}x\n" + "".join(f"r{delim}{field}\n" for field in fields)


STOCK = {"item": ["bolt", "nut"], "qty": [4, 12]}
BINS = {**STOCK, "bin": ["A", "B"]}
COSTS = {"item": ["lathe", "vice"], "cost": [12400.5, 89.9], "sold": [1200, 35]}
LATIN1 = "town,qty\nBern,1\nGenève,2\n".encode("latin-1")
STATEMENT = "Depot,North\nPeriod,Spring\n\nitem,qty,bin\nbolt,4,A\nnut,12,B\n"
SHORT_ROW = "item,qty,bin\nbolt,4,A\nnut,12\nrivet,7,C\n"
NO_HEADER = "bolt,4,0.5\nnut,12,0.25\n"
MARCH_4 = date(2024, 3, 4)
NOON = datetime(2024, 5, 17, 12)

# name: (content, columns[, options])
LAYOUTS = {
    "bom_crlf_quoted_header": ('\ufeff"item","qty"\r\n"bolt",4\r\n"nut",12', STOCK),
    "mixed_line_ends": ("item,qty\r\nbolt,4\nnut,12\r\n", STOCK),
    "carriage_returns": ("item,qty\rbolt,4\rnut,12\r", STOCK),
    "latin1": (LATIN1, {"town": ["Bern", "Genève"], "qty": [1, 2]}, {"encoding": "latin-1"}),
    "tabs": ("item\tqty\nbolt\t4\nnut\t12\n", STOCK),
    "bars": ("item|qty\nbolt|4\nnut|12\n", STOCK),
    "spaces": ('item qty\n"bolt" 4\nnut 12\n', STOCK, {"delim": " "}),
    "sep_line": ("sep=;\r\nitem;qty\r\nbolt;4\r\nnut;12\r\n", STOCK),
    "sep_line_overruled": ("sep=;\nitem,qty\nbolt,4\nnut,12\n", STOCK, {"delim": ","}),
    "sep_line_skipped": ("sep=:\nnote\nitem:qty\nbolt:4\nnut:12\n", STOCK, {"skip": 2}),
    "space_after_delimiter": ("item, qty, bin\nbolt, 4, A\nnut, 12, B\n", BINS),
    "spaces_around_quotes": ('item,qty\n "bolt" , "4"\nnut,12\n', STOCK),
    "title_rows": ("Stock list\nCounted in spring\n\nitem,qty\nbolt,4\nnut,12\n", STOCK),
    "padded_title": ("Stock, in spring;\n;\nitem;qty\nbolt;4\nnut;12\n", STOCK),
    "years": ("Sales\nshop,2023,2024\nA,1,2\n", {"shop": ["A"], "2023": [1], "2024": [2]}),
    "title_over_declared_text": (
        "Zones\nzip,town\n12,Bern\n",
        {"zip": ["12"], "town": ["Bern"]},
        {"types": {"zip": "string"}},
    ),
    "skip": (STATEMENT, BINS, {"skip": 3}),
    "long_skip": (long("", '"@\r\n', "item,qty\nbolt,4\nnut,12\n"), STOCK, {"skip": N}),
    "blank_lines": ("item,qty\n\nbolt,4\n  \nnut,12\n\n\n", STOCK),
    "empty_spreadsheet_rows": ("item,qty\r\nbolt,4\r\n,\r\nnut,12\r\n,\r\n,\r\n", STOCK),
    "empty_rows_kept": (
        "a,b\n1,2\n,\n\n",
        {"a": [1, None], "b": [2, None]},
        {"keep_empty_rows": True},
    ),
    "one_column_with_gap": ("qty\n4\n\n12\n", {"qty": [4, None, 12]}),
    "one_column_with_spaces": ("\nw\n\na \n  \nb\n \n\n", {"w": [None, "a ", None, "b"]}),
    "one_column_crlf": ("qty\r\n4\r\n\r\n12\n\n7\r\n", {"qty": [4, None, 12, None, 7]}),
    "one_column_with_semicolon": (
        "task\nsweep\noil hinges\nsand; paint\n",
        {"task": ["sweep", "oil hinges", "sand; paint"]},
    ),
    "trailing_delimiter_on_rows": ("item,qty\nbolt,4,\nnut,12,\n", STOCK),
    "trailing_delimiter_on_header": ("item,qty,\nbolt,4\nnut,12\n", STOCK),
    "trailing_delimiter_on_all": ("item,qty,,\nbolt,4,,\nnut,12,,\n", STOCK),
    "nameless_column_filled_late": (
        long("n,m,\n", "@,1,\n", "-1,1,x\n"),
        {"n": [*range(N), -1], "m": [1] * (N + 1), "column2": [None] * N + ["x"]},
    ),
    "empty_and_repeated_names": (
        ", qty ,qty,qty_1\n0,4,5,6\n",
        {"column0": [0], "qty": [4], "qty_2": [5], "qty_1": [6]},
    ),
    "header_only": ("item,qty\n", {"item": [], "qty": []}),
    "no_header": (
        NO_HEADER,
        {"column0": ["bolt", "nut"], "column1": [4, 12], "column2": [0.5, 0.25]},
        {"header": False},
    ),
    "numbers_as_names": ("1,5\n2,3\n", {"1": [2], "5": [3]}, {"header": True}),
    "short_row_padded": (
        SHORT_ROW,
        {"item": ["bolt", "nut", "rivet"], "qty": [4, 12, 7], "bin": ["A", None, "C"]},
        {"null_padding": True},
    ),
    "inch_marks": (
        'item,qty\n3" nail,4\nhinge,9\n5" nail,12\n',
        {"item": ['3" nail', "hinge", '5" nail'], "qty": [4, 9, 12]},
    ),
    "quoting_off": ('a,b\n"x,1\ny"",2\n', {"a": ['"x', 'y""'], "b": [1, 2]}, {"quote": ""}),
    "other_quote": ("a,b\n'x,''y',1\n", {"a": ["x,'y"], "b": [1]}, {"quote": "'"}),
    "quoted_newlines_throughout": (
        long("n,note\n", '@,"left at gate\n7,looks like a row\n8,""so does this"""\n'),
        {"n": [*range(N)], "note": ['left at gate\n7,looks like a row\n8,"so does this"'] * N},
    ),
    "first_quote_comes_late": (
        long("n,note\n", "@,plain\n", '-1,"wide, ""flat"" head"\n'),
        {"n": [*range(N), -1], "note": ["plain"] * N + ['wide, "flat" head']},
    ),
    "field_longer_than_blocks": (
        long("n,note\n", "@,a\n", '-1,"' + "1,x\n" * 600_000 + '"\n-2,b\n'),
        {"n": [*range(N), -1, -2], "note": ["a"] * N + ["1,x\n" * 600_000, "b"]},
    ),
    "thousands_commas": ('item,cost,sold\nlathe,"12,400.50","1,200"\nvice,89.90,35\n', COSTS),
    "marks_follow_other_columns": (
        "item;cost;sold\r\nlathe;12.400,50;1.200\r\nvice;89,9;35\r\n",
        COSTS,
    ),
    "mark_shown_late_by_another_column": (
        long("a;b\n", "1.200;@\n", "35;0,5\n"),
        {"a": [1200] * N + [35], "b": [*map(float, range(N)), 0.5]},
    ),
}

# name: (content, the values of column x[, options])
VALUES = {
    "late_fraction": (long("n,x\n", "r,@\n", "r,2.75\n"), [*map(float, range(N)), 2.75]),
    "late_text": (long("n,x\n", "1,@\n", "2,14b\n"), [*map(str, range(N)), "14b"]),
    "late_first_value": (long("n,x\n", "@,NA\n", "2,5\n"), [None] * N + [5]),
    "late_first_text": (long("n,x\n", "@,\n", "2,a\n"), [None] * N + ["a"]),
    "late_large_integer": (
        long("n,x\n", "@,0.5\n", "2,9007199254740993\n"),
        ["0.5"] * N + ["9007199254740993"],
    ),
    "leading_zeros": (column(90417, "00731"), ["90417", "00731"]),
    "zero": (column(0, 0.5), [0.0, 0.5]),
    "big_integers": (column(2**63 - 1, "", -(2**63)), [2**63 - 1, None, -(2**63)]),
    "too_big_integers": (column(2**63, 17), [str(2**63), "17"]),
    "float_spellings": (column(3, "4E-5", ".5", "5."), [3.0, 0.00004, 0.5, 5.0]),
    "not_finite": (column("NaN", "-inf", "+1.5"), [nan, -inf, 1.5]),
    "not_finite_alone": (column("Nan", "Inf"), ["Nan", "Inf"]),
    "hexadecimal": (column("0x1F", "0x20"), ["0x1F", "0x20"]),
    "phone_numbers": (column("+99900012345", "+12"), ["+99900012345", "+12"]),
    "underscores": (column("12_3_4", "1_000"), ["12_3_4", "1_000"]),
    "booleans": (column("TRUE", "false", "null"), [True, False, None]),
    "not_booleans": (column("T", "F"), ["T", "F"]),
    "markers_in_numbers": (column(4, "NA", "N/A", "#N/A", "NULL", '""'), [4] + [None] * 5),
    "markers_in_text": (column("EU", "NA", "", "null"), ["EU", "NA", None, "null"]),
    "quoted_empty": (column('""', "", '" ok "'), ["", None, " ok "]),
    "nullstr_in_text": (column("-", "A", '"?"'), [None, "A", None], {"nullstr": ["-", "?"]}),
    "nullstr_in_booleans": (column("true", "?"), [True, None], {"nullstr": "?"}),
    "nullstr_by_value": (column("315.70", "-99.990"), [315.7, None], {"nullstr": "-99.99"}),
    "nullstr_integer": (column(3, "-99.0", -99), [3, None, None], {"nullstr": "-99"}),
    "nullstr_date": (
        column("1900-01-01", "2024-03-04"),
        [None, MARCH_4],
        {"nullstr": "1900-01-01"},
    ),
    "no_break_space": (column("12\u00a0480,5", "96,25", delim=";"), [12480.5, 96.25]),
    "bad_groups": (column('"1,20"', '"1,200"'), ["1,20", "1,200"]),
    "tab_keeps_the_point": (column("1.250", "1,200.5", delim="\t"), [1.25, 1200.5]),
    "decimal_comma": (column('"1,250"', '"0,5"'), [1.25, 0.5], {"decimal_separator": ","}),
    "month_names": (
        column("4 Mar 2024", "04-MAR-2024", '"March 4, 2024"', "4.3.2024", "2024/03/04"),
        [MARCH_4] * 5,
    ),
    "month_first_shown_late": (
        long("n,x\n", "@,03/04/2024\n", "-1,03/25/2024\n"),
        [MARCH_4] * N + [date(2024, 3, 25)],
    ),
    "day_first": (column("4-3-2024", "25-3-2024"), [MARCH_4, date(2024, 3, 25)]),
    "no_order_works": (column("25/3/2024", "3/25/2024"), ["25/3/2024", "3/25/2024"]),
    "unreal_date": (column("2023-02-29", "2024-02-29"), ["2023-02-29", "2024-02-29"]),
    "dateformat": (
        column("03/04/2024", "2024-05-17", "05/17/2024 12:00"),
        [datetime(2024, 3, 4), datetime(2024, 5, 17), NOON],
        {"dateformat": "%m/%d/%Y"},
    ),
    "timestamp_precisions": (
        column("2024-05-17 12:00:00.25", "2024-05-17T12:00", "2024-05-18"),
        [NOON.replace(microsecond=250_000), NOON, datetime(2024, 5, 18)],
    ),
    "too_fine": (column("2024-05-17 12:00:00.1234567"), ["2024-05-17 12:00:00.1234567"]),
    "offsets": (
        column("2024-05-17T17:30:00+05:30", "2024-05-17 09:00:00-03", "2024-05-17 12:00Z"),
        [NOON.replace(tzinfo=UTC)] * 3,
    ),
    "offset_on_some_rows": (
        column("2024-05-17 12:00:00", "2024-05-17 12:00:00+02:00"),
        ["2024-05-17 12:00:00", "2024-05-17 12:00:00+02:00"],
    ),
    "declared_string": (column(12, "NA"), ["12", "NA"], {"types": {"x": "string"}}),
    "declared_integer": (column("007", "2.0", "NA"), [7, 2, None], {"types": {"x": "int64"}}),
    "declared_double": (column("01", 2**64), [1.0, 2.0**64], {"types": {"x": "double"}}),
    "declared_decimal": (
        column("1234567890123456.78", "-0.1", 3),
        [Decimal("1234567890123456.78"), Decimal("-0.10"), Decimal("3.00")],
        {"types": {"x": "decimal(18,2)"}},
    ),
    "declared_decimal_comma": (
        column("1.234,5", delim=";"),
        [Decimal("1234.50")],
        {"types": {"x": "decimal(30,2)"}},
    ),
    "declared_date": (
        column(20240304),
        [MARCH_4],
        {"types": {"x": "date"}, "dateformat": "%Y%m%d"},
    ),
}

# name: (content, parts of the message[, options])
ERRORS = {
    "latin1": (LATIN1, ["line 3", "encoding="]),
    "latin1_header": ("qté,n\n1,2\n".encode("latin-1"), ["line 1", "encoding="]),
    "latin1_late": (
        long("a,b\n", "@,x\n", '1,"\né"\n').encode("latin-1"),
        [f"line {N + 2}", "encoding="],
    ),
    "utf16_without_bom": ("a,b\n1,2\n".encode("utf-16-le"), ["encoding="]),
    "unclosed_quote": ('qty,item\n4,bolt\n9,"hinge\n12,nut\n', ["line 3", "item", "quote="]),
    "text_after_quote": (long("a,b\n", '@,"x\ny"\n', '1,"x"y\n'), [f"line {2 * N + 2}", "quote="]),
    "delimiter_tie": ("a,b;c\n1,2;3\n", ["delim="]),
    "key_value_preamble": (STATEMENT, ["line 4", "skip="]),
    "title_over_text": ("Staff\nname,town\nAda,Bern\n", ["skip=", "delim="]),
    "title_over_data": ("Stock\nbolt,4\nnut,12\n", ["skip=", "delim="]),
    "no_header": (NO_HEADER, ["header="]),
    "long_rows": ("item,qty\nbolt,4,A\nnut,12,B\n", ["line 2", "skip=", "delim="]),
    "short_row": (SHORT_ROW, ["line 3", "null_padding="]),
    "rows_that_even_out": (
        long("a,b\n", "@,1\n", "1\n1,2,3\n"),
        [f"line {N + 2}", "null_padding="],
    ),
    "mark_ambiguous": ("item;sold\nlathe;1.200\nvice;35\n", ["sold", "decimal_separator="]),
    "mark_ambiguous_late": (long("a;sold\n", "r;@\n", "r;1,200\n"), ["sold", "decimal_separator="]),
    "marks_differ": ("a;b;sold\n1.5;1,5;1.200\n", ["sold", "decimal_separator="]),
    "tab_with_commas": ("a\tsold\nr\t1,200\n", ["sold", "decimal_separator="]),
    "order_ambiguous": ("n,shipped\n1,03/04/2024\n2,11/06/2024\n", ["shipped", "dateformat="]),
    "order_ambiguous_late": (long("n,d\n", "@,1/1/2024\n", "1,1/2/2024\n"), ["dateformat="]),
    "types_do_not_round": (
        "item,qty\nbolt,4\nnut,2.5\n",
        ["line 3", "qty", "2.5", "types="],
        {"types": {"qty": "int64"}},
    ),
    "decimal_does_not_round": (
        long("n,cost\n", "@,1.25\n", "1,1.255\n"),
        [f"line {N + 2}", "cost", "types="],
        {"types": {"cost": "decimal(9,2)"}},
    ),
    "unknown_column": ("a,b\n1,2\n", ["qty", "types="], {"types": {"qty": "int64"}}),
}


def read(folder, content, options=None):
    path = folder / "data.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return icefold.connect(cache=False).read_csv(path, **(options or {}))


def spelled(values):
    """So that 1 differs from 1.0 and True, and NaN equals itself."""
    return [f"{type(value).__name__} {value}" for value in values]


@pytest.mark.parametrize("name", LAYOUTS)
def test_layout(tmp_path, name):
    content, want, *options = LAYOUTS[name]
    got = read(tmp_path, content, *options).to_pyarrow().to_pydict()
    assert list(got) == list(want)
    for key, values in want.items():
        assert spelled(got[key]) == spelled(values)


@pytest.mark.parametrize("name", VALUES)
def test_values(tmp_path, name):
    content, want, *options = VALUES[name]
    assert spelled(read(tmp_path, content, *options).to_pyarrow()["x"].to_pylist()) == spelled(want)


@pytest.mark.parametrize("name", ERRORS)
def test_error(tmp_path, name):
    content, parts, *options = ERRORS[name]
    with pytest.raises(icefold.Error) as caught:
        read(tmp_path, content, *options).to_pyarrow()
    for part in ["data.csv", *parts]:
        assert re.search(re.escape(part) + r"(?!\d)", str(caught.value))


@pytest.mark.parametrize(
    "options",
    [
        {"delim": "\n"},
        {"quote": "ab"},
        {"decimal_separator": ";"},
        {"dateformat": "DD/MM"},
        {"types": {"a": "array<int64>"}},
    ],
    ids=str,
)
def test_bad_option_is_named(tmp_path, options):
    with pytest.raises(icefold.Error, match=next(iter(options))):
        read(tmp_path, "a,b\n1,2\n", options)


def test_files_have_their_own_layouts_and_share_types(tmp_path):
    (tmp_path / "1.csv").write_text("item,qty,day\nbolt,4,03/04/2024\n")
    (tmp_path / "2.csv.gz").write_bytes(gzip.compress(b"qty;bin;item;day\n0,5;B;nut;3/25/2024\n"))
    assert icefold.connect(cache=False).read_csv(tmp_path / "*").to_pyarrow().to_pydict() == {
        "item": ["bolt", "nut"],
        "qty": [4.0, 0.5],
        "day": [MARCH_4, date(2024, 3, 25)],
        "bin": [None, "B"],
    }


def test_a_rejected_row_still_decides_the_type(tmp_path):
    table = read(tmp_path, long("n,x\n", "@,1\n", "-1,a\n"))
    assert table.filter(_.n == 5).to_pyarrow().to_pylist() == [{"n": 5, "x": "1"}]


def test_an_ambiguous_column_matters_only_if_it_is_used(tmp_path):
    assert read(tmp_path, "n,day\n1,03/04/2024\n").select("n").to_pyarrow()["n"].to_pylist() == [1]


def test_a_type_error_names_the_value_that_made_a_column_text(tmp_path):
    table = read(tmp_path, long("n,x\n", "@,1\n", "1,14b\n2,c\n"))
    with pytest.raises(icefold.Error, match=rf"14b.*data\.csv, line {N + 2}\b"):
        table.agg(mean=_.x.mean()).to_pyarrow()


def test_a_scan_parses_the_file_once(tmp_path):
    path = tmp_path / "data.csv"
    size = path.write_bytes(long("\ufeffTitle\nn,x\n", '@,"a few\nwords"\n', "\n\n").encode())
    con = icefold.connect(cache=False)
    assert con.read_csv(path).agg(n=_.n.max()).to_pyarrow()["n"].to_pylist() == [N - 1]
    assert con.last_run.bytes_parsed == size
