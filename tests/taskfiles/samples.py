"""A row of every kind and shape, with the files that they name."""

from tests.commands import write_lines
from tests.taskfiles.tasks import ADD, write

MODULE = '''\
"""Prices."""
import functools

RATE = 2


def helper(x):
    return x


class Basket:
    @functools.cache
    def total(self, prices):
        """With tax."""
        return max(helper(price) * RATE for price in prices)
        # é
'''
TESTS = """\
import pytest
from shop.prices import Basket
@pytest.mark.visible
def test_one(): assert Basket().total((1,)) == 2
def test_two(): assert Basket().total((1, 2)) == 6
"""
PATCH = """\
--- a/shop/prices.py
+++ b/shop/prices.py
@@ -15,1 +15,1 @@
-        return max(helper(price) * RATE for price in prices)
+        return sum(helper(price) * RATE for price in prices)
"""
FILES = {
    "shop/__init__.py": "",
    "shop/prices.py": MODULE,
    "tests/conftest.py": "",
    "tests/test_prices.py": TESTS,
    "tests/test_add.py": "from solution import add\ndef test_add(): assert add(1, 2) == 3\n",
    "words.txt": "a\nb\n",
    "needs.txt": "six==1.17.0  # small\n",
    "fix.patch": PATCH,
}
WORDS = {"prompt": "Solve it."}
IN_AND_OUT = {"input": ["1\r\n"], "output": ["2"]}
ROWS = {
    "continued": ADD | {"timeout": 3, "groups": ["easy"], "visible_test": "assert add(0, 0) == 0"},
    "asserts": WORDS | {"test_imports": ["import math"], "test": ["assert f(1)", "assert f(2)"]},
    "calls": WORDS
    | {"entry_point": "f", "cases": [{"args": [1, "é"], "returns": None, "visible": True}]},
    "inline pytest": WORDS | {"test": "def test_f(): assert f()", "requirements": "needs.txt"},
    "pytest files": WORDS | {"pytest": "tests/test_a*.py", "files": ["words.txt"]},
    "fn_name": WORDS
    | {
        "input_output": {"fn_name": "f", "inputs": [[1]], "outputs": [[2]]},
        "starter_code": "def f(x):",
        "canonical_solution": ["print 1", "def f(x): return 2"],
    },
    "javascript": {
        "prompt": "function f() {\n",
        "language": "js",
        "entry_point": "f",
        "test": "f();",
        "canonical_solution": "  return 1;\n}",
    },
    "stdin": WORDS
    | {"cases": [{"stdin": "1", "stdout": 2}], "tolerance": 0.1, "ignore_case": True},
    "checker": WORDS | {"cases": IN_AND_OUT, "checker": "def check(a, b, c): return True"},
    "contest": WORDS | {"public_tests": IN_AND_OUT, "private_tests": IN_AND_OUT},
    "apps": WORDS | {"input_output": '{"inputs": ["1"], "outputs": ["2"]}', "ignore_case": False},
    "apps, 10 s": WORDS | {"input_output": IN_AND_OUT, "timeout": 10, "groups": "a"},
    "apps, 5 s": WORDS | {"input_output": IN_AND_OUT, "timeout": 5, "language": "cpp"},
    "method": {"replace": "shop/prices.py::Basket.total", "pytest": "tests/test_prices.py"},
    "class": WORDS | {"replace": "shop\\prices.py:Basket", "test": TESTS, "files": "words.txt"},
    "file": {"replace": "shop/prices.py", "visible_pytest": "tests/test_prices.py::test_two"},
    "edit": WORDS
    | {
        "edit": "shop/p*.py",
        "context": "words.txt",
        "pytest": "tests/test_prices.py",
        "canonical_patch": "fix.patch",
    },
}


def write_sample(name):
    """Writes the task of one row into the working folder, and returns its path."""
    write(FILES)
    return write_lines("sample.jsonl", [ROWS[name] | {"task_id": name}])
