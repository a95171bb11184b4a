"""Keeps the results of one answer's tests, and knows whether more are wanted."""

from collections.abc import Hashable

from redraft.records import Failure, Status, Verdict

MAX_TIMEOUTS = 3  # where every test is to be run, those after so many count as failed


class Tally:
    """The results so far, in the order of the tests. A pass is None."""

    def __init__(self, tests: int | None, partial: bool) -> None:
        self.tests = tests  # None until it is known
        self.partial = partial
        self.results: list[Failure | None] = []
        self.load_failure: Failure | None = None  # of the answer or the tests, before any test
        self._failures = 0
        self._timeouts = 0

    @property
    def next_test(self) -> int:
        return len(self.results)

    @property
    def is_complete(self) -> bool:
        """Says whether every test has its result."""
        return self.tests is not None and len(self.results) >= self.tests

    @property
    def wants_more(self) -> bool:
        """Says whether another test's result could change the verdict."""
        if self.is_complete or self.load_failure:
            return False
        return self._timeouts < MAX_TIMEOUTS if self.partial else not self._failures

    @property
    def first_failure(self) -> Failure | None:
        return self.load_failure or next(filter(None, self.results), None)

    def add(self, failure: Failure | None) -> None:
        """Takes the next test's result."""
        self.results.append(failure)
        if failure:
            self._failures += 1
            self._timeouts += failure.status is Status.TIMEOUT

    def add_passes(self, count: int) -> None:
        self.results += [None] * count

    def forget_from(self, test: int) -> None:
        """Forgets that test's result and the later ones, since their job is to be tried again."""
        for failure in filter(None, self.results[test:]):
            self._failures -= 1
            self._timeouts -= failure.status is Status.TIMEOUT
        del self.results[test:]
        self.load_failure = None

    def has_passed(self, test: int) -> bool:
        return test < len(self.results) and self.results[test] is None

    def verdict(self, sealed: bool) -> Verdict:
        """Returns the verdict, in which a test that did not run counts as failed."""
        tests: dict[Hashable, bool] | None = None
        if self.partial:
            tests = {test: self.has_passed(test) for test in range(self.tests or 0)}
        return Verdict(failure=self.first_failure, tests=tests, sealed=sealed)
