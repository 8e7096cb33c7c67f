"""Icicle queries and modules, through a dictionary that lasts for one call."""

from __future__ import annotations

import contextlib
import ctypes
import datetime
import os
from collections.abc import Iterator, Mapping
from ctypes import byref, c_bool, c_char_p, c_int, c_size_t, c_uint64, c_void_p, sizeof
from typing import TYPE_CHECKING, Any

from ._errors import InvalidError, WrongTypeError
from ._library import PsvOptions, c_count, c_path, c_text, c_texts, check, lib, returned_text
from ._table import Table

if TYPE_CHECKING:
    from ._connection import Connection

Source = str | os.PathLike[str]
_FORMS = ("values", "text")
_INPUTS = 1  # of ice_entry_kind


class _FactsOptions(ctypes.Structure):
    """ice_facts_options."""

    _fields_ = (
        ("size", c_size_t),
        ("entity", c_char_p),
        ("time", c_char_p),
        ("tombstone", c_char_p),
        ("parse_text", c_bool),
    )


class _Options(ctypes.Structure):
    """ice_icicle_options."""

    _fields_ = (
        ("size", c_size_t),
        ("snapshot", c_char_p),
        ("chord", c_void_p),
        ("max_map_size", c_uint64),
        ("form", c_int),
    )


@contextlib.contextmanager
def _dictionary() -> Iterator[c_void_p]:
    handle = c_void_p()
    check(lib.ice_dictionary_create(byref(handle)))
    try:
        yield handle
    finally:
        lib.ice_dictionary_free(handle)


def _is_file(source: Source) -> bool:
    return not isinstance(source, str) or (source.endswith(".icicle") and "\n" not in source)


def _add_module(dictionary: c_void_p, module: Source) -> None:
    if _is_file(module):
        check(lib.ice_dictionary_load(dictionary, c_path(module)))
    else:
        check(lib.ice_dictionary_define(dictionary, c_text(module), None))


def _has_ending(data: Any, ending: str) -> bool:
    """Whether `data` is the path of such a file, compressed or not."""
    if not isinstance(data, str | os.PathLike):
        return False
    return os.fspath(data).lower().removesuffix(".gz").removesuffix(".zst").endswith(ending)


def _table(con: Connection, data: Any) -> Table:
    if isinstance(data, Table):
        return data
    if not isinstance(data, str | os.PathLike):
        return con.memtable(data)
    if _has_ending(data, ".parquet"):
        return con.read_parquet(data)
    is_json = any(_has_ending(data, ending) for ending in (".json", ".jsonl", ".ndjson"))
    return con.read_json(data) if is_json else con.read_csv(data)


def _read_psv(con: Connection, dictionary: c_void_p, name: str, path: Source) -> Table:
    def storage(key: bytes) -> str:
        return returned_text(lib.ice_dictionary_storage, dictionary, key)

    if not storage(c_text(name)):
        raise InvalidError(f"PSV has no types, so a module must declare the input {name}")
    count = lib.ice_dictionary_count(dictionary, _INPUTS)
    inputs = (lib.ice_dictionary_name(dictionary, _INPUTS, i) for i in range(count))
    options = PsvOptions(
        input=c_text(name),
        type=c_text(storage(c_text(name))),
        declared=c_texts(list(filter(storage, inputs))),
    )
    return con._read("read_psv", path, options)


def _bind(dictionary: c_void_p, name: str, facts: Table, columns: _FactsOptions | None) -> None:
    key, options = c_text(name), None if columns is None else byref(columns)
    check(lib.ice_dictionary_bind(dictionary, key, lib.ice_retain(facts._handle), options))


def _day(snapshot: Any) -> bytes | None:
    if isinstance(snapshot, datetime.datetime):
        snapshot = snapshot.date()
    if isinstance(snapshot, datetime.date):
        snapshot = snapshot.isoformat()
    return None if snapshot is None else c_text(snapshot)


def _chord(con: Connection, chord: Any) -> Table:
    is_table = any(_has_ending(chord, ending) for ending in (".csv", ".parquet", ".json"))
    if isinstance(chord, str | os.PathLike) and not is_table:
        return con.read_chord(chord)
    return _table(con, chord)


def plan(
    con: Connection,
    source: Source,
    *,
    inputs: Mapping[str, Any],
    module: Source | None,
    snapshot: Any,
    chord: Any,
    columns: tuple[str | None, ...],
    max_map_size: int | None,
    form: str,
) -> Table:
    """See `Connection.icicle`. `columns` are the names of the entity, time and tombstone."""
    if not isinstance(inputs, Mapping):
        raise WrongTypeError("inputs= must map the names of inputs to their facts")
    if form not in _FORMS:
        raise InvalidError(f'form= must be "values" or "text", not {form!r}')
    names = _FactsOptions(sizeof(_FactsOptions), *(c if c is None else c_text(c) for c in columns))
    dates = None if chord is None else _chord(con, chord)
    options = _Options(
        sizeof(_Options),
        _day(snapshot),
        None if dates is None else dates._handle,
        c_count("max_map_size", max_map_size, 1),
        _FORMS.index(form),
    )
    is_query = not _is_file(source) and lib.ice_icicle_is_query(c_text(source))
    with _dictionary() as dictionary:
        # Features may read inputs that only their tables define, and PSV needs declared types.
        for name, data in inputs.items():
            if not _has_ending(data, ".psv"):
                _bind(dictionary, name, _table(con, data), names)
        for text in (module, None if is_query else source):
            if text is not None:
                _add_module(dictionary, text)
        for name, data in inputs.items():
            if _has_ending(data, ".psv"):
                _bind(dictionary, name, _read_psv(con, dictionary, name, data), None)
        query = c_text(source) if is_query else None
        return Table(lib.ice_icicle(dictionary, query, byref(options)), con)
