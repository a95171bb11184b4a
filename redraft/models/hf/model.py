"""A transformers model that is loaded by name. Its weights load at the first request."""

import asyncio
import importlib.util
from concurrent.futures import Future
from typing import TYPE_CHECKING

from redraft.errors import InputError
from redraft.extras import pip_install, require
from redraft.models.local.background import in_background
from redraft.models.local.checkpoint import Checkpoint, open_checkpoint
from redraft.models.settings import ModelSettings
from redraft.records import ModelInfo, Reply, Request

if TYPE_CHECKING:
    from redraft.models.hf.loading import Gpus
    from redraft.models.hf.replicas import Replicas


class HFModel:
    """Generates replies with transformers, on each group of GPUs or else on the CPU."""

    def __init__(self, settings: ModelSettings) -> None:
        for_adapter = ["peft"] if settings.adapter else []
        require("hf", "torch", "transformers", "accelerate", *for_adapter)
        if settings.quantization not in (None, "8bit", "4bit"):
            raise InputError(f"--quantization is 8bit or 4bit on hf, not {settings.quantization}")
        if settings.quantization and importlib.util.find_spec("bitsandbytes") is None:
            raise InputError(
                f"--quantization needs bitsandbytes: run `{pip_install()} bitsandbytes`"
            )
        self._settings = settings
        self._checkpoint: Future[Checkpoint] | None = None
        self._gpus: list[Gpus] = []
        self._replicas: Replicas | None = None

    async def describe(self) -> ModelInfo:
        return (await self._open()).info

    async def generate(self, request: Request) -> Reply:
        checkpoint = await self._open()
        from redraft.models.hf.batch import BatchRow

        prompt = checkpoint.codec.encode(request)
        if not prompt.budget:
            return checkpoint.codec.reply(prompt, [])
        if self._replicas is None:
            self._replicas = self._start(checkpoint)
        row = BatchRow(prompt, checkpoint.codec)
        self._replicas.submit(row)
        return await asyncio.wrap_future(row.reply)

    async def close(self) -> None:
        if self._replicas:
            await asyncio.to_thread(self._replicas.close)

    def _start(self, checkpoint: Checkpoint) -> "Replicas":
        from redraft.models.hf.replicas import Replicas

        return Replicas(checkpoint, self._settings, self._gpus)

    async def _open(self) -> Checkpoint:
        """Returns the checkpoint, which is read once, in the background."""
        if self._checkpoint is None:
            self._checkpoint = in_background(self._read_checkpoint)
        return await asyncio.wrap_future(self._checkpoint)

    def _read_checkpoint(self) -> Checkpoint:
        from redraft.models.hf.loading import find_gpus

        self._gpus = find_gpus(self._settings)
        # Most CPUs have no half-precision arithmetic, and emulate it slowly.
        on_cpu = not self._gpus[0]
        return open_checkpoint(self._settings, widen=on_cpu)
