"""Spark's results, stored on the driver in a folder of the cache. Losing any costs only time."""

from __future__ import annotations

import contextlib
import hashlib
import os
import tempfile

_SUM_BYTES = hashlib.sha256().digest_size


class Store:
    """Checksummed files by key. The least recently used go first."""

    def __init__(self, folder: str, limit: int) -> None:
        self._folder, self._limit = folder, limit

    def _path(self, key: str) -> str:
        name = hashlib.sha256(key.encode(errors="surrogateescape")).hexdigest()
        return os.path.join(self._folder, name)

    @staticmethod
    def _checksum(path: str, data: bytes) -> bytes:
        digest = hashlib.sha256(os.path.basename(path).encode())
        digest.update(data)
        return digest.digest()

    def get(self, key: str) -> bytes | None:
        """What was stored, if it is there and whole."""
        path = self._path(key)
        try:
            with open(path, "rb") as file:
                checksum, data = file.read(_SUM_BYTES), file.read()
        except OSError:
            return None
        with contextlib.suppress(OSError):
            os.utime(path)
        return data if checksum == self._checksum(path, data) else None

    def takes(self, size: int) -> bool:
        """Whether something of this size would be stored."""
        return size <= self._limit // 4

    def put(self, key: str, data: bytes) -> None:
        """Stores something, unless the folder cannot be written."""
        path = self._path(key)
        with contextlib.suppress(OSError):
            for folder in (os.path.dirname(self._folder), self._folder):
                os.makedirs(folder, 0o700, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=self._folder, delete=False) as file:
                file.write(self._checksum(path, data))
                file.write(data)
            os.replace(file.name, path)
        self.shrink(self._limit)

    def entries(self) -> list[tuple[float, int, str]]:
        """The time, size and path of each, the least recently used first."""
        found = []
        with contextlib.suppress(OSError):
            for entry in os.scandir(self._folder):
                with contextlib.suppress(OSError):
                    found.append((entry.stat().st_mtime, entry.stat().st_size, entry.path))
        return sorted(found)

    def shrink(self, limit: int) -> None:
        """Removes entries until the rest fit."""
        entries = self.entries()
        total = sum(size for _, size, _ in entries)
        for _, size, path in entries:
            if total > limit:
                with contextlib.suppress(OSError):
                    os.remove(path)
                total -= size
