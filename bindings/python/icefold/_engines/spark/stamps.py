"""Listing files through Spark's file system, and deciding whether their stamps can be trusted."""

from __future__ import annotations

import hashlib
import os
import re
import time
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

# A file's time may not move for a while after a change: clocks are coarse, and clients cache.
_QUIET_SECONDS = 60
# Local files up to this size in all are known by their contents, which need not have been quiet.
_MOST_HASHED_BYTES = 256 << 20
# The file systems on which a change always moves a file's length, time or ETag.
_TRUSTED_SCHEMES = frozenset("hdfs viewfs webhdfs s3 s3a gs abfs abfss wasb wasbs".split())


class File(NamedTuple):
    """What a file system says of a file."""

    uri: str
    size: int
    changed: float
    """In seconds since 1970."""
    rest: str
    local_path: str | None = None


def local_file(path: str) -> File:
    """Unlike Hadoop, the system knows when a file was replaced, or its time was set back."""
    status = os.stat(path)
    rest = f"{status.st_dev} {status.st_ino} {status.st_mtime_ns} {status.st_ctime_ns}"
    return File(path, status.st_size, max(status.st_mtime, status.st_ctime), rest, path)


def listed(session: Any, patterns: Iterable[str], options: dict[str, str]) -> list[File] | None:
    """Every file that paths or globs stand for. None if the session has no file system to ask."""
    if getattr(session, "_jsparkSession", None) is None:  # as with Spark Connect
        return None
    hadoop = session._jsparkSession.sessionState().newHadoopConf()
    for key, value in options.items():
        hadoop.set(key, value)
    files = []
    for pattern in patterns:
        path = session._jvm.org.apache.hadoop.fs.Path(pattern)
        system = path.getFileSystem(hadoop)
        pending = list(system.globStatus(path) or ())
        if not pending and system.exists(path):
            pending = [system.getFileStatus(path)]
        while pending:
            status = pending.pop()
            if status.isDirectory():
                pending += system.listStatus(status.getPath())
            else:
                files.append(_file(status))
    return sorted(files)


def _file(status: Any) -> File:
    uri = status.getPath().toString()
    if uri.startswith("file:"):
        return local_file(uri.removeprefix("file:"))
    etag = status.getEtag() if "getEtag" in dir(status) else ""
    return File(uri, status.getLen(), status.getModificationTime() / 1000, etag or "")


def _is_in_memory(path: str) -> bool:
    """Whether a file is on tmpfs, where a store to a mapped page moves no time."""
    device = os.stat(path).st_dev
    with open("/proc/self/mountinfo", encoding="utf-8", errors="replace") as mounts:
        pattern = rf"(?m)^\d+ \d+ {os.major(device)}:{os.minor(device)} .* - (tmpfs|ramfs) "
        return re.search(pattern, mounts.read()) is not None


def _has_settled(file: File) -> bool:
    if not 0 < file.changed <= time.time() - _QUIET_SECONDS:
        return False
    if file.local_path is None:
        return file.uri.partition(":")[0] in _TRUSTED_SCHEMES
    with open(file.local_path, "rb") as opened:
        os.fdatasync(opened)  # or a store to a page that is already dirty would move no time
    return not _is_in_memory(file.local_path)


class Stamper:
    """Makes stamps, and counts the bytes that it hashes for them."""

    def __init__(self) -> None:
        self.bytes_verified = 0

    def stamp(self, files: Sequence[File] | None) -> str | None:
        """Text that is equal only if the files' names and contents are, or None."""
        if not files:
            return None
        is_small = sum(file.size for file in files) <= _MOST_HASHED_BYTES
        try:
            if is_small and all(file.local_path for file in files):
                return repr([(file.uri, self._contents(file.uri)) for file in files])
            return repr(files) if all(map(_has_settled, files)) else None
        except OSError:
            return None

    def _contents(self, path: str) -> str:
        if not os.path.isfile(path):
            raise FileNotFoundError(path)
        digest = hashlib.sha256()
        with open(path, "rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
                self.bytes_verified += len(block)
        return digest.hexdigest()
