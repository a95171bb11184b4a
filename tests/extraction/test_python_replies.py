"""Replies with the verdict that a careful reader expects. They are model-written and
model-labelled, and run on HumanEval+ and on small problems of our own with the same names."""

import json
from contextlib import closing
from functools import cache
from pathlib import Path

import pytest

from redraft.benchmarks.plus import PlusBenchmark
from redraft.benchmarks.task import Choices, Task
from redraft.extraction import extract
from redraft.records import Answer
from redraft.registry import TASKS
from redraft.sandbox.choose import open_sandbox

CASES = [
    pytest.param(case, id=case["case"])
    for name in ("replies", "more_replies")
    for line in (Path(__file__).parents[1] / "cases" / f"{name}.jsonl").read_bytes().splitlines()
    if (case := json.loads(line))
]
MIRROR = "def is_palindrome(string):\n    return string == string[::-1]\n\n\n"
# number: (code before the stub, signature, the reference's result, inputs)
STAND_INS = {
    10: (
        MIRROR,
        "make_palindrome(string)",
        "next(s for n in range(99) if is_palindrome(s := string + string[:n][::-1]))",
        [[""], ["ab"], ["abb"]],
    ),
    13: ("", "greatest_common_divisor(a, b)", "__import__('math').gcd(a, b)", [[12, 18], [7, 9]]),
    23: ("", "strlen(string)", "len(string)", [[""], ["four"]]),
    28: (
        "from typing import List\n\n\n",
        "concatenate(strings: List[str])",
        "''.join(strings)",
        [[[]], [["a", "bc"]]],
    ),
    35: ("", "max_element(l)", "max(l)", [[[1, 7, 2]], [[-3, -2]]]),
    42: ("", "incr_list(l)", "[n + 1 for n in l]", [[[]], [[4, -1, 0]]]),
    53: ("", "add(x: int, y: int)", "x + y", [[0, 1], [8, 3], [-2, 9]]),
    55: ("", "fib(n: int)", "n if n < 2 else fib(n - 1) + fib(n - 2)", [[1], [2], [9], [14]]),
}


@pytest.fixture(scope="module")
def sandbox(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        with closing(open_sandbox("auto")) as opened:
            yield opened


@pytest.fixture(scope="module")
def stand_ins():
    rows = (
        {
            "task_id": f"HumanEval/{number}",
            "prompt": f'{before}def {signature}:\n    """Does what its name says.\n    """\n',
            "entry_point": signature.partition("(")[0],
            "canonical_solution": f"    return {result}\n",
            "base_input": inputs,
            "plus_input": [],
            "atol": 0,
        }
        for number, (before, signature, result, inputs) in STAND_INS.items()
    )

    class StandIns(PlusBenchmark):
        def read(self):
            return "\n".join(map(json.dumps, rows)).encode()

    return StandIns(Task("stand-ins", len(STAND_INS), ""), Choices())


@pytest.fixture(scope="module")
def humanevalplus(shared):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("REDRAFT_DATA", str(shared / "data"))
        return TASKS["humanevalplus"].load()


@pytest.fixture(
    scope="module", params=["stand_ins", pytest.param("humanevalplus", marks=pytest.mark.shared)]
)
def judge(request, sandbox):
    benchmark = request.getfixturevalue(request.param)

    @cache  # most replies hold one of a few programs
    def check(task_id, code):
        return benchmark.problems[task_id].suite.check(Answer(code=code), sandbox)

    def judge(task_id, text, continues_prompt=False):
        problem = benchmark.problems[task_id]
        code = problem.read(text, continues_prompt=continues_prompt, method="answer").code
        return code, check(task_id, code).passed

    return judge


@pytest.mark.parametrize("case", CASES)
def test_verdict(judge, case):
    text = case.get("solution", case.get("completion"))
    code, passed = judge(case["task_id"], text, "completion" in case)
    assert passed == {"pass": True, "fail": False}[case["expect"]], code


def test_a_fence_that_names_no_language(judge):
    function = "def add(x, y):\n    return x + y\n"
    assert judge("HumanEval/53", f"```\n{function}```") == (function, True)


def test_top_level_lines_after_an_unfenced_function(judge):
    function = "def add(x, y):\n    total = x\n\n    total += y\n    return total\n"
    reply = f"{function}\n# Try it out\na = 2\nprint(add(a, 3))\n"
    assert judge("HumanEval/53", reply) == (function, True)


@pytest.mark.parametrize("continues_prompt", [True, False])
@pytest.mark.parametrize("token", ["<|endoftext|>", "</s>", "<|im_end|>", "<|EOT|>", "<eos>"])
def test_an_end_token_stuck_to_a_body(judge, token, continues_prompt):
    code, passed = judge("HumanEval/53", f"    return x + y{token}", continues_prompt)
    assert code.endswith("    return x + y\n")
    assert passed


def test_a_completion_never_joins_the_comment_that_ends_its_prompt():
    prompt, completion = "def f(x):\n    # Doubles it.\n", "    x *= 2\n    return x"
    program = extract(
        completion, prompt=prompt, entry_point="f", continues_prompt=True, method="none"
    )
    assert program == prompt + completion
