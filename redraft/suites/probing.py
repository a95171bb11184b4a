"""Puts probes into a script of asserts, so that a failure can show its values.

Text is only inserted, so the script keeps its lines, and each comparison stays Python's own.
"""

import ast
from collections.abc import Collection
from functools import lru_cache
from itertools import accumulate
from typing import Literal, NamedTuple

from redraft.errors import SampleFault
from redraft.python_source import parse
from redraft.suites.guest.script import PROBE

ALIAS = "candidate"  # what HumanEval's `check` calls the function
Side = Literal["left", "right"]


class Site(NamedTuple):
    line: int
    last_line: int
    assertion: str | None  # the one that this is, or lies in
    call: str | None = None
    function: str | None = None
    actual_side: Side | None = None  # of an equality


class Probed(NamedTuple):
    source: str
    sites: tuple[Site, ...]
    names: frozenset[str]  # that the script reads and does not define


@lru_cache(maxsize=512)
def probed(tests: str, entry_point: str) -> Probed:
    tests = tests.replace("\r\n", "\n").replace("\r", "\n")
    if (tree := parse(tests)) is None:
        raise SampleFault("the tests of this problem are not valid Python")
    prober = _Prober(tests.encode(), entry_point)
    prober.visit(tree)
    text = bytearray(tests.encode())
    for at, _, added in sorted(prober.insertions, reverse=True):
        text[at:at] = added.encode()
    return Probed(text.decode(), tuple(prober.sites), _free_names(tree))


def assertion_spans(tests: str) -> list[range]:
    """The lines of each statement that asserts something, at the top level or in `check`."""
    spans: dict[int, range] = {}
    for top in (parse(tests) or ast.Module([], [])).body:
        is_check = isinstance(top, ast.FunctionDef) and top.name == "check"
        for node in top.body if is_check else [top]:  # type: ignore[attr-defined]
            is_run = not isinstance(node, ast.FunctionDef | ast.ClassDef)
            if is_run and any(map(_can_fail, ast.walk(node))):
                spans[node.lineno] = range(node.lineno, (node.end_lineno or node.lineno) + 1)
    return list(spans.values())


def _can_fail(node: ast.AST) -> bool:
    """HumanEval has lines of `assert True`."""
    return isinstance(node, ast.Assert) and not (
        isinstance(node.test, ast.Constant) and node.test.value
    )


def _free_names(tree: ast.AST) -> frozenset[str]:
    read: set[str] = set()
    bound: set[str] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            (read if isinstance(node.ctx, ast.Load) else bound).add(node.id)
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            bound.add(node.name)
        elif isinstance(node, ast.arg):
            bound.add(node.arg)
    return frozenset(read - bound)


class _Prober(ast.NodeVisitor):
    def __init__(self, text: bytes, entry_point: str) -> None:
        self._text, self._entry_point = text, entry_point
        self._starts = [0, *accumulate(len(line) + 1 for line in text.split(b"\n"))]
        self._functions = {ALIAS, entry_point}
        self._assertion: str | None = None
        self.sites: list[Site] = []
        self.insertions: list[tuple[int, int, str]] = []  # where, in which order, what

    def visit_Assert(self, node: ast.Assert) -> None:
        self._assertion = f"assert {self._shown(node.test)}"
        side: Side | None = None
        operands = {}
        match node.test:
            case ast.Compare(left, [ast.Eq() | ast.Is()], [right]):
                is_swapped = _mentions(right, self._functions) and not _mentions(
                    left, self._functions
                )
                side = "right" if is_swapped or _is_literal(left) else "left"
                operands = {"left": left, "right": right}
        site = self._add(Site(*_lines(node), self._assertion, actual_side=side))
        # The whole statement is not wrapped: its test may have parentheses of its own.
        self._insert(self._span(node.test)[0], f"{PROBE}.reach({site}) and (")
        for name, operand in operands.items():
            self._insert(self._span(operand)[0], f"{PROBE}.keep({name!r}, (")
            self.visit(operand)
            self._insert(self._span(operand)[1], "))")
        if not operands:
            self.visit(node.test)
        self._insert(self._span(node.test)[1], ")")
        self._assertion = None

    def visit_JoinedStr(self, node: ast.JoinedStr) -> None:
        """Before Python 3.12, positions inside an f-string are not reliable."""

    def visit_Call(self, node: ast.Call) -> None:
        if not (isinstance(node.func, ast.Name) and node.func.id in self._functions):
            self.generic_visit(node)
            return
        name = self._entry_point or ALIAS
        site = self._add(Site(*_lines(node), self._assertion, self._shown(node), name))
        shown = all(map(_is_literal, node.args))
        start, end = self._span(node.func)
        self._insert(start, f"(lambda *a, **k: {PROBE}.call({site}, {shown}, ")
        self._insert(end, ", *a, **k))")
        for argument in (*node.args, *node.keywords):
            self.visit(argument)

    def _add(self, site: Site) -> int:
        self.sites.append(site)
        return len(self.sites) - 1

    def _insert(self, at: int, text: str) -> None:
        # In `assert(x) == y` and `x is[]`, the probe's name would run into the keyword.
        gap = " " if self._text[max(at - 1, 0) : at].isalpha() else ""
        self.insertions.append((at, len(self.insertions), gap + text))

    def _span(self, node: ast.expr) -> tuple[int, int]:
        assert node.end_lineno and node.end_col_offset is not None
        return (
            self._starts[node.lineno - 1] + node.col_offset,
            self._starts[node.end_lineno - 1] + node.end_col_offset,
        )

    def _shown(self, node: ast.expr) -> str:
        """On one line, under the name that the model knows."""
        aliases = [n for n in ast.walk(node) if isinstance(n, ast.Name) and n.id == ALIAS]
        for alias in aliases:
            alias.id = self._entry_point or ALIAS
        text = ast.unparse(node)
        for alias in aliases:
            alias.id = ALIAS
        return text


def _lines(node: ast.stmt | ast.expr) -> tuple[int, int]:
    return node.lineno, node.end_lineno or node.lineno


def _mentions(node: ast.AST, names: Collection[str]) -> bool:
    return any(isinstance(inner, ast.Name) and inner.id in names for inner in ast.walk(node))


def _is_literal(node: ast.AST) -> bool:
    return not any(isinstance(inner, ast.Name | ast.Starred) for inner in ast.walk(node))
