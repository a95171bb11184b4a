"""Carries requests to a service, and asks again for whatever has not been answered."""

import asyncio
import json
import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Coroutine, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from ssl import PROTOCOL_TLS_CLIENT, SSLContext
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import httpx2

from redraft.backoff import TRIES_OF_A_NEW_ADDRESS, pauses
from redraft.errors import RunStopped, SampleFault
from redraft.judge import wire
from redraft.judge.executor import CLOSED, settle
from redraft.models.openai.endpoint import is_loopback

MAX_ITEMS = 256  # in one request
MIN_REQUESTS_IN_FLIGHT = 16
GATHERING_SECONDS = 0.03  # for which items wait for others, while the service has work anyway
CONNECT_SECONDS = 15
SILENCE_SECONDS = 60  # a service speaks every few seconds, however long its queue
SECONDS_BETWEEN_WARNINGS = 30
_RETRIED = (408, 429, 500, 502, 503, 504)


@dataclass(eq=False)
class Item:
    """One problem and what is asked about it, each as JSON."""

    problem: str
    asked: str
    read: Callable[[Any], Any]  # turns the service's value into the future's
    future: Future[Any] = field(default_factory=Future)


class Form(NamedTuple):
    """What the items of one request have in common."""

    route: str
    key: str  # of the list that holds what is asked
    fields: str  # the body's others, as a JSON object


class _Transient(Exception):
    """A failure that another try may not meet."""


class Exchanges:
    """Talks to one service, from a thread of its own. A request ends once nobody waits for it."""

    def __init__(self, url: str, patience: float) -> None:
        """Raises RunStopped unless a service answers, and takes our token."""
        self.url = url
        self.outage: RunStopped | None = None  # why it was given up, until it answers again
        self._patience = patience
        self._last_answer = self._last_warning = -math.inf
        self._gathering: dict[Form, deque[Item]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._lock = threading.RLock()  # a checker may be collected, and closed, at any moment
        self._unanswered: set[Future[Any]] = set()
        self._is_closed = False
        self._client = _client_for(url)
        self._loop = asyncio.new_event_loop()
        self._closing = asyncio.Event()
        threading.Thread(target=self._run, daemon=True).start()
        try:
            self.info = asyncio.run_coroutine_threadsafe(self._greet(), self._loop).result()
        except BaseException:
            self.close()
            raise
        self._places = asyncio.Semaphore(max(MIN_REQUESTS_IN_FLIGHT, 2 * self.info.workers))

    def send(self, form: Form, items: Sequence[Item]) -> None:
        """Returns at once. The items may share requests with other callers'."""
        with self._lock:
            if self._is_closed:
                raise RunStopped(CLOSED)
            for item in items:
                self._unanswered.add(item.future)
                item.future.add_done_callback(self._unanswered.discard)
            self._loop.call_soon_threadsafe(self._take, form, items)

    def close(self) -> None:
        with self._lock:
            if self._is_closed:
                return
            self._is_closed = True
        self._loop.call_soon_threadsafe(self._closing.set)
        for future in list(self._unanswered):
            settle(future, error=RunStopped(CLOSED))

    def _run(self) -> None:
        async def until_closed() -> None:
            async with self._client:
                await self._closing.wait()
                for task in self._tasks:
                    task.cancel()
                await asyncio.gather(*self._tasks, return_exceptions=True)

        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(until_closed())

    async def _greet(self) -> wire.ServiceInfo:
        for _, pause in zip(range(TRIES_OF_A_NEW_ADDRESS), pauses(), strict=False):
            try:
                response = await self._client.get("/info")
                await self._require_success(response)
                return wire.ServiceInfo.model_validate_json(response.content)
            except (httpx2.HTTPError, OSError, _Transient) as error:
                cause = _in_words(error)
                await asyncio.sleep(pause)
            except ValueError as error:
                raise RunStopped(f"{self.url} does not answer as `redraft serve` does") from error
        raise RunStopped(f"cannot reach {self.url}; is `redraft serve` running there? ({cause})")

    def _start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = self._loop.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def _take(self, form: Form, items: Sequence[Item]) -> None:
        if form in self._gathering:
            self._gathering[form] += items
        else:
            self._gathering[form] = deque(items)
            is_busy = len(self._tasks) > self.info.workers
            self._start(self._send_gathered(form, GATHERING_SECONDS if is_busy else 0))

    async def _send_gathered(self, form: Form, seconds: float) -> None:
        await asyncio.sleep(seconds)
        while waiting := self._gathering[form]:
            await self._places.acquire()
            self._begin_request(form, self._fitting(form, waiting))
        del self._gathering[form]

    def _fitting(self, form: Form, waiting: deque[Item]) -> list[Item]:
        """Takes as many items as one request may hold. One that is too large goes alone."""
        items: list[Item] = []
        problems: set[str] = set()
        room = self.info.max_body_bytes - len(form.fields) - 64
        while waiting and len(items) < min(MAX_ITEMS, self.info.max_queue):
            item = waiting[0]
            room -= len(item.asked) + 8 + (0 if item.problem in problems else len(item.problem))
            if room < 0 and items:
                break
            problems.add(item.problem)
            items.append(waiting.popleft())
        return items

    def _begin_request(self, form: Form, items: list[Item]) -> None:
        task = self._start(self._deliver(form, items))
        task.add_done_callback(lambda _: self._places.release())
        has_cancelled = False

        def end_if_unwanted() -> None:
            if all(item.future.done() for item in items):
                task.cancel()

        def note_end(future: Future[Any]) -> None:
            nonlocal has_cancelled
            has_cancelled |= future.cancelled()
            if has_cancelled:
                with suppress(RuntimeError):  # the loop has been closed
                    self._loop.call_soon_threadsafe(end_if_unwanted)

        for item in items:
            item.future.add_done_callback(note_end)

    async def _deliver(self, form: Form, items: list[Item]) -> None:
        try:
            await self._keep_trying(form, items)
        except Exception as error:  # even for a bug of ours, no item may be left waiting
            if isinstance(error, RunStopped):
                self.outage = error
            for item in items:
                settle(item.future, error=error)

    async def _keep_trying(self, form: Form, items: list[Item]) -> None:
        failing_since = math.inf
        waits = pauses()
        while left := [item for item in items if not item.future.done()]:
            try:
                await self._exchange(form, left)
            except (httpx2.HTTPError, OSError, _Transient) as error:
                now = time.monotonic()
                if any(item.future.done() for item in left):
                    failing_since, waits = now, pauses()
                failing_since = min(failing_since, now)
                # While other requests are answered the service is only busy, or this one unlucky.
                time_left = max(failing_since, self._last_answer) + self._patience - now
                if time_left <= 0:
                    raise RunStopped(
                        f"{self.url} has given no verdict for {self._patience:g} s "
                        f"({_in_words(error)})"
                    ) from error
                self._warn_if_lasting(error, now - failing_since)
                await asyncio.sleep(min(next(waits), time_left))

    async def _exchange(self, form: Form, items: list[Item]) -> None:
        """One try. Each answer is handed over as it comes, so a broken stream loses none."""
        body = _body_of(form, items)
        if len(body) > self.info.max_body_bytes:
            limit = f"{self.info.max_body_bytes >> 20} MiB"
            raise SampleFault(f"it is larger than the {limit} that the service's --max-body allows")
        async with self._client.stream("POST", form.route, content=body) as response:
            await self._require_success(response)
            async for line in response.aiter_lines():
                if line.strip():
                    _hand_over(line, items)
                    self._last_answer, self.outage = time.monotonic(), None
        if not all(item.future.done() for item in items):
            raise _Transient("the answer ended early")

    async def _require_success(self, response: httpx2.Response) -> None:
        if response.status_code == 200:
            return
        await response.aread()
        said = response.reason_phrase
        with suppress(ValueError, LookupError, TypeError):
            said = str(response.json()["detail"])
        words = f"HTTP {response.status_code}: {said[:300]}"
        if response.status_code in _RETRIED:
            raise _Transient(words)
        if response.status_code == 404:
            words += "; give the address that `redraft serve` printed, with no route after it"
        raise RunStopped(f"{self.url} refuses the checks ({words})")

    def _warn_if_lasting(self, error: Exception, failing_for: float) -> None:
        now = time.monotonic()
        if min(failing_for, now - self._last_warning) >= SECONDS_BETWEEN_WARNINGS:
            self._last_warning = now
            logging.getLogger("redraft").warning("still trying %s (%s)", self.url, _in_words(error))


def _client_for(url: str) -> httpx2.AsyncClient:
    headers = {"Content-Type": "application/json", "Accept-Encoding": "identity"}
    if token := wire.token():
        headers["Authorization"] = f"Bearer {token}"
    return httpx2.AsyncClient(
        base_url=url,
        headers=headers,
        timeout=httpx2.Timeout(SILENCE_SECONDS, connect=CONNECT_SECONDS),
        limits=httpx2.Limits(max_connections=None),
        verify=url.startswith("https:") or SSLContext(PROTOCOL_TLS_CLIENT),  # slow to load
        trust_env=not is_loopback(urlsplit(url).hostname or ""),
    )


def _body_of(form: Form, items: Sequence[Item]) -> bytes:
    """A request's JSON. A problem that comes again is given as the index of its first place."""
    first_places: dict[str, int] = {}
    problems = []
    for place, item in enumerate(items):
        first = first_places.setdefault(item.problem, place)
        problems.append(item.problem if first == place else str(first))
    asked = ",".join(item.asked for item in items)
    return f'{{"problems":[{",".join(problems)}],"{form.key}":[{asked}],{form.fields[1:]}'.encode()


def _hand_over(line: str, items: Sequence[Item]) -> None:
    try:
        answer: Mapping[str, Any] = json.loads(line)
        item = items[answer["index"]]
        if "error" in answer:
            settle(item.future, error=wire.error_received(answer["error"]))
        else:
            settle(item.future, item.read(answer["value"]))
    except (ValueError, LookupError, TypeError) as error:
        raise _Transient("the answer is malformed") from error


def _in_words(error: Exception) -> str:
    return str(error) or type(error).__name__
