"""A tool that runs Python: how it is offered, and how its calls are read and sent back."""

import json
import re
from contextlib import suppress
from typing import Any

from pydantic_core import from_json

from redraft.records import Message, ToolCall

_CODE_KEYS = ("code", "python_code", "source_code", "python", "source", "script", "program")
_RUNS_PYTHON = re.compile(r"python|code|interpreter|jupyter|exec", re.IGNORECASE)


def python_tool(description: str, about_code: str) -> dict[str, Any]:
    """The tool's definition, as OpenAI's chat API takes it."""
    code = {"type": "string", "description": about_code}
    parameters = {"type": "object", "properties": {"code": code}, "required": ["code"]}
    function = {"name": "python", "description": description, "parameters": parameters}
    return {"type": "function", "function": function}


def code_in(call: ToolCall) -> str:
    """The code in a call. Empty if the call is of some other kind, such as a web search."""
    arguments = _decode(call.arguments)
    if isinstance(arguments, str):
        return arguments
    if not isinstance(arguments, dict):
        return ""
    texts = {key.lower(): value for key, value in arguments.items() if isinstance(value, str)}
    texts.pop("language", None)
    for key in _CODE_KEYS:
        if texts.get(key):
            return texts[key]
    if _RUNS_PYTHON.search(call.name):
        return max(texts.values(), key=len, default="")
    return ""


def has_sound_arguments(call: ToolCall) -> bool:
    """Whether they are JSON or bare code. In a broken object, the code could only be guessed."""
    try:
        json.loads(call.arguments, strict=False)
    except (ValueError, RecursionError):
        return not call.arguments.lstrip().startswith("{")
    return True


def fenced_code(code: str, language: str = "python") -> str:
    """The code as a Markdown block, unless it is one already."""
    code = code.strip("\r\n")
    if code.startswith("```"):
        return code
    fence = fence_for(code)
    return f"{fence}{language}\n{code}\n{fence}"


def fence_for(code: str) -> str:
    """A fence that is longer than any run of backticks in the code."""
    longest = max((len(run) for run in re.findall(r"`+", code)), default=0)
    return "`" * max(3, longest + 1)


def _as_sent(call: ToolCall, *, decoded: bool) -> dict[str, Any]:
    arguments = call.arguments
    # Servers decode past arguments to fill their chat template, and reject all but an object.
    if not _is_json_object(arguments):
        arguments = json.dumps({"code": code_in(call)})
    function = {"name": call.name, "arguments": json.loads(arguments) if decoded else arguments}
    return {"id": call.id, "type": "function", "function": function}


def content_of(message: Message) -> str | list[dict[str, Any]]:
    """A message's text or, if it has pictures, its parts."""
    if not message.pictures:
        return message.content
    words = [{"type": "text", "text": message.content}] if message.content else []
    return [*words, *({"type": "image_url", "image_url": {"url": url}} for url in message.pictures)]


def chat_turn(message: Message, *, decoded: bool = False) -> dict[str, Any]:
    """A message in OpenAI's format. A chat template takes the same, with arguments `decoded`."""
    turn: dict[str, Any] = {"role": message.role, "content": content_of(message)}
    if message.tool_calls:
        turn["tool_calls"] = [_as_sent(call, decoded=decoded) for call in message.tool_calls]
    elif message.role == "tool" and message.tool_call:
        turn["tool_call_id"] = message.tool_call.id
    return turn


def _decode(arguments: str) -> object:
    """The arguments as JSON, as far as they go, or else as the text that they are."""
    with suppress(ValueError, RecursionError):
        return json.loads(arguments, strict=False)  # models leave line breaks unescaped
    if arguments.lstrip().startswith("{"):
        with suppress(ValueError):
            return from_json(arguments, allow_partial="trailing-strings")  # cut off by the limit
    return arguments


def _is_json_object(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict)
    except (ValueError, RecursionError):
        return False
