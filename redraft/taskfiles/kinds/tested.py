"""What the kinds that are judged by tests share: their columns of tests, and pytest's stages."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Self

from pydantic import Field

from redraft.runtimes.environments import Environment
from redraft.suites.pytests.suite import Pytest
from redraft.taskfiles import pytest_files
from redraft.taskfiles.inline_tests import is_for_pytest, parsed_tests
from redraft.taskfiles.kinds.base import TEST_COLUMNS, TaskRow
from redraft.taskfiles.pytest_files import Files, TestIds
from redraft.taskfiles.root import Root
from redraft.taskfiles.stages import PytestStage, in_order
from redraft.taskfiles.support import Support
from redraft.taskfiles.values import Paths, Text

TOTAL_TIMEOUTS = 12  # the time for all of a stage's tests, in timeouts of one
_INLINE_FILES = {"visible_test": "test_visible.py", "test": "test_answer.py"}


class TestedRow(TaskRow):
    """A row whose answer is code, or edits to code."""

    test: Text = ""
    visible_test: Text = ""
    pytest: Paths = ()
    visible_pytest: Paths = ()

    # Where `test` was a list: the lines of set-up before its items, and the last line of each.
    test_start: int = Field(0, exclude=True)
    test_ends: tuple[int, ...] = ()

    def checked(self, support: Support) -> Self:
        row = super().checked(support)
        if not any(getattr(self, column, None) for column in TEST_COLUMNS):
            empty = (column for column in TEST_COLUMNS if column in self.origin.headings)
            if column := next(empty, None):
                raise self.origin.lacks(column)
            raise self.origin.lacks("test", "; cases or pytest may stand in for it")
        if self.pytest:
            self._require_python("pytest")
        if self.visible_pytest:
            self._require_python("visible_pytest")
        return row

    @property
    def inline_tests(self) -> dict[str, str]:
        """The tests that are written out in the row, by column."""
        texts = {"visible_test": self.visible_test, "test": self.test}
        return {column: text for column, text in texts.items() if text}

    @property
    def python_environment(self) -> Environment | None:
        if not self.requirements:
            return None
        packages = set(self.requirements)
        has_pytest_files = self.pytest or self.visible_pytest
        if has_pytest_files or any(map(is_for_pytest, self.inline_tests.values())):
            packages.add("pytest>=8")
        return Environment(tuple(sorted(packages)))

    def _test_ids(self, root: Root) -> TestIds:
        hidden = root.test_ids("pytest", self.pytest)
        return TestIds(hidden, root.test_ids("visible_pytest", self.visible_pytest))

    def _named_files(self, root: Root, ids: TestIds, support: Support) -> list[tuple[str, str]]:
        """Returns the support files, the tests and what pytest loads, each with its column."""
        named = [("files", path) for path in self.files]
        for column, test_ids in (("pytest", ids.hidden), ("visible_pytest", ids.visible)):
            paths = [(column, pytest_files.path_of(test_id)) for test_id in test_ids]
            for name in support.gather(root, paths):
                named.append((column, name))
                for loaded in pytest_files.loaded_before(name):
                    if (root.folder / loaded).is_file():
                        named.append((column, loaded))
        return named

    def _pytest_only_stages(self, ids: TestIds, files: Files) -> tuple[PytestStage, ...]:
        """Returns the stages of a row on a real package, where no script could find the answer."""
        stages: list[PytestStage] = []
        for column, text in self.inline_tests.items():
            parsed_tests(text, column, self.origin)
            if not is_for_pytest(text):
                complaint = f"for {self.describes}, write tests for pytest: def test_name(): ..."
                raise self.origin.error(column, complaint)
            stages += self._inline_pytest_stages(column, text, ids, files)
        stages += self._file_pytest_stages(ids, files)
        return in_order(stages)

    def _inline_pytest_stages(
        self, column: str, text: str, ids: TestIds, files: Files
    ) -> Iterator[PytestStage]:
        """Yields the stages of a column that holds pytest's tests, the visible one first."""
        name = _INLINE_FILES[column]
        source = text.encode()
        place = self.origin.at(column)
        for_visible = pytest_files.without_hidden_files(files, ids.hidden, ids.visible)
        visible_suite = self._pytest_suite({**for_visible, name: source}, (name,))
        if column == "visible_test":
            yield PytestStage(visible_suite, place, visible=True)
            return
        if pytest_files.has_visible_mark(source):
            yield PytestStage(replace(visible_suite, visible=()), place, visible=True)
        yield PytestStage(self._pytest_suite({**files, name: source}, (name,)), place)

    def _file_pytest_stages(self, ids: TestIds, files: Files) -> Iterator[PytestStage]:
        """Yields the stages of the test files that the row names, the visible one first."""
        if visible := (*ids.visible, *pytest_files.marked_visible(ids.hidden, files)):
            kept = pytest_files.without_hidden_files(files, ids.hidden, visible)
            suite = replace(self._pytest_suite(kept, visible), visible=ids.visible)
            place = self.origin.at("visible_pytest" if ids.visible else "pytest")
            yield PytestStage(suite, place, visible=True)
        if ids.hidden:
            yield PytestStage(self._pytest_suite(files, ids.hidden), self.origin.at("pytest"))

    def _pytest_suite(self, files: Files, tests: tuple[str, ...]) -> Pytest:
        has_src = any(name.startswith("src/") for name in files)
        folders = (".", "src") if has_src else (".",)
        total_seconds = TOTAL_TIMEOUTS * self.timeout
        return Pytest(files, tests, self.timeout, total_seconds, import_from=folders)
