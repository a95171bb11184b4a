"""A run's answers, in the files of other tools."""

import csv
import io
import json
from collections.abc import Callable, Iterable
from datetime import datetime
from pathlib import Path
from typing import Any

from redraft.benchmarks.harness.generations import generation_lists
from redraft.benchmarks.metrics import pass_rates
from redraft.errors import InputError
from redraft.records import Status
from redraft.registry import TASKS
from redraft.report.results import by_problem
from redraft.report.spending import spent_on_attempts
from redraft.report.text import not_a_formula
from redraft.runs import swe_bench_files
from redraft.runs.exporting import Export

CSV_FIELDS = (
    "task",
    "task_id",
    "sample",
    "round",
    "status",
    "base_passed",
    "feedback",
    "code",
    "reply",
)
BIGCODEBENCH_STATUSES = {Status.PASSED: "pass", Status.TIMEOUT: "timeout"}


def as_evalplus(export: Export) -> str:
    return _lines({"task_id": one.task_id, "solution": one.code} for one in export.answers())


def as_bigcodebench(export: Export) -> str:
    return _lines(
        {"task_id": task_id, "solution": code, "raw_solution": reply}
        for task_id, code, reply in export.answers()
    )


def as_livecodebench(export: Export) -> str:
    """What LiveCodeBench's `custom_evaluator` reads."""
    rows: dict[str, dict[str, Any]] = {}
    for task_id, code, reply in sorted(export.answers(), key=lambda answer: answer.task_id):
        row = rows.setdefault(task_id, {"question_id": task_id, "output_list": [], "code_list": []})
        row["output_list"].append(reply)
        row["code_list"].append(code)
    return json.dumps(list(rows.values()), indent=2) + "\n"


def as_livecodebench_results(export: Export) -> str:
    """LiveCodeBench's `*_eval_all.json`."""
    from redraft.benchmarks.livecodebench import LiveCodeBench  # no other format needs it

    problems = by_problem(export.verdicts())
    benchmark = export.benchmark
    if not isinstance(benchmark, LiveCodeBench):
        raise InputError(f"that format is for LiveCodeBench's tasks, not {export.only_task}")
    left_out = {"metadata", "public_test_cases", "private_test_cases"}
    rows = []
    for samples in problems:
        row = benchmark.rows[samples[0].task_id].model_dump(mode="json", exclude=left_out)
        row["output_list"] = [attempt.reply for attempt in samples]
        row["code_list"] = [attempt.code for attempt in samples]
        row["graded_list"] = [attempt.passed for attempt in samples]
        rows.append(row | {"pass@1": pass_rates([samples])["pass@1"]})
    return json.dumps(rows, indent=2) + "\n"


def patches(export: Export) -> list[dict[str, Any]]:
    """A row for each sample. Its patch applies in the problem's `root`, and may be empty."""
    attempts = [attempt for attempt in export.verdicts() if attempt.labels.edits]
    if not attempts:
        raise InputError(f"that format is for tasks with edits, and {export.only_task} has none")
    named = {"task_id", "sample", "round", "status"}
    return [one.model_dump(mode="json", include=named) | {"patch": one.code} for one in attempts]


def as_patches(export: Export) -> str:
    return _lines(patches(export))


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
    return runs_as_csv([export], export.path.parent)


def runs_as_csv(exports: Iterable[Export], folder: Path) -> str:
    """Every attempt of the runs in a folder, or with a round each sample's latest."""
    file = io.StringIO()
    writer = csv.writer(file)
    writer.writerow([*CSV_FIELDS, "tokens", "cost", "groups", "run"])
    for export in exports:
        spent = spent_on_attempts(export.run)
        name = str(export.path.relative_to(folder))
        for history in export.histories():
            attempts = history if export.round is None else history[-1:]
            for attempt in attempts:
                cells = [getattr(attempt, field) for field in CSV_FIELDS]
                cells += [
                    *spent[attempt.key, attempt.round],
                    "; ".join(attempt.labels.groups),
                    name,
                ]
                writer.writerow(
                    not_a_formula(one) if isinstance(one, str) else one for one in cells
                )
    return file.getvalue()


def as_bigcodebench_results(export: Export) -> str:
    """BigCodeBench's `*_eval_results.json`."""
    results: dict[str, list[dict[str, Any]]] = {}
    for attempt in export.verdicts():
        results.setdefault(attempt.task_id, []).append(
            {
                "task_id": attempt.task_id,
                "solution": attempt.code,
                "status": BIGCODEBENCH_STATUSES.get(attempt.status, "fail"),
                "details": attempt.measures.failed_tests,
            }
        )
    started = datetime.fromisoformat(export.run.manifest.invocations[-1].started)
    date = f"{started:%Y-%m-%d %H:%M}"
    return json.dumps({"date": date, "eval": results}, indent=2) + "\n"


def as_bigcodebench_scores(export: Export) -> str:
    """BigCodeBench's `*_pass_at_k.json`. `gt_pass_rate` is what `check` had recorded."""
    task = export.only_task
    problems = by_problem(export.verdicts())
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


def _lines(rows: Iterable[dict[str, Any]]) -> str:
    return "".join(json.dumps(row) + "\n" for row in rows)


FORMATS: dict[str, Callable[[Export], str]] = {
    "evalplus": as_evalplus,
    "harness": as_harness,
    "bigcodebench": as_bigcodebench,
    "bigcodebench-results": as_bigcodebench_results,
    "bigcodebench-pass-at-k": as_bigcodebench_scores,
    "livecodebench": as_livecodebench,
    "livecodebench-results": as_livecodebench_results,
    "swe-bench": swe_bench_files.as_predictions,
    "swe-bench-report": swe_bench_files.as_report,
    "swe-bench-unjudged": swe_bench_files.as_unjudged,
    "chat": as_chats,
    "sft": as_sft,
    "preference": as_preference,
    "patch": as_patches,
    "csv": as_csv,
}
