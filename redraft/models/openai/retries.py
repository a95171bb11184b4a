"""Tries a request again, and decides when to give up on it or on the whole run."""

import asyncio
import logging
import math
import sys
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import NoReturn

from redraft.backoff import TRIES_OF_A_NEW_ADDRESS, pauses
from redraft.errors import RunStopped, SampleFault
from redraft.models.openai.endpoint import Endpoint
from redraft.models.openai.failures import FailureKind, ServiceFailure
from redraft.models.openai.json_fields import Json
from redraft.models.openai.outcomes import Outcome, discard
from redraft.models.openai.throttle import Throttle
from redraft.models.settings import ModelSettings
from redraft.plurals import counted

_SECONDS_BETWEEN_WARNINGS = 30.0
RETRIED = (FailureKind.TRANSIENT, FailureKind.RATE_LIMIT, FailureKind.UNREACHABLE)

Attempt = Callable[[], Awaitable[Outcome]]  # one try of a call

logger = logging.getLogger(__name__)


class Sender:
    """Sends the bodies of one model's requests. It is the only layer that retries."""

    def __init__(self, settings: ModelSettings, endpoint: Endpoint) -> None:
        # The SDK takes a second to import, which a finished run or a dry run need not spend.
        from redraft.models.openai.transport import Transport

        self._settings = settings
        self._endpoint = endpoint
        self.transport = Transport(endpoint, settings)
        self._throttle = Throttle(settings.concurrency or sys.maxsize)
        self._ever_connected = False
        self._last_success = -math.inf
        self._last_warning = -math.inf
        self._stopped = asyncio.Event()
        self._why_stopped = ""

    async def send(self, body: Json) -> Outcome:
        """Returns a completion, or a failure that is about this very request."""
        return await self.retry(partial(self.transport.send, body))

    async def retry(self, attempt: Attempt) -> Outcome:
        """Makes any call to the service, until its outcome is not worth another try."""
        ticket = asyncio.Event()
        try:
            return await self._keep_trying(attempt, ticket)
        finally:
            self._throttle.leave(ticket)

    def stop(self, reason: str) -> NoReturn:
        """Stops the run. Requests that were sent are paid for, so they are left to end."""
        self._why_stopped = self._why_stopped or reason
        self._stopped.set()
        self._throttle.wake_all()
        raise RunStopped(self._why_stopped)

    def quote(self, failure: ServiceFailure) -> str:
        """A failure as one line that is safe to show."""
        words = self._endpoint.redact_error(failure.message)
        return f"HTTP {failure.status}: {words}" if failure.status else words

    async def close(self) -> None:
        await self.transport.close()

    async def _keep_trying(self, attempt: Attempt, ticket: asyncio.Event) -> Outcome:
        """Retries with a growing pause, until there is an outcome or `retry_for` has passed."""
        tries = 0
        first_failure = math.inf
        time_queued = 0.0  # since the first failure
        waits = pauses()
        while True:
            waited = await self._wait_for_place(ticket)
            if tries:
                time_queued += waited
            outcome = await self._try_once(attempt)
            if not isinstance(outcome, ServiceFailure) or outcome.kind not in RETRIED:
                return outcome
            discard(outcome)
            tries += 1
            now = time.monotonic()
            first_failure = min(first_failure, now)
            failing_for = now - first_failure
            self._stop_if_down(outcome, tries, failing_for)
            # Time in our own queue is not the request's failure.
            time_left = self._settings.retry_for - (failing_for - time_queued)
            if time_left <= 0:
                raise SampleFault(
                    f"a request failed {counted(tries, 'time')} ({self.quote(outcome)})"
                )
            self._warn_if_lasting(outcome, failing_for)
            wait = min(next(waits), time_left)
            await self._pause(max(wait, outcome.retry_after or 0))

    async def _wait_for_place(self, ticket: asyncio.Event) -> float:
        """Waits until the throttle admits the request, and returns the seconds that it took."""
        start = time.monotonic()
        if not self._stopped.is_set():
            await self._throttle.admit(ticket)
        if self._stopped.is_set():
            raise RunStopped(self._why_stopped)
        return time.monotonic() - start

    async def _try_once(self, attempt: Attempt) -> Outcome:
        outcome = await attempt()
        if not isinstance(outcome, ServiceFailure):
            self._ever_connected = True
            self._last_success = time.monotonic()
            self._throttle.widen()
            return outcome
        if outcome.kind is not FailureKind.UNREACHABLE:
            self._ever_connected = True
        if outcome.kind is FailureKind.RATE_LIMIT:
            self._throttle.narrow()
        if outcome.kind not in RETRIED:
            self.stop_if_hopeless(outcome)
        return outcome

    def stop_if_hopeless(self, failure: ServiceFailure) -> None:
        """Stops the run at a failure that every other request would meet too."""
        address = self._endpoint.address
        words = self.quote(failure)
        match failure.kind:
            case FailureKind.BAD_KEY:
                self.stop(f"{address} denied access; {self._endpoint.key_advice()} ({words})")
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
        """Stops the run if the service has never answered, or will not within `retry_for`."""
        address, patience = self._endpoint.address, self._settings.retry_for
        if not self._ever_connected and tries >= TRIES_OF_A_NEW_ADDRESS:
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
        """Sleeps, but wakes if the run is stopped."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._stopped.wait(), seconds)
