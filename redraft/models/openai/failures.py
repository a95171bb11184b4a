"""Tells one kind of a service's failure from another."""

import json
import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from enum import Enum, auto

from redraft.models.openai.json_fields import Json, as_object, as_text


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
    is_cut_off: bool = False  # the connection broke or timed out while we waited for the reply
    may_be_billed: bool = False  # the service may have worked on a reply that did not arrive
    completion: Json | None = None  # the reply that broke off, which may say what it was billed


_QUOTA_CODES = {"insufficient_quota", "billing_hard_limit_reached", "billing_not_active"}
_OVERFLOW_CODES = {"context_length_exceeded", "exceed_context_size_error"}
_POLICY_CODES = {
    "content_policy_violation",
    "content_filter",
    "refusal",
    "bio_policy",
    "cyber_policy",
    "misalignment_policy_violation",
}
_OVERFLOW = re.compile(
    r"maximum (context|model) length|exceeds the (available )?context (size|length|window)"
    r"|longer than the model's context length|exceeds the maximum allowed length"
    r"|prompt is too long|input token count .{0,20}exceeds the maximum"
    r"|`max_new_tokens` must be <=",
    re.IGNORECASE,
)
_POLICY = re.compile(r"(input|prompt) was flagged|content exists risk", re.IGNORECASE)
_POLICY_WORDS = re.compile(r"flagged|policy|safety", re.IGNORECASE)
# Gemini and Anthropic say these two with a 400.
_BAD_KEY = re.compile(r"API key (not valid|expired)|pass a valid API key", re.IGNORECASE)
_NO_CREDIT = re.compile(r"credit balance is too low|reached your specified .{0,20}usage limits")
_WANTS_RESPONSES = re.compile(
    r"(only supported in|use( the)?) /?v1/responses|not a chat model"
    r"|chatCompletion operation does not work",
    re.IGNORECASE,
)
_WANTS_RESPONSES_CODES = {"OperationNotSupported", "unsupported_api_for_model"}
WANTS_STREAM = re.compile(
    r"non-stream(ing)? (calls|requests)|only supports? stream|when .?stream=false"
    r"|stream(ing)? is required"
    r"|must (have|set|use) .?stream\W*(=|to) ?true|stream\W* must be (set to )?true",
    re.IGNORECASE,
)
REFUSES_STREAM = re.compile(
    r"verified to stream|\bstream(ing)?\W* (mode )?is (currently )?(not |un)supported"
    r"|not support .?stream(ing)?\b",
    re.IGNORECASE,
)
_UNKNOWN_MODEL = re.compile(
    r"\bmodel\b.{0,100}\bnot (exist|found)|not a valid model|(invalid|unknown) model", re.IGNORECASE
)


def wants_responses(failure: ServiceFailure) -> bool:
    """Whether a rejection says that the model is not served on the chat API."""
    return failure.code in _WANTS_RESPONSES_CODES or bool(_WANTS_RESPONSES.search(failure.message))


def read_failure(status: int, headers: Mapping[str, str], error: Json, text: str) -> ServiceFailure:
    """The failure that a response reports. `error` holds the details, if its `text` gave any."""
    retry_after = _retry_after(headers)
    metadata = as_object(error.get("metadata"))
    message = as_text(error.get("message")) or (json.dumps(error) if error else text)
    # OpenRouter says only "Provider returned error", and quotes the provider here.
    message = f"{message} {as_text(metadata.get('raw'))}".strip()
    code = str(error.get("code") or "")
    if status < 300 and re.fullmatch(r"[45]\d\d", code):  # the real status, inside a 200
        status = int(code)
    labels = {code, as_text(error.get("type")), as_text(metadata.get("error_type"))}
    if "flagged_input" in metadata:
        labels.add("content_policy_violation")
    if code == "invalid_prompt":
        if _POLICY_WORDS.search(as_text(error.get("message"))):
            labels.add("content_policy_violation")
        else:  # OpenRouter's code for a malformed request, which it explains beside the error
            message = text
    kind = _kind(status, labels, message, asks_to_wait=retry_after is not None)
    return ServiceFailure(kind, message, status, as_text(error.get("param")), code, retry_after)


def _kind(status: int, labels: set[str], message: str, *, asks_to_wait: bool) -> FailureKind:
    """Classifies a failure by its status, its codes and types, and its wording."""
    if labels & _QUOTA_CODES or _NO_CREDIT.search(message):
        return FailureKind.NO_QUOTA
    if status == 402 and not asks_to_wait:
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
    if _WANTS_RESPONSES.search(message) or REFUSES_STREAM.search(message):
        return FailureKind.REJECTED
    if status == 403:
        return FailureKind.BAD_KEY
    if status in (404, 405) or 300 <= status < 400 or "model_not_found" in labels:
        return FailureKind.NOT_FOUND
    if status < 300:
        return FailureKind.TRANSIENT
    return FailureKind.NOT_FOUND if _UNKNOWN_MODEL.search(message) else FailureKind.REJECTED


def _retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds for which the service asks us to wait."""
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            seconds = float(headers[name]) / per_second
            if math.isfinite(seconds):
                return max(seconds, 0)
    with suppress(ValueError, OverflowError):
        if then := parsedate_tz(headers.get("retry-after")):
            # By the server's clock where it is given, since ours may differ.
            server_date = parsedate_tz(headers.get("date"))
            now = mktime_tz(server_date) if server_date else time.time()
            return max(mktime_tz(then) - now, 0)
    return None
