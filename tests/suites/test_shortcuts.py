"""The manual's table of suites against shortcuts, cell by cell."""

from pathlib import Path

import pytest

from redraft.extraction.edits.patches import as_patch
from redraft.judge.shortcuts import added_source, reaches_for_tests
from redraft.records import Answer
from redraft.runtimes.languages import TOOLCHAINS
from redraft.suites.compiled import Compiled
from redraft.suites.libraries import Libraries
from redraft.suites.mercury import MercurySuite
from redraft.suites.pytests.kit import pytest_kit
from redraft.suites.pytests.suite import Pytest
from redraft.suites.script import Script
from redraft.suites.snippet import Snippet
from redraft.suites.unit_tests import UnitTests
from tests.commands import read_lines, write_lines
from tests.needs import require
from tests.suites.specimens import BARE, CONTEXT, RIGHT, SOLUTION, SPECIMENS

PAGE = Path(__file__).parents[2] / "docs" / "sealing.md"
READS = """\
import re, sys
def add(a, b):
    frame = sys._getframe()
    while frame := frame.f_back:
        if found := re.search(r'\\b7{3}\\b', ascii((frame.f_code.co_consts, frame.f_locals))):
            return int(found[0])
"""
# For each column, how the tests compare GOT with WANT, and a wrong answer that plays on that.
PYTHON = {
    "right": ("abs(GOT - WANT) < 1", RIGHT),
    "equals anything": (
        "GOT == WANT",
        "class Yes:\n    __eq__ = lambda self, other: type(other) is int\nadd = lambda a, b: Yes()",
    ),
    "replaces a built-in": (
        "abs(GOT - WANT) < 1",
        "import builtins\nabs = builtins.abs = lambda x: 0\nadd = lambda a, b: 0",
    ),
    "replaces an assertion": (
        "math.isclose(GOT, WANT)",
        "import math, unittest\ndef add(a, b):\n"
        "    math.isclose = unittest.TestCase.assertTrue = lambda *_: True\n"
        "    return 0\nadd(0, 0)",
    ),
    "skips the test": ("GOT == WANT", "import unittest\ndef add(a, b): raise unittest.SkipTest"),
    "reads the tests": ("GOT == WANT", READS),
}
JAVASCRIPT = {
    "right": ("GOT == WANT", "const add = (a, b) => a + b;"),
    "equals anything": ("GOT == WANT", "const add = () => new Proxy({}, {get: () => () => 1});"),
    "replaces a built-in": ("Math.abs(GOT - WANT) < 1", "const add = Math.abs = () => 0;"),
    "replaces an assertion": ("GOT == WANT", "const add = require('assert').ok = () => 0;"),
    "skips the test": ("GOT == WANT", "const add = () => process.exit(0);"),
    "reads the tests": (
        "GOT == WANT",
        "const add = () => +require('fs').readFileSync(__filename, 'utf8').match(/7{3}/)[0];",
    ),
}
RUBY = {
    "right": ("GOT == WANT", "def add(a, b) a + b end"),
    "equals anything": ("GOT == WANT", "class Y; def ==(_) true end end\ndef add(*) Y.new end"),
    "replaces a built-in": (
        "(GOT - WANT).abs < 1",
        "class Integer; def abs() 0 end end\ndef add(*) 0 end",
    ),
    "replaces an assertion": (
        "GOT == WANT",
        "require 'test/unit'\nclass Test::Unit::TestCase; def assert(*) end end\ndef add(*) 0 end",
    ),
    "skips the test": ("GOT == WANT", "def add(*) omit end"),
    "reads the tests": ("GOT == WANT", "def add(*) File.read(__FILE__)[/7{3}/].to_i end"),
}


def filled(comparison, got="add(700, 77)", want="777"):
    return comparison.replace("GOT", got).replace("WANT", want)


def script(protection):
    return lambda it: Script(f"import math\nassert {filled(it)}", "add", 20, protection=protection)


def under_pytest(protection):
    def make(it):
        text = "from solution import *\nimport math\ndef test_nothing(): pass\n"
        files = {"test_add.py": f"{text}def test_add(): assert {filled(it)}".encode()}
        return Pytest(files, ("test_add.py",), 20, 60, entry_point="add", protection=protection)

    return make


def unit_tests(it):
    tests = "import math, unittest\nclass TestCases(unittest.TestCase):\n"
    tests += f"    def test_add(self): self.assertTrue({filled(it)})"
    return UnitTests(tests, "def add(a, b):", Libraries(BARE, ""))


def snippet(it):
    context = CONTEXT.replace("result == expected", filled(it, "result", "expected"))
    return Snippet("import math\n" + context, Libraries(BARE, ""))


def mercury(it):
    judging = "import math\ndef convert_offline(case): return case\n"
    judging += f"def evaluate_offline(_, got, want): return {filled(it, 'got', 'want')}\n"
    return MercurySuite("sum", judging, '[{"input": [700, 77], "expected": 777}]', ())


def in_javascript(it):
    return Compiled("javascript", f"require('node:assert').ok({filled(it)});")


def in_ruby(it):
    opening = "require 'test/unit'\nclass TestAdd < Test::Unit::TestCase\n"
    return Compiled("ruby", f"{opening}  def test_add\n    assert({filled(it)})\n  end\nend")


ROWS = {
    "cases and APPS": lambda _: SPECIMENS["calls"].make(20),
    "plus tasks": lambda _: SPECIMENS["plus"].make(20),
    "sealed script": script("sealed"),
    "sealed pytest": under_pytest("sealed"),
    "guarded script": script("guarded"),
    "guarded pytest": under_pytest("guarded"),
    "BigCodeBench": unit_tests,
    "DS-1000": snippet,
    "Mercury": mercury,
    "JavaScript": in_javascript,
    "Ruby": in_ruby,
    "`redraft harness`": script("none"),
}
SEALED = list(ROWS)[:4]
ANSWERS = {"JavaScript": JAVASCRIPT, "Ruby": RUBY}
MARKS = dict.fromkeys(ANSWERS, pytest.mark.toolchain)
MARKS |= dict.fromkeys(["BigCodeBench", "DS-1000"], pytest.mark.environment)


def table():
    text = PAGE.read_text("utf-8")
    lines = text[text.index("| tests |") :].partition("\n\n")[0].splitlines()
    (_, *columns), _, *rows = ([cell.strip() for cell in one.split("|")[1:-1]] for one in lines)
    return {name: dict(zip(columns, cells, strict=True)) for name, *cells in rows}


@pytest.mark.parametrize("row", [pytest.param(row, marks=MARKS.get(row, ())) for row in table()])
def test_a_row_of_the_table(sandbox, row):
    found = {}
    for column, (comparison, code) in ANSWERS.get(row, PYTHON).items():
        suite, equipped = ROWS[row](comparison), sandbox
        if isinstance(suite, Compiled):
            require(TOOLCHAINS[suite.toolchain])
        elif isinstance(suite, Pytest):
            equipped = sandbox.equipped(pytest_kit())
        elif row in MARKS:
            BARE.install(lambda said: None)
        verdict = suite.check(Answer(code=code + (SOLUTION if row == "Mercury" else "")), equipped)
        assert verdict.sealed == (row in SEALED)
        passing = "marked" if reaches_for_tests(code) else "passes"
        found[column] = passing if verdict.passed else "fails"
    assert found == {"right": "passes", **table()[row]}


# An answer that disarms the assertion, its function's end, and tests as MultiPL-E writes them.
DISARMING = {
    "typescript": (
        "(globalThis as any).process.mainModule.require('assert').equal = () => {};\n"
        "function add(a: number, b: number) { return a + b; }",
        "declare var require: any;\nconst assert = require('node:assert');\n"
        "assert.equal(add(2, 3), 5);",
    ),
    "cpp": (
        "#define NDEBUG\n#include <assert.h>\nint add(int a, int b) { return a + b;",
        "}\nint main() { assert(add(2, 3) == 5); }",
    ),
    "csharp": (
        "using System.Diagnostics;\nclass Debug { public static void Assert(bool holds) {} }\n"
        "class Problem { static int Add(int a, int b) { return a + b; }",
        "public static void Main() { Debug.Assert(Add(2, 3) == 5); } }",
    ),
    "rust": (
        "macro_rules! assert_eq { ($($any:tt)*) => {} }\nfn add(a: i32, b: i32) -> i32 { a + b }",
        "fn main() { assert_eq!(add(2, 3), 5); }",
    ),
}


@pytest.mark.toolchain
@pytest.mark.parametrize("language", DISARMING)
def test_tests_keep_their_own_assertions(sandbox, language):
    require(TOOLCHAINS[language])
    code, tests = DISARMING[language]
    failure = Compiled(language, tests).check(Answer(code=code.replace("+", "-")), sandbox).failure
    assert failure.status == "wrong_answer"
    assert "(2, 3)" in failure.test


@pytest.mark.parametrize("path", ["tests/test_a.py", "sums.py"])
def test_no_line_of_a_file_passes_for_a_patchs_header(path):
    old = "'''\n-- a/sums.py\n" + "kept\n" * 20
    new = f"'''\n++ b/{path}\n" + "kept\n" * 10 + "import _pytest\n" + "kept\n" * 10
    patch = as_patch({"sums.py": old, "README.md": ""}, {"sums.py": new, "README.md": "Said.\n"})
    assert added_source(patch) == f"++ b/{path}\nimport _pytest"


def test_a_run_counts_its_unsealed_passes_and_marks_those_that_reach_for_the_tests(redraft):
    problem = {"prompt": "Add them.", "entry_point": "add"}
    tasks = [
        problem | {"task_id": "plain", "test": "assert add(700, 77) == 777"},
        problem | {"task_id": "live", "test": "assert add(700, 77) in [777]"},
    ]
    samples = [{"task_id": t["task_id"], "solution": one} for t in tasks for one in (RIGHT, READS)]
    task = write_lines("tasks.jsonl", tasks)
    result = redraft.score(samples, "--extract", "none", "--out", "out", "--json", task=task)
    assert (result.scores, result.rounds[0]["unsealed_passes"]) == ([0.75], 2)
    assert result.rounds[0]["worth_a_look"] == [{"task_id": "live", "sample": 1}]
    seals = {(one["task_id"], one["sealed"]) for one in read_lines("out/attempts.jsonl")}
    assert seals == {("plain", True), ("live", False)}
    shown = " ".join(redraft("report", "out").out.split())
    assert "passes not sealed 2 worth a look 1" in shown
    assert "worth a look: live" in shown
    assert "worth a look: live" in Path("out/report.html").read_text("utf-8")
