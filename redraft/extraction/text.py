"""Reads answers that are scored as text: one line, a docstring's summary, or a missing line."""

import re
from itertools import accumulate

from redraft.extraction.blocks import answer_text, read_blocks
from redraft.fences import without_fenced_parts
from redraft.runtimes.languages import Language

DOCSTRING = re.compile(r"""(?:'{3}|"{3}|/\*\*)(.*?)(?:'{3}|"{3}|\*/|\Z)""", re.DOTALL)
_SET_UP = re.compile(r"import |from \S+ import |# |// ")
_STRING = re.compile(r"\"[^\"]*\"|'[^']*'")


def single_line(
    reply: str, language: Language, labels: tuple[str, ...] = (), *, is_code: bool = False
) -> str:
    """The one line that was asked for, without the words and marks around it."""
    text = answer_text(reply)
    blocks = _fenced(text, language)
    lines = _lines(blocks[0] if blocks else text)
    for label in labels:
        if labelled := [line for line in lines if line.startswith(f"{label}:")]:
            rest = lines[lines.index(labelled[-1]) :]
            lines = list(filter(None, [rest[0].removeprefix(f"{label}:").strip(), *rest[1:]]))
    if not blocks and lines[1:] and re.match(r"[A-Z].* .*:$", lines[0]):  # it only introduces
        del lines[0]
    line = _first_statement(lines) if is_code else "".join(lines[:1])
    return line[1:-1] if re.fullmatch(r"`[^`]+`", line) else line


def summary_line(reply: str, language: Language, code: str) -> str:
    """The first line of the documentation that a reply gives for that code."""
    text = answer_text(reply)
    if docstring := DOCSTRING.search(text):
        text = docstring[1]
    line = single_line(text, language)
    if line == code.strip().partition("\n")[0].strip():  # it gave the code again
        line = single_line(without_fenced_parts(text), language)
    return re.sub(r'^"([^"]*)"$', r"\1", line.lstrip("*#/ "))


def missing_line(reply: str, language: Language, prefix: str, suffix: str) -> str:
    """Asked for one line, a model often gives all of the code, with the gap filled."""
    lines = _lines("".join(_fenced(answer_text(reply), language)[-1:]))
    if len(lines) < 2:
        return single_line(reply, language)
    before, after = _lines(prefix), _lines(suffix)
    start = next((n for n in range(len(lines) - 1, 0, -1) if before[-n:] == lines[:n]), 0)
    rest = lines[start:]
    end = next((n for n in range(1, len(rest)) if after[: len(rest) - n] == rest[n:]), None)
    return "\n".join(rest[:end])


def _fenced(text: str, language: Language) -> list[str]:
    """Without a fence, a tag such as <code> is part of the text."""
    blocks = read_blocks(text, language) if "```" in text else []
    return [block.code for block in blocks if block.tag is not None]


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.split("\n") if line.strip()]


def _first_statement(lines: list[str]) -> str:
    """After any imports and comments, and joined for as long as a bracket is open."""
    lines = [line for line in lines if not _SET_UP.match(line) or ";" in line[:-1]] or lines
    bare = (_STRING.sub("", line) for line in lines)
    depths = accumulate(sum(map(one.count, "([{")) - sum(map(one.count, ")]}")) for one in bare)
    last = next((n for n, depth in enumerate(depths) if depth <= 0), 0)
    return " ".join(lines[: last + 1])
