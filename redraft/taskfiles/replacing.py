"""A problem whose answer replaces a function, a class or a file of a real package."""

import ast
import re
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import decode_source
from pathlib import PurePosixPath
from typing import NamedTuple

from redraft.python_source import is_text, parse
from redraft.suites.pytests import as_module
from redraft.taskfiles.columns import Entry
from redraft.taskfiles.python_code import (
    Definition,
    definitions,
    hollowed,
    shifted,
    whole_reference,
)
from redraft.taskfiles.support import inside, package_of

Lines = list[tuple[int, str]]  # each with its number in the answer, or 0
MAX_SHOWN_CHARACTERS = 24_000  # of a module; a longer one is shown without its bodies
_CODING = re.compile(r"\A((?:#.*\n)?#.*?coding[:=][ \t]*)[-\w.]+")


@dataclass(frozen=True)
class Slot:
    """The module is `head`, `above`, `inside`, the definition, and `below`."""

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
        """The answer's imports and helpers go above its definition, or above the owner."""
        code = re.sub(r"\r\n?", "\n", code)
        numbered = list(enumerate(code.split("\n"), 1))
        if (tree := parse(code)) is None:
            return numbered  # importing it gives the answer's own syntax error
        owners = [c for c in definitions(tree, self.owner) if isinstance(c, ast.ClassDef)]
        owners = owners if self.owner else []
        moved = [m for c in owners for m in definitions(c) if m.name not in self.members]
        moved += definitions(tree, self.name) if self.owner else []
        futures = [n for n in tree.body if getattr(n, "module", None) == "__future__"]
        # Run twice, a class or a sentinel would no longer be the one that the module uses.
        repeats = {n for node in tree.body if _gist(node) in self.known for n in _span(node)}
        repeats -= {n for node in tree.body if _gist(node) not in self.known for n in _span(node)}
        taken = {number for node in (*owners, *moved, *futures) for number in _span(node)} | repeats
        own: Lines = []
        for node in moved:
            lines = shifted(code, tree, node.col_offset, self.margin)
            own += [(number, lines[number - 1]) for number in _span(node)]
        rest = [line for line in numbered if line[0] not in taken]
        # An answer that leaves the decorators out means the ones that it was shown.
        for node in [n for n in (moved or definitions(tree)) if n.name == self.name][-1:]:
            target = own if self.owner else rest
            at = [number for number, _ in target].index(node.lineno)
            target[at:at] = [] if node.decorator_list else _given(self.decorators)
        return [
            *_given(self.head),
            *(numbered[number - 1] for node in futures for number in _span(node)),
            *_given(self.above),
            *rest,
            *_given(self.inside),
            *own,
            *_given(self.below),
        ]


def _given(lines: tuple[str, ...]) -> Lines:
    return [(0, line) for line in lines]


def _gist(node: ast.stmt) -> str:
    try:
        return ast.unparse(node).strip()
    except (RecursionError, ValueError):
        return ""


def _span(node: ast.stmt) -> range:
    first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
    return range(first, (node.end_lineno or node.lineno) + 1)


def cut_out(source: str, name: str) -> tuple[Slot, Definition, str]:
    """The slot of `function`, `Class` or `Class.method`, with what was there, as tree and text.

    Raises ValueError with the reason.
    """
    if (tree := parse(source)) is None:
        raise ValueError("is not valid Python")
    owner_name, _, name = name.rpartition(".")
    owners = [c for c in definitions(tree, owner_name) if isinstance(c, ast.ClassDef)]
    owner = owners[-1] if owner_name and owners else None
    found = [
        node
        for node in definitions(owner if owner_name else tree, name)
        if not any(ast.unparse(one).endswith("overload") for one in node.decorator_list)
    ]
    if len(found) != 1 or not name:
        where = f"in the class {owner_name}" if owner_name else "at its top level"
        raise ValueError(f"defines {name} {len(found)} times {where}, and should do so once")
    [node], lines = found, source.split("\n")
    start, end = _span(node).start - 1, _span(node).stop - 1
    # Comments at the end of a body are not in its tree, and may give it away.
    remark = re.compile(rf"\s*$|\s{{{node.col_offset + 1},}}#")
    after = next((n for n in range(end, len(lines)) if not remark.match(lines[n])), len(lines))
    end = max(n + 1 for n in range(end - 1, after) if lines[n].strip())
    top = _span(owner).start - 1 if owner else start
    head = (tree.body[0].end_lineno or 0) if ast.get_docstring(tree) is not None else 0
    earlier = [
        one
        for one in tree.body
        if one.lineno <= top and getattr(one, "name", None) != name
        if isinstance(one, Definition | ast.Assign | ast.AnnAssign)
    ]
    slot = Slot(
        name=name,
        owner=owner_name,
        members=frozenset(member.name for member in definitions(owner)) - {name},
        known=frozenset(text.strip() for n in earlier for text in (ast.unparse(n), hollowed(n))),
        head=tuple(lines[:head]),
        above=tuple(lines[head:top]),
        inside=tuple(lines[top:start]),
        decorators=tuple(lines[start : node.lineno - 1]),
        below=tuple(lines[end:]),
        margin=lines[node.lineno - 1][: node.col_offset],
    )
    original = shifted(source, tree, node.col_offset, "")[start:end]
    return slot, node, "\n".join(original) + "\n"


class Target(NamedTuple):
    module: str  # its path
    package: str  # the path of the outermost package
    name: str  # "" for the whole file
    owner: str  # the class of a method
    stub: str  # the signature and the docstring
    context: str  # the module, as a model may see it
    reference: str
    original: str  # what no other file may hold
    names: tuple[str, ...]  # that the original defines
    fill: Callable[[str], Lines]

    @property
    def import_from(self) -> str:
        return str(PurePosixPath(self.package).parent)

    @property
    def top_name(self) -> str:
        return PurePosixPath(self.package).name.removesuffix(".py")


def target_of(entry: Entry) -> Target:
    written, _, qualified = entry.replace.replace("::", ":").partition(".py:")
    module = inside(entry, "replace", f"{written}.py" if qualified else written)
    path, place = entry.folder / module, entry.at("replace")
    if path.suffix != ".py" or not path.is_file():
        raise place.error(f"there is no Python file {path}; write FILE.py or FILE.py::NAME")
    try:
        source = _CODING.sub(r"\1utf-8", decode_source(path.read_bytes()))
    except (OSError, SyntaxError, UnicodeDecodeError) as error:
        raise place.error(f"cannot read {module}: {error}") from error
    if (tree := parse(source)) is None:
        raise place.error(f"{module} is not valid Python")
    package = package_of(entry.folder, module)
    if not qualified:
        names = tuple(node.name for node in definitions(tree))
        outline = "" if entry.prompt else hollowed(tree)
        reference = entry.canonical_solution or source
        return Target(module, package, "", "", "", outline, reference, source, names, as_module)
    try:
        slot, node, original = cut_out(source, qualified.strip().replace(":", "."))
    except ValueError as error:
        raise place.error(f"{module} {error}") from error
    if entry.entry_point not in ("", slot.name):
        raise entry.at("entry_point").error(f"entry_point should be {slot.name}, or be left out")
    node.decorator_list = []
    shown = hollowed(node)
    context = "\n".join(line for _, line in slot.fill(shown.rstrip()))
    if len(context) > MAX_SHOWN_CHARACTERS:
        context = hollowed(tree)
    stub = shown if isinstance(node, ast.ClassDef) else shown.removesuffix("    ...\n")
    solution = entry.canonical_solution
    reference = whole_reference(stub, slot.name, solution) if solution else original
    first = next((one for one in node.body if not is_text(one)), node)
    body = "\n".join(source.split("\n")[first.lineno - 1 : node.end_lineno])
    return Target(
        module,
        package,
        slot.name,
        slot.owner,
        stub,
        context,
        reference,
        body,
        (slot.name,),
        slot.fill,
    )
