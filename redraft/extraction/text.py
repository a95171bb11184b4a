"""Reads answers that are scored as text: one line, a docstring's summary, or a missing line."""

import re

from redraft.extraction.blocks import answer_text, read_blocks
from redraft.fences import FENCE, without_fenced_parts
from redraft.runtimes.languages import Language

DOCSTRING = re.compile(r"""(?:'{3}|"{3}|/\*\*)(.*?)(?:'{3}|"{3}|\*/|\Z)""", re.DOTALL)
_INTRODUCTION = re.compile(r"[A-Z].* .*:$")
_IMPORT_OR_COMMENT = re.compile(r"import |from \S+ import |# |// ")
_STRING = re.compile(r"\"[^\"]*\"|'[^']*'")


def single_line(
    reply: str, language: Language, labels: tuple[str, ...] = (), *, is_code: bool = False
) -> str:
    """Returns the one line that was asked for, without the words and marks around it."""
    text = answer_text(reply)
    blocks = _fenced(text, language)
    lines = _lines(blocks[0] if blocks else text)
    for label in labels:
        lines = _after_label(lines, f"{label}:")
    if not lines:
        return ""
    if not blocks and len(lines) > 1 and _INTRODUCTION.match(lines[0]):
        lines = lines[1:]
    line = _first_statement(lines) if is_code else lines[0]
    return line.strip("`") if re.fullmatch(r"`[^`]+`", line) else line


def summary_line(reply: str, language: Language, code: str) -> str:
    """Returns the first line of the documentation that a reply gives for that code."""
    text = answer_text(reply)
    if docstring := DOCSTRING.search(text):
        text = docstring[1]
    line = single_line(text, language)
    header, _, _ = code.strip().partition("\n")
    if line == header.strip():  # it gave the code again
        line = single_line(without_fenced_parts(text), language)
    line = line.lstrip("*#/ ")
    return line.strip('"') if re.fullmatch(r'"[^"]*"', line) else line


def missing_line(reply: str, language: Language, prefix: str, suffix: str) -> str:
    """Returns what stands between two texts. A model often gives all three."""
    blocks = _fenced(answer_text(reply), language)
    lines = _lines(blocks[-1]) if blocks else []
    if len(lines) < 2:
        return single_line(reply, language)
    before, after = _lines(prefix), _lines(suffix)
    # Each drops the longest copy that leaves a line.
    for count in range(len(lines) - 1, 0, -1):
        if lines[:count] == before[-count:]:
            lines = lines[count:]
            break
    for count in range(len(lines) - 1, 0, -1):
        if lines[-count:] == after[:count]:
            lines = lines[:-count]
            break
    return "\n".join(lines)


def _fenced(text: str, language: Language) -> list[str]:
    """Returns the code of each block. Without a fence, a tag such as <code> is part of the text."""
    if not FENCE.search(text):
        return []
    return [block.code for block in read_blocks(text, language) if block.tag is not None]


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.split("\n") if line.strip()]


def _after_label(lines: list[str], label: str) -> list[str]:
    """Returns what follows the last line that begins with the label, or all if none does."""
    labelled = [line for line in lines if line.startswith(label)]
    if not labelled:
        return lines
    first, *rest = lines[lines.index(labelled[-1]) :]
    first = first.removeprefix(label).strip()
    return [first, *rest] if first else rest


def _first_statement(lines: list[str]) -> str:
    """Returns the line after any imports and comments, joined to those that its brackets span."""
    code = [line for line in lines if not _IMPORT_OR_COMMENT.match(line) or ";" in line[:-1]]
    code = code or lines
    depth = 0
    for count, line in enumerate(code, start=1):
        bare = _STRING.sub("", line)
        depth += sum(map(bare.count, "([{")) - sum(map(bare.count, ")]}"))
        if depth <= 0:
            return " ".join(code[:count])
    return code[0]
