"""One try of one request, through the official SDK."""

import asyncio
import os
import socket
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from ssl import PROTOCOL_TLS_CLIENT, SSLContext
from typing import Any

import httpx2
import openai

from redraft.models.openai.endpoint import Endpoint
from redraft.models.openai.failures import FailureKind, ServiceFailure
from redraft.models.openai.json_fields import Json, MalformedBody, encode
from redraft.models.openai.outcomes import HttpResponse, Outcome, read_outcome
from redraft.models.openai.routes import route_of, token_limit_in
from redraft.models.openai.stream_policy import StreamPolicy
from redraft.models.openai.streams import StreamReader
from redraft.models.settings import ModelSettings

_CONNECT_TIMEOUT = 15.0
# A pool looks at each of its connections whenever a request starts or ends, so one large pool
# costs more for each request than several small ones.
_CONNECTIONS_IN_A_POOL = 16
# A body may have this size, and more for each token, since a stream wraps each in an event.
_MAX_BYTES = 32 * 2**20
_MAX_BYTES_FOR_A_TOKEN = 1024
_USUAL_CAP = 131_072  # tokens, for a request that sets no limit
# A read costs ten times as much as an event, so many streams are each read less often.
_READS_A_SECOND = 500
_MAX_SHARE_OF_A_PAUSE = 0.25  # in the time that its stream has taken so far
_MAX_PAUSE = 1.0
_MIN_WAIT_FOR_A_READ = 0.002  # a piece that comes sooner was in the buffer already
_SECONDS_TO_CLOSE = 1.0  # after a stream's last event
# Gateways forget a connection that is silent for a few minutes. macOS has a name of its own.
_KEEP_ALIVE = {"TCP_KEEPIDLE": 60, "TCP_KEEPALIVE": 60, "TCP_KEEPINTVL": 20, "TCP_KEEPCNT": 6}


class _ErrorResponse(openai.OpenAIError):
    """Carries a response past the SDK, which would read and decode a body of any size."""

    def __init__(self, response: HttpResponse) -> None:
        self.response = response


class Transport:
    def __init__(self, endpoint: Endpoint, settings: ModelSettings) -> None:
        self._endpoint = endpoint
        self._timeout = settings.request_timeout
        self._policy = StreamPolicy(settings)
        self._open_streams = 0
        # Named even where there is no key, or the SDK would look for one of its own.
        self._headers: dict[str, str | openai.Omit] = {"Authorization": openai.omit}
        if not endpoint.gets_openai_credentials():
            self._headers |= dict.fromkeys(_headers_from_the_environment(), openai.omit)
        self._headers |= {name.title(): value for name, value in endpoint.headers.items()}
        # Certificates are slow to load: the pools share them, and plain HTTP goes without.
        secure = endpoint.address.startswith("https:")
        self._tls = httpx2.create_ssl_context() if secure else SSLContext(PROTOCOL_TLS_CLIENT)
        self._clients: list[openai.AsyncOpenAI] = []
        self._free: list[openai.AsyncOpenAI] = []  # a client, once for each free connection

    async def send(self, body: Json) -> Outcome:
        """Posts a body. Failures are returned: the SDK's exceptions hold the request's key."""
        sent = self._policy.apply(body)
        while isinstance(outcome := await self._post(sent), ServiceFailure):
            self._policy.learn(outcome, sent)
            adapted = self._policy.apply(body)
            if outcome.kind is not FailureKind.REJECTED or adapted == sent:
                break
            sent = adapted
        return outcome

    async def call(self, method: Callable[..., Awaitable[Any]]) -> HttpResponse | ServiceFailure:
        """Calls one of the SDK's `with_raw_response` methods, which `method` picks on a client."""

        async def exchange(client: openai.AsyncOpenAI) -> HttpResponse:
            async with asyncio.timeout(self._timeout):
                raw = await method(client, extra_headers=self._headers)
            return HttpResponse(raw.status_code, raw.headers, raw.content)

        return await self._with_a_client(exchange, awaited="answer")

    async def close(self) -> None:
        for client in self._clients:
            await client.close()

    async def _post(self, body: Json) -> Outcome:
        awaited = "more of the reply" if "stream" in body else "reply"
        received = await self._with_a_client(lambda client: self._exchange(client, body), awaited)
        if isinstance(received, ServiceFailure):
            return replace(received, may_be_billed=received.kind is not FailureKind.UNREACHABLE)
        outcome = read_outcome(route_of(body), received, self._endpoint.redact_reply)
        if isinstance(outcome, ServiceFailure):
            return replace(outcome, may_be_billed=received.status < 300)
        return outcome

    async def _with_a_client(
        self, exchange: Callable[[openai.AsyncOpenAI], Awaitable[HttpResponse]], awaited: str
    ) -> HttpResponse | ServiceFailure:
        """The response to an exchange, or why there was none."""
        client = self._take_client()
        try:
            return await exchange(client)
        except _ErrorResponse as error:
            return error.response
        except MalformedBody as cause:
            return ServiceFailure(FailureKind.TRANSIENT, f"the response is malformed: {cause}")
        except TimeoutError:
            message = f"no {awaited} within {self._timeout:g} s"
            return ServiceFailure(FailureKind.TRANSIENT, message, is_cut_off=True)
        except (openai.APIConnectionError, httpx2.HTTPError, OSError) as error:
            is_wrapped = isinstance(error, openai.APIConnectionError)
            return _connection_failure((is_wrapped and error.__cause__) or error)
        finally:
            self._free.append(client)

    async def _exchange(self, client: openai.AsyncOpenAI, body: Json) -> HttpResponse:
        """Sends a request, and reads its response into one body."""
        content = encode(body)
        route = route_of(body)
        max_bytes = _MAX_BYTES + _MAX_BYTES_FOR_A_TOKEN * (token_limit_in(body) or _USUAL_CAP)
        # A read timeout would never fire while a service sends blank lines to keep us waiting.
        async with asyncio.timeout(self._timeout) as deadline:
            # Not the typed methods: they are slow, and services stray from their types.
            response: httpx2.Response = await client.post(  # type: ignore[call-overload]
                route.value,
                cast_to=httpx2.Response,
                content=content,
                options={"headers": self._headers},
                stream=True,  # only leaves the body for us to read
            )
            try:
                if "stream" in body:
                    deadline.reschedule(None)
                    whole = await self._read_stream(response, StreamReader(route), max_bytes)
                else:
                    whole = await _read_whole(response, max_bytes)
            finally:
                await response.aclose()
        return HttpResponse(response.status_code, response.headers, whole)

    async def _read_stream(
        self, response: httpx2.Response, reader: StreamReader, max_bytes: int
    ) -> bytes:
        """Reads a stream for as long as its reply grows, and returns the assembled body."""
        pieces = _pieces_of(response)
        self._open_streams += 1
        try:
            await self._read_events(pieces, reader, max_bytes)
        finally:
            self._open_streams -= 1
        # The reply is whole. Reading on to the end only lets the connection be used again.
        with suppress(TimeoutError, httpx2.HTTPError, OSError):
            async with asyncio.timeout(_SECONDS_TO_CLOSE):
                async for _ in pieces:
                    pass
        return reader.body()

    async def _read_events(
        self, pieces: AsyncIterator[bytes], reader: StreamReader, max_bytes: int
    ) -> None:
        """Feeds the reader until its stream ends. Raises TimeoutError at a stall."""
        size = 0
        began = last_piece = renewed = time.monotonic()
        async with asyncio.timeout(self._timeout) as deadline:
            async for piece in pieces:
                size += len(piece)
                if size > max_bytes:
                    raise _too_large(max_bytes)
                has_grown = reader.feed(piece)
                if reader.has_ended:
                    return
                now = time.monotonic()
                if has_grown and now - renewed > _MIN_WAIT_FOR_A_READ:
                    renewed = now
                    deadline.reschedule(asyncio.get_running_loop().time() + self._timeout)
                if now - last_piece > _MIN_WAIT_FOR_A_READ:
                    await asyncio.sleep(self._pause(now - began))
                    now = time.monotonic()
                last_piece = now

    def _pause(self, seconds_so_far: float) -> float:
        """The seconds for which a stream's events are left to gather."""
        share = _MAX_SHARE_OF_A_PAUSE * min(seconds_so_far, self._timeout)
        return min(self._open_streams / _READS_A_SECOND, share, _MAX_PAUSE)

    def _take_client(self) -> openai.AsyncOpenAI:
        if not self._free:
            self._clients.append(self._new_client())
            self._free = [self._clients[-1]] * _CONNECTIONS_IN_A_POOL
        return self._free.pop()

    def _new_client(self) -> openai.AsyncOpenAI:
        return openai.AsyncOpenAI(
            base_url=self._endpoint.address,
            api_key="replaced in each request",
            default_query=self._endpoint.query,
            max_retries=0,
            timeout=httpx2.Timeout(None, connect=_CONNECT_TIMEOUT),
            http_client=openai.DefaultAsyncHttpxClient(
                verify=self._tls,
                event_hooks={"request": [_watch_connection], "response": [_raise_at_error]},
                follow_redirects=False,  # extra headers would go along to the other host
                # A proxy from the environment cannot reach this machine's own servers.
                trust_env=not self._endpoint.is_loopback,
            ),
        )


def _headers_from_the_environment() -> list[str]:
    """The headers that the SDK fills from variables that are meant for OpenAI."""
    lines = os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
    custom = [line.partition(":")[0].strip().title() for line in lines if ":" in line]
    return ["Openai-Organization", "Openai-Project", *custom]


async def _watch_connection(request: httpx2.Request) -> None:
    """Has a new connection kept alive. `socket_options` would not reach one through a proxy."""
    request.extensions["trace"] = _keep_alive


async def _keep_alive(step: str, details: dict[str, Any]) -> None:
    if not step.endswith(".connect_tcp.complete"):
        return
    connection = details["return_value"].get_extra_info("socket")
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name, value in _KEEP_ALIVE.items():
        if hasattr(socket, name):
            connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)


async def _raise_at_error(response: httpx2.Response) -> None:
    if response.status_code >= 300:
        content = await _read_whole(response, _MAX_BYTES)
        raise _ErrorResponse(HttpResponse(response.status_code, response.headers, content))


async def _read_whole(response: httpx2.Response, max_bytes: int) -> bytes:
    content = bytearray()
    async for piece in response.aiter_bytes():
        content += piece
        if len(content) > max_bytes:
            raise _too_large(max_bytes)
    return bytes(content)


def _pieces_of(response: httpx2.Response) -> AsyncIterator[bytes]:
    """A body's bytes. They skip the decoders where they can, which cost a tenth of a stream."""
    if "content-encoding" in response.headers:
        return response.aiter_bytes()
    assert isinstance(response.stream, httpx2.AsyncByteStream)
    return aiter(response.stream)


def _too_large(max_bytes: int) -> MalformedBody:
    return MalformedBody(f"it is larger than {max_bytes // 2**20} MiB")


def _connection_failure(cause: BaseException) -> ServiceFailure:
    message = str(cause) or type(cause).__name__
    if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout):
        return ServiceFailure(FailureKind.UNREACHABLE, message)
    return ServiceFailure(FailureKind.TRANSIENT, message, is_cut_off=True)
