"""A scripted OpenAI-compatible server on loopback.

    with ScriptedServer(lambda body: "def add(a, b): ...") as server:
        ...  # point the client at server.url, then look at server.requests

The script runs in a thread for each request, so it may block. It returns the reply's text, an
`Answer`, a `Response`, a `Stream`, or one of `FAULTS`. Text and answers are streamed when the
request asks for that.
"""

import json
import select
import socket
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]
DONE = b"data: [DONE]\n\n"


@dataclass(frozen=True)
class Answer:
    """A completion, in the shape of whichever endpoint was asked."""

    text: Any
    finish_reason: str | None = "stop"
    message: Json = field(default_factory=dict)  # further fields of a chat message
    fields: Json = field(default_factory=dict)  # further top-level fields; these win

    def __call__(self, exchange: "Exchange") -> None:
        asked = exchange.body
        choice: Json = {"index": 0, "finish_reason": self.finish_reason}
        if exchange.is_chat:
            choice["message"] = {"role": "assistant", "content": self.text, **self.message}
        else:
            choice["text"] = self.text
        read = _tokens(asked.get("messages") or asked.get("prompt"))
        written = _tokens(self.text)
        completion = {
            "id": "scripted",
            "object": "chat.completion" if exchange.is_chat else "text_completion",
            "created": 0,
            "model": asked.get("model"),
            "choices": [choice],
            "usage": {
                "prompt_tokens": read,
                "completion_tokens": written,
                "total_tokens": read + written,
            },
        }
        completion |= self.fields
        if asked.get("stream"):
            with_usage = asked.get("stream_options", {}).get("include_usage", False)
            Stream([*chunks_of(completion, with_usage), DONE])(exchange)
        else:
            Response(200, completion)(exchange)


@dataclass(frozen=True)
class Stream:
    """Server-sent events. Bytes are sent as they are, a number is a pause, and the rest is JSON."""

    events: Iterable[Any]
    then: "Action | None" = None  # a fault, in place of the body's proper end

    def __call__(self, exchange: "Exchange") -> None:
        exchange.begin(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
        for event in self.events:
            if isinstance(event, float):
                time.sleep(event)
                continue
            data = event if isinstance(event, bytes) else framed(event)
            exchange.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
        if self.then:
            self.then(exchange)
        else:
            exchange.wfile.write(b"0\r\n\r\n")


def framed(event: Json) -> bytes:
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n".encode()


def chunks_of(completion: Json, with_usage: bool) -> Iterator[Json]:
    """A chat or plain completion as OpenAI streams it."""
    labels = {name: value for name, value in completion.items() if name not in ("choices", "usage")}
    if labels["object"] == "chat.completion":
        labels["object"] = "chat.completion.chunk"
    for choice in completion["choices"]:
        if "message" in choice:
            steps = [{"delta": delta} for delta in (*_deltas_of(choice["message"]), {})]
        else:
            steps = [{"text": piece} for piece in (*_pieces(choice["text"]), "")]
        steps[-1]["finish_reason"] = choice["finish_reason"]
        for step in steps:
            yield labels | {"choices": [{"index": 0, "finish_reason": None} | step]}
    if with_usage:
        yield labels | {"choices": [], "usage": completion["usage"]}


def _deltas_of(message: Json) -> Iterator[Json]:
    for name, value in message.items():
        if name in ("content", "reasoning", "reasoning_content", "refusal"):
            yield from ({name: piece} for piece in _pieces(value))
        elif name == "tool_calls":
            for index, call in enumerate(value):
                opening = call | {"index": index, "function": call["function"] | {"arguments": ""}}
                yield {name: [opening]}
                for piece in _pieces(call["function"].get("arguments")):
                    yield {name: [{"index": index, "function": {"arguments": piece}}]}
        else:
            yield {name: value}


def _pieces(text: Any) -> list[Any]:
    if not text or not isinstance(text, str):
        return [text]
    size = max(4, len(text) // 16)
    return [text[start : start + size] for start in range(0, len(text), size)]


@dataclass(frozen=True)
class Response:
    """Any HTTP response. Bytes are sent as they are, anything else as JSON."""

    status: int
    body: Any
    headers: dict[str, str] = field(default_factory=dict)

    def __call__(self, exchange: "Exchange") -> None:
        data = self.body if isinstance(self.body, bytes) else json.dumps(self.body).encode()
        exchange.begin(self.status, {"Content-Length": str(len(data)), **self.headers})
        exchange.wfile.write(data)


def error(
    status: int, message: str, headers: dict[str, str] | None = None, **fields: Any
) -> Response:
    """An error in OpenAI's shape; `fields` are such as `code` and `param`."""
    return Response(status, {"error": {"message": message, **fields}}, headers or {})


def _tokens(value: Any) -> int:
    return len(value if isinstance(value, str) else json.dumps(value)) // 4 + 1


def _drop(exchange: "Exchange") -> None:
    exchange.close_connection = True


def _cut_short(exchange: "Exchange") -> None:
    exchange.begin(200, {"Content-Length": "500"})
    exchange.wfile.write(b'{"choices": [{"message": {"content": "def ')
    _drop(exchange)


def _stall(exchange: "Exchange") -> None:
    exchange.client_leaves(within=None)
    _drop(exchange)


def _trickle(exchange: "Exchange") -> None:
    exchange.begin(200, {"Transfer-Encoding": "chunked"})
    while not exchange.client_leaves(within=0.05):
        exchange.wfile.write(b"1\r\n\n\r\n")
    _drop(exchange)


def _rate_limit(headers: dict[str, str]) -> Response:
    return error(429, "Rate limit reached for requests", headers, code="rate_limit_exceeded")


def _rate_limit_with_date(exchange: "Exchange") -> None:
    _rate_limit({"Retry-After": formatdate(time.time() + 1, usegmt=True)})(exchange)


Action = Callable[["Exchange"], None]

# Each of these passes on a later try. `stall` and `trickle` end only when the client gives up, so
# a test that uses them sets a short request_timeout.
FAULTS: dict[str, Action] = {
    "request_timeout": error(408, "The request timed out"),
    "conflict": error(409, "The model is being loaded"),
    "rate_limit": _rate_limit({}),
    "rate_limit_seconds": _rate_limit({"Retry-After": "0.1"}),
    "rate_limit_milliseconds": _rate_limit({"retry-after-ms": "50"}),
    "rate_limit_date": _rate_limit_with_date,
    "credits_in_flight": error(402, "Credits are held by other requests", {"Retry-After": "0.1"}),
    "server_error": error(500, "The server had an error", type="server_error"),
    "bad_gateway": Response(502, b"<html>Bad Gateway</html>", {"Content-Type": "text/html"}),
    "overloaded": error(503, "The server is busy"),
    "dropped_connection": _drop,
    "cut_short": _cut_short,
    "error_in_200": Response(200, {"error": {"code": 502, "message": "The provider failed"}}),
    "error_in_choice": Response(
        200,
        {
            "choices": [
                {
                    "message": {"role": "assistant", "content": "def half_"},
                    "finish_reason": "error",
                    "error": {"code": 502, "message": "The provider hung up"},
                }
            ]
        },
    ),
    "empty_choices": Response(200, {"choices": []}),
    "unparsable": Response(200, b'{"choices": [{"mess'),
    "only_keep_alives": Response(200, b"\n\n\n"),
    "provider_abort": Answer("def half_", finish_reason="abort"),
    "provider_out_of_resources": Answer("def half_", finish_reason="insufficient_system_resource"),
    "stall": _stall,
    "trickle": _trickle,
}


class Exchange(BaseHTTPRequestHandler):
    """One connection, and the request that is now on it."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "ScriptedServer"
    body: Json

    @property
    def is_chat(self) -> bool:
        return self.path.partition("?")[0].endswith("/chat/completions")

    def handle(self) -> None:
        with suppress(ConnectionError):  # a client may hang up at any moment
            super().handle()

    def do_POST(self) -> None:
        length = int(self.headers["Content-Length"])
        data = self.rfile.read(length)
        if len(data) < length:
            raise ConnectionAbortedError
        self.body = json.loads(data)
        self.server.record(self)
        try:
            action = self.server.script(self.body)
        except Exception as failure:
            self.server.script_errors.append(failure)
            action = error(400, f"the test's script failed: {failure!r}")
        (Answer(action) if isinstance(action, str) else action)(self)

    def begin(self, status: int, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in ({"Content-Type": "application/json"} | headers).items():
            self.send_header(name, value)
        self.end_headers()

    def client_leaves(self, within: float | None) -> bool:
        poller = select.poll()
        poller.register(self.connection, select.POLLIN)
        return bool(poller.poll(None if within is None else within * 1000))

    def log_message(self, format: str, *args: Any) -> None:
        pass


class ScriptedServer(ThreadingHTTPServer):
    """`port` brings a server back at an address that an earlier one had."""

    request_queue_size = 4096

    def __init__(self, script: Callable[[Json], str | Action], port: int = 0) -> None:
        super().__init__(("127.0.0.1", port), Exchange)
        self.script = script
        self.port = self.server_address[1]
        self.url = f"http://127.0.0.1:{self.port}/v1"
        # These three run in step, in order of arrival. Header names are in lower case.
        self.requests: list[Json] = []
        self.headers: list[dict[str, str]] = []
        self.paths: list[str] = []
        self.script_errors: list[Exception] = []
        self._lock = threading.Lock()
        self._connections: set[socket.socket] = set()

    def record(self, exchange: Exchange) -> None:
        with self._lock:
            self.requests.append(exchange.body)
            self.headers.append({name.lower(): value for name, value in exchange.headers.items()})
            self.paths.append(exchange.path)

    def process_request(self, request: Any, client_address: Any) -> None:
        self._connections.add(request)
        super().process_request(request, client_address)

    def close_request(self, request: Any) -> None:
        self._connections.discard(request)
        super().close_request(request)

    def __enter__(self) -> "ScriptedServer":
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.shutdown()
        self.server_close()
        # Kept-alive connections would otherwise go on serving after the server has "gone down".
        for connection in list(self._connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        if self.script_errors:
            raise self.script_errors[0]
