"""Cuts one definition out of a module, and puts an answer in its place."""

import ast
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from redraft.python_source import parse
from redraft.taskfiles.python_code import Definition, definitions, hollow_out
from redraft.taskfiles.values import with_unix_newlines

Lines = list[tuple[int, str]]  # each with its number in the answer, or 0


@dataclass(frozen=True)
class Slot:
    """A module with a gap. It is `head`, `above`, `inside`, the definition, and `below`."""

    name: str
    owner: str  # the class of a method
    members: frozenset[str]  # the owner's other methods
    known: frozenset[str]  # the module's statements above the slot, whole and without bodies
    head: tuple[str, ...]  # the docstring, which must stay above `from __future__`
    above: tuple[str, ...]
    inside: tuple[str, ...]  # the owner, up to the method
    decorators: tuple[str, ...]
    below: tuple[str, ...]
    margin: str

    def fill(self, code: str) -> Lines:
        """Returns the module with the answer in it.

        The answer's imports and helpers go above its definition, or above the owner.
        """
        code = with_unix_newlines(code)
        numbered = list(enumerate(code.split("\n"), 1))
        tree = parse(code)
        if tree is None:
            return numbered  # importing it gives the answer's own syntax error

        futures = [node for node in tree.body if _is_future_import(node)]
        owners = _classes(tree, self.owner)
        methods = self._new_methods(tree, owners)
        placed = _line_numbers([*futures, *owners, *methods]) | self._repeated_lines(tree)
        top_level = [(number, line) for number, line in numbered if number not in placed]
        in_owner: Lines = []
        for method in methods:
            lines = _shifted(code, tree, method.col_offset, self.margin)
            in_owner += [(number, lines[number - 1]) for number in _span(method)]

        if self.owner:
            in_owner = self._decorated(in_owner, methods)
        else:
            top_level = self._decorated(top_level, definitions(tree))
        return [
            *_given(self.head),
            *(numbered[number - 1] for node in futures for number in _span(node)),
            *_given(self.above),
            *top_level,
            *_given(self.inside),
            *in_owner,
            *_given(self.below),
        ]

    def _new_methods(self, tree: ast.Module, owners: list[ast.ClassDef]) -> list[Definition]:
        """Returns what the answer adds to the owner, whether it repeats that class or not."""
        if not self.owner:
            return []
        members = [member for owner in owners for member in definitions(owner)]
        new = [member for member in members if member.name not in self.members]
        return new + definitions(tree, self.name)

    def _repeated_lines(self, tree: ast.Module) -> set[int]:
        """The numbers of the lines that only repeat what the module already has.

        Run twice, a class or a sentinel would no longer be the one that the module uses.
        """
        repeated = [node for node in tree.body if _normalized(node) in self.known]
        new = [node for node in tree.body if node not in repeated]
        return _line_numbers(repeated) - _line_numbers(new)  # a line may hold two statements

    def _decorated(self, lines: Lines, defined: list[Definition]) -> Lines:
        """An answer that leaves the decorators out means the ones that it was shown."""
        found = [node for node in defined if node.name == self.name]
        if not found or found[-1].decorator_list:
            return lines
        start = [number for number, _ in lines].index(found[-1].lineno)
        return [*lines[:start], *_given(self.decorators), *lines[start:]]


class Cut(NamedTuple):
    """A slot, and the definition that was there."""

    slot: Slot
    node: Definition
    original: str  # with no margin


def cut_out(source: str, qualified_name: str) -> Cut:
    """Cuts out `function`, `Class` or `Class.method`. Raises ValueError with the reason."""
    tree = parse(source)
    if tree is None:
        raise ValueError("is not valid Python")
    owner_name, _, name = qualified_name.rpartition(".")
    owner = next(reversed(_classes(tree, owner_name)), None)
    found = definitions(owner if owner_name else tree, name)
    found = [node for node in found if not _is_overload(node)]
    if len(found) != 1 or not name:
        where = f"in the class {owner_name}" if owner_name else "at its top level"
        raise ValueError(f"defines {name} {len(found)} times {where}, and should do so once")

    [node] = found
    lines = source.split("\n")
    start = _span(node).start - 1
    end = _end_with_comments(node, lines)
    top = _span(owner).start - 1 if owner else start
    head = _span(tree.body[0]).stop - 1 if ast.get_docstring(tree) is not None else 0
    slot = Slot(
        name=name,
        owner=owner_name,
        members=frozenset(member.name for member in definitions(owner)) - {name},
        known=_known_statements([one for one in tree.body if one.lineno <= top], name),
        head=tuple(lines[:head]),
        above=tuple(lines[head:top]),
        inside=tuple(lines[top:start]),
        decorators=tuple(lines[start : node.lineno - 1]),
        below=tuple(lines[end:]),
        margin=lines[node.lineno - 1][: node.col_offset],
    )
    original = _shifted(source, tree, node.col_offset, "")[start:end]
    return Cut(slot, node, "\n".join(original) + "\n")


def _known_statements(statements: list[ast.stmt], replaced: str) -> frozenset[str]:
    """Returns the forms in which an answer may repeat them. Their functions are hollowed out."""
    known = set()
    for node in statements:
        is_other_definition = isinstance(node, Definition) and node.name != replaced
        if is_other_definition or isinstance(node, ast.Assign | ast.AnnAssign):
            known.add(ast.unparse(node).strip())
            known.add(hollow_out(node).strip())
    return frozenset(known)


def _end_with_comments(node: Definition, lines: list[str]) -> int:
    """Returns a definition's last line. Comments after its last statement may give it away."""
    inner_comment = re.compile(rf"\s{{{node.col_offset + 1},}}#")
    end = _span(node).stop - 1
    for number, line in enumerate(lines[end:], end + 1):
        if inner_comment.match(line):
            end = number
        elif line.strip():
            break
    return end


def _shifted(source: str, tree: ast.AST, old_margin: int, new_margin: str) -> list[str]:
    """Returns the lines with another margin. Those inside a string are part of its value."""
    in_strings = {
        number
        for node in ast.walk(tree)
        if isinstance(node, ast.Constant | ast.JoinedStr)
        for number in range(node.lineno + 1, (node.end_lineno or 0) + 1)
    }
    lines = []
    for number, line in enumerate(source.split("\n"), 1):
        if line.strip() and number not in in_strings:
            line = new_margin + line[:old_margin].lstrip() + line[old_margin:]
        lines.append(line)
    return lines


def _classes(tree: ast.Module, name: str) -> list[ast.ClassDef]:
    return [node for node in tree.body if isinstance(node, ast.ClassDef) and node.name == name]


def _is_overload(node: Definition) -> bool:
    return any(ast.unparse(decorator).endswith("overload") for decorator in node.decorator_list)


def _is_future_import(node: ast.stmt) -> bool:
    return isinstance(node, ast.ImportFrom) and node.module == "__future__"


def _given(lines: tuple[str, ...]) -> Lines:
    return [(0, line) for line in lines]


def _normalized(node: ast.stmt) -> str:
    try:
        return ast.unparse(node).strip()
    except (RecursionError, ValueError):
        return ""


def _span(node: ast.stmt) -> range:
    """Returns the numbers of a statement's lines, with those of its decorators."""
    decorators = node.decorator_list if isinstance(node, Definition) else []
    first = decorators[0].lineno if decorators else node.lineno
    return range(first, (node.end_lineno or node.lineno) + 1)


def _line_numbers(statements: Iterable[ast.stmt]) -> set[int]:
    return {number for node in statements for number in _span(node)}
