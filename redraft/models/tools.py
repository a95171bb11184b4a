"""A tool that runs Python: how it is offered, and how its calls are read and sent back."""

import json
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pydantic_core import from_json

from redraft.records import Message, ToolCall

_CODE_KEYS = ("code", "python_code", "source_code", "python", "source", "script", "program")
_RUNS_PYTHON = re.compile(r"python|code|interpreter|jupyter|exec", re.IGNORECASE)
# As Hermes and Qwen write one, as Mistral does, and Llama 3's two ways.
_WRITTEN_CALL = re.compile(
    r"<tool_call>(.*?)(?:</tool_call>|\Z)|\[TOOL_CALLS\](.*?)(?=\[TOOL_CALLS\]|\Z)"
    r'|<\|python_tag\|>(.*?)(?:<\|eom_id\|>|\Z)|\A\s*(\{\s*"name"\s*:.*)',
    re.DOTALL,
)
_XML_CALL = re.compile(r"<function=([^>]+)>\s*<parameter=\w+>(.*?)(?:</parameter>|\Z)", re.DOTALL)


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


def has_sound_arguments(call: ToolCall) -> bool:
    """Bare code will do, but not a broken object, from which the code could only be guessed."""
    try:
        json.loads(call.arguments, strict=False)
    except (ValueError, RecursionError):
        return not call.arguments.lstrip().startswith("{")
    return True


def written_calls(text: str) -> Iterator[tuple[tuple[int, int], ToolCall]]:
    """Calls that a model wrote into its text, as its chat template has them, with their places."""
    for found in _WRITTEN_CALL.finditer(text):
        body = next(part for part in found.groups() if part is not None).strip()
        for number, (name, arguments) in enumerate(_named_arguments(body)):
            # Mistral's templates demand nine letters or digits.
            id = f"c{zlib.crc32(ascii((text, found.start(), number)).encode()):08x}"
            yield found.span(), ToolCall(id=id, name=name, arguments=arguments)


def _named_arguments(body: str) -> list[tuple[str, str]]:
    if found := _XML_CALL.match(body):
        return [(found[1], json.dumps({"code": found[2].strip("\n")}))]
    if found := re.fullmatch(r"(\w+)\[ARGS\](.*)", body, re.DOTALL):
        return [(found[1], found[2])]
    with suppress(ValueError, RecursionError, KeyError, TypeError, AttributeError):
        decoded = json.loads(body, strict=False)
        calls = decoded if isinstance(decoded, list) else [decoded]
        given = [(str(c["name"]), c.get("arguments", c.get("parameters"))) for c in calls]
        return [(name, one if isinstance(one, str) else json.dumps(one)) for name, one in given]
    return [("python", body)]


def fenced(call: ToolCall) -> str:
    return fenced_code(code_in(call))


def fenced_code(code: str, language: str = "python") -> str:
    code = code.strip("\r\n")
    if code.startswith("```"):
        return code
    fence = fence_for(code)
    return f"{fence}{language}\n{code}\n{fence}"


def fence_for(code: str) -> str:
    return "`" * max(3, max(map(len, re.findall(r"`+", code)), default=0) + 1)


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
