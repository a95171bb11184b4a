"""Reads the tests that a model wrote for its own answer, in whichever style it chose."""

import ast
import re
import sys
from collections.abc import Iterator

from redraft.fences import fenced_parts
from redraft.python_source import DEFINITIONS, bound_names, parse, statements_of

MAX_LINES = 500
_TEST_RUNNERS = ("pytest", "doctest")
_STARTS_A_RUNNER = re.compile(r"\bunittest\.(main|TextTestRunner)\(|\b(pytest|doctest)\.")


def script_in(reply: str, answer: str, entry_point: str) -> str:
    """The reply's tests as a script that runs after the answer. It is empty if there are none.

    A reply often repeats or imports the answer. That is left out, or the copy would be tested.
    """
    defined = {entry_point}
    defined.update(one.name for one in statements_of(answer) if isinstance(one, DEFINITIONS))
    tests = [one for one in _statements(reply) if _is_for_testing(one, defined)]
    if not any(map(_asserts, tests)):
        return ""
    script = "\n".join(map(ast.unparse, tests))
    return "\n".join([script, *_missing_calls(tests)])


def cases_in(reply: str) -> tuple[tuple[str, str], ...]:
    """The input and the output of each `assert run(INPUT) == OUTPUT` whose two are plain text."""
    cases = []
    for statement in _statements(reply):
        for node in ast.walk(statement):
            match node:
                case ast.Compare(
                    ast.Call(ast.Name("run"), [ast.Constant(str(given))]),
                    [ast.Eq()],
                    [ast.Constant(str(expected))],
                ):
                    cases.append((given, expected))
    return tuple(cases)


def _statements(reply: str) -> Iterator[ast.stmt]:
    """The statements of every block, with those under a main guard."""
    blocks = [part.lines for part in fenced_parts(reply)]
    for block in blocks or [reply.splitlines()]:
        for statement in _readable(block):
            if isinstance(statement, ast.If) and "__name__" in ast.unparse(statement.test):
                yield from statement.body
            else:
                yield statement


def _readable(block: list[str]) -> list[ast.stmt]:
    """A block's statements up to where it was cut off, or else its whole lines that assert."""
    lines = block[:MAX_LINES]
    for end in range(len(lines), 0, -1):
        if (module := parse("\n".join(lines[:end]))) and module.body:
            return module.body
    asserts = (line.strip() for line in lines if line.lstrip().startswith("assert "))
    return [statement for line in asserts for statement in statements_of(line)]


def _is_for_testing(statement: ast.stmt, defined: set[str]) -> bool:
    """Whether it neither stands in for the answer nor needs a runner of tests."""
    names = bound_names(statement)
    if names & {*defined, *_TEST_RUNNERS}:
        return False
    if isinstance(statement, ast.ImportFrom) and "*" in names:
        return statement.module in sys.stdlib_module_names
    return not _STARTS_A_RUNNER.search(ast.unparse(statement))


def _asserts(statement: ast.stmt) -> bool:
    for node in ast.walk(statement):
        if isinstance(node, ast.Assert):
            return True
        if isinstance(node, ast.Attribute) and node.attr.startswith("assert"):
            return True
    return False


def _missing_calls(statements: list[ast.stmt]) -> Iterator[str]:
    """A call of each test function or method that only a runner would have called."""
    nodes = (node for statement in statements for node in ast.walk(statement))
    used = {node.id for node in nodes if isinstance(node, ast.Name)}
    for statement in statements:
        if isinstance(statement, ast.FunctionDef):
            if _is_test(statement) and statement.name not in used and not statement.args.args:
                yield f"{statement.name}()"
        elif isinstance(statement, ast.ClassDef):
            is_unittest = any("TestCase" in ast.unparse(base) for base in statement.bases)
            for method in statement.body:
                if not (isinstance(method, ast.FunctionDef) and _is_test(method)):
                    continue
                if is_unittest:
                    yield f"{statement.name}({method.name!r}).debug()"
                else:
                    yield f"{statement.name}().{method.name}()"


def _is_test(function: ast.FunctionDef) -> bool:
    return function.name.startswith("test")
