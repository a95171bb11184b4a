"""Tells a usable completion from a failure, and one kind of failure from another.

The JSON is read tolerantly: one odd field must not cost a paid reply.
"""

import json
import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from enum import Enum, auto
from typing import Any

# Each server, and each version, words the token counts in a rejection its own way.
_CONTEXT = (
    r"maximum (?:context|model) length (?:is|of) (\d+)",
    r"`max_new_tokens` must be <= (\d+)",
    r"context (?:length|size) \((\d+) tokens\)",
)
# Not vLLM's "at least N input tokens", which is merely the first count that would not fit.
_PROMPT = (
    r"(\d+) (?:tokens )?(?:in|from) (?:the|your) (?:input )?(?:messages|prompt)",
    r"(\d+) of text input",
    r"(?:has|contains|passed) (\d+) input tokens",
    r"resulted in (\d+) tokens",
    r"(?:input|request) \((\d+) tokens\)",
    r"(\d+) `inputs` tokens",
    r"prompt \(length (\d+)\)",
)
_TOOLS = (r"(\d+) in the functions", r"(\d+) of tool input")
_REPLY_CAP = (
    r"supports at most (\d+) completion tokens",
    r"valid range of max_tokens is \[1, (\d+)\]",
    r"max_(?:completion_)?tokens=\d+ ?cannot be greater than [a-z_=]+(\d+)",
    r"max_tokens: \d+ > (\d+), which is the maximum",
    r"max_(?:completion_)?tokens\W+must be less than or equal to \W?(\d+)",
)
Json = dict[str, Any]

_KEEP_ALIVES = re.compile(r"\A(?:\s|:[^\n]*\n)+")
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


class FailureKind(Enum):
    # Worth another try.
    TRANSIENT = auto()
    RATE_LIMIT = auto()
    UNREACHABLE = auto()
    # No request can succeed.
    BAD_KEY = auto()
    NO_QUOTA = auto()
    NOT_FOUND = auto()
    # About this request.
    OVERFLOW = auto()
    REFUSED = auto()
    OUT_OF_TOKENS = auto()
    REJECTED = auto()


@dataclass(frozen=True)
class ServiceFailure:
    kind: FailureKind
    message: str  # the service's own words, which may quote a key
    status: int | None = None
    param: str = ""
    code: str = ""
    retry_after: float | None = None


_ABORTS = {"abort", "aborted", "error", "insufficient_system_resource"}
_QUOTA_CODES = {"insufficient_quota", "billing_hard_limit_reached", "billing_not_active"}
_OVERFLOW_CODES = {"context_length_exceeded", "exceed_context_size_error"}
_POLICY_CODES = {"content_policy_violation", "content_filter", "refusal", "bio_policy"}
_OVERFLOW = re.compile(
    r"maximum (context|model) length|exceeds the (available )?context (size|length|window)"
    r"|longer than the model's context length|exceeds the maximum allowed length"
    r"|prompt is too long|input token count .{0,20}exceeds the maximum"
    r"|`max_new_tokens` must be <=",
    re.IGNORECASE,
)
_POLICY = re.compile(r"(input|prompt) was flagged|content exists risk", re.IGNORECASE)
# Gemini and Anthropic say these two with a 400.
_BAD_KEY = re.compile(r"API key (not valid|expired)|pass a valid API key", re.IGNORECASE)
_NO_CREDIT = re.compile(r"credit balance is too low|reached your specified .{0,20}usage limits")
WANTS_RESPONSES = re.compile(r"(?:only supported in|use) /?v1/responses")
_UNKNOWN_MODEL = re.compile(
    r"\bmodel\b.{0,100}\bnot (exist|found)|not a valid model|(invalid|unknown) model", re.IGNORECASE
)


def read_outcome(
    status: int, headers: Mapping[str, str], body: Json, text: str
) -> Json | ServiceFailure:
    """`body` is `text`, decoded and in the shape of a completion."""
    choice = first_choice(body)
    error = body.get("error") or choice.get("error")
    if error or status >= 300 or body.get("object") == "error":
        # Older vLLM and SGLang have no wrapper; Ollama's error may be a bare string.
        details = {"message": error} if isinstance(error, str) else as_object(error) or body
        return _from_error(status, details, text, _retry_after(headers))
    reason = as_text(choice.get("finish_reason"))
    if reason in _ABORTS:
        return ServiceFailure(FailureKind.TRANSIENT, f"the provider broke off its reply ({reason})")
    message = as_object(choice.get("message"))
    if reason or choice.get("text") or any(map(message.get, ("content", "tool_calls", "refusal"))):
        return body
    return ServiceFailure(
        FailureKind.TRANSIENT, f"no completion in the response: {text or '(empty)'}"
    )


def _from_error(status: int, error: Json, text: str, retry_after: float | None) -> ServiceFailure:
    metadata = as_object(error.get("metadata"))
    message = as_text(error.get("message")) or (json.dumps(error) if error else text)
    # OpenRouter says only "Provider returned error", and quotes the provider here.
    message = f"{message} {as_text(metadata.get('raw'))}".strip()
    code = str(error.get("code") or "")
    if status < 300 and re.fullmatch(r"[45]\d\d", code):
        status = int(code)
    labels = {code, as_text(error.get("type")), as_text(metadata.get("error_type"))}
    if code == "invalid_prompt" or "flagged_input" in metadata:
        labels.add("content_policy_violation")
    kind = _kind(status, labels, message, asks_to_wait=retry_after is not None)
    return ServiceFailure(kind, message, status, as_text(error.get("param")), code, retry_after)


def _kind(status: int, labels: set[str], message: str, *, asks_to_wait: bool) -> FailureKind:
    if labels & _QUOTA_CODES or _NO_CREDIT.search(message) or (status == 402 and not asks_to_wait):
        return FailureKind.NO_QUOTA
    if status in (402, 429) or "rate_limit_exceeded" in labels:
        return FailureKind.RATE_LIMIT
    # Before any wording is read: an overflow or a refusal counts against the model, and a server
    # in trouble may use the same words.
    if status in (408, 409) or status >= 500:
        return FailureKind.TRANSIENT
    if status == 401 or "invalid_api_key" in labels or _BAD_KEY.search(message):
        return FailureKind.BAD_KEY
    if labels & _POLICY_CODES or _POLICY.search(message):
        return FailureKind.REFUSED
    if labels & _OVERFLOW_CODES or _OVERFLOW.search(message):
        return FailureKind.OVERFLOW
    if "max_tokens_exceeded" in labels or "model output limit was reached" in message:
        return FailureKind.OUT_OF_TOKENS
    if WANTS_RESPONSES.search(message):
        return FailureKind.REJECTED
    if status == 403:
        return FailureKind.BAD_KEY
    if status in (404, 405) or 300 <= status < 400 or "model_not_found" in labels:
        return FailureKind.NOT_FOUND
    if status < 300:
        return FailureKind.TRANSIENT
    return FailureKind.NOT_FOUND if _UNKNOWN_MODEL.search(message) else FailureKind.REJECTED


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if math.isfinite(seconds := float(headers[name]) / per_second):
                return max(seconds, 0)
    with suppress(ValueError, OverflowError):
        if then := parsedate_tz(headers.get("retry-after")):
            # By the server's clock where it is given, since ours may differ.
            now = parsedate_tz(headers.get("date"))
            return max(mktime_tz(then) - (mktime_tz(now) if now else time.time()), 0)
    return None


def context_length(message: str) -> int | None:
    return _first_number(_CONTEXT, message)


def prompt_length(message: str) -> int | None:
    prompt = _first_number(_PROMPT, message)
    return None if prompt is None else prompt + (_first_number(_TOOLS, message) or 0)


def reply_cap(message: str) -> int | None:
    """The most that this model may be asked to write, whatever the prompt."""
    return _first_number(_REPLY_CAP, message)


def _first_number(patterns: tuple[str, ...], message: str) -> int | None:
    matches = (re.search(pattern, message) for pattern in patterns)
    return next((int(match[1]) for match in matches if match), None)


def decode(text: str) -> Json:
    """Empty where the text is no JSON object. Gemini wraps its errors in an array."""
    try:
        value = json.loads(_KEEP_ALIVES.sub("", text), strict=False)
    except ValueError:
        return {}
    return as_object(next(iter(as_list(value)), value))


def as_object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def as_text(value: object) -> str:
    # A reply cut off in the middle of an emoji could not be written to a file as it is.
    return _LONE_SURROGATE.sub("\ufffd", value) if isinstance(value, str) else ""


def as_count(value: object) -> int | None:
    return value if isinstance(value, int) and value >= 0 else None


def first_choice(completion: Json) -> Json:
    return as_object(next(iter(as_list(completion.get("choices"))), None))
