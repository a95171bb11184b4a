"""The files of generations and of references that the BigCode harness's flags ask for."""

import argparse
import json
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from os.path import splitext
from pathlib import Path

from redraft.benchmarks.base import Benchmark
from redraft.errors import InputError
from redraft.manifest import Run
from redraft.paths import write_file
from redraft.plurals import counted
from redraft.records import ANSWER, SampleKey


def intermediate_paths(flags: argparse.Namespace, tasks: Sequence[str]) -> dict[str, Path]:
    """Each task's file of intermediate generations: by its name, or else by its position."""
    paths = flags.load_generations_intermediate_paths
    if not paths:
        return {}
    if len(paths) != len(tasks):
        raise InputError(
            f"--load_generations_intermediate_paths needs a file for each task, and has "
            f"{counted(len(paths), 'file')} for {counted(len(tasks), 'task')}"
        )
    chosen = {}
    for task, at_position in zip(tasks, paths, strict=True):
        named = [path for path in paths if path.endswith(f"_{task}_intermediate.json")]
        chosen[task] = Path(named[0] if named else at_position)
    return chosen


class GenerationFiles:
    """Writes a run's replies as the harness would. `generation` gives a sample's final text."""

    def __init__(
        self, flags: argparse.Namespace, run: Run, generation: Callable[[SampleKey], str]
    ) -> None:
        self._flags = flags
        self._run = run
        self._generation = cache(generation)
        self._replies: Counter[str] = Counter()

    def note_reply(self, task: str) -> None:
        """Saves what there is so far, as often as `--save_every_k_tasks` says."""
        self._replies[task] += 1
        every = self._flags.save_every_k_tasks * self._flags.n_samples
        if every > 0 and self._replies[task] % every == 0:
            _write(self._flags.save_generations_path, f"{task}_intermediate", self._rows(task))

    def write_finished(self, benchmarks: Mapping[str, Benchmark]) -> None:
        """Writes the files of each task that has all its replies."""
        flags = self._flags
        for task, plan in self._run.manifest.tasks.items():
            if task not in benchmarks:
                continue
            rows = self._rows(task)
            if not all(rows):
                continue
            # The harness loses the generations of --generation_only unless it is told to save them.
            if flags.save_generations or flags.generation_only:
                _write(flags.save_generations_path, task, rows)
            if flags.save_references:
                benchmark = benchmarks[task]
                problems = [benchmark.problems[task_id] for task_id in plan.samples]
                references = list(map(benchmark.harness_format.reference, problems))
                _write(flags.save_references_path, task, references)

    def _rows(self, task: str) -> list[list[str]]:
        """The generations of each problem. One that still lacks a sample has an empty row."""
        rows = []
        for task_id, count in self._run.manifest.tasks[task].samples.items():
            keys = [SampleKey(task, task_id, sample) for sample in range(count)]
            is_done = all((key, 0, ANSWER) in self._run.replies for key in keys)
            rows.append(list(map(self._generation, keys)) if is_done else [])
        return rows


def _write(path: str, suffix: str, content: object) -> None:
    write_file(Path(f"{splitext(path)[0]}_{suffix}.json"), json.dumps(content))
