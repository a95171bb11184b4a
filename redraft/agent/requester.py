"""Asks one model for replies, and stores each before anything else can happen to it."""

import asyncio
import hashlib
from typing import Any

from redraft.agent.budget import Budget, Prices
from redraft.agent.ledger import Ledger
from redraft.errors import RunStopped
from redraft.models.base import Model
from redraft.records import Request, SampleKey, StoredReply, Usage

# A reply is stored twice, and its code once; JSON escapes add to each.
DISK_BYTES_PER_TOKEN = 24
DISK_MARGIN_BYTES = 64 << 10


class Halt:
    """Once it has a cause no request is sent, but those in flight still finish and are stored."""

    cause: Exception | None = None

    def set(self, cause: Exception) -> None:
        self.cause = self.cause or cause

    def check(self) -> None:
        if self.cause:
            raise RunStopped(str(self.cause))


def seed_for(run_seed: int, key: SampleKey, round: int, role: str) -> int:
    """Independent of the order of requests, so that a resumed run asks for the same things."""
    digest = hashlib.sha256(repr((run_seed, *key, round, role)).encode()).digest()
    return int.from_bytes(digest[:4]) >> 1


def usage_ceiling(request: Request) -> Usage:
    """A token is at least a byte, and a chat template adds a few dozen."""
    prompt = request.prompt
    texts = [prompt] if isinstance(prompt, str) else [message.content for message in prompt]
    prompt_tokens = sum(len(text.encode()) + 64 for text in texts)
    return Usage(prompt_tokens=prompt_tokens, completion_tokens=request.max_new_tokens)


class Requester:
    def __init__(
        self, model: Model, concurrency: int, prices: Prices | None, budget: Budget, halt: Halt
    ) -> None:
        self._model = model
        self._slots = asyncio.Semaphore(concurrency)
        self._prices = prices
        self._budget = budget
        self._halt = halt
        self._tokens_due = 0

    async def ask(self, request: Request, ledger: Ledger, **labels: Any) -> StoredReply:
        """`labels` are the fields that a StoredReply adds to a Reply."""
        ceiling = usage_ceiling(request)
        async with self._slots, self._budget.hold(ceiling, self._prices):
            self._halt.check()
            self._tokens_due += request.max_new_tokens
            try:
                ledger.require_room(self._tokens_due * DISK_BYTES_PER_TOKEN + DISK_MARGIN_BYTES)
                reply = await self._model.generate(request)
                stored = StoredReply(
                    # JSON can carry half a surrogate pair, which no encoder would send back.
                    **vars(reply) | {"text": reply.text.encode(errors="replace").decode()},
                    **labels,
                    cost=self._prices.cost(reply.usage) if self._prices and reply.usage else None,
                    usage_ceiling=ceiling if reply.billed and not reply.usage else None,
                )
                self._budget.charge(stored, self._prices)
                await ledger.add_reply(stored)
            except RunStopped as stop:
                self._halt.set(stop)  # before the slot passes to the next request
                raise
            finally:
                self._tokens_due -= request.max_new_tokens
        return stored
