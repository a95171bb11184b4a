"""A model of the user's own, given through the Python API."""

import asyncio
import inspect
import sys
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol

from redraft.errors import InputError, RedraftError, SampleFault
from redraft.extras import require
from redraft.models.base import Model
from redraft.models.choose import DEFAULT_CONCURRENCY
from redraft.models.settings import ModelSettings
from redraft.models.thoughts import cut_at_stop, split_thoughts
from redraft.records import ModelInfo, Reply, Request

LINGER_SECONDS = 0.05  # a batch with room waits so long for one more request


class OwnModel(Protocol):
    @property
    def name(self) -> str:
        """A run resumes only under the same name, so change it whenever the model changes."""

    def generate(self, request: Request) -> str | Reply | Awaitable[str | Reply]: ...


class BatchModel(Protocol):
    @property
    def name(self) -> str: ...

    def generate_batch(self, requests: list[Request]) -> Any:
        """A list with a text or a Reply for each, or something to await for one."""


@dataclass(frozen=True)
class GivenModel:
    """A named object, a plain function, or a live transformers model with its tokenizer."""

    name: str
    model: Any
    tokenizer: Any = None
    resumes: bool = False  # only a name that the user gave says that it is the same model
    batches: bool = False

    @classmethod
    def of(cls, model: Any, tokenizer: Any = None) -> "GivenModel":
        name, batches = getattr(model, "name", None), hasattr(model, "generate_batch")
        is_module = "torch" in sys.modules and isinstance(model, sys.modules["torch"].nn.Module)
        if tokenizer is not None:
            if not is_module:
                raise InputError("`tokenizer` goes with a transformers model that is in memory")
            require("hf", "torch", "transformers", "accelerate")
            from redraft.models.hf.live import unwrapped

            model = unwrapped(model)
            name = model.config.name_or_path or type(model).__name__
            return cls(name, model, tokenizer, batches=True)
        if isinstance(name, str) and hasattr(model, "generate"):
            return cls(name, model.generate, resumes=True)
        if isinstance(name, str) and batches:
            return cls(name, model.generate_batch, resumes=True, batches=True)
        if is_module:
            raise InputError("a transformers model needs its tokenizer: pass `tokenizer=`")
        if callable(model) and not (batches or hasattr(model, "generate")):
            return cls(getattr(model, "__name__", type(model).__name__), model)
        raise InputError(
            "a model object needs a `name`, and a method `generate(request)` or "
            "`generate_batch(requests)`"
        )

    def concurrency(self, batch_size: int) -> int:
        """The default."""
        if self.batches:
            return min(max(DEFAULT_CONCURRENCY["hf"], batch_size), 4096)
        return DEFAULT_CONCURRENCY["python"]


def open_given(settings: ModelSettings, given: GivenModel | None) -> Model:
    if given is None or given.name != settings.model:
        raise InputError("the python back end is for a model object, given to `redraft.run`")
    if given.tokenizer is not None:
        from redraft.models.hf.live import LiveModel

        return LiveModel(settings, given.model, given.tokenizer)
    return (BatchBackend if given.batches else OwnBackend)(settings, given.model)


class OwnBackend:
    def __init__(self, settings: ModelSettings, function: Callable[[Any], Any]) -> None:
        self._settings, self._function = settings, function
        # The event loop's own pool has few threads, whatever the concurrency.
        self._threads = ThreadPoolExecutor(settings.concurrency or 1)

    async def describe(self) -> ModelInfo:
        return ModelInfo(mode=self._settings.mode or "chat")

    async def generate(self, request: Request) -> Reply:
        reply = await self._ask(request)
        if not isinstance(reply, str | Reply):
            raise InputError(f"`generate` must return text or a Reply, not {type(reply).__name__}")
        reply = Reply(text=reply) if isinstance(reply, str) else reply
        thoughts, answer = split_thoughts(reply.text)
        answer, stopped = cut_at_stop(answer, request.stop)
        finish = "stop" if stopped else reply.finish
        return reply.updated(text=answer, finish=finish, reasoning=reply.reasoning or thoughts)

    async def close(self) -> None:
        await asyncio.to_thread(self._threads.shutdown)

    async def _ask(self, request: Request) -> object:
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


class BatchBackend(OwnBackend):
    """One call at a time, with the requests that are waiting."""

    def __init__(self, settings: ModelSettings, function: Callable[[Any], Any]) -> None:
        super().__init__(settings, function)
        self._waiting: list[tuple[Request, asyncio.Future[object]]] = []
        self._server: asyncio.Task[None] | None = None

    async def close(self) -> None:
        if self._server:
            self._server.cancel()
        await super().close()

    async def _ask(self, request: Request) -> object:
        reply: asyncio.Future[object] = asyncio.Future()
        self._waiting.append((request, reply))
        if self._server is None or self._server.done():
            self._server = asyncio.create_task(self._serve())
        if isinstance(result := await reply, RedraftError):
            raise result
        return result

    async def _serve(self) -> None:
        size = self._settings.batch_size
        while self._waiting:
            seen = 0
            while seen < len(self._waiting) < size:
                seen = len(self._waiting)
                await asyncio.sleep(LINGER_SECONDS)
            batch, self._waiting = self._waiting[:size], self._waiting[size:]
            results = await self._results([request for request, _ in batch])
            for (_, reply), result in zip(batch, results, strict=True):
                with suppress(asyncio.InvalidStateError):  # cancelled meanwhile
                    reply.set_result(result)

    async def _results(self, requests: list[Request]) -> Sequence[object]:
        count = len(requests)
        try:
            results = await self._call(requests)
            if not isinstance(results, list | tuple) or len(results) != count:
                raise InputError("`generate_batch` must return a list: a reply for each request")
        except RedraftError as error:
            return [error] * count
        return results
