"""Hands jobs to workers, here or on a cluster, and to others when those are lost."""

import math
import pickle
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import Any
from weakref import ref

import cloudpickle

from redraft.errors import RunStopped, SampleFault
from redraft.judge.backlog import Backlog, may_run
from redraft.judge.executor import CLOSED, Job, settle
from redraft.judge.messages import (
    MAX_PROBLEM_BYTES_KEPT,
    MAX_PROBLEMS_KEPT,
    Connection,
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
    WorkerLost,
)
from redraft.judge.recent import Recent

MAX_WAITING = 4096
MAX_LOSSES = 3
# A worker is sent jobs ahead, so that it never idles through a round trip. The quicker they are
# the more it gets, so that many travel in one message.
MAX_SENT = 48
SENT_PER_RESULT = 3


@dataclass(eq=False)
class Member:
    """What the driver knows of one worker."""

    connection: Connection
    opened: Opened | None = None  # None while it starts
    sent: dict[int, Job] = field(default_factory=dict)  # by their numbers, oldest first
    room: int = 1  # for so many jobs
    problems: Recent[bool] = field(
        default_factory=partial(Recent, MAX_PROBLEMS_KEPT, MAX_PROBLEM_BYTES_KEPT)
    )
    failure: Exception | None = None  # why it was dismissed


class Pool:
    """The part that all executors share. A subclass adds the workers.

    A thread for each worker waits for its reports. A job is in one place at a time, the backlog
    or a worker's `sent`, so it ends once.
    """

    def __init__(self, sandbox: SandboxChoice | None, tell: Callable[[str], None]) -> None:
        self._sandbox = sandbox
        self._tell = tell
        self._told: set[str] = set()
        self._changed = threading.Condition()
        self._members: dict[Connection, Member] = {}
        self._idle: dict[Connection, Member] = {}
        self._backlog = Backlog()
        self._placed: dict[Job, tuple[Member, int]] = {}  # those that are with a worker
        self._numbers = count()
        self._ended: list[tuple[Job, Any, BaseException | None]] = []  # see `_locked`
        self._last_failure: Exception | None = None
        self._is_closed = False

    def pack(self, value: object) -> bytes:
        packed: bytes = cloudpickle.dumps(value)
        return packed

    def wait_for_room(self) -> None:
        if len(self._backlog) >= MAX_WAITING:
            with self._changed:
                self._changed.wait_for(lambda: len(self._backlog) < MAX_WAITING)

    def submit(self, jobs: Sequence[Job]) -> None:
        with self._locked():
            for job in jobs:
                self._backlog.add(job)
                # Weakly, or a job and its result would stay until garbage is collected.
                job.future.add_done_callback(partial(self._withdraw_if_cancelled, ref(job)))
            for job in jobs:
                home = self._backlog.home_of(job)
                if home and home in self._idle:
                    self._feed(self._idle[home])
            self._feed_idle()
            self._grow()
            if self._is_closed or self._last_failure:
                self._fail_stranded(jobs)

    def close(self) -> None:
        with self._locked():
            self._is_closed = True
            members = list(self._members.values())
            self._members.clear()
            self._idle.clear()
            for job in [*self._placed, *self._backlog.remove_where(lambda job: True)]:
                self._end(job, error=RunStopped(CLOSED))
            self._placed.clear()
            self._changed.notify_all()
        for member in members:
            member.connection.hang_up()
        for member in members:
            member.connection.close()

    def _grow(self) -> None:
        """Starts more workers, where the subclass can and the work calls for them."""

    def _note_loss(self, member: Member, failure: Exception) -> None:
        """Lets the subclass act on the end of a worker, or on its failure to start."""

    def _dismisses_for(self, member: Member, job: Job, error: Exception) -> bool:
        """Lets the subclass dismiss a worker for a job's error. The job then goes to another."""
        return False

    def _add(self, connection: Connection) -> Member:
        """Adds a worker, with a thread that listens to it.

        Raises RuntimeError if no thread can be started.
        """
        member = Member(connection)
        try:
            threading.Thread(target=self._listen, args=(member,), daemon=True).start()
        except RuntimeError:
            connection.close()
            raise
        self._members[connection] = member
        connection.send([Open(self._sandbox)])
        return member

    def _dismiss(self, member: Member, failure: Exception) -> None:
        """Ends a worker. Its thread then finds it lost."""
        member.failure = member.failure or failure
        self._idle.pop(member.connection, None)
        member.connection.hang_up()

    def _tell_once(self, note: str) -> None:
        if note not in self._told:
            self._told.add(note)
            self._tell(note)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Holds the lock. Futures are settled after it, since that runs their callbacks."""
        ended = []
        try:
            with self._changed:
                try:
                    yield
                finally:
                    ended, self._ended = self._ended, []
        finally:
            for job, value, error in ended:
                settle(job.future, value, error)

    def _end(self, job: Job, value: Any = None, error: BaseException | None = None) -> None:
        self._ended.append((job, value, error))

    def _listen(self, member: Member) -> None:
        try:
            while True:
                reports = member.connection.receive()
                with self._locked():
                    if not (self._is_closed or member.failure):
                        self._take_reports(member, reports)
        except Exception as error:  # even for a bug of ours, no job may be left waiting
            failure = RunStopped(str(error)) if isinstance(error, WorkerLost) else error
            member.connection.close()
            with self._locked():
                if self._members.pop(member.connection, None):
                    self._lose(member, member.failure or failure)

    def _take_reports(self, member: Member, reports: list[Report]) -> None:
        for report in reports:
            if isinstance(report, Done):
                self._take_result(member, report)
            elif isinstance(report, Returned):
                self._requeue(self._unplace(member, report.number))
            elif isinstance(report, Note):
                self._tell_once(report.text)
            elif report.error:
                self._dismiss(member, report.error)
            else:
                member.opened = report
        if results := sum(isinstance(report, Done) for report in reports):
            # It shrinks by halves: a batch that was sent early does not mean that checks are slow.
            member.room = min(max(SENT_PER_RESULT * results, member.room // 2), MAX_SENT)
        if member.opened and not member.failure:
            if not member.sent:
                self._idle[member.connection] = member
            if any(isinstance(report, Returned) for report in reports):
                self._feed_idle()  # they were recalled for those
            self._feed(member)
            self._feed_idle()
        self._changed.notify_all()

    def _take_result(self, member: Member, done: Done) -> None:
        job = member.sent[done.number]
        try:
            result = pickle.loads(done.result)
        except Exception as error:
            self._end(self._unplace(member, done.number), error=error)
            return
        if not done.raised:
            self._end(self._unplace(member, done.number), result)
        elif job.future.cancelled() or not self._dismisses_for(member, job, result):
            self._end(self._unplace(member, done.number), error=result)

    def _unplace(self, member: Member, number: int) -> Job:
        job = member.sent.pop(number)
        del self._placed[job]
        return job

    def _requeue(self, job: Job) -> None:
        if not job.future.done():
            self._backlog.add(job)

    def _feed_idle(self) -> None:
        for member in list(self._idle.values()):
            if not self._backlog:
                break
            self._feed(member)
        if self._idle and self._placed:
            self._recall_for_idle()

    def _feed(self, member: Member) -> None:
        jobs = self._choose_jobs(member)
        if not jobs:
            return
        try:
            orders: list[Order] = [run for job in jobs if (run := self._place(member, job))]
            if orders:
                self._idle.pop(member.connection, None)
                member.connection.send(orders)
        except BaseException:  # such as Ctrl-C: the worker may have got half a message
            self._dismiss(member, RunStopped("a message to a worker was cut off"))
            for job in jobs:
                if job not in self._placed:
                    self._requeue(job)
            raise
        if not orders:  # none of them could be pickled
            self._feed(member)

    def _choose_jobs(self, member: Member) -> list[Job]:
        """Takes the jobs to send to a worker next.

        A job that was lost once goes alone, since it may be what ends its workers.
        """
        if not self._backlog.has_work_for(member.connection):
            return []
        if not member.sent and (retry := self._backlog.take_retry(member.connection)):
            return [retry]
        if any(job.losses for job in member.sent.values()):
            return []
        share = math.ceil(len(self._backlog) / len(self._members))
        jobs = []
        for _ in range(min(member.room - len(member.sent), share)):
            if not (job := self._backlog.take(member.connection)):
                break
            jobs.append(job)
        return jobs

    def _place(self, member: Member, job: Job) -> Run | None:
        """The order for a job, with its problem unless the worker has that."""
        problem = None
        if job.problem and not member.problems.get(job.problem_key):
            try:
                problem = self.pack(job.problem)
            except Exception as error:
                self._end(job, error=error)
                return None
            member.problems.put(job.problem_key, True, len(problem))
        number = next(self._numbers)
        job.is_recalled = False
        member.sent[number] = job
        self._placed[job] = (member, number)
        return Run(number, job.call, job.problem_key, problem, job.private)

    def _recall_for_idle(self) -> None:
        """Asks for jobs back that were sent ahead, so that none waits behind a slow check."""
        idle_machines = {connection.machine: connection for connection in self._idle}
        for member in self._members.values():
            ahead = list(member.sent.items())[1:]
            recalls: list[Order] = []
            for number, job in ahead[len(ahead) // 2 :]:
                is_wanted = any(may_run(idle, job.machines) for idle in idle_machines.values())
                if is_wanted and not job.is_recalled:
                    job.is_recalled = True
                    recalls.append(Recall(number, interrupts=False))
            if recalls:
                member.connection.send(recalls)

    def _withdraw_if_cancelled(self, held: ref[Job], future: Future[Any]) -> None:
        job = held()
        if not (job and future.cancelled()):
            return
        with self._locked():
            self._backlog.discard(job)
            if job in self._placed:
                member, number = self._placed[job]
                member.connection.send([Recall(number, interrupts=True)])
            self._changed.notify_all()

    def _lose(self, member: Member, failure: Exception) -> None:
        self._idle.pop(member.connection, None)
        self._backlog.forget_homes()
        self._last_failure = member.failure = failure
        for number in list(member.sent):
            job = self._unplace(member, number)
            job.losses += 1
            if job.losses < MAX_LOSSES:
                self._requeue(job)
            else:
                cause = f"{MAX_LOSSES} workers were lost during its check ({failure})"
                self._end(job, error=SampleFault(cause))
        self._note_loss(member, failure)
        self._feed_idle()
        self._fail_stranded()
        self._changed.notify_all()

    def _fail_stranded(self, among: Sequence[Job] | None = None) -> None:
        """Ends the waiting jobs that no worker is left to run."""
        machines = {connection.machine: connection for connection in self._members}

        def is_stranded(job: Job) -> bool:
            return not any(may_run(connection, job.machines) for connection in machines.values())

        if among is None or any(map(is_stranded, among)):
            for job in self._backlog.remove_where(is_stranded):
                self._end(job, error=RunStopped(CLOSED) if self._is_closed else self._stop())

    def _stop(self) -> Exception:
        """The error of a job that no worker is left to run."""
        return RunStopped(f"no worker is left to run the checks ({self._last_failure})")
