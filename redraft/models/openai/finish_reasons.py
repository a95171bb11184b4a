"""Tells a reply that broke off from one whose server never says why a reply has ended."""

import asyncio
from collections.abc import Awaitable, Callable

from redraft.errors import SampleFault
from redraft.models.openai.failures import ServiceFailure
from redraft.models.openai.json_fields import as_text, first_choice
from redraft.models.openai.outcomes import Outcome, discard

_TRIES_TO_FIND_OUT = 2
_MAX_TRIES = 8

Send = Callable[[], Awaitable[Outcome]]


class FinishReasons:
    """Learns whether a server sends finish reasons. If it does, a reply needs one to be whole."""

    def __init__(self) -> None:
        self._are_sent: bool | None = None  # None until that is known
        self._finding_out = asyncio.Lock()

    async def whole(self, outcome: Outcome, send_again: Send) -> Outcome:
        """This outcome, or that of a later try if this is a reply that may have broken off."""
        if not self._lacks_reason(outcome):
            return outcome
        # One request finds out for all, so a server that sends none costs few further replies.
        async with self._finding_out:
            for _ in range(_TRIES_TO_FIND_OUT):
                if self._are_sent is None:
                    discard(outcome)
                    outcome = await send_again()
                    if not self._lacks_reason(outcome):
                        return outcome
            if self._are_sent is None:
                self._are_sent = False
        if not self._are_sent:
            return outcome
        for _ in range(_MAX_TRIES):
            discard(outcome)
            outcome = await send_again()
            if not self._lacks_reason(outcome):
                return outcome
        discard(outcome)
        raise SampleFault(f"a reply broke off {_MAX_TRIES} times, with no finish reason")

    def _lacks_reason(self, outcome: Outcome) -> bool:
        """Whether it is a reply with no finish reason. One that has a reason is learnt from."""
        if isinstance(outcome, ServiceFailure):
            return False
        if as_text(first_choice(outcome).get("finish_reason")):
            self._are_sent = True
            return False
        return True
