"""No fault of a service counts against a model, and no good model is stopped."""

import asyncio
import uuid
from collections import Counter

import pytest

from redraft.errors import SampleFault
from redraft.models import serving
from redraft.records import StoredReply
from tests.commands import (
    fenced,
    number_of,
    read_lines,
    right,
    round_of,
    starter,
    text_of,
    write_lines,
    wrong,
)
from tests.models.hosted import ask, ask_all, chat, in_turn
from tests.server import Answer, ScriptedServer, error

ONE_ROUND = ("--rounds", 0, "--json")


@pytest.mark.parametrize("reason", [None, "", "network_error", "timeout", "cancelled", "ERROR"])
def test_a_reply_that_broke_off_is_asked_for_again(reason):
    reply, _ = ask(in_turn(Answer("def half_", reason), "whole"))
    assert reply.text == "whole"


def test_no_reply_without_a_reason_is_scored_if_every_first_try_lacks_one(redraft):
    tries = Counter()

    def script(body):
        tries[number_of(body)] += 1
        return right(number_of(body)) if tries[number_of(body)] > 1 else Answer("def f(", None)

    with ScriptedServer(script) as server:
        assert redraft.run(server, *ONE_ROUND).scores == [1]


def test_a_reply_that_always_breaks_off_is_a_fault_where_others_have_reasons():
    def script(body):
        return "whole" if "sound" in text_of(body) else Answer("def half_", None)

    with ScriptedServer(script) as server:
        _, broken = ask_all(server, [chat("sound"), chat("other")], concurrency=1)
    assert isinstance(broken, SampleFault)


def test_a_server_that_never_sends_a_reason_costs_two_further_replies(redraft):
    with ScriptedServer(lambda body: Answer(right(number_of(body)), None)) as server:
        assert redraft.run(server, *ONE_ROUND).scores == [1]
    assert len(server.requests) == len(starter()) + 2


USELESS = {
    "padding": lambda body: Answer("<pad>" * (50 + number_of(body)), "length"),
    "marks": lambda body: "!" * (50 + number_of(body)),
    "proxy": lambda body: f"upstream connect error after {number_of(body)} s (id {uuid.uuid1()})",
    "page": lambda body: "<html><h1>502 Bad Gateway</h1></html>",
    "refusal": lambda body: error(400, "Blocked.", code="content_policy_violation"),
}


@pytest.mark.parametrize(
    ("kind", "mode"), [*((kind, "chat") for kind in USELESS), ("padding", "base")]
)
def test_the_same_useless_reply_to_many_problems_stops_the_run(redraft, kind, mode):
    with ScriptedServer(USELESS[kind]) as server:
        result = redraft.run(server, "--mode", mode, "--concurrency", 1)
    assert "one and the same" in result.complaint(1)
    assert len(server.requests) == 8
    assert read_lines("out/replies.jsonl") == []


OUTAGE = "upstream connect error"
SIX = ("--limit", 6, "--concurrency", 1, "--json")


@pytest.fixture
def short_streaks(monkeypatch):
    monkeypatch.setattr(serving, "MIN_STREAK_LATER", 5)


def texts():
    return [reply["text"] for reply in read_lines("out/replies.jsonl")]


def test_no_hint_from_an_outage_outlasts_it(redraft, short_streaks):
    def script(body):
        is_first = round_of(body) == 0 and body["model"] == "m"
        return wrong(number_of(body)) if is_first else OUTAGE

    with ScriptedServer(script) as server:
        result = redraft.run(server, *SIX, "--feedback", "human", "--hint-model", "h")
    assert "one and the same" in result.complaint(1)
    assert texts() and OUTAGE not in texts()


def test_no_turn_from_an_outage_stays_in_a_conversation_with_cells(redraft):
    with ScriptedServer(lambda body: OUTAGE) as server:
        result = redraft.run(server, *SIX, "--cells", 1, "--cell-style", "tags", "--sessions", 6)
    assert "one and the same" in result.complaint(1)
    assert texts() == []


@pytest.mark.parametrize("broken", [OUTAGE, ""])
def test_an_outage_is_not_taken_for_a_model_that_writes_no_tests(redraft, short_streaks, broken):
    def script(body, tests=broken):
        if "write tests" in body["messages"][-1]["content"]:
            return tests
        return right(number_of(body)) if round_of(body) else wrong(number_of(body))

    def mended(body):
        name = starter()[number_of(body)].entry_point
        return script(body, fenced(f"assert {name}() != 'wrong'"))

    options = (*SIX, "--feedback", "self-test", "--rounds", 1)
    with ScriptedServer(script) as server:
        assert "set aside" in redraft.run(server, *options).complaint(1)
        server.script = mended
        assert redraft.run(server, *options).scores == [0, 1]


@pytest.mark.parametrize(("hint", "how"), [(OUTAGE, "one and the same"), ("Error {}.", "alike")])
def test_hints_that_are_one_and_the_same_are_warned_of(redraft, hint, how):
    def script(body):
        number = number_of(body)
        return hint.replace("{}", str(number)) if body["model"] == "h" else wrong(number)

    options = ("--feedback", "human", "--hint-model", "h", "--rounds", 1)
    with ScriptedServer(script) as server:
        warnings = redraft.run(server, *SIX, *options).json["warnings"]
    assert any(f"6 of 6 hints are {how}" in warning for warning in warnings)


@pytest.mark.parametrize(("role", "round", "step"), [("ask-0a", 1, 0), ("cell-1", 0, 1)])
def test_stock_words_on_the_way_to_an_answer_stop_no_run(role, round, step):
    async def watch_all():
        watch = serving.ServingWatch(30, 30, None)
        for number in range(30):
            place = {"task": "t", "task_id": str(number), "sample": 0, "round": round}
            reply = StoredReply(text="That looks right.", role=role, step=step, **place)
            await watch.note(watch.ticket(), reply)
        return watch.ticket()

    assert asyncio.run(watch_all()) == 30


def test_terse_answers_to_questions_stop_no_run_that_cannot_judge_them(redraft):
    rows = [
        {"task_id": f"q{n}", "prompt": f"What is {n} + 0?", "expected_answer": n} for n in range(6)
    ]
    write_lines("own.jsonl", rows)

    def script(body):
        return f"The answer is {text_of(body).partition('What is ')[2][0]}."

    with ScriptedServer(script) as server:
        model = ("--model", "m", "--base-url", server.url, "--out", "out")
        assert redraft("run", "own.jsonl", *model, "--generation-only").status == 0
    assert len(texts()) == 6


def test_a_short_run_that_is_all_refused_is_stopped(redraft):
    with ScriptedServer(USELESS["refusal"]) as server:
        assert "all refused" in redraft.run(server, "--limit", 5).complaint(1)


def test_the_same_useless_reply_is_scored_with_a_warning_if_the_user_insists(redraft):
    with ScriptedServer(USELESS["page"]) as server:
        result = redraft.run(server, "--limit", 5, "--no-serving-check", *ONE_ROUND)
    assert result.scores == [0]
    assert "one and the same" in result.json["warnings"][-1]


def test_a_model_with_other_words_for_each_problem_gets_its_score(redraft):
    with ScriptedServer(lambda body: f"No idea of {starter()[number_of(body)].entry_point}") as one:
        assert redraft.run(one, *ONE_ROUND).scores == [0]


@pytest.mark.parametrize("is_always_right", [True, False])
def test_a_reply_that_passes_is_no_symptom(redraft, monkeypatch, is_always_right):
    monkeypatch.setattr("redraft.agent.client.symptom_of", lambda request, reply: "echo")

    def script(body):
        is_right = is_always_right or round_of(body) or number_of(body) == 7
        return right(number_of(body)) if is_right else text_of(body)

    with ScriptedServer(script) as server:
        assert redraft.run(server, "--limit", 10, "--rounds", 1, "--json").scores[-1] == 1


def test_a_model_that_quotes_its_prompt_and_answers_with_no_def_or_fence_is_not_stopped(redraft):
    task = "Write a function f that gives back the number {0}, whatever else may be going on."
    rows = [
        f'{{"task_id": "t{n}", "prompt": "{task.format(n)}", "entry_point": "f", '
        f'"test": "assert f() == {n}"}}\n'
        for n in range(4)
    ]
    with open("own.jsonl", "w") as file:
        file.writelines(rows)

    def script(body):
        number = text_of(body).partition("the number ")[2][0]
        return f"'''{text_of(body)}'''\nf = lambda: {number}\n"

    with ScriptedServer(script) as server:
        result = redraft.run(server, *ONE_ROUND, task="own.jsonl")
    assert [reply["symptom"] for reply in read_lines("out/replies.jsonl")] == ["echo"] * 4
    assert result.scores == [1]
    assert not any("echo" in warning for warning in result.json["warnings"])


@pytest.mark.parametrize(("read", "written"), [(100, 5000), (5000, 100)])
@pytest.mark.parametrize("budget", [20_000, 60_000])
def test_a_service_that_bills_past_the_limit_passes_a_budget_by_one_reply(
    redraft, read, written, budget
):
    usage = {"prompt_tokens": read, "completion_tokens": written}
    with ScriptedServer(lambda b: Answer(right(number_of(b)), fields={"usage": usage})) as server:
        redraft.run(server, "--max-total-tokens", budget).complaint(1)
    assert len(server.requests) == budget // 5100 + 1
