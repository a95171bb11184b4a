"""OpenAI's routes for files and batches, and the reading of what they give."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from redraft.errors import RunStopped
from redraft.models.batches import SentBatch
from redraft.models.openai.endpoint import Endpoint
from redraft.models.openai.failures import FailureKind, ServiceFailure
from redraft.models.openai.json_fields import (
    Json,
    MalformedBody,
    as_count,
    as_object,
    as_objects,
    as_text,
    decode,
)
from redraft.models.openai.outcomes import LINE_ID, HttpResponse, Outcome, read_outcome
from redraft.models.openai.retries import Sender
from redraft.models.openai.routes import Route

# A batch whose answer was lost may take a while to be listed.
SECONDS_TO_BE_LISTED = 15.0
_NO_SUCH_ROUTE = (404, 405)
_CLOCK_MARGIN = 600  # seconds by which a batch may seem older than its file

Call = Callable[..., Awaitable[Any]]  # takes the SDK's client, and the keywords of every request


class CallRefused(RunStopped):
    """The service will not do what one of these routes was asked."""

    def __init__(self, message: str, failure: ServiceFailure) -> None:
        super().__init__(message)
        self.failure = failure


@dataclass(frozen=True)
class BatchState:
    """A batch, as the service last described it."""

    id: str
    status: str
    total: int
    completed: int
    failed: int
    output_file: str
    error_file: str
    errors: list[Json]  # why the whole of it failed

    @property
    def has_ended(self) -> bool:
        return self.status in ("completed", "failed", "expired", "cancelled")

    @property
    def is_cancelled(self) -> bool:
        return self.status in ("cancelling", "cancelled")

    @property
    def is_running(self) -> bool:
        return not (self.has_ended or self.is_cancelled)

    def in_words(self) -> str:
        words = f"batch {self.id}: {self.status.replace('_', ' ')}"
        if self.total:
            words += f", {self.completed:,} of {self.total:,} done"
        if self.failed:
            words += f", {self.failed:,} failed"
        return words


class BatchApi:
    """Makes each call, with the retries that any request gets."""

    def __init__(self, sender: Sender, endpoint: Endpoint) -> None:
        self._sender = sender
        self._endpoint = endpoint
        self._in_doubt: set[str] = set()  # the files of which a batch may have been made twice

    async def upload(self, content: bytes) -> tuple[str, int]:
        """Gives the new file's id, and its time. A file costs nothing, so two do no harm."""

        def call(client: Any, **options: Any) -> Any:
            file = ("redraft.jsonl", content)
            return client.files.with_raw_response.create(file=file, purpose="batch", **options)

        try:
            file = await self._insist("take a batch's file", partial(self._try, call))
        except CallRefused as refusal:
            if refusal.failure.status not in _NO_SUCH_ROUTE:
                raise
            advice = "It seems to have no Batch API, so leave out --batch"
            raise CallRefused(f"{refusal}. {advice}", refusal.failure) from None
        return file["id"], as_count(file.get("created_at")) or 0

    async def create(self, batch: SentBatch) -> BatchState:
        """Makes the batch of a file, once. A try that seemed to fail may have made it."""
        may_exist = False

        def call(client: Any, **options: Any) -> Any:
            return client.batches.with_raw_response.create(
                input_file_id=batch.file_id,
                endpoint=f"/v1{batch.route}",
                completion_window="24h",
                **options,
            )

        async def attempt() -> Outcome:
            nonlocal may_exist
            if may_exist and (found := await self._try_to_find(batch)):
                return found
            if may_exist:
                self._in_doubt.add(batch.file_id)
            may_exist = True
            return await self._try(call)

        return _state(await self._insist("make a batch", attempt))

    async def cancel_twin(self, batch: SentBatch, own_id: str) -> None:
        """Cancels the batch of a try that had seemed to fail, if it has been listed since.

        The API takes no idempotency key, so a second try cannot rule one out.
        """
        if batch.file_id not in self._in_doubt:
            return
        search = partial(self._search_the_list, batch, other_than=own_id)
        with suppress(CallRefused):  # the twin may just have ended, and our own batch goes on
            if twin := await self._insist("list its batches", search):
                await self.cancel(_state(twin).id)

    async def look_up(self, batch: SentBatch) -> BatchState | None:
        """The state of a recorded batch. None if it was never made."""
        if batch.id:
            return await self.retrieve(batch.id)
        found = await self._insist("list its batches", partial(self._try_to_find, batch))
        return _state(found) if found else None

    async def retrieve(self, id: str) -> BatchState:
        def call(client: Any, **options: Any) -> Any:
            return client.batches.with_raw_response.retrieve(id, **options)

        return _state(await self._insist(f"show the batch {id}", partial(self._try, call)))

    async def cancel(self, id: str) -> BatchState:
        def call(client: Any, **options: Any) -> Any:
            return client.batches.with_raw_response.cancel(id, **options)

        return _state(await self._insist(f"cancel the batch {id}", partial(self._try, call)))

    async def outcomes_in(self, file_id: str, route: Route, count: int = 0) -> dict[str, Outcome]:
        """The outcome of each line of an output file or an error file, by its id.

        `count` is the number of lines that the file is known to have.
        """
        if not file_id:
            return {}

        def call(client: Any, **options: Any) -> Any:
            return client.files.with_raw_response.content(file_id, **options)

        async def attempt() -> Outcome:
            content = await self._download(call)
            if isinstance(content, ServiceFailure):
                return content
            lines = [line for line in _lines(content) if "custom_id" in line]
            # The requests of missing lines would be paid for again.
            if count and (not lines or len(content.splitlines()) < count):
                return ServiceFailure(FailureKind.TRANSIENT, "the file of replies is not whole")
            return {"lines": lines}

        file = await self._insist(f"give the file {file_id}", attempt)
        return {as_text(one["custom_id"]): self._read(one, route) for one in file["lines"]}

    def _read(self, line: Json, route: Route) -> Outcome:
        """Hands a line to the reader of any response."""
        response = as_object(line.get("response"))
        status = as_count(response.get("status_code")) or 200
        body = response.get("body") or {"error": line.get("error")}
        received = HttpResponse(status, {}, json.dumps(body).encode())
        outcome = read_outcome(route, received, self._endpoint.redact_reply)
        label = {LINE_ID: line.get("custom_id")}
        if isinstance(outcome, ServiceFailure):
            return replace(outcome, completion=(outcome.completion or {}) | label)
        return outcome | label

    async def _try_to_find(self, batch: SentBatch) -> Outcome:
        """The batch that was made of a file. It is empty if there is none."""
        if found := await self._search_the_list(batch):
            return found
        await asyncio.sleep(SECONDS_TO_BE_LISTED)
        return await self._search_the_list(batch)

    async def _search_the_list(self, batch: SentBatch, other_than: str | None = None) -> Outcome:
        """Reads the account's batches from the newest back to the time of the file.

        With `other_than`, it finds only a batch that has another id and is still running.
        """
        cursor: Json = {}

        def call(client: Any, **options: Any) -> Any:
            return client.batches.with_raw_response.list(limit=100, **cursor, **options)

        while True:
            page = await self._try(call, must_have="data")
            if isinstance(page, ServiceFailure):
                return page
            listed = as_objects(page["data"])
            for one in listed:
                if one.get("input_file_id") != batch.file_id:
                    continue
                state = _state(one)
                if other_than is None or (state.id != other_than and state.is_running):
                    return one
            if not (listed and page.get("has_more")):
                return {}
            oldest = as_count(listed[-1].get("created_at"))
            if oldest and oldest < batch.uploaded_at - _CLOCK_MARGIN:
                return {}
            cursor["after"] = listed[-1].get("id")

    async def _insist(self, purpose: str, attempt: Callable[[], Awaitable[Outcome]]) -> Json:
        outcome = await self._sender.retry(attempt)
        if isinstance(outcome, ServiceFailure):
            words = self._sender.quote(outcome)
            raise CallRefused(f"{self._endpoint.address} would not {purpose} ({words})", outcome)
        return outcome

    async def _try(self, call: Call, must_have: str = "id") -> Outcome:
        """One try of a call that gives an object."""
        content = await self._download(call)
        if isinstance(content, ServiceFailure):
            return content
        with suppress(MalformedBody):
            body = decode(content.decode(errors="replace"))
            if body.get(must_have) is not None:
                return body
        return ServiceFailure(FailureKind.TRANSIENT, f"the response has no {must_have}")

    async def _download(self, call: Call) -> bytes | ServiceFailure:
        received = await self._sender.transport.call(call)
        if isinstance(received, ServiceFailure):
            return received
        if received.status < 300:
            return received.content
        failure = read_outcome(Route.CHAT, received, self._endpoint.redact_reply)
        assert isinstance(failure, ServiceFailure)
        if failure.kind is FailureKind.NOT_FOUND:  # a file, a batch or the route, and no model
            return replace(failure, kind=FailureKind.REJECTED)
        return failure


def _state(batch: Json) -> BatchState:
    counts = as_object(batch.get("request_counts"))
    return BatchState(
        id=as_text(batch.get("id")),
        status=as_text(batch.get("status")),
        total=as_count(counts.get("total")) or 0,
        completed=as_count(counts.get("completed")) or 0,
        failed=as_count(counts.get("failed")) or 0,
        output_file=as_text(batch.get("output_file_id")),
        error_file=as_text(batch.get("error_file_id")),
        errors=as_objects(as_object(batch.get("errors")).get("data")),
    )


def _lines(content: bytes) -> Iterator[Json]:
    """The lines that can be read. The request of any other is asked for again."""
    for line in content.split(b"\n"):
        with suppress(MalformedBody, UnicodeDecodeError):
            yield decode(line.decode())
