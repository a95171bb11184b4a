"""Decides who supplies each name that Python tests use but do not define.

A name is the answer's, or else it is held: the tests take it from Python or from the task, whatever
the answer means by it. Only the problem has a say in this, and never an answer.
"""

import ast
import builtins
import importlib
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from redraft.python_source import bound_names, free_names, statements_of
from redraft.suites.guest.plans import GuardPlan
from redraft.suites.guest.rewriting import deep_recursion

BUILTINS = frozenset(vars(builtins)) | {"exit", "quit"}
# Tests often patch the first three for the answer's sake, and `super` must keep its name.
_NEVER_HELD = frozenset(["open", "input", "print", "super"])
_STANDARD_MODULES = """
    bisect cmath collections copy datetime decimal fractions functools heapq itertools json math
    numpy operator os random re statistics string sys time typing unittest
"""
_FROM_MATH = ("isclose", "fabs", "isnan", "isinf", "isfinite")
_FROM_NUMPY = ("allclose", "array_equal")
# What tests mean by a name that they use without importing it.
STANDARD_IMPORTS = {
    **{name: f"import {name}" for name in _STANDARD_MODULES.split()},
    "np": "import numpy as np",
    **{name: f"from math import {name}" for name in _FROM_MATH},
    **{name: f"from numpy import {name}" for name in _FROM_NUMPY},
}
_LIBRARIES = frozenset([*_STANDARD_MODULES.split(), "array", "dataclasses", "enum", "numbers"])
_ASKED_FOR = re.compile(
    r"(?i)(?:write|implement|define|def|functions?|\)`?,? and|\)`?,)\s+`?(\w+)\("
)


class Ownership(NamedTuple):
    """The names that some tests use and do not define."""

    answers: frozenset[str]
    held: frozenset[str]
    given: str = ""  # Python that defines the held names that are not built-ins
    required: tuple[str, ...] = ()  # the entry point, where a built-in would stand in for it

    def guard_plan(self, watched_tests: str | None) -> GuardPlan:
        return GuardPlan(tuple(sorted(self.held)), self.given, watched_tests)


@lru_cache(maxsize=512)
def ownership_of(
    tests: tuple[str, ...], entry_point: str = "", prompt: str = "", reference: str | None = None
) -> Ownership:
    """Divides the names of some files of tests. `prompt` is words, or the start of the program."""
    used = {name for text in tests for name in _free_names(text) if not name.startswith("__")}
    others = used - {entry_point} - _NEVER_HELD
    required = tuple(used & {entry_point} & BUILTINS)
    if not others:
        return Ownership(frozenset(used & {entry_point}), frozenset(), required=required)
    stated = _statements_of_prompt(prompt, entry_point)
    solved = statements_of(reference or "")
    imports = [node for node in (*stated, *solved) if _is_library_import(node, entry_point)]
    helpers = _helpers(stated, solved, entry_point, bound_by(imports))
    given = bound_by([*imports, *helpers])
    asked_for = bound_by([*stated, *solved]) - given
    if not (stated or solved):
        asked_for = set(_ASKED_FOR.findall(prompt))
    standard = {name for name in others - given - asked_for if _is_standard(name, tests)}
    held = (others & given) | standard | ((others - asked_for) & BUILTINS)

    sources = [STANDARD_IMPORTS[name] for name in sorted(standard)]
    if others & given:
        with deep_recursion():
            sources += map(ast.unparse, [*imports, *helpers])
    answers = used - held - (_NEVER_HELD - asked_for - {entry_point})
    return Ownership(frozenset(answers), frozenset(held), "\n".join(sources), required)


def builtins_held_by(tests: str, answers: Iterable[str]) -> GuardPlan:
    """Returns the guard of a benchmark's tests that are given nothing but built-ins."""
    held = (_free_names(tests) & BUILTINS) - _NEVER_HELD - set(answers)
    return GuardPlan(tuple(name for name in sorted(held) if not name.startswith("_")), "", tests)


_free_names = lru_cache(maxsize=512)(free_names)  # the variants of a problem share their tests


def _is_standard(name: str, tests: Iterable[str]) -> bool:
    """Says whether tests use a name as in `STANDARD_IMPORTS`. `datetime.now()` does not."""
    if name == "numpy" or name not in _STANDARD_MODULES.split():
        return name in STANDARD_IMPORTS
    module = importlib.import_module(name)
    attributes = re.findall(rf"(?<![\w.]){name}\s*\.\s*(\w+)", "\n".join(tests))
    return any(hasattr(module, attribute) for attribute in attributes)


def _statements_of_prompt(prompt: str, entry_point: str) -> list[ast.stmt]:
    """Returns a prompt's code. If it breaks off inside the entry point, that part is left out."""
    definition = rf"(?m)^(?:@.*\n)*(?:def|class) {re.escape(entry_point)}\b"
    return statements_of(prompt) or statements_of(re.split(definition, prompt)[0])


def bound_by(statements: Iterable[ast.stmt]) -> set[str]:
    """Returns the names that any of the statements binds."""
    return {name for statement in statements for name in bound_names(statement)}


def _is_library_import(node: ast.stmt, entry_point: str) -> bool:
    match node:
        case ast.Import(aliases):
            modules = [alias.name for alias in aliases]
        case ast.ImportFrom(str(module)):
            modules = [module]
        case _:
            return False
    is_library = all(module.partition(".")[0] in _LIBRARIES for module in modules)
    return is_library and bound_names(node).isdisjoint(["*", entry_point])


def _helpers(
    stated: list[ast.stmt], solved: list[ast.stmt], entry_point: str, imported: set[str]
) -> list[ast.FunctionDef]:
    """Returns the prompt's finished functions, of which the tests can have a copy of their own."""
    functions = [
        node
        for node in stated
        if isinstance(node, ast.FunctionDef) and node.name != entry_point and not _is_stub(node)
    ]
    with deep_recursion():
        if functions and solved:  # one that the reference changes is the answer's to change
            unchanged = set(map(ast.dump, solved))
            functions = [node for node in functions if ast.dump(node) in unchanged]
        needs = {node.name: free_names(ast.unparse(node)) for node in functions}
    # One that leans on anything else may share state with the answer.
    while True:
        available = BUILTINS | imported | {node.name for node in functions}
        independent = [node for node in functions if needs[node.name] <= available]
        if len(independent) == len(functions):
            return functions
        functions = independent


def _is_stub(function: ast.FunctionDef) -> bool:
    for statement in function.body:
        match statement:
            case ast.Pass() | ast.Raise() | ast.Expr(ast.Constant()):
                pass
            case _:
                return False
    return True
