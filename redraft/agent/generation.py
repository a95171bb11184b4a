"""Gets replies from the models, and into the run folder."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from redraft.agent.budget import Budget, Prices
from redraft.agent.prompts import PromptBuilder, Turn, described, seed_for
from redraft.benchmarks.base import Problem
from redraft.errors import RunStopped
from redraft.feedback.base import HintReply, Told
from redraft.models.base import Model
from redraft.records import (
    DESCRIPTION,
    Attempt,
    Message,
    Request,
    SampleKey,
    StoredReply,
    Usage,
)

# A reply is stored twice, and its code once; JSON escapes add to each.
DISK_BYTES_PER_TOKEN = 24
DISK_MARGIN_BYTES = 64 << 10
# A greedy hint that was of no use twice would be of no use again.
GREEDY_HINT_TRIES = 2
LATER_HINT_TEMPERATURE = 0.7


class RunStore(Protocol):
    """What the loop needs of a run folder, which is its only state."""

    def reply(self, key: SampleKey, round: int, role: str) -> StoredReply | None: ...

    def attempt(self, key: SampleKey, round: int) -> Attempt | None: ...

    async def add_reply(self, reply: StoredReply) -> None:
        """Returns once the reply is on disk."""

    def add_attempt(self, attempt: Attempt) -> None: ...

    def require_room(self, size: int) -> None:
        """Raises RunStopped unless that many more bytes would fit."""


class StopSignal:
    """Once it has a cause no request is sent, but those in flight still finish and are stored."""

    cause: Exception | None = None

    def set(self, cause: Exception) -> None:
        self.cause = self.cause or cause

    def check(self) -> None:
        if self.cause:
            raise RunStopped(str(self.cause))


def usage_ceiling(request: Request) -> Usage:
    """A token is at least a byte, and a chat template adds a few dozen."""
    prompt = request.prompt
    texts = [prompt] if isinstance(prompt, str) else [message.content for message in prompt]
    prompt_tokens = sum(len(text.encode()) + 64 for text in texts)
    return Usage(prompt_tokens=prompt_tokens, completion_tokens=request.max_new_tokens)


class ModelClient:
    """Asks one model for replies, and stores each before anything else can happen to it."""

    def __init__(
        self,
        model: Model,
        concurrency: int,
        prices: Prices | None,
        budget: Budget,
        stop_signal: StopSignal,
    ) -> None:
        self._model = model
        self._slots = asyncio.Semaphore(concurrency)
        self._prices = prices
        self._budget = budget
        self._stop_signal = stop_signal
        self._tokens_due = 0

    async def ask(
        self, request: Request, store: RunStore, key: SampleKey, round: int, **labels: Any
    ) -> StoredReply:
        """`labels` are further fields that a StoredReply adds to a Reply."""
        failed = store.attempt(key, round - 1)
        ceiling = usage_ceiling(request)
        async with self._slots, self._budget.hold(ceiling, self._prices):
            self._stop_signal.check()
            self._tokens_due += request.max_new_tokens
            try:
                store.require_room(self._tokens_due * DISK_BYTES_PER_TOKEN + DISK_MARGIN_BYTES)
                reply = await self._model.generate(request)
                stored = StoredReply(
                    # JSON can carry half a surrogate pair, which no encoder would send back.
                    **vars(reply) | {"text": reply.text.encode(errors="replace").decode()},
                    **key._asdict() | labels,
                    round=round,
                    continues_prompt=isinstance(request.prompt, str),
                    rules_version=failed.rules_version if failed else None,
                    cost=self._prices.cost(reply.usage) if self._prices and reply.usage else None,
                    usage_ceiling=ceiling if reply.billed and not reply.usage else None,
                )
                self._budget.charge(stored, self._prices)
                await store.add_reply(stored)
            except RunStopped as stop:
                self._stop_signal.set(stop)  # before the slot passes to the next request
                raise
            finally:
                self._tokens_due -= request.max_new_tokens
        return stored


def _last_text(request: Request) -> str:
    return request.prompt if isinstance(request.prompt, str) else request.prompt[-1].content


@dataclass(frozen=True)
class ReplyGenerator:
    """Makes the requests of a sample: for its answers, and for hints about them."""

    prompts: PromptBuilder
    store: RunStore
    answers: ModelClient
    hints: ModelClient | None = None
    hint_max_new_tokens: int = 0

    async def problem(self, key: SampleKey) -> Problem:
        """As this sample is asked it. A description is asked for once, and stored."""
        benchmark = self.prompts.benchmarks[key.task]
        if not self.prompts.describer(key.task):
            return benchmark.problems[key.task_id]
        if not (reply := self.store.reply(key, 0, DESCRIPTION)):
            request = self.prompts.description_request(key)
            reply = await self.answers.ask(request, self.store, key, 0, role=DESCRIPTION)
        return described(benchmark, reply)

    async def answer(
        self, key: SampleKey, round: int, turns: Sequence[Turn], told: Told
    ) -> StoredReply:
        request = self.prompts.request(key, round, turns, await self.problem(key))
        keeps_prompt = round == 0 and (key.sample == 0 or self.prompts.describer(key.task))
        prompt = _last_text(request) if keeps_prompt else None
        return await self.answers.ask(
            request, self.store, key, round, prompt=prompt, feedback=told.text, hint=told.hint
        )

    async def hint(
        self, key: SampleKey, round: int, number: int, chat: tuple[Message, ...]
    ) -> HintReply:
        """A hint belongs to the round that it leads to."""
        assert self.hints
        role = "hint" if number == 1 else f"hint-{number}"
        if stored := self.store.reply(key, round, role):
            return HintReply(stored, replayed=True)
        request = Request(
            prompt=chat,
            max_new_tokens=self.hint_max_new_tokens,
            temperature=0 if number <= GREEDY_HINT_TRIES else LATER_HINT_TEMPERATURE,
            seed=seed_for(self.prompts.settings.seed, key, round, role),
        )
        reply = await self.hints.ask(request, self.store, key, round, role=role)
        return HintReply(reply, replayed=False)
