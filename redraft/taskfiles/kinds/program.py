"""A row that asks for a whole program, which reads standard input and prints."""

from collections.abc import Mapping
from typing import Any, Self

from redraft.benchmarks.task import Choices
from redraft.extraction.kinds import Kind, Program
from redraft.suites.apps import AppsSuite, allows_any_case
from redraft.suites.cases import Case
from redraft.suites.output_rules import SameWords
from redraft.suites.stdio import Stdio
from redraft.taskfiles.checkers import require_checker_alone, require_sound_checker
from redraft.taskfiles.inline_tests import defines_unrun_tests
from redraft.taskfiles.kinds.standalone import StandaloneRow
from redraft.taskfiles.kinds.tested import TOTAL_TIMEOUTS
from redraft.taskfiles.pytest_files import Files
from redraft.taskfiles.support import Support
from redraft.taskfiles.values import Fraction, Text, WrittenCase
from redraft.templates import Templates


class ProgramRow(StandaloneRow):
    describes = "a program that reads standard input"

    checker: Text = ""
    tolerance: Fraction | None = None
    ignore_case: bool | None = None
    timeouts_in_all: int = 0  # where a contest's limit is for each test, however many there are

    @classmethod
    def claims(cls, columns: Mapping[str, Any]) -> bool:
        if "input_output" in columns and "entry_point" not in columns:
            return True
        return any("stdin" in case or "stdout" in case for case in columns.get("cases", ()))

    @property
    def answer_name(self) -> str:
        return ""

    def checked(self, support: Support) -> Self:
        row = super().checked(support)
        if any(case.is_call for case in self.cases):
            raise self.origin.error("cases", "the cases should all have args, or all have stdin")
        for column, tests in self.inline_tests.items():
            if self.language == "python" and not defines_unrun_tests(tests):
                raise self.origin.bad(column, f"a script has nothing to call in {self.describes}")
        if self.checker:
            require_sound_checker(
                self.checker, "checker", ("stdin", "expected", "actual"), self.origin
            )
            require_checker_alone(self.tolerance, self.ignore_case, self.origin)
        return row

    def cases_suite(self, cases: list[WrittenCase], files: Files) -> Stdio:
        return Stdio(
            language=self.language,
            cases=[Case(case.stdin, case.stdout) for case in cases],
            rule=SameWords.of(self.tolerance, bool(self.ignore_case)),
            checker=self.checker,
            files=files,
            seconds=self.timeout,
            total_seconds=TOTAL_TIMEOUTS * self.timeout,
        )

    def input_output_suite(self, files: Files) -> AppsSuite:
        """Builds the suite of the column `input_output`.

        Outputs are compared as in the bundled APPS, unless a column says otherwise.
        """
        ignore_case = allows_any_case(self.prompt) if self.ignore_case is None else self.ignore_case
        return AppsSuite(
            self.input_output,
            ignore_case=ignore_case,
            tolerance=self.tolerance,
            checker=self.checker,
            seconds=self.timeout,
            total_seconds=max(TOTAL_TIMEOUTS, self.timeouts_in_all) * self.timeout,
            files=files,
            language=self.language,
        )

    def answer_kind(self, tested: frozenset[str]) -> Kind:
        if self.language == "python":
            return Program(completion="search")
        return Program(language=self.language, start=self.prompt, completion="search")

    def instruction(self, templates: Templates, choices: Choices) -> str:
        return self._instruction_in_words(templates, reads_input=True)
