"""Exact arithmetic and comparisons at the edges of their types, against Python's own numbers."""

import decimal
import itertools
import math
import operator
import random
from decimal import Decimal
from fractions import Fraction

import pyarrow as pa
import pytest

import icefold
from icefold import _

SMALL = [0, 1, -1, 2, -2, 3, 7, -7, 10, 63, 64, 1000, -999]
POWERS = [sign * 2**bits for sign in (1, -1) for bits in (31, 32, 49, 50, 51, 53, 62, 63)]
INT64 = SMALL + [n for p in POWERS for n in (p - 1, p, p + 1) if -(2**63) <= n < 2**63]
COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]


def table(kind, other_kind, pairs):
    a, b = zip(*pairs, strict=True)
    return icefold.memtable(pa.table({"a": pa.array(a, kind), "b": pa.array(b, other_kind)}))


def values(t, expression):
    return t.select(x=expression).to_pyarrow()["x"].to_pylist()


def remainder(a, b):
    return None if b == 0 else abs(a) % abs(b) * (-1 if a < 0 else 1)


OPERATORS = {
    operator.add: operator.add,
    operator.sub: operator.sub,
    operator.mul: operator.mul,
    operator.floordiv: lambda a, b: a // b if b else math.inf,
    operator.mod: remainder,
    operator.lshift: lambda a, b: a << min(b, 64) if b >= 0 else math.inf,
    operator.rshift: lambda a, b: a >> min(b, 64) if b >= 0 else math.inf,
}


@pytest.mark.parametrize("op", OPERATORS, ids=lambda op: op.__name__)
@pytest.mark.parametrize("signed", [True, False])
def test_integers_are_exact_or_fail(op, signed):
    kind, low, high = (pa.int64(), -(2**63), 2**63) if signed else (pa.uint64(), 0, 2**64)
    numbers = INT64 if signed else [n % 2**64 for n in INT64]
    exact = OPERATORS[op]
    good, bad = [], []
    for pair in itertools.product(numbers, numbers):
        (good if low <= (exact(*pair) or 0) < high else bad).append(pair)

    # A batch takes the vector loops only if all its values allow it, so try each size by itself.
    for bits in (8, 31, 32, 33, 49, 50, 51, 52, 65):
        pairs = [(a, b) for a, b in good if max(abs(a), abs(b)) < 2**bits and (b or bits > 64)]
        assert values(table(kind, kind, pairs), op(_.a, _.b)) == [exact(*p) for p in pairs]
    for constant in (1, 3, 7, 63, 2**31):
        pairs = [(a, b) for a, b in good if b == constant and abs(a) < 2**49]
        assert values(table(kind, kind, pairs), op(_.a, constant)) == [exact(*p) for p in pairs]
    for a, b in random.Random(1).sample(bad, min(len(bad), 25)):
        with pytest.raises(icefold.Error, match=f"{a} .* {b} "):
            values(table(kind, kind, [(1, 1)] * 9 + [(a, b)] + [(1, 1)] * 9), op(_.a, _.b))


def test_what_lies_under_a_null_cannot_fail():
    top = pa.array([2**63 - 1, 1, -(2**63)])
    hidden = pa.Array.from_buffers(pa.int64(), 3, [pa.py_buffer(b"\x02"), top.buffers()[1]])
    t = icefold.memtable(pa.table({"a": hidden}))
    for expression in (_.a * 2, _.a + _.a, abs(-_.a) + 1, 2 // _.a, _.a.cast("int8") + 1):
        assert values(t, expression) == [None, 2, None]


def test_a_branch_that_is_not_taken_cannot_fail():
    t = table(pa.int64(), pa.int64(), [(6, 3), (6, 0), (None, 0)])
    assert values(t, (_.b != 0).ifelse(_.a // _.b, -1)) == [2, -1, -1]
    assert values(t, (_.b != 0) & (_.a // _.b == 2)) == [True, False, False]
    assert values(t, icefold.coalesce(_.a, 1 // (_.b - 3))) == [6, 6, -1]


def test_narrow_integers_widen():
    t = table(pa.int8(), pa.uint32(), [(-128, 2**32 - 1)])
    assert values(t, -_.a * _.b + _.a) == [128 * (2**32 - 1) - 128]
    assert values(t, 0 - _.b) == [1 - 2**32]
    with pytest.raises(icefold.Error, match="overflows int64"):
        values(t, _.b * _.b)


@pytest.mark.parametrize("expression", [-_.a, abs(_.a)])
def test_the_least_integer_has_no_opposite(expression):
    with pytest.raises(icefold.Error, match=str(-(2**63))):
        values(table(pa.int64(), pa.int64(), [(-(2**63), 0)]), expression)


def rank(number):
    return (1, 0) if number != number else (0, number)


@pytest.mark.parametrize("compare", COMPARISONS, ids=lambda op: op.__name__)
def test_mixed_types_compare_exactly(compare):
    columns = {
        pa.int8(): [-128, -1, 0, 2, 3, 127],
        pa.int64(): [-(2**63), -1, 0, 2, 2**53, 2**53 + 1, 2**63 - 1],
        pa.uint64(): [0, 2, 2**53 + 1, 2**63, 2**64 - 1],
        pa.float64(): [
            -math.inf,
            -(2.0**63),
            -0.0,
            2.5,
            127.25,
            2.0**53,
            2.0**63,
            2.0**64,
            math.nan,
        ],
    }
    for (kind, lefts), (other_kind, rights) in itertools.product(columns.items(), repeat=2):
        pairs = list(itertools.product(lefts, rights))
        t = table(kind, other_kind, pairs)
        assert values(t, compare(_.a, _.b)) == [compare(rank(a), rank(b)) for a, b in pairs]
        tests = {f"x{i}": compare(_.a, b) for i, b in enumerate(rights)}
        for found, b in zip(t.select(**tests).to_pyarrow().columns, rights, strict=True):
            assert found.to_pylist() == [compare(rank(a), rank(b)) for a, _b in pairs], (kind, b)


@pytest.mark.parametrize("compare", COMPARISONS, ids=lambda op: op.__name__)
def test_a_float_constant_beside_a_decimal_means_its_digits(compare):
    cents = [Decimal(n) / 100 for n in range(-8, 9)]
    t = table(pa.decimal128(15, 2), pa.decimal128(30, 2), zip(cents, cents, strict=True))
    for text in ("0.05", "0.07", "0.055", "-0.051", "1e20", "1e-12"):
        expected = [compare(value, Decimal(text)) for value in cents]
        assert values(t, compare(_.a, float(text))) == expected
        assert values(t, compare(_.b, float(text))) == expected


@pytest.mark.parametrize("left", [(9, 2), (15, 2), (18, 9), (30, 4)], ids=str)
@pytest.mark.parametrize("right", [(4, 0), (15, 2), (12, 7), (38, 10)], ids=str)
def test_decimals_are_exact(left, right):
    draw = random.Random(2)

    def number(digits, scale):
        top = 10 ** draw.randint(1, min(digits, scale + 5))
        return Decimal(draw.randrange(1, top) * draw.choice([1, -1])).scaleb(-scale)

    pairs = [(number(*left), number(*right)) for _row in range(300)]
    t = table(pa.decimal128(*left), pa.decimal128(*right), pairs)
    with decimal.localcontext(decimal.Context(prec=80, rounding=decimal.ROUND_HALF_UP)):
        for expression, exact in [
            (_.a + _.b, operator.add),
            (_.a - _.b, operator.sub),
            (_.a * _.b, operator.mul),
            (_.a % _.b, operator.mod),
            (_.a // _.b, lambda a, b: Fraction(a) // Fraction(b)),
            (_.a < _.b, operator.lt),
            (_.a * (1 - _.b) + 0.1, lambda a, b: a * (1 - b) + Decimal("0.1")),
            (-abs(_.a) * _.b.sign(), lambda a, b: -abs(a) * (1 if b > 0 else -1)),
            (_.a.floor() + _.b.ceil(), lambda a, b: math.floor(a) + math.ceil(b)),
            (_.a.round(1), lambda a, b: a.quantize(Decimal("0.1"))),
            (_.b.round(-2), lambda a, b: b.quantize(Decimal("1e2"))),
        ]:
            assert values(t, expression) == [exact(*pair) for pair in pairs], expression


def test_decimals_overflow_by_name():
    t = table(pa.decimal128(18, 2), pa.decimal128(38, 0), [(Decimal(10**15), Decimal(10**37))])
    with pytest.raises(icefold.Error, match=r"1000000000000000\.00 .* overflows decimal\(18, 4\)"):
        values(t, _.a * _.a)
    with pytest.raises(icefold.Error, match=r"overflows decimal\(38, 0\)"):
        values(t, _.b * 10)
    assert values(t, _.a.cast("decimal(20, 2)") * _.a) == [10**30]


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        (_.a.ln(), r"ln\(0\.0\)"),
        (_.b.log10(), r"log10\(-2\.0\)"),
        (_.b.sqrt(), r"sqrt\(-2\.0\)"),
        (_.b.asin(), r"asin\(-2\.0\)"),
        (_.a.cot(), r"cot\(0\.0\)"),
        (_.b // _.a, "-inf"),
        ((_.a / _.a).round(), "nan"),
    ],
)
def test_undefined_results_name_the_value(expression, message):
    with pytest.raises(icefold.Error, match=message):
        values(table(pa.float64(), pa.float64(), [(0.0, -2.0)]), expression)


@pytest.mark.parametrize("count", [1, 2, 5, 7, 50, 5000])
@pytest.mark.parametrize(
    "make",
    [int, lambda n: n * 10**14, lambda n: n / 4, str, lambda n: f"a long string, number {n}"],
    ids=["dense", "sparse", "float", "short", "long"],
)
def test_isin_and_switch_with_any_number_of_values(count, make):
    draw = random.Random(count)
    column = [None] + [make(draw.randint(-count, 2 * count)) for _row in range(3000)]
    wanted = [make(draw.randint(-count, count)) for _item in range(count)]
    first = {value: i for i, value in reversed(list(enumerate(wanted)))}
    t = icefold.memtable(pa.table({"a": column}))
    found = [None if value is None else value in first for value in column]
    assert values(t, _.a.isin(wanted)) == found
    assert values(t, _.a.notin([*wanted, None])) == [False if hit else None for hit in found]
    branches = [(value, i) for i, value in enumerate(wanted)]
    assert values(t, _.a.cases(*branches, else_=-1)) == [first.get(v, -1) for v in column]


def test_random_numbers_are_spread_and_uuids_differ():
    t = icefold.memtable({"a": list(range(5000))})
    numbers = values(t, icefold.random())
    assert len(set(numbers)) == 5000
    assert min(numbers) >= 0
    assert max(numbers) < 1
    assert 0.45 < sum(numbers) / 5000 < 0.55
    assert len(set(values(t, icefold.uuid()))) == 5000


def test_real_functions_are_within_one_unit_in_the_last_place():
    draw = random.Random(6)
    sizes = [
        2.0 ** draw.uniform(-size, size) for size in (0.01, 1, 20, 1023) for _row in range(5000)
    ]
    powers = [draw.uniform(-size, size) for size in (0.01, 1, 20, 709) for _row in range(5000)]
    angles = [1e300, 1e-300, *powers, *(math.pi / 2 * k for k in range(-700_000, 700_000, 997))]
    for method, function, numbers in [
        ("log10", lambda x: float(Decimal(x).log10()), sizes[::10]),
        ("ln", math.log, [5e-324, *sizes]),
        ("log2", math.log2, [5e-324, *sizes]),
        ("exp", math.exp, [-745, *powers]),
        ("sin", math.sin, angles),
        ("cos", math.cos, angles),
    ]:
        found = values(icefold.memtable(pa.table({"a": numbers})), getattr(_.a, method)())
        for result, expected in zip(found, map(function, numbers), strict=True):
            assert abs(result - expected) <= math.ulp(expected)
    t = table(pa.float64(), pa.float64(), [(0, 1), (1, math.e)])
    assert values(t, _.a.exp()) == [1, math.e]
    assert values(t, _.b.ln()) == [0, 1]
    t = table(pa.float64(), pa.float64(), [(10.0**k, 2.0**k) for k in range(23)])
    assert values(t, _.a.log10()) == values(t, _.b.log2()) == list(range(23))
