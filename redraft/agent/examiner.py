"""Turns a stored reply into a checked attempt."""

import asyncio
import hashlib
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor

from redraft.agent.farm import Farm
from redraft.benchmarks.base import Benchmark, Extraction
from redraft.extraction import same_program
from redraft.records import Answer, Attempt, Failure, SanitizerVerdict, Status, StoredReply, Verdict
from redraft.sandbox.base import Sandbox

ENDS_SAMPLE = {"refused": Status.REFUSED, "context_overflow": Status.CONTEXT_OVERFLOW}


class Examiner:
    def __init__(
        self,
        benchmarks: Mapping[str, Benchmark],
        sandbox: Sandbox,
        *,
        workers: int,
        method: Extraction,
        with_sanitizer: bool = False,
    ) -> None:
        """`with_sanitizer` also checks first attempts as `--extract evalplus` would read them."""
        self._benchmarks = benchmarks
        self._sandbox = sandbox
        self._farm = sandbox if isinstance(sandbox, Farm) else None
        self.capacity = self._farm.cores if self._farm else workers
        self._method = method
        self._with_sanitizer = with_sanitizer and method != "evalplus"
        self._checkers = ThreadPoolExecutor(workers, "check")
        # Extraction holds the GIL, so more threads would not help.
        self._extractor = ThreadPoolExecutor(1, "extract")
        self._verdicts: dict[tuple[str, str, bytes], Future[Verdict]] = {}

    async def extract(self, reply: StoredReply, method: Extraction | None = None) -> str:
        benchmark = self._benchmarks[reply.task]
        work = self._extractor.submit(
            benchmark.extract,
            benchmark.problems[reply.task_id],
            reply.text,
            continues_prompt=reply.continues_prompt,
            method=method or self._method,
        )
        return await asyncio.wrap_future(work)

    async def check(self, reply: StoredReply, code: str) -> Attempt:
        verdict = await self._verdict(reply, code)
        status = Status.PASSED if verdict.executed else Status.NOT_EXECUTED
        if verdict.failure:
            status = verdict.failure.status
        if reply.finish == "length" and not (verdict.passed or verdict.measures.get("exact")):
            status = Status.TRUNCATED
        return Attempt(
            **reply.key._asdict(),
            round=reply.round,
            reply=reply.text,
            code=code,
            status=status,
            feedback=reply.feedback,
            base_passed=verdict.base_passed,
            failure=verdict.failure,
            sanitizer=await self._under_sanitizer(reply, code, verdict),
            measures=verdict.measures,
            labels=self._benchmarks[reply.task].problems[reply.task_id].labels,
        )

    def close(self) -> None:
        for pool in (self._checkers, self._extractor):
            pool.shutdown(wait=False, cancel_futures=True)

    async def _under_sanitizer(
        self, reply: StoredReply, code: str, verdict: Verdict
    ) -> SanitizerVerdict | None:
        published = self._benchmarks[reply.task].published_with_sanitizer
        if not (self._with_sanitizer and published and reply.round == 0):
            return None
        sanitized = await self.extract(reply, "evalplus")
        if not same_program(code, sanitized):
            verdict = await self._verdict(reply, sanitized)
        return SanitizerVerdict(passed=verdict.passed, base_passed=verdict.base_passed)

    async def _verdict(self, reply: StoredReply, code: str) -> Verdict:
        benchmark = self._benchmarks[reply.task]
        suite, ending = benchmark.problems[reply.task_id].suite, ENDS_SAMPLE.get(reply.finish)
        if not benchmark.task.executes:  # even an empty text counts, as a short one
            verdict = suite.check(Answer(code="" if ending else code), self._sandbox)
            return verdict.updated(failure=Failure(status=ending)) if ending else verdict
        if ending or not code.strip():
            failure = Failure(status=ending or Status.NO_CODE)
            return Verdict(failure=failure, base_passed=False if benchmark.has_base_tests else None)
        # Only the very same text shares a verdict, since a failure quotes its lines.
        text = hashlib.sha256(code.encode(errors="replace")).digest()
        if (key := (benchmark.pool, reply.task_id, text)) not in self._verdicts:
            self._verdicts[key] = (
                self._farm.submit(benchmark, reply.task_id, code)
                if self._farm
                else self._checkers.submit(suite.check, Answer(code=code), self._sandbox)
            )
        return await asyncio.wrap_future(self._verdicts[key])
