"""Runs real pytest in the answer's process."""

from redraft.records import Failure, Status
from redraft.sandbox.base import Limits, Sandbox
from redraft.suites.guest.events import Failed
from redraft.suites.guest.plans import PytestPlan
from redraft.suites.guest_run import GuestRun
from redraft.suites.guests import GuestJob
from redraft.suites.pytests.project import Project
from redraft.suites.pytests.results import Results, as_one, heading, message
from redraft.suites.tally import Tally


class PytestRun(GuestRun):
    """One answer's run under pytest, which itself decides when there have been enough failures."""

    is_sealed = False
    awaited = "its tests had finished"

    def __init__(self, project: Project, plan: PytestPlan, limits: Limits, partial: bool) -> None:
        super().__init__("", Tally(None, partial))
        self._project, self._plan, self._limits = project, plan, limits

    def job(self, sandbox: Sandbox) -> GuestJob:
        plan = self._plan._replace(first=self.first, token=self.token)
        files = {f"project/{name}": content for name, content in self._project.files.items()}
        return GuestJob("pytests", plan, "", self._limits, files)

    def wants_events(self) -> bool:
        return not self.finished

    def explain(self, event: Failed) -> Failure:
        raised = event.raised
        failure = self._project.failure_of(raised)
        if raised.is_assertion and not failure.traceback:
            failure = failure.updated(status=Status.WRONG_ANSWER)
        name = self.names.get(event.test)
        test = heading(name, raised.statement) if name else None
        return failure.updated(test=test, error=message(raised.error))

    def locate(self, failure: Failure, test: int) -> Failure:
        if failure.test or test not in self.names:
            return failure
        return failure.updated(test=heading(self.names[test], None))

    def results(self) -> Results:
        tally, outcomes = self.tally, {}
        failures = {"": tally.load_failure} if tally.load_failure else {}
        for number, result in enumerate(tally.results):
            name = self.names.get(number, f"test {number + 1}")
            if number not in self.skipped:
                outcomes[name] = result is None
            if result:
                failures[name] = result
        failure = as_one(failures)
        if not failure and self.finished and self.finished.complaint:
            error = message(self.finished.complaint)
            failure = Failure(status=Status.EXCEPTION, error=error, during_tests=True)
        not_run = max((tally.tests or 0) - tally.next_test, 0)
        skipped = tuple(self.names.get(number, "") for number in sorted(self.skipped))
        return Results(failure, outcomes, not_run, False, self.is_shadowed, failures, skipped)
