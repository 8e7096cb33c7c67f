"""The Arrow C interfaces, and the capsules in which Python libraries pass them."""

from __future__ import annotations

import ctypes
import importlib
import sys
import threading
from collections.abc import Callable
from ctypes import Structure, c_char_p, c_int64, c_void_p, py_object
from typing import Any

from ._errors import UnsupportedError

Release = ctypes.CFUNCTYPE(None, c_void_p)
_OWNER = (("release", Release), ("private_data", c_void_p))


class ArrowSchema(Structure):
    """struct ArrowSchema."""

    capsule_name = b"arrow_schema"
    _fields_ = (
        *((name, c_char_p) for name in ("format", "name", "metadata")),
        *((name, c_int64) for name in ("flags", "n_children")),
        *((name, c_void_p) for name in ("children", "dictionary")),
        *_OWNER,
    )


class ArrowArray(Structure):
    """struct ArrowArray."""

    capsule_name = b"arrow_array"
    _fields_ = (
        *((n, c_int64) for n in ("length", "null_count", "offset", "n_buffers", "n_children")),
        *((name, c_void_p) for name in ("buffers", "children", "dictionary")),
        *_OWNER,
    )


class ArrowArrayStream(Structure):
    """struct ArrowArrayStream."""

    capsule_name = b"arrow_array_stream"
    _fields_ = (
        *((name, c_void_p) for name in ("get_schema", "get_next", "get_last_error")),
        *_OWNER,
    )


_new_capsule = ctypes.PYFUNCTYPE(py_object, c_void_p, c_char_p, c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)

# A destructor written in Python would swallow any exception that is on its way out when a capsule
# dies. So capsules have none: they are kept here, and swept once nothing else refers to them.
_lent: list[tuple[object, ArrowSchema | ArrowArrayStream]] = []
_lending = threading.RLock()


def _references(entry: tuple[object, object]) -> int:
    return sys.getrefcount(entry[0])


def export(kind: type[ArrowSchema | ArrowArrayStream], fill: Callable[[object], None]) -> object:
    """A capsule of a struct that `fill` sets through a pointer."""
    struct = kind()
    fill(ctypes.byref(struct))
    capsule = _new_capsule(ctypes.addressof(struct), kind.capsule_name, None)
    with _lending:
        unused = _references((object(), None))
        abandoned = [entry for entry in _lent if _references(entry) <= unused]
        for entry in abandoned:
            _lent.remove(entry)
        _lent.append((capsule, struct))
    for _, left in abandoned:
        if left.release:
            left.release(ctypes.addressof(left))
    return capsule


def pointer(capsule: object, kind: type[ArrowSchema | ArrowArray | ArrowArrayStream]) -> int:
    """The address of the struct in a capsule."""
    return int(_capsule_pointer(capsule, kind.capsule_name))


class MissingPackageError(UnsupportedError, ImportError):
    """A result was asked for in the form of a package that is not installed."""


def require(package: str, distribution: str | None = None) -> Any:
    """Imports a package that only some calls need."""
    try:
        return importlib.import_module(package)
    except ImportError as error:
        name = distribution or package
        raise MissingPackageError(f"this needs {name}: pip install {name}") from error
