"""Leaves out a reply's own `main`, its tests and its examples of use."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from redraft.extraction.polyglot.pieces import Piece, flattened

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


def reached(pieces: Sequence[Piece], names: Collection[str]) -> set[str]:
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


def without_usage(
    pieces: Sequence[Piece], entry_point: str, taken: Collection[str] = ()
) -> list[Piece]:
    """`taken` are the names that the real tests define."""
    needed, everything = reached(pieces, [entry_point]), flattened(pieces)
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


def without_idle_imports(kept: Sequence[Piece], whole: Sequence[Piece]) -> list[Piece]:
    """Go refuses an import that only the dropped code used. One that nothing used is left in."""
    now, before = (
        {word for piece in pieces if piece.kind != "import" for word in piece.words}
        for pieces in (kept, whole)
    )
    return [p for p in kept if p.kind != "import" or (before - now).isdisjoint(p.names)]
