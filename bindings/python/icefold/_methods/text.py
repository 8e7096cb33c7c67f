"""Methods of strings."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .._expr import Node, as_list, call, given, is_sequence

if TYPE_CHECKING:
    from .._value import Value


class Text(Node):
    """Methods of strings, some of which lists and maps share. Positions count from 0."""

    __slots__ = ()

    def length(self) -> Value:
        """The number of characters, or of a list's or a map's items."""
        return call("length", self)

    def lower(self) -> Value:
        """The text in lower case."""
        return call("lower", self)

    def upper(self) -> Value:
        """The text in upper case."""
        return call("upper", self)

    def capitalize(self) -> Value:
        """The first character in upper case, and the rest in lower."""
        return call("capitalize", self)

    def reverse(self) -> Value:
        """The characters in the opposite order."""
        return call("reverse", self)

    def ascii_str(self) -> Value:
        """The code point of the first character."""
        return call("ascii_str", self)

    def strip(self) -> Value:
        """The text without white space at either end."""
        return call("strip", self)

    def lstrip(self) -> Value:
        """The text without leading white space."""
        return call("lstrip", self)

    def rstrip(self) -> Value:
        """The text without trailing white space."""
        return call("rstrip", self)

    def contains(self, other: Any, /) -> Value:
        """Whether text holds a substring, a list an item, or a map a key."""
        return call("contains", self, other)

    def startswith(self, start: Any, /) -> Value:
        """Whether the text begins with `start`."""
        return call("startswith", self, start)

    def endswith(self, end: Any, /) -> Value:
        """Whether the text ends with `end`."""
        return call("endswith", self, end)

    def find(self, sub: Any, start: Any = None, end: Any = None) -> Value:
        """The position of the first `sub` from `start` on, or -1."""
        return call("find", self, sub, *given(start, end))

    def find_in_set(self, str_list: Any, /) -> Value:
        """The position of the text among some strings, or -1."""
        return call("find_in_set", self, *as_list(str_list))

    def substr(self, start: Any, length: Any = None) -> Value:
        """The `length` characters from `start`, by default all the rest."""
        return call("substr", self, start, *given(length))

    def left(self, nchars: Any, /) -> Value:
        """The first `nchars` characters."""
        return call("left", self, nchars)

    def right(self, nchars: Any, /) -> Value:
        """The last `nchars` characters."""
        return call("right", self, nchars)

    def repeat(self, n: Any, /) -> Value:
        """The text or list, `n` times over."""
        return call("repeat", self, n)

    def lpad(self, width: Any, fillchar: Any = " ", /) -> Value:
        """The text padded on the left to `width` characters."""
        return call("lpad", self, width, fillchar)

    def rpad(self, width: Any, fillchar: Any = " ", /) -> Value:
        """The text padded on the right to `width` characters."""
        return call("rpad", self, width, fillchar)

    def translate(self, from_str: Any, to_str: Any) -> Value:
        """Replaces each character of `from_str` by the one at its place in `to_str`."""
        return call("translate", self, from_str, to_str)

    def replace(self, pattern: Any, replacement: Any) -> Value:
        """Replaces every occurrence of a substring."""
        return call("replace", self, pattern, replacement)

    def concat(self, other: Any, /, *args: Any) -> Value:
        """Strings or lists, end to end."""
        return call("concat", self, other, *args)

    def split(self, delimiter: Any, /) -> Value:
        """The list of the parts between delimiters."""
        return call("split", self, delimiter)

    def join(self, other: Any, /) -> Value:
        """`separator.join(strings)` or `strings.join(separator)`. NULLs are skipped."""
        return call("join", self, *(other if is_sequence(other) else [other]))

    def like(self, patterns: Any, /) -> Value:
        """Whether the text matches an SQL LIKE pattern, or any of several."""
        return call("like", self, *as_list(patterns))

    def ilike(self, patterns: Any, /) -> Value:
        """`like`, ignoring case."""
        return call("ilike", self, *as_list(patterns))

    def re_search(self, pattern: Any, /) -> Value:
        """Whether a regular expression matches anywhere in the text."""
        return call("re_search", self, pattern)

    rlike = re_search

    def re_extract(self, pattern: Any, index: Any) -> Value:
        """A group of the first match (0 is all of it), or the empty string."""
        return call("re_extract", self, pattern, index)

    def re_replace(self, pattern: Any, replacement: Any) -> Value:
        """Replaces every match. The replacement may name groups by a backslash and a digit."""
        return call("re_replace", self, pattern, replacement)

    def re_split(self, pattern: Any, /) -> Value:
        """The list of the parts between matches."""
        return call("re_split", self, pattern)

    def levenshtein(self, other: Any, /) -> Value:
        """The number of edits between two strings."""
        return call("levenshtein", self, other)

    def convert_base(self, from_base: Any, to_base: Any) -> Value:
        """The digits of an integer in another base."""
        return call("convert_base", self, from_base, to_base)

    def hashbytes(self, how: str = "sha256", /) -> Value:
        """A digest of the bytes."""
        return call("hashbytes", self, how)

    def hexdigest(self, how: str = "sha256", /) -> Value:
        """A digest of the bytes, in hexadecimal."""
        return call("hexdigest", self, how)

    def protocol(self) -> Value:
        """A URL's scheme."""
        return call("protocol", self)

    def authority(self) -> Value:
        """A URL's user, host and port."""
        return call("authority", self)

    def userinfo(self) -> Value:
        """A URL's user and password."""
        return call("userinfo", self)

    def host(self) -> Value:
        """A URL's host."""
        return call("host", self)

    def file(self) -> Value:
        """A URL's path and query."""
        return call("file", self)

    def path(self) -> Value:
        """A URL's path."""
        return call("path", self)

    def query(self, key: Any = None, /) -> Value:
        """A URL's query, or the value of one key in it."""
        return call("query", self, *given(key))

    def fragment(self) -> Value:
        """A URL's fragment."""
        return call("fragment", self)
