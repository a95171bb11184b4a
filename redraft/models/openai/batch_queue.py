"""Gathers waiting requests into batches, and sends those one after another."""

import asyncio
import re
import uuid
from dataclasses import dataclass, field

from redraft.errors import RunStopped, SampleFault
from redraft.models.batches import MAX_REQUESTS, SentBatch, SentLine
from redraft.models.openai.batch_api import BatchState, CallRefused
from redraft.models.openai.batch_tracker import BatchTracker
from redraft.models.openai.failures import FailureKind, ServiceFailure
from redraft.models.openai.json_fields import Json, as_text, encode
from redraft.models.openai.outcomes import Outcome, discard
from redraft.models.openai.request_builder import BuiltRequest
from redraft.models.openai.retries import RETRIED, Sender
from redraft.models.openai.routes import Route, route_of
from redraft.records import Request

MAX_FILE_BYTES = 200_000_000
MAX_TRIES = 4  # batches that one request may fail in
FIRST_WAIT_FOR_ROOM = 30.0
_MAX_WAIT_FOR_ROOM = 900.0
_QUEUE_IS_FULL = "token_limit_exceeded"
_QUEUE_LIMIT = re.compile(r"Limit: (\d[\d,]*) enqueued tokens")
_SMALLEST_QUEUE = 90_000  # tokens, where the service does not say
_BYTES_IN_A_TOKEN = 3  # a low guess; a batch that is still too large is halved


@dataclass(eq=False)
class _Line:
    """A request that waits for its outcome."""

    note: SentLine
    route: Route
    text: bytes
    outcome: asyncio.Future[Outcome] = field(default_factory=asyncio.Future)


class BatchQueue:
    """Sends one model's requests through the Batch API, within the service's limits."""

    def __init__(self, tracker: BatchTracker, sender: Sender) -> None:
        self._tracker = tracker
        self._sender = sender
        self._waiting: list[_Line] = []
        self._worker: asyncio.Task[None] | None = None
        self._max_bytes = MAX_FILE_BYTES
        self._wait_for_room = FIRST_WAIT_FOR_ROOM

    async def send(self, request: Request, built: BuiltRequest) -> Outcome:
        """Returns a completion, or a failure that is about this very request."""
        for _ in range(MAX_TRIES):
            line = self._line(request, built)
            if len(line.text) > MAX_FILE_BYTES:
                raise SampleFault("a request is larger than a batch's file may be")
            self._waiting.append(line)
            if self._worker is None or self._worker.done():
                self._worker = asyncio.create_task(self._work())
            outcome = await line.outcome
            if not isinstance(outcome, ServiceFailure):
                return outcome
            if outcome.kind not in RETRIED:
                self._sender.stop_if_hopeless(outcome)
                return outcome
            discard(outcome)
            words = self._sender.quote(outcome)
        raise SampleFault(f"a request failed in {MAX_TRIES} batches ({words})")

    async def close(self) -> None:
        if self._worker:
            self._worker.cancel()
            await asyncio.wait([self._worker])

    def _line(self, request: Request, built: BuiltRequest) -> _Line:
        note = SentLine(
            id=uuid.uuid4().hex,
            request=self._tracker.hash_of(request),
            max_new_tokens=request.max_new_tokens,
            fields=tuple(built.body),
            adaptations=built.adaptations,
        )
        route = route_of(built.body)
        fields = {"custom_id": note.id, "method": "POST", "url": f"/v1{route}", "body": built.body}
        return _Line(note, route, encode(fields) + b"\n")

    async def _work(self) -> None:
        try:
            while self._waiting:
                await self._tracker.run.until_all_wait()
                await self._send_batch(self._next_batch())
                self._waiting = [line for line in self._waiting if not line.outcome.done()]
        except Exception as error:
            # The batch may still be running, so no request may be tried again in this command.
            cause = RunStopped(str(error)) if isinstance(error, SampleFault) else error
            for line in self._waiting:
                if not line.outcome.done():
                    line.outcome.set_exception(cause)
            self._waiting = []

    def _next_batch(self) -> list[_Line]:
        """The oldest lines that fit in one batch, which serves a single route."""
        lines: list[_Line] = []
        size = 0
        for line in self._waiting:
            if line.route is not self._waiting[0].route:
                continue
            size += len(line.text)
            if lines and (size > self._max_bytes or len(lines) == MAX_REQUESTS):
                break
            lines.append(line)
        return lines

    async def _send_batch(self, lines: list[_Line]) -> None:
        """Gives each line its outcome, or leaves them all waiting if the service has no room."""
        content = b"".join(line.text for line in lines)
        route = lines[0].route
        try:
            batch, state = await self._tracker.submit(content, route, [one.note for one in lines])
        except CallRefused as refusal:
            if refusal.failure.code != _QUEUE_IS_FULL:
                raise
            await self._make_room(lines, len(content), refusal.failure.message)
            return
        state = await self._tracker.wait_for_end(batch, state)
        if full := _error_with_code(state, _QUEUE_IS_FULL):
            await self._make_room(lines, len(content), as_text(full.get("message")))
            return
        self._wait_for_room = FIRST_WAIT_FOR_ROOM
        await self._deliver(lines, batch, state)

    async def _deliver(self, lines: list[_Line], batch: SentBatch, state: BatchState) -> None:
        outcomes = await self._tracker.outcomes_of(batch, state)
        missing = ServiceFailure(FailureKind.TRANSIENT, f"its batch ended as {state.status}")
        stop = self._why_to_stop(state)
        for line in lines:
            outcome = outcomes.get(line.note.id, missing)
            if line.outcome.done():
                continue
            if stop and isinstance(outcome, ServiceFailure):
                line.outcome.set_exception(RunStopped(stop))
            else:
                line.outcome.set_result(outcome)

    def _why_to_stop(self, state: BatchState) -> str | None:
        """Why the batch's unanswered requests should not simply be sent again."""
        if state.is_cancelled:
            return f"the batch {state.id} was cancelled; the replies that it had are kept"
        if state.status == "failed" and state.errors:
            failure = ServiceFailure(FailureKind.REJECTED, as_text(state.errors[0].get("message")))
            return f"the service turned down the batch {state.id} ({self._sender.quote(failure)})"
        return None

    async def _make_room(self, lines: list[_Line], size: int, message: str) -> None:
        """Answers a full queue: with smaller batches, or by waiting for others' batches to end."""
        stated = _QUEUE_LIMIT.search(message)
        limit = int(stated[1].replace(",", "")) if stated else _SMALLEST_QUEUE
        if size <= limit:  # a token is at least a byte, so this batch is not the cause
            self._tracker.show("waiting for room in the service's queue of batches")
            await asyncio.sleep(self._wait_for_room)
            self._wait_for_room = min(2 * self._wait_for_room, _MAX_WAIT_FOR_ROOM)
        elif len(lines) == 1:
            fault = SampleFault(f"a request does not fit in the service's queue of {limit} tokens")
            lines[0].outcome.set_exception(fault)
        elif stated and size > limit * _BYTES_IN_A_TOKEN:
            self._max_bytes = limit * _BYTES_IN_A_TOKEN
        else:
            self._max_bytes = size // 2


def _error_with_code(state: BatchState, code: str) -> Json | None:
    return next((error for error in state.errors if error.get("code") == code), None)
