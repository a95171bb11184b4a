"""All that can be known of a local model without loading its weights."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from redraft.errors import InputError
from redraft.models.local.codec import Codec
from redraft.models.local.description import describe_model
from redraft.models.local.errors import loading
from redraft.models.local.sources import Source, dtype_of_weights, locate
from redraft.models.settings import ModelSettings
from redraft.records import ModelInfo


@dataclass(frozen=True)
class Checkpoint:
    """A local model's files, config and tokenizer, without its weights loaded."""

    weights: Source
    adapter: Source | None
    config: Any
    codec: Codec
    dtype: str
    info: ModelInfo


def open_checkpoint(settings: ModelSettings, *, widen: bool) -> Checkpoint:
    """Reads a model's config and tokenizer.

    With `widen`, the dtype `auto` means float32, and not the precision that the weights came in.
    """
    import transformers

    if settings.model is None:
        raise InputError("name a model with --model")
    transformers.logging.set_verbosity_error()
    weights = locate(settings.model, settings.revision, "config.json")
    adapter = locate(settings.adapter, None, "adapter_config.json") if settings.adapter else None
    with loading(settings.model):
        config = _load(transformers.AutoConfig, weights, settings)
        tokenizer = _load_tokenizer(weights, adapter, settings)
        end_token_configs: list[Any] = [config.get_text_config(decoder=True)]
        with suppress(OSError):  # the file is optional
            end_token_configs.append(_load(transformers.GenerationConfig, weights, settings))

    dtype: str = settings.dtype
    if dtype == "auto" and widen:
        dtype = "float32"
    elif dtype == "auto":
        with loading(settings.model):
            dtype = _saved_dtype(config, weights)
    identity = {"weights": weights.identity(), "dtype": dtype}
    if adapter:
        identity["adapter"] = adapter.identity()
    codec, info = describe_model(config, tokenizer, end_token_configs, settings, identity)
    return Checkpoint(weights, adapter, config, codec, dtype, info)


def _load(kind: Any, source: Source, settings: ModelSettings, **options: Any) -> Any:
    return kind.from_pretrained(
        source.name, revision=source.commit, trust_remote_code=settings.trust_remote_code, **options
    )


def _saved_dtype(config: Any, weights: Source) -> str:
    declared = config.dtype or config.get_text_config(decoder=True).dtype
    return str(declared or dtype_of_weights(weights) or "float32").removeprefix("torch.")


def _load_tokenizer(weights: Source, adapter: Source | None, settings: ModelSettings) -> Any:
    from transformers import AutoTokenizer

    source = weights
    # Fine-tuning often adds a chat template, which is then saved with the adapter.
    if adapter and _optional_file(adapter, "tokenizer_config.json"):
        source = adapter
    # Where mistral-common is installed, Mistral's would else be a class with another interface.
    tokenizer = _load(AutoTokenizer, source, settings, mistral_format=False)
    # A multimodal checkpoint may keep the template for its processor.
    if not tokenizer.chat_template and (file := _optional_file(source, "chat_template.json")):
        tokenizer.chat_template = json.loads(file.read_bytes())["chat_template"]
    # Without its files, transformers builds an empty tokenizer rather than fail.
    ordinary_ids = set(tokenizer.encode("def f(x): return 1")) - set(tokenizer.all_special_ids)
    if not ordinary_ids:
        raise InputError(f"{source.name} holds no tokenizer: save one beside the weights")
    return tokenizer


def _optional_file(source: Source, name: str) -> Path | None:
    from transformers.utils import cached_file

    try:
        path = cached_file(source.name, name, revision=source.commit)
    except OSError:
        return None
    return Path(path) if path else None
