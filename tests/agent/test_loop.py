import threading

import pytest

from tests.commands import (
    fenced,
    learner,
    number_of,
    read_lines,
    right,
    round_of,
    write_task,
    wrong,
)
from tests.server import Answer, ScriptedServer, error

TOO_LONG = "The maximum context length is 10 tokens. However, your messages resulted in 90 tokens."
ASK_AGAIN = "\n\nFix the code, and give it again in full."


def in_turn(*replies):
    return lambda request: replies[round_of(request)]


def test_wrong_then_differently_wrong_then_right(redraft):
    replies = [
        fenced("def double(n):\n    return n + 1"),
        fenced("def double(n):\n    half = n // 0\n    return half"),
        right(0),
    ]
    with ScriptedServer(in_turn(*replies)) as server:
        result = redraft.run(server, "--limit", 1, "--json")

    told = [
        "The code gave a wrong result.\nInput: double(4)\nExpected: 8\nActual: 5" + ASK_AGAIN,
        "The code failed with an error.\nInput: double(4)\nLine 2, in double: half = n // 0\n"
        "ZeroDivisionError: integer division or modulo by zero" + ASK_AGAIN,
    ]
    assert result.scores == [0, 0, 1]
    first, second, third = (request["messages"] for request in server.requests)
    assert "def double(n: int)" in first[0]["content"]
    assert [m["content"] for m in third[1:]] == [replies[0], told[0], replies[1], told[1]]
    assert [m["role"] for m in third] == ["user", "assistant", "user", "assistant", "user"]
    assert (third[:1], third[:3]) == (first, second)
    assert all(r["temperature"] == 0 and "stop" not in r for r in server.requests)
    assert [(a["round"], a["status"], a["feedback"]) for a in read_lines("out/attempts.jsonl")] == [
        (0, "wrong_answer", None),
        (1, "exception", told[0]),
        (2, "passed", told[1]),
    ]


def test_a_right_answer_that_would_come_fourth_is_never_asked_for(redraft):
    with ScriptedServer(in_turn(wrong(0), wrong(0), wrong(0), right(0))) as server:
        result = redraft.run(server, "--limit", 1, "--json")
    assert result.scores == [0, 0, 0]
    assert len(server.requests) == len(read_lines("out/attempts.jsonl")) == 3
    assert [round.get("resubmitted") for round in result.rounds] == [None, 1, 1]


@pytest.mark.parametrize(("rounds", "requests"), [(0, 4), (1, 7), (2, 9)])
def test_a_passed_sample_is_never_asked_again(redraft, rounds, requests):
    with ScriptedServer(learner) as server:
        result = redraft.run(server, "--limit", 4, "--rounds", rounds, "--json")
    assert result.scores == [0.25, 0.5, 0.75][: rounds + 1]
    assert len(server.requests) == requests


def test_rounds_have_no_barrier(redraft):
    last_round_reached = threading.Event()

    def script(request):
        if number_of(request) == 0:
            assert last_round_reached.wait(60)
        elif round_of(request) == 2:
            last_round_reached.set()
        return learner(request)

    with ScriptedServer(script) as server:
        assert redraft.run(server, "--ids", "0,2", "--json").scores == [0.5, 0.5, 1]


def test_256_requests_are_in_flight_at_once(redraft):
    everyone = threading.Barrier(256, timeout=60)

    def script(request):
        everyone.wait()
        return right(0)

    with ScriptedServer(script) as server:
        options = ["--n-samples", 256, "--temperature", 1, "--concurrency", 256]
        assert redraft.run(server, "--limit", 1, *options, "--json").scores == [1, 1, 1]
    assert len({request["seed"] for request in server.requests}) == 256


def test_ten_samples_four_at_a_time_are_ten(redraft):
    with ScriptedServer(learner) as server:
        options = ["--n-samples", 10, "--concurrency", 4, "--rounds", 0]
        result = redraft.run(server, "--limit", 2, *options, "--json")
    assert sorted(map(number_of, server.requests)) == [0] * 10 + [1] * 10
    assert result.rounds[0]["metrics"]["pass@10"] == 0.5


def test_the_table_shows_base_and_plus_for_each_round(redraft):
    base_only = fenced("def double(n):\n    return 2 * abs(n)")
    with ScriptedServer(in_turn(wrong(0), base_only, right(0))) as server:
        table = redraft.run(server, "--limit", 1).out
    rows = {line[:11]: line.split()[2::3] for line in table.splitlines()}
    assert rows["pass@1 base"] == ["0.0", "100.0", "100.0"]
    assert rows["pass@1 plus"] == ["0.0", "0.0", "100.0"]
    assert "greedy" in table and "execution feedback from all tests" in table
    assert redraft("report", "out").out == table


def test_each_way_in_which_a_reply_can_end_has_its_status(redraft):
    replies = [
        Answer(right(0), "length"),
        Answer("```python\ndef shout(text):\n    return (text", "length"),
        Answer(None, "length", {"reasoning_content": "Let me think. " * 500}),
        Answer(None, "content_filter"),
        error(400, TOO_LONG, code="context_length_exceeded"),
        "I would rather talk about the weather.",
    ]
    with ScriptedServer(lambda request: replies[number_of(request)]) as server:
        result = redraft.run(server, "--limit", 6, "--rounds", 1, "--max-new-tokens", 99, "--json")
    assert result.scores == [1 / 6, 1 / 6]
    statuses = {"passed": 1, "truncated": 2, "refused": 1, "context_overflow": 1, "no_code": 1}
    assert result.rounds[0]["statuses"] == statuses
    assert sorted(map(number_of, server.requests)) == [0, 1, 1, 2, 2, 3, 4, 5, 5]
    for word in ("truncated", "refused", "context_overflow"):
        assert any(word in warning for warning in result.json["warnings"])


def test_thoughts_are_stored_but_neither_graded_nor_sent_back(redraft):
    with ScriptedServer(lambda request: f"<think>{right(0)} Hmm.</think>{wrong(0)}") as server:
        assert redraft.run(server, "--limit", 1, "--json").scores == [0, 0, 0]
    assert "Hmm." not in str(server.requests)
    assert all("Hmm." in reply["reasoning"] for reply in read_lines("out/replies.jsonl"))


def test_thoughts_that_follow_an_answer_do_not_take_it_with_them(redraft):
    with ScriptedServer(lambda request: f"{right(0)}\n<think>\n{wrong(0)}\n</think>") as server:
        assert redraft.run(server, "--limit", 1, "--json").scores == [1, 1, 1]


def test_a_run_whose_temperature_was_refused_is_not_called_greedy(redraft):
    refusal = "Unsupported value: 'temperature' does not support 0 with this model."

    def script(request):
        if "temperature" in request:
            return error(400, refusal, param="temperature", code="unsupported_value")
        return right(0)

    with ScriptedServer(script) as server:
        assert redraft.run(server, "--limit", 1, "--json").json["protocol"]["greedy"] is False
    assert "greedy" not in redraft("report", "out").out.splitlines()[0]


def test_a_base_model_gets_the_raw_prompt_and_its_history_as_text(redraft):
    def script(request):
        return f"    return n * {1 + ('Expected' in request['prompt'])}\n\ndef other():\n    1 / 0"

    with ScriptedServer(script) as server:
        assert redraft.run(server, "--limit", 1, "--mode", "base", "--json").scores == [0, 1, 1]
    first, second = (request["prompt"] for request in server.requests)
    assert first.startswith("def double(") and first.endswith('"""\n')
    assert second.startswith(first + "    return n * 1\n") and second.endswith(first)
    assert "# Expected: 8\n" in second
    assert "\ndef " in server.requests[0]["stop"]


def test_history_can_be_folded_into_one_message(redraft):
    with ScriptedServer(lambda request: wrong(0)) as server:
        redraft.run(server, "--limit", 1, "--history", "single-message", "--system-prompt", "Hi")
    system, user = server.requests[2]["messages"]
    assert (system["content"], user["role"]) == ("Hi", "user")
    assert user["content"].count("@@ Response\n" + wrong(0)) == 2
    assert user["content"].count("@@ Instruction\nThe code gave a wrong result.") == 2


def test_round_0_is_also_given_under_the_sanitizer_when_that_differs(redraft):
    write_task({"canonical_solution": "    return x\n", "base_input": [[1]]})
    reply = fenced("import functools\n\n@functools.cache\ndef f(x):\n    return x")
    with ScriptedServer(lambda request: reply) as server:
        result = redraft.run(server, "--json", task="humanevalplus")
    assert result.scores[0] == 1
    assert result.rounds[0]["evalplus_sanitizer_metrics"]["pass@1"] == 0
    assert "pass@1 plus, EvalPlus's sanitizer" in redraft("report", "out").out


def test_half_a_surrogate_pair_can_be_fed_back(redraft):
    replies = [
        fenced("class Odd:\n    __repr__ = lambda self: chr(0xD800)\ndouble = lambda n: Odd()"),
        fenced("def double(n):\n    raise ValueError(chr(0xD800))"),
        right(0),
    ]
    with ScriptedServer(in_turn(*replies)) as server:
        assert redraft.run(server, "--limit", 1, "--json").scores == [0, 0, 1]
    told = [message["content"] for message in server.requests[2]["messages"][2::2]]
    assert "Actual: \\ud800" in told[0] and "ValueError: \\ud800" in told[1]
