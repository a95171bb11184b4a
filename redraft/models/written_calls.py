"""Finds the tool calls that a model wrote into its text, where no server has parsed them."""

import json
import re
import zlib
from contextlib import suppress
from typing import NamedTuple

from redraft.records import ToolCall

_CALL = re.compile(
    r"<tool_call>(.*?)(?:</tool_call>|\Z)"  # Hermes and Qwen
    r"|\[TOOL_CALLS\](.*?)(?=\[TOOL_CALLS\]|\Z)"  # Mistral
    r"|<\|python_tag\|>(.*?)(?:<\|eom_id\|>|\Z)"  # Llama 3
    r'|\A\s*(\{\s*"name"\s*:.*)',  # Llama 3's bare JSON
    re.DOTALL,
)
_XML_CALL = re.compile(r"<function=([^>]+)>\s*<parameter=\w+>(.*?)(?:</parameter>|\Z)", re.DOTALL)
_NAME_AND_ARGS = re.compile(r"(\w+)\[ARGS\](.*)", re.DOTALL)


class WrittenCall(NamedTuple):
    start: int
    end: int
    call: ToolCall


def written_calls(text: str) -> list[WrittenCall]:
    """The calls in a text, in any of the forms that chat templates use."""
    calls = []
    for found in _CALL.finditer(text):
        body = next(part for part in found.groups() if part is not None).strip()
        for number, (name, arguments) in enumerate(_names_and_arguments(body)):
            checksum = zlib.crc32(ascii((text, found.start(), number)).encode())
            # Mistral's templates demand an id of nine letters or digits.
            call = ToolCall(id=f"c{checksum:08x}", name=name, arguments=arguments)
            calls.append(WrittenCall(found.start(), found.end(), call))
    return calls


def _names_and_arguments(body: str) -> list[tuple[str, str]]:
    """The calls within one pair of markers. A body of no known form is taken for bare code."""
    if found := _XML_CALL.match(body):
        return [(found[1], json.dumps({"code": found[2].strip("\n")}))]
    if found := _NAME_AND_ARGS.fullmatch(body):
        return [(found[1], found[2])]
    with suppress(ValueError, RecursionError, KeyError, TypeError, AttributeError):
        return _json_calls(body)
    return [("python", body)]


def _json_calls(body: str) -> list[tuple[str, str]]:
    decoded = json.loads(body, strict=False)
    entries = decoded if isinstance(decoded, list) else [decoded]
    calls = []
    for entry in entries:
        arguments = entry.get("arguments", entry.get("parameters"))
        if not isinstance(arguments, str):
            arguments = json.dumps(arguments)
        calls.append((str(entry["name"]), arguments))
    return calls
