"""What a syntax tree says, apart from its layout."""

import ast
from functools import lru_cache

from redraft.python_source import parse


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
    return first is not None and second is not None and _flatten(first) == _flatten(second)


def _flatten(tree: ast.AST) -> list[object]:
    # ast.dump recurses, and fails on trees that the parser accepts.
    flat: list[object] = []
    pending: list[object] = [tree]
    while pending:
        item = pending.pop()
        if isinstance(item, ast.AST):
            flat.append(type(item))
            pending += (value for name, value in ast.iter_fields(item) if name != "kind")
        elif isinstance(item, list):
            children = [child for child in item if not is_text(child)]
            flat.append(len(children))
            pending += children
        else:
            flat.append((type(item), item))  # 1, 1.0 and True are equal, but not the same
    return flat
