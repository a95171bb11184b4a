"""Requests that a service turns down: adapted, ended with a reason, or the end of the run."""

import asyncio

import pytest

from redraft.errors import RunStopped, SampleFault
from redraft.records import Message, Request
from tests.models.hosted import ask, ask_all, chat, in_turn, model_at, plain, said
from tests.server import Answer, Response, ScriptedServer, error


def unsupported(field):
    message = f"Unsupported parameter: '{field}' is not supported with this model."
    return error(400, message, code="unsupported_parameter", param=field)


def refusing(**rejections):
    return lambda body: next((no for field, no in rejections.items() if field in body), "ok")


def test_a_reasoning_models_demands_are_learnt_once_and_listed_in_every_reply():
    script = refusing(
        max_tokens=unsupported("max_tokens"),
        temperature=error(400, "Only 1.", code="unsupported_value", param="temperature"),
        top_p=unsupported("top_p"),
    )

    async def run(server):
        async with model_at(server) as model:
            replies = await asyncio.gather(*(model.generate(chat()) for _ in range(8)))
            before = len(server.requests)
            return [*replies, await model.generate(chat())], len(server.requests) - before

    with ScriptedServer(script) as server:
        replies, tries_of_the_last = asyncio.run(run(server))
    assert tries_of_the_last == 1
    assert server.requests[-1].keys() == {"model", "messages", "max_completion_tokens", "seed"}
    assert {(reply.text, reply.temperature_honoured) for reply in replies} == {("ok", False)}
    assert {reply.adaptations for reply in replies} == {
        (
            "token limit sent as max_completion_tokens",
            "top_p not sent: the service refused it",
            "temperature not sent: the service refused it",
        )
    }


@pytest.mark.parametrize(
    ("field", "rejection"),
    [
        ("stop", unsupported("stop")),
        ("seed", Response(422, {"detail": [{"loc": ["body", "seed"], "msg": "not permitted"}]})),
        ("top_p", error(400, "`temperature` and `top_p` cannot both be specified")),
    ],
)
def test_only_the_refused_field_is_dropped(field, rejection):
    script = refusing(**{field: rejection})
    reply, (first, second) = ask(script, plain(stop=("k",)))
    assert first.keys() - second.keys() == {field}
    assert (reply.text, reply.temperature_honoured) == ("o", True)
    assert reply.adaptations == (f"{field} not sent: the service refused it",)


@pytest.mark.parametrize(
    "settings", [{"temperature_ignored": True}, {"model": "deepseek-reasoner"}]
)
def test_an_ignored_temperature_is_not_called_honoured(settings):
    reply, _ = ask(in_turn("ok"), **settings)
    assert not reply.temperature_honoured


def test_a_chosen_token_limit_field_is_kept():
    stop, sent = ask(in_turn(unsupported("max_tokens")), token_limit_field="max_tokens")
    assert (type(stop), len(sent)) == (RunStopped, 1)


def test_a_service_that_refuses_both_limit_fields_stops_the_run():
    fields = ("max_tokens", "max_completion_tokens")
    stop, sent = ask(refusing(**{field: unsupported(field) for field in fields}))
    assert (type(stop), len(sent)) == (RunStopped, 2)


def test_an_empty_earlier_answer_is_filled_where_the_service_insists():
    def script(body):
        return "ok" if body["messages"][1]["content"] else error(400, "content must be non-empty")

    history = (*chat().prompt, Message(role="assistant", content=""), *chat("Again.").prompt)
    reply, _ = ask(script, Request(prompt=history, max_new_tokens=9))
    assert (reply.text, len(reply.adaptations)) == ("ok", 1)


LIMIT = "This model's maximum context length is 1000 tokens"
OVERFLOWS = {
    "openai": LIMIT + ". However, you requested {total} tokens ({prompt} in the messages, "
    "{budget} in the completion).",
    "openai legacy": LIMIT + ", however you requested {total} tokens ({prompt} in your prompt; "
    "{budget} for the completion).",
    "openrouter": LIMIT + ". However, you requested about {total} tokens ({prompt} of text input, "
    "{budget} in the output).",
    "vllm": "'max_tokens' or 'max_completion_tokens' is too large: {budget}. "
    + LIMIT
    + " and your request has {prompt} input tokens.",
    "vllm, without the prompt's length": LIMIT + ". However, you requested {budget} output tokens "
    "and your prompt contains at least {bound} input tokens.",
    "sglang": "Requested token count exceeds the model's maximum context length of 1000 tokens. "
    "You requested a total of {total} tokens: {prompt} tokens from the input messages and "
    "{budget} tokens for the completion.",
}


def with_small_context(wording, prompt, most=1000):
    def script(body):
        budget = body["max_tokens"]
        if prompt + budget <= most:
            usage = {"prompt_tokens": prompt, "completion_tokens": 1}
            return Answer(f"allowed {budget}", fields={"usage": usage})
        counts = {"total": prompt + budget, "bound": 1001 - budget}
        message = OVERFLOWS[wording].format(prompt=prompt, budget=budget, **counts)
        return Response(400, {"object": "error", "message": message, "code": 400})

    return script


@pytest.mark.parametrize("wording", OVERFLOWS)
def test_a_prompt_that_fits_gets_all_the_room_that_is_left(wording):
    reply, _ = ask(with_small_context(wording, prompt=700))
    assert (reply.finish, reply.text) == ("stop", "allowed 300")
    assert reply.adaptations == ("token limit lowered to fit the context",)


def test_a_server_may_keep_one_token_back():
    reply, _ = ask(with_small_context("sglang", prompt=700, most=999))
    assert (reply.text, len(reply.adaptations)) == ("allowed 299", 1)


@pytest.mark.parametrize("wording", OVERFLOWS)
def test_a_prompt_that_fills_the_context_is_an_overflow(wording):
    reply, sent = ask(with_small_context(wording, prompt=1000))
    assert reply.finish == "context_overflow"
    assert len(sent) <= 2


@pytest.mark.parametrize(
    "message",
    [
        "max_tokens is too large: 512. This model supports at most 100 completion tokens.",
        "Invalid max_tokens value, the valid range of max_tokens is [1, 100]",
        "max_tokens=512 cannot be greater than max_model_len=max_total_tokens=100.",
    ],
)
def test_the_limit_is_lowered_to_a_models_cap(message):
    rejection = error(400, message, param="max_tokens")
    reply, sent = ask(lambda body: rejection if body["max_tokens"] > 100 else "ok")
    assert [body["max_tokens"] for body in sent] == [512, 100]
    assert reply.adaptations == ("token limit lowered to the model's most, 100",)


@pytest.mark.parametrize(
    ("rejection", "finish"),
    [
        (error(400, "Too long.", code="context_length_exceeded"), "context_overflow"),
        (error(400, "the request exceeds the available context size"), "context_overflow"),
        (
            error(400, "The prompt (length 9) is longer than the maximum model length of 8."),
            "context_overflow",
        ),
        (
            error(200, "Provider returned error", code=400, metadata={"raw": "prompt is too long"}),
            "context_overflow",
        ),
        (error(400, "Flagged.", code="invalid_prompt"), "refused"),
        (error(400, "Flagged.", code="content_policy_violation"), "refused"),
        (error(400, "Filtered.", code="content_filter", param="prompt"), "refused"),
        (error(403, "Moderated.", code=403, metadata={"flagged_input": "..."}), "refused"),
        (error(400, "Unfinished: max_tokens or model output limit was reached."), "length"),
    ],
)
def test_a_rejected_prompt_ends_only_its_own_sample(rejection, finish):
    with ScriptedServer(lambda body: rejection if said(body) == "bad" else "ok") as server:
        bad, good = ask_all(server, [chat("bad"), chat()], concurrency=1)
    assert (bad.finish, bad.text, bad.usage, good.text) == (finish, "", None, "ok")
    # One token may be asked for, to learn whether the prompt fits at all.
    assert sum(body["max_tokens"] > 1 for body in server.requests) == 2


@pytest.mark.parametrize(
    ("rejection", "explanation"),
    [
        (error(401, "Incorrect API key"), "check the key in OPENAI_API_KEY"),
        (error(403, "Key limit exceeded"), "denied access"),
        (error(429, "Check your plan", code="insufficient_quota"), "out of quota"),
        (error(402, "Insufficient Balance"), "out of quota"),
        (error(200, "Insufficient credits", code=402), "out of quota"),
        (error(404, "No such thing", code="model_not_found"), "does not serve m"),
        (Response(404, b"404 page\nnot found"), "404 page not found"),
        (error(400, "Model Not Exist"), "does not serve m"),
        (error(400, "Expected at most 2", param="temperature"), "Expected at most 2"),
        (error(422, "top_p must be above 0"), "top_p must be above 0"),
        (error(429, "Daily limit", {"Retry-After": "7200"}), "a wait of 7200 s"),
    ],
)
def test_a_hopeless_request_stops_the_run_and_nothing_more_is_sent(rejection, explanation):
    with ScriptedServer(in_turn("ok", rejection, "ok")) as server:
        reply, *stops = ask_all(server, [chat()] * 4, concurrency=1)
    assert reply.text == "ok"
    assert {type(stop) for stop in stops} == {RunStopped}
    assert len(server.requests) == 2
    (line,) = {str(stop) for stop in stops}
    assert explanation in line and server.url in line and "\n" not in line


def test_an_unexplained_rejection_fails_that_request_alone():
    with ScriptedServer(in_turn(error(400, "Something is off"), "ok")) as server:
        fault, reply = ask_all(server, [chat()] * 2, concurrency=1)
    assert (type(fault), reply.text) == (SampleFault, "ok")


def test_a_rejection_of_one_messages_content_never_stops_the_run():
    fault, _ = ask(in_turn(error(400, "String too long", param="messages[0].content")))
    assert type(fault) is SampleFault


def test_a_redirect_is_not_followed():
    with ScriptedServer(in_turn("ok")) as elsewhere:
        stop, _ = ask(in_turn(Response(307, b"", {"Location": elsewhere.url})))
    assert (type(stop), elsewhere.requests) == (RunStopped, [])
