"""Every task by name. Imports no benchmark until one is loaded, so that listing them is instant."""

from __future__ import annotations

from collections.abc import Iterable
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple

from redraft.benchmarks.data import DataFile
from redraft.errors import InputError

if TYPE_CHECKING:
    from redraft.benchmarks.base import Benchmark, Summarizer, Tests


class Task(NamedTuple):
    name: str
    problems: int
    loader: str  # "module:function", called with this row and the choice of tests
    data: DataFile | None = None  # None if it is bundled
    language: str = "python"
    metric: str = "pass@k"
    summarizer: str = "redraft.benchmarks.metrics:pass_rates"
    refines: bool = True

    def load(self, tests: Tests) -> Benchmark:
        benchmark: Benchmark = resolve_name(self.loader)(self, tests)
        return benchmark

    @property
    def summarize(self) -> Summarizer:
        summarizer: Summarizer = resolve_name(self.summarizer)
        return summarizer


def _evalplus_release(name: str, version: str, md5: str) -> DataFile:
    releases = f"https://github.com/evalplus/{name.lower()}_release/releases/download"
    path = f"{name.lower()}/{version}.jsonl.gz"
    return DataFile(path, f"{releases}/{version}/{name}.jsonl.gz", md5)


_PLUS = "redraft.benchmarks.plus.tasks"
TASKS = {
    task.name: task
    for task in (
        Task("starter", 20, f"{_PLUS}:load_starter"),
        Task(
            "humanevalplus",
            164,
            f"{_PLUS}:load_humaneval",
            _evalplus_release("HumanEvalPlus", "v0.1.10", "fe585eb4df8c88d844eeb463ea4d0302"),
        ),
        Task(
            "mbppplus",
            378,
            f"{_PLUS}:load_mbpp",
            _evalplus_release("MbppPlus", "v0.2.0", "ee43ecabebf20deef4bb776a405ac5b1"),
        ),
        Task(
            "mbppplus-v0.1.0",
            399,
            f"{_PLUS}:load_mbpp",
            _evalplus_release("MbppPlus", "v0.1.0", "ebe95df0d5220f00cedd6f4bddea35e4"),
        ),
    )
}
ALIASES = {"humaneval+": "humanevalplus", "mbpp+": "mbppplus"}


def select_tasks(patterns: Iterable[str]) -> list[Task]:
    chosen: dict[str, Task] = {}
    for pattern in patterns:
        names = [name for name in TASKS if fnmatchcase(name, ALIASES.get(pattern, pattern))]
        if not names:
            near = get_close_matches(pattern.lower(), TASKS, cutoff=0.5)
            advice = f"did you mean {' or '.join(near)}?" if near else "`redraft tasks` lists them"
            raise InputError(f"unknown task {pattern!r}; {advice}")
        chosen.update((name, TASKS[name]) for name in names)
    return list(chosen.values())
