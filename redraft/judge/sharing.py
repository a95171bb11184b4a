"""Judges the very same reply to a problem only once."""

import hashlib
import pickle
import threading
from collections.abc import Hashable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from redraft.benchmarks.problem import Problem
from redraft.errors import RunStopped
from redraft.judge.executor import Executor, Job, settle
from redraft.judge.preparing import Prepared
from redraft.judge.recent import Recent

MAX_KEPT = 10_000
MAX_BYTES_KEPT = 32 << 20  # of the replies, whose code a result holds


class Request(NamedTuple):
    prepared: Prepared
    problem: Problem
    call: object  # an `AttemptCall` or an `OutcomeCall`


@dataclass(slots=True)
class _Running:
    job: Job
    waiting: set[Future[Any]]


class SharedResults:
    """Lets equal jobs share one check and its result.

    Each caller has a future of its own, and a job is cancelled when all have given up.

    A fault is not kept, so it can be tried again.
    """

    def __init__(self, executor: Executor) -> None:
        self._executor = executor
        self._lock = threading.Lock()
        self._running: dict[Hashable, _Running] = {}
        self._known = Recent[Any](MAX_KEPT, MAX_BYTES_KEPT)

    def submit(self, requests: Sequence[Request]) -> list[Future[Any]]:
        """Blocks while the executor's queue is full."""
        self._executor.wait_for_room()
        jobs: list[Job] = []
        try:
            futures = [self._join(request, jobs) for request in requests]
            self._executor.submit(jobs)
        except BaseException:  # such as Ctrl-C: other callers may have joined these jobs
            for job in jobs:
                job.future.cancel()
            raise
        return futures

    def _join(self, request: Request, new_jobs: list[Job]) -> Future[Any]:
        call = pickle.dumps(request.call)
        problem_key = (request.prepared.identity, request.problem.task_id)
        key = (problem_key, hashlib.sha256(call).digest())
        future: Future[Any] = Future()
        with self._lock:
            if (known := self._known.get(key)) is not None:
                future.set_result(known)
                return future
            running = self._running.get(key)
            if running is None:
                prepared = request.prepared
                job = Job(call, prepared.machines, request.problem, problem_key, prepared.private)
                running = self._running[key] = _Running(job, set())
                job.future.add_done_callback(partial(self._finish, key, running))
                new_jobs.append(job)
            running.waiting.add(future)
        future.add_done_callback(partial(self._leave_if_cancelled, key))
        return future

    def _finish(self, key: Hashable, running: _Running, ended: Future[Any]) -> None:
        error = RunStopped("the check was cancelled") if ended.cancelled() else ended.exception()
        result = None if error else ended.result()
        with self._lock:
            if self._running.get(key) is running:
                del self._running[key]
            if error is None:
                self._known.put(key, result, len(running.job.call))
            waiting = list(running.waiting)
        for future in waiting:
            settle(future, result, error)

    def _leave_if_cancelled(self, key: Hashable, future: Future[Any]) -> None:
        if not future.cancelled():
            return
        with self._lock:
            running = self._running.get(key)
            if running is None:
                return
            running.waiting.discard(future)
            if running.waiting:
                return
            del self._running[key]
        running.job.future.cancel()
