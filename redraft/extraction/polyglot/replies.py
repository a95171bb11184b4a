"""Finds the code of a reply's final answer, which may be spread over several blocks."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice

from redraft.extraction.fences import Fenced, answer_text, fenced_blocks
from redraft.extraction.polyglot.imports import one_by_one
from redraft.extraction.polyglot.pieces import Piece, flattened, parses, split
from redraft.extraction.polyglot.usage import reached, without_idle_imports, without_usage
from redraft.runtimes.languages import LANGUAGES

_PROSE = re.compile(r"^(\*\*)?[A-Z][a-z']*[,!]?( [^\s=]+)*[.:!?](\*\*)?[ \t]*$", re.MULTILINE)
_ONLY_CLOSES = re.compile(r"(?:(?!```).)*(?:[;})]|\bend)\s*```[ \t]*(?:\n|$)", re.DOTALL)
_MOST_BLOCKS = 40
_MOST_CUTS = 10


def answer_pieces(
    reply: str,
    language: str,
    entry_point: str,
    taken: frozenset[str] = frozenset(),
    whole: Callable[[str], str] = str,
) -> list[Piece]:
    """`whole` puts a block that only continues the prompt together with it."""
    blocks = code_blocks(reply, language)
    if not blocks:
        return []
    read = [split(block.code, language) for block in blocks]
    squeezed = ["".join(block.code.split()) for block in blocks]
    signature = re.compile(rf"(?<![\w.]){re.escape(entry_point)}\b[^;\n]*\s*\{{")

    def standing(number: int) -> tuple[bool, ...]:
        block, pieces = blocks[number], read[number]
        is_sound = all(piece.is_sound for piece in pieces)
        defines = _defines(pieces, entry_point) or (
            not is_sound and bool(signature.search(block.code))
        )
        # An explanation often quotes a few lines of what it explains.
        is_quote = any(squeezed[number] in earlier for earlier in squeezed[:number])
        only_calls = not defines and any(entry_point in piece.words for piece in pieces)
        return defines, not is_quote, not block.is_aside, not only_calls, bool(block.tag)

    chosen = max(reversed(range(len(blocks))), key=standing)
    pieces = one_by_one(split(whole(blocks[chosen].code), language), language)
    others = [
        one_by_one(read[number], language)
        for number in reversed(range(len(blocks)))
        if number != chosen and not blocks[number].is_aside
    ]
    pieces = _with_borrowed(pieces, others, entry_point)
    kept = without_usage(pieces, entry_point, taken)
    return without_idle_imports(kept, pieces) if language == "go" else kept


def code_blocks(reply: str, language: str) -> list[Fenced]:
    text, tags = answer_text(reply), LANGUAGES[language].tags
    if text.count("```") % 2 and _ONLY_CLOSES.match(text):  # it went on from the prompt's fence
        text = f"```\n{text}"
    fenced = fenced_blocks(text)
    if blocks := [block for block in fenced if block.code.strip()]:
        return ([block for block in blocks if block.tag in ("", *tags)] or blocks)[-_MOST_BLOCKS:]
    code = "" if fenced else _without_prose(text, language)
    return [Fenced("", code, False)] if re.search(r"[(){}=;$]|\breturn\b", code) else []


def _without_prose(text: str, language: str) -> str:
    lines = text.split("\n")
    start = next((n for n, line in enumerate(lines) if line.strip() and not _PROSE.match(line)), -1)
    code = "\n".join(lines[start:]) if start >= 0 else ""
    cuts = (code[: found.start()] for found in islice(_PROSE.finditer(code), _MOST_CUTS))
    # Prose inside a comment or a string leaves code before it that does not parse.
    return next((cut for cut in cuts if parses(cut, language)), code)


def _defines(pieces: Sequence[Piece], name: str) -> bool:
    return any(piece.defines(name) for piece in pieces)


def _with_borrowed(pieces: list[Piece], others: list[list[Piece]], entry_point: str) -> list[Piece]:
    """Adds the imports and helpers that the answer uses and that only another block has."""
    defined = {name for piece in flattened(pieces) for name in piece.names}
    used = {word for piece in pieces for word in piece.words}
    offered: list[Piece] = []
    for block in others:
        # What stands beside another version of the answer, or beside a call, may be an example's.
        is_helper_block = not any(entry_point in piece.words for piece in block)
        own = [
            piece
            for piece in _unwrapped(block, entry_point)
            if piece.is_sound and defined.isdisjoint(piece.names) and piece.kind != "statement"
            if piece.kind == "function"
            or (piece.kind == "import" and not used.isdisjoint(piece.names))
            or (is_helper_block and _may_be_global(piece, block))
        ]
        defined.update(name for piece in own if piece.kind != "import" for name in piece.names)
        offered = own + offered
    needed = reached([*pieces, *offered], [entry_point])
    borrowed = [
        replace(piece, lead="\n", closing=piece.closing + "\n")
        for piece in offered
        if piece.kind == "import" or not needed.isdisjoint(piece.names)
    ]
    first = next(
        (n for n, p in enumerate(pieces) if p.kind not in ("header", "directive", "import")), 0
    )
    return [*pieces[:first], *borrowed, *pieces[first:]]


def _may_be_global(piece: Piece, block: Sequence[Piece]) -> bool:
    """A variable in a block with no function is a quoted line, more likely than a constant."""
    if piece.kind == "variable":
        return any(other.kind == "function" for other in block)
    return piece.kind in ("import", "definition", "wrapper")


def _unwrapped(block: Sequence[Piece], entry_point: str) -> list[Piece]:
    return [
        one
        for piece in block
        for one in (
            _unwrapped(piece.members, entry_point) if piece.defines(entry_point) else [piece]
        )
    ]
