"""Finds a reply's blocks of code, fenced or not, and notes how the reply presents each."""

import html
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

from redraft.extraction.cues import announces_fix, labels_example, retracts, shows_aside
from redraft.extraction.lines import Marker, read_lines
from redraft.extraction.python.statements import Statement, read_statements

_PYTHON = re.compile(r"i?py(?:thon)?[\d.]*|code|tool_code|")
_JSON_CODE = re.compile(r'"(?:code|source|solution|script)"\s*+:\s*+("(?:[^"\\]|\\.)*+")')
_INLINE_FUNCTION = re.compile(r"`(def \w++\((?=[^`]*?\breturn\b)[^`]*+)`")


@dataclass(eq=False)
class Block:
    statements: list[Statement]
    """Includes lines of prose."""
    language: str | None
    """None outside any fence, and "" in one that names no language."""

    @property
    def may_be_python(self) -> bool:
        return bool(_PYTHON.fullmatch(self.language or ""))


def read_blocks(text: str) -> list[Block]:
    blocks: list[Block] = []
    lead: list[str] = []
    for language, lines, is_last in _segments(read_lines(text)):
        block = Block(
            list(read_statements(_new_side(lines) if language == "diff" else lines)), language
        )
        if block.statements:
            if language is None and blocks and retracts(block.statements[0].code):
                for statement in blocks[-1].statements:
                    statement.is_aside, statement.is_correction = True, False
            block.statements[-1].is_cut_off = is_last
            blocks.append(block)
            lead = _note_cues(block, lead)
        # A Markdown heading reads as a comment, and belongs to no statement.
        if language is None:
            lead += [line for line in "\n".join(lines).rstrip().split("\n")[-1:] if line[:1] == "#"]
            for code in _INLINE_FUNCTION.findall("\n".join(lines)):
                blocks.append(Block([Statement(code, is_aside=True)], ""))
    return blocks


def _segments(lines: list[str | Marker]) -> Iterator[tuple[str | None, list[str], bool]]:
    """Yields language, lines, and whether the reply ends there.

    Text outside the fences is searched for code too, so a missing fence does little harm.
    """
    language: str | None = None
    segment: list[str] = []
    in_fence = False
    for line in lines:
        if isinstance(line, Marker):
            yield language, _unescaped(segment), False
            in_fence = line.is_fence and (line.language is not None or not in_fence)
            language, segment = line.language or ("" if in_fence else None), []
        elif line.startswith(("{", "[{")) and (code := _tool_call(line)):
            yield language, segment, False
            yield from _segments([Marker("python", is_fence=False), *read_lines(code)])
            segment = []
        elif segment or language != "" or line.strip().lower() not in ("python", "python3", "py"):
            segment.append(line)
    yield language, segment, True


def _new_side(diff: list[str]) -> list[str]:
    lines = "\n".join(diff).split("\n")
    return [line[1:] for line in lines if line[:1] in "+ " and not line.startswith("+++")]


def _tool_call(line: str) -> str | None:
    argument = _JSON_CODE.search(line)
    try:
        return str(json.loads(argument[1], strict=False)) if argument else None
    except ValueError:
        return None


def _unescaped(lines: list[str]) -> list[str]:
    """Undoes HTML's escapes where they stand for operators, as inside <pre><code>."""
    if any(re.match(r"""[^'"#]*(?: &[lg]t;=? |-&gt;)""", line) for line in lines):
        return [html.unescape(line) for line in lines]
    return lines


def _note_cues(block: Block, lead: list[str]) -> list[str]:
    """Marks each statement by the prose and comments before it. Returns the prose left over."""
    introduction = words = ""
    is_aside = is_correction = is_example = False
    for statement in block.statements:
        if statement.is_prose:
            lead.append(statement.code)
            continue
        comment, previous_words = statement.above.strip(), words
        if statement.is_definition:
            comment = statement.code.partition("\n")[0].partition("  #")[2] or comment
        if comment or lead or statement.is_definition:
            is_example = not statement.is_definition and labels_example(comment)
        if lead:
            introduction = words = "\n".join(lead)[-2000:]
            lead = []
        if comment:  # it counts only as a short label: most describe the code below them
            is_label = len(comment) <= 60 and (shows_aside(comment) or announces_fix(comment))
            opens_code = statement.is_definition or statement.is_import
            words = comment if is_label and opens_code else introduction
        if words != previous_words:
            is_aside, is_correction = shows_aside(words), announces_fix(words)
        statement.is_aside = is_aside or is_example or not block.may_be_python
        statement.is_correction = is_correction and not is_aside
    # One missing fence turns the prose between two blocks into an untagged block.
    is_prose = block.language == "" and all(s.is_prose for s in block.statements)
    return lead if block.language is None or is_prose else []
