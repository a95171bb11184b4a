"""Back ends that call a function of the user's: for each request, or for each batch of them."""

import asyncio
import inspect
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from redraft.errors import InputError, RedraftError, SampleFault
from redraft.models.settings import ModelSettings
from redraft.models.thoughts import cut_at_stop, split_thoughts
from redraft.records import ModelInfo, Reply, Request

LINGER_SECONDS = 0.05  # a batch with room waits so long for one more request


class FunctionModel:
    """Calls the function, which may be plain or async, with each request."""

    def __init__(self, settings: ModelSettings, function: Callable[[Any], Any]) -> None:
        self._settings = settings
        self._function = function
        # The event loop's own pool has few threads, whatever the concurrency.
        self._threads = ThreadPoolExecutor(settings.concurrency or 1)

    async def describe(self) -> ModelInfo:
        return ModelInfo(mode=self._settings.mode or "chat")

    async def generate(self, request: Request) -> Reply:
        reply = await self._ask(request)
        if isinstance(reply, str):
            reply = Reply(text=reply)
        if not isinstance(reply, Reply):
            raise InputError(f"`generate` must return text or a Reply, not {type(reply).__name__}")
        thoughts, answer = split_thoughts(reply.text, has_tools=bool(request.tools))
        answer, stopped = cut_at_stop(answer, request.stop)
        finish = "stop" if stopped else reply.finish
        return reply.updated(text=answer, finish=finish, reasoning=reply.reasoning or thoughts)

    async def close(self) -> None:
        await asyncio.to_thread(self._threads.shutdown)

    async def _ask(self, request: Request) -> object:
        """What the function gives for this request."""
        return await self._call(request)

    async def _call(self, argument: object) -> object:
        try:
            # In a thread, so that checks go on while a plain function works.
            loop = asyncio.get_running_loop()
            result = await loop.run_in_executor(self._threads, self._function, argument)
            return await result if inspect.isawaitable(result) else result
        except RedraftError:
            raise
        except Exception as error:
            raise SampleFault(f"{self._settings.model} raised {error!r}") from error


class BatchFunctionModel(FunctionModel):
    """Calls the function with a list of the requests that are waiting, one call at a time."""

    def __init__(self, settings: ModelSettings, function: Callable[[Any], Any]) -> None:
        super().__init__(settings, function)
        self._waiting: list[tuple[Request, asyncio.Future[object]]] = []
        self._worker: asyncio.Task[None] | None = None

    async def close(self) -> None:
        if self._worker:
            self._worker.cancel()
        await super().close()

    async def _ask(self, request: Request) -> object:
        future: asyncio.Future[object] = asyncio.Future()
        self._waiting.append((request, future))
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._answer_waiting_requests())
        result = await future
        if isinstance(result, RedraftError):
            raise result
        return result

    async def _answer_waiting_requests(self) -> None:
        size = self._settings.batch_size
        while self._waiting:
            await self._linger()
            batch = self._waiting[:size]
            del self._waiting[:size]
            results = await self._results([request for request, _ in batch])
            for (_, future), result in zip(batch, results, strict=True):
                with suppress(asyncio.InvalidStateError):  # cancelled meanwhile
                    future.set_result(result)

    async def _linger(self) -> None:
        """Waits until a batch is full, or requests have stopped arriving."""
        while len(self._waiting) < self._settings.batch_size:
            count = len(self._waiting)
            await asyncio.sleep(LINGER_SECONDS)
            if len(self._waiting) == count:
                return

    async def _results(self, requests: list[Request]) -> Sequence[object]:
        """What the function gives for each request, or else its error for each."""
        count = len(requests)  # the function may change its list
        try:
            results = await self._call(requests)
            if not isinstance(results, list | tuple) or len(results) != count:
                raise InputError("`generate_batch` must return a list: a reply for each request")
        except RedraftError as error:
            return [error] * count
        return results
