"""Drives a folder's samples to their ends, whatever goes wrong with some of them."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Protocol

from redraft.agent.requester import Halt
from redraft.benchmarks.base import Benchmark
from redraft.errors import RedraftError, RunStopped
from redraft.manifest import Run
from redraft.records import Attempt, SampleKey
from redraft.report.summary import summarize
from redraft.runs.faults import Faults
from redraft.runs.folder import SUMMARY, RunFolder
from redraft.sandbox.base import Sandbox

# Enough that the model never waits behind checks, and few enough to bound memory.
LEAST_SAMPLES_IN_FLIGHT = 1024


class Observer(Protocol):
    def tell(self, note: str) -> None: ...

    def begin(self, run: Run, keys: Sequence[SampleKey]) -> None: ...

    def replied(self, key: SampleKey) -> None: ...

    def checked(self, attempt: Attempt) -> None: ...

    def end(self) -> None: ...


@dataclass
class Outcome:
    path: Path
    run: Run
    summary: dict[str, Any] = field(default_factory=dict)
    stop: RedraftError | None = None  # why work was left undone


def unfinished_samples(
    run: Run, benchmarks: Mapping[str, Benchmark], sandbox: Sandbox | None
) -> list[SampleKey]:
    """Long checks first, so that no worker is left alone with one at the end."""

    @cache
    def effort(task: str, task_id: str) -> float:
        benchmark = benchmarks[task]
        return benchmark.effort(benchmark.problems[task_id], sandbox) if sandbox else 0

    keys = [key for task in benchmarks if task in run.manifest.tasks for key in run.keys(task)]
    unfinished = (key for key in keys if not run.history(key)[1])
    return sorted(unfinished, key=lambda key: -effort(key.task, key.task_id))


async def drive(
    folder: RunFolder,
    keys: Sequence[SampleKey],
    work: Callable[[SampleKey], Awaitable[None]],
    *,
    halt: Halt,
    observer: Observer,
    in_flight: int = 0,
) -> Outcome:
    waiting, faults = iter(keys), Faults(halt, {key.task for key in keys})

    async def take_samples() -> None:
        for key in waiting:
            try:
                if key.task not in faults.given_up:
                    await work(key)
                    faults.note_success(key)
            except Exception as error:  # even for a bug, replies in flight are paid for: keep them
                faults.note(key, error)
            if halt.cause:
                return

    outcome = Outcome(folder.path, folder.run)
    folder.on_reply, folder.on_attempt = observer.replied, observer.checked
    observer.begin(folder.run, keys)
    try:
        takers = min(len(keys), max(in_flight, LEAST_SAMPLES_IN_FLIGHT))
        await asyncio.gather(*(take_samples() for _ in range(takers)))
    finally:
        observer.end()
        outcome.summary = summarize(folder.run)
        try:
            folder.write_json(SUMMARY, outcome.summary)
        except RunStopped as stop:
            halt.set(stop)
    outcome.stop = faults.conclude()
    return outcome
