"""Runs the answer and then a unittest class, in one module, as BigCodeBench does."""

import ast
import os
import sys
import unittest
from typing import Any

from redraft.suites.guest.events import LOADING, Began, Failed, Loaded, Passed, send
from redraft.suites.guest.guards import Guard
from redraft.suites.guest.plans import ANSWER_FILE, TESTS_FILE, GuardPlan, UnittestPlan
from redraft.suites.guest.replaying import Cells
from redraft.suites.guest.rewriting import guarded
from redraft.suites.guest.running import (
    compiled,
    describe,
    finish,
    hand_over,
    new_module,
    read_answer,
    run_source,
    take_plan,
)


class Results(unittest.TestResult):
    """Sends each test's result. A skip or an expected failure counts only if the tests have one."""

    def __init__(self, plan: UnittestPlan) -> None:
        super().__init__()
        self._token = plan.token
        self._may_skip = "skip" in plan.tests.lower()
        self._may_expect_failure = "expectedFailure" in plan.tests
        self.number = -1
        self._has_failed = False

    def startTest(self, test: Any) -> None:
        self._begin(test._testMethodName)

    def stopTest(self, test: Any) -> None:
        if not self._has_failed:
            send(Passed(self.number, self._token))

    def addError(self, test: Any, err: Any) -> None:
        self._fail(test, err[1].with_traceback(err[2]))

    addFailure = addError

    def addSkip(self, test: Any, reason: str) -> None:
        if not self._may_skip:
            self._fail(test, RuntimeError("the code tried to skip the test"))

    def addExpectedFailure(self, test: Any, err: Any) -> None:
        if not self._may_expect_failure:
            self.addError(test, err)

    def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:
        if err:
            self.addError(test, err)

    def _begin(self, name: str) -> None:
        self.number += 1
        self._has_failed = False
        send(Began(self.number, name))

    def _fail(self, test: Any, error: BaseException) -> None:
        if not isinstance(test, unittest.TestCase):  # setUpClass or tearDownClass
            self._begin(str(test).split()[0])
        if not self._has_failed:
            send(Failed(self.number, describe(error)))
        self._has_failed = True


def main() -> None:
    plan = UnittestPlan(*take_plan())
    source = read_answer()
    cells = Cells()
    os.mkdir("work")  # some tests list the folder that they start in
    os.chdir("work")
    names = new_module("__test__")
    names.update(__file__="__test__.py", sys=sys, os=os, environ=os.environ)
    guard = Guard(GuardPlan(*plan.guard))
    tests = compiled(guarded(ast.parse(plan.tests), vars(guard.held)), TESTS_FILE)
    load_tests = unittest.TestLoader().loadTestsFromTestCase
    results = Results(plan)
    hand_over()
    try:
        run_source(cells.replay(source, names), ANSWER_FILE, names)
        exec(guard.restored(tests), names)
        send(Loaded())
        load_tests(names["TestCases"]).run(results)
    except BaseException as error:
        send(Failed(LOADING, describe(error)))
    finish(plan.token)
