"""Decides, from a problem alone, whether its Python tests can be sealed off from the answer.

Sealed tests run in a process that holds none of the answer's code. That changes no honest verdict
as long as only data passes between the two. Tests that need more share the answer's process.
"""

import ast
import re
import symtable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from redraft.python_source import parse
from redraft.suites.base import Suite
from redraft.suites.driver import Frames, decode
from redraft.suites.guest.remote import LIBRARIES
from redraft.suites.traffic import (
    BUILTINS,
    Traffic,
    bound_by,
    imported_by,
    leaves_no_trace,
    traffic_of,
)

# "trial" is sealed too, but fails an answer that gives out live objects. It is for references.
Protection = Literal["sealed", "trial", "guarded", "none"]
SEALING = ("sealed", "trial")

_ASKED_FOR = re.compile(
    r"(?i)(?:write|implement|define|def|functions?|\)`?,? and|\)`?,)\s+`?(\w+)\("
)


class Given(NamedTuple):
    """What a task says of the names that its tests use."""

    source: str = ""  # imports and helpers, of which the tests get a copy of their own
    names: frozenset[str] = frozenset()  # that it binds
    shadowed: frozenset[str] = frozenset()  # built-ins' names that an answer is to define


def given_by(prompt: str, entry_point: str, reference: str | None) -> Given:
    """`prompt` may be the start of the program, or words."""
    opening = re.split(rf"(?m)^(?:@.*\n)*(?:def|class) {re.escape(entry_point)}\b", prompt)[0]
    stated, solved = _statements(prompt) or _statements(opening), _statements(reference or "")
    imports = [
        node
        for node in (*stated, *solved)
        if _imports_library(node) and entry_point not in bound_by(node)
    ]
    kept = set(map(ast.dump, solved))
    helpers = {
        node.name: node
        for node in stated
        if isinstance(node, ast.FunctionDef) and node.name != entry_point and not _is_stub(node)
        if not solved or ast.dump(node) in kept
    }
    imported = {name for node in imports for name in bound_by(node)}
    # A helper that leans on anything else may share state with the answer.
    while impure := [
        name
        for name, node in helpers.items()
        if _unbound(ast.unparse(node)) - BUILTINS - imported - helpers.keys()
    ]:
        helpers = {name: node for name, node in helpers.items() if name not in impure}
    defined = {name for node in (*stated, *solved) for name in bound_by(node)}
    if not (stated or solved):
        defined = set(_ASKED_FOR.findall(prompt))
    source = "\n".join(map(ast.unparse, [*imports, *helpers.values()]))
    names = frozenset(imported | helpers.keys())
    return Given(source, names, frozenset(defined & BUILTINS - names))


class Boundary(NamedTuple):
    """What lies between some tests and an answer."""

    traffic: Traffic
    plan: dict[str, Any]  # for the driver

    @property
    def protection(self) -> Protection:
        """Where there is no reference to try."""
        return "sealed" if self.traffic == "data" else "guarded"

    def plan_for(self, protection: Protection) -> dict[str, Any]:
        kinds = {"guarded": protection == "guarded", "strict": protection == "trial"}
        return self.plan | kinds | {"sealed": protection in SEALING}


@lru_cache(maxsize=512)
def boundary_of(tests: str, entry_point: str, prompt: str, reference: str | None) -> Boundary:
    uses_more = _unbound(tests) - {entry_point}
    given = given_by(prompt, entry_point, reference) if uses_more else Given()
    return _boundary(tests, entry_point, given)


@lru_cache(maxsize=512)  # the variants of a problem differ in their prompts, and seldom in this
def _boundary(tests: str, entry_point: str, given: Given) -> Boundary:
    tree = parse(tests) or ast.Module([], [])
    nodes, unbound = list(ast.walk(tree)), _unbound(tests)
    names = {name for name in unbound - given.names if name not in BUILTINS - given.shadowed}
    names = (names | {entry_point}) - {"", "__file__"}
    modules = set()  # the tests' names for the answer's module
    for node in nodes:
        if isinstance(node, ast.ImportFrom) and node.module == "solution":
            names |= {alias.name for alias in node.names} - {"*"}
        elif isinstance(node, ast.alias) and node.name == "solution":
            modules.add(node.asname or node.name)
    for node in nodes:
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", None) in modules:
            names.add(node.attr)
    helpers = given.source if unbound & given.names else ""
    plan: dict[str, Any] = {
        "entry": entry_point,
        "names": sorted(names),
        "starred": {*unbound, entry_point} & (names | given.names),
        "given": helpers,
        "imports": "\n".join(ast.unparse(node) for node in tree.body if _imports_library(node)),
    }
    plan["leaves_no_trace"] = all(map(leaves_no_trace, [tree, *_statements(helpers)]))
    return Boundary(traffic_of(tree, names, entry_point, modules), plan)


def unprotected(suite: Suite) -> Suite:
    """With no seal and no guard, as the BigCode harness would run its tests."""
    return replace(suite, protection="none") if hasattr(suite, "protection") else suite  # type: ignore[type-var]


class SealingReport:
    """Reads the frames that every driver of sealed tests may send, and passes on the others."""

    def start(self) -> None:
        self._frames = Frames()
        self.is_garbled = self.needs_live_objects = False
        self.crossing_seconds = 0.0

    def feed(self, report: bytes) -> bool:
        try:
            for kind, body in self._frames.read(report):
                if kind == b"O":
                    self.crossing_seconds = float(decode(body))
                elif kind in b"UG":
                    self.needs_live_objects, self.is_garbled = kind == b"U", True
                else:
                    self.read(kind, body)
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
            self.is_garbled = True
        return not self.is_garbled

    def read(self, kind: bytes, body: bytes) -> None:
        raise NotImplementedError


def _statements(source: str) -> list[ast.stmt]:
    tree = parse(source)
    return tree.body if tree else []


@lru_cache(maxsize=512)
def _unbound(source: str) -> frozenset[str]:
    """The global names that it reads and never binds."""
    read: set[str] = set()
    with suppress(SyntaxError, ValueError):
        tables = [top := symtable.symtable(source, "tests", "exec")]
        for table in tables:
            tables += table.get_children()
            symbols = (one for one in table.get_symbols() if one.is_referenced())
            # `is_global` takes any function named "top" for the module.
            read |= {one.get_name() for one in symbols if not (one.is_local() or one.is_free())}
        read -= {one.get_name() for one in top.get_symbols() if one.is_local()}
    return frozenset(read)


def _imports_library(node: ast.stmt) -> bool:
    return isinstance(node, ast.Import | ast.ImportFrom) and all(
        path.partition(".")[0] in LIBRARIES and not path.startswith("__") and "*" not in path
        for path in imported_by(node)
    )


def _is_stub(node: ast.FunctionDef) -> bool:
    return all(
        isinstance(one, ast.Pass | ast.Raise)
        or (isinstance(one, ast.Expr) and isinstance(one.value, ast.Constant))
        for one in node.body
    )
