"""A reply's fenced blocks, for answers that are not one Python function."""

import re
from collections.abc import Callable
from itertools import accumulate
from typing import NamedTuple

from markdown_it import MarkdownIt

from redraft.extraction.cues import retracts, shows_aside
from redraft.extraction.lines import END_OF_TURN
from redraft.extraction.python.answer import without_thoughts
from redraft.runtimes.languages import Language

_MARKDOWN = MarkdownIt("zero").enable("fence")
# Markdown wants a fence on a line of its own, at the margin. Models are less careful.
_OPENS_LATE = re.compile(r"^([^`\n]*[^`\s][ \t]*|[ \t]+)(```+[\w+#-]+)[ \t]*$", re.MULTILINE)
_CLOSES_LATE = re.compile(r"^([^`\n]*[^`\s]|)[ \t]*(```+)[ \t]*$", re.MULTILINE)
_ON_ONE_LINE = re.compile(r"^```(?:[a-z]+ )?([^`\n]+)```$", re.MULTILINE)
_SET_UP = re.compile(r"import |from \S+ import |# |// ")
_STRING = re.compile(r"\"[^\"]*\"|'[^']*'")
_MOST_QUOTED = 8  # blocks that a later one is compared with; a model in a loop writes hundreds


class Fenced(NamedTuple):
    tag: str
    code: str
    is_aside: bool  # the words around it present it as old, wrong or optional


def answer_text(reply: str) -> str:
    """Without thoughts, and without whatever follows the end of the model's turn."""
    return re.split(END_OF_TURN, without_thoughts(reply), maxsplit=1)[0]


def fenced_blocks(text: str) -> list[Fenced]:
    text = _ON_ONE_LINE.sub(r"```\n\1\n```", text)
    text = _CLOSES_LATE.sub(_on_its_own_line, _OPENS_LATE.sub(_on_its_own_line, text))
    lines = text.split("\n")
    fences = [token for token in _MARKDOWN.parse(text) if token.type == "fence" and token.map]
    spans = [[0, 0], *(token.map or [] for token in fences), [len(lines), 0]]
    blocks = []
    for token, before, own, after in zip(fences, spans, spans[1:], spans[2:], strict=False):
        lead, sequel = "\n".join(lines[before[1] : own[0]]), "\n".join(lines[own[1] : after[0]])
        tag = (token.info.split() or [""])[0].lower()
        blocks.append(Fenced(tag, token.content, shows_aside(lead) or retracts(sequel.strip())))
    return blocks


def _on_its_own_line(found: re.Match[str]) -> str:
    return f"{found[1]}\n{found[2]}" if found[1].strip() else found[2]


def final_block(reply: str, language: Language, is_answer: Callable[[str], bool]) -> str | None:
    """The last block that looks like the answer. None if the reply has no fence."""
    blocks = [block for block in fenced_blocks(answer_text(reply)) if block.code.strip()]

    lines = [_lines(block.code) for block in blocks]
    meant = [n for n, block in enumerate(blocks) if not block.is_aside]

    def standing(n: int) -> tuple[int, ...]:
        tag, code, is_aside = blocks[n]
        is_in_language = tag in language.tags
        is_quoted = any(_quotes(lines[n], lines[m]) for m in meant[:_MOST_QUOTED] if m < n)
        is_meant = not (is_aside or is_quoted)
        return is_in_language or not tag, is_answer(code), is_meant, is_in_language, n

    return blocks[max(range(len(blocks)), key=standing)].code if blocks else None


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.split("\n") if line.strip()]


def _quotes(part: list[str], whole: list[str]) -> bool:
    """An explanation repeats a stretch of the answer. A version with a line less is no stretch."""
    is_short = len(part) < len(whole) - 1
    return is_short and "\n".join(["", *part, ""]) in "\n".join(["", *whole, ""])


def single_line(reply: str, labels: tuple[str, ...] = (), *, is_code: bool = False) -> str:
    """The one line that was asked for, without the words and marks around it."""
    text = answer_text(reply)
    blocks = [block.code for block in fenced_blocks(text) if block.code.strip()]
    lines = _lines(blocks[0] if blocks else text)
    for label in labels:
        if labelled := [line for line in lines if line.startswith(f"{label}:")]:
            rest = lines[lines.index(labelled[-1]) :]
            lines = list(filter(None, [rest[0].removeprefix(f"{label}:").strip(), *rest[1:]]))
    if not blocks and lines[1:] and re.match(r"[A-Z].* .*:$", lines[0]):  # it only introduces
        del lines[0]
    line = _first_statement(lines) if is_code else "".join(lines[:1])
    return line[1:-1] if re.fullmatch(r"`[^`]+`", line) else line


def _first_statement(lines: list[str]) -> str:
    """After any imports and comments, and joined for as long as a bracket is open."""
    lines = [line for line in lines if not _SET_UP.match(line) or ";" in line[:-1]] or lines
    bare = (_STRING.sub("", line) for line in lines)
    depths = accumulate(sum(map(one.count, "([{")) - sum(map(one.count, ")]}")) for one in bare)
    last = next((n for n, depth in enumerate(depths) if depth <= 0), 0)
    return " ".join(lines[: last + 1])
