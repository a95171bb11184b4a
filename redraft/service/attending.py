"""Stays with a client while it waits: gives signs of life, and notices if it leaves."""

import asyncio

from starlette.types import ASGIApp, Message, Receive, Scope, Send

SECONDS_BETWEEN_SIGNS = 4
_EARLY_START = {
    "type": "http.response.start",
    "status": 200,
    "headers": [(b"content-type", b"application/json")],
}
_SIGN_OF_LIFE = {"type": "http.response.body", "body": b"\n", "more_body": True}


async def attend(app: ASGIApp, scope: Scope, body: bytes, receive: Receive, send: Send) -> None:
    """Runs the application on a request whose body has been read. Cancels it if the client leaves.

    A slow answer begins with line breaks, which JSON ignores. A client such as verl gives up after
    a silence, and would score its time in our queue as a failed test.
    """
    response = _Response(send)
    unread = [body]

    async def replay() -> Message:
        if not unread:
            await asyncio.Future()  # a departure comes as a cancellation
        return {"type": "http.request", "body": unread.pop()}

    async def watch() -> None:
        while True:
            try:
                async with asyncio.timeout(SECONDS_BETWEEN_SIGNS):
                    if (await receive())["type"] == "http.disconnect":
                        break
            except TimeoutError:
                await response.show_life()
        if not response.has_ended:
            staying.reschedule(0)

    try:
        async with asyncio.timeout(None) as staying:
            watcher = asyncio.create_task(watch())
            try:
                await app(scope, replay, response.send)
            finally:
                watcher.cancel()
    except TimeoutError:
        if not staying.expired():
            raise


class _Response:
    """An application's response, which may have been begun for it."""

    def __init__(self, send: Send) -> None:
        self.has_ended = False
        self._send = send
        self._has_begun = False
        self._has_length = False

    async def send(self, message: Message) -> None:
        if message["type"] != "http.response.start":
            self.has_ended = not message.get("more_body")
        elif self._has_begun:
            return
        else:
            self._has_begun = True
            self._has_length = b"content-length" in dict(message["headers"])
        await self._send(message)

    async def show_life(self) -> None:
        if not self._has_begun:
            await self.send(_EARLY_START)
        if not (self._has_length or self.has_ended):
            await self._send(_SIGN_OF_LIFE)
