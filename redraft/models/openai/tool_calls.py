"""The Python tool: its offer, the code in a call of it, and that call sent back as history."""

import json
import re
from contextlib import suppress
from typing import Any

from pydantic_core import from_json

from redraft.records import Message, ToolCall

PYTHON_TOOL = {
    "type": "function",
    "function": {
        "name": "python",
        "description": "Run a complete Python solution against the task's tests.",
        "parameters": {
            "type": "object",
            "properties": {"code": {"type": "string", "description": "The whole program."}},
            "required": ["code"],
        },
    },
}

_CODE_KEYS = ("code", "python_code", "source_code", "python", "source", "script", "program")
_RUNS_PYTHON = re.compile(r"python|code|interpreter|jupyter|exec", re.IGNORECASE)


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


def assistant_turn(message: Message, call: ToolCall) -> dict[str, Any]:
    before, block, after = message.content.rpartition(fenced(call))
    content = (before + after).strip() if block else message.content
    # Servers decode past arguments to fill their chat template, and reject all but an object.
    arguments = call.arguments
    if not _is_json_object(arguments):
        arguments = json.dumps({"code": code_in(call)})
    function = {"name": call.name, "arguments": arguments}
    return {
        "role": "assistant",
        "content": content or None,
        "tool_calls": [{"id": call.id, "type": "function", "function": function}],
    }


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
