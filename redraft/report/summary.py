"""summary.json. It follows from the folder's records alone, so a resumed run gives the same."""

from typing import Any

from redraft.manifest import Run
from redraft.records import ANSWER
from redraft.report.doubts import doubts
from redraft.report.rounds import TaskResults, summarize_round


def summarize(run: Run) -> dict[str, Any]:
    tasks = {}
    for task, plan in run.manifest.tasks.items():
        results = TaskResults.of(run, task)
        tasks[task] = {
            "problems": len(results.rates(0)),
            "of": plan.of,
            "samples": len(results.histories),
            "unfinished": len(results.waiting),
            "rounds": [summarize_round(run, results, round) for round in range(plan.rounds + 1)],
        }
    return {
        "complete": not any(task["unfinished"] for task in tasks.values()),
        "protocol": _protocol(run),
        "tasks": tasks,
        "warnings": list(doubts(run, tasks)),
    }


def _protocol(run: Run) -> dict[str, Any]:
    manifest, settings = run.manifest, run.manifest.settings
    protocol = {"command": manifest.command} | {k: settings[k] for k in ("tests", "extract")}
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
