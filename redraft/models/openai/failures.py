"""Tells a usable completion from a failure, and one kind of failure from another."""

import json
import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from enum import Enum, auto

from redraft.models.openai.payload import Json, as_object, as_text, decode, first_choice


class Kind(Enum):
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
    kind: Kind
    message: str  # the service's own words, which may quote a key
    status: int | None = None
    param: str = ""
    code: str = ""
    retry_after: float | None = None


_ABORTS = {"abort", "aborted", "error", "insufficient_system_resource"}
_QUOTA_CODES = {"insufficient_quota", "billing_hard_limit_reached", "billing_not_active"}
_OVERFLOW_CODES = {"context_length_exceeded", "exceed_context_size_error"}
_POLICY_CODES = {"content_policy_violation", "content_filter", "refusal"}
_OVERFLOW = re.compile(
    r"maximum (context|model) length|exceeds the (available )?context (size|length|window)"
    r"|longer than the model's context length|exceeds the maximum allowed length"
    r"|prompt is too long",
    re.IGNORECASE,
)
_POLICY = re.compile(r"(input|prompt) was flagged|content exists risk", re.IGNORECASE)
_UNKNOWN_MODEL = re.compile(
    r"\bmodel\b.{0,100}\bnot (exist|found)|not a valid model|(invalid|unknown) model", re.IGNORECASE
)


def read_response(status: int, headers: Mapping[str, str], text: str) -> Json | ServiceFailure:
    body = decode(text)
    choice = first_choice(body)
    error = body.get("error") or choice.get("error")
    if error or status >= 300 or body.get("object") == "error":
        # Older vLLM and SGLang have no wrapper; Ollama's error may be a bare string.
        details = {"message": error} if isinstance(error, str) else as_object(error) or body
        return _from_error(status, details, text, _retry_after(headers))
    reason = as_text(choice.get("finish_reason"))
    if reason in _ABORTS:
        return ServiceFailure(Kind.TRANSIENT, f"the provider broke off its reply ({reason})")
    message = as_object(choice.get("message"))
    if reason or choice.get("text") or any(map(message.get, ("content", "tool_calls", "refusal"))):
        return body
    return ServiceFailure(Kind.TRANSIENT, f"no completion in the response: {text or '(empty)'}")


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


def _kind(status: int, labels: set[str], message: str, *, asks_to_wait: bool) -> Kind:
    if labels & _QUOTA_CODES or (status == 402 and not asks_to_wait):
        return Kind.NO_QUOTA
    if status in (402, 429) or "rate_limit_exceeded" in labels:
        return Kind.RATE_LIMIT
    # Before any wording is read: an overflow or a refusal counts against the model, and a server
    # in trouble may use the same words.
    if status in (408, 409) or status >= 500:
        return Kind.TRANSIENT
    if status == 401 or "invalid_api_key" in labels:
        return Kind.BAD_KEY
    if labels & _POLICY_CODES or _POLICY.search(message):
        return Kind.REFUSED
    if labels & _OVERFLOW_CODES or _OVERFLOW.search(message):
        return Kind.OVERFLOW
    if "max_tokens_exceeded" in labels or "model output limit was reached" in message:
        return Kind.OUT_OF_TOKENS
    if status == 403:
        return Kind.BAD_KEY
    if status in (404, 405) or 300 <= status < 400 or "model_not_found" in labels:
        return Kind.NOT_FOUND
    if status < 300:
        return Kind.TRANSIENT
    return Kind.NOT_FOUND if _UNKNOWN_MODEL.search(message) else Kind.REJECTED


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
