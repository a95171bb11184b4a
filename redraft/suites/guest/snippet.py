"""Runs DS-1000's tests, which put the answer into a program of theirs.

Each of their cases is a test, and so is their check of the answer's words.
"""

import ast
import copy
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from os import _exit
from typing import Any

from redraft.suites.guest.events import Began, Failed, Loaded, Passed, send
from redraft.suites.guest.guards import Guard
from redraft.suites.guest.plans import (
    ANSWER_FILE,
    SURFACE_CHECK,
    TESTS_FILE,
    GuardPlan,
    SnippetPlan,
)
from redraft.suites.guest.rewriting import guarded
from redraft.suites.guest.running import (
    ANSWER_PATH,
    compiled,
    describe,
    finish,
    hand_over,
    new_module,
    read_answer,
    run_source,
    take_plan,
)
from redraft.suites.guest.values import encode, scrubbed

MAX_SHOWN_CHARACTERS = 2000


class Reporter:
    """Numbers the tests as they begin, and keeps what explains a failure."""

    def __init__(self, token: str) -> None:
        self._token = token
        self._number = 0
        self._has_begun = False
        self._program = ""
        self.values: dict[str, Any] = {}

    def begin(self, name: object) -> None:
        """Begins a test. The one before it has passed, or this would not be reached."""
        if self._has_begun:
            self.pass_test()
        self._has_begun = True
        self.values.clear()
        send(Began(self._number, str(name)))

    def pass_test(self) -> None:
        send(Passed(self._number, self._token))
        self._number += 1

    def fail_test(self, error: BaseException) -> None:
        shown = {"program": encode(self._program)}
        for name, value in self.values.items():
            with suppress(Exception):
                shown[name] = encode(scrubbed(repr(value)[:MAX_SHOWN_CHARACTERS]))
        send(Failed(self._number, describe(error), shown))

    def run_program(self, program: str, names: dict[str, Any]) -> None:
        """Runs the program that holds the answer."""
        self._program = program
        names.setdefault("__file__", ANSWER_PATH)
        run_source(program, ANSWER_FILE, names)


def run_context(plan: SnippetPlan, code: str, reporter: Reporter) -> None:
    """Runs the 2024 format, in which one script holds the cases, the program and the comparison."""
    names = new_module("tests")
    tests = ast.parse(plan.tests)
    guard = Guard(GuardPlan(*plan.guard)) if plan.guard else None
    if guard:
        guarded(tests, vars(guard.held))
    exec(compiled(tests, TESTS_FILE), names)
    generate, compare = names["generate_test_case"], names["exec_test"]

    def generate_test_case(number: int) -> Any:
        reporter.begin(number)
        case = generate(number)
        with suppress(Exception):
            reporter.values["input"] = copy.deepcopy(case[0])  # the answer may change it
        return case

    def exec_test(actual: Any, expected: Any) -> Any:
        reporter.values.update(actual=actual, expected=expected)
        if guard:
            guard.restored(guard.screened(actual))
        return compare(actual, expected)

    names["generate_test_case"] = generate_test_case
    names["exec_test"] = exec_test
    names["exec"] = reporter.run_program
    names["test_execution"](code)
    if "test_string(" in plan.tests:
        reporter.begin(SURFACE_CHECK)
        names["test_string"](code)


def in_child(work: Callable[[], None], reporter: Reporter) -> None:
    """Does the work in a fork. Unless it succeeds, this process ends too, and in the same way."""
    child = os.fork()
    if not child:
        try:
            work()
        except BaseException as error:
            reporter.fail_test(error)
            _exit(1)
        _exit(0)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status < 0:
        os.kill(os.getpid(), -status)
    if status:
        _exit(status)


def run_folder(plan: SnippetPlan, code: str, reporter: Reporter) -> None:
    """Runs the folder format: each case's program pickles its result, and a module compares it."""

    def load_tests() -> dict[str, Any]:
        names = new_module("test_code")
        run_source(plan.tests, TESTS_FILE, names)
        return names

    def run_program() -> None:
        names = new_module("__main__")
        reporter.run_program(plan.program.replace("[insert]", code), names)
        names.clear()  # closes a result file that the program left open

    def compare() -> None:
        expected = reporter.values["expected"] = pickle.loads(pickled_answer)
        with open(f"result/result_{number}.pkl", "rb") as file:
            actual = reporter.values["actual"] = pickle.load(file)
        if load_tests()["test"](actual, expected) != 1:
            raise AssertionError

    os.makedirs("result", exist_ok=True)
    for number, pickled_answer in enumerate(plan.pickled_answers or (), 1):  # noqa: B007
        reporter.begin(number)
        sys.argv = ["program.py", "--test_case", str(number)]
        in_child(run_program, reporter)
        in_child(compare, reporter)
    if plan.has_surface_check:
        reporter.begin(SURFACE_CHECK)
        if not load_tests()["stringTest"](code):
            raise AssertionError


def main() -> None:
    plan = SnippetPlan(*take_plan())
    code = read_answer()
    reporter = Reporter(plan.token)
    hand_over()
    send(Loaded())
    try:
        if plan.pickled_answers is None:
            run_context(plan, code, reporter)
        else:
            run_folder(plan, code, reporter)
        reporter.pass_test()
    except BaseException as error:
        reporter.fail_test(error)
    finish(plan.token)
