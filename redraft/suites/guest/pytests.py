"""Runs real pytest on a project that holds the answer, and reports each test."""

import io
import linecache
import os
import re
import sys
import traceback
import unittest
from collections.abc import Generator
from functools import partial
from types import FunctionType
from typing import Any

import pytest

from redraft.suites.guest.events import (
    LOADING,
    Began,
    Collected,
    Failed,
    Loaded,
    Passed,
    Raised,
    Shadowed,
    Skipped,
    send,
)
from redraft.suites.guest.guards import Guard, Originals
from redraft.suites.guest.plans import ANSWER_FILE, LINES_PER_FILE, GuardPlan, PytestPlan
from redraft.suites.guest.replaying import Cells, paths_in
from redraft.suites.guest.rewriting import guarded
from redraft.suites.guest.running import (
    MAX_FRAMES,
    error_text,
    finish,
    hand_over,
    new_module,
    run_source,
    take_plan,
)
from redraft.suites.guest.values import scrubbed

PROJECT = "project"
OPTIONS = [
    *("-q", "--tb=native", "--rootdir=."),
    *("-p", "no:cacheprovider", "-p", "no:faulthandler"),
    *("-o", "addopts="),  # a project's own may ask for coverage, or for several processes
]
# pytest's exceptions that only wrap the real one, and those by which it stops its own run.
WRAPPERS = ("CollectError", "ConftestImportFailure")
OWN_STOPS = ("Interrupted", "Failed")
NO_TESTS = 5  # pytest's exit status when it has collected none
_READ_BY_PYTEST = re.compile(
    r"(?:test_.*|.*_test|conftest)\.py|\.?pytest\.\w+|pyproject\.toml|tox\.ini|setup\.cfg"
)
# What an answer could raise so that a test is skipped, and does not fail.
EVASIONS = (unittest.SkipTest, pytest.skip.Exception, pytest.xfail.Exception)


class Tracebacks:
    """Reads the answer's lines and the tests' from an exception."""

    def __init__(self, plan: PytestPlan) -> None:
        self.root = os.getcwd() + "/"
        self._answer_lines = plan.answer_lines
        # What is added to the numbers of each file's lines.
        self.offsets = {
            self.root + name: number * LINES_PER_FILE
            for number, name in enumerate(plan.answer_files)
        }

    def describe(self, error: BaseException) -> Raised:
        while type(error).__name__ in WRAPPERS and (error.__cause__ or error.__context__):
            error = error.__cause__ or error.__context__  # type: ignore[assignment]
        frames, statement = self._trace(error)
        text = error_text(error)
        if isinstance(error, SyntaxError) and error.filename in self.offsets:
            frames = [(self.offsets[error.filename] + (error.lineno or 1), "<module>")]
            text = f"{type(error).__name__}: {error.msg}"
        return Raised(
            error=self.clean(text),
            is_assertion=isinstance(error, AssertionError | pytest.fail.Exception),
            is_out_of_memory=isinstance(error, MemoryError),
            frames=frames[-MAX_FRAMES:],
            statement=self.clean(statement),
        )

    def clean(self, text: str) -> str:
        return scrubbed(text.replace(self.root, ""))

    def is_from_the_answer(self, error: BaseException | None) -> bool:
        while error:  # unittest's skip is raised again as pytest's
            for line, _ in self._trace(error)[0]:
                if self._answer_lines is None or line in self._answer_lines:
                    return True
            error = error.__context__
        return False

    def _trace(self, error: BaseException) -> tuple[list[tuple[int, str]], str]:
        """Returns the answer's frames, and the outermost statement of the project."""
        frames, statement = [], ""
        for frame, line in traceback.walk_tb(error.__traceback__):
            path = frame.f_code.co_filename
            if path in self.offsets:
                frames.append((self.offsets[path] + (line or 0), frame.f_code.co_name))
            elif path.startswith(self.root) and not statement:
                statement = linecache.getline(path, line or 0).strip()
        return frames, statement


class Reporter:
    """The plugin that sends the events."""

    def __init__(self, plan: PytestPlan, tracebacks: Tracebacks) -> None:
        self._plan, self._tracebacks = plan, tracebacks
        self._number = plan.first - 1
        self._raised: Raised | None = None  # in the phase that is being reported
        self._failure: Raised | None = None  # the test's first
        self._has_passed = False
        self.unfinished = 0

    def fail_loading(self, error: BaseException) -> None:
        send(Failed(LOADING, self._tracebacks.describe(error)))

    def pytest_configure(self, config: Any) -> None:
        config.addinivalue_line("markers", "visible: redraft may show this test to a model")

    @pytest.hookimpl(wrapper=True)
    def pytest_load_initial_conftests(self) -> Generator[None, Any, Any]:
        try:
            return (yield)
        except BaseException as error:
            self.fail_loading(error)
            raise

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        items[:] = [item for item in items if not self._is_answers_own(item)]
        if self._plan.visible is not None:
            items[:] = filter(self._is_visible, items)
        send(Collected(len(items)))
        send(Loaded())
        del items[: self._plan.first]
        self.unfinished = len(items)

    def _is_answers_own(self, item: Any) -> bool:
        """Says whether a file of tests has merely imported a test from the answer, as with `*`."""
        definition = getattr(item, "cls", None) or getattr(item, "function", None)
        module = sys.modules.get(getattr(definition, "__module__", ""))
        path = getattr(module, "__file__", None)
        return path in self._tracebacks.offsets and path != str(item.path)

    def _is_visible(self, item: Any) -> bool:
        starts = tuple(name + end for name in self._plan.visible or () for end in ("::", "[", "/"))
        return bool(item.get_closest_marker("visible")) or f"{item.nodeid}::".startswith(starts)

    def pytest_collectreport(self, report: Any) -> None:
        if report.skipped and os.path.abspath(report.longrepr[0]) in self._tracebacks.offsets:
            self.fail_loading(RuntimeError("the code tried to skip the tests"))

    def pytest_exception_interact(self, call: Any, report: Any) -> None:
        if report.when == "collect":
            self.fail_loading(call.excinfo.value)

    def pytest_internalerror(self, excinfo: Any) -> None:
        self.fail_loading(excinfo.value)

    def pytest_keyboard_interrupt(self, excinfo: Any) -> None:
        if type(excinfo.value).__name__ not in OWN_STOPS:
            self.fail_loading(excinfo.value)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: Any) -> Generator[None, Any, Any]:
        self._number += 1
        self._failure, self._has_passed = None, False
        send(Began(self._number, item.nodeid))
        result = yield
        self.unfinished -= 1
        if self._failure:
            send(Failed(self._number, self._failure))
        elif self._has_passed:
            send(Passed(self._number, self._plan.token))
        else:
            send(Skipped(self._number, self._plan.token))
        return result

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: Any) -> Generator[None, Any, Any]:
        error = call.excinfo and call.excinfo.value
        report = yield
        if not isinstance(error, unittest.SkipTest):  # pytest has put its own in that one's place
            error = call.excinfo and call.excinfo.value
        if isinstance(error, EVASIONS) and self._tracebacks.is_from_the_answer(error):
            report.outcome, report.longrepr = "failed", "the code tried to skip the test"
            vars(report).pop("wasxfail", None)
        self._raised = self._tracebacks.describe(error) if error and report.failed else None
        return report

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.failed and not self._failure:
            unraised = AssertionError(str(report.longrepr))  # such as a strict xfail that passes
            self._failure = self._raised or self._tracebacks.describe(unraised)
        is_genuine = type(report) is pytest.TestReport and not hasattr(report, "wasxfail")
        if report.when == "call" and report.passed and is_genuine:
            self._has_passed = True


class GuardPlugin:
    """Guards the tests, and puts back whatever the answer has replaced of pytest itself."""

    def __init__(self, plan: GuardPlan, tracebacks: Tracebacks) -> None:
        from _pytest.assertion import rewrite

        self._guard = Guard(plan, tuple(tracebacks.offsets))
        rewrite_asserts = rewrite.rewrite_asserts

        # After pytest's own rewriting, so that its messages show the tests as they were written.
        def rewrite_and_guard(
            tree: Any, source: bytes, path: Any = None, config: Any = None
        ) -> None:
            rewrite_asserts(tree, source, path, config)
            if str(path).startswith(tracebacks.root):  # and so is no plugin
                guarded(tree, vars(self._guard.held))

        rewrite.rewrite_asserts = rewrite_and_guard  # type: ignore[assignment]
        self._pytest = functions_of_pytest()

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        modules = {getattr(item, "module", None) for item in items}
        # A test file that imports the answer's names with * has them among its own.
        if any(self._guard.is_shadowed_in(vars(module)) for module in modules if module):
            send(Shadowed())

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_setup(self) -> Generator[None, Any, Any]:
        self._pytest.put_back()
        try:
            return (yield)
        finally:
            self._pytest.put_back()

    pytest_runtest_call = pytest_make_collect_report = pytest_runtest_setup


def functions_of_pytest() -> Originals:
    """Returns the functions and classes of pytest's modules, and the methods of those classes."""
    originals = Originals()
    kinds = (FunctionType, classmethod, staticmethod, property, type)
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] in ("_pytest", "pluggy"):
            classes = [one for one in vars(module).values() if isinstance(one, type)]
            for owner in [module, *(one for one in classes if one.__module__ == name)]:
                originals.keep(owner, [k for k, v in vars(owner).items() if isinstance(v, kinds)])
    return originals


def enter_project(plan: PytestPlan) -> None:
    """Makes the project's folder the one that pytest runs in and imports from."""
    os.unlink(ANSWER_FILE)
    os.chdir(PROJECT)
    sys.path[:0] = map(os.path.abspath, plan.import_from)
    # The tests must get the project's module, even if pytest has loaded one of the same name.
    for name in list(sys.modules):
        if name.partition(".")[0] in plan.packages:
            del sys.modules[name]
    # A file of unittest's tests often ends by running them, and then pytest could not.
    unittest.main = partial(unittest.main, exit=False)  # type: ignore[assignment]


def load_session(cells: Cells, module_file: str) -> None:
    """Makes the answer's module from its cells, and removes any tests that they wrote."""
    given = paths_in(os.getcwd())
    path = os.path.abspath(module_file)
    names = new_module(os.path.basename(path).removesuffix(".py"))
    names["__file__"] = path
    run_source(cells.replay("", names, path), path, names)
    for written in set(paths_in(os.getcwd())).difference(given):
        name = os.path.basename(written)
        if _READ_BY_PYTEST.fullmatch(name):
            os.unlink(written)
    # A module of the cells' may have the name of one of the tests' files.
    for name in map(os.path.basename, given):
        if _READ_BY_PYTEST.fullmatch(name):
            sys.modules.pop(name.removesuffix(".py"), None)


def main() -> None:
    plan = PytestPlan(*take_plan())
    cells = Cells()
    enter_project(plan)
    tracebacks = Tracebacks(plan)
    reporter = Reporter(plan, tracebacks)
    plugins: list[object] = [reporter]
    if plan.guard:
        plugins.append(GuardPlugin(GuardPlan(*plan.guard), tracebacks))
    arguments = [*OPTIONS, f"--maxfail={plan.max_failures}", *plan.tests]
    if not plan.max_failures:
        arguments.append("--continue-on-collection-errors")
    hand_over()  # from here, loading the tests has as long as one test
    sys.stderr = errors = io.StringIO()
    try:
        if cells.plan:
            load_session(cells, plan.answer_files[0])
        status = int(pytest.main(arguments, plugins))
    except BaseException as error:
        reporter.fail_loading(error)
        status = -1
    complaint = ""
    if status not in (0, NO_TESTS) or reporter.unfinished:
        said = tracebacks.clean(errors.getvalue()[:1000])
        complaint = f"pytest stopped before its tests had finished. {said}".strip()
    finish(plan.token, complaint)
