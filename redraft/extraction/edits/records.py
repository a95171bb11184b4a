"""What an edit is, whichever format it was written in."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

Lines = tuple[str, ...]


class BadEdit(Exception):
    """Says to the model which edit cannot be applied, and why."""


class Change(NamedTuple):
    """Lines that are to be found, and those that take their place."""

    old: Lines
    new: Lines


@dataclass(frozen=True)
class Edit:
    """One whole file, hunk, SEARCH block or deletion in a reply."""

    form: Literal["file", "hunk", "SEARCH block", "deletion"]
    path: str | None = None  # as it was written
    is_named: bool = True  # else the path is only mentioned nearby
    is_aside: bool = False  # the reply shows it as old, wrong or optional

    # Of a whole file
    lines: Lines = ()
    label: str | None = None  # a line above them, in the fence, that names the file
    is_announced: bool = False  # the words before it call it fixed or updated
    is_discussed: bool = False  # the reply holds words besides the names of files

    # Of a hunk or a SEARCH block
    readings: tuple[Change, ...] = ()  # the ways to take its lines, the likeliest first

    # Of a hunk
    line: int | None = None  # the count of lines before it, by its header
    scopes: Lines = ()  # the definitions that its headers name, the outermost first
    final_newline: bool | None = None  # where it says whether the file ends with one
    is_new: bool = False  # its header says that the file does not exist yet

    @property
    def written(self) -> str:
        """All the text that it may write."""
        return "\n".join([*self.lines, *(line for one in self.readings for line in one.new)])
