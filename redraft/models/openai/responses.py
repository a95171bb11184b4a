"""OpenAI's Responses API, translated to and from the shapes of its chat API."""

from redraft.models.openai.json_fields import Json, as_object, as_objects, as_text

_FINISH_REASONS = {
    "max_output_tokens": "length",
    "reasoning_deadline_exceeded": "length",
    "content_filter": "content_filter",
}
_KEPT = ("model", "temperature", "top_p", "top_k", "chat_template_kwargs")  # it takes no seed
ITEMS = "output_items"  # where a message keeps the items that it was made of


def as_request(chat: Json, token_limit: int) -> Json:
    """Translates a chat request. The service stores nothing, so a run can resume at any time."""
    body = {name: chat[name] for name in _KEPT if name in chat}
    body["input"] = [item for turn in chat["messages"] for item in _items(turn)]
    body |= {"max_output_tokens": token_limit, "store": False}
    body["include"] = ["reasoning.encrypted_content"]
    if effort := chat.get("reasoning_effort"):
        body["reasoning"] = {"effort": effort}
    if tools := chat.get("tools"):
        body["tools"] = [{"type": "function", "strict": False} | t["function"] for t in tools]
    return body


def _items(turn: Json) -> list[Json]:
    """The input items that stand for one turn of a chat."""
    if turn["role"] == "tool":
        call_id = turn["tool_call_id"]
        return [{"type": "function_call_output", "call_id": call_id, "output": turn["content"]}]
    if isinstance(turn["content"], list):
        return [{"role": turn["role"], "content": list(map(_input_part, turn["content"]))}]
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
    if calls and not words:
        return list(calls.values())
    return [{"role": turn["role"], "content": words}, *calls.values()]


def _input_part(part: Json) -> Json:
    if part["type"] == "text":
        return {"type": "input_text", "text": part["text"]}
    return {"type": "input_image", "image_url": part["image_url"]["url"], "detail": "auto"}


def as_completion(response: Json) -> Json:
    """Translates a response into a chat completion."""
    items = as_objects(response.get("output"))
    calls = [{"id": c.get("call_id"), "function": c} for c in _of_type(items, "function_call")]
    message = {
        "content": _words(items),
        "refusal": _joined(items, "message", "content", "refusal"),
        "reasoning": _joined(items, "reasoning", "content", "text")
        or _joined(items, "reasoning", "summary", "text"),
        "tool_calls": calls,
        ITEMS: items,
    }
    if response.get("status") in ("completed", None):
        reason = "tool_calls" if calls else "stop"
    else:
        cause = as_text(as_object(response.get("incomplete_details")).get("reason"))
        reason = _FINISH_REASONS.get(cause, "aborted")
    usage = as_object(response.get("usage"))
    return {
        "model": response.get("model"),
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


def _joined(items: list[Json], kind: str, parts_field: str, text_field: str) -> str:
    """The text in the parts of all items of one kind, with a blank line between items."""
    texts = []
    for item in _of_type(items, kind):
        parts = as_objects(item.get(parts_field))
        texts.append("".join(as_text(part.get(text_field)) for part in parts))
    return "\n\n".join(text for text in texts if text)


def _of_type(items: list[Json], kind: str) -> list[Json]:
    return [item for item in items if item.get("type") == kind]
