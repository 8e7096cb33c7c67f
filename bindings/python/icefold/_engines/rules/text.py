"""Text. The functions that lists have too are in `lists`."""

from __future__ import annotations

import re

from ..dialects import Value, ibis, ops
from ..terms import Call, rule, text_literal

_FAR = 2**30  # past the end of any text, and within the 32 bits that Spark counts in
_BLANKS = r"[ \t-\r]+"


def position(call: Call, arg: int, length: Value) -> Value:
    """An argument as a position from 0, where a negative one counts from the end."""
    index = call.integer(arg)
    if index is not None:
        index = max(-_FAR, min(index, _FAR))
        return ibis.literal(index) if index >= 0 else ibis.greatest(length + index, 0)
    index = call[arg]
    return ibis.cases(
        (index < -length, 0), (index < 0, length + index), (index > length, length), else_=index
    )


def substring(call: Call, start: Value, length: Value | None) -> Value:
    """A part of the first argument, from a position that is not negative."""
    if not call.dialect.is_known:
        return ops.Substring(call[0], start, length).to_expr()
    first = start.op().value + 1 if isinstance(start.op(), ops.Literal) else start + 1
    return call.native("substring", call[0], first, *(() if length is None else (length,)))


@rule("substr")
def _substr(call: Call) -> Value:
    size, length = call[0].length(), None
    if len(call) > 2:
        count = call.integer(2)
        length = call.refuse() if count is None else ibis.literal(min(count, _FAR))
        if call.integer(1) is None or int(call.integer(1) or 0) < 0:
            # What would lie before the beginning counts towards the length.
            length = ibis.greatest(length + ibis.least(size + ibis.least(call[1], 0), 0), 0)
    return substring(call, position(call, 1, size), length)


@rule("right")
def _right(call: Call) -> Value:
    count = call.integer(1)
    return call.refuse() if count is None or count < 0 else call[0].right(min(count, _FAR))


# Java maps some characters to several. Icefold maps these to one, and leaves the others.
_IOTAS = [chr(start + i) for start in (0x1F80, 0x1F90, 0x1FA0) for i in range(8)] + list("ᾳῃῳ")
_GOING_UP = "ß" + "".join(_IOTAS), "ẞ" + "".join(letter.title() for letter in _IOTAS)


def _lower(call: Call, text: Value) -> Value:
    return (call.native("translate", text, "İΣ", "iσ") if call.on_spark else text).lower()


def _upper(call: Call, text: Value) -> Value:
    if not call.on_spark:
        return text.upper()
    letters = call.native(
        "split", call.native("translate", text, *_GOING_UP), "", gives="array<string>"
    )
    each = letters.map(lambda one: ibis.ifelse(one.upper().length() == 1, one.upper(), one))
    is_plain = text.upper().length() == text.length()
    return ibis.ifelse(is_plain, text.upper(), call.native("array_join", each, ""))


@rule("upper lower capitalize")
def _case(call: Call) -> Value:
    call.need(call.dialect.name != "sqlite")  # which knows only ASCII
    if call.name != "capitalize":
        return (_upper if call.name == "upper" else _lower)(call, call[0])
    first, rest = call.native("substring", call[0], 1, 1), call.native("substring", call[0], 2)
    return _upper(call, first) + _lower(call, rest)


@rule("strip lstrip rstrip")
def _strip(call: Call) -> Value:
    if not call.on_spark:
        return getattr(call[0], call.name)()
    ends = {"lstrip": [rf"\A{_BLANKS}"], "rstrip": [rf"{_BLANKS}\z"]}
    pattern = "|".join(ends.get(call.name) or [*ends["lstrip"], *ends["rstrip"]])
    return call.native("regexp_replace", call[0], pattern, "")


@rule("lpad rpad")
def _pad(call: Call) -> Value:
    text, width, fill = call
    missing = width - text.length()
    padding = fill.repeat(ibis.ifelse(missing < 0, 0, missing))
    return padding + text if call.name == "lpad" else text + padding


@rule("startswith endswith replace")
def _portable(call: Call) -> Value:
    if call.dialect.is_known and call.name != "replace":
        return call.native(f"{call.name.replace('with', '_with')}|{call.name}", *call)
    text, *rest = call
    return getattr(text, call.name)(*rest)


_NATIVE = {
    "translate": "translate",
    "reverse": "reverse|",
    "ascii_str": "ascii",
    "levenshtein": "levenshtein|",
}


@rule(" ".join(_NATIVE))
def _native(call: Call) -> Value:
    return call.native(_NATIVE[call.name], *call)


@rule("hexdigest")
def _digest(call: Call) -> Value:
    how = call.text(1) if len(call) > 1 else "sha256"
    if call.on_spark and how in {"sha256", "sha512"}:
        return call.native("sha2", call[0], int(how[3:]))
    call.need(how in {"md5", "sha1", "sha256"})
    return call.native(how, call[0])


@rule("find")
def _find(call: Call) -> Value:
    call.need(len(call) == 2)
    if not call.dialect.is_known:
        return call[0].find(call[1])
    return call.native("strpos|instr", *call) - 1


@rule("like")
def _like(call: Call) -> Value:
    """A backslash is no escape to Icefold, nor to DuckDB."""
    if call.on_duckdb:
        return ops.StringSQLLike(call[0], call[1]).to_expr()
    pattern = text_literal(call.dialect, call.text(1).replace("\\", "\\\\"))
    if call.on_spark:
        return call.native("like", call[0], pattern)
    call.need("\\" not in call.text(1) and call.dialect.name != "sqlite")  # which ignores case
    return call[0].like(pattern)


def _split(call: Call) -> Value:
    kind = "array<string>"
    if call.on_duckdb:
        return call.unless_null(call.native("string_split", call[0], call[1], gives=kind), 1)
    call.need(call.text(1))
    quoted = "".join(rf"\x{{{ord(letter):x}}}" for letter in call.text(1))
    return call.native("|split", call[0], quoted, gives=kind)


rule("split")(_split)


@rule("split_part")
def _split_part(call: Call) -> Value:
    index = call.integer(2)
    if index is None or not 0 <= index < _FAR:
        call.refuse()
    return call.native("list_extract|try_element_at", _split(call), index + 1)


# The part of RE2's syntax that Java reads in the same way, or nearly.
_TOKEN = re.compile(
    r"""\\[dDwWs] | \\[!-/:-@\[-`{-~] | \(\?: | \((?!\?) | \{\d+(?:,\d*)?\}
    | \[\^?(?:\\[dw] | \\[!-/:-@\[-`{-~] | &(?!&) | [^\\\[\]&])+\] | [^\\\[({]""",
    re.VERBOSE,
)
_IN_JAVA = {"$": r"\z", r"\s": r"[ \t\n\f\r]", ".": r"[^\n]"}


def _java_pattern(call: Call) -> Value:
    tokens = _TOKEN.findall(call.text(1))
    call.need(call.on_spark and "".join(tokens) == call.text(1))
    # A repeated group overflows Java's stack on long text, and captures otherwise when empty.
    call.need(not re.search(r"\)[*+{]", call.text(1)))
    return text_literal(call.dialect, "".join(_IN_JAVA.get(token, token) for token in tokens))


@rule("re_search rlike")
def _search(call: Call) -> Value:
    pattern = call[1] if call.on_duckdb else _java_pattern(call)
    # DuckDB would take "$a" for "a".
    call.need(not call.on_duckdb or not re.search(r"(?<!\\)\$[^)|]", str(call.term.args[1].value)))
    return call.native("regexp_matches|regexp_like", call[0], pattern)


@rule("re_extract")
def _extract(call: Call) -> Value:
    group = call.integer(2)
    call.need(group is not None and 0 <= group <= 9)
    if call.on_duckdb:
        return ops.RegexExtract(call[0], call[1], group).to_expr()
    pattern = _java_pattern(call)
    call.need(int(group or 0) <= _TOKEN.findall(call.text(1)).count("("))
    return call.native("regexp_extract", call[0], pattern, group)


@rule("re_replace")
def _replace(call: Call) -> Value:
    call.need(call.on_duckdb)
    return ops.RegexReplace(*call).to_expr()


@rule("re_split")
def _split_by_pattern(call: Call) -> Value:
    """DuckDB matches each remainder by itself, so a pattern must not look behind its start."""
    call.need(not re.search(r"(?<!\[)\^|\\[AbB]", call.text(1)))
    return call.native("string_split_regex|", *call)
