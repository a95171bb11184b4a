"""A worker: it owns a sandbox, keeps its problems, and runs the driver's jobs one at a time.

It is a process of its own, on the driver's machine or on a node of a cluster.
"""

import hashlib
import pickle
import threading
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from redraft.benchmarks.problem import Problem
from redraft.errors import InputError, RunStopped
from redraft.judge.messages import (
    MAX_PROBLEM_BYTES_KEPT,
    MAX_PROBLEMS_KEPT,
    Done,
    Note,
    Open,
    Opened,
    Order,
    Recall,
    Report,
    Returned,
    Run,
    SandboxChoice,
)
from redraft.judge.recent import Recent
from redraft.records import Answer, Verdict
from redraft.sandbox.base import NoSandbox, Sandbox
from redraft.sandbox.choose import open_sandbox
from redraft.sandbox.limited import MemoryLimited
from redraft.sandbox.view import in_sight
from redraft.suites.base import Check

MAX_VERDICTS_KEPT = 2048  # a failure takes a few kilobytes at most
GATHERING_SECONDS = 0.1  # the longest that a result waits for others to travel with


@dataclass
class _KeptProblem:
    """A problem as it arrived. It is unpickled by the first job that needs it."""

    packed: bytes

    @cached_property
    def problem(self) -> Problem:
        problem: Problem = pickle.loads(self.packed)
        self.packed = b""
        return problem


@dataclass
class _Job:
    order: Run
    kept: _KeptProblem | None
    is_interrupted: bool = False


@dataclass
class Context:
    """What a job's call may use."""

    sandbox: Sandbox
    tell: Callable[[str], None]
    _job: _Job
    _verdicts: Recent[Verdict]

    @property
    def problem(self) -> Problem:
        assert self._job.kept
        return self._job.kept.problem

    def check(self, answer: Answer, partial: bool) -> Verdict:
        """Runs the problem's tests, unless this very answer has lately been through them."""
        text = ascii((answer.code, answer.files, answer.session)).encode()
        key = (self._job.order.problem_key, partial, hashlib.sha256(text).digest())
        verdict = self._verdicts.get(key)
        if verdict is None:
            verdict = Check(self.problem.suite, answer, partial).run(self.sandbox)
            if not self._job.is_interrupted:
                self._verdicts.put(key, verdict)
        return verdict


class Worker:
    """One thread calls `run`, while another passes the driver's orders to `take`."""

    def __init__(self, send: Callable[[list[Report]], None]) -> None:
        self._send = send
        self._problems = Recent[_KeptProblem](MAX_PROBLEMS_KEPT, MAX_PROBLEM_BYTES_KEPT)
        self._verdicts = Recent[Verdict](MAX_VERDICTS_KEPT, 0)
        self._lock = threading.Lock()
        self._has_orders = threading.Condition(self._lock)
        self._has_reports = threading.Condition(self._lock)
        self._sending = threading.Lock()
        self._opening: Open | None = None
        self._sandbox: Sandbox | None = None
        self._queued: dict[int, _Job] = {}
        self._running: _Job | None = None
        self._reports: list[Report] = []  # not sent yet
        self._out_of_sight: set[Path] = set()
        self._is_closed = False

    def take(self, orders: list[Order]) -> None:
        interrupted = None
        with self._lock:
            for order in orders:
                if isinstance(order, Run):
                    self._queued[order.number] = _Job(order, self._keep_problem(order))
                elif isinstance(order, Recall):
                    interrupted = self._recall(order) or interrupted
                else:
                    self._opening = order
            self._has_orders.notify()
        if interrupted:
            interrupted.close()

    def run(self) -> None:
        """Serves until it is closed, or finds that it has no sandbox."""
        with self._lock:
            self._has_orders.wait_for(lambda: self._opening or self._is_closed)
        if not self._opening:
            return
        choice = self._opening.sandbox
        try:
            threading.Thread(target=self._send_stragglers, daemon=True).start()
            sandbox = self._open(choice)
        except Exception as error:
            self._send([Opened(error=_portable(error))])
            return
        self._send([Opened(sandbox.name, sandbox.runtime)])
        choice = choice and choice.settled(sandbox.name)
        while job := self._next_job():
            choice = choice and self._hiding(choice, job.order.private)
            self._finish(self._result_of(job, choice))

    def close(self) -> None:
        """Ends the sandbox, and with it any check. From any thread."""
        with self._lock:
            self._is_closed = True
            sandbox, self._sandbox = self._sandbox, None
            self._has_orders.notify()
            self._has_reports.notify()
        if sandbox:
            sandbox.close()

    def _keep_problem(self, order: Run) -> _KeptProblem | None:
        if order.problem is not None:
            self._problems.put(order.problem_key, _KeptProblem(order.problem), len(order.problem))
        return self._problems.get(order.problem_key)

    def _recall(self, order: Recall) -> Sandbox | None:
        """Gives the sandbox that must be closed to stop the job. The next job opens another."""
        running = self._running
        if self._queued.pop(order.number, None):
            self._hold(Returned(order.number))
        elif order.interrupts and running and running.order.number == order.number:
            running.is_interrupted = True
            sandbox, self._sandbox = self._sandbox, None
            return sandbox
        return None

    def _hiding(self, choice: SandboxChoice, private: tuple[Path, ...]) -> SandboxChoice:
        """Returns a choice that hides the folders too, and closes a sandbox that shows one.

        A checker's problems come after its sandbox has been opened.
        """
        shown = in_sight(set(private) - self._out_of_sight).difference(choice.private)
        self._out_of_sight.update(private)
        if not shown:
            return choice
        with self._lock:
            sandbox, self._sandbox = self._sandbox, None
        if sandbox:
            sandbox.close()
        return choice._replace(private=(*choice.private, *shown))

    def _open(self, choice: SandboxChoice | None) -> Sandbox:
        sandbox: Sandbox = NoSandbox()
        if choice:
            sandbox = open_sandbox(
                choice.name,
                image=choice.image,
                private=choice.private,
                tell=self._tell,
                was_auto=choice.was_auto,
            )
            if choice.memory_bytes:
                sandbox = MemoryLimited(sandbox, choice.memory_bytes)
        with self._lock:
            if not self._is_closed:
                self._sandbox = sandbox
                return sandbox
        sandbox.close()
        raise RunStopped("the worker has been closed")

    def _next_job(self) -> _Job | None:
        with self._lock:
            while not (self._queued or self._is_closed):
                self._has_orders.wait()
            if self._is_closed:
                return None
            self._running = self._queued.pop(next(iter(self._queued)))
            return self._running

    def _result_of(self, job: _Job, choice: SandboxChoice | None) -> Done:
        number = job.order.number
        try:
            sandbox = self._sandbox or self._open(choice)
            if job.is_interrupted:
                raise RunStopped("the check was cancelled")
            call = pickle.loads(job.order.call)
            value = call(Context(sandbox, self._tell, job, self._verdicts))
            return Done(number, pickle.dumps(value), raised=False)
        except Exception as error:
            return Done(number, pickle.dumps(_portable(error)), raised=True)

    def _finish(self, done: Done) -> None:
        """Results gather while enough jobs are queued to last until the driver has sent more."""
        with self._lock:
            self._running = None
            if len(self._queued) > len(self._reports) + 1:
                self._hold(done)
                return
            self._reports.append(done)
        self._send_reports()

    def _hold(self, report: Report) -> None:
        self._reports.append(report)
        self._has_reports.notify()

    def _send_stragglers(self) -> None:
        """Sends waiting reports after a short pause, so that none waits for a slow check."""
        while not self._is_closed:
            with self._lock:
                self._has_reports.wait_for(lambda: self._reports or self._is_closed)
            time.sleep(GATHERING_SECONDS)
            self._send_reports()

    def _send_reports(self) -> None:
        with self._sending:
            with self._lock:
                reports, self._reports = self._reports, []
            if reports and not self._is_closed:
                self._send(reports)

    def _tell(self, text: str) -> None:
        with self._lock:
            self._reports.append(Note(text))
        self._send_reports()


def _portable(error: Exception) -> Exception:
    """The error with its traceback as a note, or a plainer one if it does not survive pickling."""
    note = "In a worker:\n" + "".join(traceback.format_exception(error))
    try:
        portable: Exception = pickle.loads(pickle.dumps(error))
    except Exception:
        portable = RuntimeError(repr(error))
        for kind in (InputError, RunStopped):
            if isinstance(error, kind):
                portable = kind(str(error))
    portable.add_note(note)
    return portable
