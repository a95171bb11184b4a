"""Reads a definition in the other languages, and fits it to the tests of the prompt's continuation.

Nothing is repaired: code that does not parse goes to the compiler as the model wrote it.
"""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from redraft.errors import InputError
from redraft.extraction.ranking import Grade, best, code_blocks
from redraft.runtimes.languages import LANGUAGES, Grammar
from redraft.runtimes.pieces import Piece, flattened, leaves, one_by_one, parse, parses, split

_FIRST = ("directive", "import")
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


def fitted(reply: str, stub: "Stub", entry_point: str) -> str:
    """The reply's code without its own `main` and tests, or "" where it holds none."""
    if stub.opens(entry_point):
        return stub.fit(reply)
    opening = stub.text.rstrip().rpartition("\n")[2]

    def whole(code: str) -> str:
        """A prompt may open a class, whose members the reply then gives alone."""
        if not opening.endswith("{") or re.search(rf"\b{re.escape(entry_point)}\b.*\s*{{", code):
            return code
        versions = (f"{opening}\n{code}{end}" for end in ("", "}"))
        return next((text for text in versions if parses(text, stub.language)), code)

    return _joined(answer_pieces(reply, stub.language, entry_point, whole=whole)).lstrip("\n")


@dataclass(frozen=True)
class Stub:
    """A prompt's code, which ends with the opening of the function that is asked for."""

    text: str
    language: str
    tests_close: bool = False  # the tests begin with the function's closing brace
    taken: frozenset[str] = frozenset()  # the names that the tests define

    @property
    def entry_point(self) -> str:
        return self._signature[1]

    def opens(self, name: str) -> bool:
        return name in self.functions_in(self.text) and self.entry_point == name

    def fit(self, reply: str) -> str:
        """All that comes before the tests, or "" where the reply holds no code."""
        reply = self._undocumented(reply)
        own = answer_pieces(reply, self.language, self.entry_point, self.taken, self._whole)
        own = [piece for piece in own if piece.kind != "header"]
        if all(piece.kind in _FIRST for piece in own):
            return ""
        wrapper = self._wrapper
        outside, inside = self._unwrapped(own) if wrapper else ([], own)
        if not wrapper:
            inside = list(map(self._private, inside))
        given = self._kept_from_prompt([*outside, *inside])
        first = [p for kind in _FIRST for p in (*given, *outside, *inside) if p.kind == kind]
        top = [piece for piece in self._given if piece.kind == "header"]
        top += {piece.text.strip(): replace(piece, lead="\n") for piece in first}.values()
        top += [piece for piece in outside if piece.kind not in _FIRST]
        if wrapper:
            top.append(Piece("definition", "\n", wrapper.text))
        body = [piece for piece in (*given, *inside) if piece.kind not in _FIRST]
        code = _joined([*top, *body]).strip("\n")
        if self.tests_close:
            return code[:-1].rstrip() if code.endswith("}") else f"{code}\n{self._grammar.filler}"
        ending = f"{self._grammar.wrapper_ending}\n" if wrapper else self._grammar.epilogue
        return f"{code}\n{ending}"

    def functions_in(self, code: str) -> set[str]:
        """A rough reading, which also finds some calls."""
        return set(re.findall(f"^{self._grammar.signature}", code, re.MULTILINE))

    @property
    def _grammar(self) -> Grammar:
        return LANGUAGES[self.language].grammar

    @cached_property
    def _signature(self) -> tuple[int, str]:
        """Where its line starts, and the function's name."""
        found = list(re.finditer(f"^{self._grammar.signature}", self.text, re.MULTILINE))
        if not found:
            raise InputError(f"this prompt opens no function: {self.text[-80:]!r}")
        return found[-1].start(), found[-1][1]

    @cached_property
    def _given(self) -> list[Piece]:
        code = self.text[: self._signature[0]]
        if self._grammar.wrappers != Grammar().wrappers:
            code += self._grammar.wrapper_ending
        pieces = split(code, self.language)
        return one_by_one(
            [piece for piece in pieces if piece.is_sound or piece.members], self.language
        )

    @property
    def _wrapper(self) -> Piece | None:
        return next((p for p in reversed(self._given) if p.kind == "wrapper"), None)

    def _undocumented(self, text: str) -> str:
        """A faithful copy of the prompt's mistakes is no mistake of the model's."""
        found = re.search(self._grammar.documentation, self.text)
        return text.replace(found[0], "") if found else text

    def _kept_from_prompt(self, own: Sequence[Piece]) -> list[Piece]:
        """The reply's version of a helper or an import takes the place of the prompt's."""
        is_named = self.language in ("go", "rust")
        defined = {n for p in own if is_named or p.kind != "import" for n in p.names}
        pieces = [*self._given, *(self._wrapper.members if self._wrapper else ())]
        return [
            piece
            for piece in pieces
            if piece.kind not in ("header", "wrapper") and not piece.defines(self.entry_point)
            if defined.isdisjoint(piece.names) or (piece.kind == "import" and not is_named)
        ]

    def _whole(self, code: str) -> str:
        """A block may be a bare body, or leave open what the prompt opened and the tests close."""
        pieces = flattened(split(code, self.language))
        has_function = any(piece.kind == "function" for piece in pieces)
        returns = any(piece.text.startswith("return") for piece in pieces)
        opens = self.text[self._signature[0] :].partition("\n")[0].strip() in code
        is_body = not opens and not any(piece.defines(self.entry_point) for piece in pieces)
        ends = ["", *self._endings]
        is_fragment = returns or not has_function
        if is_body and (is_fragment or not parses(code, self.language)):
            opening = re.sub(r"=\Z", "= ", self._undocumented(self.text))
            versions = [f"{opening}{code}{end}" for end in ends]
            sound = (text for text in versions if parses(text, self.language))
            return next(sound, versions[1] if is_fragment else code)
        if self.tests_close and not _closes_at_margin(code):
            return next((code + end for end in ends if parses(code + end, self.language)), code)
        return code

    @property
    def _endings(self) -> list[str]:
        last = self._grammar.ending
        with_wrapper = [f"\n{last}\n{self._grammar.wrapper_ending}"] if self._wrapper else []
        return [f"\n{last}", *with_wrapper]

    def _unwrapped(self, pieces: Sequence[Piece]) -> tuple[list[Piece], list[Piece]]:
        """What stands outside the prompt's wrapper, and what goes into it."""
        assert self._wrapper
        wanted = self._wrapper.names[0]
        wrappers = [piece for piece in pieces if piece.kind == "wrapper"]
        holders = [piece for piece in wrappers if piece.defines(self.entry_point)]
        named = [piece for piece in wrappers if wanted in piece.names]
        if not (holder := next(reversed(holders or named), None)):
            return [], list(pieces)
        outside: list[Piece] = []
        inside: list[Piece] = []
        for piece in pieces:
            if piece is holder:
                more, members = self._unwrapped(holder.members)
                outside, inside = outside + more, inside + members
            elif piece.kind in ("function", "variable"):
                inside.append(piece)
            else:
                outside.append(self._private(piece))
        if holder.names[0] == wanted or holder.text.startswith("namespace"):
            return outside, inside
        outside = [piece for piece in outside if wanted not in piece.names]
        old = holder.names[0]
        return self._renamed(outside, old, wanted), self._renamed(inside, old, wanted)

    def _renamed(self, pieces: Sequence[Piece], old: str, new: str) -> list[Piece]:
        renamed = []
        for piece in pieces:
            if old in piece.words and piece.kind != "import":
                text = bytearray(str(piece).encode(errors="replace"))
                for leaf in reversed(list(leaves(parse(str(piece), self.language)))):
                    if text[leaf.byte_range[0] : leaf.end_byte] == old.encode() and (
                        "identifier" in leaf.type or leaf.type == "alias"
                    ):
                        text[leaf.start_byte : leaf.end_byte] = new.encode()
                piece = Piece(piece.kind, "", text.decode(), piece.names)
            renamed.append(piece)
        return renamed

    def _private(self, piece: Piece) -> Piece:
        return replace(piece, text=re.sub(f"^(?:{self._grammar.exported})", "", piece.text))


def _joined(pieces: Sequence[Piece]) -> str:
    """Each begins a line, so that feedback can quote it."""
    texts = map(str, pieces)
    return "".join(text if text.startswith("\n") else f"\n{text}" for text in texts)


def _closes_at_margin(code: str) -> bool:
    """Then the model holds its code to be whole, and a brace that it lacks is a mistake."""
    lines = [line for line in code.split("\n") if line.strip()]
    first, last = (len(line) - len(line.lstrip()) for line in (lines[0], lines[-1]))
    return last <= first and lines[-1].rstrip().endswith("}")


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
