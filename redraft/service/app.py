"""The service's routes."""

import asyncio
import json
import pickle
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import Future
from functools import partial
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import StreamingResponse
from fastapi_offline import FastAPIOffline

from redraft import __version__
from redraft.errors import InputError, NotReady, ProvokedFault
from redraft.judge import wire
from redraft.judge.batch import Batch
from redraft.judge.checker import Checker, Pending, outcome_of
from redraft.judge.executor import Job
from redraft.judge.judging import Outcome
from redraft.records import RULES_VERSION
from redraft.sandbox.base import MIB
from redraft.service.checks import CallsRequest, Checkers, CheckReply, CheckRequest, queue_calls
from redraft.service.guards import Guard, Room
from redraft.service.sandbox_fusion import RunCodeReply, RunCodeRequest, reply_to
from redraft.service.settings import ServiceSettings

DESCRIPTION = (
    "Judges replies and runs programs in a sandbox. Where the service has a token, send it as "
    "`Authorization: Bearer TOKEN`. No web page may send a request, so this one cannot either."
)


def make_app(checker: Checker, settings: ServiceSettings, token: str | None) -> Guard:
    """The application, on the workers of an open checker."""
    routes = _Routes(checker, settings)
    app: FastAPI = FastAPIOffline(
        title="redraft",
        version=__version__,
        description=DESCRIPTION,
        redoc_url=None,
        swagger_ui_parameters={"supportedSubmitMethods": [], "validatorUrl": None},
        exception_handlers={InputError: _refuse, RequestValidationError: _refuse},
    )
    app.post("/run_code", response_model=RunCodeReply)(routes.run_code)
    app.post("/check", response_model=CheckReply)(routes.check)
    app.post("/calls", include_in_schema=False)(routes.calls)
    app.get("/v1/ping")(routes.ping)
    app.get("/info")(routes.info)
    return Guard(app, token, settings.max_body * MIB)


class _Routes:
    def __init__(self, checker: Checker, settings: ServiceSettings) -> None:
        executor = self._executor = checker.workers
        self._checkers = Checkers(checker, settings.max_memory)
        self._queue = Room(settings.max_queue, "checks and programs")
        self._info = wire.ServiceInfo(
            version=__version__,
            rules_version=RULES_VERSION,
            sandbox=executor.sandbox_name,
            runtime=executor.runtime,
            workers=executor.cores,
            max_body_bytes=settings.max_body * MIB,
            max_queue=settings.max_queue,
            max_memory=settings.max_memory,
        )

    async def ping(self) -> str:
        """Answers "pong". It needs no token."""
        return "pong"

    async def info(self) -> wire.ServiceInfo:
        """Says what judges here, and how much it takes."""
        return self._info

    async def run_code(self, body: RunCodeRequest, request: Request) -> Response:
        """Builds and runs a program, in SandboxFusion's protocol."""
        batch = self._admit(request, 1)
        status = 200
        try:
            job = Job(pickle.dumps(body.call(self._info.max_memory)))
            batch.add([job.future])
            self._executor.submit([job])
            reply = reply_to(await asyncio.wrap_future(job.future))
        except Exception as error:
            reply = RunCodeReply(
                status="SandboxError", message=wire.error_to_send(error)["message"]
            )
            if not isinstance(error, InputError | NotReady | ProvokedFault):
                status = 504  # verl tries again after this alone, and else fails the test
        return Response(reply.model_dump_json(), status, media_type="application/json")

    async def check(self, body: CheckRequest, request: Request) -> Response:
        """Judges each reply on its problem, as `redraft.Checker.check` does."""
        checker, batch = self._begin(body, len(body.replies), request)
        problems = await asyncio.to_thread(body.given_problems)
        queue = partial(checker.queue, problems, body.replies, body.partial, batch)
        if body.stream:
            return _streamed(queue, lambda row: {"value": vars(outcome_of(row))})
        rows = await asyncio.to_thread(queue)
        async for _ in _as_finished(rows):
            pass
        return _json({"outcomes": [vars(outcome_of(row)) for row in rows]})

    async def calls(self, body: CallsRequest, request: Request) -> Response:
        """Serves a run. This is between two copies of one release, and is no public protocol."""
        checker, batch = self._begin(body, len(body.calls), request)
        problems = await asyncio.to_thread(body.given_problems)
        return _streamed(partial(queue_calls, checker, problems, body.calls, batch), _answer_of)

    def _begin(
        self, body: CheckRequest | CallsRequest, count: int, request: Request
    ) -> tuple[Checker, Batch]:
        if body.judge not in (None, self._info.judge):
            raise HTTPException(409, f"the service has changed, and is now {self._info.judge}")
        if len(body.problems) != count:
            raise InputError("give a list of problems and a list of replies, of one length")
        return self._checkers.having(body.options), self._admit(request, count)

    def _admit(self, request: Request, count: int) -> Batch:
        """Takes places in the queue. They are given up, and the batch ends, with the request."""
        held = request.state.held
        held.enter_context(self._queue.taken(count, request.scope["path"]))
        batch: Batch = held.enter_context(Batch())
        return batch


def _streamed(
    queue: Callable[[], Sequence[Pending]], answer_of: Callable[[Any], dict[str, Any]]
) -> Response:
    """A line for each of the rows that `queue` gives, in the order in which they finish."""

    async def lines() -> AsyncIterator[str]:
        rows = await asyncio.to_thread(queue)
        async for numbers in _as_finished(rows):
            answers = ({"index": number} | answer_of(rows[number]) for number in numbers)
            yield "".join(json.dumps(one, default=wire.plain_record) + "\n" for one in answers)

    return StreamingResponse(lines(), media_type=wire.LINES, headers={"X-Accel-Buffering": "no"})


async def _as_finished(rows: Sequence[Pending]) -> AsyncIterator[list[int]]:
    """Yields the numbers of the rows that have finished, a few at a time, until all have."""
    loop = asyncio.get_running_loop()
    finished: asyncio.Queue[int] = asyncio.Queue()

    def note(number: int, future: Future[Any]) -> None:
        if not future.cancelled():  # else the request has ended
            loop.call_soon_threadsafe(finished.put_nowait, number)

    for number, row in enumerate(rows):
        if isinstance(row, Future) and not row.done():
            row.add_done_callback(partial(note, number))
        else:
            finished.put_nowait(number)
    left = len(rows)
    while left:
        numbers = [await finished.get()]
        numbers += [finished.get_nowait() for _ in range(finished.qsize())]
        left -= len(numbers)
        yield numbers


def _answer_of(future: Future[Any]) -> dict[str, Any]:
    if error := future.exception():
        return {"error": wire.error_to_send(error)}
    value = future.result()
    return {"value": vars(value) if isinstance(value, Outcome) else value}


async def _refuse(request: Request, error: Exception) -> Response:
    """Names the first fault of a request. FastAPI's own answer would repeat the whole of it."""
    said = str(error) if isinstance(error, InputError) else ""
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"][1:])) if first["type"] != "json_invalid" else ""
        said = f"{place or 'the body'}: {first['msg'].removeprefix('Value error, ')}"
    return _json({"detail": said[:1000]}, 422)


def _json(value: object, status: int = 200) -> Response:
    return Response(json.dumps(value), status, media_type="application/json")
