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
    code = {"type": "string", "description": about_code}
    parameters = {"type": "object", "properties": {"code": code}, "required": ["code"]}
    function = {"name": "python", "description": description, "parameters": parameters}
    return {"type": "function", "function": function}


def code_in(call: ToolCall) -> str:
    """Empty where the call is of some other kind, such as a web search."""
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
    return max(texts.values(), key=len, default="") if _RUNS_PYTHON.search(call.name) else ""


def fenced(call: ToolCall) -> str:
    code = code_in(call).strip("\r\n")
    if code.startswith("```"):
        return code
    longest_run = max(map(len, re.findall(r"`+", code)), default=0)
    fence = "`" * max(3, longest_run + 1)
    return f"{fence}python\n{code}\n{fence}"


def as_sent(call: ToolCall, *, decoded: bool = False) -> dict[str, Any]:
    """Servers decode past arguments to fill their chat template, and reject all but an object."""
    arguments = call.arguments
    if not _is_json_object(arguments):
        arguments = json.dumps({"code": code_in(call)})
    function = {"name": call.name, "arguments": json.loads(arguments) if decoded else arguments}
    return {"id": call.id, "type": "function", "function": function}


def chat_turn(message: Message, *, decoded: bool = False) -> dict[str, Any]:
    """In OpenAI's format. A chat template takes the same, with the arguments `decoded`."""
    turn: dict[str, Any] = {"role": message.role, "content": message.content}
    if message.tool_calls:
        turn["tool_calls"] = [as_sent(call, decoded=decoded) for call in message.tool_calls]
    elif message.role == "tool" and message.tool_call:
        turn["tool_call_id"] = message.tool_call.id
    return turn


def _decode(arguments: str) -> object:
    with suppress(ValueError):
        return json.loads(arguments, strict=False)  # models leave line breaks unescaped
    if arguments.lstrip().startswith("{"):
        with suppress(ValueError):
            return from_json(arguments, allow_partial="trailing-strings")  # cut off by the limit
    return arguments


def _is_json_object(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict)
    except ValueError:
        return False
