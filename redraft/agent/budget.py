"""What replies cost, and a run's limits on tokens and cost."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import NamedTuple

from redraft.errors import RunStopped
from redraft.models.batches import PRICE_FACTOR
from redraft.records import DiscardedReply, Request, StoredReply, Usage

_CACHE_WRITE_SURCHARGE = 0.25  # of the input price, at OpenAI from gpt-5.6 on
_TEMPLATE_TOKENS = 64  # the most that a chat template adds to each text
# Until a service has answered so often, it is taken to ignore the limit that it is sent.
REPLIES_TO_EARN_TRUST = 8
_LONGEST_REPLY = 128_000  # tokens


class Prices(NamedTuple):
    """The prices of a million tokens."""

    input: float
    output: float
    cached_input: float | None = None

    def paid(self, *, in_batch: bool) -> "Prices":
        """The prices that are paid, where these are the service's usual ones."""
        if not in_batch:
            return self
        known = {name: price for name, price in self._asdict().items() if price is not None}
        return self._replace(**{name: price * PRICE_FACTOR for name, price in known.items()})

    def cost(self, usage: Usage) -> float:
        total = usage.prompt_tokens * self.input + usage.completion_tokens * self.output
        if self.cached_input is not None:
            cached = min(usage.cached_tokens or 0, usage.prompt_tokens)
            total -= cached * (self.input - self.cached_input)
        written = min(usage.cache_write_tokens or 0, usage.prompt_tokens)
        total += written * self.input * _CACHE_WRITE_SURCHARGE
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
            self._spent.add(usage, prices and prices.paid(in_batch=bool(reply.batch_line)))

    def charge_discarded(self, reply: DiscardedReply, prices: Prices | None) -> None:
        if reply.usage:
            self._spent.add(reply.usage, prices and prices.paid(in_batch=bool(reply.batch_line)))

    def require_some_left(self) -> None:
        """Raises RunStopped if a limit is reached."""
        if reached := self._reached(_Amount()):
            raise RunStopped(f"{reached}; raise it to go on")

    @asynccontextmanager
    async def hold(
        self, ceiling_now: Callable[[], Usage], prices: Prices | None
    ) -> AsyncIterator[None]:
        """Sets a request's ceiling aside while it is in flight. Raises RunStopped at a limit."""
        async with self._released:
            await self._released.wait_for(self.can_decide)
            self.require_some_left()
        # The replies that it has waited for may have changed its ceiling.
        async with self.owe(ceiling_now(), prices):
            yield

    @asynccontextmanager
    async def owe(self, ceiling: Usage, prices: Prices | None) -> AsyncIterator[None]:
        """Sets aside the ceiling of a request that has been sent, whatever the limits."""
        self._held.add(ceiling, prices)
        try:
            yield
        finally:
            self._held.add(ceiling, prices, sign=-1)
            async with self._released:
                self._released.notify_all()

    def can_decide(self) -> bool:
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


class Ceilings:
    """The most that one model's requests may cost, going by what it has billed so far.

    Some services do not count thoughts against the limit, ignore it, or add a prompt of their own.
    """

    def __init__(self, replies_to_earn_trust: int = 0) -> None:
        self._replies_until_trusted = replies_to_earn_trust
        self._longest_recalled: Counter[bool] = Counter()  # by whether it is a hint
        self._longest_overrun = 0  # the tokens of the longest reply that passed its limit
        self._added_to_prompts = 0

    def of(self, request: Request) -> Usage:
        asked = usage_ceiling(request)
        # With no limit in force, the longest reply so far is no bound on the next.
        written = max(asked.completion_tokens, 2 * self._longest_overrun)
        recalled = self._longest_recalled[request.role.is_hint]
        if recalled > asked.completion_tokens:
            written = max(written, 2 * recalled)
        if self._replies_until_trusted > 0:
            written = max(written, _LONGEST_REPLY)
        read = asked.prompt_tokens + 2 * self._added_to_prompts
        return Usage(prompt_tokens=read, completion_tokens=written)

    def recall(self, reply: StoredReply) -> None:
        """Learns from a stored reply, whose limit is taken to have been that of later requests."""
        if reply.usage and not reply.imported:
            self._replies_until_trusted -= 1
            is_hint, written = reply.role.is_hint, reply.usage.completion_tokens
            self._longest_recalled[is_hint] = max(self._longest_recalled[is_hint], written)

    def learn(self, request: Request, billed: Usage | None) -> None:
        self._replies_until_trusted -= 1
        if billed is None:
            return
        asked = usage_ceiling(request)
        if billed.completion_tokens > asked.completion_tokens:
            self._longest_overrun = max(self._longest_overrun, billed.completion_tokens)
        added = billed.prompt_tokens - asked.prompt_tokens
        self._added_to_prompts = max(self._added_to_prompts, added)


def usage_ceiling(request: Request) -> Usage:
    """The most that a request is billed for if its limit is obeyed. A token is at least a byte."""
    texts = [str(tool) for tool in request.tools]
    if isinstance(request.prompt, str):
        texts.append(request.prompt)
    else:
        for message in request.prompt:
            texts += [message.content, *message.pictures]
            texts += [call.arguments for call in message.tool_calls]
            if message.opaque:
                texts.append(message.opaque)
    prompt_tokens = sum(len(text.encode(errors="surrogatepass")) for text in texts)
    prompt_tokens += _TEMPLATE_TOKENS * len(texts)
    return Usage(prompt_tokens=prompt_tokens, completion_tokens=request.max_new_tokens)
