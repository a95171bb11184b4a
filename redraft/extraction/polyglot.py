"""Fits a definition in another language than Python to tests that continue the prompt.

Nothing is repaired: code that does not parse goes to the compiler as the model wrote it.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from redraft.errors import InputError
from redraft.lazy import lazy
from redraft.runtimes.languages import LANGUAGES, Grammar
from redraft.runtimes.top_level import Item, flattened, leaves, one_by_one, parse, parses, split

_LEADING = ("directive", "import")  # what must come before the rest, in this order


def fitted(reply: str, stub: "Stub", entry_point: str) -> str:
    """Returns the reply's code without its own `main` and tests, or "" where it holds none."""
    from redraft.extraction.polyglot_answers import answer_items

    if stub.opens(entry_point):
        return stub.fit(reply)
    _, _, opening = stub.text.rstrip().rpartition("\n")

    def completed(code: str) -> str:
        """Puts members that a reply gives alone into the class that the prompt has opened."""
        if not opening.endswith("{") or re.search(rf"\b{re.escape(entry_point)}\b.*\s*{{", code):
            return code
        versions = [f"{opening}\n{code}", f"{opening}\n{code}}}"]
        return _first_that_parses(versions, stub.language) or code

    return _joined(answer_items(reply, stub.language, entry_point, completed)).lstrip("\n")


class _Signature(NamedTuple):
    start: int  # of its line
    name: str


class _Layout(NamedTuple):
    """What stands outside the prompt's wrapper, which is a class or a module, and what inside."""

    outside: list[Item]
    inside: list[Item]


@dataclass(frozen=True)
class Stub:
    """A prompt's code, which ends with the opening of the function that is asked for."""

    text: str
    language: str
    tests_close: bool = False  # the tests begin with the function's closing brace
    taken: frozenset[str] = frozenset()  # the names that the tests define

    @property
    def entry_point(self) -> str:
        return self._signature.name

    def opens(self, name: str) -> bool:
        """Says whether the function that the prompt ends by opening has this name."""
        return name in self.functions_in(self.text) and self.entry_point == name

    def functions_in(self, code: str) -> set[str]:
        """Returns the names of the code's functions, roughly: some calls are among them."""
        return set(re.findall(f"^{self._grammar.signature}", code, re.MULTILINE))

    def fit(self, reply: str) -> str:
        """Returns all that comes before the tests, or "" where the reply holds no code."""
        from redraft.extraction.polyglot_answers import answer_items

        reply = self._undocumented(reply)
        own = answer_items(reply, self.language, self.entry_point, self._completed, self.taken)
        own = [item for item in own if item.kind != "header"]
        if all(item.kind in _LEADING for item in own):
            return ""
        code = _joined(self._with_prompt(own)).strip("\n")
        if self.tests_close and code.endswith("}"):
            return code.removesuffix("}").rstrip()
        if self.tests_close:
            return f"{code}\n{self._grammar.filler}"
        if self._wrapper:
            return f"{code}\n{self._grammar.wrapper_ending}\n"
        return f"{code}\n{self._grammar.epilogue}"

    @property
    def _grammar(self) -> Grammar:
        return LANGUAGES[self.language].grammar

    @lazy
    def _signature(self) -> _Signature:
        found = list(re.finditer(f"^{self._grammar.signature}", self.text, re.MULTILINE))
        if not found:
            raise InputError(f"this prompt opens no function: {self.text[-80:]!r}")
        return _Signature(found[-1].start(), found[-1][1])

    @lazy
    def _given(self) -> list[Item]:
        """What the prompt holds above the function."""
        code = self.text[: self._signature.start]
        has_wrappers = self._grammar.wrappers != Grammar().wrappers
        if has_wrappers:
            code += self._grammar.wrapper_ending
        items = [item for item in split(code, self.language) if item.is_sound or item.members]
        return one_by_one(items, self.language)

    @property
    def _wrapper(self) -> Item | None:
        return next((item for item in reversed(self._given) if item.kind == "wrapper"), None)

    def _undocumented(self, text: str) -> str:
        """Drops a copy of the prompt's documentation, whose mistakes are not the model's."""
        documentation = re.search(self._grammar.documentation, self.text)
        return text.replace(documentation[0], "") if documentation else text

    def _with_prompt(self, own: list[Item]) -> list[Item]:
        """Puts the reply's items and the prompt's in the order that the language needs."""
        wrapper = self._wrapper
        if wrapper:
            outside, inside = self._laid_out(own, wrapper.names[0])
        else:
            outside = []
            inside = [self._private(item) for item in own]
        given = self._kept_from_prompt([*outside, *inside])
        leading = {
            item.text.strip(): replace(item, lead="\n")
            for kind in _LEADING
            for item in (*given, *outside, *inside)
            if item.kind == kind
        }
        items = [item for item in self._given if item.kind == "header"]
        items += leading.values()
        items += [item for item in outside if item.kind not in _LEADING]
        if wrapper:
            items.append(Item("definition", "\n", wrapper.text))
        return items + [item for item in (*given, *inside) if item.kind not in _LEADING]

    def _kept_from_prompt(self, own: Sequence[Item]) -> list[Item]:
        """Returns the prompt's helpers and imports, except those that the reply gives again."""

        def can_clash(item: Item) -> bool:
            return item.kind != "import" or self.language in ("go", "rust")

        defined = {name for item in own if can_clash(item) for name in item.names}
        members = self._wrapper.members if self._wrapper else ()
        kept = []
        for item in (*self._given, *members):
            if item.kind in ("header", "wrapper") or item.defines(self.entry_point):
                continue
            if not can_clash(item) or defined.isdisjoint(item.names):
                kept.append(item)
        return kept

    def _completed(self, code: str) -> str:
        """Puts a bare body under the prompt, and closes what a block leaves for the tests to."""
        endings = ["", f"\n{self._grammar.ending}"]
        if self._wrapper:
            endings.append(f"\n{self._grammar.ending}\n{self._grammar.wrapper_ending}")
        items = flattened(split(code, self.language))
        signature, _, _ = self.text[self._signature.start :].partition("\n")
        is_defined = any(item.defines(self.entry_point) for item in items)
        is_body = not is_defined and signature.strip() not in code
        has_function = any(item.kind == "function" for item in items)
        is_fragment = not has_function or any(item.text.startswith("return") for item in items)
        if is_body and (is_fragment or not parses(code, self.language)):
            opening = re.sub(r"=\Z", "= ", self._undocumented(self.text))
            versions = [opening + code + ending for ending in endings]
            if_broken = versions[1] if is_fragment else code
            return _first_that_parses(versions, self.language) or if_broken
        if self.tests_close and not _closes_at_margin(code):
            return _first_that_parses([code + ending for ending in endings], self.language) or code
        return code

    def _laid_out(self, items: Sequence[Item], wrapper_name: str) -> _Layout:
        """Takes the answer out of the reply's own wrapper, so that it can go into the prompt's."""
        wrappers = [item for item in items if item.kind == "wrapper"]
        holders = [item for item in wrappers if item.defines(self.entry_point)]
        holders = holders or [item for item in wrappers if wrapper_name in item.names]
        if not holders:
            return _Layout([], list(items))
        holder = holders[-1]
        outside: list[Item] = []
        inside: list[Item] = []
        for item in items:
            if item is holder:
                members = self._laid_out(holder.members, wrapper_name)
                outside += members.outside
                inside += members.inside
            elif item.kind in ("function", "variable"):
                inside.append(item)
            else:
                outside.append(self._private(item))
        own_name = holder.names[0]
        if own_name == wrapper_name or holder.text.startswith("namespace"):
            return _Layout(outside, inside)
        outside = [item for item in outside if wrapper_name not in item.names]
        return _Layout(
            [self._renamed(item, own_name, wrapper_name) for item in outside],
            [self._renamed(item, own_name, wrapper_name) for item in inside],
        )

    def _renamed(self, item: Item, old: str, new: str) -> Item:
        if old not in item.words or item.kind == "import":
            return item
        text = bytearray(str(item).encode(errors="replace"))
        # From the end, so that the earlier offsets still hold.
        for leaf in reversed(list(leaves(parse(str(item), self.language)))):
            span = slice(leaf.start_byte, leaf.end_byte)
            is_name = "identifier" in leaf.type or leaf.type == "alias"
            if is_name and text[span] == old.encode():
                text[span] = new.encode()
        return Item(item.kind, "", text.decode(), item.names)

    def _private(self, item: Item) -> Item:
        """Drops a word such as `export`, which only a file of its own may have."""
        return replace(item, text=re.sub(f"^(?:{self._grammar.exported})", "", item.text))


def _first_that_parses(versions: Sequence[str], language: str) -> str | None:
    return next((version for version in versions if parses(version, language)), None)


def _joined(items: Sequence[Item]) -> str:
    """Joins items so that each begins a line, which feedback can then quote."""
    texts = map(str, items)
    return "".join(text if text.startswith("\n") else f"\n{text}" for text in texts)


def _closes_at_margin(code: str) -> bool:
    """Says whether the model holds its code to be whole, so that a missing brace is a mistake."""
    lines = [line for line in code.split("\n") if line.strip()]
    first_depth, last_depth = (len(line) - len(line.lstrip()) for line in (lines[0], lines[-1]))
    return last_depth <= first_depth and lines[-1].rstrip().endswith("}")
