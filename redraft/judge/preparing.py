"""Makes sure that a benchmark's checks can run where the workers are."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from uuid import uuid4

from redraft.benchmarks.base import Benchmark
from redraft.judge.batch import Batch
from redraft.judge.executor import Executor, Job, Machines
from redraft.records import Attempt, Labels, Verdict
from redraft.suites.base import Check

if TYPE_CHECKING:
    from redraft.judge.worker import Context


class Prepared(NamedTuple):
    """A benchmark whose replies can be judged."""

    identity: str  # unlike that of any other, even of the same file loaded again
    machines: Machines
    has_visible_tests: bool = False  # this is found out only for `Checker.check`
    notes: tuple[str, ...] = ()  # what its trials had to tell the user
    private: tuple[Path, ...] = ()  # the folders that hold its answers


class _Found(NamedTuple):
    """What a worker learnt by preparing its copy of a benchmark."""

    versions: dict[str, str]
    labels: dict[str, Labels]  # those that have changed, by their problems' ids


def prepare(
    benchmark: Benchmark, executor: Executor, batch: Batch, tell: Callable[[str], None]
) -> Prepared:
    """Checks that a benchmark's toolchain or libraries work, and then tries its problems."""
    machines: Machines = None
    if benchmark.needs_preparing:
        call = executor.pack(partial(_prepare_copy, benchmark))
        found, machines = executor.prove(
            call, f"run {benchmark.name}", lambda found: str(sorted(found.versions.items()))
        )
        benchmark.versions = found.versions
        for task_id, labels in found.labels.items():
            benchmark.problems[task_id] = replace(benchmark.problems[task_id], labels=labels)

    def submit(check: Check) -> Future[Verdict]:
        job = Job(executor.pack(partial(_run, check)), machines)
        executor.wait_for_room()
        batch.add([job.future])
        executor.submit([job])
        return job.future

    def note(text: str) -> None:
        notes.append(text)
        tell(text)

    notes: list[str] = []
    benchmark.try_problems(submit, executor.runtime, note)
    return Prepared(uuid4().hex, machines, notes=tuple(notes), private=benchmark.private)


def remembers_references(benchmark: Benchmark) -> bool:
    return type(benchmark).note_references is not Benchmark.note_references


def note_references(benchmark: Benchmark, attempts: Sequence[Attempt], executor: Executor) -> None:
    """Gives each machine the references' attempts, for a task that remembers which fail."""
    if remembers_references(benchmark):
        call = executor.pack(partial(_note_references, benchmark, attempts))
        executor.prove(call, f"note which references of {benchmark.name} fail", str)


def _prepare_copy(benchmark: Benchmark, context: "Context") -> _Found:
    """Prepares a worker's copy of the benchmark, and reports what that changed."""
    before = {task_id: problem.labels for task_id, problem in benchmark.problems.items()}
    benchmark.prepare(context.sandbox, context.tell)
    changed = {
        task_id: problem.labels
        for task_id, problem in benchmark.problems.items()
        if problem.labels != before[task_id]
    }
    return _Found(benchmark.versions, changed)


def _run(check: Check, context: "Context") -> Verdict:
    return check.run(context.sandbox)


def _note_references(benchmark: Benchmark, attempts: Sequence[Attempt], context: "Context") -> None:
    benchmark.note_references(attempts, context.sandbox)
