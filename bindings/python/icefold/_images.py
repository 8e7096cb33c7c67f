"""Versioned images and Splitfile builds: docs/images.md and docs/splitfiles.md."""

from __future__ import annotations

import ctypes
import itertools
import os
from collections.abc import Iterable, Iterator, Mapping
from ctypes import (
    POINTER,
    Structure,
    byref,
    c_bool,
    c_char_p,
    c_int,
    c_size_t,
    c_uint64,
    c_void_p,
    sizeof,
)
from datetime import datetime, timezone
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from . import _library
from ._errors import FileError, InvalidError, MalformedFileError
from ._library import c_optional, c_path, c_text, c_texts, check, lib
from ._table import Table

if TYPE_CHECKING:
    from ._connection import Connection, StrPath


class ImageTable(NamedTuple):
    """A table of an image. Only `Images.show` fills in more than its hash."""

    hash: str
    rows: int
    bytes: int
    objects: tuple[str, ...]
    """The paths of its Parquet files, in order."""


class Image(NamedTuple):
    """An immutable set of tables. As text it is its spec, "repository:hash"."""

    repository: str
    hash: str
    parent: str | None
    """None for the empty root image."""
    created: datetime | None
    """None for a source that is not in this data folder."""
    comment: str
    tags: tuple[str, ...]
    is_latest: bool
    tables: dict[str, ImageTable]

    def __str__(self) -> str:
        return f"{self.repository}:{self.hash}"


class BuildStep(NamedTuple):
    """What one command of a Splitfile did."""

    command: str
    hash: str
    """That of the image that it came to."""
    cached: bool
    """Whether that image existed already."""
    tables: dict[str, str]
    """If not, how it came by each table that it made: "computed", "reused" or "refreshed"."""


class Build(NamedTuple):
    """The outcome of a build."""

    image: Image
    steps: list[BuildStep]


class StoreStats(NamedTuple):
    """What was deleted, checked or copied."""

    images: int
    tables: int
    objects: int
    bytes: int
    tags: int
    refs_kept: int
    """Tags, or "latest", that a copy left alone because they had gone another way."""


class _Table(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("hash", c_char_p),
        ("rows", c_uint64),
        ("bytes", c_uint64),
        ("objects", POINTER(c_char_p)),
    )


class _Image(Structure):
    _fields_ = (
        *((name, c_char_p) for name in ("repository", "hash", "parent", "created", "comment")),
        ("upstream", c_char_p),
        ("tags", POINTER(c_char_p)),
        ("is_latest", c_bool),
        ("is_missing", c_bool),
        ("tables", POINTER(POINTER(_Table))),
    )


class _Images(Structure):
    _fields_ = (("count", c_size_t), ("items", POINTER(POINTER(_Image))))


class _Stats(Structure):
    _fields_ = (("size", c_size_t), *((name, c_uint64) for name in StoreStats._fields))


class _CopyOptions(Structure):
    _fields_ = (
        ("size", c_size_t),
        ("remote", c_char_p),
        ("repository", c_char_p),
        ("overwrite_tags", c_bool),
        ("verify", c_bool),
    )


class _Event(Structure):
    _fields_ = (("kind", c_int), ("step", c_size_t), ("step_count", c_size_t), ("text", c_char_p))


_Report = ctypes.CFUNCTYPE(None, c_void_p, POINTER(_Event))


class _BuildOptions(Structure):
    _fields_ = (
        ("size", c_size_t),
        ("repository", c_char_p),
        ("arguments", POINTER(c_char_p)),
        ("against", POINTER(c_char_p)),
        ("update", c_bool),
        ("report", _Report),
        ("report_context", c_void_p),
        ("verify", c_bool),
    )


_ITSELF, _LOG, _SOURCES, _DEPENDENTS, _ALL = range(5)
_BEGUN, _CACHED, _COMPUTED, _REUSED, _EXTENDED, _DONE = range(6)
_UNUSED = 4
_HOW = {_COMPUTED: "computed", _REUSED: "reused", _EXTENDED: "refreshed"}


def _until_null(items: Any) -> Iterator[Any]:
    return itertools.takewhile(bool, items) if items else iter(())


def _image(image: _Image) -> Image:
    tables = {
        table.name.decode(): ImageTable(
            table.hash.decode(),
            table.rows,
            table.bytes,
            tuple(map(os.fsdecode, _until_null(table.objects))),
        )
        for table in (pointer.contents for pointer in _until_null(image.tables))
    }
    try:
        created = datetime.fromisoformat(image.created.decode().removesuffix("Z"))
    except ValueError:
        created = None
    return Image(
        image.repository.decode(),
        image.hash.decode(),
        image.parent.decode() if image.parent else None,
        created and created.replace(tzinfo=timezone.utc),
        image.comment.decode(),
        tuple(tag.decode() for tag in _until_null(image.tags)),
        image.is_latest,
        tables,
    )


def _spec(image: str | Image) -> bytes:
    return c_text(str(image) if isinstance(image, Image) else image)


def _steps(events: list[tuple[int, str]]) -> list[BuildStep]:
    steps: list[BuildStep] = []
    for kind, text in events:
        if kind == _BEGUN:
            steps.append(BuildStep(text, "", False, {}))
        elif kind in _HOW:
            steps[-1].tables[text] = _HOW[kind]
        else:
            step = steps[-1]
            steps[-1] = step._replace(hash=text) if kind == _DONE else step._replace(cached=True)
    return steps


def _read_splitfile(path: StrPath) -> str:
    try:
        return Path(os.fsdecode(c_path(path))).read_bytes().decode()
    except OSError as error:
        raise FileError(f"cannot read {os.fspath(path)!r:.200}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise MalformedFileError(f"{os.fspath(path)} is not UTF-8") from error


class Images:
    """The images in a connection's data folder, as `con.images`.

    An image is given as an `Image`, or as a spec: "[namespace/]name[:ref]", where the ref is a tag,
    the start of a hash, or "latest", which is the default.
    """

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def _images(self, function: Any, *arguments: object) -> list[Image]:
        out = POINTER(_Images)()
        try:
            check(function(self._connection._handle, *arguments, byref(out)))
            return [_image(out.contents.items[i].contents) for i in range(out.contents.count)]
        finally:
            lib.ice_images_free(out)

    def _stats(self, function: Any, *arguments: object) -> StoreStats:
        stats = _Stats(sizeof(_Stats))
        check(function(self._connection._handle, *arguments, byref(stats)))
        return StoreStats(*(getattr(stats, name) for name in StoreStats._fields))

    def read(self, image: str | Image, table: str, /) -> Table:
        """One table of an image, as a lazy table. It stays the same when the ref moves."""
        handle = lib.ice_read_image(self._connection._handle, _spec(image), c_text(table))
        return Table(handle, self._connection)

    def commit(
        self, repository: str, tables: Mapping[str, Any], /, *, message: str | None = None
    ) -> Image:
        """Makes an image of the repository's latest, with some tables added, replaced or dropped.

        The repository is made if need be. If no table changes, this gives the latest image.

        Args:
            repository: "name" or "namespace/name".
            tables: For each name a table, anything that `memtable` takes, the path of a file, or
                None to drop the table.
            message: The image's comment.
        """
        names, comment = c_texts([c_text(name) for name in tables]), c_optional(message)
        target, given = c_text(repository), [self._as_table(rows) for rows in tables.values()]
        handles = [None if table is None else lib.ice_retain(table._handle) for table in given]
        array = (c_void_p * len(handles))(*handles)
        return self._images(lib.ice_commit, target, names, array, len(handles), comment)[0]

    def _as_table(self, rows: Any) -> Table | None:
        if rows is None or isinstance(rows, Table):
            return rows
        if isinstance(rows, str | os.PathLike):
            return self._connection.sql("SELECT * FROM read(?)", params=[os.fspath(rows)])
        return Table(self._connection._import(rows, None), self._connection)

    def show(self, image: str | Image, /) -> Image:
        """An image, with the sizes and files of its tables."""
        return self._images(lib.ice_image_list, _spec(image), _ITSELF)[0]

    def log(self, image: str | Image, /) -> list[Image]:
        """An image, its parent, and so on to the root."""
        return self._images(lib.ice_image_list, _spec(image), _LOG)

    def all(self, repository: str | None = None, /) -> list[Image]:
        """Every image of a repository, or of all of them, oldest first."""
        return self._images(lib.ice_image_list, c_optional(repository), _ALL)

    def tag(self, image: str | Image, tag: str, /) -> None:
        """Names an image. Setting a tag again moves it."""
        check(lib.ice_tag(self._connection._handle, _spec(image), c_text(tag)))

    def untag(self, repository: str, tag: str, /) -> None:
        """Deletes a tag."""
        check(lib.ice_untag(self._connection._handle, c_text(repository), c_text(tag)))

    def checkout(self, image: str | Image, /) -> Image:
        """Makes an image its repository's latest."""
        return self._images(lib.ice_checkout, _spec(image))[0]

    def diff(self, old: str | Image, new: str | Image, table: str, /) -> Table:
        """The rows by which a table differs, each with a signed `multiplicity`, as a lazy table."""
        handle = lib.ice_image_diff(self._connection._handle, _spec(old), _spec(new), c_text(table))
        return Table(handle, self._connection)

    def remove(self, image: str | Image, /, *, force: bool = False) -> list[Image]:
        """Removes an image and its descendants, or for a spec without a ref the repository.

        Unless forced, it refuses to remove the latest image, or one that another was built from.
        """
        return self._images(lib.ice_image_remove, _spec(image), int(bool(force)))

    def prune(self, repository: str, /) -> list[Image]:
        """Removes the images that lead to no tag, "latest" or source of another image."""
        return self._images(lib.ice_image_remove, c_text(repository), _UNUSED)

    def cleanup(self) -> StoreStats:
        """Deletes what no repository, and no running commit or build, uses."""
        return self._stats(lib.ice_image_cleanup)

    def verify(self, repository: str | None = None, /) -> StoreStats:
        """Checks every stored byte, and raises `MalformedFileError` at any damage."""
        return self._stats(lib.ice_image_verify, c_optional(repository))

    def _copy(
        self, function: Any, image: str | Image, remote: StrPath | None, *rest: Any
    ) -> StoreStats:
        folder = None if remote is None else c_path(remote)
        return self._stats(
            function, _spec(image), byref(_CopyOptions(sizeof(_CopyOptions), folder, *rest))
        )

    def pull(
        self,
        image: str | Image,
        /,
        remote: StrPath | None = None,
        *,
        repository: str | None = None,
        overwrite_tags: bool = False,
        verify: bool = False,
    ) -> StoreStats:
        """Copies a repository, or one image and its history, from another data folder.

        Args:
            image: A repository, or a spec with a ref.
            remote: The folder. By default, the one that the repository first came from.
            repository: The name that it is to have where it arrives.
            overwrite_tags: Moves tags and "latest" even if they have gone another way.
            verify: Reads what is there already, and replaces what is damaged.
        """
        name = c_optional(repository)
        return self._copy(lib.ice_image_pull, image, remote, name, overwrite_tags, verify)

    def push(
        self,
        image: str | Image,
        /,
        remote: StrPath | None = None,
        *,
        repository: str | None = None,
        overwrite_tags: bool = False,
        verify: bool = False,
    ) -> StoreStats:
        """Copies to another data folder. The arguments are those of `pull`."""
        name = c_optional(repository)
        return self._copy(lib.ice_image_push, image, remote, name, overwrite_tags, verify)

    def _build(self, function: Any, what: bytes, **options: Any) -> Build:
        events: list[tuple[int, str]] = []

        def note(_: object, event: Any) -> None:
            try:
                events.append((event.contents.kind, event.contents.text.decode()))
            except BaseException as error:  # noqa: BLE001 - Ctrl-C, which the next poll raises
                _library.signals.missed = error

        settings = _BuildOptions(sizeof(_BuildOptions), report=_Report(note), **options)
        return Build(self._images(function, what, byref(settings))[0], _steps(events))

    def build(
        self,
        path: StrPath | None = None,
        /,
        *,
        text: str | None = None,
        repository: str | None = None,
        args: Mapping[str, object] | None = None,
        verify: bool = False,
    ) -> Build:
        """Runs a Splitfile. No repository changes unless it succeeds.

        Args:
            path: The file.
            text: The Splitfile itself, in place of a path.
            repository: The output. By default, the file's name without its ending.
            args: The value of each ${NAME}.
            verify: Reads each table that would be reused, and computes a damaged one again.
        """
        if path is not None and text is None:
            text = _read_splitfile(path)
            repository = Path(path).stem if repository is None else repository
        elif path is not None or text is None:
            raise InvalidError("build takes either a path or text=")
        pairs = [
            c_text(part) for name, value in (args or {}).items() for part in (name, str(value))
        ]
        return self._build(
            lib.ice_build,
            c_text(text),
            repository=c_optional(repository),
            arguments=c_texts(pairs),
            verify=verify,
        )

    def rebuild(
        self,
        image: str | Image,
        /,
        *,
        against: str | Image | Iterable[str | Image] = (),
        update: bool = False,
        repository: str | None = None,
        verify: bool = False,
    ) -> Build:
        """Runs an image's steps again.

        Args:
            image: One that a Splitfile made.
            against: Images that take the place of the sources in their repositories.
            update: Moves every other source to its latest image.
            repository: The output. By default, the image's own repository.
            verify: As for `build`.
        """
        swaps = [against] if isinstance(against, str | Image) else against
        return self._build(
            lib.ice_rebuild,
            _spec(image),
            repository=c_optional(repository),
            against=c_texts([_spec(swap) for swap in swaps]),
            update=update,
            verify=verify,
        )

    def provenance(self, image: str | Image, /) -> list[Image]:
        """The images that an image was built from."""
        return self._images(lib.ice_image_list, _spec(image), _SOURCES)

    def dependents(self, image: str | Image, /) -> list[Image]:
        """The images that were built from an image."""
        return self._images(lib.ice_image_list, _spec(image), _DEPENDENTS)

    def splitfile(self, image: str | Image, /) -> str:
        """A Splitfile that makes an image again, from the exact images that it read."""
        handle = self._connection._handle
        return _library.returned_text(lib.ice_image_splitfile, handle, _spec(image))
