"""Whole programs that read standard input."""

import json

import pytest

from redraft.records import Answer
from redraft.runtimes.languages import TOOLCHAINS
from redraft.suites.apps import AppsSuite, allows_any_case
from redraft.suites.cases import Case
from redraft.suites.stdio import SameWords, Stdio
from tests.needs import require

CASES = [Case("1\n", "2\n"), Case("2\n", "4\n"), Case("3\n", "6\n")]
DOUBLES = "print(2 * int(input()))\n"


@pytest.fixture
def check(sandbox):
    def verdict(code, seconds=10, **more):
        suite = Stdio(cases=CASES, seconds=seconds, total_seconds=60, **more)
        return suite.check(Answer(code=code), sandbox)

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
    assert (check(code).share_passed, check(code, to_the_end=True).share_passed) == (None, 1 / 3)


def test_apps_keeps_its_authors_rules(sandbox):
    def passes(expected, code, **more):
        tests = json.dumps({"inputs": [""], "outputs": [expected]})
        verdict = AppsSuite(tests, **more).check(Answer(code=code), sandbox)
        assert verdict.share_passed == verdict.measures["share"] == verdict.passed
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
    verdict = check(code, language=language, to_the_end=True)
    assert (verdict.failure.status, verdict.failure.input) == ("exception", "'2\\n'")
    assert verdict.share_passed == 2 / 3


@pytest.mark.toolchain
def test_the_time_that_julias_tests_get_besides_is_not_a_programs(check):
    require(TOOLCHAINS["julia"])
    code = "sleep(3); println(2 * parse(Int, readline()))"
    assert check(code, seconds=0.5, language="julia").failure.status == "timeout"
