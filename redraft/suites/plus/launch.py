"""Starts the driver of the plus tasks."""

from collections.abc import Sequence

from redraft.sandbox.base import Limits, Listener, Sandbox, StepResult
from redraft.suites.wire import run_guest


def run_driver(
    sandbox: Sandbox,
    listener: Listener,
    *,
    code: str,
    entry_point: str,
    inputs: bytes,
    seconds: Sequence[float],
    total_seconds: float,
    whole_bytes: int,
    reporting_seconds: float = 0,
    iterate: bool = False,
    timed: bool = False,
) -> StepResult:
    """A result of more than `whole_bytes` is reported as its digest."""
    plan = {"entry_point": entry_point, "seconds": seconds, "iterate": iterate, "timed": timed}
    plan["whole_bytes"] = whole_bytes
    # The driver's own timer sees CPU time alone. This one also catches a program that sleeps.
    limits = Limits(
        seconds=total_seconds + reporting_seconds,
        seconds_between_reports=max(seconds) + 0.5 + reporting_seconds,
        output_bytes=4096,
    )
    return run_guest(sandbox, "plus", listener, code, plan, limits, {"inputs": inputs})
