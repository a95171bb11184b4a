"""Finds the longest run of lines that parses, as EvalPlus's `code_extract` does.

The library parses every run. But a run parses if each of its top-level statements does. So the
furthest end from a line is the furthest end from the next statement if this one parses, and else
lies inside this one.
"""

import re
from bisect import bisect_left
from itertools import accumulate
from typing import NamedTuple

from redraft.python_source import parse

# No run starts inside more lines joined by backslashes, since each start would parse the rest.
MAX_JOINED_LINES = 50

_NEWLINE = r"(?:\r\n?|\n)"
_ESCAPE = r"\\(?:\r\n|.)"
_STRING = "|".join(
    rf"{quote * 3}(?:[^\\{quote}]|{_ESCAPE}|{quote}(?!{quote * 2}))*+{quote * 3}"
    rf"|(?!{quote * 3}){quote}(?:[^\\{quote}\r\n]|{_ESCAPE})*+{quote}"
    for quote in "'\""
)
_TOKEN = re.compile(
    rf"{_STRING}|(?P<join>\\{_NEWLINE})|(?P<comment>#[^\r\n]*+)|(?P<newline>{_NEWLINE})"
    r"""|(?P<open>[(\[{])|(?P<close>[)\]}])|(?P<error>['"\\])|[^\s'"\\#()\[\]{}]++""",
    re.DOTALL,
)
_MARGIN = re.compile(rf"(?:[ \t\f]|\\{_NEWLINE})*+")
_WORD = re.compile(r"\w+|.", re.DOTALL)
_CLAUSES = ("elif", "else", "except", "finally")
_DECORATED = re.compile(rf"@|(?:async{_MARGIN.pattern})?def\b|class\b")


class _Line(NamedTuple):
    """A logical line."""

    end: int | None  # None if it cannot be cut into tokens
    opens_block: bool


class _Head(NamedTuple):
    """How a line begins."""

    depth: int
    word: str  # "" if the line holds no code
    offset: int  # of the word

    @property
    def begins_statement(self) -> bool:
        return bool(self.word) and self.depth == 0 and self.word not in _CLAUSES


def longest_run(text: str) -> str:
    """Returns, of the runs of two lines or more, the first with the most that are not blank."""
    lines = text.split("\n")
    offsets = [0, *accumulate(len(line) + 1 for line in lines)]
    filled_before = [0, *accumulate(bool(line.strip()) for line in lines)]
    furthest = _Runs(text + "\n").furthest
    best_size, best_start, best_end = 0, 0, 1
    for start, offset in enumerate(offsets[:-1]):
        end = bisect_left(offsets, furthest[offset])
        size = filled_before[end] - filled_before[start]
        if end - start > 1 and size > best_size:
            best_size, best_start, best_end = size, start, end
    # The shortest run of that size wins. It needs a blank line after a last backslash.
    earliest_end = bisect_left(filled_before, filled_before[best_start] + best_size)
    for end in range(max(earliest_end, best_start + 2), best_end):
        run = "\n".join(lines[best_start:end])
        if parse(run):
            return run
    return "\n".join(lines[best_start:best_end])


class _Runs:
    """Works out, for the offset of each line, the furthest end of a run that parses, or 0."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.furthest = {len(text): 0}
        self._lines: dict[int, _Line] = {}
        self._closers: dict[int, int | None] = {}  # where each opening bracket is closed
        starts = [0, *(newline.end() for newline in re.finditer(_NEWLINE, text))]
        joined_lines = 0
        for start in reversed(starts[:-1]):
            is_joined = text.endswith(("\\\n", "\\\r\n"), 0, start)
            joined_lines = joined_lines + 1 if is_joined else 0
            is_skipped = joined_lines > MAX_JOINED_LINES and not text.startswith("#", start)
            self.furthest[start] = 0 if is_skipped else self._furthest_from(start)

    def _furthest_from(self, start: int) -> int:
        head = self._head(start)
        if head.word and not head.begins_statement:
            return 0
        if head.word == "@":
            return self._furthest_from_decorator(start)
        ends, statement_end = self._ends_within(start)
        if statement_end and parse(self.text[start:statement_end]):
            return self.furthest[statement_end] or max(ends, default=0)
        # If one of these ends parses, all before it do.
        sound = bisect_left(ends, True, key=lambda end: not parse(self.text[start:end]))
        return ends[sound - 1] if sound else 0

    def _furthest_from_decorator(self, start: int) -> int:
        at = self._line(start).end
        if not at or not parse(self.text[start:at] + "def f(): pass"):
            return 0
        while at and at < len(self.text):
            head = self._head(at)
            if head.word:
                return self.furthest[at] if _DECORATED.match(self.text, head.offset) else 0
            at = self._line(at).end
        return 0

    def _ends_within(self, start: int) -> tuple[list[int], int | None]:
        """Returns where a run could stop inside the statement at `start`, and where that ends."""
        ends: list[int] = []
        open_tries: list[int] = []  # the depth of each `try` that still lacks a clause
        is_whole = True
        holds_code = bool(self._head(start).word)
        at = start
        while at < len(self.text):
            head = self._head(at)
            if at > start and (head.begins_statement or not holds_code):
                break
            end, opens_block = self._line(at)
            if end is None:
                return ends, None
            if head.word == "try":
                open_tries.append(head.depth)
            elif head.word in ("except", "finally") and open_tries and open_tries[-1] == head.depth:
                open_tries.pop()
            if head.word:
                is_whole = not (opens_block or open_tries or head.word == "@")
            # Runs end at "\n" alone, and lose it, which leaves a backslash nothing to join.
            line = self.text[at:end]
            if is_whole and line.endswith("\n") and not line.endswith("\\\n\n"):
                ends.append(end)
            at = end
        return ends, at

    def _head(self, start: int) -> _Head:
        at = _MARGIN.match(self.text, start).end()  # type: ignore[union-attr]
        # Python takes the first margin of joined lines that is not empty, from any form feed on.
        margins = re.split(rf"\\{_NEWLINE}", self.text[start:at])
        depths = (len(margin.rpartition("\f")[2]) for margin in margins)
        depth = next(filter(None, depths), 0)
        word = _WORD.match(self.text, at)
        if word is None:  # the text ends after a backslash, which is an error and not a blank
            return _Head(depth, "?", at)
        return _Head(depth, "" if word[0] in "#\r\n" else word[0], at)

    def _line(self, start: int) -> _Line:
        if start not in self._lines:
            self._lines[start] = self._scan(start)
        return self._lines[start]

    def _scan(self, at: int) -> _Line:
        # Brackets are matched once, or a reply that only opens them would take quadratic time.
        brackets: list[int] = []
        last_character = ""
        while (token := _TOKEN.search(self.text, at)) and not token["error"]:
            at = token.end()
            if token["open"] and at in self._closers:
                closer = self._closers[at]
                if closer is None:
                    break
                at = closer
            elif token["open"]:
                brackets.append(at)
            elif token["close"]:
                if not brackets:
                    break
                self._closers[brackets.pop()] = at
            elif token["newline"] and not brackets:
                return _Line(at, opens_block=last_character == ":")
            if not (token["comment"] or token["join"]):
                last_character = token[0][-1]
        self._closers.update(dict.fromkeys(brackets))
        return _Line(None, opens_block=False)
