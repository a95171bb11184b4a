"""The settings of one model, be it the model under test or the one that writes hints."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, field_validator

from redraft.options import Names, fixed, free
from redraft.records import Mode

Backend = Literal["openai", "vllm", "hf", "python"]


class ModelSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)

    model: str | None = fixed(None, "a served model's name, a Hub id or a local folder")
    backend: Backend | None = fixed(None, "default: openai with --base-url, else hf")
    mode: Mode | None = fixed(None, "default: chat, unless a local model has no chat template")
    concurrency: int | None = free(None, "model requests in flight", ge=1, le=4096)
    input_price: float | None = free(None, "price of a million prompt tokens", ge=0)
    cached_input_price: float | None = free(None, "the same for those read from a cache", ge=0)
    output_price: float | None = free(None, "price of a million generated tokens", ge=0)

    # openai
    base_url: str | None = free(None, "address of an OpenAI-compatible server")
    api_key_env: str = free("OPENAI_API_KEY", "the variable that holds the key")
    api: Literal["chat", "responses"] | None = free(
        None, "default: chat, until the service demands OpenAI's Responses API"
    )
    reasoning_effort: str | None = fixed(None, "passed to a reasoning model")
    token_limit_field: Literal["max_tokens", "max_completion_tokens"] | None = free(
        None, "default: whichever the server accepts"
    )
    temperature_ignored: bool = fixed(False, "the service accepts a temperature but ignores it")
    extra_body: dict[str, Any] = fixed({}, "further fields for each request")
    omit_fields: Names = fixed((), "fields to leave out of each request, as temperature,seed")
    extra_headers: dict[str, str] = free({}, "further headers; $NAME reads a variable")
    request_timeout: float = free(900.0, "seconds that one try of a request may take", gt=0)
    retry_for: float = free(300.0, "seconds for which a failing request is tried again", ge=0)

    # hf and vllm
    revision: str | None = fixed(None, "a Hub branch, tag or commit")
    adapter: str | None = fixed(None, "a PEFT or LoRA adapter: a Hub id or a local folder")
    dtype: Literal["auto", "float32", "float16", "bfloat16"] = fixed("auto", "precision")
    quantization: str | None = fixed(None, "hf: 8bit or 4bit; vllm: any of its methods")
    trust_remote_code: bool = free(False, "run the code that comes with a model")
    max_model_len: int | None = fixed(
        None, "limit on prompt plus reply, in tokens; -1 is the most that fits", ge=-1
    )
    chat_template_kwargs: dict[str, Any] = fixed({}, "such as {enable_thinking: false}")
    batch_size: int = free(32, "hf: rows decoded together by each replica", ge=1)
    tensor_parallel: int = free(1, "GPUs that share one copy of the model", ge=1)
    data_parallel: int = free(1, "copies of the model", ge=1)
    engine_args: dict[str, Any] = free({}, "vllm: further engine arguments, for speed and memory")

    @field_validator("max_model_len")
    @classmethod
    def _not_zero(cls, length: int | None) -> int | None:
        if length == 0:
            raise ValueError("should be at least 1, or -1 for the most that fits")
        return length
