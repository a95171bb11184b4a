"""Turns a completion into a reply, and a reply into a turn of a later request."""

import json
import zlib

from redraft.models.openai.json_fields import (
    Json,
    as_count,
    as_object,
    as_objects,
    as_text,
    first_choice,
)
from redraft.models.openai.responses import ITEMS
from redraft.models.thoughts import cut_at_stop, split_thoughts
from redraft.models.tools import chat_turn, code_in, fenced_code
from redraft.records import Finish, Message, Reply, Request, ToolCall, Usage

_FINISHES: dict[str, Finish] = {
    "length": "length",
    "max_tokens": "length",
    "model_length": "length",
    "content_filter": "refused",
    "refusal": "refused",
}
_TEXT_PARTS = ("text", "output_text")
# Demanded back in a conversation with tools: by DeepSeek, OpenRouter, Gemini and LiteLLM.
_OPAQUE = ("reasoning_content", "reasoning_details", "extra_content", "thinking_blocks")


def finish_of(finish_reason: str) -> Finish:
    return _FINISHES.get(finish_reason.partition(":")[0], "stop")  # Gemini adds its cause


def read_reply(completion: Json, request: Request) -> Reply:
    choice = first_choice(completion)
    reason = as_text(choice.get("finish_reason"))
    finish = finish_of(reason)
    calls: list[ToolCall] = []
    opaque = None
    if isinstance(request.prompt, str):
        thoughts, text = split_thoughts(as_text(choice.get("text")), prompt=request.prompt)
        text, stopped = cut_at_stop(text, request.stop)
        if stopped and finish == "length":
            finish = "stop"  # the answer had ended; the server had not been sent that stop
    else:
        message = as_object(choice.get("message"))
        thoughts, text = _thoughts_and_answer(message, has_tools=bool(request.tools))
        calls = _tool_calls(message)
        opaque = _opaque(message, has_tools=bool(request.tools))
        if not request.tools:  # some models call a tool unasked, with their answer in it
            blocks = [fenced_code(code) for code in map(code_in, calls) if code.strip()]
            text = "\n\n".join([text, *blocks] if text else blocks)
        if refusal := as_text(message.get("refusal")):
            text = text or refusal
            finish = "refused"
    return Reply(
        text=text,
        finish=finish,
        reasoning=thoughts or None,
        tool_calls=tuple(calls) if request.tools else (),
        usage=read_usage(completion),
        model=as_text(completion.get("model")) or None,
        provider=as_text(completion.get("provider")) or None,
        fingerprint=as_text(completion.get("system_fingerprint")) or None,
        finish_reason=reason or None,
        opaque=opaque,
    )


def read_usage(completion: Json) -> Usage | None:
    """The tokens that were billed. None if the service did not count them."""
    usage = as_object(completion.get("usage"))
    read = as_count(usage.get("prompt_tokens"))
    written = as_count(usage.get("completion_tokens"))
    if not read or written is None:  # no prompt is empty: zeros stand for "not counted"
        return None
    reasoning_detail = as_object(usage.get("completion_tokens_details")).get("reasoning_tokens")
    prompt_details = as_object(usage.get("prompt_tokens_details"))
    cached_detail = prompt_details.get("cached_tokens")
    reasoning = as_count(usage.get("reasoning_tokens", reasoning_detail))
    total = as_count(usage.get("total_tokens")) or 0
    unlisted = total - read - written
    if unlisted > 0:  # some services count thoughts in the total alone
        written += unlisted
        reasoning = reasoning or unlisted
    return Usage(
        prompt_tokens=read,
        completion_tokens=written,
        reasoning_tokens=reasoning,
        cached_tokens=as_count(usage.get("prompt_cache_hit_tokens", cached_detail)),
        cache_write_tokens=as_count(prompt_details.get("cache_write_tokens")),
    )


def _opaque(message: Json, *, has_tools: bool) -> str | None:
    """The fields of a message that the service wants back in later turns, as JSON."""
    names = (*_OPAQUE, ITEMS) if has_tools else (ITEMS,)
    kept = {name: message[name] for name in names if message.get(name) is not None}
    extras = [call.get("extra_content") for call in as_objects(message.get("tool_calls"))]
    if has_tools and any(extras):
        kept["calls"] = extras
    return json.dumps(kept) if kept else None


def _thoughts_and_answer(message: Json, *, has_tools: bool) -> tuple[str | None, str]:
    content = message.get("content")
    inline, answer = split_thoughts(text_of(content), has_tools=has_tools)
    in_parts = "".join(text_of(part.get("thinking")) for part in as_objects(content))
    in_field = as_text(message.get("reasoning")) or as_text(message.get("reasoning_content"))
    return in_field or in_parts or inline, answer


def text_of(content: object) -> str:
    """The text of content that is a string, or a list of parts."""
    if isinstance(content, str):
        return as_text(content)
    parts = [part for part in as_objects(content) if part.get("type", "text") in _TEXT_PARTS]
    return "".join(as_text(part.get("text")) for part in parts)


def _tool_calls(message: Json) -> list[ToolCall]:
    entries = as_objects(message.get("tool_calls"))
    if not entries and message.get("function_call"):  # the API's older form
        entries = [{"function": message["function_call"]}]
    return [_tool_call(entry) for entry in entries]


def _tool_call(entry: Json) -> ToolCall:
    function = as_object(entry.get("function") or entry.get("custom"))
    given = function.get("arguments") or function.get("input") or ""
    arguments = as_text(given) if isinstance(given, str) else json.dumps(given)
    return ToolCall(
        id=as_text(entry.get("id")) or f"call_{zlib.crc32(arguments.encode()):08x}",
        name=as_text(function.get("name")) or "python",
        arguments=arguments,
    )


def turn_of(message: Message, *, with_items: bool) -> Json:
    """A message as a request sends it. `with_items` is for the Responses API."""
    turn = chat_turn(message)
    calls = turn.get("tool_calls", [])
    if calls and not turn["content"]:
        turn["content"] = None
    opaque = json.loads(message.opaque or "{}")
    # Gemini signs the first call, so the first that is sent must bear the signature.
    for call, extra in zip(calls, opaque.pop("calls", ()), strict=False):
        if extra:
            call["extra_content"] = extra
    if not with_items:
        opaque.pop(ITEMS, None)
    return {**turn, **opaque}
