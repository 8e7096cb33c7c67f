"""`_`: a recipe for an expression, followed once a verb says what `_` stands for."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any, NoReturn

from ._errors import WrongTypeError

# In the arguments of these, `_` is the receiver's own row or item.
_REBINDING_METHODS = frozenset({"map", "filter"})


def _binary(function: Callable[[Any, Any], Any]) -> Callable[[Deferred, Any], Deferred]:
    return lambda self, other: Deferred(function, self, other)


def _reflected(function: Callable[[Any, Any], Any]) -> Callable[[Deferred, Any], Deferred]:
    return lambda self, other: Deferred(function, other, self)


def _attribute(owner: Any, name: str) -> Any:
    # A table leaves an unknown column for the verb to report, since that error names the verb.
    lookup = getattr(type(owner), "_deferred_attribute", getattr)
    return lookup(owner, name)


def _item(owner: Any, key: Any) -> Any:
    is_column = isinstance(key, str) and hasattr(type(owner), "_column_or_name")
    return owner._column_or_name(key) if is_column else owner[key]


def _invoke(keywords: tuple[str, ...], function: Any, *values: Any) -> Any:
    split = len(values) - len(keywords)
    return function(*values[:split], **dict(zip(keywords, values[split:], strict=True)))


class Deferred:
    """An expression over `_`, the table that a verb is applied to: `t.filter(_.x > 1)`."""

    __slots__ = ("_arguments", "_function")
    __array_ufunc__ = None  # so that `numpy_scalar + _.x` comes here

    def __init__(self, function: Callable[..., Any] | None, *arguments: Any) -> None:
        self._function = function
        self._arguments = arguments

    def resolve(self, subject: Any) -> Any:
        """Follows the recipe with `subject` in place of `_`."""
        # Without recursion, and each shared step once: recipes built in loops are deep.
        done: dict[int, Any] = {}
        made: list[Deferred] = []  # keeps the keys of `done` from being reused
        stack = [self]
        while stack:
            step = stack[-1]
            if id(step) not in done:
                waiting = [a for a in step._arguments if type(a) is Deferred and id(a) not in done]
                if waiting:
                    stack += waiting
                    continue
                values = [done[id(a)] if type(a) is Deferred else a for a in step._arguments]
                done[id(step)] = step._function(*values) if step._function else subject
            result = done[id(step)]
            if type(result) is Deferred:
                if id(result) not in done:
                    made.append(result)
                    stack.append(result)
                    continue
                done[id(step)] = done[id(result)]
            stack.pop()
        return done[id(self)]

    def __getattr__(self, name: str) -> Deferred:
        if name.startswith(("__", "_repr_", "_ipython_")):
            raise AttributeError(name)
        return Deferred(_attribute, self, name)

    def __call__(self, *args: Any, **kwargs: Any) -> Deferred:
        """Calls the method that this stands for."""
        if self._function is _attribute and self._arguments[1] in _REBINDING_METHODS:
            return Deferred(lambda method: method(*args, **kwargs), self)
        return Deferred(_invoke, tuple(kwargs), self, *args, *kwargs.values())

    def __repr__(self) -> str:
        function, arguments = self._function, self._arguments
        if function is None:
            return "_"
        if function is _attribute:
            return f"{arguments[0]!r}.{arguments[1]}"
        if function is _item:
            return f"{arguments[0]!r}[{arguments[1]!r}]"
        if function is _invoke:
            keywords, callee, *values = arguments
            labels = [""] * (len(values) - len(keywords)) + [f"{k}=" for k in keywords]
            shown = (f"{k}{v!r}" for k, v in zip(labels, values, strict=True))
            return f"{callee!r}({', '.join(shown)})"
        return f"{getattr(function, '__name__', 'call')}({', '.join(map(repr, arguments))})"

    def __bool__(self) -> NoReturn:
        raise WrongTypeError("an expression has no truth value: use &, | and ~ for and, or and not")

    def __iter__(self) -> NoReturn:
        raise WrongTypeError("an expression cannot be iterated")

    def __neg__(self) -> Deferred:
        return Deferred(operator.neg, self)

    def __invert__(self) -> Deferred:
        return Deferred(operator.invert, self)

    def __abs__(self) -> Deferred:
        return Deferred(abs, self)

    def __eq__(self, other: object) -> Deferred:  # type: ignore[override]
        return Deferred(operator.eq, self, other)

    def __ne__(self, other: object) -> Deferred:  # type: ignore[override]
        return Deferred(operator.ne, self, other)

    __hash__ = object.__hash__
    __getitem__ = _binary(_item)
    __lt__, __le__ = _binary(operator.lt), _binary(operator.le)
    __gt__, __ge__ = _binary(operator.gt), _binary(operator.ge)
    __add__, __radd__ = _binary(operator.add), _reflected(operator.add)
    __sub__, __rsub__ = _binary(operator.sub), _reflected(operator.sub)
    __mul__, __rmul__ = _binary(operator.mul), _reflected(operator.mul)
    __truediv__, __rtruediv__ = _binary(operator.truediv), _reflected(operator.truediv)
    __floordiv__, __rfloordiv__ = _binary(operator.floordiv), _reflected(operator.floordiv)
    __mod__, __rmod__ = _binary(operator.mod), _reflected(operator.mod)
    __pow__, __rpow__ = _binary(operator.pow), _reflected(operator.pow)
    __and__, __rand__ = _binary(operator.and_), _reflected(operator.and_)
    __or__, __ror__ = _binary(operator.or_), _reflected(operator.or_)
    __xor__, __rxor__ = _binary(operator.xor), _reflected(operator.xor)
    __lshift__, __rlshift__ = _binary(operator.lshift), _reflected(operator.lshift)
    __rshift__, __rrshift__ = _binary(operator.rshift), _reflected(operator.rshift)


_ = Deferred(None)


def apply(function: Any, subject: Any) -> Any:
    """Applies a Deferred or a function of one argument."""
    return function.resolve(subject) if type(function) is Deferred else function(subject)
