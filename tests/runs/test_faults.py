"""A fault of the service, the sandbox or ours never counts against a model."""

import itertools
import json
from pathlib import Path

import pytest

from redraft.agent.client import StopSignal
from redraft.cli.output import raise_if_stopped
from redraft.errors import RunStopped, SampleFault
from redraft.judge import wire
from redraft.records import SampleKey
from redraft.runs import scheduler
from redraft.runs.scheduler import MAX_FAULTS_IN_A_ROW, FaultTracker
from redraft.sandbox.base import UnsupportedProgram
from redraft.suites import guests
from tests.commands import learner, number_of, read_lines, right, round_of, starter
from tests.server import FAULTS, ScriptedServer, error


def test_a_server_that_fails_a_third_of_its_requests_gives_a_clean_runs_summary(redraft):
    numbers, faults, met = itertools.count(), itertools.cycle(FAULTS), set()

    def flaky(request):
        if next(numbers) % 3:
            return learner(request)
        met.add(fault := next(faults))
        return FAULTS[fault]

    with ScriptedServer(flaky) as server:
        shaken = redraft.run(server, "--request-timeout", 2, "--json")
    with ScriptedServer(learner) as server:
        clean = redraft.run(server, "--out", "clean", "--json")
    assert met == set(FAULTS)
    assert clean.scores == [0.25, 0.5, 0.75]
    billed, unknown = shaken.json["warnings"]
    assert "billed but could not be used" in billed and "before their usage arrived" in unknown
    assert shaken.json | {"warnings": []} == clean.json


def test_a_server_that_stays_down_leaves_the_run_for_later(redraft):
    def failing(request):
        return FAULTS["overloaded"] if number_of(request) or round_of(request) else learner(request)

    with ScriptedServer(failing) as server:
        stopped = redraft.run(server, "--limit", 4, "--retry-for", 1, "--json")
    assert "same command resumes" in stopped.complaint(1)
    assert stopped.json["complete"] is False
    assert [round["statuses"] for round in stopped.rounds] == [{"passed": 1}] * 3
    assert "so far" in redraft("report", "out").out

    with ScriptedServer(learner, server.port) as server:
        resumed = redraft.run(server, "--limit", 4, "--retry-for", 1, "--json")
    assert resumed.scores == [0.25, 0.5, 0.75]
    assert len(server.requests) == 8


@pytest.mark.parametrize(
    "refusal",
    [
        error(401, "Incorrect API key provided", code="invalid_api_key"),
        error(429, "You exceeded your current quota", code="insufficient_quota"),
        error(404, "The model `m` does not exist", code="model_not_found"),
    ],
    ids=["key", "quota", "model"],
)
def test_what_no_retry_can_mend_stops_the_run_at_once(redraft, refusal):
    with ScriptedServer(lambda request: refusal) as server:
        result = redraft.run(server, "--concurrency", 1)
    assert refusal.body["error"]["message"] in result.complaint(1)
    assert len(server.requests) == 1
    assert read_lines("out/attempts.jsonl") == []


def test_a_run_whose_folder_is_moved_stops_and_loses_nothing(redraft):
    numbers = itertools.count()

    def moving(request):
        if next(numbers) == 1:
            Path("out").rename("moved")
        return learner(request)

    options = ("--limit", 4, "--concurrency", 1, "--json")
    with ScriptedServer(moving) as server:
        assert "out was moved or deleted" in redraft.run(server, *options).complaint(1)
        assert not Path("out").exists()
        assert len(read_lines("moved/replies.jsonl")) == len(server.requests) == 2
        assert redraft.run(server, *options, "--out", "moved").scores == [0.25, 0.5, 0.75]
    assert len(server.requests) == 9


def test_a_key_reaches_no_file_or_log(redraft, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-first-secret")
    headers = json.dumps({"api-key": "second-secret"})

    def echoing(request):
        if round_of(request):
            return error(401, "Incorrect key: sk-first-secret, second-secret")
        return learner(request)

    with ScriptedServer(echoing) as server:
        result = redraft.run(server, "--limit", 2, "--extra-headers", headers)
    assert server.headers[0]["authorization"] == "Bearer sk-first-secret"
    assert "Incorrect key" in result.complaint(1)
    for text in [result.out, result.err, *(path.read_text() for path in Path("out").iterdir())]:
        assert "-secret" not in text


def test_a_checker_that_dies_while_setting_up_gives_no_status(redraft, monkeypatch):
    samples = [{"task_id": "Starter/0", "solution": starter()[0].reference}]
    assert redraft.score(samples, "--json").scores == [1]  # so that expected outputs exist
    guest_source = guests.guest_source
    monkeypatch.setattr(guests, "guest_source", lambda _: "raise OSError('no room for a driver')")
    assert "no room for a driver" in redraft.score(samples, "--out", "out").complaint(1)
    monkeypatch.setattr(guests, "guest_source", guest_source)
    assert read_lines("out/attempts.jsonl") == []
    assert redraft.score(samples, "--out", "out", "--json").scores == [1]


def test_no_spelling_of_a_setting_gets_a_key_recorded(redraft):
    with ScriptedServer(learner) as server:
        hint = {"extra-headers": {"x-auth": "a-secret"}, "base-url": f"{server.url}?key=b-secret"}
        secrets = ("--hint", json.dumps(hint), "--hint-api-key-env", "sk_c_secret")
        body = ("--extra-body", '{"api-key": "d-secret"}')
        hints_to_come = ("--feedback", "human", "--rounds", 0)
        assert redraft.run(server, "--limit", 1, *hints_to_come, *secrets, *body).status == 0
    assert "secret" not in Path("out/run.json").read_text()


def test_one_rejected_problem_does_not_starve_the_others(redraft):
    def picky(request):
        return right(1) if number_of(request) else error(400, "Something is off")

    with ScriptedServer(picky) as server:
        result = redraft.run(server, "--limit", 2, "--n-samples", 40, "--concurrency", 1)
    assert "40 of the samples" in result.complaint(1)
    assert len(read_lines("out/attempts.jsonl")) == 40


def test_a_run_stops_when_every_problem_fails(redraft, monkeypatch):
    monkeypatch.setattr(scheduler, "MAX_FAULTS_IN_A_ROW", 3)
    with ScriptedServer(lambda request: error(400, "Something is off")) as server:
        assert "Something is off" in redraft.run(server, "--concurrency", 1).complaint(1)
    assert len(server.requests) < 10


@pytest.mark.parametrize("problems", [1, MAX_FAULTS_IN_A_ROW])
def test_a_fault_that_needs_another_sandbox_is_told_apart_even_from_a_service(problems):
    refusal = wire.error_received(wire.error_to_send(UnsupportedProgram.that("reads /proc")))
    faults = FaultTracker(StopSignal(), {"task"})
    faults.note(SampleKey("task", "first", 0), SampleFault("a request failed"))
    for number in range(problems):
        faults.note(SampleKey("task", str(number), 0), refusal)
    with pytest.raises(RunStopped, match=r"reads /proc.*only another sandbox can finish it$"):
        raise_if_stopped(faults.conclude())
