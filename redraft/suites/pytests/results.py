"""What came of a project's tests, and how a model is told of those that failed."""

import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

from redraft.records import Failure, Status
from redraft.suites.showing import CALL_CHARS, shorten

MAX_EXPLAINED = 3
MAX_NAMED = 10
MESSAGE_CHARS = 700
_ADVICE = re.compile(r"\n\s*Use -v+ to get [^\n]*|, use '-vv' to show|\n\s*(?=\n)")


class Results(NamedTuple):
    """The outcome of each test that was not skipped, by its node id, and in order."""

    failure: Failure | None  # as the model is told it
    outcomes: dict[str, bool]
    not_run: int = 0  # tests that were collected, and not reached
    sealed: bool = False
    is_shadowed: bool = False
    failures: Mapping[str, Failure] = {}  # each by itself; that of the loading is under ""
    skipped: tuple[str, ...] = ()

    @property
    def passed(self) -> frozenset[str]:
        return frozenset(test for test, has_passed in self.outcomes.items() if has_passed)


def heading(test: str, statement: str | None) -> str:
    """Names a failed test, and the statement at which it failed."""
    return shorten(f"{test}: {statement}" if statement else test, CALL_CHARS)


def message(error: str) -> str:
    """Returns pytest's message without its advice, which a model cannot follow."""
    return shorten(_ADVICE.sub("", error), MESSAGE_CHARS)


def as_one(failures: dict[str, Failure]) -> Failure | None:
    """Returns the first failure, with the messages of the next two and the names of some more."""
    if not failures:
        return None
    first, *others = failures.values()
    parts = [first.error] if first.error else []
    for failure in others[: MAX_EXPLAINED - 1]:
        parts.append(f"Failing test: {failure.test}\n{_account(failure)}")
    if rest := list(failures)[MAX_EXPLAINED:MAX_NAMED]:
        parts.append(f"These fail too: {listed(rest)}")
    return first.updated(error="\n\n".join(parts) or None)


def _account(failure: Failure) -> str:
    """Says how a test failed. A sealed one has values, where pytest would have a message."""
    if failure.error:
        return failure.error
    if failure.actual is None:
        return "It ran out of time." if failure.status == Status.TIMEOUT else "It failed."
    if failure.expected is None:
        return f"Returned: {failure.actual}"
    return f"Expected: {failure.expected}\nActual: {failure.actual}"


def with_regressions(failure: Failure, failed: list[str], before: Collection[str]) -> Failure:
    """Adds which of the failed tests the edits have broken. Those in `before` passed without."""
    parts = [failure.error] if failure.error else []
    if broken := [test for test in failed if test in before]:
        parts.append(f"A regression: these passed before the edits: {listed(broken)}")
    if unfixed := [test for test in failed if test not in before]:
        parts.append(f"Not fixed yet: these failed before too: {listed(unfixed)}")
    return failure.updated(error="\n\n".join(parts) or None)


def listed(tests: list[str]) -> str:
    return ", ".join(shorten(test, 120) for test in tests[:MAX_NAMED])
