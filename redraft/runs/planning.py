"""Turns settings into a plan: which tasks and problems are run, and by which checker."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import date
from functools import partial
from pathlib import Path

from redraft.benchmarks.base import Benchmark
from redraft.benchmarks.ids import chosen_by_ids, first_ids, require_known_ids
from redraft.benchmarks.task import Task
from redraft.data.download import DownloadTooLarge
from redraft.errors import InputError, NotReady, RedraftError
from redraft.judge.checker import Checker
from redraft.judge.processes import start_early
from redraft.manifest import TaskPlan
from redraft.records import StoredReply
from redraft.registry import HARNESS_ALL, select_tasks
from redraft.runs.progress import tell
from redraft.runs.settings import Settings
from redraft.sandbox.base import SandboxUnavailable

# After so many, the network is the cause, and each further try would only wait for it.
MAX_FAILED_DOWNLOADS = 3


def require_consent(settings: Settings) -> bool:
    """Says whether any task runs code, and refuses if the user has not allowed that."""
    executes = any(task.executes for task in select_tasks(settings.problems.tasks))
    if executes and not settings.checking.allow_code_execution:
        raise InputError("this runs code in a sandbox; allow that with --allow-code-execution")
    return executes


def start_workers(settings: Settings) -> None:
    """Lets the first workers load while the data does."""
    if not settings.checking.checks_elsewhere:
        start_early(settings.checking.workers)


def open_checker(
    settings: Settings, selections: Sequence["Selection"], private: Sequence[Path] = ()
) -> Checker:
    """A checker whose programs see neither the `private` folders nor those of the tasks' answers.

    Without a sandbox, `harness-all` goes on with the tasks that are scored on text.
    """
    runs_code = require_consent(settings)
    hidden = list(private)
    for selection in selections:
        for benchmark in selection.benchmarks.values():
            hidden += benchmark.private
    wanted = replace(settings.checking, private=tuple(hidden), runs_code=runs_code)
    try:
        return Checker.from_settings(wanted, tell)
    except SandboxUnavailable as error:
        if HARNESS_ALL not in settings.problems.tasks:
            raise
        tell(str(error))
        return Checker.from_settings(replace(wanted, runs_code=False))


class Selection:
    """The tasks of a command, loaded, and the problems of each that will be run.

    A task that was named must run. One that `harness-all` brought in may be left out.
    """

    def __init__(self, settings: Settings) -> None:
        patterns = settings.problems.tasks
        if not patterns:
            raise InputError("name a task, such as starter; `redraft tasks` lists them")
        self._settings = settings.problems
        self._extract = settings.checking.extract
        named = select_tasks(pattern for pattern in patterns if pattern != HARNESS_ALL)
        self._named = {task.name for task in named}
        self._failed_downloads = 0
        self._has_chosen = False
        self.benchmarks: dict[str, Benchmark] = {}
        self.left_out: dict[str, str] = {}  # the reason, by task
        for task in select_tasks(patterns):
            with self._leaving_out(task.name):
                self._fetch(task)
                self.benchmarks[task.name] = task.load(settings.choices)
        if settings.choices.columns and not any(task.source for task in named):
            raise InputError("--columns is for a file or a data set of your own")
        # The ids of the problems that will be run. Nothing is demanded of the others.
        self.chosen = {name: self._chosen_ids(one) for name, one in self.benchmarks.items()}

    def narrow(self, given: Sequence[StoredReply]) -> None:
        """Keeps only the problems that have a given answer."""
        answered = {(reply.task, reply.task_id) for reply in given}
        for name, ids in self.chosen.items():
            self.chosen[name] = [id for id in ids if (name, id) in answered]

    def choose(self) -> None:
        """Tells each task which problems will be run, and drops those that it cannot build."""
        if not self._has_chosen:
            self.require(self._choose)
        self._has_chosen = True

    def prepare(self, checker: Checker | None) -> None:
        """Makes each task ready. Without a checker, it does what needs no code to be run."""
        self.choose()
        self.require(partial(self._prepare, checker))

    def plans(
        self, given: Sequence[StoredReply], n_samples: int = 1, rounds: int = 0
    ) -> dict[str, TaskPlan]:
        """The plan of each task. With `given` first attempts, it covers just those."""
        require_known_ids(self.benchmarks.values(), self._settings.ids)
        counts = Counter((reply.task, reply.task_id) for reply in given)
        plans = {}
        for name, benchmark in self.benchmarks.items():
            if given:
                samples = {id: counts[name, id] for id in self.chosen[name] if counts[name, id]}
            else:
                samples = dict.fromkeys(self.chosen[name], n_samples)
            if samples:
                plans[name] = _plan(benchmark, samples, rounds)
        if not plans:
            raise InputError("no sample is left after --ids, --limit, --since and --until")
        return plans

    def without_skipped(self, stored: Mapping[str, TaskPlan]) -> dict[str, TaskPlan]:
        """The stored plans, less the problems that have since turned out not to be judgeable."""
        plans = dict(stored)
        for name, benchmark in self.benchmarks.items():
            plan, kept = stored[name], set(self.chosen[name])
            dropped = plan.samples.keys() - kept
            if gone := [row for row in benchmark.skipped if row.task_id in dropped]:
                plans[name] = plan.updated(
                    samples={id: count for id, count in plan.samples.items() if id in kept},
                    skipped=(*plan.skipped, *(row.cause for row in gone)),
                )
        return plans

    def require(self, demand: Callable[[Benchmark], None]) -> None:
        """Calls `demand` on each task. One for which it raises is left out, if it may be."""
        for name, benchmark in list(self.benchmarks.items()):
            with self._leaving_out(name):
                demand(benchmark)
        if not self.benchmarks:
            name, reason = next(iter(self.left_out.items()))
            raise NotReady(f"no task can run here; {name}, for one: {reason}")

    def _prepare(self, checker: Checker | None, benchmark: Benchmark) -> None:
        name = benchmark.name
        skipped_before = len(benchmark.skipped)
        if self._extract == "evalplus" and not benchmark.has_sanitizer:
            raise InputError(f"--extract evalplus is for Python functions, not {name}")
        if checker:
            checker.prepare(benchmark)
        for row in benchmark.skipped:
            tell(f"Left out: {row.cause}")
        self._drop(benchmark, skipped_before)

    def _choose(self, benchmark: Benchmark) -> None:
        skipped_before = len(benchmark.skipped)
        benchmark.choose(self.chosen[benchmark.name])
        self._drop(benchmark, skipped_before)

    def _drop(self, benchmark: Benchmark, skipped_before: int) -> None:
        # A row that was skipped on loading may only have repeated the id of one that stays.
        gone = {row.task_id for row in benchmark.skipped[skipped_before:]}
        self.chosen[benchmark.name] = [id for id in self.chosen[benchmark.name] if id not in gone]

    @contextmanager
    def _leaving_out(self, name: str) -> Iterator[None]:
        """Turns an error about a task that was not named into the reason why it is left out."""
        try:
            yield
        except RedraftError as error:
            if name in self._named:
                raise
            self.benchmarks.pop(name, None)
            self.left_out[name] = str(error)

    def _chosen_ids(self, benchmark: Benchmark) -> list[str]:
        settings = self._settings
        ids = chosen_by_ids(benchmark, settings.ids)
        if settings.since or settings.until:
            in_window = self._in_window(benchmark)
            ids = [id for id in ids if id in in_window]
        return first_ids(benchmark, ids[settings.limit_start :], settings.limit)

    def _in_window(self, benchmark: Benchmark) -> set[str]:
        """The ids of the problems from `--since` to `--until`."""
        since = str(self._settings.since or date.min)
        until = str(self._settings.until or date.max)
        dates = {id: one.labels.date for id, one in benchmark.problems.items() if one.labels.date}
        if not dates:
            raise InputError(f"--since and --until need dates, and {benchmark.name} has none")
        ids = {id for id, day in dates.items() if since <= day <= until}
        if not ids:
            raise InputError(
                f"{benchmark.name} has no problem of those dates; its own run from "
                f"{min(dates.values())} to {max(dates.values())}"
            )
        return ids

    def _fetch(self, task: Task) -> None:
        """Downloads the data of a task that was not named. A named one does so as it loads."""
        if task.name in self._named:
            return
        missing = NotReady(f"its data is missing: `redraft setup {task.name}`")
        for file in task.files:
            if file.path.exists():
                continue
            if self._failed_downloads >= MAX_FAILED_DOWNLOADS:
                raise missing
            try:
                file.fetch()
            except DownloadTooLarge:  # a dry run refused it, so the network is not at fault
                raise
            except RedraftError as error:
                self._failed_downloads += 1
                raise missing from error
            self._failed_downloads = 0


def _plan(benchmark: Benchmark, samples: dict[str, int], rounds: int) -> TaskPlan:
    return TaskPlan(
        data_hash=benchmark.data_hash,
        of=benchmark.size,
        samples=samples,
        rounds=rounds if benchmark.task.refines else 0,
        source=benchmark.task.source,
        executes=benchmark.task.executes,
        skipped=tuple(row.cause for row in benchmark.skipped),
        has_leaderboard=benchmark.has_leaderboard,
    )


def within_plan(replies: Sequence[StoredReply], plans: Mapping[str, TaskPlan]) -> list[StoredReply]:
    """The replies to problems that are planned."""
    return [
        reply
        for reply in replies
        if reply.task in plans and reply.task_id in plans[reply.task].samples
    ]
