"""Chooses what a reply in another language than Python defines, without the model's own tests."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from redraft.extraction.ranking import Grade, best, code_blocks
from redraft.runtimes.languages import LANGUAGES
from redraft.runtimes.pieces import Piece, flattened, one_by_one, split

_MAIN = frozenset(["main", "Main"])
_TEST = re.compile(
    r"Main|candidate|[tT]ests?([-_A-Z\d].*)?|.*([-_]t|T)ests?|run[-_]?[tT]est.*|prop_.*|spec"
)
_READS_INPUT = frozenset(["readline", "readLine", "readLines", "gets", "STDIN", "stdin"])
# What a demonstration does, and setting up a table does not.
_DEMONSTRATES = frozenset([
    "print", "println", "printf", "print_r", "var_dump", "echo", "puts", "pp", "say", "cat",
    "display", "displayln", "console", "Console", "System", "IO", "print_endline", "Printf",
    "read", "exit", "quit", "run-tests", "done_testing", "-main",
])  # fmt: skip
_USAGE_PASSES = 3  # a test may come before what it is built on


def answer_pieces(
    reply: str,
    language: str,
    entry_point: str,
    completed: Callable[[str], str],
    taken: frozenset[str] = frozenset(),
) -> list[Piece]:
    """Returns the final answer, and what it needs from the reply's other blocks.

    `completed` puts a block that only continues the prompt together with it. `taken` are the names
    that the real tests define.
    """
    blocks = code_blocks(reply, LANGUAGES[language])
    if not blocks:
        return []
    contents = [split(block.code, language) for block in blocks]
    grades = [
        _grade(block.code, pieces, entry_point)
        for block, pieces in zip(blocks, contents, strict=True)
    ]
    chosen = best(blocks, grades, LANGUAGES[language])
    pieces = one_by_one(split(completed(blocks[chosen].code), language), language)
    others = [
        one_by_one(contents[number], language)
        for number in reversed(range(len(blocks)))
        if number != chosen and not blocks[number].is_aside
    ]
    pieces = _with_borrowed(pieces, others, entry_point)
    kept = _UsageFilter(pieces, entry_point, taken).without_usage()
    return _without_idle_imports(kept, pieces) if language == "go" else kept


def _grade(code: str, pieces: list[Piece], entry_point: str) -> Grade:
    if any(piece.kind != "import" and entry_point in piece.names for piece in flattened(pieces)):
        return Grade.WHOLE
    is_broken = not all(piece.is_sound for piece in pieces)
    signature = rf"(?<![\w.]){re.escape(entry_point)}\b[^;\n]*\s*\{{"
    if is_broken and re.search(signature, code):
        return Grade.WHOLE
    return Grade.EXAMPLE if any(entry_point in piece.words for piece in pieces) else Grade.PART


def _with_borrowed(pieces: list[Piece], others: list[list[Piece]], entry_point: str) -> list[Piece]:
    """Adds the imports and helpers that the answer uses and that only another block has."""
    defined = {name for piece in flattened(pieces) for name in piece.names}
    used = {word for piece in pieces for word in piece.words}
    offered: list[Piece] = []
    for block in others:
        new = [one for one in _on_offer(block, entry_point, used) if defined.isdisjoint(one.names)]
        defined.update(name for piece in new if piece.kind != "import" for name in piece.names)
        offered = new + offered
    needed = _reached([*pieces, *offered], entry_point)
    borrowed = [
        replace(piece, lead="\n", closing=piece.closing + "\n")
        for piece in offered
        if piece.kind == "import" or not needed.isdisjoint(piece.names)
    ]
    preamble = ("header", "directive", "import")
    first = next((at for at, piece in enumerate(pieces) if piece.kind not in preamble), 0)
    return [*pieces[:first], *borrowed, *pieces[first:]]


def _on_offer(block: Sequence[Piece], entry_point: str, used: set[str]) -> list[Piece]:
    """Returns what another block can lend to an answer that uses these words."""
    # What stands beside another version of the answer, or beside a call, may be an example's.
    holds_only_helpers = not any(entry_point in piece.words for piece in block)
    has_function = any(piece.kind == "function" for piece in block)

    def is_on_offer(piece: Piece) -> bool:
        match piece.kind:
            case "function":
                return True
            case "import":
                return holds_only_helpers or not used.isdisjoint(piece.names)
            case "variable":  # with no function, it is more likely a quoted line than a constant
                return holds_only_helpers and has_function
        return holds_only_helpers and piece.kind in ("definition", "wrapper")

    return [one for one in _unwrapped(block, entry_point) if one.is_sound and is_on_offer(one)]


def _unwrapped(block: Sequence[Piece], entry_point: str) -> list[Piece]:
    """Replaces whatever defines the entry point by its other members."""
    pieces = []
    for piece in block:
        pieces += _unwrapped(piece.members, entry_point) if piece.defines(entry_point) else [piece]
    return pieces


def _reached(pieces: Sequence[Piece], entry_point: str) -> set[str]:
    """Returns the entry point's name, all that its definition mentions, and so on."""
    mentions: dict[str, set[str]] = {}
    for piece in flattened(pieces):
        members = [member for member in piece.members if _MAIN.isdisjoint(member.names)]
        words = [member.words for member in members] if piece.members else [piece.words]
        for name in piece.names:
            mentions.setdefault(name, set()).update(*words)
    found, pending = {entry_point}, [entry_point]
    while pending:
        new = mentions.get(pending.pop(), set()) - found - {"main"}
        found |= new
        pending += new
    return found


class _UsageFilter:
    """Drops the model's own tests, its `main`, and whatever only serves those."""

    def __init__(self, pieces: Sequence[Piece], entry_point: str, taken: Collection[str]) -> None:
        self.pieces = pieces
        self.entry_point = entry_point
        self.taken = taken
        self.needed = _reached(pieces, entry_point)
        functions = [piece for piece in flattened(pieces) if piece.kind == "function"]
        calling = {name for one in functions if entry_point in one.words for name in one.names}
        self.callers = calling - self.needed
        self.dropped: set[int] = set()  # by id, since two pieces may be equal
        self.dropped_names: set[str] = set()

    def without_usage(self) -> list[Piece]:
        for _ in range(_USAGE_PASSES):
            for piece in flattened(self.pieces):
                if id(piece) not in self.dropped and self._is_usage(piece):
                    self.dropped.add(id(piece))
                    if piece.kind != "import":
                        self.dropped_names.update(piece.names)
        return self._kept(self.pieces)

    def _kept(self, pieces: Sequence[Piece]) -> list[Piece]:
        kept = (piece for piece in pieces if id(piece) not in self.dropped)
        return [replace(piece, members=tuple(self._kept(piece.members))) for piece in kept]

    def _is_usage(self, piece: Piece) -> bool:
        if piece.defines(self.entry_point) or piece.kind in ("header", "directive"):
            return False
        if piece.kind == "test" or (piece.kind == "function" and _MAIN.intersection(piece.names)):
            return True
        is_taken = any(name in self.taken for name in piece.names)
        if piece.kind == "import":
            return is_taken
        is_needed = not self.needed.isdisjoint(piece.names)
        if piece.kind in ("statement", "variable"):
            signs = {self.entry_point, *_READS_INPUT}
            if not is_needed:
                signs |= self.dropped_names | self.callers | _DEMONSTRATES
            return piece.is_sound and not piece.words.isdisjoint(signs)
        if is_needed:
            return False
        if is_taken or any(map(_TEST.fullmatch, piece.names)):
            return True
        return piece.kind == "function" and bool(piece.words & (self.dropped_names - self.needed))


def _without_idle_imports(kept: Sequence[Piece], whole: Sequence[Piece]) -> list[Piece]:
    """Drops each import that only dropped code used, which Go would refuse.

    One that nothing used is the model's own mistake, and stays.
    """
    idle = _words_used(whole) - _words_used(kept)
    return [piece for piece in kept if piece.kind != "import" or idle.isdisjoint(piece.names)]


def _words_used(pieces: Sequence[Piece]) -> set[str]:
    return {word for piece in pieces if piece.kind != "import" for word in piece.words}
