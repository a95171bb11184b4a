"""Turns the report's dataclasses into the JSON documents that users read."""

from dataclasses import fields, is_dataclass
from typing import Any

# Metadata for a field that holds a dataclass, whose keys stand among those of its parent.
INLINE = {"inline": True}


def as_json(value: Any) -> Any:
    """The value as plain dicts and lists.

    A field whose default is None is left out where it does not apply. Any other None is a figure
    that is unknown, and stays. The metadata `key` gives a field another name.
    """
    if is_dataclass(value):
        document = {}
        for field in fields(value):
            content = getattr(value, field.name)
            if content is None and field.default is None:
                continue
            if field.metadata == INLINE:
                document.update(as_json(content))
            else:
                document[field.metadata.get("key", field.name)] = as_json(content)
        return document
    if isinstance(value, dict):
        return {str(key): as_json(content) for key, content in value.items()}
    if isinstance(value, list | tuple):
        return list(map(as_json, value))
    if isinstance(value, str):
        return str(value)  # a plain string, where it was a member of an enum
    return value
