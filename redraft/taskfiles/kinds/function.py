"""A row that asks for a function or a class, or for a module that pytest tests."""

from collections.abc import Mapping
from typing import Any, Self

from redraft.benchmarks.task import Choices
from redraft.extraction.kinds import Definition, Kind, Module, Program
from redraft.suites.apps import AppsSuite
from redraft.suites.cases import Calls, Case
from redraft.taskfiles.inline_tests import called_name, defines_unrun_tests, parsed_tests
from redraft.taskfiles.kinds.standalone import StandaloneRow
from redraft.taskfiles.kinds.tested import TOTAL_TIMEOUTS
from redraft.taskfiles.pytest_files import Files
from redraft.taskfiles.support import Support
from redraft.taskfiles.values import Word, WrittenCase
from redraft.templates import Templates


class FunctionRow(StandaloneRow):
    describes = "a function"

    entry_point: Word = ""

    @classmethod
    def claims(cls, columns: Mapping[str, Any]) -> bool:
        return True

    @property
    def answer_name(self) -> str:
        return self.entry_point

    def checked(self, support: Support) -> Self:
        row = super().checked(support)
        if not row.entry_point:
            row = row.updated(entry_point=row._called_by_tests())
        if not row.entry_point and row._needs_entry_point():
            raise row.origin.lacks("entry_point")
        if row.language != "python":
            if row.cases or row.input_output:
                raise row.origin.error("cases", "args are for Python alone; use stdin, or a test")
        elif row.entry_point and not row.entry_point.isidentifier():
            raise row.origin.error("entry_point", "entry_point should name one function or class")
        return row

    def _called_by_tests(self) -> str:
        """Returns the entry point that the tests imply, or ""."""
        column = "test" if self.test else "visible_test"
        tests = self.inline_tests.get(column)
        if not tests or self.cases or self.language != "python":
            return ""
        # Tests for pytest need no entry point. But a data set's prompt may not say the name.
        if defines_unrun_tests(tests) and not self.is_data_set:
            return ""
        parsed_tests(tests, column, self.origin)
        return called_name(tests, self.canonical_solution, self.test_ends, self.prompt)

    def _needs_entry_point(self) -> bool:
        if self.cases or self.language != "python":
            return True
        return not all(map(defines_unrun_tests, self.inline_tests.values()))

    def cases_suite(self, cases: list[WrittenCase], files: Files) -> Calls:
        return Calls(
            function=self.entry_point,
            cases=[Case(case.args, case.returns) for case in cases],
            files=files,
            preamble=self.preamble,
            seconds=self.timeout,
            total_seconds=TOTAL_TIMEOUTS * self.timeout,
        )

    def input_output_suite(self, files: Files) -> AppsSuite:
        return AppsSuite(
            self.input_output,
            seconds=self.timeout,
            total_seconds=TOTAL_TIMEOUTS * self.timeout,
            files=files,
        )

    def answer_kind(self, tested: frozenset[str]) -> Kind:
        name, prompt = self.entry_point, self.prompt
        if self.language != "python":
            return self._answer_kind_in_other_language()
        if self.starts_answer:
            return Definition(name, prompt, tested, start=prompt)
        if self.has_contest_tests:  # APPS lets it be a method of `Solution`
            return Definition(name, "", tested | {name}, "Solution", completion="search")
        if name:
            return Definition(name, "", tested, completion="search")
        return Module(tested, completion="search")

    def _answer_kind_in_other_language(self) -> Kind:
        name, prompt, language = self.entry_point, self.prompt, self.language
        if name in ("main", "Main"):
            return Program(language=language, start=prompt, completion="search")
        opens_function = prompt.rstrip().endswith("{")
        given = prompt if opens_function else ""
        return Definition(name, given, language=language, start=prompt, completion="search")

    def instruction(self, templates: Templates, choices: Choices) -> str:
        if not self.starts_answer:
            return self._instruction_in_words(templates, reads_input=False)
        prompt = self.prompt.strip()
        return templates.render("instruction", prompt=prompt, entry_point=self.entry_point)
