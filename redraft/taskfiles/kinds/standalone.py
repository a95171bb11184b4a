"""What functions and programs share: the answer is a file of its own, and may have cases."""

import ast
from abc import abstractmethod
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import Any, Self

from redraft.benchmarks.harness.humaneval import STOPS
from redraft.benchmarks.problem import Problem
from redraft.benchmarks.task import Choices
from redraft.extraction.completions import is_body
from redraft.extraction.kinds import Kind
from redraft.records import Answer, Labels
from redraft.runtimes.languages import LANGUAGES
from redraft.suites.apps import AppsSuite
from redraft.suites.base import Suite
from redraft.suites.compiled import Compiled
from redraft.suites.guest.plans import ANSWER_FILE
from redraft.suites.script import Script
from redraft.taskfiles.copies import versions_of
from redraft.taskfiles.digests import digest_of
from redraft.taskfiles.inline_tests import DEFINES_TEST, is_for_pytest, parsed_tests, script_frame
from redraft.taskfiles.kinds.base import CLOSING_FENCE, Built
from redraft.taskfiles.kinds.tested import TestedRow
from redraft.taskfiles.pytest_files import TEST_FILE, Files, TestIds, without_hidden_files
from redraft.taskfiles.python_code import is_code, whole_reference
from redraft.taskfiles.stages import (
    CompiledStage,
    InputOutputStage,
    RowStage,
    ScriptStage,
    in_order,
)
from redraft.taskfiles.support import Support
from redraft.taskfiles.trials import CodeTrial
from redraft.taskfiles.values import Text, WrittenCase
from redraft.taskfiles.workspace import prompted_workspace
from redraft.templates import Templates


class StandaloneRow(TestedRow):
    """A row whose answer stands alone, in any language."""

    canonical_solution: Text = ""
    cases: tuple[WrittenCase, ...] = ()
    input_output: str = ""
    starter_code: Text = ""
    preamble: Text = ""  # Python that runs before the answer, where the row's shape has such

    @property
    @abstractmethod
    def answer_name(self) -> str:
        """The name that the answer must define, or ""."""

    @abstractmethod
    def cases_suite(self, cases: list[WrittenCase], files: Files) -> Suite: ...

    @abstractmethod
    def input_output_suite(self, files: Files) -> AppsSuite: ...

    @abstractmethod
    def answer_kind(self, tested: frozenset[str]) -> Kind:
        """Returns how a reply is read. `tested` are the names that the tests take from it."""

    @abstractmethod
    def instruction(self, templates: Templates, choices: Choices) -> str: ...

    def checked(self, support: Support) -> Self:
        if self.starter_code and not self.asks_as_apps:
            raise self.origin.bad("starter_code", "starter_code goes with input_output, in Python")
        return super().checked(support)

    @property
    def asks_as_apps(self) -> bool:
        return self.has_contest_tests and self.language == "python"

    @property
    def has_contest_tests(self) -> bool:
        """Whether its tests came as `input_output`, whose function may be a method."""
        return bool(self.input_output or (self.preamble and self.cases))

    @property
    def starts_answer(self) -> bool:
        """Whether the prompt is Python that the answer continues."""
        if self.language != "python" or self.input_output or self.preamble:
            return False
        return is_code(self.prompt, self.answer_name)

    def hashed_columns(self) -> dict[str, Any]:
        columns = super().hashed_columns()
        if self.input_output and "timeout" in self.model_fields_set:
            columns["timeout"] = self.timeout  # even at its default
        return columns

    def quick_digest(self) -> str | None:
        """Returns the row's hash without building it, or None if it has files or pytest tests."""
        has_files = self.files or self.pytest or self.visible_pytest
        if has_files or any(map(DEFINES_TEST.search, self.inline_tests.values())):
            return None
        return digest_of(self.hashed_columns(), stages=(), files={})

    def build(self, support: Support) -> Built:
        ids, files, left_out = self._gather_files(support)
        starts_answer = self.starts_answer
        reference = self._whole_reference(starts_answer)
        stages = in_order(self._stages(ids, files, reference))
        trial = CodeTrial(
            task_id=self.task_id,
            origin=self.origin,
            stages=stages,
            environment=self.python_environment,
            reference=Answer(code=reference) if reference else None,
            reference_place=self.origin.at("canonical_solution"),
            language=self.language,
            entry_point=self.answer_name,
            program=reference or (self.prompt if starts_answer else ""),
        )
        tested = frozenset(name for stage in stages for name in stage.needed_names())
        problem = Problem(
            self.task_id,
            self.prompt,
            self.answer_name,
            reference,
            trial.suite(),
            Labels(groups=self.groups),
            kind=self.answer_kind(tested),
            language=self.language,
            stops=STOPS if starts_answer else CLOSING_FENCE,
            workspace=partial(
                prompted_workspace,
                environment=trial.environment,
                files=files,
                tests=ids.paths,
                prompt=self.prompt,
                reference=self.canonical_solution,
            ),
        )
        return Built(
            problem=problem,
            digest=digest_of(self.hashed_columns(), stages, files),
            trial=trial,
            instruction=self.instruction,
            code_start=self.prompt.strip() if starts_answer else "",
            left_out=left_out,
        )

    def _instruction_in_words(self, templates: Templates, *, reads_input: bool) -> str:
        """Words the request for a row whose prompt is a description, and not code to continue."""
        prompt = self.prompt.strip()
        name = self.answer_name
        if self.asks_as_apps:
            starter = self.starter_code.strip()
            return templates.render(
                "apps_instruction", prompt=prompt, starter=starter, entry_point=name
            )
        return templates.render(
            "own_instruction",
            prompt=prompt,
            entry_point=name,
            language=LANGUAGES[self.language].name,
            reads_input=reads_input,
        )

    def _gather_files(self, support: Support) -> tuple[TestIds, Files, tuple[str, ...]]:
        """Returns pytest's ids, the files that the tests have, and those that are left out."""
        if not (self.files or self.pytest or self.visible_pytest):
            return TestIds((), ()), {}, ()
        root = self.find_root()
        ids = self._test_ids(root)
        files = support.gather(root, self._named_files(root, ids, support))
        files.pop(ANSWER_FILE, None)
        left_out = tuple(versions_of(files, ANSWER_FILE, [self.answer_name]))
        for name in left_out:
            if TEST_FILE.fullmatch(name):
                raise self.origin.place.error(f"{name} holds a copy of the answer")
            del files[name]
        return ids, files, left_out

    def _whole_reference(self, starts_answer: bool) -> str | None:
        """Returns the reference as a whole program, joined to the prompt if it continues that."""
        solution = self.canonical_solution
        if not solution:
            return None
        if starts_answer:
            return whole_reference(self.prompt, self.answer_name, solution)
        if self.language != "python" and is_body(self.prompt, solution):
            return self.prompt + solution
        return solution

    def _stages(
        self, ids: TestIds, files: Files, reference: str | None
    ) -> Iterator[RowStage[Suite]]:
        """Yields a stage for each sort of test that the row has."""
        # pytest's tests are for its stages alone.
        support_files = without_hidden_files(files, (*ids.visible, *ids.hidden))
        for visible in (True, False):
            cases = [case for case in self.cases if case.visible == visible]
            if cases:
                suite = self.cases_suite(cases, support_files)
                yield RowStage(suite, self.origin.at("cases"), visible)
        if self.input_output:
            yield InputOutputStage(
                self.input_output_suite(support_files), self.origin.at("input_output")
            )

        # Python's tests must know which of the names that they use are the answer's.
        of_answer = {"entry_point": self.answer_name, "prompt": self.prompt, "reference": reference}
        for column, text in self.inline_tests.items():
            if self.language != "python":
                yield self._compiled_stage(column, text, files)
                continue
            tree = parsed_tests(text, column, self.origin)
            if is_for_pytest(text):
                tests = self._with_answer(text, tree)
                for stage in self._inline_pytest_stages(column, tests, ids, files):
                    yield stage.with_fields(of_answer)
            else:
                yield self._script_stage(column, text, tree, support_files).with_fields(of_answer)
        for stage in self._file_pytest_stages(ids, files):
            yield stage.with_fields(of_answer)

    def _with_answer(self, tests: str, tree: ast.Module) -> str:
        """Returns tests for pytest, with the answer's names imported for them."""
        opening = "from solution import *\n"
        if self.answer_name:
            opening += f"candidate = {self.answer_name}\n"
        lines = tests.split("\n")
        head = _last_line_of_futures(tree)
        return "\n".join([*lines[:head], opening + "\n".join(lines[head:])])

    def _compiled_stage(self, column: str, tests: str, files: Files) -> CompiledStage:
        suite = Compiled(self.language, tests, seconds=self.timeout, files=files, whole_files=True)
        return CompiledStage(suite, self.origin.at(column), column == "visible_test")

    def _script_stage(self, column: str, tests: str, tree: ast.Module, files: Files) -> ScriptStage:
        before, after = script_frame(tests, tree, self.answer_name)
        items: tuple[range, ...] = ()
        if column == "test" and self.test_ends:
            items = tuple(self._item_lines(offset=before.count("\n")))
        script = before + tests + after
        suite = Script(
            script, self.answer_name, self.timeout, self.preamble, files=files, items=items
        )
        visible = column == "visible_test"
        return ScriptStage(suite, self.origin.at(column), visible)

    def _item_lines(self, offset: int) -> Iterator[range]:
        """Yields the lines of each item of `test`, `offset` lines down."""
        for start, end in pairwise([self.test_start, *self.test_ends]):
            yield range(offset + start + 1, offset + end + 1)


def _last_line_of_futures(tree: ast.Module) -> int:
    """Returns where the imports from `__future__` end, or 0. Nothing may stand above them."""
    imports = [node for node in tree.body if isinstance(node, ast.ImportFrom)]
    return max((node.end_lineno or 0 for node in imports if node.module == "__future__"), default=0)
