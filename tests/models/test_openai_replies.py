"""What goes on the wire, and what is read from a completion."""

import json

import pytest

from redraft.models.tools import python_tool
from redraft.records import Message, Reply, ToolCall, Usage
from tests.models.hosted import ask, chat, in_turn, plain
from tests.server import Answer, Response

CODE = "def add(a, b):\n    return a + b"
BLOCK = f"```python\n{CODE}\n```"
STOPS = ("\nclass", "\ndef", "\n#", "\nif", "\nprint", "\nassert")


def calling(arguments, name="python", text=None, finish_reason="tool_calls"):
    call = {"id": "c1", "type": "function", "function": {"name": name, "arguments": arguments}}
    return in_turn(Answer(text, finish_reason, {"tool_calls": [call]}))


def test_a_chat_request_states_its_sampling_and_keeps_what_the_service_reports():
    usage = {
        "prompt_tokens": 10,
        "completion_tokens": 7,
        "completion_tokens_details": {"reasoning_tokens": 3},
        "prompt_tokens_details": {"cached_tokens": 8},
    }
    fields = {"usage": usage, "model": "m-1", "provider": "P", "system_fingerprint": "fp"}
    reply, sent = ask(
        in_turn(Answer(BLOCK, fields=fields)),
        chat(seed=5),
        reasoning_effort="low",
        chat_template_kwargs={"enable_thinking": False},
        extra_body={"top_k": 1},
    )
    assert sent == [
        {
            "model": "m",
            "messages": [{"role": "user", "content": "Write add."}],
            "max_tokens": 512,
            "temperature": 0,
            "top_p": 1,
            "seed": 5,
            "reasoning_effort": "low",
            "chat_template_kwargs": {"enable_thinking": False},
            "top_k": 1,
        }
    ]
    assert reply == Reply(
        text=BLOCK,
        usage=Usage(prompt_tokens=10, completion_tokens=7, reasoning_tokens=3, cached_tokens=8),
        model="m-1",
        provider="P",
        fingerprint="fp",
        finish_reason="stop",
    )


def test_stops_are_neither_sent_nor_applied_in_chat():
    text = f"Here it is.\n```python\nimport math\n{CODE}\n```"
    reply, (body,) = ask(in_turn(text), chat(stop=STOPS))
    assert "stop" not in body
    assert reply.text == text


@pytest.mark.parametrize("prompt", ["def add(a, b):\n", "def add(a, b):"])
def test_a_plain_completion_sends_four_stops_and_applies_them_all(prompt):
    answer = Answer("    return a + b\nassert add(1, 2", "length")
    reply, (body,) = ask(
        in_turn(answer), plain(prompt, stop=STOPS), token_limit_field="max_completion_tokens"
    )
    assert (body["prompt"], body["stop"], body["max_tokens"]) == (prompt, list(STOPS[:4]), 512)
    assert (reply.text, reply.finish) == ("    return a + b", "stop")


def stopping_server(text):
    return lambda body: min((text.split(stop)[0] for stop in body.get("stop", ["\0"])), key=len)


def test_a_stop_string_in_thoughts_does_not_end_the_reply():
    text = "<think>Try\ndef f(): no.</think>\n    return a + b\ndef more(): ..."
    reply, sent = ask(stopping_server(text), plain(stop=STOPS))
    assert (reply.reasoning, reply.text) == ("Try\ndef f(): no.", "    return a + b")
    assert ["stop" in body for body in sent] == [True, False]
    assert reply.adaptations == ("stop not sent: it would end the model's thoughts",)
    alone, _ = ask(stopping_server(text), plain())
    assert reply.usage.prompt_tokens == 2 * alone.usage.prompt_tokens


def test_a_prompt_that_opens_the_thoughts_is_sent_without_stops():
    script = stopping_server("Try\ndef f(): no.</think>\nanswer\ndef more(): ...")
    reply, sent = ask(script, plain("Task\n<think>\n", stop=STOPS))
    assert (reply.text, len(sent)) == ("answer", 1)


@pytest.mark.parametrize(
    "answer",
    [
        Answer(BLOCK, message={"reasoning": "Hmm."}),
        Answer(BLOCK, message={"reasoning": None, "reasoning_content": "Hmm."}),
        Answer(f"<think>Hmm.</think>\n\n{BLOCK}"),
        Answer(f"Hmm.\n</think>\n{BLOCK}"),
        Answer(f"<think>Hmm.</think>\n{BLOCK}", message={"reasoning_content": "Hmm."}),
        Answer(
            [
                {"type": "thinking", "thinking": [{"type": "text", "text": "Hmm."}]},
                {"type": "text", "text": BLOCK[:9]},
                {"type": "text", "text": BLOCK[9:]},
            ]
        ),
    ],
)
def test_thoughts_are_kept_apart(answer):
    reply, _ = ask(in_turn(answer))
    assert (reply.reasoning, reply.text) == ("Hmm.", BLOCK)


@pytest.mark.parametrize(
    ("answer", "finish", "text"),
    [
        (Answer(None, "length", {"reasoning": BLOCK * 500}), "length", ""),
        (Answer(f"<think>{BLOCK}", "length"), "length", ""),
        (Answer("def ad", "length"), "length", "def ad"),
        (Answer(None, message={"refusal": "No."}), "refused", "No."),
        (Answer(None, "content_filter"), "refused", ""),
        (Answer(""), "stop", ""),
    ],
)
def test_a_poor_answer_is_never_asked_for_again(answer, finish, text):
    reply, sent = ask(in_turn(answer, BLOCK))
    assert (reply.finish, reply.text, len(sent)) == (finish, text, 1)


@pytest.mark.parametrize(
    "usage", [None, {}, {"prompt_tokens": 3}, {"prompt_tokens": 0, "completion_tokens": 0}, "n/a"]
)
def test_missing_usage_is_unknown(usage):
    reply, _ = ask(in_turn(Answer("ok", fields={"usage": usage})))
    assert (reply.text, reply.usage) == ("ok", None)


def test_thoughts_counted_only_in_the_total_are_counted():
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 115}
    reply, _ = ask(in_turn(Answer("ok", fields={"usage": usage})))
    assert reply.usage.completion_tokens == 105


def test_keep_alives_before_the_body_are_skipped():
    completion = {"choices": [{"message": {"content": "ok"}, "finish_reason": "stop"}]}
    body = b"\n\n: keep-alive\n\n" + json.dumps(completion).encode()
    reply, sent = ask(in_turn(Response(200, body)))
    assert (reply.text, len(sent)) == ("ok", 1)


def test_half_a_surrogate_pair_can_be_sent_and_stored():
    reply, _ = ask(in_turn("a\ud83d"), chat("b\udc00"))
    assert Reply.model_validate_json(reply.model_dump_json()).text == "a\ufffd"


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("python", json.dumps({"code": CODE})),
        ("submit", json.dumps({"explanation": "long " * 50, "source_code": CODE})),
        ("code_interpreter", json.dumps({"language": "python", "input": CODE})),
        ("python", {"code": CODE}),
        ("python", CODE),
        ("python", json.dumps(CODE)),
        ("python", '{"code": "' + CODE + '"}'),
        ("python", json.dumps({"code": CODE})[:-2]),
        ("python", json.dumps({"code": BLOCK})),
    ],
)
def test_code_in_a_tool_call_is_an_answer(name, arguments):
    reply, (body,) = ask(calling(arguments, name, "Let me run it."))
    assert "tools" not in body
    assert (reply.text, reply.finish) == (f"Let me run it.\n\n{BLOCK}", "stop")
    assert reply.tool_calls == ()


def test_a_call_of_another_kind_does_not_hide_the_answer():
    reply, _ = ask(calling('{"query": "how to add"}', "web_search", BLOCK))
    assert reply.text == BLOCK


def test_code_that_holds_a_fence_gets_a_longer_one():
    reply, _ = ask(calling('FENCE = """\n```\n"""'))
    assert reply.text == '````python\nFENCE = """\n```\n"""\n````'


def test_with_tools_on_offer_every_call_comes_apart_from_the_words_and_goes_back():
    given = [json.dumps({"code": CODE}), "{broken"]
    calls = [ToolCall(id=f"c{n}", name="python", arguments=one) for n, one in enumerate(given)]
    wire = [{"id": c.id, "function": {"name": c.name, "arguments": c.arguments}} for c in calls]
    request = chat().updated(tools=(python_tool("Runs a cell.", "The cell."),))
    reply, (body,) = ask(in_turn(Answer("So:", message={"tool_calls": wire})), request)
    assert body["tools"] == list(request.tools)
    assert (reply.text, list(reply.tool_calls)) == ("So:", calls)

    results = (Message(role="tool", content=call.id, tool_call=call) for call in calls)
    history = (Message(role="assistant", content="", tool_calls=calls), *results)
    reply, (body,) = ask(in_turn("ok"), request.updated(prompt=history))
    assert reply.tool_calls == ()
    asked, *answered = body["messages"]
    assert [list(json.loads(c["function"]["arguments"])) for c in asked["tool_calls"]] == [
        ["code"]
    ] * 2
    assert answered == [{"role": "tool", "content": id, "tool_call_id": id} for id in ("c0", "c1")]
