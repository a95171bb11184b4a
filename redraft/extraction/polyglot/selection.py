"""Finds a reply's final definition and its helpers, without the reply's own `main` and tests."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from redraft.extraction.blocks import Grade, best, code_blocks
from redraft.runtimes.languages import LANGUAGES
from redraft.runtimes.pieces import Piece, flattened, one_by_one, split

_MAIN = {"main", "Main"}
_TEST = re.compile(
    r"Main|candidate|[tT]ests?([-_A-Z\d].*)?|.*([-_]t|T)ests?|run[-_]?[tT]est.*|prop_.*|spec"
)
_READS_INPUT = ("readline", "readLine", "readLines", "gets", "STDIN", "stdin")
# What a demonstration does, and setting up a table does not.
_DEMONSTRATES = (
    "print println printf print_r var_dump echo puts pp say cat display displayln console Console "
    "System IO print_endline Printf read exit quit run-tests done_testing -main"
)


def answer_pieces(
    reply: str,
    language: str,
    entry_point: str,
    taken: frozenset[str] = frozenset(),
    whole: Callable[[str], str] = str,
) -> list[Piece]:
    """`whole` puts a block that only continues the prompt together with it."""
    blocks = code_blocks(reply, LANGUAGES[language])
    if not blocks:
        return []
    read = [split(block.code, language) for block in blocks]
    signature = re.compile(rf"(?<![\w.]){re.escape(entry_point)}\b[^;\n]*\s*\{{")

    def grade(code: str, pieces: list[Piece]) -> Grade:
        is_broken = not all(piece.is_sound for piece in pieces)
        defined = (p for p in flattened(pieces) if p.kind != "import" and entry_point in p.names)
        if any(defined) or (is_broken and signature.search(code)):
            return Grade.WHOLE
        return Grade.EXAMPLE if any(entry_point in p.words for p in pieces) else Grade.PART

    grades = list(map(grade, (block.code for block in blocks), read))
    chosen = best(blocks, grades, LANGUAGES[language])
    pieces = one_by_one(split(whole(blocks[chosen].code), language), language)
    others = [
        one_by_one(read[number], language)
        for number in reversed(range(len(blocks)))
        if number != chosen and not blocks[number].is_aside
    ]
    pieces = _with_borrowed(pieces, others, entry_point)
    kept = _without_usage(pieces, entry_point, taken)
    return _without_idle_imports(kept, pieces) if language == "go" else kept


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
    needed = _reached([*pieces, *offered], [entry_point])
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


def _reached(pieces: Sequence[Piece], names: Collection[str]) -> set[str]:
    """Those names, and all that their definitions mention."""
    mentions: dict[str, set[str]] = {}
    for piece in flattened(pieces):
        for name in piece.names:
            own = [member for member in piece.members if _MAIN.isdisjoint(member.names)]
            used = [member.words for member in own] if piece.members else [piece.words]
            mentions.setdefault(name, set()).update(*used)
    found, waiting = set(names), list(names)
    while waiting:
        new = mentions.get(waiting.pop(), set()) - found - {"main"}
        found |= new
        waiting += new
    return found


def _without_usage(
    pieces: Sequence[Piece], entry_point: str, taken: Collection[str] = ()
) -> list[Piece]:
    """`taken` are the names that the real tests define."""
    needed, everything = _reached(pieces, [entry_point]), flattened(pieces)
    dropped: set[int] = set()
    gone: set[str] = set()  # the names of what has been dropped
    calling = (p for p in everything if p.kind == "function" and entry_point in p.words)
    callers = {name for piece in calling for name in piece.names} - needed

    def is_usage(piece: Piece) -> bool:
        if piece.defines(entry_point) or piece.kind in ("header", "directive"):
            return False
        if piece.kind == "test" or (piece.kind == "function" and _MAIN & {*piece.names}):
            return True
        if piece.kind == "import":
            return any(name in taken for name in piece.names)
        is_needed = not needed.isdisjoint(piece.names)
        if piece.kind in ("statement", "variable"):
            signs = {entry_point, *_READS_INPUT}
            if not is_needed:
                signs.update(gone, callers, _DEMONSTRATES.split())
            return piece.is_sound and not piece.words.isdisjoint(signs)
        is_test = any(name in taken or _TEST.fullmatch(name) for name in piece.names)
        return not is_needed and (
            is_test or (piece.kind == "function" and not piece.words.isdisjoint(gone - needed))
        )

    for _ in range(3):  # a test may come before what it is built on
        for piece in everything:
            if id(piece) not in dropped and is_usage(piece):
                dropped.add(id(piece))
                gone.update(piece.names if piece.kind != "import" else ())

    def kept(among: Sequence[Piece]) -> list[Piece]:
        return [replace(p, members=tuple(kept(p.members))) for p in among if id(p) not in dropped]

    return kept(pieces)


def _without_idle_imports(kept: Sequence[Piece], whole: Sequence[Piece]) -> list[Piece]:
    """Go refuses an import that only the dropped code used. One that nothing used is left in."""
    now, before = (
        {word for piece in pieces if piece.kind != "import" for word in piece.words}
        for pieces in (kept, whole)
    )
    return [p for p in kept if p.kind != "import" or (before - now).isdisjoint(p.names)]
