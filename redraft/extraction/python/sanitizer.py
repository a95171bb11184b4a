"""EvalPlus's own sanitizer, with its search for code done by a faster equivalent.

It takes the longest run of lines that parses, and a run parses if each of its top-level statements
does. So the furthest end from a line is the furthest end from the next statement if this one
parses, and else lies inside this one.
"""

import builtins
import importlib.util
import re
from bisect import bisect_left
from functools import cache
from itertools import accumulate
from types import ModuleType
from typing import Any, NamedTuple

from redraft.python_source import parse

# The library's parser takes quadratic time over a run of comments, so it sees a long one folded.
_COMMENT = r"#(?:(?!'''|\"\"\")[^\r\n])*+(?<!\\)\r?\n"
_COMMENTS = re.compile(
    rf"^(?P<first>(?P<margin>[ \t]*+){_COMMENT})"
    rf"(?P<middle>(?:(?P=margin){_COMMENT}|[ \t\r]*+\n){{20,}})(?=(?P=margin)#)",
    re.MULTILINE,
)
_NEWLINE = r"(?:\r\n?|\n)"
_LEAD = re.compile(rf"(?:[ \t\f]|\\{_NEWLINE})*+")
_ESCAPE = r"\\(?:\r\n|.)"
_TOKEN = re.compile(
    "|".join(
        rf"{q * 3}(?:[^\\{q}]|{_ESCAPE}|{q}(?!{q * 2}))*+{q * 3}"
        rf"|(?!{q * 3}){q}(?:[^\\{q}\r\n]|{_ESCAPE})*+{q}"
        for q in "'\""
    )
    + rf"|\\{_NEWLINE}|(?P<comment>#[^\r\n]*+)|(?P<newline>{_NEWLINE})"
    + r"""|(?P<open>[(\[{])|(?P<close>[)\]}])|(?P<error>['"\\])|[^\s'"\\#()\[\]{}]++""",
    re.DOTALL,
)
_WORD = re.compile(r"\w+|.", re.DOTALL)
# No run starts inside more lines joined by backslashes, since each start would parse the rest.
_LONGEST_CHAIN = 50
_CLAUSES = ("elif", "else", "except", "finally")
_DECORATED = re.compile(rf"@|(?:async{_LEAD.pattern})?def\b|class\b")


def sanitize(text: str, entry_point: str) -> str:
    run = longest_run(text)
    folded: dict[str, str] = {}

    def fold(comments: re.Match[str]) -> str:
        line = f"{comments['margin']}#\ue000{len(folded)}\n"
        folded[line] = comments["middle"]
        return comments["first"] + line

    short = run if "\ue000" in run else _COMMENTS.sub(fold, run)
    try:
        program = str(_library().sanitize(short, entry_point))
    except (RecursionError, UnicodeError):  # EvalPlus itself stops with an error on these
        return run
    return "".join(folded.get(line, line) for line in program.splitlines(keepends=True))


@cache
def _library() -> ModuleType:
    """Loads a private copy of evalplus.sanitize. Other users of EvalPlus see no change."""
    spec = importlib.util.find_spec("evalplus.sanitize")
    if spec is None or spec.loader is None:
        raise ModuleNotFoundError("evalplus.sanitize")
    module = importlib.util.module_from_spec(spec)
    vars(module)["__builtins__"] = vars(builtins) | {"__import__": _import_without_data}
    spec.loader.exec_module(module)
    vars(module)["code_extract"] = lambda run: run
    return module


def _import_without_data(name: str, *arguments: Any) -> ModuleType:
    """These two load `datasets`, and serve only the library's command line and its search."""
    if name not in ("evalplus.data", "evalplus.syncheck"):
        return __import__(name, *arguments)
    placeholder = ModuleType(name)
    vars(placeholder)["__getattr__"] = lambda attribute: None
    return placeholder


class _Line(NamedTuple):
    """A logical line."""

    end: int | None
    """None if it cannot be cut into tokens."""
    opens_block: bool


def longest_run(text: str) -> str:
    """Of the runs of two lines or more, the first with the most lines that are not blank."""
    lines = text.split("\n")
    offsets = [0, *accumulate(len(line) + 1 for line in lines)]
    filled = [0, *accumulate(bool(line.strip()) for line in lines)]
    furthest = _Runs(text + "\n").furthest
    most, first, stop = 0, 0, 1
    for start, offset in enumerate(offsets[:-1]):
        end = bisect_left(offsets, furthest[offset])
        if end - start > 1 and filled[end] - filled[start] > most:
            most, first, stop = filled[end] - filled[start], start, end
    # The shortest run of that size wins. It needs a blank line after a last backslash.
    for end in range(max(bisect_left(filled, filled[first] + most), first + 2), stop):
        if parse("\n".join(lines[first:end])):
            return "\n".join(lines[first:end])
    return "\n".join(lines[first:stop])


class _Runs:
    """For the offset of each line, the furthest end of a run that parses, or 0."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.furthest = {len(text): 0}
        self._lines: dict[int, _Line] = {}
        self._closers: dict[int, int | None] = {}
        starts = [0, *(newline.end() for newline in re.finditer(_NEWLINE, text))]
        chain = 0
        for start in reversed(starts[:-1]):
            chain = chain + 1 if text.endswith(("\\\n", "\\\r\n"), 0, start) else 0
            is_skipped = chain > _LONGEST_CHAIN and not text.startswith("#", start)
            self.furthest[start] = 0 if is_skipped else self._furthest_from(start)

    def _furthest_from(self, start: int) -> int:
        depth, word, _ = self._head(start)
        if word and (depth or word in _CLAUSES):
            return 0
        if word == "@":
            return self._furthest_from_decorator(start)
        ends, statement_end = self._ends_within(start)
        if statement_end and parse(self.text[start:statement_end]):
            return self.furthest[statement_end] or max(ends, default=0)
        # If one of these ends parses, all before it do.
        good = bisect_left(ends, True, key=lambda end: not parse(self.text[start:end]))
        return ends[good - 1] if good else 0

    def _furthest_from_decorator(self, start: int) -> int:
        at = self._line(start).end
        if not at or not parse(self.text[start:at] + "def f(): pass"):
            return 0
        while at and at < len(self.text):
            _, word, word_at = self._head(at)
            if word:
                return self.furthest[at] if _DECORATED.match(self.text, word_at) else 0
            at = self._line(at).end
        return 0

    def _ends_within(self, start: int) -> tuple[list[int], int | None]:
        """Where a run could stop inside the statement at `start`, and where the statement ends."""
        ends: list[int] = []
        open_tries: list[int] = []
        is_whole = True
        is_filler = not self._head(start)[1]
        at = start
        while at < len(self.text):
            depth, word, _ = self._head(at)
            if at > start and (is_filler or (word and not depth and word not in _CLAUSES)):
                break
            end, opens_block = self._line(at)
            if end is None:
                return ends, None
            if word == "try":
                open_tries.append(depth)
            elif word in ("except", "finally") and open_tries[-1:] == [depth]:
                open_tries.pop()
            if word:
                is_whole = not (opens_block or open_tries or word == "@")
            # Runs end at "\n" alone, and lose it, which leaves a backslash nothing to join.
            if (
                is_whole
                and self.text[end - 1] == "\n"
                and not self.text.endswith("\\\n\n", at, end)
            ):
                ends.append(end)
            at = end
        return ends, at

    def _head(self, start: int) -> tuple[int, str, int]:
        """A line's indentation, its first word ("" if it holds no code), and that word's offset."""
        at = _LEAD.match(self.text, start).end()  # type: ignore[union-attr]
        margins = re.split(rf"\\{_NEWLINE}", self.text[start:at])
        depth = next(filter(None, (len(margin.rpartition("\f")[2]) for margin in margins)), 0)
        word = _WORD.match(self.text, at)
        return depth, "?" if not word else "" if word[0] in "#\r\n" else word[0], at

    def _line(self, start: int) -> _Line:
        if start not in self._lines:
            self._lines[start] = self._scan(start)
        return self._lines[start]

    def _scan(self, at: int) -> _Line:
        # Brackets are matched once, or a reply that only opens them would take quadratic time.
        brackets: list[int] = []
        last = ""
        while (token := _TOKEN.search(self.text, at)) and not token["error"]:
            at = token.end()
            if token["open"] and at in self._closers:
                if (closer := self._closers[at]) is None:
                    break
                at = closer
            elif token["open"]:
                brackets.append(at)
            elif token["close"]:
                if not brackets:
                    break
                self._closers[brackets.pop()] = at
            elif token["newline"] and not brackets:
                return _Line(at, opens_block=last == ":")
            if not token["comment"] and token[0][0] != "\\":
                last = token[0][-1]
        self._closers.update(dict.fromkeys(brackets))
        return _Line(None, opens_block=False)
