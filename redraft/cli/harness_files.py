"""The BigCode harness's files of generations, references and intermediate generations."""

import argparse
import json
from collections import Counter
from collections.abc import Callable, Mapping
from functools import cache
from os.path import splitext
from pathlib import Path

from redraft.benchmarks.base import Benchmark
from redraft.cli.output import write_file
from redraft.errors import InputError
from redraft.manifest import Run
from redraft.records import ANSWER, SampleKey, StoredReply
from redraft.runs.samples import read_samples
from redraft.runs.settings import Settings


class HarnessFiles:
    def __init__(self, flags: argparse.Namespace) -> None:
        self._flags = flags
        self.benchmarks: Mapping[str, Benchmark] = {}
        self._generation = cache(self._postprocessed)

    def begin(self, run: Run) -> None:
        self._run = run
        self._replies: Counter[str] = Counter()

    def note_reply(self, key: SampleKey) -> None:
        self._replies[key.task] += 1
        every = self._flags.save_every_k_tasks * self._flags.n_samples
        if every > 0 and not self._replies[key.task] % every:
            self._write(
                self._flags.save_generations_path, f"{key.task}_intermediate", self._rows(key.task)
            )

    def read_intermediate(
        self, settings: Settings, tell: Callable[[str], None]
    ) -> list[StoredReply]:
        paths = self._flags.load_generations_intermediate_paths
        if not paths:
            return []
        if len(paths) != len(self.benchmarks):
            raise InputError(
                f"--load_generations_intermediate_paths needs a file for each of the "
                f"{len(self.benchmarks)} tasks, and has {len(paths)}"
            )
        replies = []
        for number, (task, benchmark) in enumerate(self.benchmarks.items()):
            named = (path for path in paths if path.endswith(f"_{task}_intermediate.json"))
            path = Path(next(named, paths[number]))
            replies += read_samples(path, [benchmark], tell, settings.limit_start)
        return [reply for reply in replies if reply.sample < settings.n_samples]

    def write_generations(self, run: Run) -> None:
        """The harness loses the generations of --generation_only unless it is told to save them."""
        flags = self._flags
        for task, plan in run.manifest.tasks.items():
            if not ((benchmark := self.benchmarks.get(task)) and all(rows := self._rows(task))):
                continue
            if flags.save_generations or flags.generation_only:
                self._write(flags.save_generations_path, task, rows)
            if flags.save_references:
                problems = (benchmark.problems[task_id] for task_id in plan.samples)
                references = list(map(benchmark.harness_reference, problems))
                self._write(flags.save_references_path, task, references)

    def _rows(self, task: str) -> list[list[str]]:
        """A problem that still lacks a sample has an empty row."""
        rows = []
        for task_id, count in self._run.manifest.tasks[task].samples.items():
            keys = [SampleKey(task, task_id, sample) for sample in range(count)]
            is_done = all((key, 0, ANSWER) in self._run.replies for key in keys)
            rows.append(list(map(self._generation, keys)) if is_done else [])
        return rows

    def _postprocessed(self, key: SampleKey) -> str:
        reply, benchmark = self._run.replies[key, 0, ANSWER], self.benchmarks[key.task]
        return benchmark.extract(
            benchmark.problems[key.task_id],
            reply.text,
            continues_prompt=reply.continues_prompt,
            method=self._run.manifest.settings["extract"],
        )

    def _write(self, path: str, suffix: str, content: object) -> None:
        write_file(Path(f"{splitext(path)[0]}_{suffix}.json"), json.dumps(content))
