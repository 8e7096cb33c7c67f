"""Functions written in Python, for use in any expression.

@icefold.udf.scalar.pyarrow(version="1")
def celsius(fahrenheit: float) -> float:
    return pc.divide(pc.subtract(fahrenheit, 32), 1.8)
"""

from __future__ import annotations

import ctypes
import functools
import itertools
import traceback
import typing
from collections.abc import Callable, Sequence
from ctypes import POINTER, Structure, addressof, c_bool, c_char_p, c_size_t, c_void_p
from typing import Any, ClassVar, NoReturn

from . import _arrow, _expr, _library
from ._deferred import Deferred
from ._errors import InvalidError, MissingMethodError, WrongTypeError
from ._library import c_text, check, lib
from .expr.datatypes import dtype, spelling

__all__ = ["scalar"]

_ICE_VALUE, _ICE_CANCELLED = 3, 8


class _Call(Structure):
    """ice_function_call."""

    _fields_ = (
        ("rows", c_size_t),
        ("schema", _arrow.ArrowSchema),
        ("arguments", _arrow.ArrowArray),
        ("values", c_void_p),
        ("result_schema", _arrow.ArrowSchema),
        ("result", _arrow.ArrowArray),
    )


_Compute = ctypes.CFUNCTYPE(c_void_p, c_size_t, POINTER(_Call))
_Release = ctypes.CFUNCTYPE(None, c_size_t)


class _Options(Structure):
    """ice_function_options."""

    _fields_ = (
        ("size", c_size_t),
        ("name", c_char_p),
        ("version", c_char_p),
        ("argument_types", POINTER(c_char_p)),
        ("result_type", c_char_p),
        ("sees_nulls", c_bool),
        ("compute", _Compute),
        ("context", c_size_t),
        ("release", _Release),
    )


# What the library's functions run, by their contexts: from a record batch to an array.
_bodies: dict[int, Callable[[Any, int], Any]] = {}
_contexts = itertools.count(1)


def _run(context: int, pointer: Any) -> Any:
    try:
        call, pyarrow = pointer.contents, _arrow.require("pyarrow")
        arguments = pyarrow.RecordBatch._import_from_c(
            addressof(call.arguments), addressof(call.schema)
        )
        result = _bodies[context](arguments.columns, call.rows)
        result._export_to_c(addressof(call.result), addressof(call.result_schema))
    except Exception as error:  # noqa: BLE001 - it becomes the query's error
        place = traceback.extract_tb(error.__traceback__)[-1]
        text = f"{type(error).__name__}: {error} ({place.filename}, line {place.lineno})"
        return lib.ice_error_new(_ICE_VALUE, text.encode(errors="replace"))
    except BaseException as error:  # noqa: BLE001 - raised again when the query stops
        _library.signals.raised = error
        return lib.ice_error_new(_ICE_CANCELLED, b"the query was cancelled")
    return None


_compute, _release = _Compute(_run), _Release(_bodies.pop)
# A table may be the last thing that the interpreter frees, and then calls this.
ctypes.pythonapi.Py_IncRef(ctypes.py_object(_release))


class _Function:
    """Owns one ice_function."""

    _release: ClassVar[Callable[[object], None]] = lib.ice_function_release

    def __init__(
        self, options: _Options, body: Callable[[Any, int], Any], has_structs: bool
    ) -> None:
        self._handle, self._has_structs = c_void_p(), has_structs
        options.size, options.context = ctypes.sizeof(_Options), next(_contexts)
        options.compute, options.release = _compute, _release
        _bodies[options.context] = body
        check(lib.ice_function_create(ctypes.byref(options), ctypes.byref(self._handle)))

    def __del__(self) -> None:
        type(self)._release(self._handle)

    def call(self, *arguments: Any) -> Any:
        nodes = [_expr.operand(argument) for argument in arguments]
        if Deferred in map(type, nodes):
            return Deferred(self.call, *nodes)
        table, is_column, _has_structs = _expr._traits(nodes)
        handle = lib.ice_call_function(self._handle, _expr.list_handle(nodes))
        return _expr.value(handle, table, is_column, self._has_structs)


def _parameters_of(fn: Callable[..., Any]) -> Any:
    import inspect  # not at the top, where it would slow every start

    return inspect.signature(fn)


def _types_of(fn: Callable[..., Any], signature: Any) -> tuple[list[str], str]:
    if signature is None:
        hints, names = typing.get_type_hints(fn), [*_parameters_of(fn).parameters, "return"]
        for name in (name for name in names if name not in hints):
            raise WrongTypeError(
                f"{fn.__name__} has no type for {name!r}: annotate it, or pass signature="
            )
        signature = [hints[name] for name in names[:-1]], hints["return"]
    return [spelling(kind) for kind in signature[0]], spelling(signature[1])


def _on_arrays(fn: Callable[..., Any], columns: Sequence[Any], _rows: int) -> Any:
    return fn(*columns)


def _on_series(fn: Callable[..., Any], columns: Sequence[Any], _rows: int) -> Any:
    return fn(*(column.to_pandas() for column in columns))


def _on_values(fn: Callable[..., Any], columns: Sequence[Any], rows: int) -> Any:
    values = [column.to_pylist(maps_as_pydicts="lossy") for column in columns]
    return list(map(fn, *values)) if values else [fn() for _row in range(rows)]


def _as_array(result: Any, kind: Any) -> Any:
    pyarrow = _arrow.require("pyarrow")
    if isinstance(result, pyarrow.ChunkedArray):
        result = result.combine_chunks()
    return result.cast(kind) if isinstance(result, pyarrow.Array) else pyarrow.array(result, kind)


def _define(
    style: Callable[[Callable[..., Any], Sequence[Any], int], Any],
    fn: Callable[..., Any] | None,
    *,
    name: str | None = None,
    signature: tuple[Sequence[Any], Any] | None = None,
    version: str | int | None = None,
    null_handling: str = "default",
    **unknown: Any,
) -> Any:
    _library.refuse_options("a function", unknown)
    if null_handling not in {"default", "special"}:
        raise InvalidError(f'null_handling= must be "default" or "special", not {null_handling!r}')
    if fn is None:
        return functools.partial(
            _define,
            style,
            name=name,
            signature=signature,
            version=version,
            null_handling=null_handling,
        )
    name = name or getattr(fn, "__name__", "<lambda>")
    if version is not None and name == "<lambda>":
        raise InvalidError("a function with a version needs a name: pass name=")
    arguments, result = _types_of(fn, signature)
    origin = f"{style.__name__} {fn.__module__} {getattr(fn, '__qualname__', name)}"
    options = _Options(
        name=c_text(name),
        version=None if version is None else c_text(f"{origin} {version}"),
        argument_types=(c_char_p * (len(arguments) + 1))(*map(c_text, arguments)),
        result_type=c_text(result),
        sees_nulls=null_handling == "special",
    )
    kind, parameters = dtype(result).to_pyarrow(), _parameters_of(fn)
    function = _Function(
        options, lambda *batch: _as_array(style(fn, *batch), kind), "struct<" in result
    )

    @functools.wraps(fn)
    def expression(*args: Any, **kwargs: Any) -> Any:
        given = parameters.bind(*args, **kwargs)
        given.apply_defaults()
        return function.call(*given.args)

    return expression


class scalar:
    """Decorators that make a Python function one of expressions. They need pyarrow.

    The types come from the annotations. The function may run on several threads. The options:

    - `version`: with the function's name, it stands for the code in the node hash, so change it
      when the results would change. Without one, nothing that depends on the function is stored,
      and no live view can use it.
    - `signature`: `(argument_types, result_type)`, in place of annotations.
    - `name`: in place of the function's.
    - `null_handling`: by "default" a row with a NULL argument gives NULL without a call. With
      "special" the function sees it.
    """

    @staticmethod
    def pyarrow(fn: Callable[..., Any] | None = None, **options: Any) -> Any:
        """For a function from pyarrow arrays to an array of the same length."""
        return _define(_on_arrays, fn, **options)

    @staticmethod
    def pandas(fn: Callable[..., Any] | None = None, **options: Any) -> Any:
        """For a function from pandas Series to a Series of the same length."""
        return _define(_on_series, fn, **options)

    @staticmethod
    def python(fn: Callable[..., Any] | None = None, **options: Any) -> Any:
        """For a function of one row's values, which is the slowest."""
        return _define(_on_values, fn, **options)

    @staticmethod
    def builtin(*_args: Any, **_options: Any) -> NoReturn:
        """ibis names a function of the backend's in this way. Icefold's are all methods."""
        raise MissingMethodError.named("udf.scalar.builtin")


def __getattr__(name: str) -> NoReturn:
    if name == "agg":
        raise MissingMethodError.named("udf.agg")
    raise AttributeError(f"module 'icefold.udf' has no attribute {name!r}")
