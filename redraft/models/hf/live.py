"""A transformers model that is in memory already, borrowed for one run."""

import asyncio
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from weakref import WeakSet

import torch
from accelerate.utils import extract_model_from_parallel

from redraft.errors import InputError
from redraft.models.hf.loading import Gpus
from redraft.models.hf.model import HFModel
from redraft.models.hf.replicas import Replicas
from redraft.models.local.checkpoint import Checkpoint
from redraft.models.local.description import describe_model
from redraft.models.local.sources import Source
from redraft.models.settings import ModelSettings

_SHARDED = ("ds_id", "device_mesh", "_fsdp_flattened")  # how ZeRO-3 and FSDP mark a parameter
_borrowed: WeakSet[Any] = WeakSet()


def unwrapped(model: Any) -> Any:
    """The model without the layers that a trainer or torch.compile puts around it."""
    model = extract_model_from_parallel(model, keep_torch_compile=False)
    if not (hasattr(model, "config") and hasattr(model, "generate")):
        raise InputError(f"{type(model).__name__} is not a transformers model that generates text")
    if any(hasattr(weight, mark) for weight in model.parameters() for mark in _SHARDED):
        raise InputError("this model is sharded over processes: save it, and name its folder")
    return model


class LiveModel(HFModel):
    """The `hf` back end over a model that the caller has loaded."""

    def __init__(self, settings: ModelSettings, model: Any, tokenizer: Any) -> None:
        super().__init__(settings)
        self._model = model
        self._restore = ExitStack()  # closing it gives the model back as it was
        self._tokenizer = getattr(tokenizer, "tokenizer", tokenizer)  # TRL may hold a processor

    async def close(self) -> None:
        # Even if this task is cancelled, the model goes back only once its thread has let go.
        await asyncio.shield(asyncio.to_thread(self._restore.close))

    def _read_checkpoint(self) -> Checkpoint:
        model = self._model
        config = model.config
        end_token_configs = [config.get_text_config(decoder=True), model.generation_config]
        dtype = str(model.dtype).removeprefix("torch.")
        codec, info = describe_model(
            config, self._tokenizer, end_token_configs, self._settings, {"dtype": dtype}
        )
        return Checkpoint(Source(str(self._settings.model), None), None, config, codec, dtype, info)

    def _start(self, checkpoint: Checkpoint) -> Replicas:
        self._restore.enter_context(_borrowing(self._model))
        replica = _LiveReplica(checkpoint, self._settings, self._model)
        self._restore.callback(replica.close, wait=None)
        return replica


class _LiveReplica(Replicas):
    def __init__(self, checkpoint: Checkpoint, settings: ModelSettings, model: Any) -> None:
        self._model = model
        super().__init__(checkpoint, settings, [[]])

    def _model_on(self, gpus: Gpus) -> Any:
        if self._model.device.type == "cuda":
            torch.cuda.set_device(self._model.device)
        for module in self._model.modules():
            # Under a trainer's autocast, rounding would be taken for a model that cannot batch.
            if plain := vars(module).get("_original_forward"):
                module.forward = plain
        return self._model.eval()


@contextmanager
def _borrowing(model: Any) -> Iterator[None]:
    """Puts back each module's mode, hooks, buffers and settings. No weight is ever changed."""
    if model in _borrowed:
        raise InputError("this model is being evaluated already")
    tables: list[dict[Any, Any]] = []
    for module in model.modules():
        tables += [vars(module), module._buffers, module._forward_pre_hooks]
        if hasattr(config := vars(module).get("config"), "_attn_implementation"):
            tables.append(vars(config))
    saved = [(table, dict(table)) for table in tables]
    _borrowed.add(model)
    try:
        yield
    finally:
        for table, before in saved:
            table.clear()
            table.update(before)
        _borrowed.remove(model)
