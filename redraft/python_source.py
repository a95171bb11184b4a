"""Parses untrusted source quietly, from any thread and without raising, and compares programs."""

import ast
import marshal
import re
import threading
import warnings
from collections.abc import Iterator
from functools import lru_cache
from itertools import zip_longest

_FILENAME = "<reply>"
_SILENCE = ("ignore", None, Warning, re.compile(_FILENAME), 0)
# Python 3.11 shares the tree builder's depth counter between threads.
_PARSER = threading.Lock()


def parse(source: str) -> ast.Module | None:
    """Returns None for anything that Python cannot parse."""
    with _PARSER:
        # catch_warnings would swap every thread's filters. This one matches only our file name.
        if _SILENCE not in warnings.filters[:1]:
            warnings.filterwarnings("ignore", module=_FILENAME)
        try:
            try:
                return ast.parse(source, _FILENAME)
            except SystemError:  # a thread that does not take our lock moved that counter
                return ast.parse(source, _FILENAME)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return None


def is_text(node: ast.AST) -> bool:
    """Says whether a statement is only a string, as a docstring is."""
    match node:
        case ast.Expr(ast.Constant(str())):
            return True
    return False


@lru_cache(maxsize=1 << 17)  # a summary, a comparison and a page each ask about the same pairs
def same_program(a: str, b: str) -> bool:
    """Says whether two programs are equal but for comments, docstrings and layout."""
    if a == b:
        return True
    first, second = parse(a), parse(b)
    if first is None or second is None:
        return False
    return all(one == other for one, other in zip_longest(_flatten(first), _flatten(second)))


def syntax_of(source: str) -> bytes | None:
    """Equal for programs that differ only in comments or layout."""
    if (tree := parse(source)) is None:
        return None
    return marshal.dumps(list(_flatten(tree, keeps_texts=True)), 2)


def _flatten(tree: ast.AST, *, keeps_texts: bool = False) -> Iterator[object]:
    # ast.dump recurses, and fails on trees that the parser accepts.
    pending: list[object] = [tree]
    while pending:
        item = pending.pop()
        if isinstance(item, ast.AST):
            yield type(item).__name__
            pending += (value for name, value in ast.iter_fields(item) if name != "kind")
        elif isinstance(item, list):
            children = [child for child in item if keeps_texts or not is_text(child)]
            yield len(children)
            pending += children
        else:
            yield type(item).__name__, item  # 1, 1.0 and True are equal, but not the same
