"""Fits a chat reply to a test program that was written for the prompt's continuation.

Nothing is repaired: code that does not parse goes to the compiler as the model wrote it.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from redraft.errors import InputError
from redraft.extraction.polyglot.selection import answer_pieces
from redraft.runtimes.grammars import Grammar
from redraft.runtimes.languages import LANGUAGES
from redraft.runtimes.pieces import Piece, flattened, leaves, one_by_one, parse, parses, split

_FIRST = ("directive", "import")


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
