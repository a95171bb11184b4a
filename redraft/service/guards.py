"""Refuses the requests that the service must not take, before any of them is parsed."""

import asyncio
import hmac
from base64 import b64decode
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from redraft.judge.wire import TOKEN_VARIABLE
from redraft.models.openai.endpoint import is_loopback
from redraft.service.attending import attend

BODIES_AT_ONCE = 8  # of the largest size, or as many bytes of smaller ones
BODY_SECONDS = 120


class Room:
    """A bounded amount of something, of which each request in flight holds a part."""

    def __init__(self, size: int, unit: str) -> None:
        self._size = size
        self._unit = unit
        self._taken = 0

    @contextmanager
    def taken(self, amount: int, route: str) -> Iterator[None]:
        """Raises HTTPException at once if that much is not free."""
        limit = f"{self._size:,} {self._unit}"
        if amount > self._size:
            raise HTTPException(413, f"a request may have {limit} at most")
        if self._taken + amount > self._size:
            status = 504 if route == "/run_code" else 503  # verl tries again after 504 alone
            said = f"the service is full, with its limit of {limit}; try again"
            raise HTTPException(status, said, {"Retry-After": "1"})
        self._taken += amount
        try:
            yield
        finally:
            self._taken -= amount


class Guard:
    """Stands before the application. A route finds in `request.state.held` what ends with it."""

    def __init__(self, app: ASGIApp, token: str | None, max_body_bytes: int) -> None:
        self._app = app
        self._token = token
        self._max_body_bytes = max_body_bytes
        self._bodies = Room(BODIES_AT_ONCE * max_body_bytes, "bytes of requests")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        with ExitStack() as held, suppress(ClientDisconnect):
            try:
                self._require_allowed(scope)
                body = await self._read_body(scope, receive, held)
            except HTTPException as refusal:
                said = {"detail": refusal.detail}
                await JSONResponse(said, refusal.status_code, refusal.headers)(scope, receive, send)
                return
            scope.setdefault("state", {})["held"] = held
            await attend(self._app, scope, body, receive, send)

    def _require_allowed(self, scope: Scope) -> None:
        headers = Headers(scope=scope)
        # A page can point a name of its own at this machine, but it cannot know the token.
        if not (self._token or _names_this_machine(headers.get("host", ""))):
            raise HTTPException(403, f"without {TOKEN_VARIABLE}, address the service as localhost")
        is_reading = scope["method"] in ("GET", "HEAD")
        if "origin" in headers and not is_reading:
            raise HTTPException(403, "a web page cannot use this service")
        if is_reading and scope["path"] != "/info":  # the ping and the manual are no secret
            return
        if self._token and not hmac.compare_digest(_token_in(headers), self._token.encode()):
            said = f"the token is missing or wrong; it is the service's {TOKEN_VARIABLE}"
            raise HTTPException(401, said, {"WWW-Authenticate": "Bearer"})
        media_type = headers.get("content-type", "").partition(";")[0].strip().lower()
        if not is_reading and media_type != "application/json":  # which no page's form can send
            raise HTTPException(415, "send JSON, with Content-Type: application/json")

    async def _read_body(self, scope: Scope, receive: Receive, held: ExitStack) -> bytes:
        if scope["method"] != "POST":
            return b""
        self._require_small(int(Headers(scope=scope).get("content-length", 0)))
        pieces, size = [], 0
        try:
            async with asyncio.timeout(BODY_SECONDS):
                while True:
                    message = await receive()
                    if message["type"] == "http.disconnect":
                        raise ClientDisconnect
                    pieces.append(message.get("body", b""))
                    size += len(pieces[-1])
                    self._require_small(size)
                    held.enter_context(self._bodies.taken(len(pieces[-1]), scope["path"]))
                    if not message.get("more_body"):
                        return b"".join(pieces)
        except TimeoutError:
            raise HTTPException(408, f"the body did not come within {BODY_SECONDS} s") from None

    def _require_small(self, size: int) -> None:
        if size > self._max_body_bytes:
            limit = f"{self._max_body_bytes >> 20} MiB"
            raise HTTPException(413, f"a body may have {limit} at most, as --max-body says")


def _names_this_machine(host: str) -> bool:
    try:
        name = urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return False
    return is_loopback(name)


def _token_in(headers: Headers) -> bytes:
    """A bearer token, or the password of an address such as `http://user:TOKEN@host`."""
    scheme, _, value = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return b64decode(value).partition(b":")[2]
    return value.strip().encode() if scheme.lower() == "bearer" else b""
