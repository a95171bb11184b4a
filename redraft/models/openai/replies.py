"""Turns a completion into a reply, with the code of any call of the Python tool."""

import json
import zlib
from typing import Any

from redraft.models.openai.responses import (
    Json,
    as_count,
    as_list,
    as_object,
    as_text,
    first_choice,
)
from redraft.models.thoughts import cut_at_stop, split_thoughts
from redraft.models.tools import as_sent, code_in, fenced, python_tool
from redraft.records import Finish, Message, Reply, Request, ToolCall, Usage

_FINISHES: dict[str, Finish] = {
    "length": "length",
    "max_tokens": "length",
    "model_length": "length",
    "content_filter": "refused",
    "refusal": "refused",
}
PYTHON_TOOL = python_tool(
    "Run a complete Python solution against the task's tests.", "The whole program."
)


def read_reply(completion: Json, request: Request, *, tool_offered: bool) -> Reply:
    choice = first_choice(completion)
    reason = as_text(choice.get("finish_reason"))
    finish = _FINISHES.get(reason, "stop")
    calls: list[ToolCall] = []
    if isinstance(request.prompt, str):
        thoughts, text = split_thoughts(as_text(choice.get("text")), prompt=request.prompt)
        text, stopped = cut_at_stop(text, request.stop)
        if stopped and finish == "length":
            finish = "stop"  # the answer had ended; the server had not been sent that stop
    else:
        message = as_object(choice.get("message"))
        thoughts, text = _thoughts_and_answer(message)
        calls = _tool_calls(message)
        if not request.tools:
            calls = [call for call in calls if code_in(call).strip()]
            text = "\n\n".join(filter(None, [text, *map(fenced, calls)]))
        if refusal := as_text(message.get("refusal")):
            text, finish = text or refusal, "refused"
    return Reply(
        text=text,
        finish=finish,
        reasoning=thoughts or None,
        tool_call=calls[-1] if calls and tool_offered else None,
        tool_calls=tuple(calls) if request.tools else (),
        usage=read_usage(completion),
        model=as_text(completion.get("model")) or None,
        provider=as_text(completion.get("provider")) or None,
        fingerprint=as_text(completion.get("system_fingerprint")) or None,
        finish_reason=reason or None,
    )


def read_usage(completion: Json) -> Usage | None:
    usage = as_object(completion.get("usage"))
    read, written = as_count(usage.get("prompt_tokens")), as_count(usage.get("completion_tokens"))
    if not read or written is None:  # no prompt is empty: zeros stand for "not counted"
        return None
    reasoning = as_object(usage.get("completion_tokens_details")).get("reasoning_tokens")
    cached = as_object(usage.get("prompt_tokens_details")).get("cached_tokens")
    return Usage(
        prompt_tokens=read,
        # Some services count thoughts in the total alone.
        completion_tokens=max(written, (as_count(usage.get("total_tokens")) or 0) - read),
        reasoning_tokens=as_count(usage.get("reasoning_tokens", reasoning)),
        cached_tokens=as_count(usage.get("prompt_cache_hit_tokens", cached)),
    )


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


def assistant_turn(message: Message, call: ToolCall) -> dict[str, Any]:
    before, block, after = message.content.rpartition(fenced(call))
    content = (before + after).strip() if block else message.content
    return {"role": "assistant", "content": content or None, "tool_calls": [as_sent(call)]}
