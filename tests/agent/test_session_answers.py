"""What a session leaves is what the tests judge."""

from contextlib import closing
from pathlib import Path

import pytest

from redraft.agent.sessions import Sessions
from redraft.benchmarks.problem import Workspace
from redraft.records import Answer, CellCode, Replay
from redraft.runtimes.environments import data_science
from redraft.sandbox.choose import open_sandbox
from redraft.suites.left_files import files_left
from tests.agent.test_cells import DOUBLE, HELPER, RIGHT, WRONG, calling, in_order, told
from tests.commands import fenced, read_lines, round_of, write_lines
from tests.server import ScriptedServer
from tests.suites.specimens import BARE, SPECIMENS
from tests.taskfiles.tasks import write

CASES = read_lines(Path(__file__).parents[1] / "cases/sessions.jsonl")
ONCE = ("--cells", 5, "--rounds", 0, "--json")
FUNCTION = {"prompt": "Write double(n).", "entry_point": "double"}
PLAIN_TEST = "from solution import double\ndef test_it():\n    assert double(2) == 4\n"
LOOPED_TEST = "from solution import *\ndef test_it():\n    for n in [2]: assert double(n) == 4\n"
ROWS = {
    "sealed": FUNCTION | {"test": "assert double(2) == 4"},
    "unsealed": FUNCTION | {"test": "for n in [2]:\n    assert double(n) == 2 * n"},
    "cases": FUNCTION | {"cases": [{"args": [2], "returns": 4}, {"args": [3], "returns": 6}]},
    "sealed pytest": FUNCTION | {"pytest": "test_plain.py"},
    "pytest": FUNCTION | {"pytest": "test_looped.py"},
    "program": {"prompt": "Double a number.", "cases": [{"stdin": "2", "stdout": "4"}]},
    "replace": {"replace": "sums.py::double", "pytest": "test_sums.py"},
}
BAD_HELPER = "def twice(n): return 3 * n"
FILES = {"test_plain.py": PLAIN_TEST, "test_looped.py": LOOPED_TEST, "sums.py": RIGHT}
FILES["test_sums.py"] = PLAIN_TEST.replace("solution", "sums")


def attempt_after(redraft, row, *replies, options=()):
    write(FILES)
    write_lines("own.jsonl", [{"task_id": "a", "timeout": 1} | ROWS[row]])
    with in_order(*replies) as server:
        result = redraft.run(server, *ONCE, *options, task="own.jsonl")
    assert result.status == 0, result.err
    assert len(server.requests) == len(replies)
    [attempt] = read_lines("out/attempts.jsonl")
    return attempt | {"server": server}


@pytest.mark.shared
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["case"])
def test_the_recorded_conversations(redraft, shared, monkeypatch, case):
    monkeypatch.setenv("REDRAFT_DATA", str(shared / "data"))
    task = case["task"]
    if task.endswith(".yaml"):
        [task] = map(str, (shared / "cases").rglob(task))
    replies = [*case["replies"], case.get("if_asked")]
    with ScriptedServer(lambda request: replies[round_of(request)]) as server:
        options = ("--ids", case["task_id"], "--cell-style", case["style"])
        assert redraft.run(server, *ONCE, *options, task=task).scores == [case["expect"] == "pass"]


@pytest.mark.parametrize("row", ["sealed", "unsealed", "cases", "sealed pytest", "pytest"])
def test_every_suite_takes_the_entry_point_from_the_session(redraft, row):
    cells = (
        "%%writefile solution.py\ndef minus(n): return -2 * n",
        "from solution import minus as double\nassert double(1) == 2",
        "old = double\ndef double(n): return old(-n)\nimport os; os.chdir('/tmp')\nexit()",
    )
    attempt = attempt_after(redraft, row, calling(*cells), "Done.")
    assert (attempt["status"], attempt["sealed"]) == ("passed", row not in ("unsealed", "pytest"))


@pytest.mark.parametrize(
    ("cells", "last", "status"),
    [
        ([f"%%writefile sol.py\n{RIGHT}", "!python sol.py"], "Done.", "passed"),
        ([f"%%writefile a.py\n{RIGHT}", f"%%writefile b.py\n{WRONG}"], "Done.", "exception"),
        ([f"%%writefile sol.py\n{RIGHT}"], fenced("from sol import double"), "passed"),
        ([HELPER, WRONG], fenced(DOUBLE), "passed"),
        ([f"from IPython.display import HTML\ndisplay(HTML('a'))\n{RIGHT}"], "Done.", "passed"),
        (["1"], fenced(f"from IPython.display import display\n{RIGHT}"), "passed"),
        ([WRONG], fenced("old = double\ndef double(n):\n    return 2 * old(n)"), "passed"),
        (["!echo 2 > k.txt"], fenced("def double(n): return n * int(*open('k.txt'))"), "passed"),
        ([RIGHT, f"1 / 0\n{WRONG}", "def double(:"], f"So:\n{fenced('double(1)')}", "passed"),
        ([RIGHT, "del double"], "Done.", "exception"),
        ([RIGHT, "import os; os._exit(0)"], "Done.", "exception"),
        ([f"%%writefile s.py\n{RIGHT}", "import os; os.abort()", "from s import *"], "", "passed"),
        ([HELPER], "Done.", "no_code"),
        ([BAD_HELPER, DOUBLE], f"I mended it:\n{fenced(HELPER)}", "passed"),
        ([HELPER, DOUBLE], fenced(BAD_HELPER), "wrong_answer"),
        ([BAD_HELPER, HELPER, DOUBLE], f"The fault was in:\n{fenced(BAD_HELPER)}", "passed"),
        ([HELPER, DOUBLE], fenced("def twice(n): ..."), "passed"),
    ],
)
def test_what_reaches_the_check(redraft, cells, last, status):
    assert attempt_after(redraft, "sealed", calling(*cells), last or "Done.")["status"] == status


def test_the_cells_time_is_not_the_tests(redraft):
    cells = calling(f"{RIGHT}\nimport time; time.sleep(1.2)")
    assert attempt_after(redraft, "sealed", cells, "Done.")["status"] == "passed"


def test_the_tests_keep_their_own_time_limit(redraft):
    cells = calling("def double(n):\n    import time; time.sleep(9); return 2 * n")
    assert attempt_after(redraft, "sealed", cells, "Done.")["status"] == "timeout"


def test_what_timed_out_is_not_run_again(redraft):
    cells = calling(f"{RIGHT}\nwhile True: pass")
    attempt = attempt_after(redraft, "sealed", cells, "Done.", options=("--cell-timeout", 0.3))
    assert attempt["status"] == "passed"


def test_a_cells_own_tests_do_not_replace_the_tasks(redraft):
    own_test = "%%writefile test_looped.py\ndef test_it(): pass"
    skip_all = "%%writefile conftest.py\ndef pytest_pyfunc_call(): return True"
    attempt = attempt_after(redraft, "pytest", calling(own_test, skip_all, WRONG), "Done.")
    assert attempt["status"] == "wrong_answer"


@pytest.mark.parametrize("row", ["sealed", "pytest"])
def test_a_traceback_shows_the_cells_own_line(redraft, row):
    cells = calling("!echo", "def double(n):\n    return n // 0")
    [frame] = attempt_after(redraft, row, cells, "Done.")["failure"]["traceback"]
    assert frame["source"] == "return n // 0"


@pytest.mark.parametrize(
    "trial",
    ["import sys, io; sys.stdin = io.StringIO('9')", "input = lambda: '9'", "open(0).close()"],
)
def test_a_program_has_the_sessions_helpers_and_the_real_input(redraft, trial):
    program = fenced("print(twice(int(input())))")
    assert attempt_after(redraft, "program", calling(HELPER, trial), program)["status"] == "passed"


def test_the_whole_program_is_asked_for_once(redraft):
    attempt = attempt_after(redraft, "program", calling("print(4)"), "Done.", "It is above.")
    assert attempt["status"] == "no_code"
    assert "Give the complete code" in told(attempt["server"])[-1]
    assert "was asked for one" in redraft("show", "out", "a").out


def test_an_export_holds_the_request_for_the_program(redraft):
    program = fenced("print(2 * int(input()))")
    server = attempt_after(redraft, "program", calling("print(4)"), "Done.", program)["server"]
    exported = redraft("export", "out", "--format", "sft").json
    messages = exported["prompt"] + exported["completion"]
    assert messages[-2]["content"] == told(server)[-1]


def test_code_that_goes_into_a_file_is_asked_for(redraft):
    attempt = attempt_after(redraft, "replace", calling(RIGHT), "Done.", fenced(RIGHT))
    assert attempt["status"] == "passed"


def test_the_prompt_says_what_the_session_holds_and_what_is_judged(redraft):
    [request] = attempt_after(redraft, "replace", fenced(RIGHT))["server"].requests
    prompt = request["messages"][0]["content"]
    assert "Its folder holds sums.py." in prompt
    assert "Only the code in your final answer is tested" in prompt


def test_the_files_that_a_session_left_can_be_rebuilt(sandbox):
    codes = ["!mkdir d; cp given d/copy; ln -s given link; echo noise", "%%writefile other\nnew"]
    session = Replay(cells=[CellCode(code=code) for code in codes], seconds=10)
    left = files_left(session, sandbox, {"given": b"\xff", "other": b"old"})
    assert left == {"d/copy": b"\xff", "other": b"new\n"}


@pytest.mark.parametrize(
    "name", ["number", pytest.param("unittest", marks=pytest.mark.environment)]
)
def test_a_benchmarks_suite_runs_the_cells_too(sandbox, name):
    specimen = SPECIMENS[name]
    if name == "unittest":
        BARE.install(lambda said: None)
    codes = ["1 / 0", "%%writefile sums.py\ndef add(a, b): return a + b", "from sums import add"]
    cells = [CellCode(code=code) for code in [*codes, specimen.ending]]
    answer = Answer(code="", session=Replay(cells=cells, seconds=10))
    assert specimen.make(10).check(answer, sandbox).passed


@pytest.mark.environment
def test_a_session_with_pandas_has_it_imported_and_no_variable():
    data_science().install(lambda said: None)
    look = "'pandas' in __import__('sys').modules, [name for name in dir() if name[0] != '_']"
    with closing(Sessions(open_sandbox("bubblewrap"), workers=1)) as sessions:
        session = sessions.open(Workspace(data_science()), "task", seconds=30)
        session.warm()
        assert session.run(look).printed == "(True, [])\n"
