"""The user's tasks through the commands: rounds, hints, resuming, scoring and the gate."""

import json
import shutil
from functools import partial
from pathlib import Path

import pytest

from redraft.registry import select_tasks
from tests.commands import CONSENT, fenced, read_lines, round_of, text_of, write_lines
from tests.server import ScriptedServer, error
from tests.taskfiles.tasks import ADD, check, checked, statuses, write

RIGHT, WRONG = (fenced(f"def add(a, b):\n    return a {sign} b") for sign in "+-")


def learner(request):
    return RIGHT if round_of(request) else WRONG


def test_the_example_goes_through_the_loop_and_outlives_its_files(redraft):
    assert redraft("init").status == 0
    assert "exists already" in redraft("init").complaint(2)
    problems = select_tasks(["my-tasks"])[0].load().problems

    def script(request):
        if "Give them a hint" in text_of(request):
            return "Think about what it should return."
        [name] = [name for name in problems if name in request["messages"][0]["content"]]
        wrong = f"def {name}(*given):\n    return 0"
        return fenced(problems[name].reference if round_of(request) else wrong)

    options = ("--feedback", "oracle", "--feedback-tests", "visible", "--json")
    with ScriptedServer(script) as server:
        assert redraft.run(server, *options, task="my-tasks").scores == [0, 1, 1]
        assert len(server.requests) == 9
        shutil.move("my-tasks", "moved")
        assert "no longer there" in redraft("score", "--samples", "out", CONSENT).complaint(2)
        options += ("--generation-only",)
        assert redraft.run(server, *options, task="moved").scores == [0, 1, 1]
        write({"moved/shop/__init__.py": "CHANGED = True\n"})
        assert "hash of tasks's data" in redraft.run(server, *options, task="moved").complaint(2)
        assert len(server.requests) == 9
    shutil.rmtree("moved")
    assert redraft("report", "out", "--json").scores == [0, 1, 1]
    assert redraft("compare", "out", "out", "--json").json["pairs"][0]["problems"] == 3
    assert len(redraft("export", "out", "--format", "evalplus").out.splitlines()) == 3


def test_a_run_folder_finds_its_file_again(redraft):
    write_lines("mine.jsonl", [ADD])
    with ScriptedServer(learner) as server:
        assert redraft.run(server, "--generation-only", task="mine.jsonl").status == 0
    assert "a - b" in redraft("export", "out", "--format", "harness", "--round", 0).out
    assert redraft("score", "--samples", "out", CONSENT, "--out", "again", "--json").scores == [0]
    assert redraft("score", "--samples", "out", CONSENT, "--fail-under", 0).status == 1
    assert statuses(read_lines("out/attempts.jsonl")) == ["wrong_answer"]


def test_a_base_model_continues_code_and_is_given_a_fence_after_words(redraft):
    words = ADD | {"task_id": "words", "prompt": "Write add.", "canonical_solution": None}
    write_lines("mine.jsonl", [ADD, words])

    def script(request):
        is_fenced = request["prompt"].endswith("```python\n")
        return "def add(a, b):" * is_fenced + "\n    return a + b\n```\nprint(1 / 0)"

    with ScriptedServer(script) as server:
        assert redraft.run(server, "--mode", "base", "--json", task="mine.jsonl").scores[0] == 1
        assert ADD["prompt"].strip() in [request["prompt"] for request in server.requests]


@pytest.mark.parametrize(
    ("columns", "said"),
    [
        ({"canonical_solution": "    return a * b\n"}, "fails its tests (wrong_answer"),
        ({"test": "def check(candidate):\n    candidate(2, 3) == 5"}, "cannot fail"),
        ({"test": "assert (add(2, 3) == 5, 'sum')", "canonical_solution": ""}, "cannot fail"),
        ({"test": "def verify(f):\n    assert f(2, 3) == 5"}, "cannot fail"),
        ({"test": "import absent\nassert add(1, 1)", "canonical_solution": ""}, "requirements"),
    ],
)
def test_faulty_tests_stop_a_run_before_any_request(redraft, columns, said):
    write_lines("mine.jsonl", [ADD, ADD | {"task_id": "bad"} | columns])
    with ScriptedServer(learner) as server:
        complaint = redraft.run(server, task="mine.jsonl").complaint(2)
        assert "mine.jsonl, line 2: " in complaint and said in complaint
        assert not server.requests
    assert said in check(redraft, "mine.jsonl").complaint(2)


def test_a_sound_file_without_references_passes_the_check(redraft):
    write_lines("mine.jsonl", [ADD | {"canonical_solution": None}])
    result = check(redraft, "mine.jsonl")
    assert result.status == 0 and "no reference solutions" in result.out
    assert check(redraft, "mine.jsonl", "--json").json["tasks"] == {}
    harness = ["--tasks", "mine.jsonl", "--check_references", "--allow_code_execution"]
    assert "no reference solutions" in redraft("harness", *harness).complaint(2)


def test_visible_feedback_needs_marked_tests(redraft):
    write_lines("mine.jsonl", [ADD | {"task_id": "shown", "visible_test": "assert add(1, 0)"}, ADD])
    with ScriptedServer(learner) as server:
        result = redraft.run(server, "--feedback-tests", "visible", task="mine.jsonl")
    assert "line 2: Own/0 has no visible tests" in result.complaint(2)


@pytest.mark.parametrize(
    "options",
    [("--feedback", "oracle"), ("--feedback-tests", "visible"), ("--extract", "evalplus")],
)
def test_nothing_is_demanded_of_a_problem_that_was_not_chosen(redraft, options):
    lacking = {"task_id": "b", "prompt": "Define add.", "entry_point": "add", "test": ADD["test"]}
    write_lines("mine.jsonl", [ADD | {"task_id": "a", "visible_test": "assert add(1, 0)"}, lacking])
    given = write_lines("given.jsonl", [{"task_id": "a", "solution": WRONG}])
    with ScriptedServer(learner) as server:
        planned = partial(redraft.run, server, *options, "--dry-run", task="mine.jsonl")
        planned().complaint(2)
        planned("--limit-start", 1).complaint(2)
        for choice in (("--ids", "a"), ("--limit", 1), ("--first-attempts", given)):
            assert planned(*choice).status == 0


@pytest.mark.parametrize("path", ["harness-all/mine.jsonl", "my-harness-all.jsonl"])
def test_a_path_is_not_taken_for_the_whole_harness(redraft, path):
    with ScriptedServer(learner) as server:
        assert redraft.run(server, "--json", task=write_lines(path, [ADD])).scores == [0, 1, 1]


def test_a_file_named_like_a_benchmark_does_not_pass_for_it(redraft):
    checked(redraft, write_lines("bigcodebench-mine.jsonl", [ADD]), ("Own/0", RIGHT))
    exported = redraft("export", "checked", "--format", "bigcodebench-pass-at-k")
    assert "for BigCodeBench's tasks" in exported.complaint(2)


def test_cases_and_support_files_in_the_folder_form(redraft):
    write({
        "set/halves/prompt.py": "def halves(n):\n    'Both, as a pair.'\n",
        "set/halves/task.yaml": """
            cases:
              - {args: [1], returns: [0.5, no], visible: true}
              - {args: [0.6], returns: [0.3, no]}
            """,
        "set/halves/words.py": "NO = 'no'\n",
        "set/twice/prompt.md": "Print the line twice.",
        "set/twice/solution.py": "print(*[input()] * 2)",
        "set/twice/task.yaml": "cases: [{stdin: 010, stdout: 010 010}]",
    })  # fmt: skip
    halves = "from words import NO\ndef halves(n):\n    return {}, NO".format
    attempts = checked(
        redraft,
        "set",
        ("halves", halves("n * 0.1 * 5 + 1e-12")),
        ("halves", halves("0.5")),
        ("halves", halves("n")),
        ("twice", "Here:\n```python\nx = input()\nprint(x, x)\n```\nRun:\n```\npython a.py\n```"),
        ("twice", "exec(open('solution.py').read().replace('exec', '#'))"),
    )
    assert statuses(attempts) == ["passed", *["wrong_answer"] * 2, "passed", "wrong_answer"]
    assert [attempt["failure"]["hidden"] for attempt in attempts[1:3]] == [True, False]


def test_fail_under_judges_the_last_round_of_a_finished_run(redraft):
    write_lines(
        "mine.jsonl", [ADD, ADD | {"task_id": "never", "prompt": "# Never\n" + ADD["prompt"]}]
    )

    def run(*options):
        return redraft.run(server, "--fail-under", *options, task="mine.jsonl")

    with ScriptedServer(lambda request: error(401, "no")) as server:
        assert run(1).status == 1
    with ScriptedServer(lambda r: WRONG if "Never" in text_of(r) else learner(r)) as server:
        assert "unfinished" in run(0, "--generation-only").complaint(1)
        assert run(0.5).status == 0
        low = run(0.51, "--json")
        assert "mine has pass@1 0.5" in low.complaint(3) and low.json["complete"]
        assert run(50).status == 2
    samples = [{"task_id": "Own/0", "completion": "    return a\n"}]
    assert redraft.score(samples, "--fail-under", 0.1, task="mine.jsonl").status == 3


def test_a_package_adds_tasks(redraft, monkeypatch):
    write({
        "site/extra-1.dist-info/METADATA": "Name: extra\nVersion: 1\n",
        "site/extra-1.dist-info/entry_points.txt": """\
            [redraft.tasks]
            extra-coded = extra_tasks:CODED
            extra-filed = extra_tasks:FILED
            extra-broken = extra_absent:TASK
            starter = extra_absent:TASK
            """,
        "site/rows.jsonl": json.dumps(ADD),
        "site/extra_tasks.py": """
            from pathlib import Path
            from redraft.benchmarks import Benchmark, Problem, Script, Task, extract

            FILED = Path(__file__).with_name("rows.jsonl")
            CODED = Task("extra-coded", problems=1, loader="extra_tasks:Coded")

            class Coded(Benchmark):
                data_hash = "1"

                def __init__(self, task, choices):
                    super().__init__(task, choices)
                    suite = Script("assert add(2, 3) == 5", "add", seconds=3)
                    self.problems["0"] = Problem("0", "Write add.", "add", None, suite)

                def prompt(self, problem, mode, templates):
                    return problem.prompt

                def extract(self, problem, text, **how):
                    return extract(text, prompt="", entry_point="add", **how)
            """,
    })  # fmt: skip
    monkeypatch.syspath_prepend(Path("site").resolve())
    listed = {row["name"]: row["ready"] for row in redraft("tasks", "--json").json}
    assert [listed[name] for name in ("extra-coded", "extra-broken", "starter")] == [1, 0, 1]
    with ScriptedServer(learner) as server:
        assert "extra_absent" in redraft.run(server, task="extra-broken").complaint(2)
        for name in ("extra-coded", "extra-filed"):
            assert redraft.run(server, "--out", name, "--json", task=name).scores == [0, 1, 1]
            assert redraft("score", "--samples", name, CONSENT, "--json").scores == [0, 1, 1]
