"""summary.json. It follows from the folder's records alone, so a resumed run gives the same."""

from collections import defaultdict
from typing import Any

from redraft.benchmarks.plus.catalog import PLUS_TASKS
from redraft.manifest import Run
from redraft.records import ANSWER, StoredReply
from redraft.report.doubts import doubts
from redraft.report.rounds import TaskResults, summarize_round


def summarize(run: Run) -> dict[str, Any]:
    tasks = {}
    replies: defaultdict[tuple[str, int], list[StoredReply]] = defaultdict(list)
    for reply in run.replies.values():
        replies[reply.task, reply.round].append(reply)
    for task, plan in run.manifest.tasks.items():
        results = TaskResults.of(run, task)
        rounds = range(plan.rounds + 1)
        tasks[task] = {
            "problems": len({history[0].task_id for history in results.histories}),
            "of": plan.of,
            "samples": len(results.histories),
            "unfinished": len(results.waiting),
            "executed": plan.executes,
            "incomparable": plan.incomparable,
            "rounds": [summarize_round(run, results, n, replies[task, n]) for n in rounds],
        }
    return {
        "complete": not any(task["unfinished"] for task in tasks.values()),
        "protocol": _protocol(run),
        "tasks": tasks,
        "left_out": run.manifest.left_out,
        "warnings": list(doubts(run, tasks)),
    }


def _protocol(run: Run) -> dict[str, Any]:
    manifest, settings = run.manifest, run.manifest.settings
    protocol = {"command": manifest.command} | {k: settings[k] for k in ("tests", "extract")}
    protocol["as_harness"] = settings["as_harness"]
    protocol["has_plus_tasks"] = any(task.name in manifest.tasks for task in PLUS_TASKS)
    if manifest.command != "run" or manifest.model is None:
        return protocol
    honoured = all(r.temperature_honoured for r in run.replies.values() if r.role == ANSWER)
    names = ("model", "temperature", "feedback_tests", "history")
    protocol |= {name: settings[name] for name in names} | {
        "mode": manifest.model.mode,
        "greedy": honoured and settings["temperature"] == 0,
        "temperature_honoured": honoured,
        "feedback": settings["feedback"][0],
        "first_attempts_given": settings["first_attempts"] is not None,
    }
    if manifest.hint_settings:
        protocol["hint_model"] = manifest.hint_settings["model"]
    if protocol["feedback"] == "resample":
        protocol["resample_temperature"] = settings["resample_temperature"]
    return protocol
