"""A whole program, in any language, that reads standard input and is judged by what it prints."""

import re
from dataclasses import dataclass
from decimal import Decimal
from itertools import zip_longest
from math import isclose, isfinite
from typing import Any, Protocol, Self

from redraft.records import Failure, Status
from redraft.sandbox.base import MIB, Sandbox
from redraft.suites.cases import Case, CaseResult, Cases, Progress
from redraft.suites.compiled import explain, merged, runner_of
from redraft.suites.driver import Raised
from redraft.suites.output_checker import OutputChecker
from redraft.suites.showing import CALL_CHARS, VALUE_CHARS, Contrast, show
from redraft.suites.spreading import Part
from redraft.suites.text_store import TextStore

_REAL = re.compile(r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d{1,4})?")
_WHOLE = re.compile(r"[-+]?\d+")
_FIXED_POINT = re.compile(r"[-+]?\d*\.(\d*)")
_NEARLY_WHOLE = Decimal("0.01")
_LONG = MIB
# Go's toolchain builds a program of tests. This one runs `main` in their place, and prints nothing.
_GO_MAIN = 'import redraftTesting "testing"\nfunc TestMain(*redraftTesting.M) { main() }'


def word_rows(text: str) -> list[list[str]]:
    return [words for line in text.splitlines() if (words := line.split())]


class Rule(Protocol):
    """How an output is compared with the expected one."""

    def accepts(self, case: Case, actual: str) -> bool: ...

    def contrast(self, expected: str, actual: str) -> Contrast: ...


@dataclass(frozen=True)
class SameWords:
    """The same words on the same lines. Blank lines and the width of a gap do not count."""

    relative: float = 1e-6  # two real numbers agree within either tolerance
    absolute: float = 1e-6
    # Two numbers with the same count of decimals, up to this, must be equal: they may be money.
    exact_decimals: int = 4
    ignore_case: bool = False

    @classmethod
    def of(cls, tolerance: float | None = None, ignore_case: bool = False) -> Self:
        """A tolerance that a task states holds however many decimals are printed."""
        if tolerance is None:
            return cls(ignore_case=ignore_case)
        return cls(tolerance, tolerance, exact_decimals=-1, ignore_case=ignore_case)

    def accepts(self, case: Case, actual: str) -> bool:
        if case.expected == actual:
            return True
        wanted, given = word_rows(case.expected), word_rows(actual)
        return len(wanted) == len(given) and all(map(self._same_row, wanted, given))

    def contrast(self, expected: str, actual: str) -> Contrast:
        if max(len(expected), len(actual)) > VALUE_CHARS:
            missing: list[str] = []
            rows = zip_longest(word_rows(expected), word_rows(actual), fillvalue=missing)
            for number, (wanted, given) in enumerate(rows, 1):
                if not self._same_row(wanted, given):
                    place = f"line {number}, shown above"
                    return Contrast(show(" ".join(wanted)), show(" ".join(given)), place)
        return Contrast(show(expected), show(actual))

    def _same_row(self, wanted: list[str], given: list[str]) -> bool:
        if wanted == given:
            return True
        return len(wanted) == len(given) and all(map(self._same_word, wanted, given))

    def _same_word(self, wanted: str, given: str) -> bool:
        if wanted == given or (self.ignore_case and wanted.lower() == given.lower()):
            return True
        if not (_REAL.fullmatch(wanted) and _REAL.fullmatch(given) and isfinite(float(given))):
            return False
        if not isclose(float(wanted), float(given), rel_tol=self.relative, abs_tol=self.absolute):
            return False
        # A tolerance on whole numbers would accept a count that is off by one. But a real answer
        # that happens to be whole is often written so.
        if _WHOLE.fullmatch(wanted):
            gap = abs(Decimal(given) - Decimal(wanted))
            is_near = gap < _NEARLY_WHOLE or float(gap) <= self.absolute
            return is_near and not _WHOLE.fullmatch(given)
        one, other = _FIXED_POINT.fullmatch(wanted), _FIXED_POINT.fullmatch(given)
        if one and other and len(one[1]) == len(other[1]) <= self.exact_decimals:
            return Decimal(wanted) == Decimal(given)
        return True


@dataclass(frozen=True, kw_only=True)
class Stdio(Cases):
    """A program behaves as it would alone, and fails unless it exits with 0."""

    language: str = "python"
    rule: Rule = SameWords()
    checker: str = ""  # Python whose `check(stdin, expected, actual)` takes the rule's place
    # APPS runs Python inside a function, and swallows `SystemExit`. Its own solutions rely on both.
    as_apps: bool = False

    def run(self, code: str, sandbox: Sandbox) -> list[CaseResult]:
        if self.language == "python":
            results = self.run_python(code, sandbox, function="", as_apps=self.as_apps)
        else:
            results = self._run_built(code, sandbox)
        return self._checked(results, sandbox) if self.checker else results

    def as_sent(self, case: Case) -> bytes:
        text: str = case.given
        return text.encode(errors="replace")

    def show_input(self, case: Case) -> str:
        return show(case.given, CALL_CHARS)

    def judge(self, case: Case, sent: Any, code: str) -> CaseResult:
        printed, status, raised_in_thread = sent
        if status:
            error = f"The program exited with status {int(status)}."
            return CaseResult(Failure(status=Status.EXCEPTION, error=error))
        result = self._compare(case, printed)
        if result.failure and raised_in_thread:  # it ends no program, but explains the output
            return CaseResult(Raised.model_validate_json(raised_in_thread).failure(code))
        return result

    def _compare(self, case: Case, printed: bytes) -> CaseResult:
        actual = printed.decode(errors="replace")
        if self.checker:  # a long output waits on disk, since every case may print one
            return CaseResult(None, actual if len(actual) < _LONG else TextStore().put(actual))
        if self.rule.accepts(case, actual):
            return CaseResult(None)
        shown = self.rule.contrast(case.expected, actual)._asdict()
        return CaseResult(Failure(status=Status.WRONG_ANSWER, **shown), actual)

    def _run_built(self, code: str, sandbox: Sandbox) -> list[CaseResult]:
        inputs, part = list(map(self.as_sent, self.cases)), Part(0, len(self.cases))
        runner, progress = runner_of(self.language, sandbox), Progress(self, code, part)
        program = merged(self.language, code, _GO_MAIN if self.language == "go" else "")
        least = 8 * MIB if self.checker else MIB  # then the expected output may be far shorter
        room = max(least, *(8 * len(case.expected) for case in self.cases))
        while not progress.is_over:  # a job ends at the first run that does not exit with 0
            for outcome in runner.run_on(
                program, inputs[part.at :], self.seconds, self.files, room
            ):
                if progress.is_over:
                    break
                progress.is_loaded = outcome.built
                if outcome.result.exit_code == 0:
                    progress.add(self._compare(progress.case, outcome.result.stdout))
                else:
                    ended = outcome._replace(finished=False, objection=None)  # it holds no tests
                    progress.add(CaseResult(explain(ended, program, runner).updated(test=None)))
        return part.results

    def _checked(self, results: list[CaseResult], sandbox: Sandbox) -> list[CaseResult]:
        """The program has ended by now, so it can neither read the checker nor disturb it."""
        printed = [(n, result.actual) for n, result in enumerate(results) if not result.failure]
        checker = OutputChecker(self.checker, self.files, self.seconds)
        for number in checker.rejected(self.cases, printed, sandbox, self.to_the_end):
            case, actual = self.cases[number], str(results[number].actual)
            failure = Failure(
                status=Status.WRONG_ANSWER,
                hidden=case.hidden,
                input=self.show_input(case),
                expected=show(case.expected) if case.expected else None,
                actual=show(actual),
                error="Several outputs may be right, but this one is not.",
            )
            results[number] = CaseResult(failure)
        return results
