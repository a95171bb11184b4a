"""What replies cost, and a run's limits on tokens and cost."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import NamedTuple

from redraft.errors import RunStopped
from redraft.records import Request, StoredReply, Usage

_TEMPLATE_TOKENS = 64  # the most that a chat template adds to each text


class Prices(NamedTuple):
    """The prices of a million tokens."""

    input: float
    output: float
    cached_input: float | None = None

    def cost(self, usage: Usage) -> float:
        total = usage.prompt_tokens * self.input + usage.completion_tokens * self.output
        if self.cached_input is not None:
            cached = min(usage.cached_tokens or 0, usage.prompt_tokens)
            total -= cached * (self.input - self.cached_input)
        return total / 1e6


@dataclass
class _Amount:
    tokens: int = 0
    cost: float = 0.0

    def add(self, usage: Usage, prices: Prices | None, sign: int = 1) -> None:
        self.tokens += sign * (usage.prompt_tokens + usage.completion_tokens)
        if prices:
            self.cost += sign * prices.cost(usage)


class Budget:
    """Counts what is spent, and lets no request start once a limit is reached.

    Requests in flight count at their ceiling, so a limit is passed by one reply at most.
    """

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
        """Sets a request's ceiling aside while it is in flight. Raises RunStopped at a limit."""
        async with self._released:
            await self._released.wait_for(self._can_decide)
            if reached := self._reached(_Amount()):
                raise RunStopped(f"{reached}; raise it to go on")
            self._held.add(ceiling, prices)
        try:
            yield
        finally:
            self._held.add(ceiling, prices, sign=-1)
            async with self._released:
                self._released.notify_all()

    def _can_decide(self) -> bool:
        """Whether it is clear if another request may start, however those in flight end."""
        return not self._held.tokens or not self._reached(self._held)

    def _reached(self, more: _Amount) -> str | None:
        """The limit that would be reached if so much more were spent, in words."""
        tokens = self._spent.tokens + more.tokens
        cost = self._spent.cost + more.cost
        if self._max_tokens is not None and tokens >= self._max_tokens:
            return f"{tokens} tokens are used, and --max-total-tokens is {self._max_tokens}"
        if self._max_cost is not None and cost >= self._max_cost:
            return f"the cost is {cost:.4g}, and --max-cost is {self._max_cost:g}"
        return None


def usage_ceiling(request: Request) -> Usage:
    """The most that a request can be billed for. A token is at least a byte."""
    texts = [str(tool) for tool in request.tools]
    if isinstance(request.prompt, str):
        texts.append(request.prompt)
    else:
        for message in request.prompt:
            texts.append(message.content)
            texts += [call.arguments for call in message.tool_calls]
            if message.opaque:
                texts.append(message.opaque)
    prompt_tokens = sum(len(text.encode(errors="surrogatepass")) for text in texts)
    prompt_tokens += _TEMPLATE_TOKENS * len(texts)
    return Usage(prompt_tokens=prompt_tokens, completion_tokens=request.max_new_tokens)
