"""The functions of text, against ibis on DuckDB and Python's own."""

import ctypes
import hashlib
import mmap
import random
from urllib.parse import parse_qs, urlsplit

import pyarrow as pa
import pytest
from reference import check_against_reference, column, sometimes_null

import icefold

ASCII = [*"aaabbcABZ019  ,,%_\\.\t\n\0", "ab", "abc", "aab", "\r\n"]
UNICODE = [*ASCII, *"éÉßİıȺⱥ€注👍Σ", "e\u0301", "🇫🇷", "👨‍👩‍👧"]


def make_data(alphabet):
    draw = random.Random(len(alphabet))

    def text(*lengths, letters=alphabet):
        return sometimes_null(
            draw, lambda: "".join(draw.choices(letters, k=draw.choice(lengths))), pa.string()
        )

    return pa.table(
        {
            "s": text(*range(16), 31, 32, 33, 48, 50, 62, 63, 64, 65, 130, 700),
            "u": text(0, 1, 1, 1, 2, 2, 3),
            "v": text(0, 1, 2, 5, 20, 70),
            "p": text(*range(7), letters=[*"%%%__ab", alphabet[-1], "é"]),
            "n": sometimes_null(draw, lambda: draw.choice([*range(15), 63, 64, 65, 200])),
            "k": sometimes_null(draw, lambda: draw.randint(-5, 5), pa.int32()),
        }
    )


@pytest.fixture(scope="module", params=[ASCII, UNICODE], ids=["ascii", "unicode"])
def data(request):
    return make_data(request.param)


def test_characters(data):
    check_against_reference(
        data,
        """
        t.s.length()
        t.s.upper()
        t.s.lower()
        t.s.capitalize()
        t.s.reverse()
        t.s.strip()
        t.s.lstrip()
        t.s.rstrip()
        t.s.ascii_str()
        t.s.substr(2, 5)
        t.s.substr(t.n)
        t.s.substr(t.n, t.k)
        t.s.substr(3, t.n)
        t.s.left(t.n)
        t.s.right(t.n)
        t.s.right(t.k)
        t.s[1:14]
        t.s[t.n :]
        t.s[: t.n]
        t.s[3]
        t.s[-1]
        t.s.lpad(t.n, "é")
        t.s.rpad(20)
        t.s.rpad(t.n, "xy")
        t.u.repeat(t.k)
        t.s * 2
        t.s + t.u + "!" + t.v
        "<" + t.s
        ibis.literal(", ").join([t.s, t.u, t.v])
        t.u.join([t.s, t.v])
        t.s.translate("abé€a", "é1")
        t.s.translate(t.v, t.u)
        t.s.levenshtein(t.v)
        t.v.levenshtein(t.s)
        t.s.hexdigest("md5")
        t.s.hexdigest()
        """,
    )


def test_searches(data):
    check_against_reference(
        data,
        """
        t.s.contains(t.u)
        t.s.contains("ab")
        t.s.contains("")
        t.s.contains("abca")
        t.v.contains("B0")
        t.s.find("Z")
        t.s.find("aabab")
        t.v.find("\\t")
        t.s.contains("%")
        (t.u + t.v + t.s).contains(t.v)
        t.s.startswith(t.u)
        t.s.startswith("a")
        t.s.startswith("")
        ("abcde" + t.s).startswith("abcdea")
        (t.v + t.s).startswith(t.v)
        t.s.endswith(t.u)
        t.s.endswith("b")
        (t.s + t.v).endswith(t.v)
        t.s.find(t.u)
        t.s.find("ab", t.n.fill_null(0)).fill_null(-1)
        t.u.find_in_set(["a", "b", ""])
        t.s.replace(t.u, t.v)
        t.s.replace("a", "é")
        t.s.replace("a", "-")
        t.s.replace("ab", "")
        t.s.split(",")
        t.s.split("ab")
        t.s.split("")
        t.s.split(t.u.fill_null("a"))
        t.s.split(",")[0]
        t.s.split("a")[3]
        t.s.split("a")[70]
        t.s.split("ab")[1]
        t.s.split(",")[-1]
        t.s.like(t.p)
        t.u.like(t.p)
        t.s.like("%" + t.p + "%")
        t.s.ilike(t.p)
        t.s.like("%a_b%")
        t.s.like("a%b%")
        t.s.like("%")
        t.u.like("")
        t.s.like(["a%", "%b", "%c,%"])
        t.s.ilike("%AB%")
        """,
    )


def test_every_code_point_changes_case_as_in_duckdb():
    # Later versions of Unicode add letters, so this stays within its oldest blocks.
    codes = [*range(1, 0x19B), *range(0x391, 0x500), *range(0x1E00, 0x2000)]
    data = pa.table({"s": [chr(code) for code in codes]})
    check_against_reference(data, "t.s.upper()\nt.s.lower()")


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("t.s[1:-1]", lambda s: s[1:-1]),
        ("t.s[-70:-3]", lambda s: s[-70:-3]),
        ("t.s.substr(-4)", lambda s: s[-4:]),
        ("t.s.find('a', -9)", lambda s: s.find("a", -9)),
        ("t.s.find('b', 2, 40)", lambda s: s.find("b", 2, 40)),
        ("t.s.find('', 5)", lambda s: s.find("", 5)),
        ("t.s.hashbytes('sha1')", lambda s: hashlib.sha1(s.encode()).digest()),
        ("t.s.hexdigest('sha512')", lambda s: hashlib.sha512(s.encode()).hexdigest()),
    ],
)
def test_as_in_python(data, source, expected):
    texts = data["s"].to_pylist()
    assert column(data, source) == [None if s is None else expected(s) for s in texts]


@pytest.mark.parametrize("last", ["ab", "a long string that ends in b"])
def test_text_that_ends_where_the_hosts_memory_does(last):
    texts = ["another string of some length"] * 20 + [last]
    plain, page = pa.array(texts), mmap.PAGESIZE
    content = "".join(texts).encode()
    memory = mmap.mmap(-1, 2 * page)
    memory[page - len(content) : page] = content
    buffer = pa.py_buffer(memory)
    assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(buffer.address + page), page, 0) == 0
    buffers = [None, plain.buffers()[1], buffer.slice(page - len(content), len(content))]
    data = pa.table({"s": pa.Array.from_buffers(pa.string(), len(texts), buffers)})
    assert column(data, "t.s.upper() + t.s[1:]") == [s.upper() + s[1:] for s in texts]
    assert column(data, "t.s.find(' in b')") == [s.find(" in b") for s in texts]
    assert column(data, "t.s.re_search('[a ]b$')") == [s == last for s in texts]


URLS = [
    "https://user:pw@example.com:8080/a/b.html?x=1&y=a%20b+c&x=2#top",
    "http://[::1]:80/?y=%C3%A9",
    "ftp://host",
    "//host/path#a?b",
    "mailto:someone@example.com",
    "/just/a/path?y=&z",
    "",
]


def test_url_parts():
    data, parts = pa.table({"s": URLS}), [urlsplit(url) for url in URLS]
    assert column(data, "t.s.protocol()") == [p.scheme for p in parts]
    assert column(data, "t.s.authority()") == [p.netloc for p in parts]
    assert column(data, "t.s.host()") == [p.hostname or "" for p in parts]
    assert column(data, "t.s.userinfo()") == [p.netloc.rpartition("@")[0] for p in parts]
    assert column(data, "t.s.path()") == [p.path for p in parts]
    assert column(data, "t.s.file()") == [p.path + (p.query and f"?{p.query}") for p in parts]
    assert column(data, "t.s.query()") == [p.query for p in parts]
    assert column(data, "t.s.fragment()") == [p.fragment for p in parts]
    for key in "xy":
        values = [parse_qs(p.query, keep_blank_values=True).get(key, [None])[0] for p in parts]
        assert column(data, f"t.s.query('{key}')") == values


def test_a_parameter_that_is_not_utf8_stays_encoded():
    assert column(pa.table({"s": ["?k=%ff%4"]}), "t.s.query('k')") == ["%ff%4"]


def test_convert_base():
    data = pa.table({"s": ["ff", "-10", "0", None], "n": [255, -2, 0, 35]})
    assert column(data, "t.s.convert_base(16, 10)") == ["255", "-16", "0", None]
    assert column(data, "t.n.convert_base(10, 36)") == ["73", "-2", "0", "Z"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("t.n.upper()", "upper"),
        ("t.s.substr('a')", "needs an integer, not string"),
        ("t.s.substr(0, -1)", "cannot be negative"),
        ("t.s.repeat(2**40)", "text of over"),
        ("t.s.lpad(2**62, 'ab')", "text of over"),
        ("t.s.hexdigest('crc')", 'not "crc"'),
        ("t.s.convert_base(2, 10)", "abc"),
        ("t.s + t.n", "string and int64"),
    ],
)
def test_errors(source, message):
    with pytest.raises((icefold.Error, AttributeError), match=message):
        column(pa.table({"s": ["abc"], "n": [1]}), source)
