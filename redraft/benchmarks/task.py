"""A row of the registry. Nothing heavy is imported until it is loaded, so listing is instant."""

from __future__ import annotations

from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple

from redraft.benchmarks.data import DataFile
from redraft.runtimes.needs import Need

if TYPE_CHECKING:
    from redraft.benchmarks.base import Benchmark, Choices, Summarizer


class Task(NamedTuple):
    name: str
    problems: int
    loader: str  # "module:callable", called with this row and the user's choices
    data: DataFile | None = None  # None if it is bundled
    more_data: tuple[DataFile, ...] = ()
    needs: tuple[Need, ...] = ()
    variant: tuple[str, ...] = ()  # tells the tasks of one loader apart
    pool: str | None = None  # shared by tasks that have problems in common
    language: str = "python"
    metric: str = "pass@k"
    summarizer: str = "redraft.benchmarks.metrics:pass_rates"
    executes: bool = True  # else it is scored on text, in one round, with no sandbox
    in_harness: bool = True
    source: str | None = None  # the path of a user's own task

    @property
    def refines(self) -> bool:
        return self.executes

    @property
    def files(self) -> tuple[DataFile, ...]:
        return (self.data, *self.more_data) if self.data else self.more_data

    def load(self, choices: Choices | None = None) -> Benchmark:
        from redraft.benchmarks.base import Choices

        benchmark: Benchmark = resolve_name(self.loader)(self, choices or Choices())
        return benchmark

    @property
    def summarize(self) -> Summarizer:
        summarizer: Summarizer = resolve_name(self.summarizer)
        return summarizer
