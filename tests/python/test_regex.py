"""Random patterns mean what they do in DuckDB, which uses RE2."""

import random

import duckdb
import pyarrow as pa
import pytest
from reference import column

import icefold

ATOMS = [
    *"aaabbck1 é€.",
    *r"\d \D \w \W \s \S \. \n \v \x41 \x{e9} \101 \pL \p{Lu} \PL \Qa.\E abc {".split(),
    *r"[ab] [^a] [a-c1] [^\s] [\Wa] [é-ü] [^é] [[:alpha:]] [[:^digit:]b] []a] [a-] [K-S]".split(),
]
ANCHORS = r"^ $ \A \z \b".split()
REPEATS = "* + ? *? +? ?? {2} {1,2} {2,}".split()


def random_pattern(draw, depth=0):
    """No repeated part can match nothing: there RE2 and PCRE2 choose different groups."""

    def item():
        if depth < 2 and draw.random() < 0.2:
            opening = draw.choice(["(", "(", "(?:", "(?i:", "(?s:"])
            return f"{opening}{random_pattern(draw, depth + 1)})"
        return draw.choice(ATOMS)

    def sequence():
        parts = [item() + draw.choice(["", "", *REPEATS[:: draw.randint(1, 9)]]) for _ in range(2)]
        parts = [*parts[: draw.randint(0, 2)], item()]
        parts += draw.choices(ANCHORS, k=draw.random() < 0.3)
        draw.shuffle(parts)
        return "".join(parts)

    flags = "" if depth else draw.choice(["", "", "", "(?i)", "(?m)", "(?s)", "(?U)"])
    return flags + "|".join(sequence() for _ in range(draw.choice([1, 1, 1, 2])))


def random_texts(draw, lengths):
    letters = [*"aaabbcAKk11  .\n\v{éÉ€", "abc", "\u212a"]
    return [None, *("".join(draw.choices(letters, k=draw.choice(lengths))) for _ in range(150))]


@pytest.mark.parametrize(("seed", "lengths"), [(1, range(12)), (2, [0, 3, 40, 90, 450])])
def test_random_patterns(seed, lengths):
    draw = random.Random(seed)
    data = pa.table({"s": random_texts(draw, lengths)})
    reference, t = duckdb.connect(), icefold.memtable(data)
    reference.register("t", data)
    reference.execute("PRAGMA disable_optimizer")  # which takes "$abc" for "abc"
    for _ in range(100):
        pattern = random_pattern(draw)
        wanted = reference.execute(
            """SELECT regexp_matches(s, $1), regexp_extract(s, $1, 0), regexp_extract(s, $1, 1),
                      regexp_replace(s, $1, '<\\0>', 'g') FROM t""",
            [pattern],
        ).fetchall()
        got = t.select(
            a=t.s.re_search(pattern),
            b=t.s.re_extract(pattern, 0),
            c=t.s.re_extract(pattern, 1),
            d=t.s.re_replace(pattern, r"<\0>"),
        )
        for text, mine, theirs in zip(data["s"], got.to_pyarrow().to_pylist(), wanted, strict=True):
            assert tuple(mine.values()) == theirs, (pattern, text.as_py())


@pytest.mark.parametrize("pattern", ["", "a*", r"\b", "$", "(?m)^", ",", "abc", r"\s+", "b|"])
def test_empty_matches_and_splitting(pattern):
    data = pa.table({"s": ["", "baac", "a b,é,", "abcabc\nx\n", None]})
    wanted = duckdb.execute("SELECT regexp_replace(s, $1, '-', 'g') FROM data", [pattern])
    assert column(data, f"t.s.re_replace({pattern!r}, '-')") == [x for (x,) in wanted.fetchall()]
    if pattern not in (r"\b", "(?m)^"):  # DuckDB forgets what came before each piece
        wanted = duckdb.execute("SELECT regexp_split_to_array(s, $1) FROM data", [pattern])
        assert column(data, f"t.s.re_split({pattern!r})") == [x for (x,) in wanted.fetchall()]


def test_patterns_and_replacements_from_columns():
    data = pa.table(
        {
            "s": ["a1", "b22", "c3", "d4", None],
            "p": [r"(\d)", r"(b)(2+)", None, "d4", "("],
            "r": [r"[\1]", r"\2\\\1", "x", "$0", "x"],
        }
    )
    assert column(data, "t.s.re_search(t.p)") == [True, True, None, True, None]
    assert column(data, "t.s.re_replace(t.p, t.r)") == ["a[1]", "22\\b", None, "$0", None]


def test_a_search_takes_linear_time_and_other_matching_has_a_limit():
    data = pa.table({"s": ["a" * 60 + "!"]})
    assert column(data, "t.s.re_search('^(a+)+$')") == [False]
    with pytest.raises(icefold.Error, match="backtracks too much"):
        column(data, "t.s.re_extract('^(a+)+$', 1)")


def test_a_long_text_gets_a_larger_stack():
    data = pa.table({"s": ["ab" * 100_000 + "c"]})
    assert column(data, "t.s.re_extract('^(?:(a)|b)*c', 1)") == ["a"]


@pytest.mark.parametrize(
    "pattern",
    [*r"( ) [a a** * (?=a) (?<!a) (a)\1 a{1001} a{2,1} [b-a] \Z \p{No_such} a++".split(), "a\\"],
)
def test_what_re2_refuses_is_refused_before_any_work(pattern):
    with pytest.raises(duckdb.Error):
        duckdb.execute("SELECT regexp_matches('a', $1)", [pattern])
    t = icefold.memtable({"s": ["a"]})
    with pytest.raises(icefold.Error, match="bad pattern"):
        t.select(t.s.re_search(pattern))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (r"t.s.re_replace('a', r'\1')", "backslash"),
        ("t.s.re_search('(' * 5000 + ')' * 5000)", "nest over"),
        ("t.s.re_search('a' * 200_000)", "over 100000 bytes"),
    ],
)
def test_errors(source, message):
    with pytest.raises(icefold.Error, match=message):
        column(pa.table({"s": ["a"]}), source)
