"""Under `--feedback-tests visible`, nothing of a hidden test reaches either model."""

import json

import pytest

from tests.commands import fenced, round_of, write_task
from tests.server import ScriptedServer

# These pass the visible test in rounds 0, 1 and never. Each is wrong for a negative number.
PROBLEMS = {"a": ["abs(x)"], "b": ["0", "abs(x)"], "c": ["0", "1", "2"]}


def script(request):
    opening = request["messages"][0]["content"]
    if request["model"] == "teacher":
        return f"The request had {len(opening)} characters."
    answers = next(answers for name, answers in PROBLEMS.items() if f'"""{name}"""' in opening)
    return fenced(f"def f(x):\n    return {answers[min(round_of(request), len(answers) - 1)]}")


def run_with_hidden(redraft, hidden, *options):
    write_task(
        *(
            {
                "prompt": f'def f(x):\n    """{name}"""\n',
                "canonical_solution": "    return x\n",
                "base_input": [[5]],
                "plus_input": hidden,
            }
            for name in PROBLEMS
        )
    )
    options = (*options, "--out", f"out{hidden[0][0]}", "--json")
    with ScriptedServer(script) as server:
        result = redraft.run(server, *options, task="humanevalplus")
    return result, sorted(map(json.dumps, server.requests))


@pytest.mark.parametrize("mode", ["execution", "human", "oracle", "retry", "resample"])
def test_changing_the_hidden_tests_changes_no_request(redraft, mode):
    options = ("--feedback", mode, "--feedback-tests", "visible")
    if mode in ("human", "oracle"):
        options += ("--hint-model", "teacher")
    lenient, asked = run_with_hidden(redraft, [[777]], *options)
    strict, asked_again = run_with_hidden(redraft, [[-777]], *options)
    assert asked == asked_again and len(asked) > len(PROBLEMS)
    assert lenient.scores[0] == 1 / 3 and strict.scores == [0, 0, 0]


def test_under_all_the_hidden_tests_do_show(redraft):
    _, asked = run_with_hidden(redraft, [[777]])
    _, asked_again = run_with_hidden(redraft, [[-777]])
    assert "777" not in str(asked) and "f(-777)" in str(asked_again)


def test_the_table_marks_only_scores_whose_tests_could_all_be_shown(redraft):
    result, _ = run_with_hidden(redraft, [[-777]], "--feedback-tests", "visible")
    assert [round["fail_hidden_only"] for round in result.rounds] == [1, 2, 2]
    table = redraft("report", "out-777").out
    marks = {line[:11]: line.count("*") for line in table.splitlines()}
    assert (marks["pass@1 base"], marks["pass@1 plus"]) == (2, 0)
    assert "feedback from visible tests" in table


def test_base_tests_alone_never_run_the_hidden_ones(redraft):
    result, asked = run_with_hidden(redraft, [[-777]], "--tests", "base")
    assert result.scores == [1 / 3, 2 / 3, 2 / 3] and "777" not in str(asked)
    assert "pass@1 plus" not in redraft("report", "out-777").out
