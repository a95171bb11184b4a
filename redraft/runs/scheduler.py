"""Takes a folder's samples to their ends, whatever goes wrong with some of them."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from redraft.agent.generation import StopSignal
from redraft.benchmarks.base import Benchmark
from redraft.errors import BrokenServing, RedraftError, RunStopped, SampleFault
from redraft.judge.checker import Checker
from redraft.manifest import Run
from redraft.records import SampleKey
from redraft.report.summarizing import summarize
from redraft.report.summary import Summary
from redraft.runs.folder import SUMMARY, RunFolder
from redraft.runs.progress import ProgressDisplay

# Enough that the model never waits behind checks, and few enough to bound memory.
MIN_SAMPLES_IN_FLIGHT = 1024
# Faults on so many problems, with no success between them, are one fault: requests should stop.
MAX_FAULTS_IN_A_ROW = 32
# So many tasks given up, with no success between them, have a cause in common.
MAX_TASKS_IN_A_ROW = 3


class FaultTracker:
    """Decides whether a fault ends one sample, one task or the run."""

    def __init__(self, stop_signal: StopSignal, tasks: set[str]) -> None:
        self._stop_signal, self._tasks = stop_signal, tasks
        self._samples: list[str] = []
        self._failing: defaultdict[str, set[str]] = defaultdict(set)  # since a task's last success
        self._tasks_in_a_row = 0
        self.given_up: dict[str, Exception] = {}

    def note_success(self, key: SampleKey) -> None:
        self._failing[key.task].clear()
        self._tasks_in_a_row = 0

    def note(self, key: SampleKey, error: Exception) -> None:
        if isinstance(error, SampleFault):
            self._samples.append(f"{key.task_id}: {error}")
            (failing := self._failing[key.task]).add(key.task_id)
            if len(failing) >= MAX_FAULTS_IN_A_ROW:
                cause = f"{len(failing)} problems in a row failed in {key.task}: {error}"
                self._give_up(key.task, RunStopped(cause))
        elif isinstance(error, RedraftError):
            self._stop_signal.set(error)
        else:
            self._give_up(key.task, error)

    def conclude(self) -> RedraftError | None:
        """Why work was left undone. A bug of ours is raised as it is."""
        for cause in filter(None, (*self.given_up.values(), self._stop_signal.cause)):
            if not isinstance(cause, RedraftError):
                raise cause
        stop = self._stop_signal.cause or next(iter(self.given_up.values()), None)
        if isinstance(stop, RedraftError):
            return stop
        if self._samples:
            return RunStopped(
                f"{len(self._samples)} of the samples could not be finished, through no fault of "
                f"the model ({self._samples[0]})"
            )
        return None

    def _give_up(self, task: str, cause: Exception) -> None:
        self._tasks_in_a_row += task not in self.given_up
        self.given_up.setdefault(task, cause)
        if self._tasks_in_a_row >= MAX_TASKS_IN_A_ROW or self.given_up.keys() == self._tasks:
            self._stop_signal.set(cause)


@dataclass
class RunOutcome:
    path: Path
    run: Run
    summary: Summary
    stop: RedraftError | None = None  # why work was left undone


def _unfinished_samples(
    run: Run, benchmarks: Mapping[str, Benchmark], checker: Checker | None
) -> list[SampleKey]:
    """Long checks first, so that no worker is left alone with one at the end."""

    @cache
    def effort(task: str, task_id: str) -> float:
        return checker.effort(benchmarks[task], task_id) if checker else 0

    keys = [key for task in benchmarks if task in run.manifest.tasks for key in run.keys(task)]
    unfinished = (key for key in keys if not run.history(key)[1])
    return sorted(unfinished, key=lambda key: -effort(key.task, key.task_id))


async def run_samples(
    folder: RunFolder,
    benchmarks: Mapping[str, Benchmark],
    checker: Checker | None,
    work: Callable[[SampleKey], Awaitable[None]],
    progress: ProgressDisplay,
    stop_signal: StopSignal | None = None,
    concurrency: int = 0,
) -> RunOutcome:
    keys = _unfinished_samples(folder.run, benchmarks, checker)
    stop_signal = stop_signal or StopSignal()
    in_flight = 4 * max(concurrency, checker.executor.cores if checker else 0)
    waiting, faults = iter(keys), FaultTracker(stop_signal, {key.task for key in keys})

    async def take_samples() -> None:
        for key in waiting:
            try:
                if key.task not in faults.given_up:
                    await work(key)
                    faults.note_success(key)
            except Exception as error:  # even for a bug, replies in flight are paid for: keep them
                faults.note(key, error)
            if stop_signal.cause:
                return

    folder.on_reply, folder.on_attempt = progress.replied, progress.checked
    progress.begin(folder.run, keys)
    try:
        takers = min(len(keys), max(in_flight, MIN_SAMPLES_IN_FLIGHT))
        await asyncio.gather(*(take_samples() for _ in range(takers)))
    finally:
        progress.end()
        try:
            try:
                if isinstance(stop_signal.cause, BrokenServing):
                    folder.withdraw_suspects()
            finally:
                summary = summarize(folder.run)
            folder.write_json(SUMMARY, summary.document())
        except RunStopped as stop:
            stop_signal.set(stop)
    return RunOutcome(folder.path, folder.run, summary, faults.conclude())
