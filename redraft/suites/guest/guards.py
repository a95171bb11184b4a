"""Closes the cheap gaps of tests that share their process with an answer.

Guarded tests hold their own built-ins and helpers, put back any assertion that was replaced, and
refuse a value that equals everything. An answer that sets out to can undo it all.
"""

import builtins
import sys
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from operator import is_
from types import FunctionType, MemberDescriptorType, ModuleType, SimpleNamespace
from typing import Any

from redraft.suites.guest.plans import ANSWER_FILE, TESTS_FILE, GuardPlan
from redraft.suites.guest.running import import_module, run_source
from redraft.suites.guest.values import LEAVES

GUARD = "_redraft_guard_"  # the built-in by which rewritten tests reach their guard
MAX_INSPECTED_OBJECTS = 256
MAX_INSPECTED_ITEMS = 4096  # of one container
# Tests that keep comparing large containers would spend the answer's time on inspecting them.
ITEMS_INSPECTED_IN_FULL = 1 << 20
FEW_ITEMS = 8  # of each container, after that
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
# The functions by which tests decide. Where none is named, it is all that begin with "assert".
JUDGES = {
    "builtins": ("abs", "all", "any", "isinstance", "len", "round", "sorted", "type"),
    "math": ("isclose", "fabs", "isnan", "isinf"),
    "numpy": ("allclose", "isclose", "array_equal", "array_equiv", "all", "abs"),
    "numpy.testing": (),
    "pandas.testing": (),
    "pytest": ("approx", "raises"),
}
_JUDGES_NAMES = frozenset(name for names in JUDGES.values() for name in names)
_SIGNS_OF_PATCHING = ('.{}"', ".{}'", '"{}"', "'{}'", ".{} = ")


def is_judge(name: str) -> bool:
    """Says whether a function of this name may decide a test."""
    return name in _JUDGES_NAMES or name.startswith("assert")


class Originals:
    """Attributes of modules and classes as they were, so that they can be put back."""

    def __init__(self) -> None:
        self._kept: list[tuple[Any, list[str], list[Any]]] = []

    def keep(self, owner: Any, names: Iterable[str]) -> None:
        listed = list(names)
        self._kept.append((owner, listed, [vars(owner).get(name) for name in listed]))

    def put_back(self) -> None:
        for owner, names, originals in self._kept:
            if not all(map(is_, map(vars(owner).get, names), originals)):
                for name, original in zip(names, originals, strict=True):
                    setattr(owner, name, original)


class Guard:
    """What rewritten tests turn to. It must be made before the answer is loaded."""

    def __init__(self, plan: GuardPlan, answer_files: tuple[str, ...] = (ANSWER_FILE,)) -> None:
        self._tests = plan.tests or ""
        self._answer_files = answer_files
        self._originals = Originals()
        self._inspected_items = 0
        given: dict[str, Any] = {}
        if plan.given:
            given["__builtins__"] = dict(vars(builtins))
            run_source(plan.given, "<given>", given)
        self.held = SimpleNamespace()
        for name in plan.held:
            for source in (vars(builtins), given):
                if name in source:
                    setattr(self.held, name, source[name])
        if plan.tests is not None:
            self._watch_judges()
            setattr(builtins, GUARD, self)

    def is_shadowed_in(self, names: dict[str, Any]) -> bool:
        """Says whether the answer's globals give a held name another meaning."""
        return any(names.get(name, held) is not held for name, held in vars(self.held).items())

    def restored(self, value: Any = None) -> Any:
        """Puts back every assertion that was replaced, and returns the value."""
        self._originals.put_back()
        return value

    def screened(self, value: Any) -> Any:
        """Returns the value, unless it or something inside it equals anything."""
        if type(value) not in LEAVES and self._holds_wildcard(value):
            raise TypeError("the result claims to be equal to anything")
        return value

    def _watch_judges(self) -> None:
        for name, judges in JUDGES.items():
            package, _, part = name.partition(".")
            if package in self._tests and part in self._tests:
                with suppress(ImportError):
                    import_module(name)
            if module := sys.modules.get(name):
                self._watch(module, judges or filter(is_judge, vars(module)))
        if "unittest" in self._tests:
            self._watch_unittest(import_module("unittest"))

    def _watch(self, owner: Any, names: Iterable[str]) -> None:
        self._originals.keep(owner, (name for name in names if not self._may_patch(name)))

    def _may_patch(self, name: str) -> bool:
        """Says whether the tests may replace a function of this name themselves."""
        return name in self._tests and any(
            sign.format(name) in self._tests for sign in _SIGNS_OF_PATCHING
        )

    def _watch_unittest(self, unittest: Any) -> None:
        self._watch(unittest, ["TestCase"])
        for kind in (unittest.TestCase, unittest.TestSuite, unittest.TestLoader):
            self._watch(kind, [name for name in vars(kind) if not name.startswith("__")])

        def new_unless_from_the_answer(kind: Any, *arguments: Any) -> Any:
            frame: Any = sys._getframe(1)
            while frame:
                if frame.f_code.co_filename in self._answer_files:
                    raise RuntimeError("the code tried to skip the test")
                frame = frame.f_back
            return Exception.__new__(kind, *arguments)

        for kind in (unittest.SkipTest, unittest.case._ShouldStop):
            kind.__new__ = new_unless_from_the_answer

    @property
    def _is_thorough(self) -> bool:
        return self._inspected_items < ITEMS_INSPECTED_IN_FULL

    def _holds_wildcard(self, value: Any) -> bool:
        max_objects = MAX_INSPECTED_OBJECTS if self._is_thorough else FEW_ITEMS
        found, seen = [value], {id(value)}
        for one in islice(found, max_objects):
            if self._may_be_wildcard(one) and _equals_anything(one):
                return True
            if len(found) < max_objects:
                for part in self._parts_that_are_objects(one):
                    if id(part) not in seen:
                        seen.add(id(part))
                        found.append(part)
        return False

    def _parts_that_are_objects(self, value: Any) -> list[Any]:
        parts = _parts(value, MAX_INSPECTED_ITEMS if self._is_thorough else FEW_ITEMS)
        self._inspected_items += len(parts)
        if LEAVES.issuperset(map(type, parts)):
            return []
        return [part for part in parts if type(part) not in LEAVES]

    def _may_be_wildcard(self, value: Any) -> bool:
        """Says whether the answer may decide what it equals. Trying others could change them."""
        kind = type(value)
        if kind.__module__ == "unittest.mock":
            return kind.__name__ == "_ANY" and "ANY" not in self._tests
        for base in kind.__mro__:
            if "__eq__" in vars(base):
                method = vars(base)["__eq__"]
                break
        if not isinstance(method, FunctionType):
            return not hasattr(method, "__objclass__")  # a type that is written in C has one
        filename = method.__code__.co_filename
        is_library_or_test = filename.startswith(("/", "<frozen")) or filename == TESTS_FILE
        return filename in self._answer_files or not is_library_or_test


def _equals_anything(value: Any) -> bool:
    for row in UNLIKE:
        with suppress(Exception):  # an honest class may assume its own kind
            if all(value == other for other in row):
                return True
    return False


def _parts(value: Any, max_items: int) -> list[Any]:
    """Returns the items and attributes of a value, without running any code of its class."""
    kind = type(value)
    parts: list[Any] = []
    if issubclass(kind, dict):
        parts += islice(dict.values(value), max_items)
    for container in (list, tuple, deque):
        if issubclass(kind, container):
            parts += islice(container.__iter__(value), max_items)
    if kind.__module__ != "builtins" and not issubclass(kind, type | ModuleType):
        parts += _attributes(value)
    return parts


def _attributes(value: Any) -> list[Any]:
    attributes: list[Any] = []
    with suppress(Exception):
        attributes += object.__getattribute__(value, "__dict__").values()
    for base in type(value).__mro__:
        if "__slots__" in vars(base):
            for slot in vars(base).values():
                if type(slot) is MemberDescriptorType:
                    with suppress(AttributeError):
                        attributes.append(slot.__get__(value))
    return attributes
