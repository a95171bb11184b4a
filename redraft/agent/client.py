"""Asks one model for replies, within the budget, and stores each as it arrives."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import (
    AbstractAsyncContextManager,
    AsyncExitStack,
    asynccontextmanager,
    contextmanager,
    nullcontext,
)
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

from redraft.agent.activity import Activity
from redraft.agent.budget import Budget, Ceilings, Prices, usage_ceiling
from redraft.agent.store import RunStore
from redraft.errors import RunStopped
from redraft.models.base import Model
from redraft.models.batches import BatchingModel
from redraft.models.discarded import listening_for_discarded
from redraft.models.symptoms import symptom_of
from redraft.records import DiscardedReply, HintNote, Reply, Request, SampleKey, StoredReply, Usage

# A reply is stored twice, and its code once; JSON escapes add to each.
DISK_BYTES_PER_TOKEN = 24
DISK_MARGIN_BYTES = 64 << 10
Labeller = Callable[[StoredReply], StoredReply]  # sets the fields that depend on what a reply says

logger = logging.getLogger(__name__)


class ReplyContext(NamedTuple):
    """What led to a reply. These fields of a StoredReply are known before it is asked for."""

    prompt: str | None = None
    feedback: str | None = None
    hint: HintNote | None = None
    step: int = 0
    builds_on: str = ""


_NO_CONTEXT = ReplyContext()


class StopSignal:
    """Says why a run is stopping. No more is sent, but requests in flight finish and are stored."""

    cause: Exception | None = None

    def set(self, cause: Exception) -> None:
        self.cause = self.cause or cause

    @contextmanager
    def set_by_a_stop(self) -> Iterator[None]:
        """Notes a RunStopped from its block at once, before a slot passes to the next request."""
        try:
            yield
        except RunStopped as stop:
            self.set(stop)
            raise


@dataclass
class ModelClient:
    """One model, as all arms of a run share it."""

    model: Model
    slots: asyncio.Semaphore
    prices: Prices | None
    budget: Budget
    ceilings: Ceilings
    stop_signal: StopSignal
    activity: Activity
    is_served: bool = True  # the user's own object may reply as it likes
    in_batches: bool = False
    has_thought: bool = False
    _needs_room: bool = False  # a reply has been cut off in its thoughts
    _tokens_in_flight: int = 0
    _has_explained_small_batches: bool = False

    def recall(self, reply: StoredReply) -> None:
        """Notes what a reply that the run holds already shows of the model."""
        self.learn(reply)
        if self.in_batches:  # finding out again how the service bills would take a batch
            self.ceilings.recall(reply)

    def learn(self, reply: StoredReply) -> None:
        """Notes what a reply, of this command or an earlier one, shows of the model's thinking."""
        self.has_thought |= reply.has_thoughts
        self._needs_room |= reply.role.is_cut_off

    async def ask(
        self,
        request: Request,
        store: RunStore,
        room: int,
        context: ReplyContext = _NO_CONTEXT,
        labelled: Labeller | None = None,
        watched: Callable[[StoredReply], Awaitable[None]] | None = None,
    ) -> StoredReply:
        """Gets a reply, and stores it under the request's sample, round and role.

        A reply that is cut off in its thoughts is stored too, and asked for again with `room` as
        its token limit. `watched` sees the last reply, and may raise RunStopped.
        """
        async with self._waiting_for(self.slots):
            while True:
                lacks_room = self._needs_room and room > request.max_new_tokens
                if lacks_room and not self._was_sent(request):  # what is paid for is collected
                    request = request.updated(max_new_tokens=room)
                stored = await self._ask_once(request, store, room, context, labelled)
                if not stored.role.is_cut_off:
                    break
            if watched:
                with self.stop_signal.set_by_a_stop():
                    await watched(stored)
            return stored

    async def _ask_once(
        self,
        request: Request,
        store: RunStore,
        room: int,
        context: ReplyContext,
        labelled: Labeller | None,
    ) -> StoredReply:
        async with self._answered(request, store) as reply:
            lacked_room = reply.finish == "length" and room > request.max_new_tokens
            stored = self._as_stored(request, reply, store).updated(lacked_room=lacked_room)
            if lacked_room and self._was_thinking(request, reply):
                stored = stored.updated(role=request.role.cut_off(), step=context.step)
            else:
                stored = stored.updated(**context._asdict())
                if self.is_served and not request.role.is_hint:
                    stored = stored.updated(symptom=symptom_of(request, reply))
                if labelled:
                    stored = labelled(stored)
            self.learn(stored)
            self.ceilings.learn(request, reply.usage)
            self.budget.charge(stored, self.prices)
            await store.add_reply(stored)
        return stored

    @asynccontextmanager
    async def _answered(self, request: Request, store: RunStore) -> AsyncIterator[Reply]:
        """Gets a reply. Its share of the budget is held until the block has charged for it."""
        discard = partial(self._charge_discarded, request, store)
        if self._batching and self._was_sent(request):
            prices = self.prices and self.prices.paid(in_batch=True)
            async with self.budget.owe(self.ceilings.of(request), prices):
                with self.activity.waiting(), listening_for_discarded(discard):
                    reply = await self._batching.collect(request)
                if reply:
                    yield reply
                    return
        async with self._in_flight(request, store):
            waiting = self.activity.waiting() if self.in_batches else nullcontext()
            with waiting, listening_for_discarded(discard):
                reply = await self.model.generate(request)
            yield reply

    def _charge_discarded(
        self, request: Request, store: RunStore, usage: Usage | None, batch_line: str | None
    ) -> None:
        """Records a try that was made in vain. Raises RunStopped if no other can be paid for."""
        prices = self.prices and self.prices.paid(in_batch=bool(batch_line))
        reply = DiscardedReply(
            **SampleKey(request.task, request.task_id, request.sample)._asdict(),
            round=request.round,
            is_hint=request.role.is_hint,
            usage=usage,
            cost=prices.cost(usage) if prices and usage else None,
            batch_line=batch_line,
        )
        self.budget.charge_discarded(reply, self.prices)
        store.add_discarded(reply)
        self.budget.require_some_left()

    def _explain_small_batches(self) -> None:
        if not (self.budget.can_decide() or self._has_explained_small_batches):
            self._has_explained_small_batches = True
            logger.warning(
                "The budget might not cover every waiting request, so they go in several smaller "
                "batches, and each may take a day. A higher budget needs fewer."
            )

    def _was_sent(self, request: Request) -> bool:
        """Whether a batch of an earlier command holds the request."""
        return self._batching is not None and self._batching.was_sent(request)

    @cached_property
    def _batching(self) -> BatchingModel | None:
        return self.model if isinstance(self.model, BatchingModel) else None

    @asynccontextmanager
    async def _in_flight(self, request: Request, store: RunStore) -> AsyncIterator[None]:
        """Holds a request's share of the budget and the disk. Raises RunStopped if it cannot."""
        if self.in_batches:
            # The budget must first learn what is owed for the batches of an earlier command.
            with self.activity.waiting():
                await self.activity.until_idle()
            self._explain_small_batches()
        prices = self.prices and self.prices.paid(in_batch=self.in_batches)
        share = self.budget.hold(partial(self.ceilings.of, request), prices)
        async with self._waiting_for(share):
            if cause := self.stop_signal.cause:
                raise RunStopped(str(cause))
            # A batch's replies are safe at the service for as long as there is no room here.
            tokens = 0 if self.in_batches else request.max_new_tokens
            self._tokens_in_flight += tokens
            try:
                with self.stop_signal.set_by_a_stop():
                    disk_bytes = self._tokens_in_flight * DISK_BYTES_PER_TOKEN
                    store.require_room(disk_bytes + DISK_MARGIN_BYTES)
                    yield
            finally:
                self._tokens_in_flight -= tokens

    @asynccontextmanager
    async def _waiting_for(self, share: AbstractAsyncContextManager[None]) -> AsyncIterator[None]:
        """Holds a share of something. Requests in a batch may have all of it until they end."""
        async with AsyncExitStack() as stack:
            with self.activity.waiting():
                await stack.enter_async_context(share)
            yield

    def _as_stored(self, request: Request, reply: Reply, store: RunStore) -> StoredReply:
        """A reply with its place in the run, and its cost."""
        key = SampleKey(request.task, request.task_id, request.sample)
        last_attempt = store.attempt(key, request.round - 1)
        # JSON can carry half a surrogate pair, which no encoder would send back.
        reply = reply.updated(text=reply.text.encode(errors="replace").decode())
        prices = self.prices and self.prices.paid(in_batch=bool(reply.batch_line))
        return StoredReply(
            **vars(reply),
            **key._asdict(),
            round=request.round,
            role=request.role,
            continues_prompt=isinstance(request.prompt, str),
            rules_version=last_attempt.rules_version if last_attempt else None,
            cost=prices.cost(reply.usage) if prices and reply.usage else None,
            usage_ceiling=usage_ceiling(request) if reply.billed and not reply.usage else None,
        )

    def _was_thinking(self, request: Request, reply: Reply) -> bool:
        """Whether a cut-off reply ended in thoughts.

        A server with no reasoning parser shows no sign in such a reply, but does in others.
        """
        is_chat = not isinstance(request.prompt, str)
        is_silent = is_chat and not reply.text.strip() and not reply.tool_calls
        return reply.has_thoughts or is_silent or self.has_thought or self._needs_room
