"""Indexes a reply's statements by the names that they touch, and finds the model's own tests."""

import builtins
import re
from collections import defaultdict
from collections.abc import Iterable

from redraft.extraction.python.statements import Statement

BUILTINS = frozenset(vars(builtins))

_DRIVER_START = re.compile(r"if\W+(?:__name__\s*==|__main__)|def test")
_DRIVER_MODULES = ("sys.", "test.")  # one of these is in every match of the next pattern
_DRIVER_CALL = re.compile(r"\bsys\.(?:stdin|argv)\b|\b(?:unittest|pytest|doctest)\.\w+\(")


def shows_or_checks(statement: Statement) -> bool:
    return "print" in statement.calls or "assert" in statement.calls


class Uses:
    """For each name, the statements that bind it and those that read it, in the reply's order."""

    def __init__(self, statements: Iterable[Statement]) -> None:
        self.statements = list(statements)
        self.binders: defaultdict[str, list[Statement]] = defaultdict(list)
        self.readers: defaultdict[str, list[Statement]] = defaultdict(list)
        for statement in self.statements:
            for name in statement.binds:
                self.binders[name].append(statement)
            for name in statement.reads:
                self.readers[name].append(statement)

    def find_tests(self, answer: Statement, entry_point: str) -> set[Statement]:
        """Finds whatever reads input or runs the entry point, directly or through others."""
        pending = self._direct_tests(answer, entry_point)
        tests = {answer}
        traced = {entry_point}
        while pending:
            statement = pending.pop()
            if statement in tests:
                continue
            tests.add(statement)
            for name in statement.binds - traced:
                traced.add(name)
                # A variable with another source, such as a loop's `i`, proves nothing.
                if statement.is_definition or self._has_one_source(name):
                    pending += self._users(name)
        return tests - {answer}

    def _direct_tests(self, answer: Statement, entry_point: str) -> list[Statement]:
        tests = [statement for statement in self.statements if _is_driver(statement.code)]
        tables = {name for name in answer.reads - {entry_point} if self._is_variable(name)}
        for statement in self._users(entry_point):
            # `table.append(f(n))` runs the entry point, but to fill what the answer reads.
            fills_table = tables and tables & statement.changes and not shows_or_checks(statement)
            if not fills_table:
                tests.append(statement)
        if not self.binders["input"]:
            tests += self.readers["input"]
        return tests

    def _is_variable(self, name: str) -> bool:
        return any(binder.is_assignment for binder in self.binders[name])

    def _has_one_source(self, name: str) -> bool:
        return len(self.binders[name]) == 1 and name not in BUILTINS

    def _users(self, name: str) -> list[Statement]:
        """Returns the readers of a name, but for those that only mention a function.

        `f = cache(f)`, `f.memo = {}`, `@f.register` and a table of handlers run nothing.
        """
        is_function = any(binder.is_definition for binder in self.binders[name])
        users = []
        for reader in self.readers[name]:
            only_stores_it = is_function and reader.is_assignment and name not in reader.calls
            if not (only_stores_it or reader.code.startswith(f"@{name}.")):
                users.append(reader)
        return users


def _is_driver(code: str) -> bool:
    """Says whether code is a main guard or a test, or uses standard input or a test library."""
    if _DRIVER_START.match(code):
        return True
    return any(module in code for module in _DRIVER_MODULES) and bool(_DRIVER_CALL.search(code))
