"""Reads an HTTP response as a usable completion, or as a failure."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple

from redraft.models.discarded import report_discarded
from redraft.models.openai.failures import FailureKind, ServiceFailure, read_failure
from redraft.models.openai.json_fields import (
    Json,
    MalformedBody,
    as_object,
    as_text,
    decode,
    first_choice,
)
from redraft.models.openai.replies import finish_of, read_usage
from redraft.models.openai.responses import as_completion
from redraft.models.openai.routes import Route
from redraft.models.openai.shapes import ChatChoice, ResponsesBody, TextChoice

Outcome = Json | ServiceFailure  # of one try. A completion has the chat or completions API's shape.
LINE_ID = "redraft_batch_line"  # where a completion notes the line of a batch that it answers

# Finish reasons by which a service says that it, and not the model, has ended a reply.
_BROKEN_OFF = re.compile(
    r"abort|error|fail|time(d[ _-]?)?out|cancel|interrupt|disconnect|overload|insufficient",
    re.IGNORECASE,
)


class HttpResponse(NamedTuple):
    status: int
    headers: Mapping[str, str]
    content: bytes


def read_outcome(route: Route, response: HttpResponse, redact: Callable[[str], str]) -> Outcome:
    """A completion or a failure. `redact` removes keys from the body before anything reads it."""
    if response.status >= 300:
        text = redact(response.content.decode(errors="replace"))
        return read_failure(response.status, response.headers, _error_in_text(text), text)
    try:
        text = redact(response.content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        return ServiceFailure(FailureKind.TRANSIENT, "the response is malformed: it is not UTF-8")
    try:
        body = decode(text)
        if error := _error_in(body):
            failure = read_failure(response.status, response.headers, error, text)
            completion = as_completion(body) if route is Route.RESPONSES else body
            return replace(failure, completion=completion)
        return read_completion(route, body)
    except MalformedBody as cause:
        message = f"the response is malformed: {cause}: {text.strip() or '(empty)'}"
        return ServiceFailure(FailureKind.TRANSIENT, message)


def read_completion(route: Route, body: Json) -> Outcome:
    """The completion in a body that reports no error. Raises MalformedBody if there is none."""
    if route is Route.RESPONSES:
        ResponsesBody.check(body)
        body = as_completion(body)
    choice = first_choice(body)
    reason = as_text(choice.get("finish_reason"))
    if _BROKEN_OFF.search(reason):
        message = f"the provider broke off its reply ({reason})"
        return ServiceFailure(FailureKind.TRANSIENT, message, completion=body)
    if not reason and not _has_content(choice):
        raise MalformedBody("it holds no completion")
    # A service may say that it filtered or cut off a reply, and send nothing else.
    is_absent = choice.get("message") is None and choice.get("text") is None
    if is_absent and finish_of(reason) != "stop":
        return body
    shape = TextChoice if route is Route.COMPLETIONS else ChatChoice
    shape.check(choice)
    return body


def discard(outcome: Outcome) -> None:
    """Has an outcome that will not be used counted, if it may have been billed.

    Raises RunStopped if the budget allows no further try.
    """
    completion = (outcome.completion or {}) if isinstance(outcome, ServiceFailure) else outcome
    usage = read_usage(completion)
    if usage or not isinstance(outcome, ServiceFailure) or outcome.may_be_billed:
        report_discarded(usage, as_text(completion.get(LINE_ID)) or None)


def _has_content(choice: Json) -> bool:
    message = as_object(choice.get("message"))
    in_message = any(message.get(field) for field in ("content", "tool_calls", "refusal"))
    return in_message or bool(choice.get("text"))


def _error_in(body: Json) -> Json:
    """The details of the error that a body reports. Empty if it reports none."""
    error = body.get("error") or first_choice(body).get("error")
    if not error:
        return body if body.get("object") == "error" else {}  # older vLLM and SGLang
    if isinstance(error, dict):
        return error
    return {"message": str(error)}  # Ollama's is a bare string


def _error_in_text(text: str) -> Json:
    """The details in the body of an HTTP error, which need not be JSON."""
    try:
        body = decode(text)
    except MalformedBody:
        return {}
    return _error_in(body) or body
