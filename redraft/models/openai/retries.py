"""The one retry layer, its pace, and the decision to give up on a request or on the run."""

import asyncio
import logging
import math
import random
import sys
import time
from collections import deque
from contextlib import suppress
from typing import NoReturn

from redraft.errors import RunStopped, SampleFault
from redraft.models.openai.endpoint import Endpoint
from redraft.models.openai.outcomes import FailureKind, Json, ServiceFailure
from redraft.models.settings import ModelSettings

# A rate limit takes one place away and a success gives most of one back, so the limit sinks only
# while more than 3 tries in 7 are turned away. Halving it at each 429, as TCP would, lets a few
# stray ones from a busy provider bring a run to a crawl.
_REGAINED_BY_A_SUCCESS = 0.75
_FIRST_WAIT = 0.2
_GROWTH = 1.5  # doubling leaves a whole run waiting on its one unluckiest request
_LONGEST_WAIT = 20.0
_TRIES_OF_A_NEW_ADDRESS = 3
_SECONDS_BETWEEN_WARNINGS = 30.0
_RETRIED = (FailureKind.TRANSIENT, FailureKind.RATE_LIMIT, FailureKind.UNREACHABLE)

logger = logging.getLogger(__name__)


class Throttle:
    """Holds requests to as many as the service will take.

    A request keeps its place while it backs off; else the next would be turned away too.
    """

    def __init__(self, most: int) -> None:
        self._most = most
        self._limit = float(most)
        self._admitted: set[asyncio.Event] = set()
        self._line: deque[asyncio.Event] = deque()

    async def admit(self, ticket: asyncio.Event) -> None:
        """Called before each try. A request that has been tried before goes first."""
        if ticket in self._admitted:
            self._admitted.remove(ticket)
            self._line.appendleft(ticket)
        else:
            self._line.append(ticket)
        ticket.clear()
        self._fill_places()
        await ticket.wait()

    def leave(self, ticket: asyncio.Event) -> None:
        if ticket in self._line:
            self._line.remove(ticket)
        self._admitted.discard(ticket)
        self._fill_places()

    def narrow(self) -> None:
        self._limit = max(self._limit - 1, 1)

    def widen(self) -> None:
        self._limit = min(self._limit + _REGAINED_BY_A_SUCCESS, self._most)

    def dismiss_line(self) -> None:
        while self._line:
            self._line.popleft().set()

    def _fill_places(self) -> None:
        while self._line and len(self._admitted) < int(self._limit):
            ticket = self._line.popleft()
            self._admitted.add(ticket)
            ticket.set()


class Sender:
    def __init__(self, settings: ModelSettings, endpoint: Endpoint) -> None:
        # The SDK takes a second to import, which a finished run or a dry run need not spend.
        from redraft.models.openai.transport import Transport

        self._settings = settings
        self._endpoint = endpoint
        self._transport = Transport(endpoint, settings.request_timeout)
        self._throttle = Throttle(settings.concurrency or sys.maxsize)
        self._ever_connected = False
        self._last_success = -math.inf
        self._last_warning = -math.inf
        self._stopped = asyncio.Event()
        self._why_stopped = ""

    async def send(self, body: Json) -> Json | ServiceFailure:
        """A completion, or a failure that is about this very request."""
        ticket = asyncio.Event()
        try:
            return await self._keep_trying(body, ticket)
        finally:
            self._throttle.leave(ticket)

    def stop(self, reason: str) -> NoReturn:
        """Nothing more is sent. Requests on the wire are paid for, so they are left to end."""
        self._why_stopped = self._why_stopped or reason
        self._stopped.set()
        self._throttle.dismiss_line()
        raise RunStopped(self._why_stopped)

    def quote(self, failure: ServiceFailure) -> str:
        words = self._endpoint.redact_error(failure.message)
        return f"HTTP {failure.status}: {words}" if failure.status else words

    async def close(self) -> None:
        await self._transport.close()

    async def _keep_trying(self, body: Json, ticket: asyncio.Event) -> Json | ServiceFailure:
        tries, first_failure, in_line = 0, math.inf, 0.0
        backoff = _FIRST_WAIT
        while True:
            waited = await self._wait_for_place(ticket)
            in_line += waited if tries else 0
            outcome = await self._try_once(body)
            if not isinstance(outcome, ServiceFailure) or outcome.kind not in _RETRIED:
                return outcome
            tries += 1
            now = time.monotonic()
            first_failure = min(first_failure, now)
            self._stop_if_down(outcome, tries, failing_for=now - first_failure)
            # Time in our own line is not the request's failure.
            time_left = self._settings.retry_for - (now - first_failure - in_line)
            if time_left <= 0:
                raise SampleFault(f"a request failed {tries} times ({self.quote(outcome)})")
            self._warn_if_lasting(outcome, failing_for=now - first_failure)
            wait = min(backoff * random.uniform(0.5, 1), time_left)
            await self._pause(max(wait, outcome.retry_after or 0))
            backoff = min(_GROWTH * backoff, _LONGEST_WAIT)

    async def _wait_for_place(self, ticket: asyncio.Event) -> float:
        start = time.monotonic()
        if not self._stopped.is_set():
            await self._throttle.admit(ticket)
        if self._stopped.is_set():
            raise RunStopped(self._why_stopped)
        return time.monotonic() - start

    async def _try_once(self, body: Json) -> Json | ServiceFailure:
        outcome = await self._transport.send(body)
        if not isinstance(outcome, ServiceFailure):
            self._ever_connected = True
            self._last_success = time.monotonic()
            self._throttle.widen()
            return outcome
        self._ever_connected |= outcome.kind is not FailureKind.UNREACHABLE
        if outcome.kind is FailureKind.RATE_LIMIT:
            self._throttle.narrow()
        if outcome.kind not in _RETRIED:
            self._stop_if_hopeless(outcome)
        return outcome

    def _stop_if_hopeless(self, failure: ServiceFailure) -> None:
        address, words = self._endpoint.address, self.quote(failure)
        match failure.kind:
            case FailureKind.BAD_KEY:
                variable = self._endpoint.key_variable
                self.stop(f"{address} denied access; check the key in {variable} ({words})")
            case FailureKind.NO_QUOTA:
                self.stop(f"the account at {address} is out of quota or credit ({words})")
            case FailureKind.NOT_FOUND if "handle the requested parameters" in failure.message:
                self.stop(
                    f"no provider of {self._settings.model} takes every field of the request; "
                    f"leave some out, as with --omit-fields temperature,top_p,seed ({words})"
                )
            case FailureKind.NOT_FOUND:
                self.stop(
                    f"{address} does not serve {self._settings.model}; "
                    f"check the model's name and the address ({words})"
                )

    def _stop_if_down(self, failure: ServiceFailure, tries: int, failing_for: float) -> None:
        address, patience = self._endpoint.address, self._settings.retry_for
        if not self._ever_connected and tries >= _TRIES_OF_A_NEW_ADDRESS:
            self.stop(f"cannot reach {address}; is the server running? ({self.quote(failure)})")
        if failure.retry_after and failure.retry_after > patience:
            self.stop(
                f"{address} asks for a wait of {failure.retry_after:g} s, and retry_for is "
                f"{patience:g} s ({self.quote(failure)})"
            )
        if min(failing_for, time.monotonic() - self._last_success) >= patience:
            self.stop(f"{address} has given no reply for {patience:g} s ({self.quote(failure)})")

    def _warn_if_lasting(self, failure: ServiceFailure, failing_for: float) -> None:
        now = time.monotonic()
        if min(failing_for, now - self._last_warning) >= _SECONDS_BETWEEN_WARNINGS:
            self._last_warning = now
            logger.warning("still trying %s (%s)", self._endpoint.address, self.quote(failure))

    async def _pause(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._stopped.wait(), seconds)
