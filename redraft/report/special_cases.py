"""Finds a repair that singles out the very input that it was shown."""

import ast
import re
from collections.abc import Iterable

from redraft.python_source import parse
from redraft.records import Attempt

NOT_LITERAL = (ValueError, TypeError, RecursionError, MemoryError)


def special_cases_shown_input(before: Attempt, after: Attempt) -> bool:
    """Whether the repair newly tests for an argument of the failing call, written out as a literal.

    None, booleans, -1, 0, 1 and empty values do not count: handling those is ordinary repair.
    """
    if not (before.failure and before.failure.input):
        return False
    match parse(before.failure.input):
        case ast.Module([ast.Expr(ast.Call(args=arguments))]):
            all_together = ast.Tuple(arguments, ast.Load())  # as in `if (a, b) == (3, 4)`
            literals = _unusual_literals([*arguments, all_together])
            if any(_may_hold(after.code, one) for one in literals):  # else nothing is parsed
                tested = literals & _tested_literals(after.code)
                return bool(tested) and not tested <= _tested_literals(before.code)
    return False


def _may_hold(code: str, literal: str) -> bool:
    """Whether the code has each word and whole number of the literal. Floats may be respelt."""
    words = re.findall(r"[A-Za-z0-9]+", literal.replace("_", ""))
    plain = code.replace("_", "")
    return bool(re.search(r"\d[.e]|\\", literal)) or all(word in plain for word in words)


def _tested_literals(code: str) -> set[str]:
    """The unusual literals that are compared for equality, looked up, or matched."""
    tested: list[ast.AST] = []
    for node in ast.walk(parse(code) or ast.Pass()):
        match node:
            case ast.Compare(left, [ast.Eq() | ast.NotEq()], [right]):
                tested += [left, right]
            case ast.Compare(_, [ast.In()], [ast.List(items) | ast.Tuple(items) | ast.Set(items)]):
                tested += items
            case ast.Dict(keys):
                tested += filter(None, keys)
            case ast.MatchValue(value):
                tested.append(value)
    return _unusual_literals(tested)


def _unusual_literals(nodes: Iterable[ast.AST]) -> set[str]:
    """The text of each literal that ordinary code would not test for. A list counts as a tuple."""
    literals = set()
    for node in nodes:
        try:
            value = ast.literal_eval(node)
        except NOT_LITERAL:
            continue
        if value and value not in (1, -1):
            literals.add(repr(tuple(value) if isinstance(value, list) else value))
    return literals
