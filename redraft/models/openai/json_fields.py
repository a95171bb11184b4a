"""Encodes and decodes a service's JSON, and reads fields that may be absent or of another type.

The readers are tolerant, because an odd count or label must not cost a paid reply. The fields that
hold the answer are checked first, in `shapes.py`.
"""

import json
import re
from typing import Any

Json = dict[str, Any]

MAX_DEPTH = 100  # far below Python's own limit, so that what was read can also be written
_MAX_COUNT = 10**12
_KEEP_ALIVES = re.compile(r"\A(?:\s|:[^\n]*\n)+")
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


class MalformedBody(Exception):
    """A response's body is not what the protocol promises. The message says how."""


def encode(body: Json) -> bytes:
    """A request's JSON, in UTF-8."""
    # Feedback can quote half of a surrogate pair, which UTF-8 cannot carry.
    return json.dumps(body, ensure_ascii=False, default=str).encode(errors="replace")


def decode(text: str) -> Json:
    """The JSON object in a body. Raises MalformedBody if there is none."""
    too_deep = f"it is nested more than {MAX_DEPTH} levels deep"
    try:
        value = json.loads(_KEEP_ALIVES.sub("", text), strict=False)
    except RecursionError:
        raise MalformedBody(too_deep) from None
    except ValueError:
        raise MalformedBody("it is not JSON") from None
    if _depth(value) > MAX_DEPTH:
        raise MalformedBody(too_deep)
    if isinstance(value, list) and value:  # Gemini wraps its errors in an array
        value = value[0]
    if not isinstance(value, dict):
        raise MalformedBody("it is not a JSON object")
    return value


def _depth(value: object) -> int:
    depth = 0
    level = [value]
    while containers := [item for item in level if isinstance(item, dict | list)]:
        depth += 1
        level = []
        for container in containers:
            level.extend(container.values() if isinstance(container, dict) else container)
    return depth


def as_object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def as_objects(value: object) -> list[Json]:
    return [as_object(item) for item in as_list(value)]


def as_text(value: object) -> str:
    if not isinstance(value, str):
        return ""
    # A reply cut off in the middle of an emoji could not be written to a file as it is.
    return _LONE_SURROGATE.sub("\ufffd", value)


def as_count(value: object) -> int | None:
    return value if type(value) is int and 0 <= value <= _MAX_COUNT else None


def first_choice(completion: Json) -> Json:
    choices = as_objects(completion.get("choices"))
    return choices[0] if choices else {}
