"""A cached property that takes no lock."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

_Value = TypeVar("_Value")


class lazy(Generic[_Value]):
    """Computes an attribute when it is first read, as `functools.cached_property` does.

    In Python 3.11 that one holds a lock for the whole class while it computes. A child that
    another thread forks meanwhile would wait for the lock for ever.
    """

    def __init__(self, compute: Callable[[Any], _Value]) -> None:
        self._compute = compute
        self._name = compute.__name__

    def __get__(self, instance: object, owner: type | None = None) -> _Value:
        if instance is None:  # tools such as `help` look at the class
            return self  # type: ignore[return-value]
        value = instance.__dict__[self._name] = self._compute(instance)
        return value
