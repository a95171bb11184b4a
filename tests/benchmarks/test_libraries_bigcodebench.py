import json
from pathlib import Path

import pytest

from redraft.suites import unit_tests
from tests.benchmarks.specimens.libraries import BODY, GIVEN, bigcode_row, use_environment
from tests.commands import CONSENT, fenced, read_lines, round_of, write_lines
from tests.server import ScriptedServer

TASK = "bigcodebench-complete"
WRONG = "def task_func(x):\n    return 7"
pytestmark = pytest.mark.environment


@pytest.fixture(autouse=True)
def bare(redraft, request):
    use_environment(request)


def write(*rows, name="v0.1.4"):
    write_lines(f"data/bigcodebench/{name}.jsonl.gz", rows)


def test_calibration_supplies_what_the_prompt_gave_and_the_plain_score_does_not(redraft):
    write(bigcode_row())
    replies = [fenced(GIVEN + BODY), fenced("def task_func(x):\n" + BODY), fenced(BODY), WRONG]
    samples = [{"task_id": "BigCodeBench/0", "solution": reply} for reply in replies]
    [round] = redraft.score(samples, "--json", task=TASK).rounds
    assert (round["metrics"]["pass@1"], round["metrics"]["plain_pass@1"]) == (0.75, 0.25)
    assert round["groups"]["math"]["metrics"]["pass@1"] == 0.75


def test_the_plain_form_may_pass_where_calibration_breaks_it(redraft):
    write(bigcode_row())
    program = "from __future__ import annotations\n" + GIVEN + BODY
    [attempt] = redraft.attempts("0", [program], task=TASK)
    assert (attempt["status"], attempt["measures"]["plain_passed"]) == ("exception", True)


def test_failures_name_the_answers_own_lines_and_no_early_end_passes(redraft, monkeypatch):
    monkeypatch.setattr(unit_tests, "SECONDS", 0.5)
    write(bigcode_row())
    programs = [
        GIVEN + "    return 1 // (x - 95) and 1",
        GIVEN + "    import os; os._exit(0)",
        GIVEN + "    import os; os.write(3, b'P\\0\\0\\0\\0'); os._exit(0)",
        "raise SystemExit",
        GIVEN + "    while x > 5: pass\n    return 1",
        "import no_such_library",
    ]
    divides, *ends, loops, imports = (
        a["failure"] for a in redraft.attempts("0", programs, task=TASK)
    )
    assert (divides["test"], divides["hidden"]) == ("test_b_large", True)
    assert [frame["line"] for frame in divides["traceback"]] == [4]
    assert [(end["status"], end["hidden"]) for end in ends] == [("exception", False)] * 3
    assert (loops["status"], loops["test"]) == ("timeout", "test_b_large")
    assert "no_such_library" in imports["error"]


def test_tests_may_use_files_processes_threads_and_loopback(redraft):
    tests = """\
import http.server, os, subprocess, threading, unittest, urllib.request
class TestCases(unittest.TestCase):
    def test_all(self):
        self.assertEqual(os.listdir(), [])
        subprocess.run(["python", "-c", "open('made', 'w').write('1')"], check=True)
        server = http.server.HTTPServer(("localhost", 0), http.server.SimpleHTTPRequestHandler)
        threading.Thread(target=server.serve_forever).start()
        page = urllib.request.urlopen(f"http://localhost:{server.server_port}/made")
        self.assertEqual(task_func(3), int(page.read()))
    def test_skipped(self):
        self.skipTest("a skip passes")
"""
    write(bigcode_row(test=tests))
    assert redraft("check", TASK, CONSENT).out.startswith(f"{TASK}: 1 of 1 reference")


@pytest.mark.parametrize(
    "method",
    [
        "def test(self):\n        with self.subTest(): self.assertEqual(task_func(3), 1)",
        "@classmethod\n    def setUpClass(c): assert task_func(3) == 1\n    def test(self): pass",
    ],
)
def test_a_failure_outside_a_plain_method_counts(redraft, method):
    write(bigcode_row(test=f"import unittest\nclass TestCases(unittest.TestCase):\n    {method}"))
    assert redraft.attempts("0", [WRONG], task=TASK)[0]["status"] == "wrong_answer"


def test_visible_feedback_names_only_the_first_method(redraft):
    write(bigcode_row())
    told = []

    def script(asked):
        told.append(asked["messages"][-1]["content"])
        return fenced("def task_func(x):\n    return 1" if round_of(asked) else WRONG)

    with ScriptedServer(script) as server:
        result = redraft.run(server, "--feedback-tests", "visible", "--json", task=TASK)
    assert result.scores == [0, 0, 0]
    [_, feedback] = told
    assert "test_a_small" in feedback and "test_b" not in feedback and "10" not in feedback


def test_check_records_what_cannot_pass_and_no_round_is_spent_on_it(redraft):
    rows = [*map(bigcode_row, range(9)), bigcode_row(9, body="    raise OSError('no network')")]
    write(*rows)
    write(*rows[8:], name="hard-v0.1.4")
    checked = redraft("check", TASK, CONSENT)
    assert checked.status == 0 and "BigCodeBench/9: exception" in checked.out
    rounds = []

    def script(asked):
        rounds.append(round_of(asked))
        return fenced(GIVEN + BODY if round_of(asked) else WRONG)

    with ScriptedServer(script) as server:
        result = redraft.run(server, "--json", task="bigcodebench-hard-instruct")
    assert sorted(rounds) == [0, 0, 1]
    assert result.scores == [0, 0.5, 0.5] and result.rounds[1]["metrics"]["passable_pass@1"] == 1
    assert any("references of 1 of 2 problems fail" in one for one in result.json["warnings"])
    scores = redraft("export", "out", "--format", "bigcodebench-pass-at-k").json
    assert scores == {
        "pass@1": 0.5,
        "model": "m",
        "split": "instruct",
        "subset": "hard",
        "calibrated": True,
        "gt_pass_rate": 0.5,
        "failed_tasks": ["BigCodeBench/9"],
    }
    [chat] = map(json.loads, redraft("export", "out", "--format", "chat").out.splitlines())
    assert [message["role"] for message in chat["messages"]] == ["user", "assistant"] * 2
    assert "7 != 1" in chat["messages"][2]["content"] and BODY in chat["messages"][3]["content"]
    assert redraft("export", "out", "--format", "chat", "--round", 0).out == ""


def test_a_reference_that_failed_once_by_chance_costs_no_round(redraft):
    write(*map(bigcode_row, range(3)))
    redraft("check", TASK, CONSENT, "--out", "references")
    unlucky, *others = read_lines("references/attempts.jsonl")
    unlucky |= {"status": "timeout", "passed": False}
    lines = (json.dumps(attempt) + "\n" for attempt in (unlucky, *others))
    Path("references/attempts.jsonl").write_text("".join(lines))
    assert "2 of 3" in redraft("check", TASK, CONSENT, "--out", "references").out
    with ScriptedServer(lambda asked: fenced(GIVEN + BODY if round_of(asked) else WRONG)) as server:
        assert redraft.run(server, "--json", task=TASK).scores == [0, 1, 1]


@pytest.mark.parametrize("passing", [0, 1])
def test_where_almost_no_reference_passes_there_is_no_score(redraft, passing):
    broken = (bigcode_row(n, body="    raise OSError('bad build')") for n in range(passing, 12))
    write(*map(bigcode_row, range(passing)), *broken)
    sample = {"task_id": "0", "solution": GIVEN + BODY}
    for result in (redraft("check", TASK, CONSENT), redraft.score([sample], task=TASK)):
        assert "bad build" in result.complaint(1) and not result.out


def test_a_promised_library_that_is_missing_is_no_verdict(redraft):
    write(bigcode_row(), bigcode_row(1, given="import seashells\n" + GIVEN))
    result = redraft.score([{"task_id": "1", "solution": GIVEN + BODY}], "--out", "o", task=TASK)
    assert result.status == 1 and "seashells" in result.err
    assert not Path("o/attempts.jsonl").exists() or not read_lines("o/attempts.jsonl")


def test_its_files_are_written_and_read_again(redraft):
    write(bigcode_row())
    redraft.attempts("0", [GIVEN + BODY, WRONG], task=TASK)
    for format, file in [("bigcodebench", "s.jsonl"), ("bigcodebench-results", "r.json")]:
        redraft("export", "checked", "--format", format, "--out", file)
        assert redraft.score(file, "--json", task=TASK).scores == [0.5]
    right, wrong = json.loads(Path("r.json").read_text())["eval"]["BigCodeBench/0"]
    assert (right["status"], right["details"], wrong["status"]) == ("pass", {}, "fail")
    assert list(wrong["details"]) == ["test_a_small", "test_b_large"]


def test_complete_stands_beside_instruct_and_hard_shares_the_attempts(redraft):
    write(bigcode_row())
    write(bigcode_row(), name="hard-v0.1.4")
    prompts = []

    def script(asked):
        prompts.append(asked["messages"][0]["content"])
        return fenced(WRONG if "Start with" in prompts[-1] else GIVEN + BODY)

    with ScriptedServer(script) as server:
        table = redraft.run(server, "--rounds", 0, task="bigcodebench-*").out
        refused = redraft.run(server, "--mode", "base", "--out", "b", task="bigcodebench-instruct")
    assert len(prompts) == 2 and "for chat models" in refused.complaint(2)
    heading, _, scores = table.partition("bigcodebench-hard, pass@1")[2].splitlines()[:3]
    assert heading.split() == ["complete", "instruct"]
    assert [word for word in scores.split() if word[0].isdigit() and word[-1] != "]"] == [
        "100.0",
        "0.0",
    ]
