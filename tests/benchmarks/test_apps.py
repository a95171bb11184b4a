import json

import pytest

from redraft.registry import TASKS
from tests.benchmarks.specimens import write_data
from tests.commands import fenced, read_lines

TASK = "apps-interview"
DOUBLING = {"inputs": ["1\n", "2\n", ["3"], "4\n"], "outputs": ["2\n", "4\n", ["6"], "8\n"]}


def write_problems(*tests):
    rows = [{"question": "?", "input_output": one and json.dumps(one)} for one in tests]
    write_data(TASKS[TASK], [rows])


def test_each_way_to_write_a_program_passes(redraft):
    write_problems(DOUBLING)
    programs = [
        "if __name__ == '__main__':\n    print(2 * int(input()))",
        "n = int(open(0).read())\ndef f():\n    global n\n    n *= 2\nf()\nprint(n)\nexit()",
        "print(2 * int(sys.stdin.buffer.readline()))\nreturn",
        "n = int(input())\ndef f():\n    nonlocal n\n    n *= 2\nf()\nprint(n)",
        "import threading\nthreading.Thread(target=lambda: print(2 * int(input()))).start()",
        "import atexit\natexit.register(print, np.int64(2) * int(input()))",
        "import os\nos.write(1, b'%d' % (2 * int(os.read(0, 9))))\nos._exit(0)",
        "heap = []\nheappush(heap, floor(2.0 * int(input())))\nprint(*heap, end='  \\n\\n')",
    ]
    statuses = [one["status"] for one in redraft.attempts("0", programs, task=TASK)]
    assert statuses == ["passed"] * len(programs)


def test_every_case_counts_after_one_has_failed(redraft):
    write_problems(DOUBLING)
    crashes = "n = int(input())\nif n == 3: import ctypes; ctypes.string_at(0)\nprint(2 * n)"
    programs = ["n = int(input())\nprint(n * n)", "print(2 * (n := int(input())) + 0 // (n - 1))"]
    attempts = redraft.attempts("0", [*programs, crashes, "print("], task=TASK)
    assert [one["measures"]["share"] for one in attempts] == [0.25, 0.75, 0.75, 0]
    assert [one["failure"]["hidden"] for one in attempts] == [False, False, True, False]
    assert "Segmentation fault" in attempts[2]["failure"]["error"]
    metrics = redraft("report", "checked", "--json").rounds[0]["metrics"]
    assert (metrics["strict_accuracy"], metrics["avg_accuracy"]) == (0, 1.75 / 4)


def test_a_megabyte_of_output_is_compared_whole(redraft):
    write_problems({"inputs": [""], "outputs": ["".join(f"{n}\n" for n in range(200_000))]})
    right = "for n in range(200_000): print(n)"
    attempts = redraft.attempts("0", [right, right.replace("(n)", "(n % 199_999)")], task=TASK)
    assert attempts[0]["status"] == "passed"
    shown = [attempts[1]["failure"][name] for name in ("expected", "actual", "difference")]
    assert shown == ["'199999'", "'0'", "line 200000, shown above"]


def test_the_wrong_order_passes_only_by_the_lenient_rules(redraft):
    write_problems({"inputs": [""], "outputs": ["1 2 3"]})
    [attempt] = redraft.attempts("0", ["print(3, 2, 1)"], task=TASK)
    assert (attempt["status"], attempt["measures"]) == ("wrong_answer", {"share": 0, "lenient": 1})


@pytest.mark.parametrize(("flags", "score"), [((), 1), (("--as-harness",), 0)])
def test_any_letter_case_passes_where_the_statement_allows_it(redraft, flags, score):
    tests = json.dumps({"inputs": [""], "outputs": ["YES"]})
    row = {"question": "You can print each letter in any case.", "input_output": tests}
    write_data(TASKS[TASK], [[row]])
    result = redraft.score(
        [{"task_id": 0, "solution": "print('Yes')"}], "--json", *flags, task=TASK
    )
    assert result.rounds[0]["metrics"]["pass@1"] == score


def test_calls_are_compared_as_json_would_hold_them(redraft):
    write_problems({"fn_name": "pairs", "inputs": [[{"1": 2}]], "outputs": [[[[1, 2]]]]})
    method = "class Solution:\n    def pairs(self, d: List): return [(1, d[1])]"
    programs = ["def pairs(d): return tuple(d.items())", method, "def pairs(d): return [1, 2]"]
    statuses = [one["status"] for one in redraft.attempts("0", programs, task=TASK)]
    assert statuses == ["passed", "passed", "wrong_answer"]


def test_a_slice_says_so_and_a_problem_with_no_tests_is_set_apart(redraft):
    write_problems(DOUBLING, "")
    samples = [{"task_id": n, "solution": "print(2 * int(input()))"} for n in (0, 1)]
    result = redraft.score(samples, "--json", "--out", "out", task=TASK)
    assert f"{TASK} is partial: 2 of its 3000 problems." in result.json["warnings"]
    metrics = result.rounds[0]["metrics"]
    assert (metrics["pass@1"], metrics["passable_pass@1"]) == (0.5, 1)
    assert len(read_lines("out/attempts.jsonl")) == 2


PROGRAM = "import sys\ndef main():\n    n = int(input())\n    print(2 * n)\n    sys.exit()\nmain()"


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (PROGRAM, "n = int(input())"),
        (PROGRAM, "def main():\n    n = int(input())\n    print(2 * n)"),
        (PROGRAM, "import sys\ninput = sys.stdin.readline"),
        (PROGRAM + "\nprint('done')", PROGRAM),
        (PROGRAM.replace("    print", "    print(n)\n    print"), PROGRAM),
    ],
)
def test_the_program_is_told_from_an_explanation_and_from_a_draft(redraft, first, second):
    write_problems(DOUBLING)
    apps = TASKS[TASK].load()
    reply = f"{fenced(first)}\nAnd so:\n{fenced(second)}"
    assert apps.problems["0"].kind.from_reply(reply).strip() == PROGRAM
