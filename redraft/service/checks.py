"""The requests of `/check` and `/calls`, and the checkers that serve them."""

import json
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, StrictInt

from redraft.errors import InputError, NotReady
from redraft.judge import wire
from redraft.judge.batch import Batch
from redraft.judge.checker import Checker
from redraft.judge.executing import ExecutionCall
from redraft.judge.judging import AttemptCall, Outcome, OutcomeCall
from redraft.judge.recent import Recent
from redraft.judge.rows import GivenProblem, ReadyTask
from redraft.judge.sharing import Request
from redraft.sandbox.base import MEMORY_BYTES, MIB

MAX_CHECKERS = 8  # each keeps its problems and its results


class _AboutProblems(BaseModel):
    model_config = ConfigDict(extra="forbid")

    problems: list[dict[str, Any] | tuple[str, str | StrictInt] | StrictInt] = Field(
        description="Each is a row, a bundled task's name with an id, or the index of an earlier "
        "problem that it repeats.",
        examples=[[{"prompt": "Write double(x).", "test": "assert double(2) == 4"}]],
    )
    options: dict[str, Any] = Field(
        {}, description=f"Any of {', '.join(wire.CHECKER_OPTIONS)}.", examples=[{"timeout": 5}]
    )
    judge: str | None = Field(None, description="For redraft's own client.", examples=[None])

    def given_problems(self) -> list[GivenProblem]:
        """The problems, as `Checker.check` takes them. Raises InputError."""
        given: list[GivenProblem] = []
        for number, problem in enumerate(self.problems):
            try:
                if isinstance(problem, int) and not 0 <= problem < number:
                    raise ValueError("it is the index of no earlier problem")
                given.append(given[problem] if isinstance(problem, int) else wire.decoded(problem))
            except (TypeError, ValueError, RecursionError) as error:
                raise InputError(f"problem {number} cannot be read: {error}") from error
        return given


class CheckRequest(_AboutProblems):
    replies: list[str] = Field(examples=[["def double(x):\n    return 2 * x"]])
    partial: bool = Field(False, description="Run every test, and score the share that pass.")
    stream: bool = Field(
        False, description="Answer with a line for each outcome as it comes: `index` and `value`."
    )


class CheckReply(BaseModel):
    outcomes: list[Outcome]


class Call(BaseModel):
    """What a run asks about a problem. With none of the three, it asks whether that is ready."""

    data_hash: str
    attempt: AttemptCall | None = None
    execution: ExecutionCall | None = None
    outcome: OutcomeCall | None = None


class CallsRequest(_AboutProblems):
    calls: list[Call]


class Checkers:
    """A checker for each of the latest sets of options. They all use one set of workers."""

    def __init__(self, owner: Checker, max_memory: int) -> None:
        self._owner = owner
        self._max_memory = max_memory
        self._recent = Recent[Checker](MAX_CHECKERS, 0)

    def having(self, sent: dict[str, Any]) -> Checker:
        """Raises InputError for an option that a client may not set."""
        key = json.dumps(sent, sort_keys=True)
        checker = self._recent.get(key)
        if checker is None:
            options = wire.options_received(sent)
            memory = options.settings.memory
            if memory and memory > self._max_memory:
                raise InputError(f"memory may be {self._max_memory} at most, as --max-memory says")
            if not memory and self._max_memory * MIB < MEMORY_BYTES:
                memory = self._max_memory
            settings = replace(options.settings, memory=memory)
            checker = self._owner.beside(replace(options, settings=settings))
            self._recent.put(key, checker)
        return checker


def queue_calls(
    checker: Checker, problems: Sequence[GivenProblem], calls: Sequence[Call], batch: Batch
) -> list[Future[Any]]:
    """Gives a future for each call. It blocks while their problems are prepared."""
    futures: dict[int, Future[Any]] = {}
    requests: dict[int, Request] = {}
    for number, task in enumerate(checker.load(problems, batch)):
        futures[number] = Future()
        try:
            if isinstance(task, Exception):
                raise task
            if request := _request_for(task, problems[number], calls[number]):
                requests[number] = request
            else:
                futures[number].set_result(_readiness(task))
        except Exception as error:
            futures[number].set_exception(error)
    futures.update(zip(requests, checker.submit(list(requests.values()), batch), strict=True))
    return list(futures.values())


def _request_for(task: ReadyTask, given: GivenProblem, call: Call) -> Request | None:
    benchmark, prepared = task
    if benchmark.data_hash != call.data_hash:
        raise NotReady(
            f"the service's data for {benchmark.name} is not the same as this machine's; "
            "give both the same release of redraft, and the same REDRAFT_DATA"
        )
    if call.outcome and call.outcome.templates:
        raise InputError("templates are code, which a service does not take")
    asked = call.attempt or call.execution or call.outcome
    if asked is None:
        return None
    task_id = str(given[1]) if isinstance(given, Sequence) else next(iter(benchmark.problems))
    if task_id not in benchmark.problems:
        raise InputError(f"{benchmark.name} has no problem {task_id!r}")
    return Request(prepared, benchmark.problems[task_id], asked)


def _readiness(task: ReadyTask) -> wire.Readiness:
    # A project that cannot be passed is refused, and the others of its set are not built.
    problems = () if task.benchmark.task.has_projects else task.benchmark.problems.items()
    return wire.Readiness(
        versions=task.benchmark.versions,
        unpassable={name: one.labels for name, one in problems if one.labels.unpassable},
        notes=task.prepared.notes,
    )
