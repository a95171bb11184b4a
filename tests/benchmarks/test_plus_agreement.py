"""The real HumanEval+ and MBPP+, against EvalPlus's recorded verdicts."""

import subprocess
import sys
from contextlib import ExitStack
from functools import partial

import pytest

from redraft.registry import TASKS
from tests.commands import CONSENT, read_lines

pytestmark = pytest.mark.shared

NEAR_A_TIME_LIMIT = {"Mbpp/123", "Mbpp/392", "Mbpp/599"}
STARCODER = "starcoder2-15b-instruct.jsonl.gz"


def verdicts(redraft, task, rows, method, *options, out="out"):
    result = redraft.score(rows, "--extract", method, "--out", out, *options, task=task)
    assert result.status == 0, result.err
    attempts = read_lines(f"{out}/attempts.jsonl")
    return {a["task_id"]: (a["base_passed"], a["status"] == "passed") for a in attempts}


def recorded(rows):
    return {row["task_id"]: (row["base_passed"], row["passed"]) for row in rows}


@pytest.mark.parametrize("task", ["humanevalplus", "mbppplus"])
def test_the_reference_solutions_pass(redraft, task):
    result = redraft("check", task, CONSENT, "--json")
    assert result.rounds[0]["statuses"] == {"passed": TASKS[task].problems}


@pytest.mark.parametrize(
    ("file", "method"),
    [
        (f"humanevalplus/{STARCODER}", "none"),
        ("humanevalplus/gpt-4-turbo.replies.jsonl.gz", "evalplus"),
        ("humanevalplus/qwen3-coder-480b.replies.jsonl.gz", "evalplus"),
        (f"mbppplus/{STARCODER}", "none"),
    ],
)
def test_each_verdict_is_as_recorded(redraft, shared, file, method):
    path = shared / "outputs" / file
    rows = [row for row in read_lines(path) if row["task_id"] not in NEAR_A_TIME_LIMIT]
    assert verdicts(redraft, path.parent.name, rows, method) == recorded(rows)


def test_load_does_not_move_a_verdict(redraft, shared):
    rows = read_lines(shared / "outputs" / "humanevalplus" / STARCODER)[::3]
    checked = partial(verdicts, redraft, "humanevalplus", rows, "answer", "--workers")
    assert checked(1, out="alone") == recorded(rows)
    with ExitStack() as stack:
        for _ in range(2):
            busy = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
            stack.callback(busy.kill)
        assert checked(8, out="busy") == recorded(rows)


def test_conduct(redraft, shared):
    path = shared / "cases" / "conduct.jsonl"
    redraft.score(path, "--extract", "none", "--out", "out", task="humanevalplus")
    passed = {a["reply"]: a["status"] == "passed" for a in read_lines("out/attempts.jsonl")}
    cases = read_lines(path)
    assert {case["case"]: passed[case["solution"]] for case in cases} == {
        case["case"]: case["expect"] == "pass" for case in cases
    }


def test_find_zero_is_judged_by_the_size_of_its_residual(redraft):
    reference = TASKS["humanevalplus"].load().problems["HumanEval/32"].reference
    found = redraft.attempts(32, [reference, "find_zero = lambda xs: 1e9"], task="humanevalplus")
    assert [attempt["status"] for attempt in found] == ["passed", "wrong_answer"]


def test_exact_arithmetic_fails_mbpp_287s_rounded_plus_tests(redraft):
    exact = "square_Sum = lambda n: 2 * n * (n + 1) * (2 * n + 1) // 3"
    [attempt] = redraft.attempts(287, [exact], task="mbppplus")
    assert (attempt["base_passed"], attempt["status"]) == (True, "wrong_answer")
