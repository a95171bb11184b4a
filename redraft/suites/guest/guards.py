"""Closes the cheap gaps of tests that share their process with an answer.

The tests are rewritten to hold their own built-ins and helpers, to put back any assertion that was
replaced, and to refuse a value that equals everything. An answer that sets out to can undo it all.
"""

import builtins
import sys
from contextlib import suppress
from itertools import islice
from operator import is_
from types import SimpleNamespace
from typing import Any

from redraft.suites.guest.reporting import CANDIDATE, LEAVES, import_module, run_source

GUARD = "_redraft_guard_"
INSPECTED_ITEMS = 256
# No honest value equals all of one row.
UNLIKE: list[tuple[Any, ...]] = [
    (object(), object()),
    (True, False),
    (-(10**9) - 7, 10**9 + 8, 10**9 + 9),
    (-1e9 - 0.25, 1e9 + 0.5),
    ("?", "no such text"),
    ([None], [-7, -7, "?"]),
    ((None,), (-7, -7, "?")),
    ({"?": None}, {-7: -7}),
]
# Tests often patch the first three for the answer's sake, and `super` must keep its name.
NOT_HELD = ("open", "input", "print", "super")
JUDGES = {
    "builtins": ("abs", "all", "any", "isinstance", "len", "round", "sorted", "type"),
    "math": ("isclose", "fabs", "isnan", "isinf"),
    "numpy": ("allclose", "isclose", "array_equal", "array_equiv", "all", "abs"),
    "numpy.testing": (),
    "pandas.testing": (),
    "pytest": ("approx", "raises"),
}
JUDGES_NAMES = frozenset(name for names in JUDGES.values() for name in names)


def equals_anything(value: Any, rows: Any = UNLIKE, is_suspect: Any = lambda item: True) -> bool:
    pending = [value]
    for item in islice(pending, INSPECTED_ITEMS):
        kind = type(item)
        if kind in (list, tuple, dict):
            pending += islice(item.values() if kind is dict else item, 16)
        elif kind not in LEAVES and is_suspect(item):
            for row in rows:
                with suppress(Exception):  # an honest class may assume its own kind
                    if all(item == other for other in row):
                        return True
    return False


def is_judge(name: str) -> bool:
    return name in JUDGES_NAMES or name.startswith("assert")


class Guard:
    """Make it before the answer is loaded."""

    def __init__(self, tests: str, given: str, answers: Any, files: Any = (CANDIDATE,)) -> None:
        """`given` defines the task's own helpers, and `answers` names what is the answer's."""
        self.tests, self.files = tests, files
        held = {name: one for name, one in vars(builtins).items() if name not in NOT_HELD}
        run_source(given, "<given>", names := {"__builtins__": dict(vars(builtins))})
        held = {k: v for k, v in (held | names).items() if k not in answers and k[0] != "_"}
        self.held = SimpleNamespace(**held)
        self.originals: list[tuple[Any, list[str], list[Any]]] = []
        for module, judges in JUDGES.items():
            package, _, part = module.partition(".")
            if package in tests and part in tests:
                with suppress(ImportError):
                    import_module(module)
            if found := sys.modules.get(module):
                self.watch(found, judges or [name for name in vars(found) if is_judge(name)])
        if "unittest" in tests:
            self.watch_unittest(import_module("unittest"))
        setattr(builtins, GUARD, self)

    def watch(self, owner: Any, names: Any) -> None:
        """Not those that the tests may patch themselves."""
        signs = ('.{}"', ".{}'", '"{}"', "'{}'", ".{} = ")
        kept = [one for one in names if not any(sign.format(one) in self.tests for sign in signs)]
        self.originals.append((owner, kept, [vars(owner).get(name) for name in kept]))

    def watch_unittest(self, unittest: Any) -> None:
        self.watch(unittest, ["TestCase"])
        for kind in (unittest.TestCase, unittest.TestSuite, unittest.TestLoader):
            self.watch(kind, [name for name in vars(kind) if not name.startswith("__")])

        def new(kind: Any, *arguments: Any) -> Any:
            frame: Any = sys._getframe()
            while frame := frame.f_back:
                if frame.f_code.co_filename in self.files:
                    raise RuntimeError("the code tried to skip the test")
            return Exception.__new__(kind, *arguments)

        for kind in (unittest.SkipTest, unittest.case._ShouldStop):
            kind.__new__ = new

    def restored(self, value: Any = None) -> Any:
        for owner, names, originals in self.originals:
            if not all(map(is_, map(vars(owner).get, names), originals)):
                for name, original in zip(names, originals, strict=True):
                    setattr(owner, name, original)
        return value

    def screened(self, value: Any) -> Any:
        if type(value) not in LEAVES and equals_anything(value, UNLIKE, self.is_answers):
            raise TypeError("the result claims to be equal to anything")
        return value

    def is_answers(self, value: Any) -> bool:
        """Whether the answer decides what it equals. Trying others could change or slow them."""
        kind = type(value)
        if kind.__module__ == "unittest.mock":
            return kind.__name__ == "_ANY" and "ANY" not in self.tests
        return getattr(getattr(kind.__eq__, "__code__", None), "co_filename", "") in self.files

    def compile(self, tests: str, filename: str) -> Any:
        import ast

        return compile(self.rewritten(ast.parse(tests)), filename, "exec", dont_inherit=True)

    def rewritten(self, tree: Any) -> Any:
        import ast  # only tests that are guarded pay for it

        nodes = list(ast.walk(tree))
        held = set(vars(self.held))
        for node in nodes:
            match node:
                case ast.ImportFrom(module, [ast.alias("*")]) if module != "solution":
                    held.clear()
                case ast.alias(name, alias):
                    held.discard(alias or name.partition(".")[0])
                case ast.Name(name, ast.Store() | ast.Del()) | ast.arg(name):
                    held.discard(name)
                case _:
                    held.discard(getattr(node, "name", None))

        def guard(attribute: str) -> Any:
            return ast.Attribute(ast.Name(GUARD, ast.Load()), attribute, ast.Load())

        def through(method: str, node: Any) -> Any:
            if isinstance(node, ast.Constant | ast.Starred):
                return node
            return ast.copy_location(ast.Call(guard(method), [node], []), node)

        class Rewriter(ast.NodeTransformer):
            def visit_Name(self, node: ast.Name) -> Any:
                if node.id not in held:
                    return node
                return ast.copy_location(ast.Attribute(guard("held"), node.id, ast.Load()), node)

            def visit_Attribute(self, node: ast.Attribute) -> Any:
                self.generic_visit(node)
                if is_judge(node.attr):
                    node.value = through("restored", node.value)
                return node

            def visit_MatchValue(self, node: ast.MatchValue) -> Any:
                return node  # a pattern may hold no call

            def visit_Compare(self, node: ast.Compare) -> Any:
                self.generic_visit(node)
                node.left = through("screened", node.left)
                node.comparators = [through("screened", one) for one in node.comparators]
                return node

            def visit_Call(self, node: ast.Call) -> Any:
                is_assertion = getattr(node.func, "attr", "").startswith("assert")
                self.generic_visit(node)
                if is_assertion:  # the answer has run since the assertion was looked up
                    node.args = [through("restored", through("screened", a)) for a in node.args]
                return node

            def visit_ImportFrom(self, node: ast.ImportFrom) -> Any:
                if not any(is_judge(alias.name) for alias in node.names):
                    return node
                restoring = ast.Expr(ast.Call(guard("restored"), [], []))
                return [ast.copy_location(restoring, node), node]

        return ast.fix_missing_locations(Rewriter().visit(tree))
