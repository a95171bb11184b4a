"""Keeps the keys and values of finished rows, so that a later round need not compute them."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray


@dataclass(eq=False)
class _Entry:
    ids: NDArray[np.int64]
    prompt_length: int
    states: list[torch.Tensor]
    size: int


class PrefixCache:
    """Drops its oldest entries to stay within `max_bytes`."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._entries: list[_Entry] = []  # oldest first

    @property
    def size(self) -> int:
        return sum(entry.size for entry in self._entries)

    def put(self, ids: list[int], prompt_length: int, states: list[torch.Tensor]) -> None:
        size = sum(state.nbytes for state in states)
        self._entries.append(_Entry(np.array(ids), prompt_length, states, size))
        while self.size > self._max_bytes:
            del self._entries[0]

    def continues(self, ids: list[int]) -> bool:
        """Whether `ids` start with the whole prompt of an entry."""
        length, entry = self._longest(ids)
        return entry is not None and length >= entry.prompt_length

    def take(self, ids: list[int]) -> tuple[int, list[torch.Tensor]]:
        """Returns how many of `ids` are known, and states that cover at least those."""
        length, entry = self._longest(ids)
        if entry is None:
            return 0, []
        if length == len(entry.ids):  # its conversation has moved on, and will be put back longer
            self._entries.remove(entry)
        return length, entry.states

    def _longest(self, ids: list[int]) -> tuple[int, _Entry | None]:
        """The most tokens at the start of `ids` that an entry shares, and that entry."""
        wanted = np.array(ids)
        longest = 0
        found = None
        for entry in self._entries:
            length = min(len(wanted), len(entry.ids))
            differing = np.flatnonzero(wanted[:length] != entry.ids[:length])
            if len(differing):
                length = int(differing[0])
            if length > longest:
                longest, found = length, entry
        return longest, found
