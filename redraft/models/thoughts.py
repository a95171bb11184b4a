"""Separates a model's inline thoughts from its answer, and applies stop strings."""

import re
from collections.abc import Iterable

_OPENING = re.compile(r"\s*<(think|thinking)>")
# With no opening tag, a closing one must end its line: inside code it would be in a string.
_LONE_CLOSING = re.compile(r"</think>[ \t]*(?:\r?\n|\Z)")
_LATE_OPENING = re.compile(r"^<think>", re.MULTILINE)


def split_thoughts(text: str, *, opened: bool = False) -> tuple[str | None, str]:
    """Returns thoughts and answer. Thoughts that never end leave no answer.

    `opened` says that the chat template wrote the opening tag itself.
    """
    opening = _OPENING.match(text)
    if opening or opened:
        tag, start = (opening[1], opening.end()) if opening else ("think", 0)
        thoughts, _, answer = text[start:].partition(f"</{tag}>")
        return thoughts.strip(), answer.lstrip("\r\n")
    if closing := _LONE_CLOSING.search(text):
        if late := _LATE_OPENING.search(text, 0, closing.start()):  # what came first is answer too
            thoughts = text[late.end() : closing.start()]
            return thoughts.strip(), text[: late.start()] + text[closing.end() :]
        return text[: closing.start()].strip(), text[closing.end() :].lstrip("\r\n")
    return None, text


def cut_at_stop(text: str, stops: Iterable[str]) -> tuple[str, bool]:
    """Returns the text before the earliest stop string, and whether there was one."""
    found = [at for stop in stops if (at := text.find(stop)) >= 0]
    return (text[: min(found)], True) if found else (text, False)
