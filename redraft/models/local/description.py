"""Works out from a model's config and tokenizer how it is prompted, and where its replies end."""

import json
from contextlib import suppress
from typing import Any

from redraft.errors import InputError
from redraft.models.local.codec import Codec
from redraft.models.local.sources import fingerprint
from redraft.models.settings import ModelSettings
from redraft.models.thoughts import HARMONY
from redraft.models.tools import python_tool
from redraft.records import Message, ModelInfo

LOCAL_THINKING_TOKENS = 16384
_LIMIT_FIELDS = ("max_position_embeddings", "n_positions", "max_seq_len", "seq_length")
_QUESTION = Message(role="user", content="Question")
_ANSWER = Message(role="assistant", content="Answer 42")


def describe_model(
    config: Any,
    tokenizer: Any,
    end_token_configs: list[Any],
    settings: ModelSettings,
    identity: dict[str, str],
) -> tuple[Codec, ModelInfo]:
    """Makes a model's codec, and the description of it that a run records."""
    codec = Codec(
        tokenizer,
        limit=_length_limit(config, settings),
        seq2seq=bool(getattr(config, "is_encoder_decoder", False)),
        template_kwargs=settings.chat_template_kwargs,
        end_ids=_in_vocabulary(_end_ids(tokenizer, end_token_configs), config),
    )
    mode = settings.mode or ("chat" if tokenizer.chat_template else "base")
    thinks = False
    if mode == "chat":
        if not tokenizer.chat_template:
            raise InputError(f"{settings.model} has no chat template: use --mode base")
        template = json.dumps(tokenizer.chat_template, sort_keys=True)
        identity = identity | {"chat_template": fingerprint(template)}
        codec.end_ids |= _end_of_turn(codec)
        # With thinking turned off, a template writes an empty thought itself.
        if "think>" in template:
            thinks = not codec.render([_QUESTION]).rstrip().endswith("</think>")
    return codec, ModelInfo(
        mode=mode,
        identity=identity,
        min_new_tokens=LOCAL_THINKING_TOKENS if thinks else 0,
        room_to_think=LOCAL_THINKING_TOKENS,
        takes_tools=mode == "chat" and _takes_tools(codec),
    )


def _takes_tools(codec: Codec) -> bool:
    """Whether the chat template shows the model a tool that it is given."""
    with suppress(InputError):
        return "Tool 42" in codec.render([_QUESTION], [python_tool("Tool 42", "Code")])
    return False


def _length_limit(config: Any, settings: ModelSettings) -> int | None:
    """The limit on prompt plus reply: the user's, or else the model's own."""
    own = _context_length(config)
    if settings.max_model_len == -1:  # vLLM lowers it to what fits, once it has started
        return own
    if own and settings.max_model_len and settings.max_model_len > own:
        raise InputError(f"--max-model-len is over {settings.model}'s limit of {own} tokens")
    return settings.max_model_len or own


def _context_length(config: Any) -> int | None:
    text_config = config.get_text_config(decoder=True)
    stated = [getattr(text_config, field, None) for field in _LIMIT_FIELDS]
    lengths = [length for length in stated if isinstance(length, int) and length > 0]
    if not lengths:
        return None
    length = lengths[0]
    rope = getattr(text_config, "rope_parameters", None) or {}
    if rope.get("rope_type") == "yarn":  # stretches the context past the stated length
        original = rope.get("original_max_position_embeddings", length)
        return max(length, int(original * rope["factor"]))
    return length


def _end_ids(tokenizer: Any, configs: list[Any]) -> frozenset[int]:
    # Tuned models still write their base model's end of text, which their files seldom list.
    found = [tokenizer.get_added_vocab().get("<|endoftext|>")]
    for holder in (tokenizer, *configs):
        ids = getattr(holder, "eos_token_id", None)
        found += ids if isinstance(ids, list) else [ids]
    return frozenset(token for token in found if token is not None)


def _in_vocabulary(ids: frozenset[int], config: Any) -> frozenset[int]:
    """Some configs name an end token that the model cannot write, and vLLM refuses such a stop."""
    size = getattr(config.get_text_config(decoder=True), "vocab_size", None)
    return frozenset(token for token in ids if token >= 0 and (size is None or token < size))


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
