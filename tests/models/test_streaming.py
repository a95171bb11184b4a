"""Streamed replies: when they are asked for, how they are joined, and how they break."""

import gzip
import itertools
import json
import socket

import pytest
from httpcore2._backends.anyio import AnyIOBackend
from openai.types import responses as sdk
from openai.types.chat import ChatCompletionChunk
from pydantic import TypeAdapter

from redraft.errors import RunStopped
from redraft.models.openai import transport
from redraft.models.openai.retries import Sender
from redraft.models.openai.routes import Route
from redraft.models.openai.streams import StreamReader
from tests.commands import right, wrong
from tests.models.hosted import ask, ask_all, chat, in_turn, plain
from tests.models.test_keys import KEY, STRANGER, proxy  # noqa: F401 (a fixture)
from tests.models.test_services import CALL, CODE, THOUGHT, message, response
from tests.server import DONE, FAULTS, Answer, Response, ScriptedServer, Stream, error, framed

WITH_TOOL = chat(tools=({"type": "function", "function": {"name": "python"}},))
DROP, STALL = FAULTS["dropped_connection"], FAULTS["stall"]


@pytest.fixture(autouse=True)
def no_waits(monkeypatch):
    async def go_on(self, seconds):
        pass

    monkeypatch.setattr(Sender, "_pause", go_on)


def chunk(finish_reason=None, **delta):
    choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
    labels = {"id": "c", "object": "chat.completion.chunk", "created": 0, "model": "m"}
    return labels | {"choices": [choice]}


def call(id, arguments=CODE):
    return {"id": id, "type": "function", "function": {"name": "python", "arguments": arguments}}


def event(kind, **fields):
    """An event of the Responses API, which the SDK's own types accept."""
    body = {"type": f"response.{kind}", "sequence_number": 0} | fields
    TypeAdapter(sdk.ResponseStreamEvent).validate_python(body)
    return body


def text_delta(text):
    place = {"item_id": "msg_1", "output_index": 0, "content_index": 0}
    return event("output_text.delta", delta=text, logprobs=[], **place)


def streamed(*events, request=None, **settings):
    return ask(in_turn(Stream(events)), request, stream=True, retry_for=0, **settings)[0]


def was_streamed(bodies):
    return [body.get("stream", False) for body in bodies]


@pytest.mark.parametrize(
    ("limit", "stream", "expected"),
    [(4096, None, False), (4097, None, True), (16, True, True), (25_000, False, False)],
)
def test_a_long_request_is_streamed_unless_the_user_chose(limit, stream, expected):
    _, sent = ask(in_turn("ok"), chat(max_new_tokens=limit), stream=stream)
    assert was_streamed(sent) == [expected]


def test_a_run_may_resume_with_streams(redraft):
    with ScriptedServer(in_turn(wrong(0), right(0))) as server:
        redraft.run(server, "--limit", 1, "--rounds", 0, "--no-stream")
        result = redraft.run(server, "--limit", 1, "--rounds", 1, "--stream", "--json")
    assert (result.scores, was_streamed(server.requests)) == ([0, 1], [False, True])


@pytest.mark.parametrize(
    ("answer", "asked"),
    [
        (Answer("naïve 🙂\u2028\r\n\ndata: [DONE]\n\n"), chat()),
        (Answer("def add(", "length", {"reasoning_content": "Let me think."}), chat()),
        (Answer("<think>Let me think.</think>Done."), chat()),
        (Answer(None, message={"refusal": "I cannot help."}), chat()),
        (Answer(None, "tool_calls", {"tool_calls": [call("a"), call("b")]}), WITH_TOOL),
        (Answer("ok", fields={"provider": "p", "system_fingerprint": "f"}), chat()),
        (Answer("    return a + b\ndef other"), plain(stop=("\ndef",))),
    ],
)
def test_a_streamed_reply_equals_the_unstreamed_one(answer, asked):
    whole, _ = ask(in_turn(answer), asked, stream=False)
    joined, sent = ask(in_turn(answer), asked, stream=True)
    assert joined == whole
    assert joined.usage and was_streamed(sent) == [True]


@pytest.mark.parametrize("repeats_items", [True, False])
def test_a_streamed_response_equals_the_unstreamed_one(repeats_items):
    items = [THOUGHT, message("Let me run it."), CALL]
    whole, _ = ask(in_turn(response(*items)), WITH_TOOL, api="responses")
    done = [event("output_item.done", item=item, output_index=0) for item in items]
    last = event("completed", response=response(*(items if repeats_items else [])).body)
    assert streamed(text_delta("Let"), *done, last, request=WITH_TOOL, api="responses") == whole


def test_a_streamed_response_may_reach_its_limit():
    cause = {"reason": "max_output_tokens"}
    body = response(THOUGHT, status="incomplete", incomplete_details=cause).body
    assert streamed(event("incomplete", response=body), api="responses").finish == "length"


def test_events_may_be_cut_anywhere_and_framed_in_any_allowed_way():
    chunks = [chunk(content="é\ud83d"), chunk(content="\ude42"), chunk("stop")]
    for one in chunks:
        ChatCompletionChunk.model_validate(one)
    first, second, last = (json.dumps(one).replace("\\u00e9", "é") for one in chunks)
    second = second.replace(", ", ",\ndata: ")
    text = f"\ufeffdata:{first}\r\n\r\n: a comment\n\nid: 1\ndata: {second}\n\ndata: {last}"
    reader = StreamReader(Route.CHAT)
    for byte in text.encode():
        reader.feed(bytes([byte]))
    assert json.loads(reader.body())["choices"][0]["message"] == {"content": "é🙂"}


def test_calls_whose_pieces_alternate_are_kept_apart():
    openings = [call("a", "[1") | {"index": 0}, call("b", "[2") | {"index": 1}]
    endings = [{"index": index, "function": {"arguments": "]"}} for index in (0, 1)]
    chunks = [chunk(tool_calls=[piece]) for piece in openings + endings]
    reply = streamed(*chunks, chunk("tool_calls"), DONE, request=WITH_TOOL)
    assert [(one.id, one.arguments) for one in reply.tool_calls] == [("a", "[1]"), ("b", "[2]")]


@pytest.mark.parametrize("index", [{}, {"index": 0}])
def test_geminis_calls_are_told_apart_and_keep_their_signature(index):
    signature = {"google": {"thought_signature": "c2ln"}}
    calls = [call("a") | index | {"extra_content": signature}, call("b") | index]
    chunks = [chunk(tool_calls=[one]) for one in calls]
    reply = streamed(*chunks, chunk("stop"), DONE, request=WITH_TOOL)
    assert [one.arguments for one in reply.tool_calls] == [CODE, CODE]
    assert json.loads(reply.opaque) == {"calls": [signature, None]}


def test_openrouters_thoughts_are_joined_with_their_signature():
    kind = {"type": "reasoning.text", "index": 0}
    sealed = {"type": "reasoning.encrypted", "data": "x", "index": 0}
    pieces = [kind | {"text": "Let "}, kind | {"text": "me."}, kind | {"signature": "s"}, sealed]
    chunks = [chunk(reasoning_details=[piece]) for piece in pieces]
    reply = streamed(*chunks, chunk("stop", content="ok"), DONE, request=WITH_TOOL)
    thought = kind | {"text": "Let me.", "signature": "s"}
    assert json.loads(reply.opaque) == {"reasoning_details": [thought, sealed]}


def test_mistrals_thoughts_come_as_parts():
    parts = [{"type": "thinking", "thinking": [{"type": "text", "text": t}]} for t in ("H", "m")]
    chunks = [chunk(content=[part]) for part in parts]
    reply = streamed(*chunks, chunk(content="o"), chunk("stop", content="k"), DONE)
    assert (reply.reasoning, reply.text) == ("Hm", "ok")


def test_a_proxys_closing_stop_does_not_hide_the_limit():
    assert streamed(chunk("length", content="def"), chunk("stop"), DONE).finish == "length"


def test_a_key_that_comes_in_pieces_is_hidden(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert ask(in_turn(KEY), stream=True)[0].text == "[hidden]"


def test_a_server_may_answer_a_stream_with_a_whole_body():
    body = {"choices": [{"message": {"content": "ok"}, "finish_reason": "stop"}]}
    assert ask(in_turn(Response(200, body)), stream=True)[0].text == "ok"


def test_a_stream_may_be_compressed():
    events = gzip.compress(framed(chunk("stop", content="ok")) + DONE)
    compressed = Response(200, events, {"Content-Encoding": "gzip"})
    assert ask(in_turn(compressed), stream=True, retry_for=0)[0].text == "ok"


HALF = chunk(content="def half")
BROKEN = {
    "dropped": Stream([HALF], then=DROP),
    "ended early": Stream([HALF]),
    "ended in an event": Stream([HALF, framed(chunk("stop"))[:-9]]),
    "empty": Stream([]),
    "only its end": Stream([DONE]),
    "error": Stream([HALF, {"error": {"code": 502, "message": "The provider hung up"}}, DONE]),
    "aborted": Stream([HALF, chunk("abort"), DONE]),
    "an event is lost": Stream([HALF, b'data: {"choi\n\n', chunk("stop"), DONE]),
    "not UTF-8": Stream([framed(HALF).replace(b"half", b"\xff"), chunk("stop"), DONE]),
    "a number for text": Stream([HALF, chunk("stop", content=7), DONE]),
    "too deep": Stream([b"data: " + b"[" * 100_000 + b"\n\n"]),
}


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_stream_is_tried_again(name):
    reply, sent = ask(in_turn(BROKEN[name], "whole"), stream=True)
    assert (reply.text, len(sent)) == ("whole", 2)


@pytest.mark.parametrize(
    "ending",
    [
        [],
        [DONE],
        [{"type": "error", "code": "server_error", "message": "Failed", "param": None}],
        [{"type": "response.failed", "response": response(message("half"), status="failed").body}],
    ],
)
def test_a_broken_response_is_tried_again(ending):
    item = event("output_item.done", item=message("half"), output_index=0)
    script = in_turn(Stream([item, *ending]), response(message("whole")))
    assert ask(script, api="responses", stream=True)[0].text == "whole"


def test_an_error_in_a_stream_means_what_it_would_outside():
    details = {"code": "context_length_exceeded", "message": "Your input exceeds the context."}
    reply = streamed({"type": "error", "error": details}, api="responses")
    assert reply.finish == "context_overflow"


@pytest.mark.parametrize("fault", [DROP, STALL])
def test_a_whole_stream_is_kept_however_its_connection_ends(fault, monkeypatch):
    monkeypatch.setattr(transport, "_SECONDS_TO_CLOSE", 0.05)
    reply, sent = ask(in_turn(Stream([HALF, chunk("stop"), DONE], then=fault)), stream=True)
    assert (reply.text, len(sent)) == ("def half", 1)


@pytest.mark.parametrize("filler", [b": PROCESSING\n\n", chunk(role="assistant", content="")])
def test_a_stream_that_only_keeps_itself_alive_has_stalled(filler):
    stalled = Stream(itertools.chain([HALF], itertools.cycle([filler, 0.02])))
    assert ask(in_turn(stalled, "whole"), stream=True, request_timeout=0.3)[0].text == "whole"


def test_a_reply_that_keeps_growing_may_outlast_the_timeout():
    thoughts = [chunk(reasoning="."), 0.05] * 30
    reply = streamed(*thoughts, chunk("stop", content="ok"), DONE, request_timeout=1)
    assert (reply.reasoning, reply.text) == ("." * 30, "ok")


@pytest.mark.parametrize(
    ("endless", "stream"),
    [
        (Stream(itertools.repeat(chunk(content="x" * 50_000))), True),
        (Stream(itertools.repeat(b"x" * 50_000)), True),
        (Stream(itertools.repeat(b" " * 50_000)), False),
        (Response(500, b"x" * 2**21), False),
    ],
)
def test_a_body_past_the_limit_is_given_up(endless, stream, monkeypatch):
    monkeypatch.setattr(transport, "_MAX_BYTES", 2**20)
    failure, _ = ask(in_turn(endless), stream=stream, retry_for=0)
    assert "larger than 1 MiB" in str(failure)


DEMANDS = [
    error(400, "parameter.enable_thinking must be set to false for non-streaming calls"),
    error(400, "This model only support stream mode, please enable the stream parameter"),
    error(400, "Requests with max_tokens > 4096 must have stream=true"),
    Response(400, {"detail": "Stream must be set to true"}),
]
UNVERIFIED = error(
    400,
    "Your organization must be verified to stream this model.",
    param="stream",
    code="unsupported_value",
)


@pytest.mark.parametrize("failure", [*DEMANDS, DROP, error(504, "Gateway Timeout")])
def test_a_service_that_demands_a_stream_or_cuts_a_request_off_gets_one(failure):
    reply, sent = ask(lambda body: "ok" if body.get("stream") else failure)
    assert (reply.text, was_streamed(sent)) == ("ok", [False, True])


def test_what_one_request_learns_serves_the_rest():
    with ScriptedServer(lambda body: "ok" if body.get("stream") else DEMANDS[0]) as server:
        ask_all(server, [chat(), chat()], concurrency=1)
    assert was_streamed(server.requests) == [False, True, True]


def test_a_service_that_refuses_streams_gets_none():
    long = chat(max_new_tokens=25_000)
    reply, sent = ask(lambda body: UNVERIFIED if body.get("stream") else "ok", long)
    assert (reply.text, was_streamed(sent)) == ("ok", [True, False])


@pytest.mark.parametrize(("failure", "stream"), [(DEMANDS[0], False), (UNVERIFIED, True)])
def test_the_users_choice_stands_and_its_rejection_stops_the_run(failure, stream):
    stop, sent = ask(in_turn(failure), stream=stream)
    assert isinstance(stop, RunStopped) and was_streamed(sent) == [stream]


def test_stream_options_are_left_out_for_a_service_that_refuses_them():
    refusal = error(400, "Unrecognized request argument supplied: stream_options")
    reply, sent = ask(lambda body: refusal if "stream_options" in body else "ok", stream=True)
    assert (reply.text, was_streamed(sent)) == ("ok", [True, True])


def test_usage_is_still_asked_for_after_an_error_that_quotes_the_request():
    def script(body):
        return error(400, f"Unsupported: seed. Got {body}") if "seed" in body else "ok"

    assert ask(script, stream=True)[0].usage


@pytest.mark.skipif(not hasattr(socket, "TCP_KEEPIDLE"), reason="reads Linux's socket options")
@pytest.mark.parametrize("through_a_proxy", [False, True])
def test_a_waiting_connection_is_kept_alive(proxy, through_a_proxy, monkeypatch):  # noqa: F811
    connect, connections = AnyIOBackend.connect_tcp, []

    async def noting(*arguments, **keywords):
        connections.append(await connect(*arguments, **keywords))
        return connections[-1]

    def script(body):
        ours = connections[0].get_extra_info("socket")
        is_on = ours.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
        return f"{is_on} after {ours.getsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE)}"

    monkeypatch.setattr(AnyIOBackend, "connect_tcp", noting)
    proxy.script = script
    (reply,) = ask_all(proxy, [chat()], base_url=STRANGER if through_a_proxy else proxy.url)
    assert reply.text == "1 after 60"
