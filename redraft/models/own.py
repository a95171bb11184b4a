"""A model object of the user's own, given through the Python API."""

import asyncio
import inspect
from collections.abc import Awaitable
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol

from redraft.errors import InputError, RedraftError, SampleFault
from redraft.models.settings import ModelSettings
from redraft.models.thoughts import cut_at_stop, split_thoughts
from redraft.records import ModelInfo, Reply, Request


class OwnModel(Protocol):
    @property
    def name(self) -> str:
        """A run resumes only under the same name, so change it whenever the model changes."""

    def generate(self, request: Request) -> str | Reply | Awaitable[str | Reply]: ...


class OwnBackend:
    def __init__(self, settings: ModelSettings, model: OwnModel | None = None) -> None:
        if model is None or model.name != settings.model:
            raise InputError("the python back end is for a model object, given to `redraft.run`")
        self._settings, self._model = settings, model
        # The event loop's own pool has few threads, whatever the concurrency.
        self._threads = ThreadPoolExecutor(settings.concurrency or 1)

    async def describe(self) -> ModelInfo:
        return ModelInfo(mode=self._settings.mode or "chat")

    async def generate(self, request: Request) -> Reply:
        try:
            # In a thread, so that checks go on while a plain function works.
            loop = asyncio.get_running_loop()
            reply = await loop.run_in_executor(self._threads, self._model.generate, request)
            if inspect.isawaitable(reply):
                reply = await reply
        except RedraftError:
            raise
        except Exception as error:
            raise SampleFault(f"{self._model.name} raised {error!r}") from error
        if not isinstance(reply, str | Reply):
            raise InputError(f"`generate` must return text or a Reply, not {type(reply).__name__}")
        reply = Reply(text=reply) if isinstance(reply, str) else reply
        thoughts, answer = split_thoughts(reply.text)
        answer, stopped = cut_at_stop(answer, request.stop)
        finish = "stop" if stopped else reply.finish
        return reply.updated(text=answer, finish=finish, reasoning=reply.reasoning or thoughts)

    async def close(self) -> None:
        await asyncio.to_thread(self._threads.shutdown)
