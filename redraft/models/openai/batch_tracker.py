"""Keeps track of a model's batches, so that none is lost or paid for twice."""

import asyncio
import hashlib
import json
import logging
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from redraft.errors import RunStopped, SampleFault
from redraft.models.batches import BatchRun, SentBatch, SentLine
from redraft.models.openai.batch_api import BatchApi, BatchState, CallRefused
from redraft.models.openai.endpoint import Endpoint
from redraft.models.openai.failures import ServiceFailure
from redraft.models.openai.json_fields import Json
from redraft.models.openai.outcomes import Outcome, discard
from redraft.models.openai.retries import Sender
from redraft.models.openai.routes import Route
from redraft.models.settings import ModelSettings
from redraft.options import Tag, options_of
from redraft.records import Request

_FIRST_POLL = 0.1  # seconds
_POLL_GROWTH = 1.5
_MAX_POLL = 60.0

logger = logging.getLogger(__name__)


class _EarlierLine(NamedTuple):
    line: SentLine
    batch: SentBatch


class _Ended(NamedTuple):
    outcomes: dict[str, Outcome]
    was_cancelled_meanwhile: bool


class BatchTracker:
    """Records each batch before it is made, follows it, and finds those of earlier commands."""

    run: BatchRun

    def __init__(
        self, settings: ModelSettings, endpoint: Endpoint, sender: Callable[[], Sender]
    ) -> None:
        self._model = settings.model or ""
        self._endpoint = endpoint
        self._sender = sender
        fixed = (name for name, one in options_of(ModelSettings).items() if one.has(Tag.FIXED))
        # Without the unset ones, so that a new setting leaves the hashes as they were.
        usual = ModelSettings()
        self._binding = {
            name: getattr(settings, name)
            for name in fixed
            if getattr(settings, name) != getattr(usual, name)
            and name != "mode"  # the prompt shows it, whether or not it was named
        }
        self._earlier: dict[str, _EarlierLine] = {}  # by the hash of its request
        self._collecting: dict[str, asyncio.Task[_Ended]] = {}  # by file
        self._running: dict[str, str] = {}  # each batch that may not have ended, by its file

    def serve(self, run: BatchRun) -> None:
        self.run = run
        latest = {
            line.request: _EarlierLine(line, batch)
            for batch in run.sent_batches()
            if batch.model == self._model
            for line in batch.lines
        }
        used = run.used_lines() if latest else ()
        self._earlier = {key: one for key, one in latest.items() if one.line.id not in used}

    def hash_of(self, request: Request) -> str:
        """Names a request. Its limit is left out, since a resumed run may have raised that."""
        fields = request.model_dump(exclude={"max_new_tokens"}, exclude_defaults=True)
        text = json.dumps([self._binding, fields], sort_keys=True, default=str)
        return hashlib.sha256(text.encode()).hexdigest()[:32]

    def was_sent(self, request: Request) -> bool:
        earlier = self._earlier.get(self.hash_of(request)) if self._earlier else None
        return earlier is not None and earlier.line.max_new_tokens <= request.max_new_tokens

    async def collect(self, request: Request) -> tuple[SentLine, Json | None]:
        """The line that an earlier command sent for the request, and its completion, if any."""
        line, batch = self._earlier.pop(self.hash_of(request))
        if batch.file_id not in self._collecting:
            self._collecting[batch.file_id] = asyncio.create_task(self._collect(batch))
        ended = await self._collecting[batch.file_id]
        outcome = ended.outcomes.get(line.id)
        if outcome is not None and not isinstance(outcome, ServiceFailure):
            return line, outcome
        if outcome:
            discard(outcome)
        if ended.was_cancelled_meanwhile:
            raise RunStopped("a batch was cancelled; the replies that it had are kept")
        return line, None

    async def submit(
        self, content: bytes, route: Route, lines: list[SentLine]
    ) -> tuple[SentBatch, BatchState]:
        self.show(f"sending a batch of {len(lines):,}")
        file_id, uploaded_at = await self._api.upload(content)
        batch = SentBatch(
            address=self._endpoint.address,
            model=self._model,
            route=route.value,
            file_id=file_id,
            uploaded_at=uploaded_at,
        )
        # The file's id comes first: by that the batch can be found, if its own never arrives.
        self.run.record(batch.updated(lines=tuple(lines)))
        self._running[file_id] = "A batch"
        try:
            state = await self._api.create(batch)
        except CallRefused:
            del self._running[file_id]
            raise
        self.run.record(batch.updated(id=state.id))
        return batch, state

    async def wait_for_end(self, batch: SentBatch, state: BatchState) -> BatchState:
        self._running[batch.file_id] = f"The batch {state.id}"
        pause = _FIRST_POLL
        while not state.has_ended:
            self.show(state.in_words())
            await asyncio.sleep(pause)
            pause = min(pause * _POLL_GROWTH, _MAX_POLL)
            await self._api.cancel_twin(batch, state.id)
            state = await self._api.retrieve(state.id)
        del self._running[batch.file_id]
        self.show(state.in_words())
        self.show(None)
        return state

    async def outcomes_of(self, batch: SentBatch, state: BatchState) -> dict[str, Outcome]:
        """The outcome of each line that an ended batch has one for."""
        if state.completed and not state.output_file and state.status != "failed":
            raise RunStopped(f"the batch {state.id} has replies, but no file of them yet")
        route = Route(batch.route)
        failures = await self._api.outcomes_in(state.error_file, route)
        return failures | await self._api.outcomes_in(state.output_file, route, state.completed)

    def show(self, state: str | None) -> None:
        self.run.show(self._model, state)

    async def close(self) -> None:
        """Stops following the batches, and leaves them running."""
        for task in self._collecting.values():
            task.cancel()
        await asyncio.gather(*self._collecting.values(), return_exceptions=True)
        for batch in self._running.values():
            logger.warning(
                "%s is left running at %s. The same command collects its replies; with "
                "--cancel-batches it cancels the rest.",
                batch,
                self._endpoint.address,
            )

    @cached_property
    def _api(self) -> BatchApi:
        return BatchApi(self._sender(), self._endpoint)

    async def _collect(self, batch: SentBatch) -> _Ended:
        try:
            found = await self._api.look_up(batch)
            if found is None:
                return _Ended({}, was_cancelled_meanwhile=False)
            if batch.id is None:
                self.run.record(batch.updated(id=found.id, lines=()))
            state = await self.wait_for_end(batch, found)
            outcomes = await self.outcomes_of(batch, state)
        except CallRefused as refusal:
            raise RunStopped(
                f"{refusal}. Use the account that sent it to {batch.address}, or delete "
                f"{self.run.where(batch)} to pay for its requests again"
            ) from None
        except SampleFault as fault:  # or the next arm would pay for the same first attempts
            raise RunStopped(f"a batch could not be collected: {fault}") from None
        return _Ended(outcomes, state.is_cancelled and not found.is_cancelled)
