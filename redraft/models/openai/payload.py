"""Tolerant reading of a response's JSON: one odd field must not cost a paid reply."""

import json
import re
from typing import Any

Json = dict[str, Any]

_KEEP_ALIVES = re.compile(r"\A(?:\s|:[^\n]*\n)+")
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


def decode(text: str) -> Json:
    """Empty where the text is no JSON object."""
    try:
        return as_object(json.loads(_KEEP_ALIVES.sub("", text), strict=False))
    except ValueError:
        return {}


def as_object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def as_text(value: object) -> str:
    # A reply cut off in the middle of an emoji could not be written to a file as it is.
    return _LONE_SURROGATE.sub("\ufffd", value) if isinstance(value, str) else ""


def as_count(value: object) -> int | None:
    return value if isinstance(value, int) and value >= 0 else None


def first_choice(completion: Json) -> Json:
    return as_object(next(iter(as_list(completion.get("choices"))), None))
