"""Go and Rust refuse a name that is imported twice, so their imports are taken name by name."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from redraft.extraction.polyglot.pieces import Piece, parse, text_of

if TYPE_CHECKING:
    from tree_sitter import Node


def one_by_one(pieces: Sequence[Piece], language: str) -> list[Piece]:
    return [one for piece in pieces for one in _taken_apart(piece, language)]


def go_import(path: str, alias: str = "") -> Piece:
    text = f'import {alias}{" " * bool(alias)}"{path}"'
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
