"""A prompt that is a chat, as trainers have it. Its last message from the user is the prompt."""

from typing import Any

from redraft.taskfiles.shapes.base import Draft, Shape


def _convert(row: Draft) -> None:
    if isinstance(row.get("prompt"), list | tuple):
        row["prompt"] = last_text(row["prompt"], "user")


def last_text(chat: Any, role: str) -> Any:
    """The text of a chat's last message of that role. Anything else comes back as it is."""
    try:
        contents = (turn["content"] for turn in reversed(chat) if turn["role"] == role)
        content = next(contents, "") or ""
        if isinstance(content, str):
            return content
        return "".join(part.get("text") or "" for part in content)
    except (TypeError, KeyError, IndexError, AttributeError):
        return chat


SHAPE = Shape(_convert)
