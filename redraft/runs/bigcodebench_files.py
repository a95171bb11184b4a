"""A run's verdicts and scores, in the two files that BigCodeBench writes."""

import json
from typing import TYPE_CHECKING, Any

from redraft.benchmarks.metrics import pass_rates
from redraft.errors import InputError
from redraft.records import Status
from redraft.report.rounds import by_problem

if TYPE_CHECKING:
    from redraft.runs.exporting import Export


def as_bigcodebench_results(export: "Export") -> str:
    """Its `*_eval_results.json`."""
    results: dict[str, list[dict[str, Any]]] = {}
    for attempt in export.verdicts():
        timed_out = attempt.status is Status.TIMEOUT
        results.setdefault(attempt.task_id, []).append(
            {
                "task_id": attempt.task_id,
                "solution": attempt.code,
                "status": "pass" if attempt.passed else "timeout" if timed_out else "fail",
                "details": attempt.measures.get("failed_tests", {}),
            }
        )
    date = export.run.manifest.invocations[-1].started[:16].replace("T", " ")
    return json.dumps({"date": date, "eval": results}, indent=2) + "\n"


def as_bigcodebench_scores(export: "Export") -> str:
    """Its `*_pass_at_k.json`. What it says of the references is what `check` had recorded."""
    task, problems = export.only_task, by_problem(export.verdicts())
    if not task.startswith("bigcodebench-"):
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
