"""The BigCode harness's files of generations, references and intermediate generations."""

import argparse
import json
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from os.path import splitext
from pathlib import Path
from typing import Any

from redraft.benchmarks.base import Benchmark
from redraft.benchmarks.catalog import PLUS_TASKS
from redraft.errors import InputError
from redraft.manifest import Run
from redraft.paths import write_file
from redraft.records import ANSWER, SampleKey


def name_rows(
    path: Path,
    benchmarks: Sequence[Benchmark],
    tell: Callable[[str], None],
    start: int,
    rows: list[list[Any]],
) -> list[str]:
    """The id of each row of a list of lists: by position, unless it begins with another prompt."""
    from redraft.compat.answers import recogniser  # it imports most benchmarks

    benchmark, *others = benchmarks
    if others:
        raise InputError(f"{path} is a list of lists, which has no ids; name one task")
    ids = list(benchmark.problems)[start:]
    if len(rows) != len(ids) and any(one.labels.date for one in benchmark.problems.values()):
        raise InputError(f"{path} has no ids, and may be of any dates; give each its question_id")
    # It may be the first problems alone, but hardly just as many as another release has.
    alike = [task.name for task in PLUS_TASKS if task.data and task.problems == len(rows)]
    alike = alike[:1] if benchmark.task in PLUS_TASKS else []
    if len(rows) > len(ids) or (alike and len(rows) < len(ids)):
        other = next(iter(alike), "another task")
        after = " after --limit-start" if start else ""
        raise InputError(
            f"{path} lists {len(rows)} problems, and {benchmark.name} has {len(ids)}{after}; "
            f"it was made for {other}"
        )
    named = ids[: len(rows)]
    recognise = recogniser(benchmark)
    known = [recognise(str(row[0])) if row else () for row in rows]
    moved = [n for n, own in enumerate(known) if own and named[n] not in own]
    if not moved:
        return named
    taken = {named[n] for n, own in enumerate(known) if named[n] in own}
    for n in moved:
        named[n] = next((id for id in known[n] if id not in taken), "")
        taken.add(named[n])
    # Once rows have moved, the position of one that is not recognised says nothing.
    if lost := [n for n, row in enumerate(rows) if row and not (known[n] and named[n])]:
        raise InputError(
            f"{path} is not in the order of {benchmark.name}, and item {lost[0] + 1} does not "
            "begin with the prompt of a problem of its own; give the answers with their ids"
        )
    tell(f"{len(moved)} entries of {path} are out of order, and were matched by their prompts.")
    return named


def generation_lists(benchmark: Benchmark, answers: Iterable[tuple[str, str]]) -> list[list[str]]:
    """The file has no ids, so a problem that the run passed over keeps its place, empty."""
    problems = benchmark.problems
    rows: dict[str, list[str]] = {id: [] for id in problems if not problems[id].labels.baseline}
    for task_id, code in answers:
        rows.get(task_id, []).append(code)
    lists = list(rows.values())
    while lists and not lists[-1]:
        lists.pop()
    return lists


def intermediate_paths(flags: argparse.Namespace, tasks: Sequence[str]) -> dict[str, Path]:
    """Each task's file: by its name, or else by its position."""
    paths = flags.load_generations_intermediate_paths or []
    if paths and len(paths) != len(tasks):
        raise InputError(
            f"--load_generations_intermediate_paths needs a file for each of the "
            f"{len(tasks)} tasks, and has {len(paths)}"
        )
    return {
        task: Path(next((p for p in paths if p.endswith(f"_{task}_intermediate.json")), path))
        for task, path in zip(tasks, paths, strict=False)
    }


class GenerationFiles:
    """Writes those that the flags ask for. `generation` gives a sample's post-processed text."""

    def __init__(
        self, flags: argparse.Namespace, run: Run, generation: Callable[[SampleKey], str]
    ) -> None:
        self._flags, self._run, self._generation = flags, run, cache(generation)
        self._replies: Counter[str] = Counter()

    def note_reply(self, task: str) -> None:
        self._replies[task] += 1
        every = self._flags.save_every_k_tasks * self._flags.n_samples
        if every > 0 and not self._replies[task] % every:
            self._write(self._flags.save_generations_path, f"{task}_intermediate", self._rows(task))

    def write_finished(self, benchmarks: Mapping[str, Benchmark]) -> None:
        """The harness loses the generations of --generation_only unless it is told to save them."""
        from redraft.compat.results import harness_reference  # it imports most benchmarks

        flags = self._flags
        for task, plan in self._run.manifest.tasks.items():
            if not ((benchmark := benchmarks.get(task)) and all(rows := self._rows(task))):
                continue
            if flags.save_generations or flags.generation_only:
                self._write(flags.save_generations_path, task, rows)
            if flags.save_references:
                problems = (benchmark.problems[task_id] for task_id in plan.samples)
                references = [harness_reference(benchmark, problem) for problem in problems]
                self._write(flags.save_references_path, task, references)

    def _rows(self, task: str) -> list[list[str]]:
        """A problem that still lacks a sample has an empty row."""
        rows = []
        for task_id, count in self._run.manifest.tasks[task].samples.items():
            keys = [SampleKey(task, task_id, sample) for sample in range(count)]
            is_done = all((key, 0, ANSWER) in self._run.replies for key in keys)
            rows.append(list(map(self._generation, keys)) if is_done else [])
        return rows

    def _write(self, path: str, suffix: str, content: object) -> None:
        write_file(Path(f"{splitext(path)[0]}_{suffix}.json"), json.dumps(content))
