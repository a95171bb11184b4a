"""Rewrites tests so that they turn to their `Guard`. The host uses this too."""

import ast
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from redraft.suites.guest.guards import GUARD, is_judge

# Python compiles expressions that are nested about 3,000 deep, and `ast` recurses for each level.
DEEP_RECURSION = 20_000


@contextmanager
def deep_recursion() -> Iterator[None]:
    """Lets `ast` visit any tree that Python can compile."""
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(max(before, DEEP_RECURSION))
    try:
        yield
    finally:
        if before < DEEP_RECURSION:
            sys.setrecursionlimit(before)


def guarded(tree: ast.Module, held: Iterable[str]) -> ast.Module:
    """Rewrites the tree in place. `held` names what the guard keeps for the tests."""
    with deep_recursion():
        _Rewriter(set(held) - _names_that_may_be_bound(tree, held)).visit(tree)
        return ast.fix_missing_locations(tree)


def _names_that_may_be_bound(tree: ast.Module, held: Iterable[str]) -> set[str]:
    """Returns the names that the tests may bind for themselves, in any scope."""
    names: set[str] = set()
    for node in ast.walk(tree):
        match node:
            case ast.ImportFrom(module, [ast.alias("*")]) if module != "solution":
                names.update(held)
            case ast.alias(name, alias):
                names.add(alias or name.partition(".")[0])
            case ast.Name(name, ast.Store() | ast.Del()) | ast.arg(name):
                names.add(name)
            case _:  # a function, a class, an `except ... as` or a pattern
                names.add(getattr(node, "name", None) or "")
    return names


def _of_guard(attribute: str) -> ast.expr:
    return ast.Attribute(ast.Name(GUARD, ast.Load()), attribute, ast.Load())


def through_guard(method: str, node: ast.expr) -> ast.expr:
    """Passes an expression through a method of the guard."""
    if isinstance(node, ast.Constant | ast.Starred):
        return node
    return ast.copy_location(ast.Call(_of_guard(method), [node], []), node)


class _Rewriter(ast.NodeTransformer):
    def __init__(self, held: set[str]) -> None:
        self._held = held

    def visit_Name(self, node: ast.Name) -> Any:
        if node.id not in self._held:
            return node
        return ast.copy_location(ast.Attribute(_of_guard("held"), node.id, ast.Load()), node)

    def visit_Attribute(self, node: ast.Attribute) -> Any:
        self.generic_visit(node)
        if is_judge(node.attr):
            node.value = through_guard("restored", node.value)
        return node

    def visit_MatchValue(self, node: ast.MatchValue) -> Any:
        return node  # a pattern may hold no call

    def visit_Compare(self, node: ast.Compare) -> Any:
        self.generic_visit(node)
        if not all(isinstance(one, ast.Is | ast.IsNot) for one in node.ops):
            node.left = through_guard("screened", node.left)
            node.comparators = [through_guard("screened", one) for one in node.comparators]
        return node

    def visit_Call(self, node: ast.Call) -> Any:
        is_assertion = isinstance(node.func, ast.Attribute) and node.func.attr.startswith("assert")
        self.generic_visit(node)
        if is_assertion:  # the answer runs between looking the assertion up and calling it
            node.args = [
                through_guard("restored", through_guard("screened", one)) for one in node.args
            ]
        return node

    def visit_ImportFrom(self, node: ast.ImportFrom) -> Any:
        if not any(is_judge(alias.name) for alias in node.names):
            return node
        restoring = ast.Expr(ast.Call(_of_guard("restored"), [], []))
        return [ast.copy_location(restoring, node), node]
