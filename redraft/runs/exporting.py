"""A run's answers, in the files of other tools."""

import csv
import io
import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

from redraft.agent.prompts import described
from redraft.benchmarks.base import Benchmark
from redraft.benchmarks.harness.generations import generation_lists
from redraft.benchmarks.metrics import pass_rates
from redraft.benchmarks.registry import TASKS, names_again
from redraft.errors import InputError, RedraftError
from redraft.judge.checker import read_answer
from redraft.manifest import Run
from redraft.records import ANSWER, DESCRIPTION, Attempt, SampleKey, Status
from redraft.report.lineup import NamedRun
from redraft.report.rounds import TaskResults, by_problem
from redraft.report.summary import summarize
from redraft.report.text import not_a_formula
from redraft.runs.folder import read_run, run_folders
from redraft.runs.planning import Selection, require_made_from
from redraft.runs.progress import tell
from redraft.runs.scoring import rules_of
from redraft.runs.settings import validated
from redraft.runs.training_data import TrainingData
from redraft.templates import Templates

CSV_FIELDS = ("task", "task_id", "sample", "round", "status", "base_passed", "feedback", "code")


def read_runs(folders: Iterable[Path]) -> list[NamedRun]:
    """Each is a run, or the folder of an ablation or a sweep."""
    paths = [path for given in folders for path in run_folders(given) or [given]]
    runs = zip(paths, map(read_with_prompts, paths), strict=True)
    return [NamedRun(str(path), run, summarize(run)) for path, run in runs]


def read_with_prompts(path: Path) -> Run:
    """Release 0.1.0 kept only the first sample's prompt, even where each had its own description.

    The others are worded again, if the task's data is here and gives that first prompt exactly.
    """
    run = read_run(path)
    model, settings = run.manifest.model, run.manifest.settings
    answers = {
        key: reply
        for key, _, role in run.replies
        if role == DESCRIPTION and (reply := run.replies.get((key, 0, ANSWER)))
    }
    lacking = [key for key, reply in answers.items() if reply.prompt is None]
    if not (lacking and model) or settings["first_attempts"]:
        return run
    benchmark_of = cache(partial(_benchmark_of, run, path=path))
    templates = Templates(settings["templates"])

    def worded(key: SampleKey) -> str:
        benchmark = benchmark_of(key.task)
        problem = described(benchmark, run.replies[key, 0, DESCRIPTION])
        return str(settings["prefix"]) + benchmark.prompt(problem, model.mode, templates)

    for key in lacking:
        first = answers.get(key._replace(sample=0))
        if first and all(file.path.exists() for file in TASKS[key.task].files):
            with suppress(RedraftError):
                if worded(first.key) == first.prompt:
                    run.replies[key, 0, ANSWER] = answers[key].updated(prompt=worded(key))
    return run


def _benchmark_of(run: Run, task: str, path: Path) -> Benchmark:
    rules = rules_of(run.manifest)
    names = names_again({task: run.manifest.tasks[task]})
    [benchmark] = Selection(validated({"tasks": names, **rules})).benchmarks.values()
    require_made_from(run.manifest, benchmark, path)
    return benchmark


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
        if self.tasks[1:]:
            raise InputError(
                f"that format holds one task; choose --task from {', '.join(self.tasks)}"
            )
        return self.tasks[0]

    @cached_property
    def benchmark(self) -> Benchmark:
        return _benchmark_of(self.run, self.only_task, self.path)

    def histories(self) -> Iterable[list[Attempt]]:
        """The attempts of each sample, up to the round."""
        end = None if self.round is None else self.round + 1
        return (
            self.run.history(key)[0][:end] for task in self.tasks for key in self.run.keys(task)
        )

    def training_data(self) -> TrainingData:
        benchmark_of = cache(partial(_benchmark_of, self.run, path=self.path))
        histories = list(filter(None, self.histories()))
        return TrainingData(self.run, histories, benchmark_of, thoughts=self.thoughts)

    def answers(self) -> list[ExportedAnswer]:
        plan = self.run.manifest.tasks[self.only_task]
        if len(plan.samples) < plan.of:
            tell(f"Warning: this is {len(plan.samples)} of the task's {plan.of} problems.")
        round = plan.rounds if self.round is None else self.round
        return [self._latest(key, round) for key in self.run.keys(self.only_task)]

    def verdicts(self) -> list[Attempt]:
        """Each sample's latest, for a file that has no way to say that one is missing."""
        task = self.only_task
        round = self.run.manifest.tasks[task].rounds if self.round is None else self.round
        results = TaskResults.of(self.run, task)
        if waiting := results.pending(round):
            raise InputError(f"{self.path} has {len(waiting)} unfinished samples; finish the run")
        return results.latest(round)

    def _latest(self, key: SampleKey, round: int) -> ExportedAnswer:
        attempts, finished = self.run.history(key)
        if finished or attempts[round:]:
            attempt = attempts[: round + 1][-1]
            return ExportedAnswer(key.task_id, attempt.code, attempt.reply)
        # Scored elsewhere, an answer from an earlier round would pass for this round's.
        if len(attempts) < round or not (reply := self.run.replies.get((key, round, ANSWER))):
            remedy = "finish the run, or choose an earlier --round" if round else "finish the run"
            raise InputError(
                f"{self.path} has no answer to {key.task_id} for round {round} yet; {remedy}"
            )
        answer = read_answer(self.benchmark, reply, self.run.manifest.settings["extract"])
        return ExportedAnswer(key.task_id, answer.code, reply.text)


def as_evalplus(export: Export) -> str:
    return _lines({"task_id": one.task_id, "solution": one.code} for one in export.answers())


def as_bigcodebench(export: Export) -> str:
    return _lines(
        {"task_id": task_id, "solution": code, "raw_solution": reply}
        for task_id, code, reply in export.answers()
    )


def as_livecodebench(export: Export) -> str:
    """What its `custom_evaluator` reads."""
    rows: dict[str, dict[str, Any]] = {}
    for task_id, code, reply in sorted(export.answers(), key=lambda answer: answer.task_id):
        row = rows.setdefault(task_id, {"question_id": task_id, "output_list": [], "code_list": []})
        row["output_list"].append(reply)
        row["code_list"].append(code)
    return json.dumps(list(rows.values()), indent=2) + "\n"


def as_livecodebench_results(export: Export) -> str:
    """LiveCodeBench's `*_eval_all.json`."""
    from redraft.benchmarks.livecodebench import LiveCodeBench  # no other format needs it

    problems, benchmark, rows = by_problem(export.verdicts()), export.benchmark, []
    if not isinstance(benchmark, LiveCodeBench):
        raise InputError(f"that format is for LiveCodeBench's tasks, not {export.only_task}")
    left_out = {"metadata", "public_test_cases", "private_test_cases"}
    for samples in problems:
        row = benchmark.rows[samples[0].task_id].model_dump(mode="json", exclude=left_out)
        row["output_list"] = [attempt.reply for attempt in samples]
        row["code_list"] = [attempt.code for attempt in samples]
        row["graded_list"] = [attempt.passed for attempt in samples]
        rows.append(row | {"pass@1": pass_rates([samples])["pass@1"]})
    return json.dumps(rows, indent=2) + "\n"


def patches(export: Export) -> list[dict[str, Any]]:
    """Each applies in its problem's `root`, and is empty where nothing was changed."""
    attempts = [attempt for attempt in export.verdicts() if attempt.labels.edits]
    if not attempts:
        raise InputError(f"that format is for tasks with edits, and {export.only_task} has none")
    named = {"task_id", "sample", "round", "status"}
    return [one.model_dump(mode="json", include=named) | {"patch": one.code} for one in attempts]


def as_chats(export: Export) -> str:
    return _lines(export.training_data().repairs())


def as_sft(export: Export) -> str:
    return _lines(export.training_data().passes())


def as_preference(export: Export) -> str:
    return _lines(export.training_data().preferences())


def as_harness(export: Export) -> str:
    answers = [(answer.task_id, answer.code) for answer in export.answers()]
    return json.dumps(generation_lists(export.benchmark, answers)) + "\n"


def as_csv(export: Export) -> str:
    """Every attempt, or with a round each sample's latest."""
    file = io.StringIO()
    writer = csv.writer(file)
    writer.writerow([*CSV_FIELDS, "reply"])
    for history in export.histories():
        for attempt in history if export.round is None else history[-1:]:
            cells = (getattr(attempt, name) for name in (*CSV_FIELDS, "reply"))
            writer.writerow(
                not_a_formula(cell) if isinstance(cell, str) else cell for cell in cells
            )
    return file.getvalue()


def _lines(rows: Iterable[dict[str, Any]]) -> str:
    return "".join(json.dumps(row) + "\n" for row in rows)


def as_bigcodebench_results(export: Export) -> str:
    """BigCodeBench's `*_eval_results.json`."""
    results: dict[str, list[dict[str, Any]]] = {}
    for attempt in export.verdicts():
        timed_out = attempt.status is Status.TIMEOUT
        results.setdefault(attempt.task_id, []).append(
            {
                "task_id": attempt.task_id,
                "solution": attempt.code,
                "status": "pass" if attempt.passed else "timeout" if timed_out else "fail",
                "details": attempt.measures.failed_tests,
            }
        )
    date = export.run.manifest.invocations[-1].started[:16].replace("T", " ")
    return json.dumps({"date": date, "eval": results}, indent=2) + "\n"


def as_bigcodebench_scores(export: Export) -> str:
    """BigCodeBench's `*_pass_at_k.json`. `gt_pass_rate` is what `check` had recorded."""
    task, problems = export.only_task, by_problem(export.verdicts())
    if not (task in TASKS and task.startswith("bigcodebench-")):
        raise InputError(f"that format is for BigCodeBench's tasks, not {task}")
    rates = pass_rates(problems)
    failed = [samples[0].task_id for samples in problems if samples[0].labels.unpassable]
    scores: dict[str, Any] = {k: rates[k] for k in ("pass@1", "pass@5", "pass@10") if k in rates}
    scores |= {
        "model": export.run.manifest.settings["model"],
        "split": task.rpartition("-")[2],
        "subset": "hard" if "-hard-" in task else "full",
        "calibrated": True,
        "gt_pass_rate": 1 - len(failed) / len(problems) if failed else None,
        "failed_tasks": failed,
    }
    return json.dumps(scores, indent=2) + "\n"


FORMATS: dict[str, Callable[[Export], str]] = {
    "evalplus": as_evalplus,
    "harness": as_harness,
    "bigcodebench": as_bigcodebench,
    "bigcodebench-results": as_bigcodebench_results,
    "bigcodebench-pass-at-k": as_bigcodebench_scores,
    "livecodebench": as_livecodebench,
    "livecodebench-results": as_livecodebench_results,
    "chat": as_chats,
    "sft": as_sft,
    "preference": as_preference,
    "patch": lambda export: _lines(patches(export)),
    "csv": as_csv,
}
