"""Gets replies from the models, within the budget, and into the run folder."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from redraft.agent.prompts import PromptBuilder, described, describer_of, seed_for
from redraft.benchmarks.base import Problem
from redraft.errors import RunStopped
from redraft.feedback.base import HintReply, Told
from redraft.models.base import Model
from redraft.models.serving import ServingWatch, symptom_of
from redraft.records import (
    ANSWER,
    DESCRIPTION,
    Attempt,
    Cell,
    Message,
    Reply,
    Request,
    Role,
    SampleKey,
    StoredReply,
    Turn,
    Usage,
)

# A reply is stored twice, and its code once; JSON escapes add to each.
DISK_BYTES_PER_TOKEN = 24
DISK_MARGIN_BYTES = 64 << 10
# A greedy hint that was of no use twice would be of no use again.
GREEDY_HINT_TRIES = 2
LATER_HINT_TEMPERATURE = 0.7
Labeller = Callable[[StoredReply], StoredReply]  # sets the fields that depend on what a reply says


class Prices(NamedTuple):
    """For a million tokens."""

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


class RunStore(Protocol):
    """What the loop needs of a run folder, which is its only state."""

    def reply(self, key: SampleKey, round: int, role: Role) -> StoredReply | None: ...

    def attempt(self, key: SampleKey, round: int) -> Attempt | None: ...

    def cell(self, key: SampleKey, round: int, number: int) -> Cell | None: ...

    def add_cell(self, cell: Cell) -> None: ...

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


def usage_ceiling(request: Request) -> Usage:
    """A token is at least a byte, and a chat template adds a few dozen."""
    prompt = request.prompt
    texts = [prompt] if isinstance(prompt, str) else [message.content for message in prompt]
    if not isinstance(prompt, str):
        texts += [call.arguments for message in prompt for call in message.tool_calls]
        texts += [message.opaque for message in prompt if message.opaque]
    prompt_tokens = sum(len(text.encode()) + 64 for text in [*texts, *map(str, request.tools)])
    return Usage(prompt_tokens=prompt_tokens, completion_tokens=request.max_new_tokens)


@dataclass
class ModelClient:
    """Asks one model for replies, and stores each before anything else can happen to it."""

    model: Model
    slots: asyncio.Semaphore
    prices: Prices | None
    budget: Budget
    stop_signal: StopSignal
    is_served: bool = True  # the user's own object may reply as it likes
    has_thought: bool = False
    _needs_room: bool = False
    _tokens_due: int = 0

    def learn(self, reply: StoredReply) -> None:
        """From each reply of this model, those of an earlier command too."""
        self.has_thought |= reply.has_thoughts
        self._needs_room |= reply.role.is_cut_off

    async def ask(
        self,
        request: Request,
        store: RunStore,
        key: SampleKey,
        round: int,
        room: int,
        labelled: Labeller | None = None,
        **labels: Any,
    ) -> StoredReply:
        """`room` is the token limit that the request may be given if the model turns out to think.

        `labels` are further fields that a StoredReply adds to a Reply.
        """
        request = request.updated(**key._asdict(), round=round, role=labels.get("role", ANSWER))
        async with self.slots:
            while True:
                if self._needs_room and room > request.max_new_tokens:
                    request = request.updated(max_new_tokens=room)
                stored = await self._ask_once(request, store, room, labelled, labels)
                if not stored.role.is_cut_off:
                    return stored

    def _was_thinking(self, request: Request, reply: Reply) -> bool:
        """A server with no parser shows no sign in a reply that is cut off, but does in others."""
        is_silent = not (isinstance(request.prompt, str) or reply.text.strip() or reply.tool_calls)
        return reply.has_thoughts or is_silent or self.has_thought or self._needs_room

    async def _ask_once(
        self,
        request: Request,
        store: RunStore,
        room: int,
        labelled: Labeller | None,
        labels: dict[str, Any],
    ) -> StoredReply:
        key, round = SampleKey(request.task, request.task_id, request.sample), request.round
        failed = store.attempt(key, round - 1)
        ceiling = usage_ceiling(request)
        async with self.budget.hold(ceiling, self.prices):
            if cause := self.stop_signal.cause:
                raise RunStopped(str(cause))
            self._tokens_due += request.max_new_tokens
            try:
                store.require_room(self._tokens_due * DISK_BYTES_PER_TOKEN + DISK_MARGIN_BYTES)
                reply = await self.model.generate(request)
                is_cut = reply.finish == "length" and room > request.max_new_tokens
                if is_cut and self._was_thinking(request, reply):
                    labels = {"role": request.role.cut_off(), "step": labels.get("step", 0)}
                    labelled = None
                elif self.is_served and not request.role.is_hint:
                    labels = labels | {"symptom": symptom_of(request, reply)}
                stored = StoredReply(
                    # JSON can carry half a surrogate pair, which no encoder would send back.
                    **vars(reply) | {"text": reply.text.encode(errors="replace").decode()},
                    **key._asdict() | labels,
                    lacked_room=is_cut,
                    round=round,
                    continues_prompt=isinstance(request.prompt, str),
                    rules_version=failed.rules_version if failed else None,
                    cost=self.prices.cost(reply.usage) if self.prices and reply.usage else None,
                    usage_ceiling=ceiling if reply.billed and not reply.usage else None,
                )
                stored = labelled(stored) if labelled else stored
                self.learn(stored)
                self.budget.charge(stored, self.prices)
                await store.add_reply(stored)
            except RunStopped as stop:
                self.stop_signal.set(stop)  # before the slot passes to the next request
                raise
            finally:
                self._tokens_due -= request.max_new_tokens
        return stored


@dataclass(frozen=True)
class ReplyGenerator:
    """Makes the requests of a sample: for its answers, and for hints about them."""

    prompts: PromptBuilder
    store: RunStore
    answers: ModelClient
    hints: ModelClient | None = None
    hint_max_new_tokens: int = 0
    answer_room: int = 0  # this and the next: see `ModelClient.ask`
    hint_room: int = 0
    watch: ServingWatch | None = None

    async def problem(self, key: SampleKey) -> Problem:
        """As this sample is asked it. A description is asked for once, and stored."""
        benchmark = self.prompts.benchmarks[key.task]
        if not describer_of(benchmark):
            return benchmark.problems[key.task_id]
        if not (reply := self.store.reply(key, 0, DESCRIPTION)):
            request = self.prompts.description_request(key)
            reply = await self.answers.ask(
                request, self.store, key, 0, self.answer_room, role=DESCRIPTION
            )
        return described(benchmark, reply)

    async def answer(
        self,
        key: SampleKey,
        round: int,
        turns: Sequence[Turn],
        told: Told,
        steps: Sequence[Turn] = (),
        labelled: Labeller | None = None,
    ) -> StoredReply:
        problem, prompt = await self.problem(key), None
        request = self.prompts.request(key, round, turns, problem, steps)
        if round == 0 and (key.sample == 0 or self.store.reply(key, 0, DESCRIPTION)):
            first = (self.prompts.request(key, 0, (), problem) if steps else request).prompt
            prompt = first if isinstance(first, str) else first[-1].content
        labels = {"prompt": prompt, "feedback": told.text, "hint": told.hint, "step": len(steps)}
        if turns and problem.labels.edits and (last := self.store.attempt(key, round - 1)):
            labels["builds_on"] = last.code
        ticket = self.watch.ticket() if self.watch else 0
        reply = await self.answers.ask(
            request, self.store, key, round, self.answer_room, labelled, **labels
        )
        if self.watch:
            opening = self.store.reply(key, 0, Role.cell(0)) or self.store.reply(key, 0, ANSWER)
            follows = bool((round or steps) and opening and opening.symptom)
            self.watch.note(ticket, reply, follows_suspect=follows)
        return reply

    async def hint(
        self, key: SampleKey, round: int, number: int, chat: tuple[Message, ...]
    ) -> HintReply:
        """A hint belongs to the round that it leads to."""
        assert self.hints
        role = Role.hint(number)
        if stored := self.store.reply(key, round, role):
            return HintReply(stored, replayed=True)
        request = Request(
            prompt=chat,
            max_new_tokens=self.hint_max_new_tokens,
            temperature=0 if number <= GREEDY_HINT_TRIES else LATER_HINT_TEMPERATURE,
            seed=seed_for(self.prompts.sampling.seed, key, round, role),
        )
        reply = await self.hints.ask(request, self.store, key, round, self.hint_room, role=role)
        return HintReply(reply, replayed=False)
