"""The front end of every kind of answer: removes thoughts, and cuts the rest into blocks."""

import html
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from redraft.extraction import cues
from redraft.extraction.scanner import END_OF_TURN, scan
from redraft.fences import Marker, Part, split_at_fences, split_at_markers
from redraft.lazy import lazy
from redraft.models.thoughts import split_thoughts, unquoted_matches
from redraft.runtimes.languages import Language

_THOUGHT_START = re.compile("<think>")
_FINAL_CHANNEL = re.compile(re.escape("<|channel|>final<|message|>"))
_PYTHON_TAG = re.compile(r"i?py(?:thon)?[\d.]*|code|tool_code")
_JSON_CODE = re.compile(r'"(?:code|source|solution|script)"\s*+:\s*+("(?:[^"\\]|\\.)*+")')
# An operator that HTML has escaped, before any string or comment on its line.
_ESCAPED_OPERATOR = re.compile(r"""[^'"#`/]*(?: &[lg]t;=? |-&gt;)""")


@dataclass(eq=False)
class Block:
    """What stands between two fences or tags, be it code or words, and what is said about it."""

    tag: str | None  # None outside any fence, and "" in one that names no language
    lines: list[str]  # in code, a string or a bracket that spans several counts as one
    is_closed: bool = False  # a fence or a tag ends it
    is_last: bool = False  # the reply ends here
    lead: str = ""  # the words before it
    is_retracted: bool = False  # the words after it call it wrong
    info: str = ""  # all that follows the opening fence, in a verbatim block

    @lazy
    def code(self) -> str:
        return "\n".join(self.lines) + "\n"

    @lazy
    def is_aside(self) -> bool:
        """Whether the words around it present it as old, wrong or optional."""
        return self.is_retracted or cues.shows_aside(self.lead)

    @lazy
    def is_correction(self) -> bool:
        return cues.announces_fix(self.lead) and not self.is_aside

    def may_be_in(self, language: Language) -> bool:
        """Says whether its tag names this language, or none."""
        if not self.tag or self.tag in language.tags:
            return True
        return "python" in language.tags and bool(_PYTHON_TAG.fullmatch(self.tag))


def without_thoughts(reply: str) -> str:
    """Returns a reply with plain line endings, and without the thoughts that it begins with."""
    text = reply.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    opening = next(unquoted_matches(_THOUGHT_START, text), None)
    # Thoughts that begin later hide nothing before them. The scanner passes over those.
    if opening is None or not text[: opening.start()].strip():
        _, text = split_thoughts(text)
    channels = list(unquoted_matches(_FINAL_CHANNEL, text))
    return text[channels[-1].end() :] if channels else text


def answer_text(reply: str) -> str:
    """Returns an answer in words: the reply without thoughts, up to the end of the model's turn."""
    return END_OF_TURN.split(without_thoughts(reply), maxsplit=1)[0]


def read_blocks(text: str, language: Language) -> list[Block]:
    """Returns the blocks of a reply that holds code.

    Text outside the fences makes blocks too, so that a missing fence does little harm.
    """
    found = _code_blocks(text, language)
    return _with_context([block for block in found if block.code.strip()])


def verbatim_blocks(text: str) -> list[Block]:
    """Returns the blocks of a reply that holds edits, in which a string may never close."""
    parts = split_at_fences(text, stop=END_OF_TURN)
    blocks = [Block(part.tag, part.lines, part.is_closed, info=part.info) for part in parts]
    # An empty fence stays, since a file may be empty.
    return _with_context([one for one in blocks if one.tag is not None or one.code.strip()])


def _with_context(blocks: list[Block]) -> list[Block]:
    """Tells each block the words before it, and whether those after it take it back."""
    for before, block in pairwise(blocks):
        # One missing fence turns the words between two blocks into a block with no tag.
        if before.tag is None or (before.tag == "" and not before.is_closed):
            block.lead = before.code
        before.is_retracted = block.tag is None and cues.retracts(block.code.strip())
    return blocks


def _code_blocks(text: str, language: Language, *, is_code: bool = False) -> Iterator[Block]:
    """Yields a text's blocks. With `is_code`, it is read as if a tag had opened it."""
    opening = [Marker(language.tags[0], is_fence=False)] if is_code else []
    *earlier, last = split_at_markers([*opening, *scan(text, language)], len(text))
    for part in earlier:
        if part.lines:
            yield from _blocks_of(part, language, is_last=False)
    yield from _blocks_of(last, language, is_last=True)


def _blocks_of(part: Part, language: Language, *, is_last: bool) -> Iterator[Block]:
    """Yields a part as one block, or as several where it holds tool calls."""
    lines = part.lines
    # A fence's language may stand on the line below it.
    if part.tag == "" and lines and lines[0].strip().lower() in language.tags:
        lines = lines[1:]
    start = 0
    for number, line in enumerate(lines):
        if line.startswith(("{", "[{")) and (code := _code_of_tool_call(line)):
            yield Block(part.tag, lines[start:number])
            for block in _code_blocks(code, language, is_code=True):
                yield replace(block, is_closed=True)
            start = number + 1
    rest = lines[start:] if is_last else _unescaped(lines[start:])
    yield Block(part.tag, rest, part.is_closed, is_last)


def _code_of_tool_call(line: str) -> str | None:
    """Returns the code in a tool call that is written out as JSON, or None."""
    argument = _JSON_CODE.search(line)
    try:
        return str(json.loads(argument[1], strict=False)) if argument else None
    except ValueError:
        return None


def _unescaped(lines: list[str]) -> list[str]:
    """Undoes HTML's escapes where they stand for operators, as inside <pre><code>."""
    if any(_ESCAPED_OPERATOR.match(line) for line in lines if "&" in line):
        return [html.unescape(line) for line in lines]
    return lines
