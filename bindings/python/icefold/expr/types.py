"""The classes of expressions, for annotations and isinstance.

Besides these there are ibis's typed ones, such as `StringColumn` and `NumericValue`. They have no
instances of their own: isinstance asks a value for its type.
"""

import functools
import re

from .._results import Expr
from .._table import Table
from .._value import Column, Scalar, Value
from .datatypes import DataType

__all__ = ["Column", "Expr", "Scalar", "Table", "Value"]


class _Typed(type):
    shape: type[Value]
    kind: type[DataType]

    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, cls.shape) and isinstance(instance.type(), cls.kind)


@functools.cache
def __getattr__(name: str) -> type:
    shapes = {"Value": Value, "Column": Column, "Scalar": Scalar}
    match = re.fullmatch(r"(\w+)(Value|Column|Scalar)", name)
    if not match or match[1].lower() not in DataType._by_word:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return _Typed(
        name, (), {"shape": shapes[match[2]], "kind": DataType._by_word[match[1].lower()]}
    )
