"""Takes a folder's samples to their ends, whatever goes wrong with some of them."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from redraft.agent.client import StopSignal
from redraft.benchmarks.base import Benchmark
from redraft.errors import BrokenServing, RedraftError, RunStopped, SampleFault
from redraft.judge.checker import Checker
from redraft.manifest import Run
from redraft.records import SampleKey
from redraft.report.summarizing import summarize
from redraft.report.summary import Summary
from redraft.runs.folder import SUMMARY
from redraft.runs.progress import ProgressDisplay
from redraft.runs.writer import RunFolder
from redraft.sandbox.base import NeedsOtherSandbox, UnsupportedProgram

# Enough that the model never waits behind checks, and few enough to bound memory.
MIN_SAMPLES_IN_FLIGHT = 1024
# Faults on so many problems, with no success between them, are one fault: requests should stop.
MAX_FAULTS_IN_A_ROW = 32
# So many tasks given up, with no success between them, have a cause in common.
MAX_TASKS_IN_A_ROW = 3


class FaultTracker:
    """Decides whether a fault ends one sample, one task or the run."""

    def __init__(self, stop_signal: StopSignal, tasks: set[str]) -> None:
        self._stop_signal = stop_signal
        self._tasks = tasks
        self._sample_faults: list[str] = []
        self._unsupported: str | None = None  # the first of them that only another sandbox cures
        # The ids of the problems that had a fault since their task's last success.
        self._failing: defaultdict[str, set[str]] = defaultdict(set)
        self._tasks_in_a_row = 0  # given up since the last success
        self.given_up: dict[str, Exception] = {}

    def note_success(self, key: SampleKey) -> None:
        self._failing[key.task].clear()
        self._tasks_in_a_row = 0

    def note(self, key: SampleKey, error: Exception) -> None:
        if isinstance(error, SampleFault):
            self._sample_faults.append(f"{key.task_id}: {error}")
            if isinstance(error, UnsupportedProgram):
                self._unsupported = self._unsupported or self._sample_faults[-1]
            failing = self._failing[key.task]
            failing.add(key.task_id)
            if len(failing) >= MAX_FAULTS_IN_A_ROW:
                cause = f"{len(failing)} problems in a row failed in {key.task}: {error}"
                kind = NeedsOtherSandbox if isinstance(error, UnsupportedProgram) else RunStopped
                self._give_up(key.task, kind(cause))
        elif isinstance(error, RedraftError):
            self._stop_signal.set(error)
        else:
            self._give_up(key.task, error)

    def conclude(self) -> RedraftError | None:
        """Why work was left undone. A bug of ours is raised as it is."""
        stop = None
        for cause in (self._stop_signal.cause, *self.given_up.values()):
            if isinstance(cause, RedraftError):
                stop = stop or cause
            elif cause:
                raise cause
        if stop:
            return stop
        if self._sample_faults:
            kind = NeedsOtherSandbox if self._unsupported else RunStopped
            return kind(
                f"{len(self._sample_faults)} of the samples could not be finished, through no "
                f"fault of the model ({self._unsupported or self._sample_faults[0]})"
            )
        return None

    def _give_up(self, task: str, cause: Exception) -> None:
        if task not in self.given_up:
            self.given_up[task] = cause
            self._tasks_in_a_row += 1
        if self._tasks_in_a_row >= MAX_TASKS_IN_A_ROW or self.given_up.keys() == self._tasks:
            self._stop_signal.set(cause)


@dataclass
class RunOutcome:
    """A run as a command left it."""

    path: Path
    run: Run
    summary: Summary
    stop: RedraftError | None = None  # why work was left undone


def _unfinished_samples(
    run: Run, benchmarks: Mapping[str, Benchmark], checker: Checker | None
) -> list[SampleKey]:
    """The samples with work left, long checks first so that none is left alone at the end."""

    @cache
    def effort(task: str, task_id: str) -> float:
        return checker.effort(benchmarks[task], task_id) if checker else 0

    unfinished = []
    for task in benchmarks:
        if task not in run.manifest.tasks:
            continue
        for key in run.keys(task):
            _, is_finished = run.history(key)
            if not is_finished:
                unfinished.append(key)
    return sorted(unfinished, key=lambda key: -effort(key.task, key.task_id))


async def run_samples(
    folder: RunFolder,
    benchmarks: Mapping[str, Benchmark],
    checker: Checker | None,
    work: Callable[[SampleKey], Awaitable[None]],
    progress: ProgressDisplay,
    stop_signal: StopSignal | None = None,
    min_in_flight: int = 0,
) -> RunOutcome:
    """Calls `work` for each unfinished sample, many at a time, and then writes the summary."""
    keys = _unfinished_samples(folder.run, benchmarks, checker)
    stop_signal = stop_signal or StopSignal()
    cores = checker.executor.cores if checker else 0
    in_flight = max(MIN_SAMPLES_IN_FLIGHT, min_in_flight, 4 * cores)
    faults = FaultTracker(stop_signal, {key.task for key in keys})
    waiting = iter(keys)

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

    folder.on_reply = progress.replied
    folder.on_attempt = progress.checked
    progress.begin(folder.run, keys)
    try:
        await asyncio.gather(*(take_samples() for _ in range(min(len(keys), in_flight))))
    finally:
        progress.end()
        summary = _write_summary(folder, stop_signal)
    return RunOutcome(folder.path, folder.run, summary, faults.conclude())


def _write_summary(folder: RunFolder, stop_signal: StopSignal) -> Summary:
    """Gives the summary even if it cannot be written. That stops the run."""
    try:
        if isinstance(stop_signal.cause, BrokenServing):
            folder.withdraw_suspects(stop_signal.cause.gist)
    except RunStopped as stop:
        stop_signal.set(stop)
        return summarize(folder.run)
    summary = summarize(folder.run)
    try:
        folder.write_json(SUMMARY, summary.document())
    except RunStopped as stop:
        stop_signal.set(stop)
    return summary
