"""A reply's fenced blocks, for answers that are not one Python function."""

import re
from collections.abc import Callable
from typing import NamedTuple

from markdown_it import MarkdownIt

from redraft.benchmarks.extraction.answer import without_thoughts
from redraft.benchmarks.extraction.cues import retracts, shows_aside
from redraft.benchmarks.extraction.lines import END_OF_TURN
from redraft.languages import Language

_MARKDOWN = MarkdownIt("zero").enable("fence")
# Markdown wants a fence on a line of its own, at the margin. Models are less careful.
_OPENS_LATE = re.compile(r"^([^`\n]*[^`\s][ \t]*|[ \t]+)(```+[\w+#-]+)[ \t]*$", re.MULTILINE)
_CLOSES_LATE = re.compile(r"^([^`\n]*[^`\s]|)[ \t]*(```+)[ \t]*$", re.MULTILINE)
_ON_ONE_LINE = re.compile(r"^```(?:[a-z]+ )?([^`\n]+)```$", re.MULTILINE)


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

    def standing(block: Fenced) -> tuple[bool, ...]:
        is_in_language = block.tag in language.tags
        may_be = is_in_language or not block.tag
        return may_be, is_answer(block.code), not block.is_aside, is_in_language

    return max(reversed(blocks), key=standing).code if blocks else None


def single_line(reply: str, labels: tuple[str, ...] = ()) -> str:
    """The one line that was asked for, without the words and marks around it."""
    text = answer_text(reply)
    blocks = [block.code for block in fenced_blocks(text) if block.code.strip()]
    lines = [line.strip() for line in (blocks[0] if blocks else text).split("\n") if line.strip()]
    for label in labels:
        if labelled := [line for line in lines if line.startswith(f"{label}:")]:
            rest = lines[lines.index(labelled[-1]) :]
            lines = list(filter(None, [rest[0].removeprefix(f"{label}:").strip(), *rest[1:]]))
    if not blocks and lines[1:] and re.match(r"[A-Z].* .*:$", lines[0]):  # it only introduces
        del lines[0]
    line = lines[0] if lines else ""
    return line[1:-1] if re.fullmatch(r"`[^`]+`", line) else line
