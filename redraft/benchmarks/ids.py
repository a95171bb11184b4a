"""Which of a benchmark's problems `--ids` and `--limit` choose."""

from collections.abc import Collection, Sequence

from redraft.benchmarks.base import Benchmark
from redraft.errors import InputError


def named_ids(benchmark: Benchmark, written: str) -> Collection[str]:
    """The problems that one entry of `--ids` chooses: a whole family, one problem or none."""
    number = written.strip().replace("_", "/").rpartition("/")[2]
    if number in benchmark.families:
        return benchmark.families[number]
    found = benchmark.find_id(written)
    return [found] if found else []


def chosen_by_ids(benchmark: Benchmark, written_ids: Sequence[str]) -> list[str]:
    """The problems that `--ids` chooses, or all if it is empty."""
    if not written_ids:
        return list(benchmark.problems)
    wanted = {task_id for written in written_ids for task_id in named_ids(benchmark, written)}
    return [task_id for task_id in benchmark.problems if task_id in wanted]


def require_known_ids(benchmarks: Collection[Benchmark], written_ids: Sequence[str]) -> None:
    """Raises InputError for an entry of `--ids` that none of the benchmarks has."""
    for written in written_ids:
        if not any(named_ids(benchmark, written) for benchmark in benchmarks):
            names = " and ".join(benchmark.name for benchmark in benchmarks)
            tasks = names if len(benchmarks) < 5 else "each of the tasks"
            raise InputError(f"--ids: {tasks} has no problem {written!r}")


def first_ids(benchmark: Benchmark, ids: list[str], limit: int | None) -> list[str]:
    """Those of the ids that `--limit` chooses. A family counts as one, except in the harness."""
    if not benchmark.families or benchmark.choices.as_harness:
        return ids[:limit]
    family_of = {one: name for name, family in benchmark.families.items() for one in family}
    in_order = list(dict.fromkeys(family_of[task_id] for task_id in ids))
    kept = set(in_order[:limit])
    return [task_id for task_id in ids if family_of[task_id] in kept]
