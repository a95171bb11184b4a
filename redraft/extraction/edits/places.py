"""Finds where some lines stand in a file: exactly, at another indentation, or within a scope."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from redraft.extraction.edits.records import Lines


class Shift(NamedTuple):
    """A change of indentation that is the same for every line."""

    removed: str
    added: str

    def applied_to(self, lines: Sequence[str]) -> Lines | None:
        """Returns the lines with their new indentation, or None if one has too little."""
        if not all(line.startswith(self.removed) for line in lines if line.strip()):
            return None
        return tuple(
            self.added + line.removeprefix(self.removed) if line.strip() else line for line in lines
        )


def places(lines: Sequence[str], sought: Sequence[str]) -> list[int]:
    """Returns the number of each line at which the sought lines begin. None fit everywhere."""
    lines, sought = list(lines), list(sought)
    starts = range(len(lines) - len(sought) + 1)
    if not sought:
        return list(starts)
    return [
        at for at in starts if lines[at] == sought[0] and lines[at : at + len(sought)] == sought
    ]


def shifted_places(lines: Sequence[str], sought: Sequence[str]) -> Iterator[tuple[int, Shift]]:
    """Yields the places where the sought lines stand once they are all indented alike."""
    first = next((at for at, line in enumerate(sought) if line.strip()), None)
    if first is None:
        return
    for at in places([line.strip() for line in lines], [line.strip() for line in sought]):
        shift = _shift_between(margin_of(sought[first]), margin_of(lines[at + first]))
        shifted = shift.applied_to(sought) if shift else None
        found = lines[at : at + len(sought)]
        if shift and shifted and _trimmed(shifted) == _trimmed(found):
            yield at, shift


def margin_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _shift_between(written: str, wanted: str) -> Shift | None:
    if wanted.endswith(written):
        return Shift(removed="", added=wanted.removesuffix(written))
    if written.endswith(wanted):
        return Shift(removed=written.removesuffix(wanted), added="")
    return None  # tabs for spaces, whose width nothing tells


def _trimmed(lines: Sequence[str]) -> list[str]:
    return [line.rstrip() for line in lines]


def lines_in_scope(lines: Sequence[str], scopes: Sequence[str]) -> set[int]:
    """Returns the numbers of the lines that lie in the last scope, each within the one before.

    A scope is the start of a line, such as `def height(self`, or a name, such as `Pallet.height`.
    """
    within = set(range(len(lines)))
    for scope in scopes:
        for header in _header_patterns(scope):
            starts = [at for at in within if header.match(lines[at].strip())]
            within = {at for start in starts for at in _extent(lines, start)}
    return within


def _header_patterns(scope: str) -> list[re.Pattern[str]]:
    if dotted := re.fullmatch(r"(?:class |def )?([\w.]+)(?:\((?:\.\.\.)?\))?:?", scope):
        keywords = r"(?:\w+ +)*(?:def|class|function|func|fn) +"
        return [re.compile(rf"{keywords}{name}\b") for name in dotted[1].split(".")]
    whole_word = r"\b" if scope[-1].isalnum() else ""
    return [re.compile(re.escape(scope) + whole_word)]


def _extent(lines: Sequence[str], start: int) -> range:
    """Returns the block that a line opens or, if it opens none, the rest of its own block."""
    depth = len(margin_of(lines[start]))
    opens_block = None
    for at in range(start + 1, len(lines)):
        text = lines[at].strip()
        if not text or text.startswith(("#", ")")):  # a long signature ends at the margin
            continue
        own_depth = len(margin_of(lines[at]))
        if opens_block is None:
            opens_block = own_depth > depth
        if own_depth < depth or (opens_block and own_depth == depth):
            return range(start, at)
    return range(start, len(lines))
