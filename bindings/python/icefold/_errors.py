"""Exceptions. Each is an `Error`, and also the built-in that Python code would expect."""

from __future__ import annotations


class Error(Exception):
    """Any failure of the engine."""

    def __str__(self) -> str:
        # KeyError would put the message in quotes.
        return Exception.__str__(self)


class InvalidError(Error, ValueError):
    """A chain or an option makes no sense."""


class UnknownColumnError(InvalidError, AttributeError, KeyError):
    """A table, or a struct, has no column of that name."""


class WrongTypeError(Error, TypeError):
    """An operation does not apply to a type, such as the mean of text."""


class ComputeError(Error, ValueError, ArithmeticError):
    """A value cannot be computed: an overflow, a failed cast."""


class MalformedFileError(Error, ValueError):
    """A file's contents break its format, or have two readings."""


class FileError(Error, OSError):
    """A file or URL cannot be read or written."""


class OutOfMemoryError(Error, MemoryError):
    """Memory ran out, or a query needs more than the connection's limit."""


class UnsupportedError(Error, NotImplementedError):
    """The request is valid, but is not something that Icefold does."""


class MissingMethodError(UnsupportedError, AttributeError):
    """ibis has this method or function, and Icefold does not."""

    @classmethod
    def named(cls, name: str) -> MissingMethodError:
        """The error for one name, such as "Table.to_delta"."""
        return cls(f"Icefold does not have ibis's {name}")


class CancelledError(Error):
    """`Connection.cancel` stopped the query."""
