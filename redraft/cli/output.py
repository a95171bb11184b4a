"""Runs a command's coroutine, prints what came of it, and decides its exit status."""

import asyncio
import json
import signal
from collections.abc import Coroutine, Sequence
from typing import Any, TypeVar

from redraft.errors import RedraftError, RunStopped
from redraft.report.text import printable
from redraft.runs.scheduler import RunOutcome
from redraft.sandbox.base import NeedsOtherSandbox

T = TypeVar("T")
ROUNDING = 1e-9  # a mean that is exactly on the line passes


def wait_for(work: Coroutine[Any, Any, T]) -> T:
    """Runs the work to its end. Ctrl-C or SIGTERM cancels it, and a second one ends it at once."""
    interrupted = False
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

    async def interruptible() -> T:
        task = asyncio.current_task()
        loop = asyncio.get_running_loop()
        assert task

        def interrupt(*_: object) -> None:
            nonlocal interrupted
            if interrupted:
                raise KeyboardInterrupt
            interrupted = True
            task.cancel()
            loop.call_soon_threadsafe(lambda: None)  # wakes the loop

        for number in handlers:
            signal.signal(number, interrupt)
        return await work

    try:
        return asyncio.run(interruptible())
    except asyncio.CancelledError:
        raise KeyboardInterrupt from None
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def show(document: Any, text: str, *, as_json: bool) -> None:
    print(json.dumps(document, indent=2) if as_json else printable(text), flush=True)


def raise_if_stopped(stop: Exception | None) -> None:
    if isinstance(stop, RunStopped):
        way_on = "the same command resumes it"
        if isinstance(stop, NeedsOtherSandbox):
            way_on = "only another sandbox can finish it"
        raise RunStopped(f"{str(stop).rstrip('.')}. The run is unfinished; {way_on}")
    if stop:
        raise stop


class ScoreTooLow(RedraftError):
    exit_status = 3


def require_score(outcomes: Sequence[RunOutcome], minimum: float | None) -> None:
    """Applies `--fail-under` to each task's first metric, after its last round, in every arm."""
    if minimum is None:
        return
    if not all(outcome.summary.complete for outcome in outcomes):
        raise RunStopped("the run is unfinished, so --fail-under has no score to judge")
    low = []
    for outcome in outcomes:
        arm = f" in {outcome.path}" if len(outcomes) > 1 else ""
        for name, task in outcome.summary.tasks.items():
            metrics = task.rounds[-1].metrics
            if not metrics:
                raise RunStopped(f"{name} has no score for --fail-under to judge")
            metric, score = next(iter(metrics.items()))
            if score < minimum - ROUNDING:
                low.append(f"{name}{arm} has {metric} {score:.6g}")
    if low:
        raise ScoreTooLow(f"below --fail-under {minimum:g}: {'; '.join(low)}")
