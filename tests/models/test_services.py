"""What particular services demand. The Responses API is checked against the SDK's own types."""

import json

import pytest
from openai.types import responses as sdk
from pydantic import TypeAdapter

from redraft.errors import RunStopped
from redraft.models.openai.endpoint import Endpoint
from redraft.models.openai.request_builder import RequestBuilder
from redraft.models.openai.traits import traits_of
from redraft.models.settings import ModelSettings
from tests.commands import read_lines, right, round_of, wrong
from tests.models.hosted import ask, chat, in_turn
from tests.server import Answer, Response, ScriptedServer, error

ONE = ("--limit", 1, "--json")
CODE = json.dumps({"code": "def double(n):\n    return n"})
THOUGHT = {"type": "reasoning", "id": "rs_1", "encrypted_content": "sealed", "summary": []}
CALL = {"type": "function_call", "id": "fc_1", "call_id": "c", "name": "python", "arguments": CODE}


def message(text, kind="output_text"):
    part = {"refusal": text} if kind == "refusal" else {"text": text, "annotations": []}
    fields = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed"}
    return fields | {"content": [{"type": kind} | part], "phase": "final_answer"}


def response(*output, **fields):
    usage = {"input_tokens": 100, "output_tokens": 50, "total_tokens": 150}
    usage["input_tokens_details"] = {"cached_tokens": 80, "cache_write_tokens": 0}
    usage["output_tokens_details"] = {"reasoning_tokens": 30}
    body = {"id": "resp_1", "object": "response", "created_at": 0, "model": "m", "usage": usage}
    body |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": [], "error": None}
    body |= {"status": "completed", "output": list(output)} | fields
    sdk.Response.model_validate(body)
    return Response(200, body)


def incomplete(reason):
    return response(THOUGHT, status="incomplete", incomplete_details={"reason": reason})


def test_cells_and_reasoning_go_through_the_responses_api(redraft):
    replies = [response(THOUGHT, CALL), response(THOUGHT, message(wrong(0)))]
    options = ("--api", "responses", "--cells", 2, "--reasoning-effort", "low", *ONE)
    options += ("--input-price", 10, "--cached-input-price", 1, "--output-price", 20)
    with ScriptedServer(in_turn(*replies, response(message(right(0))))) as server:
        redraft.run(server, *options, "--rounds", 0)
        result = redraft.run(server, *options)
    assert result.scores == [0, 1, 1] and set(server.paths) == {"/v1/responses"}
    last = server.requests[-1]
    assert last.keys() <= sdk.ResponseCreateParams.__args__[0].__annotations__.keys()
    TypeAdapter(sdk.FunctionToolParam).validate_python(last["tools"][0])
    for item in last["input"]:
        TypeAdapter(sdk.ResponseInputItemParam).validate_python(item)
    _, *first, output, thought, answer, feedback = last["input"]
    assert [*first, thought, answer] == [THOUGHT, CALL, THOUGHT, message(wrong(0))]
    assert (output["call_id"], feedback["role"], last["store"]) == ("c", "user", False)
    usage = result.rounds[1]["usage"]
    assert usage["cost"] == pytest.approx((20 * 10 + 80 * 1 + 50 * 20) / 1e6)
    assert (usage["reasoning_tokens"], usage["cached_tokens"]) == (30, 80)


def test_thoughts_that_led_to_nothing_are_not_sent_back(redraft):
    script = in_turn(incomplete("max_output_tokens"), response(message(right(0))))
    with ScriptedServer(script) as server:
        result = redraft.run(server, "--api", "responses", "--max-new-tokens", 50, *ONE)
    assert result.rounds[0]["statuses"] == {"truncated": 1}
    assert [item["role"] for item in server.requests[1]["input"]] == ["user", "assistant", "user"]


@pytest.mark.parametrize(
    ("first", "finish"),
    [
        (incomplete("content_filter"), "refused"),
        (response(message("No.", "refusal")), "refused"),
        (response(status="failed", error={"code": "server_error", "message": "Failed"}), "stop"),
        (response(message("def half"), status="cancelled"), "stop"),
    ],
)
def test_how_a_response_ends(first, finish):
    reply, _ = ask(in_turn(first, response(message("whole"))), api="responses")
    assert (reply.finish, reply.text == "whole") == (finish, finish == "stop")


@pytest.mark.parametrize(
    "demand",
    [
        error(404, "This model is only supported in v1/responses and not in v1/chat/completions."),
        error(
            400,
            "Function tools with reasoning_effort are not supported for gpt-5.4 in "
            "/v1/chat/completions. Please use /v1/responses instead.",
            param="reasoning_effort",
        ),
        error(
            404,
            "This model is not supported in the v1/chat/completions endpoint. "
            "Use the v1/responses endpoint instead.",
            param="model",
        ),
        error(
            404,
            "This is not a chat model and thus not supported in the v1/chat/completions endpoint. "
            "Did you mean to use v1/completions?",
            param="model",
        ),
        error(
            400,
            "The chatCompletion operation does not work with the specified model, gpt-5.1-codex.",
            code="OperationNotSupported",
        ),
    ],
)
def test_the_responses_api_is_used_when_it_is_demanded(demand):
    def script(body):
        return response(message("text")) if "input" in body else demand

    reply, _ = ask(script)
    assert reply.text == "text" and "Responses API" in reply.adaptations[0]
    assert isinstance(ask(script, api="chat")[0], RunStopped)


def test_a_model_that_neither_api_serves_stops_the_run():
    stop, sent = ask(lambda body: error(404, "This is not a chat model.", param="model"))
    assert isinstance(stop, RunStopped)
    assert ["input" in body for body in sent] == [False, True]


def test_a_request_that_openrouter_finds_malformed_is_no_refusal():
    issue = {"code": "invalid_value", "path": ["reasoning", "effort"], "message": "Invalid option"}
    body = {
        "error": {"code": "invalid_prompt", "message": "Invalid Responses API request"},
        "metadata": {"raw": json.dumps([issue])},
    }
    stop, _ = ask(lambda _: Response(400, body), api="responses", reasoning_effort="hihg")
    assert isinstance(stop, RunStopped) and "effort" in str(stop)


@pytest.mark.parametrize(
    "block",
    [
        error(
            400, "We've limited access to this content for safety reasons.", code="invalid_prompt"
        ),
        error(
            400, "This content was flagged for possible cybersecurity risk.", code="cyber_policy"
        ),
        response(
            status="failed", error={"code": "misalignment_policy_violation", "message": "No."}
        ),
    ],
)
def test_openais_policy_blocks_are_refusals(block):
    reply, sent = ask(lambda body: block, api="responses")
    assert (reply.finish, len(sent)) == ("refused", 1)


@pytest.mark.parametrize(("room", "finish"), [(0, "context_overflow"), (20, "stop")])
def test_the_responses_api_is_never_asked_for_under_16_tokens(room, finish):
    def script(body):
        if body["max_output_tokens"] < 16:
            return error(400, "Expected a value >= 16.", param="max_output_tokens")
        if body["max_output_tokens"] > room:
            words = "Your input exceeds the context window of this model."
            return error(400, words, param="input", code="context_length_exceeded")
        return response(message("ok"))

    assert ask(script, chat(max_new_tokens=100), api="responses")[0].finish == finish


def test_a_probe_that_runs_out_of_tokens_shows_that_the_prompt_fits():
    overflow = error(400, "Too long.", code="context_length_exceeded")
    spent = error(400, "Could not finish the message because model output limit was reached.")
    assert ask(in_turn(overflow, spent, "ok"))[0].text == "ok"


def test_tokens_written_to_the_cache_cost_a_quarter_more(redraft):
    details = {"cached_tokens": 200, "cache_write_tokens": 400}
    usage = {"prompt_tokens": 1000, "completion_tokens": 10, "prompt_tokens_details": details}
    prices = ("--input-price", 10, "--cached-input-price", 1, "--output-price", 20)
    with ScriptedServer(in_turn(Answer(right(0), fields={"usage": usage}))) as server:
        result = redraft.run(server, *prices, *ONE)
    cost = (400 * 10 + 200 * 1 + 400 * 12.5 + 10 * 20) / 1e6
    assert result.rounds[0]["usage"]["cost"] == pytest.approx(cost)


def test_opaque_fields_are_stored_and_sent_back(redraft):
    signature = {"google": {"thought_signature": "c2ln"}}
    call = {"id": "c", "type": "function", "function": {"name": "python", "arguments": CODE}}
    sent = {"tool_calls": [call | {"extra_content": signature}], "reasoning_content": "Hmm."}
    first = Answer(None, "tool_calls", sent)
    with ScriptedServer(lambda body: right(0) if round_of(body) else first) as server:
        redraft.run(server, "--cells", 1, *ONE, "--max-total-tokens", 1)
        assert redraft.run(server, "--cells", 1, *ONE).scores[-1] == 1
    assert server.requests[1]["messages"][1] == {"role": "assistant", "content": None} | sent


def test_thoughts_are_not_sent_back_without_tools(redraft):
    with ScriptedServer(lambda body: Answer(wrong(0), message={"reasoning_content": "?"})) as s:
        result = redraft.run(s, *ONE)
    assert s.requests[-1]["messages"][1].keys() == {"role", "content"}
    assert result.rounds[0]["usage"]["reasoning_tokens"] is None  # the server did not count them
    assert not read_lines("out/replies.jsonl")[0]["opaque"]


def gemini(text):
    return Response(400, [{"error": {"code": 400, "message": text, "status": "INVALID_ARGUMENT"}}])


@pytest.mark.parametrize(
    ("failure", "words"),
    [
        (error(400, "Your credit balance is too low to access the Anthropic API."), "or credit"),
        (gemini("API key not valid. Please pass a valid API key."), "check the key"),
        (
            error(404, "No endpoints found that can handle the requested parameters.", code=404),
            "--omit-fields",
        ),
    ],
)
def test_errors_that_stop_the_run(failure, words):
    stop, requests = ask(lambda body: failure)
    assert isinstance(stop, RunStopped) and words in str(stop) and len(requests) == 1


def test_geminis_endings():
    overflow = "The input token count (81881) exceeds the maximum number of tokens allowed (65536)."
    assert ask(lambda body: gemini(overflow))[0].finish == "context_overflow"
    assert ask(lambda body: Answer(None, "content_filter: RECITATION"))[0].finish == "refused"


def test_a_temperature_that_is_refused_or_omitted_is_not_called_greedy():
    refusal = error(400, "`temperature` may only be set to 1 when thinking is enabled.")
    for omitted, count in (((), 2), (("temperature", "seed"), 1)):
        reply, sent = ask(lambda b: refusal if "temperature" in b else "x", omit_fields=omitted)
        assert (reply.temperature_honoured, len(sent)) == (False, count)
    assert sent[0].keys() == {"model", "messages", "max_tokens", "top_p"}


def test_an_effort_that_anthropic_ignores_is_said_to_be():
    settings = ModelSettings(
        model="claude", base_url="https://api.anthropic.com/v1", reasoning_effort="high"
    )
    built = RequestBuilder(settings, traits_of(settings, Endpoint(settings))).build(chat())
    assert "reasoning_effort" not in built.body and "ignores it" in built.adaptations[0]
