"""Chooses the answers of a run that are exported: those of a task, up to a round."""

from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from typing import NamedTuple

from redraft.benchmarks.base import Benchmark
from redraft.errors import InputError
from redraft.extraction.stated import as_reply
from redraft.judge.checker import read_answer
from redraft.manifest import Run
from redraft.plurals import counted
from redraft.records import ANSWER, Attempt, SampleKey
from redraft.report.results import TaskResults
from redraft.runs.progress import tell
from redraft.runs.reading import load_benchmark
from redraft.runs.training_data import TrainingData


class ExportedAnswer(NamedTuple):
    task_id: str
    code: str
    reply: str


@dataclass
class Export:
    path: Path
    run: Run
    task: str | None
    round: int | None  # default: the last
    thoughts: bool = False

    def __post_init__(self) -> None:
        tasks = self.run.manifest.tasks
        if self.task is not None and self.task not in tasks:
            raise InputError(f"{self.path} is a run of {', '.join(tasks)}, not {self.task}")
        last = max(tasks[task].rounds for task in self.tasks)
        if self.round is not None and self.round > last:
            raise InputError(f"{self.path} has no round {self.round}; its last is {last}")

    @property
    def tasks(self) -> list[str]:
        return [self.task] if self.task else list(self.run.manifest.tasks)

    @property
    def only_task(self) -> str:
        """The task, for a format that holds just one."""
        if len(self.tasks) > 1:
            raise InputError(
                f"that format holds one task; choose --task from {', '.join(self.tasks)}"
            )
        return self.tasks[0]

    @cached_property
    def benchmark(self) -> Benchmark:
        return load_benchmark(self.run, self.path, self.only_task)

    def histories(self) -> list[list[Attempt]]:
        """The attempts of each sample that has any, up to the round."""
        end = None if self.round is None else self.round + 1
        histories = []
        for task in self.tasks:
            for key in self.run.keys(task):
                attempts, _ = self.run.history(key)
                if attempts:
                    histories.append(attempts[:end])
        return histories

    def training_data(self) -> TrainingData:
        benchmark_of = cache(partial(load_benchmark, self.run, self.path))
        return TrainingData(self.run, self.histories(), benchmark_of, thoughts=self.thoughts)

    def answers(self) -> list[ExportedAnswer]:
        """Each sample's latest answer, checked or not."""
        plan = self.run.manifest.tasks[self.only_task]
        if len(plan.samples) < plan.of:
            tell(f"Warning: this is {len(plan.samples)} of the task's {plan.of} problems.")
        return [self._latest(key, self._last_round) for key in self.run.keys(self.only_task)]

    def verdicts(self) -> list[Attempt]:
        """Each sample's latest attempt, for a file that cannot say that one is missing."""
        results = TaskResults.of(self.run, self.only_task)
        if waiting := results.pending(self._last_round):
            raise InputError(
                f"{self.path} has {counted(len(waiting), 'unfinished sample')}; finish the run"
            )
        return results.latest(self._last_round)

    @property
    def _last_round(self) -> int:
        return self.run.manifest.tasks[self.only_task].rounds if self.round is None else self.round

    def _latest(self, key: SampleKey, round: int) -> ExportedAnswer:
        attempts, finished = self.run.history(key)
        if finished or len(attempts) > round:
            attempt = attempts[: round + 1][-1]
            code = as_reply(attempt.code) if attempt.labels.question else attempt.code
            return ExportedAnswer(key.task_id, code, attempt.reply)
        # Scored elsewhere, an answer from an earlier round would pass for this round's.
        if len(attempts) < round or not (reply := self.run.replies.get((key, round, ANSWER))):
            remedy = "finish the run, or choose an earlier --round" if round else "finish the run"
            raise InputError(
                f"{self.path} has no answer to {key.task_id} for round {round} yet; {remedy}"
            )
        answer = read_answer(self.benchmark, reply, self.run.manifest.settings["extract"])
        code = as_reply(answer.code) if answer.statements else answer.text
        return ExportedAnswer(key.task_id, code, reply.text)
