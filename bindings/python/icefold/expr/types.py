"""The classes of expressions, for annotations and isinstance."""

from .._results import Expr
from .._table import Table
from .._value import Column, Scalar, Value

__all__ = ["Column", "Expr", "Scalar", "Table", "Value"]
