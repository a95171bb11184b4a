"""Listens for requests, until a signal says to finish."""

import asyncio
import gc
import signal
import socket
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from ipaddress import ip_address

import uvicorn
from starlette.types import ASGIApp

from redraft.errors import InputError, RunStopped
from redraft.judge.wire import TOKEN_VARIABLE
from redraft.service.settings import ServiceSettings

MIN_TOKEN_LENGTH = 16
MAX_THREADS = 256  # each waits for the trials of one request's new rows
GARBAGE_THRESHOLD = 700  # Python's own; other commands raise it, but a service lives for long
IDLE_SECONDS = 75  # longer than clients keep a connection, so that none is closed as it is used


def bound_socket(settings: ServiceSettings, token: str | None) -> socket.socket:
    """A socket that does not listen yet. Raises InputError if others could use it with no token."""
    place = f"{settings.host}:{settings.port}"
    try:
        [(family, *_, address), *_] = socket.getaddrinfo(
            settings.host, settings.port, type=socket.SOCK_STREAM
        )
    except (OSError, UnicodeError) as error:
        raise InputError(f"--host {settings.host!r} is no address ({error})") from error
    if not ip_address(address[0]).is_loopback and len(token or "") < MIN_TOKEN_LENGTH:
        raise InputError(
            f"whoever reaches {place} could run code here; set {TOKEN_VARIABLE} to a secret of "
            f"{MIN_TOKEN_LENGTH} characters or more, as from `openssl rand -hex 16`"
        )
    listener = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind(address)
    except OSError as error:
        listener.close()
        raise RunStopped(f"cannot listen on {place}: {error.strerror}") from error
    return listener


def url_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class Server(uvicorn.Server):
    """SIGTERM or Ctrl-C closes its socket, and it returns once all in flight is answered."""

    def __init__(self, app: ASGIApp, on_ready: Callable[[], None]) -> None:
        config = uvicorn.Config(
            app,
            log_level="warning",
            access_log=False,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            backlog=socket.SOMAXCONN,
            timeout_keep_alive=IDLE_SECONDS,
        )
        super().__init__(config)
        self._on_ready = on_ready

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(MAX_THREADS))
        await super().startup(sockets)
        self._on_ready()

    def run_until_signal(self, listener: socket.socket) -> None:
        # uvicorn raises the signal again when it has finished, and the workers are still to end.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self.handle_exit)
        gc.freeze()
        gc.set_threshold(GARBAGE_THRESHOLD)
        self.run([listener])
