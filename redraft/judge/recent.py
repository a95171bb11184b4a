"""A cache that keeps what was used last."""

from collections import OrderedDict
from collections.abc import Hashable
from typing import Generic, TypeVar

Value = TypeVar("Value")


class Recent(Generic[Value]):
    """A cache of the most recent values.

    Bounded by a count and by bytes, though the latest value is kept whatever its size.

    It has no lock of its own.
    """

    def __init__(self, max_count: int, max_bytes: int) -> None:
        self._max_count = max_count
        self._max_bytes = max_bytes
        self._entries: OrderedDict[Hashable, tuple[Value, int]] = OrderedDict()
        self._bytes = 0

    def get(self, key: Hashable) -> Value | None:
        entry = self._entries.get(key)
        if entry is None:
            return None
        self._entries.move_to_end(key)
        return entry[0]

    def put(self, key: Hashable, value: Value, size: int = 0) -> None:
        if key in self._entries:
            self._drop(key)
        self._entries[key] = (value, size)
        self._bytes += size
        while len(self._entries) > 1 and self._is_over():
            self._drop(next(iter(self._entries)))

    def _is_over(self) -> bool:
        return len(self._entries) > self._max_count or self._bytes > self._max_bytes

    def _drop(self, key: Hashable) -> None:
        _, size = self._entries.pop(key)
        self._bytes -= size
