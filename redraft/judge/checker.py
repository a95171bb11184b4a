"""The one checker, for runs, `score`, rewards and clusters. `redraft.Checker` adds episodes."""

import asyncio
import logging
import os
import threading
import weakref
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Self, cast

from redraft.benchmarks.base import Benchmark
from redraft.benchmarks.problem import Problem
from redraft.errors import InputError, NotReady, ProvokedFault, RedraftError, RunStopped
from redraft.extraction.kinds import Method
from redraft.extras import require
from redraft.judge import preparing
from redraft.judge.batch import Batch
from redraft.judge.borrowed import Borrowed
from redraft.judge.executor import CLOSED, Executor
from redraft.judge.judging import AttemptCall, Outcome, OutcomeCall, answer_in
from redraft.judge.local import LocalExecutor
from redraft.judge.messages import SandboxChoice
from redraft.judge.options import CheckerOptions, checked_deadline, checked_options
from redraft.judge.preparing import Prepared
from redraft.judge.rows import GivenProblem, ReadyTask, Rows
from redraft.judge.settings import CheckerSettings
from redraft.judge.sharing import Request, SharedResults
from redraft.judge.shortcuts import usual_words
from redraft.records import MAX_REPLY_CHARACTERS, Answer, Attempt, GivenTests, Ran, StoredReply
from redraft.sandbox.base import MIB, NoSandbox

if TYPE_CHECKING:  # few checkers need it, and it is slow to load
    from redraft.judge.remote import Service

ROWS_AT_ONCE = 256  # are prepared and queued, while the workers judge those before them

_NO_REPLY = f"a reply should be text, of {MAX_REPLY_CHARACTERS:,} characters at most"

Pending = Future[Outcome] | Outcome


class Checker:
    """Judges replies on warm workers, for any number of threads and event loops at once.

    A pickled or forked copy starts workers of its own. A fault is never a verdict.
    """

    _state: "_State | None"  # None until it is opened

    def __init__(self, **options: Any) -> None:
        """The workers start with the first check, or with `with`."""
        self._set_up(checked_options(options), logging.getLogger("redraft").info)

    @classmethod
    def from_settings(
        cls, settings: CheckerSettings, tell: Callable[[str], None] = lambda note: None
    ) -> Self:
        """A checker for a command, which has its user's consent. Raises if no sandbox works."""
        checker = cls.__new__(cls)
        checker._set_up(CheckerOptions(settings), tell)
        return checker.__enter__()

    def __getstate__(self) -> CheckerOptions:
        return self.options

    def __setstate__(self, options: CheckerOptions) -> None:
        self._set_up(options, logging.getLogger("redraft").info)

    def __enter__(self) -> Self:
        """Opens the checker. Raises where there is no working sandbox."""
        self._opened()
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Ends the workers, and any check that still runs."""
        with self._lock:
            state, self._state = self._state, None
        if state:
            state.close()

    def check(
        self,
        problems: Sequence[GivenProblem],
        replies: Sequence[str],
        *,
        partial: bool = False,
        deadline: float | None = None,
    ) -> list[Outcome]:
        """Judges each reply. With `partial`, every test runs, and a score is the share passed.

        A reply that has not been judged after `deadline` seconds gets a fault.
        """
        _require_two_lists(problems, replies)
        deadline = checked_deadline(deadline)
        rows: list[Pending] = []
        with Batch() as batch:

            def judge() -> None:
                self._begin(problems, replies, partial, batch, rows)
                for row in rows:
                    outcome_of(row)

            if deadline is None:
                judge()
            else:
                # Opening the sandbox and trying the rows block too, and count towards the deadline.
                thread = threading.Thread(target=judge, daemon=True)
                try:
                    thread.start()
                except RuntimeError as error:
                    return [fault_of(error)] * len(replies)
                thread.join(deadline)
            return _outcomes_so_far(rows, len(replies), deadline)

    async def acheck(
        self,
        problems: Sequence[GivenProblem],
        replies: Sequence[str],
        *,
        partial: bool = False,
        deadline: float | None = None,
    ) -> list[Outcome]:
        """As `check`, without blocking the event loop. To cancel it stops its checks."""
        _require_two_lists(problems, replies)
        deadline = checked_deadline(deadline)
        rows: list[Pending] = []
        with Batch() as batch:
            with suppress(TimeoutError):
                async with asyncio.timeout(deadline):
                    try:
                        await asyncio.to_thread(
                            self._begin, problems, replies, partial, batch, rows
                        )
                    except RuntimeError as error:  # no thread could be started
                        return [fault_of(error)] * len(replies)
                    for row in rows:
                        if isinstance(row, Future) and not row.done():
                            with suppress(Exception):  # it is that row's fault, below
                                await asyncio.wrap_future(row)
            return _outcomes_so_far(rows, len(replies), deadline)

    # The rest is for commands, which load their benchmarks themselves, and for episodes.

    @property
    def settings(self) -> CheckerSettings:
        return self.options.settings

    @property
    def executor(self) -> "Executor | Service":
        return self._open_state().executor

    @property
    def outage(self) -> RunStopped | None:
        """Why its service was given up, unless that has answered since."""
        state = self._state
        return state.service.outage if state and state.service else None

    def prepare(self, benchmark: Benchmark) -> None:
        """Comes before a benchmark's first attempt. Raises NotReady unless its checks can run."""
        if benchmark.task.executes and not self.settings.runs_code:
            raise NotReady("there is no working sandbox; see `redraft doctor`")
        state = self._open_state()
        with Batch() as batch:
            prepared = state.prepare(benchmark, batch)
        state.prepared[benchmark] = prepared

    def find(self, given: GivenProblem) -> tuple[Benchmark, Problem]:
        """Loads and prepares a problem as `check` does, for `attempt`. Raises if it cannot."""
        state = self._opened()
        with Batch() as batch:
            benchmark, prepared, problem = state.rows.find_one(
                given, lambda new: state.prepare(new, batch)
            )
        state.prepared[benchmark] = prepared
        return benchmark, problem

    async def attempt(
        self,
        benchmark: Benchmark,
        reply: StoredReply,
        method: Method,
        *,
        compares: bool = True,
        partial: bool = False,
    ) -> Attempt:
        """Judges a reply, and raises any fault.

        If it `compares`, a first attempt also gets the verdicts that are shown beside its own:
        on the reply as EvalPlus would read it, and on the first draft among its cells.
        """
        state = self._open_state()
        problem = benchmark.problems[reply.task_id]
        call = AttemptCall(
            reply.text,
            reply.continues_prompt,
            reply.finish,
            reply.builds_on,
            reply.submission,
            _method_for(reply, method),
            compares and reply.round == 0,
            partial,
        )
        [judged] = state.results.submit([Request(state.prepared[benchmark], problem, call)])
        return Attempt(
            task=reply.task,
            task_id=reply.task_id,
            sample=reply.sample,
            round=reply.round,
            reply=reply.text,
            feedback=reply.feedback,
            labels=problem.labels,
            usual_words=usual_words(problem),
            **await asyncio.wrap_future(judged),
        )

    async def execute(
        self,
        benchmark: Benchmark,
        task_id: str,
        code: str,
        seconds: float,
        tests: GivenTests | None,
    ) -> Ran:
        """Runs a feedback mode's code, alone or on the mode's own tests, and raises any fault."""
        from redraft.judge.executing import ExecutionCall  # few runs need it, and it loads slowly

        state = self._open_state()
        call = ExecutionCall(code, seconds, tests)
        request = Request(state.prepared[benchmark], benchmark.problems[task_id], call)
        [result] = state.results.submit([request])
        ran: Ran = await asyncio.wrap_future(result)
        return ran

    def effort(self, benchmark: Benchmark, task_id: str) -> float:
        """A guess at how long a check takes, so that long ones can start first."""
        executor = self.executor
        unopened = NoSandbox(name=executor.sandbox_name, runtime=executor.runtime)
        return benchmark.problems[task_id].effort(unopened)

    def note_references(self, benchmark: Benchmark, attempts: Sequence[Attempt]) -> None:
        state = self._open_state()
        if not state.service:
            preparing.note_references(benchmark, attempts, state.workers)
        elif preparing.remembers_references(benchmark):  # no client may change others' verdicts
            self._tell("The service keeps no record of this; run the same on its machine for that.")

    # These are for a service, whose requests bring options of their own.

    @property
    def workers(self) -> Executor:
        return self._open_state().workers

    def beside(self, options: CheckerOptions) -> "Checker":
        """An open checker with other options, on this one's workers."""
        memory = options.settings.memory
        other = Checker.__new__(Checker)
        other._set_up(options, self._tell)
        other._state = _State(other, Borrowed(self.workers, memory and memory * MIB))
        return other

    def queue(
        self, problems: Sequence[GivenProblem], replies: Sequence[str], partial: bool, batch: Batch
    ) -> list[Pending]:
        """Begins the checks that `check` would wait for. They end with the batch."""
        rows: list[Pending] = []
        self._begin(problems, replies, partial, batch, rows)
        return rows

    def load(self, problems: Sequence[GivenProblem], batch: Batch) -> list[ReadyTask | Exception]:
        """Gives the task of each problem, or why it cannot be judged."""
        state = self._open_state()
        return state.rows.tasks(problems, lambda new: state.prepare(new, batch))

    def submit(self, requests: Sequence[Request], batch: Batch) -> list[Future[Any]]:
        futures = self._open_state().results.submit(requests)
        batch.add(futures)
        return futures

    def _set_up(self, options: CheckerOptions, tell: Callable[[str], None]) -> None:
        self.options = options
        self._tell = tell
        self._start_afresh()
        _checkers.add(self)

    def _start_afresh(self) -> None:
        self._lock = threading.Lock()
        self._state = None

    def _opened(self) -> "_State":
        with self._lock:
            if self._state is None:
                self._state = _State(self, _open_executor(self.options, self._tell))
            return self._state

    def _open_state(self) -> "_State":
        if self._state is None:
            raise RunStopped(CLOSED)
        return self._state

    def _begin(
        self,
        problems: Sequence[GivenProblem],
        replies: Sequence[str],
        partial: bool,
        batch: Batch,
        rows: list[Pending],
    ) -> None:
        """Queues the checks, and adds each to `rows`. What goes wrong is not the model's fault."""
        problems, replies = list(problems), list(replies)
        try:
            state = self._opened()
            for start in range(0, len(replies), ROWS_AT_ONCE):
                part = slice(start, start + ROWS_AT_ONCE)
                rows += self._queue(state, problems[part], replies[part], partial, batch)
        except Exception as error:
            rows += [fault_of(error)] * (len(replies) - len(rows))

    def _queue(
        self,
        state: "_State",
        problems: Sequence[GivenProblem],
        replies: Sequence[str],
        partial: bool,
        batch: Batch,
    ) -> list[Pending]:
        if state.service and state.service.takes_as_given(problems):
            return _send(state.service, problems, replies, partial, batch)
        templates = tuple(self.options.templates.items())
        quotes = self.options.feedback_tests or "all"
        rows: dict[int, Pending] = {}
        requests: dict[int, Request] = {}
        all_found = state.rows.find(problems, lambda new: state.prepare(new, batch))
        for number, found in enumerate(all_found):
            reply = replies[number]
            if not _is_reply(reply):
                rows[number] = _refused(reply)
            elif isinstance(found, Exception):
                rows[number] = Outcome(fault=fault_of(found).fault)  # no reply has had a part in it
            else:
                text = reply.encode(errors="replace").decode()
                _, prepared, problem = found
                has_none = quotes == "visible" and not prepared.has_visible_tests
                call = OutcomeCall(
                    text, self.settings.extract, partial, templates, "none" if has_none else quotes
                )
                requests[number] = Request(prepared, problem, call)
        futures = state.results.submit(list(requests.values()))
        batch.add(futures)
        rows.update(zip(requests, futures, strict=True))
        return [rows[number] for number in range(len(replies))]


class _State:
    """What an open checker holds. It belongs to the process that opened it."""

    def __init__(self, checker: Checker, executor: "Executor | Service") -> None:
        options = checker.options
        self.executor = executor
        self.service = cast("Service", executor) if options.settings.uses_service else None
        self.results = self.service or SharedResults(self.workers)
        self.rows = Rows(options.choices, executor.cores, from_clients=options.from_clients)
        self._tell = checker._tell
        self.prepared = weakref.WeakKeyDictionary[Benchmark, Prepared]()
        self.close = weakref.finalize(checker, _close, executor, os.getpid())

    @property
    def workers(self) -> Executor:
        assert not self.service
        return cast(Executor, self.executor)

    def prepare(self, benchmark: Benchmark, batch: Batch) -> Prepared:
        if self.service:
            return self.service.prepare(benchmark, batch, self._tell)
        return preparing.prepare(benchmark, self.workers, batch, self._tell)


def read_answer(benchmark: Benchmark, reply: StoredReply, method: Method) -> Answer:
    """Reads a reply in this process, where no verdict is wanted."""
    return answer_in(benchmark.problems[reply.task_id], reply, _method_for(reply, method))


def _method_for(reply: StoredReply, method: Method) -> Method:
    return "none" if reply.is_patch else method


def _close(executor: "Executor | Service", owner: int) -> None:
    if os.getpid() == owner:
        executor.close()


def _open_executor(options: CheckerOptions, tell: Callable[[str], None]) -> "Executor | Service":
    settings = options.settings
    if settings.checker_url and settings.ray_address:
        raise InputError("give --checker-url or --ray-address, and not both")
    if settings.uses_service:
        from redraft.judge.remote import Service

        return Service(options, tell)
    if not settings.runs_code:
        return LocalExecutor(None, settings.workers, tell)
    private = tuple(folder.resolve() for folder in settings.private)
    memory_bytes = settings.memory and settings.memory * MIB
    sandbox = SandboxChoice(settings.sandbox, settings.docker_image, private, memory_bytes)
    if not settings.ray_address:
        return LocalExecutor(sandbox, settings.workers, tell)
    require("ray", "ray")
    from redraft.judge.cluster import Cluster

    return Cluster(settings.ray_address, sandbox, settings.workers, tell)


def _send(
    service: "Service",
    problems: Sequence[GivenProblem],
    replies: Sequence[str],
    partial: bool,
    batch: Batch,
) -> list[Pending]:
    numbers = [number for number, reply in enumerate(replies) if _is_reply(reply)]
    futures = service.check([problems[n] for n in numbers], [replies[n] for n in numbers], partial)
    batch.add(futures)
    sent = dict(zip(numbers, futures, strict=True))
    return [sent.get(number) or _refused(reply) for number, reply in enumerate(replies)]


def _is_reply(reply: object) -> bool:
    return isinstance(reply, str) and len(reply) <= MAX_REPLY_CHARACTERS


def _refused(reply: object) -> Outcome:
    return Outcome(fault=_NO_REPLY, provoked=isinstance(reply, str))


def _require_two_lists(problems: Sequence[GivenProblem], replies: Sequence[str]) -> None:
    if isinstance(replies, str) or isinstance(problems, Mapping) or len(problems) != len(replies):
        raise InputError("give a list of problems and a list of replies, of one length")


def _outcomes_so_far(rows: list[Pending], count: int, deadline: float | None) -> list[Outcome]:
    """Gives an outcome for each of `count` replies, without waiting for any."""
    late = Outcome(fault=f"it was not judged within the deadline of {deadline} s")
    outcomes = [late if _is_unfinished(row) else outcome_of(row) for row in list(rows)]
    return outcomes + [late] * (count - len(outcomes))


def _is_unfinished(row: Pending) -> bool:
    return isinstance(row, Future) and (row.cancelled() or not row.done())


def outcome_of(row: Pending) -> Outcome:
    if isinstance(row, Outcome):
        return row
    try:
        return row.result()
    except Exception as error:
        return fault_of(error)


def fault_of(error: BaseException) -> Outcome:
    cause = str(error) if isinstance(error, RedraftError) else repr(error)
    return Outcome(fault=cause, provoked=isinstance(error, ProvokedFault))


_checkers: weakref.WeakSet[Checker] = weakref.WeakSet()


def _start_all_afresh() -> None:
    """Resets every checker in a forked child.

    A fork has none of its parent's threads, so it can use no lock or worker that they had.
    """
    for checker in _checkers:
        checker._start_afresh()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_all_afresh)
