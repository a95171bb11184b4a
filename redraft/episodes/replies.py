"""Reads a reply that a trainer hands in, as a run reads a service's."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from redraft.errors import InputError
from redraft.models.openai.replies import read_reply, text_of
from redraft.models.thoughts import assumed_opening, split_thoughts
from redraft.records import MAX_REPLY_CHARACTERS, Reply, Request

GivenReply = str | Mapping[str, Any] | BaseModel  # the last is a message from OpenAI's client
_THOUGHTS_APART = ("reasoning", "reasoning_content", "thinking")


def reply_to(request: Request, given: GivenReply, finish_reason: str, *, thinking: bool) -> Reply:
    """Raises InputError unless it is a text or an assistant's message."""
    message = _as_message(given)
    text = text_of(message.get("content"))
    if len(text) + len(str(message.get("tool_calls") or "")) > MAX_REPLY_CHARACTERS:
        raise InputError(f"a reply may have {MAX_REPLY_CHARACTERS:,} characters at most")
    if thinking and not any(isinstance(message.get(name), str) for name in _THOUGHTS_APART):
        message["content"] = split_thoughts(text, prompt=assumed_opening(text))[1]
    return read_reply({"choices": [{"message": message, "finish_reason": finish_reason}]}, request)


def _as_message(given: object) -> dict[str, Any]:
    if isinstance(given, BaseModel):
        given = given.model_dump()
    if isinstance(given, str):
        return {"content": given}
    if isinstance(given, Mapping) and _is_an_assistants(given):
        return dict(given)
    raise InputError(
        'a reply is a text, or a message such as {"role": "assistant", "content": "..."}, '
        f"and not {given!r:.80}"
    )


def _is_an_assistants(message: Mapping[str, Any]) -> bool:
    """Anything else would be read as an empty reply, and so as the model's failure."""
    content, calls = message.get("content"), message.get("tool_calls")
    return (
        message.get("role", "assistant") == "assistant"
        and ("content" in message or "tool_calls" in message)
        and (isinstance(content, str | None) or _are_dicts(content))
        and (calls is None or _are_dicts(calls))
    )


def _are_dicts(parts: object) -> bool:
    return isinstance(parts, list) and all(isinstance(part, dict) for part in parts)
