"""Live views, and watching them."""

from __future__ import annotations

import ctypes
import math
import threading
import time
from collections.abc import Callable
from typing import ClassVar, NoReturn

from . import _library, _results
from ._errors import InvalidError, WrongTypeError
from ._library import check, exception, lib
from ._schema import Schema
from ._table import Table

# A wait is cut into slices of this length, between which Ctrl-C and `close` are seen.
_WAIT_MILLISECONDS = 50


class LiveView(_results.Expr):
    """A table's result, kept current as its mutable tables and files change. See `Table.live`.

    `to_pyarrow` and the other outputs give the rows as they are now.
    """

    __slots__ = ("_handle", "_is_closed", "_table")
    _release: ClassVar[Callable[[int], None]] = lib.ice_view_release

    def __init__(self, table: Table) -> None:
        self._table = table
        self._is_closed = False
        self._handle = lib.ice_live(lib.ice_retain(table._handle))
        if error := lib.ice_view_error(self._handle):
            raise exception(error)

    def __del__(self) -> None:
        type(self)._release(self._handle)

    def __reduce__(self) -> NoReturn:
        raise WrongTypeError("a live view cannot be pickled or copied")

    def __enter__(self) -> LiveView:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stops keeping the view, frees its memory and ends its watches. Any thread may."""
        self._is_closed = True
        lib.ice_view_close(self._handle)

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns' names."""
        return self._table.columns

    def schema(self) -> Schema:
        """The columns' names and types."""
        return self._table.schema()

    def as_table(self) -> Table:
        """The rows as they are now, in a table that later changes leave alone."""
        return Table(lib.ice_view_rows(self._handle), self._table._connection)

    def collect(self) -> Table:
        """The same as `as_table`."""
        return self.as_table()

    def changes(self) -> Table:
        """The difference since the last call, or at the first call all the rows.

        Each distinct row that differs is there once. Its last column, `multiplicity`, says how many
        copies have come, or if it is negative, gone. A row that was updated is one of each. If the
        view has that column already, its rows are signed, and this says how far each has moved.
        """
        return Table(lib.ice_view_changes(self._handle), self._table._connection)

    def watch(
        self, *, timeout: float | None = None, poll: float = 0.5, patience: float = 5
    ) -> Watch:
        """Gives an iterator that waits for each change, and yields what `changes` gives then.

        Args:
            timeout: The iterator ends after this many seconds without a change.
            poll: Files are looked at this often, in seconds, besides when the system reports one.
            patience: A file may be missing or broken for this many seconds before that is raised.
        """
        return Watch(self, timeout, poll, patience)

    def explain(self) -> str:
        """The operators that keep the view, with the rows and the memory that each holds."""
        return _library.returned_text(lib.ice_view_explain, self._handle)

    def node_hash(self) -> str:
        """That of the table which the view keeps."""
        return self._table.node_hash()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.as_table().__arrow_c_stream__(requested_schema)

    def __repr__(self) -> str:
        return "<closed live view>" if self._is_closed else f"Live view\n{self.preview()}"


def _milliseconds(option: str, seconds: object) -> int:
    if isinstance(seconds, bool) or not isinstance(seconds, int | float) or not 0 <= seconds < 1e9:
        raise InvalidError(f"{option}= must be a number of seconds, not {seconds!r}")
    return max(math.ceil(seconds * 1000), 1)


class Watch:
    """An iterator over a view's changes, and a context manager. See `LiveView.watch`."""

    _stop: ClassVar[Callable[[object], None]] = lib.ice_watch_stop

    def __init__(self, view: LiveView, timeout: float | None, poll: float, patience: float) -> None:
        self._handle = ctypes.c_void_p()
        self._view, self._is_closed, self._waiting = view, False, threading.Lock()
        self._timeout = math.inf if timeout is None else _milliseconds("timeout", timeout) / 1000
        options = _library.WatchOptions(
            ctypes.sizeof(_library.WatchOptions),
            poll_milliseconds=_milliseconds("poll", poll),
            patience_milliseconds=_milliseconds("patience", patience),
        )
        check(lib.ice_view_watch(view._handle, ctypes.byref(options), ctypes.byref(self._handle)))

    def __del__(self) -> None:
        type(self)._stop(self._handle)

    def __enter__(self) -> Watch:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Watch:
        return self

    def __next__(self) -> Table:
        deadline = time.monotonic() + self._timeout
        with self._waiting:
            while not (self._is_closed or self._view._is_closed) and time.monotonic() < deadline:
                if changes := lib.ice_watch_next(self._handle, _WAIT_MILLISECONDS):
                    try:
                        return Table(changes, self._view._table._connection)
                    except InvalidError:
                        if not self._view._is_closed:
                            raise
        self.close()
        raise StopIteration

    def close(self) -> None:
        """Ends the iteration, and lets go of the files. Any thread or signal handler may."""
        self._is_closed = True
        # A thread that is waiting does the rest when it sees the flag.
        if self._waiting.acquire(blocking=False):
            handle, self._handle = self._handle, ctypes.c_void_p()
            lib.ice_watch_stop(handle)
            self._waiting.release()
