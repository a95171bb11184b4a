"""What an edit is, whichever format it was written in."""

from dataclasses import dataclass
from typing import Literal, NamedTuple


class BadEdit(Exception):
    """Says to the model which edit cannot be applied, and why."""


class Change(NamedTuple):
    """Lines that are to be found, and those that take their place."""

    old: tuple[str, ...]
    new: tuple[str, ...]


@dataclass(frozen=True)
class Edit:
    """One whole file, hunk, SEARCH block or deletion in a reply."""

    form: Literal["file", "hunk", "SEARCH block", "deletion"]
    path: str | None = None  # as it was written
    readings: tuple[Change, ...] = ()  # the ways to take its lines, the likeliest first
    line: int | None = None  # the lines before a hunk, by its header
    final_newline: bool | None = None  # where a hunk says so
    is_new: bool = False  # its header says that the file does not exist yet
    is_named: bool = True  # else the path is only mentioned nearby
    is_aside: bool = False
