"""Holds the requests in flight to as many as the service will take."""

import asyncio
from collections import deque

# A rate limit takes one place away and a success gives most of one back, so the limit sinks only
# while more than 3 tries in 7 are turned away. Halving it at each 429, as TCP would, lets a few
# stray ones from a busy provider bring a run to a crawl.
_REGAINED_BY_A_SUCCESS = 0.75


class Throttle:
    """A queue for a number of places, which shrinks at rate limits and grows at successes.

    A request keeps its place while it backs off, or the next would be turned away too. Each request
    is known by a ticket: an event that is set when it may be sent.
    """

    def __init__(self, max_limit: int) -> None:
        self._max_limit = max_limit
        self._limit = float(max_limit)
        self._admitted: set[asyncio.Event] = set()
        self._queue: deque[asyncio.Event] = deque()

    async def admit(self, ticket: asyncio.Event) -> None:
        """Waits for a place, before each try. A request that was tried before goes first."""
        if ticket in self._admitted:
            self._admitted.remove(ticket)
            self._queue.appendleft(ticket)
        else:
            self._queue.append(ticket)
        ticket.clear()
        self._fill_places()
        await ticket.wait()

    def leave(self, ticket: asyncio.Event) -> None:
        if ticket in self._queue:
            self._queue.remove(ticket)
        self._admitted.discard(ticket)
        self._fill_places()

    def narrow(self) -> None:
        self._limit = max(self._limit - 1, 1)

    def widen(self) -> None:
        self._limit = min(self._limit + _REGAINED_BY_A_SUCCESS, self._max_limit)

    def wake_all(self) -> None:
        """Wakes every waiting request without giving it a place, so that it can end."""
        while self._queue:
            self._queue.popleft().set()

    def _fill_places(self) -> None:
        while self._queue and len(self._admitted) < int(self._limit):
            ticket = self._queue.popleft()
            self._admitted.add(ticket)
            ticket.set()
