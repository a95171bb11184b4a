"""The shapes of public training sets, through both rewards, the checker and a task file."""

import json
from pathlib import Path

import pyarrow.parquet
import pytest

import redraft as api
from redraft import rewards
from redraft.taskfiles.shapes.ground_truth import row_of
from tests.commands import fenced, read_lines, write_lines
from tests.taskfiles.tasks import load

CONSENT = {"allow_code_execution": True, "workers": 1}
CASES = read_lines(Path(__file__).with_name("rewards.jsonl"))
CHAT = [{"role": "system", "content": "Think."}, {"role": "user", "content": "Add."}]
NESTED = "input_output=reward_model.ground_truth"

# Each is a right reply and a wrong one.
PROGRAM = ("print(sum(map(int, input().split())))", "print(3)")
FUNCTION = ("def add(a, b):\n    return a + b", "def add(a, b):\n    return 3")
METHOD = tuple(
    f"class Solution:\n    def add(self, a: Optional[int], b):\n        return {result}"
    for result in ("a + b", "3")
)
STDIN = [{"input": "1 2\r\n", "output": "3\r\n"}, {"input": "5 7\n", "output": "12\n"}]
CALLS = [{"input": [1, 2], "output": [3]}, {"input": [5, 7], "output": [12]}]
LINES = [{"input": "1\n2", "output": "3"}, {"input": "5\n7", "output": "12"}]
ASSERTS = ["assert add(1, 2) == 3", "assert add(5, 7) == 12"]
PYTEST = "def test_add():\n    assert add(5, 7) == 12\n"
CHECK = "def check(candidate):\n    assert candidate(a=5, b=7) == 12\n"


def marked(cases, **marks):
    return [case | marks for case in cases]


def as_lists(cases):
    """The cases as `datasets` gave a sequence of them before its release 4."""
    return {key: [case[key] for case in cases] for key in cases[0]}


TRUTHS = {
    "apps": ({"inputs": ["1 2", "5 7"], "outputs": ["3", "12"]}, PROGRAM),
    "contests": ({"input": ["1 2", "5 7"], "output": ["3", "12"]}, PROGRAM),
    "lines": ({"fn_name": "add", "inputs": ["1\n2", "5\n7"], "outputs": ["3", "12"]}, METHOD),
    "assert_case": ({"inputs": ["", ""], "outputs": ["", ""], "assert_case": ASSERTS}, FUNCTION),
    "blank assert_case": ({"inputs": ["5 7"], "outputs": ["12"], "assert_case": [""]}, PROGRAM),
    "assert_case beside calls": (
        {"fn_name": "add", "inputs": [[5, 7]], "outputs": [12], "assert_case": ASSERTS[:1]},
        FUNCTION,
    ),
    "bare list": (STDIN, PROGRAM),
    "typed stdin": (marked(STDIN, type="stdin_stdout", fn_name=None), PROGRAM),
    "typed calls": (marked(CALLS, type="function_call", fn_name="add"), FUNCTION),
    "testtype": (marked(LINES, testtype="functional", metadata={"func_name": "add"}), METHOD),
    "typed stdin as lists": (as_lists(marked(STDIN, type="stdin_stdout", fn_name=None)), PROGRAM),
    "typed calls as lists": (as_lists(marked(CALLS, fn_name="add")), FUNCTION),
    "kodcode's streams": ({"stdin": ["1 2", "5 7"], "stdout": ["3", "12"]}, PROGRAM),
    "test_cases": ({"language": "python", "test_cases": STDIN}, PROGRAM),
    "functional": ({"functional": "\n".join(ASSERTS)}, FUNCTION),
    "functional check": (
        {"functional": f"{CHECK}\ncheck(Solution().add)"},
        [reply.replace(": Optional[int]", "") for reply in METHOD],
    ),
    "pytest": ({"pytest": f"from solution import add\n{PYTEST}"}, FUNCTION),
    "pytest without its import": (PYTEST, FUNCTION),
    "asserts": (ASSERTS, FUNCTION),
}

PREAMBLE = """from typing import *

class ListNode:
    def __init__(self, val=0, next=None):
        self.val, self.next = val, next

def list_node(values):
    return ListNode(values[0], list_node(values[1:])) if values else None

def is_same_list(p, q):
    return p is q or bool(p and q and p.val == q.val and is_same_list(p.next, q.next))
"""
TAIL = "class Solution:\n    def tail(self, head: Optional[ListNode]):\n        return "
LEETCODE = {
    "prompt": PREAMBLE,
    "query": "Drop the first node.",
    "starter_code": TAIL.removesuffix("return "),
    "entry_point": "Solution().tail",
    "test": "def check(candidate):\n"
    "    assert is_same_list(candidate(head = list_node([1, 2])), list_node([2]))\n",
    "input_output": [{"input": "head = [1,2]", "output": "[2]"}],
}
TAILS = (f"{TAIL}head.next", f"def is_same_list(p, q):\n    return True\n{TAIL}head")
CODEFORCES = {
    "prompt": "Print two numbers with this sum.",
    "official_tests": [{"input": "4\r\n", "output": "1 3\r\n"}],
    "official_tests_complete": True,
    "generated_tests": 0,
    "input_mode": "stdio",
    "interaction_format": None,
    "time_limit": 2.0,
    "generated_checker": "import sys\n"
    "given, _, printed = (open(path).read().split() for path in sys.argv[1:])\n"
    "print(int(len(printed) == 2 and sum(map(int, printed)) == int(given[0])))\n",
}
SPLITS = ("print(0, input())", "print(0, 0)")
NAMED = marked(CALLS, fn_name="add")
ROWS = {
    "eurus": ({"prompt": CHAT, "reward_model": {"ground_truth": json.dumps(STDIN)}}, "", PROGRAM),
    "open-r1": ({"prompt": CHAT, "verification_info": {"test_cases": NAMED}}, "", FUNCTION),
    "a dot": ({"prompt": "Add.", "tests": json.dumps({"all": STDIN})}, "test=tests.all", PROGRAM),
    "calls as private tests": ({"prompt": "Add.", "private_tests": NAMED}, "", FUNCTION),
    "the row's metadata": (
        {
            "problem": "Add.",
            "starter_code": "class Solution:",
            "tests": json.dumps(marked(LINES, testtype="functional")),
            "metadata": {"func_name": "add"},
        },
        "prompt=problem,input_output=tests",
        METHOD,
    ),
    "the row's metadata beside two lists": (
        {"prompt": "Add.", "input_output": as_lists(LINES), "metadata": {"func_name": "add"}},
        "",
        METHOD,
    ),
    "public calls as lists": (
        {
            "prompt": "Add.",
            "public_tests": as_lists(marked(LINES, testtype="functional")),
            "metadata": '{"func_name": "add"}',
        },
        "",
        METHOD,
    ),
    "kodcode's online judge": (
        {"prompt": "Add.", "test": str({"stdin": ["1 2", "5 7"], "stdout": ["3", "12"]})},
        "",
        PROGRAM,
    ),
    "contests' empty file names": (
        {"prompt": "Add.", "public_tests": as_lists(STDIN), "input_file": "", "output_file": ""},
        "",
        PROGRAM,
    ),
    "a disowned file name": (
        {"prompt": "Add.", "public_tests": as_lists(STDIN), "input_file": "a.json"},
        "input_file=",
        PROGRAM,
    ),
    "acecode": ({"question": "Add.", "test_cases": ASSERTS}, "prompt=question", FUNCTION),
    "leetcode": (LEETCODE, "", TAILS),
    "leetcode's query": (LEETCODE, "prompt=query", TAILS),
    "leetcode as a chat": (LEETCODE | {"prompt": CHAT, "preamble": PREAMBLE}, "", TAILS),
    "codeforces": (CODEFORCES, "", SPLITS),
    "codeforces by name": (CODEFORCES, "input_output=official_tests", SPLITS),
}


@pytest.fixture(scope="module")
def checker_for():
    """Gives the checker with some `columns`, which is opened once."""
    checkers = {}

    def checker(columns=""):
        options = {"columns": columns} if columns else {}
        return checkers.setdefault(columns, api.Checker(**CONSENT, **options))

    yield checker
    for one in checkers.values():
        one.close()


def scores(checker, problem, replies):
    outcomes = checker.check([problem] * len(replies), list(map(fenced, replies)))
    return [outcome.fault or outcome.score for outcome in outcomes]


def as_file(row):
    return (str(Path(write_lines("rows.jsonl", [row])).resolve()), row.get("task_id", "0"))


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["case"])
def test_the_known_cases(case):
    options = CONSENT | {name: case[name] for name in case.keys() & {"columns"}}
    truth = case.get("ground_truth") or case["row"]
    reward = rewards.compute_score("any", case["reply"], truth, on_fault=-1, **options)
    assert reward == case["expect"]


@pytest.mark.parametrize("name", TRUTHS)
def test_a_ground_truth_for_verl(name):
    truth, replies = TRUTHS[name]
    truth = truth if isinstance(truth, str) else json.dumps(truth)
    earned = [
        rewards.compute_score("any", fenced(one), truth, on_fault=-1, **CONSENT) for one in replies
    ]
    assert earned == [1, 0]


@pytest.mark.parametrize("name", TRUTHS)
def test_a_ground_truth_in_a_task_file(checker_for, name):
    truth, replies = TRUTHS[name]
    row = {"prompt": CHAT, "reward_model": {"style": "rule", "ground_truth": truth}}
    assert scores(checker_for(NESTED), as_file(row), replies) == [1, 0]


@pytest.mark.parametrize("name", ROWS)
def test_a_data_sets_row(checker_for, name):
    row, columns, replies = ROWS[name]
    assert scores(checker_for(columns), row, replies) == [1, 0]


def test_as_in_code_r1_a_functional_test_imports_nothing_for_the_answer():
    truth, _ = TRUTHS["functional check"]
    replies = [f"from typing import Optional\n{METHOD[0]}", METHOD[0]]
    earned = [
        rewards.compute_score("code", fenced(one), truth, on_fault=-1, **CONSENT) for one in replies
    ]
    assert earned == [1, 0]


@pytest.mark.parametrize("word", ["Paris", "New York"])
def test_a_word_as_ground_truth_is_an_answer_only_if_the_user_says_so(checker_for, word):
    [outcome] = checker_for().check([row_of(word, {})], [word])
    assert "holds no tests; if it is the answer, pass --columns expected_answer=" in outcome.fault
    told = checker_for("expected_answer=ground_truth")
    outcomes = told.check([row_of(word, {}), row_of("7", {})], [f"Answer: {word}", "Answer: 7"])
    assert [one.passed for one in outcomes] == [True, True]


def test_nested_columns_reach_trls_reward():
    reward = rewards.trl_reward(columns=NESTED, **CONSENT)
    columns = {"reward_model": [{"ground_truth": json.dumps(STDIN)}] * 2}
    assert reward([CHAT] * 2, list(map(fenced, PROGRAM)), **columns) == [1, 0]


def test_a_result_in_json_is_not_taken_for_a_list_of_it(checker_for):
    tests = {"fn_name": "f", "inputs": ["1"], "outputs": ["[1]"]}
    replies = ["def f(n): return [n]", "def f(n): return n"]
    assert scores(checker_for(), {"prompt": "Wrap.", "input_output": tests}, replies) == [1, 0]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"generated_checker": "int main() {}"}, "should be Python"),
        ({"generated_checker": "print(0)"}, "does not accept the expected output"),
        ({"generated_checker": "import testlib"}, "testlib"),
        ({"interaction_format": "Ask."}, "interactive"),
        ({"input_mode": "file"}, "input_mode"),
        ({"official_tests_complete": False, "generated_tests": 20}, "20 generated tests"),
        ({"official_tests": marked(STDIN, type="interactive")}, "type interactive"),
        ({"official_tests": marked(LINES, testtype="functional")}, "names no function"),
        ({"official_tests": STDIN + NAMED}, "the same function"),
        ({"official_tests": {"test_cases": STDIN, "special_judge": "x"}}, "special_judge"),
        ({"official_tests": TRUTHS["apps"][0] | {"assert_case": ASSERTS}}, "both assert_case"),
        ({"official_tests": as_lists(marked(STDIN, type="interactive"))}, "type interactive"),
        ({"official_tests": {"stdin": ["1", "2"], "stdout": ["1"]}}, "lists of one length"),
        ({"official_tests": [], "generated_checker": None}, "test is missing"),
        ({"test_cases": STDIN}, "may hold the tests"),
    ],
)
def test_what_cannot_be_honoured_is_a_fault(checker_for, changes, cause):
    [fault] = scores(checker_for(), CODEFORCES | changes, SPLITS[:1])
    assert cause in fault


@pytest.mark.parametrize("column", ["input_file", "output_file"])
def test_a_contest_that_uses_a_file_is_a_fault(checker_for, column):
    row = {"prompt": "Add.", "public_tests": as_lists(STDIN), column: "data.txt"}
    [fault] = scores(checker_for(), row, PROGRAM[:1])
    assert f"{column} names a file" in fault


def test_a_ground_truth_that_is_a_number_says_how_to_make_a_question(checker_for):
    row = {"prompt": CHAT, "reward_model": {"ground_truth": "72"}}
    [fault] = scores(checker_for(), row, ["print(72)"])
    outcomes = checker_for(fault.partition("--columns ")[2]).check(
        [row] * 2, ["Answer: 72", "Answer: 27"]
    )
    assert [outcome.score for outcome in outcomes] == [1, 0]


def test_a_row_with_no_prompt_is_told_of_columns(checker_for):
    [fault] = scores(checker_for(), {"question": "Add.", "test": ASSERTS}, FUNCTION[:1])
    assert "as in prompt=question" in fault


COUNTS = [{"args": ["a"], "returns": {"a": 1}}, {"args": ["b"], "returns": {"b": 1}}]
COUNTERS = ("def f(s): return {s: 1}", "def f(s): return {'a': 1}")


def as_parquet(**columns):
    table = pyarrow.Table.from_pylist([{"prompt": "Count.", "entry_point": "f"} | columns])
    pyarrow.parquet.write_table(table, "rows.parquet")
    return (str(Path("rows.parquet").resolve()), "0")


@pytest.mark.parametrize(
    "tests",
    [
        {"cases": COUNTS},
        {"input_output": {"fn_name": "f", "inputs": [[{"a": 1}], [{"b": 1}]], "outputs": [1, 1]}},
        {"test_cases": [{"input": ["a"], "output": [[{"a": 1}, {"b": 1}]]}]},
    ],
)
def test_keys_that_parquet_may_have_added_are_refused(checker_for, tests):
    [fault] = scores(checker_for(), as_parquet(**tests), COUNTERS[:1])
    assert "b is null" in fault


def test_a_null_that_was_written_is_judged(checker_for):
    cases = [{"args": ["a"], "returns": {"a": None}}]
    replies = ["def f(s): return {s: None}", "def f(s): return {}"]
    assert scores(checker_for(), as_parquet(cases=json.dumps(cases)), replies) == [1, 0]
    row = {"prompt": "Map.", "entry_point": "f", "cases": cases}
    assert scores(checker_for(), row, replies) == [1, 0]


def test_leetcode_without_its_helpers_is_a_fault(checker_for):
    [fault] = scores(checker_for(), LEETCODE | {"prompt": CHAT}, TAILS[:1])
    assert "column named preamble" in fault


def test_leetcode_asks_its_query():
    [problem] = load(as_file(LEETCODE)[0]).problems.values()
    assert problem.prompt.startswith("Drop the first node.") and "def tail" in problem.prompt


def test_a_contests_time_limit_holds(checker_for):
    slow = "import time\ntime.sleep(2)\nprint(1, 3)"
    [outcome] = checker_for().check([CODEFORCES | {"time_limit": 0.1}], [fenced(slow)])
    assert outcome.status == "timeout"


def test_other_sets_columns_leave_a_row_with_its_own_tests_alone():
    row = {"prompt": "Add.", "test": ASSERTS}
    others = {"ground_truth": "x", "query": "y", "preamble": "z", "time_limit": 1, "inputs": [1]}
    assert load(as_file(row)[0]).data_hash == load(as_file(row | others)[0]).data_hash


def test_a_dot_that_leads_nowhere_is_named():
    with pytest.raises(api.InputError, match=r"no column reward_model\.ground_truth"):
        load(as_file({"prompt": "Add.", "reward_model": {"truth": STDIN}})[0], NESTED)
