"""summary.json. It follows from the folder's records alone, so a resumed run gives the same."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from redraft.benchmarks.catalog import PLUS_TASKS
from redraft.manifest import Run
from redraft.models.serving import CAUSES
from redraft.records import ANSWER, Status, StoredReply
from redraft.report.rounds import TaskResults, summarize_first_drafts, summarize_round
from redraft.report.table import describe_rules

# A share of the samples that is large enough to explain a score.
NOTABLE_SHARE = 0.02
REMEDIES = {
    Status.TRUNCATED: "were cut off at the length limit (truncated); see --max-new-tokens",
    Status.CONTEXT_OVERFLOW: "did not fit the model's context (context_overflow)",
    Status.REFUSED: "were refused",
}


def summarize(run: Run) -> dict[str, Any]:
    tasks: dict[str, Any] = {}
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
        if plan.skipped:
            tasks[task] |= {"skipped": len(plan.skipped), "invalid": list(plan.skipped)}
        if run.manifest.cells:
            tasks[task] |= summarize_first_drafts(results)
        if dates := [date for history in results.histories if (date := history[0].labels.date)]:
            tasks[task]["dates"] = {"first": min(dates), "last": max(dates)}
    return {
        "complete": not any(task["unfinished"] for task in tasks.values()),
        "protocol": _protocol(run) | {"rules_versions": _rules_versions(tasks)},
        "tasks": tasks,
        "left_out": run.manifest.left_out,
        "warnings": list(_warnings(run, tasks)),
    }


def _rules_versions(tasks: dict[str, Any]) -> list[int]:
    return sorted({one for task in tasks.values() for one in task["rounds"][-1]["rules_versions"]})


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
    if run.cut_off:
        protocol["limit_raised_to"] = manifest.model.room_to_think
    if manifest.cells:
        protocol |= {"cells": manifest.cells, "cell_style": settings["cell_style"]}
    if manifest.hint_settings:
        protocol["hint_model"] = manifest.hint_settings["model"]
    if protocol["feedback"] == "resample":
        protocol["resample_temperature"] = settings["resample_temperature"]
    return protocol


def _warnings(run: Run, tasks: dict[str, Any]) -> Iterator[str]:
    """Whatever a reader must know before quoting a score."""
    manifest = run.manifest
    if manifest.demonstration:
        yield "This is a demonstration with a very small model; its scores say little."
    if any(invocation.sandbox == "unsafe-local" for invocation in manifest.invocations):
        yield "Code ran with no isolation (unsafe-local), so it could have tampered with the score."
    if len(versions := _rules_versions(tasks)) > 1:
        first = {one for task in tasks.values() for one in task["rounds"][0]["rules_versions"]}
        cause = "its tasks or samples were not all judged alike; `redraft score` mends that"
        if len(first) == 1:
            cause = "some feedback was given under the older; the first attempts are not mixed"
        yield f"This result mixes {describe_rules(versions)}: {cause}."
    reasons: dict[str, list[str]] = {}
    for name, task in tasks.items():
        yield from _about_a_task(run, name, task)
        if task["incomparable"]:
            reasons.setdefault(task["incomparable"], []).append(name)
    for reason, names in reasons.items():
        more = f" and {len(names) - 3} more" if len(names) > 3 else ""
        yield f"{', '.join(names[:3])}{more}: not comparable with published scores, since {reason}."
    yield from _about_the_service(run)


def _about_a_task(run: Run, name: str, task: dict[str, Any]) -> Iterator[str]:
    if task["unfinished"]:
        yield (
            f"{name} is unfinished: {task['unfinished']} samples wait for a reply or a check. "
            "Each is scored by its latest attempt, or left out if it has none."
        )
    if (planned := len(run.manifest.tasks[name].samples)) < task["of"]:
        yield f"{name} is partial: {planned} of its {task['of']} problems."
    if skipped := task.get("skipped"):
        yield f"{name}: --skip-invalid left out {skipped} of its rows, which cannot be judged."
    if unpassable := task["rounds"][0].get("unpassable"):
        yield (
            f"{name}: the references of {unpassable} of {task['problems']} problems fail here. "
            "They count in every score but passable_pass@1, and are not refined."
        )
    if marked := task["rounds"][-1].get("worth_a_look"):
        ids = list(dict.fromkeys(one["task_id"] for one in marked))
        listed, more = ", ".join(ids[:10]), f" and {len(ids) - 10} more" if ids[10:] else ""
        yield (
            f"{name}: worth a look: {listed}{more} passed tests that were not sealed, with code "
            "that reaches for frames, test files or the test framework."
        )
    for status, what in REMEDIES.items():
        worst = max(task["rounds"], key=lambda round: round["statuses"].get(status, 0))
        count = worst["statuses"].get(status, 0)
        if count and count >= NOTABLE_SHARE * task["samples"]:
            yield f"{name}, round {worst['round']}: {count} of {task['samples']} samples {what}."


def _about_the_service(run: Run) -> Iterator[str]:
    answers = {slot[:2]: reply for slot, reply in run.replies.items() if slot[2] == ANSWER}
    if not all(reply.temperature_honoured for reply in answers.values()):
        yield "The service refused or ignores the temperature, so this run is not greedy."
    for adaptation in sorted({one for reply in answers.values() for one in reply.adaptations})[:5]:
        yield f"To get requests accepted: {adaptation}."
    if run.cut_off and run.manifest.model:
        yield (
            f"The model thinks, so its token limit was raised to "
            f"{run.manifest.model.room_to_think:,}. Replies that were cut off and asked for "
            f"again: {run.cut_off}. Both requests are counted."
        )
    for symptom, cause in CAUSES.items():
        count = sum(reply.symptom == symptom for reply in answers.values())
        if count and count >= NOTABLE_SHARE * len(answers):
            yield f"{count} of {len(answers)} replies {cause}."
    own = [reply for reply in answers.values() if not reply.imported]
    for field in ("model", "provider"):
        if len(names := {getattr(reply, field) for reply in own} - {None}) > 1:
            yield f"The replies came from more than one {field}: {', '.join(sorted(names))}."
    shrunk = sum(
        reply.usage.prompt_tokens <= earlier.usage.prompt_tokens
        for (key, round), reply in answers.items()
        if reply.feedback and reply.usage and (earlier := answers.get((key, round - 1)))
        if earlier.usage and not (earlier.imported and run.manifest.settings["first_attempts"])
    )
    if shrunk:
        yield (
            f"For {shrunk} replies the prompt did not grow with the history: the server may be "
            "dropping earlier turns to fit its context."
        )
