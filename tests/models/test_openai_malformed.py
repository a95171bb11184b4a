"""A malformed body is a fault with one line: never a traceback, and never a reply to score."""

from pathlib import Path

import pytest

from redraft.errors import RunStopped, SampleFault
from redraft.models.openai.json_fields import MAX_DEPTH
from tests.models.hosted import ask, in_turn, plain
from tests.server import Answer, Response, ScriptedServer, error

TOO_DEEP = f"nested more than {MAX_DEPTH} levels"


def nested(depth):
    return "[" * depth + "]" * depth


def with_choice(**choice):
    return Response(200, {"choices": [{"finish_reason": "stop", **choice}]})


def with_deep_field(depth):
    message = f'{{"content": "ok", "reasoning_details": {nested(depth)}}}'
    return Response(200, f'{{"choices": [{{"message": {message}}}]}}'.encode())


def fault_from(action, request=None, **settings):
    outcome, _ = ask(in_turn(action), request, retry_for=0, **settings)
    assert isinstance(outcome, RunStopped | SampleFault), repr(outcome)
    assert str(outcome).isprintable() and len(str(outcome)) < 500
    return str(outcome)


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        (Response(200, nested(100_000).encode()), TOO_DEEP),
        (with_deep_field(900), TOO_DEEP),
        (with_deep_field(MAX_DEPTH), TOO_DEEP),
        (Response(200, b"<html>\x1b[2J\nSign in</html>"), "not JSON"),
        (Response(200, b'{"created": ' + b"9" * 5000 + b"}"), "not JSON"),
        (Response(200, b"null"), "not a JSON object"),
        (Response(200, b'{"choices": [{"message": {"content": "caf\xe9"}}]}'), "not UTF-8"),
        (Response(200, {"choices": {"0": {}}}), "no completion"),
        (Response(200, {"choices": ["def f(): ..."]}), "no completion"),
        (with_choice(), "message is missing"),
        (with_choice(text="def f(): ..."), "message is missing"),
        (with_choice(delta={"content": "def f(): ..."}), "message is missing"),
        (with_choice(message="def f(): ..."), "message is missing or of the wrong type"),
        (Answer(42), "message.content is"),
        (Answer(42, "length"), "message.content is"),
        (Answer({"text": "def f(): ..."}), "message.content is"),
        (Answer(["def f(): ..."]), "message.content is"),
        (Answer([{"type": "text", "value": "def f(): ..."}]), "message.content is"),
        (Answer(None, message={"tool_calls": "python"}), "message.tool_calls is"),
        (Answer(None, message={"tool_calls": [{"id": "c"}]}), "message.tool_calls is"),
        (Answer("def half_", ["length"]), "finish_reason is"),
    ],
)
def test_a_malformed_chat_completion_is_a_fault_that_names_its_cause(action, cause):
    assert cause in fault_from(action)


@pytest.mark.parametrize("action", [Answer(["pass"]), with_choice(message={"content": "pass"})])
def test_a_malformed_plain_completion_is_a_fault(action):
    assert "text is missing or of the wrong type" in fault_from(action, plain())


@pytest.mark.parametrize(
    "output",
    [
        None,
        "text",
        ["text"],
        [{"type": "message", "content": "text"}],
        [{"type": "message", "content": [{"type": "output_text", "text": 1}]}],
        [{"type": "function_call", "call_id": ["c"], "arguments": "{}"}],
    ],
)
def test_a_malformed_response_of_the_responses_api_is_a_fault(output):
    action = Response(200, {"status": "completed", "output": output})
    assert "malformed: output" in fault_from(action, api="responses")


@pytest.mark.parametrize(
    "action",
    [
        Response(400, nested(100_000).encode()),
        Response(500, f'{{"error": {{"code": {nested(900)}}}}}'.encode()),
        Response(500, b"\xff\x00 failed", {"Content-Type": "text/plain; charset=utf-16"}),
        Response(500, b"failed", {"Content-Type": "text/plain; charset=hex"}),
        Response(200, b"not gzip", {"Content-Encoding": "gzip"}),
        error(400, f"This model supports at most {'9' * 5000} completion tokens"),
        Answer("Mind the maximum context length.", fields={"error": True}),
    ],
)
def test_a_malformed_error_is_a_fault(action):
    assert "127.0.0.1" in fault_from(action)


def test_a_malformed_reply_is_asked_for_again():
    reply, sent = ask(in_turn(Answer(42), "ok"))
    assert (reply.text, len(sent)) == ("ok", 2)


def test_a_field_that_is_nested_within_the_limit_does_no_harm():
    reply, _ = ask(in_turn(with_deep_field(MAX_DEPTH - 4)))
    assert reply.text == "ok"


@pytest.mark.parametrize(
    ("reason", "finish"), [("content_filter", "refused"), ("length", "length")]
)
def test_a_filtered_or_cut_off_choice_needs_no_message(reason, finish):
    reply, _ = ask(in_turn(with_choice(finish_reason=reason)))
    assert (reply.text, reply.finish) == ("", finish)


@pytest.mark.parametrize("count", [10**400, True, -1, 1.5, "7"])
def test_a_count_of_tokens_that_cannot_be_true_is_unknown(count):
    usage = {"prompt_tokens": 10, "completion_tokens": count}
    reply, _ = ask(in_turn(Answer("ok", fields={"usage": usage})))
    assert (reply.text, reply.usage) == ("ok", None)


def test_a_run_on_deeply_nested_replies_stops_with_one_line_and_no_verdict(redraft):
    with ScriptedServer(in_turn(with_deep_field(100_000))) as server:
        result = redraft.run(server, "--limit", 1, "--retry-for", 0)
    assert result.status == 1
    assert TOO_DEEP in result.err and "Traceback" not in result.err
    written = [file.name for file in Path("out").glob("*.jsonl") if file.read_text()]
    assert written == ["discarded.jsonl"]
