"""One problem, `add(a, b)`, as each suite that runs Python would hold it."""

import json
from typing import NamedTuple

import pytest

from redraft.records import Answer
from redraft.runtimes.environments import Environment
from redraft.suites import apps, mercury, number, snippet, unit_tests
from redraft.suites.cases import Calls, Case
from redraft.suites.libraries import Libraries
from redraft.suites.plus import suite as plus
from redraft.suites.plus.oracles import Acceptance
from redraft.suites.pytests.kit import pytest_kit
from redraft.suites.pytests.suite import Pytest
from redraft.suites.script import Script
from redraft.suites.stdio import Stdio

RIGHT = "def add(a, b):\n    return a + b\n"
BARE = Environment((), name="bare")
ASSERTS = "assert add(700, 77) == 777\n"
UNIT_TESTS = """\
import unittest
class TestCases(unittest.TestCase):
    def test_add(self):
        self.assertEqual(add(700, 77), 777)
"""
CONTEXT = """\
def generate_test_case(number):
    return (700, 77), 777
def exec_test(result, expected):
    return int(result == expected)
def test_execution(solution):
    given, expected = generate_test_case(1)
    names = {"given": given}
    exec(solution + "\\nresult = add(*given)", names)
    assert exec_test(names["result"], expected)
"""
MERCURY = """\
def convert_offline(case): return case
def evaluate_offline(inputs, outputs, expected): return outputs == expected
"""
PRINTS = "\nimport os\nos.write(1, b'%r' % add(*map(int, input().split())))"
SOLUTION = "\nclass Solution:\n    def sum(self, a, b): return add(a, b)"


class Specimen(NamedTuple):
    make: object  # the suite, from its time limit
    ending: str = ""  # makes a whole answer of a definition of `add`
    marks: tuple = ()


def _cases(kind, case, **more):
    return lambda seconds: kind(cases=[case], seconds=seconds, total_seconds=30, **more)


def _plus(seconds):
    row = json.dumps({"base_input": [[700, 77]]}).encode()
    return plus.PlusSuite(
        "0", "add", RIGHT, row, ("base_input",), 0, Acceptance(), lambda _, x: x, seconds, 4
    )


def _apps(given, expected, **more):
    tests = json.dumps({"inputs": [given], "outputs": [expected], **more})
    return lambda seconds: apps.AppsSuite(tests, seconds=seconds)


def _pytest(seconds):
    tests = f"from solution import *\ndef test_add():\n    {ASSERTS}"
    return Pytest({"test_add.py": tests.encode()}, ("test_add.py",), seconds, 30)


def _mercury(seconds):
    return mercury.MercurySuite("sum", MERCURY, '[{"input": [700, 77], "expected": 777}]', ())


SPECIMENS = {
    "script": Specimen(lambda seconds: Script(ASSERTS, "add", seconds)),
    "pytest": Specimen(_pytest),
    "calls": Specimen(_cases(Calls, Case([700, 77], 777), function="add")),
    "stdio": Specimen(_cases(Stdio, Case("700 77", "777")), PRINTS),
    "apps calls": Specimen(_apps([700, 77], 777, fn_name="add")),
    "apps stdio": Specimen(_apps("700 77", "777"), PRINTS),
    "plus": Specimen(_plus),
    "mercury": Specimen(_mercury, SOLUTION),
    "number": Specimen(lambda seconds: number.Number(777), "\nsolution = lambda: add(700, 77)"),
    "unittest": Specimen(
        lambda seconds: unit_tests.UnitTests(UNIT_TESTS, "def add(a, b):", Libraries(BARE, "")),
        marks=(pytest.mark.environment,),
    ),
    "snippet": Specimen(
        lambda seconds: snippet.Snippet(CONTEXT, Libraries(BARE, "")),
        marks=(pytest.mark.environment,),
    ),
}
EVERY_SUITE = [pytest.param(name, marks=one.marks) for name, one in SPECIMENS.items()]


def shorten_limits(monkeypatch, seconds):
    """Of the suites whose benchmark fixes them."""
    for module in (mercury, number, snippet, unit_tests):
        monkeypatch.setattr(module, "SECONDS", seconds)


def verdict_of(name, code, sandbox, seconds=10):
    specimen = SPECIMENS[name]
    suite = specimen.make(seconds)
    if isinstance(suite, Pytest):
        sandbox = sandbox.equipped(pytest_kit())
    if pytest.mark.environment in specimen.marks:
        BARE.install(lambda said: None)
    return suite.check(Answer(code=code + specimen.ending), sandbox)
