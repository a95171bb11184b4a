"""Reads the worked examples that a chat model sees before each problem."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from redraft.data.places import Place, Placed, readable
from redraft.data.rows import read_rows
from redraft.data.tables import columns_of
from redraft.errors import InputError
from redraft.records import Message

COLUMNS = ("prompt", "reply", "messages", "role", "content")
MAX_CHARACTERS = 1_000_000


def read_few_shot(path: Path) -> tuple[Message, ...]:
    """The turns in a file. A row is a prompt with its reply, a message, or a list of messages."""
    turns: list[Message] = []
    characters = 0
    for row in map(readable, read_rows(path, COLUMNS)):
        for role, content in _messages(row):
            turns.append(_turn(role, content, len(turns), row.place))
            characters += len(content)
        if characters > MAX_CHARACTERS:
            raise row.place.error(f"few-shot turns may have {MAX_CHARACTERS:,} characters in all")
    if not turns:
        raise InputError(f"{path} has no few-shot turns")
    if turns[-1].role == "user":
        raise InputError(f"{path}: the last few-shot prompt has no reply")
    return tuple(turns)


def _messages(row: Placed) -> Iterator[tuple[Any, Any]]:
    ours = columns_of(row, COLUMNS, row.place)
    if "messages" in ours:
        messages = ours["messages"]
        if not isinstance(messages, list) or not all(isinstance(one, dict) for one in messages):
            raise row.place.error("messages should be a list, each with a role and a content")
        for message in messages:
            yield message.get("role"), message.get("content")
    elif "role" in ours:
        yield ours["role"], ours.get("content")
    elif "prompt" in ours and "reply" in ours:
        yield "user", ours["prompt"]
        yield "assistant", ours["reply"]
    else:
        has = ", ".join(map(str, row)) or "no columns"
        raise row.place.error(
            f"a few-shot row needs prompt and reply, or role and content, or messages; it has {has}"
        )


def _turn(role: Any, content: Any, position: int, place: Place) -> Message:
    due: Literal["user", "assistant"] = "assistant" if position % 2 else "user"
    if role == "system":
        raise place.error("give a system message as --system-prompt")
    if role != due:
        raise place.error(f"few-shot turns alternate, so this role should be {due}, not {role!r}")
    if not isinstance(content, str) or not content.strip():
        raise place.error(f"the {due}'s turn should be some text")
    return Message(role=due, content=content)
