import pytest

from redraft.records import Attempt, Failure, Status
from redraft.report.special_cases import special_cases_shown_input
from tests.commands import fenced, learner, number_of, right, round_of, wrong
from tests.server import ScriptedServer


def test_each_round_says_what_changed(redraft):
    replies = [
        [wrong(0, "1 / 0"), right(0)],
        [wrong(1), wrong(1), right(1)],
        [wrong(2), wrong(2, 1), wrong(2, "1  # fixed")],
        [right(3)],
    ]
    with ScriptedServer(lambda r: replies[number_of(r)][round_of(r)]) as server:
        rounds = redraft.run(server, "--limit", 4, "--json").rounds
    assert [round["still_failing"] for round in rounds] == [3, 2, 1]
    assert [(round["fixed"], round["resubmitted"]) for round in rounds[1:]] == [(1, 1), (1, 1)]
    assert rounds[2]["repairs_by_first_failure"] == {
        "wrong_answer": {"failed": 2, "fixed": 1, "rate": 0.5},
        "exception": {"failed": 1, "fixed": 1, "rate": 1},
    }
    assert rounds[2]["gain"] == {"pass@1": 0.5, "interval": pytest.approx([0.15, 0.85], abs=0.001)}


def test_pass_at_k_is_given_for_every_k_and_round(redraft):
    firsts = iter([right(1), wrong(1), wrong(1), wrong(1)])
    with ScriptedServer(lambda r: learner(r) if round_of(r) else next(firsts)) as server:
        rounds = redraft.run(server, "--ids", 1, "--n-samples", 4, "--json").rounds
    assert [rounds[0]["metrics"].get(f"pass@{k}") for k in range(1, 6)] == [
        0.25,
        0.5,
        0.75,
        1,
        None,
    ]
    assert rounds[1]["metrics"]["pass@2"] == 1


def test_a_repair_that_singles_out_the_shown_input_is_listed(redraft):
    replies = ["return 2 * abs(n)", "return -14 if n == -7 else 2 * abs(n)"]
    with ScriptedServer(lambda r: fenced(f"def double(n):\n    {replies[round_of(r)]}")) as server:
        result = redraft.run(server, "--limit", 1, "--json")
    assert result.rounds[1]["special_cased"] == [{"task_id": "Starter/0", "sample": 0}]
    assert "the very input shown: Starter/0" in redraft("report", "out").out


@pytest.mark.parametrize(
    ("call", "repair", "singled_out"),
    [
        ("f([3, 4], 'ab')", "if items == [3, 4]: pass", True),
        ("f([3, 4], 'ab')", "if word in ('ab', 'cd'): pass", True),
        ("f(5, 6)", "known = {(5, 6): 1}", True),
        ("f([], 0)", "if items == [] or n == 0: pass", False),
        ("f(7)", "if n % 7 == 2: pass", False),
        ("f(9)", "if n == 9 or n == 2: pass", False),  # the first attempt had it too
        ("f([1, 2, <80 more>])", "if n == 2: pass", False),
    ],
)
def test_ordinary_repairs_are_not_taken_for_special_cases(call, repair, singled_out):
    usual = {"task": "t", "task_id": "t/0", "sample": 0, "round": 0, "reply": ""}
    failure = Failure(status=Status.WRONG_ANSWER, input=call)
    before = Attempt(**usual, code="n == 9", status=failure.status, failure=failure)
    after = Attempt(**usual, code=repair, status=Status.PASSED)
    assert special_cases_shown_input(before, after) is singled_out
