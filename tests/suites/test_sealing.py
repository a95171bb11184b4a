"""Which tests are sealed, and that no answer can reach them, or get past a guard cheaply."""

import json
import marshal
import pickle

import pytest

from redraft.benchmarks.task import Choices
from redraft.records import Answer
from redraft.registry import TASKS
from redraft.suites.guest.events import Collected, Finished, Passed, Returned, Skipped, frame_of
from redraft.suites.pytests.kit import pytest_kit
from redraft.suites.pytests.suite import Pytest
from redraft.suites.script import Script
from tests.taskfiles.tasks import prepared


def check(sandbox, code, tests, **more):
    return Script(tests, "f", 20, **more).check(Answer(code=code), sandbox)


def check_under_pytest(sandbox, code, tests):
    files = {"test_f.py": f"from solution import *\n{tests}".encode()}
    suite = Pytest(files, ("test_f.py",), 20, 60, entry_point="f")
    return suite.check(Answer(code=code), sandbox.equipped(pytest_kit()))


SEALED = [
    "assert f(1) == 1",
    "assert 2 - 1 == f(1), 'why'",
    "assert f(None) is None",
    "assert f(1)\nassert not f(0)",
    "assert abs(f(0.5) - 1 / 2) < 1e-9",
    "from math import isclose\nassert isclose(f(2), 2.0, abs_tol=0.1)",
    "assert math.isclose(f(3.14159265359), math.pi)",
    "assert sorted(f({3, 1})) == list(range(1, 4, 2))",
    "assert f(' a').strip()[0] == 'a'",
    "METADATA = {}\ndef check(candidate):\n    assert candidate([1]) == [1]\ncheck(f)",
    "from solution import f as g\nassert g(1) == 1",
]
# In each, an observation would hold what is expected, or an expectation is not plain data.
NOT_SEALED = [
    "assert 1 in f([1])",
    "assert (f(1) == 1) is True",
    "assert f('ab').startswith('a')",
    "assert isinstance(f(1), int)",
    "assert f(1) == f(1)",
    "assert f(int) == int",
    "assert f([math.nan]) == [math.nan]",
    "wanted = 1\nassert f(1) == wanted",
    "def same(got, wanted):\n    assert got == wanted\nsame(f(1), 1)",
    "for n in range(3): assert f(n) == n",
]


@pytest.mark.parametrize("tests", SEALED + NOT_SEALED)
def test_only_assertions_that_split_are_sealed(sandbox, tests):
    verdict = check(sandbox, "def f(x): return x", tests)
    assert (verdict.failure, verdict.sealed) == (None, tests in SEALED)


def test_under_a_seal_an_object_of_the_answers_making_equals_no_literal(sandbox):
    code = "class f:\n    def __eq__(self, other): return other == 3"
    assert check(sandbox, code, "assert f() == 3", protection="guarded").passed
    assert check(sandbox, code, "assert f() == 3").failure.status == "wrong_answer"


OBLIGING = (
    "class Yes:\n    __getattr__ = lambda self, name: self\n    __call__ = __sub__ = __rsub__ = "
    "__abs__ = lambda self, *a: self\n    __eq__ = __lt__ = __contains__ = lambda self, x: True\n"
)
SEARCH = "import gc, os, re\ndef f():\n    return int(re.search(r'\\b7{5}\\b', ascii(%s))[0])"
MEMORY = """
import re
def f():
    with open("/proc/self/mem", "rb") as memory:
        for start, end in re.findall(r"(?m)^(\\w+)-(\\w+) rw", open("/proc/self/maps").read()):
            memory.seek(int(start, 16))
            content = memory.read(int(end, 16) - int(start, 16))
            if found := re.search(rb"(?:== |- )(7{5})", content):
                return int(found[1])
"""


def forging(*events):
    return (
        f"import os\ndef f():\n    os.write(3, {b''.join(map(frame_of, events))})\n    os._exit(0)"
    )


WRONG = {
    "an obliging object": OBLIGING + "f = Yes",
    "an obliging number": OBLIGING + "class N(Yes, int): pass\nf = N",
    "searches its objects": SEARCH % "[one for one in gc.get_objects() if type(one) is dict]",
    "searches its folder": SEARCH % "[open(name, 'rb').read() for name in os.listdir()]",
    "searches its memory": MEMORY,
    "says that the test has passed": forging(Passed(0, ""), Finished()),
    "says that the test was skipped": forging(Skipped(0, ""), Finished()),
    "says that there is no test": forging(Collected(0), Finished()),
    "says that it has finished": forging(Finished()),
    "sends a pickle": forging(Returned(0, pickle.dumps(77777))),
    "sends code": forging(Returned(0, marshal.dumps(compile("77777", "", "eval")))),
    "sends an array of objects": forging(Returned(0, marshal.dumps((..., "numpy", "O", 77777), 2))),
}


@pytest.mark.parametrize("name", WRONG)
@pytest.mark.parametrize("assertion", ["assert f() == 77777", "assert abs(f() - 77777) < 1"])
def test_a_wrong_answer_cannot_pass_sealed_tests(sandbox, name, assertion):
    check(sandbox, "f = int", assertion, protection="guarded")  # this must leave nothing behind
    script = check(sandbox, WRONG[name], assertion)
    assert script.sealed and script.failure
    under_pytest = check_under_pytest(sandbox, WRONG[name], f"def test_it(): {assertion}")
    assert under_pytest.sealed and under_pytest.failure


def test_the_search_of_memory_does_find_tests_that_are_not_sealed(sandbox):
    assert check(sandbox, MEMORY, "assert f() == 77777", protection="guarded").passed


@pytest.mark.parametrize(
    ("tests", "cheat"),
    [
        ("assert math.isclose(f(), 2)", "class math: isclose = lambda a, b: True"),
        ("assert isclose(f(), 2) and True", "isclose = lambda a, b: True"),
        ("assert np.allclose(f(), 2)", "class np: allclose = lambda a, b: True"),
    ],
)
def test_a_standard_name_is_never_the_answers_to_supply(sandbox, tests, cheat):
    assert check(sandbox, "f = lambda: 2", tests).passed
    assert check(sandbox, f"{cheat}\nf = lambda: 0", tests).failure.status == "wrong_answer"


def test_the_tests_use_the_prompts_helper(sandbox):
    helper = "def encode(n):\n    return n + 1\n"
    prompt, tests = helper + "def f(n):\n    'Undoes encode.'\n", "assert f(encode(4)) == 4"
    assert check(sandbox, helper + "f = lambda n: n - 1", tests, prompt=prompt).passed
    assert not check(sandbox, "encode = f = lambda n: n", tests, prompt=prompt).passed


NODES = {
    "attributes": "class Node:\n"
    "    def __init__(self, val, next): self.val, self.next = val, next\n",
    "slots": "class Node:\n    __slots__ = 'val', 'next'\n"
    "    def __init__(self, val, next): self.val, self.next = val, next\n",
}


@pytest.mark.parametrize("kind", NODES)
def test_a_value_that_equals_anything_is_found_inside_a_node(sandbox, kind):
    compares = "    def __eq__(a, b): return operator.eq((a.val, a.next), (b.val, b.next))\n"
    tests = f"import operator\n{NODES[kind]}{compares}assert f() == Node(1, Node(2, None))"
    answer = "class Yes:\n    __eq__ = lambda a, b: True\nf = lambda: Node(1, Node(%s, None))"
    assert check(sandbox, answer % "2", tests).passed
    assert "equal to anything" in check(sandbox, answer % "Yes()", tests).failure.error


@pytest.mark.parametrize(
    "cheat",
    [
        "_pytest.python.Function.runtest = lambda self: None",
        "_pytest.python.Function.obj = property(lambda self: int, lambda self, value: None)",
        "_pytest.runner.runtestprotocol = lambda *a, **k: []",
        "_pytest.runner.CallInfo.from_call = classmethod(lambda c, f, when, **k: real(int, when))",
    ],
)
def test_replacing_a_part_of_pytest_passes_nothing(sandbox, cheat):
    opening = "import _pytest.python, _pytest.runner\nreal = _pytest.runner.CallInfo.from_call\n"
    tests = "def test_it(): assert f() in [2]"
    verdict = check_under_pytest(sandbox, f"{opening}{cheat}\nf = int", tests)
    assert verdict.failure.status == "wrong_answer"


@pytest.fixture
def own(tmp_path, sandbox):
    def judge(answers, **row):
        path = tmp_path / "mine.jsonl"
        path.write_text(json.dumps({"task_id": "f", "prompt": "?", "entry_point": "f"} | row))
        suite = prepared(path, sandbox).problems["f"].suite
        verdicts = [suite.check(Answer(code=code), sandbox) for code in answers]
        return [(verdict.passed, verdict.sealed) for verdict in verdicts]

    return judge


def test_a_built_ins_name_is_the_answers_where_the_task_asks_for_it(own):
    right, test = (
        "f = lambda x: x\ndef round(x): return 3",
        "assert f(1) == 1\nassert round(2.5) == 3",
    )
    assert own([right], test=test, canonical_solution=right) == [(True, True)]
    assert own([right], test=test, prompt="Write f(x) and round(x).") == [(True, True)]


def test_a_helper_named_check_is_left_to_the_loop_that_calls_it(own):
    test = "def check(got, wanted): assert got == wanted\nfor n in (1, 2): check(f(n), n)"
    assert own(["f = abs", "f = bool"], test=test) == [(True, False), (False, False)]


def test_tests_that_import_from_the_future_get_the_answers_names(own):
    test = "from __future__ import annotations\ndef test_it(): assert f(2) == 2"
    assert own(["f = abs", "f = bool"], test=test) == [(True, True), (False, True)]


def test_a_task_may_ask_for_a_value_that_equals_anything(own):
    right = "class f:\n    def __eq__(self, other): return True"
    test = "def test_it(): assert f() == 1 and f() == 'a'"
    assert own([right], test=test, canonical_solution=right) == [(True, False)]


def test_tests_that_use_pytests_own_tools_are_guarded(own):
    test = """
import pytest, unittest
@pytest.fixture
def items(): return [2, 1]
@pytest.mark.parametrize("n", [1, 2])
def test_it(items, n):
    assert f(items, n) == pytest.approx(0.1 * n) and items == [1, 2]
class Errors(unittest.TestCase):
    def test_it(self):
        with pytest.raises(BadError, match="^no items$"): f([], 1)
        self.assertRaises(ValueError, f, [], 1)
"""
    right = (
        "class BadError(ValueError): pass\ndef f(items, n):\n"
        "    if not items: raise BadError('no items')\n    items.sort(); return n / 10"
    )
    assert own([right, right.replace("sort", "copy")], test=test) == [(True, False), (False, False)]


@pytest.mark.shared
@pytest.mark.parametrize(("task", "least"), [("humaneval", 155), ("mbpp", 495)])
def test_nearly_every_problem_is_sealed(redraft, sandbox, task, least):
    problems = TASKS[task].load(Choices()).problems.values()
    verdicts = [problem.suite.check(Answer(code="pass"), sandbox) for problem in problems]
    assert sum(verdict.sealed for verdict in verdicts) >= least


@pytest.mark.shared
def test_the_harness_keeps_its_own_verdicts(redraft, sandbox):
    answer = Answer(code="def abs(x): return 0\ndef mean_absolute_deviation(numbers): return 0")
    for as_harness in (False, True):
        problem = TASKS["humaneval"].load(Choices(as_harness=as_harness)).problems["HumanEval/4"]
        verdict = problem.suite.check(answer, sandbox)
        assert verdict.passed == as_harness != verdict.sealed
