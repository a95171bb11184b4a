"""`redraft.Checker`: verdicts on replies that are in memory, for training."""

import asyncio
import hashlib
import logging
import os
import pickle
import threading
import weakref
from collections import OrderedDict
from collections.abc import Hashable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from redraft.benchmarks.base import Benchmark
from redraft.benchmarks.registry import select_tasks
from redraft.errors import InputError, RedraftError
from redraft.feedback.base import Situation
from redraft.feedback.modes import ExecutionFeedback
from redraft.judge import checker as checking
from redraft.records import Answer, Status, StoredReply, Verdict
from redraft.runs.samples import MAX_REPLY_CHARACTERS
from redraft.runs.settings import Settings, validated
from redraft.taskfiles.benchmark import benchmark_of
from redraft.taskfiles.columns import renamed_by
from redraft.templates import Templates

Problem = Mapping[str, Any] | Sequence[str]  # a task file's row, or a task's name and a task_id
OPTIONS = {"allow_code_execution", "workers", "sandbox", "docker_image", "ray_address", "columns"}
OPTIONS |= {"extract", "tests", "min_time_limit", "gt_time_limit_factor", "templates"}
MAX_ROWS_KEPT, MAX_BYTES_KEPT = 2048, 64 << 20
log = logging.getLogger("redraft")


@dataclass(frozen=True)
class Outcome:
    passed: bool | None = None  # this and the next two are None where there is a fault
    status: str | None = None
    score: float | None = None
    code: str = ""
    feedback: str | None = None  # what a model would be told of its failure
    sealed: bool = False
    fault: str | None = None  # why the reply could not be judged


class _Begun(NamedTuple):
    benchmark: Benchmark
    task_id: str
    answer: Answer
    verdict: Future[Verdict]


class Checker:
    """Serves any thread or event loop. A pickled or forked copy starts sandboxes of its own."""

    def __init__(self, **options: Any) -> None:
        if unknown := sorted(options.keys() - OPTIONS):
            raise InputError(
                f"a checker has no option {unknown[0]}; it has {', '.join(sorted(OPTIONS))}"
            )
        self._settings = validated(options)
        if not self._settings.checking.allow_code_execution:
            raise InputError(
                "this runs code in a sandbox; allow that with allow_code_execution=True"
            )
        renamed_by(self._settings.choices.columns)
        self._feedback = ExecutionFeedback(Templates(self._settings.prompts.templates))
        self._warm: dict[int, _Warm] = {}  # by the id of the process that it belongs to
        self._lock = threading.Lock()

    def __getstate__(self) -> dict[str, Any]:
        return self._settings.given()

    def __setstate__(self, options: dict[str, Any]) -> None:
        Checker.__init__(self, **options)

    def __enter__(self) -> Self:
        """Raises where there is no working sandbox."""
        self._started()
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        if warm := self._warm.pop(os.getpid(), None):
            warm.close()

    def check(
        self, problems: Sequence[Problem], replies: Sequence[str], *, partial: bool = False
    ) -> list[Outcome]:
        """With `partial`, every test runs, and a score is the share that passed."""
        return [self._outcome(row, partial) for row in self._begin(problems, replies, partial)]

    async def acheck(
        self, problems: Sequence[Problem], replies: Sequence[str], *, partial: bool = False
    ) -> list[Outcome]:
        rows = await asyncio.to_thread(self._begin, problems, replies, partial)
        for row in rows:
            with suppress(Exception):  # it is that row's fault, below
                await asyncio.wrap_future((await asyncio.wrap_future(row)).verdict)
        return [self._outcome(row, partial) for row in rows]

    def _started(self) -> "_Warm":
        with self._lock:
            if os.getpid() not in self._warm:
                warm = self._warm[os.getpid()] = _Warm(self._settings)
                weakref.finalize(self, warm.close)
            return self._warm[os.getpid()]

    def _begin(
        self, problems: Sequence[Problem], replies: Sequence[str], partial: bool
    ) -> list[Future[_Begun]]:
        if (
            isinstance(replies, str)
            or isinstance(problems, Mapping)
            or len(problems) != len(replies)
        ):
            raise InputError("give a list of problems and a list of replies, of one length")
        try:
            warm = self._started()
            rows = zip(problems, replies, strict=True)
            return [warm.threads.submit(warm.begin, *row, partial) for row in rows]
        except (RedraftError, RuntimeError) as error:  # the second if it is closed meanwhile
            failed: Future[_Begun] = Future()
            failed.set_exception(error)
            return [failed] * len(replies)

    def _outcome(self, row: Future[_Begun], partial: bool) -> Outcome:
        try:
            benchmark, task_id, answer, checked = row.result()
            verdict, problem = checked.result(), benchmark.problems[task_id]
            if not (failure := verdict.failure):
                return Outcome(True, Status.PASSED.value, 1.0, answer.text, None, verdict.sealed)
            situation = Situation(
                prompt=problem.prompt,
                entry_point=problem.entry_point,
                code=answer.text,
                failure=failure,
                cut_off=False,
                language=benchmark.language_of(problem).tags[0],
                edits=problem.labels.edits,
            )
            feedback = None if failure.withheld else self._feedback.report(situation)
        except Exception as error:  # whatever it is, it is no fault of the model's
            return Outcome(fault=str(error) if isinstance(error, RedraftError) else repr(error))
        score = verdict.score if partial else 0.0
        return Outcome(False, failure.status.value, score, answer.text, feedback, verdict.sealed)


class _Warm:
    """What one process holds: its sandboxes, and the problems that it has lately prepared."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._choices, self._pid = settings, settings.choices, os.getpid()
        self._checker = checking.Checker(settings.checking, log.info)
        self.threads = ThreadPoolExecutor(min(self._checker.executor.cores + 1, 64), "row")
        self._lock = threading.Lock()
        self._prepared: OrderedDict[Hashable, tuple[Future[Benchmark], int]] = OrderedDict()
        self._bytes = 0

    def close(self) -> None:
        if os.getpid() == self._pid:
            self.threads.shutdown(wait=False)
            self._checker.close()

    def begin(self, problem: Problem, reply: str, partial: bool) -> _Begun:
        if not isinstance(reply, str) or len(reply) > MAX_REPLY_CHARACTERS:
            raise InputError(
                f"a reply should be text, of {MAX_REPLY_CHARACTERS:,} characters at most"
            )
        benchmark, task_id = self._problem(problem)
        text = reply.encode(errors="replace").decode()
        stored = StoredReply(task=benchmark.name, task_id=task_id, sample=0, round=0, text=text)
        answer = checking.read_answer(benchmark, stored, self._settings.checking.extract)
        verdict = self._checker.submit(benchmark, task_id, answer, to_the_end=partial)
        return _Begun(benchmark, task_id, answer, verdict)

    def _problem(self, problem: Problem) -> tuple[Benchmark, str]:
        if isinstance(problem, Mapping):
            packed = pickle.dumps(dict(problem))
            benchmark = self._benchmark(hashlib.sha256(packed).digest(), len(packed), problem)
            return benchmark, next(iter(benchmark.problems))
        if isinstance(problem, str) or len(problem) != 2:
            raise InputError(
                'a problem is a dict of columns, or a pair such as ("mbppplus", "Mbpp/2")'
            )
        name, written = map(str, problem)
        benchmark = self._benchmark(name, 0, name)
        if not (task_id := benchmark.find_id(written)):
            skipped = (row.cause for row in benchmark.skipped if row.task_id == written)
            raise InputError(next(skipped, f"{name} has no problem {written!r}"))
        for row in (row for row in benchmark.skipped if row.task_id == task_id):
            raise InputError(row.cause)
        if benchmark.problems[task_id].labels.unpassable:
            raise InputError(f"not even the reference of {task_id} passes here")
        return benchmark, task_id

    def _benchmark(self, key: Hashable, size: int, source: Mapping[str, Any] | str) -> Benchmark:
        """Prepared once, however many threads ask. A fault of the sandbox is not remembered."""
        own: Future[Benchmark] = Future()
        with self._lock:
            prepared, _ = self._prepared.setdefault(key, (own, size))
            self._prepared.move_to_end(key)
            self._bytes += size * (prepared is own)
            while len(self._prepared) > MAX_ROWS_KEPT or self._bytes > max(MAX_BYTES_KEPT, size):
                self._bytes -= self._prepared.popitem(last=False)[1][1]
        if prepared is own:
            try:
                own.set_result(self._prepare(source))
            except BaseException as error:
                with self._lock:
                    if not isinstance(error, InputError):
                        self._bytes -= self._prepared.pop(key, (own, 0))[1]
                own.set_exception(error)
        if isinstance(refusal := prepared.exception(), InputError):
            raise InputError(str(refusal))  # to raise that one again would grow its traceback
        return prepared.result()

    def _prepare(self, source: Mapping[str, Any] | str) -> Benchmark:
        benchmark: Benchmark
        if isinstance(source, str):
            task, *others = select_tasks([source])
            if others or not task.executes:
                raise InputError(f"{source} should name one task, whose answers are run")
            benchmark = task.load(replace(self._choices, skip_invalid=True))
        else:
            benchmark = benchmark_of(source, self._choices)
        benchmark.choose(list(benchmark.problems))
        self._checker.prepare(benchmark)
        return benchmark
