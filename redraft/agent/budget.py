"""Decides whether another request may be sent."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import NamedTuple

from redraft.errors import RunStopped
from redraft.records import StoredReply, Usage


class Prices(NamedTuple):
    """For a million tokens."""

    input: float
    output: float

    def cost(self, usage: Usage) -> float:
        return (usage.prompt_tokens * self.input + usage.completion_tokens * self.output) / 1e6


@dataclass
class _Amount:
    tokens: int = 0
    cost: float = 0.0

    def add(self, usage: Usage, prices: Prices | None, sign: int = 1) -> None:
        self.tokens += sign * (usage.prompt_tokens + usage.completion_tokens)
        self.cost += sign * prices.cost(usage) if prices else 0


class Budget:
    """Requests in flight are held at their ceiling, so a limit is passed by one reply at most."""

    def __init__(self, max_tokens: int | None = None, max_cost: float | None = None) -> None:
        self._max_tokens = max_tokens
        self._max_cost = max_cost
        self._spent = _Amount()
        self._held = _Amount()
        self._released = asyncio.Condition()

    def charge(self, reply: StoredReply, prices: Prices | None) -> None:
        usage = reply.usage or reply.usage_ceiling
        if usage and not reply.imported:
            self._spent.add(usage, prices)

    @asynccontextmanager
    async def hold(self, ceiling: Usage, prices: Prices | None) -> AsyncIterator[None]:
        async with self._released:
            await self._released.wait_for(
                lambda: not self._held.tokens or not self._reached(self._held)
            )
            if reached := self._reached(_Amount()):
                raise RunStopped(f"{reached}; raise it to go on")
            self._held.add(ceiling, prices)
        try:
            yield
        finally:
            self._held.add(ceiling, prices, sign=-1)
            async with self._released:
                self._released.notify_all()

    def _reached(self, more: _Amount) -> str | None:
        tokens, cost = self._spent.tokens + more.tokens, self._spent.cost + more.cost
        if self._max_tokens is not None and tokens >= self._max_tokens:
            return f"{tokens} tokens are used, and --max-total-tokens is {self._max_tokens}"
        if self._max_cost is not None and cost >= self._max_cost:
            return f"the cost is {cost:.4g}, and --max-cost is {self._max_cost:g}"
        return None
