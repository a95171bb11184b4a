"""The fence parser: splits a text into its fenced blocks and the words between them.

It works in two steps. A scanner cuts the text into lines and markers, and `split_at_markers` pairs
the markers. The scanner here keeps every line as it is, which suits prose and edits. The one in
`extraction.scanner` knows a language's strings and comments, and so can find a fence that is stuck
to a line of code.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

from redraft.python_source import parse

BACKTICKS = r"`{3,}+"
TILDES = r"~{3,}+"
FENCE = re.compile(f"{BACKTICKS}|{TILDES}")

# The lines that frame an edit. A fence between them belongs to the edit.
SEARCH = re.compile(r"(?:<{4,9}|-{5,9}) ?SEARCH[\s>]*")
DIVIDER = re.compile(r"(?P<signs>={4,9})>?\s*")
REPLACE = re.compile(r"(?:>{4,9}|\+{5,9}) ?REPLACE[\s>]*")
HUNK = re.compile(
    r"@@(?: ?-(?P<start>\d{1,9})(?:,(?P<old>\d{1,9}))? \+\d+(?:,(?P<new>\d{1,9}))?|\s|$|.*@@)"
)

MAX_INFO_LENGTH = 300
MAX_LINES_PARSED = 2000
MAX_STRING_LINES = 200
TRIPLE_QUOTES = ("'''", '"""')

# Words may stand before a fence if they end in a colon, or if the fence names a language.
_OPENING = re.compile(
    rf"(?P<margin>[ \t]*+)(?P<words>[^`]*: |[^`]+(?={BACKTICKS}[a-z]+\s*$))?"
    rf"(?P<fence>{FENCE.pattern})(?P<info>[^`~]*)"
)


class Marker(NamedTuple):
    """A fence, or a tag such as <code> that serves as one."""

    tag: str | None  # the language that it names; None unless it can only open a block
    is_fence: bool
    start: int = 0  # its offsets in the text
    end: int = 0
    info: str = ""  # all that follows an opening fence on its line
    is_missing: bool = False  # it stands for a closing fence that the text lacks


class Part(NamedTuple):
    """What stands between two markers, be it code or words."""

    tag: str | None  # None outside any fence, and "" in one that names no language
    lines: list[str]
    is_closed: bool  # a marker ends it, and that marker does not open the next block
    info: str
    start: int  # its offsets in the text, with its own markers
    end: int


def split_at_fences(text: str, stop: re.Pattern[str] | None = None) -> list[Part]:
    """Splits a text into parts, whose lines are kept as they are but for the fence's margin.

    The text ends at a match of `stop` that stands outside every block and edit.
    """
    return split_at_markers(_LineScanner(text, stop).scan(), len(text))


def fenced_parts(text: str) -> list[Part]:
    """Returns only the parts of a text that stand in fences."""
    return [part for part in split_at_fences(text) if part.tag is not None]


def without_fenced_parts(text: str) -> str:
    """Returns only the words outside the fences."""
    prose = (part for part in split_at_fences(text) if part.tag is None)
    return "\n".join(line for part in prose for line in part.lines)


def split_at_markers(scanned: Iterable[str | Marker], text_length: int) -> list[Part]:
    """Pairs a scanner's markers. A bare fence closes an open one, and otherwise opens a block."""
    parts = []
    opening = Marker(None, is_fence=False)
    tag: str | None = None
    lines: list[str] = []
    in_fence = False
    for item in scanned:
        if isinstance(item, str):
            lines.append(item)
            continue
        is_closed = tag is not None and item.tag is None and not item.is_missing
        end = item.end if is_closed else item.start
        parts.append(Part(tag, lines, is_closed, opening.info, opening.start, end))
        in_fence = item.is_fence and (item.tag is not None or not in_fence)
        tag = item.tag or ("" if in_fence else None)
        opening = item if tag is not None else Marker(None, is_fence=False, start=item.end)
        lines = []
    parts.append(Part(tag, lines, False, opening.info, opening.start, text_length))
    return parts


class _LineScanner:
    """Finds the fences that have a line to themselves, outside edits and Python's docstrings."""

    def __init__(self, text: str, stop: re.Pattern[str] | None) -> None:
        self._lines = text.split("\n")
        self._offsets = [0, *accumulate(len(line) + 1 for line in self._lines)]
        self._stop = stop
        self._next = 0  # the number of the next line
        self._scanned: list[str | Marker] = []

    def scan(self) -> list[str | Marker]:
        in_edit = in_hunk = False
        while self._next < len(self._lines):
            line = self._take_line()
            in_edit = _is_in_edit(line, in_edit)
            in_hunk = bool(HUNK.match(line)) or (in_hunk and line[:1] in " +-\\")
            if in_edit or in_hunk:
                self._scanned.append(line)
            elif opening := _OPENING.fullmatch(line):
                self._scan_block(opening)
            else:
                self._add_words(line)
        return self._scanned

    def _take_line(self) -> str:
        self._next += 1
        return self._lines[self._next - 1]

    def _add_words(self, line: str) -> None:
        if self._stop and (stop := self._stop.search(line)):
            line = line[: stop.start()]
            self._next = len(self._lines)
        self._scanned.append(line)

    def _scan_block(self, opening: re.Match[str]) -> None:
        """Scans from the opening fence, which is the line just taken, to the block's end."""
        info = opening["info"].strip()
        tag = re.split(r"[\s:]", info.lower())[0]
        if opening["words"]:
            self._scanned.append(opening["words"])
        start = self._offsets[self._next - 1] + opening.start("fence")
        end = start + len(opening["fence"])
        self._scanned.append(Marker(tag or None, True, start, end, info[:MAX_INFO_LENGTH]))

        fence = opening["fence"]
        body = list[str]()
        depth, in_edit = 0, False
        while self._next < len(self._lines):
            line = self._take_line().removeprefix(opening["margin"])
            in_edit = _is_in_edit(line, in_edit)
            if line.startswith(fence) and not in_edit and not self._is_in_string(body, fence):
                rest = line.lstrip(fence[0])
                names_language = rest[:1].isalpha()
                if not names_language and depth == 0:
                    self._close(body, rest)
                    return
                if names_language and tag not in ("md", "markdown"):
                    self._end_before_next_block(body)
                    return
                depth += 1 if names_language else -1  # only Markdown holds blocks of its own
            body.append(line)
        self._end_with_text(body, fence)

    def _close(self, body: list[str], rest_of_line: str) -> None:
        start = self._offsets[self._next - 1]
        end = self._offsets[self._next] - 1 - len(rest_of_line)
        self._scanned += [*body, Marker(None, True, start, end)]
        if rest_of_line.strip():
            self._add_words(rest_of_line)

    def _end_before_next_block(self, body: list[str]) -> None:
        """Ends a block that lacks its closing fence. The line just taken opens the next one."""
        self._next -= 1
        if len(body) > 1 and not body[-2]:  # a blank line, and then the next file's name
            del body[-2:]
            self._next -= 1
        end = self._offsets[self._next]
        self._scanned += [*body, Marker(None, False, end, end, is_missing=True)]

    def _end_with_text(self, body: list[str], fence: str) -> None:
        """Ends a block with the text, whose last line may have the closing fence stuck to it."""
        while body and not body[-1]:
            body.pop()
        if not (body and body[-1].endswith(fence)):
            self._scanned += body
            return
        body[-1] = body[-1].removesuffix(fence)
        end = self._offsets[-1] - 1
        self._scanned += [*body, Marker(None, True, end - len(fence), end)]

    def _is_in_string(self, body: Sequence[str], fence: str) -> bool:
        """Says whether the line just taken stands in a long string of a Python file."""
        if len(fence) > 3:  # it was made longer so that the block could hold any fence
            return False
        if len(body) > MAX_LINES_PARSED:
            return False
        code = "\n".join(body)
        if not any(code.count(quotes) % 2 for quotes in TRIPLE_QUOTES):
            return False
        following = "\n".join(self._lines[self._next - 1 : self._next + MAX_STRING_LINES])
        if not any(quotes in following for quotes in TRIPLE_QUOTES) or parse(code):
            return False
        return any(parse(f"{code}\n{quotes}") for quotes in TRIPLE_QUOTES)


def _is_in_edit(line: str, was_in_edit: bool) -> bool:
    if was_in_edit:
        return not REPLACE.fullmatch(line)
    return bool(SEARCH.fullmatch(line))
