"""Turns a completion into a reply, and a reply into a turn of a later request."""

import json
import zlib

from redraft.models.openai.outcomes import (
    Json,
    as_count,
    as_list,
    as_object,
    as_text,
    first_choice,
)
from redraft.models.openai.responses import ITEMS
from redraft.models.thoughts import cut_at_stop, split_thoughts
from redraft.models.tools import chat_turn, code_in, fenced
from redraft.records import Finish, Message, Reply, Request, ToolCall, Usage

_FINISHES: dict[str, Finish] = {
    "length": "length",
    "max_tokens": "length",
    "model_length": "length",
    "content_filter": "refused",
    "refusal": "refused",
}
# Demanded back in a conversation with tools: by DeepSeek, OpenRouter, Gemini and LiteLLM.
_OPAQUE = ("reasoning_content", "reasoning_details", "extra_content", "thinking_blocks")


def read_reply(completion: Json, request: Request) -> Reply:
    choice = first_choice(completion)
    reason = as_text(choice.get("finish_reason"))
    finish = _FINISHES.get(reason.partition(":")[0], "stop")  # Gemini adds its cause
    calls: list[ToolCall] = []
    opaque = None
    if isinstance(request.prompt, str):
        thoughts, text = split_thoughts(as_text(choice.get("text")), prompt=request.prompt)
        text, stopped = cut_at_stop(text, request.stop)
        if stopped and finish == "length":
            finish = "stop"  # the answer had ended; the server had not been sent that stop
    else:
        message = as_object(choice.get("message"))
        thoughts, text = _thoughts_and_answer(message)
        calls = _tool_calls(message)
        opaque = _opaque(message, has_tools=bool(request.tools))
        if not request.tools:
            calls = [call for call in calls if code_in(call).strip()]
            text = "\n\n".join(filter(None, [text, *map(fenced, calls)]))
        if refusal := as_text(message.get("refusal")):
            text, finish = text or refusal, "refused"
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
    usage = as_object(completion.get("usage"))
    read, written = as_count(usage.get("prompt_tokens")), as_count(usage.get("completion_tokens"))
    if not read or written is None:  # no prompt is empty: zeros stand for "not counted"
        return None
    reasoning = as_object(usage.get("completion_tokens_details")).get("reasoning_tokens")
    cached = as_object(usage.get("prompt_tokens_details")).get("cached_tokens")
    # Some services count thoughts in the total alone.
    unlisted = max((as_count(usage.get("total_tokens")) or 0) - read - written, 0)
    listed = as_count(usage.get("reasoning_tokens", reasoning))
    return Usage(
        prompt_tokens=read,
        completion_tokens=written + unlisted,
        reasoning_tokens=listed or unlisted or listed,
        cached_tokens=as_count(usage.get("prompt_cache_hit_tokens", cached)),
    )


def _opaque(message: Json, *, has_tools: bool) -> str | None:
    names = (*_OPAQUE, ITEMS) if has_tools else (ITEMS,)
    kept = {name: message[name] for name in names if message.get(name) is not None}
    extras = [as_object(call).get("extra_content") for call in as_list(message.get("tool_calls"))]
    if has_tools and any(extras):
        kept["calls"] = extras
    return json.dumps(kept) if kept else None


def _thoughts_and_answer(message: Json) -> tuple[str | None, str]:
    content = message.get("content")
    inline, answer = split_thoughts(_text_of(content))
    blocks = map(as_object, as_list(content))
    in_blocks = "".join(_text_of(block.get("thinking")) for block in blocks)
    in_field = as_text(message.get("reasoning")) or as_text(message.get("reasoning_content"))
    return in_field or in_blocks or inline, answer


def _text_of(content: object) -> str:
    blocks = map(as_object, as_list(content))
    return as_text(content) + "".join(
        as_text(block.get("text")) for block in blocks if block.get("type", "text") == "text"
    )


def _tool_calls(message: Json) -> list[ToolCall]:
    entries = as_list(message.get("tool_calls")) or [{"function": message.get("function_call")}]
    calls = []
    for entry in map(as_object, entries):
        function = as_object(entry.get("function") or entry.get("custom"))
        if not function:
            continue
        given = function.get("arguments") or function.get("input") or ""
        arguments = as_text(given) if isinstance(given, str) else json.dumps(given)
        calls.append(
            ToolCall(
                id=as_text(entry.get("id"))
                or f"call_{zlib.crc32(arguments.encode(errors='replace')):08x}",
                name=as_text(function.get("name")) or "python",
                arguments=arguments,
            )
        )
    return calls


def turn_of(message: Message, *, with_items: bool) -> Json:
    """As a later request sends it. `with_items` is for the Responses API."""
    turn = chat_turn(message)
    if calls := turn.get("tool_calls", []):
        turn["content"] = turn["content"] or None
    opaque = json.loads(message.opaque or "{}")
    # Gemini signs the first call, so the first that is sent must bear the signature.
    for sent, extra in zip(calls, opaque.pop("calls", ()), strict=False):
        sent |= {"extra_content": extra} if extra else {}
    return turn | {name: value for name, value in opaque.items() if with_items or name != ITEMS}
