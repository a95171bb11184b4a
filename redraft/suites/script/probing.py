"""Puts probes into a script that runs beside the answer, so that a failure can show its values.

Each comparison stays Python's own, and the answer is still called from the script's own frame.
"""

import ast
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from redraft.errors import SampleFault
from redraft.suites.guest.rewriting import deep_recursion, guarded, through_guard
from redraft.suites.script.helpers import Helpers
from redraft.suites.script.steps import Outline, parse_tests, recorded, recorder_call
from redraft.suites.script.wording import ALIAS, shown_assertion, shown_call

Side = Literal["left", "right"]


class AssertionSite(NamedTuple):
    text: str
    actual_side: Side | None  # where it is an equality


class CallSite(NamedTuple):
    text: str
    is_positional: bool  # so its arguments, as they were evaluated, show the whole call


class ProbedStep(NamedTuple):
    line: int  # of the top-level statement that leads to it
    asserts: bool  # it can fail by design, and so ends a test


class Probed(NamedTuple):
    source: str
    steps: tuple[ProbedStep, ...]
    assertions: tuple[AssertionSite, ...]
    calls: tuple[CallSite, ...]


@lru_cache(maxsize=512)
def probed(tests: str, entry_point: str, held: frozenset[str] | None) -> Probed:
    """Returns the script with its probes. It is guarded too, unless `held` is None."""
    tree = parse_tests(tests)
    with deep_recursion():
        outline = Outline(tree)
        helpers = Helpers(tree)
        steps = [ProbedStep(one.line, helpers.is_test(one.statement)) for one in outline.steps]
        outline.replace(
            {one.statement: recorded(n, [one.statement]) for n, one in enumerate(outline.steps)}
        )
        prober = _Prober(entry_point, held)
        prober.visit(tree)
        if held is not None:
            guarded(tree, held)
        try:
            source = ast.unparse(tree)
        except ValueError as error:
            raise SampleFault(f"the tests of this problem cannot be probed: {error}") from error
    return Probed(source, tuple(steps), tuple(prober.assertions), tuple(prober.calls))


class _Prober(ast.NodeTransformer):
    def __init__(self, entry_point: str, held: frozenset[str] | None) -> None:
        self._entry_point, self._is_guarded = entry_point, held is not None
        self._held = held or frozenset()
        self._functions = {ALIAS, entry_point}
        self.assertions: list[AssertionSite] = []
        self.calls: list[CallSite] = []

    def visit_Assert(self, node: ast.Assert) -> Any:
        text = shown_assertion(node.test, self._entry_point)
        side = self._actual_side(node.test)
        entering = recorder_call("enter", len(self.assertions))
        self.assertions.append(AssertionSite(text, side))
        node.test = self.visit(node.test)
        if side:
            assert isinstance(node.test, ast.Compare)
            node.test.left = recorder_call("keep", "left", node.test.left)
            node.test.comparators = [recorder_call("keep", "right", *node.test.comparators)]
        return [ast.Expr(entering), node, ast.Expr(recorder_call("leave"))]

    def visit_JoinedStr(self, node: ast.JoinedStr) -> Any:
        return node  # before Python 3.12, an f-string cannot hold every expression

    def visit_Expr(self, node: ast.Expr) -> Any:
        self.generic_visit(node)
        match node.value:
            case ast.Call(ast.Attribute(ast.Name("sys"), "exit"), status, []):
                node.value = recorder_call("exit", *status)
            case ast.Call(ast.Name("exit" | "quit" as name), status, []) if name in self._held:
                node.value = recorder_call("exit", *status)
        return node

    def visit_Raise(self, node: ast.Raise) -> Any:
        self.generic_visit(node)
        match node.exc:
            case ast.Call(ast.Name("SystemExit"), status, []):
                node.exc = recorder_call("exit", *status)
        return node

    def visit_Call(self, node: ast.Call) -> Any:
        if not (isinstance(node.func, ast.Name) and node.func.id in self._functions):
            return self.generic_visit(node)
        number = len(self.calls)
        self.calls.append(CallSite(shown_call(node, self._entry_point), not node.keywords))
        self.generic_visit(node)
        node.args = [ast.Starred(recorder_call("call", number, *node.args), ast.Load())]
        result = through_guard("screened", node) if self._is_guarded else node
        return recorder_call("keep", "returned", result)

    def _actual_side(self, test: ast.expr) -> Side | None:
        """Says which side of an equality is the answer's."""
        match test:
            case ast.Compare(left, [ast.Eq() | ast.Is()], [right]):
                left_names, right_names = _names_in(left), _names_in(right)
                is_swapped = right_names & self._functions and not left_names & self._functions
                return "right" if is_swapped or not left_names else "left"
        return None


def _names_in(node: ast.expr) -> set[str]:
    return {one.id for one in ast.walk(node) if isinstance(one, ast.Name)}
