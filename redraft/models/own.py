"""A model of the user's own, given through the Python API."""

import sys
from collections.abc import Awaitable
from dataclasses import dataclass
from typing import Any, Protocol

from redraft.errors import InputError
from redraft.extras import require
from redraft.models.base import Model
from redraft.models.choose import DEFAULT_CONCURRENCY
from redraft.models.functions import BatchFunctionModel, FunctionModel
from redraft.models.settings import ModelSettings
from redraft.records import Reply, Request


class OwnModel(Protocol):
    """An object that answers one request at a time."""

    @property
    def name(self) -> str:
        """The model's name in the run folder.

        A run resumes only under the same name, so change it whenever the model changes.
        """

    def generate(self, request: Request) -> str | Reply | Awaitable[str | Reply]: ...


class BatchModel(Protocol):
    """An object that answers a list of requests at a time."""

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
        """Tells which of those the user has passed."""
        if tokenizer is not None:
            if not _is_torch_module(model):
                raise InputError("`tokenizer` goes with a transformers model that is in memory")
            require("hf", "torch", "transformers", "accelerate")
            from redraft.models.hf.live import unwrapped

            model = unwrapped(model)
            path = model.config.name_or_path
            return cls(path or type(model).__name__, model, tokenizer, batches=True)

        name = getattr(model, "name", None)
        generates = hasattr(model, "generate")
        batches = hasattr(model, "generate_batch")
        if isinstance(name, str) and generates:
            return cls(name, model.generate, resumes=True)
        if isinstance(name, str) and batches:
            return cls(name, model.generate_batch, resumes=True, batches=True)
        if _is_torch_module(model):
            raise InputError("a transformers model needs its tokenizer: pass `tokenizer=`")
        if callable(model) and not (generates or batches):
            return cls(getattr(model, "__name__", type(model).__name__), model)
        raise InputError(
            "a model object needs a `name`, and a method `generate(request)` or "
            "`generate_batch(requests)`"
        )

    def concurrency(self, batch_size: int) -> int:
        """The default number of requests in flight."""
        if self.batches:
            return min(max(DEFAULT_CONCURRENCY["hf"], batch_size), 4096)
        return DEFAULT_CONCURRENCY["python"]


def _is_torch_module(model: object) -> bool:
    torch = sys.modules.get("torch")  # slow to import, and no module exists until it is
    return torch is not None and isinstance(model, torch.nn.Module)


def open_given(settings: ModelSettings, given: GivenModel | None) -> Model:
    if given is None or given.name != settings.model:
        raise InputError("the python back end is for a model object, given to `redraft.run`")
    if given.tokenizer is not None:
        from redraft.models.hf.live import LiveModel

        return LiveModel(settings, given.model, given.tokenizer)
    if given.batches:
        return BatchFunctionModel(settings, given.model)
    return FunctionModel(settings, given.model)
