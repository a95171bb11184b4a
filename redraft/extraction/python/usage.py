"""Indexes statements by the names they touch, and finds those that only try the answer out."""

import builtins
import re
from collections import defaultdict
from collections.abc import Iterable

from redraft.extraction.python.statements import Statement

BUILTINS = frozenset(vars(builtins))
_DRIVER = re.compile(
    r"\Aif\W+(?:__name__\s*==|__main__)|\Adef test|\bsys\.(?:stdin|argv)\b"
    r"|\b(?:unittest|pytest|doctest)\.\w+\("
)


class Usage:
    def __init__(self, statements: Iterable[Statement]) -> None:
        self.statements = list(statements)
        self.binders: defaultdict[str, list[Statement]] = defaultdict(list)
        self.readers: defaultdict[str, list[Statement]] = defaultdict(list)
        for statement in self.statements:
            for name in statement.names.binds:
                self.binders[name].append(statement)
            for name in statement.names.reads:
                self.readers[name].append(statement)

    def find_tests(self, answer: Statement, entry_point: str) -> set[Statement]:
        """Whatever reads input or runs the entry point, directly or through other statements."""
        pending = [s for s in self.statements if _DRIVER.search(s.code)]
        tables = {
            name
            for name in answer.names.reads
            if any(s.is_assignment for s in self.binders[name]) and name != entry_point
        }
        # `table.append(f(n))` runs the entry point, but to fill what the answer reads.
        pending += (
            s
            for s in self._users(entry_point)
            if s.names.changes.isdisjoint(tables) or s.names.calls & {"print", "assert"}
        )
        if not self.binders["input"]:
            pending += self.readers["input"]
        tests = {answer}
        traced = {entry_point}
        while pending:
            if (statement := pending.pop()) in tests:
                continue
            tests.add(statement)
            for name in statement.names.binds - traced:
                traced.add(name)
                # A variable with another source, such as a loop's `i`, proves nothing.
                if statement.is_definition or self._has_one_source(name):
                    pending += self._users(name)
        return tests - {answer}

    def _has_one_source(self, name: str) -> bool:
        return len(self.binders[name]) == 1 and name not in BUILTINS

    def _users(self, name: str) -> list[Statement]:
        """`f = cache(f)`, `f.memo = {}` and a table of handlers name a function but run nothing."""
        is_function = any(s.is_definition for s in self.binders[name])
        return [
            s
            for s in self.readers[name]
            if not (is_function and s.is_assignment and name not in s.names.calls)
            and not s.code.startswith(f"@{name}.")
        ]
