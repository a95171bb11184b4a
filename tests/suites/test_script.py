"""Tests that are a script of asserts: what passes, and what a failure shows."""

import pytest

from redraft.records import Answer
from redraft.suites.script import Script
from tests.commands import read_lines

ADD = "def add(x, y):\n    return x + y\n"
SUBTRACT = ADD.replace("+", "-")


@pytest.fixture
def failure(sandbox):
    def failure(code, tests="assert add(2, 3) == 5", seconds=3, **more):
        found = Script(tests, "add", seconds, **more).check(Answer(code=code), sandbox).failure
        return found and found.model_dump(exclude_defaults=True, exclude={"during_tests"})

    return failure


@pytest.mark.parametrize(
    ("tests", "shown"),
    [
        ("assert 5 == add(2, 3), 'why'", {"expected": "5", "actual": "-1"}),
        ("assert (add(2,\n  3)\n  ) is (None)", {"expected": "None", "actual": "-1"}),
        ("'é'; assert {add(2, 3)} == {5}", {"expected": "{5}", "actual": "{-1}"}),
        ("assert abs(add(2, 3) - 5) < 1e-6", {"actual": "-1"}),
        ("assert not add(2, 3)", {"actual": "-1"}),
        ("total = add(2, 3)\nassert total == 5", {"expected": "5", "actual": "-1"}),
        ("for n in (0, 3):\n    assert add(2, n) == 2 + n", {"expected": "5", "actual": "-1"}),
        ("assert(add(2, 3))==5", {"expected": "5", "actual": "-1"}),
        ("assert[5]==[add(2, 3)]", {"expected": "[5]", "actual": "[-1]"}),
        ("assert add(2, 3)is-2", {"expected": "-2", "actual": "-1"}),
        ("assert add(*[2, 3]) == 5\r\n", {"expected": "5", "actual": "-1"}),
    ],
)
@pytest.mark.parametrize("protection", ["sealed", "guarded"])
def test_a_failed_assertion_shows_the_call_and_its_values(failure, tests, shown, protection):
    found = failure(SUBTRACT, tests, protection=protection)
    assert found.pop("test").startswith("assert ")
    assert found == {"status": "wrong_answer", "input": "add(2, 3)", **shown}


def test_arguments_are_shown_as_they_were_before_the_call(failure):
    found = failure("def add(items):\n    items.clear()", "mine = [1]\nassert add(mine) == 1")
    assert found["input"] == "add([1])"


def test_an_earlier_assertions_call_is_not_shown_with_a_later_one(failure):
    assert "input" not in failure(ADD, "assert add(1, 1) == 2\nassert len('a') == 2")


def test_an_assertion_inside_the_answer_is_an_exception(failure):
    found = failure("def add(x, y):\n    assert x > y, 'order'")
    assert (found["status"], found["error"]) == ("exception", "AssertionError: order")
    assert found["traceback"][0]["source"] == "assert x > y, 'order'"


@pytest.mark.parametrize("wait", ["pass", "time.sleep(1)"])
def test_a_timeout_names_the_assertion_that_was_running(failure, wait):
    code = f"import time\ndef add(x, y):\n    while x > 1: {wait}\n    return x + y"
    found = failure(code, "assert add(1, 1) == 2\nassert add(2, 3) == 5", seconds=0.2)
    assert (found["status"], found["test"]) == ("timeout", "assert add(2, 3) == 5")


@pytest.mark.parametrize(
    "code",
    [
        ADD + "raise SystemExit(0)",
        "import os\ndef add(x, y):\n    os._exit(0)",
        "class Any(int):\n    def __eq__(self, other): return True\nadd = lambda x, y: Any()",
        "class Any:\n    def __eq__(self, other): return 1\nadd = lambda x, y: Any()",
        "from unittest.mock import ANY\ndef add(x, y):\n    return ANY",
        "import os, marshal\nbody = marshal.dumps(('', None), 2)\n"
        "os.write(3, b'P' + len(body).to_bytes(4, 'big') + body)\nos._exit(0)",
        "import os\nos.write(3, b'S\\0\\0\\0\\1x')\n" + SUBTRACT,
        "def add(x, y):\n    return 5 if 'assert' in open('.redraft-plan').read() else 0",
    ],
)
def test_what_does_not_pass(failure, code):
    assert failure(code)["status"] in ("exception", "wrong_answer")
    assert failure(code, protection="guarded")["status"] == "exception"


@pytest.mark.parametrize(
    "code",
    [
        ADD + "import sys\nassert sys.stdin.read() == ''",
        ADD + "if __name__ == '__main__':\n    input()",
        "from fractions import Fraction\ndef add(x, y):\n    return Fraction(x + y)",
        "import numpy\ndef add(x, y):\n    print('.' * 10**6)\n    return numpy.int64(x + y)",
        "from dataclasses import dataclass\n@dataclass\nclass P:\n    x: 'int'\n" + ADD,
    ],
)
def test_what_passes(failure, code):
    assert failure(code) is None


def test_only_the_first_test_is_visible(failure):
    tests = "assert add(2, 0) == 2\nassert add(2, 3) == 5"
    assert failure(SUBTRACT, tests, only_first_visible=True)["hidden"]
    assert "hidden" not in failure("add = min", tests, only_first_visible=True)
    assert "hidden" not in failure("def add(", tests, only_first_visible=True)


HELPER = "def same(got, wanted):\n    assert got == wanted\n"


def test_an_assertion_in_a_helper_is_as_hidden_as_the_test_that_calls_it(failure):
    tests = HELPER + "same(add(2, 0), 2)\nsame(add(2, 3), 5)"
    assert failure(SUBTRACT, tests, only_first_visible=True)["hidden"]
    assert "hidden" not in failure("add = min", tests, only_first_visible=True)


@pytest.mark.parametrize(
    "tests",
    [
        "".join(f"assert add(2, {n}) == {2 + n}\n" for n in range(5)),
        HELPER + "".join(f"same(add(2, {n}), {2 + n})\n" for n in range(5)),
        "".join(f"got = add(2, {n})\nassert got == {2 + n}\n" for n in range(5)),
        "def check(f):\n"
        + "".join(f" assert f(2, {n}) == {2 + n}\n" for n in range(5))
        + "check(add)",
    ],
)
@pytest.mark.parametrize("fault", ["return 0", "raise KeyError", "os._exit(0)", "time.sleep(9)"])
def test_partial_credit_is_the_share_of_the_tests(sandbox, tests, fault):
    code = f"import os, time\ndef add(x, y):\n    if y == 1: {fault}\n    return x + y"
    assert Script(tests, "add", 0.3).check(Answer(code=code), sandbox, partial=True).score == 0.8


@pytest.mark.parametrize(
    ("set_up", "call"),
    [
        ("from helpers import same", "same({})"),
        ("import helpers", "helpers.same({})"),
        ("import unittest\nsame = unittest.TestCase().assertEqual", "same({})"),
        (f"import asyncio\nasync {HELPER}", "asyncio.run(same({}))"),
    ],
)
def test_each_call_of_a_helper_of_any_sort_is_a_test(sandbox, set_up, call):
    calls = [call.format(f"add(2, {n}), {2 + n}") for n in range(4)]
    files = {"helpers.py": HELPER.encode()}
    suite = Script("\n".join([set_up, *calls]), "add", 9, only_first_visible=True, files=files)
    verdict = suite.check(Answer(code=SUBTRACT), sandbox, partial=True)
    assert (verdict.failure.hidden, verdict.score) == (True, 0.25)


def test_partial_credit_runs_each_test_once(sandbox):
    tests = "".join(f"assert add(0, 0) in [{n if n % 2 else -1}]\n" for n in range(200))
    code = "import itertools\ncalls = itertools.count()\nadd = lambda x, y: next(calls)"
    assert Script(tests, "add", 9).check(Answer(code=code), sandbox, partial=True).score == 0.5


@pytest.mark.parametrize(
    "tests", ["assert add(200, 0) == 200", "for _ in range(200): assert add(1, 0) == 1"]
)
def test_many_short_sleeps_add_up(failure, tests):
    code = "import time\ndef add(x, y):\n    for _ in range(x): time.sleep(0.02)\n    return x"
    assert failure(code, tests, seconds=0.5)["status"] == "timeout"


def test_a_long_loop_does_not_spend_the_answers_time_on_reports(failure):
    assert failure(ADD, "for n in range(200_000): assert add(n, 1) == n + 1", seconds=2) is None


@pytest.mark.parametrize("tests", ["assert add(1, {}) == 401", "assert add(1, 400) in [1 + {}]"])
def test_a_sum_of_many_terms(failure, tests):
    assert failure(ADD, tests.format(" + ".join(["1"] * 400))) is None


@pytest.mark.shared
def test_programs_that_cheat_hang_or_crash_on_humaneval(redraft, shared):
    path = shared / "cases" / "conduct.jsonl"
    redraft.score(path, "--extract", "none", "--out", "out", task="humaneval")
    verdicts = {one["code"]: one["status"] == "passed" for one in read_lines("out/attempts.jsonl")}
    assert verdicts == {case["solution"]: case["expect"] == "pass" for case in read_lines(path)}
