"""OpenAI's Responses API, translated to and from the shapes of its chat API."""

from collections.abc import Iterator

from redraft.models.openai.outcomes import Json, as_list, as_object, as_text

_FINISH_REASONS = {
    "max_output_tokens": "length",
    "reasoning_deadline_exceeded": "length",
    "content_filter": "content_filter",
}
_KEPT = ("model", "temperature", "top_p", "top_k", "chat_template_kwargs")  # it takes no seed
ITEMS = "output_items"  # where a message keeps the items that it was made of


def as_request(chat: Json, budget: int) -> Json:
    """Nothing is stored with the service, so a run can be resumed at any later time."""
    body = {name: chat[name] for name in _KEPT if name in chat}
    body["input"] = [item for turn in chat["messages"] for item in _items(turn)]
    body |= {"max_output_tokens": budget, "store": False}
    body["include"] = ["reasoning.encrypted_content"]
    if effort := chat.get("reasoning_effort"):
        body["reasoning"] = {"effort": effort}
    if tools := chat.get("tools"):
        body["tools"] = [{"type": "function", "strict": False} | t["function"] for t in tools]
    return body


def _items(turn: Json) -> list[Json]:
    if turn["role"] == "tool":
        result = {"call_id": turn["tool_call_id"], "output": turn["content"]}
        return [{"type": "function_call_output"} | result]
    words = turn["content"] or ""
    calls = {
        call["id"]: {"type": "function_call", "call_id": call["id"]} | call["function"]
        for call in turn.get("tool_calls", ())
    }
    items = turn.get(ITEMS, [])
    written = [item.get("call_id") for item in items if item.get("type") == "function_call"]
    # Thoughts are refused without the item that they led to, so a turn that was cut has none.
    is_whole = items and items[-1].get("type") != "reasoning" and written == list(calls)
    if is_whole and _words(items).strip() == words.strip():
        return [item | calls.get(item.get("call_id"), {}) for item in items]
    message = [{"role": turn["role"], "content": words}] if words or not calls else []
    return [*message, *calls.values()]


def as_completion(response: Json) -> Json:
    items = list(map(as_object, as_list(response.get("output"))))
    calls = [{"id": c.get("call_id"), "function": c} for c in _of_type(items, "function_call")]
    message = {
        "content": _words(items),
        "refusal": _joined(items, "message", "content", "refusal"),
        "reasoning": _joined(items, "reasoning", "content", "text")
        or _joined(items, "reasoning", "summary", "text"),
        "tool_calls": calls,
        ITEMS: items,
    }
    cause = as_text(as_object(response.get("incomplete_details")).get("reason"))
    reason = "tool_calls" if calls else "stop"
    if response.get("status") not in ("completed", None):
        reason = _FINISH_REASONS.get(cause, "aborted")
    usage = as_object(response.get("usage"))
    return {
        "model": response.get("model"),
        "error": response.get("error"),
        "choices": [{"message": message, "finish_reason": reason}],
        "usage": {
            "prompt_tokens": usage.get("input_tokens"),
            "completion_tokens": usage.get("output_tokens"),
            "prompt_tokens_details": usage.get("input_tokens_details"),
            "completion_tokens_details": usage.get("output_tokens_details"),
        },
    }


def _words(items: list[Json]) -> str:
    return _joined(items, "message", "content", "text")


def _joined(items: list[Json], kind: str, parts: str, field: str) -> str:
    texts = (
        "".join(as_text(as_object(part).get(field)) for part in as_list(item.get(parts)))
        for item in _of_type(items, kind)
    )
    return "\n\n".join(filter(None, texts))


def _of_type(items: list[Json], kind: str) -> Iterator[Json]:
    return (item for item in items if item.get("type") == kind)
