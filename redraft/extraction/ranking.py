"""Finds the blocks of a reply that may be its answer, and chooses the final one."""

import ast
import re
from collections.abc import Callable, Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

from redraft.extraction import cues
from redraft.extraction.blocks import Block, read_blocks, without_thoughts
from redraft.extraction.scanner import PROSE
from redraft.python_source import parse, statements_of
from redraft.runtimes.languages import Language

MAX_BLOCKS = 40  # that are ranked; a model in a loop writes hundreds

_SENTENCE = re.compile(
    r"[^\x00-\x7f]|#{1,6} [A-Z\d]|-{3,}$|[A-Z][a-z]+[:.!]?$|[A-Z][a-z]+: "
    r"|[a-z']++(?: [a-z']++,?){2,}[.:!]$"
)
_LABEL = re.compile(r"[A-Z][a-z]+(?::[^=]*)?|[^\x00-\x7f][^=(]*")  # "Output: 6" parses
_TABLE_ROW_OR_WORDS = re.compile(r"\|| *\w+ \w+ \w")
_PYTHON_HEADER = re.compile(r"(?:async|def|class|if|elif|else|for|while|try|except|with|match)\b")
_PUNCTUATED_AS_CODE = re.compile(r"[{;(,]\s*$|\{.*\}")
_LIKE_CODE = re.compile(r"[(){}=;$]|\b(?:return|puts|print|echo)\b")
_ELLIPSIS = re.compile(r"^[ \t]*(?://|#|/\*|--)?[ \t]*(?:\.\.\.|\u2026)", re.MULTILINE)


class Grade(IntEnum):
    """How far a block's code is what was asked for."""

    EXAMPLE = 0  # it only uses the answer
    PART = 1
    WHOLE = 2


def final_block(reply: str, language: Language, is_answer: Callable[[str], bool]) -> Block | None:
    """Returns the final answer's block, for an answer that never spans blocks."""
    blocks = code_blocks(reply, language)
    if not blocks:
        return None
    grades = [Grade.WHOLE if is_answer(block.code) else Grade.PART for block in blocks]
    return blocks[best(blocks, grades, language)]


def code_blocks(reply: str, language: Language) -> list[Block]:
    """Returns the blocks that may be the answer, less any words that no fence keeps apart."""
    text = without_thoughts(reply)
    if "python" in language.tags and _is_only_python(text):  # its strings may look like anything
        return [Block(None, [text.strip("\n")])]
    found: list[Block] = []
    for block in read_blocks(text, language):
        found += [block] if block.is_closed else _between_sentences(block, language)
    in_language = [block for block in found if block.may_be_in(language)]
    if any(block.tag is not None for block in in_language):
        return in_language[-MAX_BLOCKS:]
    return found[-MAX_BLOCKS:]  # the model may have named another language


def best(blocks: Sequence[Block], grades: Sequence[Grade], language: Language) -> int:
    """Returns the number of the final answer: the last block of the highest standing."""
    if len(blocks) == 1:
        return 0
    meant = meant_blocks(blocks)

    def standing(number: int) -> tuple[int, ...]:
        block, grade = blocks[number], grades[number]
        return (
            grade is Grade.WHOLE,
            meant[number],
            grade,
            block.may_be_in(language),
            block.tag is not None,
            bool(block.tag),
            number,
        )

    return max(range(len(blocks)), key=standing)


class _Extent(NamedTuple):
    """A block's text without white space, and the count of its lines that are not blank."""

    text: str
    lines: int


def meant_blocks(blocks: Sequence[Block]) -> list[bool]:
    """Says of each block whether it is neither set aside nor a short copy of an earlier one."""
    meant: list[bool] = []
    earlier: list[_Extent] = []
    for block in blocks:
        own = _Extent("".join(block.code.split()), len(re.findall(r"\S.*", block.code)))
        is_quotation = any(_quotes(block, own, whole) for whole in earlier)
        is_shorter = any(len(own.text) < len(whole.text) for whole in earlier)
        is_sketch = is_shorter and _ELLIPSIS.search(block.code)
        is_meant = not (block.is_aside or is_quotation or is_sketch)
        meant.append(is_meant)
        if is_meant:
            earlier.append(own)
    return meant


def _quotes(block: Block, own: _Extent, whole: _Extent) -> bool:
    """Says whether a block is only a stretch of an earlier one."""
    if block.is_correction or own.text not in whole.text or own.text == whole.text:
        return False
    # A version with one line less is no mere stretch.
    return own.lines == 1 or not block.is_closed or own.lines < whole.lines - 1


def _is_only_python(text: str) -> bool:
    statements = statements_of(text)
    # A word on a line of its own parses too.
    has_bare_word = any(
        isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Name)
        for statement in statements
    )
    return bool(statements) and not has_bare_word and bool(_LIKE_CODE.search(text))


def _between_sentences(block: Block, language: Language) -> list[Block]:
    """Splits a block that no fence closes at its sentences, and returns the runs of code."""
    lines = block.lines
    runs: list[Block] = []
    tag, lead, start = block.tag, block.lead, 0
    for first, end in _paragraphs(lines, language):
        words = "\n".join(lines[first:end])
        is_enclosed = first > start and end < len(lines) and lines[first - 1] and lines[end]
        if is_enclosed and not words.endswith(":"):  # as the text of a here-document is
            continue
        if run := _run_of_code(tag, lines[start:first], lead):
            run.is_retracted = cues.retracts(words)
            runs.append(run)
            lead = ""
        tag, lead, start = None, f"{lead}\n{words}", end
    if run := _run_of_code(tag, lines[start:], lead):
        runs.append(run)
    return runs


def _paragraphs(lines: list[str], language: Language) -> Iterator[tuple[int, int]]:
    """Yields the start and end of each run of lines that are sentences."""
    is_sentence = _is_sentence_among_python if "python" in language.tags else _is_sentence
    start = None
    for number, (line, following) in enumerate(zip(lines, [*lines[1:], ""], strict=True)):
        if is_sentence(line, following):
            start = number if start is None else start
        elif start is not None:
            yield start, number
            start = None
    if start is not None:
        yield start, len(lines)


def _run_of_code(tag: str | None, lines: list[str], lead: str) -> Block | None:
    code = "\n".join(lines).strip("\n")
    if code.strip() and (tag or _LIKE_CODE.search(code)):
        return Block(tag, [code], lead=lead)
    return None


def _is_sentence(line: str, following: str) -> bool:
    if line[:1].isspace() or following.startswith("{") or _PUNCTUATED_AS_CODE.search(line):
        return False
    return bool(PROSE.match(line) or _SENTENCE.match(line))


def _is_sentence_among_python(line: str, following: str) -> bool:
    """Tells words from Python. A broken line is code: dropping it might mend a wrong program."""
    opens_block = _PYTHON_HEADER.match(line.lstrip()) and following[:1].isspace()
    if opens_block or line.startswith(("#", "    ")):
        return False
    if _LABEL.fullmatch(line):
        return True
    is_like_words = PROSE.match(line) or _SENTENCE.match(line) or _TABLE_ROW_OR_WORDS.match(line)
    return bool(is_like_words) and parse(line.strip()) is None
