"""libicefold through ctypes: the declarations of icefold.h, its errors, and Ctrl-C."""

from __future__ import annotations

import ctypes
import operator
import os
import threading
from collections.abc import Generator, Iterator, Sequence
from ctypes import (
    POINTER,
    Structure,
    c_bool,
    c_char,
    c_char_p,
    c_double,
    c_int,
    c_int64,
    c_size_t,
    c_uint64,
    c_void_p,
)
from typing import Any

from . import _errors
from ._progress import ProgressBar


class Progress(Structure):
    """ice_progress."""

    _fields_ = (
        ("seconds", c_double),
        ("fraction", c_double),
        ("bytes_parsed", c_uint64),
        ("has_ended", c_bool),
    )


_Hook = ctypes.CFUNCTYPE(c_bool, ctypes.py_object)
_ProgressHook = ctypes.CFUNCTYPE(None, ctypes.py_object, POINTER(Progress))


class Options(Structure):
    """ice_options."""

    _fields_ = (
        ("size", c_size_t),
        ("threads", c_size_t),
        ("memory_limit", c_uint64),
        ("no_cache", c_bool),
        ("cache_dir", c_char_p),
        ("temp_dir", c_char_p),
        ("interrupted", _Hook),
        ("interrupted_context", ctypes.py_object),
        ("isa", c_char_p),
        ("batch_rows", c_size_t),
        ("no_optimizer", c_bool),
        ("cache_limit", c_uint64),
        ("progress", _ProgressHook),
        ("progress_context", ctypes.py_object),
        ("data_dir", c_char_p),
    )


class RunStats(Structure):
    """ice_run_stats."""

    _fields_ = (
        ("size", c_size_t),
        ("bytes_parsed", c_uint64),
        ("bytes_verified", c_uint64),
        ("nodes_reused", c_uint64),
        ("nodes_refreshed", c_uint64),
        ("nodes_computed", c_uint64),
        ("bytes_spilled", c_uint64),
    )


class CacheStats(Structure):
    """ice_cache_stats."""

    _fields_ = (
        ("size", c_size_t),
        ("folder", c_char_p),
        ("results", c_uint64),
        ("bytes", c_uint64),
        ("limit", c_uint64),
    )


class FileOptions(Structure):
    """ice_file_options."""

    _fields_ = (
        ("more_paths", POINTER(c_char_p)),
        ("filename_column", c_char_p),
        ("hive_partitioning", c_int),
        ("append_only", c_bool),
    )


class CsvOptions(Structure):
    """ice_csv_options. `types` alternates names and types, as an array of ice_column_type does."""

    _fields_ = (
        ("size", c_size_t),
        ("delimiter", c_char),
        ("header", c_int),
        ("nullstr", POINTER(c_char_p)),
        ("types", POINTER(c_char_p)),
        ("quote", c_char_p),
        ("has_skip", c_bool),
        ("skip", c_size_t),
        ("encoding", c_char_p),
        ("decimal_separator", c_char),
        ("dateformat", c_char_p),
        ("null_padding", c_bool),
        ("keep_empty_rows", c_bool),
        ("files", POINTER(FileOptions)),
    )


class JsonOptions(Structure):
    """ice_json_options."""

    _fields_ = (("size", c_size_t), ("encoding", c_char_p), ("files", POINTER(FileOptions)))


class ParquetOptions(Structure):
    """ice_parquet_options."""

    _fields_ = (("size", c_size_t), ("files", POINTER(FileOptions)))


class PsvOptions(Structure):
    """ice_psv_options."""

    _fields_ = (
        ("size", c_size_t),
        ("input", c_char_p),
        ("type", c_char_p),
        ("declared", POINTER(c_char_p)),
        ("encoding", c_char_p),
        ("files", POINTER(FileOptions)),
    )


class WriteOptions(Structure):
    """ice_write_options."""

    _fields_ = (
        ("size", c_size_t),
        ("delimiter", c_char),
        ("no_header", c_bool),
        ("compression", c_char_p),
        ("row_group_rows", c_size_t),
    )


class Change(Structure):
    """ice_change."""

    _fields_ = (("table", c_char_p), ("kind", c_int), ("rows", c_void_p))


class WatchOptions(Structure):
    """ice_watch_options."""

    _fields_ = (
        ("size", c_size_t),
        ("loop", c_void_p),
        ("callback", c_void_p),
        ("context", c_void_p),
        ("poll_milliseconds", c_uint64),
        ("patience_milliseconds", c_uint64),
    )


_P, _TEXT = c_void_p, c_char_p
_CELL = (c_bool, _P, c_uint64, c_size_t, _P)

# The result's type, then the parameters'.
_PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "version": (_TEXT,),
    "free": (None, _P),
    "error_status": (c_int, _P),
    "error_text": (_TEXT, _P),
    "error_free": (None, _P),
    "table_error": (_P, _P),
    "connect": (_P, _P),
    "connection_error": (_P, _P),
    "disconnect": (None, _P),
    "cancel": (None, _P),
    "isa": (_TEXT, _P),
    "last_run": (None, _P, _P),
    "cache_info": (_P, _P, _P),
    "cache_clear": (_P, _P),
    "create_view": (_P, _P, _TEXT, _P, c_bool),
    "create_table": (_P, _P, _TEXT, _P, c_bool),
    "named_table": (_P, _P, _TEXT),
    "drop_table": (_P, _P, _TEXT, c_bool),
    "list_tables": (_P, _P, _P),
    "signed_union": (_P, _P, _P),
    "signed_join": (_P, _P, _P, _P),
    "apply": (_P, _P, _P, c_size_t),
    "insert": (_P, _P, _TEXT, _P),
    "delete": (_P, _P, _TEXT, _P),
    "live": (_P, _P),
    "view_error": (_P, _P),
    "view_release": (None, _P),
    "view_close": (None, _P),
    "view_rows": (_P, _P),
    "view_changes": (_P, _P),
    "view_explain": (_P, _P, _P),
    "view_watch": (_P, _P, _P, _P),
    "watch_next": (_P, _P, c_uint64),
    "watch_stop": (None, _P),
    "error_new": (_P, c_int, _TEXT),
    "function_create": (_P, _P, _P),
    "function_release": (None, _P),
    "call_function": (_P, _P, _P),
    "format_html": (_P, _P, c_size_t, _P),
    "from_arrow": (_P, _P, _P, _P),
    "from_arrow_stream": (_P, _P, _P),
    "to_arrow_stream": (_P, _P, _P),
    "to_arrow_schema": (_P, _P, _P),
    "read_csv": (_P, _P, _TEXT, _P),
    "read_json": (_P, _P, _TEXT, _P),
    "read_parquet": (_P, _P, _TEXT, _P),
    "read_psv": (_P, _P, _TEXT, _P),
    "read_chord": (_P, _P, _TEXT, _P),
    "to_psv": (_P, _P, _TEXT, _P),
    "to_csv": (_P, _P, _TEXT, _P),
    "to_json": (_P, _P, _TEXT, _P),
    "to_parquet": (_P, _P, _TEXT, _P),
    "expr_retain": (_P, _P),
    "expr_release": (None, _P),
    "col": (_P, _TEXT),
    "col_of": (_P, _P, _TEXT),
    "rows_of": (_P, _P),
    "null": (_P,),
    "bool": (_P, c_bool),
    "i64": (_P, c_int64),
    "f64": (_P, c_double),
    "str_n": (_P, _TEXT, c_size_t),
    "binary": (_P, _TEXT, c_size_t),
    "list_of": (_P, _P, c_size_t),
    "as": (_P, _TEXT, _P),
    "call": (_P, _TEXT, _P),
    "option": (_P, _TEXT, _P),
    "step": (_P, _TEXT, _P, _P),
    "state": (_P, _TEXT),
    "as_table": (_P, _P, _P),
    "retain": (_P, _P),
    "release": (None, _P),
    "verb": (_P, _TEXT, _P, _P, _P),
    "sql": (_P, _P, _TEXT, _P),
    "table_sql": (_P, _P, _TEXT, _P),
    "alias": (_P, _P, _TEXT),
    "dictionary_create": (_P, _P),
    "dictionary_free": (None, _P),
    "dictionary_load": (_P, _P, _TEXT),
    "dictionary_define": (_P, _P, _TEXT, _TEXT),
    "dictionary_bind": (_P, _P, _TEXT, _P, _P),
    "dictionary_storage": (_P, _P, _TEXT, _P),
    "dictionary_count": (c_size_t, _P, c_int),
    "dictionary_name": (_TEXT, _P, c_int, c_size_t),
    "icicle": (_P, _P, _TEXT, _P),
    "icicle_is_query": (c_bool, _TEXT),
    "collect": (_P, _P),
    "collect_flat": (_P, _P),
    "column_count": (c_size_t, _P),
    "column_name": (_TEXT, _P, c_size_t),
    "column_type_name": (_TEXT, _P, c_size_t),
    "is_collected": (c_bool, _P),
    "row_count": (c_uint64, _P),
    "get_bool": _CELL,
    "get_i64": _CELL,
    "get_f64": _CELL,
    "get_str": (*_CELL, _P),
    "format": (_P, _P, c_size_t, _P),
    "explain": (_P, _P, _P),
    "explain_steps": (_P, _P, _P, _P),
    "images_free": (None, _P),
    "image_list": (_P, _P, _TEXT, c_int, _P),
    "read_image": (_P, _P, _TEXT, _TEXT),
    "commit": (_P, _P, _TEXT, _P, _P, c_size_t, _TEXT, _P),
    "tag": (_P, _P, _TEXT, _TEXT),
    "untag": (_P, _P, _TEXT, _TEXT),
    "checkout": (_P, _P, _TEXT, _P),
    "image_diff": (_P, _P, _TEXT, _TEXT, _TEXT),
    "image_remove": (_P, _P, _TEXT, c_int, _P),
    "image_cleanup": (_P, _P, _P),
    "image_verify": (_P, _P, _TEXT, _P),
    "image_pull": (_P, _P, _TEXT, _P, _P),
    "image_push": (_P, _P, _TEXT, _P, _P),
    "build": (_P, _P, _TEXT, _P, _P),
    "rebuild": (_P, _P, _TEXT, _P, _P),
    "image_splitfile": (_P, _P, _TEXT, _P),
    "node_hash": (_P, _P, _P),
    "plan_write": (_P, _P, c_int, _P),
    "plan_free": (None, _P),
    "plan_read": (_P, _P, _TEXT, c_size_t, _P, c_size_t),
    "plan_part": (_P, _P, _P, _P),
    "unbound": (_P, _P, _TEXT, _P),
    "set_engine": (None, _P, _P, _P),
}


class _Library:
    """The functions of icefold.h, each declared when it is first used."""

    def __init__(self) -> None:
        beside = os.path.join(os.path.dirname(__file__), "libicefold.so")
        path = os.environ.get("ICEFOLD_LIBRARY") or beside
        try:
            self._library = ctypes.CDLL(path)
        except OSError as error:
            raise ImportError(
                f"cannot load libicefold ({error}): install the package with pip, "
                "or set ICEFOLD_LIBRARY to a built libicefold.so"
            ) from error

    def __getattr__(self, name: str) -> Any:
        function = getattr(self._library, name)
        function.restype, *function.argtypes = _PROTOTYPES[name.removeprefix("ice_")]
        setattr(self, name, function)
        return function


lib = _Library()


class _Signals(threading.local):
    """Lets Python's signal handlers run during a query, and keeps what they raise.

    A handler runs as soon as any Python code does, which in a plain callback is before its `try`.
    So the hooks resume generators that are already inside one.
    """

    # `signals[progress]` gets to the thread's generator without running any Python code on the way.
    __getitem__ = property(operator.attrgetter("report"))

    def __init__(self) -> None:
        self.raised: BaseException | None = None
        self.missed: BaseException | None = None  # raised during a report, which has no answer
        self.poll, self.report = self._watch().__next__, self._show().send
        self.poll()
        self.report(None)

    def raise_missed(self) -> None:
        """Raises what a handler raised during a report."""
        if self.missed is not None:
            missed, self.missed = self.missed, None
            raise missed

    def _watch(self) -> Iterator[bool]:
        stop = False
        while True:
            try:
                while True:
                    answer, stop = stop, False
                    yield answer
                    self.raise_missed()
            except GeneratorExit:
                return
            except BaseException as error:  # noqa: BLE001 - raised again when the query stops
                self.raised, stop = error, True

    def _show(self) -> Generator[None, Any, None]:
        bar = ProgressBar()
        while True:
            try:
                while True:
                    bar.show((yield).contents)
            except GeneratorExit:
                return
            except BaseException as error:  # noqa: BLE001 - raised again by the next poll
                self.missed = error


signals = _Signals()
interrupted = _Hook(operator.methodcaller("poll"))
progressed = _ProgressHook(operator.getitem)

_BY_STATUS = (
    _errors.Error,
    _errors.InvalidError,
    _errors.WrongTypeError,
    _errors.ComputeError,
    _errors.MalformedFileError,
    _errors.FileError,
    _errors.OutOfMemoryError,
    _errors.UnsupportedError,
    _errors.CancelledError,
)


def exception(error: int) -> BaseException:
    """The exception for a borrowed ice_error."""
    kind = _BY_STATUS[lib.ice_error_status(error)]
    message = lib.ice_error_text(error).decode(errors="replace")
    if kind is _errors.CancelledError and signals.raised is not None:
        raised, signals.raised = signals.raised, None
        return raised
    if kind is _errors.InvalidError and "no column" in message:
        return _errors.UnknownColumnError(message)
    return kind(message)


def check(error: int | None) -> None:
    """Raises an ice_error that a function returned, and frees it."""
    if error:
        try:
            raise exception(error)
        finally:
            lib.ice_error_free(error)
    signals.raise_missed()


def returned_text(function: Any, *arguments: object) -> str:
    """Calls a function whose last parameter receives text for ice_free."""
    out = c_char_p()
    check(function(*arguments, ctypes.byref(out)))
    text = out.value or b""
    lib.ice_free(out)
    return text.decode(errors="replace")


def utf8(text: str) -> bytes:
    """The bytes of a string, which may hold NULs."""
    try:
        return text.encode()
    except UnicodeEncodeError as error:
        raise _errors.InvalidError(f"{text!r:.80} is not valid Unicode") from error


def c_text(text: object) -> bytes:
    """A name or an option as a C string."""
    if not isinstance(text, str):
        raise _errors.WrongTypeError(f"expected text, not {type(text).__name__}")
    return _without_nul(utf8(text))


def c_optional(text: object) -> bytes | None:
    """The same, or NULL for None."""
    return None if text is None else c_text(text)


def c_texts(items: Sequence[bytes]) -> ctypes.Array[c_char_p]:
    """A list that ends with NULLs: two, for a list of pairs."""
    return (c_char_p * (len(items) + 2))(*items)


def c_path(path: object) -> bytes:
    """A path or a URL as a C string, with a leading ~ expanded."""
    if not isinstance(path, str | bytes | os.PathLike):
        raise _errors.WrongTypeError(f"expected a path, not {type(path).__name__}")
    return _without_nul(os.path.expanduser(os.fsencode(path)))


def c_char_option(option: str, value: object) -> bytes:
    """An option that is one character, or the zero that means its default."""
    if value is None:
        return b"\0"
    text = c_text("\t" if value == "\\t" else value)
    if len(text) != 1:
        raise _errors.InvalidError(f"{option}= must be one ASCII character, not {value!r}")
    return text


def c_count(option: str, value: object, least: int = 0) -> int:
    """An option that is a count, or the zero that means its default."""
    if value is None:
        return 0
    if isinstance(value, bool) or not isinstance(value, int) or not least <= value < 2**63:
        raise _errors.InvalidError(f"{option}= must be an integer from {least}, not {value!r}")
    return value


def _without_nul(text: bytes) -> bytes:
    if b"\0" in text:
        raise _errors.InvalidError(f"{text!r:.80} holds a NUL character")
    return text


def refuse_options(function: str, options: dict[str, Any]) -> None:
    """Fails on keywords that other backends take and that would be ignored here."""
    for keyword, value in options.items():
        if value is not None:
            raise _errors.UnsupportedError(f"{function} has no option {keyword}=")
