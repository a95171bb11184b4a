"""A whole program, in any language, that reads standard input and is judged by what it prints."""

import re
from dataclasses import dataclass
from decimal import Decimal
from itertools import zip_longest
from math import isclose, isfinite
from typing import Any

from redraft.records import Failure, Status
from redraft.sandbox.base import MIB, Sandbox
from redraft.suites.cases import Case, CaseResult, Cases, Progress
from redraft.suites.compiled import explain, merged, runner_of
from redraft.suites.driver import Raised
from redraft.suites.showing import CALL_CHARS, VALUE_CHARS, Contrast, show

_REAL = re.compile(r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d{1,4})?")
_WHOLE = re.compile(r"[-+]?\d+")
_FIXED_POINT = re.compile(r"[-+]?\d*\.(\d*)")
_NEARLY_WHOLE = Decimal("0.01")
# Go's toolchain builds a program of tests. This one runs `main` in their place, and prints nothing.
_GO_MAIN = 'import redraftTesting "testing"\nfunc TestMain(*redraftTesting.M) { main() }'


def word_rows(text: str) -> list[list[str]]:
    return [words for line in text.splitlines() if (words := line.split())]


@dataclass(frozen=True)
class SameWords:
    """The same words on the same lines. Blank lines and the width of a gap do not count.

    A rule for problems that have several right outputs would replace `accepts`.
    """

    relative: float = 1e-6  # two real numbers agree within either tolerance
    absolute: float = 1e-6
    # Two numbers with the same count of decimals, up to this, must be equal: they may be money.
    exact_decimals: int = 4
    ignore_case: bool = False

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
            is_near = abs(Decimal(given) - Decimal(wanted)) < _NEARLY_WHOLE
            return is_near and not _WHOLE.fullmatch(given)
        one, other = _FIXED_POINT.fullmatch(wanted), _FIXED_POINT.fullmatch(given)
        if one and other and len(one[1]) == len(other[1]) <= self.exact_decimals:
            return Decimal(wanted) == Decimal(given)
        return True


@dataclass(frozen=True, kw_only=True)
class Stdio(Cases):
    """A program behaves as it would alone, and fails unless it exits with 0."""

    language: str = "python"
    rule: SameWords = SameWords()
    # APPS runs Python inside a function, and swallows `SystemExit`. Its own solutions rely on both.
    as_apps: bool = False

    def run(self, code: str, sandbox: Sandbox) -> list[CaseResult]:
        inputs = [case.given.encode(errors="replace") for case in self.cases]
        if self.language == "python":
            return self.run_python(code, sandbox, inputs, function="", as_apps=self.as_apps)
        runner, progress = runner_of(self.language, sandbox), Progress(self, code)
        program = merged(self.language, code, _GO_MAIN if self.language == "go" else "")
        room = max(MIB, *(8 * len(case.expected) for case in self.cases))
        while not progress.is_over:  # a job ends at the first run that does not exit with 0
            left = inputs[len(progress.results) :]
            for outcome in runner.run_on(program, left, self.seconds, self.files, room):
                if progress.is_over:
                    break
                progress.is_loaded = outcome.built
                if outcome.result.exit_code == 0:
                    progress.add(self._compare(progress.case, outcome.result.stdout))
                else:
                    ended = outcome._replace(finished=False, objection=None)  # it holds no tests
                    progress.fail(explain(ended, program, runner).updated(test=None))
        return progress.results

    def show_input(self, case: Case) -> str:
        return show(case.given, CALL_CHARS)

    def judge(self, case: Case, sent: Any, code: str) -> CaseResult:
        printed, status, raised_in_thread = sent
        if status:
            error = f"The program exited with status {int(status)}."
            return CaseResult(case, Failure(status=Status.EXCEPTION, error=error))
        result = self._compare(case, printed)
        if result.failure and raised_in_thread:  # it ends no program, but explains the output
            return CaseResult(case, Raised.model_validate_json(raised_in_thread).failure(code))
        return result

    def _compare(self, case: Case, printed: bytes) -> CaseResult:
        actual = printed.decode(errors="replace")
        if self.rule.accepts(case, actual):
            return CaseResult(case, None)
        shown = self.rule.contrast(case.expected, actual)._asdict()
        return CaseResult(case, Failure(status=Status.WRONG_ANSWER, **shown), actual)
