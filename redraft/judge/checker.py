"""The checker: reads a reply into an answer, and gives that answer its verdict."""

import asyncio
import os
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Protocol

from redraft.benchmarks.base import Benchmark
from redraft.errors import NotReady
from redraft.extraction.kinds import Method
from redraft.extras import require
from redraft.judge.settings import CheckerSettings
from redraft.judge.sharing import SharedVerdicts
from redraft.python_source import same_program
from redraft.records import (
    RULES_VERSION,
    Answer,
    Attempt,
    Failure,
    FirstDraft,
    SanitizerVerdict,
    Status,
    StoredReply,
    Verdict,
)
from redraft.sandbox.base import NoSandbox, Sandbox
from redraft.sandbox.choose import open_sandbox
from redraft.suites.base import Check
from redraft.suites.spreading import join_workers

ENDS_SAMPLE = {"refused": Status.REFUSED, "context_overflow": Status.CONTEXT_OVERFLOW}


class Executor(Protocol):
    """Where checks run. A suite reads a program's report as it comes, so whole checks travel."""

    cores: int
    sandbox_name: str
    runtime: str  # the interpreter and libraries that programs see

    def prepare(self, benchmark: Benchmark) -> None: ...

    def effort(self, benchmark: Benchmark, task_id: str) -> float: ...

    def submit(self, benchmark: Benchmark, check: Check) -> Future[Verdict]: ...

    def note_references(self, benchmark: Benchmark, attempts: Sequence[Attempt]) -> None: ...

    def close(self) -> None: ...


class LocalExecutor:
    def __init__(self, sandbox: Sandbox, workers: int | None, tell: Callable[[str], None]) -> None:
        self._sandbox, self._tell = sandbox, tell
        self.cores = workers or local_cores()
        self.sandbox_name, self.runtime = sandbox.name, sandbox.runtime
        self._threads: ThreadPoolExecutor = ThreadPoolExecutor(
            self.cores, "check", lambda: join_workers(self._threads.submit)
        )

    def prepare(self, benchmark: Benchmark) -> None:
        benchmark.prepare(self._sandbox, self._tell)

    def effort(self, benchmark: Benchmark, task_id: str) -> float:
        return benchmark.effort(benchmark.problems[task_id], self._sandbox)

    def submit(self, benchmark: Benchmark, check: Check) -> Future[Verdict]:
        return self._threads.submit(check.run, self._sandbox)

    def note_references(self, benchmark: Benchmark, attempts: Sequence[Attempt]) -> None:
        benchmark.note_references(attempts, self._sandbox)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._sandbox.close()


def local_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return cores or 1


def _open_executor(settings: CheckerSettings, tell: Callable[[str], None]) -> Executor:
    name, image, private = settings.sandbox, settings.docker_image, settings.private
    if not settings.runs_code:
        return LocalExecutor(NoSandbox(), settings.workers, tell)
    if settings.ray_address:
        require("ray", "ray")
        from redraft.judge.cluster import Cluster

        return Cluster(settings.ray_address, settings.workers, name, image, private, tell)
    sandbox = open_sandbox(name, image=image, private=private, tell=tell)
    return LocalExecutor(sandbox, settings.workers, tell)


def read_answer(benchmark: Benchmark, reply: StoredReply, method: Method) -> Answer:
    problem = benchmark.problems[reply.task_id]
    return problem.kind.read_reply(reply, method, problem.stops, problem.entry_point)


def _first_draft(benchmark: Benchmark, reply: StoredReply, method: Method) -> Answer | None:
    """None where that is the final answer itself."""
    problem = benchmark.problems[reply.task_id]
    return problem.kind.first_draft(reply, method, problem.stops, problem.entry_point)


class Checker:
    """Stays warm until it is closed, and serves any number of threads and event loops at once.

    A fault of the sandbox is raised, and is never a verdict.
    """

    def __init__(
        self, settings: CheckerSettings, tell: Callable[[str], None] = lambda note: None
    ) -> None:
        self.settings, self._tell = settings, tell
        self.executor = _open_executor(settings, tell)
        # Extraction holds the GIL, so more threads would not help.
        self._reader = ThreadPoolExecutor(1, "extract")
        self._verdicts = SharedVerdicts()

    def prepare(self, benchmark: Benchmark) -> None:
        """Comes before a benchmark's first check. Raises NotReady unless its checks can run."""
        if benchmark.task.executes and not self.settings.runs_code:
            raise NotReady("there is no working sandbox; see `redraft doctor`")
        self.executor.prepare(benchmark)
        submit = partial(self.executor.submit, benchmark)
        benchmark.try_problems(submit, self.executor.runtime, self._tell)

    async def read(self, benchmark: Benchmark, reply: StoredReply, method: Method) -> Answer:
        return await asyncio.wrap_future(self._reader.submit(read_answer, benchmark, reply, method))

    def submit(
        self, benchmark: Benchmark, task_id: str, answer: Answer, *, to_the_end: bool = False
    ) -> Future[Verdict]:
        problem = benchmark.problems[task_id]
        if answer.failure or answer.is_empty:
            return _unrun(benchmark, answer.failure or Failure(status=Status.NO_CODE))
        problems = benchmark.task.pool or (benchmark.name, benchmark.data_hash)
        tests = (problems, replace(benchmark.choices, model=None), task_id, to_the_end)
        start = partial(self.executor.submit, benchmark, Check(problem.suite, answer, to_the_end))
        is_python = "python" in benchmark.language_of(problem).tags
        return self._verdicts.verdict(tests, answer, start, is_python=is_python)

    async def judge(
        self, benchmark: Benchmark, reply: StoredReply, answer: Answer, *, sanitizer: bool = False
    ) -> Attempt:
        """With `sanitizer`, a first attempt is also checked as `--extract evalplus` reads it."""
        verdict = await self._verdict(benchmark, reply, answer)
        status = Status.PASSED if verdict.executed else Status.NOT_EXECUTED
        if verdict.failure:
            status = verdict.failure.status
        if reply.finish == "length" and not (verdict.passed or verdict.measures.exact):
            status = Status.TRUNCATED
        sanitized = None
        if sanitizer and benchmark.published_with_sanitizer and reply.round == 0:
            other, theirs = await self.read(benchmark, reply, "evalplus"), verdict
            if not same_program(answer.code, other.code):
                theirs = await self._verdict(benchmark, reply, other)
            sanitized = SanitizerVerdict(passed=theirs.passed, base_passed=theirs.base_passed)
        return Attempt(
            **reply.key._asdict(),
            round=reply.round,
            reply=reply.text,
            code=answer.text,
            status=status,
            feedback=reply.feedback,
            base_passed=verdict.base_passed,
            sealed=verdict.sealed,
            failure=verdict.failure,
            sanitizer=sanitized,
            measures=verdict.measures,
            labels=benchmark.problems[reply.task_id].labels,
            rules_version=RULES_VERSION,
        )

    async def attempt(
        self, benchmark: Benchmark, reply: StoredReply, answer: Answer, method: Method
    ) -> Attempt:
        """Of a reply in a run, with the verdicts that are given beside a first attempt's own."""
        attempt = draft = await self.judge(benchmark, reply, answer, sanitizer=method != "evalplus")
        if not reply.submission or reply.round:
            return attempt
        if written := await asyncio.wrap_future(
            self._reader.submit(_first_draft, benchmark, reply, method)
        ):
            draft = await self.judge(benchmark, reply.updated(finish="stop"), written)
        return attempt.updated(first_draft=FirstDraft.model_validate(vars(draft)))

    def close(self) -> None:
        self._verdicts.close()
        self._reader.shutdown(wait=False, cancel_futures=True)
        self.executor.close()

    async def _verdict(self, benchmark: Benchmark, reply: StoredReply, answer: Answer) -> Verdict:
        ending = ENDS_SAMPLE.get(reply.finish)
        if not benchmark.task.executes:  # even an empty text counts, as a short one
            suite = benchmark.problems[reply.task_id].suite
            verdict = suite.check(Answer() if ending else answer, NoSandbox())
            return verdict.updated(failure=Failure(status=ending)) if ending else verdict
        if ending:
            return _unrun(benchmark, Failure(status=ending)).result()
        return await asyncio.wrap_future(self.submit(benchmark, reply.task_id, answer))


def _unrun(benchmark: Benchmark, failure: Failure) -> Future[Verdict]:
    base_passed = False if benchmark.has_base_tests else None
    verdict: Future[Verdict] = Future()
    verdict.set_result(Verdict(failure=failure, base_passed=base_passed, sealed=True))
    return verdict
