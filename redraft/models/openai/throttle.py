"""Holds requests to as many as the service will take."""

import asyncio
from collections import deque

# A rate limit takes one place away and a success gives most of one back, so the limit sinks only
# while more than 3 tries in 7 are turned away. Halving it at each 429, as TCP would, lets a few
# stray ones from a busy provider bring a run to a crawl.
_REGAINED_BY_A_SUCCESS = 0.75


class Throttle:
    """A request keeps its place while it backs off; else the next would be turned away too."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._limit = float(most)
        self._admitted: set[asyncio.Event] = set()
        self._line: deque[asyncio.Event] = deque()

    async def admit(self, ticket: asyncio.Event) -> None:
        """Called before each try. A request that has been tried before goes first."""
        if ticket in self._admitted:
            self._admitted.remove(ticket)
            self._line.appendleft(ticket)
        else:
            self._line.append(ticket)
        ticket.clear()
        self._fill_places()
        await ticket.wait()

    def leave(self, ticket: asyncio.Event) -> None:
        if ticket in self._line:
            self._line.remove(ticket)
        self._admitted.discard(ticket)
        self._fill_places()

    def narrow(self) -> None:
        self._limit = max(self._limit - 1, 1)

    def widen(self) -> None:
        self._limit = min(self._limit + _REGAINED_BY_A_SUCCESS, self._most)

    def dismiss_line(self) -> None:
        while self._line:
            self._line.popleft().set()

    def _fill_places(self) -> None:
        while self._line and len(self._admitted) < int(self._limit):
            ticket = self._line.popleft()
            self._admitted.add(ticket)
            ticket.set()
