"""Runs a script in the answer's process, guarded or not."""

from contextlib import suppress
from typing import Any

from redraft.records import Failure, Status
from redraft.sandbox.base import Sandbox
from redraft.suites.decoding import decode
from redraft.suites.guest.events import NO_SITE, Event, Failed, Reached, Timed
from redraft.suites.guest_run import GuestRun
from redraft.suites.guests import GuestJob
from redraft.suites.ownership import Ownership
from redraft.suites.script.probing import AssertionSite, probed
from redraft.suites.script.setting import Setting
from redraft.suites.script.wording import ALIAS
from redraft.suites.showing import contrast, show, show_call
from redraft.suites.tally import Tally


class UnsealedRun(GuestRun):
    """One answer's run beside its tests. Each step of the script is a test of the guest's."""

    is_sealed = False
    awaited = "its tests had finished"

    def __init__(
        self,
        code: str,
        tests: str,
        entry_point: str,
        ownership: Ownership | None,
        setting: Setting,
        partial: bool,
    ) -> None:
        """The tests are guarded unless `ownership` is None."""
        self.script = probed(tests, entry_point, ownership.held if ownership else None)
        super().__init__(code, Tally(len(self.script.steps), partial))
        self._tests, self._entry_point = tests, entry_point
        self._ownership, self._setting = ownership, setting
        self._reached: Reached | None = None
        self.timed = 0.0  # the seconds that the script gave to its recorder's `timed`

    def job(self, sandbox: Sandbox) -> GuestJob:
        if not self._ownership:
            return self._setting.job(self.script.source, self, sandbox)
        required = self._ownership.required
        guard = self._ownership.guard_plan(self._tests)
        return self._setting.job(self.script.source, self, sandbox, required, guard)

    def wants_events(self) -> bool:
        # A script of no steps must still be loaded.
        is_loading = not (self.is_loaded or self.tally.load_failure)
        return is_loading or super().wants_events()

    def read(self, event: Event) -> None:
        match event:
            case Reached(_, assertion, call):
                if not NO_SITE <= assertion < len(self.script.assertions):
                    raise ValueError("the script has no such assertion")
                if not NO_SITE <= call < len(self.script.calls):
                    raise ValueError("the script has no such call")
                self._reached = event
            case Timed(seconds):
                self.timed = sum(seconds)
            case _:
                super().read(event)

    def explain(self, event: Failed) -> Failure:
        raised = event.raised
        values = _decoded(event.values)
        assertion = self._assertion(event.test)
        # A script that compares by rules of its own gives both sides, and has no assertion.
        side = assertion.actual_side if assertion else "left"
        has_sides = side is not None and {"left", "right"} <= values.keys()
        if raised.frames or not raised.is_assertion or not (assertion or has_sides):
            return super().explain(event)
        if side and has_sides:
            expected = values["right" if side == "left" else "left"]
            return Failure(status=Status.WRONG_ANSWER, **contrast(expected, values[side])._asdict())
        is_about_a_call = self._call(event.test) and "returned" in values
        actual = show(values["returned"]) if is_about_a_call else None
        return Failure(status=Status.WRONG_ANSWER, actual=actual)

    def locate(self, failure: Failure, test: int) -> Failure:
        assertion = self._assertion(test)
        text = assertion.text if assertion else None
        return failure.updated(test=text, input=self._call(test), during_tests=True)

    def _assertion(self, test: int) -> AssertionSite | None:
        """Returns the assertion in which a test has stopped."""
        reached = self._reached
        if reached is None or reached.test != test or reached.assertion == NO_SITE:
            return None
        return self.script.assertions[reached.assertion]

    def _call(self, test: int) -> str | None:
        """Returns the call of the answer that a test's failure is about."""
        reached = self._reached
        if reached is None or reached.test != test or reached.call == NO_SITE:
            return None
        site = self.script.calls[reached.call]
        arguments = _decoded({"arguments": reached.arguments}).get("arguments")
        if site.is_positional and type(arguments) is tuple:
            return show_call(self._entry_point or ALIAS, arguments)
        return site.text


def _decoded(encoded: dict[str, bytes]) -> dict[str, Any]:
    """Decodes each value. One that cannot be read is only not shown."""
    values = {}
    for name, body in encoded.items():
        with suppress(ValueError):
            values[name] = decode(body)
    return values
