"""Reads SEARCH/REPLACE blocks."""

import re
from collections.abc import Iterator, Sequence

from redraft.extraction.edits.labels import labelled_path
from redraft.extraction.edits.records import BadEdit, Change, Edit, Lines
from redraft.fences import DIVIDER, REPLACE, SEARCH

DIVIDER_LINE = "======="
MAX_READINGS = 20

_TITLE = re.compile(r"[^\W_][^=(){}\[\];:]*(?<![.,])")


def read_search_blocks(lines: list[str], paths: Sequence[str]) -> Iterator[Edit]:
    """Yields each block, with the file that was last named above it. Raises BadEdit."""
    path = None
    body: list[str] | None = None  # of the open block
    for line in lines:
        if body is None:
            if REPLACE.fullmatch(line):
                raise BadEdit("A >>>>>>> REPLACE line has no <<<<<<< SEARCH line before it.")
            if SEARCH.fullmatch(line):
                body = []
            else:
                path = labelled_path(line, paths) or path
        elif SEARCH.fullmatch(line):
            raise _incomplete(body)
        elif REPLACE.fullmatch(line):
            yield Edit("SEARCH block", path, is_named=path is not None, readings=_readings(body))
            body = None
        else:
            body.append(line)
    if body is not None:
        raise _incomplete(body)


def _incomplete(body: list[str]) -> BadEdit:
    first_line = body[0].strip()[:100] if body else ""
    return BadEdit(
        f"The SEARCH block that begins with `{first_line}` "
        "lacks its ======= line or its >>>>>>> REPLACE line."
    )


def _readings(body: list[str]) -> tuple[Change, ...]:
    """Splits a block at each divider. An underline looks the same, so the file must choose."""
    dividers = [at for at, line in enumerate(body) if _is_divider(line)]
    if not dividers:  # the model has miscounted the signs
        dividers = [at for at, line in enumerate(body) if DIVIDER.fullmatch(line)]
    if not dividers:
        raise _incomplete(body)
    return tuple(Change(tuple(body[:at]), tuple(body[at + 1 :])) for at in dividers[:MAX_READINGS])


def _is_divider(line: str) -> bool:
    divider = DIVIDER.fullmatch(line)
    return divider is not None and divider["signs"] == DIVIDER_LINE


def without_stray_dividers(change: Change, is_prose: bool) -> Change:
    """Drops a divider that is repeated before or after the new lines.

    One that underlines a heading stays. Raises BadEdit for any other, since nothing tells which
    lines are then meant. `is_prose` says that the file is a text, and not code.
    """
    new = change.new
    if sum(map(_is_divider, new)) <= sum(map(_is_divider, change.old)):
        return change
    filled = [at for at, line in enumerate(new) if line.strip() and not _is_divider(line)]
    first, last = (filled[0], filled[-1]) if filled else (len(new), len(new))
    start = 0
    end = len(new)
    for at, line in enumerate(new):
        if not _is_divider(line) or _is_underline(new, at, is_prose, is_last=at > last):
            continue
        if at < first:
            start = at + 1
        elif at > last:
            end = min(end, at)
        else:
            raise BadEdit(
                f"The SEARCH block that has `{new[first].strip()[:100]}` has more than one "
                "======= line. Give the old lines, one such line, and the new lines."
            )
    return Change(change.old, new[start:end])


def _is_underline(lines: Lines, at: int, is_prose: bool, *, is_last: bool) -> bool:
    title = lines[at - 1].rstrip() if at > 0 else ""
    if not _TITLE.fullmatch(title):
        return False
    if is_prose:  # Markdown lets an underline be shorter than its title
        return len(title) <= len(DIVIDER_LINE) or not is_last
    # In code it can only stand in a docstring, and `end` or `pass` is no title.
    return len(title) <= len(DIVIDER_LINE) and title[0].isupper()
