"""Runs a command's coroutine, prints what came of it, and decides its exit status."""

import asyncio
import json
import signal
from collections.abc import Coroutine, Sequence
from typing import Any, TypeVar

from redraft.errors import RedraftError, RunStopped
from redraft.report.text import printable
from redraft.runs.scheduler import RunOutcome

T = TypeVar("T")
ROUNDING = 1e-9  # a mean that is exactly on the line passes


def wait_for(work: Coroutine[Any, Any, T]) -> T:
    """A scheduler's SIGTERM ends a run as Ctrl-C does."""
    interrupted = False
    handlers = {ending: signal.getsignal(ending) for ending in (signal.SIGINT, signal.SIGTERM)}

    async def interruptible() -> T:
        task, loop = asyncio.current_task(), asyncio.get_running_loop()
        assert task

        def interrupt(*_: object) -> None:
            nonlocal interrupted
            if interrupted:
                raise KeyboardInterrupt
            interrupted = True
            task.cancel()
            loop.call_soon_threadsafe(int)  # wakes the loop

        for ending in handlers:
            signal.signal(ending, interrupt)
        return await work

    try:
        return asyncio.run(interruptible())
    except asyncio.CancelledError:
        raise KeyboardInterrupt from None
    finally:
        for ending, handler in handlers.items():
            signal.signal(ending, handler)


def show(document: Any, text: str, *, as_json: bool) -> None:
    print(json.dumps(document, indent=2) if as_json else printable(text), flush=True)


def raise_if_stopped(stop: Exception | None) -> None:
    if isinstance(stop, RunStopped):
        raise RunStopped(
            f"{str(stop).rstrip('.')}. The run is unfinished; the same command resumes it"
        )
    if stop:
        raise stop


class ScoreTooLow(RedraftError):
    exit_status = 3


def require_score(outcomes: Sequence[RunOutcome], least: float | None) -> None:
    """`--fail-under`, of each task's first metric, after its last round, in every arm."""
    if least is None:
        return
    if not all(outcome.summary.complete for outcome in outcomes):
        raise RunStopped("the run is unfinished, so --fail-under has no score to judge")
    low = []
    for outcome in outcomes:
        arm = f" in {outcome.path}" if len(outcomes) > 1 else ""
        for name, task in outcome.summary.tasks.items():
            if not (metrics := task.rounds[-1].metrics):
                raise RunStopped(f"{name} has no score for --fail-under to judge")
            metric, score = next(iter(metrics.items()))
            if score < least - ROUNDING:
                low.append(f"{name}{arm} has {metric} {score:.6g}")
    if low:
        raise ScoreTooLow(f"below --fail-under {least:g}: {'; '.join(low)}")
