"""Splits code into its top-level items: imports, functions, classes and statements."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, cast

from redraft.runtimes.languages import LANGUAGES, Grammar

if TYPE_CHECKING:
    from tree_sitter import Node

Kind = Literal[
    "header", "directive", "import", "wrapper", "function", "variable", "definition", "statement",
    "test",
]  # fmt: skip
_NAME_FIELDS = ("name", "declarator", "pattern", "left", "lhs")
_BEFORE_NAME = re.compile(r"modifier|attribute|comment|storage_class|type_ctor|^type$")
_NOT_A_USE = re.compile(r"comment|string|content|^(property|field)_identifier")
_FUNCTION_VALUE = re.compile(r"function(_expression|_definition)?$|lambda|anonymous|^(do_)?block$")
_END_OF_CODE = re.compile(r"^__END__$", re.MULTILINE)  # Perl and Ruby would read no tests after it
_MAX_NESTED_WRAPPERS = 4
_MAX_VALUE_DEPTH = 3  # how far below an assignment its value may be
# These hold in every language. A row's own patterns are tried first.
FUNCTIONS = (
    r"((local_|generator_)?function_(definition|declaration|item|signature|statement)"
    r"|(singleton_)?method(_declaration)?|subroutine_declaration_statement) "
)
VARIABLES = (
    r"(\w*assignment\w*|(lexical|\w*variable|var|field|const|auto|let|property)_declaration"
    r"|declaration_command|va[lr]_definition|(const|static)_item|const_statement) "
)
DEFINITIONS = r"(\w+_(definition|declaration|item|specifier)|preproc_\w+|class|module|ERROR) "
# Imports that only a reply's own tests need. Most of these libraries are not installed.
TEST_LIBRARIES = (
    r"(import|us(e|ing)|open|library|require|(const|let|var) [^=]+=\s*require)\b.*?"
    r"\b(Test(::|\.)[A-Z]|testthat|package:test/|OUnit|NUnit|Xunit|org\.(junit|scalatest)|PHPUnit"
    r"|(minitest|rspec|test/unit|chai|jest|mocha|node:test)\b)"
)
# Nodes that only carry the one that matters.
CARRIERS = (
    "global_statement",
    "export_statement",
    "template_declaration",
    "expression_statement",
    "macrocall_expression",
    "macro_argument_list",
)
# Nodes that are the end of the one before them.
ENDINGS = (";", ";;", "function_body")
# Nodes whose children stand at the top level.
GROUPS = ("module_def", "imports", "declarations")


@dataclass(frozen=True)
class Item:
    """One thing at the top level. A wrapper, such as Java's class, holds others as members."""

    kind: Kind
    lead: str  # the space and comments before it
    text: str  # of a wrapper, only its opening
    names: tuple[str, ...] = ()  # that it defines
    words: frozenset[str] = frozenset()  # that its code mentions
    is_sound: bool = True  # it parsed, and is no stray part of something that did not
    members: tuple["Item", ...] = ()
    closing: str = ""  # of a wrapper

    def __str__(self) -> str:
        return self.lead + self.text + "".join(map(str, self.members)) + self.closing

    def defines(self, name: str) -> bool:
        """Whether it, or one of its members, is a function or a variable of this name."""
        is_own = self.kind in ("function", "variable") and name in self.names
        return is_own or any(member.defines(name) for member in self.members)


def parse(code: str, language: str) -> "Node":
    """The root of tree-sitter's syntax tree."""
    from tree_sitter_language_pack import get_parser

    return get_parser(cast(Any, language)).parse(code.encode(errors="replace")).root_node


def parses(code: str, language: str) -> bool:
    """Whether tree-sitter finds no syntax error."""
    return not parse(_prefaced(code, language) + "\n", language).has_error


def leaves(root: "Node") -> Iterator["Node"]:
    """The tokens under a node, in order. A comment counts as one."""
    stack = [root]
    while stack:
        node = stack.pop()
        if not node.child_count or "comment" in node.type:
            yield node
        else:
            stack += reversed(node.children)


def split(code: str, language: str) -> list[Item]:
    """What stands at the top level of the code, in order."""
    before_end = _END_OF_CODE.split(code)[0]
    code = _prefaced(before_end, language) + "\n"
    root = parse(code, language)
    nodes = [root] if root.is_error else _ungrouped(root.children)
    splitter = _Splitter(code.encode(errors="replace"), LANGUAGES[language].grammar, root.has_error)
    items, _ = splitter.items(nodes, end=0, depth=0)
    return items


def flattened(items: Sequence[Item]) -> list[Item]:
    """Each item, followed by its members and theirs."""
    return [one for item in items for one in (item, *flattened(item.members))]


def text_of(node: "Node | None") -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def _prefaced(code: str, language: str) -> str:
    """The code with its language's preface, such as `<?php`, if it lacks that."""
    preface = LANGUAGES[language].grammar.preface
    return code if preface.strip() in code else preface + code


def _ungrouped(nodes: Sequence["Node"]) -> list["Node"]:
    ungrouped = []
    for node in nodes:
        ungrouped += node.children if node.type in GROUPS else [node]
    return ungrouped


@dataclass(frozen=True)
class _Splitter:
    """Turns nodes of the syntax tree into items, with the text between them."""

    source: bytes
    grammar: Grammar
    has_error: bool

    def items(self, nodes: Sequence["Node"], end: int, depth: int) -> tuple[list[Item], int]:
        """The items that follow the byte `end`, and where the last of them ends."""
        items: list[Item] = []
        start = None  # of the next item, once a node that belongs to it has been passed
        for node in nodes:
            if "comment" in node.type or node.is_missing:
                continue
            if items and start is None and node.type in ENDINGS:
                items[-1] = self._extended(items[-1], node, end)
            else:
                if start is None:
                    start = node.start_byte
                if not node.is_named or re.match(self.grammar.leads, _label(node)):
                    continue
                items.append(self._item(node, self._between(end, start), start, depth))
            start = None
            end = node.end_byte
        return items, end

    def _extended(self, item: Item, ending: "Node", end: int) -> Item:
        rest = self._between(end, ending.end_byte)
        if item.kind == "wrapper":
            return replace(item, closing=item.closing + rest)
        return replace(item, text=item.text + rest, words=item.words | _words(ending))

    def _item(self, node: "Node", lead: str, start: int, depth: int) -> Item:
        text = self._between(start, node.end_byte)
        inner = _carried(node)
        kind = self._kind(node, inner, text)
        names = self._defined_names(node, inner, kind)
        # After a syntax error, an indented statement is most likely from inside something else.
        is_stray = self.has_error and kind == "statement" and node.start_point.column > 0
        is_sound = not (node.has_error or is_stray)
        item = Item(kind, lead, text, names, _words(node), is_sound)
        if kind != "wrapper":
            return item
        body = node.child_by_field_name("body") or node.children[-1]
        if body.child_count < 2 or depth == _MAX_NESTED_WRAPPERS:
            return replace(item, kind="definition")
        opened = body.children[0].end_byte
        inside = replace(self, has_error=body.has_error)
        members, end = inside.items(body.children[1:-1], opened, depth + 1)
        return replace(
            item,
            text=self._between(start, opened),
            members=tuple(members),
            closing=self._between(end, node.end_byte),
        )

    def _defined_names(self, node: "Node", inner: "Node", kind: Kind) -> tuple[str, ...]:
        if kind == "statement":
            return ()
        if self.grammar.name:
            named = re.match(self.grammar.name, text_of(node))
            return (named[1],) if named else ()
        return () if kind in ("header", "directive") else _names(inner)

    def _kind(self, node: "Node", inner: "Node", text: str) -> Kind:
        own = self.grammar
        if re.match(own.tests, f"{node.type} {text}"):
            return "test"
        rules: tuple[tuple[str, Kind], ...] = (
            (own.header, "header"),
            (own.directives, "directive"),
            (own.imports, "import"),
            (own.wrappers, "wrapper"),
            (own.statements, "statement"),
            (own.functions, "function"),
            (own.definitions, "definition"),
            (own.variables, "variable"),
            (FUNCTIONS, "function"),
            (VARIABLES, "variable"),
            (DEFINITIONS, "definition"),
        )
        label = _label(inner)
        kind: Kind = next((kind for rule, kind in rules if re.match(rule, label)), "statement")
        if kind == "function" or (kind in ("variable", "import") and _holds_function(inner)):
            return "function"  # whatever it is called, and whatever it imports
        return "test" if re.match(TEST_LIBRARIES, text) else kind

    def _between(self, start: int, end: int) -> str:
        return self.source[start:end].decode(errors="replace")


def _label(node: "Node") -> str:
    """What the patterns of a `Grammar` are matched against."""
    return f"{node.type} {text_of(node)[:300]}"


def _carried(node: "Node") -> "Node":
    """The node that matters inside any carriers, as the function in `export function`."""
    while node.type in CARRIERS and node.named_children:
        node = node.named_children[-1]
    return node


def _words(node: "Node") -> frozenset[str]:
    return frozenset(text_of(leaf) for leaf in leaves(node) if not _NOT_A_USE.search(leaf.type))


def _holds_function(node: "Node") -> bool:
    """Whether the value that it assigns is a function, as in `const add = (a, b) => a + b`."""
    for _ in range(_MAX_VALUE_DEPTH):
        if not node.named_children:
            break
        node = node.named_children[-1]
        if _FUNCTION_VALUE.search(node.type):
            return True
    return False


def _names(node: "Node") -> tuple[str, ...]:
    """The names that it defines. One declaration may have several."""
    bindings = ("let_binding", "variable_declarator")
    several = [child for child in node.named_children if child.type in bindings]
    return tuple(map(_name, several or [node]))


def _name(node: "Node") -> str:
    """The name in a definition: down the fields that mark it, or else past modifiers and types."""
    while True:
        marked = next(filter(None, map(node.child_by_field_name, _NAME_FIELDS)), None)
        if marked:
            node = marked
            continue
        its_type = node.child_by_field_name("type")
        candidates = [
            child
            for child in node.named_children
            if child != its_type and not _BEFORE_NAME.search(child.type)
        ]
        if not candidates:
            return text_of(node)
        node = candidates[0]


def one_by_one(items: Sequence[Item], language: str) -> list[Item]:
    """The items with an import for each name, in Go and Rust, which refuse a second import."""
    return [one for item in items for one in _taken_apart(item, language)]


def go_import(path: str, alias: str = "") -> Item:
    text = f'import {alias} "{path}"' if alias else f'import "{path}"'
    return Item("import", "\n", text, (alias or path.rpartition("/")[2],))


def _taken_apart(item: Item, language: str) -> list[Item]:
    if item.kind != "import" or not item.is_sound or language not in ("go", "rust"):
        return [item]
    node = parse(item.text + "\n", language).children[0]
    if language == "go":
        return list(_go_imports(node))
    if not (argument := node.child_by_field_name("argument")):  # `extern crate`, or an attribute
        return [Item("import", item.lead, item.text)]
    return [_rust_import(path) for path in _rust_paths(argument, "")]


def _rust_import(path: str) -> Item:
    name = path.split()[-1].rpartition(":")[2]  # the last segment, or what follows `as`
    names = () if name in ("*", "_", "") else (name,)
    return Item("import", "\n", f"use {path};", names)


def _go_imports(node: "Node") -> Iterator[Item]:
    if path := node.child_by_field_name("path"):
        yield go_import(text_of(path)[1:-1], text_of(node.child_by_field_name("name")))
    for child in node.named_children:
        yield from _go_imports(child)


def _rust_paths(node: "Node", prefix: str) -> Iterator[str]:
    if node.type == "use_list":
        for child in node.named_children:
            yield from _rust_paths(child, prefix)
    elif node.type == "scoped_use_list":
        path = text_of(node.child_by_field_name("path"))
        yield from _rust_paths(node.children[-1], f"{prefix}{path}::")
    elif "comment" not in node.type:
        yield (prefix + text_of(node)).removesuffix("::self").replace("::self as ", " as ")
