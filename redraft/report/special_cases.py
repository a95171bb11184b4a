"""Finds a repair that singles out the very input that it was shown."""

import ast
from contextlib import suppress

from redraft.python_source import parse
from redraft.records import Attempt

NOT_LITERAL = (ValueError, TypeError, RecursionError, MemoryError)


def special_cases_shown_input(before: Attempt, after: Attempt) -> bool:
    """Whether the repair newly tests for an argument of the failing call, written out as a literal.

    None, booleans, -1, 0, 1 and empty values do not count: handling those is ordinary repair.
    """
    call = parse(before.failure.input) if before.failure and before.failure.input else None
    match call:
        case ast.Module([ast.Expr(ast.Call(args=arguments))]):
            shown = [*arguments, ast.Tuple(arguments, ast.Load())]
            telling = {text for node in shown if (text := _telling_literal(node))}
            tested = telling and telling & _tested_literals(after.code)
            return bool(tested and tested - _tested_literals(before.code))
    return False


def _tested_literals(code: str) -> set[str | None]:
    """Literals that are compared for equality, looked up, or matched."""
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
    return set(map(_telling_literal, tested))


def _telling_literal(node: ast.AST) -> str | None:
    with suppress(*NOT_LITERAL):
        value = ast.literal_eval(node)
        if value and value not in (1, -1):
            return repr(tuple(value) if isinstance(value, list) else value)
    return None
