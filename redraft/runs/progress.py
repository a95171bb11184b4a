"""Notes and progress on standard error: a live bar on a terminal, else a line now and then."""

import sys
import time
from collections import Counter
from collections.abc import Sequence
from datetime import timedelta
from itertools import accumulate
from typing import TYPE_CHECKING

from redraft.manifest import Run
from redraft.records import Attempt, SampleKey
from redraft.report.text import printable

if TYPE_CHECKING:
    from rich.progress import Progress

PLAIN_LINE_SECONDS = 15
MIN_FOR_ESTIMATE = 5  # attempts


def tell(note: str) -> None:
    """Prints a note for the user, apart from the command's result."""
    print(printable(note), file=sys.stderr, flush=True)


class ProgressDisplay:
    """Shows how many attempts are checked, the score so far, and the time that is left."""

    def __init__(self) -> None:
        self._bar: Progress | None = None
        self._batches: dict[str, str] = {}  # the state of each model's batch

    def begin(self, run: Run, keys: Sequence[SampleKey]) -> None:
        """Counts what the run holds already. `keys` are the samples that are unfinished."""
        self._run = run
        self._printed = time.monotonic()
        self._rounds = max(plan.rounds for plan in run.manifest.tasks.values())
        self._checked: Counter[int] = Counter()  # by round, as are the next two
        self._passed: Counter[int] = Counter()
        self._continued: Counter[int] = Counter()
        self._samples = 0
        self._is_batched = False  # the pace of checks then says nothing of the time left
        self._new = 0  # attempts that this command has checked
        self._executed = 0  # first attempts of tasks that can be passed
        for task in run.manifest.tasks:
            for key in run.keys(task):
                self._samples += 1
                for attempt in run.history(key)[0]:
                    self._count(attempt)
        if keys and sys.stderr.isatty():
            self._bar = _live_bar()
            self._draw()

    def replied(self, key: SampleKey) -> None:
        """Does nothing. A subclass can act here on each new reply."""

    def checked(self, attempt: Attempt) -> None:
        self._count(attempt)
        if not self._new:  # loading a model says nothing of the pace
            self._started = time.monotonic()
        self._new += 1
        if self._bar:
            self._draw()
        elif time.monotonic() - self._printed > PLAIN_LINE_SECONDS:
            self._printed = time.monotonic()
            tell(self._line())

    def batch(self, model: str, state: str | None) -> None:
        """Shows the state of a model's batch. None takes it away."""
        is_news = state != self._batches.pop(model, None)
        if state:
            self._batches[model] = state
        self._is_batched = True
        if self._bar:
            self._draw()
        elif state and is_news:
            tell(f"{model}: {state}")

    def end(self) -> None:
        self._batches.clear()
        if self._bar:
            self._bar.stop()
            self._bar = None

    def _count(self, attempt: Attempt) -> None:
        plan = self._run.manifest.tasks[attempt.task]
        self._checked[attempt.round] += 1
        before = self._run.attempts.get((attempt.key, attempt.round - 1))
        if attempt.passed:
            self._passed[attempt.round] += 1
        if before and before.passed:  # its mode went on after a pass, which no longer stands
            self._passed[attempt.round] -= 1
        if attempt.round == 0 and plan.executes:
            self._executed += 1
        if attempt.round < plan.rounds and self._run.goes_on(attempt):
            self._continued[attempt.round] += 1

    def _expected_attempts(self) -> float:
        """How many attempts there will be, if the samples to come fail as often as those so far."""
        total = reaching = float(self._samples)
        for round in range(self._rounds):
            if self._checked[round]:
                reaching *= self._continued[round] / self._checked[round]
            total += reaching
        return total

    def _line(self) -> str:
        done = self._checked.total()
        parts = [f"{done} of about {self._expected_attempts():.0f} attempts checked"]
        if self._executed:
            passed = accumulate(self._passed[round] for round in range(self._rounds + 1))
            rates = (f"{100 * count / self._executed:.1f}" for count in passed)
            parts.append("pass@1 so far " + " > ".join(rates))
        if self._new >= MIN_FOR_ESTIMATE and not self._is_batched:
            each = (time.monotonic() - self._started) / (self._new - 1)
            left = max(self._expected_attempts() - done, 0) * each
            parts.append(f"{timedelta(seconds=round(left))} left")
        return ", ".join([*self._batches.values(), *parts])

    def _draw(self) -> None:
        assert self._bar
        self._bar.update(
            self._bar.task_ids[0],
            description=self._line(),
            completed=self._checked.total(),
            total=self._expected_attempts(),
        )


def _live_bar() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn

    bar = Progress(
        SpinnerColumn(),
        BarColumn(10),
        TextColumn("{task.description}", markup=False),
        console=Console(stderr=True),
        transient=True,
        refresh_per_second=4,
        redirect_stdout=False,
    )
    bar.add_task("")
    bar.start()
    return bar
