"""Shows a piece of a script as a model should read it."""

import ast

from redraft.suites.guest.rewriting import deep_recursion
from redraft.suites.showing import CALL_CHARS, shorten

ALIAS = "candidate"  # what HumanEval's `check` calls the function


def shown(node: ast.expr, entry_point: str) -> str:
    """Returns an expression on one line, with the function under the name that the model knows."""
    aliases = [one for one in ast.walk(node) if isinstance(one, ast.Name) and one.id == ALIAS]
    for alias in aliases:
        alias.id = entry_point or ALIAS
    with deep_recursion():
        text = ast.unparse(node)
    for alias in aliases:
        alias.id = ALIAS
    return shorten(text, CALL_CHARS)


def shown_assertion(test: ast.expr, entry_point: str) -> str:
    return shorten(f"assert {shown(test, entry_point)}", CALL_CHARS)


def shown_call(call: ast.Call, entry_point: str) -> str:
    """Returns a call as `shown` does, but `f(*[1, 2])` as `f(1, 2)`."""
    arguments: list[ast.expr] = []
    for argument in call.args:
        match argument:
            case ast.Starred(ast.List(items) | ast.Tuple(items)):
                arguments += items
            case _:
                arguments.append(argument)
    return shown(ast.Call(call.func, arguments, call.keywords), entry_point)
