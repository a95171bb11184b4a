"""Where a script runs, and for how long."""

from collections.abc import Mapping
from typing import NamedTuple

from redraft.sandbox.base import Sandbox
from redraft.suites.guest.plans import GuardPlan, ScriptPlan
from redraft.suites.guest_run import GuestRun
from redraft.suites.guests import GuestJob, guest_limits


class Setting(NamedTuple):
    """All that the guest of scripts needs, besides the script and the answer."""

    seconds: float
    seconds_each: float | None = None  # for each step
    preamble: str = ""
    module: str = "solution"
    files: Mapping[str, bytes] = {}
    import_from: tuple[str, ...] = (".",)
    shares_globals: bool = True

    def job(
        self,
        script: str,
        run: GuestRun,
        sandbox: Sandbox,
        required: tuple[str, ...] = (),
        guard: GuardPlan | None = None,
    ) -> GuestJob:
        """Returns the run's next job. It runs earlier steps again, for their state."""
        plan = ScriptPlan(
            script=script,
            preamble=self.preamble,
            module=self.module,
            required=required,
            guard=guard,
            import_from=self.import_from,
            shares_globals=self.shares_globals,
            goes_on=run.tally.partial,
            skipped=frozenset(run.crashed),
            token=run.token,
        )
        limits = guest_limits(sandbox, self.seconds, self.seconds_each)
        return GuestJob("script", plan, run.code, limits, self.files)
