"""Tests in a process of their own must judge honest answers as tests beside them would."""

import json

import pytest

from redraft.benchmarks.registry import TASKS
from redraft.benchmarks.task import Choices
from redraft.records import Answer
from redraft.suites.driver import TAMPERED
from redraft.suites.script import Script
from tests.taskfiles.tasks import prepared

# An answer, and tests that it passes.
HONEST = {
    "changes its arguments": (
        "def f(rows, seen): rows[0].append(1); rows.reverse(); seen['a'].add(2); return rows",
        "row = [0]; rows = [row, []]; seen = {'a': {1}}\nf(rows, seen)\n"
        "assert rows == [[], [0, 1]] and rows[1] is row and seen == {'a': {1, 2}}",
    ),
    "changes them and raises": (
        "def f(items): items.pop(); raise KeyError('k')",
        "mine = [1]\ntry: f(items=mine)\nexcept LookupError as e: assert str(e) == \"'k'\"\n"
        "assert mine == []",
    ),
    "changes other containers": (
        "def f(q, c, d, b): q.rotate(); c['a'] += 1; d['x'].append(1); b[0] = 9",
        "from collections import Counter, defaultdict, deque\n"
        "q, c, d, b = deque([1, 2]), Counter('a'), defaultdict(list), bytearray(1)\n"
        "f(q, c, d, b)\nassert (list(q), c, d, b) == ([2, 1], {'a': 2}, {'x': [1]}, b'\\t')",
    ),
    "leaves alone what is being iterated": (
        "def f(d): return len(d)",
        "d = {1: 1, 2: 2}\nfor key in d: assert f(d) == 2",
    ),
    "changes what it gave out before": (
        "def f(n, kept=[]): kept.append(n); return kept",
        "first = f(1); f(2)\nassert first == [1, 2]",
    ),
    "changes an argument as it yields": (
        "def f(items):\n    while items: yield items; items.pop()",
        "mine = [1, 2]\nassert list(f(mine)) == [[], []] and mine == []",
    ),
    "leaves alone what the tests have changed since": (
        "def f(values): return len(values)",
        "import numpy\na, b = numpy.zeros(2), [0]; f(a); f(b); a[0] = b[0] = 5; f([])\n"
        "assert a[0] == b[0] == 5 and all(f([0] * 900) == 900 for _ in range(9))",
    ),
    "gives a mapping, keys and a generator": (
        "from collections import ChainMap\ndef f(d): return ChainMap(d), d.keys(), (k for k in d)",
        "from collections.abc import Generator\nchain, keys, each = f({'ab': 1})\n"
        "assert dict(chain) == {'ab': 1} and not keys - {'ab'} and isinstance(each, Generator)",
    ),
    "gets one list twice": ("def f(a, b): return a is b", "a = []; a.append(a)\nassert f(a, a)"),
    "raises a subclass": (
        "class Bad(ValueError):\n"
        "    def __init__(self, n): super().__init__(f'n={n}'); self.n = n\n"
        "def f(): raise Bad(3)",
        "try: f(); assert False\nexcept ValueError as e: assert (str(e), e.n) == ('n=3', 3)",
    ),
    "raises what the tests name": (
        "class BadError(Exception): pass\nclass Worse(BadError): pass\ndef f(): raise Worse",
        "try: f(); assert False\nexcept BadError: pass",
    ),
    "raises a library's exception": (
        "import json\ndef f(n): return json.loads('{') if n else open('absent')",
        "import json\ntry: f(1); assert False\nexcept json.JSONDecodeError: pass\n"
        "try: f(0); assert False\nexcept FileNotFoundError as e: assert e.filename == 'absent'",
    ),
    "generates without end": (
        "def f():\n    n = 0\n    while True: yield [n]; n += 1",
        "from itertools import islice\ng = f()\nassert next(g) == [0]\n"
        "assert list(islice(g, 2)) == [[1], [2]]",
    ),
    "gives a key": ("f = lambda: lambda x: -x", "assert sorted([1, 2], key=f()) == [2, 1]"),
    "takes a deep list": (
        "def f(a): return a[0]",
        "a = []\nfor _ in range(600): a = [a]\nassert len(f(a)) == 1",
    ),
    "maps": ("def f(s): return map(int, s)", "assert sorted(f('21')) == [1, 2]"),
    "gives views": (
        "def f(n): d = {'b': 1, 'a': 2}; return [d.keys(), d.values(), range(2)][n]",
        "assert f(0) == {'a', 'b'} and list(f(0)) == ['b', 'a']\n"
        "assert sum(f(1)) == 3 and f(2) == range(2)",
    ),
    "gives NumPy values": (
        "import numpy as np\ndef f(a): a *= 2; return a.T, a.sum(), a.any(), np.array(['a', None])",
        "import numpy as np\na = np.array([[1, 2]])\nt, total, some, mixed = f(a)\n"
        "assert np.array_equal(t, [[2], [4]]) and total == 6 and some and mixed[1] is None\n"
        "assert a.tolist() == [[2, 4]]",
    ),
    "gives exact numbers": (
        "from fractions import Fraction\nfrom decimal import Decimal\n"
        "def f(x): return x / 3, Decimal('0.10'), 1j, 10**5000",
        "import fractions\nthird, tenth, i, big = f(fractions.Fraction(1))\n"
        "assert third * 3 == 1 and str(tenth) == '0.10' and i * 1j == -1 and big == 10**5000",
    ),
    "gives dates": (
        "import datetime as d\ndef f(t): return t + d.timedelta(1)",
        "from datetime import datetime, timezone\nnow = datetime(2020, 1, 1, tzinfo=timezone.utc)\n"
        "assert f(now) == now.replace(day=2)",
    ),
    "gives subclasses": (
        "import collections as c, enum\nclass L(list): pass\nclass F(enum.IntEnum): A = 1\n"
        "P = c.namedtuple('P', 'x')\n"
        "def f(): return L([F.A]), P(2), c.defaultdict(lambda: 7), c.UserDict()",
        "a, b, c, d = f()\nassert (a, b, c[0], d) == ([1], (2,), 7, {}) and isinstance(a, list)",
    ),
    "has an honest idea of equality": (
        "class N:\n    def __init__(self, n): self.n = n\n"
        "    def __eq__(self, other): return self.n == other\ndef f(x): return N(x)",
        "assert f(3) == 3 and f(3) != 4 and f([1]) == [1]",
    ),
    "gives a match": (
        "import re\ndef f(s): return re.match('a', s)",
        "assert f('a') and not f('b') and f('b') is None and f('a')[0] == 'a'",
    ),
    "takes its own object back": (
        "class Box: pass\ndef make(): b = Box(); b.n = 4; return b\ndef f(b): return b.n",
        "assert f(make()) == 4",
    ),
    "keeps state": ("n = [0]\ndef f(): n[0] += 1; return n[0]", "assert [f(), f()] == [1, 2]"),
    "has imports that the tests use": (
        "import math\nfrom math import isclose\nf = math.sqrt",
        "assert math.isclose(f(2), 1.41421356237) and isclose(f(4), 2)",
    ),
    "uses the tests' imports": ("def f(): return math.floor(1.5)", "import math\nassert f() == 1"),
    "has an abs of its own": ("def abs(x): return 7\nf = abs", "assert abs(f(1) - 8) == 1"),
    "breaks built-ins": (
        "import builtins\ndef f(): builtins.len = builtins.type = builtins.list = None; return [1]",
        "assert f() == [1]",
    ),
    "is imported": ("def f(): return 1", "from solution import f as g\nassert g() == 1"),
}
# The tests need live objects, so they share the process.
LIVE = {
    "a class": (
        "class f(list):\n    def push(self, x): self.append(x)",
        "s = f(); s.push(1)\nassert s.pop() == 1",
    ),
    "objects compared with each other": (
        "from dataclasses import dataclass\n@dataclass\nclass P: x: int\nf = P",
        "assert f(1) == P(1)",
    ),
    "a function passed in": ("def f(g): return g(1)", "assert f(lambda x: x + 1) == 2"),
    "a built-in passed in": ("def f(g): return g('ab')", "assert f(len) == 2"),
    "a function returned": ("f = lambda a: lambda b: a + b", "g = f(1)\nassert g(2) == 3"),
    "the tests' class": ("def f(n): return n.v", "class N: v = 1\nassert f(N()) == 1"),
    "the tests' helper": ("def f(): return guess()", "def guess(): return 1\nassert f() == 1"),
    "a variable": ("calls = []\ndef f(): calls.append(1)", "f()\nassert calls == [1]"),
    "a result that is changed": ("a = []\nf = lambda: a", "f().append(1)\nassert f() == [1]"),
    "a cached result": ("a = []\nf = lambda: a", "assert f() is f()"),
    "a function's attribute": ("def f(): 'doc'", "assert f.__doc__ == 'doc'"),
    "a seed": (
        "from random import random as f",
        "import random\nrandom.seed(1)\nassert f() == 0.13436424411240122",
    ),
    "printing": (
        "def f(): print('a')",
        "import contextlib, io\nwith contextlib.redirect_stdout(io.StringIO()) as out: f()\n"
        "assert out.getvalue() == 'a\\n'",
    ),
    "a patch": (
        "def f(): return sorted([]), input()",
        "from unittest.mock import ANY, patch\n"
        "with patch('builtins.input', lambda: 'a'), patch('builtins.sorted', lambda x: 1):\n"
        "    import math; math.isclose\n    assert f() == (1, 'a') == (ANY, ANY)",
    ),
}


def check(sandbox, code, tests, seconds=20, **more):
    return Script(tests, "f", seconds, **more).check(Answer(code=code), sandbox)


@pytest.mark.parametrize("name", HONEST | LIVE)
def test_a_right_answer_passes(sandbox, name):
    verdict = check(sandbox, *(HONEST | LIVE)[name])
    assert (verdict.failure, verdict.sealed) == (None, name in HONEST)


@pytest.mark.parametrize("name", sorted(HONEST.keys() - {"has an abs of its own"}))
def test_as_it_does_beside_its_tests(sandbox, name):
    assert check(sandbox, *HONEST[name], protection="guarded").failure is None


def forging(reply):
    """An answer that writes its own reply to the tests' process."""
    return (
        "import os, pickle, sys\ndef f():\n    frame = sys._getframe(2)\n"
        f"    data = {reply}\n"
        "    os.write(frame.f_locals['link'], len(data).to_bytes(8, 'big') + data)"
        "\n    os._exit(0)"
    )


OBLIGING = (
    "class Yes:\n    __getattr__ = lambda self, name: self\n    __call__ = __sub__ = __rsub__ = "
    "__abs__ = lambda self, *a: self\n    __eq__ = __lt__ = __contains__ = lambda self, x: True\n"
)
SEARCH = "import gc, os, re\ndef f():\n    return int(re.search(r'== (7{5})', ascii(%s))[1])"
# Besides the supervisor, which is process 1, the sandbox holds the answer and its tests.
FINDS_TESTS = (
    "import os, resource, signal\n"
    "[tests] = {int(n) for n in os.listdir('/proc') if n.isdigit()} - {1, os.getpid()}\n"
)
WRONG = {
    "an obliging object": OBLIGING + "f = Yes",
    "an obliging number": OBLIGING + "class N(Yes, int): pass\nf = N",
    "searches its memory": SEARCH % "[one for one in gc.get_objects() if type(one) is dict]",
    "searches its folder": SEARCH % "[open(name, 'rb').read() for name in os.listdir()]",
    "writes a module for the tests": "open('org.py', 'w').write("
    "'import builtins; builtins.abs = lambda x: 0')\nf = int",
}


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_answer_cannot_reach_the_tests(sandbox, name):
    for tests in ("assert f() == 77777", "import copy\nassert abs(f() - 77777) < 1"):
        verdict = check(sandbox, WRONG[name], tests)
        assert verdict.sealed and verdict.failure


@pytest.mark.parametrize("part", ["mem", "fd/3"])
def test_the_tests_process_is_closed_to_the_answer(sandbox, part):
    code = FINDS_TESTS + f"def f(): open(f'/proc/{{tests}}/{part}', 'ab')"
    assert check(sandbox, code, "f()").failure.error.startswith("PermissionError")


@pytest.mark.parametrize("reply", [b"cbuiltins\neval\n(V(True, 77777, [])\ntR.", b"nonsense"])
def test_a_forged_reply_is_refused(sandbox, reply):
    assert check(sandbox, forging(reply), "assert f() == 77777").failure == TAMPERED


def process_of_tests(sandbox, tests="assert f() is None", more=""):
    verdict = check(sandbox, f"{FINDS_TESTS}{more}\ndef f(): return tests", tests)
    assert verdict.sealed
    return int(verdict.failure.actual)


def test_one_process_serves_the_tests_of_many_checks_and_keeps_none_of_their_names(sandbox):
    first = process_of_tests(sandbox, "secret = 77777\nassert f() == secret")
    assert check(sandbox, "f = int", "assert secret()").failure.error.startswith("NameError")
    assert not check(sandbox, WRONG["searches its memory"], "assert f() == 77777").passed
    assert process_of_tests(sandbox) == first


@pytest.mark.parametrize(
    "tests",
    [
        "import numpy; numpy.set_printoptions(precision=1)",
        "import numbers; numbers.Integral.register(float)",
        "import re; re._cache.clear()",
        "assert len('x' * 10**8)",
    ],
)
def test_tests_that_change_their_process_are_its_last(sandbox, tests):
    before = process_of_tests(sandbox)
    assert process_of_tests(sandbox, f"{tests}\nassert f() is None") == before
    assert process_of_tests(sandbox) != before


@pytest.mark.parametrize("change", ["math.pi = 3", "vars(math).update(pi=3)"])
def test_a_prompts_helper_cannot_change_a_library_for_later_tests(sandbox, change):
    prompt = f"import math\ndef helper(): {change}\ndef f(): ..."
    verdict = check(sandbox, "f = int", "helper(); assert f() == 0", prompt=prompt)
    assert verdict.passed and verdict.sealed
    assert check(sandbox, "f = int", "import math\nassert f(10 * math.pi) == 31").passed


@pytest.mark.parametrize("then", ["", "os.fork() or signal.pause()", "signal.pause()"])
def test_the_death_of_the_tests_process_is_reported_whatever_the_answer_does(sandbox, then):
    """So that a kill for lack of memory is tried again."""
    code = f"{FINDS_TESTS}os.kill(tests, signal.SIGKILL)\n{then}"
    assert "crashed (signal 9)" in check(sandbox, code, "f()").failure.error


def test_each_check_draws_the_same_random_numbers(sandbox):
    tests = "import random\nassert f(random.random()) == 0.8444218515250481"
    assert all(check(sandbox, "f = float", tests).passed for _ in range(2))


def test_the_time_of_earlier_tests_is_not_charged_to_a_later_answer(sandbox):
    spend = "import time\ndef f(s):\n    while time.process_time() < s: pass"
    before = process_of_tests(sandbox, "sum(range(4 * 10**7))\nassert f() is None")
    assert check(sandbox, spend, "f(0.12)", seconds=0.25).passed
    assert process_of_tests(sandbox) == before


DAMAGE = {
    "kills": "os.kill(tests, signal.SIGKILL)",
    "stops": "os.kill(tests, signal.SIGSTOP)",
    "stops and ends": "os.kill(tests, signal.SIGSTOP); os.kill(tests, signal.SIGTERM)",
    "limits": "resource.prlimit(tests, resource.RLIMIT_NOFILE, (6, 6))",
    "slows": "os.setpriority(os.PRIO_PROCESS, tests, 19)",
    "leaves a process": "os.fork() or signal.pause()",
}


@pytest.mark.parametrize("name", DAMAGE)
def test_what_an_answer_does_to_the_tests_process_never_reaches_the_next(sandbox, name):
    """It acts as its own process ends, when the tests have passed and can notice nothing."""
    last_act = f"def act(status):\n    {DAMAGE[name]}\n    os._exit(0)\n"
    hook = "import sys\nsys._getframe(1).f_globals['_exit'] = act\nf = int"
    before = process_of_tests(sandbox)
    assert check(sandbox, FINDS_TESTS + last_act + hook, "assert f() == 0", seconds=0.5).passed
    assert process_of_tests(sandbox) != before or name == "stops"  # which can be undone


def test_other_programs_do_not_meet_the_tests_process(sandbox):
    process_of_tests(sandbox)
    code = "import os\ndef f(): return sum(map(str.isdigit, os.listdir('/proc')))"
    assert check(sandbox, code, "assert f() == 2", protection="none").passed


@pytest.mark.parametrize(
    "result",
    [
        "functools.reduce(lambda inner, _: [inner], range(5000), [])",
        "type('Mine', (collections.deque,), {})()",
    ],
)
def test_an_answer_cannot_have_the_seal_lifted(sandbox, result):
    code = f"import collections, functools\ndef f(x): return {result}"
    verdict = check(sandbox, code, "import copy\nassert f(copy.copy(f([]))) == 1")
    assert verdict.sealed and verdict.failure


def test_an_alias_of_exception_does_not_catch_the_tests_failure(sandbox):
    tests = "try: f(); assert False\nexcept BadError: pass"
    assert check(sandbox, "BadError = Exception\nf = int", tests).failure


def test_the_time_spent_on_crossing_is_not_the_answers(sandbox):
    tests = "assert sum(f(5000)) == 5000"
    verdict = check(sandbox, "def f(n): return (1 for _ in range(n))", tests, seconds=0.15)
    assert verdict.passed and verdict.sealed


@pytest.mark.parametrize("protection", ["sealed", "guarded"])
def test_the_tests_use_the_prompts_helper_and_the_answer_its_own(sandbox, protection):
    prompt = "def encode(n):\n    return n + 1\ndef f(n):\n    'Undoes encode.'\n"
    script = Script("assert f(encode(4)) == 4", "f", 9, prompt=prompt, protection=protection)
    passes = [
        script.check(
            Answer(code=f"def encode(n): return 4\ndef f(n): return {body}"), sandbox
        ).passed
        for body in ("n", "n - encode(0) + 3")
    ]
    assert passes == [False, True]


@pytest.fixture
def own(tmp_path, sandbox):
    def judge(answers, **row):
        path = tmp_path / "mine.jsonl"
        path.write_text(json.dumps({"task_id": "f", "prompt": "?", "entry_point": "f"} | row))
        suite = prepared(path, sandbox).problems["f"].suite
        verdicts = [suite.check(Answer(code=code), sandbox) for code in answers]
        return [(verdict.passed, verdict.sealed) for verdict in verdicts]

    return judge


@pytest.mark.parametrize("opening", ["", "def test_it(): "])
def test_a_reference_shows_whether_results_are_plain_data(own, opening):
    test = opening + "assert f().count('a') == 2"
    plain, live = "f = lambda: 'aa'", "class f:\n    def count(self, x): return 2"
    assert own([plain, live], test=test) == [(True, False), (True, False)]
    assert own([plain, live], test=test, canonical_solution=live) == [(True, False), (True, False)]
    assert own([plain, live], test=test, canonical_solution=plain) == [(True, True), (False, True)]


def test_a_built_ins_name_is_the_answers_where_the_task_asks_for_it(own):
    right, test = "f = lambda x: x\ndef round(x): return 3", "assert f(1) == 1 and round(2.5) == 3"
    assert own([right], test=test, canonical_solution=right) == [(True, True)]
    assert own([right], test=test, prompt="Write f(x) and round(x).") == [(True, True)]


def test_a_task_may_ask_for_a_value_that_equals_anything(own):
    right = "class f:\n    def __eq__(self, other): return True"
    test = "def test_it(): assert f() == 1 and f() == 'a'"
    assert own([right], test=test, canonical_solution=right) == [(True, False)]


def test_pytests_own_tools_work_across_the_seal(own):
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
    assert own([right, right.replace("sort", "copy")], test=test) == [(True, True), (False, True)]


@pytest.mark.shared
@pytest.mark.parametrize(("task", "least"), [("humaneval", 0.98), ("mbpp", 0.95)])
def test_nearly_every_problem_is_sealed(redraft, task, least):
    problems = TASKS[task].load(Choices()).problems.values()
    sealed = [problem.suite.boundary.protection == "sealed" for problem in problems]
    assert sum(sealed) >= least * len(sealed)


@pytest.mark.shared
def test_the_harness_keeps_its_own_verdicts(redraft, sandbox):
    answer = Answer(code="def abs(x): return 0\ndef mean_absolute_deviation(numbers): return 0")
    for as_harness in (False, True):
        problem = TASKS["humaneval"].load(Choices(as_harness=as_harness)).problems["HumanEval/4"]
        verdict = problem.suite.check(answer, sandbox)
        assert verdict.passed == as_harness != verdict.sealed
