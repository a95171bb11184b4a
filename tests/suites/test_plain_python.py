"""An honest answer gets the verdict that plain Python gives on it, followed by its tests."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from redraft.records import Answer
from redraft.sandbox.base import Job, Step
from redraft.suites.pytests.kit import pytest_kit
from redraft.suites.pytests.suite import Pytest
from redraft.suites.script import Script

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
    "is imported": ("def f(): return 1", "from solution import f as g\nassert g() == 1"),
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
    "has imported a class that is named as its module": (
        "from datetime import datetime\nfrom copy import copy\nf = lambda day: day.year",
        "assert f(copy(datetime(2020, 1, 1))) == f(datetime.fromisoformat('2020-02-02')) == 2020",
    ),
    "objects that are freed": (
        "class Box: pass\nf = lambda box=None: Box()",
        "import weakref\na = f(); f(a)\nassert a == a\nseen = weakref.ref(a)\ndel a\n"
        "assert seen() is None",
    ),
    "forks": (
        "import os, sys\ndef f(): return os.wait()[1] if os.fork() else sys.exit(0)",
        "assert f() == 0",
    ),
    "a patch": (
        "def f(): return sorted([]), input()",
        "from unittest.mock import ANY, patch\n"
        "with patch('builtins.input', lambda: 'a'), patch('builtins.sorted', lambda x: 1):\n"
        "    import math; math.isclose\n    assert f() == (1, 'a') == (ANY, ANY)",
    ),
}


def passes_plainly(sandbox, code, tests):
    """Runs one file with the sandbox's own Python, and with nothing of ours around it."""
    launcher = "import os, sys; os.execv(sys.executable, [sys.executable, '-S', 'program.py'])"
    job = Job((Step(python=launcher),), {"program.py": f"{code}\n{tests}\n".encode()})
    return sandbox.run(job)[0].exit_code == 0


def verdict(sandbox, code, tests, **more):
    return Script(tests, "f", 20, **more).check(Answer(code=code), sandbox)


@pytest.mark.parametrize("name", HONEST)
def test_a_right_answer_passes(sandbox, name):
    assert verdict(sandbox, *HONEST[name]).failure is None


@pytest.mark.parametrize("limit", ["", "import sys; sys.setrecursionlimit(1500)\n"])
@pytest.mark.parametrize(
    "tests",
    [
        "assert f({0}) == {0}",
        "assert f({0}) in [{0}]",
        "def check(g):\n    assert g({0}) == {0}\ncheck(f)",
    ],
)
def test_recursion_ends_at_the_same_depth(sandbox, limit, tests):
    code = limit + "def f(n): return 1 + f(n - 1) if n else 0"
    depths = range(1496, 1500) if limit else range(996, 1000)
    ours = [verdict(sandbox, code, tests.format(depth)).passed for depth in depths]
    assert ours == [passes_plainly(sandbox, code, tests.format(depth)) for depth in depths]
    assert set(ours) == {True, False}


@pytest.mark.parametrize("tests", ["assert abs(f() - 1) < 1", "assert max(f(), 0) in [1]"])
def test_an_answer_that_breaks_a_name_of_the_tests_fails_as_it_would(sandbox, tests):
    code = "abs = max = 5\ndef f(): return 1"
    assert verdict(sandbox, code, tests).failure.error.startswith("TypeError")


@pytest.mark.parametrize(
    "more",
    [
        {"prompt": "Write f(xs), without the built-in function sorted()."},
        {"prompt": "Return what list(xs) and sorted(xs) would."},
        {"reference": "def sorted(xs): return [1, 2]\nf = sorted"},
    ],
)
def test_an_answer_need_not_define_a_built_in_that_the_task_mentions(sandbox, more):
    assert verdict(sandbox, "f = list", "assert f((1, 2)) == sorted([2, 1])", **more).passed


@pytest.mark.parametrize(
    "tests",
    [
        "import sys\nsys.exit(f(1) != 1)",
        "if f(1) == 1: exit()\nassert False",
        "def main(): return f(1) - 1\nraise SystemExit(main())",
        "assert f(0) == 0\nif __name__ == '__main__':\n    assert f(1) == 1",
    ],
)
def test_a_script_may_be_written_as_a_program(sandbox, tests):
    answers = ["f = abs", "f = lambda n: -n", "import sys\nf = lambda n: sys.exit(0)"]
    assert [verdict(sandbox, code, tests).passed for code in answers] == [True, False, False]


@pytest.mark.parametrize("last", ["from solution import g", "h = g", "import solution.g"])
def test_a_statement_after_the_last_assertion_can_fail(sandbox, last):
    assert not verdict(sandbox, "f = abs", f"assert f(1) == 1\n{last}").passed


def test_guards_do_not_spend_the_answers_time_on_the_tests_own_containers(sandbox):
    tests = "memo = {n: [n] for n in range(5000)}\nassert all(f(1) in memo for _ in range(30000))"
    assert Script(tests, "f", 4).check(Answer(code="f = abs"), sandbox).passed


STRAY_TESTS = "import unittest\nclass Mine(unittest.TestCase):\n def test_c(self): assert 0\n"
UNDER_PYTEST = {
    "a test that only imports": (
        "f = abs",
        "def test_a(): assert f(1) == 1\ndef test_b(): from solution import g",
        [True, False],
    ),
    "an import that fails in one test": (
        "f = abs",
        "def test_a():\n from solution import g\n assert g(1) == 1\ndef test_b(): assert f(1) == 1",
        [False, True],
    ),
    "a crash that pytest would not reach": (
        "import os\nf = lambda n: n or os._exit(1)",
        "def test_a():\n assert f(1) == 2\n assert f(0) == 0\ndef test_b(): assert f(1) == 1",
        [False, True],
    ),
    "a crash that it would": (
        "import os\nf = lambda n: n or os._exit(1)",
        "def test_a():\n assert f(1) == 2\n assert f(1) == 1\ndef test_b(): assert f(0) == 0",
        [False, False],
    ),
    "tests of the answer's own": (
        f"f = abs\ndef test_mine(): pass\ndef test_prime(n): pass\n{STRAY_TESTS}",
        "def test_a(): assert f(1) == 2\ndef test_b(): assert f(1) == 1",
        [False, True],
    ),
}


@pytest.mark.parametrize("protection", ["sealed", "guarded"])
@pytest.mark.parametrize("name", UNDER_PYTEST)
def test_each_test_function_has_its_own_outcome(sandbox, name, protection):
    code, tests, outcomes = UNDER_PYTEST[name]
    files = {"test_f.py": f"from solution import *\n{tests}".encode()}
    suite = Pytest(files, ("test_f.py",), 20, 60, entry_point="f", protection=protection)
    found = suite.check(Answer(code=code), sandbox.equipped(pytest_kit()), partial=True)
    assert list(found.tests.values()) == outcomes


IMPORTS = """\
import array, collections, enum, math, types
from collections import ChainMap, Counter, OrderedDict, UserList, UserString, defaultdict, deque
from decimal import Decimal
from fractions import Fraction
Pair = collections.namedtuple("Pair", "a b")
Level = enum.IntEnum("Level", "LOW HIGH")
class Items(list): pass
"""
# Values that are equal or nearly so stand together. Tests may expect the first of each group.
FAMILIES = [
    (["1", "1.0", "True", "2 - 1", "[1]"],
     ["Fraction(1)", "Decimal(1)", "Level.LOW", "1 + 0j", "np.int8(1)", "np.True_", "np.array([1])",
      "np.array(1)", "np.array([1, 1])", "np.array([[1.0]])", "'1'", "1 + 1e-12"]),
    (["0.1", "1 / 10", "[0.1]", "math.sqrt(0.01)"],
     ["Fraction(1, 10)", "Decimal('0.1')", "Decimal(0.1)", "np.float32(0.1)", "np.float64(0.1)",
      "[np.float32(0.1)]", "math.nan", "math.inf", "0.1000001"]),
    (["[1, 2]", "(1, 2)", "{1, 2}", "list(range(1, 3))", "range(1, 3)"],
     ["Items([1, 2])", "UserList([1, 2])", "Pair(1, 2)", "deque([1, 2])", "frozenset([2, 1])",
      "{1: 0, 2: 0}.keys()", "{0: 1, 3: 2}.values()", "iter([1, 2])", "np.array([1, 2])", "[2, 1]",
      "array.array('b', [1, 2])", "[Fraction(1), 2.0]"]),
    (["{'a': 1}", "{('a', 1)}", "dict(a=1)"],
     ["Counter('a')", "OrderedDict(a=1)", "defaultdict(list, a=1)", "ChainMap({'a': 1})",
      "types.MappingProxyType({'a': 1})", "{'a': 1}.items()", "{'a': [1]}.items()", "{'a': True}"]),
    (["'a'", "b'a'", "['a']", "chr(97)"],
     ["UserString('a')", "bytearray(b'a')", "memoryview(b'a')", "array.array('b', b'a')",
      "np.str_('a')", "np.array(['a'])", "'A'", "'a\\ud800'"]),
    (["None", "False", "0", "[]", "''", "[math.nan]", "int"],
     ["-0.0", "np.False_", "np.array([])", "Fraction(0)", "set()", "object()", "NotImplemented"]),
]  # fmt: skip
ASSERTIONS = [
    "assert GOT == WANT",
    "assert WANT == GOT, 'why'",
    "assert GOT != WANT",
    "assert GOT",
    "assert not GOT",
    "assert GOT is None",
    "assert GOT is True",
    "assert abs(GOT - WANT) < 1e-9",
    "assert abs(WANT - GOT) <= 0",
    "assert math.isclose(GOT, WANT, rel_tol=1e-5)",
    "assert list(GOT) == WANT",
    "assert sorted(GOT) == sorted(WANT)",
    "assert GOT[0] == WANT",
    "assert GOT in [WANT]",
    "assert isinstance(GOT, type(WANT))",
    "got = GOT; assert got == WANT",
]
FRAMES = {
    "top": "{body}",
    "check": "def check(candidate):\n{indented}\ncheck(f)",
    "test function": "def test_it():\n{indented}\ntest_it()",
    "pytest": "from solution import f\ndef test_it():\n{indented}",
}


@st.composite
def problems(draw):
    """Draws an answer whose `f(n)` gives its nth value, and an assertion on each."""
    values, assertions = [], []
    for number in range(draw(st.sampled_from([1, 1, 1, 2]))):
        expectations, others = draw(st.sampled_from(FAMILIES))
        wanted = draw(st.sampled_from(expectations))
        values.append(draw(st.sampled_from([wanted, wanted, *expectations, *others])))
        form = draw(st.sampled_from([*ASSERTIONS, *[ASSERTIONS[0]] * 8]))
        assertions.append(form.replace("GOT", f"f({number})").replace("WANT", f"({wanted})"))
    cases = "".join(f"    if n == {n}: return {value}\n" for n, value in enumerate(values))
    numpy = "import numpy as np\n" if "np." in cases else ""
    return f"{IMPORTS}{numpy}def f(n):\n{cases}", assertions


def framed(frame, assertions):
    indented = "\n".join(f"    {line}" for line in assertions)
    return "import math\n" + FRAMES[frame].format(body="\n".join(assertions), indented=indented)


@settings(max_examples=150)
@given(problems(), st.sampled_from(["top", "check", "test function"]))
def test_no_verdict_on_a_script_differs_from_plain_pythons(sandbox, problem, frame):
    code, assertions = problem
    tests = framed(frame, assertions)
    assert verdict(sandbox, code, tests).passed == passes_plainly(sandbox, code, tests)


@settings(max_examples=25)
@given(problems())
def test_no_verdict_under_pytest_differs_from_plain_pythons(sandbox, problem):
    code, assertions = problem
    files = {"test_f.py": framed("pytest", assertions).encode()}
    suite = Pytest(files, ("test_f.py",), 20, 60, entry_point="f")
    ours = suite.check(Answer(code=code), sandbox.equipped(pytest_kit())).passed
    assert ours == passes_plainly(sandbox, code, framed("test function", assertions))
