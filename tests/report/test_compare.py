import csv
import io

import pytest

from tests.commands import learner, number_of, right, round_of, wrong
from tests.server import ScriptedServer, error


def scored(redraft, out, *passing, problems=20, options=()):
    """Each of `passing` is the set of problems that one sample gets right."""
    rows = [
        {"task_id": number, "solution": right(number) if number in solved else "No idea."}
        for number in range(problems)
        for solved in passing
    ]
    assert redraft.score(rows, "--out", out, *options).status == 0
    return out


def test_runs_are_paired_by_problem(redraft):
    runs = scored(redraft, "a", range(4)), scored(redraft, "b", range(1, 14))
    comparison = redraft("compare", *runs, "--json").json
    [pair] = comparison["pairs"]
    expected = {"task": "starter", "problems": 20, "only_a": 1, "only_b": 10}
    assert expected.items() <= pair.items()
    assert (pair["difference"], pair["p"]) == pytest.approx((0.45, 24 / 2048))
    assert 0 < pair["low"] < 0.45 < pair["high"] and comparison["warnings"] == []
    assert "b is ahead, beyond noise" in redraft("compare", *runs).out
    assert "b is ahead, beyond noise" in redraft("compare", *reversed(runs)).out


def test_repeating_samples_adds_no_evidence(redraft):
    runs = scored(redraft, "a", *[range(2)] * 10), scored(redraft, "b", *[range(5)] * 10)
    [pair] = redraft("compare", *runs, "--json").json["pairs"]
    assert (pair["problems"], pair["p"]) == (20, pytest.approx(0.25))
    assert "within noise" in redraft("compare", *runs).out


def test_only_common_problems_are_paired_and_other_rules_are_named(redraft):
    other = scored(redraft, "b", [0], problems=5, options=("--tests", "base", "--extract", "none"))
    comparison = redraft("compare", scored(redraft, "a", [0]), other, "--json").json
    assert comparison["pairs"][0]["problems"] == 5
    assert all(
        word in comparison["warnings"][0] for word in ("--tests", "--extract", "problem set")
    )


def test_other_limits_templates_and_protocols_are_named(redraft):
    changes = ("--max-new-tokens", 9, "--feedback-tests", "visible", "--temperature", 1)
    wordings = '{"execution": "No"}'
    with ScriptedServer(learner) as server:
        redraft.run(server, "--limit", 2)
        redraft.run(server, "--limit", 2, "--out", "b", *changes, "--templates", wordings)
    warning = redraft("compare", "out", "b", "--json").json["warnings"][0]
    assert all(word in warning for word in (*changes[::2], "template execution"))
    assert warning.count("template") == 1


def test_the_round_is_the_highest_that_both_runs_have(redraft):
    with ScriptedServer(learner) as server:
        redraft.run(server, "--limit", 4, "--rounds", 1)
    with ScriptedServer(lambda request: wrong(number_of(request))) as server:
        redraft.run(server, "--limit", 4, "--out", "never")

    def difference(*options):
        return redraft("compare", "never", "out", "--json", *options).json["pairs"][0]["difference"]

    assert (difference(), difference("--round", 0)) == (0.5, 0.25)
    assert "out has no round 2" in redraft("compare", "never", "out", "--round", 2).complaint(2)
    assert "at least two" in redraft("compare", "out").complaint(2)


def test_an_unfinished_sample_is_not_paired_as_a_failure(redraft):
    def dying(request):
        return error(401, "No key") if round_of(request) else learner(request)

    with ScriptedServer(learner) as server:
        redraft.run(server, "--limit", 4)
        redraft.run(server, "--limit", 4, "--out", "cut", "--rounds", 0)
    with ScriptedServer(dying) as server:
        redraft.run(server, "--limit", 4, "--out", "cut").complaint(1)
    comparison = redraft("compare", "out", "cut", "--json").json
    assert [(pair["problems"], pair["difference"]) for pair in comparison["pairs"]] == [(1, 0)]
    assert any("unfinished" in warning for warning in comparison["warnings"])


def test_more_runs_make_a_leaderboard_in_which_names_stay_text(redraft):
    with ScriptedServer(learner) as server:
        redraft.run(server, "--limit", 4, "--model", "=1+1|<b>[x](y)")
    runs = ["out", scored(redraft, "best", range(4), problems=4), scored(redraft, "none", [])]

    board = redraft("compare", *runs, "--format", "json").json
    assert [row["run"] for row in board["leaderboard"]] == ["best", "out", "none"]
    assert len(board["pairs"]) == 3
    assert "single turn" in (heading := redraft("compare", *runs).out.splitlines()[0])
    assert "after 2 rounds" in heading
    assert r"=1+1\|\<b\>[x]\(y)" in redraft("compare", *runs, "--format", "markdown").out
    table = redraft("compare", *runs, "--format", "csv")
    best, out, _ = csv.DictReader(io.StringIO(table.out))
    assert (out["model"], out["pass@1_round_2"]) == ("'=1+1|<b>[x](y)", "0.75")
    assert (best["pass@1_round_0"], best["pass@1_round_2"]) == ("1.0", "")
    assert "problem set" in table.err


def test_a_mismatch_is_named_whichever_run_comes_first(redraft):
    with ScriptedServer(learner) as server:
        redraft.run(server, "--limit", 1)
        redraft.run(server, "--limit", 1, "--out", "b", "--extra-body", '{"top_k": 1}')
    comparison = redraft(
        "compare", scored(redraft, "a", [0], problems=1), "out", "b", "--json"
    ).json
    assert comparison["warnings"][0].startswith("out and b differ in the protocol, --extra-body")
