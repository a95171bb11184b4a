"""Reads Python source that nobody vouches for: parses it, finds its names, and compares programs.

Nothing here raises on bad source, prints a warning, or recurses over a tree.
"""

import ast
import os
import re
import symtable
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import zip_longest
from typing import NamedTuple, TypeVar

_Parsed = TypeVar("_Parsed")

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_FILENAME = "<reply>"
_SILENCE = ("ignore", None, Warning, re.compile(_FILENAME), 0)

# Python 3.11 shares the tree builder's depth counter between threads.
_parser_lock = threading.Lock()


def _renew_parser_lock() -> None:
    """Gives a forked child a lock of its own. The thread that held the old one is not there."""
    global _parser_lock
    _parser_lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_parser_lock)


def parse(source: str) -> ast.Module | None:
    """Returns the syntax tree, or None for anything that Python cannot parse."""
    return _run_parser(lambda: ast.parse(source, _FILENAME))


def statements_of(source: str) -> list[ast.stmt]:
    """Returns a program's top-level statements. One that does not parse has none."""
    tree = parse(source)
    return tree.body if tree else []


def _run_parser(parser: Callable[[], _Parsed]) -> _Parsed | None:
    """Calls one of Python's parsers, without its warnings. Returns None if it refuses."""
    with _parser_lock:
        # catch_warnings would swap every thread's filters. This one matches only our file name.
        if _SILENCE not in warnings.filters[:1]:
            warnings.filterwarnings("ignore", module=_FILENAME)
        try:
            try:
                return parser()
            except SystemError:  # a thread that does not take our lock moved the depth counter
                return parser()
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return None


def walk_scope(statement: ast.AST) -> Iterator[ast.AST]:
    """Yields the nodes as `ast.walk` does, but not the bodies of functions and classes.

    Decorators, defaults and base classes are yielded, since they run where the definition stands.
    The variables that a comprehension binds are not.
    """
    pending = [statement]
    while pending:
        node = pending.pop()
        yield node
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                pending += [*node.decorator_list, node.args]
                if node.returns:
                    pending.append(node.returns)
            case ast.Lambda():
                pending.append(node.args)
            case ast.ClassDef():
                pending += [*node.decorator_list, *node.bases, *node.keywords]
            case ast.comprehension():
                pending += [node.iter, *node.ifs]
            case ast.AnnAssign(target=ast.Name(), value=None):  # `x: int` binds nothing
                pending.append(node.annotation)
            case _:
                pending += ast.iter_child_nodes(node)


def bound_names(statement: ast.AST) -> set[str]:
    """Returns the names that a statement, or a whole module, binds in its own scope.

    `from module import *` binds the name "*".
    """
    names = set()
    for node in walk_scope(statement):
        match node:
            case ast.Name(name, ast.Store()):
                names.add(name)
            case ast.alias(module, alias):
                names.add(alias or module.partition(".")[0])
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                names.add(name)
            case ast.ExceptHandler(name=str(name)) | ast.MatchMapping(rest=str(name)):
                names.add(name)
            case ast.MatchAs(name=str(name)) | ast.MatchStar(name=str(name)):
                names.add(name)
    return names


class GlobalNames(NamedTuple):
    """What a program does with global names, at its top level or in any of its functions."""

    read: frozenset[str]
    bound: frozenset[str]
    declared: frozenset[str]  # named by a `global` statement
    shadowed: frozenset[str]  # read in a class that also binds them, so perhaps as globals


def global_names(source: str) -> GlobalNames | None:
    """Asks Python's compiler about a program's global names. Returns None if it refuses."""
    module = _run_parser(lambda: symtable.symtable(source, _FILENAME, "exec"))
    if module is None:
        return None
    read, bound, declared, shadowed = set(), set(), set(), set()
    tables = [module]
    while tables:
        table = tables.pop()
        tables += table.get_children()
        names: Iterable[str] = table.get_identifiers()
        if isinstance(table, symtable.Function):
            names = table.get_globals()
        for name in names:
            symbol = table.lookup(name)
            if symbol.is_declared_global():
                declared.add(name)
            elif isinstance(table, symtable.Class) and (symbol.is_local() or symbol.is_free()):
                if symbol.is_local() and symbol.is_referenced():
                    shadowed.add(name)
                continue
            if symbol.is_referenced():
                read.add(name)
            if symbol.is_assigned() or symbol.is_imported():
                bound.add(name)
    return GlobalNames(frozenset(read), frozenset(bound), frozenset(declared), frozenset(shadowed))


def free_names(source: str) -> frozenset[str]:
    """Returns the global names that a program reads and never binds, built-ins included.

    A program that Python refuses has none.
    """
    names = global_names(source)
    return names.read - names.bound if names else frozenset()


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


def _flatten(tree: ast.AST) -> Iterator[object]:
    """Yields all that a tree holds but docstrings. `ast.dump` recurses, and fails on deep ones."""
    pending: list[object] = [tree]
    while pending:
        item = pending.pop()
        if isinstance(item, ast.AST):
            yield type(item).__name__
            pending += (value for name, value in ast.iter_fields(item) if name != "kind")
        elif isinstance(item, list):
            children = [child for child in item if not is_text(child)]
            yield len(children)
            pending += children
        else:
            yield type(item).__name__, item  # 1, 1.0 and True are equal, but not the same
