"""The settings of one model, be it the model under test or the one that writes hints."""

from dataclasses import dataclass
from typing import Any, Literal

from redraft.options import LOCAL, Tag, comma_separated, fixed, free
from redraft.records import Mode

Backend = Literal["openai", "vllm", "hf", "python"]
_SERVER = Tag.OPENAI | Tag.CONNECTION


def _not_zero(length: object) -> object:
    if length in (0, "0"):
        raise ValueError("should be at least 1, or -1 for the most that fits")
    return length


@dataclass(frozen=True)
class ModelSettings:
    model: str | None = fixed(
        None, "a served model's name, a Hub id or a local folder", Tag.COMMON | Tag.TEXT
    )
    backend: Backend | None = fixed(
        None, "default: openai with --base-url, else hf", Tag.COMMON | Tag.CONNECTION
    )
    mode: Mode | None = fixed(
        None, "default: chat, unless a local model has no chat template", Tag.COMMON
    )
    chat_template_kwargs: dict[str, Any] = fixed({}, 'such as {"enable_thinking": false}')
    concurrency: int | None = free(
        None, "model requests in flight", Tag.COMMON | Tag.CONNECTION, ge=1, le=4096
    )
    input_price: float | None = free(None, "price of a million prompt tokens", ge=0)
    cached_input_price: float | None = free(None, "the same for those read from a cache", ge=0)
    output_price: float | None = free(None, "price of a million generated tokens", ge=0)

    base_url: str | None = free(
        None, "address of an OpenAI-compatible server", _SERVER | Tag.COMMON
    )
    api_key_env: str | None = free(
        None,
        "the variable that holds the key; default: OPENAI_API_KEY, for OpenAI and localhost",
        _SERVER | Tag.COMMON,
    )
    api: Literal["chat", "responses"] | None = free(
        None, "default: chat, until the service demands OpenAI's Responses API", Tag.OPENAI
    )
    batch: bool = free(
        False, "use the service's Batch API: half the price, and up to a day a round", _SERVER
    )
    reasoning_effort: str | None = fixed(None, "passed to a reasoning model", Tag.OPENAI)
    token_limit_field: Literal["max_tokens", "max_completion_tokens"] | None = free(
        None, "default: whichever the server accepts", Tag.OPENAI
    )
    temperature_ignored: bool = fixed(
        False, "the service accepts a temperature but ignores it", Tag.OPENAI
    )
    extra_body: dict[str, Any] = fixed({}, "further fields for each request", Tag.OPENAI)
    omit_fields: tuple[str, ...] = fixed(
        (),
        "fields to leave out of each request, as temperature,seed",
        Tag.OPENAI,
        parse=comma_separated,
    )
    extra_headers: dict[str, str] = free({}, "further headers; $NAME reads a variable", _SERVER)
    stream: bool | None = free(
        None, "default: if the token limit is over 4,096, or the service needs it", _SERVER
    )
    request_timeout: float = free(
        900.0, "seconds to wait for a reply, or for more of a streamed one", _SERVER, gt=0
    )
    retry_for: float = free(
        300.0, "seconds for which a failing request is tried again", _SERVER, ge=0
    )

    revision: str | None = fixed(None, "a Hub branch, tag or commit", LOCAL | Tag.TEXT)
    adapter: str | None = fixed(
        None, "a PEFT or LoRA adapter: a Hub id or a local folder", LOCAL | Tag.TEXT
    )
    dtype: Literal["auto", "float32", "float16", "bfloat16"] = fixed("auto", "precision", LOCAL)
    quantization: str | None = fixed(None, "hf: 8bit or 4bit; vllm: any of its methods", LOCAL)
    trust_remote_code: bool = free(False, "run the code that comes with a model", LOCAL)
    max_model_len: int | None = fixed(
        None,
        "limit on prompt plus reply, in tokens; -1 is the most that fits",
        LOCAL | Tag.PYTHON,
        parse=_not_zero,
        ge=-1,
    )
    batch_size: int = free(
        32, "hf: rows decoded together by each replica", Tag.HF | Tag.PYTHON, ge=1
    )
    tensor_parallel: int = free(1, "GPUs that share one copy of the model", LOCAL, ge=1)
    data_parallel: int = free(1, "copies of the model", LOCAL, ge=1)
    engine_args: dict[str, Any] = free(
        {}, "vllm: further engine arguments, for speed and memory", Tag.VLLM
    )
