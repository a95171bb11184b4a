"""Runs the candidate and then a unittest class, in one module, as BigCodeBench does.

Its own frames: T a test method begins; F one has failed; P the end.
"""

import os
import sys
import unittest
from os import _exit
from typing import Any

from redraft.suites.guest.guards import Guard
from redraft.suites.guest.reporting import (
    CANDIDATE,
    PLAN,
    TESTS,
    candidate_source,
    describe,
    hand_over,
    new_module,
    run_source,
    send,
    take,
)

HOME = os.environ["HOME"]


def report(kind: bytes, error: BaseException) -> None:
    os.environ.setdefault("HOME", HOME)  # `describe` reads it, and a test may have cleared it
    send(kind, describe(error))


class Results(unittest.TestResult):
    def __init__(self, tests: str) -> None:
        super().__init__()
        self.may_skip, self.may_fail = "skip" in tests.lower(), "expectedFailure" in tests

    def startTest(self, test: Any) -> None:
        send(b"T", test._testMethodName.encode())

    def addError(self, test: Any, err: Any) -> None:
        if not isinstance(test, unittest.TestCase):  # setUpClass or tearDownClass
            send(b"T", str(test).split()[0].encode())
        report(b"F", err[1].with_traceback(err[2]))

    addFailure = addError

    def addSkip(self, test: Any, reason: str) -> None:
        if not self.may_skip:
            report(b"F", RuntimeError("the code tried to skip the test"))

    def addExpectedFailure(self, test: Any, err: Any) -> None:
        if not self.may_fail:
            self.addError(test, err)

    def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:
        if err:
            self.addError(test, err)


def main() -> None:
    plan, source = take(PLAN), candidate_source()
    os.mkdir("work")  # some tests list the folder that they start in
    os.chdir("work")
    names = new_module("__test__")
    names.update(__file__="__test__.py", sys=sys, os=os, environ=os.environ)
    guard = Guard(plan["tests"], "", plan["names"])
    tests = guard.compile(plan["tests"], TESTS)
    load, results = unittest.TestLoader().loadTestsFromTestCase, Results(plan["tests"])
    hand_over()
    try:
        run_source(source, CANDIDATE, names)
        send(b"L", b"")
        exec(guard.restored(tests), names)
        load(names["TestCases"]).run(results)
        send(b"P", plan["token"])
    except BaseException as error:
        report(b"E", error)
    _exit(0)


if __name__ == "__main__":
    main()
