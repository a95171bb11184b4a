"""Models that turn out to think, and serving that is broken."""

import json
from pathlib import Path

import pytest

import redraft as api
from tests.commands import learner, number_of, read_lines, right, round_of, text_of, wrong
from tests.server import Answer, ScriptedServer, error

USAGE = {"prompt_tokens": 50, "completion_tokens": 1024}
COUNTED = {"usage": USAGE | {"completion_tokens_details": {"reasoning_tokens": 1000}}}
SIGNS = {
    "counted": Answer("def ", "length", fields=COUNTED),
    "in the total": Answer("def ", "length", fields={"usage": USAGE | {"total_tokens": 2000}}),
    "field": Answer("def ", "length", {"reasoning_content": "Hmm."}),
    "tag": Answer("<think>Hmm", "length"),
    "silence": Answer(None, "length"),
}
SERIAL = ("--concurrency", 1, "--json")


def thinker(cut=SIGNS["counted"]):
    return lambda body: cut if body["max_tokens"] < 5000 else learner(body)


def limits(server):
    return [request["max_tokens"] for request in server.requests]


@pytest.mark.parametrize("sign", SIGNS)
def test_a_reply_cut_off_in_thought_is_asked_for_again_and_so_are_all_later(redraft, sign):
    with ScriptedServer(thinker(SIGNS[sign])) as server:
        result = redraft.run(server, "--limit", 2, "--rounds", 0, *SERIAL)
        assert redraft.run(server, "--limit", 2, *SERIAL).scores == [0.5, 1, 1]
    assert limits(server) == [1024, 25_000, 25_000, 25_000]
    assert result.json["protocol"]["limit_raised_to"] == 25_000
    assert result.rounds[0]["usage"]["replies"] == 3
    assert "cannot be set now" in redraft.run(server, "--max-new-tokens", 1024).complaint(2)


def test_both_requests_count_and_reasoning_tokens_are_shown(redraft):
    with ScriptedServer(thinker()) as server:
        stopped = redraft.run(server, "--limit", 1, "--max-total-tokens", 999)
        table = redraft.run(server, "--limit", 1).out
    assert limits(server) == [1024, 25_000] and "1074 tokens" in stopped.complaint(1)
    assert "reasoning tokens 1,000" in " ".join(table.split()) and "was raised" in table


def test_a_server_with_no_parser_shows_thoughts_only_in_whole_replies(redraft):
    def script(body):
        is_cut = number_of(body) and body["max_tokens"] < 5000
        return Answer("Hmm", "length") if is_cut else "Hmm.\n</think>\n" + right(number_of(body))

    with ScriptedServer(script) as server:
        assert redraft.run(server, "--ids", 1, *SERIAL).scores == [0, 0, 0]
        assert redraft.run(server, "--limit", 3, *SERIAL).scores == [1, 1, 1]


def test_a_raised_limit_that_the_server_refuses_is_lowered(redraft):
    refusal = error(400, "Please reduce the length.", code="context_length_exceeded")
    with ScriptedServer(lambda b: refusal if b["max_tokens"] > 8000 else thinker()(b)) as server:
        assert redraft.run(server, "--limit", 1, *SERIAL).scores == [1, 1, 1]


@pytest.mark.parametrize("case", ["set", "released", "no sign"])
def test_other_limits_are_never_raised(redraft, case):
    cut = Answer("def ", "length") if case == "no sign" else SIGNS["counted"]
    with ScriptedServer(thinker(cut)) as server:
        if case == "released":
            with ScriptedServer(learner) as earlier:
                redraft.run(earlier, "--limit", 1)
            manifest = json.loads((path := Path("out/run.json")).read_text())
            del manifest["may_raise"]
            path.write_text(json.dumps(manifest))
        for limit in (2, 3):
            redraft.run(server, "--limit", limit, *["--max-new-tokens=1024"] * (case == "set"))
    assert set(limits(server)) == {1024}


def test_a_hint_model_gets_room_of_its_own_and_a_dry_run_covers_it(redraft):
    def script(body):
        if body["model"] == "m":
            return wrong(0)
        return SIGNS["silence"] if body["max_tokens"] < 5000 else "Multiply by two."

    options = ("--limit", 1, "--feedback", "human", "--hint-model", "h", *SERIAL)
    with ScriptedServer(script) as server:
        most = redraft.run(server, *options, "--dry-run").json["most_if_it_thinks"]
        redraft.run(server, *options)
    assert limits(server) == [1024, 256, 25_000, 1024, 25_000, 1024]
    assert most["completion_tokens"] >= sum(limits(server))


BROKEN = {
    "reasoning parser": lambda body: Answer(None, message={"reasoning_content": right(0)}),
    "tokenizer": lambda body: right(0).replace(" ", "\u0120").replace("\n", "\u010a"),
    "are empty": lambda body: "",
    "echo": lambda body: "user: " + text_of(body),
}


@pytest.mark.parametrize("cause", BROKEN)
def test_broken_serving_stops_the_run_and_resuming_asks_again(redraft, cause):
    with ScriptedServer(BROKEN[cause]) as server:
        result = redraft.run(server, *SERIAL)
    assert cause in result.complaint(1) and len(server.requests) <= 10
    assert not read_lines("out/replies.jsonl") + read_lines("out/attempts.jsonl")
    assert not result.json["complete"] and len(read_lines("out/orphans.jsonl")) >= 8
    with ScriptedServer(learner) as server:
        assert redraft.run(server, "--limit", 4, "--json").scores == [0.25, 0.5, 0.75]


def test_a_short_run_is_stopped_too_unless_the_user_insists(redraft):
    with ScriptedServer(BROKEN["reasoning parser"]) as server:
        assert "--no-serving-check" in redraft.run(server, "--limit", 1).complaint(1)
        result = redraft.run(server, "--limit", 1, "--no-serving-check", "--json")
    assert result.scores == [0, 0, 0] and "reasoning parser" in result.json["warnings"][-1]


def test_a_cut_off_reply_or_an_earlier_stop_does_not_hide_broken_serving(redraft):
    def script(body):
        return BROKEN["reasoning parser"](body) if number_of(body) % 4 else SIGNS["tag"]

    with ScriptedServer(script) as server:
        options = (*SERIAL, "--max-new-tokens", 99)
        assert "parser" in redraft.run(server, *options).complaint(1)
        asked = len(server.requests)
        assert "tokens" in redraft.run(server, *options, "--max-total-tokens", 500).complaint(1)
        assert len(server.requests) == asked
    with ScriptedServer(BROKEN["tokenizer"]) as server:
        redraft.run(server, *SERIAL, "--max-total-tokens", 1, "--out", "b").complaint(1)
    with ScriptedServer(lambda body: right(number_of(body))) as server:
        assert redraft.run(server, *SERIAL, "--out", "b").scores == [1, 1, 1]


def test_a_model_that_is_merely_bad_gets_its_score(redraft):
    def script(body):
        return "" if round_of(body) or number_of(body) % 5 else "I cannot."

    with ScriptedServer(script) as server:
        # Seven are empty, which is one too few to stop at in any order of asking.
        assert redraft.run(server, "--limit", 9, "--json").scores == [0, 0, 0]
    with ScriptedServer(lambda body: "") as server:
        assert redraft.run(server, "--mode", "base", "--out", "b", "--json").scores == [0, 0, 0]
    with ScriptedServer(lambda body: f"{text_of(body)}\n{right(number_of(body))}") as server:
        assert redraft.run(server, "--limit", 3, "--out", "q", "--json").scores == [1, 1, 1]
    own = api.run("starter", model=lambda request: "", allow_code_execution=True, rounds=0)
    assert own.summary["complete"]
