"""The suite of a script of asserts."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from redraft.python_source import free_names
from redraft.records import Answer, Verdict
from redraft.sandbox.base import Sandbox
from redraft.suites.ownership import Ownership, ownership_of
from redraft.suites.protection import Protection
from redraft.suites.script.probing import ProbedStep
from redraft.suites.script.sealed import Seal, SealedRun
from redraft.suites.script.setting import Setting
from redraft.suites.script.steps import parse_tests
from redraft.suites.script.unsealed import UnsealedRun
from redraft.suites.tally import Tally


@dataclass(frozen=True)
class Script:
    """Python that runs after the answer, with the answer's globals, and must raise nothing."""

    tests: str
    entry_point: str
    seconds: float
    preamble: str = ""  # Python that runs before the answer
    module: str = "solution"  # a main guard opens only under "__main__"
    only_first_visible: bool = False  # the failure of any later test is hidden
    files: Mapping[str, bytes] = field(default_factory=dict)
    prompt: str = ""  # the tests get their own copy of its helpers and imports
    reference: str | None = None
    protection: Protection = "sealed"  # the strongest that is wanted
    items: tuple[range, ...] = ()  # the lines of each test, where they were given as a list

    @property
    def protections(self) -> tuple[Protection, ...]:
        """Returns the protections that the tests' syntax allows, strongest first."""
        return ("sealed", "guarded", "none") if self._seal else ("guarded", "none")

    @property
    def needed_names(self) -> frozenset[str]:
        """Returns the names that the tests use and do not define."""
        return free_names(self.tests)

    def check(self, answer: Answer, sandbox: Sandbox, partial: bool = False) -> Verdict:
        run: SealedRun | UnsealedRun
        seal = self._seal if self.protection == "sealed" else None
        if seal and seal.expected(sandbox):
            run = SealedRun(answer.code, seal, self._setting, partial).run(sandbox, answer.session)
            steps = [ProbedStep(one.step.line, True) for one in run.seal.assertions]
            verdict = self._verdict(run.tally, steps).updated(sealed=True)
        else:
            run = self.run_unsealed(answer, sandbox, partial)
            verdict = self._verdict(run.tally, run.script.steps)
        if verdict.passed and run.is_shadowed:  # protection must never pass what Python would fail
            plain = self._unsealed(answer.code, None, partial).run(sandbox, answer.session)
            return self._verdict(plain.tally, plain.script.steps).updated(sealed=verdict.sealed)
        return verdict

    def run_unsealed(self, answer: Answer, sandbox: Sandbox, partial: bool = False) -> UnsealedRun:
        """Runs the tests beside the answer."""
        ownership = None if self.protection == "none" else self._ownership
        return self._unsealed(answer.code, ownership, partial).run(sandbox, answer.session)

    def _unsealed(self, code: str, ownership: Ownership | None, partial: bool) -> UnsealedRun:
        return UnsealedRun(code, self.tests, self.entry_point, ownership, self._setting, partial)

    @property
    def _setting(self) -> Setting:
        return Setting(self.seconds, preamble=self.preamble, module=self.module, files=self.files)

    @property
    def _ownership(self) -> Ownership:
        return ownership_of((self.tests,), self.entry_point, self.prompt, self.reference)

    @property
    def _seal(self) -> Seal | None:
        return _seal_of(self.tests, self._ownership, self.entry_point)

    def _verdict(self, tally: Tally, steps: Sequence[ProbedStep]) -> Verdict:
        failure = tally.first_failure
        if failure and self.only_first_visible and not tally.load_failure:
            test = self._test_of_each(steps)[tally.results.index(failure)]
            failure = failure.updated(hidden=test > 0)
        if not tally.partial:
            return Verdict(failure=failure)
        tests: dict[Hashable, bool] = {}
        for step, test in enumerate(self._test_of_each(steps)):
            tests[test] = tests.get(test, True) and tally.has_passed(step)
        return Verdict(failure=failure, tests=tests)

    def _test_of_each(self, steps: Sequence[ProbedStep]) -> list[int]:
        """Numbers the tests. A step that asserts nothing belongs to the next one that does."""
        item_of_line = {line: item.start for item in self.items for line in item}
        numbers, test, last_item = [], -1, None
        for step in steps:
            item = item_of_line.get(step.line)
            if step.asserts:
                if item is None or item != last_item:
                    test += 1
                last_item = item
            numbers.append(test if step.asserts or (item and item == last_item) else test + 1)
        return [min(number, max(test, 0)) for number in numbers]


@lru_cache(maxsize=512)  # the variants of a problem differ in their prompts, and seldom in this
def _seal_of(tests: str, ownership: Ownership, entry_point: str) -> Seal | None:
    return Seal.of(parse_tests(tests), ownership, entry_point)
