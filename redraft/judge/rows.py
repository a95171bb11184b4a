"""Turns the problems that `Checker.check` is given into prepared ones, and keeps those."""

import hashlib
import os
import pickle
import threading
import time
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, cast
from weakref import WeakValueDictionary

from redraft.benchmarks.base import Benchmark
from redraft.benchmarks.problem import Problem
from redraft.benchmarks.task import Choices
from redraft.data.places import TOO_DEEP, ArrowRow
from redraft.errors import InputError, InvalidRows
from redraft.judge.preparing import Prepared
from redraft.judge.recent import Recent
from redraft.registry import TASKS, is_bundled, select_tasks

if TYPE_CHECKING:  # it is slow to import
    from redraft.project_sets.base import ProjectSet

GivenProblem = Mapping[str, Any] | Sequence[str]  # a task file's row, or a task's name and an id
Prepare = Callable[[Benchmark], Prepared]
Found = tuple[Benchmark, Prepared, Problem]
Stamps = dict[Path, tuple[int, ...] | None]

MAX_KEPT = 2048
MAX_BYTES_KEPT = 64 << 20
MAX_THREADS = 64
# Some file systems give all changes within this time the same date.
CLOCK_STEP_NANOSECONDS = 2 * 10**9
# More files than this are looked at only now and then, since each look takes milliseconds.
MAX_ALWAYS_WATCHED = 2000
TRUSTED_SECONDS_A_FILE = 0.001
_NOT_ONE_TASK = "should name one task, whose answers are run"


class ReadyTask(NamedTuple):
    benchmark: Benchmark
    prepared: Prepared


class _Source(NamedTuple):
    """Where a given problem comes from."""

    key: Hashable
    content: Mapping[str, Any] | str  # a row, or a task's name
    size: int = 0
    only: str | None = None  # the id of a project, each of which is slow to prepare


@dataclass
class _Loaded:
    benchmark: Benchmark
    prepared: Prepared | str  # or why it was refused
    stamps: Stamps | None  # of the files that it was read from; None if those were too new to tell
    trusted_until: float = 0.0

    def is_current(self) -> bool:
        if self.stamps is None:
            return False
        if time.monotonic() < self.trusted_until:
            return True
        if self.stamps != _stamps(self.stamps):
            return False
        if len(self.stamps) > MAX_ALWAYS_WATCHED:
            self.trusted_until = time.monotonic() + len(self.stamps) * TRUSTED_SECONDS_A_FILE
        return True

    def ready(self) -> ReadyTask:
        if isinstance(self.prepared, str):
            raise InputError(self.prepared)
        return ReadyTask(self.benchmark, self.prepared)


class Rows:
    """Turns callers' rows and tasks into problems, and keeps them.

    A row or task is prepared once, however many threads ask, and again if its files change.
    """

    def __init__(self, choices: Choices, cores: int, *, from_clients: bool = False) -> None:
        """Problems that are `from_clients` may name nothing on this machine but bundled tasks."""
        self._choices = choices
        self._from_clients = from_clients
        self._threads = min(cores + 1, MAX_THREADS)
        self._lock = threading.Lock()
        self._loaded = Recent[_Loaded](MAX_KEPT, MAX_BYTES_KEPT)
        self._loading: WeakValueDictionary[Hashable, threading.Lock] = WeakValueDictionary()
        self._sets: dict[str, ProjectSet] = {}
        self._reading_set = threading.Lock()

    def find(self, problems: Sequence[GivenProblem], prepare: Prepare) -> list[Found | Exception]:
        """Gives each problem, or why it cannot be judged."""
        tasks = self.tasks(problems, prepare)
        return [
            _or_error(_problem_in, task, given) if isinstance(task, ReadyTask) else task
            for task, given in zip(tasks, problems, strict=True)
        ]

    def tasks(
        self, problems: Sequence[GivenProblem], prepare: Prepare
    ) -> list[ReadyTask | Exception]:
        """Gives the task of each problem, or why it cannot be judged."""
        folder = os.getcwd()  # where the paths in a row start
        distinct = {id(given): given for given in problems}
        sources = {
            identity: _or_error(_source_of, given, folder) for identity, given in distinct.items()
        }
        wanted = {one.key: one for one in sources.values() if isinstance(one, _Source)}
        loaded = self._load_all(wanted.values(), prepare)
        found: dict[int, ReadyTask | Exception] = {}
        for identity, source in sources.items():
            task = loaded[source.key] if isinstance(source, _Source) else source
            found[identity] = _or_error(task.ready) if isinstance(task, _Loaded) else task
        return [found[id(given)] for given in problems]

    def find_one(self, given: GivenProblem, prepare: Prepare) -> Found:
        """Gives a problem with its benchmark, or raises why it cannot be judged."""
        task = self._load(prepare, _source_of(given, os.getcwd()))
        return _problem_in(task.ready(), given)

    def _load_all(
        self, sources: Iterable[_Source], prepare: Prepare
    ) -> dict[Hashable, _Loaded | Exception]:
        loaded: dict[Hashable, _Loaded | Exception] = {}
        missing: dict[Hashable, _Source] = {}
        for source in sources:
            kept = self._kept(source)
            if kept and kept.is_current():
                loaded[source.key] = kept
            else:
                missing[source.key] = source
        load = partial(_or_error, partial(self._load, prepare))
        if len(missing) <= 1:
            return loaded | {key: load(source) for key, source in missing.items()}
        threads = ThreadPoolExecutor(self._threads, "row")  # each waits for its rows' trials
        try:
            return loaded | dict(zip(missing, threads.map(load, missing.values()), strict=True))
        finally:
            threads.shutdown(wait=False, cancel_futures=True)

    def _kept(self, source: _Source) -> _Loaded | None:
        with self._lock:
            return self._loaded.get(source.key)

    def _load(self, prepare: Prepare, source: _Source) -> _Loaded:
        """Prepares a source, unless a current result is kept.

        A refusal is kept, and a fault of the sandbox is not.
        """
        with self._lock:
            loading = self._loading.setdefault(source.key, threading.Lock())
        with loading:
            kept = self._kept(source)
            if kept and kept.is_current():
                return kept
            began = time.time_ns()
            benchmark = self._read(source.content) if source.only is None else self._part(source)
            stamps = _settled_stamps(benchmark.paths_read, began)
            if kept and kept.benchmark.data_hash == benchmark.data_hash:
                loaded = replace(kept, stamps=stamps)
            else:
                prepared = _prepared_or_refusal(benchmark, prepare, source.only)
                loaded = _Loaded(benchmark, prepared, stamps)
            with self._lock:
                self._loaded.put(source.key, loaded, source.size)
            return loaded

    def _part(self, source: _Source) -> Benchmark:
        """Returns a benchmark of projects that is prepared by itself. Its rows are read once."""
        name = str(source.content)
        with self._reading_set:
            if name not in self._sets:
                self._sets[name] = cast("ProjectSet", self._read(name))
            return self._sets[name].unprepared_copy()

    def _read(self, content: Mapping[str, Any] | str) -> Benchmark:
        if not isinstance(content, str):
            from redraft.taskfiles.benchmark import benchmark_of  # slow to import

            return benchmark_of(content, self._choices, self_contained=self._from_clients)
        if self._from_clients and not is_bundled(content):
            raise InputError(f"a service takes a row or a bundled task, and not {content[:80]!r}")
        task, *others = select_tasks([content])
        # A client's run may have tasks that are scored on text among the others.
        if others or not (task.executes or self._from_clients):
            raise InputError(f"{content} {_NOT_ONE_TASK}")
        benchmark: Benchmark = task.load(replace(self._choices, skip_invalid=True))
        return benchmark


def _or_error(function: Callable[..., Any], *arguments: Any) -> Any:
    """What the function returns or raises: one row's trouble must not disturb the others."""
    try:
        return function(*arguments)
    except Exception as error:
        return error


def pickled_row(row: Mapping[str, Any]) -> bytes:
    """Bytes that are equal only for rows that are judged alike."""
    return pickle.dumps((dict(row), isinstance(row, ArrowRow)))


def _source_of(given: GivenProblem, folder: str) -> _Source:
    if isinstance(given, Mapping):
        try:
            packed = pickled_row(given)
        except RecursionError as error:
            raise InputError(f"the problem: {TOO_DEEP}") from error
        return _Source((folder, hashlib.sha256(packed).digest()), given, len(packed))
    if isinstance(given, str) or len(given) != 2:
        raise InputError('a problem is a dict of columns, or a pair such as ("mbppplus", "Mbpp/2")')
    name, task_id = map(str, given)
    if name in TASKS and TASKS[name].has_projects:
        return _Source((name, task_id), name, only=task_id)
    return _Source((folder, name), name)


def _prepared_or_refusal(
    benchmark: Benchmark, prepare: Prepare, only: str | None
) -> Prepared | str:
    try:
        benchmark.choose(list(benchmark.problems) if only is None else [_id_of(benchmark, only)])
        prepared = prepare(benchmark)
    except InputError as error:
        return error.rows[0].cause if only and isinstance(error, InvalidRows) else str(error)
    try:
        benchmark.require_visible_tests()
    except InputError:
        return prepared
    return prepared._replace(has_visible_tests=True)


def _problem_in(task: ReadyTask, given: GivenProblem) -> Found:
    benchmark = task.benchmark
    if isinstance(given, Mapping):
        [problem] = benchmark.problems.values()
        return *task, problem
    name, written = map(str, given)
    if not benchmark.task.executes:
        raise InputError(f"{name} {_NOT_ONE_TASK}")
    task_id = _id_of(benchmark, written)
    problem = benchmark.problems[task_id]
    if problem.labels.unpassable:
        raise InputError(f"not even the reference of {task_id} passes here")
    return *task, problem


def _id_of(benchmark: Benchmark, written: str) -> str:
    task_id = benchmark.find_id(written)
    for row in benchmark.skipped:
        if row.task_id == (task_id or written):
            raise InputError(row.cause)
    if not task_id:
        raise InputError(f"{benchmark.name} has no problem {written!r}")
    return task_id


def _stamps(paths: Iterable[Path]) -> Stamps:
    """For each file or folder, what changes when it does: its times first."""
    stamps: Stamps = {}
    for path in paths:
        try:
            status = path.stat()
            stamps[path] = (status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino)
        except OSError:
            stamps[path] = None
    return stamps


def _settled_stamps(paths: Iterable[Path], read_at: int) -> Stamps | None:
    """Returns the files' stamps, or None if one changed too lately to be trusted.

    A further change within one step of the clock might leave its stamp as it is.
    """
    stamps = _stamps(paths)
    changed_at = max((stamp[0] for stamp in stamps.values() if stamp), default=0)
    return stamps if changed_at < read_at - CLOCK_STEP_NANOSECONDS else None
