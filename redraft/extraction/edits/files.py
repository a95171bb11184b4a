"""A file while one reply's edits are made in it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from redraft.extraction.edits.patches import is_python, lines_of
from redraft.extraction.edits.places import Shift, margin_of, places, shifted_places
from redraft.extraction.edits.records import Change, Edit, Lines
from redraft.extraction.edits.search_blocks import DIVIDER_LINE, without_stray_dividers
from redraft.python_source import parse

_PROSE_SUFFIXES = (".md", ".rst", ".txt", ".markdown")


class Fit(NamedTuple):
    """A place where a change can be made."""

    file: "EditedFile"
    at: int
    change: Change

    @property
    def span(self) -> range:
        return range(self.at, self.at + len(self.change.old))


class EditedFile:
    """A file's lines, and where each of them stood before the reply."""

    def __init__(self, path: str, before: str | None) -> None:
        self.path = path
        self.before = before
        self.exists = before is not None
        self.final_newline = not before or before.endswith("\n")
        self.lines = lines_of(before)
        self.trusts_numbers = True  # until a hunk is found elsewhere than its header says
        self._numbers: list[int | None] = list(range(len(self.lines)))  # None for a new line

    @property
    def text(self) -> str | None:
        if not self.exists:
            return None
        has_newline = self.lines and (self.final_newline or not self.lines[-1])
        return "\n".join(self.lines) + ("\n" if has_newline else "")

    def overwrite(self, lines: Sequence[str]) -> None:
        self.lines = list(lines)
        self._numbers = [None] * len(lines)
        self.exists = True

    def put(self, at: int, change: Change) -> None:
        span = slice(at, at + len(change.old))
        # A line that the change keeps also keeps any spaces at its end.
        as_saved = dict(zip(change.old, self.lines[span], strict=True))
        self.lines[span] = [as_saved.get(line, line) for line in change.new]
        self._numbers[span] = [None] * len(change.new)
        self.exists = True

    def exact_fits(self, edit: Edit) -> list[Fit]:
        """Finds an edit's lines as they are or, failing that, but for spaces at their ends."""
        readings = self._readings(edit)
        for trim in (str, str.rstrip):
            lines = list(map(trim, self.lines))
            for change in readings:
                if found := places(lines, list(map(trim, change.old))):
                    return [Fit(self, at, change) for at in found]
        return []

    def shifted_fits(self, edit: Edit) -> list[Fit]:
        """Finds an edit's lines at another indentation, and indents its new lines to match."""
        for change in self._readings(edit):
            if fits := list(self._shifted_fits(change)):
                return fits
        return []

    def is_at_its_number(self, at: int, edit: Edit) -> bool:
        """Says whether a hunk's header names this line."""
        if edit.line is None:
            return False
        if at < len(self.lines):
            return self._numbers[at] == edit.line
        return edit.line == len(lines_of(self.before))

    def _readings(self, edit: Edit) -> Sequence[Change]:
        """Returns the ways in which an edit can be read for this file. Raises BadEdit."""
        if edit.form != "SEARCH block":
            return edit.readings
        # A divider that the file has at that place is a line of the file.
        for change in edit.readings:
            if not change.old or not places(self.lines, (*change.old, DIVIDER_LINE)):
                break
        if not places(_stripped(self.lines), _stripped(change.old)):
            return []  # it is for another file, whose dividers may differ
        return [without_stray_dividers(change, is_prose=self.path.endswith(_PROSE_SUFFIXES))]

    def _shifted_fits(self, change: Change) -> Iterator[Fit]:
        for at, shift in shifted_places(self.lines, change.old):
            old = tuple(self.lines[at : at + len(change.old)])
            if old == change.new:  # an edit of the indentation, which has been made already
                continue
            new = self._indented(at, Change(old, change.new), shift)
            if new is not None:
                yield Fit(self, at, Change(old, new))

    def _indented(self, at: int, change: Change, shift: Shift) -> Lines | None:
        """Shifts the new lines as the old ones were, unless they have the file's indentation."""
        shifted = shift.applied_to(change.new)
        if _first_margin(change.new) != _first_margin(change.old):
            return shifted
        # Either only the old lines were shifted, or the edit changes the indentation.
        candidates = [new for new in (change.new, shifted) if new is not None]
        if is_python(self.path):
            before, after = self.lines[:at], self.lines[at + len(change.old) :]
            candidates = [new for new in candidates if parse("\n".join([*before, *new, *after]))]
        return candidates[0] if len(candidates) == 1 else None


def _first_margin(lines: Lines) -> str | None:
    return next((margin_of(line) for line in lines if line.strip()), None)


def _stripped(lines: Sequence[str]) -> list[str]:
    return [line.strip() for line in lines]
