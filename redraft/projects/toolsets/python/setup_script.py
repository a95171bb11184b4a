"""Reads the arguments that a setup.py gives to `setup`, without running it."""

import ast
import warnings
from typing import Any

from redraft.projects.trees import Tree

_MAX_DEPTH = 20  # of names that stand for each other


def setup_arguments(tree: Tree) -> dict[str, Any]:
    """Returns those that are written out. The name of a file of requirements stands for it."""
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(tree.text("setup.py"))
    except (SyntaxError, ValueError, RecursionError):
        return {}
    reader = _Reader(module, tree)
    arguments: dict[str, Any] = {}
    for call in ast.walk(module):
        if isinstance(call, ast.Call) and ast.unparse(call.func).endswith("setup"):
            arguments |= reader.keywords(call, 0)
    return arguments


class _Reader:
    def __init__(self, module: ast.Module, tree: Tree) -> None:
        self._tree = tree
        self._names: dict[str, ast.expr] = {}
        for node in ast.walk(module):
            if isinstance(node, ast.Assign):
                self._names.setdefault(ast.unparse(node.targets[0]), node.value)
            elif isinstance(node, ast.withitem) and node.optional_vars:
                self._names.setdefault(ast.unparse(node.optional_vars), node.context_expr)

    def keywords(self, call: ast.Call, depth: int) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for keyword in call.keywords:
            value = self._value(keyword.value, depth)
            if keyword.arg:
                found[keyword.arg] = value
            elif isinstance(value, dict):
                found |= value
        return found

    def _value(self, node: ast.AST | None, depth: int) -> Any:
        def of(part: ast.AST | None) -> Any:
            return self._value(part, depth + 1) if depth < _MAX_DEPTH else None

        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name):
                return of(self._names.get(name))
            case ast.Starred(value):
                return of(value)
            case ast.List(parts) | ast.Tuple(parts) | ast.Set(parts):
                return [of(part) for part in parts]
            case ast.BinOp(left, ast.Add(), right):
                return [of(left), of(right)]
            case ast.Dict(keys, values):
                return {str(of(key)): of(one) for key, one in zip(keys, values, strict=True)}
            case ast.Call(ast.Name("dict")):
                return self.keywords(node, depth + 1)
            case ast.Call() | ast.ListComp():
                found = (of(one) for one in ast.walk(node) if type(one) in (ast.Constant, ast.Name))
                lines = (one for each in found for one in lines_in(each))
                files = (line.removeprefix("-r ") for line in lines if line.endswith(".txt"))
                return [f"-r {name}" for name in files if name in self._tree]
        return None


def lines_in(value: Any) -> list[str]:
    """Returns the lines of some text, or of the texts in lists at any depth."""
    if isinstance(value, str):
        return [line.strip() for line in value.splitlines() if line.strip()]
    return [line for one in value for line in lines_in(one)] if isinstance(value, list) else []
