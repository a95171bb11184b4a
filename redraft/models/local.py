"""All that can be known of a local model without loading its weights."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from redraft.errors import InputError
from redraft.models.base import ModelInfo
from redraft.models.local_codec import Codec
from redraft.models.local_files import Source, dtype_of_weights, fingerprint, loading, locate
from redraft.models.settings import ModelSettings
from redraft.models.thoughts import HARMONY
from redraft.models.tools import python_tool
from redraft.records import Message

LOCAL_THINKING_TOKENS = 16384
_LIMIT_FIELDS = ("max_position_embeddings", "n_positions", "max_seq_len", "seq_length")
_QUESTION = Message(role="user", content="Question")
_ANSWER = Message(role="assistant", content="Answer 42")


@dataclass(frozen=True)
class Checkpoint:
    weights: Source
    adapter: Source | None
    config: Any
    codec: Codec
    dtype: str
    info: ModelInfo


def open_checkpoint(settings: ModelSettings, *, widen: bool) -> Checkpoint:
    """`widen` makes `auto` mean float32 rather than the precision that the weights came in."""
    import transformers

    if settings.model is None:
        raise InputError("name a model with --model")
    transformers.logging.set_verbosity_error()
    weights = locate(settings.model, settings.revision, "config.json")
    adapter = locate(settings.adapter, None, "adapter_config.json") if settings.adapter else None
    with loading(settings.model):
        config = _load(transformers.AutoConfig, weights, settings)
        tokenizer = _load_tokenizer(weights, adapter, settings)
        declared: list[Any] = [config.get_text_config(decoder=True)]
        with suppress(OSError):  # the file is optional
            declared.append(_load(transformers.GenerationConfig, weights, settings))

    dtype: str = settings.dtype
    if dtype == "auto":
        with loading(settings.model):
            dtype = "float32" if widen else _saved_dtype(config, weights)
    identity = {"weights": weights.identity(), "dtype": dtype}
    if adapter:
        identity["adapter"] = adapter.identity()
    codec, info = describe_model(config, tokenizer, declared, settings, identity)
    return Checkpoint(weights, adapter, config, codec, dtype, info)


def describe_model(
    config: Any,
    tokenizer: Any,
    declared: list[Any],
    settings: ModelSettings,
    identity: dict[str, str],
) -> tuple[Codec, ModelInfo]:
    """`declared` are the configs that may name end tokens."""
    codec = Codec(
        tokenizer,
        limit=_length_limit(config, settings),
        seq2seq=bool(getattr(config, "is_encoder_decoder", False)),
        template_kwargs=settings.chat_template_kwargs,
        end_ids=_end_ids(tokenizer, declared),
    )
    mode = settings.mode or ("chat" if tokenizer.chat_template else "base")
    thinks = False
    if mode == "chat":
        if not tokenizer.chat_template:
            raise InputError(f"{settings.model} has no chat template: use --mode base")
        template = json.dumps(tokenizer.chat_template, sort_keys=True)
        identity["chat_template"] = fingerprint(template)
        codec.end_ids |= _end_of_turn(codec)
        # With thinking turned off, a template writes an empty thought itself.
        thinks = "think>" in template and not codec.render([_QUESTION]).rstrip().endswith(
            "</think>"
        )
    return codec, ModelInfo(
        mode=mode,
        identity=identity,
        min_new_tokens=LOCAL_THINKING_TOKENS if thinks else 0,
        room_to_think=LOCAL_THINKING_TOKENS,
        takes_tools=mode == "chat" and _takes_tools(codec),
    )


def _takes_tools(codec: Codec) -> bool:
    with suppress(InputError):
        return "Tool 42" in codec.render([_QUESTION], [python_tool("Tool 42", "Code")])
    return False


def _load(kind: Any, source: Source, settings: ModelSettings, **options: Any) -> Any:
    return kind.from_pretrained(
        source.name, revision=source.commit, trust_remote_code=settings.trust_remote_code, **options
    )


def _saved_dtype(config: Any, weights: Source) -> str:
    declared = config.dtype or config.get_text_config(decoder=True).dtype
    return str(declared or dtype_of_weights(weights) or "float32").removeprefix("torch.")


def _load_tokenizer(weights: Source, adapter: Source | None, settings: ModelSettings) -> Any:
    from transformers import AutoTokenizer
    from transformers.utils import cached_file

    # Fine-tuning often adds a chat template, which is then saved with the adapter.
    if adapter:
        with suppress(OSError):
            if cached_file(adapter.name, "tokenizer_config.json", revision=adapter.commit):
                weights = adapter
    # Where mistral-common is installed, Mistral's would else be a class with another interface.
    tokenizer = _load(AutoTokenizer, weights, settings, mistral_format=False)
    if not tokenizer.chat_template:  # a multimodal checkpoint may keep it for its processor
        with suppress(OSError):
            if file := cached_file(weights.name, "chat_template.json", revision=weights.commit):
                tokenizer.chat_template = json.loads(Path(file).read_bytes())["chat_template"]
    # Without its files, transformers builds an empty tokenizer rather than fail.
    if not set(tokenizer.encode("def f(x): return 1")) - set(tokenizer.all_special_ids):
        raise InputError(f"{weights.name} holds no tokenizer: save one beside the weights")
    return tokenizer


def _length_limit(config: Any, settings: ModelSettings) -> int | None:
    text_config = config.get_text_config(decoder=True)
    limits = (getattr(text_config, field, None) for field in _LIMIT_FIELDS)
    own = next((limit for limit in limits if isinstance(limit, int) and limit > 0), None)
    rope = getattr(text_config, "rope_parameters", None) or {}
    if own and rope.get("rope_type") == "yarn":  # stretches the context past the stated length
        own = max(own, int(rope.get("original_max_position_embeddings", own) * rope["factor"]))
    if settings.max_model_len == -1:  # vLLM lowers it to what fits, once it has started
        return own
    if own and settings.max_model_len and settings.max_model_len > own:
        raise InputError(f"--max-model-len is over {settings.model}'s limit of {own} tokens")
    return settings.max_model_len or own


def _end_ids(tokenizer: Any, configs: list[Any]) -> frozenset[int]:
    # Tuned models still write their base model's end of text, which their files seldom list.
    found = [tokenizer.get_added_vocab().get("<|endoftext|>")]
    for holder in (tokenizer, *configs):
        ids = getattr(holder, "eos_token_id", None)
        found += ids if isinstance(ids, list) else [ids]
    return frozenset(token for token in found if token is not None)


def _end_of_turn(codec: Codec) -> set[int]:
    """The special token with which the template closes an answer, which many configs omit."""
    chat = codec.render([_QUESTION, _ANSWER], add_generation_prompt=False)
    answer, _, closing = chat.partition(_ANSWER.content)
    closing = closing.lstrip()
    if HARMONY in answer:  # whichever the template writes here, <|end|> also closes the thoughts
        closing = "<|return|>"
    return {
        number
        for number, token in codec.tokenizer.added_tokens_decoder.items()
        if token.special and closing.startswith(token.content)
    }
