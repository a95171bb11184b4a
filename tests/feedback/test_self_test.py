"""The model's own tests give the feedback, and decide when to stop."""

from pathlib import Path

import pytest

from redraft.feedback.written_tests import script_in
from redraft.report.plots.failures import flows_of
from redraft.runs.reading import read_whole
from tests.commands import fenced, read_lines, right, round_of, text_of, write_lines, wrong
from tests.server import Answer, ScriptedServer, error

ONE = ("--limit", 1, "--feedback", "self-test", "--json")  # double(n)
GOOD_TESTS = fenced("assert double(21) == 42")
BAD_TESTS = fenced("assert double(21) == 43")
FITS_BAD_TESTS = wrong(0, 43)


def wants_tests(request):
    return "write tests" in request["messages"][-1]["content"]


def model(tests, *answers):
    return lambda request: tests if wants_tests(request) else answers[round_of(request)]


def self_tested(redraft, script, *options, **task):
    with ScriptedServer(script) as server:
        return redraft.run(server, *ONE, *options, **task), server.requests


def test_only_its_own_tests_are_shown_and_they_are_asked_for_once(redraft):
    result, requests = self_tested(redraft, model(GOOD_TESTS, wrong(0, 1), wrong(0, 2), right(0)))
    assert result.scores == [0, 0, 1]
    assert list(map(wants_tests, requests)) == [False, True, False, False]
    told = requests[-1]["messages"][-1]["content"]
    assert "double(21)" in told and "Expected: 42\nActual: 2" in told
    assert "Expected: 8" not in str(requests)


def test_a_wrong_answer_that_passes_its_own_tests_stands(redraft):
    result, requests = self_tested(redraft, model(BAD_TESTS, FITS_BAD_TESTS))
    assert result.scores == [0, 0, 0]
    assert result.json["complete"] and len(requests) == 2
    assert "no tests" not in str(result.json["warnings"])


def test_a_right_answer_can_be_lost_to_a_wrong_test(redraft):
    result, _ = self_tested(redraft, model(BAD_TESTS, right(0), FITS_BAD_TESTS))
    assert result.scores == [1, 0, 0]
    assert result.rounds[1]["gain"]["pass@1"] == -1


def test_a_pass_that_is_given_again_is_no_repair(redraft):
    result, _ = self_tested(redraft, model(BAD_TESTS, right(0), right(0), right(0)))
    assert result.scores == [1, 1, 1]
    assert [round["fixed"] for round in result.rounds[1:]] == [0, 0]


def test_the_request_for_tests_is_costed_even_if_no_round_follows(redraft):
    metered = Answer(GOOD_TESTS, fields={"usage": {"prompt_tokens": 300, "completion_tokens": 10}})
    prices = ("--input-price", 1000, "--output-price", 10000)
    result, _ = self_tested(redraft, model(metered, right(0)), *prices)
    assert result.rounds[1]["usage"]["cost"] == pytest.approx(0.4)


def test_a_resumed_run_repeats_no_call(redraft):
    script = model(GOOD_TESTS, wrong(0), error(401, "No key"))
    self_tested(redraft, script)[0].complaint(1)
    result, requests = self_tested(redraft, model(BAD_TESTS, None, right(0)))
    assert result.scores == [0, 1, 1] and len(requests) == 1
    assert [line["round"] for line in read_lines("out/executions.jsonl")] == [1, 2]
    result, requests = self_tested(redraft, model(BAD_TESTS))
    assert result.scores == [0, 1, 1] and requests == []


def test_a_stop_goes_with_the_answer_that_it_followed(redraft):
    self_tested(redraft, model(GOOD_TESTS, right(0)))
    Path("out/replies.jsonl").write_text("")
    result, _ = self_tested(redraft, model(GOOD_TESTS, wrong(0), right(0)))
    assert result.scores == [0, 1, 1]


def test_a_reply_without_tests_ends_the_sample(redraft):
    result, requests = self_tested(redraft, model("It looks right to me.", wrong(0)))
    assert "for 1 of 1 sample the model wrote no tests" in str(result.json["warnings"])
    assert result.scores == [0, 0, 0] and len(requests) == 2


@pytest.mark.parametrize(
    "tests",
    [
        "assert double(21) == 42",
        fenced("def double(n):\n    return 2 * n\n\nassert double(21) == 42"),
        fenced("from solution import double\nassert double(21) == 42"),
        fenced("from solution import *\nassert double(21) == 42"),
        fenced("import pytest\ndef test_it():\n    assert double(21) == 42\npytest.main()"),
        fenced("if __name__ == '__main__':\n    assert double(21) == 42"),
        "Here:\n```python\nassert double(21) == 42\nassert double(",
        fenced(
            "import unittest\nclass T(unittest.TestCase):\n    def test_it(self):\n"
            "        self.assertEqual(double(21), 42)\nunittest.main()"
        ),
    ],
)
def test_tests_of_each_style_judge_the_answer(tests):
    script = script_in(tests, "def double(n): ...", "double")
    exec(script, {"double": lambda n: 2 * n})
    with pytest.raises(AssertionError):
        exec(script, {"double": lambda n: n})


def test_a_program_is_tested_on_standard_input_with_its_tasks_imports(redraft):
    cases = {"inputs": ["9\n"], "outputs": ["3\n"]}
    write_lines("roots.jsonl", [{"task_id": "root", "prompt": "A root.", "input_output": cases}])
    tests = fenced('assert run("16\\n") == "4\\n"')
    answers = fenced("print(int(input()) // 3)"), fenced("print(int(sqrt(int(input()))))")
    result, requests = self_tested(redraft, model(tests, *answers), task="roots.jsonl")
    assert result.scores == [1, 1, 1] and len(requests) == 3
    assert "Actual: '5" in text_of(requests[-1])


def test_joined_with_execution_it_goes_on_until_both_are_content(redraft):
    script = model(BAD_TESTS, FITS_BAD_TESTS, right(0), right(0))
    with ScriptedServer(script) as server:
        redraft.run(server, "--limit", 1, "--feedback", "self-test+execution")
    _, first, second = (line["feedback"] for line in read_lines("out/attempts.jsonl"))
    assert "Expected: 8" in first and "own tests" not in first
    assert "Expected: 43" in second and "Expected: 8" not in second


@pytest.mark.parametrize(
    ("options", "cause"), [(("--mode", "base"), "chat models"), (("--cells", 1), "its session")]
)
def test_a_run_that_it_cannot_serve_is_refused(redraft, options, cause):
    result, requests = self_tested(redraft, model(GOOD_TESTS), *options)
    assert cause in result.complaint(2) and requests == []


def test_an_answer_that_needs_its_project_is_refused(redraft):
    Path("m.py").write_text("def f():\n    return 1\n")
    Path("test_m.py").write_text("from m import f\n\ndef test_f():\n    assert f() == 1\n")
    row = {"task_id": "f", "prompt": "Give 1.", "replace": "m.py::f", "pytest": "test_m.py"}
    write_lines("project.jsonl", [row])
    result, requests = self_tested(redraft, model(GOOD_TESTS), task="project.jsonl")
    assert "on its own" in result.complaint(2) and requests == []


@pytest.mark.parametrize(
    ("answers", "outcome", "failures"),
    [
        ((right(0), right(0), right(0)), "passed", 0),
        ((right(0), FITS_BAD_TESTS), "spoiled", 0),
        ((wrong(0), right(0), right(0)), "fixed-1", 1),
    ],
)
def test_going_on_after_a_pass_is_no_failure_and_no_repair(redraft, answers, outcome, failures):
    self_tested(redraft, model(BAD_TESTS, *answers))
    run = read_whole(Path("out"))
    assert [result.outcome for result in run.results.values()] == [outcome]
    assert flows_of(run, ["starter"]).total() == failures


def test_a_rank_that_counts_a_lost_pass_has_a_star(redraft):
    self_tested(redraft, model(BAD_TESTS, right(0), FITS_BAD_TESTS))
    rows = {line.split("  ")[0]: line for line in redraft("report", "out").out.splitlines()}
    assert rows["MRR of the first pass"].count("100.0*") == 2
    assert "*" not in rows["pass@1 plus"]


def test_show_has_the_modes_calls_after_the_attempt_that_they_are_about(redraft):
    self_tested(redraft, model(GOOD_TESTS, wrong(0, 1), right(0)))
    first, second = (one["calls"] for one in redraft("show", "out", 0, "--json").json["rounds"])
    [ask], [execution] = first["asks"], first["executions"]
    assert "write tests" in ask["prompt"] and ask["reply"] == GOOD_TESTS
    assert execution["result"]["failure"]["expected"] == "42" and not first["stopped"]
    assert (second["asks"], len(second["executions"]), second["stopped"]) == ([], 1, True)
    text = redraft("show", "out", 0).out
    parts = ["The mode asked", "tests: wrong_answer", "== Feedback", "tests: passed", "ended the"]
    assert sorted(parts, key=text.index) == parts
