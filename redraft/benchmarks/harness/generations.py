"""The harness's file of generations: for each problem, in order and with no id, a list of texts."""

from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

from redraft.benchmarks.base import Benchmark, Tell
from redraft.benchmarks.catalog import PLUS_TASKS
from redraft.errors import InputError
from redraft.plurals import counted


def name_rows(
    path: Path, benchmarks: Sequence[Benchmark], tell: Tell, start: int, rows: list[list[Any]]
) -> list[str]:
    """The id of each row of a file. Its position decides, unless it begins with another prompt.

    `start` is the number of the problem with which the file begins.
    """
    if len(benchmarks) > 1:
        raise InputError(f"{path} is a list of lists, which has no ids; name one task")
    [benchmark] = benchmarks
    _require_fitting_length(path, benchmark, start, len(rows))
    ids = list(benchmark.problems)[start : start + len(rows)]

    recognise = _recogniser(benchmark)
    candidates = [recognise(str(row[0])) if row else () for row in rows]
    moved = [n for n, found in enumerate(candidates) if found and ids[n] not in found]
    if not moved:
        return ids

    taken = {ids[n] for n, found in enumerate(candidates) if ids[n] in found}
    for n in moved:
        ids[n] = next((task_id for task_id in candidates[n] if task_id not in taken), "")
        taken.add(ids[n])
    # Once rows have moved, the position of one that is not recognised says nothing.
    for n, row in enumerate(rows):
        if row and not (candidates[n] and ids[n]):
            raise InputError(
                f"{path} is not in the order of {benchmark.name}, and item {n + 1} does not "
                "begin with the prompt of a problem of its own; give the answers with their ids"
            )
    tell(f"{len(moved)} entries of {path} are out of order, and were matched by their prompts.")
    return ids


def _require_fitting_length(path: Path, benchmark: Benchmark, start: int, rows: int) -> None:
    """Raises InputError if the number of rows in a file does not fit the task.

    A file may hold the first problems alone, unless its length suggests something else.
    """
    problems = max(len(benchmark.problems) - start, 0)
    if rows == problems:
        return
    if any(problem.labels.date for problem in benchmark.problems.values()):
        raise InputError(f"{path} has no ids, and may be of any dates; give each its question_id")
    made_for = None
    if benchmark.task in PLUS_TASKS:
        published = [task for task in PLUS_TASKS if task.data]
        made_for = next((task.name for task in published if task.problems == rows), None)
    if made_for or rows > problems:
        after = " after --limit-start" if start else ""
        raise InputError(
            f"{path} lists {counted(rows, 'problem')}, and {benchmark.name} has {problems}{after}; "
            f"it was made for {made_for or 'another task'}"
        )


def _recogniser(benchmark: Benchmark) -> Callable[[str], Collection[str]]:
    """A function that finds the problems which a generation could answer."""
    ids_by_opening: dict[str, list[str]] = {}
    if benchmark.harness_format.matches_openings:
        for task_id, problem in benchmark.problems.items():
            if opening := problem.opening.rstrip():
                ids_by_opening.setdefault(opening, []).append(task_id)
    openings = sorted(ids_by_opening)

    def recognise(generation: str) -> Collection[str]:
        before = bisect_right(openings, generation)  # a text sorts just after its own beginning
        if before and generation.startswith(openings[before - 1]):
            return ids_by_opening[openings[before - 1]]
        return benchmark.harness_format.recognise(generation)

    return recognise


def generation_lists(benchmark: Benchmark, answers: Iterable[tuple[str, str]]) -> list[list[str]]:
    """The file's content, from ids and code. A problem that was passed over has an empty list."""
    rows: dict[str, list[str]] = {
        task_id: []
        for task_id, problem in benchmark.problems.items()
        if not problem.labels.baseline
    }
    for task_id, code in answers:
        if task_id in rows:
            rows[task_id].append(code)
    lists = list(rows.values())
    while lists and not lists[-1]:
        lists.pop()
    return lists
