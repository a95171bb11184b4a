"""Whole programs that read standard input."""

import json
import pickle
from contextlib import closing
from functools import partial

import pytest

from redraft.errors import SampleFault
from redraft.records import Answer
from redraft.runtimes.languages import TOOLCHAINS
from redraft.sandbox.choose import open_sandbox
from redraft.suites import cases, output_checker
from redraft.suites.apps import AppsSuite, allows_any_case
from redraft.suites.base import Deferred
from redraft.suites.cases import Calls, Case
from redraft.suites.output_rules import SameWords
from redraft.suites.stdio import Stdio
from tests.needs import require

CASES = [Case("1\n", "2\n"), Case("2\n", "4\n"), Case("3\n", "6\n")]
DOUBLES = "print(2 * int(input()))\n"


@pytest.fixture
def check(sandbox):
    def verdict(code, seconds=10, partial=False, **more):
        suite = Stdio(cases=CASES, seconds=seconds, total_seconds=60, **more)
        return suite.check(Answer(code=code), sandbox, partial)

    return verdict


@pytest.mark.parametrize(
    ("expected", "actual", "same"),
    [
        ("0.333333 a", "0.33333333  a \n\n", True),
        ("4", "4.0", True),
        ("1 0 1000000", "0.9999999999999999 -0.0 1000000.0001", True),
        ("1000000007", "1000000008", False),
        ("1000000007", "1000000008.0", False),
        ("1000000007", "1000000007.3", False),
        ("12345678901234567891", "1.2345678901234567e+19", False),
        ("1e400", "2e400", False),
        ("1 2", "1\n2", False),
        ("0.5", "nan", False),
        ("007", "7", False),
        ("1\n1", "1", False),
        ("YES", "yes", False),
        ("12345.67", "12345.78", False),
        ("100000.90", "100000.91", False),
        ("100000.9001", "100000.9002", False),
        ("100000.90001", "100000.90002", True),
        ("100000.90", "100000.901", True),
        ("1000.0", "1000.005", False),
        ("0.00", "-0.00", True),
        ("2.50", "2.5", True),
    ],
)
def test_outputs(expected, actual, same):
    assert SameWords().accepts(Case("", expected), actual) is same


@pytest.mark.parametrize(
    "code",
    [
        DOUBLES + "raise SystemExit(0)",
        DOUBLES + "exit()",
        "out = open(1, 'w')\nout.write(str(2 * int(input())))",
        "import os\nout = os.fdopen(1, 'wb')\ndef f(): out.write(b'%d' % (2 * int(input())))\nf()",
        "import sys\nsys.stdout = open('/dev/stdout', 'w')\nprint(2 * int(open('/dev/stdin').read()))",  # noqa: E501
        "def f():\n    out = open(1, 'w')\n    out.write(str(2 * int(input())))\n    exit()\nf()",
        "class Out:\n    def __del__(self): print(2 * n)\nn, out = int(input()), Out()",
        "import threading\nthreading.Thread(target=lambda: 1 / 0).start()\n" + DOUBLES,
        "import sys\n" + DOUBLES + "sys.stdout.close()",
        "assert open(__file__).read().startswith('assert')\n" + DOUBLES,
    ],
)
def test_a_program_runs_as_it_would_alone(check, code):
    assert check(code).failure is None


@pytest.mark.parametrize("end", ["exit(1)", "exit('why')", "import os; os._exit(3)", "return"])
def test_and_fails_as_it_would_alone(check, end):
    assert check(DOUBLES + end).failure.status == "exception"


def test_an_exception_in_a_thread_explains_missing_output(check):
    failure = check("import threading\nthreading.Thread(target=lambda: 1 / 0).start()").failure
    assert failure.error.startswith("ZeroDivisionError")


def test_a_program_finds_its_files_whatever_their_names(check):
    files = dict.fromkeys(["input", "output", "result", "plan"], b"2")
    code = f"print(int(input()) * max(int(open(name).read()) for name in {list(files)}))"
    assert check(code, files=files).passed


def test_the_share_is_given_only_where_every_case_is_run(check):
    code = "print(int(input()) ** 2)"
    assert (check(code).score, check(code, partial=True).score) == (0, 1 / 3)


@pytest.mark.parametrize(
    ("expected", "actual", "same"),
    [("1.00", "1.04", True), ("1.00", "1.06", False), ("1", "1.04", True), ("100", "101", False)],
)
def test_a_stated_tolerance(expected, actual, same):
    assert SameWords.of(0.05).accepts(Case("", expected), actual) is same


ANY_MULTIPLE = "def check(stdin, expected, actual):\n    return int(actual) % int(expected) == 0"


def test_a_checker_decides_in_place_of_the_rule(check):
    assert check("print(12)", checker=ANY_MULTIPLE).passed
    assert check("print('0' * 2**21)", checker=ANY_MULTIPLE).passed
    verdict = check("print(6)", checker=ANY_MULTIPLE, partial=True)
    assert (verdict.failure.input, verdict.failure.actual) == ("'2\\n'", "'6\\n'")
    assert verdict.score == 2 / 3
    assert check("print('words')", checker=ANY_MULTIPLE).failure.status == "wrong_answer"
    assert check("(", checker=ANY_MULTIPLE).failure.error.startswith("SyntaxError")
    crashes_later = "n = int(input())\nprint(2 // (3 - n) * 2)"
    assert check(crashes_later, checker=ANY_MULTIPLE).failure.status == "exception"
    wrong_first = check(crashes_later + ", print(0)", checker="check = lambda *_: 0")
    assert wrong_first.failure.input == "'1\\n'"


@pytest.mark.parametrize(
    "checker",
    [
        "def check(",
        "def judge(stdin, expected, actual): return True",
        "def check(expected, actual): return True",
        "def check(stdin, expected, actual): return math.isclose(1, 1)",
        "def check(stdin, expected, actual): return False, 'why'",
        "def check(stdin, expected, actual):\n    while True: pass",
    ],
)
def test_a_broken_checker_is_never_the_answers_fault(check, monkeypatch, checker):
    monkeypatch.setattr(output_checker, "MIN_SECONDS", 0)
    with pytest.raises(SampleFault, match="checker"):
        check(DOUBLES, seconds=0.2, checker=checker)


def test_deferred_tests_travel_and_can_be_counted(sandbox):
    suite = Deferred(partial(Stdio, cases=CASES, seconds=10, total_seconds=60))
    suite = pickle.loads(pickle.dumps(suite))
    assert suite.check(Answer(code="print(4)"), sandbox, partial=True).score == 1 / 3


def test_large_inputs_take_several_jobs(check, monkeypatch):
    monkeypatch.setattr(cases, "JOB_BYTES", 3)
    assert check(DOUBLES).passed
    assert check("print(min(4, 2 * int(input())))").failure.input == "'3\\n'"


def test_one_process_keeps_its_state_and_is_started_again_if_it_ends(sandbox):
    code = "import os\nseen = []\ndef f(n):\n    seen.append(n or os._exit(1))\n    return seen"
    counts = [Case([1], [1]), Case([2], [1, 2]), Case([0], []), Case([3], [3])]
    suite = Calls(cases=counts, function="f", seconds=10, total_seconds=60, one_process=True)
    verdict = suite.check(Answer(code=code), sandbox, partial=True)
    assert (verdict.failure.input, verdict.score) == ("f(0)", 3 / 4)


def test_many_short_sleeps_add_up(check):
    code = "import time\nfor _ in range(200): time.sleep(0.02)\n" + DOUBLES
    assert check(code, seconds=0.3).failure.status == "timeout"


def test_a_case_that_is_ended_from_outside_is_run_again(tmp_path):
    once = f"if not os.listdir('{tmp_path}'): os.mkdir('{tmp_path}/x'); signal.raise_signal(15)"
    suite = Stdio(cases=CASES, seconds=10, total_seconds=60)
    with closing(open_sandbox("unsafe-local")) as sandbox:  # where it can leave a mark
        assert suite.check(Answer(code=f"import os, signal\n{once}\n{DOUBLES}"), sandbox).passed
    assert (tmp_path / "x").exists()


@pytest.mark.parametrize("depth", [998, 999])
def test_recursion_ends_where_it_would_alone(check, depth):
    code = f"def f(n): return n and f(n - 1)\nf({depth})\n{DOUBLES}"
    assert check(code).passed == (depth == 998)


def test_only_apps_own_metric_runs_every_case_unasked(sandbox):
    tests = json.dumps({"inputs": ["1", "2"], "outputs": ["1", "2"]})
    answer = Answer(code="print(2)")
    assert AppsSuite(tests).check(answer, sandbox).tests is None
    assert AppsSuite(tests, measures_share=True).check(answer, sandbox).measures.share == 0.5


def test_the_limit_on_a_whole_check_adds_up_over_its_jobs(sandbox, monkeypatch):
    monkeypatch.setattr(cases, "JOB_BYTES", 1)
    code = "import time\nwhile time.process_time() < 0.1: pass"
    suite = Stdio(cases=[Case("1", "")] * 9, seconds=10, total_seconds=0.35)
    assert suite.check(Answer(code=code), sandbox).failure.status == "timeout"


def test_apps_keeps_its_authors_rules(sandbox):
    def passes(expected, code, **more):
        tests = json.dumps({"inputs": [""], "outputs": [expected]})
        verdict = AppsSuite(tests, measures_share=True, **more).check(Answer(code=code), sandbox)
        assert verdict.score == verdict.measures.share == verdict.passed
        return verdict.passed

    assert passes("12345.67", "print(12345.78)")
    assert passes("1", "print(1)\nexit(1)")
    assert not passes("YES", "print('Yes')")
    assert passes("YES", "print('Yes')", ignore_case=True)
    assert not passes("YES", "print('No')", ignore_case=True)


@pytest.mark.parametrize(
    ("sentence", "allows"),
    [
        ("You can print each letter in any case (upper or lower).", True),
        ("The letters in the words YES and NO can be printed in any case.", True),
        ('You may print every letter in "Yes" and "No" in any case you want.', True),
        ("You can output the answer in any case (uppercase or lowercase).", True),
        ("You can print each letter in arbitrary case.", True),
        ("You may print letters in any register.", True),
        ("You may print each character of the string in uppercase or lowercase.", True),
        ("You can choose the case (lower or upper) for each letter arbitrary.", True),
        ('Print "YES" or "NO" (case insensitive).', True),
        ("The checker is case-insensitive.", True),
        ('Print "YES", and the case of the letters does not matter.', True),
        ("So, in any case, we will win all 4 rounds.", False),
        ("The answer is 4, and in any case, we win.", False),
        ("Print -1 in any case where there is no way.", False),
        ("The output is case-sensitive.", False),
        ("Print the word in uppercase or lowercase, as most of its letters are.", False),
        ("Print the number of words. Words are compared case-insensitively.", False),
    ],
)
def test_statements_that_allow_any_letter_case(sentence, allows):
    about_input = "The answers on the sheet may be written in any case.\n"
    assert allows_any_case(f"{about_input}-----Output-----\n\n{sentence}\n") is allows


# Each prints twice the number N that it reads, and exits with STATUS.
PROGRAMS = {
    "javascript": "const N = +require('fs').readFileSync(0, 'utf8');\n"
    "console.log(2 * N); process.exitCode = STATUS;",
    "go": 'package main\nimport ("fmt"; "os")\n'
    "func main() { var N int; fmt.Scan(&N); fmt.Println(2 * N); os.Exit(STATUS) }",
    "java": "public class Main { public static void main(String[] x) {\n"
    "int N = new java.util.Scanner(System.in).nextInt();\n"
    "System.out.println(2 * N); System.exit(STATUS); } }",
    "cpp": "#include <cstdio>\n"
    'int main() { int N; scanf("%d", &N); printf("%d", 2 * N); return STATUS; }',
    "bash": "read N; echo $((2 * N)); exit $((STATUS))",
    "julia": "N = parse(Int, readline()); println(2N); exit(STATUS)",
}


@pytest.mark.toolchain
@pytest.mark.parametrize("language", PROGRAMS)
def test_a_status_other_than_0_fails_in_every_language(check, language):
    require(TOOLCHAINS[language])
    assert check(PROGRAMS[language].replace("STATUS", "0"), language=language).failure is None
    code = PROGRAMS[language].replace("STATUS", "(N + 1) % 2")
    verdict = check(code, language=language, partial=True)
    assert (verdict.failure.status, verdict.failure.input) == ("exception", "'2\\n'")
    assert verdict.score == 2 / 3


@pytest.mark.toolchain
def test_the_time_that_julias_tests_get_besides_is_not_a_programs(check):
    require(TOOLCHAINS["julia"])
    code = "sleep(3); println(2 * parse(Int, readline()))"
    assert check(code, seconds=0.5, language="julia").failure.status == "timeout"
