"""Opens a back end by name. Each is imported only when it is used."""

from dataclasses import replace
from pkgutil import resolve_name

from redraft.models.base import Model
from redraft.models.settings import Backend, ModelSettings

DEMONSTRATION_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
BACKENDS: dict[Backend, str] = {
    "openai": "redraft.models.openai.model:OpenAIModel",
    "hf": "redraft.models.hf.model:HFModel",
    "vllm": "redraft.models.vllm:VLLMModel",
}
# A local engine has its own queue, and does best with a full one.
DEFAULT_CONCURRENCY: dict[Backend, int] = {
    "openai": 16,
    "hf": 256,
    "vllm": 256,
    "python": 1,  # the user's object need not be safe to share
}


def with_defaults(settings: ModelSettings) -> ModelSettings:
    """Fills in the back end and the concurrency, whose defaults depend on other settings."""
    backend = settings.backend or ("openai" if settings.base_url else "hf")
    concurrency = settings.concurrency or DEFAULT_CONCURRENCY[backend] * settings.data_parallel
    return replace(settings, backend=backend, concurrency=concurrency)


def open_model(settings: ModelSettings) -> Model:
    assert settings.backend
    model: Model = resolve_name(BACKENDS[settings.backend])(settings)
    return model
