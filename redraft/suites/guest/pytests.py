"""Runs real pytest on a project that holds the answer, and reports each test.

Its own frames, all JSON: N how many tests there are; S one begins; D it passes; F it fails,
or a file cannot be loaded; P the end, with the counts.
"""

import io
import json
import linecache
import os
import sys
import traceback
import types
import unittest
from collections.abc import Generator
from functools import partial
from os import _exit
from typing import Any

import pytest

from redraft.suites.guest.guards import Guard
from redraft.suites.guest.remote import DESCRIPTION, Caller
from redraft.suites.guest.reporting import (
    CANDIDATE,
    PLAN,
    candidate_source,
    hand_over,
    run_source,
    scrubbed,
    send,
    take,
)

PROJECT = "project"
OPTIONS = ["-q", "--tb=native", "-p", "no:cacheprovider", "-p", "no:faulthandler"]
# A project's own options may ask for coverage or for several processes.
OPTIONS += ["-o", "addopts=", "--rootdir=."]


def tell(kind: bytes, **fields: Any) -> None:
    send(kind, json.dumps(fields).encode())


class Reporter:
    def __init__(self, plan: dict[str, Any]) -> None:
        self.plan = plan
        self.root = os.getcwd() + "/"
        # The answer's files, each with what is added to the numbers of its lines.
        self.answers = {self.root + name: added for name, added in plan["answers"].items()}
        self.passed = self.finished = self.collected = 0
        self.raised: dict[str, Any] | None = None

    def describe(self, error: BaseException) -> dict[str, Any]:
        wrappers = ("CollectError", "ConftestImportFailure")
        while type(error).__name__ in wrappers and (error.__cause__ or error.__context__):
            error = error.__cause__ or error.__context__  # type: ignore[assignment]
        frames, statement = self.trace(error)
        try:
            message = str(error)
        except Exception:
            message = ""
        if isinstance(error, SyntaxError) and error.filename in self.answers:
            line = self.answers[error.filename] + (error.lineno or 1)
            frames, message = [(line, "<module>")], error.msg
        name = type(error).__name__
        return {
            "error": self.clean(f"{name}: {message[:2000]}" if message else name),
            "out_of_memory": isinstance(error, MemoryError),
            "frames": frames[-1000:],
            "statement": self.clean(statement),
            "is_assertion": isinstance(error, AssertionError | pytest.fail.Exception),
            **vars(error).get(DESCRIPTION, {}),
        }

    def trace(self, error: BaseException) -> tuple[list[tuple[int, str]], str]:
        """The answer's frames, and the project's outermost line."""
        frames, statement = [], ""
        for frame, line in traceback.walk_tb(error.__traceback__):
            path = frame.f_code.co_filename
            if path in self.answers:
                frames.append((self.answers[path] + (line or 0), frame.f_code.co_name))
            elif path.startswith(self.root) and not statement:
                statement = linecache.getline(path, line or 0).strip()
        return frames, statement

    def clean(self, text: str) -> str:
        return scrubbed(text.replace(self.root, ""))

    def is_answers(self, error: BaseException | None) -> bool:
        lines = self.plan["answer_lines"]
        while error:  # unittest's skip is raised again as pytest's
            if any(lines is None or line in lines for line, _ in self.trace(error)[0]):
                return True
            error = error.__context__
        return False

    def fail(self, test: str, error: BaseException) -> None:
        tell(b"F", test=test, **self.describe(error))

    def pytest_configure(self, config: Any) -> None:
        config.addinivalue_line("markers", "visible: redraft may show this test to a model")

    @pytest.hookimpl(wrapper=True)
    def pytest_load_initial_conftests(self) -> Generator[None, Any, Any]:
        try:
            return (yield)
        except BaseException as error:
            self.fail("", error)
            raise

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        if (named := self.plan["visible"]) is not None:
            starts = tuple(name + mark for name in named for mark in ("::", "[", "/"))
            items[:] = [
                item
                for item in items
                if item.get_closest_marker("visible") or f"{item.nodeid}::".startswith(starts)
            ]
        tell(b"N", tests=len(items))
        items[:] = [item for item in items if item.nodeid not in self.plan["done"]]
        self.collected = len(items)

    def pytest_collectreport(self, report: Any) -> None:
        if report.skipped and os.path.abspath(report.longrepr[0]) in self.answers:
            self.fail("", RuntimeError("the code tried to skip the tests"))

    def pytest_exception_interact(self, call: Any, report: Any) -> None:
        if report.when == "collect":
            self.fail("", call.excinfo.value)

    def pytest_internalerror(self, excinfo: Any) -> None:
        self.fail("", excinfo.value)

    def pytest_keyboard_interrupt(self, excinfo: Any) -> None:
        if type(excinfo.value).__name__ not in ("Interrupted", "Failed"):  # pytest's own stops
            self.fail("", excinfo.value)

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        tell(b"S", test=nodeid)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: Any) -> Generator[None, Any, Any]:
        error = call.excinfo and call.excinfo.value
        report = yield
        if not isinstance(error, unittest.SkipTest):  # pytest has put its own in that one's place
            error = call.excinfo and call.excinfo.value
        evades = (unittest.SkipTest, pytest.skip.Exception, pytest.xfail.Exception)
        if isinstance(error, evades) and self.is_answers(error):
            report.outcome, report.longrepr = "failed", "the code tried to skip the test"
            vars(report).pop("wasxfail", None)
        self.raised = self.describe(error) if error and report.failed else None
        return report

    def pytest_runtest_logreport(self, report: Any) -> None:
        is_genuine = type(report) is pytest.TestReport and not hasattr(report, "wasxfail")
        if report.failed:
            unraised = AssertionError(str(report.longrepr))  # such as a strict xfail that passes
            tell(b"F", test=report.nodeid, **(self.raised or self.describe(unraised)))
        elif report.when == "call" and report.passed and is_genuine:
            self.passed += 1
            tell(b"D", test=report.nodeid, token=self.plan["token"])
        self.finished += report.when == "teardown"


def offer_sealed(answer: Caller, plan: dict[str, Any]) -> None:
    """The answer starts when the one file of tests first needs it. pytest has read that by then."""
    module = sys.modules["solution"] = types.ModuleType("solution")
    root = os.getcwd()

    def load(name: str) -> Any:
        if name.startswith("__") and name != "__all__":
            raise AttributeError(name)
        del module.__getattr__
        for test in plan["test_files"]:
            path = os.path.join(root, test)
            linecache.cache[path] = (0, None, linecache.getlines(path), path)
            os.truncate(path, 0)
        # The answer could write a module there, for pytest to import later.
        own_path = list(sys.path)
        sys.path[:] = [one for one in own_path if not f"{one}/".startswith(f"{root}/")]
        given: dict[str, Any] = {}
        run_source(plan["given"], "<given>", given)
        found = answer.load(plan, candidate_source(), own_path)
        vars(module).update(given | found, __all__=[*plan["starred"] & (given | found).keys()])
        return getattr(module, name)

    module.__getattr__ = load  # type: ignore[method-assign]


def guard_tests(plan: dict[str, Any], reporter: Reporter) -> None:
    """After pytest's own rewriting, so that its messages show the tests as they were written."""
    from _pytest.assertion import rewrite

    text = "".join("".join(linecache.getlines(name)) for name in plan["test_files"])
    guard = Guard(text, plan["given"], plan["names"], tuple(reporter.answers))
    rewrite_asserts = rewrite.rewrite_asserts

    def rewrite_and_guard(tree: Any, source: bytes, path: Any = None, config: Any = None) -> None:
        rewrite_asserts(tree, source, path, config)
        if str(path).startswith(reporter.root):  # and is no plugin
            guard.rewritten(tree)

    rewrite.rewrite_asserts = rewrite_and_guard  # type: ignore[assignment]


def main() -> None:
    plan = take(PLAN)
    os.unlink(CANDIDATE)
    os.chdir(PROJECT)
    sys.path[:0] = [os.path.abspath(folder) for folder in plan["import_from"]]
    # The tests must get the project's module, even if pytest has loaded one of the same name.
    for name in list(sys.modules):
        if name.partition(".")[0] in plan["packages"]:
            del sys.modules[name]
    reporter = Reporter(plan)
    # A file of unittest's tests often ends by running them, and then pytest could not.
    unittest.main = partial(unittest.main, exit=False)  # type: ignore[assignment]
    options = [*OPTIONS, "--continue-on-collection-errors" if plan["goes_on"] else "--maxfail=10"]
    if plan["sealed"]:
        offer_sealed(Caller(), plan)
        options.append("--noconftest")
    elif plan["guarded"]:
        guard_tests(plan, reporter)
    hand_over()
    tell(b"S", test="")  # from here, loading the tests has as long as one test
    sys.stderr = complaints = io.StringIO()
    try:
        status = int(pytest.main([*options, *plan["tests"]], [reporter]))
    except BaseException as error:
        reporter.fail("", error)
        status = -1
    tell(
        b"P",
        token=plan["token"],
        status=status,
        passed=reporter.passed,
        unfinished=reporter.collected - reporter.finished,
        said=reporter.clean(complaints.getvalue()[:1000]),
    )
    _exit(0)


if __name__ == "__main__":
    main()
