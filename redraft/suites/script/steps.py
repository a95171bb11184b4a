"""Divides a script into steps: the statements that run once each, in a known order.

Those are its top-level statements, and in the place of a function that is called just once, as
`check` is, the statements of that function.
"""

import ast
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from redraft.errors import SampleFault
from redraft.python_source import is_text, parse, walk_scope
from redraft.suites.guest.plans import RECORDER


class ScriptStep(NamedTuple):
    statement: ast.stmt
    line: int  # of the top-level statement that is this one, or that leads to it
    function: str  # that this top-level statement calls; "" if the step is at the top level


class Outline:
    """A script's steps, and the calls whose functions were opened up to find them."""

    def __init__(self, tree: ast.Module) -> None:
        self.tree = tree
        self.steps: list[ScriptStep] = []
        self.calls: list[tuple[ast.Call, ast.FunctionDef]] = []
        self._functions = _functions_named_once(tree)
        for statement in tree.body:
            self._add(statement, statement.lineno, "")
        opened = {function for _, function in self.calls}
        self.steps = [step for step in self.steps if step.statement not in opened]

    def _add(self, statement: ast.stmt, line: int, outermost: str) -> None:
        match statement:
            case ast.Expr(ast.Call(ast.Name(name)) as call) if name in self._functions:
                function = self._functions.pop(name)
                self.calls.append((call, function))
                for inner in function.body:
                    self._add(inner, line, outermost or name)
            case ast.Pass() | ast.ImportFrom("__future__"):
                pass
            case ast.Assert(ast.Constant(value)) if value:  # HumanEval has lines of `assert True`
                pass
            case _ if not is_text(statement):
                self.steps.append(ScriptStep(statement, line, outermost))

    def replace(self, replacements: Mapping[ast.stmt, ast.stmt]) -> None:
        """Puts other statements in the place of some steps, in the tree."""
        for body in [self.tree.body, *(function.body for _, function in self.calls)]:
            body[:] = [replacements.get(statement, statement) for statement in body]


def parse_tests(tests: str) -> ast.Module:
    """Returns a new tree of a problem's tests, in which a main guard is open."""
    tree = parse(tests)
    if tree is None:
        raise SampleFault("the tests of this problem are not valid Python")
    tree.body = [inner for statement in tree.body for inner in _unguarded(statement)]
    return tree


def _unguarded(statement: ast.stmt) -> list[ast.stmt]:
    """Returns what is under a main guard. The answer's stays shut, but the tests must run."""
    match statement:
        case ast.If(ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")])):
            return statement.body
    return [statement]


def recorder_call(method: str, *arguments: ast.expr | int | str) -> ast.Call:
    """Returns a call of a method of the guest's `Recorder`."""
    nodes = [one if isinstance(one, ast.expr) else ast.Constant(one) for one in arguments]
    return ast.Call(ast.Attribute(ast.Name(RECORDER, ast.Load()), method, ast.Load()), nodes, [])


def recorded(number: int, body: list[ast.stmt], method: str = "begins") -> ast.stmt:
    """Returns `if RECORDER.method(number): with RECORDER: body`."""
    recorder = ast.withitem(ast.Name(RECORDER, ast.Load()), None)
    block = ast.With([recorder], body, None, lineno=0)
    return ast.If(recorder_call(method, number), [block], [])


def _functions_named_once(tree: ast.Module) -> dict[str, ast.FunctionDef]:
    """Returns the plain top-level functions whose name stands in one place besides their `def`."""
    functions = [node for node in tree.body if isinstance(node, ast.FunctionDef)]
    if not functions:
        return {}
    mentions: Counter[str | None] = Counter()
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            mentions[node.id] += 1
        elif isinstance(node, ast.FunctionDef | ast.ClassDef | ast.alias):
            mentions[getattr(node, "asname", None) or node.name] += 1
    return {one.name: one for one in functions if mentions[one.name] == 2 and _is_plain(one)}


def _is_plain(function: ast.FunctionDef) -> bool:
    """Says whether calling a function runs its statements, from the first to the last."""
    if function.decorator_list:
        return False
    for statement in function.body:
        if not isinstance(statement, ast.Assert):
            for node in walk_scope(statement):
                if isinstance(node, ast.Yield | ast.YieldFrom | ast.Return):
                    return False
    return True
