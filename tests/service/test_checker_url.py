"""Checkers, rewards and runs give through a service what they give here."""

import json
import pickle
from datetime import date
from itertools import repeat
from pathlib import Path

import numpy
import pytest
from hypothesis import given
from hypothesis import strategies as st

import redraft as api
from redraft import rewards
from redraft.data.places import ArrowRow
from redraft.errors import InputError, RunStopped
from redraft.judge import wire
from tests.commands import fenced, learner, read_lines, right, write_lines, write_task, wrong
from tests.judge.test_shapes import TRUTHS
from tests.sandbox.programs import Tag, eventually
from tests.server import ScriptedServer
from tests.service.services import Proxy
from tests.taskfiles.tasks import ADD

CONSENT = {"allow_code_execution": True}
RIGHT, WRONG = (fenced(f"def add(a, b):\n    return a {sign} b") for sign in "+-")
SAME = fenced("def same(x):\n    return x")
KEYS = st.none() | st.integers() | st.text(max_size=2) | st.just("$python") | st.binary(max_size=2)
VALUES = st.recursive(
    KEYS | st.booleans() | st.floats() | st.complex_numbers(),
    lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(KEYS, inner),
    max_leaves=5,
)


@given(VALUES)
def test_a_value_arrives_as_it_was(value):
    assert repr(wire.decoded(json.loads(json.dumps(wire.encoded(value))))) == repr(value)


def test_the_same_outcomes(served, tmp_path):
    odd = [{1: (2, b"3")}, {4, 5}, 1 << 12_000]
    calls = {"prompt": "Write same.", "entry_point": "same", "seen": date(2020, 1, 1)}
    rows = [
        (ADD, RIGHT),
        (ADD, WRONG),
        (ADD, "I cannot \ud800."),
        (ADD, None),
        (ADD | {"deep": json.loads("[" * 250 + "]" * 250)}, RIGHT),
        (ADD | {"test": "assert True"}, RIGHT),
        (calls | {"cases": [{"args": [one], "returns": one} for one in odd]}, SAME),
        (calls | {"cases": numpy.array([{"args": [[1]], "returns": (1,)}])}, SAME),
        ({"prompt": "1 + 1?", "expected_answer": 2}, "It is 2."),
        (("starter", 1), right(1)),
        (("starter", "Starter/1"), wrong(1)),
        (("starter", "Starter/99"), RIGHT),
    ]
    in_a_file = (str(write_lines(tmp_path / "mine.jsonl", [ADD | {"task_id": "a"}])), "a")
    options = CONSENT | {"feedback_tests": "visible", "timeout": 5}
    with api.Checker(**options) as here, api.Checker(checker_url=served.url, **options) as there:
        for given_rows in (rows, [(in_a_file, RIGHT), (in_a_file, WRONG), *rows[6:8]]):
            expected = here.check(*zip(*given_rows, strict=True), partial=True)
            assert there.check(*zip(*given_rows, strict=True), partial=True) == expected
            assert {outcome.passed for outcome in expected} >= {True, False}


def test_both_rewards_and_every_shape(served):
    options = CONSENT | {"checker_url": served.url}
    for name, (truth, replies) in TRUTHS.items():
        scores = [rewards.compute_score("x", fenced(one), truth, **options) for one in replies]
        assert scores == [1, 0], name
    reward = pickle.loads(pickle.dumps(rewards.trl_reward(**options)))
    tests = ["assert add(1, 2) == 3"] * 200  # more than the service's queue holds
    assert reward(["Write add."] * 200, [RIGHT, WRONG] * 100, test=tests) == [1, 0] * 100


def test_trl_refuses_keys_that_datasets_may_have_added(served):
    cases = [{"args": [{"a": 1, "b": None}], "returns": {"a": 1, "b": None}}]
    row = {"prompt": "Write same.", "entry_point": "same", "cases": cases}
    for where in ({"workers": 1}, {"checker_url": served.url}):
        reward = rewards.trl_reward(**CONSENT, **where)
        columns = {"entry_point": ["same"] * 2, "cases": [cases, json.dumps(cases)]}
        assert reward([row["prompt"]] * 2, [SAME] * 2, **columns) == [None, 1]
        with api.Checker(**CONSENT, **where) as checker:
            outcomes = checker.check([row, ArrowRow(row)], [SAME] * 2)
        assert [outcome.score for outcome in outcomes] == [1, None]


def test_an_address_with_a_route_is_named_as_the_cause(served):
    with pytest.raises(RunStopped, match="no route after it"):
        rewards.trl_reward(checker_url=f"{served.url}/run_code", **CONSENT)


def test_each_client_has_its_own_memory_limit(served):
    greedy = fenced("def add(a, b):\n    __import__('mmap').mmap(-1, 1 << 30)\n    return a + b")
    for memory, passed in ((64, False), (None, True)):
        with api.Checker(checker_url=served.url, memory=memory, **CONSENT) as checker:
            assert checker.check([ADD], [greedy])[0].passed is passed


def test_a_deadline_keeps_what_was_judged_and_cancels_the_rest(served):
    tag = Tag()
    endless = fenced(f"def add(a, b):\n    {tag.statement}\n    while True: pass")
    row = ADD | {"timeout": 500}
    with api.Checker(checker_url=served.url, **CONSENT) as checker:
        checker.check([row], [RIGHT])
        late, judged = checker.check([row] * 2, [endless, RIGHT], deadline=1)
        assert "deadline" in late.fault and judged.passed
        eventually(lambda: not tag.processes())


def test_only_what_was_not_answered_is_asked_again(served, monkeypatch):
    monkeypatch.setattr("redraft.backoff._FIRST_WAIT", 0.001)
    with (
        Proxy(served, ["drop", "503", "garbage", "cut"]) as proxy,
        api.Checker(checker_url=proxy.url, **CONSENT) as checker,
    ):
        outcomes = checker.check([ADD] * 3, [RIGHT, WRONG, "None."])
    assert [outcome.status for outcome in outcomes] == ["passed", "wrong_answer", "no_code"]
    assert [len(body["replies"]) for body in proxy.bodies] == [3, 3, 3, 3, 2]
    assert proxy.bodies[0]["problems"] == [ADD, 0, 0]


def test_a_service_that_stays_down_stops_training(served):
    with Proxy(served, repeat("drop")) as proxy:
        options = CONSENT | {"checker_url": proxy.url, "checker_retry_for": 0.05}
        with api.Checker(**options) as checker:
            [outcome] = checker.check([ADD], [RIGHT])
            assert outcome.score is None and "no verdict" in outcome.fault
        with pytest.raises(RunStopped, match="no signal"):
            rewards.compute_score("x", RIGHT, ["assert add(1, 2) == 3"], **options)
        proxy.faults = iter(())
        assert rewards.compute_score("x", RIGHT, ["assert add(1, 2) == 3"], **options) == 1


@pytest.mark.parametrize(
    "options",
    [
        {"checker_url": "localhost:8080"},
        {"checker_url": "http://me:secret@localhost"},
        {"checker_url": "http://localhost:port"},
        {"workers": 2},
        {"templates": {"instruction": "{{ prompt }}"}},
        {"ray_address": "auto"},
    ],
)
def test_options_that_cannot_serve(served, options):
    with pytest.raises(InputError) as refusal:
        api.Checker(**CONSENT | {"checker_url": served.url} | options).__enter__()
    assert "secret" not in str(refusal.value)


def attempts_in(folder):
    return sorted(read_lines(f"{folder}/attempts.jsonl"), key=lambda one: json.dumps(one))


def test_a_run_survives_an_outage_and_is_the_same_as_here(redraft, served):
    with ScriptedServer(learner) as server, Proxy(served, [None, *["503"] * 99]) as proxy:
        assert redraft.run(server, "--limit", 4, "--out", "here", "--json").scores[-1] == 0.75
        paid = len(server.requests)
        options = ("--limit", 4, "--checker-url", proxy.url, "--checker-retry-for", 0.05)
        assert "resumes" in redraft.run(server, *options).complaint(1)
        proxy.faults = iter(())
        assert redraft.run(server, *options).status == 0
        assert len(server.requests) == 2 * paid
    assert attempts_in("out") == attempts_in("here")
    assert json.loads(Path("out/run.json").read_text())["sandbox"] == "bubblewrap"


def test_scoring_a_task_file(redraft, served):
    Path("mine.yaml").write_text(
        "ignore_case: true\ntasks:\n"
        "- {task_id: 010, question: Write add., entry_point: add,\n"
        "   cases: [{args: [1, 2], returns: 3}]}\n"
        "- {task_id: echo, question: Echo., cases: [{stdin: no, stdout: NO}]}\n"
        "- {task_id: idle, question: Write add., test: assert add}\n"
    )
    answers = {"010": RIGHT, "echo": "print(input())", "idle": RIGHT}
    samples = [{"task_id": name, "solution": text} for name, text in answers.items()]
    options = ("--columns", "prompt=question", "--checker-url", served.url, "--json")
    assert "mine.yaml, line 6" in redraft.score(samples, *options, task="mine.yaml").complaint(2)
    assert redraft.score(samples, *options, "--skip-invalid", task="mine.yaml").scores == [1]


def test_what_cannot_be_sent_is_refused_before_any_request(redraft, served):
    Path("data.txt").write_text("1")
    write_lines("files.jsonl", [ADD, ADD | {"task_id": "b", "files": ["data.txt"]}])
    write_lines("large.jsonl", [ADD | {"test": f"assert add(1, 2) == 3  # {'x' * 900_000}"}])
    problem = {"canonical_solution": "    return x\n", "base_input": [[1]]}
    write_task(problem)
    Path("data").rename(served.folder / "data")
    write_task(problem | {"base_input": [[2]]})
    reasons = {"files.jsonl": "line 2: a row with files", "large.jsonl": "--max-body"}
    with ScriptedServer(learner) as server:
        for task, reason in (reasons | {"humanevalplus": "not the same"}).items():
            result = redraft.run(server, "--checker-url", served.url, task=task)
            assert result.status and reason in result.err
        assert "--workers" in redraft.run(server, "--checker-url", served.url, "--workers", 2).err
        assert not server.requests
