"""Chooses files by the paths and patterns that a user writes."""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache

_PIECE = re.compile(r"(?<![^/])\*\*/|(?<![^/])\*\*$|\[!?\]?[^\]/]*\]|.", re.DOTALL)
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def matching(names: Collection[str], patterns: Iterable[str]) -> list[str]:
    """Returns the files that any of the patterns stands for, pattern by pattern."""
    found: list[str] = []
    for pattern in patterns:
        if pattern in names:  # even if it has brackets
            found.append(pattern)
        else:
            found += sorted(filter(_compiled(pattern).fullmatch, names))
    return list(dict.fromkeys(found))


class Patterns:
    """Holds each file that one of some paths or patterns stands for, or a folder above it."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self._compiled = list(map(_compiled, patterns))

    def __contains__(self, name: str) -> bool:
        return any(pattern.fullmatch(name) for pattern in self._compiled)


@lru_cache(maxsize=1024)
def _compiled(pattern: str) -> re.Pattern[str]:
    if pattern == ".":
        return re.compile(".*", re.DOTALL)
    wild = "".join(map(_translated, _PIECE.findall(pattern)))
    return re.compile(f"(?:{re.escape(pattern)}|{wild})(?:/.*)?", re.DOTALL)


def _translated(piece: str) -> str:
    members = piece[1:-1].removeprefix("!")
    if not (piece.startswith("[") and members):
        return _WILDCARDS.get(piece) or re.escape(piece)
    ranges = re.findall(r"(.)(?:-(.))?", members, re.DOTALL)
    inside = "".join("-".join(map(re.escape, sorted(filter(None, ends)))) for ends in ranges)
    return f"[^/{inside}]" if piece.startswith("[!") else f"[{inside}]"
