"""Checks that run on other machines."""

from collections.abc import Sequence
from concurrent.futures import Future
from typing import Protocol, runtime_checkable

from redraft.benchmarks.base import Benchmark
from redraft.records import Attempt, Verdict


@runtime_checkable
class Farm(Protocol):
    """Stands where a sandbox would. A judge reads a report as it comes, so whole checks travel."""

    cores: int

    def prepare(self, benchmark: Benchmark) -> None:
        """Raises NotReady unless some machine can run its checks."""

    def submit(self, benchmark: Benchmark, task_id: str, code: str) -> Future[Verdict]: ...

    def note_references(self, benchmark: Benchmark, attempts: Sequence[Attempt]) -> None: ...
