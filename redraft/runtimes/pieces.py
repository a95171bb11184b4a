"""Splits code into what stands at its top level: imports, functions, classes, statements."""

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
    *("global_statement", "export_statement", "template_declaration", "expression_statement"),
    *("macrocall_expression", "macro_argument_list"),
)
# Nodes whose children stand at the top level.
GROUPS = ("module_def", "imports", "declarations")


@dataclass(frozen=True)
class Piece:
    kind: Kind
    lead: str  # the space and comments before it
    text: str  # of a wrapper, only its opening
    names: tuple[str, ...] = ()  # that it defines
    words: frozenset[str] = frozenset()  # that its code mentions
    is_sound: bool = True  # it parsed, and is no stray part of something that did not
    members: tuple["Piece", ...] = ()
    closing: str = ""

    def __str__(self) -> str:
        return self.lead + self.text + "".join(map(str, self.members)) + self.closing

    def defines(self, name: str) -> bool:
        is_own = self.kind in ("function", "variable") and name in self.names
        return is_own or any(member.defines(name) for member in self.members)


def parse(code: str, language: str) -> "Node":
    from tree_sitter_language_pack import get_parser

    return get_parser(cast(Any, language)).parse(code.encode(errors="replace")).root_node


def parses(code: str, language: str) -> bool:
    return not parse(_prefaced(code, language) + "\n", language).has_error


def leaves(root: "Node") -> Iterator["Node"]:
    stack = [root]
    while stack:
        node = stack.pop()
        if not node.child_count or "comment" in node.type:
            yield node
        else:
            stack += reversed(node.children)


def split(code: str, language: str) -> list[Piece]:
    code = _prefaced(_END_OF_CODE.split(code)[0], language) + "\n"
    root = parse(code, language)
    nodes = [root] if root.is_error else _ungrouped(root.children)
    splitter = _Splitter(code.encode(errors="replace"), LANGUAGES[language].grammar, root.has_error)
    return splitter.pieces(nodes, 0, 0)[0]


def flattened(pieces: Sequence[Piece]) -> list[Piece]:
    return [one for piece in pieces for one in (piece, *flattened(piece.members))]


def text_of(node: "Node | None") -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def _prefaced(code: str, language: str) -> str:
    preface = LANGUAGES[language].grammar.preface
    return code if preface.strip() in code else preface + code


def _ungrouped(nodes: Sequence["Node"]) -> list["Node"]:
    return [one for node in nodes for one in (node.children if node.type in GROUPS else [node])]


@dataclass(frozen=True)
class _Splitter:
    source: bytes
    grammar: Grammar
    has_error: bool

    def pieces(self, nodes: Sequence["Node"], end: int, depth: int) -> tuple[list[Piece], int]:
        """Also returns where the last one ends."""
        pieces: list[Piece] = []
        start = None
        for node in nodes:
            if "comment" in node.type or node.is_missing:
                continue
            if pieces and start is None and node.type in (";", ";;", "function_body"):
                last, rest = pieces[-1], self._between(end, node.end_byte)
                if last.kind == "wrapper":
                    pieces[-1] = replace(last, closing=last.closing + rest)
                else:
                    pieces[-1] = replace(
                        last, text=last.text + rest, words=last.words | _words(node)
                    )
            else:
                start = node.start_byte if start is None else start
                if not node.is_named or re.match(self.grammar.leads, _label(node)):
                    continue
                pieces.append(self._piece(node, self._between(end, start), start, depth))
            start, end = None, node.end_byte
        return pieces, end

    def _piece(self, node: "Node", lead: str, start: int, depth: int) -> Piece:
        text, inner = self._between(start, node.end_byte), _carried(node)
        kind = self._kind(node, inner, text)
        names: tuple[str, ...]
        if self.grammar.name:
            named = kind != "statement" and re.match(self.grammar.name, text_of(node))
            names = (named[1],) if named else ()
        else:
            names = _names(inner) if kind not in ("statement", "header", "directive") else ()
        is_stray = self.has_error and kind == "statement" and node.start_point.column > 0
        piece = Piece(kind, lead, text, names, _words(node), not (node.has_error or is_stray))
        if kind != "wrapper":
            return piece
        body = node.child_by_field_name("body") or node.children[-1]
        if body.child_count < 2 or depth == _MAX_NESTED_WRAPPERS:
            return replace(piece, kind="definition")
        opened = body.children[0].end_byte
        inside = replace(self, has_error=body.has_error)
        members, end = inside.pieces(body.children[1:-1], opened, depth + 1)
        return replace(
            piece,
            text=self._between(start, opened),
            members=tuple(members),
            closing=self._between(end, node.end_byte),
        )

    def _kind(self, node: "Node", inner: "Node", text: str) -> Kind:
        own, label = self.grammar, _label(inner)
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
        kind: Kind = next((kind for rule, kind in rules if re.match(rule, label)), "statement")
        if kind == "function" or (kind in ("variable", "import") and _holds_function(inner)):
            return "function"  # whatever it is called, and whatever it imports
        return "test" if re.match(TEST_LIBRARIES, text) else kind

    def _between(self, start: int, end: int) -> str:
        return self.source[start:end].decode(errors="replace")


def _label(node: "Node") -> str:
    return f"{node.type} {text_of(node)[:300]}"


def _carried(node: "Node") -> "Node":
    while node.type in CARRIERS and node.named_children:
        node = node.named_children[-1]
    return node


def _words(node: "Node") -> frozenset[str]:
    return frozenset(text_of(leaf) for leaf in leaves(node) if not _NOT_A_USE.search(leaf.type))


def _holds_function(node: "Node") -> bool:
    for _ in range(3):
        if node.named_children and _FUNCTION_VALUE.search((node := node.named_children[-1]).type):
            return True
    return False


def _names(node: "Node") -> tuple[str, ...]:
    several = [c for c in node.named_children if c.type in ("let_binding", "variable_declarator")]
    return tuple(map(_name, several or [node]))


def _name(node: "Node") -> str:
    while True:
        marked = next(filter(None, map(node.child_by_field_name, _NAME_FIELDS)), None)
        typed = node.child_by_field_name("type")
        rest = [c for c in node.named_children if c != typed and not _BEFORE_NAME.search(c.type)]
        if not (marked or rest):
            return text_of(node)
        node = marked or rest[0]


def one_by_one(pieces: Sequence[Piece], language: str) -> list[Piece]:
    """Go and Rust refuse a name that is imported twice, so their imports are taken name by name."""
    return [one for piece in pieces for one in _taken_apart(piece, language)]


def go_import(path: str, alias: str = "") -> Piece:
    text = f'import {alias} "{path}"' if alias else f'import "{path}"'
    return Piece("import", "\n", text, (alias or path.rpartition("/")[2],))


def _taken_apart(piece: Piece, language: str) -> list[Piece]:
    if piece.kind != "import" or not piece.is_sound or language not in ("go", "rust"):
        return [piece]
    node = parse(piece.text + "\n", language).children[0]
    if language == "go":
        return list(_go_imports(node))
    if not (argument := node.child_by_field_name("argument")):  # `extern crate`, or an attribute
        return [Piece("import", piece.lead, piece.text)]
    return [
        Piece("import", "\n", f"use {path};", () if name in "*_" else (name,))
        for path in _rust_paths(argument, "")
        for name in [path.split()[-1].rpartition(":")[2]]
    ]


def _go_imports(node: "Node") -> Iterator[Piece]:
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
