"""Tells the statements of a script that test something from those that only set things up."""

import ast
import sys

from redraft.suites.ownership import bound_by

_NOT_THE_TASKS = sys.stdlib_module_names | {"numpy", "solution"}


class Helpers:
    """The names through which a script asserts, by any route."""

    def __init__(self, tree: ast.Module) -> None:
        statements = [node for node in ast.walk(tree) if isinstance(node, ast.stmt)]
        # The code of these is not at hand, so a statement that only calls one is taken for a test.
        self._imported = bound_by([one for one in statements if _imports_from_the_task(one)])
        self._asserting: set[str] = set()
        definitions = list(filter(_is_definition, statements))
        while True:
            found = bound_by([one for one in definitions if self._holds_assertion(one)])
            if found == self._asserting:
                break
            self._asserting = found

    def is_test(self, statement: ast.stmt) -> bool:
        """Says whether running a statement can fail by design."""
        return not _is_definition(statement) and self._holds_assertion(statement)

    def _holds_assertion(self, statement: ast.stmt) -> bool:
        for node in ast.walk(statement):
            match node:
                case ast.Assert() | ast.Raise():
                    return True
                case ast.Name(name, ast.Load()) | ast.Attribute(_, name, ast.Load()):
                    if name in self._asserting or name.startswith("assert"):
                        return True
                case ast.Expr(ast.Call(ast.Name(name) | ast.Attribute(ast.Name(name)))):
                    if name in self._imported:
                        return True
        return False


def _is_definition(statement: ast.stmt) -> bool:
    match statement:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return True
        case ast.Assign([ast.Name()], ast.Lambda() | ast.Name() | ast.Attribute()):
            return True
    return False


def _imports_from_the_task(statement: ast.stmt) -> bool:
    match statement:
        case ast.Import([ast.alias(module), *_]) | ast.ImportFrom(str(module)):
            return module.partition(".")[0] not in _NOT_THE_TASKS
    return False
